//! The word-for-word walk, which proves allows.

use super::{
    HitKind, Matcher, Presence,
    presence::Later,
    scan::{Kind, Marks},
};
use crate::{
    Effect, Shortfall, path,
    tables::{Accept, Id, Key, OptionTraits, PatternEdge, Role, RuleRecord, RuleTraits, State},
};

/// More ways through the trie than this are not followed, which can only lose an allow.
const MAX_THREADS: usize = 4096;

/// What is wrong already, so that any allow further on is only a near miss.
type Blocker = Option<(Shortfall, usize)>;

/// Where the walk stands before the program's name.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Start {
    pub state: Id<State>,
    /// Why no allow can hold, if there is such a reason.
    pub blocker: Option<Shortfall>,
    /// The program is a path that may stand for its bare name.
    pub trusts_path: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Thread {
    state: Id<State>,
    next: usize,
    /// The words passed over, as bits.
    passed: u64,
    passed_folder: bool,
    blocker: Blocker,
}

/// What the allows of one command amount to.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Allowed {
    /// How many words the longest allow spells; 0 if there is none.
    pub spelled: usize,
    /// The greatest declared effect.
    pub effect: Option<Effect>,
    /// Some allow holds without passing over a change of folder.
    pub in_place: bool,
    /// The allow that came nearest, why it fell short, and at which word.
    pub miss: Option<(Id<RuleRecord>, Shortfall, Option<usize>)>,
}

impl Matcher<'_> {
    /// Adds the rules that match word for word, and notes the allows in `allowed`.
    #[inline]
    pub fn walk_literally(&mut self, start: Start, has_path: bool, allowed: &mut Allowed) {
        let blocker = start.blocker.map(|shortfall| (shortfall, usize::MAX));
        let mut thread =
            Thread { state: start.state, next: 0, passed: 0, passed_folder: false, blocker };
        self.buffers.allow_threads.clear();
        if has_path {
            let blocker = blocker.or((!start.trusts_path).then_some((Shortfall::ProgramPath, 0)));
            let name = Key::new(path::basename(self.word(0).bytes));
            let threads = &mut self.buffers.allow_threads;
            self.tables.follow(start.state, &name, |state| {
                threads.push(Thread { state, next: 1, blocker, ..thread })
            });
        }
        for _ in 0..MAX_THREADS {
            self.follow_thread(thread, allowed);
            match self.buffers.allow_threads.pop() {
                Some(next) => thread = next,
                None => break,
            }
        }
    }

    #[inline]
    fn follow_thread(&mut self, mut thread: Thread, allowed: &mut Allowed) {
        let tables = self.tables;
        while thread.state.is_some() {
            let state = tables.get(thread.state);
            // A thread that has just passed over a word has seen this state's rules.
            if thread.next > 0 && (thread.next > 64 || thread.passed >> (thread.next - 1) & 1 == 0)
            {
                for accept in tables.iter(state.accepts) {
                    self.weigh(accept, thread, allowed);
                }
            }
            let Some(&value) = self.words.get(thread.next) else { return };
            if state.edges.entries.is_empty() && state.branches.is_none() {
                return;
            }
            let word = value.word(self.text);
            if thread.next > 0 && word.bytes.first() == Some(&b'-') {
                self.pass_over_option(thread);
            }
            thread.next += 1;
            let threads = &mut self.buffers.allow_threads;
            if value.is_literal() {
                if state.branches.is_some() {
                    tables.follow_patterns(state.branches, word.bytes, |state| {
                        threads.push(Thread { state, ..thread })
                    });
                }
                thread.state = tables.find(state.edges, &value.key(self.text));
            } else {
                let fits = |edge: &PatternEdge| {
                    !value.is_many() && tables.pattern_must_match(edge.pattern, word)
                };
                let edges = tables.iter(tables.get(state.branches).patterns).filter(fits);
                threads.extend(edges.map(|edge| Thread { state: edge.target, ..thread }));
                return;
            }
        }
    }

    /// Starts a thread that leaves out the option at `thread.next`, with its value.
    fn pass_over_option(&mut self, mut thread: Thread) {
        let word = thread.next;
        let mut index =
            self.buffers.scan.arguments.partition_point(|argument| (argument.word as usize) < word);
        let (mut is_harmless, mut end) = (true, word);
        while let Some(argument) = self.argument(index) {
            let at = argument.word as usize;
            if at < word {
                index += 1;
                continue;
            }
            if at > word && argument.kind != Kind::Value {
                break;
            }
            if at == word && argument.kind != Kind::Option {
                return;
            }
            let spec = self.tables.get(argument.spec);
            is_harmless &= spec.traits.has(OptionTraits::HARMLESS)
                && !argument.marks.has(Marks::DOUBTFUL | Marks::UNSURE)
                && !argument.value.is_some_and(|value| value.is_many());
            thread.passed_folder |= spec.value == Role::Folder;
            (end, index) = (at + 1, index + 1);
        }
        // Only a global option is worth naming as the reason for a miss.
        if end > 64 || end == word || !is_harmless && word >= self.buffers.scan.level_start {
            return;
        }
        thread.passed |= (word..end).fold(0, |bits, word| bits | 1 << word);
        thread.blocker =
            thread.blocker.or((!is_harmless).then_some((Shortfall::GlobalOption, word)));
        self.buffers.allow_threads.push(Thread { next: end, ..thread });
    }

    #[inline]
    fn weigh(&mut self, accept: Accept, thread: Thread, allowed: &mut Allowed) {
        let rule = self.tables.get(accept.rule);
        let later = Later { from: thread.next, passed: thread.passed };
        if rule.decision.restricts() {
            // Every other spelling is for the restriction trie to find.
            if thread.passed == 0 {
                let (presence, word) = if accept.conditions.is_none() {
                    (Presence::Certain, None)
                } else {
                    self.restriction_holds(accept.conditions, later)
                };
                match presence {
                    Presence::Absent => {}
                    Presence::Possible => self.hit(accept.rule, HitKind::Possible, word),
                    _ => self.hit(accept.rule, HitKind::Literal, None),
                }
            }
            return;
        }
        let effect = rule.traits.has(RuleTraits::EFFECT_DECLARED).then_some(rule.effect);
        let shortfall = if let Some((shortfall, word)) = thread.blocker {
            Some((shortfall, Some(word)))
        } else if effect > Some(Effect::Read) && !self.in_workspace() {
            Some((Shortfall::OutsideWorkspace, None))
        } else if accept.conditions.is_some() {
            self.allow_shortfall(accept.conditions, later)
        } else {
            None
        };
        if let Some((shortfall, word)) = shortfall {
            allowed.miss = Some((accept.rule, shortfall, word));
            return;
        }
        allowed.spelled = allowed.spelled.max(thread.next);
        allowed.effect = allowed.effect.max(effect);
        allowed.in_place |= !thread.passed_folder;
        self.hit(
            accept.rule,
            if thread.passed == 0 { HitKind::Literal } else { HitKind::Respelled },
            None,
        );
    }
}
