//! The names of rules, once every file is evaluated: leaving rules out, and checking what is lifted.

use std::{collections::BTreeSet, sync::LazyLock};

use execgate_runtime::{Decision, Policy, Profile};
use rustc_hash::{FxHashMap, FxHashSet};

use super::arguments::suggest;
use crate::{
    diagnostic::{Argument, Problem},
    model::{Location, Rules},
};

/// What `include` or `load` names.
#[derive(Clone, Debug)]
pub(super) struct Include {
    pub target: String,
    pub without: Vec<String>,
    /// `None` for a profile.
    pub location: Option<Location>,
}

/// Which file has brought in which, by their paths.
#[derive(Debug, Default)]
pub(super) struct Inclusions {
    pub inside: FxHashMap<String, Vec<String>>,
    /// Each with the path of its target.
    pub reduced: Vec<(String, Include)>,
}

pub(super) fn is_rule_name(name: &str) -> bool {
    (1..=64).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

/// `std/standard`, whose prompts a project can lift without including it.
fn standard() -> Option<&'static Policy> {
    static STANDARD: LazyLock<Option<Policy>> =
        LazyLock::new(|| Policy::builtin(Profile::Standard).ok());
    STANDARD.as_ref()
}

fn unknown<'a>(
    name: &str,
    known: impl Iterator<Item = &'a str>,
    at: Option<Location>,
    message: String,
) -> Problem {
    let help = Some(suggest(name, BTreeSet::from_iter(known).iter().copied()))
        .filter(|it| it.starts_with("did"));
    Problem::new(at, message).help(help.unwrap_or("`execgate rules` lists the names".to_owned()))
}

fn in_list(problem: Problem, parameter: &str, item: usize) -> Problem {
    problem.at(Argument { name: parameter.to_owned(), position: None, item: Some(item) })
}

impl Inclusions {
    /// Drops the rules that a `without` names, however else their files are included.
    pub fn leave_out(&self, rules: &mut Rules, problems: &mut Vec<Problem>) {
        let mut dropped = FxHashSet::default();
        for (path, include) in &self.reduced {
            let (mut reached, mut waiting) = (FxHashSet::default(), vec![path]);
            while let Some(path) = waiting.pop() {
                if reached.insert(path) {
                    waiting.extend(self.inside.get(path).into_iter().flatten());
                }
            }
            let inside = rules
                .rules
                .iter()
                .enumerate()
                .filter(|(_, rule)| reached.contains(&rules.files[rule.location.file].path));
            let named = Vec::from_iter(
                inside.filter_map(|(index, rule)| Some((index, rule.name.as_deref()?))),
            );
            for (item, name) in include.without.iter().enumerate() {
                let own = Vec::from_iter(
                    named.iter().filter(|(_, own)| own == name).map(|&(index, _)| index),
                );
                if own.is_empty() {
                    let message = format!(
                        "`without` names `{name}`, and `{}` has no such rule",
                        include.target
                    );
                    let problem = unknown(
                        name,
                        named.iter().map(|&(_, name)| name),
                        include.location.clone(),
                        message,
                    );
                    problems.push(in_list(problem, "without", item));
                }
                dropped.extend(own);
            }
        }
        let mut indices = 0..;
        rules.rules.retain(|_| indices.next().is_some_and(|index| !dropped.contains(&index)));
        rules.is_reduced = !dropped.is_empty();
    }
}

/// Each name in a `lifts` must be that of a prompt.
pub(super) fn check_lifts(rules: &Rules, problems: &mut Vec<Problem>) {
    if rules.rules.iter().all(|rule| rule.lifts.is_empty()) {
        return;
    }
    let own = rules.rules.iter().filter_map(|rule| Some((rule.name.as_deref()?, rule.decision)));
    let standard = standard()
        .into_iter()
        .flat_map(Policy::rules)
        .filter_map(|rule| Some((rule.name()?, rule.decision())));
    let mut is_prompt: FxHashMap<&str, bool> = FxHashMap::default();
    for (name, decision) in own.chain(standard) {
        *is_prompt.entry(name).or_default() |= decision == Decision::Prompt;
    }
    for rule in &rules.rules {
        for (item, name) in rule
            .lifts
            .iter()
            .enumerate()
            .take(crate::limits::MAX_PROBLEMS.saturating_sub(problems.len()))
        {
            let at = Some(rule.location.clone());
            let problem = match is_prompt.get(&name[..]) {
                Some(true) => continue,
                Some(false) => Problem::new(
                    at,
                    format!("`{name}` is no prompt, and only a prompt can be lifted"),
                )
                .help("to do without a ban, name it in `without`"),
                None => unknown(
                    name,
                    is_prompt.keys().copied(),
                    at,
                    format!("no rule is named `{name}`"),
                ),
            };
            problems.push(in_list(problem, "lifts", item));
        }
    }
}
