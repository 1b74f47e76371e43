//! OpenAI Responses.

use serde_json::{Value, json};

use super::{Dialect, call, items, refused, text, tool_choice, unfinished, usage};
use crate::guardian::{Assessment, Config, Conversation, Fault, Turn};

pub(super) const DIALECT: Dialect = Dialect { path: "/responses", request, reply };

fn request(config: &Config, conversation: &Conversation) -> Value {
    let mut input = vec![json!({ "role": "user", "content": conversation.case })];
    for (turn, results) in &conversation.rounds {
        input.extend(items(&turn.replay).cloned());
        input.extend(turn.calls.iter().zip(results).map(|(call, result)| {
            json!({ "type": "function_call_output", "call_id": call.id, "output": result })
        }));
    }
    let format = json!({ "type": "json_schema", "name": "assessment", "strict": true, "schema": Assessment::schema() });
    let mut request = json!({
        "model": config.model,
        "instructions": conversation.system,
        "input": input,
        "max_output_tokens": config.max_output_tokens,
        "store": false,
        "text": { "format": format },
    });
    if conversation.has_tool {
        request["tools"] = json!([{
            "type": "function",
            "name": Conversation::TOOL,
            "description": Conversation::TOOL_PURPOSE,
            "parameters": Conversation::tool_schema(),
            "strict": true,
        }]);
        request["tool_choice"] = tool_choice(conversation).into();
        // The server stores nothing, so reasoning has to travel with the calls.
        request["include"] = json!(["reasoning.encrypted_content"]);
    }
    request
}

fn reply(reply: Value) -> Result<Turn, Fault> {
    if reply["status"] != "completed" {
        return Err(unfinished(
            reply.pointer("/incomplete_details/reason").unwrap_or(&reply["status"]),
        ));
    }
    let of_type =
        |kind: &'static str| items(&reply["output"]).filter(move |item| item["type"] == kind);
    let parts = of_type("message").flat_map(|message| items(&message["content"]));
    if parts.clone().any(|part| part["type"] == "refusal") {
        return Err(refused());
    }
    // Earlier messages are commentary.
    let answer =
        of_type("message").last().into_iter().flat_map(|message| items(&message["content"]));
    Ok(Turn {
        text: answer.map(|part| text(&part["text"])).collect(),
        calls: of_type("function_call")
            .map(|item| call(&item["call_id"], &item["name"], &item["arguments"]))
            .collect(),
        replay: reply["output"].clone(),
        usage: usage(&reply["usage"]["input_tokens"], &reply["usage"]["output_tokens"]),
    })
}
