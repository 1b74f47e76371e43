//! Parts of an automaton as values that do not depend on where they are stored.

use std::collections::{BTreeMap, BTreeSet};

use execgate_runtime::{
    Decision, Effect,
    build::tables::{Accept, Id, Item, ItemTraits, PatternKind, RuleTraits, State, Tables},
};

/// A rule whose alternatives have more combinations than this is compared as a whole.
const MAX_COMBINATIONS: usize = 64;

/// A word, or a pattern with a word that fits it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Label {
    pub sample: String,
    pub pattern: Option<(PatternKind, [Vec<u8>; 3])>,
}

pub(super) fn edges(tables: &Tables, state: Id<State>) -> BTreeMap<Label, Id<State>> {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let state = tables.get(state);
    let words = tables
        .entries(state.edges.entries)
        .map(|(word, target)| (Label { sample: text(word), pattern: None }, target));
    let patterns = tables.iter(tables.get(state.branches).patterns).map(|edge| {
        let pattern = tables.get(edge.pattern);
        let parts = [pattern.prefix, pattern.suffix, pattern.automaton]
            .map(|part| tables.text(part).to_vec());
        (
            Label {
                sample: text(&tables.sample(edge.pattern)),
                pattern: Some((pattern.kind, parts)),
            },
            edge.target,
        )
    });
    words.chain(patterns).collect()
}

pub(super) fn set(tables: &Tables, state: Id<State>) -> BTreeSet<Label> {
    edges(tables, state).into_keys().collect()
}

/// One way of satisfying an item.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Need {
    /// An option's name and letters.
    option: Option<(String, String)>,
    /// The option's value, or the operand.
    word: Option<Label>,
    is_dashed: bool,
    is_global: bool,
    traits: u32,
}

impl Need {
    pub fn words(&self) -> Vec<String> {
        self.option
            .iter()
            .map(|(name, _)| name.clone())
            .chain(self.word.iter().map(|word| word.sample.clone()))
            .collect()
    }

    /// Whether it must come before the subcommand.
    pub fn is_global(&self) -> bool {
        self.is_global
    }
}

fn needs(tables: &Tables, item: Item) -> BTreeSet<Need> {
    let blank = Need {
        option: None,
        word: None,
        is_dashed: false,
        is_global: false,
        traits: item.traits.bits(),
    };
    let is_global = item.scope.is_some() && item.traits.has(ItemTraits::IN_PATTERN);
    let mut needs: BTreeSet<_> = set(tables, item.words)
        .into_iter()
        .map(|word| Need { word: Some(word), ..blank.clone() })
        .collect();
    needs.extend(set(tables, item.dashed).into_iter().map(|word| Need {
        word: Some(word),
        is_dashed: true,
        is_global,
        ..blank.clone()
    }));
    for form in tables.iter(item.options) {
        let option = Need {
            option: Some((tables.str(form.name).to_owned(), tables.str(form.letters).to_owned())),
            is_global,
            ..blank.clone()
        };
        needs.extend(
            set(tables, form.values)
                .into_iter()
                .map(|value| Need { word: Some(value), ..option.clone() }),
        );
        needs.extend(form.values.is_none().then_some(option));
    }
    needs
}

/// What a rule does in one state.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Meaning {
    pub strictness: (Decision, bool),
    pub effect: Option<Effect>,
    pub required: BTreeSet<BTreeSet<Need>>,
    pub excepted: BTreeSet<Need>,
    pub only: Option<BTreeSet<Label>>,
    pub max_operands: Option<u32>,
    pub targets: Option<BTreeSet<Label>>,
    pub input: Option<BTreeSet<Label>>,
    pub is_fallback: bool,
    is_for_unknown: bool,
    pub lifts: BTreeSet<Label>,
    /// The length of its pattern, where that matters.
    pub depth: Option<usize>,
    /// It is an allow that may spell out what is launched.
    pub launches: bool,
}

