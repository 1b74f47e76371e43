//! Matching words, whole or partly known, against patterns and sets of words.

use std::collections::{HashSet, VecDeque};

use super::{
    Automaton, Branches, Id, Key, OptionFilter, Pattern, PatternEdge, PatternKind, State, Tables,
    Union,
};
use crate::{
    LoadError,
    word::{Shape, Word},
};

/// Pattern edges are sorted by this many bytes of their prefix.
pub const FILED_PREFIX_LEN: usize = 31;

/// Up to this many pattern edges are quicker to try than to search.
const FEW_PATTERNS: u32 = 24;

/// A pattern that tells more kinds of number apart may match any of them, or not.
const MAX_NUMBER_STATES: usize = 16;

impl Branches {
    /// False only if none of its patterns matches `word`.
    #[inline(always)]
    pub(super) fn may_match(&self, word: &[u8]) -> bool {
        self.initials.admits(|| OptionFilter::of_start(word))
            || self.finals.admits(|| OptionFilter::of_end(word))
    }
}

impl Tables {
    pub(super) fn check_automata(&self) -> Result<(), LoadError> {
        // Automata do not overlap, which bounds the time that this takes.
        let mut room = self.bytes.len();
        let patterns =
            self.iter(self.all::<Pattern>()).filter(|it| it.kind == PatternKind::Automaton);
        let unions = self.iter(self.all::<Union>()).map(|union| union.automaton);
        for automaton in patterns.map(|pattern| pattern.automaton).chain(unions) {
            let bytes = self.text(automaton);
            let is_valid =
                |_: &usize| Automaton::new(bytes).is_some_and(|automaton| automaton.is_valid());
            room = room
                .checked_sub(bytes.len())
                .filter(is_valid)
                .ok_or(LoadError::Malformed("pattern"))?;
        }
        Ok(())
    }

    /// The automaton and its state after `bytes`, unless no match starts with them.
    #[inline]
    fn advance(&self, id: Id<Pattern>, bytes: &[u8]) -> Option<(Automaton<'_>, u16)> {
        let automaton = Automaton::new(self.text(self.get(id).automaton))?;
        Some((automaton, automaton.advance(Automaton::START, bytes)?))
    }

    #[inline(always)]
    pub fn pattern_matches(&self, id: Id<Pattern>, word: &[u8]) -> bool {
        let pattern = self.get(id);
        let (prefix, suffix) = (self.text(pattern.prefix), self.text(pattern.suffix));
        // Comparing the ends first saves a library call for most words.
        if prefix.first().is_some_and(|byte| word.first() != Some(byte))
            || suffix.last().is_some_and(|byte| word.last() != Some(byte))
        {
            return false;
        }
        match pattern.kind {
            PatternKind::Operand => !word.starts_with(b"-"),
            PatternKind::Affixes => {
                word.strip_prefix(prefix).is_some_and(|rest| rest.ends_with(suffix))
            }
            PatternKind::Automaton => {
                self.advance(id, word).is_some_and(|(dfa, state)| dfa.accepts(state))
            }
        }
    }

    /// A short word that the pattern matches, of letters where it can be.
    pub fn sample(&self, id: Id<Pattern>) -> Vec<u8> {
        let pattern = self.get(id);
        let Some((dfa, start)) = self.advance(id, b"") else {
            return [self.text(pattern.prefix), b"x", self.text(pattern.suffix)].concat();
        };
        let (mut queue, mut seen) = (VecDeque::from([(start, Vec::new())]), HashSet::new());
        while let Some((state, word)) = queue.pop_front() {
            if !word.is_empty() && dfa.accepts(state) {
                return word;
            }
            for byte in (b'a'..=b'z').chain(b'0'..=b'Z').chain(b' '..=u8::MAX) {
                if let Some(next) = dfa.advance(state, &[byte]).filter(|&next| seen.insert(next)) {
                    queue.push_back((next, [&word[..], &[byte]].concat()));
                }
            }
        }
        Vec::new()
    }

    /// Whether every word that `word` can stand for matches.
    pub(crate) fn pattern_must_match(&self, id: Id<Pattern>, word: Word<'_>) -> bool {
        if word.is_literal() {
            return self.pattern_matches(id, word.bytes);
        }
        let pattern = self.get(id);
        match pattern.kind {
            PatternKind::Operand => !word.may_start_with(b'-'),
            PatternKind::Affixes => {
                word.prefix().starts_with(self.text(pattern.prefix))
                    && word.suffix().ends_with(self.text(pattern.suffix))
            }
            PatternKind::Automaton => self.by_number(id, word).is_some_and(|(_, for_all)| for_all),
        }
    }

