//! What Guardian needs of a model.

use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};

/// A model, by whatever way the host reaches it.
pub trait Model: Send + Sync + 'static {
    /// Makes one request, and gives up after `timeout`. The answer's text must fit
    /// [`Assessment::schema`](super::Assessment::schema), unless it calls the tool.
    fn complete(&self, conversation: &Conversation, timeout: Duration) -> Result<Turn, Fault>;
}

/// One review so far.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Conversation {
    /// The instructions and the risk policy.
    pub system: String,
    /// The transcript and the action.
    pub case: String,
    /// Each earlier turn, with a result for each of its calls.
    pub rounds: Vec<(Turn, Vec<String>)>,
    /// The model has the tool [`Conversation::TOOL`].
    pub has_tool: bool,
    /// It has not used up its calls.
    pub may_call: bool,
}

impl Conversation {
    /// The name of the reviewer's one tool.
    pub const TOOL: &str = "inspect";

    /// The tool's description.
    pub const TOOL_PURPOSE: &str = "Runs a read-only, offline bash command in the action's working folder, such as ls, cat, stat, git status or git log.";

    /// The JSON schema of the tool's arguments.
    pub fn tool_schema() -> Value {
        json!({
            "type": "object",
            "properties": { "command": { "type": "string" } },
            "required": ["command"],
            "additionalProperties": false,
        })
    }
}

/// A model's complete answer to one request.
#[derive(Clone, Debug, Default)]
pub struct Turn {
    /// What it said.
    pub text: String,
    /// The commands that it wants to run first.
    pub calls: Vec<Call>,
    /// Whatever the back end has to send again in the next request.
    pub replay: Value,
    /// What it cost.
    pub usage: Usage,
}

/// A call of the tool.
#[derive(Clone, Debug)]
pub struct Call {
    /// The model's name for this call.
    pub id: String,
    /// `None` if it called another tool, or gave no command.
    pub command: Option<String>,
}

/// Tokens, as the server counts them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Usage {
    /// Read by the model.
    pub input_tokens: u64,
    /// Written by the model.
    pub output_tokens: u64,
}

/// Why a request gave no complete answer.
#[derive(Clone, Debug)]
pub enum Fault {
    /// Another attempt may work, after at least this long.
    Passing(String, Duration),
    /// Another attempt would end the same way.
    Lasting(String),
}
