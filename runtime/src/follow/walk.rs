//! Control flow. Each step leaves the flow after success in `self.flow`, and
//! returns the flow after failure, so that `cd x && rm y` knows where `y` is.

use super::{
    Follower, Input, Scope,
    flow::{Flow, Namespace},
};
use crate::{
    SegmentKind,
    follow::parse::{Flags, Join, Kind, Parser, Reading},
    step::Dialect,
    step::Judge,
    word::{Shape, Span, Value},
};

impl<J: Judge> Follower<'_, J> {
    /// Parses `text`, and gives its node.
    pub(super) fn parse(&mut self, text: Span, reading: Reading) -> Option<usize> {
        if !self.sheet.spend(text.len() / 4) {
            return None;
        }
        let node = self.memory.tree.nodes.len();
        let flaw = Parser::parse(
            &mut self.memory.tree,
            &mut self.sheet.text,
            text,
            reading,
            self.scope.dialect,
            self.depth,
        );
        self.sheet.spend(2 * (self.memory.tree.nodes.len() - node));
        if let Some((flaw, source)) = flaw {
            self.unreadable(flaw, source);
        }
        Some(node)
    }

    /// Follows `text` as a script of the current shell.
    pub(super) fn script(&mut self, text: Span) -> Flow {
        let Some(list) = self.parse(text, Reading::Script) else { return self.flow };
        let outer = std::mem::replace(&mut self.aborts, Flow::DEAD);
        let failed =
            self.nested(text, |follower| follower.commands(list, true)).unwrap_or(self.flow);
        let aborts = std::mem::replace(&mut self.aborts, outer);
        self.aborts = self.join(outer, aborts);
        self.join(failed, aborts)
    }

    pub(super) fn list(&mut self, list: usize) -> Flow {
        let source = self.memory.tree.node(list).source;
        self.nested(source, |follower| follower.commands(list, false)).unwrap_or(self.flow)
    }

    /// Follows a list whose status is tested.
    pub(super) fn condition(&mut self, list: usize) -> Flow {
        let is_tested = std::mem::replace(&mut self.scope.is_tested, true);
        let failed = self.list(list);
        self.scope.is_tested = is_tested;
        failed
    }

    /// Follows a list whose status does not matter.
    pub(super) fn body(&mut self, list: usize) {
        let failed = self.list(list);
        self.merge(failed);
    }

    /// Runs `step` in a subshell: nothing that it changes lasts.
    #[inline]
    pub(super) fn subshell<T>(&mut self, step: impl FnOnce(&mut Self) -> T) -> T {
        let saved = (self.flow, self.jumps, self.aborts);
        let result = step(self);
        (self.flow, self.jumps, self.aborts) = saved;
        result
    }

    fn commands(&mut self, list: usize, is_script: bool) -> Flow {
        let (mut next, end) = (list + 1, self.memory.tree.after(list));
        let (mut failed, may_be_skipped) = (self.flow, self.scope.may_be_skipped);
        while next < end && self.sheet.fuel > 0 {
            self.merge(failed);
            let entry = self.flow;
            let mut join;
            self.scope.may_be_skipped = may_be_skipped || !is_script;
            (failed, join) = self.pipeline(&mut next, end);
            self.scope.may_be_skipped |=
                join == Join::Or || join == Join::And && !self.ends_by_and(next, end);
            while matches!(join, Join::And | Join::Or) && next < end {
                let (earlier_ok, earlier_failed, operator) = (self.flow, failed, join);
                if operator == Join::Or {
                    self.flow = earlier_failed;
                }
                (failed, join) = self.pipeline(&mut next, end);
                if operator == Join::Or {
                    self.merge(earlier_ok);
                } else {
                    failed = self.join(earlier_failed, failed);
                }
            }
            if join == Join::Background {
                // zsh runs all but the last command of `a && b &` in the shell itself.
                self.flow = if self.scope.dialect == Dialect::Zsh {
                    self.join(entry, failed)
                } else {
                    entry
                };
                // Until there has been a job, `$!` is empty.
                self.bind(
                    Namespace::Variable,
                    self.sheet.last_job().text,
                    Some(Value { shape: Shape::NUMBER | Shape::JOB, ..self.sheet.number() }),
                );
                failed = self.flow;
            }
            if is_script && join == Join::Newline {
                let aborts = std::mem::replace(&mut self.aborts, Flow::DEAD);
                failed = self.join(failed, aborts);
            }
        }
        self.scope.may_be_skipped = may_be_skipped;
        failed
    }

    /// Whether the commands from `next` to `end` succeed only if all of them run.
    fn ends_by_and(&self, mut next: usize, end: usize) -> bool {
        let tree = &self.memory.tree;
        while next < end && matches!(tree.nodes[next].join, Join::And | Join::Pipe) {
            next = tree.after(next);
        }
        next >= end || tree.after(next) == end
    }

    /// Follows the pipeline at `next`, and gives what joins it to the one after.
    #[inline(always)]
    fn pipeline(&mut self, next: &mut usize, end: usize) -> (Flow, Join) {
        let (entry, Scope { input, is_tested, is_output_taken, .. }) = (self.flow, self.scope);
        let is_negated = self.memory.tree.nodes[*next].flags.has(Flags::NEGATED);
        let (mut is_piped, start) = (false, self.judge.mark());
        loop {
            let (command, join) = (*next, self.memory.tree.nodes[*next].join);
            *next = self.memory.tree.after(command);
            let (first, fed) = (self.judge.mark(), self.scope.input);
            self.scope.is_tested |= is_negated || matches!(join, Join::And | Join::Or | Join::Pipe);
            self.scope.is_output_taken = is_output_taken || join == Join::Pipe;
            let mut failed = self.command(command);
            self.judge.end_stage(self.sheet, start, first);
            if self.scope.is_output_taken || join == Join::Pipe {
                self.scope.input = self.note_stage(command, first, fed, entry.folders);
            }
            if join == Join::Pipe && *next < end {
                (self.flow, is_piped) = (entry, true);
                continue;
            }
            (self.scope.input, self.scope.is_tested, self.scope.is_output_taken) =
                (input, is_tested, is_output_taken);
            if is_piped {
                // The last stage runs in a subshell in bash, and in the shell itself in zsh.
                self.merge(failed);
                self.merge(entry);
                failed = self.flow;
            }
            if is_negated {
                std::mem::swap(&mut self.flow, &mut failed);
            }
            return (failed, join);
        }
    }

    #[inline(always)]
    pub(super) fn command(&mut self, index: usize) -> Flow {
        if self.flow.is_dead && self.is_in_found() {
            self.flow
        } else if self.memory.tree.nodes[index].kind == Kind::Simple {
            self.simple(index)
        } else {
            self.compound(index)
        }
    }

    #[inline(never)]
    fn compound(&mut self, index: usize) -> Flow {
        let node = self.memory.tree.node(index);
        let input = self.scope.input;
        let is_redirected = node.flags.has(Flags::REDIRECTED);
        if is_redirected {
            self.redirections(index);
            self.hide_input();
        }
        let entry = self.flow;
        let failed = match node.kind {
            Kind::Group => self.list(index + 1),
            Kind::If => self.branches(index),
            _ => {
                match node.kind {
                    Kind::Subshell => self.subshell(|follower| follower.body(index + 1)),
                    Kind::While => self.while_loop(index),
                    Kind::For => self.for_loop(index),
                    Kind::ArithmeticFor => self.arithmetic_loop(index),
                    Kind::Case => self.case(index),
                    Kind::Function => self.define_function(index),
                    _ => self.test(index),
                }
                self.flow
            }
        };
        self.scope.input = input;
        // A redirection that fails skips the command.
        if is_redirected { self.join(failed, entry) } else { failed }
    }

    /// The child of `parent` at `index`, unless it is past the end or a redirection.
    pub(super) fn child(&self, parent: usize, index: usize) -> Option<usize> {
        let tree = &self.memory.tree;
        (index < tree.after(parent) && !matches!(tree.nodes[index].kind, Kind::Redirect(_)))
            .then_some(index)
    }

    pub(super) fn sibling(&self, parent: usize, child: usize) -> Option<usize> {
        self.child(parent, self.memory.tree.after(child))
    }

    fn branches(&mut self, index: usize) -> Flow {
        let mut ends = Flow::DEAD;
        let mut next = self.child(index, index + 1);
        while let Some(list) = next {
            let Some(branch) = self.sibling(index, list) else {
                self.body(list);
                break;
            };
            let failed = self.condition(list);
            self.body(branch);
            ends = self.join(ends, self.flow);
            self.flow = failed;
            next = self.sibling(index, branch);
        }
        self.merge(ends);
        self.flow
    }

    fn case(&mut self, index: usize) {
        let falls_through = self.memory.tree.node(index).flags.has(Flags::FALLS_THROUGH);
        let mut ends = Flow::DEAD;
        let mut next = self.child(index, index + 1);
        // Whether the patterns since the last branch match, where that is known.
        let (mut word, mut matches) = (None, Some(false));
        while let Some(child) = next {
            if self.memory.tree.node(child).kind == Kind::List {
                let (entry, known) = (self.flow, matches.replace(false).filter(|_| !falls_through));
                if known != Some(false) {
                    self.body(child);
                    ends = self.join(ends, self.flow);
                }
                self.flow = if falls_through { self.join(entry, ends) } else { entry };
                self.flow.is_dead |= known == Some(true);
            } else {
                let entry = self.flow;
                let value = self.expand_whole(child);
                self.merge(entry);
                match word.map(|word| self.case_result(word, value)) {
                    None => word = Some(value),
                    Some(Some(false)) => {}
                    Some(result) => matches = matches.filter(|&it| it).or(result),
                }
            }
            next = self.sibling(index, child);
        }
        self.merge(ends);
    }

    /// `[[ ]]` and `(( ))`, which run no program.
    fn test(&mut self, index: usize) {
        let node = self.memory.tree.node(index);
        let mut next = self.child(index, index + 1);
        while let Some(child) = next {
            let (entry, word) = (self.flow, self.memory.tree.node(child));
            let value = self.expand_whole(child);
            if word.kind == Kind::Arithmetic || word.flags.has(Flags::NUMERIC) {
                self.arithmetic(value, word.source);
            } else if word.flags.has(Flags::VARIABLE) {
                self.variable_name(value, word.source);
            }
            if node.kind == Kind::Condition {
                self.merge(entry);
            }
            next = self.sibling(index, child);
        }
        self.add_local(SegmentKind::Command, node.source, Value::literal(node.source.take(2)));
    }

    /// Several commands share the input now, so none is known to get all of it.
    pub(super) fn hide_input(&mut self) {
        if let Input::Text(_) = self.scope.input {
            self.scope.input = Input::Unknown;
        }
    }
}