impl Meaning {
    /// The rule, split into one meaning for each combination of its alternatives.
    pub fn all(tables: &Tables, accept: Accept, depth: usize, launches: bool) -> Vec<Self> {
        let (rule, conditions) = (tables.get(accept.rule), tables.get(accept.conditions));
        let (clauses, given) =
            (tables.get(conditions.clauses), |id: Id<State>| id.is_some().then(|| set(tables, id)));
        let mut whole = Self {
            targets: given(clauses.targets),
            input: given(clauses.input),
            is_fallback: rule.traits.has(RuleTraits::FALLBACK),
            is_for_unknown: rule.traits.has(RuleTraits::ONLY_UNKNOWN),
            lifts: set(tables, rule.lifts),
            strictness: (
                rule.decision,
                rule.decision == Decision::Prompt && rule.traits.has(RuleTraits::HUMAN_ONLY),
            ),
            effect: (rule.traits.has(RuleTraits::EFFECT_DECLARED) && !rule.decision.restricts())
                .then_some(rule.effect),
            required: tables.iter(conditions.required).map(|item| needs(tables, item)).collect(),
            excepted: tables
                .iter(conditions.excepted)
                .flat_map(|item| needs(tables, item))
                .collect(),
            only: given(conditions.only),
            max_operands: Some(conditions.max_operands)
                .filter(|&most| accept.conditions.is_some() && most != u32::MAX),
            depth: None,
            launches: launches && !rule.decision.restricts(),
        };
        whole.depth = (whole.is_conditional() || whole.launches).then_some(depth);
        let count =
            whole.required.iter().fold(1usize, |count, item| count.saturating_mul(item.len()));
        if count > MAX_COMBINATIONS
            || whole.restricts() && (whole.only.is_some() || whole.max_operands.is_some())
        {
            return vec![whole];
        }
        let mut parts = vec![Self { required: BTreeSet::new(), ..whole.clone() }];
        for item in &whole.required {
            let with = |part: &Self, need: &Need| {
                let mut part = part.clone();
                part.required.insert([need.clone()].into());
                part
            };
            parts =
                parts.iter().flat_map(|part| item.iter().map(|need| with(part, need))).collect();
        }
        parts
    }

    pub fn restricts(&self) -> bool {
        self.strictness.0.restricts()
    }

    pub fn is_conditional(&self) -> bool {
        !self.required.is_empty()
            || !self.excepted.is_empty()
            || self.only.is_some()
            || self.max_operands.is_some()
            || self.targets.is_some()
            || self.input.is_some()
            || self.is_fallback
    }

    /// Whether, beside this rule, `other` changes no outcome.
    pub fn covers(&self, other: &Self) -> bool {
        let is_as_strict = if self.restricts() {
            let may_be_lifted = self.strictness.0 == Decision::Prompt && !other.lifts.is_empty();
            self.strictness >= other.strictness
                && (other.restricts() || !self.is_conditional() && !may_be_lifted)
        } else {
            !other.restricts() && self.effect == other.effect && other.lifts.is_subset(&self.lifts)
        };
        let includes = |own: &Option<BTreeSet<Label>>, other: &Option<BTreeSet<Label>>| {
            own.as_ref().is_none_or(|own| other.as_ref().is_some_and(|other| other.is_subset(own)))
        };
        let is_as_wide = !self.is_conditional() && (!other.launches || self.restricts())
            || self.depth == other.depth
                && includes(&self.targets, &other.targets)
                && includes(&self.input, &other.input)
                && self.is_fallback <= other.is_fallback
                && self.is_for_unknown <= other.is_for_unknown
                && self.required.is_subset(&other.required)
                && self.excepted.is_subset(&other.excepted)
                && self.max_operands.is_none_or(|most| {
                    other.max_operands.is_some_and(|other| other <= most)
                        && self.required == other.required
                })
                && self.only.as_ref().is_none_or(|only| {
                    other.only.as_ref().is_some_and(|other| other.is_subset(only))
                        && self.required == other.required
                });
        is_as_strict && is_as_wide
    }
}
