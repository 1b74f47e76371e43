//! Compiles Starlark command rules into an artifact for `execgate-runtime`.
//!
//! ```
//! use execgate_compiler::{Source, compile};
//! use execgate_runtime::{Context, Decision};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let rules = r#"prefix_rule(["git", "push", "--force"], decision = "forbidden")"#;
//! let policy = compile(&[Source::text("team.rules", rules)])?.into_policy();
//! let verdict = policy.decide("git push origin main -f 2>&1", &Context::new("/srv/app")?);
//! assert_eq!(verdict.decision(), Decision::Forbidden);
//! # Ok(()) }
//! ```
//!
//! Rules are a program. This crate limits its steps, time, nesting and heap, but
//! Starlark checks the heap only between steps, so one expression can still
//! exhaust memory. Compile rules that you do not trust in a process of their
//! own, as the `execgate` binary does.

pub mod analysis;
mod automaton;
pub mod convert;
mod diagnostic;
mod dialect;
mod examples;
mod front;
pub mod limits;
pub mod model;
mod sign;
mod source;

use std::sync::mpsc;

use execgate_runtime::Policy;

pub use diagnostic::{Diagnostic, Errors, Excerpt};
pub use execgate_runtime::files::{decode_text, read_text};
pub use execgate_runtime::printable;
pub use front::{FUNCTIONS, Function};
pub use sign::{Release, SecretKey, SecretKeyError, seal};
pub use source::{Source, built_in_text, files_in, pack_names, pack_without};

use diagnostic::Problem;
use model::Rules;

/// Rules that passed their examples, and the policy made from them.
#[derive(Debug)]
pub struct Compiled {
    rules: Rules,
    policy: Policy,
}

impl Compiled {
    /// The rules as written, in the order of [`Policy::rules`].
    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    /// The policy, ready to decide. [`seal`] makes an artifact of it.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// As [`Compiled::policy`], freeing the rest.
    pub fn into_policy(self) -> Policy {
        self.policy
    }
}

/// Evaluates `sources` after the prelude, builds the automaton and runs every example.
pub fn compile(sources: &[Source]) -> Result<Compiled, Errors> {
    compile_with_progress(sources, &|_| {})
}

/// As [`compile`], telling `progress` the name of each file that evaluation enters or returns to.
pub fn compile_with_progress(
    sources: &[Source],
    progress: &(dyn Fn(&str) + Sync),
) -> Result<Compiled, Errors> {
    match compile_despite_examples(sources, progress)? {
        (compiled, failures) if failures.is_empty() => Ok(compiled),
        (compiled, failures) => Err(Errors::new(&compiled.rules, failures)),
    }
}

/// Compiles only what can tighten another policy, for rules that nobody has vouched for: the
/// restrictions, each for a person to answer, with the built-in prelude. No example is run.
pub fn compile_restrictions(
    sources: &[Source],
    progress: &(dyn Fn(&str) + Sync),
) -> Result<Compiled, Errors> {
    on_large_stack(progress, |progress| {
        let (mut all, mut problems) = front::evaluate(sources, progress);
        all.rules.retain(|rule| rule.decision.restricts());
        // Otherwise a prompt could hand to Guardian what the host would have put to the user.
        all.rules.iter_mut().for_each(|rule| rule.human_only = true);
        let Rules { files, rules, harmful_variables, .. } = all;
        let rules = Rules { files, rules, harmful_variables, ..front::evaluate(&[], progress).0 };
        match automaton::build(&rules, &mut problems).filter(|_| problems.is_empty()) {
            Some(built) => Ok(Compiled { rules, policy: built.policy }),
            None => Err(Errors::new(&rules, problems)),
        }
    })
}

/// Failing examples are given beside the policy if nothing else is wrong.
fn compile_despite_examples(
    sources: &[Source],
    progress: &(dyn Fn(&str) + Sync),
) -> Result<(Compiled, Vec<Problem>), Errors> {
    on_large_stack(progress, |progress| {
        let (rules, mut problems) = front::evaluate(sources, progress);
        let built = automaton::build(&rules, &mut problems);
        let is_sound = problems.is_empty();
        built.iter().for_each(|built| examples::check(&rules, built, &mut problems));
        match built.filter(|_| is_sound) {
            Some(built) => Ok((Compiled { rules, policy: built.policy }, problems)),
            None => Err(Errors::new(&rules, problems)),
        }
    })
}

/// Only evaluates `sources`: no automaton is built, and no example is run.
pub fn evaluate(sources: &[Source]) -> Result<Rules, Errors> {
    on_large_stack(&|_| {}, |progress| match front::evaluate(sources, progress) {
        (rules, problems) if problems.is_empty() => Ok(rules),
        (rules, problems) => Err(Errors::new(&rules, problems)),
    })
}

/// Starlark recurses once per level of nesting, which [`limits::MAX_NESTING`] bounds.
fn on_large_stack<T: Send>(
    progress: &(dyn Fn(&str) + Sync),
    work: impl FnOnce(&dyn Fn(&str)) -> Result<T, Errors> + Send,
) -> Result<T, Errors> {
    let failed = |message: String| {
        Errors::new(
            &Rules::default(),
            vec![Problem { is_exhaustion: true, ..Problem::new(None, message) }],
        )
    };
    let (entered, files) = mpsc::channel();
    let work = move || {
        work(&|file| {
            progress(file);
            let _ = entered.send(file.to_owned());
        })
    };
    std::thread::scope(|scope| {
        let thread =
            std::thread::Builder::new().stack_size(limits::STACK_BYTES).spawn_scoped(scope, work);
        let thread =
            thread.map_err(|error| failed(format!("cannot start the compiler: {error}")))?;
        // Starlark panics when it cannot allocate a value.
        thread.join().unwrap_or_else(|panic| {
            let cause = panic
                .downcast_ref::<String>()
                .map(String::as_str)
                .or(panic.downcast_ref::<&str>().copied());
            let (file, cause) =
                (files.try_iter().last().unwrap_or_default(), cause.unwrap_or_default());
            Err(failed(format!(
                "{file}: evaluation stopped, most likely at the memory limit: {cause}"
            )))
        })
    })
}

/// Compiles `sources` without the prelude, on the caller's stack and without running their examples.
/// That is far faster, for fuzzing small policies. Such a policy sees through no launcher that the
/// sources do not declare, so never guard with it.
pub fn compile_without_prelude(sources: &[Source]) -> Result<Policy, Errors> {
    let (rules, mut problems) = front::evaluate_alone(sources);
    let built = automaton::build(&rules, &mut problems).filter(|_| problems.is_empty());
    built.map(|built| built.policy).ok_or_else(|| Errors::new(&rules, problems))
}
