//! `[[ … ]]`. Only its words are kept, marked with how bash evaluates them.

use super::{Flags, Flaw, Parser, word::Mode};

impl Parser<'_> {
    pub(super) fn condition(&mut self) {
        self.tests();
        if !self.eat_keyword(b"]]") {
            self.fail(Flaw::Syntax);
        }
    }

    fn tests(&mut self) {
        loop {
            self.test();
            self.skip_lines();
            if !self.eat_pair(b'&', b'&') && !self.eat_pair(b'|', b'|') {
                return;
            }
        }
    }

    fn test(&mut self) {
        self.skip_lines();
        while self.eat_keyword(b"!") {
            self.skip_lines();
        }
        if self.eat(b'(') {
            self.nested(Self::tests);
            return self.expect(b')');
        }
        let left = self.operand(Mode::Plain, Flags::NONE);
        if let &[b'-', letter] = self.bare_text(left)
            && b"abcdefghknoprstuvwxzGLNORS".contains(&letter)
        {
            self.operand(Mode::Plain, Flags::VARIABLE.when(matches!(letter, b'v' | b'R')));
            return;
        }
        let next = self.skip_blanks();
        let start = self.at;
        if matches!(next, b'&' | b'|' | b')') || self.eat_keyword(b"]]") {
            self.at = start;
            return;
        }
        if self.eat(b'<') || self.eat(b'>') {
            self.operand(Mode::Plain, Flags::NONE);
            return;
        }
        let operator = self.required_word(Mode::Plain);
        let (mode, flags) = match self.bare_text(operator) {
            b"=" | b"==" | b"!=" => (Mode::Pattern, Flags::NONE),
            b"=~" => (Mode::Regex, Flags::NONE),
            b"-eq" | b"-ne" | b"-lt" | b"-le" | b"-gt" | b"-ge" => (Mode::Plain, Flags::NUMERIC),
            b"-nt" | b"-ot" | b"-ef" => (Mode::Plain, Flags::NONE),
            _ => return self.fail(Flaw::Syntax),
        };
        self.nodes[left].flags |= flags;
        self.operand(mode, flags);
    }

    fn operand(&mut self, mode: Mode, flags: Flags) -> usize {
        let word = self.required_word(mode);
        if self.bare_text(word) == b"]]" {
            self.fail(Flaw::Syntax);
        }
        self.nodes[word].flags |= flags;
        word
    }
}
