//! Walking the command tries of two policies side by side.

use std::collections::{BTreeSet, VecDeque};

use execgate_runtime::build::tables::{Id, Key, Role, Root, Runs, State, SyntaxTraits, Tables};
use rustc_hash::FxHashSet;

use super::{
    Comparer, Direction, Lead,
    meaning::{Meaning, Need, edges},
    script,
};

/// The most further arguments to try after a lead's own words.
const MAX_TAILS: usize = 64;

/// A place in both tries, and the rules that each has met on the way there.
#[derive(Clone)]
struct Position {
    words: Vec<String>,
    states: [Id<State>; 2],
    earlier: [BTreeSet<Meaning>; 2],
}

impl Comparer<'_> {
    pub(super) fn commands(&mut self) {
        type Trie = fn(&Root) -> Id<State>;
        let roots: [(Trie, bool, bool); 5] = [
            (|root| root.literal, false, false),
            (|root| root.restrictions, true, false),
            (|root| root.folded, false, true),
            (|root| root.folded_restrictions, true, true),
            // No decision shows a change to these, so each is reported as not compared.
            (|root| root.tools, false, false),
        ];
        for (root, is_restrictions, is_folded) in roots {
            self.walk(
                self.policies.map(|policy| root(&policy.tables().root)),
                is_restrictions,
                is_folded,
            );
        }
    }

    /// Breadth first, so that the shortest way to each difference is the one reported.
    fn walk(&mut self, states: [Id<State>; 2], is_restrictions: bool, is_folded: bool) {
        let tables = self.policies.map(|policy| policy.tables());
        let mut queue =
            VecDeque::from([Position { words: Vec::new(), states, earlier: Default::default() }]);
        let mut seen = FxHashSet::default();
        while let Some(mut place) = queue.pop_front().filter(|_| !self.is_exhausted()) {
            let launches = tables.iter().any(|tables| may_launch(tables, &place.words));
            let here = [0, 1].map(|side| {
                meanings(tables[side], place.states[side], place.words.len(), launches)
            });
            for side in [0, 1] {
                self.compare(&place, &here, side, is_restrictions, is_folded);
            }
            for (earlier, here) in place.earlier.iter_mut().zip(here) {
                earlier.extend(here.into_iter().filter(|meaning| !meaning.is_conditional()));
            }
            if !seen.insert((place.states, place.earlier.clone(), launches)) {
                continue;
            }
            let [old, new] = [0, 1].map(|side| edges(tables[side], place.states[side]));
            for label in old.keys().chain(new.keys().filter(|label| !old.contains_key(label))) {
                let states =
                    [&old, &new].map(|edges| edges.get(label).copied().unwrap_or_default());
                // In the restriction trie, programs given by path are filed under `/`.
                let is_marker = is_restrictions && place.words.is_empty() && label.sample == "/";
                let words = place
                    .words
                    .iter()
                    .cloned()
                    .chain((!is_marker).then(|| label.sample.clone()))
                    .collect();
                queue.push_back(Position { words, states, earlier: place.earlier.clone() });
            }
        }
    }

    /// Follows a lead for each rule that only `side` has here.
    fn compare(
        &mut self,
        place: &Position,
        here: &[BTreeSet<Meaning>; 2],
        side: usize,
        is_restrictions: bool,
        is_folded: bool,
    ) {
        let (own, other) = (&here[side], &here[1 - side]);
        for meaning in own
            .difference(other)
            .chain(own.intersection(other).filter(|_| place.earlier[0] != place.earlier[1]))
        {
            let covers = |rule: &Meaning| rule.covers(meaning);
            // An allow under a restriction decides nothing, and so covers nothing.
            let is_live = |side: usize| {
                meaning.restricts()
                    || !place.earlier[side]
                        .iter()
                        .chain(&here[side])
                        .any(|rule| rule.restricts() && covers(rule))
            };
            let is_needless = !is_live(side) || place.earlier[side].iter().any(covers);
            let is_matched =
                is_live(1 - side) && place.earlier[1 - side].iter().chain(other).any(covers);
            // A restriction that a stricter one replaces is that one's change, not its own.
            let is_outdone =
                own.iter().any(|rule| rule != meaning && covers(rule) && !meaning.covers(rule));
            if is_needless || is_matched || is_outdone {
                continue;
            }
            let mut scripts =
                trials(&place.words, meaning, own.iter().chain(other), is_restrictions);
            if is_folded {
                scripts.extend(scripts.clone().iter().map(|script| script.to_uppercase()));
            }
            let (age, decision) = (["old", "new"][side], meaning.strictness.0);
            let subject = format!(
                "the {age} {decision} rule for `{}`",
                scripts.first().cloned().unwrap_or_default()
            );
            self.follow(Lead {
                subject,
                direction: Direction::of(side == 1, meaning.restricts()),
                scripts,
            });
            if meaning.effect.is_some() {
                self.check_effect(place, meaning, side);
            }
        }
    }

    /// An allow's declared effect also raises that of other allows for the same command.
    fn check_effect(&mut self, place: &Position, meaning: &Meaning, side: usize) {
        let is_other_allow = |rule: &Meaning| !rule.restricts() && rule.effect != meaning.effect;
        if place.earlier.iter().flatten().any(is_other_allow) {
            let subject = format!("the effect of `{}`", script(&place.words));
            let is_raised = place.earlier[side]
                .iter()
                .filter(|rule| is_other_allow(rule))
                .all(|rule| rule.effect.is_some() && rule.effect < meaning.effect);
            let direction =
                if is_raised == (side == 1) { Direction::Stricter } else { Direction::Looser };
            self.follow(Lead {
                subject,
                direction,
                scripts: trials(&place.words, meaning, [].into_iter(), false),
            });
        }
    }
}

