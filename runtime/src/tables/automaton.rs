//! The DFA of a `glob()` or `regex()` word, as a plain table that is read in place.
//!
//! The compiler builds it with `regex-automata`. That crate's own serialised forms
//! are either slow to step through or several times as large, and must be
//! validated and copied at each load.
//!
//! The layout is the class of each of the 256 bytes, the number of classes less
//! one, and a row of `u16` for each state: the next state for each class, and
//! then whether the state accepts. Every read is checked, so any bytes are safe.

use super::Wire;

/// From this state no match is possible.
const DEAD: u16 = 0;

#[derive(Clone, Copy, Debug)]
pub struct Automaton<'a> {
    classes: &'a [u8; 256],
    class_count: usize,
    cells: &'a [[u8; 2]],
}

impl<'a> Automaton<'a> {
    pub const START: u16 = 1;

    /// `rows` starts with the dead state and the start state.
    pub fn encode(classes: &[u8; 256], rows: &[(Vec<u16>, bool)]) -> Vec<u8> {
        let mut bytes = classes.to_vec();
        bytes.push(classes.iter().copied().max().unwrap_or(0));
        for (next, accepts) in rows {
            next.iter()
                .chain([&u16::from(*accepts)])
                .for_each(|cell| bytes.extend(cell.to_le_bytes()));
        }
        bytes
    }

    #[inline]
    pub fn new(bytes: &'a [u8]) -> Option<Self> {
        let (classes, rest) = bytes.split_first_chunk()?;
        let class_count = usize::from(u8::read(rest)) + 1;
        Some(Self { classes, class_count, cells: rest.get(1..)?.as_chunks().0 })
    }

    /// Whether the table is whole, and every transition leads to one of its states.
    pub fn is_valid(&self) -> bool {
        let rows = self.cells.chunks_exact(self.class_count + 1);
        let largest = self.cells.iter().map(|cell| u16::from_le_bytes(*cell)).max().unwrap_or(0);
        rows.remainder().is_empty()
            && usize::from(largest.max(Self::START)) < rows.len()
            && self
                .classes
                .iter()
                .copied()
                .max()
                .is_some_and(|class| usize::from(class) < self.class_count)
    }

    #[inline(always)]
    fn cell(&self, state: u16, column: usize) -> u16 {
        self.cells
            .get(usize::from(state) * (self.class_count + 1) + column)
            .map_or(DEAD, |cell| u16::from_le_bytes(*cell))
    }

    /// The state after `bytes`, unless no match goes on with them.
    #[inline]
    pub fn advance(&self, state: u16, bytes: &[u8]) -> Option<u16> {
        bytes.iter().try_fold(state, |state, &byte| {
            Some(self.cell(state, usize::from(self.classes[usize::from(byte)])))
                .filter(|&next| next != DEAD)
        })
    }

    #[inline]
    pub fn accepts(&self, state: u16) -> bool {
        self.cell(state, self.class_count) != 0
    }
}
