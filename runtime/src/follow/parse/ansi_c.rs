//! `$'…'`

use super::{Dialect, Flags, Flaw, Kind, Parser};
use crate::word::Span;

impl Parser<'_> {
    /// The string after `$'`, which began at `start`.
    pub(super) fn ansi_c(&mut self, start: usize) {
        self.differs_in(Dialect::Sh, start);
        let mut len = 0;
        while !matches!(self.peek_at(len), 0 | b'\'') {
            len += if self.peek_at(len) == b'\\' { 2 } else { 1 };
        }
        if self.peek_at(len) == 0 {
            return self.fail(Flaw::Syntax);
        }
        let (text_start, end) = (self.made_end(), self.at + len);
        let mut is_known = true;
        while self.at < end {
            let (byte, used) = decode(&self.source[self.at..end], self.dialect);
            match byte {
                // A NUL ends the string in bash, and stays in it in zsh.
                Some(0) if self.dialect == Dialect::Bash => break,
                Some(byte @ 1..0xfe) => self.made.push(byte),
                _ => {
                    is_known = false;
                    break;
                }
            }
            self.at += used;
        }
        self.at = end + 1;
        let source = Span::new(start, self.at);
        self.leaf(Kind::Quoted, Flags::NONE, source, self.since(text_start));
        if !is_known {
            self.leaf(Kind::Unknown, Flags::QUOTED, source, Span::default());
        }
    }
}

/// The first byte that `text` stands for, if that is the same everywhere, and the length used.
fn decode(text: &[u8], dialect: Dialect) -> (Option<u8>, usize) {
    let number = |skip: usize, radix: u32, most: usize| {
        let digits =
            text[skip..].iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix));
        let (value, count) =
            digits.fold((0u32, 0), |(value, count), digit| (value * radix + digit, count + 1));
        ((count > 0).then_some(value), skip + count)
    };
    let byte = match *text {
        [b'\\', b'0'..=b'7', ..] => {
            let (value, used) = number(1, 8, 3);
            return (value.map(|value| value as u8), used);
        }
        [b'\\', b'x', ..] => {
            let (value, used) = number(2, 16, 2);
            return (value.map(|value| value as u8), used);
        }
        [b'\\', letter @ (b'u' | b'U'), ..] => {
            // Beyond ASCII, the bytes depend on the locale.
            let (value, used) = number(2, 16, if letter == b'u' { 4 } else { 8 });
            return (value.filter(|&value| value < 128).map(|value| value as u8), used);
        }
        [b'\\', b'a', ..] => 0x07,
        [b'\\', b'b', ..] => 0x08,
        [b'\\', b'e' | b'E', ..] => 0x1b,
        [b'\\', b'f', ..] => 0x0c,
        [b'\\', b'n', ..] => b'\n',
        [b'\\', b'r', ..] => b'\r',
        [b'\\', b't', ..] => b'\t',
        [b'\\', b'v', ..] => 0x0b,
        [b'\\', byte @ (b'\\' | b'\'' | b'"' | b'?'), ..] => byte,
        [b'\\', b'c', ..] => return (None, 2),
        // Bash keeps the backslash of an unknown escape, and zsh drops it.
        [b'\\', ..] if dialect == Dialect::Zsh => return (None, 1),
        _ => return (text.first().copied(), 1),
    };
    (Some(byte), 2)
}
