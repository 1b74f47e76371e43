//! Reading and setting variables.

use super::{Follower, Input, Scope, flow::Namespace};
use crate::{
    Flaw,
    follow::parse::is_name,
    step::Dialect,
    step::{Judge, Reach},
    tables::Key,
    word::{Span, Value},
};

/// What a shell itself makes of a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Special {
    /// It changes by itself.
    Volatile,
    /// An assignment to it is evaluated as arithmetic.
    Integer,
    /// The same, and in bash and zsh it always holds a number.
    Number,
    /// A number that cannot be assigned.
    Constant,
    /// Its value is run or expanded.
    Code,
    /// It changes how commands are read or found.
    Setting,
}

/// zsh lets `$1` and its kin be assigned like any variable.
fn is_position(name: &[u8]) -> bool {
    name.first().is_some_and(u8::is_ascii_digit)
}

fn special(name: &[u8], dialect: Dialect) -> Option<Special> {
    Some(match name {
        b"RANDOM" | b"SECONDS" | b"LINENO" | b"OPTIND" => Special::Number,
        b"PPID" | b"UID" | b"EUID" => Special::Constant,
        b"SRANDOM" | b"EPOCHSECONDS" | b"HISTCMD" | b"BASHPID" | b"BASH_SUBSHELL" => {
            Special::Integer
        }
        b"PS0" | b"PS1" | b"PS2" | b"PS4" | b"PROMPT_COMMAND" | b"BASH_ENV" | b"ENV"
        | b"MAILPATH" => Special::Code,
        b"SHELLOPTS" | b"BASHOPTS" | b"BASH_CMDS" | b"BASH_ALIASES" | b"BASH_COMPAT"
        | b"POSIXLY_CORRECT" | b"GLOBIGNORE" | b"CDPATH" | b"PWD" | b"TEXTDOMAIN"
        | b"TEXTDOMAINDIR" | b"DIRSTACK" | b"ZDOTDIR" | b"BASH_VERSINFO" => Special::Setting,
        _ if name.starts_with(b"BASH_FUNC_") => Special::Code,
        b"_" | b"REPLY" | b"OPTARG" | b"MAPFILE" | b"OLDPWD" | b"PIPESTATUS" | b"FUNCNAME"
        | b"GROUPS" | b"EPOCHREALTIME" | b"COPROC" => Special::Volatile,
        _ if name.starts_with(b"BASH") => Special::Volatile,
        _ if dialect != Dialect::Zsh => return None,
        b"COLUMNS"
        | b"LINES"
        | b"SHLVL"
        | b"HISTSIZE"
        | b"SAVEHIST"
        | b"KEYTIMEOUT"
        | b"LISTMAX"
        | b"MAILCHECK"
        | b"FUNCNEST"
        | b"ERRNO"
        | b"GID"
        | b"EGID"
        | b"TRY_BLOCK_ERROR"
        | b"TRY_BLOCK_INTERRUPT"
        | b"ZLE_RPROMPT_INDENT" => Special::Integer,
        b"status" => Special::Constant,
        _ if name.ends_with(b"_functions") || is_position(name) => Special::Setting,
        b"NULLCMD" | b"READNULLCMD" | b"PROMPT4" | b"STTY" | b"ARGV0" | b"argv" | b"cdpath"
        | b"options" | b"commands" | b"functions" | b"aliases" | b"galiases" | b"saliases"
        | b"nameddirs" | b"dirstack" => Special::Setting,
        b"MATCH" | b"MBEGIN" | b"MEND" | b"match" | b"mbegin" | b"mend" | b"reply"
        | b"pipestatus" => Special::Volatile,
        _ => return None,
    })
}

impl<'a, J: Judge> Follower<'a, J> {
    pub(super) fn arguments(&self) -> Option<Span<Value>> {
        let all = self.scope.arguments.filter(|_| !self.lasting.arguments_changed)?;
        Some(all.skip(if self.is_in_found() { self.shifted()? } else { 0 }))
    }

