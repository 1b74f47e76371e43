//! A simple command: its words, its assignments, and what it turns out to be.

use super::{
    Walker,
    builtins::Builtin,
    flow::{Flow, Namespace},
    variables::Reach,
};
use crate::{
    Exemption, Flaw, SegmentKind,
    shell::{Flags, Kind, Node},
    word::{Shape, Span, Value},
};

/// What runs a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Caller {
    Shell,
    /// `command` or `builtin`, which pass over functions.
    Builtin,
    /// A program, for which functions do not exist.
    Program,
}

/// A command whose words are expanded.
#[derive(Clone, Copy, Debug)]
pub(super) struct Call {
    /// In [`super::Memory::words`]: `NAME=value` words, the program, and its arguments.
    pub words: Span,
    pub assignments: usize,
    pub source: Span,
    /// How many of the words an allow for the launcher spelled out.
    pub spelled: usize,
    pub by: Caller,
}

impl Call {
    /// The program and its arguments.
    #[inline]
    pub fn argv(self) -> Span {
        self.words.skip(self.assignments)
    }
}

impl Walker<'_> {
    #[inline(always)]
    pub(super) fn simple(&mut self, index: usize) -> Flow {
        let node = self.memory.tree.node(index);
        let memory = &mut *self.memory;
        let children = &memory.tree.nodes[index + 1..node.after as usize];
        let start = memory.words.len();
        let literals = children.iter().take_while(|child| child.kind == Kind::Literal);
        memory.words.extend(literals.map(Node::value));
        let words = Span::new(start, memory.words.len());
        if words.len() == children.len() && !words.is_empty() {
            return self.run(Call {
                words,
                assignments: 0,
                source: node.source,
                spelled: 0,
                by: Caller::Shell,
            });
        }
        memory.words.truncate(start);
        self.expand_and_run(index)
    }

    #[inline(never)]
    fn expand_and_run(&mut self, index: usize) -> Flow {
        let node = self.memory.tree.node(index);
        let base = self.memory.stack.len();
        let (mut next, end) = (index + 1, node.after as usize);
        let (mut has_word, mut has_assignments) = (false, false);
        // Words are expanded before the assignments in front of them are made.
        while next < end {
            match self.memory.tree.nodes[next].kind {
                Kind::Redirect(_) => {}
                Kind::Assignment if !has_word => has_assignments = true,
                Kind::Assignment => self.array_argument(next),
                _ => {
                    has_word = true;
                    self.expand(next);
                }
            }
            next = self.memory.tree.after(next);
        }
        let (entry, input, words) = (self.flow, self.scope.input, self.memory.stack.len());
        if has_assignments {
            self.assignments(index, base);
        }
        let is_redirected = node.flags.has(Flags::REDIRECTED);
        if is_redirected {
            // Shells differ on whether a redirection sees the assignments.
            let assigned = self.flow;
            self.merge(entry);
            self.redirections(index);
            if assigned != entry {
                self.merge(assigned);
            }
        }
        let memory = &mut *self.memory;
        let start = memory.words.len();
        if has_assignments {
            memory.words.extend_from_slice(&memory.stack[words..]);
        }
        let assignments = memory.words.len() - start;
        memory.words.extend_from_slice(&memory.stack[base..words]);
        memory.stack.truncate(base);
        let before = self.flow;
        let mut failed = if words == base {
            before
        } else {
            let words = Span::new(start, memory.words.len());
            self.run(Call {
                words,
                assignments,
                source: node.source,
                spelled: 0,
                by: Caller::Shell,
            })
        };
        // Whatever the command did to these, most shells now put the old values back.
        for position in start..start + assignments {
            let (name, _) = self.split_assignment(self.memory.words[position]);
            self.bind(Namespace::Variable, name, None);
            std::mem::swap(&mut self.flow, &mut failed);
            self.bind(Namespace::Variable, name, None);
            std::mem::swap(&mut self.flow, &mut failed);
        }
        self.scope.input = input;
        // A redirection that fails skips the command.
        if is_redirected { self.join(failed, before) } else { failed }
    }

    /// Makes the assignments at the start of a command whose words are on the stack from `base`.
    /// If it has words, they hold for it alone, and are pushed as `NAME=value`.
    fn assignments(&mut self, index: usize, base: usize) {
        let has_program = self.memory.stack.len() > base;
        let is_read = self.memory.stack.get(base).is_some_and(|&program| {
            self.word(program).is(b"read") && self.definitions(program.text).next().is_none()
        });
        let (mut next, end) = (index + 1, self.memory.tree.after(index));
        while next < end
            && matches!(self.memory.tree.node(next).kind, Kind::Assignment | Kind::Redirect(_))
        {
            let node = self.memory.tree.node(next);
            if node.kind == Kind::Assignment {
                let value = self.assigned_value(next);
                if !has_program {
                    if self.set_variable(node.text, value, Reach::Local, node.source) {
                        self.add_local(
                            SegmentKind::Variable,
                            node.source,
                            Value::literal(node.text),
                        );
                    }
                } else if !(is_read && self.bytes(node.text) == b"IFS") {
                    // A function or `eval` sees the value, and after a special builtin it may stay.
                    self.bind(Namespace::Variable, node.text, None);
                    let word = self.assignment_word(node.text, value, node.source);
                    self.memory.stack.push(word);
                }
            }
            next = node.after as usize;
        }
    }

    fn assignment_word(&mut self, name: Span, value: Option<Value>, source: Span) -> Value {
        let value = value.unwrap_or(self.anything());
        self.spend(value.text.len() / 2);
        let tree = &mut self.memory.tree;
        let start = tree.text.len();
        tree.repeat(name);
        tree.text.push(b'=');
        tree.repeat(value.text);
        Value {
            text: tree.since(start),
            source: source.start,
            shape: value.shape.without(Shape::OPERAND),
        }
    }

    /// `name=(…)` as an argument of `declare`.
    fn array_argument(&mut self, index: usize) {
        let node = self.memory.tree.node(index);
        self.assigned_value(index);
        // The elements are not followed, so a harmless stand-in takes their place.
        let elements = Value { shape: Shape::ANY, ..self.number() };
        let word = self.assignment_word(node.text, Some(elements), node.source);
        self.memory.stack.push(word);
    }

    /// The new value in the assignment at `index`; `None` for an array or an element.
    fn assigned_value(&mut self, index: usize) -> Option<Value> {
        let node = self.memory.tree.node(index);
        let mut value = None;
        let (mut next, mut is_scalar) = (index + 1, true);
        while next < node.after as usize {
            let child = self.memory.tree.node(next);
            match child.kind {
                Kind::Array => {}
                Kind::Subscript => _ = self.subscript(next),
                _ => value = Some(self.expand_whole(next)),
            }
            is_scalar &= !matches!(child.kind, Kind::Array | Kind::Subscript);
            next = if child.kind == Kind::Array { next + 1 } else { child.after as usize };
        }
        self.lasting.has_arrays |= !is_scalar;
        let value = value.filter(|_| is_scalar)?;
        if !node.flags.has(Flags::APPENDS) {
            return Some(value);
        }
        let old = self.read_variable(node.text, node.source);
        Some(self.concatenate(&[old, value], b""))
    }

    /// The values one after another, with `separator` between them.
    pub(super) fn concatenate(&mut self, values: &[Value], separator: &[u8]) -> Value {
        let start = self.memory.tree.text.len();
        let mut shape = Shape::NONE;
        for (position, value) in values.iter().enumerate() {
            if !self.spend(value.text.len() / 2) {
                return self.anything();
            }
            self.memory.tree.text.extend_from_slice(if position > 0 { separator } else { b"" });
            self.memory.tree.repeat(value.text);
            shape |= value.shape.without(
                Shape::MANY
                    | Shape::FRAGMENT
                    | Shape::FILE_NAME
                    | Shape::OPERAND.when(position > 0),
            );
        }
        Value {
            text: self.memory.tree.since(start),
            source: values.first().map_or(0, |value| value.source),
            shape,
        }
    }

    /// Judges a command, and follows whatever it runs or changes.
    pub(super) fn run(&mut self, call: Call) -> Flow {
        self.spend(call.words.len());
        for position in call.words.take(call.assignments).range() {
            let (name, value) = self.split_assignment(self.memory.words[position]);
            self.change_variable(name, value, call.source);
        }
        let program = self.memory.words[call.argv().start as usize];
        if !program.is_literal() {
            self.unknown_program(call);
            return self.flow;
        }
        let builtin = Builtin::named(self.bytes(program.text), self.scope.dialect);
        let mut exemption = builtin.and_then(|builtin| self.builtin_exemption(builtin, call));
        let may_be_function = !self.memory.functions.is_empty() && self.is_function(call);
        let is_function = may_be_function
            && builtin.is_none()
            && self.binding(Namespace::Function, self.bytes(program.text)).is_some();
        if is_function {
            exemption = Some(Exemption::Function);
        }
        let (entry, launches) = (self.flow, self.memory.launches.len());
        let spelled = self.judge(call, exemption);
        if self.memory.launches.len() > launches {
            self.launch_all(call, launches, spelled, builtin);
        }
        let mut failed = match builtin {
            Some(builtin) => self.builtin(builtin, call, spelled),
            None => self.flow,
        };
        if may_be_function {
            let as_program = self.join(self.flow, failed);
            self.flow = entry;
            self.call_functions(call);
            if !is_function {
                self.merge(as_program);
            }
            failed = self.flow;
        }
        failed
    }

    /// A program that is only partly known may still have a known name: `"$dir/git" push`.
    fn unknown_program(&mut self, call: Call) {
        self.unreadable(Flaw::UnknownProgram, call.source);
        let word = self.word(self.memory.words[call.argv().start as usize]);
        let launches = self.memory.launches.len();
        if word.suffix().contains(&b'/') {
            self.judge(call, None);
            self.launch_all(call, launches, 0, None);
        }
        self.flow = self.flow.without_variables();
    }

    /// The name in a `NAME=value` or `NAME+=value` word, and its value if that is all of it.
    pub(super) fn split_assignment(&self, word: Value) -> (Span, Option<Value>) {
        let prefix = self.word(word).prefix();
        let len = prefix.iter().take_while(|&&byte| byte != b'=').count();
        if prefix[..len].ends_with(b"+") {
            return (word.text.take(len - 1), None);
        }
        let value = word.skip(len + 1);
        let shape = self.word(word).part(self.bytes(value.text)).shape.without(Shape::MANY);
        (word.text.take(len), Some(Value { shape, ..value }))
    }
}
