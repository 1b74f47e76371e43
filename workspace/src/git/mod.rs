//! What a repository tracks and holds.

mod checkout;

use std::{
    cell::{OnceCell, RefCell},
    collections::HashMap,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    rc::Rc,
};

use execgate_runtime::disk::{Repository, System};
use gix::{
    ObjectId,
    bstr::{BStr, BString, ByteSlice},
    index::entry::{Flags, Stage, Stat, stat},
};

pub(crate) use self::checkout::Change;

/// A larger file is known to be saved only by its times and size.
const MAX_HASHED_BYTES: u64 = 64 << 20;

/// The repository of each folder that has been asked about.
#[derive(Default)]
pub(crate) struct Repositories(RefCell<HashMap<OsString, Option<Rc<Git>>>>);

impl Repositories {
    /// The nearest one with files, if there is any.
    pub fn of_folder(&self, folder: &Path) -> Option<Rc<Git>> {
        let mut known = self.0.borrow_mut();
        if let Some(git) = known.get(folder.as_os_str()) {
            return git.clone();
        }
        let mut unknown = Vec::new();
        let git = folder.ancestors().find_map(|folder| {
            known.get(folder.as_os_str()).cloned().or_else(|| {
                unknown.push(folder);
                Repository::at(&System, folder)
                    .map(|it| (it.top != it.own).then(|| Rc::new(Git::new(it))))
            })
        });
        known.extend(unknown.into_iter().map(|folder| (folder.into(), git.clone().flatten())));
        git.flatten()
    }

    /// The one that would track `path`.
    pub fn of(&self, path: &Path) -> Option<Rc<Git>> {
        self.of_folder(path.parent()?)
    }
}

/// The names in a tree, each with its object and whether that is a tree.
type Names = HashMap<BString, (ObjectId, bool)>;

/// One worktree. Each part is read when it is first needed.
pub(crate) struct Git {
    pub place: Repository,
    /// `None` if it cannot be read.
    index: OnceCell<Option<gix::index::File>>,
    objects: OnceCell<Option<gix::Repository>>,
    common: OnceCell<PathBuf>,
    /// The last folder that was looked up in `HEAD`.
    committed: RefCell<Option<(PathBuf, Names)>>,
}

impl Git {
    fn new(place: Repository) -> Self {
        let (index, objects, common, committed) = Default::default();
        Self { place, index, objects, common, committed }
    }

    pub fn common(&self) -> &Path {
        self.common.get_or_init(|| self.place.common(&System))
    }

    fn index(&self) -> Option<&gix::index::File> {
        let read = || {
            let settings = self.place.settings(&System).ok()?;
            let is_sha256 = settings
                .iter()
                .any(|it| it.starts_with("extensions.objectformat=") && it.contains("256"));
            let hash = if is_sha256 { gix::hash::Kind::Sha256 } else { gix::hash::Kind::Sha1 };
            let file = self.place.own.join("index");
            // Opening a pipe would block.
            (file.is_file() || !file.exists()).then_some(())?;
            gix::index::File::at_or_default(file, hash, true, Default::default()).ok()
        };
        self.index.get_or_init(read).as_ref()
    }

    /// Only the repository's own configuration is read, and nothing that it names is run.
    fn objects(&self) -> Option<&gix::Repository> {
        self.objects
            .get_or_init(|| gix::open_opts(&self.place.own, gix::open::Options::isolated()).ok())
            .as_ref()
    }

