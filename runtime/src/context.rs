//! Where a command would run.

use std::{
    fmt,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
    time::SystemTime,
};

use crate::{
    Access, Shell,
    disk::{self, Clock, Disk, Ledger, Repository, System},
    path::{self, AbsolutePath},
    step::Folder,
};

/// The folders that give paths in a command their meaning.
#[derive(Clone, Debug)]
pub struct Context {
    pub(crate) anchors: Anchors,
    /// The same with links resolved, from when that was first needed.
    real_anchors: OnceLock<Anchors>,
    pub(crate) cwd: AbsolutePath,
    pub(crate) follows_symlinks: bool,
    /// What `$TMPDIR` stands for, if it is set.
    pub(crate) temporary: Option<AbsolutePath>,
    /// `set -e` ends a script at a failure.
    pub(crate) can_exit_on_error: bool,
    pub(crate) ledger: Option<Arc<dyn Ledger>>,
    pub(crate) shell: Shell,
    /// `None` for this machine's.
    disk: Option<Arc<dyn Disk>>,
    clock: Option<Arc<dyn Clock>>,
    /// What no command may write.
    protected: Vec<AbsolutePath>,
    /// The same, both as named and with links resolved, from when that was first needed.
    real_protected: OnceLock<Vec<AbsolutePath>>,
    /// What only a person may let a command read.
    pub(crate) private: Vec<AbsolutePath>,
    /// Every `.git` is protected too, and an agent cannot approve its own calls.
    pub(crate) is_guarded: bool,
    /// A verdict lists the routes of commands, and the files with this access or a greater one.
    pub(crate) traces: Option<Access>,
    /// A verdict lists what its commands act on.
    pub(crate) notes_targets: bool,
}

/// What path rules are anchored at, as normalised absolute paths.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Anchors {
    pub workspace: AbsolutePath,
    /// Further folders that count as the workspace.
    pub roots: Vec<AbsolutePath>,
    pub home: Option<AbsolutePath>,
    pub scratch: Vec<AbsolutePath>,
}

/// The temporary folder of every system.
pub(crate) const TEMPORARY: &[u8] = b"/tmp";

impl Anchors {
    /// Home and `/` hold too much for being inside them to earn an allow.
    pub fn can_be_workspace(&self, folder: &[u8]) -> bool {
        !folder.is_empty() && self.home.as_deref() != Some(folder)
    }

    pub fn has_workspace(&self) -> bool {
        self.can_be_workspace(&self.workspace)
    }

    /// Whether a normalised path is in the workspace or a further root.
    #[inline]
    pub fn in_workspace(&self, path: &[u8]) -> bool {
        let holds =
            |root: &AbsolutePath| path::within(path, root).is_some() && self.can_be_workspace(root);
        holds(&self.workspace) || self.roots.iter().any(holds)
    }

    /// Whether `folder` is, or has inside it, the workspace, a further root or home.
    pub fn is_above_any(&self, folder: &[u8]) -> bool {
        let mut all = [&self.workspace].into_iter().chain(&self.roots).chain(&self.home);
        all.any(|anchor| path::within(anchor, folder).is_some())
    }

    /// The scratch folder that a normalised path is in. A folder there that holds a workspace or a
    /// home is somebody's project, and no scratch.
    #[inline]
    pub fn scratch_of(&self, path: &[u8]) -> Option<&AbsolutePath> {
        self.scratch.iter().find(|scratch| {
            path::within(path, scratch).is_some_and(|rest| {
                let name = rest.get(1..).map(path::first_len);
                self.can_be_workspace(scratch)
                    && name.is_none_or(|len| !self.is_above_any(&path[..scratch.len() + 1 + len]))
            })
        })
    }

    /// Whether a normalised path is where an agent works: in a root, or in scratch.
    pub fn is_at_hand(&self, path: &[u8]) -> bool {
        self.in_workspace(path) || self.scratch_of(path).is_some()
    }

