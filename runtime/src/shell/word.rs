//! Words and quoting. A word with nothing to expand becomes a single `Literal`.

use super::{Dialect, Flags, Flaw, Kind, Parser};
use crate::word::Span;

/// Which characters that usually end a word belong to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mode {
    Plain,
    /// Right of `==` in `[[ ]]`: `@(a|b)`.
    Pattern,
    /// Right of `=~`: any `(` and `|`.
    Regex,
}

const ENDS: u8 = 1;
const QUOTES: u8 = 2;
const EXPANDS: u8 = 4;
/// Special inside double quotes.
const ACTIVE: u8 = 8;

const CLASSES: [u8; 256] = {
    let members: [(&[u8], u8); 4] =
        [(b"\0 \t\n;&|()<>", ENDS), (b"'\"\\$`", QUOTES), (b"*?[{~", EXPANDS), (b"\"\\$`", ACTIVE)];
    let mut classes = [0; 256];
    let mut row = 0;
    while row < members.len() {
        let (bytes, class) = members[row];
        let mut column = 0;
        while column < bytes.len() {
            classes[bytes[column] as usize] |= class;
            column += 1;
        }
        row += 1;
    }
    classes
};

#[inline(always)]
pub(super) fn ends_word(byte: u8) -> bool {
    CLASSES[usize::from(byte)] & ENDS != 0
}

/// The length of the run of bytes outside the classes `stops`, and the classes in that run.
#[inline(always)]
fn run(bytes: &[u8], stops: u8) -> (usize, u8) {
    let mut seen = 0;
    for (len, &byte) in bytes.iter().enumerate() {
        let class = CLASSES[usize::from(byte)];
        if class & stops != 0 {
            return (len, seen);
        }
        seen |= class;
    }
    (bytes.len(), seen)
}

/// Whether unquoted text that holds a special byte is a word that needs no expanding.
fn is_inert(text: &[u8]) -> bool {
    matches!(text, b"[" | b"[[" | b"{" | b"{}" | b"=~")
}

