//! Following what a launcher runs.

use super::{Follower, Input, Scope, builtins::Builtin, flow::Flow, found::NO_NAME};
use crate::{
    Flaw,
    follow::parse::is_plain_option,
    step::{Caller, Dialect, Feed, Invocation, Judge, Launch, Launched, Pending},
    word::{ANY, NUMBER, Shape, Span, Value},
};

impl<J: Judge> Follower<'_, J> {
    /// Follows the launches queued from `first` on. An allow names `vouched` words of `call`.
    pub(super) fn launch_all(
        &mut self,
        call: Invocation,
        first: usize,
        vouched: usize,
        builtin: Option<Builtin>,
    ) {
        let (scope, entry) = (self.scope, self.flow);
        let stays_in_shell =
            matches!(builtin, Some(Builtin::Prefix | Builtin::Source)) && !call.by.is_program();
        let mut ends = entry;
        let is_source = stays_in_shell && matches!(builtin, Some(Builtin::Source));
        for position in first..self.sheet.launches.len() {
            let Pending { launch, folders } = self.sheet.launches[position];
            self.scope = Scope {
                launcher: Some(self.sheet.words[call.argv().start as usize]),
                origin: self.locate(call.source),
                ..scope
            };
            self.flow = entry;
            self.memory.flows.has_moved |= folders != entry.folders;
            self.flow.folders = folders;
            let by = match (stays_in_shell, scope.dialect) {
                _ if is_source => Caller::Source { is_searched: false },
                // zsh's `exec` and `noglob` call functions.
                (_, Dialect::Zsh)
                    if builtin.is_some()
                        && self
                            .scope
                            .launcher
                            .is_some_and(|name| !self.sheet.word(name).is(b"command")) =>
                {
                    Caller::Shell
                }
                (true, _) => Caller::Builtin,
                (false, _) if vouched == 0 => launch.by,
                (false, _) => Caller::Program,
            };
            self.nested(call.source, |follower| follower.launch(call, launch, vouched, by));
            if stays_in_shell && self.sourced.is_none() {
                ends = self.join(ends, self.flow);
            }
        }
        self.sheet.launches.truncate(first);
        (self.scope, self.flow) = (scope, ends);
    }

    fn launch(&mut self, call: Invocation, launch: Launch, vouched: usize, mut by: Caller) {
        let argv = call.argv();
        let absolute =
            |words: Span<Value>| argv.take(words.end as usize).skip(words.start as usize);
        let is_covered = vouched > launch.word || vouched >= launch.covered_from;
        let mut assignments = 0;
        let (relative, words) = match launch.what {
            Launched::Unreadable(flaw) => return self.unreadable(flaw, call.source),
            Launched::ShellOption(name) if is_plain_option(self.sheet.word(name)) => return,
            Launched::ShellOption(_) => return self.unreadable(Flaw::ChangesShell, call.source),
            Launched::Script(script, dialect, arguments) => {
                return self.new_shell(
                    script,
                    dialect,
                    Some(absolute(arguments)),
                    is_covered,
                    call,
                );
            }
            Launched::Respelled(words) => {
                // The variables before it are still its own.
                let (start, assignments) = (self.sheet.words.len(), call.assignments);
                self.sheet.words.extend_from_within(call.words.take(assignments).range());
                self.sheet.words.extend_from_within(words.range());
                let named = (vouched + words.len()).saturating_sub(argv.len()).max(1);
                let (words, vouched) = (
                    Span::new(start, self.sheet.words.len()),
                    assignments + if is_covered { named } else { 0 },
                );
                self.scope.launcher = None;
                self.run(Invocation { words, assignments, source: call.source, vouched, by });
                return;
            }
            Launched::Found(code) => return self.found_code(code),
            Launched::Joined(words) => {
                let script = self.join_words(absolute(words));
                return self.new_shell(script, Dialect::Sh, None, is_covered, call);
            }
            Launched::AnyInput if self.scope.input == Input::Host => return,
            Launched::AnyInput => {
                return self.launch(
                    call,
                    Launch { what: Launched::Input(Dialect::Sh), ..launch },
                    vouched,
                    by,
                );
            }
            Launched::Input(dialect) => {
                let feed = self.feed();
                // `source /dev/stdin` reads all of it first, and may change anything.
                (self.scope.input, self.scope.is_fed) = (Input::Script, true);
                match feed {
                    Feed::Text(script) => {
                        self.new_shell(script, dialect, None, vouched >= launch.covered_from, call)
                    }
                    Feed::File(file) if file.is_literal() => {
                        let words = self.sheet.push_word(file);
                        let (words, by) = (self.script_file(words), Caller::Reader(dialect));
                        self.run(Invocation {
                            words,
                            assignments: 0,
                            source: call.source,
                            vouched: 0,
                            by,
                        });
                    }
                    _ => return self.unreadable(Flaw::UnknownScript, call.source),
                }
                self.flow = Flow::UNKNOWN;
                return;
            }
            Launched::Command(words) => (words, absolute(words)),
            Launched::WithAssignments(words) => {
                let is_assignment = |word: &&Value| {
                    self.sheet.word(**word).prefix().contains(&b'=') && !word.is_many()
                };
                assignments =
                    absolute(words).of(&self.sheet.words).iter().take_while(is_assignment).count();
                (words, absolute(words))
            }
            Launched::ScriptFile(words, dialect) => {
                let named = self.script_file(absolute(words));
                by = match (by, dialect) {
                    (Caller::Source { .. }, _) => {
                        Caller::Source { is_searched: named != absolute(words) }
                    }
                    (_, Some(dialect)) => Caller::Reader(dialect),
                    (_, None) => Caller::Checker,
                };
                (words, named)
            }
            Launched::WithInput(words, placeholder, appends) => {
                let input = self.carried(self.scope.input);

                let input =
                    if input.shape.has(Shape::FILE_NAME) { input } else { self.sheet.anything() };
                self.scope.input = Input::Unknown;
                (words, self.with_input(absolute(words), placeholder, appends, input))
            }
            Launched::PerFile(words, folder) => {
                (words, self.per_file(call, absolute(words), folder))
            }
        };
        if words.len() <= assignments {
            // `env A=1` prints the environment, which takes an allow for `env` itself.
            if vouched == 0 {
                self.judge.bare_launcher(self.sheet, call.words, &self.site(call.source));
            }
            return;
        }
        let start = self.sheet.words[argv.start as usize + relative.start as usize].source;
        let is_inside = call.source.range().contains(&(start as usize));
        let source = if is_inside { call.source.starting_at(start) } else { call.source };
        let covered = usize::from(vouched >= launch.covered_from && assignments == 0);
        let vouched = vouched.saturating_sub(relative.start as usize).max(covered);
        let failed = self.run(Invocation { words, assignments, source, vouched, by });
        self.merge(failed);
    }

    /// The words as one script.
    pub(super) fn join_words(&mut self, words: Span<Value>) -> Value {
        match *words.of(&self.sheet.words) {
            [word] => word,
            ref words => {
                let words = words.to_vec();
                self.sheet.concatenate(&words, b" ")
            }
        }
    }

    /// Follows `script` in a shell of its own, whose `$0`, `$1`… are `arguments`.
    fn new_shell(
        &mut self,
        script: Value,
        dialect: Dialect,
        arguments: Option<Span<Value>>,
        is_covered: bool,
        call: Invocation,
    ) {
        let is_sure = |words: &Span<Value>| {
            !words.take(1).of(&self.sheet.words).iter().any(|word| word.is_many())
        };
        let arguments = arguments.filter(is_sure).map(|words| words.skip(1));
        self.scope = Scope {
            dialect,
            arguments,
            names: self.scope.names.map(|_| (NO_NAME, NO_NAME)),
            in_function: false,
            is_tested: false,
            is_vouched: self.scope.is_vouched || is_covered,
            ..self.scope
        };
        self.flow = self.flow.without_variables();
        if self.is_in_found() {
            self.set_shifted(Some(0));
        }
        self.hide_input();
        self.subshell(|follower| follower.code(script, call.source));
    }

    /// Follows text that is run as a script of the current shell.
    pub(super) fn code(&mut self, script: Value, source: Span) -> Flow {
        self.sheet.scripts.push(script.text);
        if script.is_literal() {
            return self.script(script.text);
        }
        self.unreadable(Flaw::UnknownScript, source);
        if script.text.len() == 1 || !self.sheet.spend(script.text.len()) {
            return self.flow;
        }
        // What is known of it may still be restricted. A wildcard stands in for the rest.
        let tree = &mut *self.sheet;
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
    fn script_file(&mut self, words: Span<Value>) -> Span<Value> {
        let file = self.sheet.words[words.start as usize];
        if self.sheet.bytes(file.text).contains(&b'/') {
            return words;
        }
        let text = self.sheet.concatenate(&[self.sheet.here(), file], b"/").text;
        let start = self.sheet.words.len();
        self.sheet.words.push(Value { text, ..file });
        self.sheet.words.extend_from_within(words.skip(1).range());
        Span::new(start, self.sheet.words.len())
    }

    fn with_input(
        &mut self,
        words: Span<Value>,
        placeholder: Option<Value>,
        appends: bool,
        input: Value,
    ) -> Span<Value> {
        let start = self.sheet.words.len();
        match placeholder {
            Some(mark) if mark.is_literal() => {
                let mark = if mark.text.is_empty() { self.sheet.braces() } else { mark };
                self.replace_all(words, mark.text, input);
            }
            Some(_) => self.sheet.words.push(self.sheet.anything()),
            None => self.sheet.words.extend_from_within(words.range()),
        }
        if appends {
            self.sheet.words.push(Value { shape: input.shape | Shape::MANY, ..input });
        }
        Span::new(start, self.sheet.words.len())
    }

    fn per_file(
        &mut self,
        call: Invocation,
        words: Span<Value>,
        folder: Option<Value>,
    ) -> Span<Value> {
        let found = match folder {
            Some(folder) => self.sheet.concatenate(&[folder, self.sheet.anything()], b""),
            None => Value { shape: Shape::ANY | Shape::OPERAND, ..self.sheet.anything() },
        };
        let found = self.judge.found_by(self.sheet, call.argv(), found, &self.site(call.source));
        let start = self.sheet.words.len();
        self.replace_all(words, self.sheet.braces().text, found);
        // Before `+`, the last word stands for many files.
        if let Some(last) =
            self.sheet.words[start..].last_mut().filter(|last| last.text == found.text)
        {
            last.shape |= Shape::MANY;
        }
        Span::new(start, self.sheet.words.len())
    }

    /// Copies `words`, with `value` for each `mark` in them.
    fn replace_all(&mut self, words: Span<Value>, mark: Span, value: Value) {
        for position in words.range() {
            let word = self.sheet.words[position];
            let (text, mark) = (self.sheet.bytes(word.text), self.sheet.bytes(mark));
            if text.len() < mark.len() {
                self.sheet.words.push(word);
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
                        let middle = if first == last { value } else { self.sheet.anything() };
                        self.sheet.concatenate(&[before, middle, after], b"")
                    }
                    _ => word,
                };
            self.sheet.spend(word.text.len() / 4);
            self.sheet.words.push(replaced);
        }
    }
}
