//! Going through a folder as a command would, and judging what is really in it.

use super::{
    files::{FileCheck, NamedFile},
    inquiry::Inquiry,
    subject::{Route, Subject},
};
use crate::{
    Access,
    disk::{FileKind, Member, Next, Reached, Selection},
    path::{self, AbsolutePath},
    tables::{Habits, Manner},
    word::{Shape, Value},
};

/// Once a restriction is found, this many more names are looked through for a stricter one.
const NAMES_AFTER_A_FIND: usize = 2000;

/// How one command picks files from a folder.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sweep {
    pub selection: Selection,
    /// The layer whose prelude says so, and what it says.
    pub layer: usize,
    pub habits: Habits,
}

/// A folder that a command is given.
#[derive(Clone, Copy)]
pub(super) struct Top<'a> {
    pub real: &'a AbsolutePath,
    /// As the command is given it, from the working folder `from`.
    pub spelled: &'a [u8],
    pub from: &'a [u8],
}

impl Sweep {
    /// Whether folders are among the names that the command prints.
    pub(super) fn lists_folders(&self) -> bool {
        !self.selection.manner.has(Manner::SYNTAXES | Manner::PATHSPECS)
    }

    pub(super) fn takes(&self, reached: &Reached<'_>, inquiry: Inquiry<'_>) -> bool {
        let name = reached.path.file_name().unwrap_or_default().as_encoded_bytes();
        let has_name = self.habits.file_names.is_none()
            || inquiry.layers[self.layer].tables.set_contains(self.habits.file_names, name);
        has_name && inquiry.survey().takes(&self.selection, reached)
    }

    /// Visits what the command comes upon below `top`, but for what is inside disposable folders, until
    /// `visit` says no. Tells whether that was all.
    pub(super) fn run(
        &self,
        top: Top<'_>,
        inquiry: Inquiry<'_>,
        mut visit: impl FnMut(&Member<'_>, &Reached<'_>) -> bool,
    ) -> bool {
        let (mut spelled, from) = (Vec::new(), path::as_native(top.from));
        let start = top.spelled.trim_suffix(b"/");
        let follows_links = self.selection.manner.has(Manner::FOLLOWS_LINKS);
        inquiry.walk(top.real, follows_links, |member| {
            let skipped = self.habits.skipped_names;
            if skipped.is_some()
                && inquiry.layers[self.layer]
                    .tables
                    .set_contains(skipped, path::basename(member.rest))
            {
                return Next::Pass;
            }
            spelled.clear();
            spelled.extend(start.iter().chain(member.rest));
            // A tool filters by the link's own path, not by where that leads.
            let unresolved = follows_links.then(|| top.real.clone().join(&member.rest[1..]));
            let path = path::as_native(unresolved.as_ref().unwrap_or(member.real));
            let spelled = path::as_native(&spelled);
            let reached = Reached {
                path: &path,
                spelled: &spelled,
                from: &from,
                depth: member.depth,
                kind: member.kind,
            };
            if !visit(member, &reached) {
                Next::Stop
            } else if member.kind == FileKind::Folder
                && inquiry.survey().enters(&self.selection, &reached)
                && !inquiry.is_disposable(member.real)
            {
                Next::Enter
            } else {
                Next::Pass
            }
        })
    }
}

impl FileCheck<'_> {
    /// Adds the rules for what is inside the folder `top`, which is `named` by its text.
    pub fn inside(&mut self, file: NamedFile<'_>, top: Top<'_>, named: &AbsolutePath) {
        let (inquiry, plain) = (self.inquiry, Sweep::default());
        let sweep = file.sweep.unwrap_or(&plain);
        let shows_nothing = file.access == Access::Read
            && sweep.selection.manner.has(Manner::LISTS | Manner::QUIET);
        let is_judged = self.roots(file.access).next().is_some()
            || file.access.writes() && self.context.protects_anything();
        if shows_nothing || !is_judged || !self.tables.root.looks_inside {
            return;
        }
        let inside = [&top.real[..], b"/"].concat();
        let moved =
            Vec::from_iter(inquiry.earlier().borrow().moved_to(&inside).map(|(to, _)| to.clone()));
        let mut one = NamedFile { recursive: false, ..file };
        one.value.shape = Shape::NONE;
        for real in moved.iter().filter(|_| file.is_selective && file.access.writes()) {
            self.by_both_paths(one, real, real, &mut Subject::at(real, Route::Listed));
        }
        // A search that names such a folder is after what is in it.
        let is_search = file.access == Access::Read && !sweep.selection.patterns.is_empty();
        if !is_search && inquiry.is_in_disposable(top.real) {
            return;
        }
        let (mut spelled, mut names_left) = (AbsolutePath::default(), NAMES_AFTER_A_FIND);
        let is_complete = sweep.run(top, inquiry, |member, reached| {
            // A link that is not followed has no content of its own, and a folder has only its name.
            let is_affected = match member.kind {
                FileKind::Folder => file.access == Access::List,
                FileKind::Link => file.access != Access::Read,
                _ => true,
            };
            self.obstruction(file, member.real, member.kind);
            if is_affected {
                spelled.set(named, &member.rest[1..]);
                self.by_both_paths(
                    one,
                    &spelled,
                    member.real,
                    &mut Subject::at(member.real, Route::Swept(reached)),
                );
            }
            names_left -= usize::from(self.has_restriction());
            names_left > 0
        });
        let has_new_link = sweep.selection.manner.has(Manner::FOLLOWS_LINKS)
            && inquiry.earlier().borrow().has_link_among(&inside);
        if !is_complete || has_new_link {
            self.lose_track(file);
        }
    }

    /// To bring back a tracked file, git deletes a folder in its place, and likewise a file in a folder's place.
    pub fn obstruction(&mut self, file: NamedFile<'_>, real: &AbsolutePath, kind: FileKind) {
        if file.is_restored() && self.inquiry.survey().may_obstruct(&path::as_native(real), kind) {
            let value = Value { shape: Shape::NONE, ..file.value };
            let lost = NamedFile::exactly(value, Access::Delete, file.named_by);
            self.by_both_paths(lost, real, real, &mut Subject::at(real, Route::Matched));
        }
    }

    /// Whether this word has met one.
    pub fn has_restriction(&self) -> bool {
        self.record.hits[self.first_hit..]
            .iter()
            .any(|hit| self.tables.get(hit.rule).decision.restricts())
    }
}
