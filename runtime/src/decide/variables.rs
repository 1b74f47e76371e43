//! Reading and setting variables.

use super::{Walker, flow::Namespace};
use crate::{
    Effect, Flaw, SegmentKind,
    matcher::{Hit, HitKind},
    path,
    shell::{Dialect, is_name},
    tables::Key,
    word::{Shape, Span, Value},
};

/// Who can see a variable that is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reach {
    /// The script, and programs too if the variable was exported already.
    Local,
    Exported,
}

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
        | b"TEXTDOMAINDIR" | b"ZDOTDIR" | b"BASH_VERSINFO" => Special::Setting,
        _ if name.starts_with(b"BASH_FUNC_") => Special::Code,
        b"_" | b"REPLY" | b"OPTARG" | b"MAPFILE" | b"OLDPWD" | b"PIPESTATUS" | b"FUNCNAME"
        | b"DIRSTACK" | b"GROUPS" | b"EPOCHREALTIME" | b"COPROC" => Special::Volatile,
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
        _ if name.ends_with(b"_functions") => Special::Setting,
        b"NULLCMD" | b"READNULLCMD" | b"PROMPT4" | b"STTY" | b"ARGV0" | b"argv" | b"cdpath"
        | b"options" | b"commands" | b"functions" | b"aliases" | b"galiases" | b"saliases"
        | b"nameddirs" => Special::Setting,
        b"MATCH" | b"MBEGIN" | b"MEND" | b"match" | b"mbegin" | b"mend" | b"reply"
        | b"pipestatus" => Special::Volatile,
        _ => return None,
    })
}