    /// Where the folders lead through symbolic links.
    fn resolved(&self, disk: &dyn Disk) -> Self {
        let resolve =
            |folder: &AbsolutePath| disk::resolve(disk, folder).unwrap_or_else(|| folder.clone());
        Self {
            workspace: resolve(&self.workspace),
            roots: self.roots.iter().map(resolve).collect(),
            home: self.home.as_ref().map(resolve),
            scratch: self.scratch.iter().map(resolve).collect(),
        }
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

fn absolute(folder: &Path) -> Result<AbsolutePath, RelativePath> {
    AbsolutePath::new(folder.as_os_str().as_encoded_bytes())
        .ok_or_else(|| RelativePath(folder.to_owned()))
}

impl Context {
    /// Commands start in `workspace`, and home is the current user's.
    pub fn new(workspace: impl AsRef<Path>) -> Result<Self, RelativePath> {
        let workspace = absolute(workspace.as_ref())?;
        let home = std::env::home_dir().and_then(|home| absolute(&home).ok());
        let temporary = std::env::var_os("TMPDIR").and_then(|it| absolute(it.as_ref()).ok());
        let scratch =
            Vec::from_iter(AbsolutePath::new(TEMPORARY).into_iter().chain(temporary.clone()));
        Ok(Self {
            cwd: workspace.clone(),
            anchors: Anchors { workspace, roots: Vec::new(), home, scratch },
            real_anchors: OnceLock::new(),
            follows_symlinks: true,
            temporary,
            can_exit_on_error: true,
            ledger: None,
            protected: Vec::new(),
            real_protected: OnceLock::new(),
            private: Vec::new(),
            is_guarded: false,
            shell: Shell::Bash,
            disk: None,
            clock: None,
            traces: None,
            notes_targets: false,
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
        self.real_anchors.take();
        Ok(self)
    }

    /// Adds a folder that rules treat as they do the workspace.
    pub fn with_writable_root(mut self, root: impl AsRef<Path>) -> Result<Self, RelativePath> {
        self.anchors.roots.push(absolute(root.as_ref())?);
        self.real_anchors.take();
        Ok(self)
    }

    /// Adds the rest of the repository that the workspace is in, and its other worktrees, as such roots.
    pub fn with_repository(mut self) -> Self {
        let Anchors { workspace, home, .. } = self.real_anchors();
        let repository = Repository::around(self.disk(), &path::as_native(workspace));
        let tops = repository.filter(|it| it.top != it.own).map(|it| it.worktrees(self.disk()));
        let tops = tops.into_iter().flatten().filter_map(|top| absolute(&top).ok());
        // A repository of a home's settings is no project.
        let is_project = |top: &AbsolutePath| {
            top != workspace && home.as_ref().is_none_or(|home| path::within(home, top).is_none())
        };
        let tops = Vec::from_iter(tops.filter(is_project));
        if let Some(real) = self.real_anchors.get_mut() {
            real.roots.extend(tops.clone());
        }
        self.anchors.roots.extend(tops);
        self
    }

    /// Adds a folder or a file that rules treat as they do `/tmp`: the agent's plans, say.
    pub fn with_scratch(mut self, path: impl AsRef<Path>) -> Result<Self, RelativePath> {
        self.anchors.scratch.push(absolute(path.as_ref())?);
        self.real_anchors.take();
        Ok(self)
    }

    /// Sets what `$TMPDIR` stands for, which is scratch. The default is this process's.
    pub fn with_temporary(mut self, folder: impl AsRef<Path>) -> Result<Self, RelativePath> {
        if let Some(old) = self.temporary.replace(absolute(folder.as_ref())?) {
            let position = self.anchors.scratch.iter().rposition(|scratch| *scratch == old);
            position.into_iter().for_each(|position| _ = self.anchors.scratch.remove(position));
        }
        self.with_scratch(folder)
    }

    /// Sets what the agent has seen and made. Without that, no file is `own` or `seen`.
    pub fn with_ledger(self, ledger: Arc<dyn Ledger>) -> Self {
        Self { ledger: Some(ledger), ..self }
    }

    /// For a host that runs a script where `set -e` does nothing, as on the left of `&&`.
    pub fn without_exit_on_error(self) -> Self {
        Self { can_exit_on_error: false, ..self }
    }

    /// Forbids writing to a file or into a folder, whatever the rules say: the policy's own, say.
    pub fn with_protected(mut self, path: impl AsRef<Path>) -> Result<Self, RelativePath> {
        self.protected.push(absolute(path.as_ref())?);
        self.real_protected.take();
        Ok(self)
    }

    /// Makes reading in a folder a prompt that only a person may answer, under any policy that
    /// restricts reading.
    pub fn with_private(mut self, folder: impl AsRef<Path>) -> Result<Self, RelativePath> {
        self.private.push(absolute(folder.as_ref())?);
        Ok(self)
    }

    /// Decides as the hooks and sessions do: whatever the rules say, a command may neither write into a
    /// `.git` nor run `execgate approve` and its kin.
    pub fn guarded(self) -> Self {
        Self { is_guarded: true, ..self }
    }

    /// Sets the shell that runs scripts. The default is bash.
    pub fn with_shell(mut self, shell: Shell) -> Self {
        self.shell = shell;
        self
    }

    /// Sets the file system that commands will run on. The default is this machine's.
    pub fn with_disk(mut self, disk: Arc<dyn Disk>) -> Self {
        (self.real_anchors, self.real_protected) = Default::default();
        Self { disk: Some(disk), ..self }
    }

    /// Sets the clock. The default is this machine's.
    pub fn with_clock(self, clock: Arc<dyn Clock>) -> Self {
        Self { clock: Some(clock), ..self }
    }

    /// The file system that commands will run on.
    pub fn disk(&self) -> &dyn Disk {
        self.disk.as_deref().unwrap_or(&System)
    }

    /// The time by its clock.
    pub fn now(&self) -> SystemTime {
        self.clock.as_deref().unwrap_or(&System).now()
    }

    /// Where the absolute `path` leads.
    #[cfg(feature = "session")]
    pub(crate) fn real_path(&self, path: &Path) -> Option<PathBuf> {
        Some(disk::resolve(self.disk(), path.as_os_str().as_encoded_bytes())?.to_native())
    }

    /// The shell that runs scripts.
    pub fn shell(&self) -> Shell {
        self.shell
    }

    pub(crate) fn protects_anything(&self) -> bool {
        self.is_guarded || !self.protected.is_empty()
    }

    /// Finding where these lead costs more than a decision, and most commands write nothing.
    pub(crate) fn protected_paths(&self) -> &[AbsolutePath] {
        self.real_protected.get_or_init(|| {
            let real = self.protected.iter().filter_map(|path| {
                disk::resolve(self.disk(), path).filter(|resolved| resolved != path)
            });
            real.chain(self.protected.iter().cloned()).collect()
        })
    }

    /// A copy whose verdicts also list the files that are read.
    #[cfg(feature = "session")]
    pub(crate) fn tracing_reads(&self) -> Self {
        Self { traces: Some(Access::Read), ..self.clone() }
    }

    pub(crate) fn real_anchors(&self) -> &Anchors {
        self.real_anchors.get_or_init(|| self.anchors.resolved(self.disk()))
    }

    /// Where `file` leads from the normalised `folder`. The way to the workspace is known already.
    pub(crate) fn resolve(&self, folder: &[u8], file: &[u8]) -> Option<AbsolutePath> {
        let (named, real) = (&self.anchors.workspace, &self.real_anchors().workspace);
        let (start, file) = if path::is_absolute(file) { (file, &[][..]) } else { (folder, file) };
        match path::within(start, named) {
            Some(rest) => disk::resolve_from(self.disk(), real.clone(), [rest, file]),
            None => disk::resolve_from(self.disk(), AbsolutePath::default(), [start, file]),
        }
    }

    /// Whether the folders, whose paths are in `text`, are known and all really where `holds` says.
    #[inline]
    pub(crate) fn all_folders(
        &self,
        folders: Option<&[Folder]>,
        text: &[u8],
        holds: impl Fn(&Anchors, &[u8]) -> bool,
    ) -> bool {
        let fits = |folder: &[u8]| match self.follows_symlinks {
            true => self.resolve(folder, b"").is_some_and(|real| holds(self.real_anchors(), &real)),
            false => holds(&self.anchors, folder),
        };
        folders.is_some_and(|all| all.iter().all(|folder| fits(folder.of(text))))
    }

    /// The project's folder.
    pub fn workspace(&self) -> PathBuf {
        path::to_native(&self.anchors.workspace)
    }

    /// The project's folder, and then each further root.
    pub fn roots(&self) -> Vec<PathBuf> {
        Vec::from_iter(
            [&self.anchors.workspace]
                .into_iter()
                .chain(&self.anchors.roots)
                .map(|it| path::to_native(it)),
        )
    }

    /// The folder that commands start in.
    pub fn cwd(&self) -> PathBuf {
        path::to_native(&self.cwd)
    }

    /// The absolute path that a file tool means by `path`. Neither `..` nor links are resolved.
    pub fn locate(&self, path: impl AsRef<Path>) -> PathBuf {
        match (path.as_ref().strip_prefix("~"), &self.anchors.home) {
            (Ok(rest), Some(home)) => path::to_native(home).join(rest),
            _ => self.cwd().join(path),
        }
    }

    /// False if the workspace is home or `/`. Then no allow holds for being inside it.
    pub fn has_workspace(&self) -> bool {
        self.anchors.has_workspace()
    }

    /// Changes nothing: the files that a command reads are always judged by where their links lead.
    pub fn with_read_links(self) -> Self {
        self
    }

    /// Turns the disk off. A decision then does no I/O at all, and is made as if no file existed. So it
    /// may allow a command that loses unsaved work.
    pub fn without_symlinks(mut self) -> Self {
        self.follows_symlinks = false;
        self
    }
}
