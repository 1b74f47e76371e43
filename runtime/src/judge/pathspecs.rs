//! Operands that a program makes more of than the shell does: git's pathspecs and branches, and the
//! wildcards that a formatter expands by itself.

use std::path::PathBuf;

use super::{
    hearing::Hearing,
    matcher::{FileUse, Uses},
    operands::{Checked, Reading},
    sweep::Sweep,
};
use crate::{
    Shortfall,
    disk::{self, Checkout, Repository, Uptake},
    path::{self, AbsolutePath},
    step::Folders,
    tables::{Filter, Manner, Role, Stock},
    word::{Shape, Value},
};

impl Hearing<'_> {
    /// The files that a command takes beyond those in `uses`, each with how it picks from there.
    #[inline(never)]
    pub fn pathspecs(
        &mut self,
        reading: Reading,
        sweep: &Sweep,
        uses: &mut Uses,
        checked: &mut Checked,
    ) -> Vec<(FileUse, Sweep)> {
        let (manner, mut further) = (sweep.selection.manner, Vec::new());
        for position in 0..uses.files.len() {
            if uses.files[position].role == Role::Branch {
                checked.blocker =
                    checked.blocker.or(self.check_out(reading.folders, position, sweep, uses));
            }
        }
        if sweep.habits.restores != Stock::None {
            let blocker = self.restore(reading.folders, sweep.habits.restores, uses);
            checked.blocker = checked.blocker.or(blocker);
        }
        if !manner.has(Manner::PATHSPECS) {
            return further;
        }
        let mut has_path = false;
        for &file in uses.files.iter().filter(|file| file.is_operand && file.role != Role::Branch) {
            let (word, is_there) =
                (self.sheet.word(file.value), self.is_there(file.value, reading.folders));
            if word.shape.has(Shape::ANY | Shape::NUMBER) {
                has_path |= file.role != Role::Revision;
                continue;
            }
            // `...` is Go's wildcard. Between two revisions it is none.
            let wildcard =
                word.bytes.iter().position(|byte| b"*?[{".contains(byte)).filter(|_| !is_there);
            let start = match (word.bytes, wildcard) {
                ([b':', b'!' | b'^', ..], _) => continue,
                (magic, _) if magic.starts_with(b":(exclude") => continue,
                ([b':', ..], _) => Some((self.top_or_here(reading.folders), None)),
                (text, Some(at)) if !text[..at].ends_with(b"@") && !text[..at].ends_with(b"^") => {
                    let len = at - path::basename(&text[..at]).len();
                    let folder = if len == 0 {
                        self.sheet.here()
                    } else {
                        Value::literal(file.value.text.take(len))
                    };
                    Some((folder, Some(String::from_utf8_lossy(text).into_owned())))
                }
                _ => None,
            };
            has_path |= start.is_some() || is_there || file.role != Role::Revision;
            if let Some((value, glob)) = start {
                let mut sweep = sweep.clone();
                sweep.selection.filters.extend(glob.map(|glob| (Filter::Pathspec, glob)));
                further.push((FileUse { value, ..file }, sweep));
            }
        }
        if !has_path
            && manner.has(Manner::FROM_HERE | Manner::FROM_TOP)
            && !manner.has(Manner::QUIET)
        {
            let start = if manner.has(Manner::FROM_TOP) {
                self.top_or_here(reading.folders)
            } else {
                self.sheet.here()
            };
            let matcher = self.matcher(reading.layer, reading.argv, reading.folders);
            if !uses.files.iter().any(|file| file.is_operand && file.value == start) {
                matcher.add_operand(start, matcher.buffers.scan.syntax.operands, manner, uses);
            }
        }
        further
    }

    fn top_or_here(&mut self, folders: Folders) -> Value {
        self.top_of(folders).unwrap_or(self.sheet.here())
    }

    /// Whether a file has this name in each of `folders`, or a wildcard of the shell's matches one.
    fn is_there(&self, file: Value, folders: Folders) -> bool {
        let (disk, word) = (self.context.disk(), self.sheet.word(file));
        self.sheet.folders.get(folders).is_some_and(|all| {
            all.iter().map(|folder| folder.of(&self.sheet.text)).all(|folder| match word.known() {
                Some(name) => disk::exists(disk, folder, name),
                None => disk::expand(disk, folder, word).is_some_and(|found| !found.is_empty()),
            })
        })
    }

    /// Makes the branch at `position` in `uses` into the files that checking it out would cost.
    fn check_out(
        &mut self,
        folders: Folders,
        position: usize,
        sweep: &Sweep,
        uses: &mut Uses,
    ) -> Option<Shortfall> {
        let manner = sweep.selection.manner;
        let uptake =
            if sweep.habits.restores == Stock::None { Uptake::Switch } else { Uptake::Merge };
        let (file, context) = (uses.files[position], self.context);
        let name = self.sheet.word(file.value).known().and_then(|name| str::from_utf8(name).ok());
        let real = match self.sheet.folders.get(folders) {
            Some(&[folder]) => context.resolve(folder.of(&self.sheet.text), b""),
            _ => None,
        };
        let checkout = match (real.as_deref().map(path::as_native), name) {
            (Some(folder), _) if Repository::around(context.disk(), &folder).is_none() => {
                return None;
            }
            // To undo a commit brings back what its parent had.
            (Some(folder), Some(name)) if manner.has(Manner::DISCARDS) => {
                self.inquiry().survey().checkout(&folder, &format!("{name}^"), uptake)
            }
            (Some(folder), Some(name)) => self.inquiry().survey().checkout(&folder, name, uptake),
            _ => Checkout::Unknown,
        };
        let is_range = checkout == Checkout::NoRevision && name.is_some_and(|it| it.contains(".."));
        let may_have_any_file = is_range && !manner.has(Manner::PATHSPECS)
            || self.inquiry().earlier().borrow().has_fetched
                && !matches!(checkout, Checkout::Overwrites { is_local: true, .. });
        if let Checkout::Overwrites { files, .. } = &checkout {
            self.lose(files, uses);
        } else if manner.has(Manner::PATHSPECS)
            && (name.is_some() || file.value.shape.has(Shape::GLOB))
        {
            uses.files[position] = FileUse { role: Role::Delete, must_exist: true, ..file };
        }
        match checkout {
            Checkout::Unknown => Some(Shortfall::UnknownBranch),
            _ => may_have_any_file.then(|| self.check_unseen_commits(folders))?,
        }
    }

    /// Adds to `uses` the files that taking others from `stock` would cost.
    fn restore(&mut self, folders: Folders, stock: Stock, uses: &mut Uses) -> Option<Shortfall> {
        let displaced = |it: &Repository| self.inquiry().survey().displaced_by(&it.top, stock);
        let all = self.repositories(folders);
        let Some(files) = all.and_then(|all| all.iter().map(displaced).collect::<Option<Vec<_>>>())
        else {
            return Some(Shortfall::UnknownBranch);
        };
        self.lose(&files.concat(), uses);
        None
    }

    /// They count as deleted, since whoever has seen such a file has not saved it by that.
    fn lose(&mut self, files: &[PathBuf], uses: &mut Uses) {
        uses.files.extend(files.iter().map(|path| {
            let value = Value::literal(self.sheet.append(path.as_os_str().as_encoded_bytes()));
            FileUse { recursive: true, ..FileUse::new(value, Role::Delete) }
        }));
    }

    /// Commits that have not been looked at may have any file, and git overwrites an ignored one without a word.
    pub fn check_unseen_commits(&mut self, folders: Folders) -> Option<Shortfall> {
        let inquiry = self.inquiry();
        let is_safe = |around: &Repository| {
            let top = AbsolutePath::new(around.top.as_os_str().as_encoded_bytes())?;
            // A survey that cannot tell this knows of no ignored file either.
            inquiry.survey().ignores_inside(&around.top)?;
            Some(!inquiry.has_ignored_work(&top))
        };
        let all = self.repositories(folders);
        let is_safe = all.is_some_and(|all| all.iter().all(|it| is_safe(it) == Some(true)));
        (!is_safe).then_some(Shortfall::UnseenCommits)
    }
}
