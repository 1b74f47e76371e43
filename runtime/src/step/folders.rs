//! The working folders that a command may have.

use crate::{
    path::{self, AbsolutePath},
    word::Span,
};

/// With more possible folders than this, or a longer path, the folder is unknown.
const MAX_FOLDERS: usize = 8;
const MAX_FOLDER_LEN: usize = 4096;

/// A normalised absolute path in the sheet's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Folder(Span);

impl Folder {
    pub const ROOT: Self = Self(Span::EMPTY);

    pub fn text(self) -> Span {
        self.0
    }

    #[inline]
    pub fn of(self, text: &[u8]) -> &[u8] {
        self.0.of(text)
    }
}

/// Every folder that a command may run in, or that this is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Folders(Span<Folder>);

impl Folders {
    pub const UNKNOWN: Self = Self(Span::EMPTY);
    /// Where the script starts.
    pub const START: Self = Self(Span::new(0, 1));
}

/// What each [`Folders`] of one decision stands for.
#[derive(Debug, Default)]
pub(crate) struct FolderSets {
    members: Vec<Folder>,
    buffer: AbsolutePath,
}

impl FolderSets {
    #[inline]
    pub(super) fn start(&mut self, cwd: Span) {
        self.members.clear();
        self.members.push(Folder(cwd));
    }

    /// `None` if they are unknown.
    #[inline]
    pub fn get(&self, folders: Folders) -> Option<&[Folder]> {
        Some(folders.0.of(&self.members)).filter(|members| !members.is_empty())
    }

    /// Also gives the work that it took.
    pub(super) fn join(&mut self, a: Folders, b: Folders, text: &[u8]) -> (Folders, usize) {
        if a == b || a == Folders::UNKNOWN || b == Folders::UNKNOWN {
            return (if a == b { a } else { Folders::UNKNOWN }, 0);
        }
        let start = self.members.len();
        self.members.extend_from_within(a.0.range());
        let work = b.0.range().map(|position| self.add(start, self.members[position], text)).sum();
        let joined = Span::new(start, self.members.len());
        if joined.len() == a.0.len() || joined.len() > MAX_FOLDERS {
            self.members.truncate(start);
            return (if joined.len() == a.0.len() { a } else { Folders::UNKNOWN }, work);
        }
        (Folders(joined), work)
    }

    /// Where the path `target` leads from each of `folders`, and the work that it took.
    pub(super) fn change(
        &mut self,
        folders: Folders,
        target: Span,
        text: &mut Vec<u8>,
    ) -> (Folders, usize) {
        let is_absolute = path::is_absolute(target.of(text));
        if target.len() > MAX_FOLDER_LEN || !is_absolute && folders == Folders::UNKNOWN {
            return (Folders::UNKNOWN, 0);
        }
        let (start, mut work) = (self.members.len(), 0);
        for position in if is_absolute { 0..1 } else { folders.0.range() } {
            self.buffer.set(self.members[position].of(text), target.of(text));
            if self.buffer.len() > MAX_FOLDER_LEN {
                return (Folders::UNKNOWN, work);
            }
            text.extend_from_slice(&self.buffer);
            work += self.add(
                start,
                Folder(Span::new(text.len() - self.buffer.len(), text.len())),
                text,
            );
        }
        (Folders(Span::new(start, self.members.len())), work)
    }

    /// Adds `folder` to the set that starts at `start`.
    fn add(&mut self, start: usize, folder: Folder, text: &[u8]) -> usize {
        if !self.members[start..].iter().any(|other| other.of(text) == folder.of(text)) {
            self.members.push(folder);
        }
        1 + folder.0.len() / 8
    }
}
