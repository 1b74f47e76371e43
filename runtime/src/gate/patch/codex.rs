//! Codex's `apply_patch` format.

use std::ops::Range;

use super::{FileEdit, Hunk, HunkStart, Operation, PatchError, marked};

const BEGIN: &str = "*** Begin Patch";
const END: &str = "*** End Patch";

/// The lines between the outer markers, or `None` if this is another format.
pub(super) fn body(lines: &[&str]) -> Result<Option<Range<usize>>, PatchError> {
    let mut filled =
        lines.iter().map(|line| line.trim()).enumerate().filter(|(_, line)| !line.is_empty());
    let mut first = filled.next();
    let opener = first.map(|(_, line)| line.trim_start_matches("apply_patch").trim_start());
    let delimiter = opener.and_then(|line| line.strip_prefix("<<"));
    if delimiter.is_some() {
        first = filled.next();
    }
    let Some((start, BEGIN)) = first else {
        return match lines.iter().position(|line| line.trim_end() == BEGIN) {
            Some(index) => {
                Err(PatchError::at(index, format!("nothing may stand before `{BEGIN}`")))
            }
            None => Ok(None),
        };
    };
    let mut last = filled.next_back();
    if delimiter.map(|word| word.trim_matches([' ', '\'', '"'])) == last.map(|(_, line)| line) {
        last = filled.next_back();
    }
    match last {
        Some((end, END)) => Ok(Some(start + 1..end)),
        _ => Err(PatchError(format!("the patch does not end with `{END}`."))),
    }
}

pub(super) fn parse<'a>(
    lines: &[&'a str],
    body: Range<usize>,
) -> Result<Vec<FileEdit<'a>>, PatchError> {
    let mut edits: Vec<FileEdit<'a>> = Vec::new();
    for index in body {
        let (line, current) = (lines[index], edits.last_mut().map(|edit| &mut edit.operation));
        if let Some(edit) = header(line.trim()) {
            // Versions of Codex differ on this, so either reading could miss a file.
            if line.starts_with(' ') && matches!(current, Some(Operation::Update { .. })) {
                return Err(PatchError::at(
                    index,
                    "this could be a line of the file or a new section",
                ));
            }
            edits.push(edit);
            continue;
        }
        match (current, line.strip_prefix('+')) {
            (Some(Operation::Write(content)), Some(added)) => {
                content.to_mut().extend([added, "\n"])
            }
            (Some(Operation::Update { hunks, move_to }), _) => {
                match line.trim().strip_prefix("*** Move to:") {
                    Some(path) if hunks.is_empty() && move_to.is_none() => {
                        *move_to = Some(path.trim().into())
                    }
                    _ => update(hunks, line).map_err(|cause| PatchError::at(index, cause))?,
                }
            }
            _ if line.trim().is_empty() => {}
            (Some(Operation::Write(_)), None) => {
                return Err(PatchError::at(index, "each line of a new file starts with `+`"));
            }
            _ => {
                let expected = "expected `*** Add File:`, `*** Delete File:` or `*** Update File:`";
                return Err(PatchError::at(index, expected));
            }
        }
    }
    let is_empty = |edit: &&FileEdit<'_>| match &edit.operation {
        Operation::Update { hunks, move_to } => {
            hunks.iter().any(|hunk| hunk.lines.is_empty()) || hunks.is_empty() && move_to.is_none()
        }
        _ => false,
    };
    match edits.iter().find(is_empty) {
        Some(edit) => Err(PatchError(format!("the update of {:?} has an empty hunk.", edit.path))),
        None => Ok(edits),
    }
}

fn header(line: &str) -> Option<FileEdit<'_>> {
    let (verb, path) = line.strip_prefix("*** ")?.split_once(" File:")?;
    let operation = match verb {
        "Add" => Operation::Write("".into()),
        "Delete" => Operation::Delete(Vec::new()),
        "Update" => Operation::Update { hunks: Vec::new(), move_to: None },
        _ => return None,
    };
    Some(FileEdit { path: path.trim().into(), operation })
}

fn update<'a>(hunks: &mut Vec<Hunk<'a>>, line: &'a str) -> Result<(), &'static str> {
    let anchor = line.strip_prefix("@@");
    let is_closed = hunks.last().is_none_or(|hunk| hunk.is_at_end);
    if is_closed && line.is_empty() {
        return Ok(());
    }
    if is_closed || anchor.is_some() && hunks.last().is_some_and(|hunk| !hunk.lines.is_empty()) {
        hunks.push(Hunk::default());
    }
    let Some(hunk) = hunks.last_mut() else { return Ok(()) };
    match (anchor, &mut hunk.place) {
        (Some(anchor), HunkStart::After(anchors)) => {
            anchors.extend(anchor.strip_prefix(' ').filter(|anchor| !anchor.trim().is_empty()))
        }
        _ if line.trim_end() == "*** End of File" => hunk.is_at_end = true,
        _ => hunk.lines.push(marked(line).ok_or("a hunk's lines start with a space, `+` or `-`")?),
    }
    Ok(())
}
