//! Guardian's settings.

use std::{fmt, path::PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value};

/// The fields of a request that make it a review.
const OWN_FIELDS: [&str; 6] = ["messages", "input", "system", "instructions", "tools", "stream"];

/// The `[guardian]` table. No model is a default.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The protocol that the server speaks.
    pub api: Option<Api>,
    /// The server's base, such as `https://api.openai.com/v1`.
    pub url: String,
    /// The model's name.
    pub model: String,
    /// The environment variable that holds the key.
    pub api_key_env: Option<String>,
    /// An HTTP proxy. The environment's is not used.
    pub proxy: Option<String>,
    /// The deadline for a whole review, with its attempts and its investigation.
    pub timeout_seconds: f64,
    /// How many requests may fail or be malformed, the last included.
    pub attempts: u32,
    /// The most tokens in one reply, reasoning included.
    pub max_output_tokens: u32,
    /// Further fields for each request, such as `reasoning_effort`. They replace execgate's own.
    pub extra_body: Map<String, Value>,
    /// A Markdown file to use in place of the built-in risk policy.
    pub policy_file: Option<PathBuf>,
    /// A Markdown file to add to the risk policy.
    pub extra_policy_file: Option<PathBuf>,
    /// Where a denial goes.
    pub on_denial: OnDenial,
    /// How soon denials end the turn.
    pub profile: Strictness,
    /// After so many failed reviews in a row, prompts go straight to the user for a while.
    pub max_failures: u32,
    /// How long that lasts.
    pub pause_seconds: u64,
    /// How much the reviewer is shown.
    pub budgets: Budgets,
    /// How much it may look for itself.
    pub investigation: Investigation,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            api: None,
            url: String::new(),
            model: String::new(),
            api_key_env: None,
            proxy: None,
            timeout_seconds: 90.0,
            attempts: 3,
            max_output_tokens: 4096,
            extra_body: Map::new(),
            policy_file: None,
            extra_policy_file: None,
            on_denial: OnDenial::Agent,
            profile: Strictness::Standard,
            max_failures: 3,
            pause_seconds: 300,
            budgets: Budgets::default(),
            investigation: Investigation::default(),
        }
    }
}

/// A model server's protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Api {
    /// OpenAI Chat Completions, which llama.cpp, Ollama and vLLM serve too.
    OpenaiChat,
    /// OpenAI Responses.
    OpenaiResponses,
    /// Anthropic Messages.
    Anthropic,
}

/// Where a denial goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OnDenial {
    /// Back to the agent, with the rationale.
    Agent,
    /// To the user, as a prompt.
    Human,
}

/// How soon denials end the turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Strictness {
    /// At 3 in a row, or 10 of the last 50 reviews.
    Standard,
    /// At the first.
    Strict,
}

/// Limits in tokens, each taken as four bytes of what is sent.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Budgets {
    /// All the user's and the agent's messages.
    pub messages: usize,
    /// All tool calls and results.
    pub tools: usize,
    /// One message.
    pub message_entry: usize,
    /// One tool call or result.
    pub tool_entry: usize,
    /// How many entries that are not the user's are kept. This one is no number of tokens.
    pub other_entries: usize,
    /// The action with its verdict. A larger one goes to the user.
    pub action: usize,
}

impl Default for Budgets {
    fn default() -> Self {
        Self {
            messages: 10_000,
            tools: 10_000,
            message_entry: 2000,
            tool_entry: 1000,
            other_entries: 40,
            action: 16_000,
        }
    }
}

/// Caps on the commands that the reviewer runs.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Investigation {
    /// How many in one review. With 0 the reviewer is offered no tool.
    pub commands: usize,
    /// How long each may run.
    pub seconds: f64,
    /// How much of each one's output is kept.
    pub output_bytes: usize,
}

impl Default for Investigation {
    fn default() -> Self {
        Self { commands: 5, seconds: 5.0, output_bytes: 8000 }
    }
}

/// Why Guardian cannot be set up.
#[derive(Clone, Debug)]
pub struct ConfigError(pub(super) String);

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "guardian: {}", self.0)
    }
}

impl std::error::Error for ConfigError {}

impl Config {
    pub(super) fn check(&self) -> Result<(), ConfigError> {
        let is_time = |seconds: f64| seconds > 0.0 && seconds <= 3600.0;
        let faults = [
            (!is_time(self.timeout_seconds), "`timeout_seconds` must be above 0 and at most 3600"),
            (
                !is_time(self.investigation.seconds),
                "`investigation.seconds` must be above 0 and at most 3600",
            ),
            (
                OWN_FIELDS.iter().any(|&field| self.extra_body.contains_key(field)),
                "`extra_body` cannot set messages, input, system, instructions, tools or stream",
            ),
            (self.attempts == 0, "`attempts` must be at least 1"),
            (self.max_failures == 0, "`max_failures` must be at least 1"),
        ];
        match faults.into_iter().find(|&(is_wrong, _)| is_wrong) {
            Some((_, cause)) => Err(ConfigError(cause.to_owned())),
            None => Ok(()),
        }
    }
}
