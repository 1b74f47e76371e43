//! Comparing two policies by meaning.
//!
//! The automata are walked side by side. Where one has a rule that nothing in the
//! other covers, that is a [`Lead`]: commands that might show a difference. Only
//! what Decide confirms is reported as a change. With no lead at all, the policies
//! are proved equivalent; a lead that nothing confirms is reported as uncompared.

mod commands;
mod meaning;
mod named;
mod settings;

use execgate_runtime::{Context, Decision, Effect, Policy};
use indexmap::IndexMap;

use crate::examples;

/// More leads than this are not followed.
const MAX_LEADS: usize = 200_000;

/// What a policy makes of a command. A greater outcome is stricter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Outcome {
    /// The decision.
    pub decision: Decision,
    /// For a prompt: only a person may answer.
    pub human_only: bool,
    /// For an allow: its effect.
    pub effect: Option<Effect>,
}

/// A command that two policies decide differently.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// A script, or for network rules a protocol and a host.
    pub witness: String,
    /// The difference shows when the working folder is outside the workspace.
    pub outside_workspace: bool,
    /// The old policy's outcome.
    pub old: Outcome,
    /// The new policy's outcome.
    pub new: Outcome,
}

impl Change {
    /// Whether the new policy lets more through.
    pub fn is_loosening(&self) -> bool {
        self.new < self.old
    }
}

/// A difference in the tables for which no witness was found, and no proof that there is none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Uncompared {
    /// What differs.
    pub subject: String,
    /// Whether it could let more through.
    pub may_loosen: bool,
}

/// How two policies differ.
#[derive(Clone, Debug, Default)]
pub struct Comparison {
    /// Loosenings first, and then the shortest witnesses.
    pub changes: Vec<Change>,
    /// What could not be compared.
    pub uncompared: Vec<Uncompared>,
}

impl Comparison {
    /// Whether the policies are proved to decide everything alike.
    pub fn is_equivalent(&self) -> bool {
        self.changes.is_empty() && self.uncompared.is_empty()
    }

    /// Whether it is not proved that the new policy is as strict as the old.
    pub fn may_loosen(&self) -> bool {
        self.changes.iter().any(Change::is_loosening)
            || self.uncompared.iter().any(|part| part.may_loosen)
    }
}

/// The way that a difference in the tables can change decisions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Direction {
    Looser,
    Stricter,
    Either,
}

impl Direction {
    /// For a rule that only one side has.
    fn of(is_new: bool, restricts: bool) -> Self {
        if is_new == restricts { Self::Stricter } else { Self::Looser }
    }
}

struct Lead {
    subject: String,
    direction: Direction,
    scripts: Vec<String>,
}

struct Comparer<'a> {
    policies: [&'a Policy; 2],
    /// Inside the workspace, and outside.
    contexts: Vec<Context>,
    changes: IndexMap<String, Change>,
    uncompared: IndexMap<String, bool>,
    leads: usize,
}

/// Compares `old` and `new`.
pub fn diff(old: &Policy, new: &Policy) -> Comparison {
    let outside = examples::context().and_then(|context| context.with_cwd("/elsewhere").ok());
    let contexts = examples::context().into_iter().chain(outside).collect();
    let mut comparer = Comparer {
        policies: [old, new],
        contexts,
        changes: IndexMap::new(),
        uncompared: IndexMap::new(),
        leads: 0,
    };
    comparer.commands();
    comparer.settings();
    comparer.names();
    let mut changes: Vec<_> = comparer.changes.into_values().collect();
    changes.sort_by(|a, b| {
        (!a.is_loosening(), a.witness.len(), &a.witness).cmp(&(
            !b.is_loosening(),
            b.witness.len(),
            &b.witness,
        ))
    });
    let uncompared = comparer
        .uncompared
        .into_iter()
        .map(|(subject, may_loosen)| Uncompared { subject, may_loosen });
    Comparison { changes, uncompared: uncompared.collect() }
}

fn outcome(policy: &Policy, script: &str, context: &Context) -> Outcome {
    let verdict = policy.decide(script, context);
    let effect = (verdict.decision() == Decision::Allow).then(|| verdict.effect());
    Outcome { decision: verdict.decision(), human_only: verdict.human_only(), effect }
}

impl Comparer<'_> {
    fn is_exhausted(&mut self) -> bool {
        if self.leads >= MAX_LEADS {
            self.uncompared
                .insert(format!("everything after the first {MAX_LEADS} differences"), true);
        }
        self.leads >= MAX_LEADS
    }

    /// Records the shortest of the lead's scripts that shows a change in its direction.
    fn follow(&mut self, mut lead: Lead) {
        self.leads += 1;
        lead.scripts.sort_by_key(|script| script.split(' ').count());
        let trials = self.contexts.iter().enumerate().flat_map(|(at, context)| {
            lead.scripts.iter().map(move |script| (script, context, at > 0))
        });
        let mut changes = trials.filter_map(|(script, context, outside_workspace)| {
            let [old, new] = self.policies.map(|policy| outcome(policy, script, context));
            (old != new).then(|| Change { witness: script.clone(), outside_workspace, old, new })
        });
        let is_expected =
            |change: &Change| change.is_loosening() == (lead.direction != Direction::Stricter);
        let first = changes.next();
        let expected = first.clone().into_iter().chain(changes).find(is_expected);
        if expected.is_none() {
            *self.uncompared.entry(lead.subject).or_default() |=
                lead.direction != Direction::Stricter;
        }
        for change in expected.into_iter().chain(first) {
            self.changes
                .entry(format!("{} {}", change.outside_workspace, change.witness))
                .or_insert(change);
        }
    }
}

/// The words as a script.
fn script<S: AsRef<str>>(words: &[S]) -> String {
    let quote = |word: &S| {
        let word = word.as_ref();
        // Quoted, `A=1` would be no assignment, and `~` not home.
        let is_plain = !word.is_empty()
            && word.chars().all(|c| c.is_alphanumeric() || "-_./:=@+,%~".contains(c));
        if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
    };
    words.iter().map(quote).collect::<Vec<_>>().join(" ")
}
