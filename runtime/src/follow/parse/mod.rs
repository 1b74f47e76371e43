//! The shell parser: bash's grammar, into a flat tree that is reused between scripts.
//!
//! The parser never fails outright. It keeps what it could read and reports the
//! first [`Flaw`], because bash runs the lines before a syntax error.

mod ansi_c;
mod block;
mod command;
mod compound;
mod condition;
mod cursor;
mod expansion;
mod keyword;
mod plain;
mod redirect;
mod tree;
mod vocabulary;
mod word;

use crate::{Flaw, MAX_DEPTH, MAX_SCRIPT_LEN, step::Dialect, word::Word};
pub(crate) use cursor::{Parser, Reading, is_name, is_name_byte};
pub use plain::plain_commands;
pub(crate) use tree::{Flags, Join, Kind, Node, Operator, Redirect, Tree};
pub(crate) use vocabulary::Vocabulary;

/// Whether turning this `set -o` option on or off leaves commands meaning what they say.
pub(crate) fn is_plain_option(name: Word<'_>) -> bool {
    matches!(
        name.known(),
        Some(
            b"errexit"
                | b"nounset"
                | b"pipefail"
                | b"xtrace"
                | b"verbose"
                | b"noclobber"
                | b"errtrace"
                | b"functrace"
                | b"noglob"
                | b"noexec"
                | b"notify"
                | b"monitor"
                | b"hashall"
        )
    )
}
