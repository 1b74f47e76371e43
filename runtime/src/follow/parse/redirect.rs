//! Redirections, and the bodies of here-documents.

use super::{Dialect, Flags, Flaw, Kind, Parser, Redirect, word::Mode};
use crate::bytes::{byte_set, is_among};
use crate::word::Span;

impl Parser<'_> {
    /// Adds a `Redirect` to `command` if one starts here, at the byte `next`.
    #[inline(always)]
    pub(super) fn redirect(&mut self, command: usize, next: u8) -> bool {
        is_among(next, const { &byte_set(b"<>&{0123456789") })
            && (next != b'&' || self.peek_at(1) != b'&')
            && self.try_redirect(command)
    }

    fn try_redirect(&mut self, command: usize) -> bool {
        let start = self.at;
        let Some((descriptor, kind, flags)) = self.redirect_operator() else {
            self.at = start;
            return false;
        };
        self.nodes[command].flags |= Flags::REDIRECTED;
        let node = self.open(Kind::Redirect(kind), start);
        self.nodes[node].descriptor = descriptor;
        self.nodes[node].flags = flags;
        self.skip_blanks();
        let duplicates = matches!(kind, Redirect::DuplicateInput | Redirect::DuplicateOutput);
        let target_start = self.at;
        if duplicates && self.eat(b'-') {
            // Bash ends the target here: `>&-word` closes, and passes `word`.
            let dash = Span::new(self.at - 1, self.at);
            self.leaf(Kind::Literal, Flags::NONE, dash, dash);
            if self.starts_word(self.peek()) {
                self.doubt(Flaw::Ambiguous, start);
            }
        } else {
            let target = self.required_word(Mode::Plain);
            let is_descriptor = matches!(self.peek(), b'<' | b'>')
                && matches!(self.bare_text(target), text @ [_, ..] if text.iter().all(u8::is_ascii_digit));
            if is_descriptor && !duplicates {
                self.at = target_start;
                self.fail(Flaw::Syntax);
            }
            if kind == Redirect::Heredoc {
                self.delimiter(node, target);
            }
        }
        self.close(node);
        true
    }

    fn redirect_operator(&mut self) -> Option<(u8, Redirect, Flags)> {
        let start = self.at;
        let (mut descriptor, mut digits) = (None, 0);
        while self.peek_joined().is_ascii_digit() {
            let tens = descriptor.unwrap_or(0u8).saturating_mul(10);
            descriptor = Some(tens.saturating_add(self.peek() - b'0'));
            digits += 1;
            self.at += 1;
        }
        let is_named = digits == 0 && self.eat(b'{');
        if is_named && (self.name().is_empty() || !self.eat(b'}')) {
            return None;
        }
        let both = self.at == start && self.eat(b'&');
        let direction = self.peek_joined();
        if !(direction == b'>' || direction == b'<' && !both) {
            return None;
        }
        self.at += 1;
        if !both && self.peek_joined() == b'(' {
            return None;
        }
        if is_named || digits > 9 {
            self.doubt(Flaw::Ambiguous, start);
        } else if digits > 1 {
            self.bash_only(start);
        } else if both {
            self.differs_in(Dialect::Sh, start);
        }
        let mut flags = Flags::NONE;
        let kind = if direction == b'<' {
            if self.eat_pair(b'<', b'<') {
                self.differs_in(Dialect::Sh, start);
                Redirect::HereString
            } else if self.eat(b'<') {
                flags = Flags::STRIPS_TABS.when(self.eat(b'-'));
                Redirect::Heredoc
            } else if self.eat(b'&') {
                Redirect::DuplicateInput
            } else if self.eat(b'>') {
                Redirect::ReadWrite
            } else {
                Redirect::Read
            }
        } else if !both && self.eat(b'&') {
            Redirect::DuplicateOutput
        } else if self.eat(b'>') {
            Redirect::Append
        } else {
            let _clobbers = !both && self.eat(b'|');
            Redirect::Write
        };
        // zsh has `>!file`, and the number pattern `<1-9>`.
        if self.peek_joined() == b'!'
            || direction == b'<' && matches!(self.peek(), b'-' | b'0'..=b'9')
        {
            self.differs_in(Dialect::Zsh, start);
        }
        Some((descriptor.unwrap_or(u8::from(direction == b'>')), kind, flags))
    }

    /// Queues the here-document `node`, whose delimiter is `word`.
    fn delimiter(&mut self, node: usize, word: usize) {
        let delimiter = self.node(word);
        let (mut text, mut quoted) = (delimiter.text, delimiter.flags.has(Flags::QUOTED));
        if delimiter.kind == Kind::Word {
            match self.plain_text(word) {
                Some(plain) => (text, quoted) = plain,
                None => {
                    text = delimiter.source;
                    self.doubt(Flaw::Ambiguous, delimiter.source.start as usize);
                }
            }
        }
        if self.bytes(text).iter().any(|byte| matches!(byte, b'\n' | b'\t' | 0x01 | 0x7f)) {
            self.doubt(Flaw::Ambiguous, delimiter.source.start as usize);
        }
        self.discard(word);
        self.nodes[node].flags |= Flags::QUOTED.when(quoted);
        self.heredocs.push((node, text));
    }

    /// Takes a newline, and the bodies that it starts.
    #[inline]
    pub(super) fn newline(&mut self) {
        self.at += 1;
        if !self.heredocs.is_empty() {
            self.heredoc_bodies();
        }
    }

    fn heredoc_bodies(&mut self) {
        let outer = self.outer_heredocs.unwrap_or(0).min(self.heredocs.len());
        if outer > 0 {
            self.doubt(Flaw::Ambiguous, self.at - 1);
        }
        for pending in outer..self.heredocs.len() {
            let (node, delimiter) = self.heredocs[pending];
            let flags = self.node(node).flags;
            let mut body = self.heredoc_body(delimiter, flags);
            if flags.has(Flags::STRIPS_TABS) || !flags.has(Flags::QUOTED) {
                body = self.tidied(body, flags);
            }
            self.nodes[node].text = body;
        }
        self.heredocs.truncate(outer);
    }

    /// Takes lines up to and with the delimiter, and gives those before it.
    fn heredoc_body(&mut self, delimiter: Span, flags: Flags) -> Span {
        let start = self.at;
        while self.at < self.source.len() {
            let line_start = self.at;
            let mut line = self.line();
            let mut is_continued = false;
            while !flags.has(Flags::QUOTED)
                && is_continuation(self.bytes(line))
                && self.at < self.source.len()
            {
                is_continued = true;
                line = self.line();
            }
            if is_continued {
                line = self.tidied(
                    Span::new(line_start, line.end as usize),
                    flags.without(Flags::STRIPS_TABS),
                );
            }
            let mut text = self.bytes(line);
            while flags.has(Flags::STRIPS_TABS)
                && let [b'\t', rest @ ..] = text
            {
                text = rest;
            }
            let delimiter = self.bytes(delimiter);
            let rest = if text.first() == delimiter.first() || delimiter.is_empty() {
                text.strip_prefix(delimiter)
            } else {
                None
            };
            match rest {
                Some([]) => {
                    if is_continued {
                        self.bash_only(line_start);
                    }
                    return Span::new(start, line_start);
                }
                // In a substitution, bash 5.2 ends the body at `END)`; other shells go on.
                Some(rest) if self.outer_heredocs.is_some() && rest.contains(&b')') => {
                    let resume = line.end as usize - rest.len();
                    self.doubt(Flaw::Ambiguous, line_start);
                    if !is_continued {
                        self.at = resume;
                        return Span::new(start, line_start);
                    }
                }
                _ => {}
            }
        }
        Span::new(start, self.source.len())
    }

    /// Takes a line, and gives it without its newline.
    #[inline]
    fn line(&mut self) -> Span {
        let end = self.find(self.at, [(b'\n', b'\n')]);
        let line = Span::new(self.at, end);
        self.at = self.source.len().min(end + 1);
        line
    }

    /// The lines without the continuations and leading tabs that `flags` remove.
    fn tidied(&mut self, body: Span, flags: Flags) -> Span {
        let (joins, strips) = (!flags.has(Flags::QUOTED), flags.has(Flags::STRIPS_TABS));
        let bytes = self.bytes(body);
        if !strips && !memchr::memchr_iter(b'\\', bytes).any(|at| bytes.get(at + 1) == Some(&b'\n'))
        {
            return body;
        }
        // Only bash joins lines before it looks for substitutions, where a backslash may be quoted.
        if joins
            && (bytes.contains(&b'`') || bytes.windows(2).any(|pair| pair == b"$("))
            && bytes.windows(2).any(|pair| pair == b"\\\n")
        {
            self.bash_only(body.start as usize);
        }
        let start = self.made_end();
        let (mut at, end) = (body.start as usize, body.end as usize);
        let mut is_continued = false;
        while at < end {
            let tabs = self.source[at..end].iter().take_while(|&&byte| byte == b'\t').count();
            if strips && !is_continued {
                at += tabs;
            } else if strips && tabs > 0 {
                self.bash_only(at);
            }
            let newline = memchr::memchr(b'\n', &self.source[at..end]).map_or(end, |len| at + len);
            is_continued = joins && newline < end && is_continuation(&self.source[at..newline]);
            self.repeat(Span::new(
                at,
                if is_continued { newline - 1 } else { end.min(newline + 1) },
            ));
            at = newline + 1;
        }
        self.since(start)
    }
}

fn is_continuation(line: &[u8]) -> bool {
    line.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
}
