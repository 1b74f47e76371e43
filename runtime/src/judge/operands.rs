//! The files that a step names: among a command's arguments, or by itself.

use super::{
    files::{FileCheck, NamedFile, Naming},
    hearing::Hearing,
    matcher::FileUse,
    record::SegmentRecord,
};
use crate::{
    Access, Decision, Effect, SegmentKind, path,
    step::{Folders, Launched, Stdin},
    tables::Role,
    word::{Span, Value},
};

impl Hearing<'_> {
    /// Adds a layer's path rules for `file` to `segment`. Tells whether an allow holds for it in every
    /// one of `folders`.
    #[inline]
    fn check_file(
        &mut self,
        layer: usize,
        file: NamedFile,
        folders: Folders,
        segment: &mut SegmentRecord,
    ) -> bool {
        let tables = &self.layers[layer].tables;
        let roots = match file.access {
            Access::List => tables.root.lists,
            Access::Read => tables.root.reads,
            Access::Write => tables.root.writes,
        };
        let mut check = FileCheck {
            tables,
            layer: layer as u32,
            roots,
            context: self.context,
            sheet: self.sheet,
            record: self.record,
            matcher: &mut self.memory.paths,
            segment,
        };
        check.file(file, folders, &mut self.memory.path)
    }

    /// Checks the files among a scanned command's arguments, and in its launches from `first_launch`
    /// on. Tells whether an operand names one.
    pub fn check_operands(
        &mut self,
        layer: usize,
        argv: Span<Value>,
        folders: Folders,
        first_launch: usize,
        segment: &mut SegmentRecord,
    ) -> bool {
        let (mut uses, here) = (std::mem::take(&mut self.memory.uses), self.sheet.here());
        let matcher = self.matcher(layer, argv, folders);
        let names_file = matcher.files(here, &mut uses);
        let (searches, writes) = (matcher.searches_folder(), matcher.writes_folder());
        if writes {
            uses.push(FileUse { value: here, role: Role::Write, source: None });
        }
        if !names_file && self.site.input == Stdin::Host && searches {
            uses.push(FileUse { value: here, role: Role::ReadTree, source: None });
        }
        for pending in &self.sheet.launches[first_launch..] {
            if let Launched::ScriptFile(words) = pending.launch.what {
                let value = self.sheet.words[(argv.start + words.start) as usize];
                uses.push(FileUse { value, role: Role::Read, source: None });
            }
        }
        for file in uses.drain(..) {
            self.check_operand(layer, file, folders, segment);
        }
        self.memory.uses = uses;
        names_file
    }

    #[inline]
    fn check_operand(
        &mut self,
        layer: usize,
        file: FileUse,
        folders: Folders,
        segment: &mut SegmentRecord,
    ) {
        let root = &self.layers[layer].tables.root;
        let accesses: &[Access] = match file.role {
            Role::Write | Role::WriteTree => &[Access::Write],
            Role::List | Role::ListTree => &[Access::List],
            Role::ReadTree | Role::Undeclared => &[Access::Read, Access::List],
            _ => &[Access::Read],
        };
        for &access in accesses {
            let matters = match access {
                Access::List => root.lists.is_some(),
                Access::Read => root.reads.is_some(),
                Access::Write => true,
            };
            if !matters || self.is_no_file(file.value, access) {
                continue;
            }
            let Some(value) = self.path_in(file) else { continue };
            let recursive = matches!(file.role, Role::ReadTree | Role::WriteTree | Role::ListTree);
            let first = self.record.written.len();
            // A copy keeps its name only if the target is a folder.
            let is_folder =
                || matches!(path::basename(self.sheet.bytes(file.value.text)), b"" | b"." | b"..");
            let is_declared =
                file.role != Role::Undeclared && (file.source.is_none() || is_folder());
            let named =
                NamedFile { value, access, recursive, is_declared, named_by: Naming::Operand };
            self.check_file(layer, named, folders, segment);
            if file.source.is_some() {
                self.record.written.truncate(first);
            }
        }
    }

    /// What the wildcard matches is shown by name, and so is all else in the folder before it.
    #[inline(never)]
    pub fn wildcard(&mut self, word: Value) {
        let mut segment = self.segment(SegmentKind::Read, Span::EMPTY);
        let known = self.sheet.word(word).prefix();
        let folder = word.text.take(known.len() - path::basename(known).len());
        let goes_deeper = self.sheet.bytes(word.text.skip(known.len())).contains(&b'/');
        let folder = if folder.is_empty() { self.sheet.here() } else { Value::literal(folder) };
        for layer in
            (0..self.layers.len()).filter(|&at| self.layers[at].tables.root.lists.is_some())
        {
            for value in [folder].into_iter().chain(goes_deeper.then_some(word)) {
                let file = NamedFile::exactly(value, Access::List, Naming::Operand);
                self.check_file(layer, file, self.site.folders, &mut segment);
            }
        }
        self.add_if_restricted(segment, word);
    }

    pub fn open_file(&mut self, target: Value, access: Access, may_connect: bool) {
        if self.is_no_file(target, access) {
            return;
        }
        let mut segment =
            self.file_segment(NamedFile::exactly(target, access, Naming::Redirection));
        if may_connect {
            (segment.decision, segment.effect) = (Decision::Unmatched, Effect::Run);
        } else if access == Access::Read {
            segment.decision = Decision::Allow;
        }
        self.add(segment);
    }

    pub fn tool_file(&mut self, path: Value, access: Access, recursive: bool) {
        let segment = self.file_segment(NamedFile {
            recursive,
            ..NamedFile::exactly(path, access, Naming::Tool)
        });
        self.add(segment);
    }

    /// A segment for a file alone, which is allowed if a path rule of any layer says so.
    fn file_segment(&mut self, file: NamedFile) -> SegmentRecord {
        let (kind, effect) = match file.access {
            Access::List | Access::Read => (SegmentKind::Read, Effect::Read),
            Access::Write => (SegmentKind::Write, Effect::Write),
        };
        let mut segment = SegmentRecord { effect, ..self.segment_for(kind, file.value) };
        for layer in 0..self.layers.len() {
            if self.check_file(layer, file, self.site.folders, &mut segment) {
                segment.decision = Decision::Allow;
            }
        }
        segment
    }

    /// Whether the path is only a stream that the command has anyway.
    fn is_no_file(&self, path: Value, access: Access) -> bool {
        match self.sheet.bytes(path.text) {
            b"/dev/null" => true,
            // Opening one of these opens the file behind it afresh, for writing if asked.
            b"/dev/stdout" | b"/dev/stderr" | b"/dev/fd/1" | b"/dev/fd/2" => {
                !self.site.outputs_moved
            }
            b"/dev/stdin" => access != Access::Write,
            _ => path.text == self.sheet.pipe_path().text,
        }
    }

    /// The part of an argument that is a path.
    fn path_in(&mut self, file: FileUse) -> Option<Value> {
        let word = self.sheet.word(file.value);
        let after = |separator: u8| {
            word.prefix()
                .iter()
                .position(|&byte| byte == separator)
                .map(|at| file.value.skip(at + 1))
        };
        let has = |at: usize, text: &[u8]| {
            word.prefix().get(at..at + text.len()).is_some_and(|it| it.eq_ignore_ascii_case(text))
        };
        match (file.role, file.source) {
            _ if word.bytes.is_empty() || word.is(b"-") => None,
            (Role::Attachment, _) => {
                let path = after(b'@')
                    .or(after(b'<'))
                    .or(word.may_start_with(b'@').then_some(file.value))?;
                // `@file;type=text/plain`
                let len = self.sheet.word(path).prefix().iter().position(|&byte| byte == b';');
                Some(len.map_or(path, |len| Value::literal(path.text.take(len))))
            }
            (Role::Url, _) => {
                let start =
                    [&b"file://localhost"[..], b"file:"].into_iter().find(|start| has(0, start))?;
                Some(file.value.skip(start.len()))
            }
            (Role::Revision, _) => {
                Some(file.value.skip(
                    word.prefix().iter().rposition(|&byte| byte == b':').map_or(0, |at| at + 1),
                ))
            }
            (_, Some(source)) => {
                let text = self.sheet.bytes(source.text);
                let trimmed = source
                    .text
                    .take(text.iter().rposition(|&byte| byte != b'/').map_or(0, |at| at + 1));
                let name =
                    trimmed.skip(trimmed.len() - path::basename(self.sheet.bytes(trimmed)).len());
                Some(self.sheet.concatenate(&[file.value, Value { text: name, ..source }], b"/"))
            }
            _ => Some(file.value),
        }
    }
}
