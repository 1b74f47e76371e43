//! Compound commands and function definitions.

use super::{
    Dialect, Flags, Flaw, Kind, Parser,
    command::Found,
    expansion::Closer,
    is_name,
    keyword::{End, KEYWORDS, Keyword},
    word::Mode,
};

impl Parser<'_> {
    /// The reserved word that `word` is, in the place of a program.
    #[inline(always)]
    pub(super) fn keyword(&mut self, word: usize, after_pipe: bool) -> Option<Keyword> {
        let start = self.nodes[word].source.start as usize;
        if self.dialect == Dialect::Zsh && self.is_zsh_keyword(word) {
            self.doubt(Flaw::Dialect, start);
        }
        match KEYWORDS.get(self.bare_text(word))? {
            Keyword::Bang if after_pipe => Some(Keyword::Misplaced),
            Keyword::Time if after_pipe => {
                self.differs_in(Dialect::Zsh, start);
                None
            }
            keyword => Some(keyword),
        }
    }

    fn is_zsh_keyword(&self, word: usize) -> bool {
        // In zsh a group's brace needs no blank after it.
        matches!(self.bytes(self.node(word).source), [b'{', _, ..])
            || matches!(self.bare_text(word), b"repeat" | b"foreach" | b"end" | b"nocorrect")
    }

    /// The rest of the construct that `keyword`, at `start`, opens.
    pub(super) fn compound(&mut self, keyword: Keyword, start: usize) -> Found {
        match keyword {
            Keyword::Condition | Keyword::Function | Keyword::Time => {
                self.differs_in(Dialect::Sh, start)
            }
            Keyword::Select | Keyword::Coproc => self.bash_only(start),
            _ => {}
        }
        let kind = match keyword {
            Keyword::Bang => return Found::Bang,
            Keyword::Time => return Found::Time,
            Keyword::End(end) => return Found::End(end),
            Keyword::Misplaced | Keyword::Declaration => {
                self.at = start;
                self.fail(Flaw::Syntax);
                return Found::End(End::Input);
            }
            Keyword::Function => {
                let node = self.open(Kind::Function, start);
                let name = self.required_word(Mode::Plain);
                return self.function(node, name);
            }
            Keyword::If => Kind::If,
            Keyword::While | Keyword::Until => Kind::While,
            Keyword::For | Keyword::Select => Kind::For,
            Keyword::Case => Kind::Case,
            Keyword::Brace => Kind::Group,
            Keyword::Condition => Kind::Condition,
            Keyword::Coproc => Kind::Subshell,
        };
        let node = self.open(kind, start);
        match kind {
            Kind::If => self.branches(),
            Kind::While => {
                self.body_until(End::Do);
                // The flag goes on the condition: on the loop it would mean `! while`.
                self.nodes[node + 1].flags |= Flags::NEGATED.when(keyword == Keyword::Until);
                self.body_until(End::Done);
            }
            Kind::For => self.for_loop(node, keyword == Keyword::Select),
            Kind::Case => self.case(node),
            Kind::Group => self.body_until(End::Brace),
            Kind::Condition => self.condition(),
            _ => self.coprocess(start),
        }
        self.close_compound(node)
    }

    /// A subshell, or `(( ))`.
    pub(super) fn parenthesized(&mut self) -> Found {
        let start = self.at;
        let checkpoint = self.checkpoint();
        if self.eat_pair(b'(', b'(') {
            let node = self.open(Kind::Calculation, start);
            if self.arithmetic(Closer::Parentheses) || !self.rewind(checkpoint) {
                self.differs_in(Dialect::Sh, start);
                return self.close_compound(node);
            }
            self.differs_in(Dialect::Zsh, start);
        }
        let node = self.open(Kind::Subshell, start);
        self.at += 1;
        self.body_until(End::Parenthesis);
        self.close_compound(node)
    }

    fn close_compound(&mut self, node: usize) -> Found {
        let mut found = Found::Compound;
        loop {
            let next = self.skip_blanks();
            if !self.redirect(node, next) {
                self.close(node);
                return found;
            }
            found = Found::Command;
        }
    }

    fn branches(&mut self) {
        loop {
            self.body_until(End::Then);
            match self.body() {
                End::Elif => {}
                End::Else => return self.body_until(End::Fi),
                End::Fi => return,
                _ => return self.fail(Flaw::Syntax),
            }
        }
    }

    fn for_loop(&mut self, node: usize, is_select: bool) {
        self.skip_blanks();
        let start = self.at;
        if !is_select && self.eat_pair(b'(', b'(') {
            self.differs_in(Dialect::Sh, start);
            self.nodes[node].kind = Kind::ArithmeticFor;
            for closer in [Closer::Semicolon, Closer::Semicolon, Closer::Parentheses] {
                if !self.arithmetic(closer) {
                    self.fail(Flaw::Syntax);
                }
            }
            self.skip_blanks();
            self.eat(b';');
        } else {
            let variable = self.required_word(Mode::Plain);
            if !is_name(self.bare_text(variable)) {
                self.doubt(Flaw::Syntax, start);
            }
            self.nodes[node].text = self.node(variable).text;
            self.discard(variable);
            self.skip_lines();
            let has_words = self.eat_keyword(b"in");
            self.nodes[node].flags |=
                Flags::OVER_ARGUMENTS.when(!has_words) | Flags::SELECT.when(is_select);
            if has_words {
                self.loop_words();
            }
            self.eat(b';');
        }
        self.skip_lines();
        if self.eat_keyword(b"do") {
            self.body_until(End::Done);
        } else if self.eat_keyword(b"{") {
            self.bash_only(start);
            self.body_until(End::Brace);
        } else {
            self.fail(Flaw::Syntax);
        }
    }

    fn loop_words(&mut self) {
        loop {
            match self.skip_blanks() {
                b';' | b'\n' => return,
                next if self.starts_word(next) => self.word(Mode::Plain),
                _ => return self.fail(Flaw::Syntax),
            };
        }
    }

    fn case(&mut self, node: usize) {
        self.required_word(Mode::Plain);
        self.skip_lines();
        if !self.eat_keyword(b"in") {
            return self.fail(Flaw::Syntax);
        }
        loop {
            self.skip_lines();
            if self.eat_keyword(b"esac") {
                return;
            }
            self.eat(b'(');
            self.required_word(Mode::Plain);
            while self.skip_blanks() == b'|' {
                self.at += 1;
                self.required_word(Mode::Plain);
            }
            self.expect(b')');
            match self.list() {
                End::Arm => {}
                End::OpenArm => self.nodes[node].flags |= Flags::FALLS_THROUGH,
                End::Esac => return,
                _ => return self.fail(Flaw::Syntax),
            }
        }
    }

    /// `coproc [NAME] command`, as a subshell. It sets variables, so it is never proved.
    fn coprocess(&mut self, start: usize) {
        self.doubt(Flaw::ChangesShell, start);
        self.skip_blanks();
        let unnamed = self.at;
        let is_named = !self.starts_compound() && !self.name().is_empty() && self.starts_compound();
        if !is_named {
            self.at = unnamed;
        }
        let list = self.open(Kind::List, self.at);
        self.inner_command();
        self.close(list);
    }

    fn starts_compound(&mut self) -> bool {
        let opens = self.skip_blanks() == b'(';
        let start = self.at;
        let keywords: [&[u8]; 8] =
            [b"{", b"if", b"while", b"until", b"for", b"select", b"case", b"[["];
        let found = opens || keywords.iter().any(|keyword| self.eat_keyword(keyword));
        self.at = start;
        found
    }

    fn inner_command(&mut self) -> Found {
        match self.nested(|parser| Some(parser.command(true))) {
            Some(found @ (Found::Command | Found::Compound)) => found,
            _ => {
                self.fail(Flaw::Syntax);
                Found::Command
            }
        }
    }

    /// Turns `node`, which holds only the word `name`, into a function definition.
    pub(super) fn function(&mut self, node: usize, name: usize) -> Found {
        let start = self.node(node).source.start as usize;
        if self.bare_text(name).is_empty() {
            self.doubt(Flaw::Ambiguous, start);
        }
        let after_keyword = self.node(node).kind == Kind::Function;
        self.nodes[node].kind = Kind::Function;
        self.nodes[node].text = self.node(name).text;
        self.discard(name);
        self.skip_blanks();
        let before = self.at;
        if !(self.eat(b'(') && self.skip_blanks() == b')' && self.eat(b')')) {
            self.at = before;
            if !after_keyword {
                self.fail(Flaw::Syntax);
            }
        }
        self.skip_lines();
        if !self.starts_compound() {
            self.fail(Flaw::Syntax);
        }
        let found = self.inner_command();
        self.close(node);
        found
    }
}
