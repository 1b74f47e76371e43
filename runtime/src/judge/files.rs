//! Holding one file against one layer's path rules.

use super::{
    matcher::{
        Hit, HitKind, Presence,
        paths::{PathMatcher, Target},
    },
    record::{Record, SegmentRecord},
};
use crate::{
    Access, Context,
    context::Anchors,
    path::{self, AbsolutePath},
    step::{Folder, Folders, Sheet},
    tables::{Id, PathRoots, RuleRecord, Tables},
    word::{ANY, Shape, Value, Word},
};

/// A layer's files are compared with no more than this many that earlier layers found.
const MAX_COMPARED: usize = 256;

#[derive(Clone, Copy, Debug)]
pub(super) struct NamedFile {
    pub value: Value,
    pub access: Access,
    pub recursive: bool,
    /// The prelude says that the word is a file. Otherwise it only looks like one.
    pub is_declared: bool,
    pub named_by: Naming,
}

impl NamedFile {
    /// Certainly a file, and not what is inside it.
    pub fn exactly(value: Value, access: Access, named_by: Naming) -> Self {
        Self { value, access, recursive: false, is_declared: true, named_by }
    }
}

/// What names a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Naming {
    Operand,
    Redirection,
    /// An agent's file tool.
    Tool,
}

pub(super) struct FileCheck<'c> {
    pub tables: &'c Tables,
    pub layer: u32,
    /// The layer's rules for the file's kind of access.
    pub roots: Id<PathRoots>,
    pub context: &'c Context,
    pub sheet: &'c mut Sheet,
    pub record: &'c mut Record,
    pub matcher: &'c mut PathMatcher,
    pub segment: &'c mut SegmentRecord,
}

impl FileCheck<'_> {
    /// Tells whether an allow holds for `file` in every one of `folders`. `path` is only a buffer.
    pub fn file(&mut self, file: NamedFile, folders: Folders, path: &mut AbsolutePath) -> bool {
        let word = self.sheet.word(file.value);
        let is_absolute = path::is_absolute(word.bytes);
        let is_placed = !(word.shape.has(Shape::ANY) && word.bytes.first() == Some(&ANY))
            && (is_absolute || folders != Folders::UNKNOWN);
        // An unknown piece, or `.*` in an old shell, may hold `..`.
        let may_climb = |component: &[u8]| {
            component.starts_with(b".") && component != b".." && word.part(component).may_be(b"..")
        };
        let may_leave = !word.is_literal()
            && (word.shape.has(Shape::ANY)
                || path::components(word.bytes).rev().skip(1).any(may_climb));
        let mut is_allowed = is_placed && !may_leave;
        if !is_allowed && file.is_declared {
            self.by_name(file);
        }
        if !is_placed {
            self.list_written(file, file.value);
            self.touch(file, None);
            return false;
        }
        for position in 0.. {
            let members = if is_absolute {
                Some(&[Folder::ROOT][..])
            } else {
                self.sheet.folders.get(folders)
            };
            let Some(&folder) = members.and_then(|members| members.get(position)) else { break };
            path.set(folder.of(&self.sheet.text), self.sheet.bytes(file.value.text));
            is_allowed &= self.in_folder(file, folder, path, may_leave);
        }
        is_allowed
    }

    /// `path` is that of `file` as named from `folder`.
    #[inline]
    fn in_folder(
        &mut self,
        file: NamedFile,
        folder: Folder,
        path: &AbsolutePath,
        may_leave: bool,
    ) -> bool {
        self.sheet.spend(path.len() / 4);
        // These links lead back into the file system.
        let leads_back = |rest| path::components(rest).any(|name| matches!(name, b"root" | b"cwd"));
        if path::within(path, b"/proc").is_some_and(leads_back) {
            self.by_name(file);
        }
        let is_allowed = self.by_path(file, path, &self.context.anchors);
        let is_write = file.access == Access::Write;
        if is_write {
            let text = self.sheet.append(path::shown(path));
            self.list_written(file, Value { text, ..file.value });
        }
        self.protection(file, path);
        let needs_disk = is_write
            || self.context.follows_read_links
            || self.context.traces.is_some()
            || file.named_by == Naming::Tool;
        is_allowed & (!needs_disk || self.on_disk(file, folder, path, may_leave))
    }

    fn list_written(&mut self, file: NamedFile, path: Value) {
        let is_same = |other: &Value| self.sheet.bytes(other.text) == self.sheet.bytes(path.text);
        let own = self.record.written.iter().skip(self.segment.written.start as usize);
        // Each layer finds the files anew.
        if file.access == Access::Write && !(self.layer > 0 && own.take(MAX_COMPARED).any(is_same))
        {
            self.record.written.push(path);
        }
    }

    /// Adds the restrictions that a file of this name may fall under, in whatever folder.
    pub fn by_name(&mut self, file: NamedFile) {
        if self.roots.is_none() {
            return;
        }
        let (word, layer) = (self.sheet.word(file.value), self.layer);
        let mut name = path::components(word.bytes)
            .next_back()
            .filter(|&name| name != b"..")
            .unwrap_or(&[ANY]);
        name = &name[name.iter().rposition(|&byte| byte == ANY).unwrap_or(0)..];
        let name = Word { shape: word.shape | Shape::ANY.when(name[0] == ANY), ..word }.part(name);
        PathMatcher::rules_by_name(
            self.tables,
            self.tables.get(self.roots),
            name,
            file.recursive,
            &mut |rule, _| {
                self.record.hits.push(Hit {
                    layer,
                    rule,
                    kind: HitKind::Possible,
                    cause: Some(file.value),
                });
            },
        );
    }

    /// Adds the rules for `path`, and tells whether one allows it.
    pub fn by_path(&mut self, file: NamedFile, path: &AbsolutePath, anchors: &Anchors) -> bool {
        if self.roots.is_none() {
            return false;
        }
        let (tables, path) =
            (self.tables, Word { bytes: path, shape: file.value.shape }.part(path));
        let target = Target { path, recursive: file.recursive, is_alias: false };
        let (mut is_allowed, mut cause) = (false, None);
        self.matcher.rules(
            tables,
            tables.get(self.roots),
            anchors,
            target,
            |rule: Id<RuleRecord>, presence| {
                let restricts = tables.get(rule).decision.restricts();
                is_allowed |= !restricts;
                let kind = match presence {
                    Presence::Certain if file.is_declared => HitKind::Path,
                    _ if restricts && (file.is_declared || presence == Presence::Certain) => {
                        HitKind::Possible
                    }
                    _ => return,
                };
                // An operand's allow is its command's, so only a redirection shows one.
                if restricts || file.named_by != Naming::Operand {
                    let shown = || Value {
                        text: self.sheet.append(path::shown(path.bytes)),
                        source: 0,
                        shape: path.shape,
                    };
                    let cause = Some(*cause.get_or_insert_with(shown));
                    self.record.hits.push(Hit { layer: self.layer, rule, kind, cause });
                }
            },
        );
        is_allowed
    }
}
