//! What an agent has seen and made.

use std::{fmt, path::Path};

use super::Digest;
use crate::FileState;

/// A file as the agent last had to do with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "session", derive(serde::Serialize, serde::Deserialize))]
pub struct Note {
    /// `Own` or `Seen`. That holds only while the file has this content.
    pub(crate) state: FileState,
    pub(crate) content: Digest,
}

/// The notes of one agent session, by real path. To lose one only makes its file `unsaved`.
pub trait Ledger: fmt::Debug + Send + Sync {
    /// The latest note on `file`.
    fn note(&self, file: &Path) -> Option<Note>;
}
