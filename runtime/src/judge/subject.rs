//! The file behind a path, as far as a rule asks about it.

use super::{
    files::NamedFile,
    inquiry::Inquiry,
    matcher::{Mend, Presence},
};
use crate::{
    Access,
    disk::Reached,
    path::AbsolutePath,
    tables::{FileStates, Manner, RuleRecord},
};

#[derive(Clone, Copy)]
enum Place<'a> {
    Unknown,
    /// Nothing is there, or the disk is off.
    Nowhere,
    /// It stands for files that are each a subject of their own.
    Several,
    Real(&'a AbsolutePath),
}

/// How a command comes upon a file.
#[derive(Clone, Copy)]
pub(super) enum Route<'a> {
    Named,
    /// By a wildcard.
    Matched,
    /// In a list of names that another command has printed.
    Listed,
    /// Inside a folder that it names.
    Swept(&'a Reached<'a>),
}

/// Each answer is found once, and only if a rule turns on it.
pub(super) struct Subject<'a> {
    place: Place<'a>,
    route: Route<'a>,
    states: Option<FileStates>,
    involvement: Option<Presence>,
}

impl<'a> Subject<'a> {
    #[inline]
    fn new(place: Place<'a>, route: Route<'a>) -> Self {
        Self { place, route, states: None, involvement: None }
    }

    pub fn unknown() -> Self {
        Self::new(Place::Unknown, Route::Named)
    }

    #[inline]
    pub fn nowhere() -> Self {
        Self::new(Place::Nowhere, Route::Named)
    }

    pub fn several() -> Self {
        Self::new(Place::Several, Route::Named)
    }

    pub fn at(real: &'a AbsolutePath, route: Route<'a>) -> Self {
        Self::new(Place::Real(real), route)
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self.place, Place::Unknown)
    }

    /// The command does not name it.
    #[inline]
    pub fn is_found(&self) -> bool {
        !matches!(self.route, Route::Named)
    }

    /// How far a rule that is about its path holds for it.
    #[inline]
    pub fn bearing(
        &mut self,
        rule: &RuleRecord,
        file: NamedFile<'_>,
        inquiry: Inquiry<'_>,
    ) -> Presence {
        match self.place {
            _ if rule.states.is_empty() => self.involvement(file, inquiry),
            // What an unknown program does to a file cannot be told from the file's state.
            _ if !file.is_declared => Presence::Absent,
            Place::Unknown => Presence::Possible,
            Place::Nowhere => Presence::Certain.when(rule.states.has(FileStates::MISSING)),
            Place::Several => Presence::Absent,
            Place::Real(real) => match self.by_work(real, rule, file, inquiry) {
                Presence::Absent if rule.states.has(FileStates::SECRET) => {
                    self.by_secrecy(real, file, inquiry)
                }
                presence => presence,
            },
        }
    }

    /// Whether the command does anything to it. One that is named always counts.
    #[inline]
    pub fn involvement(&mut self, file: NamedFile<'_>, inquiry: Inquiry<'_>) -> Presence {
        match self.place {
            Place::Real(real) if self.is_found() => self.cached_involvement(real, file, inquiry),
            _ => Presence::Certain,
        }
    }

    fn cached_involvement(
        &mut self,
        real: &[u8],
        file: NamedFile<'_>,
        inquiry: Inquiry<'_>,
    ) -> Presence {
        let known =
            self.involvement.unwrap_or_else(|| self.find_involvement(real, file, inquiry, false));
        *self.involvement.insert(known)
    }

    fn find_involvement(
        &self,
        real: &[u8],
        file: NamedFile<'_>,
        inquiry: Inquiry<'_>,
        only_text: bool,
    ) -> Presence {
        // There is no telling whether a tool would change it, nor whether a list would really have it.
        let is_sure = match self.route {
            Route::Named | Route::Matched => true,
            Route::Listed => false,
            Route::Swept(_) => !file.access.writes(),
        };
        let most = if is_sure { Presence::Certain } else { Presence::Possible };
        let Some(sweep) = file.sweep else { return most };
        let shows_nothing = match file.access {
            Access::Read => sweep.selection.manner.has(Manner::LISTS | Manner::QUIET),
            _ => false,
        };
        match self.route {
            _ if shows_nothing => Presence::Absent,
            Route::Swept(reached) if !sweep.takes(reached, inquiry) => Presence::Absent,
            _ if file.access.writes() => most,
            _ => most.min(inquiry.finds(&sweep.selection, real, only_text)),
        }
    }

    /// By what would be lost with it.
    fn by_work(
        &mut self,
        real: &AbsolutePath,
        rule: &RuleRecord,
        file: NamedFile<'_>,
        inquiry: Inquiry<'_>,
    ) -> Presence {
        let wanted = rule.states.without(FileStates::SECRET);
        let involvement =
            if wanted.is_empty() { Presence::Absent } else { self.involvement(file, inquiry) };
        if involvement == Presence::Absent {
            return involvement;
        }
        let route = self.route;
        let states = *self.states.get_or_insert_with(|| {
            let states = inquiry.states(real, matches!(route, Route::Swept(_)));
            let is_deleted = file.access == Access::Delete;
            // That git could bring them back does not make it right to delete files unnamed.
            let is_unnamed = is_deleted && matches!(route, Route::Swept(_) | Route::Listed);
            states
                | FileStates::UNSAVED.when(
                    is_unnamed && states.has(FileStates::SAVED)
                        || is_deleted && inquiry.earlier().borrow().has_stray_move,
                )
        });
        involvement.when(if rule.decision.restricts() {
            states.has(wanted)
        } else {
            wanted.contains(states)
        })
    }

    fn by_secrecy(&self, real: &[u8], file: NamedFile<'_>, inquiry: Inquiry<'_>) -> Presence {
        let takes_only_tracked = matches!(self.route, Route::Swept(_))
            && file.sweep.is_some_and(|sweep| sweep.selection.manner.has(Manner::SKIPS_UNTRACKED));
        if takes_only_tracked || !inquiry.may_be_secret(real, !self.is_found()) {
            return Presence::Absent;
        }
        // Searching a file is quicker than looking for secrets in it.
        match self.involvement.unwrap_or_else(|| self.find_involvement(real, file, inquiry, true)) {
            Presence::Absent => Presence::Absent,
            involvement => involvement.min(inquiry.secrecy(real)),
        }
    }

    /// What the agent can do so that a restriction which holds no longer does.
    pub fn mend(
        &self,
        rule: &RuleRecord,
        file: NamedFile<'_>,
        inquiry: Inquiry<'_>,
    ) -> Option<Mend> {
        let Place::Real(real) = self.place else { return None };
        let can_be_narrowed = file
            .sweep
            .is_some_and(|it| it.selection.manner.has(Manner::SYNTAXES | Manner::PATHSPECS));
        let is_only_unseen = self.states == Some(FileStates::UNSAVED)
            && rule.states.has(FileStates::UNSAVED)
            && !rule.states.has(FileStates::SEEN);
        match file.access {
            Access::Read | Access::Write if self.is_found() && can_be_narrowed => {
                Some(Mend::LeaveOut)
            }
            Access::Replace if is_only_unseen => {
                let can_be_read =
                    inquiry.is_readable_text(real) && inquiry.secrecy(real) == Presence::Absent;
                can_be_read.then_some(Mend::ReadFirst)
            }
            _ => None,
        }
    }
}
