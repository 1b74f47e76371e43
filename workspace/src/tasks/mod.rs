//! The commands behind a task, read from its files as its runner would read them.
//!
//! Nothing is run. What only a run could tell is a gap in a recipe, and a command that the runner itself
//! would run to find out, such as make's `$(shell …)`, is a recipe of its own. Whether a target is up to
//! date is not asked: all that a task depends on counts.

mod document;
mod just;
mod make;
mod members;
mod mise;
mod package;
mod taskfile;
mod template;

use std::path::{Component, Path, PathBuf};

use execgate_runtime::{
    Flaw,
    disk::{Argument, Filter, Place, Reading, Recipe, Runner, Scene, TaskCall, Tasks, UNKNOWN},
};

use crate::shell::{self, GAP};

/// How deep tasks may depend on tasks, files include files, and variables refer to variables.
const MAX_DEPTH: usize = 100;
/// The work for one command, in rough bytes.
const MAX_WORK: usize = 256 << 20;
const MAX_RECIPES: usize = 100_000;

pub(crate) fn read(call: &TaskCall, scene: &mut dyn Scene) -> Tasks {
    let mut reader = Reader { call, scene, tasks: Tasks::default(), work_left: MAX_WORK };
    match call.runner {
        Runner::None => {}
        Runner::Package => package::read(&mut reader),
        Runner::Make => make::read(&mut reader),
        Runner::Just => just::read(&mut reader),
        Runner::Task => taskfile::read(&mut reader),
        Runner::Mise => mise::read(&mut reader),
    }
    if reader.work_left == 0 {
        let file = reader.tasks.shared.first().unwrap_or(&call.folder).clone();
        reader.fail::<()>(&file, 1, Flaw::TooComplex);
    }
    reader.tasks
}

/// What the readers of all kinds of file share.
struct Reader<'a> {
    call: &'a TaskCall,
    scene: &'a mut dyn Scene,
    tasks: Tasks,
    work_left: usize,
}

/// Where a task, or a line of it, is written.
#[derive(Clone, Copy)]
struct At<'a> {
    file: &'a Path,
    line: u32,
    name: &'a str,
}

impl<'a> Reader<'a> {
    /// Tells whether any work may still be done.
    fn spend(&mut self, work: usize) -> bool {
        self.work_left = self.work_left.saturating_sub(work);
        self.work_left > 0
    }

    /// The same for a step at `depth`.
    fn may_descend(&mut self, depth: usize) -> bool {
        self.spend(if depth > MAX_DEPTH { usize::MAX } else { 64 })
    }

    /// `None` unless it can be read. If it is there, that is a recipe which cannot be.
    fn text(&mut self, file: &Path) -> Option<String> {
        match self.scene.read(file) {
            Reading::Text(text) => self.spend(text.len() + 4096).then_some(text),
            Reading::Missing => None,
            Reading::Restricted => self.fail(file, 1, Flaw::NoText),
            Reading::Unreadable(flaw) => self.fail(file, 1, flaw),
        }
    }

    /// The runner's own file in `folder`, with its text.
    fn file_in(&mut self, folder: &Path) -> Option<(PathBuf, String)> {
        let mut files = self.call.runner.file_names().iter().map(|name| folder.join(name));
        files.find_map(|file| Some((self.text(&file)?, file))).map(|(text, file)| (file, text))
    }

    /// The file that an option names, or else the first from the working folder upwards.
    fn nearest_file(&mut self) -> Option<(PathBuf, String)> {
        let call = self.call;
        match self.values(Filter::TaskFile).last() {
            Some(name) => {
                let path = joined(
                    &call.folder,
                    name.as_deref().or_else(|| self.unknown(&call.folder, 1))?,
                );
                self.text(&path).map(|text| (path.clone(), text)).or_else(|| self.file_in(&path))
            }
            None => call.folder.ancestors().find_map(|folder| self.file_in(folder)),
        }
    }

    fn values(&self, filter: Filter) -> impl Iterator<Item = &'a Argument> + use<'a> {
        self.call.options.iter().filter(move |(own, _)| *own == filter).map(|(_, value)| value)
    }

    fn has(&self, filter: Filter) -> bool {
        self.values(filter).next().is_some()
    }

