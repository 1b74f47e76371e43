//! What the walk records of each thing that a script does.

use crate::{
    Decision, Effect, Flaw,
    word::{Span, Value},
};

/// What a segment is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SegmentKind {
    /// A program, builtin or function with its arguments.
    Command,
    /// A redirection into a file.
    Write,
    /// A redirection from a file.
    Read,
    /// A variable that is set, or a secret one that is read.
    Variable,
    /// Code that cannot be read, and why.
    Unreadable(Flaw),
}

/// Why a segment is allowed without a rule of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Exemption {
    /// It only launches another segment, and the prelude calls it harmless.
    Launcher,
    /// The allow for its launcher spells it out.
    Spelled,
    /// It calls a function of this script, whose commands are segments of their own.
    Function,
    /// It only changes the script's own state.
    Local,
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
    pub source: Span,
    pub decision: Decision,
    pub human_only: bool,
    pub intrusion: Option<Intrusion>,
    pub effect: Effect,
    pub exemption: Option<Exemption>,
    pub words: Span,
    pub hits: Span,
    pub written: Span,
    pub launcher: Option<Value>,
}
