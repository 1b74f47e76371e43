//! Loops. A body is followed again until it stops changing what is known.

use super::{Input, Walker, flow::Flow, variables::Reach};
use crate::{
    Flaw,
    shell::{Flags, Kind},
    word::{Shape, Span, Value},
};

/// How many bytes of loop bodies are followed once for each item. After that, one pass stands for
/// all the items of a loop.
pub(super) const MAX_UNROLLED_BYTES: usize = 8 << 20;
const MAX_UNROLLED_FOR_NUMBERS: usize = 64 << 10;
const BYTES_PER_PASS: usize = 64;
const FUEL_PER_UNROLLED_BYTE: usize = 8;

impl Walker<'_> {
    /// Runs `step`, and gives the flows at the `break`, `continue` and `return` in it.
    pub(super) fn catching_jumps(&mut self, step: impl FnOnce(&mut Self)) -> Flow {
        let outer = std::mem::replace(&mut self.jumps, Flow::DEAD);
        step(self);
        let jumps = self.jumps;
        // `break 2` and `return` go further out.
        self.jumps = self.join(outer, jumps);
        jumps
    }

    /// Follows `pass` any number of times, none included. It gives the flow at which the loop can end.
    fn repeat(&mut self, mut pass: impl FnMut(&mut Self) -> Flow) {
        let mut earlier = self.memory.segments.len();
        loop {
            let (entry, lasting) = (self.flow, (self.lasting, self.memory.functions.len()));
            let first = self.memory.segments.len();
            let mut end = entry;
            let jumps = self.catching_jumps(|walker| end = pass(walker));
            self.merge(jumps);
            earlier = self.fold_pass(earlier, first);
            self.flow = self.widen(entry, self.flow);
            if self.flow == entry && lasting == (self.lasting, self.memory.functions.len())
                || self.fuel == 0
            {
                self.flow = self.join(end, jumps);
                return;
            }
        }
    }

    /// If the segments from `first` on repeat those from `earlier`, keeps the stricter of each pair.
    /// Gives where the latest pass now starts.
    fn fold_pass(&mut self, earlier: usize, first: usize) -> usize {
        let segments = &mut self.memory.segments;
        let (old, new) = segments[earlier..].split_at_mut(first - earlier);
        if old.len() != new.len()
            || old.iter().zip(&*new).any(|(a, b)| (a.kind, a.source) != (b.kind, b.source))
        {
            return first;
        }
        for (old, new) in old.iter_mut().zip(new) {
            let effect = old.effect.max(new.effect);
            if (new.decision, new.human_only) >= (old.decision, old.human_only) {
                *old = *new;
            }
            old.effect = effect;
        }
        segments.truncate(first);
        earlier
    }

    pub(super) fn while_loop(&mut self, index: usize) {
        let is_until = self.memory.tree.node(index + 1).flags.has(Flags::NEGATED);
        self.repeat(|walker| {
            let mut failed = walker.list(index + 1);
            if is_until {
                std::mem::swap(&mut walker.flow, &mut failed);
            }
            if let Some(body) = walker.sibling(index, index + 1) {
                walker.body(body);
            }
            failed
        });
    }

    pub(super) fn arithmetic_loop(&mut self, index: usize) {
        let condition = self.memory.tree.after(index + 1);
        let step = self.memory.tree.after(condition);
        self.calculate(index + 1);
        self.repeat(|walker| {
            walker.calculate(condition);
            let end = walker.flow;
            if let Some(body) = walker.sibling(index, step) {
                let jumps = walker.catching_jumps(|walker| walker.body(body));
                walker.merge(jumps);
            }
            walker.calculate(step);
            end
        });
        // An error in any expression ends the loop there.
        self.merge(self.aborts);
    }

    pub(super) fn for_loop(&mut self, index: usize) {
        let node = self.memory.tree.node(index);
        let base = self.memory.stack.len();
        let mut next = self.child(index, index + 1);
        while let Some(word) = next.filter(|&child| self.memory.tree.node(child).kind != Kind::List)
        {
            self.expand(word);
            next = self.sibling(index, word);
        }
        let is_select = node.flags.has(Flags::SELECT);
        if is_select && self.scope.input == Input::Script {
            self.unreadable(Flaw::ReadsOwnScript, node.source);
        }
        match self.arguments().filter(|_| !is_select) {
            Some(words) if node.flags.has(Flags::OVER_ARGUMENTS) => {
                self.memory.stack.extend_from_slice(words.of(&self.memory.words));
            }
            // An empty list runs nothing, but its body is judged like any other branch.
            _ if is_select || self.memory.stack.len() == base => self.push_many(self.anything()),
            _ => {}
        }
        if let Some(body) = next {
            self.items(node.text, base, body);
        }
        self.memory.stack.truncate(base);
    }

    /// Follows `body` for the items on the stack from `base`.
    fn items(&mut self, variable: Span, base: usize, body: usize) {
        let source = self.memory.tree.node(body).source;
        let count = self.memory.stack.len() - base;
        let cost = count.saturating_sub(1).saturating_mul(source.len() + BYTES_PER_PASS);
        // Numbers lose little by being taken together, so they get a small share of the budget.
        let are_numbers = self.memory.stack[base..].iter().all(|&item| self.word(item).is_number());
        let reserved = if are_numbers { MAX_UNROLLED_BYTES - MAX_UNROLLED_FOR_NUMBERS } else { 0 };
        if cost == 0 || self.unrolling.saturating_sub(reserved) >= cost {
            self.unrolling -= cost;
            self.fuel += if self.fuel > 0 { FUEL_PER_UNROLLED_BYTE * cost } else { 0 };
        } else {
            let mut all = Some(self.memory.stack[base]);
            for position in base + 1..base + count {
                all = all.and_then(|all| self.join_values(all, self.memory.stack[position], true));
            }
            self.memory.stack.truncate(base);
            self.push_many(all.unwrap_or(self.anything()));
        }
        let mut ends = Flow::DEAD;
        for position in base..self.memory.stack.len() {
            let item = self.memory.stack[position];
            let pass = |walker: &mut Self| {
                let entry = walker.flow;
                let value = Value { shape: item.shape.without(Shape::MANY), ..item };
                walker.set_variable(variable, Some(value), Reach::Local, variable);
                walker.body(body);
                entry
            };
            if item.is_many() {
                self.repeat(pass);
            } else {
                let jumps = self.catching_jumps(|walker| _ = pass(walker));
                self.merge(jumps);
                ends = self.join(ends, jumps);
            }
        }
        self.merge(ends);
    }

    fn push_many(&mut self, value: Value) {
        self.memory.stack.push(Value { shape: value.shape | Shape::MANY, ..value });
    }
}
