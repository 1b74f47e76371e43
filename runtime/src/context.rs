//! Where a command would run.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use crate::{path, word::Span};

/// The folders that give paths in a command their meaning.
#[derive(Clone, Debug)]
pub struct Context {
    pub(crate) anchors: Anchors,
    pub(crate) cwd: Vec<u8>,
    pub(crate) follows_symlinks: bool,
}

/// What path rules are anchored at, as normalised absolute paths.
#[derive(Clone, Debug)]
pub(crate) struct Anchors {
    pub workspace: Vec<u8>,
    pub home: Option<Vec<u8>>,
}

impl Anchors {
    /// Home and `/` hold too much for being inside them to earn an allow.
    pub fn has_workspace(&self) -> bool {
        !self.workspace.is_empty() && self.home.as_ref() != Some(&self.workspace)
    }

    /// Whether the folders, which are spans of `text`, are known and all inside the workspace.
    pub fn all_in_workspace(&self, folders: &[Span], text: &[u8]) -> bool {
        let is_inside = |folder: &Span| path::within(folder.of(text), &self.workspace).is_some();
        !folders.is_empty() && folders.iter().all(is_inside) && self.has_workspace()
    }
}

/// A folder given to a [`Context`] was not an absolute path.
#[derive(Debug)]
pub struct RelativePath(PathBuf);

impl fmt::Display for RelativePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} is not an absolute path", self.0)
    }
}

impl std::error::Error for RelativePath {}

fn absolute(folder: &Path) -> Result<Vec<u8>, RelativePath> {
    let bytes = folder.as_os_str().as_encoded_bytes();
    if !path::is_absolute(bytes) {
        return Err(RelativePath(folder.to_owned()));
    }
    let mut normalised = Vec::new();
    path::push(&mut normalised, bytes);
    Ok(normalised)
}

impl Context {
    /// Commands start in `workspace`, and home is the current user's.
    pub fn new(workspace: impl AsRef<Path>) -> Result<Self, RelativePath> {
        let workspace = absolute(workspace.as_ref())?;
        let home = std::env::home_dir().and_then(|home| absolute(&home).ok());
        Ok(Self {
            cwd: workspace.clone(),
            anchors: Anchors { workspace, home },
            follows_symlinks: true,
        })
    }

    /// Sets the folder that commands start in.
    pub fn with_cwd(mut self, cwd: impl AsRef<Path>) -> Result<Self, RelativePath> {
        self.cwd = absolute(cwd.as_ref())?;
        Ok(self)
    }

    /// Sets what `~` and `$HOME` stand for.
    pub fn with_home(mut self, home: impl AsRef<Path>) -> Result<Self, RelativePath> {
        self.anchors.home = Some(absolute(home.as_ref())?);
        Ok(self)
    }

    /// False if the workspace is home or `/`. Then no allow holds for being inside it.
    pub fn has_workspace(&self) -> bool {
        self.anchors.has_workspace()
    }

    /// Judges written paths by their text alone, for commands that will run on
    /// another file system. A decision then does no I/O at all.
    pub fn without_symlinks(mut self) -> Self {
        self.follows_symlinks = false;
        self
    }
}
