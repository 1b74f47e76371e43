//! The runtime's questions, answered from repositories, ignore files and filters.

use std::{
    cell::RefCell,
    path::{Path, PathBuf},
    rc::Rc,
};

use execgate_runtime::disk::{
    Checkout, FileKind, Foreign, Manner, Reached, Recipe, Scene, Selection, Stock, Survey,
    TaskCall, Tasks, Uptake,
};

use crate::{
    expression,
    filters::Filters,
    git::{Change, Git, Repositories},
    ignores::Ignores,
    patterns,
};

#[derive(Default)]
pub(crate) struct Informed {
    repositories: Repositories,
    ignores: Ignores,
    /// Those of the last command, which asks about many files in a row.
    filters: RefCell<Option<Rc<Filters>>>,
}

impl Informed {
    fn filters(&self, selection: &Selection) -> Rc<Filters> {
        let mut last = self.filters.borrow_mut();
        last.take_if(|filters| filters.selection != *selection);
        last.get_or_insert_with(|| Rc::new(Filters::new(selection))).clone()
    }

    /// Whether the command's ignore files ignore it or keep it, if they say either.
    fn is_ignored(&self, filters: &Filters, reached: &Reached<'_>) -> Option<bool> {
        filters.has(Manner::SKIPS_IGNORED).then_some(())?;
        let (path, is_folder) = (reached.path, reached.kind == FileKind::Folder);
        let mut own = filters.selection.ignore_files.iter().rev();
        own.find_map(|name| self.ignores.by_name(name, "/".as_ref(), path, is_folder)).or_else(
            || match self.repositories.of(path) {
                Some(git) => self
                    .ignores
                    .by_git(&git, path, is_folder)
                    .filter(|&is_ignored| !(is_ignored && git.may_track(path))),
                None if filters.has(Manner::NEEDS_REPOSITORY) => None,
                None => self.ignores.by_name(".gitignore", reached.from, path, is_folder),
            },
        )
    }

    /// The ignored files in the way of `changes`. git itself refuses to overwrite any other, but a folder may hold only such.
    fn overwritten(&self, git: &Git, changes: &[Change], uptake: Uptake) -> Option<Vec<PathBuf>> {
        let mut files = git.in_the_way(changes, uptake)?;
        files.retain(|path| {
            let is_folder = path.is_dir();
            is_folder && !git.is_submodule(path) || self.ignores.covers(git, path, is_folder)
        });
        Some(files)
    }

    /// For any command but `find`. The order is ripgrep's, whose globs outrank all else.
    fn passes(&self, filters: &Filters, reached: &Reached<'_>) -> bool {
        if filters.exclude(reached)
            || filters.has(Manner::SKIPS_UNTRACKED) && !self.may_track(reached.path)
        {
            return false;
        }
        filters.by_globs(reached).unwrap_or_else(|| {
            let (is_ignored, has_type) =
                (self.is_ignored(filters, reached), filters.by_types(reached));
            let name = reached.spelled.file_name().unwrap_or_default();
            let is_hidden =
                filters.has(Manner::SKIPS_HIDDEN) && name.as_encoded_bytes().starts_with(b".");
            is_ignored != Some(true) && has_type.unwrap_or(is_ignored == Some(false) || !is_hidden)
        })
    }
}

impl Survey for Informed {
    fn tracks(&self, file: &Path) -> bool {
        self.repositories.of(file).is_some_and(|git| git.tracks(file))
    }

    fn may_track(&self, path: &Path) -> bool {
        self.repositories.of(path).is_some_and(|git| git.may_track(path))
    }

    fn is_saved(&self, file: &Path) -> bool {
        self.repositories.of(file).is_some_and(|git| git.holds(file))
    }

    fn ignores_inside(&self, folder: &Path) -> Option<bool> {
        let Some(git) = self.repositories.of(folder) else { return Some(false) };
        // A pattern such as `dist/*` leaves the folder itself alone, and may have exceptions.
        let ignores_each = || {
            let is_ignored =
                |path: &Path| self.ignores.by_git(&git, path, path.is_dir()) == Some(true);
            is_ignored(&folder.join("a name that no pattern singles out"))
                && folder
                    .read_dir()
                    .into_iter()
                    .flatten()
                    .all(|entry| entry.is_ok_and(|it| is_ignored(&it.path())))
        };
        Some(self.ignores.covers(&git, folder, true) || ignores_each())
    }

    fn ignores(&self, path: &Path) -> bool {
        self.repositories.of(path).is_some_and(|git| self.ignores.covers(&git, path, path.is_dir()))
    }

    fn may_obstruct(&self, path: &Path, kind: FileKind) -> bool {
        self.repositories
            .of(path)
            .is_some_and(|git| git.may_obstruct(path, kind == FileKind::Folder))
    }

    fn tasks(&self, call: &TaskCall, scene: &mut dyn Scene) -> Option<Tasks> {
        Some(crate::tasks::read(call, scene))
    }

    fn calls(&self, code: &Foreign<'_>) -> Vec<Recipe> {
        crate::foreign::read(code)
    }

    fn enters(&self, selection: &Selection, folder: &Reached<'_>) -> bool {
        let filters = self.filters(selection);
        folder.depth < filters.depth()
            && match filters.has(Manner::EXPRESSION) {
                true => {
                    filters.has(Manner::NEVER_PRUNES)
                        || !expression::evaluate(&filters.tests, folder).prunes
                }
                false => self.passes(&filters, folder),
            }
    }

    fn takes(&self, selection: &Selection, reached: &Reached<'_>) -> bool {
        let filters = self.filters(selection);
        let is_unchanged = || {
            filters.has(Manner::SKIPS_COMMITTED)
                && !filters.has(Manner::UNFILTERED)
                && self
                    .repositories
                    .of(reached.path)
                    .is_some_and(|git| git.is_committed(reached.path))
        };
        reached.depth <= filters.depth()
            && match filters.has(Manner::EXPRESSION) {
                true => expression::evaluate(&filters.tests, reached).may_take,
                false => reached.depth == 0 || self.passes(&filters, reached) && !is_unchanged(),
            }
    }

    fn finds(&self, selection: &Selection, text: &[u8]) -> Option<bool> {
        Some(patterns::matches_a_line(self.filters(selection).regex()?, text))
    }

    fn checkout(&self, folder: &Path, name: &str, uptake: Uptake) -> Checkout {
        let find = || {
            let git = self.repositories.of_folder(folder)?;
            let changes = git.switches_to(name)?;
            if changes.is_empty() {
                return Some(Checkout::NoRevision);
            }
            let files = self.overwritten(&git, &changes, uptake)?;
            Some(Checkout::Overwrites { files, is_local: git.is_local_branch(name) })
        };
        find().unwrap_or(Checkout::Unknown)
    }

    fn displaced_by(&self, folder: &Path, stock: Stock) -> Option<Vec<PathBuf>> {
        let git = self.repositories.of_folder(folder)?;
        match stock {
            Stock::None => Some(Vec::new()),
            Stock::Head => git.obstructions().ok(),
            Stock::Stash => self.overwritten(&git, &git.stashed()?, Uptake::Merge),
            Stock::Todo => self.overwritten(&git, &git.yet_to_apply()?, Uptake::Merge),
        }
    }
}
