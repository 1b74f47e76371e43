//! Edits to files: reading the formats that models write them in.

mod codex;
mod unified;

use std::{borrow::Cow, fmt};

use super::Action;
use crate::Access;

/// The longest patch, and the longest file that can be patched.
pub(crate) const MAX_TEXT_LEN: usize = 32 << 20;

/// Why a patch cannot be read or does not apply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PatchError(pub(crate) String);

impl fmt::Display for PatchError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&crate::printable(&self.0))
    }
}

impl std::error::Error for PatchError {}

impl PatchError {
    /// `index` counts the patch's lines from 0.
    fn at(index: usize, cause: impl fmt::Display) -> Self {
        Self(format!("line {} of the patch: {cause}.", index + 1))
    }
}

#[derive(Debug)]
pub(crate) struct FileEdit<'a> {
    pub path: Cow<'a, str>,
    pub operation: Operation<'a>,
}

#[derive(Debug)]
pub(crate) enum Operation<'a> {
    Write(Cow<'a, str>),
    /// As `Write`, where there must be no file yet.
    Create {
        content: String,
        executable: bool,
    },
    /// With hunks, they must remove all that the file holds.
    Delete(Vec<Hunk<'a>>),
    Replace {
        old: &'a str,
        new: &'a str,
        all: bool,
    },
    Update {
        hunks: Vec<Hunk<'a>>,
        move_to: Option<Cow<'a, str>>,
    },
}

#[derive(Debug, Default)]
pub(crate) struct Hunk<'a> {
    pub place: HunkStart<'a>,
    pub lines: Vec<(Mark, &'a str)>,
    /// It must reach the end of the file.
    pub is_at_end: bool,
    /// Whether the file ends in a newline afterwards, if the patch says.
    pub final_newline: Option<bool>,
}

/// How a hunk says where it belongs.
#[derive(Debug)]
pub(crate) enum HunkStart<'a> {
    /// At the first match after these lines, each after the one before.
    After(Vec<&'a str>),
    /// At the match nearest to this line, counted from 0.
    Near(usize),
}

impl Default for HunkStart<'_> {
    fn default() -> Self {
        Self::After(Vec::new())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mark {
    Keep,
    Remove,
    Add,
}

/// A line of a hunk. Editors strip the space from an empty one.
fn marked(line: &str) -> Option<(Mark, &str)> {
    match line.as_bytes().first() {
        None => Some((Mark::Keep, "")),
        Some(b' ') => Some((Mark::Keep, &line[1..])),
        Some(b'-') => Some((Mark::Remove, &line[1..])),
        Some(b'+') => Some((Mark::Add, &line[1..])),
        Some(_) => None,
    }
}

impl FileEdit<'_> {
    /// The file, and where it moves to, each with what is done to it.
    pub fn accesses(&self) -> impl Iterator<Item = (&str, Access)> {
        let (access, move_to) = match &self.operation {
            Operation::Write(_) | Operation::Create { .. } => (Access::Replace, None),
            Operation::Delete(_) => (Access::Delete, None),
            Operation::Replace { .. } => (Access::Write, None),
            Operation::Update { move_to, .. } => (Access::Write, move_to.as_deref()),
        };
        let move_to =
            move_to.map(|path| (path, if path == self.path { access } else { Access::Replace }));
        [(&*self.path, access)].into_iter().chain(move_to)
    }

    /// The file, and where it moves to.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.accesses().map(|(path, _)| path)
    }

    /// Whether it works whatever the file holds, and passes none of that on.
    pub fn is_blind(&self) -> bool {
        match &self.operation {
            Operation::Delete(hunks) => hunks.is_empty(),
            other => matches!(other, Operation::Write(_) | Operation::Create { .. }),
        }
    }
}

impl Action {
    /// Whether this is `write_file`, `file_patch` or `apply_patch`.
    pub fn is_file_edit(&self) -> bool {
        matches!(self, Self::WriteFile { .. } | Self::FilePatch { .. } | Self::ApplyPatch { .. })
    }

    /// Every path that a file tool creates, changes, deletes or moves to, as the request gives it.
    pub fn paths_written(&self) -> Result<Vec<String>, PatchError> {
        Ok(self.edits()?.iter().flat_map(FileEdit::paths).map(str::to_owned).collect())
    }

    pub(crate) fn edits(&self) -> Result<Vec<FileEdit<'_>>, PatchError> {
        let (path, operation) = match self {
            Self::WriteFile { path, content } => (path, Operation::Write(content.into())),
            Self::FilePatch { path, old, new, replace_all } => {
                (path, Operation::Replace { old, new, all: *replace_all })
            }
            Self::ApplyPatch { patch } => return parse(patch),
            _ => return Ok(Vec::new()),
        };
        Ok(vec![FileEdit { path: path.into(), operation }])
    }
}

fn parse(patch: &str) -> Result<Vec<FileEdit<'_>>, PatchError> {
    if patch.len() > MAX_TEXT_LEN {
        return Err(PatchError(format!(
            "the patch is over the limit of {} MiB.",
            MAX_TEXT_LEN >> 20
        )));
    }
    let lines: Vec<&str> = patch.trim_start_matches('\u{feff}').lines().collect();
    let edits = match codex::body(&lines)? {
        Some(body) => codex::parse(&lines, body)?,
        None => unified::parse(&lines)?,
    };
    if edits.is_empty() {
        let expected =
            "expected sections between `*** Begin Patch` and `*** End Patch`, or a unified diff";
        return Err(PatchError(format!("the patch changes no file: {expected}.")));
    }
    Ok(edits)
}
