//! Holding one file against one layer's path rules, by its text.

use super::{
    inquiry::Inquiry,
    matcher::{
        Hit, HitKind, Presence,
        paths::{PathMatcher, Target},
    },
    record::{Record, SegmentRecord},
    subject::Subject,
    sweep::Sweep,
};
use crate::{
    Access, Context, Decision,
    context::Anchors,
    path::{self, AbsolutePath},
    step::{Folder, Folders, Sheet},
    tables::{Id, Manner, PathRoots, Root, RuleRecord, Tables},
    word::{ANY, Shape, Value, Word},
};

/// A layer's files are compared with no more than this many that earlier layers found.
const MAX_COMPARED: usize = 256;
/// Of the files that one word stands for, this many are named for each rule.
const MAX_SHOWN: usize = 3;

#[derive(Clone, Copy, Debug)]
pub(super) struct NamedFile<'s> {
    pub value: Value,
    pub access: Access,
    pub recursive: bool,
    /// The prelude says that the word is a file. Otherwise it only looks like one.
    pub is_declared: bool,
    /// Only a file that is there already can be meant.
    pub must_exist: bool,
    /// The command picks among what is in a folder, and leaves the folder itself alone.
    pub is_selective: bool,
    pub named_by: Naming,
    /// How it picks, if the disk is on and the prelude says.
    pub sweep: Option<&'s Sweep>,
}

impl NamedFile<'_> {
    /// Certainly a file, and not what is inside it.
    pub fn exactly(value: Value, access: Access, named_by: Naming) -> Self {
        let must_exist = !matches!(access, Access::Write | Access::Replace);
        let (recursive, is_selective) = (false, !access.writes());
        Self {
            value,
            access,
            recursive,
            is_declared: true,
            must_exist,
            is_selective,
            named_by,
            sweep: None,
        }
    }

    /// git puts back what it has there.
    #[inline]
    pub fn is_restored(&self) -> bool {
        self.sweep.map(|sweep| sweep.selection.manner).is_some_and(|manner| {
            manner.has(Manner::PATHSPECS)
                && self.access.writes()
                && (manner.has(Manner::DISCARDS)
                    || self.access == Access::Delete && manner.has(Manner::SKIPS_UNTRACKED))
        })
    }
}

/// What names a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Naming {
    Operand,
    /// An operand of a tool, such as a formatter, that does not count as writing what it names.
    Edited,
    Redirection,
    /// An agent's file tool.
    Tool,
}

pub(super) struct FileCheck<'c> {
    pub tables: &'c Tables,
    pub layer: u32,
    pub context: &'c Context,
    pub inquiry: Inquiry<'c>,
    pub sheet: &'c mut Sheet,
    pub record: &'c mut Record,
    pub matcher: &'c mut PathMatcher,
    pub segment: &'c mut SegmentRecord,
    /// Where the hits for this word start.
    pub first_hit: usize,
}

impl Access {
    /// A policy's rules for this kind of access.
    #[inline]
    pub(super) fn roots(self, root: &Root) -> impl Iterator<Item = Id<PathRoots>> + use<> {
        let roots = match self {
            Access::List => [root.lists, Id::NONE],
            Access::Read => [root.reads, Id::NONE],
            Access::Write => [root.writes, Id::NONE],
            Access::Replace => [root.writes, root.replaces],
            Access::Delete => [root.writes, root.deletes],
        };
        roots.into_iter().filter(|roots| roots.is_some())
    }
}

