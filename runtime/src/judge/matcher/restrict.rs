//! The walk that recognises restrictions.
//!
//! The trie holds only the operands that a pattern fixes in place. Options come
//! in any order, so a state files each rule under one thing that it needs, and
//! only the rules filed under what the command has are looked at.

use super::{
    HitKind, Matcher, Presence,
    presence::{Later, undashed},
    scan::{Argument, Kind, Marks},
};
use crate::{
    aliases, bytes,
    tables::{
        Accept, Branches, Id, Key, OptionFilter, Role, RuleTraits, Runs, State, SyntaxTraits,
        Tables,
    },
    word::{ANY, Shape, Word},
};

/// An unknown word that could stand for more than this many of a state's words
/// is taken to be a possible match for the strictest of them.
const MAX_GUESSES: u32 = 128;

/// After this many words that may or may not continue a pattern, any restriction ahead is possible.
const MAX_FORKS: u32 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Thread {
    state: Id<State>,
    /// The unknown word that had to be guessed on the way here.
    guess: Option<usize>,
}

/// The candidates that an index yields for one command.
struct Candidates<'a> {
    tables: &'a Tables,
    list: Vec<Accept>,
    too_many: bool,
}

impl Candidates<'_> {
    fn add(&mut self, leaf: Id<State>) {
        self.list.extend(self.tables.iter(self.tables.get(leaf).accepts));
    }

    fn add_word(&mut self, index: Id<State>, word: Word<'_>) {
        let tables = self.tables;
        if word.is_literal() {
            tables.follow(index, &Key::new(word.bytes), |leaf| self.add(leaf));
        } else {
            self.add(tables.step(index, &Key::new(word.bytes)));
            self.too_many |=
                !tables.follow_possible(index, word, MAX_GUESSES, |leaf| self.add(leaf));
        }
    }

    fn add_prefixed(&mut self, index: Id<State>, prefix: &[u8]) {
        let entries = self.tables.with_prefix(self.tables.get(index).edges, prefix);
        self.too_many |= entries.len > MAX_GUESSES;
        let tables = self.tables;
        tables
            .iter(entries.slice(0, entries.len.min(MAX_GUESSES)))
            .for_each(|entry| self.add(entry.value));
    }
}

