//! What a command launches: the judge's answer, for the follower to follow.

use super::{Caller, flaw::Flaw, folders::Folders};
use crate::word::{Span, Value};

/// The shell that a script is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Dialect {
    #[default]
    Bash,
    /// Either dash or bash: only what both read alike is readable.
    Sh,
    Zsh,
}

/// A script that the judge has read from a file, or made of other code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FoundCode {
    /// A source of the sheet.
    pub text: Span,
    pub host: Host,
    /// Those of the sheet's words that are its name and its arguments.
    pub words: Span<Value>,
}

/// The shell that runs [`FoundCode`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Host {
    New(Dialect),
    Same,
}

/// Positions here count from the launcher's own name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Launched {
    /// These words, as they are.
    Command(Span<Value>),
    /// These words, which may start with assignments.
    WithAssignments(Span<Value>),
    /// These words, with input in place of the text if there is one, and whether more is appended.
    WithInput(Span<Value>, Option<Value>, bool),
    /// These words, with `{}` standing for files under the folder, if only one is searched.
    PerFile(Span<Value>, Option<Value>),
    /// These words, joined into a script.
    Joined(Span<Value>),
    /// A script, and the words that become `$0`, `$1` and so on.
    Script(Value, Dialect, Span<Value>),
    /// A script file and its arguments, with the shell that runs it unless none that is read does.
    ScriptFile(Span<Value>, Option<Dialect>),
    Found(FoundCode),
    /// The same command in its usual spelling, as these words of the sheet.
    Respelled(Span<Value>),
    /// A script on standard input.
    Input(Dialect),
    /// A script for `sh`, if standard input is redirected.
    AnyInput,
    /// Nothing, but the shell that is launched has this option set.
    ShellOption(Value),
    Unreadable(Flaw),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Launch {
    pub what: Launched,
    /// The first word that an allow must name to vouch for what is launched.
    pub word: usize,
    /// An allow that names this many words vouches for it too.
    pub covered_from: usize,
    pub elsewhere: bool,
    /// What runs it, unless an allow names the launcher.
    pub by: Caller,
}

/// A launch that is yet to be followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pending {
    pub launch: Launch,
    pub folders: Folders,
}
