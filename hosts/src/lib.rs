//! One adapter for each coding agent.
//!
//! An adapter turns its agent's payload into [`Request`](execgate_runtime::gate::Request)s for the
//! gate, and an [`Answer`] into what the agent understands. It also knows what the agent can do, where
//! it keeps its settings, and how it writes its transcript. It knows no rules, and nothing outside
//! [`agents`] tells one agent from another.

pub mod agents;
mod caller;
mod event;
mod host;
mod settings;
mod tools;
pub mod transcript;

pub use event::{Answer, Event, Moment};
pub use host::{
    Grants, Host, Installable, Layout, Limits, NativeRules, Obstacle, Permissions, Powers, Wishes,
};
pub use tools::ToolCall;
