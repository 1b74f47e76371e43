//! Path rules, matched component by component.

use super::{Presence, trail::Trails};
use crate::{
    aliases, bytes,
    context::Anchors,
    path,
    tables::{Accept, Branches, Conditions, Id, Key, List, PathRoots, RuleRecord, State, Tables},
    word::Word,
};

/// More ways through a trie than this make any restriction possible.
const MAX_THREADS: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Thread {
    state: Id<State>,
    /// The state follows `**`, so the thread outlives any component.
    loops: bool,
    presence: Presence,
    /// It has come by another spelling of the path, which only a restriction, or an allow's exception, holds for.
    is_alias: bool,
}

#[derive(Clone, Copy, Debug)]
struct Found {
    rule: Id<RuleRecord>,
    presence: Presence,
    cancels: bool,
    /// It holds for everything inside the path, not just for the path.
    throughout: bool,
    /// It is for something inside the path.
    beneath: bool,
}

#[derive(Debug, Default)]
pub(crate) struct PathMatcher {
    walk: Walk,
    trails: Trails,
    found: Vec<Found>,
}

/// The ways through one trie.
#[derive(Debug, Default)]
struct Walk {
    threads: Vec<Thread>,
    folded: Vec<u8>,
}

/// A normalised absolute path, and whether what lies inside it is meant too.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Target<'a> {
    pub path: Word<'a>,
    pub recursive: bool,
    /// It is only another spelling of the path that is meant.
    pub is_alias: bool,
    /// The files that it stands for are judged one by one, so there is no need to guess at them.
    pub is_listed: bool,
}

impl PathMatcher {
    /// Visits the rules for `target`: allows that certainly hold, and restrictions that may.
    /// Tells whether it could follow the whole path. If not, a possible rule may stand for others.
    pub fn rules(
        &mut self,
        tables: &Tables,
        roots: PathRoots,
        anchors: &Anchors,
        target: Target<'_>,
        mut visit: impl FnMut(Id<RuleRecord>, Presence),
    ) -> bool {
        self.found.clear();
        let mut is_complete = true;
        if let Some(alias) = aliases::without_mount(target.path.bytes) {
            let alias = Target { path: target.path.part(alias), is_alias: true, ..target };
            is_complete &= self.walk_fixed(tables, roots, anchors, alias);
            is_complete &= self.walk(tables, roots.workspace, &anchors.workspace, alias);
        }
        is_complete &= self.walk_fixed(tables, roots, anchors, target);
        let first_in_workspace = self.found.len();
        is_complete &= self.walk(tables, roots.workspace, &anchors.workspace, target);
        if !is_complete {
            Self::rules_by_name(tables, roots, target.path, true, &mut visit);
        }
        if self.found.is_empty() {
            return is_complete;
        }
        if !anchors.has_workspace() {
            // Whatever loosens does not hold for a workspace that is none.
            for found in &mut self.found[first_in_workspace..] {
                if found.cancels == tables.get(found.rule).decision.restricts() {
                    found.presence = Presence::Possible;
                }
            }
        }
        self.found.sort_unstable_by_key(|found| found.rule.index());
        for group in self.found.chunk_by(|a, b| a.rule == b.rule) {
            let restricts = tables.get(group[0].rule).decision.restricts();
            let is_cancelled = |found: &Found| {
                group.iter().any(|other| {
                    other.cancels
                        && (!restricts
                            || other.presence == Presence::Certain
                                && (other.throughout || !found.beneath))
                })
            };
            let standing = group.iter().filter(|found| !found.cancels && !is_cancelled(found));
            match standing.map(|found| found.presence).max() {
                Some(Presence::Possible) if target.is_listed => {}
                Some(presence) if restricts || presence == Presence::Certain && is_complete => {
                    visit(group[0].rule, presence)
                }
                _ => {}
            }
        }
        is_complete
    }

