//! Builtins that run text, change the shell, or evaluate their arguments.
//! Every other builtin is a program like any other.

use super::{
    Input, Scope, Walker,
    command::{Call, Caller},
    flow::Flow,
    functions::Trap,
};
use crate::{
    Exemption, Flaw,
    shell::{Dialect, Vocabulary, is_plain_option},
    word::{Span, Value},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Builtin {
    ChangeFolder,
    PopFolder,
    Eval,
    Trap,
    Alias,
    /// Runs its arguments in this shell; the prelude gives its options.
    Prefix,
    Exec,
    Source,
    Exit,
    Jump,
    Shift,
    Set,
    Shopt,
    Let,
    Declare,
    Unset,
    Read,
    Mapfile,
    Getopts,
    Printf,
    Test,
    Wait,
    /// Runs or redefines commands when given one of these options.
    Meddles(&'static [u8]),
    /// Always does.
    Unreadable,
}

#[rustfmt::skip]
static BUILTINS: Vocabulary<Builtin> = {
    use Builtin::*;
    Vocabulary::new(&[
        (b"cd", ChangeFolder), (b"pushd", ChangeFolder), (b"popd", PopFolder), (b"eval", Eval),
        (b"trap", Trap), (b"alias", Alias), (b"command", Prefix), (b"builtin", Prefix),
        (b"exec", Exec), (b"source", Source), (b".", Source), (b"exit", Exit), (b"break", Jump),
        (b"continue", Jump), (b"return", Jump), (b"shift", Shift), (b"set", Set),
        (b"shopt", Shopt), (b"let", Let), (b"export", Declare), (b"declare", Declare),
        (b"typeset", Declare), (b"local", Declare), (b"readonly", Declare), (b"unset", Unset),
        (b"read", Read), (b"mapfile", Mapfile), (b"readarray", Mapfile), (b"getopts", Getopts),
        (b"printf", Printf), (b"test", Test), (b"[", Test), (b"wait", Wait),
        (b"hash", Meddles(b"p")), (b"jobs", Meddles(b"x")), (b"compgen", Meddles(b"WCFV")),
        (b"enable", Unreadable), (b"fc", Unreadable), (b"bind", Unreadable),
        (b"complete", Unreadable),
    ])
};

#[rustfmt::skip]
static ZSH_BUILTINS: Vocabulary<Builtin> = {
    use Builtin::*;
    Vocabulary::new(&[
        (b"chdir", ChangeFolder), (b"noglob", Prefix), (b"-", Prefix),
        (b"print", Meddles(b"vPfzsSp")), (b"setopt", Unreadable), (b"unsetopt", Unreadable),
        (b"emulate", Unreadable), (b"zmodload", Unreadable), (b"autoload", Unreadable),
        (b"functions", Unreadable), (b"sched", Unreadable), (b"zstyle", Unreadable),
        (b"zparseopts", Unreadable), (b"zformat", Unreadable), (b"zregexparse", Unreadable),
        (b"integer", Unreadable), (b"float", Unreadable), (b"private", Unreadable),
        (b"vared", Unreadable), (b"getln", Unreadable), (b"disable", Unreadable),
        (b"unfunction", Unreadable), (b"unhash", Unreadable), (b"r", Unreadable),
        (b"bye", Unreadable), (b"logout", Unreadable),
    ])
};

impl Builtin {
    #[inline(always)]
    pub fn named(name: &[u8], dialect: Dialect) -> Option<Self> {
        BUILTINS.get(name).or_else(|| match dialect {
            Dialect::Bash => None,
            Dialect::Sh => (name == b"chdir").then_some(Self::ChangeFolder),
            Dialect::Zsh => ZSH_BUILTINS.get(name),
        })
    }
}

impl Walker<'_> {
    /// Why the builtin needs no allow of its own, if it needs none.
    pub(super) fn builtin_exemption(&self, builtin: Builtin, call: Call) -> Option<Exemption> {
        let arguments = call.argv().skip(1).of(&self.memory.words);
        match builtin {
            _ if call.by == Caller::Program => None,
            Builtin::Eval => Some(Exemption::Launcher),
            Builtin::Trap if arguments.len() > 1 => Some(Exemption::Launcher),
            Builtin::Exec if arguments.is_empty() => Some(Exemption::Local),
            Builtin::Declare if self.only_declares(arguments) => Some(Exemption::Local),
            _ => None,
        }
    }

    /// Follows a builtin, and gives the flow after its failure.
    pub(super) fn builtin(&mut self, builtin: Builtin, call: Call, spelled: usize) -> Flow {
        let (entry, source, arguments) = (self.flow, call.source, call.argv().skip(1));
        // Run by a program, these are programs too, which evaluate nothing.
        if call.by == Caller::Program
            && matches!(builtin, Builtin::Printf | Builtin::Test | Builtin::ChangeFolder)
        {
            return entry;
        }
        if self.scope.dialect == Dialect::Zsh
            && matches!(builtin, Builtin::Exit | Builtin::Jump | Builtin::Shift)
        {
            self.evaluate_all(arguments, source);
        }
        if matches!(builtin, Builtin::Read | Builtin::Mapfile) && self.scope.input == Input::Script
        {
            self.unreadable(Flaw::ReadsOwnScript, source);
        }
        self.memory.flows.has_moved |=
            matches!(builtin, Builtin::ChangeFolder | Builtin::PopFolder | Builtin::Source);
        match builtin {
            Builtin::ChangeFolder => {
                self.flow.folders = self.cd(call.argv());
                return entry;
            }
            Builtin::PopFolder => self.flow.folders = Span::default(),
            Builtin::Eval => return self.eval(call, spelled),
            Builtin::Trap => self.trap(call, spelled),
            Builtin::Alias => self.alias(arguments, source),
            Builtin::Source => {
                self.flow = self.flow.without_variables();
                self.lasting.arguments_changed = true;
            }
            Builtin::Exit => {
                let is_status =
                    |&status: &Value| !status.is_many() && self.word(status).is_number();
                self.flow.is_dead |=
                    arguments.len() <= 1 && arguments.of(&self.memory.words).iter().all(is_status);
            }
            Builtin::Jump => self.jumps = self.join(self.jumps, self.flow),
            Builtin::Shift => self.lasting.arguments_changed = true,
            Builtin::Set => self.set(arguments, source),
            Builtin::Shopt => self.shopt(arguments, source),
            Builtin::Let => {
                self.evaluate_all(arguments, source);
                if self.scope.dialect == Dialect::Sh {
                    self.merge(entry);
                }
            }
            Builtin::Declare => self.declare(call),
            Builtin::Unset => self.unset(arguments, source),
            Builtin::Read => self.read_into(arguments, b"adinNptu", b"a", source),
            Builtin::Mapfile => self.read_into(arguments, b"dnOsuCc", b"", source),
            Builtin::Wait => {
                _ = self.options(arguments, b"p", source, |walker, _, name| {
                    name.into_iter().for_each(|name| walker.set_named(name, source))
                })
            }
            Builtin::Getopts => {
                let words = arguments.take(3);
                let has_dashes = words
                    .of(&self.memory.words)
                    .first()
                    .is_some_and(|&first| self.word(first).may_be(b"--"));
                for position in
                    words.take(2 + usize::from(has_dashes)).range().skip(usize::from(!has_dashes))
                {
                    self.set_named(self.memory.words[position], source);
                }
            }
            Builtin::Printf => self.printf(arguments, source),
            Builtin::Test => self.test_builtin(arguments, source),
            Builtin::Meddles(letters) => {
                let meddles = |&word: &Value| match self.word(word).known() {
                    Some([b'-', options @ ..]) => {
                        options.iter().any(|letter| letters.contains(letter))
                    }
                    Some(operand) => letters == b"p" && operand.contains(&b'='),
                    None => letters == b"p" || self.word(word).may_start_with(b'-'),
                };
                if arguments.of(&self.memory.words).iter().any(meddles) {
                    self.unreadable(Flaw::ChangesShell, source);
                }
            }
            Builtin::Unreadable => self.unreadable(Flaw::ChangesShell, source),
            // Redirections of a bare `exec` last, and can replace the rest of a script on standard input.
            Builtin::Exec if arguments.is_empty() && self.scope.is_fed => {
                self.unreadable(Flaw::ReadsOwnScript, source)
            }
            Builtin::Exec | Builtin::Prefix => {}
        }
        self.flow
    }

    pub(super) fn evaluate_all(&mut self, words: Span, source: Span) {
        for position in words.range() {
            let word = self.memory.words[position];
            self.arithmetic(word, source);
        }
    }

    /// The folders after a successful `cd` or `pushd`.
    fn cd(&mut self, argv: Span) -> Span {
        let is_option = |word: &&Value| matches!(self.word(**word).known(), Some(b"-L" | b"--"));
        let words = argv.of(&self.memory.words);
        let options = words[1..].iter().take_while(is_option).count();
        let target = match words[1 + options..] {
            [] if self.bytes(words[0].text) != b"pushd" => self.home(),
            [target] if !matches!(self.bytes(target.text), [b'-' | b'+', ..]) => target,
            _ => return Span::default(),
        };
        self.change_folder(self.folders(), target)
    }

    fn without_dashes(&self, arguments: Span) -> Span {
        let has_dashes = arguments
            .of(&self.memory.words)
            .first()
            .is_some_and(|&first| self.word(first).is(b"--"));
        arguments.skip(usize::from(has_dashes))
    }

    /// The scope for code that `call` runs.
    fn scope_of(&self, call: Call, is_spelled: bool) -> Scope {
        let launcher = Some(self.memory.words[call.argv().start as usize]);
        Scope {
            launcher,
            origin: self.locate(call.source),
            is_spelled: self.scope.is_spelled || is_spelled,
            ..self.scope
        }
    }

    fn eval(&mut self, call: Call, spelled: usize) -> Flow {
        let script = self.join_words(self.without_dashes(call.argv().skip(1)));
        let outer = self.scope;
        self.scope = self.scope_of(call, spelled >= call.argv().len());
        self.hide_input();
        let failed = self.code(script, call.source);
        self.scope = outer;
        if !script.is_literal() {
            self.flow = self.flow.without_variables();
            return self.flow;
        }
        failed
    }

    fn trap(&mut self, call: Call, spelled: usize) {
        let arguments = self.without_dashes(call.argv().skip(1));
        let Some((&script, signals)) = arguments.of(&self.memory.words).split_first() else {
            return;
        };
        if matches!(self.word(script).known(), Some(b"" | b"-" | b"-p" | b"-l"))
            || signals.is_empty() && !script.is_many()
        {
            return;
        }
        // Only a handler for the end cannot change variables and folder under the script's feet.
        let is_last =
            signals.iter().all(|&signal| matches!(self.word(signal).known(), Some(b"EXIT" | b"0")));
        if !is_last || self.scope.dialect == Dialect::Zsh && self.scope.in_function {
            (self.lasting.variables_unknown, self.lasting.folder_unknown) = (true, true);
            (self.lasting.arguments_changed, self.lasting.home_changed) = (true, true);
            // A function that the handler defines can replace any later command, so look now too.
            if self.bytes(script.text).contains(&b'(')
                || self.bytes(script.text).windows(8).any(|word| word == b"function")
            {
                let (scope, first) = (self.scope, self.memory.segments.len());
                self.subshell(|walker| walker.code(script, call.source));
                self.memory.segments.truncate(first);
                self.scope = scope;
            }
        }
        let scope = self.scope_of(call, spelled > (arguments.start - call.argv().start) as usize);
        self.defer(Trap { script, scope });
    }

    /// An alias rewrites later text, so it is never proved; what it stands for still counts.
    fn alias(&mut self, arguments: Span, source: Span) {
        for position in arguments.range() {
            let word = self.memory.words[position];
            if word.is_literal() && !self.bytes(word.text).contains(&b'=') {
                continue;
            }
            self.unreadable(Flaw::ChangesShell, source);
            if let (_, Some(script)) = self.split_assignment(word) {
                let scope = Scope { origin: self.locate(source), ..self.scope };
                self.defer(Trap { script, scope });
            }
        }
    }

    fn set(&mut self, arguments: Span, source: Span) {
        let mut words =
            arguments.of(&self.memory.words).iter().map(|&word| word.word(&self.memory.tree.text));
        let mut is_plain = true;
        while let Some(word) = words.next() {
            let Some([b'-' | b'+', letters @ ..]) =
                word.known().filter(|&text| !matches!(text, b"-" | b"--"))
            else {
                is_plain &=
                    word.is_literal() || !word.may_start_with(b'-') && !word.may_start_with(b'+');
                self.lasting.arguments_changed = true;
                break;
            };
            for letter in letters {
                is_plain &= match letter {
                    b'o' => words.next().is_none_or(is_plain_option),
                    // In zsh the other letters stand for other options.
                    _ if self.scope.dialect == Dialect::Zsh => b"euxvnC".contains(letter),
                    _ => b"euxvnCfETbmh".contains(letter),
                };
            }
        }
        if !is_plain {
            self.unreadable(Flaw::ChangesShell, source);
        }
    }

    fn shopt(&mut self, arguments: Span, source: Span) {
        let words = || arguments.of(&self.memory.words).iter().map(|&word| self.word(word).known());
        let has_globstar = words().any(|word| word == Some(b"globstar"));
        let only_asks = words().all(|word| {
            word.is_some_and(|word| !word.starts_with(b"-") || matches!(word, b"-p" | b"-q"))
        });
        if !only_asks
            && !words().all(|word| {
                matches!(word, Some(b"-s" | b"-u" | b"nullglob" | b"globstar" | b"inherit_errexit"))
            })
        {
            self.unreadable(Flaw::ChangesShell, source);
        }
        self.lasting.globstar |= has_globstar;
    }
}
