//! What it takes parsers to know of code: the commands behind a task, or in another language.
//!
//! Both come back as [`Recipe`]s, which are shell scripts, so that they are followed like any other.

use std::path::{Path, PathBuf};

use super::{Filter, Language, Meaning, Runner, TaskManner};
use crate::Flaw;

/// In a recipe, a variable that is never set stands for whatever is only known when it runs.
pub const UNKNOWN: &str = "${execgate_unknown}";

/// A word of a command; `None` unless all of it is known.
pub type Argument = Option<String>;

/// A command that runs tasks.
#[derive(Clone, Debug, Default)]
pub struct TaskCall {
    /// The kind of file that they are in.
    pub runner: Runner,
    /// How it chooses among them.
    pub manner: TaskManner,
    /// The tasks that it runs without being told.
    pub names: Vec<String>,
    /// Those of its last subcommand, in order.
    pub operands: Vec<Argument>,
    /// The words that it may hand on to a task, beginning with the first operand.
    pub words: Vec<Argument>,
    /// The options that the prelude gives a filter, each with any value.
    pub options: Vec<(Filter, Argument)>,
    /// It only says what it would run.
    pub is_dry: bool,
    /// Its real working folder.
    pub folder: PathBuf,
}

/// Code in another language than the shell's.
#[derive(Clone, Copy, Debug)]
pub struct Foreign<'a> {
    /// Its language.
    pub language: Language,
    /// The code.
    pub text: &'a str,
    /// The file that it is from, if any.
    pub file: Option<&'a Path>,
    /// The value of its last expression is shown.
    pub prints_result: bool,
    /// The names that the prelude declares. That of a method starts with a dot.
    pub meanings: &'a [(&'a str, Meaning)],
}

/// Commands that a task or a call runs.
#[derive(Clone, Debug)]
pub struct Recipe {
    /// Where they are written; `None` for code in the command itself.
    pub file: Option<PathBuf>,
    /// Counted from 1.
    pub line: u32,
    /// Of the task, or of the function that is called.
    pub name: String,
    /// A script for bash, or why there is none.
    pub script: Result<String, Flaw>,
    /// Where it runs.
    pub place: Place,
}

/// The working folder of a [`Recipe`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    /// That of the command.
    Same,
    /// This one.
    At(PathBuf),
    /// There is no telling.
    Unknown,
}

/// All that a command's tasks run.
#[derive(Clone, Debug, Default)]
pub struct Tasks {
    /// In the order that they run.
    pub recipes: Vec<Recipe>,
    /// Further files that have a say in every recipe, as those that set variables do.
    pub shared: Vec<PathBuf>,
    /// What the task files say is built.
    pub products: Vec<Product>,
}

/// Something that a build makes, and can make again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Product {
    /// A file that a rule makes.
    File(PathBuf),
    /// Each file with such an ending in a folder, at any depth.
    Ending(PathBuf, String),
    /// What a package publishes, if git ignores that or it has a build folder's name.
    Published(PathBuf),
}

/// What reading a file of tasks gives.
#[derive(Clone, Debug)]
pub enum Reading {
    /// Its text, with plain line ends.
    Text(String),
    /// There is no such file.
    Missing,
    /// It is not read, since a rule restricts that.
    Restricted,
    /// It cannot be read.
    Unreadable(Flaw),
}

/// A variable, as a task runner will find it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Variable {
    /// It is not set.
    Unset,
    /// The command itself sets it.
    Known(String),
    /// It may have any value.
    Unknown,
}

/// The files and variables as they will be when a command runs, after the steps before it.
pub trait Scene {
    /// The file at the absolute `path`.
    fn read(&mut self, path: &Path) -> Reading;

    /// The variable `name`.
    fn variable(&self, name: &str) -> Variable;
}
