//! The folder that a command works in: whether it can be entered, and what its repository would run.

use super::{hearing::Hearing, matcher::HitKind, record::SegmentRecord};
use crate::{
    Decision, Effect, SegmentKind,
    disk::{Repository, all_settings},
    path,
    step::{Folders, SourceId},
    tables::{Id, Manner, RuleTraits, Syntax},
};

/// What the script so far may have done to folders. A greater value does more.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Upheaval {
    #[default]
    None,
    /// A build may have cleared its own.
    Build,
    Any,
}

impl Hearing<'_> {
    /// Whether each of `folders` is there, and still will be after all that the script has done so far.
    pub fn can_enter(&mut self, folders: Folders) -> bool {
        let context = self.context;
        if !context.follows_symlinks || folders == Folders::UNKNOWN {
            return false;
        }
        let (seen, mut upheaval) = self.record.upheaval;
        for segment in self.record.segments.iter().skip(seen) {
            upheaval = upheaval.max(self.upheaval(segment));
        }
        self.record.upheaval = (self.record.segments.len(), upheaval);
        let inquiry = self.inquiry();
        self.sheet.folders.get(folders).into_iter().flatten().all(|folder| {
            let folder = folder.of(&self.sheet.text);
            let is_kept = match upheaval {
                Upheaval::None => true,
                _ if path::within(&context.anchors.workspace, folder).is_some() => true,
                Upheaval::Build => {
                    !path::ancestors(folder).any(|it| inquiry.has_disposable_name(it))
                }
                Upheaval::Any => false,
            };
            // To look up a name in a folder takes the same right as to enter it.
            is_kept && context.disk().is_folder(&path::as_native(folder).join("."))
        })
    }

    fn upheaval(&self, segment: &SegmentRecord) -> Upheaval {
        let hits = segment
            .hits
            .of(&self.record.hits)
            .iter()
            .filter(|hit| !matches!(hit.kind, HitKind::Missed(_)));
        let keeps_content = hits
            .map(|hit| self.layers[hit.layer as usize].tables.get(hit.rule).traits)
            .any(|traits| traits.has(RuleTraits::KEEPS_CONTENT));
        match segment.effect {
            // With such a step the script is not allowed anyway, or only by its name.
            _ if segment.decision == Decision::Unmatched
                && self.site.location.source != SourceId::SCRIPT =>
            {
                Upheaval::Build
            }
            _ if segment.decision != Decision::Allow => Upheaval::Any,
            Effect::Read => Upheaval::None,
            Effect::Run => Upheaval::Build,
            Effect::Write if segment.kind == SegmentKind::Write => Upheaval::None,
            Effect::Write if keeps_content && segment.written.is_empty() => Upheaval::None,
            Effect::Write => Upheaval::Any,
        }
    }

    /// Whether the repository around any of `folders` has a setting that is harmful to the command with this `syntax`.
    /// For a subcommand the user's own settings count too: they are trusted to name programs, but may hold a token that it prints.
    #[inline(never)]
    pub fn has_harmful_setting(
        &self,
        layer: usize,
        (syntax, is_subcommand): (Id<Syntax>, bool),
        folders: Folders,
    ) -> bool {
        let (tables, context) = (&self.layers[layer].tables, self.context);
        let habits = tables.get(tables.get(syntax).habits);
        if habits.harmful_settings.is_none() {
            return false;
        }
        let is_harmful = |setting: &String| {
            tables.set_contains(habits.harmful_settings, setting.as_bytes())
                && !tables.set_contains(habits.harmless_settings, setting.as_bytes())
        };
        let is_clean = |repository: &Repository| {
            let settings = match is_subcommand {
                true => all_settings(context.disk(), Some(repository), &context.locate("~")),
                false => repository.settings(context.disk()).ok(),
            };
            settings.is_some_and(|all| !all.iter().any(is_harmful))
        };
        !self.repositories(folders).is_some_and(|all| all.iter().all(is_clean))
    }

    /// Those that `folders` are in. `None` unless each folder is known.
    pub fn repositories(&self, folders: Folders) -> Option<Vec<Repository>> {
        let mut found = Vec::new();
        for folder in self.sheet.folders.get(folders)? {
            let real = self.context.resolve(folder.of(&self.sheet.text), b"")?;
            found.extend(Repository::around(self.context.disk(), &path::as_native(&real)));
        }
        Some(found)
    }

    /// Notes what a command of this manner does to the disk, beyond the files that it names.
    pub fn note_manner(&self, manner: Manner) {
        if manner.has(Manner::UNSAVES) && self.context.follows_symlinks {
            let mut earlier = self.inquiry().earlier().borrow_mut();
            earlier.has_unsaved = true;
            earlier.has_brought_unsaved |= !manner.has(Manner::KEEPS);
        }
    }
}