impl Walker<'_> {
    pub(super) fn arguments(&self) -> Option<Span> {
        self.scope.arguments.filter(|_| !self.lasting.arguments_changed)
    }

    pub(super) fn home(&mut self) -> Value {
        match &self.context.anchors.home {
            Some(home) if !self.lasting.home_changed => {
                Value::literal(self.memory.tree.append(path::spelled(home)))
            }
            _ => self.anything(),
        }
    }

    pub(super) fn working_folder(&mut self) -> Value {
        match *self.folders().of(&self.memory.flows.folders) {
            [folder] if !folder.is_empty() => Value::literal(folder),
            _ => {
                let text = self.memory.tree.append(b"/\0");
                Value { text, source: 0, shape: Shape::ANY }
            }
        }
    }

    /// What is known of a variable or a special parameter.
    pub(super) fn read_variable(&mut self, name: Span, source: Span) -> Value {
        let text = self.bytes(name);
        match text {
            b"?" | b"#" | b"$" => return self.number(),
            b"HOME" => return self.home(),
            b"PWD" => return self.working_folder(),
            &[digit @ b'1'..=b'9'] => {
                let words = self.arguments().map(|words| words.of(&self.memory.words));
                let leading =
                    words.map(|words| &words[..words.len().min(usize::from(digit - b'0'))]);
                return match leading.filter(|words| !words.iter().any(|word| word.is_many())) {
                    Some(words) => {
                        words.get(usize::from(digit - b'1')).copied().unwrap_or_default()
                    }
                    None => self.anything(),
                };
            }
            _ => {}
        }
        match special(text, self.scope.dialect) {
            // dash has few of these, so there they are ordinary variables.
            Some(Special::Number | Special::Constant)
                if self.scope.dialect != Dialect::Sh && !self.lasting.variables_unknown =>
            {
                return self.number();
            }
            None if !self.lasting.variables_unknown => {
                if let Some(value) = self.binding(Namespace::Variable, text) {
                    return value;
                }
            }
            _ => {}
        }
        self.check_secret(name, source);
        self.anything()
    }

    fn check_secret(&mut self, name: Span, source: Span) {
        let first = self.memory.hits.len();
        let memory = &mut *self.memory;
        for (layer, tables) in (0..).zip(self.layers.iter().map(|policy| &policy.tables)) {
            tables.follow(
                tables.root.secret_variables,
                &Key::new(memory.tree.bytes(name)),
                |state| {
                    let rules = tables.iter(tables.get(state).accepts).map(|accept| accept.rule);
                    memory.hits.extend(rules.map(|rule| Hit {
                        layer,
                        rule,
                        kind: HitKind::Literal,
                        cause: None,
                    }));
                },
            );
        }
        if self.memory.hits.len() > first {
            let mut segment = self.segment_for(SegmentKind::Variable, source, Value::literal(name));
            (segment.hits.start, segment.effect) = (first as u32, Effect::Read);
            self.add(segment);
        }
    }

    /// Whether setting `name` leaves every allow meaning what it says.
    pub(super) fn is_harmless(&self, name: &[u8], value: Option<Value>, reach: Reach) -> bool {
        let all = || self.layers.iter().map(|policy| &policy.tables);
        if all().any(|tables| tables.set_contains(tables.root.harmful_variables, name)) {
            return false;
        }
        let (key, value) = (Key::new(name), self.word(value.unwrap_or(self.anything())));
        let listed = all().map(|tables| (tables, tables.step(tables.root.harmless_values, &key)));
        let mut listed = listed.filter(|(_, values)| values.is_some()).peekable();
        // One that is harmless for some values only may be exported already.
        reach == Reach::Local && listed.peek().is_none()
            || listed.any(|(tables, values)| tables.set_must_contain(values, value))
            || all().any(|tables| tables.set_contains(tables.root.harmless_variables, name))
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
        self.memory.assignments.extend(value.map(|value| (name, value)));
        let is_harmless = self.is_harmless(self.bytes(name), value, reach);
        if !is_harmless {
            let segment = self.segment_for(SegmentKind::Variable, source, Value::literal(name));
            self.add(segment);
        }
        is_harmless
    }

    /// Follows what the shell itself does when `name` is set.
    pub(super) fn change_variable(&mut self, name: Span, value: Option<Value>, source: Span) {
        let text = self.bytes(name);
        let (is_home, is_separator) = (text == b"HOME", text == b"IFS");
        // The assignment fails, and takes the rest of its line with it.
        let is_frozen =
            self.lasting.frozen > 0 && self.memory.frozen.contains(&Key::new(text).hash);
        let value = value.unwrap_or(self.anything());
        match special(text, self.scope.dialect) {
            Some(Special::Integer | Special::Number) => {
                _ = self.nested(source, |walker| {
                    if !walker.word(value).is_number() {
                        walker.arithmetic(value, source);
                    }
                })
            }
            Some(Special::Code) => self.data_as_code(value, source),
            Some(Special::Setting | Special::Constant) => {
                self.unreadable(Flaw::ChangesShell, source)
            }
            Some(Special::Volatile) | None => {}
        }
        self.lasting.variables_unknown |= is_frozen;
        self.lasting.home_changed |= is_home;
        self.lasting.splitting_changed |= is_separator;
    }

    /// Makes a variable read-only from here on.
    pub(super) fn freeze(&mut self, name: Span) {
        self.memory.frozen.insert(Key::new(self.bytes(name)).hash);
        self.lasting.frozen = self.memory.frozen.len() as u32;
    }

    /// The variable that a builtin's argument names. A subscript in it is evaluated.
    pub(super) fn variable_name(&mut self, value: Value, source: Span) -> Option<Span> {
        let Some(text) = self.word(value).known() else {
            self.unreadable(Flaw::DataAsCode, source);
            return None;
        };
        let name = value.text.take(text.iter().take_while(|&&byte| byte != b'[').count());
        if name != value.text {
            let subscript =
                Value { text: value.text.take(value.text.len() - 1).skip(name.len() + 1), ..value };
            if !text.ends_with(b"]") {
                self.data_as_code(value, source);
            } else if !matches!(self.bytes(subscript.text), b"@" | b"*") {
                self.arithmetic(subscript, source);
            }
        }
        // dash takes `v=` for `v`.
        let name = name.take(self.bytes(name).iter().take_while(|&&byte| byte != b'=').count());
        is_name(self.bytes(name)).then_some(name)
    }

    /// Sets the variable that a builtin's argument names to something unknown.
    pub(super) fn set_named(&mut self, value: Value, source: Span) {
        if let Some(name) = self.variable_name(value, source) {
            self.set_variable(name, None, Reach::Local, source);
        }
    }
}