    /// For a word whose one gap is a printed number: whether the automaton matches it for some number, and
    /// whether for all.
    fn by_number(&self, id: Id<Pattern>, word: Word<'_>) -> Option<(bool, bool)> {
        (word.shape.has(Shape::PRINTED) && !word.shape.has(Shape::ANY | Shape::GLOB))
            .then_some(())?;
        let (prefix, suffix) = (word.prefix(), word.suffix());
        (prefix.len() + 1 + suffix.len() == word.bytes.len()).then_some(())?;
        let Some((dfa, start)) = self.advance(id, prefix) else { return Some((false, false)) };
        let ends = |state| dfa.advance(state, suffix).is_some_and(|end| dfa.accepts(end));
        // Without its number, a word of nothing else is none.
        let (mut for_some, mut for_all) = (ends(start), ends(start) || word.bytes.len() == 1);
        let (mut reached, mut next) = (vec![start], 0);
        while let Some(&state) = reached.get(next) {
            next += 1;
            (next <= MAX_NUMBER_STATES).then_some(())?;
            for &digit in &b"0123456789abcdef"[..if word.shape.has(Shape::HASH) { 16 } else { 10 }]
            {
                let after = dfa.advance(state, &[digit]);
                let is_match = after.is_some_and(ends);
                (for_some, for_all) = (for_some || is_match, for_all && is_match);
                reached.extend(after.filter(|after| !reached.contains(after)));
            }
        }
        Some((for_some, for_all))
    }

    /// Whether `word`, which matches, may be an option whose dash only a wildcard takes. An allow
    /// for `python *.py` is not meant for `python -c…#.py`.
    pub(crate) fn takes_option_by_wildcard(&self, id: Id<Pattern>, word: Word<'_>) -> bool {
        if !word.may_start_with(b'-') || word.is(b"-") || !self.get(id).prefix.is_empty() {
            return false;
        }
        // Only a wildcard also takes a control character in the dash's place.
        self.get(id).kind != PatternKind::Automaton
            || self.advance(id, b"\x01").is_some_and(|(dfa, state)| {
                dfa.advance(state, &word.bytes[1..]).is_some_and(|end| dfa.accepts(end))
            })
    }

    /// Whether the pattern matches `word` in a place where that would allow it.
    pub fn pattern_admits(&self, id: Id<Pattern>, word: &[u8]) -> bool {
        self.pattern_matches(id, word) && !self.takes_option_by_wildcard(id, Word::literal(word))
    }

    /// Whether some word that `word` can stand for might match.
    pub(crate) fn pattern_may_match(&self, id: Id<Pattern>, word: Word<'_>) -> bool {
        if word.is_literal() {
            return self.pattern_matches(id, word.bytes);
        }
        let pattern = self.get(id);
        word.may_have_affixes(self.text(pattern.prefix), self.text(pattern.suffix))
            && match pattern.kind {
                PatternKind::Operand => !word.prefix().starts_with(b"-"),
                PatternKind::Affixes => true,
                PatternKind::Automaton => match self.by_number(id, word) {
                    Some((for_some, _)) => for_some,
                    None => self.advance(id, word.prefix()).is_some(),
                },
            }
    }

    /// Visits the target of each pattern edge that matches `word`.
    #[inline(always)]
    pub fn follow_patterns(
        &self,
        branches: Id<Branches>,
        word: &[u8],
        mut visit: impl FnMut(Id<State>),
    ) {
        self.matching_edges(branches, word, |edge| visit(edge.target));
    }

    /// Visits each pattern edge that matches `word`.
    #[inline(always)]
    pub(crate) fn matching_edges(
        &self,
        branches: Id<Branches>,
        word: &[u8],
        mut visit: impl FnMut(PatternEdge),
    ) {
        let own @ Branches { patterns, union, .. } = self.get(branches);
        if !own.may_match(word) {
            return;
        } else if union.is_none() {
            return self.try_patterns(branches, word, &mut visit);
        }
        for &position in self.matching_positions(union, word) {
            visit(self.get(patterns.at(position.into())));
        }
    }

    #[inline(never)]
    fn matching_positions(&self, union: Id<Union>, word: &[u8]) -> &[u8] {
        let Union { automaton, outcomes } = self.get(union);
        let outcome = Automaton::new(self.text(automaton))
            .and_then(|dfa| Some(dfa.outcome(dfa.advance(Automaton::START, word)?)));
        match outcome {
            None | Some(0) => &[],
            Some(outcome) => self.text(self.get(outcomes.at(outcome.into()))),
        }
    }

