//! What the prelude declares about code in files: task runners, interpreters, and calls that matter.

use std::fmt;

use super::wire::{stored_bits, stored_tags};
use crate::{bits::bits, decision::named};

named! {
    /// The kind of file that a program takes its tasks from.
    Runner {
        /// It has no tasks.
        #[default]
        None = "none",
        /// The scripts of `package.json`.
        Package = "package",
        /// A Makefile, as GNU make reads it.
        Make = "make",
        /// A justfile.
        Just = "just",
        /// A Taskfile.
        Task = "task",
        /// The tasks of mise.
        Mise = "mise",
    }
}

impl Runner {
    /// The names that it looks for in a folder, in its own order.
    #[rustfmt::skip]
    pub fn file_names(self) -> &'static [&'static str] {
        match self {
            Self::None => &[],
            Self::Package => &["package.json"],
            Self::Make => &["GNUmakefile", "makefile", "Makefile"],
            Self::Just => &["justfile", "Justfile", ".justfile", "JUSTFILE", ".Justfile"],
            Self::Task => &[
                "Taskfile.yml", "taskfile.yml", "Taskfile.yaml", "taskfile.yaml",
                "Taskfile.dist.yml", "taskfile.dist.yml", "Taskfile.dist.yaml", "taskfile.dist.yaml",
            ],
            Self::Mise => &[
                "mise.local.toml", ".mise.local.toml", "mise.toml", ".mise.toml", "mise/config.toml",
                ".mise/config.toml", ".config/mise.toml", ".config/mise/config.toml",
            ],
        }
    }
}

bits! {
    /// How a program chooses among tasks.
    TaskManner {
        /// It runs the task in every member of a package's workspace.
        EVERY_MEMBER = 0,
        /// Its first operand chooses the members.
        MEMBER_FIRST = 1,
        /// Each operand is a task, or a pattern for tasks.
        SEVERAL = 2,
        /// If there is no such task, it runs the program or the file of that name.
        OR_PROGRAM = 3,
        /// It runs the tasks that the prelude names only if it has no operand.
        WHEN_BARE = 4,
        /// It runs a task only if an option names one.
        BY_OPTION = 5,
    }
}

named! {
    /// The language of the code that a program is given.
    Language {
        /// It is given none that execgate reads.
        #[default]
        None = "none",
        /// Python.
        Python = "python",
        /// JavaScript and TypeScript.
        JavaScript = "javascript",
        /// Ruby.
        Ruby = "ruby",
        /// Perl.
        Perl = "perl",
        /// PHP.
        Php = "php",
        /// awk.
        Awk = "awk",
    }
}

named! {
    /// What a function, a method or a name of such a language does.
    Meaning {
        /// Runs its first argument: a script, or a list of words.
        #[default]
        Script = "script",
        /// Runs its arguments as the words of a command, or its only one as a script.
        Command = "command",
        /// Runs its first argument as code of the same language.
        Code = "code",
        /// Reads the file that its first argument names.
        Read = "read",
        /// Changes that file.
        Write = "write",
        /// Overwrites that file.
        Replace = "replace",
        /// Opens that file, in the mode that its second argument gives.
        Open = "open",
        /// Opens a file or a pipe, as Perl's `open` does.
        OpenHandle = "open-handle",
        /// Deletes the files that its arguments name.
        Delete = "delete",
        /// Deletes folders too, with all that is inside them.
        DeleteTree = "delete-tree",
        /// Copies its first argument to its second.
        Copy = "copy",
        /// Moves its first argument to its second.
        Move = "move",
        /// Stands for all variables, or for the one that its argument or index names.
        Environment = "environment",
        /// Shows its arguments.
        Print = "print",
        /// Changes the working folder.
        Folder = "folder",
        /// Gives its arguments, joined into one path.
        Path = "path",
        /// Gives the folder that its first argument is in.
        Parent = "parent",
        /// Stands for the file that the code is in.
        OwnFile = "own-file",
        /// Stands for that file's folder.
        OwnFolder = "own-folder",
        /// Gives its first argument, in another form.
        Same = "same",
        /// Gives the words of its first argument.
        Split = "split",
        /// Gives the files that its first argument matches.
        Glob = "glob",
        /// Gives the names in a folder.
        Names = "names",
        /// Gives the user's home.
        Home = "home",
        /// Gives the working folder.
        Here = "here",
        /// Calls the function that its first argument names on each item of its second.
        Map = "map",
    }
}

impl Meaning {
    /// Whether a rule can be about it. The others only lead up to those.
    pub fn acts(self) -> bool {
        self <= Self::Environment
    }
}

stored_tags!(Language, Runner);
stored_bits!(TaskManner);
