//! What a script does to files that it may go on to run.

use super::{Feed, Folders};
use crate::word::{Span, Value};

/// One write, in the order of the script.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Change {
    /// Absolute and normalised, where the folder is known.
    pub path: Value,
    pub kind: ChangeKind,
    /// It is also about all that is inside the path.
    pub recursive: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum ChangeKind {
    /// Part of it changes.
    Edit,
    Removal,
    /// A tool such as a compiler makes it anew.
    Product,
    /// A command's output goes into it.
    Fill(Filling),
    /// It gets the content of the file at this absolute path.
    Copy(Span),
    /// The command with these words downloads it, or into it.
    Download(Span<Value>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Filling {
    pub content: Feed,
    /// Those that a file in `content` is named from.
    pub folders: Folders,
    pub appends: bool,
    /// No run gets past it without it.
    pub is_sure: bool,
}

impl Filling {
    pub fn unknown(appends: bool) -> Self {
        Self { content: Feed::Unknown, folders: Folders::UNKNOWN, appends, is_sure: false }
    }
}
