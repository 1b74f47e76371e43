//! All the patterns of one state as one automaton, so that a word is read once.

use execgate_runtime::build::tables::{
    Automaton, Id, Pattern, PatternKind, Row, TableWriter, Union,
};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::{Builder, determinize::members, minimal::encode};

/// Beyond any of these, a state's patterns are tried one by one.
const MAX_PATTERNS: usize = 256;
const MAX_AFFIX_LEN: usize = 64;
const MAX_CELLS: usize = 64 << 10;
/// For the whole policy, so that one with very many patterns stays quick to compile.
pub(super) const MAX_STEPS: usize = 16 << 20;

type Set<T> = IndexSet<T, FxBuildHasher>;

/// One pattern, as a machine whose states start at [`Automaton::START`].
enum Part<'a> {
    Automaton(Automaton<'a>),
    /// The state counts the bytes of the prefix, and then of the suffix, that the word ends in.
    Affixes(&'a [u8], &'a [u8]),
    Operand,
}

impl<'a> Part<'a> {
    fn new(out: &'a TableWriter, id: Id<Pattern>) -> Option<Self> {
        let Pattern { prefix, suffix, automaton, kind } = out.get(id);
        match kind {
            PatternKind::Automaton => Automaton::new(out.text_at(automaton)).map(Self::Automaton),
            PatternKind::Affixes => (prefix.len.max(suffix.len) as usize <= MAX_AFFIX_LEN)
                .then(|| Self::Affixes(out.text_at(prefix), out.text_at(suffix))),
            PatternKind::Operand => Some(Self::Operand),
        }
    }

    /// Equal for bytes that it treats alike.
    fn class_of(&self, byte: u8) -> Option<u8> {
        match self {
            Self::Automaton(dfa) => Some(dfa.class_of(byte)),
            Self::Affixes(start, end) => {
                (start.contains(&byte) || end.contains(&byte)).then_some(byte)
            }
            Self::Operand => (byte == b'-').then_some(byte),
        }
    }

    fn next(&self, state: u16, byte: u8) -> Option<u16> {
        let count = usize::from(state - Automaton::START);
        let count = match self {
            Self::Automaton(dfa) => return dfa.advance(state, &[byte]),
            Self::Operand => (count > 0 || byte != b'-').then_some(1)?,
            Self::Affixes(start, _) if count < start.len() => {
                (start[count] == byte).then_some(count + 1)?
            }
            Self::Affixes(start, end) => {
                let seen = &end[..count - start.len()];
                let fits = |&len: &usize| end[len - 1] == byte && seen.ends_with(&end[..len - 1]);
                start.len() + (1..=end.len().min(seen.len() + 1)).rev().find(fits).unwrap_or(0)
            }
        };
        Some(count as u16 + Automaton::START)
    }

    fn accepts(&self, state: u16) -> bool {
        match self {
            Self::Automaton(dfa) => dfa.accepts(state),
            Self::Affixes(start, end) => {
                usize::from(state - Automaton::START) == start.len() + end.len()
            }
            Self::Operand => true,
        }
    }
}

/// The class of each byte.
fn classes(parts: &[Part<'_>]) -> [u8; 256] {
    let mut classes = [0; 256];
    for part in parts {
        let mut finer = Set::default();
        for (byte, class) in (0..=u8::MAX).zip(&mut classes) {
            *class = finer.insert_full((*class, part.class_of(byte))).0 as u8;
        }
    }
    classes
}

/// The automaton that runs all `parts` in step, and for each of its outcomes the positions of those that match.
fn product(parts: &[Part<'_>], steps: &mut usize) -> Option<(Vec<u8>, Set<Vec<u8>>)> {
    let classes = classes(parts);
    let members = members(&classes);
    *steps = steps.checked_sub(classes.len() * parts.len())?;
    // A state is the parts that can still match, each with its own state.
    let start = Vec::from_iter((0..parts.len()).map(|part| (part as u8, Automaton::START)));
    let mut states = Set::from_iter([Vec::new(), start]);
    let (mut outcomes, mut rows) = (Set::from_iter([Vec::new()]), Vec::new());
    let mut after = Vec::new();
    while let Some(alive) = states.get_index(rows.len()).cloned() {
        *steps = steps.checked_sub(members.len() * (alive.len() + 1))?;
        (states.len() * members.len() <= MAX_CELLS).then_some(())?;
        let next = members.iter().map(|&byte| {
            let step = |&(part, state): &(u8, u16)| {
                Some((part, parts[usize::from(part)].next(state, byte)?))
            };
            after.clear();
            after.extend(alive.iter().filter_map(step));
            u16::try_from(
                states.get_index_of(&after).unwrap_or_else(|| states.insert_full(after.clone()).0),
            )
            .ok()
        });
        let next = next.collect::<Option<_>>()?;
        let matching =
            alive.iter().filter(|&&(part, state)| parts[usize::from(part)].accepts(state));
        let outcome = outcomes.insert_full(matching.map(|&(part, _)| part).collect()).0 as u16;
        rows.push(Row { next, outcome });
    }
    Some((encode(&classes, rows), outcomes))
}

impl Builder<'_> {
    /// `Id::NONE` if there is nothing to merge, or too much.
    pub(super) fn union(&mut self, patterns: Vec<Id<Pattern>>) -> Id<Union> {
        if !(2..=MAX_PATTERNS).contains(&patterns.len()) {
            return Id::NONE;
        } else if let Some(&id) = self.unions.get(&patterns) {
            return id;
        }
        let parts: Option<Vec<_>> = patterns.iter().map(|&id| Part::new(&self.out, id)).collect();
        let made = parts.and_then(|parts| product(&parts, &mut self.union_steps_left));
        let id = made.map_or(Id::NONE, |(automaton, outcomes)| {
            let union =
                Union { automaton: self.out.text(&automaton), outcomes: self.text_list(outcomes) };
            self.out.push(union)
        });
        self.unions.insert(patterns, id);
        id
    }
}
