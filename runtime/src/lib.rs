//! Decides whether a coding agent may run a shell command.
//!
//! Load an artifact that `execgate compile` made, and ask it:
//!
//! ```no_run
//! use execgate_runtime::{Context, Decision, Policy, PublicKey, Trust};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let key = PublicKey::from_pem(&std::fs::read_to_string("team.pub")?)?;
//! let policy = Policy::load(std::fs::read("policy.egp")?, &Trust::new([key]))?;
//! let context = Context::new("/srv/app")?;
//!
//! let verdict = policy.decide("cd app && cargo test 2>&1 | tail", &context);
//! if verdict.decision() != Decision::Allow {
//!     for segment in verdict.segments() {
//!         println!("{}: {:?}", segment.decision(), segment.findings());
//!     }
//! }
//! # Ok(()) }
//! ```
//!
//! The `session` feature adds the gate, the session layer and verdicts as JSON, and `guardian` adds the
//! HTTP back ends of its model reviewer.
//!
//! This crate is not a sandbox. It reads shell code, in files too. To see inside `make` or
//! `python x.py`, it needs the disk of `execgate-workspace`. It knows POSIX shells and paths only.

mod aliases;
mod artifact;
mod bits;
pub mod build;
mod bytes;
mod calls;
mod chain;
mod context;
mod decide;
mod decision;
pub mod disk;
mod exception;
mod explain;
#[cfg(feature = "files")]
pub mod files;
mod follow;
#[cfg(feature = "session")]
pub mod gate;
#[cfg(feature = "session")]
pub mod guardian;
#[cfg(feature = "session")]
mod json;
mod judge;
mod lookup;
mod step;

mod network;
mod path;
mod policy;
mod queries;
#[cfg(feature = "session")]
pub mod secrets;
#[cfg(not(feature = "session"))]
#[expect(dead_code, reason = "without sessions, only files are searched for secrets")]
mod secrets;
#[cfg(feature = "session")]
pub mod session;

mod tables;
mod verdict;
mod word;

pub use artifact::{FORMAT, Header, KeyError, KeyId, LoadError, PublicKey, Trust};
pub use chain::Link;
pub use context::{Context, RelativePath};
pub use decision::{Access, Decision, Effect, FileState, Protocol, Shell, Tool};
pub use exception::Exception;
pub use explain::printable;
pub use judge::matcher::Shortfall;
pub use lookup::{Lookup, Match};
pub use policy::{Policy, Profile, Rule, Stack, Tier};
pub use step::{Exemption, Flaw, MAX_DEPTH, MAX_SCRIPT_LEN, SegmentKind};

pub use verdict::{Bearing, Finding, Segment, Verdict};

#[cfg(all(doctest, feature = "session"))]
#[doc = include_str!("../../docs/embedding.md")]
mod manual {}
