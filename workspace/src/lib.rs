//! A better-informed [`Disk`] for execgate: what git holds and ignores, what a search would find, and
//! which commands are behind a task or in another language's code.
//!
//! The runtime's own disk has to take every file for unsaved work, and every protected file in a searched
//! folder for shown. This one knows better, and so only ever spares prompts.
//!
//! ```
//! use execgate_runtime::{Context, Policy, Profile};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let context = execgate_workspace::informed(Context::new("/srv/app")?);
//! let policy = Policy::builtin(Profile::Standard)?;
//! println!("{}", policy.decide("rm -rf node_modules", &context).decision());
//! # Ok(()) }
//! ```
//!
//! It never runs a program, since git's configuration can make git run any.

mod expression;
mod filters;
mod foreign;
mod git;
mod ignores;
mod patterns;
mod shell;
mod survey;
mod tasks;

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use execgate_runtime::{
    Context,
    disk::{Disk, Entries, FileKind, Metadata, Survey, System},
};

/// `context` on the [`Workspace`] disk, with its whole repository and that one's other worktrees as roots.
pub fn informed(context: Context) -> Context {
    context.with_disk(Arc::new(Workspace)).with_repository()
}

/// This machine's file system, with all that can be known of it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Workspace;

impl Disk for Workspace {
    fn kind(&self, path: &Path) -> io::Result<FileKind> {
        System.kind(path)
    }

    fn read_link(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        System.read_link(path)
    }

    fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        System.metadata(path)
    }

    fn entries(&self, path: &Path) -> io::Result<Entries<'_>> {
        System.entries(path)
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn io::Read + '_>> {
        System.open(path)
    }

    fn parses_code(&self) -> bool {
        true
    }

    fn survey(&self) -> Box<dyn Survey> {
        Box::new(survey::Informed::default())
    }
}
