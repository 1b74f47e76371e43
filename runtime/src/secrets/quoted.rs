//! Commands that text only quotes: in a message, a tool's output or a script that is being written.

use std::ops::Range;

use super::{Detector, text::is_expansion};
use crate::{
    judge::matcher::{Buffers, Matcher, Sensitivity},
    tables::Key,
    word::{Span, Value},
};

/// Any word may start a command, so only this much is read after each.
const MAX_WORDS: usize = 24;
const MAX_LEN: usize = 1024;

impl Detector<'_> {
    /// The secrets of the command that `program` starts, if it has an option. Prose seldom has.
    pub(super) fn in_quoted_command(
        self,
        text: &[u8],
        program: Range<usize>,
        buffers: &mut Buffers,
        mut found: impl FnMut(Range<usize>),
    ) {
        let name = Key::new(&text[program.clone()]);
        for tables in self.tables().filter(|it| it.find(it.root.programs, &name).is_some()) {
            let line = &text[program.start..text.len().min(program.start + MAX_LEN)];
            let (words, mut hits) = (words_of(line), Vec::new());
            if !words.iter().any(|word| word.text.of(line).starts_with(b"-")) {
                return;
            }
            let mut matcher = Matcher::for_reading(tables, line, &words, buffers, &mut hits);
            matcher.sensitive_words(|sensitivity| {
                if let Sensitivity::Secret(Value { text: secret, .. }) = sensitivity
                    && let secret = unquoted(secret, line)
                    && !secret.is_empty()
                    && !is_expansion(secret.of(line))
                {
                    found(program.start + secret.range().start..program.start + secret.range().end);
                }
            });
        }
    }
}

fn unquoted(word: Span, text: &[u8]) -> Span {
    match word.of(text) {
        [first @ (b'"' | b'\''), .., last] if first == last => word.take(word.len() - 1).skip(1),
        _ => word,
    }
}

/// The words up to the end of the first command, with their quotes.
fn words_of(line: &[u8]) -> Vec<Value> {
    let (mut words, mut start, mut at, mut quote) = (Vec::new(), 0, 0, None);
    while words.len() < MAX_WORDS {
        let (is_last, len) = match (&line[at..], quote) {
            ([b'\\', b'\n', ..], None) => (false, 2),
            ([] | [b'\r' | b'\n', ..] | [b'\\', b'n', ..], _) => (true, 0),
            ([b'`' | b';' | b'|' | b'&', ..], None) => (true, 0),
            ([b' ' | b'\t', ..], None) => (false, 1),
            ([b'\\', _, ..], None | Some(b'"')) => {
                at += 2;
                continue;
            }
            (&[byte, ..], _) => {
                if matches!(byte, b'"' | b'\'') && quote.is_none_or(|open| open == byte) {
                    quote = quote.xor(Some(byte));
                }
                at += 1;
                continue;
            }
        };
        words.extend((start < at).then(|| Value::literal(Span::new(start, at))));
        if is_last {
            break;
        }
        at += len;
        start = at;
    }
    words
}
