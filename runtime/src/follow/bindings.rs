//! What names stand for, as maps that are never changed.
//!
//! A script's branches share most of their variables, so a map is a trie over the hashes of its
//! names, and a changed copy shares all but one path with the original. Setting a name costs the
//! logarithm of the map's size, and joining two maps costs what differs between them.
//!
//! Of two names with one hash, only the last is kept. To forget a name is always safe.

use crate::word::{Span, Value};

const FANOUT_BITS: u32 = 2;
const FANOUT: usize = 1 << FANOUT_BITS;

/// A map in a [`Store`]. Equal ids are equal maps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Bindings(u32);

impl Bindings {
    pub const EMPTY: Self = Self(0);
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Binding {
    pub hash: u32,
    pub name: Span,
    pub value: Value,
}

#[derive(Clone, Copy, Debug)]
enum Node {
    Leaf(Binding),
    Fork([Bindings; FANOUT]),
}

#[derive(Debug, Default)]
pub(super) struct Store(Vec<Node>);

fn slot(hash: u32, depth: u32) -> usize {
    (hash >> (FANOUT_BITS * depth)) as usize % FANOUT
}

impl Store {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// How many nodes have been made, which measures the work so far.
    pub fn size(&self) -> usize {
        self.0.len()
    }

    fn node(&self, map: Bindings) -> Option<Node> {
        self.0.get((map.0 as usize).wrapping_sub(1)).copied()
    }

    fn add(&mut self, node: Node) -> Bindings {
        if matches!(node, Node::Fork(children) if children == [Bindings::EMPTY; FANOUT]) {
            return Bindings::EMPTY;
        }
        self.0.push(node);
        Bindings(self.0.len() as u32)
    }

    pub fn get(&self, map: Bindings, hash: u32) -> Option<Binding> {
        self.get_below(map, hash, 0)
    }

    fn get_below(&self, map: Bindings, hash: u32, depth: u32) -> Option<Binding> {
        match self.node(map)? {
            Node::Leaf(binding) => (binding.hash == hash).then_some(binding),
            Node::Fork(children) => self.get_below(children[slot(hash, depth)], hash, depth + 1),
        }
    }

    /// `map` with `binding` for `hash`, or with none.
    pub fn with(&mut self, map: Bindings, hash: u32, binding: Option<Binding>) -> Bindings {
        self.with_below(map, hash, binding, 0)
    }

    fn with_below(
        &mut self,
        map: Bindings,
        hash: u32,
        new: Option<Binding>,
        depth: u32,
    ) -> Bindings {
        let mut children = match self.node(map) {
            Some(Node::Fork(children)) => children,
            Some(Node::Leaf(other)) if other.hash != hash => {
                let own = slot(other.hash, depth);
                std::array::from_fn(|at| if at == own { map } else { Bindings::EMPTY })
            }
            _ => return new.map_or(Bindings::EMPTY, |binding| self.add(Node::Leaf(binding))),
        };
        let at = slot(hash, depth);
        children[at] = self.with_below(children[at], hash, new, depth + 1);
        self.add(Node::Fork(children))
    }

    /// The names in both maps, each with the value that `join` makes of its two. If that is what
    /// `a` holds, it is `a` itself.
    pub fn intersect(
        &mut self,
        (a, b): (Bindings, Bindings),
        depth: u32,
        join: &mut dyn FnMut(Binding, Binding) -> Option<Value>,
    ) -> Bindings {
        let (first, second) = match (self.node(a), self.node(b)) {
            _ if a == b => return a,
            (None, _) | (_, None) => return Bindings::EMPTY,
            (Some(Node::Leaf(own)), _) => (Some(own), self.get_below(b, own.hash, depth)),
            (_, Some(Node::Leaf(other))) => (self.get_below(a, other.hash, depth), Some(other)),
            (Some(Node::Fork(own)), Some(Node::Fork(other))) => {
                let both =
                    std::array::from_fn(|at| self.intersect((own[at], other[at]), depth + 1, join));
                return if both == own { a } else { self.add(Node::Fork(both)) };
            }
        };
        let Some((first, second)) = first.zip(second) else { return Bindings::EMPTY };
        match join(first, second) {
            Some(value) if value == first.value && matches!(self.node(a), Some(Node::Leaf(_))) => a,
            Some(value) => self.add(Node::Leaf(Binding { value, ..first })),
            None => Bindings::EMPTY,
        }
    }
}