    /// Walks the tries for the root, for home, for the further roots and for scratch.
    #[inline]
    fn walk_fixed(
        &mut self,
        tables: &Tables,
        roots: PathRoots,
        anchors: &Anchors,
        target: Target<'_>,
    ) -> bool {
        let mut is_complete = self.walk(tables, roots.root, path::ROOT, target);
        match &anchors.home {
            Some(home) => is_complete &= self.walk(tables, roots.home, home, target),
            None => is_complete &= roots.home.is_none(),
        }
        for root in anchors.roots.iter().filter(|root| anchors.can_be_workspace(root)) {
            is_complete &= self.walk(tables, roots.workspace, root, target);
        }
        if roots.scratch.is_some()
            && let Some(scratch) = anchors.scratch_of(target.path.bytes)
        {
            is_complete &= self.walk(tables, roots.scratch, scratch, target);
        }
        is_complete
    }

    /// Visits the restrictions that a file of this name, in an unknown folder, may fall under.
    pub fn rules_by_name(
        tables: &Tables,
        roots: PathRoots,
        name: Word<'_>,
        recursive: bool,
        visit: &mut dyn FnMut(Id<RuleRecord>, Presence),
    ) {
        let mut guess = |state: Id<State>| {
            let rule = tables.get(tables.get(state).branches).strictest;
            if rule.is_some() {
                visit(rule, Presence::Possible);
            }
        };
        if !recursive && bytes::has_case(name.bytes) {
            let mut folded = Vec::new();
            aliases::push_folded(&mut folded, name.bytes);
            if !tables.follow_possible(roots.names, name.part(&folded), u32::MAX, &mut guess) {
                guess(roots.names);
            }
        }
        if name.is_literal() && !recursive {
            tables.follow(roots.names, &Key::new(name.bytes), guess);
        } else if recursive
            || !tables.follow_possible(roots.names, name, MAX_THREADS as u32, &mut guess)
        {
            guess(roots.names);
        }
    }

    /// Walks the trie for the folder `anchor`. Tells whether every way through it was followed.
    #[inline(always)]
    fn walk(
        &mut self,
        tables: &Tables,
        root: Id<State>,
        anchor: &[u8],
        target: Target<'_>,
    ) -> bool {
        if root.is_none() {
            return true;
        }
        Self::pass(anchor, target)
            .is_none_or(|passed| self.walk_on(tables, root, anchor, target, passed))
    }

    /// The same, with what is left of the target after `anchor`.
    fn walk_on(
        &mut self,
        tables: &Tables,
        root: Id<State>,
        anchor: &[u8],
        target: Target<'_>,
        (rest, presence): (Option<&[u8]>, Presence),
    ) -> bool {
        let known = target.path.prefix();
        let is_alias = target.is_alias
            || presence == Presence::Certain
                && !known.starts_with(anchor)
                && !anchor.starts_with(known);
        let (start, walk) =
            (Thread { state: root, loops: false, presence, is_alias }, &mut self.walk);
        walk.threads.clear();
        let Some(rest) = rest else {
            // The whole anchor lies inside the target.
            walk.reach(tables, start);
            self.collect(tables, true, true);
            return true;
        };
        let known = known.get(target.path.bytes.len() - rest.len()..).unwrap_or_default();
        let (trail, mut walked) = (self.trails.of(tables.id(), start), 0);
        match trail.turn_to(known) {
            Some((len, threads)) => {
                walked = len;
                walk.threads.extend_from_slice(threads);
            }
            None => walk.reach(tables, start),
        }
        while let Some(tail) = rest.get(walked + 1..) {
            if walk.threads.is_empty() {
                return true;
            }
            let key = Key::within(tail, path::first_len(tail));
            let Some(have_moved) = walk.pass_component(tables, target.path.part(key.bytes), &key)
            else {
                return false;
            };
            walked += 1 + key.bytes.len();
            if walked < known.len() {
                trail.extend(walked, &walk.threads, have_moved);
            }
        }
        self.collect(tables, target.recursive, false);
        true
    }

