//! `cd`, `pushd` and `popd`.

use super::{
    Follower,
    flow::{Flow, Namespace},
};
use crate::{
    step::{Dialect, Folders, Invocation, Judge},
    word::{Span, Value},
};

/// Parts the folders that `pushd` has left. A word holds no such byte.
const SEPARATOR: u8 = 0xfe;

impl<J: Judge> Follower<'_, J> {
    /// Follows `cd` or `pushd`, and gives the flow after its failure.
    pub(super) fn change_folder(&mut self, call: Invocation) -> Flow {
        let (entry, words) = (self.flow, call.argv().of(&self.sheet.words));
        let is_push = self.sheet.bytes(words[0].text) == b"pushd";
        let is_option =
            |word: &&Value| matches!(self.sheet.word(**word).known(), Some(b"-L" | b"--"));
        let options = words[1..].iter().take_while(is_option).count();
        let target = match words[1 + options..] {
            [] if !is_push => Some(self.home()),
            [target] if !matches!(self.sheet.bytes(target.text), [b'-' | b'+', ..]) => Some(target),
            _ => None,
        };
        // In zsh, a user's `auto_pushd` makes every `cd` a `pushd`.
        if is_push || self.scope.dialect == Dialect::Zsh {
            let stack = target.filter(|_| is_push).and_then(|_| self.pushed());
            self.bind(Namespace::Variable, self.sheet.folder_stack(), stack);
        }
        let folders = target
            .map_or(Folders::UNKNOWN, |target| self.sheet.change_folder(self.folders(), target));
        self.arrive(folders, call.source, entry)
    }

    /// The stack with the working folder on top, if that is known.
    fn pushed(&mut self) -> Option<Value> {
        let here = Some(self.working_folder()).filter(|it| it.is_literal())?;
        Some(self.sheet.concatenate(&[self.stack().unwrap_or_default(), here], &[SEPARATOR]))
    }

    fn stack(&self) -> Option<Value> {
        self.binding(Namespace::Variable, self.sheet.bytes(self.sheet.folder_stack()))
            .filter(|it| it.is_literal())
    }

    /// Follows `popd`, and gives the flow after its failure.
    pub(super) fn pop_folder(&mut self, call: Invocation) -> Flow {
        let stack = self.stack().filter(|_| call.argv().len() == 1 && !self.lasting.folder_unknown);
        let top =
            stack.and_then(|it| Some((it, memchr::memrchr(SEPARATOR, self.sheet.bytes(it.text))?)));
        let (entry, rest) = (self.flow, top.map(|(stack, at)| Value::literal(stack.text.take(at))));
        self.bind(Namespace::Variable, self.sheet.folder_stack(), rest);
        let Some((stack, at)) = top else {
            self.flow.folders = Folders::UNKNOWN;
            return self.flow;
        };
        let folders = self.sheet.change_folder(Folders::UNKNOWN, stack.skip(at + 1));
        self.arrive(folders, call.source, entry)
    }

    /// Gives the flow after a failure to get to `folders`, which no run has if that cannot happen or ends
    /// the shell.
    fn arrive(&mut self, folders: Folders, source: Span, mut entry: Flow) -> Flow {
        self.flow.folders = folders;
        let exits = !self.scope.is_tested
            && !self.lasting.variables_unknown
            && self
                .binding(Namespace::Variable, self.sheet.bytes(self.sheet.exit_on_error()))
                .is_some();
        entry.is_dead =
            entry.is_dead || exits || self.judge.can_enter(self.sheet, folders, &self.site(source));
        entry
    }
}
