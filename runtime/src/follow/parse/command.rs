//! Lists, pipelines and simple commands.

use super::{
    Dialect, Flags, Flaw, Join, Kind, Parser,
    keyword::{End, Keyword},
    word::{Mode, ends_word},
};
use crate::word::Span;

/// What was found where a command may start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Found {
    Command,
    /// A compound command without redirections, which a closing keyword may follow directly.
    Compound,
    Bang,
    Time,
    End(End),
}

impl Parser<'_> {
    pub(super) fn script(&mut self) {
        if self.list() != End::Input {
            self.fail(Flaw::Syntax);
        }
    }

    /// Adds a `List`, and takes whatever ends it.
    pub(super) fn list(&mut self) -> End {
        let list = self.open(Kind::List, self.at);
        let end = self.nested(Self::commands);
        self.close(list);
        end
    }

    /// Adds a `List` that must hold a command.
    pub(super) fn body(&mut self) -> End {
        let list = self.nodes.len();
        let end = self.list();
        if self.after(list) == list + 1 {
            self.fail(Flaw::Syntax);
        }
        end
    }

    pub(super) fn body_until(&mut self, end: End) {
        if self.body() != end {
            self.fail(Flaw::Syntax);
        }
    }

    fn commands(&mut self) -> End {
        // `None` after a compound command with no separator, where only an end may follow.
        let mut previous = Some(Join::Newline);
        loop {
            self.skip_lines();
            let node = self.nodes.len();
            let found = self.pipeline_stage(previous == Some(Join::Pipe));
            if let Found::End(end) = found {
                if matches!(previous, Some(Join::And | Join::Or | Join::Pipe)) {
                    self.fail(Flaw::Syntax);
                }
                return end;
            }
            if previous.is_none() {
                self.fail(Flaw::Syntax);
            }
            previous = self.separator();
            match previous {
                Some(join) => self.nodes[node].join = join,
                None if found == Found::Compound => {}
                None => self.fail(Flaw::Syntax),
            }
        }
    }

    /// Takes the operator after a command, but not one that ends the list.
    #[inline]
    fn separator(&mut self) -> Option<Join> {
        let next = self.skip_blanks();
        let start = self.at;
        match next {
            0 | b')' => return Some(Join::Semicolon),
            b'\n' => return Some(Join::Newline),
            b';' | b'&' | b'|' => self.at += 1,
            _ => return None,
        }
        Some(match (next, self.peek_joined()) {
            (b'&', b'&') | (b'|', b'|') => {
                self.at += 1;
                if next == b'&' { Join::And } else { Join::Or }
            }
            (b'|', b'&') => {
                self.at += 1;
                self.differs_in(Dialect::Sh, start);
                Join::Pipe
            }
            (b'|', _) => Join::Pipe,
            (b'&', after) => {
                if after == b'!' {
                    self.differs_in(Dialect::Zsh, start);
                }
                Join::Background
            }
            (_, b';' | b'&') => {
                self.at = start;
                Join::Semicolon
            }
            _ if self.skip_blanks() == b'\n' => Join::Newline,
            _ => Join::Semicolon,
        })
    }

    /// A command, after any `!` and `time`.
    #[inline]
    fn pipeline_stage(&mut self, after_pipe: bool) -> Found {
        let node = self.nodes.len();
        let mut found = self.command(after_pipe);
        let mut negated = false;
        while matches!(found, Found::Bang | Found::Time) {
            negated ^= found == Found::Bang;
            let (start, is_timed) = (self.at, found == Found::Time);
            if is_timed {
                self.eat_keyword(b"-p");
                self.eat_keyword(b"--");
            }
            found = if matches!(self.skip_blanks(), 0 | b'\n' | b';') {
                self.open(Kind::Simple, self.at);
                Found::Command
            } else {
                self.command(false)
            };
            if let Found::End(_) = found {
                self.fail(Flaw::Syntax);
            }
            // zsh may skip what it is to time, if that runs no program.
            if is_timed && self.dialect == Dialect::Zsh && !self.has_program_from(node) {
                self.doubt(Flaw::Dialect, start);
            }
        }
        if let Some(node) = self.nodes.get_mut(node) {
            node.flags |= Flags::NEGATED.when(negated);
        }
        found
    }

    /// Whether a program is named from the node `at` on, other than in a word or a function's body.
    fn has_program_from(&self, mut at: usize) -> bool {
        let mut end_of_simple = 0;
        while let Some(node) = self.nodes.get(at) {
            match node.kind {
                Kind::Literal | Kind::Word if at < end_of_simple => return true,
                Kind::Simple => end_of_simple = self.after(at),
                Kind::List
                | Kind::Subshell
                | Kind::Group
                | Kind::If
                | Kind::While
                | Kind::For
                | Kind::ArithmeticFor
                | Kind::Case => {}
                _ => at = at.max(self.after(at).saturating_sub(1)),
            }
            at += 1;
        }
        false
    }

    /// Takes the next word if it is `keyword`, unquoted.
    pub(super) fn eat_keyword(&mut self, keyword: &[u8]) -> bool {
        self.skip_blanks();
        let start = self.at;
        let found = keyword.iter().all(|&byte| self.eat(byte)) && ends_word(self.peek_joined());
        if !found {
            self.at = start;
        }
        found
    }

    pub(super) fn command(&mut self, after_pipe: bool) -> Found {
        let start = self.at;
        match self.peek() {
            0 => return Found::End(End::Input),
            b')' => {
                self.at += 1;
                return Found::End(End::Parenthesis);
            }
            b';' => return Found::End(self.arm_end()),
            b'(' => return self.parenthesized(),
            _ => {}
        }
        let simple = self.open(Kind::Simple, start);
        let mut end = start;
        // Assignments and redirections may come before the program.
        loop {
            let next = self.skip_blanks();
            if !self.redirect(simple, next) {
                if !self.starts_word(next) {
                    return self.close_simple(simple, end);
                }
                if !self.assignment() {
                    break;
                }
            }
            end = self.at;
        }
        let program = self.word(Mode::Plain);
        // zsh assigns to more names, such as `1` and `é`, and then runs the next word.
        if self.dialect == Dialect::Zsh && self.bytes(self.nodes[program].source).contains(&b'=') {
            self.doubt(Flaw::Dialect, start);
        }
        end = self.at;
        let is_first = program == simple + 1;
        let keyword = self.keyword(program, after_pipe);
        let declares = keyword == Some(Keyword::Declaration);
        if let Some(keyword) = keyword.filter(|_| is_first && !declares) {
            self.discard(simple);
            return self.compound(keyword, start);
        }
        loop {
            let next = self.skip_blanks();
            // Most arguments start so, and need none of the tests below.
            if (next.is_ascii_alphabetic() | (b'-'..=b'/').contains(&next))
                && !declares
                && self.dialect != Dialect::Zsh
            {
                self.word(Mode::Plain);
            } else if self.redirect(simple, next) {
            } else if !self.starts_word(next) {
                if next == b'(' && is_first && self.after(program) == self.nodes.len() {
                    return self.function(simple, program);
                }
                return self.close_simple(simple, end);
            } else if declares {
                self.declaration();
            } else {
                let word = self.word(Mode::Plain);
                if self.dialect == Dialect::Zsh {
                    self.check_zsh_argument(word);
                }
            }
            end = self.at;
        }
    }

    #[inline]
    fn close_simple(&mut self, simple: usize, end: usize) -> Found {
        self.close(simple);
        self.nodes[simple].source.end = end as u32;
        if self.nodes.len() == simple + 1 {
            self.fail(Flaw::Syntax);
        }
        Found::Command
    }

    fn arm_end(&mut self) -> End {
        let start = self.at;
        self.at += 1;
        let doubled = self.eat(b';');
        if self.eat(b'&') {
            self.bash_only(start);
            return End::OpenArm;
        }
        if !doubled {
            self.at = start;
            self.fail(Flaw::Syntax);
        }
        End::Arm
    }

    /// In zsh a lone `}` closes a group anywhere.
    fn check_zsh_argument(&mut self, word: usize) {
        let source = self.node(word).source;
        let text = self.bytes(source);
        if text.ends_with(b"}") && !text.contains(&b'{') {
            self.doubt(Flaw::Dialect, source.start as usize);
        }
    }

    /// The text of a word with no quoting or expansion in it; otherwise empty.
    #[inline]
    pub(super) fn bare_text(&self, word: usize) -> &[u8] {
        let node = &self.nodes[word];
        let is_bare = node.kind == Kind::Literal && !node.flags.has(Flags::QUOTED);
        if is_bare { self.bytes(node.text) } else { b"" }
    }

    /// Adds an `Assignment` if one starts here.
    #[inline]
    fn assignment(&mut self) -> bool {
        let start = self.at;
        let name = self.name();
        if self.peek() == b' '
            || !matches!(self.peek_joined(), b'=' | b'+' | b'[')
            || !super::is_name(self.bytes(name))
        {
            self.at = start;
            return false;
        }
        self.assignment_to(name, start)
    }

    fn assignment_to(&mut self, name: Span, start: usize) -> bool {
        let node = self.open(Kind::Assignment, start);
        self.nodes[node].text = name;
        let subscripted = self.eat(b'[');
        if subscripted {
            self.subscript();
        }
        let appends = self.eat_pair(b'+', b'=');
        if !appends && !self.eat(b'=') {
            if !subscripted {
                self.discard(node);
                self.at = start;
                return false;
            }
            // A program name with brackets in it, which may hold blanks.
            self.doubt(Flaw::UnknownProgram, start);
        }
        if appends || subscripted {
            self.differs_in(Dialect::Sh, start);
        }
        self.nodes[node].flags |= Flags::APPENDS.when(appends);
        if self.peek_joined() == b'(' {
            self.array();
        } else {
            self.word(Mode::Plain);
        }
        self.close(node);
        true
    }

    /// An argument of `export` or its kin, where `name=(…)` is allowed and a value is not split.
    fn declaration(&mut self) {
        let start = self.at;
        let name = self.name();
        let assigns =
            super::is_name(self.bytes(name)) && (self.eat(b'=') || self.eat_pair(b'+', b'='));
        let is_array = assigns && self.peek_joined() == b'(';
        self.at = start;
        if is_array {
            self.assignment();
        } else {
            let word = self.word(Mode::Plain);
            self.nodes[word].flags |= Flags::ASSIGNS.when(assigns);
        }
    }

    fn array(&mut self) {
        let start = self.at;
        let node = self.open(Kind::Array, start);
        self.at += 1;
        self.differs_in(Dialect::Sh, start);
        loop {
            let next = self.skip_lines();
            if !self.starts_word(next) {
                break;
            }
            if self.eat(b'[') {
                self.subscript();
            }
            self.word(Mode::Plain);
        }
        self.expect(b')');
        if !ends_word(self.peek_joined()) {
            self.doubt(Flaw::Ambiguous, start);
        }
        self.close(node);
    }
}
