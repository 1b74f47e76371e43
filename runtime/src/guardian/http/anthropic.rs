//! Anthropic Messages.

use serde_json::{Value, json};

use super::{Dialect, call, items, text, tool_choice, unfinished, usage};
use crate::guardian::{Assessment, Config, Conversation, Fault, Turn};

pub(super) const DIALECT: Dialect = Dialect { path: "/messages", request, reply };
pub(super) const VERSION: &str = "2023-06-01";

fn request(config: &Config, conversation: &Conversation) -> Value {
    let mut messages = vec![json!({ "role": "user", "content": conversation.case })];
    for (turn, results) in &conversation.rounds {
        let results = turn.calls.iter().zip(results).map(|(call, result)| {
            json!({ "type": "tool_result", "tool_use_id": call.id, "content": result })
        });
        messages.push(json!({ "role": "assistant", "content": turn.replay }));
        messages.push(json!({ "role": "user", "content": Vec::from_iter(results) }));
    }
    let mut request = json!({
        "model": config.model,
        "system": conversation.system,
        "messages": messages,
        "max_tokens": config.max_output_tokens,
        "output_config": { "format": { "type": "json_schema", "schema": Assessment::schema() } },
    });
    if conversation.has_tool {
        request["tools"] = json!([{
            "name": Conversation::TOOL,
            "description": Conversation::TOOL_PURPOSE,
            "input_schema": Conversation::tool_schema(),
            "strict": true,
        }]);
        request["tool_choice"] = json!({ "type": tool_choice(conversation) });
    }
    request
}

fn reply(reply: Value) -> Result<Turn, Fault> {
    if !matches!(text(&reply["stop_reason"]), "end_turn" | "tool_use") {
        return Err(unfinished(&reply["stop_reason"]));
    }
    let of_type =
        |kind: &'static str| items(&reply["content"]).filter(move |block| block["type"] == kind);
    Ok(Turn {
        text: of_type("text").map(|block| text(&block["text"])).collect(),
        calls: of_type("tool_use")
            .map(|block| call(&block["id"], &block["name"], &block["input"]))
            .collect(),
        replay: reply["content"].clone(),
        usage: usage(&reply["usage"]["input_tokens"], &reply["usage"]["output_tokens"]),
    })
}
