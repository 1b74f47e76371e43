//! The interface for building and analysing artifacts, which `execgate-compiler` uses.
//!
//! It follows the artifact's format, and so changes whenever that does. To decide commands, nothing in
//! here is needed.

/// The records of an artifact, a writer for them, and the tables of a loaded policy.
pub mod tables {
    pub use crate::tables::{
        Accept, ArgumentRole, Automaton, Branches, Clauses, Conditions, Dict, Entry,
        FILED_PREFIX_LEN, FileStates, Filter, Habits, Host, Id, Item, ItemTraits, Key, Language,
        List, MAX_DICT_LEN, Manner, Meaning, OptionFilter, OptionForm, OptionSpec, OptionTraits,
        Output, PathRoots, Pattern, PatternEdge, PatternKind, Program, Record, Role, Root, Row,
        RuleRecord, RuleTraits, Runner, Runs, Source, SourceKind, State, Stock, Style, Syntax,
        SyntaxTraits, TableWriter, Tables, TaskManner, Text, Union,
    };
}

/// Reading words, paths and hosts exactly as the runtime will, so that a rule is filed where it is
/// looked for, and its examples are matched as its commands are.
pub mod reading {
    pub use crate::{
        aliases::{fold, plain_name, plain_path},
        calls::plain_tool_name,
        explain::{is_hidden, quoted},
        follow::parse::plain_commands,
        judge::matcher::{ReadArgument, read_arguments, respelled_restrictions, undashed},
        lookup::{conditions_hold, resolve_program},
        network::normalize_host,
        path::normalize as normalize_path,
    };
}

/// The tools for commands and files that an entry of Claude Code's permissions can mean, with its wildcard.
/// Both importing such entries and heeding them in a hook need this.
pub fn claude_tools(entry: &str) -> impl Iterator<Item = &'static str> {
    let named = entry.split_once('(').map_or(entry, |(named, _)| named);
    let fits = move |tool: &&str| {
        named.split_once('*').map_or(*tool == named, |(start, _)| tool.starts_with(start))
    };
    ["Bash", "Read", "Edit", "Write", "MultiEdit", "NotebookEdit"].into_iter().filter(fits)
}
