//! The doors to the outside: the file system and the clock.
//!
//! Whatever a decision, a session or Guardian learns of an agent's files or of the date, it learns
//! through a [`Context`](crate::Context)'s [`Disk`] and [`Clock`]. Both only answer questions: nothing
//! here knows a rule, or changes anything. An answer that cannot be had is an error, and whoever asked
//! must then assume the worst.

mod code;
mod digest;
mod ledger;
mod links;
mod repository;
mod survey;
mod system;
mod text;
mod walk;

use std::{
    ffi::OsString,
    fmt, io,
    path::{Path, PathBuf},
    time::SystemTime,
};

pub use crate::tables::{Filter, Language, Manner, Meaning, Runner, Stock, TaskManner};
pub use code::{
    Argument, Foreign, Place, Product, Reading, Recipe, Scene, TaskCall, Tasks, UNKNOWN, Variable,
};
pub(crate) use digest::Digest;
pub use ledger::{Ledger, Note};
pub(crate) use links::{exists, expand, resolve, resolve_from};
pub use repository::Repository;
pub(crate) use repository::{all_settings, read_small};
pub use survey::{Checkout, Reached, Selection, Survey, Uptake};
pub use system::System;
pub(crate) use text::{decode, is_wide};
pub(crate) use walk::{Member, Next, walk};

/// What a name in a folder stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// A regular file.
    File,
    /// A folder.
    Folder,
    /// A symbolic link.
    Link,
    /// A device, a pipe or a socket.
    Special,
}

/// What is known of a file without reading it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Metadata {
    /// Never [`FileKind::Link`].
    pub kind: FileKind,
    /// In bytes.
    pub len: u64,
    /// When its content last changed.
    pub modified: Option<SystemTime>,
    /// Its owner may run it.
    pub is_executable: bool,
}

/// The names in a folder.
pub type Entries<'d> = Box<dyn Iterator<Item = (OsString, FileKind)> + 'd>;

/// A file system that can be read. All paths are absolute.
pub trait Disk: fmt::Debug + Send + Sync {
    /// What is at `path` itself, which may be a link.
    fn kind(&self, path: &Path) -> io::Result<FileKind>;

    /// The target of the link at `path`; `None` if something else is there.
    fn read_link(&self, path: &Path) -> io::Result<Option<PathBuf>>;

    /// Of what `path` leads to.
    fn metadata(&self, path: &Path) -> io::Result<Metadata>;

    /// What is in the folder that `path` leads to.
    fn entries(&self, path: &Path) -> io::Result<Entries<'_>>;

    /// The content of the regular file that `path` leads to.
    fn open(&self, path: &Path) -> io::Result<Box<dyn io::Read + '_>>;

    /// A closer look, for one decision. By default that finds nothing to spare a file for.
    fn survey(&self) -> Box<dyn Survey> {
        Box::new(survey::Uninformed)
    }

    /// Whether its [survey](Self::survey) finds the [calls](Survey::calls) in other languages' code.
    fn parses_code(&self) -> bool {
        false
    }

    /// The value that commands will find the variable `name` set to, unless that is empty.
    fn variable(&self, name: &str) -> Option<OsString> {
        std::env::var_os(name).filter(|value| !value.is_empty())
    }

    /// Whether `path` leads to a folder.
    fn is_folder(&self, path: &Path) -> bool {
        self.metadata(path).is_ok_and(|metadata| metadata.kind == FileKind::Folder)
    }
}

/// The date and time.
pub trait Clock: fmt::Debug + Send + Sync {
    /// Now.
    fn now(&self) -> SystemTime;
}
