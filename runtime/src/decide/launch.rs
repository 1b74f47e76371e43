//! Following what a launcher runs.

use super::{
    Input, Scope, Walker,
    builtins::Builtin,
    command::{Call, Caller},
    flow::Flow,
};
use crate::{
    Flaw, SegmentKind,
    matcher::{Launch, Launched},
    shell::Dialect,
    word::{ANY, NUMBER, Shape, Span, Value},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Pending {
    pub launch: Launch,
    pub folders: Span,
}

impl Walker<'_> {
    /// Follows the launches queued from `first` on. An allow spells `spelled` words of `call`.
    pub(super) fn launch_all(
        &mut self,
        call: Call,
        first: usize,
        spelled: usize,
        builtin: Option<Builtin>,
    ) {
        let (scope, entry) = (self.scope, self.flow);
        let stays_in_shell = matches!(builtin, Some(Builtin::Prefix | Builtin::Source))
            && call.by != Caller::Program;
        let mut ends = entry;
        for position in first..self.memory.launches.len() {
            let Pending { launch, folders } = self.memory.launches[position];
            self.scope = Scope {
                launcher: Some(self.memory.words[call.argv().start as usize]),
                origin: self.locate(call.source),
                ..scope
            };
            self.flow = entry;
            self.memory.flows.has_moved |= folders != entry.folders;
            self.flow.folders = folders;
            let by = match (stays_in_shell, scope.dialect) {
                // zsh's `exec` and `noglob` call functions.
                (_, Dialect::Zsh)
                    if builtin.is_some()
                        && self
                            .scope
                            .launcher
                            .is_some_and(|name| !self.word(name).is(b"command")) =>
                {
                    Caller::Shell
                }
                (true, _) => Caller::Builtin,
                (false, _) => Caller::Program,
            };
            self.nested(call.source, |walker| walker.launch(call, launch, spelled, by));
            if stays_in_shell {
                ends = self.join(ends, self.flow);
            }
        }
        self.memory.launches.truncate(first);
        (self.scope, self.flow) = (scope, ends);
    }

    fn launch(&mut self, call: Call, launch: Launch, spelled: usize, by: Caller) {
        let argv = call.argv();
        let absolute =
            |words: Span| Span { start: argv.start + words.start, end: argv.start + words.end };
        let is_covered = spelled > launch.word || spelled >= launch.covered_from;
        let mut assignments = 0;
        let (relative, words) = match launch.what {
            Launched::Unreadable(flaw) => return self.unreadable(flaw, call.source),
            Launched::Script(script, dialect, arguments) => {
                return self.new_shell(
                    script,
                    dialect,
                    Some(absolute(arguments)),
                    is_covered,
                    call,
                );
            }
            Launched::Joined(words) => {
                let script = self.join_words(absolute(words));
                return self.new_shell(script, Dialect::Sh, None, is_covered, call);
            }
            Launched::AnyInput if self.scope.input == Input::Host => return,
            Launched::AnyInput => {
                return self.launch(
                    call,
                    Launch { what: Launched::Input(Dialect::Sh), ..launch },
                    spelled,
                    by,
                );
            }
            Launched::Input(dialect) => {
                let Input::Text(script) = self.scope.input else {
                    return self.unreadable(Flaw::UnknownScript, call.source);
                };
                // `source /dev/stdin` reads all of it first, and may change anything.
                (self.scope.input, self.scope.is_fed) = (Input::Script, true);
                self.new_shell(script, dialect, None, spelled >= launch.covered_from, call);
                self.flow = Flow::UNKNOWN;
                return;
            }
            Launched::Command(words) => (words, absolute(words)),
            Launched::WithAssignments(words) => {
                let is_assignment =
                    |word: &&Value| self.word(**word).prefix().contains(&b'=') && !word.is_many();
                assignments =
                    absolute(words).of(&self.memory.words).iter().take_while(is_assignment).count();
                (words, absolute(words))
            }
            Launched::ScriptFile(words) => (words, self.script_file(absolute(words))),
            Launched::WithInput(words, placeholder, appends) => {
                let input = self.piped_word();
                self.scope.input = Input::Unknown;
                (words, self.with_input(absolute(words), placeholder, appends, input))
            }
            Launched::PerFile(words, folder) => (words, self.per_file(absolute(words), folder)),
        };
        if words.len() <= assignments {
            // `env A=1` prints the environment, which takes an allow for `env` itself.
            if spelled == 0 {
                let segment = self.segment(SegmentKind::Command, call.source, call.words);
                self.add(segment);
            }
            return;
        }
        let start = self.memory.words[argv.start as usize + relative.start as usize].source;
        let source = Span {
            start: if call.source.range().contains(&(start as usize)) {
                start
            } else {
                call.source.start
            },
            ..call.source
        };
        let covered = usize::from(spelled >= launch.covered_from && assignments == 0);
        let spelled = spelled.saturating_sub(relative.start as usize).max(covered);
        let failed = self.run(Call { words, assignments, source, spelled, by });
        self.merge(failed);
    }

    /// The words as one script.
    pub(super) fn join_words(&mut self, words: Span) -> Value {
        match *words.of(&self.memory.words) {
            [word] => word,
            ref words => {
                let words = words.to_vec();
                self.concatenate(&words, b" ")
            }
        }
    }

    /// Follows `script` in a shell of its own, whose `$0`, `$1`… are `arguments`.
    fn new_shell(
        &mut self,
        script: Value,
        dialect: Dialect,
        arguments: Option<Span>,
        is_covered: bool,
        call: Call,
    ) {
        let is_sure =
            |words: &Span| !words.take(1).of(&self.memory.words).iter().any(|word| word.is_many());
        let arguments = arguments.filter(is_sure).map(|words| words.skip(1));
        self.scope = Scope {
            dialect,
            arguments,
            in_function: false,
            is_spelled: self.scope.is_spelled || is_covered,
            ..self.scope
        };
        self.flow = self.flow.without_variables();
        self.hide_input();
        self.subshell(|walker| walker.code(script, call.source));
    }

    /// Follows text that is run as a script of the current shell.
    pub(super) fn code(&mut self, script: Value, source: Span) -> Flow {
        self.memory.scripts.push(script.text);
        if script.is_literal() {
            return self.script(script.text);
        }
        self.unreadable(Flaw::UnknownScript, source);
        if script.text.len() == 1 || !self.spend(script.text.len()) {
            return self.flow;
        }
        // What is known of it may still be restricted. A wildcard stands in for the rest.
        let tree = &mut self.memory.tree;
        let start = tree.text.len();
        tree.repeat(script.text);
        tree.text[start..]
            .iter_mut()
            .filter(|byte| matches!(**byte, ANY | NUMBER))
            .for_each(|byte| *byte = b'*');
        let text = tree.since(start);
        self.script(text)
    }

    /// A script is a file in the working folder, even when its name has no slash.
    fn script_file(&mut self, words: Span) -> Span {
        let file = self.memory.words[words.start as usize];
        if self.bytes(file.text).contains(&b'/') {
            return words;
        }
        let text = self.concatenate(&[self.constant(13..14, Shape::NONE), file], b"/").text;
        let start = self.memory.words.len();
        self.memory.words.push(Value { text, ..file });
        self.memory.words.extend_from_within(words.skip(1).range());
        Span::new(start, self.memory.words.len())
    }

    /// A word from standard input. The name of a file, like a wildcard's match, is no undeclared option.
    fn piped_word(&mut self) -> Value {
        let Input::Piped(words) = self.scope.input else { return self.anything() };
        let prints_names = (0..self.layers.len()).any(|layer| {
            let mut matcher = self.matcher(layer, words, Span::default());
            let (tables, name) =
                (matcher.tables, matcher.words.first().copied().unwrap_or_default());
            matcher.begin(
                tables.get(tables.find(tables.root.programs, &name.key(matcher.text))).syntax,
            );
            matcher.prints_names()
        });
        Value { shape: Shape::ANY | Shape::FILE_NAME.when(prints_names), ..self.anything() }
    }

    fn with_input(
        &mut self,
        words: Span,
        placeholder: Option<Value>,
        appends: bool,
        input: Value,
    ) -> Span {
        let start = self.memory.words.len();
        match placeholder {
            Some(mark) if mark.is_literal() => {
                let mark =
                    if mark.text.is_empty() { self.constant(14..16, Shape::NONE) } else { mark };
                self.replace_all(words, mark.text, input);
            }
            Some(_) => self.memory.words.push(self.anything()),
            None => self.memory.words.extend_from_within(words.range()),
        }
        if appends {
            self.memory.words.push(Value { shape: input.shape | Shape::MANY, ..input });
        }
        Span::new(start, self.memory.words.len())
    }

    fn per_file(&mut self, words: Span, folder: Option<Value>) -> Span {
        let found = match folder {
            Some(folder) => self.concatenate(&[folder, self.anything()], b""),
            None => Value { shape: Shape::ANY | Shape::OPERAND, ..self.anything() },
        };
        let start = self.memory.words.len();
        self.replace_all(words, self.constant(14..16, Shape::NONE).text, found);
        // Before `+`, the last word stands for many files.
        if let Some(last) =
            self.memory.words[start..].last_mut().filter(|last| last.text == found.text)
        {
            last.shape |= Shape::MANY;
        }
        Span::new(start, self.memory.words.len())
    }

    /// Copies `words`, with `value` for each `mark` in them.
    fn replace_all(&mut self, words: Span, mark: Span, value: Value) {
        for position in words.range() {
            let word = self.memory.words[position];
            let (text, mark) = (self.bytes(word.text), self.bytes(mark));
            if text.len() < mark.len() {
                self.memory.words.push(word);
                continue;
            }
            let replaced =
                match (memchr::memmem::find(text, mark), memchr::memmem::rfind(text, mark)) {
                    _ if text == mark => Value { source: word.source, ..value },
                    (Some(first), Some(last)) => {
                        let (before, after) = (
                            Value { text: word.text.take(first), ..word },
                            word.skip(last + mark.len()),
                        );
                        let middle = if first == last { value } else { self.anything() };
                        self.concatenate(&[before, middle, after], b"")
                    }
                    _ => word,
                };
            self.spend(word.text.len() / 4);
            self.memory.words.push(replaced);
        }
    }
}
