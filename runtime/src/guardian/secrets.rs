//! The files that path rules guard, and keeping their content from the model.
//!
//! Rules catch a command that names such a file. Its content can still turn up elsewhere, as in
//! the output of `grep -r`, so the content itself is looked for too.

use std::{
    collections::{BTreeSet, VecDeque},
    fs,
    io::Read,
    path::{Path, PathBuf},
};

use super::mask::{mask, names_secret, url_password};
use crate::{Access, Context, Stack};

/// A search stops after this many names.
const MAX_NAMES: usize = 20_000;
const MAX_FILE_BYTES: u64 = 64 << 10;
const MAX_PIECES: usize = 4000;

const REDACTED: &str = "(withheld: from a protected file)";

/// The policies whose read restrictions count.
pub(super) struct Guards<'a> {
    pub stacks: [&'a Stack; 2],
    pub context: &'a Context,
}

impl Guards<'_> {
    /// The guarded files in and below `folder`, shallowest first, and whether those are all.
    pub fn files_below(&self, folder: &Path) -> (Vec<PathBuf>, bool) {
        let textual = self.context.clone().without_symlinks();
        let (mut found, mut queue, mut names) =
            (Vec::new(), VecDeque::from([folder.to_owned()]), 0);
        while let Some(folder) = queue.pop_front() {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                names += 1;
                if names > MAX_NAMES {
                    return (found, false);
                }
                let (path, kind) = (entry.path(), entry.file_type().ok());
                let is_link = kind.is_none_or(|kind| kind.is_symlink());
                let context = if is_link { self.context } else { &textual };
                let guards = |stack: &&Stack| {
                    stack.decide_file(&path, Access::Read, context).decision().restricts()
                };
                if kind.is_some_and(|kind| kind.is_dir()) {
                    queue.push_back(path);
                } else if self.stacks.iter().any(guards) {
                    found.push(path);
                } else if is_link && path.is_dir() {
                    // Each step through a link needs resolving, which its real path spares.
                    let real = path.canonicalize().ok();
                    queue.extend(real.filter(|real| !real.starts_with(self.context.workspace())));
                }
            }
        }
        (found, true)
    }
}

/// Passwords of development set-ups, which are also words that commands are full of.
const PLACEHOLDERS: [&str; 8] = [
    "postgres",
    "password",
    "secret",
    "changeme",
    "example",
    "localhost",
    "development",
    "rabbitmq",
];

/// As it is, and as it is inside a tool call's JSON.
fn spellings(text: &str) -> [String; 2] {
    [text.to_owned(), text.replace('\\', "\\\\").replace('"', "\\\"")]
}

/// Text that must not be sent.
#[derive(Debug, Default)]
pub(super) struct Secrets {
    /// Credentials.
    values: BTreeSet<String>,
    /// Whole lines of guarded files, whatever they hold.
    lines: BTreeSet<String>,
}

impl Secrets {
    /// Those in the workspace's guarded files.
    pub fn gather(guards: &Guards<'_>) -> Self {
        let mut secrets = Self::default();
        if !guards.context.follows_symlinks {
            return secrets;
        }
        for file in
            guards.files_below(&guards.context.workspace()).0.iter().filter(|file| file.is_file())
        {
            let mut bytes = Vec::new();
            // What cannot be read here could not be read by the agent's commands either.
            let _ = fs::File::open(file)
                .and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes));
            String::from_utf8_lossy(&bytes).lines().for_each(|line| secrets.add_line(line.trim()));
        }
        secrets
    }

    pub fn add_value(&mut self, value: &str) {
        if value.len() >= 6 && !PLACEHOLDERS.iter().any(|word| value.eq_ignore_ascii_case(word)) {
            self.values.extend(spellings(value));
        }
    }

    fn add_line(&mut self, line: &str) {
        if line.len() < 8 || line.starts_with("-----") || self.lines.len() >= MAX_PIECES {
            return;
        }
        self.lines.extend(spellings(line));
        let bare = |text| str::trim_matches(text, [' ', '"', '\'', ',']);
        let (name, value) = line.trim_end_matches('=').split_once(['=', ':']).unwrap_or(("", line));
        let (name, value) = (bare(name), bare(value.split(" #").next().unwrap_or(value)));
        let url = value.find("://").map(|at| &value[at..]);
        if let Some((password, len)) =
            url.and_then(|url| url_password(url).map(|(at, len)| (&url[at..], len)))
        {
            self.add_value(&password[..len]);
        }
        let is_random = |run: &str| {
            run.len() >= 12
                && run.contains(|c: char| c.is_ascii_digit())
                && run.contains(char::is_alphabetic)
        };
        let is_path = value.starts_with(['/', '.', '~']) && !name.is_empty();
        if !is_path
            && (names_secret(name)
                || url.is_none() && value.split(['-', '_', '.', ' ']).any(is_random)
                || mask(value) != value)
        {
            self.add_value(value);
        }
    }

    /// Whether `text` holds a credential.
    pub fn are_in(&self, text: &str) -> bool {
        self.values.iter().any(|value| text.contains(value))
    }

    /// `text` without them, or anything that looks like one.
    pub fn redact(&self, text: &str) -> String {
        mask(&self.redact_values(text)).into_owned()
    }

    /// `text` without them.
    pub fn redact_values(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for piece in self.lines.iter().chain(&self.values) {
            if text.contains(piece) {
                text = text.replace(piece, REDACTED);
            }
        }
        text
    }
}
