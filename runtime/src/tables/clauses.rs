//! What few rules have: lifts, targets, input, and the arguments of named tools.

use std::fmt;

use super::{
    Counts, Id, List, State, Text, Wire,
    wire::{record, stored_tags},
};
use crate::decision::named;

record! {
    /// The conditions of a rule that are not about a command's words.
    Clauses {
        /// What the command acts on.
        targets: Id<State>,
        /// Its standard input.
        input: Id<State>,
        /// For a named tool: the servers that it may belong to.
        servers: Id<State>,
        /// From the name of an argument to its values.
        arguments: Id<State>,
    }
}

record! {
    /// One way in which a program learns what to act on.
    Source {
        kind: SourceKind,
        text: Text,
        parts: List<Source>,
        /// If it gives anything at all, the target is not known.
        obscures: bool,
    }
}

named! {
    SourceKind {
        /// The text itself.
        #[default]
        Text = "text",
        /// The value of the option of this name.
        Option = "option",
        Variable = "variable",
        /// The first of its parts that gives anything.
        First = "first",
        /// Its parts, one after another.
        Joined = "joined",
        /// The value of this key in the file that its part names. Without a key, the whole file.
        Setting = "setting",
        /// The branches that the operands of `git push` change.
        Refspecs = "refspecs",
        /// The virtual environment in the workspace that the first operand activates.
        Environment = "virtual-environment",
    }
}

named! {
    /// What an argument of a named tool is.
    ArgumentRole {
        #[default]
        Text = "text",
        List = "list",
        Read = "read",
        Write = "write",
        Replace = "replace",
        Delete = "delete",
        /// A script for the shell.
        Command = "command",
    }
}

stored_tags!(SourceKind);
