//! The kinds of step that a verdict tells of.

use super::Flaw;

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
    /// A call of an MCP server's tool, or of another named one.
    Call,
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
    /// It runs a shell script, whose commands are segments of their own.
    Script,
    /// It only changes the script's own state.
    Local,
}