    /// `path`, which is below the top, as git names it.
    fn name<'p>(&self, path: &'p Path) -> &'p BStr {
        let rest = path
            .as_os_str()
            .as_encoded_bytes()
            .get(self.place.top.as_os_str().len()..)
            .unwrap_or_default();
        rest.trim_prefix(b"/").as_bstr()
    }

    pub fn tracks(&self, file: &Path) -> bool {
        let entry = self.index().and_then(|index| index.entry_by_path(self.name(file)));
        entry.is_some_and(|entry| !entry.flags.contains(Flags::INTENT_TO_ADD))
    }

    pub fn may_track(&self, path: &Path) -> bool {
        let name = self.name(path);
        self.index().is_none_or(|index| {
            index.entry_index_by_path(name).is_ok()
                || index.prefixed_entries([name.as_bytes(), b"/"].concat().as_bstr()).is_some()
        })
    }

    /// The object that the index has for `file`, if the file still has that content.
    fn saved(&self, file: &Path) -> Option<ObjectId> {
        let index = self.index()?;
        let entry = index.entry_by_path_and_stage(self.name(file), Stage::Unconflicted)?;
        let metadata = gix::index::fs::Metadata::from_path_no_follow(file).ok()?;
        (!entry.flags.contains(Flags::INTENT_TO_ADD)).then_some(())?;
        // Times also vouch for a file that a filter changes on its way in, as one for line ends does.
        let exact =
            stat::Options { trust_ctime: true, check_stat: true, use_nsec: true, use_stdev: false };
        let is_untouched = Stat::from_fs(&metadata)
            .is_ok_and(|now| now.matches(&entry.stat, exact))
            && !entry.stat.is_racy(index.timestamp(), exact);
        let has_content = || {
            let content = if metadata.is_symlink() {
                fs::read_link(file).ok()?.into_os_string().into_encoded_bytes()
            } else {
                (metadata.is_file() && metadata.len() <= MAX_HASHED_BYTES)
                    .then(|| fs::read(file).ok())??
            };
            Some(
                gix::objs::compute_hash(index.object_hash(), gix::objs::Kind::Blob, &content)
                    .ok()?
                    == entry.id,
            )
        };
        (is_untouched || has_content()?).then_some(entry.id)
    }

    /// Whether a commit has the content of `file`. What is only staged goes with the next `git add`.
    pub fn holds(&self, file: &Path) -> bool {
        if self.is_unstaged_beside(file) {
            self.saved(file).is_some()
        } else {
            self.is_committed(file)
        }
    }

    /// The index notes each folder in which nothing has been staged.
    fn is_unstaged_beside(&self, path: &Path) -> bool {
        let count = || {
            let folder = self.name(path.parent()?);
            let mut steps = folder.split_str("/").filter(|name| !name.is_empty());
            let tree = steps.try_fold(self.index()?.tree()?, |tree, name| {
                tree.children.iter().find(|child| child.name.as_slice() == name)
            });
            tree?.num_entries
        };
        count().is_some()
    }

    /// Whether `file` is as the last commit has it, in the index too.
    pub fn is_committed(&self, file: &Path) -> bool {
        self.saved(file)
            .is_some_and(|saved| self.committed(file).is_some_and(|(id, _)| id == saved))
    }

    /// What the last commit has at `path`.
    fn committed(&self, path: &Path) -> Option<(ObjectId, bool)> {
        let (folder, name) = (path.parent()?, path.file_name()?);
        let mut committed = self.committed.borrow_mut();
        committed.take_if(|(last, _)| last != folder);
        let (_, names) = committed.get_or_insert_with(|| {
            (folder.to_owned(), self.committed_in(folder).unwrap_or_default())
        });
        names.get(name.as_encoded_bytes().as_bstr()).copied()
    }

    fn committed_in(&self, folder: &Path) -> Option<Names> {
        let top = self.names(self.objects()?.head_tree_id().ok()?.detach())?;
        let mut steps = self.name(folder).split_str("/").filter(|name| !name.is_empty());
        steps.try_fold(top, |names, name| self.names(names.get(name.as_bstr())?.0))
    }

    fn names(&self, tree: ObjectId) -> Option<Names> {
        let tree = self.objects()?.find_tree(tree).ok()?;
        let entries = tree.iter().map(|entry| {
            entry.ok().map(|entry| {
                (entry.filename().to_owned(), (entry.object_id(), entry.mode().is_tree()))
            })
        });
        entries.collect()
    }
}
