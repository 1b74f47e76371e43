//! Words and quoting. A word with nothing to expand becomes a single `Literal`.

use super::{Dialect, Flags, Flaw, Kind, Parser, block::Ranges};
use crate::bytes::{byte_set, is_among};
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

#[inline(always)]
pub(super) fn ends_word(byte: u8) -> bool {
    is_among(byte, const { &byte_set(b"\0 \t\n;&|()<>") })
}

fn expands(byte: u8) -> bool {
    is_among(byte, const { &byte_set(b"*?[{~") })
}

/// Every byte that is special outside quotes, and a few rare others that make the ranges fewer.
const SPECIAL: Ranges<6> =
    [(0, b'*'), (b';', b'<'), (b'>', b'?'), (b'[', b'\\'), (b'`', b'`'), (b'{', b'~')];

const SPECIAL_IN_QUOTES: Ranges<4> = [(b'"', b'"'), (b'$', b'$'), (b'\\', b'\\'), (b'`', b'`')];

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
        self.at = self.find(start, SPECIAL);
        if is_among(self.peek(), const { &byte_set(b"\0 \n;") }) {
            let text = Span::new(start, self.at);
            return self.leaf(Kind::Literal, Flags::NONE, text, text);
        }
        self.word_with_parts(mode, start)
    }

    /// Adds the unquoted text from `start` up to the next quote, expansion or end of the word.
    #[inline]
    fn unquoted(&mut self, start: usize) {
        let mut flags = Flags::NONE;
        loop {
            let next = self.peek();
            if ends_word(next) | is_among(next, const { &byte_set(b"'\"$\\`") }) {
                break;
            }
            flags |= Flags::EXPANDS.when(expands(next));
            self.at = self.find(self.at + 1, SPECIAL);
        }
        if self.at > start {
            let text = Span::new(start, self.at);
            self.leaf(Kind::Unquoted, flags, text, text);
        }
    }

    /// In zsh, `=name` is the path of a program.
    fn check_zsh_equals(&mut self) {
        let rest = self.rest();
        let ends_at = |len: usize| rest.get(len).is_none_or(|&byte| ends_word(byte));
        let is_operator = ends_at(1) || matches!(rest, [_, b'=' | b'~', ..]) && ends_at(2);
        if rest.first() == Some(&b'=') && !is_operator {
            self.doubt(Flaw::Dialect, self.at);
        }
    }

    fn word_with_parts(&mut self, mode: Mode, mut start: usize) -> usize {
        let word = self.open(Kind::Word, start);
        let mut groups = 0usize;
        loop {
            self.unquoted(start);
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
            start = self.at;
        }
        self.close(word);
        // `{name[subscript]}>file` assigns a descriptor to an element, and evaluates the subscript.
        let source = self.node(word).source;
        if matches!(self.peek(), b'<' | b'>')
            && matches!(self.bytes(source), [b'{', .., b'}' | b'\n'])
        {
            self.doubt(Flaw::DataAsCode, source.start as usize);
        }
        self.simplify(word);
        word
    }

    fn joins_pattern(&mut self, mode: Mode, next: u8, groups: &mut usize) -> bool {
        let before = self.source[self.at.saturating_sub(1)];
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
        let parts = &self.nodes[word + 1..];
        let expands = parts.iter().any(|part| part.flags.has(Flags::EXPANDS));
        let plain = match self.nodes.len() - word - 1 {
            _ if !expands => self.plain_text(word),
            1 | 2 if self.is_inert(word) => self.plain_text(word),
            _ => None,
        };
        if let Some((text, quoted)) = plain {
            self.discard(word + 1);
            let node = &mut self.nodes[word];
            (node.kind, node.text, node.after) = (Kind::Literal, text, word as u32 + 1);
            node.flags |= Flags::QUOTED.when(quoted);
        }
    }

    fn is_inert(&self, word: usize) -> bool {
        let parts = &self.nodes[word + 1..];
        let mut text = [0; 4];
        let mut len = 0;
        for &byte in parts.iter().flat_map(|part| self.bytes(part.text)).take(text.len()) {
            text[len] = byte;
            len += 1;
        }
        is_inert(&text[..len])
    }

    /// The last word's text without quotes, and whether it had any, if it is all text.
    #[inline]
    pub(super) fn plain_text(&mut self, word: usize) -> Option<(Span, bool)> {
        let parts = &self.nodes[word + 1..];
        if !parts.iter().all(|part| matches!(part.kind, Kind::Quoted | Kind::Unquoted)) {
            return None;
        }
        let quoted = parts.iter().any(|part| part.kind == Kind::Quoted);
        if let [part] = parts {
            return Some((part.text, quoted));
        }
        let start = self.made_end();
        for part in word + 1..self.nodes.len() {
            self.repeat(self.nodes[part].text);
        }
        Some((self.since(start), quoted))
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
            // At the very end zsh drops it, and so does bash after some quotes.
            0 => {
                self.doubt(Flaw::Ambiguous, self.at);
                self.take(Kind::Quoted, 1);
            }
            b'\n' => self.at += 2,
            _ => {
                self.at += 1;
                self.take(Kind::Quoted, 1);
            }
        }
    }

    #[inline]
    pub(super) fn single_quoted(&mut self) {
        let end = self.find(self.at + 1, [(b'\'', b'\'')]);
        if end == self.source.len() {
            return self.fail(Flaw::Syntax);
        }
        self.at += 1;
        self.take(Kind::Quoted, end - self.at);
        self.at += 1;
    }

    pub(super) fn double_quoted(&mut self) {
        let start = self.at;
        self.at += 1;
        let parts = self.nodes.len();
        self.quoted_parts(b'"');
        if self.peek() != b'"' {
            self.at = start;
            return self.fail(Flaw::Syntax);
        }
        if self.nodes.len() == parts {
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
            len = self.find(self.at + len, SPECIAL_IN_QUOTES) - self.at;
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
