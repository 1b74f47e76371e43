//! A command, once its words are expanded.

use super::Dialect;
use crate::word::{Span, Value};

/// What runs a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Caller {
    Shell,
    /// `command` or `builtin`, which pass over functions.
    Builtin,
    /// A program, for which functions do not exist.
    Program,
    /// A launcher that no allow names, which runs the project's own copy of a tool.
    Project,
    /// The same for one that may fetch the npm package of that name.
    Package,
    /// A shell that only checks the file's syntax, or whose language is not read.
    Checker,
    /// A new shell, which reads the file as its script.
    Reader(Dialect),
    /// This shell, which does the same. With `is_searched`, a file in `PATH` may be meant.
    Source {
        is_searched: bool,
    },
}

impl Caller {
    /// Whether no builtin can be meant.
    #[inline]
    pub fn is_program(self) -> bool {
        !matches!(self, Self::Shell | Self::Builtin)
    }
}

/// A command whose words are expanded.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Invocation {
    /// `NAME=value` words, the program, and its arguments.
    pub words: Span<Value>,
    pub assignments: usize,
    pub source: Span,
    /// How many of the words an allow for the launcher names, and so vouches for.
    pub vouched: usize,
    pub by: Caller,
}

impl Invocation {
    /// The program and its arguments.
    #[inline]
    pub fn argv(self) -> Span<Value> {
        self.words.skip(self.assignments)
    }
}

/// Who can see a variable that is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reach {
    /// The script, and programs too if the variable was exported already.
    Local,
    Exported,
}
