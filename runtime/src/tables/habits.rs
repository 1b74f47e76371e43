//! What the prelude declares of how a program goes through files, and of what it prints.

use std::fmt;

use super::{
    Counts, Id, Language, List, Runner, Source, State, TaskManner, Text, Wire,
    wire::{record, stored_bits, stored_tags},
};
use crate::{bits::bits, decision::named};

record! {
    /// What few programs have, kept apart so that the rest stay small.
    Habits {
        /// Before any option.
        manner: Manner,
        /// Besides git's, from the weakest to the strongest.
        ignore_files: List<Text>,
        /// In a folder it takes only files of these names, if there are any.
        file_names: Id<State>,
        /// It passes over files and folders of these names.
        skipped_names: Id<State>,
        /// A variable that can give it any further options.
        options_variable: Text,
        /// Scripts with which an edit in place drops a file's content.
        discarding: Id<State>,
        /// From the name of an [`Output`] to the set of arguments, joined, with which it prints that.
        outputs: Id<State>,
        /// The repository's settings, as `key=value`, that make it run another program or show a secret.
        harmful_settings: Id<State>,
        harmless_settings: Id<State>,
        /// How it learns what to act on. Its subcommands do the same.
        target: Id<Source>,
        runner: Runner,
        task_manner: TaskManner,
        /// The tasks that it runs without being told.
        task_names: List<Text>,
        language: Language,
        /// The words of the command that it is a spelling of.
        same_as: List<Text>,
        /// Only restrictions take it for that command.
        is_only_like: bool,
        /// The values of its `module` option that are programs of the same name.
        modules: Id<State>,
        restores: Stock,
    }
}

named! {
    /// Where a git command that merges takes files from that its operands do not name.
    Stock {
        /// Nowhere.
        #[default]
        None = "none",
        /// The last commit, to which it may first put all files back, as a merge does that stashes or fails.
        Head = "head",
        /// Any entry of the stash.
        Stash = "stash",
        /// The commits that a stopped rebase or cherry-pick has yet to apply.
        Todo = "todo",
    }
}

bits! {
    /// How a program treats the files that it is given. Its options add to its own manner.
    Manner {
        /// In a folder, it passes over names that start with a dot.
        SKIPS_HIDDEN = 0,
        /// It passes over what git, or its own ignore files, ignore.
        SKIPS_IGNORED = 1,
        /// git's ignore files count only inside a repository.
        NEEDS_REPOSITORY = 2,
        /// It passes over what git does not track.
        SKIPS_UNTRACKED = 3,
        /// It passes over what has not changed since the last commit.
        SKIPS_COMMITTED = 4,
        /// It prints the names of files, one by one, and no content.
        LISTS = 5,
        /// It prints no content.
        QUIET = 6,
        /// It adds to a file that is there, or leaves it alone.
        KEEPS = 7,
        /// It only reports what it would edit.
        CHECKS = 8,
        /// It prints the files that it names as they are.
        SHOWS = 9,
        /// Undoes `SKIPS_HIDDEN`.
        TAKES_HIDDEN = 10,
        /// Undoes `SKIPS_IGNORED`.
        TAKES_IGNORED = 11,
        /// Undoes `SKIPS_UNTRACKED`.
        TAKES_UNTRACKED = 12,
        /// Undoes `LISTS` and `QUIET`.
        PRINTS_LINES = 13,
        /// Undoes `KEEPS` and `CHECKS`.
        OVERWRITES = 14,
        /// Undoes its filters.
        UNFILTERED = 15,
        /// In a folder, it follows links.
        FOLLOWS_LINKS = 16,
        /// It may print a line that its pattern does not match.
        ANY_LINE = 17,
        /// Its pattern may match in any case.
        ANY_CASE = 18,
        /// An edit in place replaces the file. With `PATHSPECS`, it puts back the files that git has.
        DISCARDS = 19,
        /// An edit in place deletes the file.
        DELETES = 20,
        /// It searches for a POSIX basic regular expression.
        BASIC = 21,
        /// It searches for a POSIX extended regular expression.
        EXTENDED = 22,
        /// It searches for a regular expression as Rust or Perl write it.
        REGEX = 23,
        /// It searches for plain text.
        FIXED = 24,
        /// Given no file, it takes the working folder.
        FROM_HERE = 25,
        /// Given no file, it takes the whole repository.
        FROM_TOP = 26,
        /// It expands wildcards in its operands by itself.
        PATHSPECS = 27,
        /// Its options form an expression, as those of `find` do.
        EXPRESSION = 28,
        /// Afterwards, files may hold work that git no longer does.
        UNSAVES = 29,
        /// What it writes are folders.
        MAKES_FOLDERS = 30,
        /// It may go through a folder without first testing the folder itself.
        NEVER_PRUNES = 31,
    }
}

