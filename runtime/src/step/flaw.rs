//! Code that cannot be read, and the limits on reading.

use std::fmt;

/// The longest script that is read, in bytes.
pub const MAX_SCRIPT_LEN: usize = 8 << 20;

/// How deep constructs, launchers and function calls may nest.
pub const MAX_DEPTH: u32 = 200;

/// Why code cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Flaw {
    /// Bash would reject it.
    Syntax,
    /// Longer than [`MAX_SCRIPT_LEN`].
    TooLong,
    /// Nested deeper than [`MAX_DEPTH`].
    TooDeep,
    /// Following it takes far more work than its length warrants.
    TooComplex,
    /// Shells, or versions of bash, read it differently.
    Ambiguous,
    /// `sh` or `zsh` reads it differently from bash.
    Dialect,
    /// It is for a shell of another family.
    OtherShell,
    /// The name of the program is not known.
    UnknownProgram,
    /// The text of a script is not known.
    UnknownScript,
    /// The shell evaluates a value as code, and the value is not known to be harmless.
    DataAsCode,
    /// It changes how later commands are read or found.
    ChangesShell,
    /// A function or a script calls itself.
    Recursion,
    /// A command may consume part of the script that it is in.
    ReadsOwnScript,
    /// It comes from the network.
    Downloaded,
    /// The file is there, and cannot be opened or is no text.
    NoText,
    /// The file has Windows line ends, or is not plain UTF-8.
    Encoding,
    /// The script may change the file that holds it.
    Changed,
    /// The file of tasks is not valid, or this disk does not read such files.
    Tasks,
}

impl Flaw {
    /// Whether what comes after it has not been followed.
    pub(crate) fn cuts_short(self) -> bool {
        use Flaw::*;
        matches!(self, Syntax | TooLong | TooDeep | TooComplex | Ambiguous | NoText | Tasks)
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Syntax => "it has a syntax error",
            Self::TooLong => {
                return write!(f, "it is over the size limit of {} MiB", MAX_SCRIPT_LEN >> 20);
            }
            Self::TooDeep => {
                return write!(f, "it nests deeper than the limit of {MAX_DEPTH} levels");
            }
            Self::TooComplex => "following it takes more work than the limit for its size",
            Self::Ambiguous => "shells disagree on what it means",
            Self::Dialect => "its shell does not read it as bash does",
            Self::OtherShell => "it is for a shell that execgate does not read",
            Self::UnknownProgram => "the program is only known when it runs",
            Self::UnknownScript => "the code is only known when it runs",
            Self::DataAsCode => "the shell evaluates a value here, and could run commands in it",
            Self::ChangesShell => "it changes how later commands are read or found",
            Self::Recursion => "a function or a script calls itself",
            Self::Downloaded => "it has just been downloaded",
            Self::NoText => "its file cannot be opened, or is no text",
            Self::Encoding => "a shell misreads its file; save that as UTF-8, with Unix line ends and no byte order mark",
            Self::Changed => "its file may be changed by another step",
            Self::Tasks => "its file of tasks is not understood",
            Self::ReadsOwnScript => "it can consume part of the script that it is in",
        })
    }
}
