//! Reviewing a policy: its mistakes, how it differs from another, and what it lacks.

mod diff;
mod lint;
mod programs;
mod samples;

pub use diff::{Change, Comparison, Outcome, Uncompared, diff};
pub(crate) use lint::expansions;
pub use lint::{Check, Lint, lint, lint_beside};
pub use programs::Programs;
pub(crate) use samples::{certain_findings, samples};