impl Manner {
    /// The ways in which a search's pattern can be written.
    pub const SYNTAXES: Self =
        Self::BASIC.union(Self::EXTENDED).union(Self::REGEX).union(Self::FIXED);

    /// What spares files, and so holds only where its option is certainly given.
    pub(crate) const SPARING: Self = Self::from_bits_retain(Self::TAKES_HIDDEN.bits() - 1);

    /// What any option that the prelude lacks might bring.
    pub(crate) const UNKNOWN_OPTION: Self = Self::TAKES_HIDDEN
        .union(Self::TAKES_IGNORED)
        .union(Self::PRINTS_LINES)
        .union(Self::UNFILTERED)
        .union(Self::FOLLOWS_LINKS)
        .union(Self::ANY_LINE);

    /// A program's own manner with that of its `options`, less whatever they undo.
    pub(crate) fn with(self, options: Self) -> Self {
        let syntaxes = options & Self::SYNTAXES;
        let all = self.without(Self::SYNTAXES.when(!syntaxes.is_empty()))
            | options
            | Self::ANY_LINE.when(syntaxes.bits().count_ones() > 1);
        all.without(
            Self::SKIPS_HIDDEN.when(all.has(Self::TAKES_HIDDEN))
                | Self::SKIPS_IGNORED.when(all.has(Self::TAKES_IGNORED))
                | Self::SKIPS_UNTRACKED.when(all.has(Self::TAKES_UNTRACKED))
                | (Self::LISTS | Self::QUIET).when(all.has(Self::PRINTS_LINES))
                | (Self::KEEPS | Self::CHECKS).when(all.has(Self::OVERWRITES)),
        )
    }
}

named! {
    /// What an option says about the files to take from a folder. Globs are its value.
    Filter {
        /// Nothing; in an expression, a test that may go either way.
        #[default]
        None = "none",
        /// A pattern to search for.
        Pattern = "pattern",
        /// Files of such a name, as `grep --include`.
        Include = "include",
        /// No files of such a name.
        Exclude = "exclude",
        /// No folders of such a name.
        ExcludeFolder = "exclude-folder",
        /// Neither files nor folders of such a name.
        ExcludeName = "exclude-name",
        /// As `rg --glob`, which outranks ignore files.
        Glob = "glob",
        /// The same in any case.
        GlobAnyCase = "glob-any-case",
        /// As `rg --type`.
        Type = "type",
        /// Files of such a path, or inside such a folder.
        Pathspec = "pathspec",
        /// At most this many levels down.
        Depth = "depth",
        /// As `find -name`.
        Name = "name",
        /// As `find -iname`.
        NameAnyCase = "name-any-case",
        /// As `find -path`.
        Path = "path",
        /// As `find -type`.
        Kind = "kind",
        /// An action, which takes whatever file gets that far.
        Action = "action",
        /// As `find -prune`.
        Prune = "prune",
        /// Negates the next test.
        Not = "not",
        /// Both sides; it may be left out.
        And = "and",
        /// Either side.
        Or = "or",
        /// Starts a group of tests.
        Open = "open",
        /// Ends one.
        Close = "close",
        /// The file to take tasks from.
        TaskFile = "task-file",
        /// More text for that file.
        TaskText = "task-text",
        /// The task to run, which is then no operand.
        TaskName = "task-name",
        /// The members of a package's workspace to run a task in.
        Member = "member",
        /// All of those.
        EveryMember = "every-member",
        /// The top of that workspace.
        TopMember = "top-member",
        /// No tasks but those that are named.
        NoHooks = "no-hooks",
    }
}

named! {
    /// What a command prints.
    Output {
        /// Digits, or nothing if it fails.
        #[default]
        Number = "number",
        /// A commit's hash, or nothing.
        Revision = "revision",
        /// The top folder of the repository.
        Top = "top",
        /// The path of a new temporary file or folder.
        Temporary = "temporary",
        /// Some of the lines of its input.
        Lines = "lines",
        /// Its last argument without the last name in it.
        Parent = "parent",
        /// That last name.
        Name = "name",
        /// The path that its last argument leads to.
        Real = "real",
        /// The path of the program that its last argument names.
        Program = "program",
    }
}

stored_tags!(Filter, Stock);
stored_bits!(Manner);
