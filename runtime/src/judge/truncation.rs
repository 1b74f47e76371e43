//! Commands that empty a file before they have read it, as `sort a > a` does.

use super::{hearing::Hearing, record::SegmentRecord};
use crate::{
    Decision, SegmentKind, disk,
    path::{self, AbsolutePath},
    step::{Folder, Folders, Mark},
    tables::Role,
    word::{Shape, Value},
};

/// A file that is emptied as soon as the segment at this position starts.
#[derive(Clone, Copy, Debug)]
pub(super) struct Truncation {
    pub segment: usize,
    pub file: Value,
    pub folders: Folders,
}

impl Hearing<'_> {
    /// Notes that the segment being made empties `file`.
    pub fn note_truncation(&mut self, file: Value, folders: Folders) {
        if self
            .layers
            .iter()
            .any(|layer| layer.tables.root.looks_inside && layer.tables.root.restricts)
        {
            self.record.truncations.push(Truncation {
                segment: self.record.segments.len(),
                file,
                folders,
            });
        }
    }

    /// A stage of a pipeline has ended, which began at `stage`. Finds whether the pipeline, which began at
    /// `pipeline`, reads what that stage empties.
    #[inline(never)]
    pub fn find_rereading(&mut self, pipeline: Mark, stage: Mark) {
        while let Some(emptied) = self.record.truncations.pop_if(|it| it.segment >= stage.0) {
            let is_reread = (pipeline.0..self.record.segments.len()).any(|position| {
                let segment = self.record.segments[position];
                // A stage's words are expanded before its files are opened.
                let is_over = (stage.0..=emptied.segment).contains(&position)
                    && segment.kind != SegmentKind::Read;
                !is_over && self.sheet.spend(segment.words.len()) && self.reads(&segment, emptied)
            });
            if let Some(segment) =
                self.record.segments.get_mut(emptied.segment).filter(|_| is_reread)
            {
                segment.reread = Some(emptied.file);
                segment.decision = segment.decision.max(Decision::Prompt);
            }
        }
    }

    fn reads(&mut self, segment: &SegmentRecord, emptied: Truncation) -> bool {
        let words = segment.words.of(&self.sheet.words);
        if segment.kind == SegmentKind::Read {
            return words.iter().any(|&file| self.may_be_same(file, segment.folders, emptied));
        }
        let program =
            words.iter().position(|word| !word.word(&self.sheet.text).prefix().contains(&b'='));
        let Some(program) =
            program.filter(|_| segment.kind == SegmentKind::Command && segment.exemption.is_none())
        else {
            return false;
        };
        let argv = segment.words.skip(program);
        let may_name = |&word: &Value| self.may_be_same(word, segment.folders, emptied);
        if !argv.skip(1).of(&self.sheet.words).iter().any(may_name) {
            return false;
        }
        let (mut uses, here) = (std::mem::take(&mut self.memory.uses), self.sheet.here());
        let is_read = (0..self.layers.len()).any(|layer| {
            self.scan(layer, argv);
            self.matcher(layer, argv, segment.folders).files(here, true, &mut uses);
            uses.files.iter().any(|file| {
                matches!(file.role, Role::Read | Role::ReadTree | Role::Edit | Role::Undeclared)
                    && self.may_be_same(file.value, segment.folders, emptied)
            })
        });
        self.memory.uses = uses;
        is_read
    }

    fn may_be_same(&self, read: Value, folders: Folders, emptied: Truncation) -> bool {
        let (context, text) = (self.context, &self.sheet.text);
        let (word, target) = (read.word(text), emptied.file.word(text));
        // One variable has one value at a time, whatever that is.
        if !target.is_literal() {
            let is_one_value = !target.shape.has(Shape::ANY)
                || read.text == emptied.file.text && target.shape.has(Shape::FILE_NAME);
            return is_one_value
                && word.bytes == target.bytes
                && folders == emptied.folders
                && !read.is_many();
        }
        let may_be_link = context.follows_symlinks;
        let last = path::basename;
        if word.shape.has(Shape::ANY) || !may_be_link && last(word.bytes) != last(target.bytes) {
            return false;
        }
        let each = |folders| {
            self.sheet.folders.get(folders).unwrap_or(&[Folder::ROOT]).iter().map(|it| it.of(text))
        };
        let locate = |folder: &[u8], file: &[u8]| {
            let real = may_be_link.then(|| context.resolve(folder, file)).flatten();
            real.unwrap_or_else(|| AbsolutePath::default().join(folder).join(file))
        };
        let is_one_place = folders == emptied.folders;
        each(emptied.folders).any(|from| {
            let target = locate(from, target.bytes);
            each(folders).filter(|&folder| !is_one_place || folder == from).any(|folder| match word
                .known()
            {
                Some(file) => locate(folder, file) == target,
                None if may_be_link => {
                    let found = disk::expand(context.disk(), folder, word).into_iter().flatten();
                    found
                        .filter(|it| last(&it.path) == last(&target))
                        .any(|it| locate(b"", &it.path) == target)
                }
                None => false,
            })
        })
    }
}
