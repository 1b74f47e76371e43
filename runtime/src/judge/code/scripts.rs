//! Script files, whether they are run by their path, by a shell, or by `source`.

use super::{
    Lead, Origin, Purpose,
    versions::{History, Versions, plain_text},
};
use crate::{
    Flaw,
    disk::FileKind,
    judge::hearing::Hearing,
    path::{self, AbsolutePath},
    step::{Caller, Dialect, Folders, Host, Stdin},
    word::ANY,
};

/// A file whose content earns an allow, and so must stay as it was read.
#[derive(Debug)]
pub(super) struct Proof {
    origin: Origin,
    /// How many changes there had been.
    changes: usize,
    may_repeat: bool,
}

impl<'h> Hearing<'h> {
    pub(in crate::judge) fn history(&self) -> History<'_> {
        History { sheet: self.sheet, context: self.context, layers: self.layers }
    }

    /// Follows the file that a command names as its program. Tells whether all that it can be is followed.
    #[inline(never)]
    pub(in crate::judge) fn follow_script(&mut self, lead: Lead, by: Caller) -> bool {
        let may_be_there = self.may_find_files() || self.record.codes.has_fetched;
        let is_whole = may_be_there && self.follow_file(lead, by);
        if !is_whole && self.site.input == Stdin::Script && matches!(by, Caller::Reader(_)) {
            self.unreadable(Flaw::UnknownScript);
        }
        is_whole
    }

    fn follow_file(&mut self, lead: Lead, by: Caller) -> bool {
        let word = self.sheet.words[lead.argv.start as usize];
        let is_opaque = self.record.codes.origin(self.site.location).is_some_and(|it| it.is_opaque);
        let is_read = by != Caller::Checker
            && !is_opaque
            && self.layers.iter().any(|it| it.tables.root.looks_inside);
        let name = self.sheet.word(word).known().filter(|_| is_read).map(<[u8]>::to_vec);
        let mut folders = self.each_folder(self.site.folders);
        // Where the folder is not known, the command may well run on another machine.
        let mut is_whole = !folders.is_empty() && name.is_some();
        if name.as_deref().is_some_and(path::is_absolute) {
            folders = vec![Vec::new()];
        }
        for (name, folder) in name.iter().flat_map(|name| folders.iter().map(move |it| (name, it)))
        {
            let here = if folders.len() == 1 { self.site.folders } else { self.folder_at(folder) };
            is_whole &= self
                .history()
                .real(folder, name)
                .is_some_and(|real| self.script_at(&real, lead, by, here));
        }
        if let (Caller::Source { is_searched: true }, Some(name)) = (by, &name) {
            is_whole &= !self.is_in_path(path::basename(name));
        }
        is_whole
    }

    fn is_in_path(&self, name: &[u8]) -> bool {
        let (disk, name) = (self.context.disk(), path::as_native(name));
        let folders =
            disk.variable("PATH").filter(|_| self.context.follows_symlinks).unwrap_or_default();
        std::env::split_paths(&folders)
            .any(|it| disk.kind(&it.join(&name)).is_ok_and(|it| it != FileKind::Folder))
    }

    fn script_at(&mut self, real: &AbsolutePath, lead: Lead, by: Caller, folders: Folders) -> bool {
        let host = match by {
            Caller::Reader(dialect) => Some(Host::New(dialect)),
            Caller::Source { .. } => Some(Host::Same),
            _ => None,
        };
        let versions = self.history().versions(real);
        let is_fetched = self.record.codes.has_fetched && versions.is_missing();
        let has_nothing = versions.texts.is_empty() && versions.flaw.is_none();
        if has_nothing && !is_fetched && !(versions.is_binary && host.is_some())
            || self.is_restricted(real, host.is_some())
        {
            return false;
        }
        let (origin, check) = self.origin_for(lead, real, Purpose::Proof);
        let origin = Origin {
            file: Some(real.clone()),
            is_settled: versions.is_written.then_some(false),
            ..origin
        };
        let flaw = match versions.flaw {
            _ if is_fetched => Some(Flaw::Downloaded),
            None if versions.is_binary && host.is_some() => Some(Flaw::NoText),
            // A compiled program is no more to be read than one that cannot be opened.
            Some(Flaw::NoText) if host.is_none() => return false,
            flaw => flaw,
        };
        if let Some(flaw) = check.err().or(flaw) {
            let is_settled = if is_fetched { Some(false) } else { origin.is_settled };
            self.cannot_read(Origin { is_settled, ..origin.clone() }, flaw);
        }
        if check.is_ok() {
            self.each_version(&origin, &versions, (host, lead), folders);
        }
        if origin.purpose == Purpose::Proof && self.record.codes.is_shaken || versions.is_edited {
            self.withhold(origin.clone(), Flaw::Changed);
        } else if origin.purpose == Purpose::Proof {
            let proof = Proof {
                origin,
                changes: self.sheet.changes.len(),
                may_repeat: self.site.may_repeat,
            };
            self.record.codes.proofs.push(proof);
        }
        !versions.is_binary
    }

    fn each_version(
        &mut self,
        origin: &Origin,
        versions: &Versions,
        (host, lead): (Option<Host>, Lead),
        folders: Folders,
    ) {
        for (position, bytes) in versions.texts.iter().enumerate() {
            let is_superseded = origin.is_superseded || position < versions.superseded;
            let (origin, text) =
                (Origin { is_superseded, ..origin.clone() }, plain_text(bytes, "*"));
            origin.file.iter().for_each(|file| self.note_read(file, bytes, versions.is_written));
            if let Some(start) = host.is_none().then(|| interpreter(&text)).flatten() {
                let how = (Host::New(Dialect::Bash), lead.argv);
                self.launch_found(
                    Origin { is_lead: true, ..origin },
                    start.as_bytes(),
                    how,
                    folders,
                );
                continue;
            }
            if versions.is_written && bytes.contains(&ANY) {
                self.cannot_read(origin.clone(), Flaw::UnknownScript);
            } else if text.as_bytes() != bytes && origin.purpose == Purpose::Proof {
                self.withhold(origin.clone(), Flaw::Encoding);
            }
            // Without such a line, it is for whichever shell starts it.
            self.launch_found(
                origin,
                text.as_bytes(),
                (host.unwrap_or(Host::New(Dialect::Sh)), lead.argv),
                folders,
            );
        }
    }

    /// A loop, a job or the file itself may run what a later step writes.
    #[cold]
    pub(in crate::judge) fn check_proofs(&mut self) {
        for Proof { origin, changes, may_repeat } in std::mem::take(&mut self.record.codes.proofs) {
            let is_changed = !self.sheet.spend(self.sheet.changes.len() - changes)
                || origin
                    .file
                    .as_ref()
                    .is_some_and(|file| self.history().is_changed_since(file, changes));
            if is_changed || may_repeat && self.record.codes.is_shaken {
                self.withhold(origin, Flaw::Changed);
            }
        }
    }
}

/// The command that a first line with `#!` stands for.
fn interpreter(text: &str) -> Option<String> {
    let line = text.strip_prefix("#!")?.lines().next()?;
    let mut words = Vec::from_iter(line.split_ascii_whitespace());
    let program = *words.first()?;
    if program.ends_with("/env")
        && words.get(1) == Some(&"-S")
        && !line.contains(['\\', '"', '\'', '$', ':', ';'])
    {
        words.remove(1);
    }
    let quoted = words.iter().map(|word| format!("'{}' ", word.replace('\'', r"'\''")));
    let folder = if program.contains('/') { "" } else { "./" };
    Some(format!("{folder}{}\"$0\" \"$@\"", String::from_iter(quoted)))
}
