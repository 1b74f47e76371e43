//! Builtins that take the name of a variable, and so evaluate any subscript in it.

use super::{Follower, flow::Namespace};
use crate::{
    Flaw,
    follow::parse::{is_name, is_name_byte},
    step::Dialect,
    step::{Invocation, Judge, Reach},
    word::{NUMBER, Shape, Span, Value},
};

impl<J: Judge> Follower<'_, J> {
    /// Visits a builtin's option letters, of which those in `valued` take a value. Gives its operands.
    pub(super) fn options(
        &mut self,
        mut words: Span<Value>,
        valued: &[u8],
        source: Span,
        mut visit: impl FnMut(&mut Self, u8, Option<Value>),
    ) -> Span<Value> {
        while let Some(&value) = words
            .of(&self.sheet.words)
            .first()
            .filter(|&&value| self.sheet.word(value).may_start_with(b'-'))
        {
            let known = self.sheet.word(value).prefix().len();
            if self.sheet.word(value).is(b"-") {
                break;
            }
            words = words.skip(1);
            if self.sheet.word(value).is(b"--") {
                break;
            }
            let mut is_whole = value.is_literal();
            for at in 1..known {
                let letter = self.sheet.bytes(value.text)[at];
                if !valued.contains(&letter) {
                    visit(self, letter, None);
                    continue;
                }
                let mut operand = Some(value.skip(at + 1));
                is_whole |= at + 1 < known;
                if at + 1 == value.text.len() {
                    operand = words.of(&self.sheet.words).first().copied();
                    words = words.skip(1);
                }
                is_whole &= !operand.is_some_and(Value::is_many);
                visit(self, letter, operand);
                break;
            }
            if !is_whole {
                self.unreadable(Flaw::DataAsCode, source);
            }
        }
        words
    }

    /// Whether `export` or its kin, with these arguments, prints nothing.
    pub(super) fn only_declares(&self, arguments: &[Value]) -> bool {
        let prints = |&word: &Value| matches!(self.sheet.bytes(word.text), [b'-' | b'+', letters @ ..] if letters.iter().any(|letter| b"pfFm".contains(letter)));
        arguments
            .last()
            .is_some_and(|&last| !matches!(self.sheet.bytes(last.text), [b'-' | b'+', ..]))
            && !arguments.iter().any(prints)
    }

    pub(super) fn declare(&mut self, call: Invocation) {
        let (source, entry) = (call.source, self.flow);
        let program = self.sheet.bytes(self.sheet.words[call.argv().start as usize].text);
        let (is_export, mut is_frozen) = (program == b"export", program == b"readonly");
        // Where these fail, they assign nothing.
        let is_misplaced = program == b"local" && !self.scope.in_function
            || self.scope.dialect == Dialect::Sh && matches!(program, b"declare" | b"typeset");
        let mut reach = if is_export { Reach::Exported } else { Reach::Local };
        let (mut is_array, mut only_prints) = (false, false);
        let operands =
            self.options(call.argv().skip(1), b"", source, |follower, letter, _| match letter {
                b'x' => reach = Reach::Exported,
                b'r' => is_frozen = true,
                b'a' | b'A' => is_array = true,
                b'p' | b'F' => only_prints = true,
                b'g' => follower.lasting.variables_unknown = true,
                b'n' if is_export => {}
                // Integers, references and exported functions make later assignments and programs run code.
                _ => follower.unreadable(Flaw::ChangesShell, source),
            });
        for position in operands.range() {
            let word = self.sheet.words[position];
            let prefix = self.sheet.word(word).prefix();
            if prefix.starts_with(b"+") {
                self.unreadable(Flaw::ChangesShell, source);
            } else if !prefix.contains(&b'=') {
                match self.variable_name(word, source) {
                    Some(name) if only_prints => _ = self.read_variable(name, source),
                    Some(name) => {
                        let kept = self
                            .binding(Namespace::Variable, self.sheet.bytes(name))
                            .filter(|_| is_export);
                        self.set_variable(name, kept, reach, source);
                    }
                    None => {}
                }
            } else {
                let (target, value) = self.sheet.split_assignment(word);
                // `declare -a x='(…)'` parses its value again, as does `declare x=…` once `x` is an array.
                let text = word.skip(target.len() + if value.is_some() { 1 } else { 2 });
                let may_be_array = is_array || !is_export && !is_frozen && self.lasting.has_arrays;
                if self.sheet.word(text).may_start_with(b'(')
                    && (may_be_array || !is_export && self.sheet.bytes(text.text).starts_with(b"("))
                {
                    self.data_as_code(text, source);
                }
                if self.sheet.bytes(target).contains(&b'[')
                    && !self.sheet.bytes(target).ends_with(b"]")
                {
                    self.data_as_code(word, source);
                }
                let is_elements = |value: &Value| {
                    value.shape.has(Shape::ANY) && self.sheet.bytes(value.text) == [NUMBER]
                };
                let value = value.filter(|value| !is_array && !is_elements(value));
                if let Some(name) = self.variable_name(Value::literal(target), source) {
                    self.set_variable(name, value.filter(|_| name == target), reach, source);
                }
            }
            if is_frozen {
                let len = self
                    .sheet
                    .word(word)
                    .prefix()
                    .iter()
                    .take_while(|&&byte| is_name_byte(byte))
                    .count();
                self.freeze(word.text.take(len));
            }
        }
        self.lasting.has_arrays |= is_array;
        if is_misplaced || only_prints {
            self.merge(entry);
        }
    }

    pub(super) fn unset(&mut self, arguments: Span<Value>, source: Span) {
        let operands = self.options(arguments, b"", source, |follower, letter, _| {
            if !b"fvn".contains(&letter) {
                follower.unreadable(Flaw::ChangesShell, source);
            }
        });
        for position in operands.range() {
            let word = self.sheet.words[position];
            // In a trap, this may happen between any two commands.
            if self.lasting.variables_unknown && self.definitions(word.text).next().is_some() {
                self.unreadable(Flaw::ChangesShell, source);
            }
            self.bind(Namespace::Function, word.text, None);
            self.set_named(word, source);
        }
    }

    /// `read` and `mapfile`. The options in `naming` take a variable's name.
    pub(super) fn read_into(
        &mut self,
        arguments: Span<Value>,
        valued: &[u8],
        naming: &[u8],
        source: Span,
    ) {
        // zsh has other options, and evaluates the values of some.
        let is_zsh = self.scope.dialect == Dialect::Zsh;
        let options = arguments.take(arguments.len().saturating_sub(1)).of(&self.sheet.words);
        let is_whole_line =
            matches!(options, [] | [_]) && options.iter().all(|&it| self.sheet.word(it).is(b"-r"));
        let operands =
            self.options(arguments, valued, source, |follower, letter, value| match value {
                _ if letter == b'C' || is_zsh && !b"rsd".contains(&letter) => {
                    follower.unreadable(Flaw::DataAsCode, source)
                }
                Some(name) if naming.contains(&letter) => {
                    follower.lasting.has_arrays = true;
                    follower.set_named(name, source);
                }
                _ => {}
            });
        self.lasting.has_arrays |= naming.is_empty();
        for position in operands.range() {
            let word = self.sheet.words[position];
            if is_zsh && self.sheet.bytes(word.text).contains(&b'?') {
                self.unreadable(Flaw::Dialect, source);
            }
            self.set_named(word, source);
        }
        // Each line of a list of names is one of them.
        if let (&[name], false) =
            (operands.of(&self.sheet.words), naming.is_empty() || !is_whole_line)
        {
            let line = self.carried(self.scope.input);
            if line.shape.has(Shape::FILE_NAME)
                && self.sheet.word(name).known().is_some_and(is_name)
            {
                self.bind(Namespace::Variable, name.text, Some(line));
            }
        }
    }

    pub(super) fn printf(&mut self, arguments: Span<Value>, source: Span) {
        let Some(&first) = arguments.of(&self.sheet.words).first() else { return };
        // An unknown format cannot be `-vNAME` if it ends in what no name does.
        let is_format = self.sheet.word(first).prefix().is_empty()
            && !first.is_many()
            && self
                .sheet
                .word(first)
                .suffix()
                .last()
                .is_some_and(|&last| !is_name_byte(last) && last != b']' && last != b'-');
        // In zsh and dash, `-%d` is a format as well.
        let is_format = is_format
            || self.sheet.word(first).prefix().starts_with(b"-")
                && !matches!(self.sheet.word(first).prefix(), b"-" | b"--" | [b'-', b'v', ..]);
        let operands = if is_format {
            arguments
        } else {
            self.options(arguments, b"v", source, |follower, _, name| {
                name.into_iter().for_each(|name| follower.set_named(name, source))
            })
        };
        let Some(&format) = operands.of(&self.sheet.words).first() else { return };
        // `%n` assigns to a variable, and zsh evaluates the argument for any number.
        let text = self.sheet.bytes(format.text);
        let assigns = !format.is_literal() || conversions(text).any(|letter| letter == b'n');
        let has_number =
            || text.contains(&b'*') || conversions(text).any(|letter| !b"sbq\\".contains(&letter));
        let evaluates =
            self.scope.dialect == Dialect::Zsh && (!format.is_literal() || has_number());
        for position in operands.skip(1).range().filter(|_| assigns || evaluates) {
            let word = self.sheet.words[position];
            if assigns {
                self.set_named(word, source);
            }
            if evaluates && !self.sheet.word(word).is_number() {
                self.arithmetic(word, source);
            }
        }
    }

    /// `test -v NAME` evaluates a subscript, and an unknown word may be that `-v`.
    pub(super) fn test_builtin(&mut self, arguments: Span<Value>, source: Span) {
        let is_zsh = self.scope.dialect == Dialect::Zsh;
        for position in arguments.range() {
            let value = self.sheet.words[position];
            let word = self.sheet.word(value);
            let is_terminal_test = is_zsh && word.may_be(b"-t");
            if !(word.may_be(b"-v") || is_terminal_test) || value.shape.has(Shape::FRAGMENT) {
                continue;
            }
            let next = if value.is_many() {
                Some(value)
            } else {
                arguments
                    .skip(position + 1 - arguments.start as usize)
                    .of(&self.sheet.words)
                    .first()
                    .copied()
            };
            match next {
                Some(next) if self.sheet.word(next).is_number() => {}
                Some(next) if is_terminal_test && value.is_literal() => {
                    self.arithmetic(next, source)
                }
                Some(next) if !next.is_literal() || self.sheet.bytes(next.text).contains(&b'[') => {
                    _ = self.variable_name(next, source)
                }
                _ => {}
            }
        }
    }
}

/// The letter that ends each conversion of a `printf` format.
fn conversions(format: &[u8]) -> impl Iterator<Item = u8> {
    let is_conversion =
        |byte: &u8| byte.is_ascii_alphabetic() && !b"hjlLtz".contains(byte) || *byte == b'\\';
    format
        .split(|&byte| byte == b'%')
        .skip(1)
        .filter_map(move |rest| rest.iter().copied().find(is_conversion))
}
