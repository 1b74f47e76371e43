//! From a parsed pattern to its table.
//!
//! Working out transitions is the largest part of compiling a small policy. So a lazy DFA is asked
//! for only one byte of each kind: in a pattern that ignores case, `A` goes wherever `a` does.

use execgate_runtime::build::tables::Row;
use indexmap::IndexSet;
use regex_automata::{
    Anchored, MatchKind,
    hybrid::dfa::DFA,
    nfa::thompson::{self, NFA, State},
    util::start,
};
use regex_syntax::hir::Hir;
use rustc_hash::FxBuildHasher;

use super::minimal::encode;
use crate::limits::MAX_REGEX_BYTES;

/// The lazy DFA holds each state's set of NFA states as well as its transitions.
const MAX_WORKING_BYTES: usize = 3 * MAX_REGEX_BYTES;

pub(super) fn automaton(hir: &Hir) -> Result<Vec<u8>, String> {
    let too_large =
        || format!("its automaton is over the size limit of {} MiB", MAX_REGEX_BYTES >> 20);
    let config = thompson::Config::new()
        .utf8(false)
        .nfa_size_limit(Some(MAX_REGEX_BYTES))
        .which_captures(thompson::WhichCaptures::None);
    let nfa =
        thompson::Compiler::new().configure(config).build_from_hir(hir).map_err(|_| too_large())?;
    if nfa.look_set_any().contains_word_unicode() {
        return Err("a Unicode word boundary is not supported; write (?-u:\\b)".to_owned());
    }
    // With `All`, the state after the last byte tells whether the whole word matches. A full cache must be
    // an error, since clearing it would give states new numbers.
    let config = DFA::config()
        .match_kind(MatchKind::All)
        .cache_capacity(MAX_WORKING_BYTES)
        .minimum_cache_clear_count(Some(0));
    let dfa = DFA::builder().configure(config).build_from_nfa(nfa).map_err(|_| too_large())?;
    table(&dfa).filter(|table| table.len() <= MAX_REGEX_BYTES).ok_or_else(too_large)
}

/// Equal for bytes that every state of `nfa` treats alike. Its own classes are only ranges.
fn classes(nfa: &NFA) -> [u8; 256] {
    let range_of = |byte| usize::from(nfa.byte_classes().get(byte));
    let mut moves = vec![Vec::new(); range_of(u8::MAX) + 1];
    for (from, state) in nfa.states().iter().enumerate() {
        let transitions = match state {
            State::ByteRange { trans } => std::slice::from_ref(trans),
            State::Sparse(sparse) => &sparse.transitions,
            // These tell bytes apart in other ways.
            State::Dense(_) | State::Look { .. } => {
                return std::array::from_fn(|byte| range_of(byte as u8) as u8);
            }
            _ => continue,
        };
        for transition in transitions {
            let covered = &mut moves[range_of(transition.start)..=range_of(transition.end)];
            covered.iter_mut().for_each(|moves| moves.push((from, transition.next)));
        }
    }
    let mut distinct = IndexSet::with_hasher(FxBuildHasher);
    let merged = Vec::from_iter(moves.into_iter().map(|moves| distinct.insert_full(moves).0 as u8));
    std::array::from_fn(|byte| merged[range_of(byte as u8)])
}

/// The first byte of each class.
pub(super) fn members(classes: &[u8; 256]) -> Vec<u8> {
    let first_of = |class| (0..=u8::MAX).find(|&byte| classes[usize::from(byte)] == class);
    (0..=u8::MAX).map_while(first_of).collect()
}

/// The states that `dfa` can reach, numbered in the order met.
fn table(dfa: &DFA) -> Option<Vec<u8>> {
    let (classes, mut cache) = (classes(dfa.get_nfa()), dfa.create_cache());
    let start = dfa.start_state(&mut cache, &start::Config::new().anchored(Anchored::Yes)).ok()?;
    let members = members(&classes);
    let mut states = IndexSet::<_, FxBuildHasher>::from_iter([None, Some(start)]);
    let mut rows = vec![Row { next: vec![0; members.len()], outcome: 0 }];
    while let Some(&Some(state)) = states.get_index(rows.len()) {
        let next = members.iter().map(|&byte| {
            let next = dfa.next_state(&mut cache, state, byte).ok()?;
            u16::try_from(states.insert_full((!next.is_dead()).then_some(next)).0).ok()
        });
        let next = next.collect::<Option<_>>()?;
        let outcome = dfa.next_eoi_state(&mut cache, state).ok()?.is_match().into();
        rows.push(Row { next, outcome });
    }
    Some(encode(&classes, rows))
}
