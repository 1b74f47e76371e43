//! This machine's file system and clock.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use super::{Clock, Disk, Entries, FileKind, Metadata};

/// The machine that this program runs on.
#[derive(Clone, Copy, Debug, Default)]
pub struct System;

fn kind(kind: fs::FileType) -> FileKind {
    match kind {
        _ if kind.is_file() => FileKind::File,
        _ if kind.is_dir() => FileKind::Folder,
        _ if kind.is_symlink() => FileKind::Link,
        _ => FileKind::Special,
    }
}

impl Disk for System {
    fn kind(&self, path: &Path) -> io::Result<FileKind> {
        Ok(kind(path.symlink_metadata()?.file_type()))
    }

    fn read_link(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        match path.read_link() {
            Err(error) if error.kind() == io::ErrorKind::InvalidInput => Ok(None),
            target => target.map(Some),
        }
    }

    fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        let metadata = path.metadata()?;
        #[cfg(unix)]
        let is_executable = std::os::unix::fs::MetadataExt::mode(&metadata) & 0o100 != 0;
        #[cfg(not(unix))]
        let is_executable = false;
        Ok(Metadata {
            kind: kind(metadata.file_type()),
            len: metadata.len(),
            modified: metadata.modified().ok(),
            is_executable,
        })
    }

    fn entries(&self, path: &Path) -> io::Result<Entries<'_>> {
        // What may be a link gets a second look.
        let entry = |entry: fs::DirEntry| {
            (entry.file_name(), entry.file_type().map_or(FileKind::Link, kind))
        };
        Ok(Box::new(path.read_dir()?.flatten().map(entry)))
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn io::Read + '_>> {
        // Opening anything else could block.
        if !path.metadata()?.is_file() {
            return Err(io::Error::other("it is no regular file"));
        }
        Ok(Box::new(fs::File::open(path)?))
    }
}

impl Clock for System {
    fn now(&self) -> SystemTime {
        SystemTime::now()
    }
}
