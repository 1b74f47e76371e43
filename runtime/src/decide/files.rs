//! Holding the files that a command names against path rules.

use super::{Input, Walker};
use crate::{
    Access, Decision, Effect, SegmentKind,
    context::Anchors,
    matcher::{
        FileUse, Hit, HitKind, Launched, Presence,
        paths::{PathMatcher, Target},
    },
    path,
    tables::{Id, PathRoots, Role, RuleRecord, Tables},
    word::{ANY, Shape, Span, Value, Word},
};

#[derive(Clone, Copy, Debug)]
pub(super) struct Use {
    pub value: Value,
    pub access: Access,
    pub recursive: bool,
    /// The prelude says that the word is a file. Otherwise it only looks like one.
    pub is_declared: bool,
    pub named_by: Naming,
}

/// What names a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Naming {
    Operand,
    Redirection,
    /// An agent's file tool.
    Tool,
}

impl Walker<'_> {
    /// Checks the files among a scanned command's arguments. Tells whether an operand names one.
    pub(super) fn check_operands(
        &mut self,
        layer: usize,
        argv: Span,
        folders: Span,
        launches: usize,
    ) -> bool {
        let mut uses = std::mem::take(&mut self.memory.uses);
        let (written, is_piped) = (
            self.memory.segments.last().map_or(0, |last| last.written.end),
            self.scope.input != Input::Host,
        );
        let here = self.constant(13..14, Shape::NONE);
        let matcher = self.matcher(layer, argv, folders);
        let names_file = matcher.files(here, &mut uses);
        let (searches, writes) = (matcher.searches_folder(), matcher.writes_folder());
        if writes {
            uses.push(FileUse { value: here, role: Role::Write, source: None });
        }
        if !names_file && !is_piped && searches {
            uses.push(FileUse { value: here, role: Role::ReadTree, source: None });
        }
        for pending in &self.memory.launches[launches..] {
            if let Launched::ScriptFile(words) = pending.launch.what {
                uses.push(FileUse {
                    value: self.memory.words[(argv.start + words.start) as usize],
                    role: Role::Read,
                    source: None,
                });
            }
        }
        let root = &self.layers[layer].tables.root;
        let (reads, lists) = (root.reads.is_some(), root.lists.is_some());
        for file in uses.drain(..) {
            let accesses: &[Access] = match file.role {
                Role::Write | Role::WriteTree => &[Access::Write],
                Role::List | Role::ListTree => &[Access::List],
                Role::ReadTree | Role::Undeclared => &[Access::Read, Access::List],
                _ => &[Access::Read],
            };
            for &access in accesses {
                let matters = match access {
                    Access::List => lists,
                    Access::Read => reads,
                    Access::Write => true,
                };
                if !matters || self.is_no_file(file.value, access) {
                    continue;
                }
                let Some(value) = self.file_named(file) else { continue };
                let recursive =
                    matches!(file.role, Role::ReadTree | Role::WriteTree | Role::ListTree);
                let first = self.memory.written.len();
                // A copy keeps its name only if the target is a folder.
                let is_folder =
                    || matches!(path::basename(self.bytes(file.value.text)), b"" | b"." | b"..");
                let is_declared =
                    file.role != Role::Undeclared && (file.source.is_none() || is_folder());
                self.check_file(
                    layer,
                    Use { value, access, recursive, is_declared, named_by: Naming::Operand },
                    folders,
                    written,
                );
                if file.source.is_some() {
                    self.memory.written.truncate(first);
                }
            }
        }
        self.memory.uses = uses;
        names_file
    }

    /// The shell lists folders to expand the wildcards in `word`, whatever is then done with it.
    #[inline(never)]
    pub(super) fn list_for_wildcard(&mut self, word: Value, source: Span) {
        let first = self.memory.hits.len();
        let (access, named_by) = (Access::List, Naming::Operand);
        // What the wildcard matches is shown by name, and so is all else in the folder before it.
        let known = self.word(word).prefix();
        let folder = word.text.take(known.len() - path::basename(known).len());
        let here = self.constant(13..14, Shape::NONE);
        let goes_deeper = self.bytes(word.text.skip(known.len())).contains(&b'/');
        let folder = if folder.is_empty() { here } else { Value::literal(folder) };
        for layer in
            (0..self.layers.len()).filter(|&at| self.layers[at].tables.root.lists.is_some())
        {
            for value in [folder].into_iter().chain(goes_deeper.then_some(word)) {
                let file = Use { value, access, recursive: false, is_declared: true, named_by };
                self.check_file(layer, file, self.folders(), 0);
            }
        }
        if self.memory.hits.len() > first {
            let mut segment = self.segment_for(SegmentKind::Read, source, word);
            (segment.hits.start, segment.effect) = (first as u32, Effect::Read);
            self.add(segment);
        }
    }

    /// Adds the one segment for what a file tool does to the absolute `path`.
    pub(super) fn tool_file(&mut self, path: Value, access: Access, recursive: bool) {
        let (kind, effect) = match access {
            Access::List | Access::Read => (SegmentKind::Read, Effect::Read),
            Access::Write => (SegmentKind::Write, Effect::Write),
        };
        let mut segment = self.segment_for(kind, path.text, path);
        let file =
            Use { value: path, access, recursive, is_declared: true, named_by: Naming::Tool };
        for layer in 0..self.layers.len() {
            if self.check_file(layer, file, Span::default(), segment.written.start) {
                segment.decision = Decision::Allow;
            }
        }
        segment.effect = effect;
        self.add(segment);
    }

    /// Whether the path is only a stream that the command has anyway.
    pub(super) fn is_no_file(&self, path: Value, access: Access) -> bool {
        match self.bytes(path.text) {
            b"/dev/null" => true,
            // Opening one of these opens the file behind it afresh, for writing if asked.
            b"/dev/stdout" | b"/dev/stderr" | b"/dev/fd/1" | b"/dev/fd/2" => {
                !self.lasting.outputs_moved
            }
            b"/dev/stdin" => access != Access::Write,
            _ => path.text == self.pipe_path().text,
        }
    }

    /// The part of an argument that is a path.
    fn file_named(&mut self, file: FileUse) -> Option<Value> {
        let word = self.word(file.value);
        let after = |separator: u8| {
            word.prefix()
                .iter()
                .position(|&byte| byte == separator)
                .map(|at| file.value.skip(at + 1))
        };
        match (file.role, file.source) {
            _ if word.bytes.is_empty() || word.is(b"-") => None,
            (Role::Attachment, _) => {
                let path = after(b'@')
                    .or(after(b'<'))
                    .or(word.may_start_with(b'@').then_some(file.value))?;
                // `@file;type=text/plain`
                let len = self.word(path).prefix().iter().position(|&byte| byte == b';');
                Some(len.map_or(path, |len| Value::literal(path.text.take(len))))
            }
            (Role::Url, _) => {
                let is_file = word
                    .prefix()
                    .get(..5)
                    .is_some_and(|scheme| scheme.eq_ignore_ascii_case(b"file:"));
                let host = if word
                    .prefix()
                    .get(5..16)
                    .is_some_and(|host| host.eq_ignore_ascii_case(b"//localhost"))
                {
                    11
                } else {
                    0
                };
                is_file.then(|| file.value.skip(5 + host))
            }
            (Role::Revision, _) => {
                Some(file.value.skip(
                    word.prefix().iter().rposition(|&byte| byte == b':').map_or(0, |at| at + 1),
                ))
            }
            (_, Some(source)) => {
                let text = self.bytes(source.text);
                let trimmed = source
                    .text
                    .take(text.iter().rposition(|&byte| byte != b'/').map_or(0, |at| at + 1));
                let name = trimmed.skip(trimmed.len() - path::basename(self.bytes(trimmed)).len());
                Some(self.concatenate(&[file.value, Value { text: name, ..source }], b"/"))
            }
            _ => Some(file.value),
        }
    }

    /// Adds a layer's path rules for `file`, and lists it among the files written since `listed`.
    /// Tells whether an allow holds for it in every one of `folders`.
    pub(super) fn check_file(
        &mut self,
        layer: usize,
        file: Use,
        folders: Span,
        listed: u32,
    ) -> bool {
        let tables = &self.layers[layer].tables;
        let roots = match file.access {
            Access::List => tables.root.lists,
            Access::Read => tables.root.reads,
            Access::Write => tables.root.writes,
        };
        let word = self.word(file.value);
        let is_absolute = path::is_absolute(word.bytes);
        let is_placed = !(word.shape.has(Shape::ANY) && word.bytes.first() == Some(&ANY))
            && (is_absolute || !folders.is_empty());
        // An unknown piece, or `.*` in an old shell, may hold `..`.
        let may_climb = |component: &[u8]| {
            component.starts_with(b".") && component != b".." && word.part(component).may_be(b"..")
        };
        let may_leave = !word.is_literal()
            && (word.shape.has(Shape::ANY)
                || path::components(word.bytes).rev().skip(1).any(may_climb));
        let mut is_allowed = is_placed && !may_leave;
        if !is_allowed && file.is_declared && roots.is_some() {
            self.check_by_name(layer, tables.get(roots), file);
        }
        if !is_placed {
            self.list_written(layer, file, file.value, listed);
            self.touch(file, None);
            return false;
        }
        for position in if is_absolute { 0..1 } else { folders.range() } {
            let memory = &mut *self.memory;
            let folder = if is_absolute { Span::default() } else { memory.flows.folders[position] };
            memory.path.clear();
            memory.path.extend_from_slice(memory.tree.bytes(folder));
            path::push(&mut memory.path, memory.tree.bytes(file.value.text));
            self.spend(self.memory.path.len() / 4);
            // These links lead back into the file system.
            if path::within(&self.memory.path, b"/proc").is_some_and(|rest| {
                path::components(rest).any(|name| matches!(name, b"root" | b"cwd"))
            }) && roots.is_some()
            {
                self.check_by_name(layer, tables.get(roots), file);
            }
            is_allowed &= roots.is_some() && self.check_path(layer, tables, roots, file, None);
            let is_write = file.access == Access::Write;
            if is_write {
                let text = self.memory.tree.append(path::spelled(&self.memory.path));
                self.list_written(layer, file, Value { text, ..file.value }, listed);
            }
            self.check_protection(file);
            if is_write
                || self.context.follows_read_links
                || self.context.traces.is_some()
                || file.named_by == Naming::Tool
            {
                is_allowed &= self.check_on_disk(layer, roots, file, folder, may_leave);
            }
        }
        is_allowed
    }

    fn list_written(&mut self, layer: usize, file: Use, path: Value, listed: u32) {
        let is_same = |other: &Value| self.bytes(other.text) == self.bytes(path.text);
        // Each layer finds the files anew.
        let is_listed =
            layer > 0 && self.memory.written.iter().skip(listed as usize).take(256).any(is_same);
        if file.access == Access::Write && !is_listed {
            self.memory.written.push(path);
        }
    }

    pub(super) fn check_by_name(&mut self, layer: usize, roots: PathRoots, file: Use) {
        let memory = &mut *self.memory;
        let word = file.value.word(&memory.tree.text);
        let mut name = path::components(word.bytes)
            .next_back()
            .filter(|&name| name != b"..")
            .unwrap_or(&[ANY]);
        name = &name[name.iter().rposition(|&byte| byte == ANY).unwrap_or(0)..];
        let name = Word { shape: word.shape | Shape::ANY.when(name[0] == ANY), ..word }.part(name);
        PathMatcher::rules_by_name(
            &self.layers[layer].tables,
            roots,
            name,
            file.recursive,
            &mut |rule, _| {
                memory.hits.push(Hit {
                    layer: layer as u32,
                    rule,
                    kind: HitKind::Possible,
                    cause: Some(file.value),
                });
            },
        );
    }

    /// Adds the rules for the path in `memory.path`, and tells whether one allows it.
    pub(super) fn check_path(
        &mut self,
        layer: usize,
        tables: &Tables,
        roots: Id<PathRoots>,
        file: Use,
        anchors: Option<&Anchors>,
    ) -> bool {
        let memory = &mut *self.memory;
        let path = Word { bytes: &memory.path, shape: file.value.shape }.part(&memory.path);
        let target = Target { path, recursive: file.recursive, is_alias: false };
        let (mut is_allowed, mut cause) = (false, None);
        memory.paths.rules(
            tables,
            tables.get(roots),
            anchors.unwrap_or(&self.context.anchors),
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
                    let cause = *cause.get_or_insert_with(|| Value {
                        text: memory.tree.append(path::spelled(path.bytes)),
                        source: 0,
                        shape: path.shape,
                    });
                    memory.hits.push(Hit { layer: layer as u32, rule, kind, cause: Some(cause) });
                }
            },
        );
        is_allowed
    }
}