    /// What is left of the target after `anchor`: nothing at all if it holds the anchor instead.
    fn pass<'a>(anchor: &[u8], target: Target<'a>) -> Option<(Option<&'a [u8]>, Presence)> {
        let bytes = target.path.bytes;
        if let Some(rest) =
            path::within(bytes, anchor).or_else(|| path::within_any_case(bytes, anchor))
        {
            return Some((Some(rest), Presence::Certain));
        }
        if target.path.is_literal() {
            return (target.recursive && path::within_any_case(anchor, bytes).is_some())
                .then_some((None, Presence::Certain));
        }
        let mut rest = bytes;
        for folder in path::components(anchor) {
            let Some(component) = path::components(rest).next() else {
                return target.recursive.then_some((None, Presence::Possible));
            };
            if !target.path.part(component).may_be(folder)
                && !component.eq_ignore_ascii_case(folder)
            {
                return None;
            }
            rest = rest.get(1 + component.len()..)?;
        }
        Some((Some(rest), Presence::Possible))
    }

    fn collect(&mut self, tables: &Tables, recursive: bool, all_beneath: bool) {
        for thread in &self.walk.threads {
            let state = tables.get(thread.state);
            let inside =
                if recursive { tables.get(state.branches).beneath } else { List::default() };
            let mut add = |accept: Accept, beneath: bool| {
                let Conditions { cancels, floats, .. } = tables.get(accept.conditions);
                let presence = if floats { Presence::Possible } else { thread.presence };
                let restricts = || tables.get(accept.rule).decision.restricts();
                if !(beneath || thread.is_alias) || restricts() != cancels && !(beneath && cancels)
                {
                    self.found.push(Found {
                        rule: accept.rule,
                        presence,
                        cancels,
                        throughout: thread.loops,
                        beneath,
                    });
                }
            };
            tables.iter(state.accepts).for_each(|accept| add(accept, all_beneath));
            tables.iter(inside).for_each(|accept| add(accept, true));
        }
    }
}

impl Walk {
    /// Moves every thread over one component. Tells whether that changed any, if every way was followed.
    #[inline(always)]
    fn pass_component(&mut self, tables: &Tables, word: Word<'_>, key: &Key<'_>) -> Option<bool> {
        let waiting = self.threads.len();
        if waiting > MAX_THREADS
            || !self.step(tables, waiting, word, key, false)
            || bytes::has_case(word.bytes) && !self.step_folded(tables, waiting, word)
        {
            return None;
        } else if self.threads.len() == waiting && self.threads.iter().all(|thread| thread.loops) {
            return Some(false);
        }
        let mut kept = 0;
        for position in 0..self.threads.len() {
            let thread = self.threads[position];
            if (thread.loops || position >= waiting) && !self.threads[..kept].contains(&thread) {
                self.threads[kept] = thread;
                kept += 1;
            }
        }
        self.threads.truncate(kept);
        Some(true)
    }

    /// Moves the first `waiting` threads over one component. Tells whether every way was followed.
    #[inline(always)]
    fn step(
        &mut self,
        tables: &Tables,
        waiting: usize,
        word: Word<'_>,
        key: &Key<'_>,
        is_alias: bool,
    ) -> bool {
        for position in 0..waiting {
            let mut thread = self.threads[position];
            thread.is_alias |= is_alias;
            if word.is_literal() {
                tables.follow(thread.state, key, |state| {
                    self.reach(tables, Thread { state, ..thread })
                });
                continue;
            }
            for edge in tables.iter(tables.get(tables.get(thread.state).branches).patterns) {
                if tables.pattern_must_match(edge.pattern, word) {
                    self.reach(tables, Thread { state: edge.target, ..thread });
                }
            }
            if !tables.follow_possible(thread.state, word, MAX_THREADS as u32, |state| {
                self.reach(tables, Thread { state, presence: Presence::Possible, ..thread })
            }) {
                return false;
            }
        }
        true
    }

    #[inline(never)]
    fn step_folded(&mut self, tables: &Tables, waiting: usize, word: Word<'_>) -> bool {
        let mut folded = std::mem::take(&mut self.folded);
        folded.clear();
        aliases::push_folded(&mut folded, word.bytes);
        let is_complete = self.step(tables, waiting, word.part(&folded), &Key::new(&folded), true);
        self.folded = folded;
        is_complete
    }

    #[inline]
    fn reach(&mut self, tables: &Tables, thread: Thread) {
        let State { edges, accepts, branches, .. } = tables.get(thread.state);
        let Branches { patterns, beneath, any_depth, .. } = tables.get(branches);
        if !(edges.entries.is_empty()
            && accepts.is_empty()
            && patterns.is_empty()
            && beneath.is_empty())
        {
            self.threads.push(Thread { loops: false, ..thread });
        }
        let state = any_depth;
        if state.is_some() {
            self.threads.push(Thread { state, loops: true, ..thread });
        }
    }
}
