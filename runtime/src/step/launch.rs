//! What a command launches: the judge's answer, for the follower to follow.

use super::{flaw::Flaw, folders::Folders};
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
    /// A script file and its arguments.
    ScriptFile(Span<Value>),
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
}

/// A launch that is yet to be followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pending {
    pub launch: Launch,
    pub folders: Folders,
}
