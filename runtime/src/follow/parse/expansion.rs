//! What starts with `$` or a backtick: parameters, substitutions and arithmetic.

use super::{Dialect, Flags, Flaw, Kind, Operator, Parser, is_name_byte, keyword::End};
use crate::word::Span;

/// What ends an arithmetic expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Closer {
    Parentheses,
    Semicolon,
    Bracket,
}

fn is_special_parameter(byte: u8) -> bool {
    matches!(byte, b'@' | b'*' | b'#' | b'?' | b'-' | b'$' | b'!')
}

impl Parser<'_> {
    /// The part that starts with `$`. `quoting` is `QUOTED` inside double quotes.
    pub(super) fn dollar(&mut self, quoting: Flags) {
        let start = self.at;
        self.at += 1;
        let is_quoted = quoting.has(Flags::QUOTED);
        let next = self.peek_joined();
        let part = self.nodes.len();
        match next {
            b'(' => self.dollar_parenthesis(start),
            b'{' => {
                self.at += 1;
                self.nested(|parser| parser.braced_parameter(start, quoting));
            }
            b'[' => {
                self.at += 1;
                self.bash_only(start);
                if !self.arithmetic(Closer::Bracket) {
                    self.fail(Flaw::Syntax);
                }
            }
            b'\'' if !is_quoted => {
                self.at += 1;
                return self.ansi_c(start);
            }
            // `$"…"` is translated only where a message catalogue is set up.
            b'"' if !is_quoted => return self.bash_only(start),
            _ if is_name_byte(next) || is_special_parameter(next) => {
                self.bare_parameter(start, next)
            }
            _ => {
                if matches!(next, b'=' | b'~' | b'^' | b'+') || self.is_at_letter() {
                    self.differs_in(Dialect::Zsh, start);
                }
                let dollar = Span::new(start, start + 1);
                self.leaf(
                    if is_quoted { Kind::Quoted } else { Kind::Unquoted },
                    Flags::NONE,
                    dollar,
                    dollar,
                );
            }
        }
        if let Some(part) = self.nodes.get_mut(part) {
            part.flags |= quoting;
        }
    }

    /// In zsh a name may have the letters and digits of any alphabet.
    fn is_at_letter(&self) -> bool {
        let rest = self.rest();
        let chunk = rest[..rest.len().min(char::MAX_LEN_UTF8)].utf8_chunks().next();
        chunk.is_some_and(|it| it.valid().starts_with(char::is_alphanumeric))
    }

    fn bare_parameter(&mut self, start: usize, first: u8) {
        let name = if first.is_ascii_alphabetic() || first == b'_' {
            self.name()
        } else {
            self.at += 1;
            Span::new(self.at - 1, self.at)
        };
        // zsh reads on into `$a[1]`, `$a:h`, `$#a`, `$10` and `$aé`.
        if self.dialect == Dialect::Zsh {
            let next = self.peek_joined();
            let is_modifier =
                next == b':' && matches!(self.peek_at(1), b'&' | b'\\' | b'a'..=b'z' | b'A'..=b'Z');
            if next == b'['
                || is_modifier
                || is_name_byte(next)
                || self.is_at_letter()
                || first == b'#' && is_special_parameter(next)
            {
                self.doubt(Flaw::Dialect, start);
            }
        }
        self.leaf(Kind::Parameter(Operator::Value), Flags::BARE, Span::new(start, self.at), name);
    }

    fn dollar_parenthesis(&mut self, start: usize) {
        let checkpoint = self.checkpoint();
        if self.eat_pair(b'(', b'(') {
            if self.arithmetic(Closer::Parentheses) || !self.rewind(checkpoint) {
                return;
            }
            // Bash finds the end of `$((a) )` by counting parentheses, not by parsing.
            self.doubt(Flaw::Ambiguous, start);
        }
        self.at += 1;
        self.substitution(Kind::Substitution, start);
    }

    pub(super) fn process_substitution(&mut self) {
        let start = self.at;
        self.eat_pair(self.peek(), b'(');
        self.differs_in(Dialect::Sh, start);
        self.substitution(Kind::ProcessSubstitution, start);
    }

    fn substitution(&mut self, kind: Kind, start: usize) {
        let node = self.open(kind, start);
        let pending = self.heredocs.len();
        let outer = self.outer_heredocs.replace(pending);
        if self.list() != End::Parenthesis {
            self.fail(Flaw::Syntax);
        }
        if self.heredocs.len() > pending {
            self.doubt(Flaw::Ambiguous, start);
        }
        self.outer_heredocs = outer;
        self.close(node);
    }

    pub(super) fn backticks(&mut self, quoting: Flags) {
        self.backticks_in(quoting, false);
    }

    /// Directly inside double quotes, `\"` loses its backslash too.
    pub(super) fn backticks_in(&mut self, quoting: Flags, in_double_quotes: bool) {
        let start = self.at;
        self.at += 1;
        let text_start = self.made_end();
        loop {
            match (self.peek(), self.peek_at(1)) {
                (0, _) => {
                    self.at = start;
                    return self.fail(Flaw::Syntax);
                }
                (b'`', _) => break,
                (b'\\', b'\n') => {
                    self.at += 2;
                    continue;
                }
                (b'\\', b'$' | b'`' | b'\\') => self.at += 1,
                (b'\\', b'"') if in_double_quotes => self.at += 1,
                (b'\\', b'"') if quoting.has(Flags::QUOTED) => self.doubt(Flaw::Ambiguous, start),
                _ => {}
            }
            self.made.push(self.peek());
            self.at += 1;
        }
        let (written, mut script) = (Span::new(start + 1, self.at), self.since(text_start));
        if written.len() == script.len() {
            self.made.truncate(text_start - self.made_start);
            script = written;
        }
        self.at += 1;
        self.leaf(Kind::Backticks, quoting, Span::new(start, self.at), script);
    }

    /// Adds an `Arithmetic`, and tells whether `closer` ended it.
    pub(super) fn arithmetic(&mut self, closer: Closer) -> bool {
        let node = self.open(Kind::Arithmetic, self.at);
        let closed = self.nested(|parser| parser.expression(closer));
        self.close(node);
        closed
    }

    /// The subscript after `[`.
    pub(super) fn subscript(&mut self) {
        let node = self.nodes.len();
        if !self.arithmetic(Closer::Bracket) {
            self.fail(Flaw::Syntax);
        }
        self.nodes[node].kind = Kind::Subscript;
    }

    fn expression(&mut self, closer: Closer) -> bool {
        let (opening, closing) =
            if closer == Closer::Bracket { (b'[', b']') } else { (b'(', b')') };
        let mut open = 0usize;
        loop {
            let next = self.peek();
            match next {
                0 => return false,
                b';' if closer == Closer::Semicolon => return self.eat(b';'),
                _ if next == closing && open == 0 => {
                    self.at += 1;
                    return closer == Closer::Bracket
                        || closer == Closer::Parentheses && self.eat(b')');
                }
                _ if self.active_part(Flags::QUOTED) => {}
                _ => {
                    open = open + usize::from(next == opening) - usize::from(next == closing);
                    let is_plain = |byte: &&u8| !b"()[];'\"\\$`".contains(byte);
                    self.take(
                        Kind::Quoted,
                        1 + self.rest()[1..].iter().take_while(is_plain).count(),
                    );
                }
            }
        }
    }

    /// Adds the quote or expansion that starts here, inside `${ }` or arithmetic.
    fn active_part(&mut self, quoting: Flags) -> bool {
        let start = self.at;
        match self.peek() {
            b'\'' if quoting.has(Flags::QUOTED) => {
                // Here single quotes hide a closer from bash's parser, but not `$` from its expander.
                let inside = self.rest()[1..]
                    .iter()
                    .take_while(|byte| !b"'\"\\$`}])".contains(byte))
                    .count();
                if self.peek_at(1 + inside) == b'\'' {
                    self.take(Kind::Quoted, inside + 2);
                } else {
                    self.doubt(Flaw::Ambiguous, start);
                    self.take(Kind::Quoted, 1);
                }
            }
            b'\'' => self.single_quoted(),
            b'"' => self.double_quoted(),
            b'\\' if quoting.has(Flags::QUOTED) && !matches!(self.peek_at(1), 0 | b'\n') => {
                // Whether the backslash stays depends on the operator and the shell.
                self.at += 2;
                self.leaf(Kind::Unknown, quoting, Span::new(start, self.at), Span::default());
            }
            b'\\' => self.escaped(),
            b'$' => {
                if quoting.has(Flags::QUOTED) && self.peek_at(1) == b'\'' {
                    return self.quoted_ansi_c();
                }
                self.dollar(quoting);
            }
            b'`' => self.backticks(quoting),
            _ => return false,
        }
        true
    }

    /// `$'…'` inside a quoted `${ }`: bash decodes it, then expands the result again.
    fn quoted_ansi_c(&mut self) -> bool {
        let (start, part) = (self.at, self.nodes.len());
        self.at += 2;
        self.ansi_c(start);
        let is_plain = |part: &super::Node| {
            part.kind == Kind::Quoted
                && !self.bytes(part.text).iter().any(|byte| b"'\"\\$`}".contains(byte))
        };
        if !self.nodes[part..].iter().all(is_plain) {
            self.doubt(Flaw::Ambiguous, start);
        }
        self.bash_only(start);
        true
    }

    /// The rest of `${…}`.
    fn braced_parameter(&mut self, start: usize, quoting: Flags) {
        let node = self.open(Kind::Parameter(Operator::Value), start);
        let mut sigil = self.peek_joined();
        let after_sigil = self.peek_at(1);
        if matches!(sigil, b'#' | b'!')
            && (is_name_byte(after_sigil) || matches!(after_sigil, b'@' | b'*'))
        {
            self.at += 1;
        } else {
            sigil = 0;
        }
        let mut name = self.name();
        if name.is_empty() && is_special_parameter(self.peek()) {
            name = Span::new(self.at, self.at + 1);
            self.at += 1;
        }
        let subscripted = !name.is_empty() && self.eat(b'[');
        if subscripted {
            self.differs_in(Dialect::Sh, start);
            self.subscript();
            // Bash's parser ends `${a[}]}` at the first brace, and its expander does not.
            let mut text = self.nodes[node + 1..].iter().filter(|part| part.kind == Kind::Quoted);
            if text.any(|part| self.bytes(part.text).contains(&b'}')) {
                self.doubt(Flaw::Ambiguous, start);
            }
        }
        let lists_keys =
            subscripted && matches!(self.bytes(self.node(node + 1).source), b"@]" | b"*]");
        let mut operator = if name.is_empty() { Operator::Evaluate } else { self.operator(start) };
        let is_special = matches!(self.bytes(name), b"#" | b"!" | b"$");
        operator = match (sigil, operator) {
            (0, Operator::Value) => Operator::Value,
            (0, _) if is_special => Operator::Evaluate,
            (0, _) => operator,
            (b'#', Operator::Value) => Operator::Length,
            (b'!', Operator::Value) if lists_keys => Operator::Transform,
            (b'!', Operator::Value | Operator::Default | Operator::Alternative) if !subscripted => {
                Operator::Indirect
            }
            _ => Operator::Evaluate,
        };
        if sigil == b'!' {
            self.bash_only(start);
        }
        self.nodes[node].kind = Kind::Parameter(operator);
        self.nodes[node].text = name;
        self.operator_word(if operator == Operator::Slice { Flags::QUOTED } else { quoting });
        self.close(node);
    }

    fn operator(&mut self, start: usize) -> Operator {
        let colon = self.eat(b':');
        let next = self.peek_joined();
        let operator = match next {
            b'-' => Operator::Default,
            b'=' => Operator::Assign,
            b'+' => Operator::Alternative,
            b'?' => Operator::Require,
            _ if colon => {
                self.differs_in(Dialect::Sh, start);
                if !matches!(next, b'0'..=b'9' | b' ' | b'$') {
                    self.differs_in(Dialect::Zsh, start);
                }
                return Operator::Slice;
            }
            b'}' => return Operator::Value,
            b'#' => Operator::TrimStart,
            b'%' => Operator::TrimEnd,
            b'/' | b'^' | b',' => {
                self.differs_in(Dialect::Sh, start);
                Operator::Transform
            }
            b'@' if b"QEAaKkUuL".contains(&self.peek_at(1)) && self.peek_at(2) == b'}' => {
                self.bash_only(start);
                Operator::Transform
            }
            _ => return Operator::Evaluate,
        };
        self.at += 1;
        if matches!(operator, Operator::TrimStart | Operator::TrimEnd) {
            self.eat(next);
        }
        operator
    }

    /// The word after a parameter's operator, and the closing brace.
    fn operator_word(&mut self, quoting: Flags) {
        let word = self.open(Kind::Word, self.at);
        loop {
            match self.peek() {
                0 => self.fail(Flaw::Syntax),
                b'}' => {}
                _ if self.active_part(quoting) => continue,
                b'<' | b'>' if self.peek_at(1) == b'(' => {
                    if quoting.has(Flags::QUOTED) {
                        self.doubt(Flaw::Ambiguous, self.at);
                    }
                    self.process_substitution();
                    continue;
                }
                _ => {
                    let len = 1 + self.rest()[1..]
                        .iter()
                        .take_while(|byte| !b"}'\"\\$`<>".contains(byte))
                        .count();
                    // zsh pairs braces here, and runs the code in a glob qualifier.
                    if self.rest()[..len].iter().any(|byte| matches!(byte, b'{' | b'(')) {
                        self.differs_in(Dialect::Zsh, self.at);
                    }
                    self.take(
                        if quoting.has(Flags::QUOTED) { Kind::Quoted } else { Kind::Unquoted },
                        len,
                    );
                    continue;
                }
            }
            break;
        }
        self.close(word);
        self.eat(b'}');
    }
}
