//! The word-for-word trie's edges for short words, in one hash table, so that a lookup takes one load for each.
//!
//! A state's own map takes three: slot, entry and next state. It still serves for all that is left out here.

use std::collections::HashSet;

use super::{
    Counts, Id, Key, Record, State, TableWriter, Tables, Wire,
    key::{SPREAD, StoredWord},
    wire::record,
};
use crate::Decision;

/// So most words that are not there meet an empty cell at once.
const CELLS_PER_EDGE: u32 = 3;

record! {
    /// An edge. In an empty cell, `from` is none.
    Shortcut {
        word: StoredWord,
        from: Id<State>,
        to: Stop,
    }
}

/// All that a lookup needs to know of a state, in one number: its id, two flags and its [`Rank`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Stop(u32);

/// What some states decide, so that the greater holds: nothing, each decision, and "it depends".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank(u32);

impl Rank {
    const CONDITIONAL: Self = Self(0b111);

    /// `None` if a rule's conditions could change it.
    #[inline(always)]
    pub fn decision(self) -> Option<Decision> {
        let Some(tag) = self.0.checked_sub(1) else { return Some(Decision::Unmatched) };
        Decision::ALL.get(tag as usize).copied()
    }
}

impl Stop {
    /// No word leads on from it.
    const LAST: u32 = 1 << 3;
    /// A short word with no shortcut from it leads nowhere.
    const COMPLETE: u32 = 1 << 4;
    /// That leaves room for many more states than the largest artifact holds.
    const ID_SHIFT: u32 = 5;

    const NOWHERE: Self = Self(Self::LAST);

    #[inline(always)]
    fn new(id: Id<State>, state: State, has_shortcuts: bool) -> Self {
        let rank = if state.accepts.is_empty() { 0 } else { state.decision as u32 + 1 };
        let is_plain = state.branches.is_none();
        Self(
            id.index() << Self::ID_SHIFT
                | if state.conditional { Rank::CONDITIONAL.0 } else { rank }
                | if is_plain && state.edges.entries.is_empty() { Self::LAST } else { 0 }
                | if is_plain && has_shortcuts { Self::COMPLETE } else { 0 },
        )
    }

    #[inline(always)]
    pub(crate) fn state(self) -> Id<State> {
        Id::new(self.0 >> Self::ID_SHIFT)
    }

    #[inline(always)]
    pub(crate) fn rank(self) -> Rank {
        Rank(self.0 & Rank::CONDITIONAL.0)
    }

    #[inline(always)]
    pub(crate) fn is_last(self) -> bool {
        self.0 & Self::LAST != 0
    }
}

impl Wire for Stop {
    const SIZE: usize = 4;

    #[inline(always)]
    fn read(bytes: &[u8]) -> Self {
        Self(u32::read(bytes))
    }

    fn write(&self, out: &mut Vec<u8>) {
        self.0.write(out);
    }

    #[inline]
    fn is_valid(bytes: &[u8], counts: &Counts) -> bool {
        Self::read(bytes).state().index() < counts[State::TABLE]
    }
}

/// The first of `len` cells to look in.
#[inline(always)]
fn home(from: Id<State>, word: StoredWord, len: u32) -> u32 {
    let hash = (word.bits() ^ u64::from(from.index())).wrapping_mul(SPREAD) >> 32;
    ((hash * u64::from(len)) >> 32) as u32
}

impl Tables {
    #[inline(always)]
    pub(crate) fn stop(&self, state: Id<State>) -> Stop {
        if state.is_none() {
            return Stop::NOWHERE;
        }
        // Format 1 had no shortcuts.
        Stop::new(state, self.get(state), self.root.shortcut_homes > 0)
    }

    /// Where `word` leads, if there is a shortcut for that or it is known to lead nowhere.
    #[inline(always)]
    pub(crate) fn shortcut(&self, from: Stop, word: &[u8]) -> Option<Stop> {
        let word = Key::short_word(word)?;
        let cells = self.all::<Shortcut>();
        for position in home(from.state(), word, self.root.shortcut_homes)..cells.len {
            let cell = self.get(cells.at(position));
            if cell.word == word && cell.from == from.state() {
                return Some(cell.to);
            } else if cell.from.is_none() {
                break;
            }
        }
        (from.0 & Stop::COMPLETE != 0).then_some(Stop::NOWHERE)
    }
}

impl TableWriter {
    /// Adds the shortcuts for the trie at `root`. Gives how many of their cells a search can start in.
    pub fn shortcuts(&mut self, root: Id<State>) -> u32 {
        let (mut waiting, mut seen, mut edges) = (vec![root], HashSet::new(), Vec::new());
        while let Some(from) = waiting.pop() {
            let state = self.get(from);
            let branches = self.get(state.branches);
            let mut reach = |id: Id<State>| {
                let stop = Stop::new(id, self.get(id), true);
                waiting.extend((!stop.is_last() && seen.insert(id)).then_some(id));
                stop
            };
            for position in 0..branches.patterns.len {
                reach(self.get(branches.patterns.at(position)).target);
            }
            for position in 0..state.edges.entries.len {
                let entry = self.get(state.edges.entries.at(position));
                let (word, to) = (entry.stored, reach(entry.value));
                // A pattern may lead somewhere else as well.
                if word.with_short(|text| !branches.may_match(text)) == Some(true) {
                    edges.push(Shortcut { word, from, to });
                }
            }
        }
        let homes = CELLS_PER_EDGE * edges.len() as u32;
        let mut cells = vec![Shortcut::default(); homes as usize];
        for edge in edges {
            let later = &mut cells[home(edge.from, edge.word, homes) as usize..];
            match later.iter_mut().find(|cell| cell.from.is_none()) {
                Some(cell) => *cell = edge,
                None => cells.push(edge),
            }
        }
        self.list(cells);
        homes
    }
}
