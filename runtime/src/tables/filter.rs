//! A quick test of whether a command may have any of some options.
//!
//! Telling options from values and operands takes a lookup for each, and most
//! commands have none that matters. A filter has a bit for each letter and for
//! the first two letters of each longer name; it can admit too much, never too little.

use super::{Counts, Wire, wire::record};
use crate::word::Value;

record! {
    OptionFilter {
        bits: u64,
    }
}

/// In a longer cluster, every letter is taken to be there.
const MAX_CLUSTER_LEN: usize = 16;

#[inline]
fn letter(byte: u8) -> u64 {
    1 << (byte & 63)
}

#[inline]
fn pair(first: u8, second: u8) -> u64 {
    letter(first.wrapping_mul(7).wrapping_add(second))
}

impl OptionFilter {
    /// Admits every command.
    pub const ALL: Self = Self { bits: u64::MAX };

    /// Admits the commands that may have the option `name`, given without dashes.
    #[inline]
    pub fn of_name(name: &[u8]) -> Self {
        match *name {
            [] => Self::ALL,
            [only] => Self { bits: letter(only) },
            [first, second, ..] => Self { bits: pair(first, second) },
        }
    }

    /// The first byte of `word`, and its first two.
    #[inline]
    pub(crate) fn of_start(word: &[u8]) -> Self {
        Self::of_name(word).or(Self::of_name(word.get(..1).unwrap_or(word)))
    }

    /// The last two bytes of `word`.
    #[inline]
    pub(crate) fn of_end(word: &[u8]) -> Self {
        Self::of_name(word.last_chunk::<2>().map_or(word, |end| end))
    }

    /// What the `arguments` of a command may hold.
    #[inline(never)]
    pub(crate) fn of_arguments(arguments: &[Value], text: &[u8]) -> Self {
        let mut bits = 0;
        for argument in arguments {
            let word = argument.word(text);
            bits |= match *word.bytes {
                _ if !word.is_literal() && word.may_start_with(b'-') => u64::MAX,
                [b'-', b'-', first, second, ..] if second != b'=' => pair(first, second),
                [b'-', b'-'] => 0,
                [b'-', b'-', ..] => u64::MAX,
                [b'-', only] => letter(only),
                [b'-', first, second, ..] if word.bytes.len() <= MAX_CLUSTER_LEN => word.bytes[1..]
                    .iter()
                    .fold(pair(first, second), |bits, &byte| bits | letter(byte)),
                [b'-', ..] => u64::MAX,
                _ => 0,
            };
        }
        Self { bits }
    }

    #[inline(always)]
    pub(crate) fn admits(self, arguments: impl FnOnce() -> Self) -> bool {
        self.bits != 0 && (self == Self::ALL || self.bits & arguments().bits != 0)
    }

    #[must_use]
    pub fn or(self, other: Self) -> Self {
        Self { bits: self.bits | other.bits }
    }
}
