//! Finding given values in text.

use std::{cell::LazyCell, ops::Range};

use aho_corasick::{AhoCorasick, AhoCorasickKind};

/// A shorter value could be part of any word, so it counts only as a word of its own.
pub(super) const MIN_DISTINCT_LEN: usize = 6;

fn is_quoting(byte: u8) -> bool {
    matches!(byte, b'\'' | b'"' | b'\\')
}

/// Values to look for, however a shell or JSON has quoted them.
#[derive(Clone)]
pub(super) struct Values(AhoCorasick);

impl Values {
    /// `None` if there are too many.
    pub fn new<'a>(values: impl Iterator<Item = &'a [u8]>) -> Option<Self> {
        let unquoted = values.map(|value| {
            let bytes = Vec::from_iter(value.iter().copied().filter(|&byte| !is_quoting(byte)));
            // An empty pattern would match everywhere, and no text that is searched has a quote.
            if bytes.is_empty() { vec![b'"'] } else { bytes }
        });
        // Building a DFA can take the square of a long value's length.
        AhoCorasick::builder()
            .kind(Some(AhoCorasickKind::ContiguousNFA))
            .build(unquoted)
            .ok()
            .map(Self)
    }

    /// Each place that holds a value, with the value's position. Places may overlap.
    pub fn find(&self, text: &[u8]) -> Vec<(usize, Range<usize>)> {
        let mut unquoted = text.to_vec();
        unquoted.retain(|&byte| !is_quoting(byte));
        let places =
            LazyCell::new(|| Vec::from_iter((0..text.len()).filter(|&at| !is_quoting(text[at]))));
        let is_edge = |at: usize| !text.get(at).is_some_and(u8::is_ascii_alphanumeric);
        let found = self.0.find_overlapping_iter(&unquoted).filter_map(|found| {
            let range = places[found.start()]..places[found.end() - 1] + 1;
            let is_word = is_edge(range.start.wrapping_sub(1)) && is_edge(range.end);
            (is_word || found.len() >= MIN_DISTINCT_LEN)
                .then(|| (found.pattern().as_usize(), range))
        });
        found.collect()
    }
}
