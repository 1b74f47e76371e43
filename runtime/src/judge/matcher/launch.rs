//! What a launcher launches.

use super::{
    Matcher,
    scan::{Argument, Kind, Marks},
};
use crate::{
    Flaw, path,
    step::{Caller, Dialect, Launch, Launched},
    tables::{Manner, OptionTraits, Role, Runs, SyntaxTraits},
    word::{Shape, Span, Value},
};

/// How many places a launched command may start at, given unknown options.
const MAX_STARTS: usize = 4;

impl Matcher<'_> {
    /// Visits what a fully scanned command launches. Tells whether the
    /// launcher itself is harmless, so that it needs no allow.
    pub fn launches(&self, visit: &mut dyn FnMut(Launch)) -> bool {
        let scan = &self.buffers.scan;
        let (syntax, seen) = (scan.syntax, scan.seen);
        let elsewhere =
            syntax.traits.has(SyntaxTraits::ELSEWHERE) || seen.has(OptionTraits::ELSEWHERE);
        let covered_from =
            if syntax.traits.has(SyntaxTraits::COVERS) { scan.level_start } else { usize::MAX };
        let by = match syntax.traits {
            traits if traits.has(SyntaxTraits::RUNS_PACKAGE) => Caller::Package,
            traits if traits.has(SyntaxTraits::RUNS_PROJECT_TOOL) => Caller::Project,
            _ => Caller::Program,
        };
        let mut count = 0;
        let mut add = |what, word| {
            count += usize::from(!matches!(what, Launched::ShellOption(_)));
            visit(Launch { what, word, covered_from, elsewhere, by });
        };
        let mut is_harmless = syntax.traits.has(SyntaxTraits::HARMLESS)
            && !seen.has(OptionTraits::HARMFUL)
            || by != Caller::Program
                && self.has_only_harmless_options(self.words.len())
                && self.in_workspace();
        let (mut informs, mut placeholder) = (false, None);
        for argument in scan.arguments.iter().filter(|argument| argument.kind == Kind::Option) {
            let spec = self.tables.get(argument.spec);
            let at = argument.word as usize;
            is_harmless &= argument.spec.is_some() || argument.name.of(self.text) == b"--";
            informs |= spec.traits.has(OptionTraits::INFORMS)
                && !argument.marks.has(Marks::MAY_BE_VALUE | Marks::AFTER_UNKNOWN);
            if spec.traits.has(OptionTraits::UNREADABLE) {
                add(Launched::Unreadable(Flaw::ChangesShell), at);
            }
            let value_at = at + usize::from(!argument.marks.has(Marks::ATTACHED));
            match (spec.value, argument.value) {
                (Role::Script, Some(value)) => {
                    add(Launched::Script(value, Dialect::Sh, Span::default()), value_at);
                    informs |= spec.traits.has(OptionTraits::REPLACES_FIRST);
                }
                (Role::Command, Some(_)) => add(self.per_file(at + 1), at + 1),
                (Role::Placeholder, value) => placeholder = Some(value.unwrap_or_default()),
                (Role::Setting, Some(value))
                    if self.tables.set_may_contain(
                        self.tables.get(argument.level).code_settings,
                        value.word(self.text),
                    ) =>
                {
                    add(Launched::Unreadable(Flaw::UnknownScript), value_at);
                }
                (Role::ShellOption, Some(value)) => {
                    add(Launched::ShellOption(value), value_at);
                }
                _ => {}
            }
        }
        if syntax.operands == Role::Script {
            for argument in scan
                .arguments
                .iter()
                .filter(|argument| matches!(argument.kind, Kind::Operand | Kind::Wild))
            {
                let at = argument.word as usize;
                add(Launched::Script(self.words[at], Dialect::Sh, Span::default()), at);
            }
        }
        if syntax.traits.has(SyntaxTraits::UNREADABLE) && !informs || self.may_hide_command() {
            add(Launched::Unreadable(Flaw::UnknownProgram), 0);
        }
        if syntax.runs != Runs::Nothing && !informs {
            self.launched_operands(placeholder, &mut add);
        }
        is_harmless && count > 0
    }

    /// Whether an allow may pass over all the options before the word at `end`.
    pub fn has_only_harmless_options(&self, end: usize) -> bool {
        let mut before = self.buffers.scan.arguments.iter().filter(|it| (it.word as usize) < end);
        before.all(|argument| match argument.kind {
            Kind::Option if argument.name.of(self.text) == b"--" => true,
            Kind::Option => self
                .tables
                .get(argument.spec)
                .traits
                .has(OptionTraits::HARMLESS | OptionTraits::MODULE),
            kind => kind != Kind::Wild,
        })
    }

    /// The value of an option with the role `command`, which starts at `first`. If a path alone comes
    /// before the options, the files are found in that.
    fn per_file(&self, first: usize) -> Launched {
        let is_end = |&at: &usize| {
            self.word(at).is(b";") || self.word(at).is(b"+") && self.word(at - 1).is(b"{}")
        };
        let end = (first..self.words.len()).find(is_end).unwrap_or(self.words.len());
        let is_plain = |at: usize| {
            self.words.get(at).is_some_and(|word| !word.word(self.text).may_start_with(b'-'))
        };
        let has_one_start = is_plain(1)
            && !is_plain(2)
            && self.words[1].is_literal()
            && self
                .word(1)
                .bytes
                .iter()
                .any(|byte| !byte.is_ascii_punctuation() || b"./~_".contains(byte));
        Launched::PerFile(Span::new(first, end), has_one_start.then(|| self.words[1]))
    }

    /// Whether an unknown word might be an option such as `-exec`, with a command after it.
    fn may_hide_command(&self) -> bool {
        let scan = &self.buffers.scan;
        let Some(wild) = scan.arguments.iter().find(|argument| {
            argument.kind == Kind::Wild
                && self.word(argument.word as usize).suffix().iter().all(u8::is_ascii_lowercase)
        }) else {
            return false;
        };
        let at = wild.word as usize;
        let has_command_option = self
            .tables
            .iter(scan.syntax.options.entries)
            .any(|entry| self.tables.get(entry.value).value == Role::Command);
        // An end that follows a visible `-exec` is that one's.
        let is_command = |argument: &&Argument| {
            argument.word as usize > at && self.tables.get(argument.spec).value == Role::Command
        };
        let visible = scan
            .arguments
            .iter()
            .find(is_command)
            .map_or(self.words.len(), |argument| argument.word as usize);
        let may_end = |at: usize| self.word(at).may_be(b";") || self.word(at).may_be(b"+");
        let splits = |word: &Value| {
            word.is_many() && word.shape.has(Shape::ANY) && !word.shape.has(Shape::FRAGMENT)
        };
        let takes_later_end = visible < self.words.len()
            && at + 1 < visible
            && !self.word(at + 1).may_start_with(b'-');
        has_command_option
            && (self.words[at..].iter().any(splits)
                || (at + 2..visible).any(may_end)
                || takes_later_end)
    }

    fn launched_operands(&self, placeholder: Option<Value>, add: &mut dyn FnMut(Launched, usize)) {
        let scan = &self.buffers.scan;
        let own = usize::from(scan.syntax.own_operands);
        let (mut fewest, mut most, mut starts) = (0, 0, 0);
        let is_dashes = |&at: &usize| {
            scan.syntax.traits.has(SyntaxTraits::AFTER_DASHES) && self.word(at).is(b"--")
        };
        let first =
            (scan.level_start..self.words.len()).find(is_dashes).unwrap_or(scan.level_start);
        for argument in scan.arguments.iter().filter(|argument| argument.word as usize >= first) {
            let at = argument.word as usize;
            let is_many = self.words[at].is_many();
            if argument.kind == Kind::Wild || is_many && fewest < own || starts == MAX_STARTS {
                add(Launched::Unreadable(Flaw::UnknownProgram), at);
                if starts == MAX_STARTS {
                    return;
                }
            }
            if !matches!(argument.kind, Kind::Operand | Kind::Wild) {
                continue;
            }
            if most >= own {
                starts += 1;
                self.launch_at(at, placeholder, add);
            }
            most += 1;
            fewest += usize::from(
                argument.kind == Kind::Operand && !argument.marks.has(Marks::MAY_BE_VALUE),
            );
            if fewest > own {
                return;
            }
        }
        let end = self.words.len();
        match self.dialect() {
            Some(_) if scan.seen.has(OptionTraits::INLINE_SCRIPT) => {}
            Some(dialect) => add(dialect.map_or_else(Launched::Unreadable, Launched::Input), end),
            None if scan.seen.has(OptionTraits::INPUT_SCRIPT) => {
                add(Launched::Input(Dialect::Sh), end)
            }
            None if scan.syntax.traits.has(SyntaxTraits::DEFAULTS_TO_SHELL) => {
                add(Launched::AnyInput, end)
            }
            None => {}
        }
    }

    /// For a shell, how its scripts are read.
    fn dialect(&self) -> Option<Result<Dialect, Flaw>> {
        match self.buffers.scan.syntax.runs {
            Runs::Bash => Some(Ok(Dialect::Bash)),
            Runs::Sh => Some(Ok(Dialect::Sh)),
            Runs::Zsh => Some(Ok(Dialect::Zsh)),
            Runs::OtherShell => Some(Err(Flaw::OtherShell)),
            Runs::Nothing | Runs::Command | Runs::Joined => None,
        }
    }

    fn launch_at(
        &self,
        at: usize,
        placeholder: Option<Value>,
        add: &mut dyn FnMut(Launched, usize),
    ) {
        let scan = &self.buffers.scan;
        let (traits, seen) = (scan.syntax.traits, scan.seen);
        let words = Span::new(at, self.words.len());
        let Some(dialect) = self.dialect() else {
            let is_joined = scan.syntax.runs == Runs::Joined && !seen.has(OptionTraits::UNJOINED);
            let what = if is_joined {
                Launched::Joined(words)
            } else if traits.has(SyntaxTraits::APPENDS) {
                Launched::WithInput(
                    words,
                    placeholder,
                    placeholder.is_none() || seen.has(OptionTraits::APPENDS),
                )
            } else if traits.has(SyntaxTraits::ASSIGNMENTS) {
                Launched::WithAssignments(words)
            } else {
                Launched::Command(words)
            };
            return add(what, if is_joined { self.words.len() - 1 } else { at });
        };
        if seen.has(OptionTraits::INLINE_SCRIPT) {
            if let Err(flaw) = dialect {
                add(Launched::Unreadable(flaw), at);
            }
            add(Launched::Script(self.words[at], dialect.unwrap_or_default(), words.skip(1)), at);
            // dash goes on to its input afterwards.
            if seen.has(OptionTraits::INPUT_SCRIPT) {
                add(Launched::Input(dialect.unwrap_or_default()), self.words.len());
            }
        } else if seen.has(OptionTraits::INPUT_SCRIPT)
            || matches!(self.word(at).known(), Some(b"/dev/stdin" | b"/dev/fd/0"))
        {
            add(dialect.map_or_else(Launched::Unreadable, Launched::Input), self.words.len());
        } else if path::may_be_stream(self.word(at)) {
            add(Launched::Unreadable(Flaw::UnknownScript), at);
        } else {
            // `+n` undoes `-n`.
            let only_checks = scan.manner.has(Manner::CHECKS)
                && (1..at).all(|at| !self.word(at).may_start_with(b'+'));
            add(Launched::ScriptFile(words, dialect.ok().filter(|_| !only_checks)), at);
        }
    }
}
