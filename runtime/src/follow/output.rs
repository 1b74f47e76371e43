//! What a pipe or a substitution carries, as far as the judge knows what a command prints.

use super::{
    Follower, Input,
    parse::{Join, Kind, Redirect},
    state::Stage,
};
use crate::{
    step::{Folders, Judge, Mark, Printed, Site, Stdin},
    word::Value,
};

/// Through more filters than this, a pipe carries anything.
const MAX_FILTERS: usize = 16;

impl<J: Judge> Follower<'_, J> {
    /// Notes the node `command`, whose steps start at `first`. Gives the input of what it is piped to.
    #[inline]
    pub(super) fn note_stage(
        &mut self,
        command: usize,
        first: Mark,
        input: Input,
        folders: Folders,
    ) -> Input {
        let is_simple = self.memory.tree.nodes[command].kind == Kind::Simple;
        let Some(words) = is_simple.then(|| self.judge.only_command_since(first)).flatten() else {
            return Input::Unknown;
        };
        let folders = if self.lasting.folder_unknown { Folders::UNKNOWN } else { folders };
        self.memory.stages.push(Stage { command, words, folders, input });
        Input::Piped(self.memory.stages.len() as u32 - 1)
    }

    /// A word, or each line, of `input`.
    pub(super) fn carried(&mut self, mut input: Input) -> Value {
        for _ in 0..MAX_FILTERS {
            let Input::Piped(position) = input else { break };
            let stage = self.memory.stages[position as usize];
            let Some(is_redirected) = self.has_other_input(stage.command) else { break };
            let fed = if stage.input == Input::Host && !is_redirected {
                Stdin::Host
            } else {
                Stdin::Redirected
            };
            let site = Site { folders: stage.folders, input: fed, ..self.site(self.scope.origin) };
            match self.judge.printed(self.sheet, stage.words, &site) {
                Some(Printed::Word(word)) => return word,
                Some(Printed::Input) if !is_redirected => input = stage.input,
                _ => break,
            }
        }
        self.sheet.anything()
    }

    /// Whether a simple command's input is redirected. `None` if its output is, or is joined by its errors.
    fn has_other_input(&self, command: usize) -> Option<bool> {
        let (tree, mut has_input, mut next) = (&self.memory.tree, false, command + 1);
        while next < tree.after(command) {
            match (tree.nodes[next].kind, tree.nodes[next].descriptor) {
                (Kind::Redirect(Redirect::Write | Redirect::Append), 2) => {}
                (Kind::Redirect(_), 0) => has_input = true,
                (Kind::Redirect(_), _) => return None,
                _ => {}
            }
            next = tree.after(next);
        }
        Some(has_input)
    }

    /// What the substitution at `index` gives, whose stages start at `first`.
    pub(super) fn substituted(&mut self, index: usize, first: usize) -> Value {
        let (tree, list) = (&self.memory.tree, index + 1);
        let mut last = list + 1;
        if last >= tree.after(index) {
            return self.sheet.anything();
        }
        while tree.after(last) < tree.after(list) && tree.nodes[last].join == Join::Pipe {
            last = tree.after(last);
        }
        let is_all =
            tree.after(last) == tree.after(list) && tree.nodes[last].join != Join::Background;
        let is_latest =
            is_all && self.memory.stages[first..].last().is_some_and(|stage| stage.command == last);
        let position = self.memory.stages.len().saturating_sub(1) as u32;
        self.carried(if is_latest { Input::Piped(position) } else { Input::Unknown })
    }
}
