//! Merging sequences into one deterministic trie.
//!
//! A state is the set of sequences that are still alive after some words. Two
//! ways to the same set lead to the same state, so suffixes are shared, and a
//! pattern with alternatives costs their sum rather than their product.

use std::rc::Rc;

use execgate_runtime::build::tables::{
    Accept, Branches, FILED_PREFIX_LEN, Id, MAX_DICT_LEN, OptionFilter, Pattern, PatternEdge,
    RuleRecord, State,
};
use rustc_hash::FxHashMap;

use super::{Builder, Symbol};
use crate::model::Word;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Label {
    Word(Symbol),
    Pattern(Id<Pattern>),
    /// `**` in a path.
    AnyDepth,
}

impl Label {
    pub fn order(self) -> (u8, u32) {
        match self {
            Self::Word(Symbol(index)) => (0, index),
            Self::Pattern(id) => (1, id.index()),
            Self::AnyDepth => (2, 0),
        }
    }
}

/// The labels, any of which may come next.
pub(super) type Step = Rc<[Label]>;

#[derive(Clone, Debug)]
pub(super) struct Sequence {
    pub steps: Vec<Step>,
    pub accept: Accept,
    /// For a restriction: what else a command needs, of which one thing is enough to file it under.
    pub needs: Vec<Needs>,
    /// For a restriction with needs: admits the commands that may meet them.
    pub filter: OptionFilter,
    /// For a path restriction: the accept to list in the folders above it.
    pub beneath: Option<Accept>,
}

impl Sequence {
    pub fn new(steps: Vec<Step>, accept: Accept) -> Self {
        Self { steps, accept, needs: Vec::new(), filter: OptionFilter::default(), beneath: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Purpose {
    Literal,
    /// States that can go on know their strictest rule.
    Restrictions,
    /// Every state knows its strictest rule.
    Names,
}

/// A state, and the strictest rule at or beyond it.
type Made = (Id<State>, Id<RuleRecord>);

struct Trie<'s> {
    sequences: &'s [Sequence],
    purpose: Purpose,
    made: FxHashMap<(usize, Vec<u32>), Made>,
}

impl Builder<'_> {
    pub(super) fn label(&mut self, word: &Word) -> Label {
        match word {
            Word::Literal(text) => Label::Word(self.symbol(text)),
            pattern => Label::Pattern(self.pattern(pattern)),
        }
    }

    pub(super) fn step<'w>(&mut self, words: impl IntoIterator<Item = &'w Word>) -> Step {
        words.into_iter().map(|word| self.label(word)).collect()
    }

    pub(super) fn set_of(&mut self, words: &[Word]) -> Id<State> {
        let step = self.step(words);
        self.set(step)
    }

    /// A state with an edge for each label; never `Id::NONE`, even for no labels.
    pub(super) fn set(&mut self, labels: Step) -> Id<State> {
        if let Some(&state) = self.sets.get(&labels) {
            return state;
        }
        let mut edges: Vec<_> = labels.iter().map(|&label| (label, self.member)).collect();
        edges.sort_unstable_by_key(|(label, _)| label.order());
        edges.dedup();
        let state = self.state(&edges, Vec::new(), Branches::default());
        self.sets.insert(labels, state);
        state
    }

    /// The root of the trie for `sequences`; `Id::NONE` if there are none.
    pub(super) fn trie(&mut self, sequences: &[Sequence], purpose: Purpose) -> Id<State> {
        if sequences.is_empty() {
            self.last_edges.clear();
            return Id::NONE;
        }
        let mut trie = Trie { sequences, purpose, made: FxHashMap::default() };
        self.make(&mut trie, 0, &(0..sequences.len() as u32).collect::<Vec<_>>()).0
    }