impl FileCheck<'_> {
    #[inline]
    pub fn roots(&self, access: Access) -> impl Iterator<Item = Id<PathRoots>> + use<> {
        access.roots(&self.tables.root)
    }

    /// Tells whether an allow holds for `file` in every one of `folders`. `path` is only a buffer.
    pub fn file(&mut self, file: NamedFile<'_>, folders: Folders, path: &mut AbsolutePath) -> bool {
        let word = self.sheet.word(file.value);
        if word.shape.contains(Shape::FILE_NAME | Shape::UNLISTED) && self.tables.root.looks_inside
        {
            self.list_written(file, file.value);
            return false;
        } else if word.shape.has(Shape::FILE_NAME)
            && self.context.follows_symlinks
            && let Some(is_allowed) = self.listed(file, folders)
        {
            return is_allowed;
        }
        let word = self.sheet.word(file.value);
        let is_absolute = path::is_absolute(word.bytes);
        let is_placed = !(word.shape.has(Shape::ANY) && word.bytes.first() == Some(&ANY))
            && (is_absolute || folders != Folders::UNKNOWN);
        let may_leave = may_leave(word);
        let mut is_allowed = is_placed && !may_leave;
        // A search that prints only names shows nothing of whatever file it turns out to be.
        let shows_nothing = || {
            file.access == Access::Read
                && file
                    .sweep
                    .is_some_and(|it| it.selection.manner.has(Manner::LISTS | Manner::QUIET))
        };
        if !is_allowed && file.is_declared && !shows_nothing() {
            self.by_name(file);
        }
        if file.access == Access::Delete
            && !is_allowed
            && self.segment.location.source.found().is_some()
        {
            self.segment.may_lose_work |= !is_placed || self.may_reach_far(file, folders);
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

    /// Whether the known start of a partly known path leaves it open to be a whole root, or outside all.
    #[cold]
    fn may_reach_far(&self, file: NamedFile<'_>, folders: Folders) -> bool {
        let (start, anchors) = (self.sheet.word(file.value).prefix(), &self.context.anchors);
        self.sheet.folders.get(folders).unwrap_or(&[Folder::ROOT]).iter().any(|folder| {
            let from = AbsolutePath::default().join(folder.of(&self.sheet.text));
            let known = from.join(&start[..start.len() - path::basename(start).len()]);
            let is_bare = start.ends_with(b"/") && anchors.is_above_any(&known);
            !anchors.is_at_hand(&known) || file.recursive && is_bare
        })
    }

    /// `path` is that of `file` as named from `folder`.
    #[inline]
    fn in_folder(
        &mut self,
        file: NamedFile<'_>,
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
        if file.access.writes() {
            let text = self.sheet.append(path::shown(path));
            self.list_written(file, Value { text, ..file.value });
        }
        if self.context.follows_symlinks {
            return self.on_disk(file, folder, path, may_leave);
        }
        self.touch(file, (!may_leave).then_some((folder, path)));
        let mut subject = if may_leave { Subject::unknown() } else { Subject::nowhere() };
        self.by_path(file, path, &self.context.anchors, &mut subject)
    }

    pub fn list_written(&mut self, file: NamedFile<'_>, path: Value) {
        let is_same = |other: &Value| self.sheet.bytes(other.text) == self.sheet.bytes(path.text);
        let own = self.record.written.iter().skip(self.segment.written.start as usize);
        // Each layer finds the files anew.
        if file.access.writes()
            && file.named_by != Naming::Edited
            && !(self.layer > 0 && own.take(MAX_COMPARED).any(is_same))
        {
            self.record.written.push(path);
            self.note_change(file, path);
        }
    }

    /// Adds the restrictions that a file of this name may fall under, in whatever folder.
    pub fn by_name(&mut self, file: NamedFile<'_>) {
        let (word, layer) = (self.sheet.word(file.value), self.layer);
        let mut name = path::components(word.bytes)
            .next_back()
            .filter(|&name| name != b"..")
            .unwrap_or(&[ANY]);
        name = &name[name.iter().rposition(|&byte| byte == ANY).unwrap_or(0)..];
        let name = Word { shape: word.shape | Shape::ANY.when(name[0] == ANY), ..word }.part(name);
        for roots in self.roots(file.access) {
            let mut guess = |rule, _| {
                self.record.hits.push(Hit {
                    layer,
                    rule,
                    kind: HitKind::Strictest,
                    cause: Some(file.value),
                })
            };
            PathMatcher::rules_by_name(
                self.tables,
                self.tables.get(roots),
                name,
                file.recursive,
                &mut guess,
            );
        }
    }

    /// Whether the files that a folder or a wildcard at `path` stands for are judged instead of guessed at.
    /// Away from where the agent works, both are done.
    fn is_listed(
        &self,
        file: NamedFile<'_>,
        path: &[u8],
        anchors: &Anchors,
        subject: &Subject<'_>,
    ) -> bool {
        (file.recursive || file.value.shape.has(Shape::GLOB))
            && file.must_exist
            && self.tables.root.looks_inside
            && !subject.is_unknown()
            && anchors.is_at_hand(path)
    }

    /// Adds the rules for `path`, one spelling of `subject`, and tells whether one allows it.
    pub fn by_path(
        &mut self,
        mut file: NamedFile<'_>,
        path: &AbsolutePath,
        anchors: &Anchors,
        subject: &mut Subject<'_>,
    ) -> bool {
        let is_listed = self.is_listed(file, path, anchors, subject);
        file.recursive &= !(is_listed && file.is_selective);
        self.protection(file, path, subject);
        let (tables, path) =
            (self.tables, Word { bytes: path, shape: file.value.shape }.part(path));
        let target = Target { path, recursive: file.recursive, is_alias: false, is_listed };
        let (mut is_allowed, mut cause) = (false, None);
        let layers = self.inquiry.layers;
        let may_lift =
            layers.iter().any(|layer| layer.tables.root.lifts_paths) && !subject.is_unknown();
        let lifting =
            if may_lift { self.lifting_allows(file, anchors, target) } else { Vec::new() };
        for roots in self.roots(file.access) {
            let visit = |id: Id<RuleRecord>, presence: Presence| {
                let rule = tables.get(id);
                let restricts = rule.decision.restricts();
                let shown = self.record.hits[self.first_hit..].iter().filter(|hit| hit.rule == id);
                if subject.is_found() && restricts && shown.count() >= MAX_SHOWN
                    || lifting
                        .iter()
                        .any(|allow| allow.lifts_rule(&layers[self.layer as usize].rule(id)))
                {
                    return;
                }
                let bearing = subject.bearing(&rule, file, self.inquiry);
                is_allowed |= !restricts && bearing == Presence::Certain;
                let kind = match presence.min(bearing) {
                    Presence::Absent => return,
                    Presence::Certain if file.is_declared => HitKind::Path,
                    _ if restricts && (file.is_declared || presence == Presence::Certain) => {
                        HitKind::Possible
                    }
                    _ => return,
                };
                // An operand's allow is its command's, so only a redirection shows one.
                if restricts
                    || matches!(file.named_by, Naming::Redirection | Naming::Tool)
                        && !subject.is_found()
                {
                    self.segment.may_lose_work |=
                        restricts && file.access == Access::Delete && !subject.is_unknown();
                    let only_asks = rule.decision == Decision::Prompt || kind == HitKind::Possible;
                    let mend = only_asks.then(|| subject.mend(&rule, file, self.inquiry)).flatten();
                    let kind = mend.map_or(kind, HitKind::Mendable);
                    let shown = || Value {
                        text: self.sheet.append(path::shown(path.bytes)),
                        source: 0,
                        shape: path.shape,
                    };
                    let cause = Some(*cause.get_or_insert_with(shown));
                    self.record.hits.push(Hit { layer: self.layer, rule: id, kind, cause });
                }
            };
            if !self.matcher.rules(tables, tables.get(roots), anchors, target, visit) {
                let guesses = self.record.hits[self.first_hit..]
                    .iter_mut()
                    .filter(|hit| hit.kind == HitKind::Possible);
                guesses.for_each(|hit| hit.kind = HitKind::Strictest);
            }
        }
        is_allowed
    }
}

/// An unknown piece, or `.*` in an old shell, may hold `..`.
pub(super) fn may_leave(word: Word<'_>) -> bool {
    let may_climb = |component: &[u8]| {
        component.starts_with(b".") && component != b".." && word.part(component).may_be(b"..")
    };
    !word.is_literal()
        && (word.shape.has(Shape::ANY) || path::components(word.bytes).rev().skip(1).any(may_climb))
}
