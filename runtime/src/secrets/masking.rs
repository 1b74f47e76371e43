//! Putting the mask in place of secrets.

use std::{borrow::Cow, ops::Range};

use super::{Detector, text::Syntax};

/// Stands for a secret. To a shell it is a plain word, so a masked command reads as it did.
pub const MASK: &str = "MASKED";

impl Detector<'_> {
    /// Shell code without what is surely a secret.
    pub(crate) fn mask_script(self, text: &str) -> String {
        let found = self.find(text.as_bytes(), Syntax::Shell).into_iter();
        mask(text, found.filter(|it| !it.is_guess).map(|it| it.range).collect()).into_owned()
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