/// The rules of a state, including those in its index.
fn meanings(tables: &Tables, id: Id<State>, depth: usize, launches: bool) -> BTreeSet<Meaning> {
    let branches = tables.get(tables.get(id).branches);
    let leaves = [branches.by_option, branches.by_word]
        .into_iter()
        .flat_map(|index| edges(tables, index).into_values());
    let accepts: FxHashSet<_> =
        leaves.chain([id]).flat_map(|state| tables.iter(tables.get(state).accepts)).collect();
    accepts.into_iter().flat_map(|accept| Meaning::all(tables, accept, depth, launches)).collect()
}

/// Whether an allow for these words may cover more the longer it is: it may spell out
/// what is launched, a change of folder, or a variable.
fn may_launch(tables: &Tables, words: &[String]) -> bool {
    let Some((program, rest)) = words.split_first() else { return false };
    let name = program.rsplit('/').next().unwrap_or(program);
    let mut syntax = tables
        .get(tables.get(tables.find(tables.root.programs, &Key::new(name.as_bytes()))).syntax);
    let mut launches = program.contains('=') || matches!(name, "eval" | "trap");
    let mut has_code_option = false;
    for word in rest.iter().map(String::as_str).chain([""]) {
        launches |= syntax.runs != Runs::Nothing
            || syntax.traits.has(SyntaxTraits::COVERS)
            || syntax.operands == Role::Script;
        has_code_option |= tables
            .entries(syntax.options.entries)
            .any(|(_, option)| tables.get(option).value.is_about_launching());
        launches |= word.starts_with(['-', '+']) && has_code_option;
        let below = tables.find(syntax.subcommands, &Key::new(word.as_bytes()));
        if below.is_some() {
            has_code_option &= !syntax.traits.has(SyntaxTraits::SEPARATE_OPTIONS);
            syntax = tables.get(below);
        }
    }
    launches
}

/// Scripts that `meaning` matches, alone and with what might tell it from the `others`.
fn trials<'a>(
    words: &[String],
    meaning: &'a Meaning,
    others: impl Iterator<Item = &'a Meaning>,
    is_restrictions: bool,
) -> Vec<String> {
    let (global, later): (Vec<&Need>, Vec<&Need>) =
        meaning.required.iter().filter_map(BTreeSet::first).partition(|need| need.is_global());
    let flatten = |needs: &[&Need]| needs.iter().flat_map(|need| need.words()).collect::<Vec<_>>();
    let split = words.len().min(1);
    let start = [&words[..split], &flatten(&global), &words[split..]].concat();
    let base = [start.clone(), flatten(&later)].concat();
    let mut tails: BTreeSet<Vec<String>> = [vec!["x".to_owned()]].into();
    for rule in [meaning].into_iter().chain(others).take(MAX_TAILS) {
        tails.extend(rule.excepted.iter().map(Need::words));
        for target in rule.targets.iter().flatten().map(|target| &target.sample) {
            tails.extend(
                ["origin", "--context", "--profile", "--project"]
                    .map(|before| vec![before.to_owned(), target.clone()]),
            );
        }
        tails.extend(rule.only.iter().flatten().map(|word| vec![word.sample.clone()]));
        tails.extend(
            rule.max_operands
                .into_iter()
                .flat_map(|most| [most, most + 1])
                .map(|count| vec!["x".to_owned(); count.min(64) as usize]),
        );
    }
    let mut scripts = vec![script(&base)];
    // Items are kept sorted, not as written, and only a restriction takes them in any order.
    scripts.push(script(
        &[start.clone(), flatten(&later.iter().rev().copied().collect::<Vec<_>>())].concat(),
    ));
    scripts.extend(
        meaning
            .input
            .iter()
            .flatten()
            .map(|text| format!("{} <<< {}", script(&base), script(&[&text.sample]))),
    );
    for tail in tails.iter().take(MAX_TAILS) {
        scripts.push(script(&[&base[..], tail].concat()));
        scripts.extend(
            (is_restrictions || !later.is_empty())
                .then(|| script(&[&start[..], tail, &flatten(&later)].concat())),
        );
    }
    scripts
}
