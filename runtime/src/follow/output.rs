//! What a pipe or a substitution carries, as far as the judge knows what a command prints.

use std::ops::Range;

use super::{
    Follower, Input,
    echo::echoed,
    parse::{Join, Kind, Redirect},
    state::Stage,
};
use crate::{
    step::{ChangeKind, Feed, Filling, Folders, Judge, Mark, Printed, Site, Stdin},
    word::{Shape, Span, Value},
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
    #[inline(never)]
    pub(super) fn feed(&mut self) -> Feed {
        let stage = match self.scope.input {
            Input::Text(text) => return Feed::Text(text),
            Input::File(file) => return Feed::File(file),
            Input::Piped(position) => self.memory.stages[position as usize],
            Input::Host | Input::Script | Input::Unknown => return Feed::Unknown,
        };
        match self.output_of(stage.words, stage.feed) {
            output @ Feed::Output(_) => output,
            Feed::File(_) if stage.folders != self.folders() => Feed::Unknown,
            _ if self.has_other_input(stage.command).is_none() => Feed::Unknown,
            output => output,
        }
    }

    /// All that a command prints, if it is fed `input`.
    #[inline]
    fn output_of(&mut self, words: Span<Value>, input: Feed) -> Feed {
        let Some((&program, arguments)) = words.of(&self.sheet.words).split_first() else {
            return Feed::Unknown;
        };
        let name = self.sheet.word(program).known();
        if !matches!(name, Some(b"cat" | b"echo" | b"printf"))
            || self.definitions(program.text).next().is_some()
        {
            return Feed::Output(words);
        }
        match (name, arguments) {
            (Some(b"cat"), []) => input,
            (Some(b"cat"), &[file]) if !self.sheet.word(file).may_start_with(b'-') => {
                Feed::File(file)
            }
            (Some(b"cat"), _) => Feed::Unknown,
            _ => Feed::Text(echoed(self.sheet, words, self.scope.dialect)),
        }
    }

    /// Says what the simple command at `index` puts into the file that it has `opened`.
    #[inline(never)]
    pub(super) fn note_filling(&mut self, index: usize, argv: Span<Value>, opened: Range<usize>) {
        let (tree, mut outputs, mut next) = (&self.memory.tree, 0, index + 1);
        while next < tree.after(index) {
            outputs += match (tree.nodes[next].kind, tree.nodes[next].descriptor) {
                (Kind::Redirect(Redirect::Write | Redirect::Append), 1) => 1,
                (Kind::Redirect(_), 0) | (Kind::Literal, _) => 0,
                (Kind::Redirect(_), _) => 2,
                _ => 0,
            };
            next = tree.after(next);
        }
        let input = self.feed();
        let content = match self.output_of(argv, input) {
            output @ Feed::Output(_) => output,
            output if outputs == 1 => output,
            _ => Feed::Unknown,
        };
        let (folders, is_sure) = (self.folders(), !self.scope.may_be_skipped && opened.len() == 1);
        for change in &mut self.sheet.changes[opened] {
            if let ChangeKind::Fill(filling) = &mut change.kind {
                *filling = Filling { content, folders, is_sure, ..*filling };
            }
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

    /// What `a || b` gives, if each prints a revision or nothing.
    fn any_revision(&mut self, list: usize, first: usize) -> Option<Value> {
        let (mut next, end, mut revision) = (list + 1, self.memory.tree.after(list), None);
        for position in first..self.memory.stages.len() {
            if self.memory.stages[position].command == next {
                let is_or = self.memory.tree.nodes[next].join == Join::Or;
                next = self.memory.tree.after(next);
                let printed = self.carried(Input::Piped(position as u32));
                revision = Some(
                    (printed.shape.has(Shape::HASH) && (is_or || next == end))
                        .then_some(printed)?,
                );
            }
        }
        revision.filter(|_| next == end)
    }

    /// What the substitution at `index` gives, whose stages start at `first`.
    pub(super) fn substituted(&mut self, index: usize, first: usize) -> Value {
        let (tree, list) = (&self.memory.tree, index + 1);
        let mut last = list + 1;
        if last >= tree.after(index) {
            return self.sheet.anything();
        }
        if tree.nodes[last].join == Join::Or {
            return self.any_revision(list, first).unwrap_or(self.sheet.anything());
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
