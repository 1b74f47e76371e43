//! Storing equal records once. Every load hashes and checks all of them.

use execgate_runtime::build::tables::{Accept, Branches, Id, List, Record, State};
use rustc_hash::FxHashMap;

use super::{Builder, trie::Label};

#[derive(Default)]
pub(super) struct Shared {
    /// Where each list starts, by its table and its bytes.
    lists: FxHashMap<(usize, Vec<u8>), u32>,
    leaves: FxHashMap<Vec<Accept>, Id<State>>,
    states: FxHashMap<Vec<(Label, Id<State>)>, Id<State>>,
}

impl Builder<'_> {
    pub(super) fn shared_list<T: Record>(&mut self, records: Vec<T>) -> List<T> {
        if records.is_empty() {
            return List::default();
        }
        let (mut bytes, len) = (Vec::new(), records.len() as u32);
        records.iter().for_each(|record| record.write(&mut bytes));
        let first = self.shared.lists.entry((T::TABLE, bytes));
        List { first: Id::new(*first.or_insert_with(|| self.out.list(records).first.index())), len }
    }

    pub(super) fn push_unless_empty<T: Record + PartialEq>(&mut self, record: T) -> Id<T> {
        if record == T::default() { Id::NONE } else { self.shared_list(vec![record]).first }
    }

    /// A state with no edges.
    pub(super) fn leaf(&mut self, accepts: Vec<Accept>) -> Id<State> {
        if let Some(&state) = self.shared.leaves.get(&accepts) {
            return state;
        }
        let state = self.state(&[], accepts.clone(), Branches::default());
        self.shared.leaves.insert(accepts, state);
        state
    }

    /// A state with nothing but edges.
    pub(super) fn shared_state(&mut self, edges: Vec<(Label, Id<State>)>) -> Id<State> {
        if let Some(&state) = self.shared.states.get(&edges) {
            return state;
        }
        let state = self.state(&edges, Vec::new(), Branches::default());
        self.shared.states.insert(edges, state);
        state
    }
}