    pub(super) fn known_home(&self) -> Option<&'a [u8]> {
        self.setting.home.filter(|_| !self.lasting.home_changed)
    }

    pub(super) fn home(&mut self) -> Value {
        self.sheet.home(self.known_home())
    }

    pub(super) fn working_folder(&mut self) -> Value {
        self.sheet.working_folder(self.folders())
    }

    /// The value of `$0` or of `$BASH_SOURCE`.
    pub(super) fn script_name(&self, variable: &[u8]) -> Option<Value> {
        match (variable, self.scope.dialect) {
            (b"0", Dialect::Bash | Dialect::Sh) => self.own_name(false),
            // In a function, zsh gives that function's name.
            (b"0", Dialect::Zsh) if !self.scope.in_function => self.own_name(true),
            (b"BASH_SOURCE", Dialect::Bash) => self.own_name(true),
            _ => None,
        }
    }

    /// What is known of a variable or a special parameter.
    pub(super) fn read_variable(&mut self, name: Span, source: Span) -> Value {
        let text = self.sheet.bytes(name);
        match text {
            b"?" | b"#" | b"$" => return self.sheet.number(),
            b"0" | b"BASH_SOURCE" if let Some(name) = self.script_name(text) => return name,
            b"HOME" => return self.home(),
            b"PWD" => return self.working_folder(),
            b"TMPDIR" if !self.lasting.temporary_changed && !self.lasting.variables_unknown => {
                if let Some(folder) = self.setting.temporary {
                    return self.sheet.home(Some(folder));
                }
            }
            &[digit @ b'1'..=b'9'] => {
                let words = self.arguments().map(|words| words.of(&self.sheet.words));
                let leading =
                    words.map(|words| &words[..words.len().min(usize::from(digit - b'0'))]);
                return match leading.filter(|words| !words.iter().any(|word| word.is_many())) {
                    Some(words) => {
                        words.get(usize::from(digit - b'1')).copied().unwrap_or_default()
                    }
                    None => self.sheet.anything(),
                };
            }
            _ => {}
        }
        match special(text, self.scope.dialect) {
            // dash has few of these, so there they are ordinary variables.
            Some(Special::Number | Special::Constant)
                if self.scope.dialect != Dialect::Sh && !self.lasting.variables_unknown =>
            {
                return self.sheet.number();
            }
            None if !self.lasting.variables_unknown => {
                if let Some(value) = self.binding(Namespace::Variable, text) {
                    return value;
                }
            }
            _ => {}
        }
        self.judge.read_variable(self.sheet, name, &self.site(source));
        self.sheet.anything()
    }

    /// Sets a variable, to an unknown value if `None`. Unless it is harmless, that is a segment
    /// which no rule allows. Tells whether it was harmless.
    pub(super) fn set_variable(
        &mut self,
        name: Span,
        value: Option<Value>,
        reach: Reach,
        source: Span,
    ) -> bool {
        self.change_variable(name, value, source);
        self.bind(Namespace::Variable, name, value);
        self.sheet.assignments.push((name, value.unwrap_or(self.sheet.anything())));
        let reach = if self.lasting.exports_all { Reach::Exported } else { reach };
        self.judge.set_variable(self.sheet, name, value, reach, &self.site(source))
    }

    /// Follows what the shell itself does when `name` is set.
    pub(super) fn change_variable(&mut self, name: Span, value: Option<Value>, source: Span) {
        let text = self.sheet.bytes(name);
        let (is_home, is_separator) = (text == b"HOME", text == b"IFS");
        // The assignment fails, and takes the rest of its line with it.
        let is_frozen =
            self.lasting.frozen > 0 && self.memory.frozen.contains(&Key::new(text).hash);
        let value = value.unwrap_or(self.sheet.anything());
        match special(text, self.scope.dialect) {
            Some(Special::Integer | Special::Number) => {
                _ = self.nested(source, |follower| {
                    if !follower.sheet.word(value).is_number() {
                        follower.arithmetic(value, source);
                    }
                })
            }
            Some(Special::Code) => self.data_as_code(value, source),
            Some(Special::Setting | Special::Constant) => {
                self.unreadable(Flaw::ChangesShell, source)
            }
            None if value.is_literal() && self.judge.holds_command(text) => {
                self.later_command(value, source)
            }
            Some(Special::Volatile) | None => {}
        }
        self.lasting.variables_unknown |= is_frozen;
        self.lasting.home_changed |= is_home;
        self.lasting.temporary_changed |= self.sheet.bytes(name) == b"TMPDIR";
        self.lasting.splitting_changed |= is_separator;
    }

    /// Follows a script that some program may run, as git does `GIT_EDITOR`.
    #[cold]
    fn later_command(&mut self, script: Value, source: Span) {
        let scope = self.scope;
        self.scope = Scope {
            origin: self.locate(source),
            input: Input::Unknown,
            is_output_taken: true,
            ..scope
        };
        self.subshell(|follower| follower.code(script, source));
        self.scope = scope;
    }

    /// Makes a variable read-only from here on.
    pub(super) fn freeze(&mut self, name: Span) {
        self.memory.frozen.insert(Key::new(self.sheet.bytes(name)).hash);
        self.lasting.frozen = self.memory.frozen.len() as u32;
    }

    /// The variable that a builtin's argument names. A subscript in it is evaluated.
    pub(super) fn variable_name(&mut self, value: Value, source: Span) -> Option<Span> {
        let Some(text) = self.sheet.word(value).known() else {
            self.unreadable(Flaw::DataAsCode, source);
            return None;
        };
        let name = value.text.take(text.iter().take_while(|&&byte| byte != b'[').count());
        if name != value.text {
            let subscript =
                Value { text: value.text.take(value.text.len() - 1).skip(name.len() + 1), ..value };
            if !text.ends_with(b"]") {
                self.data_as_code(value, source);
            } else if !matches!(self.sheet.bytes(subscript.text), b"@" | b"*") {
                self.arithmetic(subscript, source);
            }
        }
        // dash takes `v=` for `v`.
        let name =
            name.take(self.sheet.bytes(name).iter().take_while(|&&byte| byte != b'=').count());
        let text = self.sheet.bytes(name);
        (is_name(text) || self.scope.dialect == Dialect::Zsh && is_position(text)).then_some(name)
    }

    /// Sets the variable that a builtin's argument names to something unknown.
    pub(super) fn set_named(&mut self, value: Value, source: Span) {
        if let Some(name) = self.variable_name(value, source) {
            self.set_variable(name, None, Reach::Local, source);
        }
    }
}