    #[inline(never)]
    fn try_patterns(
        &self,
        branches: Id<Branches>,
        word: &[u8],
        visit: &mut dyn FnMut(PatternEdge),
    ) {
        let Branches { patterns, mut prefix_lengths, initials, finals, .. } = self.get(branches);
        if !initials.admits(|| OptionFilter::of_start(word)) {
            prefix_lengths &= 0b11;
        } else if !finals.admits(|| OptionFilter::of_end(word)) {
            prefix_lengths &= !1;
        }
        let mut follow = |edge: PatternEdge| {
            if self.pattern_matches(edge.pattern, word) {
                visit(edge);
            }
        };
        if patterns.len <= FEW_PATTERNS {
            return self.iter(patterns).for_each(follow);
        }
        let filed_under = |edge: PatternEdge| {
            let prefix = self.text(self.get(edge.pattern).prefix);
            &prefix[..prefix.len().min(FILED_PREFIX_LEN)]
        };
        for len in
            (0..=word.len().min(FILED_PREFIX_LEN)).filter(|len| prefix_lengths >> len & 1 != 0)
        {
            let head = &word[..len];
            let from = if len == 0 {
                0
            } else {
                patterns.partition_point(|id| filed_under(self.get(id)) < head)
            };
            let rest = self.iter(patterns.slice(from, patterns.len));
            rest.take_while(|&edge| filed_under(edge) == head).for_each(&mut follow);
        }
    }

    /// Visits every state that the word leads to from `state`.
    #[inline(always)]
    pub fn follow(&self, state: Id<State>, key: &Key<'_>, mut visit: impl FnMut(Id<State>)) {
        let state = self.get(state);
        let next = self.find(state.edges, key);
        if next.is_some() {
            visit(next);
        }
        if state.branches.is_some() {
            self.follow_patterns(state.branches, key.bytes, visit);
        }
    }

    /// Visits every state that a partly known word might lead to. Returns
    /// false, and visits none, if more than `limit` edges would need a look.
    pub(crate) fn follow_possible(
        &self,
        state: Id<State>,
        word: Word<'_>,
        limit: u32,
        mut visit: impl FnMut(Id<State>),
    ) -> bool {
        let state = self.get(state);
        let literals = self.with_prefix(state.edges, word.prefix());
        let patterns = self.get(state.branches).patterns;
        if literals.len.saturating_add(patterns.len) > limit {
            return false;
        }
        self.entries(literals)
            .filter(|(text, _)| word.may_be(text))
            .for_each(|(_, target)| visit(target));
        let patterns =
            self.iter(patterns).filter(|edge| self.pattern_may_match(edge.pattern, word));
        patterns.for_each(|edge| visit(edge.target));
        true
    }

    pub fn set_contains(&self, set: Id<State>, word: &[u8]) -> bool {
        let mut found = false;
        self.follow(set, &Key::new(word), |_| found = true);
        found
    }

    pub(crate) fn set_must_contain(&self, set: Id<State>, word: Word<'_>) -> bool {
        if word.is_literal() {
            return self.set_contains(set, word.bytes);
        }
        let patterns = self.get(self.get(set).branches).patterns;
        self.iter(patterns).any(|edge| self.pattern_must_match(edge.pattern, word))
    }

    /// Whether `word` certainly matches one of the set's patterns for which `counts` holds.
    #[inline]
    pub(crate) fn set_has_pattern_for(
        &self,
        set: Id<State>,
        word: Word<'_>,
        counts: impl Fn(Id<Pattern>) -> bool,
    ) -> bool {
        let (branches, mut found) = (self.get(set).branches, false);
        if word.is_literal() {
            self.matching_edges(branches, word.bytes, |edge| found |= counts(edge.pattern));
            return found;
        }
        let mut patterns = self.iter(self.get(branches).patterns).map(|edge| edge.pattern);
        patterns.any(|pattern| self.pattern_must_match(pattern, word) && counts(pattern))
    }

    /// As [`Self::set_must_contain`], where that would allow the word.
    pub(crate) fn set_admits(&self, set: Id<State>, word: Word<'_>) -> bool {
        word.known().is_some_and(|text| self.step(set, &Key::new(text)).is_some())
            || self.set_has_pattern_for(set, word, |id| !self.takes_option_by_wildcard(id, word))
    }

    pub(crate) fn set_may_contain(&self, set: Id<State>, word: Word<'_>) -> bool {
        if word.is_literal() {
            return self.set_contains(set, word.bytes);
        }
        let mut found = false;
        self.follow_possible(set, word, u32::MAX, |_| found = true);
        found
    }
}
