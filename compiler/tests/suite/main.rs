//! The compiler and the runtime together, through their public interfaces.

#![expect(clippy::unwrap_used, reason = "helpers of tests fail as tests do")]

mod cases;
mod converting;
mod cost;
mod diffing;
mod file_oracle;
mod limits;
mod linting;
mod loading;
mod oracle;
mod properties;
mod spellings;
mod verdicts;
