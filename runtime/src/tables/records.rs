//! The records that describe rules and programs. Changing one changes the artifact format.

use super::{
    Clauses, Counts, Dict, Habits, Id, List, OptionFilter, OptionSpec, Role, Runs, Style,
    SyntaxTraits, Text, Wire,
    wire::{record, stored_bits, stored_tags},
};
use crate::{Decision, Effect, FileState, Protocol, bits::bits, decision::named};
use std::fmt;

record! {
    /// Where every walk starts.
    Root {
        /// Every prefix rule, word for word.
        literal: Id<State>,
        /// The `canonical_matching` rules, case-folded.
        folded: Id<State>,
        /// Restrictions, by the operands that they fix in place.
        restrictions: Id<State>,
        folded_restrictions: Id<State>,
        reads: Id<PathRoots>,
        writes: Id<PathRoots>,
        programs: Dict<Program>,
        hosts: Dict<Host>,
        system_directories: Id<State>,
        harmless_variables: Id<State>,
        harmful_variables: Id<State>,
        secret_variables: Id<State>,
        network: Id<State>,
        /// Every tool rule, word for word.
        tools: Id<State>,
        /// Some rule restricts commands, paths or variables.
        restricts: bool,
        /// Some restriction has a pattern for its program.
        restricts_by_pattern: bool,
        lists: Id<PathRoots>,
        /// From a variable's name to the set of values for which it is harmless.
        harmless_values: Id<State>,
        /// The sets of `secrets(names, plain_names, tokens, after, placeholders)`.
        secret_names: Id<State>,
        plain_names: Id<State>,
        tokens: Id<State>,
        secret_phrases: Id<State>,
        placeholders: Id<State>,
        /// The rules that are only about replacing, or only about deleting. Those in `writes` hold too.
        replaces: Id<PathRoots>,
        deletes: Id<PathRoots>,
        /// The names of build and cache folders.
        disposable: Id<State>,
        /// Its rules are written for a runtime that looks inside folders. Those of format 1 are not.
        looks_inside: bool,
        /// Some rule tells a missing file from one that the script has made.
        made_matters: bool,
        /// The rules for named tools, by the tool's name.
        calls: Id<State>,
        /// From a tool's name, through an argument's, to the name of its role.
        argument_roles: Id<State>,
        /// The strictest fallback for every program, which holds for a script's other steps too.
        catch_all: Id<RuleRecord>,

        /// Some rule has `lifts` or is a fallback.
        has_exceptions: bool,
        /// Some allow for a path has `lifts`.
        lifts_paths: bool,
        /// From a language, through a name in it, to the name of its [`super::Meaning`].
        meanings: Id<State>,
        /// The variables whose values programs run as commands.
        command_variables: Id<State>,
        /// The endings of the folders that a project installs its tools in.
        tool_directories: List<Text>,
        /// Every rule with a pattern for its program is `only_unknown`.
        only_guesses_by_pattern: bool,
        /// How many of the shortcuts through `literal` a search can start at.
        shortcut_homes: u32,
    }
}

record! {
    /// Where a program's name leads in each table, so that it is looked up once.
    Program {
        syntax: Id<Syntax>,
        literal: Id<State>,
        restrictions: Id<State>,
        /// Every rule with a pattern that this name fits is `only_unknown`.
        fits_only_guesses: bool,
    }
}

record! {
    /// The command line of one program or subcommand. The empty record
    /// describes a program that nothing is known about.
    Syntax {
        options: Dict<OptionSpec>,
        subcommands: Dict<Syntax>,
        /// Admits the commands that may launch code, change folder or write a file.
        acts: OptionFilter,
        /// The level whose options also apply here.
        inherits: Id<Syntax>,
        /// Values of `setting` options that make the program run other code.
        code_settings: Id<State>,
        /// The role of the first operand, unless `Undeclared`.
        first_operand: Role,
        operands: Role,
        /// The role of the last of several operands, unless `Undeclared`.
        last_operand: Role,
        style: Style,
        runs: Runs,
        /// How many operands come before the launched command.
        own_operands: u8,
        traits: SyntaxTraits,
        habits: Id<Habits>,
    }
}

record! {
    /// The path rules for one kind of access, as tries over path components.
    PathRoots {
        root: Id<State>,
        home: Id<State>,
        workspace: Id<State>,
        /// Restrictions by their last component, for a path whose folder is unknown.
        names: Id<State>,
        scratch: Id<State>,
    }
}

record! {
    /// A trie state. One whose edges all end in leaves serves as a set of words.
    State {
        edges: Dict<State>,
        accepts: List<Accept>,
        branches: Id<Branches>,
        /// The strictest decision among `accepts`, if there are any.
        decision: Decision,
        /// Some accept has conditions, so `decision` is only a bound.
        conditional: bool,
    }
}

