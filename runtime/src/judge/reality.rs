//! Judging a word by what it really stands for: through symbolic links, and through wildcards.

use super::{
    files::{FileCheck, NamedFile, Naming},
    matcher::Presence,
    record::Intrusion,
    subject::{Route, Subject},
    sweep::Top,
};
use crate::{
    Access,
    disk::{self, FileKind},
    path::{self, AbsolutePath},
    step::Folder,
    tables::FileStates,
    word::{Shape, Value, Word},
};

const FUEL_PER_LOOK: usize = 64;

/// One of the files that a word stands for.
#[derive(Clone, Debug)]
pub(super) struct Match {
    /// Absolute, but not normalised.
    pub spelled: Vec<u8>,
    /// Where it really is, if that is known and it is no link.
    pub known: Option<(AbsolutePath, FileKind)>,
}

impl FileCheck<'_> {
    /// Adds the rules for `file`, which is `named` by its text from `folder`, and for where that leads.
    /// Tells whether an allow holds for all of it.
    #[inline(never)]
    pub fn on_disk(
        &mut self,
        file: NamedFile<'_>,
        folder: Folder,
        named: &AbsolutePath,
        may_leave: bool,
    ) -> bool {
        let (context, inquiry) = (self.context, self.inquiry);
        let (from, word) = (folder.of(&self.sheet.text).to_vec(), self.sheet.word(file.value));
        let (spelled, has_gaps) =
            (word.bytes.to_vec(), word.shape.has(Shape::ANY | Shape::GLOB | Shape::NUMBER));
        let is_wanted = context.traces.is_some_and(|least| file.access >= least)
            || file.named_by == Naming::Tool
            || file.access.writes() && context.protects_anything();
        let has_rules = self.roots(file.access).next().is_some();
        if inquiry.earlier().borrow().is_behind_link(named) {
            self.by_path(file, named, &context.anchors, &mut Subject::unknown());
            return self.lose_track(file);
        }
        // What does not exist leads nowhere else, and most words that might be files do not.
        let is_absent =
            || !file.access.writes() && !has_gaps && !disk::exists(context.disk(), &from, &spelled);
        if !is_wanted && (!has_rules || may_leave && !file.access.writes() || is_absent()) {
            let mut subject = if may_leave { Subject::unknown() } else { Subject::nowhere() };
            return self.by_path(file, named, &context.anchors, &mut subject);
        }
        self.sheet.spend(FUEL_PER_LOOK);
        let Some(real) = self.real_path(file.access, &from, &spelled) else {
            self.by_path(file, named, &context.anchors, &mut Subject::unknown());
            return self.lose_track(file);
        };
        self.touch(file, (!may_leave).then_some((folder, &real)));
        if may_leave {
            return self.by_both_paths(file, named, &real, &mut Subject::unknown());
        } else if !has_gaps {
            let top = Top { real: &real, spelled: &spelled, from: &from };
            return self.real_file(file, named, top, None, Route::Named);
        }
        let is_allowed = self.by_both_paths(file, named, &real, &mut Subject::several());
        match self.matches(&from, Word { bytes: &spelled, shape: file.value.shape }) {
            Some(matches) => self.each_match(file, &from, &matches, Route::Matched) && is_allowed,
            None => self.lose_track(file),
        }
    }

    /// Deleting a link leaves what it leads to, unless a slash follows its name.
    pub fn real_path(&self, access: Access, from: &[u8], spelled: &[u8]) -> Option<AbsolutePath> {
        let name = path::basename(spelled);
        if access != Access::Delete || matches!(name, b"" | b"." | b"..") {
            return self.context.resolve(from, spelled);
        }
        Some(self.context.resolve(from, &spelled[..spelled.len() - name.len()])?.join(name))
    }

    /// What a word with wildcards or numbers may stand for by now. `None` if there is no telling.
    pub fn matches(&self, from: &[u8], pattern: Word<'_>) -> Option<Vec<Match>> {
        let (context, earlier) = (self.context, self.inquiry.earlier().borrow());
        let found = disk::expand(context.disk(), from, pattern)?;
        // If the number is left out, the word is the folder around it.
        let may_be_folder =
            pattern.shape.has(Shape::PRINTED) && path::basename(pattern.bytes).len() == 1;
        (self.inquiry.spend_names(found.len()) && !may_be_folder).then_some(())?;
        let is_moved =
            !found.is_empty() && context.resolve(from, b"").is_none_or(|real| *real != *from);
        let mut matches = Vec::from_iter(found.into_iter().map(|found| {
            let real =
                AbsolutePath::new(&found.path).filter(|_| !is_moved && !found.is_through_link);
            Match { known: real.map(|real| (real, found.kind)), spelled: found.path }
        }));

        let real = context.resolve(from, pattern.bytes)?;
        let real = pattern.part(&real);
        let start = real.prefix();
        let folder = &start[..start.len() - path::basename(start).len()];
        (!earlier.is_in_moved(folder.strip_suffix(b"/")?) && !earlier.has_link_among(start))
            .then_some(())?;
        for (to, _) in earlier.moved_to(start) {
            let (mut names, mut wanted) = (path::components(to), path::components(real.bytes));
            if names
                .by_ref()
                .zip(wanted.by_ref())
                .all(|(name, wanted)| real.part(wanted).may_be(name))
            {
                let depth = path::components(real.bytes).count();
                // What is inside a folder that is not there yet cannot be listed.
                let place =
                    path::ancestors(to).find(|place| path::components(place).count() == depth)?;
                matches.push(Match { spelled: place.to_vec(), known: None });
            }
        }
        Some(matches)
    }

    /// Tells whether an allow holds for all of them.
    pub fn each_match(
        &mut self,
        file: NamedFile<'_>,
        from: &[u8],
        matches: &[Match],
        route: Route<'_>,
    ) -> bool {
        let (mut file, mut is_allowed) = (file, true);
        let word = std::mem::replace(&mut file.value.shape, Shape::NONE);
        for found in matches {
            let real = found.known.as_ref().map(|(real, _)| real.clone());
            let Some(real) = real.or_else(|| self.real_path(file.access, from, &found.spelled))
            else {
                return self
                    .lose_track(NamedFile { value: Value { shape: word, ..file.value }, ..file });
            };
            if self.context.traces.is_some_and(|least| file.access >= least) {
                let value = Value::literal(self.sheet.append(&found.spelled));
                self.touch(NamedFile { value, ..file }, Some((Folder::ROOT, &real)));
            }
            let named = AbsolutePath::default().join(&found.spelled);
            let spelled = path::within(&found.spelled, from).and_then(|rest| rest.get(1..));
            let top = Top { real: &real, spelled: spelled.unwrap_or(&found.spelled), from };
            is_allowed &=
                self.real_file(file, &named, top, found.known.as_ref().map(|it| it.1), route);
        }
        is_allowed
    }

    /// Adds the rules for one file, or for a folder and what is inside it.
    pub fn real_file(
        &mut self,
        mut file: NamedFile<'_>,
        named: &AbsolutePath,
        top: Top<'_>,
        kind: Option<FileKind>,
        route: Route<'_>,
    ) -> bool {
        let is_folder = file.recursive
            && kind.or_else(|| self.inquiry.kind(top.real)) == Some(FileKind::Folder);
        file.recursive &= is_folder || matches!(route, Route::Named);
        let mut subject = if is_folder && file.is_selective {
            Subject::several()
        } else {
            Subject::at(top.real, route)
        };
        let is_allowed = self.by_both_paths(file, named, top.real, &mut subject);
        if file.is_restored() {
            let anchors = self.context.real_anchors();
            for place in path::ancestors(top.real).take_while(|it| !anchors.is_above_any(it)) {
                if let Some(kind) = self.inquiry.kind(place) {
                    self.obstruction(file, &AbsolutePath::default().join(place), kind);
                }
            }
        }
        // Away from where the agent works, a folder may be vast.
        if is_folder
            && (self.context.real_anchors().is_at_hand(top.real) || !self.has_restriction())
        {
            self.inside(file, top, named);
        }
        if file.access.writes() {
            let mut earlier = self.inquiry.earlier().borrow_mut();
            earlier.has_changed_ignores |=
                file.access > Access::Write && top.real.ends_with(b"ignore");
            if self.tables.root.made_matters {
                earlier.add_file(top.real);
            }
        }
        is_allowed
    }

    /// Adds the rules for a path as it is named and as it really is. Tells whether both are allowed.
    #[inline]
    pub fn by_both_paths(
        &mut self,
        file: NamedFile<'_>,
        named: &AbsolutePath,
        real: &AbsolutePath,
        subject: &mut Subject<'_>,
    ) -> bool {
        let context = self.context;
        let by_name = named == real || self.by_path(file, named, &context.anchors, subject);
        self.by_path(file, real, context.real_anchors(), subject) && by_name
    }

    /// A link could lead anywhere, to a file of any name, so no allow stands.
    pub fn lose_track(&mut self, file: NamedFile<'_>) -> bool {
        if file.access.writes() && self.context.protects_anything() {
            self.segment.intrude(Intrusion::Write, Presence::Possible);
        }
        self.by_name(NamedFile { recursive: true, ..file });
        self.touch(file, None);
        false
    }
}

/// Whether anything would be lost with a file in one of `states`.
pub(super) fn is_precious(states: FileStates) -> bool {
    states.has(FileStates::SEEN | FileStates::UNSAVED)
}
