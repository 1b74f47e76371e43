//! What is known at one point of a script: some variables, and the working folder.

use super::{
    Walker,
    bindings::{Binding, Bindings, Store},
};
use crate::{
    path,
    tables::Key,
    word::{ANY, Shape, Span, Value},
};

/// With more possible folders than this, the folder is unknown.
const MAX_FOLDERS: usize = 8;

/// A longer value, or folder, counts as unknown.
const MAX_VALUE_LEN: usize = 1 << 16;
const MAX_FOLDER_LEN: usize = 4096;

/// A snapshot, cheap to copy. A variable that it lacks is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Flow {
    /// One map for each [`Namespace`].
    bindings: [Bindings; 2],
    /// Every possible working folder, in [`Flows::folders`]; empty if unknown.
    pub folders: Span,
    /// No run gets here.
    pub is_dead: bool,
}

impl Flow {
    pub const UNKNOWN: Self =
        Self { bindings: [Bindings::EMPTY; 2], folders: Span { start: 0, end: 0 }, is_dead: false };
    pub const DEAD: Self = Self { is_dead: true, ..Self::UNKNOWN };

    /// The flow that a new process starts with.
    pub fn without_variables(self) -> Self {
        Self { bindings: [Bindings::EMPTY; 2], ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Namespace {
    Variable,
    /// Bound while the function is certainly defined.
    Function,
}

/// Storage that flows point into. Nothing in it is ever changed.
#[derive(Debug, Default)]
pub(super) struct Flows {
    bindings: Store,
    pub folders: Vec<Span>,
    pub has_moved: bool,
}

impl Flows {
    /// The starting folder, if the script has never been in another.
    pub fn only_folder(&self) -> Span {
        Span::new(0, usize::from(!self.has_moved))
    }

    #[inline]
    pub fn start(&mut self, cwd: Span) -> Flow {
        self.bindings.clear();

        self.folders.clear();
        self.folders.push(cwd);
        self.has_moved = false;
        Flow { folders: Span::new(0, 1), ..Flow::UNKNOWN }
    }
}

impl Walker<'_> {
    pub(super) fn binding(&self, namespace: Namespace, name: &[u8]) -> Option<Value> {
        let map = self.flow.bindings[namespace as usize];
        let binding = self.memory.flows.bindings.get(map, Key::new(name).hash)?;
        (self.bytes(binding.name) == name).then_some(binding.value)
    }

    /// Sets, or with `None` forgets, what `name` stands for.
    pub(super) fn bind(&mut self, namespace: Namespace, name: Span, value: Option<Value>) {
        let value = value
            .filter(|value| value.text.len() <= MAX_VALUE_LEN && self.bytes(value.text) != [ANY]);
        let (hash, store) = (Key::new(self.bytes(name)).hash, &mut self.memory.flows.bindings);
        let (map, size) = (&mut self.flow.bindings[namespace as usize], store.size());
        if value.is_some() || store.get(*map, hash).is_some() {
            *map = store.with(*map, hash, value.map(|value| Binding { hash, name, value }));
        }
        self.spend(self.memory.flows.bindings.size() - size);
    }

    /// What holds in both flows.
    #[inline]
    pub(super) fn join(&mut self, a: Flow, b: Flow) -> Flow {
        if a == b || b.is_dead {
            a
        } else if a.is_dead {
            b
        } else {
            Flow {
                bindings: self.join_bindings(a, b, true),
                folders: self.join_folders(a.folders, b.folders),
                is_dead: false,
            }
        }
    }

    /// Makes the current flow also cover `other`.
    #[inline]
    pub(super) fn merge(&mut self, other: Flow) {
        self.flow = self.join(self.flow, other);
    }

    /// A flow that covers both, and is `before` itself if that does. Repeating this soon stops changing anything.
    pub(super) fn widen(&mut self, before: Flow, after: Flow) -> Flow {
        if before == after || after.is_dead {
            return before;
        }
        let is_same = self.join_folders(before.folders, after.folders) == before.folders;
        Flow {
            bindings: self.join_bindings(before, after, false),
            folders: if is_same { before.folders } else { Span::default() },
            ..before
        }
    }

    /// The variables of both flows, in the folder of the second.
    pub(super) fn join_variables(&mut self, a: Flow, b: Flow) -> Flow {
        Flow { bindings: self.join_bindings(a, b, true), ..b }
    }

    fn join_bindings(&mut self, a: Flow, b: Flow, keeps_affixes: bool) -> [Bindings; 2] {
        if a.bindings == b.bindings {
            return a.bindings;
        }
        let mut store = std::mem::take(&mut self.memory.flows.bindings);
        let size = store.size();
        let mut join = |a: Binding, b: Binding| {
            self.spend(4);
            let is_same_name = self.bytes(a.name) == self.bytes(b.name);
            is_same_name.then(|| self.join_values(a.value, b.value, keeps_affixes))?
        };
        let joined =
            [0, 1].map(|at| store.intersect((a.bindings[at], b.bindings[at]), 0, &mut join));
        self.spend(store.size() - size);
        self.memory.flows.bindings = store;
        joined
    }

    /// A value that covers both, if anything is known of one.
    pub(super) fn join_values(&mut self, a: Value, b: Value, keeps_affixes: bool) -> Option<Value> {
        self.spend(a.text.len().min(b.text.len()));
        let (first, second) = (self.word(a), self.word(b));
        if a.shape == b.shape && first.bytes == second.bytes {
            return Some(a);
        }
        if first.is_number() && second.is_number() {
            return Some(if a.is_literal() { self.number() } else { a });
        }
        if !keeps_affixes {
            return None;
        }
        let prefix = first.prefix().iter().zip(second.prefix()).take_while(|(a, b)| a == b).count();
        let ends = first.suffix().iter().rev().zip(second.suffix().iter().rev());
        let suffix = ends
            .take_while(|(a, b)| a == b)
            .count()
            .min(first.bytes.len().min(second.bytes.len()) - prefix);
        let is_operand = !first.may_start_with(b'-')
            && !second.may_start_with(b'-')
            && !a.text.is_empty()
            && !b.text.is_empty();
        let tree = &mut self.memory.tree;
        let start = tree.text.len();
        tree.repeat(a.text.take(prefix));
        tree.text.push(ANY);
        tree.repeat(a.text.skip(a.text.len() - suffix));
        Some(Value {
            text: tree.since(start),
            shape: Shape::ANY | Shape::OPERAND.when(is_operand),
            ..a
        })
    }

    fn join_folders(&mut self, a: Span, b: Span) -> Span {
        if a == b || a.is_empty() || b.is_empty() {
            return if a == b { a } else { Span::default() };
        }
        let start = self.memory.flows.folders.len();
        self.memory.flows.folders.extend_from_within(a.range());
        for position in b.range() {
            self.add_folder(start, self.memory.flows.folders[position]);
        }
        let folders = &mut self.memory.flows.folders;
        let joined = Span::new(start, folders.len());
        if joined.len() == a.len() || joined.len() > MAX_FOLDERS {
            folders.truncate(start);
            return if joined.len() == a.len() { a } else { Span::default() };
        }
        joined
    }

    /// Adds `folder` to the set that starts at `start`.
    fn add_folder(&mut self, start: usize, folder: Span) {
        self.spend(1 + folder.len() / 8);
        if !self.memory.flows.folders[start..]
            .iter()
            .any(|&other| self.bytes(other) == self.bytes(folder))
        {
            self.memory.flows.folders.push(folder);
        }
    }

    /// The folders that a command may be in now.
    #[inline]
    pub(super) fn folders(&self) -> Span {
        if self.lasting.folder_unknown { Span::default() } else { self.flow.folders }
    }

    /// The folders after changing from `folders` to `target`.
    pub(super) fn change_folder(&mut self, folders: Span, target: Value) -> Span {
        let is_absolute = path::is_absolute(self.bytes(target.text));
        if !target.is_literal() || target.text.len() > MAX_FOLDER_LEN {
            return Span::default();
        }
        let start = self.memory.flows.folders.len();
        for position in if is_absolute { 0..1 } else { folders.range() } {
            let memory = &mut *self.memory;
            memory.path.clear();
            if !is_absolute {
                memory.path.extend_from_slice(memory.tree.bytes(memory.flows.folders[position]));
            }
            path::push(&mut memory.path, memory.tree.bytes(target.text));
            if memory.path.len() > MAX_FOLDER_LEN {
                return Span::default();
            }
            let folder = memory.tree.append(&memory.path);
            self.add_folder(start, folder);
        }
        Span::new(start, self.memory.flows.folders.len())
    }

    #[inline]
    pub(super) fn in_workspace(&self, folders: Span) -> bool {
        self.context
            .anchors
            .all_in_workspace(folders.of(&self.memory.flows.folders), &self.memory.tree.text)
    }
}
