//! What a pipe or a substitution carries, as far as the judge knows what a command prints.

use super::{
    Follower, Input,
    parse::{Join, Kind, Redirect},
    state::Stage,
};
use crate::{
    step::{Feed, Folders, Judge, Mark, Printed, Site, Stdin},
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
        let feed = std::mem::take(&mut self.sheet.feed);
        self.memory.stages.push(Stage { command, words, folders, input, feed });
        Input::Piped(self.memory.stages.len() as u32 - 1)
    }

    /// All that the current input holds.
    #[cold]
    pub(super) fn feed(&mut self) -> Feed {
        let stage = match self.scope.input {
            Input::Text(text) => return Feed::Text(text),
            Input::File(file) => return Feed::File(file),
            Input::Piped(position) => self.memory.stages[position as usize],
            Input::Host | Input::Script | Input::Unknown => return Feed::Unknown,
        };
        let words = stage.words.of(&self.sheet.words).to_vec();
        let is_plain =
            self.has_other_input(stage.command).is_some() && self.memory.functions.is_empty();
        let Some((program, arguments)) = words.split_first().filter(|_| is_plain) else {
            return Feed::Unknown;
        };
        let has_option =
            arguments.first().is_some_and(|it| self.sheet.word(*it).may_start_with(b'-'));
        match (self.sheet.word(*program).known(), arguments) {
            (Some(b"cat"), []) => stage.feed,
            (Some(b"cat"), &[file]) if !has_option && stage.folders == self.folders() => {
                Feed::File(file)
            }
            (Some(name @ (b"echo" | b"printf")), _) => {
                let is_formatted = name == b"printf" || has_option;
                let (text, gap) = (self.sheet.concatenate(arguments, b" "), self.sheet.anything());
                let is_exact = !is_formatted && !self.sheet.bytes(text.text).contains(&b'\\');
                Feed::Text(if is_exact {
                    text
                } else {
                    self.sheet.concatenate(&[gap, text, gap], b"")
                })
            }
            _ => Feed::Unknown,
        }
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