    /// `folder` may have gaps.
    fn add(&mut self, at: At<'_>, script: &str, folder: &Path) {
        let is_known = !folder.as_os_str().as_encoded_bytes().contains(&(GAP as u8));
        let place = if is_known { Place::At(folder.to_owned()) } else { Place::Unknown };
        let work =
            if self.tasks.recipes.len() < MAX_RECIPES { script.len() + 256 } else { usize::MAX };
        if !script.trim().is_empty() && self.spend(work) {
            let (file, name) = (Some(at.file.to_owned()), at.name.replace(GAP, "…"));
            self.tasks.recipes.push(Recipe {
                file,
                line: at.line,
                name,
                script: Ok(shell::script(script)),
                place,
            });
        }
    }

    /// Something is run that only a run could name.
    fn unknown<T>(&mut self, file: &Path, line: u32) -> Option<T> {
        self.add(At { file, line, name: "" }, UNKNOWN, &self.call.folder);
        None
    }

    fn fail<T>(&mut self, file: &Path, line: u32, flaw: Flaw) -> Option<T> {
        let (file, name) = (Some(file.to_owned()), String::new());
        self.tasks.recipes.push(Recipe {
            file,
            line,
            name,
            script: Err(flaw),
            place: Place::Unknown,
        });
        None
    }

    /// `file` has a say in every recipe.
    fn share(&mut self, file: &Path) {
        if !self.tasks.shared.iter().any(|known| known == file) {
            self.tasks.shared.push(file.to_owned());
        }
    }
}

/// Without `.` and `..`.
fn joined(folder: &Path, path: &str) -> PathBuf {
    let mut out = PathBuf::new();
    for component in folder.join(path).components() {
        match component {
            Component::ParentDir if !path.contains(GAP) => _ = out.pop(),
            _ => out.push(component),
        }
    }
    out
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

/// The line that the byte at an offset is on.
struct Lines(Vec<usize>);

impl Lines {
    fn of(text: &str) -> Self {
        Self(text.match_indices('\n').map(|(at, _)| at).collect())
    }

    fn at(&self, offset: usize) -> u32 {
        self.0.partition_point(|&end| end < offset) as u32 + 1
    }
}

/// Whether `name` fits a pattern in which each `*` or gap is any text.
fn fits(pattern: &str, name: &str) -> bool {
    let mut parts = pattern.split(['*', GAP]);
    let Some(mut rest) = name.strip_prefix(parts.next().unwrap_or_default()) else { return false };
    let Some(last) = parts.next_back() else { return rest.is_empty() };
    parts.all(|part| rest.split_once(part).map(|(_, after)| rest = after).is_some())
        && rest.ends_with(last)
}

/// The paths that a pattern with wildcards matches from `folder`, as it spells them.
fn expand(reader: &mut Reader<'_>, folder: &Path, pattern: &str) -> Vec<String> {
    let mut found = vec![if pattern.starts_with('/') { "/".to_owned() } else { String::new() }];
    for part in pattern.split('/').filter(|part| !part.is_empty()) {
        let glob =
            part.contains(['*', '?', '[', '{']).then(|| globset::Glob::new(part).ok()).flatten();
        let glob = glob.map(|glob| glob.compile_matcher());
        let mut pending = std::mem::take(&mut found);
        while let Some(start) = pending.pop().filter(|_| reader.spend(512)) {
            let below = |name: &str| {
                if start.is_empty() || start == "/" {
                    format!("{start}{name}")
                } else {
                    format!("{start}/{name}")
                }
            };
            let Some(glob) = &glob else {
                found.push(below(part));
                continue;
            };
            for entry in folder.join(&start).read_dir().into_iter().flatten().flatten() {
                let name = entry.file_name().to_string_lossy().into_owned();
                if !reader.spend(512)
                    || name.starts_with('.') && !part.starts_with('.')
                    || !glob.is_match(&name)
                {
                    continue;
                } else if part != "**" {
                    found.push(below(&name));
                } else if name != "node_modules"
                    && entry.file_type().is_ok_and(|kind| kind.is_dir())
                {
                    pending.push(below(&name));
                }
            }
            found.extend((part == "**").then_some(start));
        }
    }
    found.retain(|path| folder.join(path).symlink_metadata().is_ok());
    found.sort();
    found
}
