//! What execgate's tests and fuzz targets share: a naive matcher that serves as
//! the specification, generators of policies and scripts, and the checks over them.

#![expect(clippy::panic, clippy::expect_used, reason = "a failed check panics, as in any test")]

mod dice;
pub mod exceptions;
pub mod naive;
pub mod paths;
pub mod policies;
pub mod properties;
pub mod scripts;

pub use dice::Dice;
use execgate_compiler::Source;
use execgate_runtime::{Context, Policy};

/// Compiles rules that must be valid.
pub fn policy(rules: &str) -> Policy {
    match execgate_compiler::compile(&[Source::text("test.rules", rules)]) {
        Ok(compiled) => compiled.into_policy(),
        Err(errors) => panic!("{errors}"),
    }
}

/// The same without the prelude, for rules about made-up programs.
pub fn bare_policy(rules: &str) -> Policy {
    let sources = [Source::text("test.rules", rules)];
    execgate_compiler::compile_without_prelude(&sources)
        .unwrap_or_else(|errors| panic!("{errors}\n{rules}"))
}

/// The workspace `/home/me/ws` of a user whose home is `/home/me`, with no file system behind it.
pub fn context() -> Context {
    Context::new("/home/me/ws")
        .and_then(|context| context.with_home("/home/me"))
        .expect("both are absolute")
        .without_symlinks()
}