impl Matcher<'_> {
    /// Whether any restriction from `state`, which follows the program's name, can
    /// match. Most commands leave the trie by plain words, with no need to scan them.
    #[inline(always)]
    pub fn may_be_restricted(&self, mut state: Id<State>) -> bool {
        let mut next = 1;
        while state.is_some() {
            let State { edges, accepts, branches, .. } = self.tables.get(state);
            let branches = self.tables.get(branches);
            if !accepts.is_empty() || self.may_have(branches.filter) {
                return true;
            }
            if edges.entries.is_empty() && branches.patterns.is_empty() || next == self.words.len()
            {
                return false;
            }
            let is_plain =
                |key: &Key<'_>| branches.patterns.is_empty() && !bytes::has_case(key.bytes);
            let Some(key) = self.plain_word(next).filter(is_plain) else {
                return true;
            };
            (state, next) = (self.tables.find(edges, &key), next + 1);
        }
        false
    }

    /// Adds the restrictions under `root` that the command matches, or may match.
    #[inline(never)]
    pub fn walk_restrictions(&mut self, root: Id<State>, name: &Key<'_>, has_path: bool) {
        let tables = self.tables;
        let threads = &mut self.buffers.restrict_threads;
        threads.clear();
        tables.follow(root, name, |state| threads.push(Thread { state, guess: None }));
        if has_path {
            let mut threads = std::mem::take(threads);
            // Rules for a path hang under `/`, which is no program's name.
            let paths = tables.step(root, &Key::new(b"/"));
            if paths.is_some() {
                let mut reach = |state| threads.push(Thread { state, guess: None });
                tables.follow(paths, &Key::new(self.word(0).bytes), &mut reach);
                self.spellings(self.word(0), |form, _| {
                    reach(tables.step(paths, &Key::new(form.bytes)))
                });
            }
            self.buffers.restrict_threads = threads;
        }
        if !self.buffers.restrict_threads.is_empty() {
            self.walk_arguments();
        }
    }

    /// Takes out the hits from `first` on whose rules are `only_unknown`, unless they hold.
    #[inline(never)]
    pub fn drop_weak_guesses(&mut self, first: usize) {
        self.settle();
        let (tables, syntax) = (self.tables, self.buffers.scan.syntax);
        let is_unknown = syntax.operands == Role::Undeclared
            && syntax.runs == Runs::Nothing
            && !syntax.traits.has(SyntaxTraits::HAS_CODE);
        let mut position = 0..;
        self.hits.retain(|hit| {
            position.next() < Some(first)
                || !tables.get(hit.rule).traits.has(RuleTraits::ONLY_UNKNOWN)
                || is_unknown && matches!(hit.kind, HitKind::Literal | HitKind::Respelled)
        });
    }

    fn walk_arguments(&mut self) {
        self.arrive(0, 1);
        let (mut index, mut forks) = (0, 0);
        while !self.buffers.restrict_threads.is_empty()
            && let Some(argument) = self.argument(index)
        {
            index += 1;
            if matches!(argument.kind, Kind::Operand | Kind::Wild) {
                let waiting = self.buffers.restrict_threads.len();
                let may_stay = argument.kind == Kind::Wild
                    || argument.marks.has(Marks::MAY_BE_VALUE)
                    || self.words[argument.word as usize].is_many();
                // Each arrival looks at every argument, so there must be a bound on them.
                forks += u32::from(self.advance(&argument) > waiting && may_stay);
                if forks > MAX_FORKS {
                    for position in 0..self.buffers.restrict_threads.len() {
                        self.guess_strictest(
                            self.buffers.restrict_threads[position].state,
                            argument.word as usize,
                        );
                    }
                    return;
                }
            }
        }
    }

    /// Moves every thread over an operand. Gives how many there were with the new ones.
    fn advance(&mut self, argument: &Argument) -> usize {
        let (tables, at) = (self.tables, argument.word as usize);
        let (value, word) = (self.words[at], self.word(at));
        let waiting = self.buffers.restrict_threads.len();
        let mut folded = Vec::new();
        if bytes::has_case(word.bytes) && tables.get(argument.level).operands.is_file() {
            aliases::push_folded(&mut folded, word.bytes);
        }
        let mut position = 0;
        // A word that stands for many moves the threads that it starts, too.
        while position < if value.is_many() { self.buffers.restrict_threads.len() } else { waiting }
        {
            let threads = &mut self.buffers.restrict_threads;
            let thread = threads[position];
            position += 1;
            let is_crowded = threads.len() > MAX_GUESSES as usize;
            let mut reach = |state, guess| {
                let next = Thread { state, guess };
                if !threads[waiting..].contains(&next) {
                    threads.push(next);
                }
            };
            let is_followed = if is_crowded {
                false
            } else if value.is_literal() {
                tables.follow(thread.state, &value.key(self.text), |state| {
                    reach(state, thread.guess)
                });
                if !folded.is_empty() {
                    tables.follow(thread.state, &Key::new(&folded), |state| {
                        reach(state, thread.guess)
                    });
                }
                true
            } else {
                let patterns = tables.get(tables.get(thread.state).branches).patterns;
                let patterns = tables.iter(patterns).take_while(|_| patterns.len <= MAX_GUESSES);
                patterns
                    .filter(|edge| tables.pattern_must_match(edge.pattern, word))
                    .for_each(|edge| reach(edge.target, thread.guess));
                if !word.shape.has(Shape::ANY | Shape::NUMBER) {
                    reach(tables.step(thread.state, &Key::new(word.bytes)), thread.guess);
                }
                tables.follow_possible(thread.state, word, MAX_GUESSES, |state| {
                    reach(state, Some(at))
                })
            };
            if !is_followed {
                self.guess_strictest(thread.state, at);
            }
        }
        let count = self.buffers.restrict_threads.len();
        self.arrive(waiting, at + usize::from(!value.is_many()));
        let threads = &mut self.buffers.restrict_threads;
        if argument.kind == Kind::Wild || value.is_many() {
            // The word may be an option, or nothing at all.
            threads[..waiting].iter_mut().for_each(|thread| thread.guess = Some(at));
        } else if !argument.marks.has(Marks::MAY_BE_VALUE) {
            threads.drain(..waiting);
        }
        count
    }

    fn guess_strictest(&mut self, state: Id<State>, word: usize) {
        let rule = self.tables.get(self.tables.get(state).branches).strictest;
        if rule.is_some() {
            self.hit(rule, HitKind::Strictest, Some(word));
        }
    }

    /// Tries the rules of the threads from `first` on, whose patterns end before
    /// the word `from`, and keeps the threads that can go further.
    fn arrive(&mut self, first: usize, from: usize) {
        let later = Later { from, passed: u64::MAX };
        let mut kept = first;
        for position in first..self.buffers.restrict_threads.len() {
            let thread = self.buffers.restrict_threads[position];
            let state = self.tables.get(thread.state);
            let branches = self.tables.get(state.branches);
            for accept in self.tables.iter(state.accepts) {
                self.try_restriction(accept, thread, later);
            }
            if self.may_have(branches.filter)
                || thread.guess.is_some() && branches.filter != OptionFilter::default()
            {
                self.try_indexed(branches, thread, later);
            }
            let threads = &mut self.buffers.restrict_threads;
            if !state.edges.entries.is_empty() || !branches.patterns.is_empty() {
                threads[kept] = thread;
                kept += 1;
            }
        }
        self.buffers.restrict_threads.truncate(kept);
    }

    fn try_restriction(&mut self, accept: Accept, thread: Thread, later: Later) {
        let (presence, word) = if accept.conditions.is_none() {
            (Presence::Certain, None)
        } else {
            self.restriction_holds(accept.conditions, later)
        };
        match (presence, thread.guess) {
            (Presence::Absent, _) => {}
            (_, Some(guess)) => self.hit(accept.rule, HitKind::Possible, Some(guess)),
            (Presence::Possible, _) => self.hit(accept.rule, HitKind::Possible, word),
            _ => self.hit(accept.rule, HitKind::Respelled, word),
        }
    }

    fn try_indexed(&mut self, branches: Branches, thread: Thread, later: Later) {
        self.scan_all();
        let list = std::mem::take(&mut self.buffers.candidates);
        let mut candidates = Candidates { tables: self.tables, list, too_many: false };
        let mut crowded_at = None;
        for index in 0..self.buffers.scan.arguments.len() {
            let argument = self.buffers.scan.arguments[index];
            let is_spent =
                argument.kind == Kind::Operand && !argument.marks.has(Marks::MAY_BE_VALUE);
            if is_spent && (argument.word as usize) < later.from {
                continue;
            }
            if branches.by_option.is_some() {
                self.candidates_by_option(branches.by_option, &argument, &mut candidates);
            }
            if branches.by_word.is_some() {
                self.candidates_by_word(branches.by_word, &argument, &mut candidates);
            }
            crowded_at = crowded_at.or(candidates.too_many.then_some(argument.word as usize));
            // Keeps the list as short as the rules are few, however long the command.
            if candidates.list.len() == candidates.list.capacity() {
                sort_out(&mut candidates.list);
            }
        }
        sort_out(&mut candidates.list);
        for accept in candidates.list.drain(..) {
            self.try_restriction(accept, thread, later);
        }
        self.buffers.candidates = candidates.list;
        if let Some(word) = crowded_at {
            self.guess_strictest(thread.state, word);
        }
    }

    /// Options are filed by name without dashes, and patterns as they are.
    fn candidates_by_option(
        &mut self,
        index: Id<State>,
        argument: &Argument,
        candidates: &mut Candidates<'_>,
    ) {
        let tables = self.tables;
        let word = self.word(argument.word as usize);
        let branches = tables.get(index).branches;
        match argument.kind {
            Kind::Operand | Kind::Value => return,
            Kind::Option if !argument.marks.has(Marks::UNKNOWN_SUBCOMMAND) => {
                let own = argument.name.of(self.text);
                let own = if argument.marks.has(Marks::LETTER) { own } else { undashed(own) };
                if argument.marks.has(Marks::ABBREVIATES) {
                    candidates.add_prefixed(index, own);
                } else if argument.spec.is_none() {
                    candidates.add(tables.step(index, &Key::new(own)));
                }
                for alias in tables.iter(tables.get(argument.spec).names) {
                    candidates.add(tables.step(index, &Key::new(undashed(tables.text(alias)))));
                }
                if argument.marks.has(Marks::LETTER)
                    && !argument.marks.has(Marks::CLUSTERED)
                    && word.bytes.len() > 2
                {
                    candidates.add(tables.step(index, &Key::new(undashed(word.bytes))));
                }
            }
            // Any prefix may lead to an alias of any option.
            _ if tables.get(index).edges.entries.len > MAX_GUESSES => candidates.too_many = true,
            _ => candidates.add_prefixed(index, b""),
        }
        if branches.is_none() {
            return;
        }
        let is_open = argument.kind == Kind::Wild
            || argument.marks.has(Marks::UNKNOWN_SUBCOMMAND | Marks::ABBREVIATES);
        candidates.add_word(
            index,
            if is_open { Word { bytes: &[ANY], shape: Shape::ANY } } else { word },
        );
        if !is_open {
            self.respellings(argument, |form| candidates.add_word(index, form));
        }
    }

    fn candidates_by_word(
        &mut self,
        index: Id<State>,
        argument: &Argument,
        candidates: &mut Candidates<'_>,
    ) {
        let word = self.word(argument.word as usize);
        if !argument.marks.has(Marks::CLUSTERED) {
            candidates.add_word(index, word);
        }
        if argument.kind == Kind::Option && self.tables.get(index).branches.is_some() {
            self.respellings(argument, |form| candidates.add_word(index, form));
        }
        let operand = match (argument.kind, argument.value) {
            (Kind::Option, Some(value)) if argument.marks.has(Marks::ATTACHED) => {
                value.word(self.text)
            }
            (Kind::Option, _) => return,
            (Kind::Wild, _) => {
                // It may be an option with any value attached.
                candidates.add_word(index, Word { bytes: &[ANY], shape: Shape::ANY });
                word
            }
            _ => word,
        };
        candidates.add_word(index, operand);
        self.spellings(operand, |form, _| {
            if form.bytes != operand.bytes {
                candidates.add_word(index, form);
            }
        });
    }
}

fn sort_out(candidates: &mut Vec<Accept>) {
    if candidates.len() > 1 {
        candidates.sort_unstable_by_key(|accept| (accept.rule.index(), accept.conditions.index()));
        candidates.dedup();
    }
}
