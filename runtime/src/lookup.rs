//! Lookup: one argv, answered exactly as Codex answers it.

use std::collections::HashSet;

use crate::{
    Context, Decision, Policy, Rule,
    aliases::fold,
    judge::matcher::{Buffers, Matcher, Surroundings},
    path,
    tables::{Accept, Id, Key, State, Stop, Tables},
    word::{Span, Value, Word},
};

/// The absolute path that Codex takes `program` to be, with no look at the file system.
pub fn resolve_program(program: &str, context: &Context) -> String {
    let mut resolved = context.cwd.clone();
    let mut rest = program;
    if let (Some(home), Some(tail)) = (&context.anchors.home, program.strip_prefix('~'))
        && (tail.is_empty() || tail.starts_with('/'))
    {
        resolved.clone_from(home);
        rest = tail.trim_start_matches('/');
    }
    resolved.push(rest.as_bytes());
    String::from_utf8_lossy(path::shown(&resolved)).into_owned()
}

/// The rules whose patterns are a prefix of an argv.
#[derive(Debug)]
pub struct Lookup<'a, S> {
    policy: &'a Policy,
    argv: &'a [S],
    decision: Decision,
    /// The program's absolute path, if the rules matched by its basename.
    resolved: Option<Box<str>>,
}

/// One rule that matched in a [`Lookup`].
#[derive(Clone, Copy, Debug)]
pub struct Match<'a> {
    /// The rule.
    pub rule: Rule<'a>,
    /// How many words of the argv its pattern covers.
    pub len: usize,
}

impl Policy {
    /// Matches `argv` word for word, as Codex does. This sees through nothing:
    /// to guard a command, use [`Policy::decide`].
    #[inline(always)]
    pub fn lookup<'a, S: AsRef<str>>(&'a self, argv: &'a [S]) -> Lookup<'a, S> {
        let decision = stored_decision(&self.tables, argv)
            .unwrap_or_else(|| self.decide_by_matches(argv, None));
        Lookup { policy: self, argv, decision, resolved: None }
    }

    #[inline(never)]
    fn decide_by_matches<S: AsRef<str>>(&self, argv: &[S], resolved: Option<Box<str>>) -> Decision {
        let lookup = Lookup { policy: self, argv, decision: Decision::Unmatched, resolved };
        lookup.matches().iter().map(|found| found.rule.decision()).max().unwrap_or_default()
    }

    /// As [`Policy::lookup`]; if nothing matches, tries the program's basename where
    /// the `host_executable` lists admit its path (`--resolve-host-executables`).
    pub fn lookup_resolving<'a, S: AsRef<str>>(
        &'a self,
        argv: &'a [S],
        context: &Context,
    ) -> Lookup<'a, S> {
        let mut lookup = self.lookup(argv);
        if let (Decision::Unmatched, Some(program)) = (lookup.decision, argv.first()) {
            let resolved = resolve_program(program.as_ref(), context);
            let name = path::basename(resolved.as_bytes());
            if !name.is_empty() && admits(&self.tables, name, &resolved) {
                lookup.resolved = Some(resolved.into());
                lookup.decision = self.decide_by_matches(argv, lookup.resolved.clone());
            }
        }
        lookup
    }
}

/// Whether the last `host_executable` list for `name`, if there is one, holds `path`.
fn admits(tables: &Tables, name: &[u8], path: &str) -> bool {
    let host = tables.find(tables.root.hosts, &Key::new(name));
    host.is_none()
        || tables.iter(tables.get(host).last).any(|listed| tables.text(listed) == path.as_bytes())
}

impl<'a, S: AsRef<str>> Lookup<'a, S> {
    /// The strictest decision of the matching rules, or `Unmatched`.
    #[inline]
    pub fn decision(&self) -> Decision {
        self.decision
    }

    /// The program's absolute path, if the rules matched by its basename.
    pub fn resolved_program(&self) -> Option<&str> {
        self.resolved.as_deref().filter(|_| self.decision != Decision::Unmatched)
    }

    /// The words that were matched: the argv, with a resolved program's basename first.
    pub fn words(&self) -> Vec<&str> {
        let mut words: Vec<&str> = self.argv.iter().map(AsRef::as_ref).collect();
        if let (Some(program), Some(resolved)) = (words.first_mut(), &self.resolved) {
            *program = resolved.rsplit('/').next().unwrap_or_default();
        }
        words
    }

