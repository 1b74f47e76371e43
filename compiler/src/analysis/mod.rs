//! Reviewing a policy: its mistakes, how it differs from another, and what it lacks.

mod diff;
mod lint;
mod programs;

pub use diff::{Change, Comparison, Outcome, Uncompared, diff};
pub(crate) use lint::expansions;
pub use lint::{Check, Lint, lint};
pub use programs::Programs;
