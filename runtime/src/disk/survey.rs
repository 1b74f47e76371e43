//! What it takes libraries to know of files: git's index, ignore files, globs and search patterns.

use std::path::{Path, PathBuf};

use super::{FileKind, Filter, Foreign, Manner, Recipe, Scene, Stock, TaskCall, Tasks};

/// Which files a command takes from a folder.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    /// With all that its options add and undo.
    pub manner: Manner,
    /// In the order given, each with its value.
    pub filters: Vec<(Filter, String)>,
    /// The names of its ignore files besides git's, from the weakest to the strongest.
    pub ignore_files: Vec<String>,
    /// It shows only the files with a line that one of these matches. With none, it may show any.
    pub patterns: Vec<String>,
}

/// A file or folder that a command comes upon.
#[derive(Clone, Copy, Debug)]
pub struct Reached<'a> {
    /// Where it really is, but for the links that the command has followed below its operand.
    pub path: &'a Path,
    /// The command's operand, and then the way down from there.
    pub spelled: &'a Path,
    /// The command's working folder.
    pub from: &'a Path,
    /// How many levels below the operand it is.
    pub depth: usize,
    /// Of what a link leads to, if the command follows it.
    pub kind: FileKind,
}

/// How git takes up the files of a commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Uptake {
    /// Each at its own path.
    Switch,
    /// Following the folders that have been renamed since.
    Merge,
}

/// What checking out a name would do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Checkout {
    /// There is no telling.
    Unknown,
    /// The name is no revision.
    NoRevision,
    /// The name is a revision.
    Overwrites {
        /// What it would overwrite, which git ignores.
        files: Vec<PathBuf>,
        /// The name is a local branch, which a fetch leaves alone.
        is_local: bool,
    },
}

/// A closer look at a disk. It lasts for one decision, so it may keep what it has read.
///
/// Each default is the answer that spares no file, and so is right wherever the truth is not known.
/// Paths are absolute and have no links in their folders.
pub trait Survey {
    /// Whether git certainly tracks `file`.
    fn tracks(&self, _file: &Path) -> bool {
        false
    }

    /// Whether git may track `path`, or anything inside it.
    fn may_track(&self, _path: &Path) -> bool {
        true
    }

    /// Whether git certainly holds the content that `file` has.
    fn is_saved(&self, _file: &Path) -> bool {
        false
    }

    /// Whether `folder` is in a repository that ignores what is inside it. `None` if there is no telling.
    fn ignores_inside(&self, _folder: &Path) -> Option<bool> {
        None
    }

    /// Whether git certainly ignores `path`.
    fn ignores(&self, _path: &Path) -> bool {
        false
    }

    /// Whether git, in putting back what it has at `path`, may clear away work that it would not stash.
    fn may_obstruct(&self, _path: &Path, _kind: FileKind) -> bool {
        true
    }

    /// What the tasks of `call` run. `None` if their files cannot be read at all.
    fn tasks(&self, _call: &TaskCall, _scene: &mut dyn Scene) -> Option<Tasks> {
        None
    }

    /// What the declared calls in `code` amount to. To find none earns the code no allow.
    fn calls(&self, _code: &Foreign<'_>) -> Vec<Recipe> {
        Vec::new()
    }

    /// Whether a command may go into a folder.
    fn enters(&self, _selection: &Selection, _folder: &Reached<'_>) -> bool {
        true
    }

    /// Whether it may take a file or folder, in a folder that it has entered.
    fn takes(&self, _selection: &Selection, _reached: &Reached<'_>) -> bool {
        true
    }

    /// Whether its patterns match a line of `text`. `None` if they cannot be read.
    fn finds(&self, _selection: &Selection, _text: &[u8]) -> Option<bool> {
        None
    }

    /// What checking out `name` would do in the repository that `folder` is in.
    fn checkout(&self, _folder: &Path, _name: &str, _uptake: Uptake) -> Checkout {
        Checkout::Unknown
    }

    /// What taking files from `stock` may clear away, in the repository that `folder` is in. `None` if there is no telling.
    fn displaced_by(&self, _folder: &Path, _stock: Stock) -> Option<Vec<PathBuf>> {
        None
    }
}

/// The survey of a disk that has none of its own.
pub(super) struct Uninformed;

impl Survey for Uninformed {}
