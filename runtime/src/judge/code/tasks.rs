//! The tasks of a package, of make and of their kin.

use std::path::Path;

use super::{Lead, Origin, Purpose, versions::plain_text};
use crate::{
    Context, Flaw,
    disk::{Reading, Scene, TaskCall, Variable},
    judge::hearing::Hearing,
    path::{self, AbsolutePath},
    step::{Folders, Sheet, Site},
    word::Span,
};

/// After this many, a script may have set any variable.
const MAX_ASSIGNMENTS: usize = 4096;

/// Hands a reader of tasks the files that it asks for, and keeps note of them.
struct Stage<'s, 'h> {
    hearing: &'s mut Hearing<'h>,
    /// The first file that may differ from what was read.
    edited: Option<AbsolutePath>,
}

impl Scene for Stage<'_, '_> {
    fn read(&mut self, file: &Path) -> Reading {
        let history = self.hearing.history();
        let Some(real) = history.real(b"", file.as_os_str().as_encoded_bytes()) else {
            return Reading::Unreadable(Flaw::NoText);
        };
        let versions = history.versions(&real);
        let is_within = self.hearing.sheet.spend(self.hearing.sheet.changes.len())
            && self.hearing.record.codes.spend(0);
        if versions.is_missing() {
            return Reading::Missing;
        } else if self.hearing.is_restricted(&real, false) {
            return Reading::Restricted;
        }
        let text = versions.texts.last().map(Vec::as_slice);
        self.hearing.note_read(&real, text.unwrap_or_default(), versions.is_written);
        if versions.is_edited || versions.texts.len() > versions.superseded + 1 {
            self.edited.get_or_insert(real);
        }
        match (versions.flaw, text) {
            _ if !is_within => Reading::Unreadable(Flaw::TooComplex),
            (None, Some(text)) if !versions.is_binary => Reading::Text(plain_text(text, "*")),
            (flaw, _) => Reading::Unreadable(flaw.unwrap_or(Flaw::NoText)),
        }
    }

    fn variable(&self, name: &str) -> Variable {
        let Hearing { sheet, site, context, .. } = &*self.hearing;
        let own =
            sheet.own_assignments.of(&sheet.words).iter().map(|&word| sheet.split_assignment(word));
        if let Some((_, value)) = own.rev().find(|(own, _)| sheet.bytes(*own) == name.as_bytes()) {
            let known = value.and_then(|value| str::from_utf8(sheet.word(value).known()?).ok());
            return known.map_or(Variable::Unknown, |text| Variable::Known(text.to_owned()));
        }
        // A value from the environment may be a secret, so it stays out of the verdict.
        if may_be_set(name, sheet, site, context) { Variable::Unknown } else { Variable::Unset }
    }
}

/// Whether the script or the environment may have given the variable `name` a value.
pub(crate) fn may_be_set(name: &str, sheet: &Sheet, site: &Site, context: &Context) -> bool {
    site.has_unseen_variables
        || sheet.assignments.len() > MAX_ASSIGNMENTS
        || sheet.assignments.iter().any(|(own, _)| sheet.bytes(*own) == name.as_bytes())
        || context.follows_symlinks && context.disk().variable(name).is_some()
}

impl Hearing<'_> {
    /// For a command that `layer` has scanned.
    pub(super) fn follow_tasks(&mut self, layer: usize, lead: Lead, folders: Folders) {
        let call = self.matcher(layer, lead.argv, folders).task_call();
        for folder in self.each_folder(folders) {
            let (origin, check) = self.origin_for(lead, &folder, Purpose::Restrictions);
            match check.and(self.history().real(&folder, b"").ok_or(Flaw::NoText)) {
                // What it runs is being followed already.
                Err(Flaw::Recursion) => {}
                Err(flaw) => self.cannot_read(origin, flaw),
                Ok(real) => {
                    let call = TaskCall { folder: path::to_native(&real), ..call.clone() };
                    self.tasks_in(&call, origin, lead);
                }
            }
        }
    }

    fn tasks_in(&mut self, call: &TaskCall, mut origin: Origin, lead: Lead) {
        let (survey, first) = (self.inquiry().survey(), self.record.codes.files.len());
        let mut stage = Stage { hearing: self, edited: None };
        let Some(tasks) = survey.tasks(call, &mut stage) else {
            let names = call.runner.file_names();
            let mut files = call
                .folder
                .ancestors()
                .flat_map(|folder| names.iter().map(|name| folder.join(name)));
            if files.any(|file| !matches!(stage.read(&file), Reading::Missing)) {
                self.withhold(origin, Flaw::Tasks);
            }
            return;
        };
        if let Some(file) = stage.edited {
            self.withhold(Origin { file: Some(file), ..origin.clone() }, Flaw::Changed);
        }
        let files = &mut self.record.codes.files;
        let is_written = files[first..].iter().any(|file| file.is_written);
        let is_shared = |file: &super::CodeFile| {
            tasks.shared.iter().any(|it| *it == *path::as_native(&file.path))
        };
        files[first..].sort_by_cached_key(|file| !is_shared(file));
        origin.shared = Span::new(first, first + files[first..].partition_point(is_shared));
        origin.is_settled = is_written.then_some(false);
        self.inquiry().earlier().borrow_mut().add_products(tasks.products);
        for recipe in tasks.recipes {
            self.launch_recipe(&origin, recipe, lead, Folders::UNKNOWN);
        }
    }
}
