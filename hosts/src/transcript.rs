//! What happened in a session, from any host's transcript.

use std::path::PathBuf;

use serde_json::Value;

use crate::agents;

/// One thing that a line says.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the fields' names say all")]
pub enum Item {
    /// The session works in this folder from here on.
    Folder(PathBuf),
    /// The user's own words.
    User(String),
    /// The agent's words.
    Assistant(String),
    /// The agent calls a tool. [`ToolCall::parse`](crate::ToolCall::parse) tells what that does.
    Call { id: String, tool: String, input: Value },
    /// The output of the call with this id.
    Result { id: String, output: String },
}

/// The hosts' kinds of line do not clash, so this needs no host.
pub fn read(line: &Value) -> Vec<Item> {
    let mut items = Vec::new();
    agents::INSTALLABLE.iter().for_each(|host| host.read_transcript(line, &mut items));
    items
}

pub(crate) fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// A string, or the text of a list of blocks.
pub fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(blocks) => {
            Vec::from_iter(blocks.iter().filter_map(|block| block["text"].as_str())).join("\n")
        }
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

impl Item {
    pub(crate) fn folder(path: &Value) -> Option<Self> {
        path.as_str().filter(|path| !path.is_empty()).map(|path| Self::Folder(path.into()))
    }

    /// Hosts put their own context, and other programs' output, into messages under the user's name.
    pub(crate) fn user(content: &Value) -> Self {
        let blocks =
            content.as_str().into_iter().chain(list(content).filter_map(|it| it["text"].as_str()));
        let is_injected = |text: &str| {
            ["<", "# AGENTS.md"].iter().any(|start| text.trim_start().starts_with(start))
        };
        Self::User(Vec::from_iter(blocks.filter(|text| !is_injected(text))).join("\n"))
    }

    pub(crate) fn assistant(content: &Value) -> Self {
        Self::Assistant(text(content))
    }

    pub(crate) fn call(id: &Value, tool: &Value, input: &Value) -> Self {
        Self::Call { id: text(id), tool: text(tool), input: input.clone() }
    }

    pub(crate) fn result(id: &Value, output: &Value) -> Self {
        Self::Result { id: text(id), output: text(output) }
    }
}
