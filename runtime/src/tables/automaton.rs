//! The DFA of a `glob()` or `regex()` word, or of several at once, as a plain table that is read in place.
//!
//! The compiler builds it with `regex-automata`. That crate's own serialised forms
//! are either slow to step through or several times as large, and must be
//! validated and copied at each load.
//!
//! The layout is the class of each of the 256 bytes, the number of states, the number of those that a byte
//! can leave, and then columns with a cell for each state: its outcome, and its next state for each class.
//! A cell is one byte, or two with more than 256 states. Every read is checked, so any bytes are safe.

use super::Wire;

/// From this state no match is possible.
const DEAD: u16 = 0;

const MAX_NARROW_STATES: usize = 256;

/// A state: the next one for each class, and what a word that ends here matches, or 0 for nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Row {
    pub next: Vec<u16>,
    pub outcome: u16,
}

#[derive(Clone, Copy, Debug)]
pub struct Automaton<'a> {
    classes: &'a [u8; 256],
    state_count: usize,
    /// The states from the start up to this one can be left. The rest of a word changes nothing in any other.
    last_open: u16,
    cells: &'a [u8],
}

impl<'a> Automaton<'a> {
    pub const START: u16 = 1;

    /// `rows` starts with the dead state and the start state, and has more rows than outcomes.
    pub fn encode(classes: &[u8; 256], rows: &[Row]) -> Vec<u8> {
        let is_open = |&state: &usize| {
            state <= usize::from(Self::START)
                || rows[state].next.iter().any(|&to| state != usize::from(to))
        };
        let (mut order, closed): (Vec<_>, Vec<_>) = (0..rows.len()).partition(is_open);
        let mut bytes = classes.to_vec();
        (rows.len() as u32).write(&mut bytes);
        (order.len().saturating_sub(1) as u32).write(&mut bytes);
        order.extend(closed);
        let mut renumbered = vec![DEAD; rows.len()];
        for (new, &old) in order.iter().enumerate() {
            renumbered[old] = new as u16;
        }
        let width = if rows.len() > MAX_NARROW_STATES { 2 } else { 1 };
        let mut push = |cell: u16| bytes.extend(&cell.to_le_bytes()[..width]);
        let ordered = Vec::from_iter(order.iter().map(|&state| &rows[state]));
        ordered.iter().for_each(|row| push(row.outcome));
        for class in 0..rows.first().map_or(0, |row| row.next.len()) {
            let next = ordered.iter().map(|row| usize::from(row.next[class]));
            next.for_each(|next| push(renumbered.get(next).copied().unwrap_or(DEAD)));
        }
        bytes
    }

    #[inline]
    pub fn new(bytes: &'a [u8]) -> Option<Self> {
        let (classes, rest) = bytes.split_first_chunk()?;
        let (counts, cells) = rest.split_first_chunk::<8>()?;
        let (state_count, last_open) = (u32::read(counts) as usize, u32::read(&counts[4..]) as u16);
        Some(Self { classes, state_count, last_open, cells })
    }

    /// Bytes of one class lead to the same states.
    pub fn class_of(&self, byte: u8) -> u8 {
        self.classes[usize::from(byte)]
    }

    /// Whether the table is whole, and every transition leads to one of its states.
    pub fn is_valid(&self) -> bool {
        let columns = usize::from(self.classes.iter().copied().max().unwrap_or(0)) + 2;
        let (width, largest) = if self.state_count > MAX_NARROW_STATES {
            (2, self.cells.as_chunks().0.iter().map(|cell| u16::from_le_bytes(*cell)).max())
        } else {
            (1, self.cells.iter().copied().max().map(u16::from))
        };
        self.state_count.checked_mul(columns * width) == Some(self.cells.len())
            && usize::from(largest.unwrap_or(0).max(Self::START)) < self.state_count
    }

    /// The state after `bytes`, unless no match goes on with them.
    #[inline]
    pub fn advance(&self, state: u16, bytes: &[u8]) -> Option<u16> {
        if self.state_count > MAX_NARROW_STATES {
            self.run(state, bytes, self.cells.as_chunks().0, u16::from_le_bytes)
        } else {
            self.run(state, bytes, self.cells, u16::from)
        }
    }

    #[inline(always)]
    fn run<T: Copy>(
        &self,
        state: u16,
        bytes: &[u8],
        cells: &[T],
        read: fn(T) -> u16,
    ) -> Option<u16> {
        let (transitions, mut state) = (cells.get(self.state_count..)?, usize::from(state));
        for &byte in bytes {
            // With columns, the multiplication does not wait for the state.
            let column = usize::from(self.class_of(byte)) * self.state_count;
            state = read(*transitions.get(column + state)?).into();
            if state.wrapping_sub(Self::START.into()) >= self.last_open.into() {
                break;
            }
        }
        Some(state as u16).filter(|&state| state != DEAD)
    }

    /// What a word that ends in `state` matches, or 0 for nothing.
    #[inline]
    pub fn outcome(&self, state: u16) -> u16 {
        if self.state_count > MAX_NARROW_STATES {
            self.cells.as_chunks().0.get(usize::from(state)).map_or(0, |&it| u16::from_le_bytes(it))
        } else {
            self.cells.get(usize::from(state)).map_or(0, |&cell| cell.into())
        }
    }

    #[inline]
    pub fn accepts(&self, state: u16) -> bool {
        self.outcome(state) != 0
    }
}
