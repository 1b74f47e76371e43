//! What stands in the way when git writes the files of a commit.

use std::{
    collections::HashMap,
    io,
    path::{Path, PathBuf},
};

use execgate_runtime::disk::{Disk, System, Uptake};
use gix::{
    ObjectId,
    bstr::{BString, ByteSlice},
    index::entry::Flags,
};

use super::{Git, Names};

/// A checkout that differs in more entries than this is not followed.
const MAX_COMPARED: usize = 1_000_000;

/// Where a stopped rebase, and a stopped cherry-pick or revert, list what is left to do.
const TODO_FILES: [&str; 2] = ["rebase-merge/git-rebase-todo", "sequencer/todo"];

/// From one tree to another.
#[derive(Clone, Copy)]
pub(crate) struct Change {
    old: ObjectId,
    new: ObjectId,
}

impl Git {
    /// Without its references, a name that is one would pass for none.
    fn with_references(&self) -> Option<&gix::Repository> {
        let settings = self.place.settings(&System).ok()?;
        self.objects()
            .filter(|_| !settings.iter().any(|it| it.starts_with("extensions.refstorage=")))
    }

    /// What checking out `name` may mean: its own tree, or else those of remote branches of that name.
    pub fn switches_to(&self, name: &str) -> Option<Vec<Change>> {
        let objects = self.with_references()?;
        let old = objects.head_tree_id_or_empty().ok()?.detach();
        let switch = |name: &str| {
            let commit =
                objects.rev_parse_single(name).ok()?.object().ok()?.peel_to_commit().ok()?;
            Some(Change { old, new: commit.tree_id().ok()?.detach() })
        };
        Some(match switch(if name == "-" { "@{-1}" } else { name }) {
            Some(own) => vec![own],
            None => objects
                .remote_names()
                .iter()
                .filter_map(|remote| switch(&format!("refs/remotes/{remote}/{name}")))
                .collect(),
        })
    }

    pub fn is_local_branch(&self, name: &str) -> bool {
        let has_it =
            |all: &gix::Repository| all.find_reference(&format!("refs/heads/{name}")).is_ok();
        name == "-" || self.objects().is_some_and(has_it)
    }

    /// What lies, untracked, where one of `changes` brings something new.
    pub fn in_the_way(&self, changes: &[Change], uptake: Uptake) -> Option<Vec<PathBuf>> {
        let mut comparison =
            Comparison { git: self, found: Vec::new(), missing: Vec::new(), count: 0 };
        for change in changes {
            comparison.compare(self.place.top.clone(), change.new, Some(change.old))?;
        }
        if uptake == Uptake::Merge && !comparison.missing.is_empty() {
            comparison.follow_renames()?;
        }
        Some(comparison.found)
    }

    /// What `commit` changed in its first parent.
    fn change_of(&self, commit: ObjectId) -> Option<Change> {
        let objects = self.objects()?;
        let commit = objects.find_commit(commit).ok()?;
        let old = match commit.parent_ids().next() {
            Some(parent) => objects.find_commit(parent).ok()?.tree_id().ok()?.detach(),
            None => ObjectId::empty_tree(objects.object_hash()),
        };
        Some(Change { old, new: commit.tree_id().ok()?.detach() })
    }

    /// All entries, since an earlier step of a script may renumber them.
    pub fn stashed(&self) -> Option<Vec<Change>> {
        let Some(stash) = self.with_references()?.try_find_reference("refs/stash").ok()? else {
            return Some(Vec::new());
        };
        let mut log = stash.log_iter();
        let entries = log.all().ok()?.into_iter().flatten().map(|line| Some(line.ok()?.new_oid()));
        entries
            .chain([stash.try_id().map(|id| id.detach())])
            .map(|id| self.change_of(id?))
            .collect()
    }

