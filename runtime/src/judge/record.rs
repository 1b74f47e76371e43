//! What the judge has found. A verdict is a view of this.

#![cfg_attr(not(feature = "session"), expect(dead_code, reason = "only sessions read a trace"))]

use super::{
    code::Codes,
    folders::Upheaval,
    matcher::{Hit, Presence},
    truncation::Truncation,
};
use crate::{
    Access, Decision, Effect, Exemption, SegmentKind, Tool,
    path::AbsolutePath,
    step::{Folder, Folders, Location},
    tables::FileStates,
    word::{Span, Value},
};

#[derive(Debug, Default)]
pub(crate) struct Record {
    pub segments: Vec<SegmentRecord>,
    pub hits: Vec<Hit>,
    pub written: Vec<Value>,
    pub codes: Codes,
    /// Those of the commands that have not ended yet.
    pub(super) truncations: Vec<Truncation>,
    /// What this many of the segments may have done to folders.
    pub(super) upheaval: (usize, Upheaval),
    /// Something is moved to a path that is not known.
    pub has_stray_move: bool,
    /// The rest is filled only if the context traces. These are where files are moved to, with their states.
    pub moves: Vec<(AbsolutePath, FileStates)>,
    /// The files that are printed as they are.
    pub shown: Vec<AbsolutePath>,
    pub touches: Vec<Touch>,
    pub routes: Vec<Route>,
    /// If the context notes them: each segment whose program has targets, and those if they are known.
    pub targets: Vec<(usize, Option<Vec<String>>)>,
    /// A program that runs what its folder's configuration names is run at the top of the workspace,
    /// or may be run anywhere else.
    pub configured_here: bool,
    pub configured_elsewhere: bool,
}

impl Record {
    #[inline]
    pub fn clear(&mut self) {
        self.segments.clear();
        self.hits.clear();
        self.written.clear();
        self.codes.clear();
        self.truncations.clear();
        (self.upheaval, self.has_stray_move) = Default::default();
        self.moves.clear();
        self.shown.clear();
        self.touches.clear();
        self.routes.clear();
        self.targets.clear();
        (self.configured_here, self.configured_elsewhere) = (false, false);
    }
}

/// What a segment does, or may do, that no rule can allow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Intrusion {
    /// It reads something private.
    Read,
    /// It writes something protected.
    Write,
    /// It has execgate itself let more through.
    SelfApproval,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct SegmentRecord {
    pub kind: SegmentKind,
    pub location: Location,
    pub decision: Decision,
    pub human_only: bool,
    /// The gravest, and how sure that is.
    pub intrusion: Option<(Presence, Intrusion)>,
    pub effect: Effect,
    pub exemption: Option<Exemption>,
    pub words: Span<Value>,
    pub hits: Span<Hit>,
    /// In [`Record::written`].
    pub written: Span<Value>,
    pub launcher: Option<Value>,
    pub folders: Folders,
    /// It empties this file, which its own command has yet to read.
    pub reread: Option<Value>,
    /// It deletes files that are really there, or that may be anywhere.
    pub may_lose_work: bool,
    /// It is in code where it does not count, and is dropped once that has been followed.
    pub is_moot: bool,
}

impl SegmentRecord {
    pub fn intrude(&mut self, intrusion: Intrusion, presence: Presence) {
        self.intrusion =
            self.intrusion.max((presence > Presence::Absent).then_some((presence, intrusion)));
    }

    pub fn has_intrusion(&self, intrusion: Intrusion) -> bool {
        self.intrusion.is_some_and(|(_, own)| own == intrusion)
    }
}

/// A file that a script reads or writes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Touch {
    pub access: Access,
    /// With links resolved; `None` if it could be anywhere.
    pub path: Option<AbsolutePath>,
    /// Where the last component is, which for a link is not where it leads.
    pub entry: Option<AbsolutePath>,
    /// Otherwise the path has wildcards.
    pub is_literal: bool,
    pub recursive: bool,
}

/// A command that a tool rule is about.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Route {
    pub segment: usize,
    pub tool: Tool,
    /// The rule holds as an allow would have to. Otherwise the command only starts as it does.
    pub is_proved: bool,
    /// The command's working folder, if it has just one.
    pub folder: Option<Folder>,
}