impl Parser<'_> {
    /// Whether a word starts here, at the byte `next`.
    #[inline(always)]
    pub(super) fn starts_word(&mut self, next: u8) -> bool {
        !ends_word(next) || self.starts_process_substitution(next)
    }

    #[inline(always)]
    fn starts_process_substitution(&mut self, next: u8) -> bool {
        let start = self.at;
        let found = matches!(next, b'<' | b'>') && self.eat_pair(next, b'(');
        self.at = start;
        found
    }

    pub(super) fn required_word(&mut self, mode: Mode) -> usize {
        let next = self.skip_blanks();
        if !(self.starts_word(next) || mode == Mode::Regex && matches!(next, b'(' | b'|')) {
            self.fail(Flaw::Syntax);
        }
        self.word(mode)
    }

    /// Adds the word that starts here, which may be empty, and gives its index.
    #[inline(always)]
    pub(super) fn word(&mut self, mode: Mode) -> usize {
        let start = self.at;
        if self.dialect == Dialect::Zsh {
            self.check_zsh_equals();
        }
        let (len, seen) = run(self.rest(), ENDS | QUOTES);
        self.at += len;
        let first = Span::new(start, self.at);
        if seen & EXPANDS == 0 && matches!(self.peek(), 0 | b' ' | b'\n' | b';') {
            return self.leaf(Kind::Literal, Flags::NONE, first, first);
        }
        self.word_with_parts(mode, first, seen)
    }

    /// In zsh, `=name` is the path of a program.
    fn check_zsh_equals(&mut self) {
        let rest = self.rest();
        let (len, _) = run(rest, ENDS);
        if len > 1 && rest[0] == b'=' && !matches!(&rest[..len], b"==" | b"=~") {
            self.doubt(Flaw::Dialect, self.at);
        }
    }

    fn word_with_parts(&mut self, mode: Mode, mut text: Span, mut seen: u8) -> usize {
        let word = self.open(Kind::Word, text.start as usize);
        let mut groups = 0usize;
        loop {
            if !text.is_empty() {
                self.leaf(Kind::Unquoted, Flags::EXPANDS.when(seen & EXPANDS != 0), text, text);
            }
            match self.peek() {
                b'\'' => self.single_quoted(),
                b'"' => self.double_quoted(),
                b'\\' => self.escaped(),
                b'$' => self.dollar(Flags::NONE),
                b'`' => self.backticks(Flags::NONE),
                0 => break,
                next if self.starts_process_substitution(next) => self.process_substitution(),
                next if mode != Mode::Plain && self.joins_pattern(mode, next, &mut groups) => {
                    self.take(Kind::Unquoted, 1);
                }
                _ => break,
            }
            let start = self.at;
            let len;
            (len, seen) = run(self.rest(), ENDS | QUOTES);
            self.at += len;
            text = Span::new(start, self.at);
        }
        self.close(word);
        self.simplify(word);
        word
    }

    fn joins_pattern(&mut self, mode: Mode, next: u8, groups: &mut usize) -> bool {
        let before = self.tree.text[self.at.saturating_sub(1)];
        match next {
            b'(' if mode == Mode::Regex || *groups > 0 || b"?*+@!".contains(&before) => {
                self.differs_in(Dialect::Zsh, self.at);
                *groups += 1;
            }
            b')' if *groups > 0 => *groups -= 1,
            b'|' if mode == Mode::Regex => self.differs_in(Dialect::Zsh, self.at),
            _ => return *groups > 0,
        }
        true
    }

    /// Makes `word` a `Literal` if none of its parts expands.
    #[inline]
    pub(super) fn simplify(&mut self, word: usize) {
        let parts = &self.tree.nodes[word + 1..];
        let expands = parts.iter().any(|part| part.flags.has(Flags::EXPANDS));
        let plain = match self.tree.nodes.len() - word - 1 {
            _ if !expands => self.plain_text(word),
            1 | 2 if self.is_inert(word) => self.plain_text(word),
            _ => None,
        };
        if let Some((text, quoted)) = plain {
            self.tree.nodes.truncate(word + 1);
            let node = &mut self.tree.nodes[word];
            (node.kind, node.text, node.after) = (Kind::Literal, text, word as u32 + 1);
            node.flags |= Flags::QUOTED.when(quoted);
        }
    }

    fn is_inert(&self, word: usize) -> bool {
        let parts = &self.tree.nodes[word + 1..];
        let mut text = [0; 4];
        let mut len = 0;
        for &byte in parts.iter().flat_map(|part| self.tree.bytes(part.text)).take(text.len()) {
            text[len] = byte;
            len += 1;
        }
        is_inert(&text[..len])
    }

    /// The last word's text without quotes, and whether it had any, if it is all text.
    #[inline]
    pub(super) fn plain_text(&mut self, word: usize) -> Option<(Span, bool)> {
        let parts = &self.tree.nodes[word + 1..];
        if !parts.iter().all(|part| matches!(part.kind, Kind::Quoted | Kind::Unquoted)) {
            return None;
        }
        let quoted = parts.iter().any(|part| part.kind == Kind::Quoted);
        if let [part] = parts {
            return Some((part.text, quoted));
        }
        let start = self.tree.text.len();
        for part in word + 1..self.tree.nodes.len() {
            self.tree.repeat(self.tree.nodes[part].text);
        }
        Some((self.tree.since(start), quoted))
    }

    /// Adds the next `len` bytes as a part.
    #[inline]
    pub(super) fn take(&mut self, kind: Kind, len: usize) {
        let text = Span::new(self.at, self.at + len);
        self.leaf(kind, Flags::NONE, text, text);
        self.at += len;
    }

    /// An unquoted backslash.
    pub(super) fn escaped(&mut self) {
        match self.peek_at(1) {
            0 => self.take(Kind::Quoted, 1),
            b'\n' => self.at += 2,
            _ => {
                self.at += 1;
                self.take(Kind::Quoted, 1);
            }
        }
    }

    #[inline]
    pub(super) fn single_quoted(&mut self) {
        let Some(len) = self.rest().get(1..).and_then(|rest| memchr::memchr(b'\'', rest)) else {
            return self.fail(Flaw::Syntax);
        };
        self.at += 1;
        self.take(Kind::Quoted, len);
        self.at += 1;
    }

    pub(super) fn double_quoted(&mut self) {
        let start = self.at;
        self.at += 1;
        let parts = self.tree.nodes.len();
        self.quoted_parts(b'"');
        if self.peek() != b'"' {
            self.at = start;
            return self.fail(Flaw::Syntax);
        }
        if self.tree.nodes.len() == parts {
            self.take(Kind::Quoted, 0);
        }
        self.at += 1;
    }

    pub(super) fn document(&mut self) {
        let word = self.open(Kind::Word, self.at);
        self.quoted_parts(0);
        self.close(word);
        self.simplify(word);
    }

    /// Text in which only `$`, `` ` `` and `\` act, up to the byte `closer`.
    fn quoted_parts(&mut self, closer: u8) {
        // Bytes already known to be text.
        let mut len = 0;
        loop {
            len += run(self.rest().get(len..).unwrap_or_default(), ACTIVE).0;
            let (next, after) = (self.peek_at(len), self.peek_at(len + 1));
            let escapes =
                matches!(after, b'$' | b'`' | b'\\' | b'\n') || after == b'"' && closer == b'"';
            if next == b'\\' && !escapes || next == b'"' && closer != b'"' {
                len += 1;
                continue;
            }
            if len > 0 {
                self.take(Kind::Quoted, len);
            }
            len = 0;
            match next {
                b'\\' if after == b'\n' => self.at += 2,
                b'\\' => {
                    self.at += 1;
                    len = 1;
                }
                b'$' => self.dollar(Flags::QUOTED),
                b'`' => self.backticks_in(Flags::QUOTED, closer == b'"'),
                _ => return,
            }
        }
    }
}
