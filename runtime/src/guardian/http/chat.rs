//! OpenAI Chat Completions.

use serde_json::{Value, json};

use super::{Dialect, call, items, refused, text, unfinished, usage};
use crate::guardian::{Assessment, Config, Conversation, Fault, Turn};

pub(super) const DIALECT: Dialect = Dialect { path: "/chat/completions", request, reply };

fn request(config: &Config, conversation: &Conversation) -> Value {
    let mut messages = vec![
        json!({ "role": "system", "content": conversation.system }),
        json!({ "role": "user", "content": conversation.case }),
    ];
    for (turn, results) in &conversation.rounds {
        messages.push(turn.replay.clone());
        messages.extend(turn.calls.iter().zip(results).map(
            |(call, result)| json!({ "role": "tool", "tool_call_id": call.id, "content": result }),
        ));
    }
    let mut request = json!({
        "model": config.model,
        "messages": messages,
        "max_completion_tokens": config.max_output_tokens,
    });
    // One or the other: vLLM calls no tool while a format is set, and Ollama ignores `tool_choice`.
    if conversation.may_call {
        let function = json!({
            "name": Conversation::TOOL,
            "description": Conversation::TOOL_PURPOSE,
            "parameters": Conversation::tool_schema(),
            "strict": true,
        });
        request["tools"] = json!([{ "type": "function", "function": function }]);
    } else {
        let format =
            json!({ "name": "assessment", "strict": true, "schema": Assessment::schema() });
        request["response_format"] = json!({ "type": "json_schema", "json_schema": format });
    }
    request
}

fn reply(reply: Value) -> Result<Turn, Fault> {
    let choice = &reply["choices"][0];
    let (message, end) = (&choice["message"], &choice["finish_reason"]);
    if !text(&message["refusal"]).is_empty() {
        return Err(refused());
    } else if !matches!(text(end), "stop" | "tool_calls") {
        return Err(unfinished(end));
    }
    let calls = items(&message["tool_calls"]);
    // A reasoning model goes on from its reasoning, under whichever name its server gave that.
    let fields = ["content", "tool_calls", "reasoning", "reasoning_content", "reasoning_details"];
    let mut replay = json!({ "role": "assistant", "content": null });
    for field in fields.into_iter().filter(|&field| !message[field].is_null()) {
        replay[field] = message[field].clone();
    }
    Ok(Turn {
        text: text(&message["content"]).to_owned(),
        calls: calls
            .map(|item| {
                call(&item["id"], &item["function"]["name"], &item["function"]["arguments"])
            })
            .collect(),
        replay,
        usage: usage(&reply["usage"]["prompt_tokens"], &reply["usage"]["completion_tokens"]),
    })
}
