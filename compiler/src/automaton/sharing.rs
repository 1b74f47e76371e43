//! Storing equal records once. Every load hashes and checks all of them.

use execgate_runtime::build::tables::{Accept, Branches, Id, List, Record, State};
use rustc_hash::FxHashMap;

use super::{Builder, trie::Label};

type Edges = Vec<(Label, Id<State>)>;

#[derive(Default)]
pub(super) struct Shared {
    /// Where each list starts, by its table and its bytes.
    lists: FxHashMap<(usize, Vec<u8>), u32>,
    states: FxHashMap<(Edges, Vec<Accept>), Id<State>>,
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

    /// A state with no branches.
    pub(super) fn shared_state(&mut self, edges: Edges, accepts: Vec<Accept>) -> Id<State> {
        let key = (edges, accepts);
        if let Some(&state) = self.shared.states.get(&key) {
            return state;
        }
        let state = self.state(&key.0, key.1.clone(), Branches::default());
        self.shared.states.insert(key, state);
        state
    }
}
