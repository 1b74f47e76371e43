//! The real binary, in scratch folders.

#![expect(clippy::unwrap_used, reason = "helpers of tests fail as tests do")]

mod allowing;
mod artifacts;
mod bad_input;
mod builders;
mod check;
mod configuration;
mod conformance;
mod corpus;
mod defaults;
mod exceptions;
mod files;
mod gate;
mod git;
mod grants;
mod guardian;
mod help;
mod hooks;
mod install;
mod interpreters;
mod keeping;
mod ledger;
mod live;
mod manual;
mod more_hosts;
mod reviewer;
mod rollout;
mod scratch;
mod scripts;
mod secrets;
mod servers;
mod session;
mod session_state;
mod spellings;
mod task_oracle;
mod tasks;
mod tools;