record! {
    /// What few states have, kept apart so that the rest stay small.
    Branches {
        /// Sorted by the first 31 bytes of each pattern's prefix.
        patterns: List<PatternEdge>,
        /// Bit `n` is set if some pattern is filed under `n` bytes.
        prefix_lengths: u32,
        /// Admits the first two bytes of each prefix that has as many, or its only one where the suffix is as short.
        initials: OptionFilter,
        /// Admits the last two bytes of the other patterns, or all if one has no such suffix.
        finals: OptionFilter,
        /// Candidate restrictions, by one option that each needs.
        by_option: Id<State>,
        /// Candidate restrictions, by one operand or value that each needs.
        by_word: Id<State>,
        /// A command that this does not admit needs no look at the candidates.
        filter: OptionFilter,
        /// The strictest restriction at or beyond this state.
        strictest: Id<RuleRecord>,
        /// In a path trie, the state after `**`.
        any_depth: Id<State>,
        /// In a path trie, the restrictions anchored at or inside this folder.
        beneath: List<Accept>,
        /// All of `patterns` at once, unless they are one or too many.
        union: Id<Union>,
    }
}

record! {
    Union {
        /// A [`super::Automaton`].
        automaton: Text,
        /// For each of its outcomes, the positions of the edges that match, a byte each.
        outcomes: List<Text>,
    }
}

record! {
    PatternEdge {
        pattern: Id<Pattern>,
        target: Id<State>,
    }
}

named! {
    PatternKind {
        /// Anything between the prefix and the suffix.
        #[default]
        Affixes = "affixes",
        Automaton = "automaton",
        /// Any word that does not start with a dash.
        Operand = "operand",
    }
}

record! {
    /// A `glob()`, `regex()` or `operand()` word.
    Pattern {
        prefix: Text,
        suffix: Text,
        /// A [`super::Automaton`], for [`PatternKind::Automaton`].
        automaton: Text,
        kind: PatternKind,
    }
}

record! {
    /// A rule that matches in a state, if its conditions hold.
    Accept {
        rule: Id<RuleRecord>,
        conditions: Id<Conditions>,
    }
}

record! {
    RuleRecord {
        /// The rule in a few words, for explanations.
        summary: Text,
        justification: Id<Text>,
        file: Id<Text>,
        line: u32,
        decision: Decision,
        effect: Effect,
        protocol: Protocol,
        traits: RuleTraits,
        /// A path rule with any of these holds only for a file in one of them.
        states: FileStates,
        name: Id<Text>,
        /// What the agent can do instead.
        advice: Id<Text>,
        /// The names of the prompts that do not count where this allow is proved.
        lifts: Id<State>,
    }
}

bits! {
    /// A set of [`FileState`]s.
    FileStates {
        MISSING = 0,
        DISPOSABLE = 1,
        OWN = 2,
        SAVED = 3,
        SEEN = 4,
        UNSAVED = 5,
        SECRET = 6,
    }
}

impl From<FileState> for FileStates {
    fn from(state: FileState) -> Self {
        Self::from_bits_retain(1 << state as u32)
    }
}

bits! {
    RuleTraits {
        HUMAN_ONLY = 0,
        EFFECT_DECLARED = 1,
        /// A tool rule, for `read_file` or for `run_test`.
        READ_FILE = 2,
        RUN_TEST = 3,
        /// It restricts reading a file or a variable.
        GUARDS_SECRETS = 4,
        /// What it allows changes the content of files, or is declared not to.
        EDITS = 5,
        KEEPS_CONTENT = 6,
        /// It holds only for what is otherwise unmatched.
        FALLBACK = 7,
        /// It is in a standard pack.
        STANDARD = 8,
        FOR_COMMANDS = 9,
        /// It is a fallback for every command.
        CATCH_ALL = 10,
        /// It holds only for a certain match, by a command whose operands the prelude does not declare.
        ONLY_UNKNOWN = 11,
    }
}

record! {
    Conditions {
        required: List<Item>,
        excepted: List<Item>,
        /// Admits the commands that may have an option among `excepted`.
        excepted_options: OptionFilter,
        only: Id<State>,
        /// `u32::MAX` for no limit.
        max_operands: u32,
        /// The first word of a `canonical_matching` rule, as written.
        written_name: Text,
        /// In a path trie, this accept cancels its rule.
        cancels: bool,
        /// Among the restrictions beneath a folder, this one is for no fixed place.
        floats: bool,
        clauses: Id<Clauses>,
    }
}

record! {
    /// Something to find among the arguments: any of these options or words.
    Item {
        options: List<OptionForm>,
        /// Operands, and patterns for them.
        words: Id<State>,
        /// Patterns that only fit words with a leading dash.
        dashed: Id<State>,
        /// For an item of the pattern: the subcommand level of its options.
        scope: Id<Syntax>,
        traits: ItemTraits,
    }
}

bits! {
    ItemTraits {
        IN_PATTERN = 0,
        /// Follows an option that may or may not take a value.
        MAY_BE_VALUE = 1,
    }
}

record! {
    OptionForm {
        /// The word up to any value, such as `--force` or `-rf`.
        name: Text,
        /// If the word may be a cluster, its letters.
        letters: Text,
        /// The values that the option, or its last letter, must have.
        values: Id<State>,
    }
}

record! {
    /// The `host_executable` lists for one name.
    Host {
        /// The last list, which is all that Codex keeps.
        last: List<Text>,
        /// The paths that are in every list.
        common: List<Text>,
    }
}

stored_tags!(Decision, Effect, PatternKind, Protocol);
stored_bits!(FileStates, ItemTraits, RuleTraits);