    fn make(&mut self, trie: &mut Trie<'_>, depth: usize, alive: &[u32]) -> Made {
        let sequences = trie.sequences;
        let members = || alive.iter().map(|&index| (index, &sequences[index as usize]));
        let mut moves = Vec::new();
        for (index, sequence) in members() {
            moves.extend(
                sequence
                    .steps
                    .get(depth)
                    .into_iter()
                    .flat_map(|step| step.iter())
                    .map(|&label| (label, index)),
            );
        }
        self.steps += moves.len() + alive.len() + 16;
        if self.is_exhausted() {
            return Made::default();
        }
        moves.sort_unstable_by_key(|&(label, index)| (label.order(), index));
        moves.dedup();
        let ended: Vec<&Sequence> = members()
            .map(|(_, sequence)| sequence)
            .filter(|sequence| sequence.steps.len() == depth)
            .collect();
        let mut strictest = ended
            .iter()
            .map(|sequence| sequence.accept.rule)
            .rev()
            .max_by_key(|&rule| self.strictness(rule))
            .unwrap_or_default();
        let (mut edges, mut key) = (Vec::new(), (depth + 1, Vec::new()));
        for group in moves.chunk_by(|a, b| a.0 == b.0) {
            key.1.clear();
            key.1.extend(group.iter().map(|&(_, index)| index));
            let (target, rule) = match trie.made.get(&key) {
                Some(&made) => made,
                None => {
                    let made = self.make(trie, depth + 1, &key.1);
                    // Without alternatives on the way, there is no second way to the same state.
                    if key.1.iter().all(|&index| {
                        sequences[index as usize]
                            .steps
                            .iter()
                            .take(depth + 1)
                            .any(|step| step.len() > 1)
                    }) {
                        trie.made.insert(key.clone(), made);
                    }
                    made
                }
            };
            if self.strictness(rule) > self.strictness(strictest) {
                strictest = rule;
            }
            edges.push((group[0].0, target));
        }
        let (direct, filed): (Vec<_>, Vec<_>) =
            ended.into_iter().partition(|sequence| sequence.needs.is_empty());
        let mut branches = if filed.is_empty() { Branches::default() } else { self.index(&filed) };
        if trie.purpose == Purpose::Names
            || trie.purpose == Purpose::Restrictions && !(edges.is_empty() && filed.is_empty())
        {
            branches.strictest = strictest;
        }
        let is_inside = |sequence: &&Sequence| {
            sequence.beneath.is_some()
                && sequence.steps.len() > depth
                && sequence.steps[..depth].last().is_none_or(|step| step[0] != Label::AnyDepth)
        };
        let mut beneath: Vec<_> = members()
            .map(|(_, sequence)| sequence)
            .filter(is_inside)
            .filter_map(|sequence| sequence.beneath)
            .collect();
        beneath.dedup();
        branches.beneath = self.shared_list(beneath);
        let mut accepts: Vec<_> = direct.iter().map(|sequence| sequence.accept).collect();
        if trie.purpose != Purpose::Literal {
            accepts.dedup();
        }
        (self.state(&edges, accepts, branches), strictest)
    }

    /// Adds a state whose edges have distinct labels.
    pub(super) fn state(
        &mut self,
        edges: &[(Label, Id<State>)],
        accepts: Vec<Accept>,
        mut branches: Branches,
    ) -> Id<State> {
        let (mut words, mut patterns) = (Vec::new(), Vec::new());
        for &(label, target) in edges {
            match label {
                Label::Word(word) => words.push((word, target)),
                Label::Pattern(pattern) => patterns.push(PatternEdge { pattern, target }),
                Label::AnyDepth => branches.any_depth = target,
            }
        }
        if words.len() > MAX_DICT_LEN {
            self.steps = usize::MAX / 2;
            return Id::NONE;
        }
        let filed_under = |edge: &PatternEdge| {
            let prefix = self.out.text_at(self.out.get(edge.pattern).prefix);
            &prefix[..prefix.len().min(FILED_PREFIX_LEN)]
        };
        patterns.sort_by_key(filed_under);
        branches.prefix_lengths =
            patterns.iter().fold(0, |lengths, edge| lengths | 1 << filed_under(edge).len());
        for edge in &patterns {
            let suffix = self.out.text_at(self.out.get(edge.pattern).suffix);
            match (filed_under(edge), suffix.last_chunk::<2>()) {
                ([] | [_], Some(end)) => {
                    branches.finals = branches.finals.or(OptionFilter::of_name(end));
                }
                ([], None) => branches.finals = OptionFilter::ALL,
                (prefix, _) => {
                    branches.initials = branches.initials.or(OptionFilter::of_name(prefix));
                }
            }
        }
        branches.union = self.union(patterns.iter().map(|edge| edge.pattern).collect());
        branches.patterns = self.shared_list(patterns);
        let state = State {
            decision: accepts
                .iter()
                .map(|accept| self.out.get(accept.rule).decision)
                .max()
                .unwrap_or_default(),
            conditional: accepts.iter().any(|accept| accept.conditions.is_some()),
            edges: self.dict(&words),
            accepts: self.out.list(accepts),
            branches: self.push_unless_empty(branches),
        };
        self.last_edges = words;
        self.out.push(state)
    }
}

/// What an index files a restriction under.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum IndexKey {
    Option(Label),
    Word(Label),
}

/// For each way of satisfying an item, the sets of keys, any one of which a command then has a key from.
pub(super) type Needs = Vec<Vec<Vec<IndexKey>>>;
