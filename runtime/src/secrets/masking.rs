//! Finding given values in text, and putting the mask in their place.

use std::{borrow::Cow, ops::Range};

use aho_corasick::{AhoCorasick, AhoCorasickKind};

/// Stands for a secret. To a shell it is a plain word, so a masked command reads as it did.
pub const MASK: &str = "MASKED";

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
        let places = Vec::from_iter((0..text.len()).filter(|&at| !is_quoting(text[at])));
        let unquoted = Vec::from_iter(places.iter().map(|&at| text[at]));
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

/// Replaces `ranges`, which may overlap.
pub(super) fn mask(text: &str, mut ranges: Vec<Range<usize>>) -> Cow<'_, str> {
    ranges.retain(|range| !range.is_empty());
    if ranges.is_empty() {
        return text.into();
    }
    ranges.sort_by_key(|range| range.start);
    let (mut masked, mut copied) = (String::new(), 0);
    let mut ranges = ranges.into_iter().peekable();
    while let Some(Range { start, mut end }) = ranges.next() {
        while let Some(next) = ranges.next_if(|next| next.start <= end) {
            end = end.max(next.end);
        }
        let (start, end) =
            (text.floor_char_boundary(start).max(copied), text.ceil_char_boundary(end));
        // A backslash before the secret quotes its first character.
        let before = &text[copied..start];
        let is_escaped = before.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1;
        masked.extend([&before[..before.len() - usize::from(is_escaped)], MASK]);
        masked.extend(open_quotes(&text[start..end], is_escaped));
        copied = end;
    }
    (masked + &text[copied..]).into()
}

/// The quotes in `secret` that pair with none beside them. The text after it depends on those.
fn open_quotes(secret: &str, mut is_escaped: bool) -> Vec<char> {
    let mut quotes = Vec::new();
    for c in secret.chars() {
        if matches!(c, '\'' | '"') && !is_escaped && quotes.pop_if(|last| *last == c).is_none() {
            quotes.push(c);
        }
        is_escaped = c == '\\' && !is_escaped;
    }
    quotes
}
