//! Text as the model gets it: inside JSON, where it cannot pose as anything else.

use std::{borrow::Cow, io};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

pub(super) const BYTES_PER_TOKEN: usize = 4;

/// Some servers read `<|im_end|>` or `[INST]` in a message as a control token.
struct Inert;

impl Formatter for Inert {
    fn write_string_fragment<W: ?Sized + io::Write>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        let (bytes, mut written) = (text.as_bytes(), 0);
        for at in memchr::memchr2_iter(b'<', b'[', bytes) {
            if matches!(bytes[at..], [b'<', ..] | [b'[', b'A'..=b'Z' | b'/', b'A'..=b'Z', ..]) {
                out.write_all(&bytes[written..at])?;
                write!(out, "\\u{:04x}", bytes[at])?;
                written = at + 1;
            }
        }
        out.write_all(&bytes[written..])
    }
}

/// One line of JSON.
pub(super) fn record(value: &impl Serialize) -> String {
    let mut bytes = Vec::new();
    // Strings, numbers and JSON values can always be written to memory.
    let _ = value.serialize(&mut Serializer::with_formatter(&mut bytes, Inert));
    String::from_utf8(bytes).unwrap_or_default()
}

/// The bytes that `text` takes inside a record.
pub(super) fn recorded_len(text: &str) -> usize {
    record(&text).len() - 2
}

/// Leaves equal ends around a marker, so that `cost`, which is no less than the length, is at
/// most `max`.
pub(crate) fn cut_in_the_middle<'t>(
    text: &'t str,
    max: usize,
    cost: fn(&str) -> usize,
) -> Cow<'t, str> {
    if text.len() <= max && cost(text) <= max {
        return text.into();
    }
    let marker =
        |omitted: usize| format!(" [… {} tokens cut …] ", omitted.div_ceil(BYTES_PER_TOKEN));
    let Some(room) = max.checked_sub(marker(text.len()).len()) else { return "".into() };
    let fitting = |end: &dyn Fn(usize) -> &'t str| {
        let mut len = (room / 2).min(text.len() / 2);
        while let taken @ 1.. = cost(end(len)).saturating_sub(room / 2) {
            len = len.saturating_sub(taken.div_ceil(6));
        }
        len
    };
    let head = |len| &text[..text.floor_char_boundary(len)];
    let tail = |len| &text[text.ceil_char_boundary(text.len() - len)..];
    let (head, tail) = (head(fitting(&head)), tail(fitting(&tail)));
    // Half of a secret would no longer be recognised as one.
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || "+/=_-.".contains(c);
    let whole = |part: &'_ str, trimmed: &'_ str| part.len() - trimmed.len() <= 256;
    let head =
        Some(head.trim_end_matches(is_in_word)).filter(|rest| whole(head, rest)).unwrap_or(head);
    let tail =
        Some(tail.trim_start_matches(is_in_word)).filter(|rest| whole(tail, rest)).unwrap_or(tail);
    [head, &marker(text.len() - head.len() - tail.len()), tail].concat().into()
}
