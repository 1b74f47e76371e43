//! The way from a command to a step inside the code that it runs.

use std::{fmt, path::PathBuf};

use crate::{Segment, Verdict, decide::Memory, path, secrets::Detector, step::Location};

/// The text of a link is cut after this many bytes.
const MAX_TEXT_LEN: usize = 1024;

/// One place on the way to a segment.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Link {
    /// From the workspace, if it is inside that. `None` for code in the command itself.
    pub file: Option<PathBuf>,
    /// Counted from 1.
    pub line: u32,
    /// Of the task, or of the function that is called.
    pub name: Option<String>,
    /// The command there, without any secret. It is empty if the whole file is meant.
    pub text: String,
}

impl fmt::Display for Link {
    /// As in `package.json:7 pretest`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.file {
            Some(file) if self.text.is_empty() && self.name.is_none() => {
                write!(f, "{}", file.display())?
            }
            Some(file) => write!(f, "{}:{}", file.display(), self.line)?,
            None => write!(f, "line {}", self.line)?,
        }
        self.name.iter().filter(|name| !name.is_empty()).try_for_each(|name| write!(f, " {name}"))
    }
}

impl Memory {
    /// The place in the script itself that leads to `location`.
    pub(crate) fn outermost(&self, location: Location) -> Location {
        self.record.codes.chain(location).last().map_or(location, |origin| origin.parent)
    }
}

impl Segment<'_, '_> {
    /// The files and lines that lead to it from the command at its [span](Self::span), outermost first. A
    /// segment of the script itself has none.
    pub fn chain(&self) -> Vec<Link> {
        let (codes, mut location, mut links) =
            (&self.memory.record.codes, self.record.location, Vec::new());
        while let Some(origin) = codes.origin(location) {
            let source = self.memory.sheet.source(location.source);
            let ends =
                || origin.line_ends.get_or_init(|| memchr::memchr_iter(b'\n', source).collect());
            let before = origin
                .name
                .is_none()
                .then(|| ends().partition_point(|&end| end < location.span.start as usize));
            let line = origin.line + before.unwrap_or(0) as u32;
            let text = match origin.is_lead {
                true if !links.is_empty() => None,
                true => Some(Vec::from_iter(self.words()).join(" ")),
                false => Some(
                    String::from_utf8_lossy(location.span.take(MAX_TEXT_LEN).of(source))
                        .into_owned(),
                ),
            };
            links.extend(text.map(|text| Link {
                file: origin.file.as_deref().map(|file| {
                    let inside =
                        path::within(file, &codes.workspace).and_then(|rest| rest.get(1..));
                    path::to_native(inside.unwrap_or(file))
                }),
                line,
                name: origin.name.clone(),
                text: self.without_secrets(&text.replace(crate::disk::UNKNOWN, "…")),
            }));
            location = origin.parent;
        }
        links.reverse();
        links
    }

    /// The agent has not written what is in a file, and may not have seen it.
    pub(crate) fn without_secrets(&self, text: &str) -> String {
        Detector::of(self.layers).mask_script(text)
    }
}

impl Verdict<'_> {
    /// The files that have been read for their code, each with the content that it had. An approval of the
    /// verdict should hold only while those stay the same.
    pub fn files_read(&self) -> impl Iterator<Item = (PathBuf, &[u8])> {
        self.record()
            .codes
            .files
            .iter()
            .map(|file| (path::to_native(&file.path), &file.content[..]))
    }
}
