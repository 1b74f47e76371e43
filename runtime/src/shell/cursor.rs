//! The parser's state, and its moves over bytes.

use super::{Dialect, Flags, Flaw, Join, Kind, MAX_DEPTH, Node, Tree};
use crate::word::Span;

/// What the text to parse is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reading {
    /// Commands; the result is a `List`.
    Script,
    /// The body of an unquoted here-document; the result is a `Word`.
    Document,
}

pub(crate) struct Parser<'a> {
    pub(super) tree: &'a mut Tree,
    pub(super) at: usize,
    pub(super) end: usize,
    pub(super) dialect: Dialect,
    pub(super) flaw: Option<(Flaw, Span)>,
    /// After a fatal flaw the cursor stays at the end, so every rule unwinds by itself.
    pub(super) failed: bool,
    depth: u32,
    /// How many of the pending here-documents belong outside the current substitution.
    pub(super) outer_heredocs: Option<usize>,
    /// How many more bytes may be read twice.
    rereads: usize,
}

/// A place to return to when `((` turns out to be two parentheses.
pub(super) struct Checkpoint {
    at: usize,
    nodes: usize,
    heredocs: usize,
    flaw: Option<(Flaw, Span)>,
}

#[inline]
pub(crate) fn is_name_byte(byte: u8) -> bool {
    const TABLE: [bool; 256] = {
        let mut table = [false; 256];
        let mut byte = 0u8;
        while byte < 128 {
            table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

/// Whether `text` can name a variable.
pub(crate) fn is_name(text: &[u8]) -> bool {
    text.first().is_some_and(|first| !first.is_ascii_digit())
        && text.iter().all(|&b| is_name_byte(b))
}

impl<'a> Parser<'a> {
    /// Parses `span`, which holds no NUL, into one new node at the end of `tree`.
    pub fn parse(
        tree: &'a mut Tree,
        span: Span,
        reading: Reading,
        dialect: Dialect,
        depth: u32,
    ) -> Option<(Flaw, Span)> {
        let mut parser = Parser {
            tree,
            at: span.start as usize,
            end: span.end as usize,
            dialect,
            flaw: None,
            failed: false,
            depth,
            outer_heredocs: None,
            rereads: 4 * span.len() + 65_536,
        };
        match reading {
            Reading::Script => parser.script(),
            Reading::Document => parser.document(),
        }
        parser.tree.heredocs.clear();
        parser.flaw
    }

    /// The next byte, or 0 at the end.
    #[inline(always)]
    pub(super) fn peek(&self) -> u8 {
        self.peek_at(0)
    }

    #[inline(always)]
    pub(super) fn peek_at(&self, ahead: usize) -> u8 {
        let at = self.at + ahead;
        if at < self.end { self.tree.text.get(at).copied().unwrap_or(0) } else { 0 }
    }

    #[inline(always)]
    pub(super) fn rest(&self) -> &[u8] {
        self.tree.text.get(self.at..self.end).unwrap_or_default()
    }

    /// The next byte after any line continuations, which may split any token.
    #[inline]
    pub(super) fn peek_joined(&mut self) -> u8 {
        while self.peek() == b'\\' && self.peek_at(1) == b'\n' {
            self.at += 2;
        }
        self.peek()
    }

    #[inline]
    pub(super) fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek_joined() == byte;
        self.at += usize::from(found);
        found
    }

    /// Takes both bytes or neither.
    #[inline]
    pub(super) fn eat_pair(&mut self, first: u8, second: u8) -> bool {
        let start = self.at;
        let found = self.eat(first) && self.eat(second);
        if !found {
            self.at = start;
        }
        found
    }

    pub(super) fn expect(&mut self, byte: u8) {
        if !self.eat(byte) {
            self.fail(Flaw::Syntax);
        }
    }

    /// Skips blanks and a comment, and gives the next byte.
    #[inline(always)]
    pub(super) fn skip_blanks(&mut self) -> u8 {
        self.at += usize::from(self.peek() == b' ');
        loop {
            match self.peek() {
                b' ' | b'\t' => self.at += 1,
                b'\\' if self.peek_at(1) == b'\n' => self.at += 2,
                b'#' => {
                    self.at = memchr::memchr(b'\n', self.rest()).map_or(self.end, |n| self.at + n)
                }
                byte => return byte,
            }
        }
    }

    /// Skips blanks, comments and newlines, and gives the next byte.
    #[inline]
    pub(super) fn skip_lines(&mut self) -> u8 {
        loop {
            match self.skip_blanks() {
                b'\n' => self.newline(),
                byte => return byte,
            }
        }
    }

    /// Takes a variable name, which may be empty.
    #[inline]
    pub(super) fn name(&mut self) -> Span {
        let start = self.at;
        self.at += self.rest().iter().take_while(|&&byte| is_name_byte(byte)).count();
        let name = Span::new(start, self.at);
        if self.peek() == b'\\' && is_name_byte(self.peek_joined()) {
            return self.continued_name(name);
        }
        name
    }

    #[cold]
    fn continued_name(&mut self, first: Span) -> Span {
        let start = self.tree.text.len();
        self.tree.repeat(first);
        while is_name_byte(self.peek_joined()) {
            self.tree.text.push(self.peek());
            self.at += 1;
        }
        self.tree.since(start)
    }

    #[inline(always)]
    pub(super) fn leaf(&mut self, kind: Kind, flags: Flags, source: Span, text: Span) -> usize {
        let index = self.tree.nodes.len();
        let after = index as u32 + 1;
        self.tree.nodes.push(Node {
            kind,
            flags,
            source,
            text,
            after,
            join: Join::Semicolon,
            descriptor: 0,
        });
        index
    }

    /// Starts a node at `start`; nodes added until it is closed are inside it.
    #[inline(always)]
    pub(super) fn open(&mut self, kind: Kind, start: usize) -> usize {
        self.leaf(kind, Flags::NONE, Span::new(start, start), Span::default())
    }

    #[inline(always)]
    pub(super) fn close(&mut self, index: usize) {
        let after = self.tree.nodes.len() as u32;
        let node = &mut self.tree.nodes[index];
        node.after = after;
        node.source.end = self.at as u32;
    }

    /// Runs `rule` one level deeper, or fails at the limit.
    #[inline]
    pub(super) fn nested<T: Default>(&mut self, rule: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth >= MAX_DEPTH {
            self.fail(Flaw::TooDeep);
            return T::default();
        }
        self.depth += 1;
        let result = rule(self);
        self.depth -= 1;
        result
    }

    /// Stops parsing.
    #[cold]
    pub(super) fn fail(&mut self, flaw: Flaw) {
        if !self.failed {
            let place = Span::new(self.at.min(self.end.saturating_sub(1)), self.end);
            self.flaw = Some((flaw, place));
        }
        self.failed = true;
        self.at = self.end;
    }

    /// Marks the text from `start` as unreadable, and goes on as bash would.
    #[cold]
    pub(super) fn doubt(&mut self, flaw: Flaw, start: usize) {
        self.flaw.get_or_insert((flaw, Span::new(start, self.at.max(start + 1).min(self.end))));
    }

    /// The construct from `start` means something else in `dialect`.
    #[inline]
    pub(super) fn differs_in(&mut self, dialect: Dialect, start: usize) {
        if self.dialect == dialect {
            self.doubt(Flaw::Dialect, start);
        }
    }

    pub(super) fn bash_only(&mut self, start: usize) {
        if self.dialect != Dialect::Bash {
            self.doubt(Flaw::Dialect, start);
        }
    }

    pub(super) fn checkpoint(&self) -> Checkpoint {
        let (nodes, heredocs) = (self.tree.nodes.len(), self.tree.heredocs.len());
        Checkpoint { at: self.at, nodes, heredocs, flaw: self.flaw }
    }

    /// Goes back, unless parsing has failed or too much has been read twice.
    pub(super) fn rewind(&mut self, checkpoint: Checkpoint) -> bool {
        match self.rereads.checked_sub(self.at.saturating_sub(checkpoint.at)) {
            _ if self.failed => {}
            None => self.fail(Flaw::TooComplex),
            // Bodies that were read in between cannot be put back.
            Some(_) if self.tree.heredocs.len() != checkpoint.heredocs => {
                self.fail(Flaw::Ambiguous)
            }
            Some(left) => {
                self.rereads = left;
                self.at = checkpoint.at;
                self.flaw = checkpoint.flaw;
                self.tree.nodes.truncate(checkpoint.nodes);
            }
        }
        !self.failed
    }
}