    /// Every matching rule, in Codex's order.
    pub fn matches(&self) -> Vec<Match<'a>> {
        let (tables, words) = (&self.policy.tables, self.words());
        let mut found: Vec<(bool, Accept, usize)> = Vec::new();
        walk(tables, tables.root.literal, words.iter().copied(), |state, len, may_allow| {
            let holds = |accept: &Accept| {
                accept.conditions.is_none() || conditions_hold(tables, *accept, &words, len)
            };
            // Where a word fits two alternatives, two states hold the same rule.
            let others: HashSet<_> = found
                .iter()
                .rev()
                .take_while(|other| other.2 == len)
                .map(|other| other.1)
                .collect();
            let accepts = tables.iter(state.accepts).filter(|accept| {
                !others.contains(accept)
                    && (may_allow || tables.get(accept.rule).decision.restricts())
            });
            found.extend(accepts.filter(holds).map(|accept| (false, accept, len)));
        });
        if tables.root.folded.is_some() {
            let folded: Vec<String> = words.iter().map(|word| fold(word)).collect();
            walk(tables, tables.root.folded, folded.iter().map(String::as_str), |state, len, _| {
                for accept in tables.iter(state.accepts) {
                    let spelling = tables.text(tables.get(accept.conditions).written_name);
                    if self
                        .resolved
                        .as_ref()
                        .is_none_or(|resolved| admits(tables, spelling, resolved))
                    {
                        found.push((
                            words.first().is_some_and(|first| first.as_bytes() != spelling),
                            accept,
                            len,
                        ));
                    }
                }
            });
        }
        let is_fallback =
            |&(_, accept, _): &(bool, Accept, usize)| self.policy.rule(accept.rule).is_fallback();
        let lifting = found.iter().map(|found| self.policy.rule(found.1.rule));
        let lifting = Vec::from_iter(lifting.filter(|rule| rule.record().lifts.is_some()));
        let is_decided = !found.iter().all(is_fallback);
        found.retain(|it| {
            !(is_decided && is_fallback(it)
                || lifting.iter().any(|allow| allow.lifts_rule(&self.policy.rule(it.1.rule))))
        });
        found.sort_by_key(|&(is_respelled, accept, _)| (is_respelled, accept.rule.index()));
        found
            .into_iter()
            .map(|(_, accept, len)| Match { rule: self.policy.rule(accept.rule), len })
            .collect()
    }
}

/// The decision that the states on the way of `argv` store, unless the way forks, or a condition or a
/// `canonical_matching` rule could change it.
#[inline(always)]
fn stored_decision<S: AsRef<str>>(tables: &Tables, argv: &[S]) -> Option<Decision> {
    if tables.root.folded.is_some() {
        return None;
    }
    let mut stop = tables.start;
    let mut rank = stop.rank();
    for word in argv.iter().map(|word| word.as_ref().as_bytes()) {
        stop = match tables.shortcut(stop, word) {
            Some(next) => next,
            None => only_way(tables, stop.state(), word)?,
        };
        rank = rank.max(stop.rank());
        if stop.is_last() {
            break;
        }
    }
    rank.decision()
}

/// Where `word` leads, by its literal edge or a pattern. `None` if that is two places, or holds for no allow.
#[inline(always)]
fn only_way(tables: &Tables, from: Id<State>, word: &[u8]) -> Option<Stop> {
    let state = tables.get(from);
    let mut way = Some(tables.find(state.edges, &Key::new(word)));
    if state.branches.is_some() {
        tables.matching_edges(state.branches, word, |edge| {
            let is_plain = !tables.takes_option_by_wildcard(edge.pattern, Word::literal(word));
            way = way
                .filter(|&other| is_plain && (other.is_none() || other == edge.target))
                .and(Some(edge.target));
        });
    }
    Some(tables.stop(way?))
}

/// Visits each accepting state on the way of `words`, with the number of words up to it, and
/// whether it was reached with no option in a wildcard's place.
fn walk<'w>(
    tables: &Tables,
    start: Id<State>,
    words: impl Iterator<Item = &'w str>,
    mut visit: impl FnMut(State, usize, bool),
) {
    let mut states = vec![(start, true)];
    for (word, len) in words.map(str::as_bytes).zip(1..) {
        let (key, waiting) = (Key::new(word), states.len());
        for position in 0..waiting {
            let (state, may_allow) = states[position];
            states.push((tables.step(state, &key), may_allow));
            tables.matching_edges(tables.get(state).branches, word, |edge| {
                let is_option = tables.takes_option_by_wildcard(edge.pattern, Word::literal(word));
                states.push((edge.target, may_allow && !is_option));
            });
        }
        states.drain(..waiting);
        states.retain(|(state, _)| state.is_some());
        states.sort_unstable_by_key(|&(state, may_allow)| (state.index(), !may_allow));
        states.dedup_by_key(|(state, _)| *state);
        if states.is_empty() {
            return;
        }
        for &(id, may_allow) in states.iter().filter(|(id, _)| !tables.get(*id).accepts.is_empty())
        {
            visit(tables.get(id), len, may_allow);
        }
    }
}

/// Whether the conditions of a rule hold for `words`, whose first `len` its pattern matched.
pub fn conditions_hold(tables: &Tables, accept: Accept, words: &[&str], len: usize) -> bool {
    let text = words.concat().into_bytes();
    let spans = words.iter().scan(0, |end, word| {
        *end += word.len();
        Some(Value::literal(Span::new(*end - word.len(), *end)))
    });
    let name = path::basename(words.first().map_or(&[], |program| program.as_bytes()));
    let mut matcher = Matcher {
        tables,
        layer: 0,
        text: &text,
        words: &spans.collect::<Vec<_>>(),
        surroundings: Surroundings::default(),
        buffers: &mut Buffers::default(),
        hits: &mut Vec::new(),
    };
    matcher.begin(tables.get(tables.find(tables.root.programs, &Key::new(name))).syntax);
    matcher.accepts(accept, len)
}
