//! The real binary, in scratch folders.

#![expect(clippy::unwrap_used, reason = "helpers of tests fail as tests do")]

mod artifacts;
mod bad_input;
mod check;
mod conformance;
mod corpus;
mod scratch;
mod tools;
