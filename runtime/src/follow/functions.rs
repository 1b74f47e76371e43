//! Code that runs later than it is written: functions, traps and aliases.

use super::{
    Follower, Input, Scope,
    flow::{Flow, Namespace},
};
use crate::{
    Flaw,
    step::Dialect,
    step::{Caller, Invocation, Judge},
    tables::Key,
    word::{Span, Value},
};

/// A shell calls a function whose name starts so, in place of a program that it cannot find.
const NOT_FOUND_HANDLER: &[u8] = b"command_not_found_handle";

#[derive(Clone, Copy, Debug)]
pub(super) struct Function {
    pub name: Span,
    /// The definition before this one whose name has the same hash.
    earlier: Option<usize>,
    body: usize,
    scope: Scope,
    is_running: bool,
    /// It has been followed with the arguments of a call.
    is_called: bool,
}

/// A script that may run at any later time.
#[derive(Clone, Copy, Debug)]
pub(super) struct Trap {
    pub script: Value,
    pub scope: Scope,
    /// The flow where it is set, and how many assignments there have been by then.
    pub set_at: Option<(Flow, usize)>,
}

impl<J: Judge> Follower<'_, J> {
    pub(super) fn define_function(&mut self, index: usize) {
        let node = self.memory.tree.node(index);
        let Some(body) = self.child(index, index + 1) else { return };
        let text = |body: usize| self.sheet.bytes(self.memory.tree.node(body).source);
        let is_same = |function: &Function| {
            self.memory.tree.node(function.body).source == self.memory.tree.node(body).source
                && function.scope.dialect == self.scope.dialect
                || self.sheet.bytes(function.name) == self.sheet.bytes(node.text)
                    && function.scope.dialect == self.scope.dialect
                    && !text(body).contains(&b'<')
                    && text(function.body) == text(body)
        };
        let (count, is_new) = (
            self.definitions(node.text).count(),
            !self.definitions(node.text).any(|at| is_same(&self.memory.functions[at])),
        );
        if is_new {
            let scope = Scope { in_function: true, arguments: None, ..self.scope };
            let (hash, position) =
                (Key::new(self.sheet.bytes(node.text)).hash, self.memory.functions.len());
            self.memory.functions.push(Function {
                name: node.text,
                earlier: self.memory.latest_functions.insert(hash, position),
                body,
                scope,
                is_running: false,
                is_called: false,
            });
        }
        // These run unasked, between other commands.
        let name = self.sheet.bytes(node.text);
        if self.scope.dialect == Dialect::Zsh
            && (name.starts_with(b"TRAP")
                || matches!(name, b"chpwd" | b"zshexit" | b"precmd" | b"preexec"))
        {
            self.unreadable(Flaw::ChangesShell, node.source);
        }
        self.sheet.spend(count);
        self.bind(Namespace::Function, node.text, Some(Value::default()));
    }

    /// The positions of the functions with this name, latest first.
    pub(super) fn definitions(&self, name: Span) -> impl Iterator<Item = usize> {
        let (name, functions) = (self.sheet.bytes(name), &self.memory.functions);
        let latest = self.memory.latest_functions.get(&Key::new(name).hash).copied();
        std::iter::successors(latest, |&at| functions[at].earlier)
            .filter(move |&at| self.sheet.bytes(functions[at].name) == name)
    }

    pub(super) fn is_function(&self, call: Invocation) -> bool {
        let name = self.sheet.words[call.argv().start as usize].text;
        call.by == Caller::Shell && self.definitions(name).next().is_some()
    }

    /// Follows every definition that the command's name has had.
    pub(super) fn call_functions(&mut self, call: Invocation) {
        let (name, entry) = (self.sheet.words[call.argv().start as usize], self.flow);
        let mut ends = Flow::DEAD;
        for position in Vec::from_iter(self.definitions(name.text)).into_iter().rev() {
            let function = self.memory.functions[position];
            self.flow = entry;
            if function.is_running {
                self.unreadable(Flaw::Recursion, call.source);
            } else {
                let scope = Scope {
                    arguments: Some(call.argv().skip(1)),
                    input: self.scope.input,
                    is_fed: self.scope.is_fed,
                    is_tested: self.scope.is_tested,
                    is_output_taken: self.scope.is_output_taken,
                    may_be_skipped: self.scope.may_be_skipped,
                    in_loop: self.scope.in_loop,
                    launcher: Some(name),
                    ..function.scope
                };
                self.function_body(position, scope);
            }
            ends = self.join(ends, self.flow);
        }
        // Local variables get their old values back.
        self.flow = self.memory.flows.join_variables(self.sheet, entry, ends);
    }

    fn function_body(&mut self, position: usize, scope: Scope) {
        let outer = std::mem::replace(&mut self.scope, scope);
        self.hide_input();
        let function = &mut self.memory.functions[position];
        (function.is_running, function.is_called) = (true, true);
        let (body, shifted) = (function.body, self.shifted());
        if self.is_in_found() {
            self.set_shifted(Some(0));
        }
        let jumps = self.catching_jumps(|follower| {
            let failed = follower.nested(scope.origin, |follower| follower.command(body));
            follower.merge(failed.unwrap_or(follower.flow));
        });
        self.merge(jumps);
        if self.is_in_found() {
            self.set_shifted(shifted);
        }
        self.memory.functions[position].is_running = false;
        self.scope = outer;
    }

    /// Forgets the functions from `first` on, whose shell has ended.
    pub(super) fn drop_functions(&mut self, first: usize) {
        for position in first..self.memory.functions.len() {
            let function = self.memory.functions[position];
            if self.sheet.bytes(function.name).starts_with(NOT_FOUND_HANDLER) {
                self.flow = Flow::UNKNOWN;
                self.function_body(position, function.scope);
            }
        }
        for function in self.memory.functions.drain(first..).rev() {
            let hash = Key::new(self.sheet.bytes(function.name)).hash;
            match function.earlier {
                Some(earlier) => self.memory.latest_functions.insert(hash, earlier),
                None => self.memory.latest_functions.remove(&hash),
            };
        }
    }

    /// Keeps a script for the end. A handler can set itself again, so once is enough.
    pub(super) fn defer(&mut self, trap: Trap) {
        let key = |trap: &Trap| {
            (
                self.sheet.bytes(trap.script.text),
                trap.script.shape,
                trap.scope.dialect,
                trap.scope.is_vouched,
            )
        };
        if !self.memory.traps.iter().any(|other| key(other) == key(&trap)) {
            self.memory.traps.push(trap);
        }
        self.sheet.spend(self.memory.traps.len() / 4);
    }

    /// Follows traps, and functions that something other than a visible call may run.
    #[inline]
    pub(super) fn deferred_code(&mut self) {
        let (mut traps, mut functions) = (0, 0);
        while self.sheet.fuel > 0 {
            self.flow = Flow::UNKNOWN;
            if let Some(&Trap { script, scope, .. }) = self.memory.traps.get(traps) {
                self.scope = Scope { arguments: None, input: Input::Unknown, ..scope };
                self.flow.folders = self.memory.flows.only_folder();
                self.code(script, scope.origin);
                traps += 1;
            } else if let Some(&function) = self.memory.functions.get(functions) {
                // In a shell that outlives this script, it would stand in for an allowed program.
                let name = self.sheet.bytes(function.name);
                // Those of a library, which has many, are followed where they are called.
                if !function.is_called && function.scope.names.is_none()
                    || name.starts_with(NOT_FOUND_HANDLER)
                    || self.judge.knows_program(name)
                {
                    self.function_body(functions, function.scope);
                }
                functions += 1;
            } else {
                return;
            }
        }
    }
}
