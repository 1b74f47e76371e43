//! A disk that looks at each name once, for lines that have all arrived before any is answered.

use std::{
    ffi::OsString,
    io,
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
};

use execgate_runtime::disk::{Disk, Entries, FileKind, Metadata, Survey};
use execgate_workspace::Workspace;
use foldhash::HashMap;

const MAX_NAMES: usize = 1 << 16;

/// What is at each path; `None` for nothing.
type Kinds = HashMap<OsString, Option<FileKind>>;

#[derive(Debug, Default)]
pub struct Snapshot(Mutex<Kinds>);

impl Snapshot {
    fn kinds(&self) -> MutexGuard<'_, Kinds> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn forget(&self) {
        self.kinds().clear();
    }
}

impl Disk for Snapshot {
    fn kind(&self, path: &Path) -> io::Result<FileKind> {
        let mut kinds = self.kinds();
        if let Some(kind) = kinds.get(path.as_os_str()) {
            return kind.ok_or(io::ErrorKind::NotFound.into());
        }
        let found = Workspace.kind(path);
        let is_certain = !matches!(&found, Err(error) if error.kind() != io::ErrorKind::NotFound);
        if is_certain && kinds.len() < MAX_NAMES {
            kinds.insert(path.into(), found.as_ref().ok().copied());
        }
        found
    }

    fn read_link(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        if self.kind(path)? == FileKind::Link { Workspace.read_link(path) } else { Ok(None) }
    }

    fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        self.kind(path).and_then(|_| Workspace.metadata(path))
    }

    fn entries(&self, path: &Path) -> io::Result<Entries<'_>> {
        Workspace.entries(path)
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn io::Read + '_>> {
        self.kind(path).and_then(|_| Workspace.open(path))
    }

    fn parses_code(&self) -> bool {
        Workspace.parses_code()
    }

    fn survey(&self) -> Box<dyn Survey> {
        Workspace.survey()
    }
}
