//! What is known at one point of a script: some variables, and the working folder.

use super::Walker;
use crate::{
    path,
    word::{ANY, Shape, Span, Value},
};

/// Beyond these, the oldest variable is forgotten and the folder is unknown.
const MAX_BINDINGS: usize = 32;
const MAX_FOLDERS: usize = 8;

/// A longer value, or folder, counts as unknown.
const MAX_VALUE_LEN: usize = 1 << 16;
const MAX_FOLDER_LEN: usize = 4096;

/// A snapshot, cheap to copy. A variable that it lacks is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Flow {
    /// In [`Flows::bound`].
    bindings: Span,
    /// Every possible working folder, in [`Flows::folders`]; empty if unknown.
    pub folders: Span,
    /// No run gets here.
    pub is_dead: bool,
}

impl Flow {
    pub const UNKNOWN: Self = Self {
        bindings: Span { start: 0, end: 0 },
        folders: Span { start: 0, end: 0 },
        is_dead: false,
    };
    pub const DEAD: Self = Self { is_dead: true, ..Self::UNKNOWN };

    /// The flow that a new process starts with.
    pub fn without_variables(self) -> Self {
        Self { bindings: Span::default(), ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Namespace {
    Variable,
    /// Bound while the function is certainly defined.
    Function,
}

#[derive(Clone, Copy, Debug)]
struct Binding {
    namespace: Namespace,
    name: Span,
    value: Value,
}

/// Storage that flows point into. Nothing in it is ever changed.
#[derive(Debug, Default)]
pub(super) struct Flows {
    bindings: Vec<Binding>,
    bound: Vec<u32>,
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
        self.bound.clear();
        self.folders.clear();
        self.folders.push(cwd);
        self.has_moved = false;
        Flow { folders: Span::new(0, 1), ..Flow::UNKNOWN }
    }
}

impl Walker<'_> {
    fn find_binding(&self, flow: Flow, namespace: Namespace, name: &[u8]) -> Option<u32> {
        let flows = &self.memory.flows;
        flow.bindings.of(&flows.bound).iter().copied().find(|&id| {
            let binding = flows.bindings[id as usize];
            binding.namespace == namespace
                && binding.name.len() == name.len()
                && self.bytes(binding.name) == name
        })
    }

    pub(super) fn binding(&self, namespace: Namespace, name: &[u8]) -> Option<Value> {
        let id = self.find_binding(self.flow, namespace, name)?;
        Some(self.memory.flows.bindings[id as usize].value)
    }

    /// Sets, or with `None` forgets, what `name` stands for.
    pub(super) fn bind(&mut self, namespace: Namespace, name: Span, value: Option<Value>) {
        let value = value
            .filter(|value| value.text.len() <= MAX_VALUE_LEN && self.bytes(value.text) != [ANY]);
        let old = self.find_binding(self.flow, namespace, self.bytes(name));
        if old.is_none() && value.is_none() {
            return;
        }
        let flows = &mut self.memory.flows;
        let start = flows.bound.len();
        let is_full = old.is_none() && self.flow.bindings.len() == MAX_BINDINGS;
        for position in self.flow.bindings.skip(usize::from(is_full)).range() {
            if Some(flows.bound[position]) != old {
                flows.bound.push(flows.bound[position]);
            }
        }
        if let Some(value) = value {
            flows.bound.push(flows.bindings.len() as u32);
            flows.bindings.push(Binding { namespace, name, value });
        }
        self.flow.bindings = Span::new(start, flows.bound.len());
        self.spend(self.flow.bindings.len());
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

    fn join_bindings(&mut self, a: Flow, b: Flow, keeps_affixes: bool) -> Span {
        if a.bindings == b.bindings {
            return a.bindings;
        }
        let start = self.memory.flows.bound.len();
        for position in a.bindings.range() {
            let flows = &self.memory.flows;
            let id = flows.bound[position];
            let binding = flows.bindings[id as usize];
            let joined = if b.bindings.of(&flows.bound).contains(&id) {
                Some(binding.value)
            } else {
                let other = self.find_binding(b, binding.namespace, self.bytes(binding.name));
                let other = other.map(|other| flows.bindings[other as usize].value);
                other.and_then(|other| self.join_values(binding.value, other, keeps_affixes))
            };
            let flows = &mut self.memory.flows;
            match joined {
                Some(value) if value == binding.value => flows.bound.push(id),
                Some(value) => {
                    flows.bound.push(flows.bindings.len() as u32);
                    flows.bindings.push(Binding { value, ..binding });
                }
                None => {}
            }
        }
        self.spend(a.bindings.len());
        let bound = &mut self.memory.flows.bound;
        if bound[start..] == *a.bindings.of(bound) {
            bound.truncate(start);
            return a.bindings;
        }
        Span::new(start, bound.len())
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
