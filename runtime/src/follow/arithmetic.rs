//! Arithmetic. A variable in an expression is evaluated as an expression in
//! turn, and a subscript in that can run commands: `x='a[$(cmd)]'; ((x))`.

use super::Follower;
use crate::{
    Flaw,
    follow::parse::{is_name, is_name_byte},
    step::{Judge, Reach},
    word::{NUMBER, Shape, Span, Value},
};

/// Longest first, so that each is taken whole.
const BINARY_OPERATORS: [&[u8]; 34] = [
    b"<<=", b">>=", b"**", b"<<", b">>", b"<=", b">=", b"==", b"!=", b"&&", b"||", b"+=", b"-=",
    b"*=", b"/=", b"%=", b"&=", b"|=", b"^=", b"+", b"-", b"*", b"/", b"%", b"<", b">", b"&", b"|",
    b"^", b"?", b":", b",", b"=", b")",
];

/// How an expression has gone so far.
#[derive(Debug, Default)]
struct Progress {
    after_operand: bool,
    open: usize,
    /// The next operand must be a number above zero.
    divides: bool,
    may_fail: bool,
    /// Part of it may be skipped.
    branches: bool,
}

impl<J: Judge> Follower<'_, J> {
    /// Expands and evaluates the expression at `index`.
    pub(super) fn calculate(&mut self, index: usize) {
        let source = self.memory.tree.node(index).source;
        self.nested(source, |follower| {
            let expression = follower.expand_whole(index);
            follower.arithmetic(expression, source);
        });
    }

    pub(super) fn arithmetic(&mut self, expression: Value, source: Span) {
        let entry = self.flow;
        let has_code = self.sheet.bytes(expression.text).iter().any(|byte| b"$`".contains(byte));
        if has_code || expression.shape.has(Shape::ANY | Shape::GLOB | Shape::HASH) {
            return self.data_as_code(expression, source);
        }
        let mut progress = Progress::default();
        let mut rest = expression.text;
        // Assignments wait for the end: `x = x + 1` reads the old `x`.
        let base = self.memory.stack.len();
        while !rest.is_empty() && self.sheet.spend(1) {
            let len = self.token(rest, &mut progress, source);
            rest = rest.skip(len);
        }
        progress.may_fail |= progress.open > 0
            || !progress.after_operand
                && self.sheet.bytes(expression.text).iter().any(|byte| !byte.is_ascii_whitespace());
        for position in base..self.memory.stack.len() {
            self.set_variable(
                self.memory.stack[position].text,
                Some(self.sheet.number()),
                Reach::Local,
                source,
            );
        }
        self.memory.stack.truncate(base);
        if progress.may_fail {
            self.aborts = self.join(self.aborts, entry);
        }
        if progress.may_fail || progress.branches {
            self.merge(entry);
        }
    }

    /// Takes in the token that `rest` starts with, and gives its length.
    fn token(&mut self, rest: Span, progress: &mut Progress, source: Span) -> usize {
        let text = self.sheet.bytes(rest);
        let len = text
            .iter()
            .take_while(|&&byte| {
                is_name_byte(byte) || byte == NUMBER || byte == b'#' && text[0].is_ascii_digit()
            })
            .count();
        if len > 0 {
            let token = &text[..len];
            let is_decimal = self
                .sheet
                .word(Value { text: rest.take(len), source: 0, shape: Shape::NUMBER })
                .is_number();
            let is_number = token[0].is_ascii_digit() || token == [NUMBER];
            progress.may_fail |= progress.after_operand
                || is_number && !is_decimal
                || progress.divides && !matches!(token[0], b'1'..=b'9');
            (progress.after_operand, progress.divides) = (true, false);
            if !is_number {
                self.arithmetic_variable(rest, len, progress, source);
            }
            return len;
        }
        match text {
            [b' ' | b'\t' | b'\n', ..] => 1,
            [b'+', b'+', ..] | [b'-', b'-', ..] => {
                // On a variable it is a step; anywhere else its meaning is not worth following.
                let before = self.sheet.text[..rest.start as usize].last().copied();
                let is_step = if progress.after_operand {
                    before.is_some_and(is_name_byte)
                } else {
                    text.get(2).is_some_and(u8::is_ascii_alphabetic)
                };
                progress.may_fail |= !is_step;
                2
            }
            [first @ (b'(' | b'!' | b'~' | b'+' | b'-'), ..] if !progress.after_operand => {
                progress.open += usize::from(*first == b'(');
                progress.may_fail |= progress.divides;
                1
            }
            _ => {
                let operator = BINARY_OPERATORS
                    .into_iter()
                    .find(|operator| text.starts_with(operator))
                    .unwrap_or(b"\"");
                progress.may_fail |= !progress.after_operand
                    || matches!(operator, b"\"" | b"?" | b":")
                    || operator == b")" && progress.open == 0;
                progress.open = progress.open.saturating_sub(usize::from(operator == b")"));
                progress.after_operand = operator == b")";
                progress.divides = matches!(operator, b"/" | b"%" | b"/=" | b"%=" | b"**");
                progress.branches |= matches!(operator, b"&&" | b"||" | b"?");
                if operator == b"\"" && !matches!(text[0], b'.' | b']' | b';') {
                    self.unreadable(Flaw::DataAsCode, source);
                }
                operator.len()
            }
        }
    }

    /// The variable whose name is the first `len` bytes of `rest`.
    fn arithmetic_variable(
        &mut self,
        rest: Span,
        len: usize,
        progress: &mut Progress,
        source: Span,
    ) {
        let name = rest.take(len);
        let after = self.sheet.bytes(rest.skip(len)).trim_ascii_start();
        let before = self.sheet.text[..rest.start as usize].trim_ascii_end();
        if !is_name(self.sheet.bytes(name)) || after.starts_with(b"[") {
            return self.unreadable(Flaw::DataAsCode, source);
        }
        let operator = BINARY_OPERATORS
            .into_iter()
            .find(|operator| after.starts_with(operator))
            .unwrap_or_default();
        let assigns =
            operator.ends_with(b"=") && !matches!(operator, b"==" | b"!=" | b"<=" | b">=");
        let steps =
            [b"++", b"--"].iter().any(|step| after.starts_with(*step) || before.ends_with(*step));
        let is_read = operator != b"=" || steps;
        // `1 + x = 2` is an error.
        progress.may_fail |=
            assigns && before.last().is_some_and(|byte| b"+-*/%<>&|^!~".contains(byte));
        if assigns || steps {
            self.memory.stack.push(Value::literal(name));
        }
        if is_read {
            let value = self.read_variable(name, source);
            if !self.sheet.word(value).is_number() {
                progress.may_fail = true;
                self.nested(source, |follower| follower.arithmetic(value, source));
            }
        }
    }
}
