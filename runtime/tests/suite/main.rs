//! The session layer and Guardian, through the Rust API.

#![expect(clippy::unwrap_used, reason = "helpers of tests fail as tests do")]

mod budgets;
mod doors;
mod patches;
mod sequences;

use std::{path::Path, sync::LazyLock};

use execgate_runtime::{
    Context, Policy, Profile, Stack,
    session::{Config, Session},
};

fn session(workspace: &Path, config: Config) -> Session {
    static POLICY: LazyLock<Stack> =
        LazyLock::new(|| Policy::builtin(Profile::Session).unwrap().into());
    Session::new(POLICY.clone(), Context::new(workspace).unwrap(), config).unwrap()
}