    /// What a stopped rebase, cherry-pick or revert has yet to apply.
    pub fn yet_to_apply(&self) -> Option<Vec<Change>> {
        let mut changes = Vec::new();
        for file in TODO_FILES.map(|name| self.place.own.join(name)) {
            let mut text = Vec::new();
            match System.open(&file) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                opened => opened.ok()?.read_to_end(&mut text).ok()?,
            };
            for line in text.lines() {
                let mut words = line.fields().filter(|word| !word.starts_with(b"-"));
                let (Some(action), Some(name)) = (words.next(), words.next()) else { continue };
                if action.starts_with(b"#") || !name.iter().all(u8::is_ascii_hexdigit) {
                    continue;
                }
                let commit = self.objects()?.rev_parse_single(name.as_bstr()).ok()?.detach();
                let Change { old, new } = self.change_of(commit)?;
                changes.push(if action == b"revert" {
                    Change { old: new, new: old }
                } else {
                    Change { old, new }
                });
            }
        }
        Some(changes)
    }

    /// Whether putting back what git has at `path` may clear away work that a stash does not save.
    pub fn may_obstruct(&self, path: &Path, is_folder: bool) -> bool {
        let Some(index) = self.index() else { return true };
        let entry = index.entry_index_by_path(self.name(path)).ok().map(|at| index.entry(at));
        if !is_folder && let Some(entry) = entry {
            // Changes that git was told to overlook.
            return entry.flags.contains(Flags::ASSUME_VALID) && self.saved(path).is_none();
        }
        let by_index = if is_folder { entry.is_some() } else { self.may_track(path) };
        let by_commit = || {
            !self.is_unstaged_beside(path)
                && self.committed(path).is_some_and(|(_, is_tree)| is_tree != is_folder)
        };
        (by_index || by_commit()) && !(is_folder && self.is_submodule(path))
    }

    /// All that [may obstruct](Self::may_obstruct).
    pub fn obstructions(&self) -> io::Result<Vec<PathBuf>> {
        self.find_beside_tracked(self.place.top.clone(), |path, is_folder| {
            self.may_obstruct(path, is_folder)
        })
    }

    /// What is sought in `top`, and in the folders below it that git knows.
    fn find_beside_tracked(
        &self,
        top: PathBuf,
        is_sought: impl Fn(&Path, bool) -> bool,
    ) -> io::Result<Vec<PathBuf>> {
        let (mut pending, mut found) = (vec![top], Vec::new());
        while let Some(folder) = pending.pop() {
            for entry in folder.read_dir()? {
                let entry = entry?;
                let (path, is_folder) = (entry.path(), entry.file_type()?.is_dir());
                let is_known = || self.may_track(&path) || self.committed(&path).is_some();
                if is_sought(&path, is_folder) {
                    found.push(path);
                } else if is_folder && is_known() && !self.is_submodule(&path) {
                    pending.push(path);
                }
            }
        }
        Ok(found)
    }

    /// git lists one as it does a file, and its folder may be empty.
    pub fn is_submodule(&self, folder: &Path) -> bool {
        let entry = self.index().and_then(|index| index.entry_by_path(self.name(folder)));
        entry.is_some_and(|it| it.mode.is_submodule()) || folder.join(".git").exists()
    }
}

/// Holds trees against the disk.
struct Comparison<'g> {
    git: &'g Git,
    found: Vec<PathBuf>,
    /// The trees for which the disk has no folder.
    missing: Vec<ObjectId>,
    count: usize,
}

impl Comparison<'_> {
    fn names(&mut self, tree: ObjectId) -> Option<Names> {
        let names = self.git.names(tree)?;
        self.count += names.len();
        (self.count <= MAX_COMPARED).then_some(names)
    }

    fn compare(&mut self, folder: PathBuf, tree: ObjectId, old: Option<ObjectId>) -> Option<()> {
        let (git, mut pending) = (self.git, vec![(folder, tree, old)]);
        while let Some((folder, tree, old)) = pending.pop() {
            let old = old.map_or(Some(Names::new()), |old| git.names(old))?;
            for (name, (id, is_tree)) in self.names(tree)? {
                let old = old.get(&name).copied();
                if old == Some((id, is_tree)) {
                    continue;
                }
                let path = folder.join(name.to_path().ok()?);
                let Ok(there) = path.symlink_metadata() else {
                    self.missing.extend(is_tree.then_some(id));
                    continue;
                };
                if is_tree && there.is_dir() {
                    pending.push((path, id, old.and_then(|(id, is_tree)| is_tree.then_some(id))));
                } else if !git.may_track(&path) {
                    self.found.push(path);
                } else if there.is_dir() && !git.is_submodule(&path) {
                    // A file takes the place of a tracked folder, and of all else in it.
                    self.found
                        .extend(git.find_beside_tracked(path, |it, _| !git.may_track(it)).ok()?);
                }
            }
        }
        Some(())
    }

    /// A missing folder may have been renamed, and a merge then puts its new files wherever the old ones went.
    fn follow_renames(&mut self) -> Option<()> {
        let (git, mut strays) = (self.git, HashMap::<BString, Vec<_>>::new());
        while let Some(tree) = self.missing.pop() {
            for (name, (id, is_tree)) in self.names(tree)? {
                self.missing.extend(is_tree.then_some(id));
                strays.entry(name).or_default().push((id, is_tree));
            }
        }
        let namesakes = |path: &Path| strays.get(path.file_name()?.as_encoded_bytes().as_bstr());
        let is_exposed = |path: &Path, _| namesakes(path).is_some() && !git.may_track(path);
        for path in git.find_beside_tracked(git.place.top.clone(), is_exposed).ok()? {
            for &(id, is_tree) in namesakes(&path)? {
                if is_tree && path.is_dir() {
                    self.compare(path.clone(), id, None)?;
                } else if self.found.last() != Some(&path) {
                    self.found.push(path.clone());
                }
            }
        }
        Some(())
    }
}
