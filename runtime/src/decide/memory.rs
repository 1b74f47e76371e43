//! The buffers of one decision. A thread reuses them, so that deciding does not allocate.

use std::{
    cell::Cell,
    collections::{HashMap, HashSet},
    ops::{Deref, DerefMut},
    sync::LazyLock,
};

use super::{
    Route, SegmentRecord, Touch,
    expand::Piece,
    flow::Flows,
    functions::{Function, Trap},
    launch::Pending,
};
use crate::{
    matcher::{Buffers, FileUse, Hit, paths::PathMatcher},
    shell::Tree,
    word::{Span, Value},
};

/// Buffers that grew past this many bytes of text, or words, are freed rather than kept.
const MAX_KEPT: usize = 1 << 16;

#[derive(Debug, Default)]
pub(crate) struct Memory {
    pub tree: Tree,
    pub segments: Vec<SegmentRecord>,
    /// The words of every segment.
    pub words: Vec<Value>,
    pub hits: Vec<Hit>,
    pub written: Vec<Value>,
    /// Here-documents and here-strings.
    pub inputs: Vec<Value>,
    /// Each variable that is given a value, with that value.
    pub assignments: Vec<(Span, Value)>,
    /// The words and inputs that are run as scripts.
    pub scripts: Vec<Span>,
    /// Filled only if the context traces.
    pub touches: Vec<Touch>,
    pub routes: Vec<Route>,
    /// Words being expanded, innermost command last.
    pub(super) stack: Vec<Value>,
    pub(super) pieces: Vec<Piece>,
    pub(super) launches: Vec<Pending>,
    pub(super) uses: Vec<FileUse>,
    pub(super) flows: Flows,
    pub(super) functions: Vec<Function>,
    /// By the hash of a name, the position of the last function with that.
    pub(super) latest_functions: HashMap<u32, usize>,
    /// The hashes of the names of read-only variables.
    pub(super) frozen: HashSet<u32>,
    pub(super) traps: Vec<Trap>,
    pub(super) path: Vec<u8>,
    pub(super) buffers: Buffers,
    pub(super) paths: PathMatcher,
}

impl Memory {
    fn clear(&mut self) {
        self.tree.text.clear();
        self.tree.nodes.clear();
        self.segments.clear();
        self.words.clear();
        self.hits.clear();
        self.written.clear();
        self.inputs.clear();
        self.assignments.clear();
        self.scripts.clear();
        self.touches.clear();
        self.routes.clear();
        self.stack.clear();
        self.pieces.clear();
        self.launches.clear();
        self.functions.clear();
        self.latest_functions.clear();
        self.traps.clear();
        self.frozen.clear();
    }
}

thread_local! {
    static SPARE: Cell<Option<Box<Memory>>> = const { Cell::new(None) };
}

/// Buffers that go back to the thread when dropped.
pub(crate) struct Lease(Option<Box<Memory>>);

impl Lease {
    #[inline]
    pub fn take() -> Self {
        let mut memory = SPARE.try_with(Cell::take).ok().flatten().unwrap_or_default();
        memory.clear();
        Self(Some(memory))
    }
}

impl Drop for Lease {
    #[inline]
    fn drop(&mut self) {
        let memory = self
            .0
            .take()
            .filter(|memory| memory.tree.text.len().max(memory.words.len()) <= MAX_KEPT);
        // While the thread is ending there is nowhere to keep them, and they are freed.
        let _ = SPARE.try_with(|spare| spare.set(memory));
    }
}

impl Deref for Lease {
    type Target = Memory;

    #[inline]
    fn deref(&self) -> &Memory {
        // A lease is empty only while it is dropped.
        static EMPTY: LazyLock<Memory> = LazyLock::new(Memory::default);
        self.0.as_deref().unwrap_or_else(|| &EMPTY)
    }
}

impl DerefMut for Lease {
    #[inline]
    fn deref_mut(&mut self) -> &mut Memory {
        self.0.get_or_insert_default()
    }
}
