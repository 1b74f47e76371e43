//! Filing each `prefix_rule` in the tries that it belongs to.

use std::rc::Rc;

use execgate_runtime::{
    build::reading::fold,
    build::tables::{Accept, Clauses, Conditions, Id, OptionFilter, RuleRecord},
};
use rustc_hash::FxHashMap;

use super::{
    Builder,
    items::Draft,
    levels::Level,
    programs::WrittenLevel,
    trie::{Label, Sequence, Step},
};
use crate::{
    diagnostic::{Argument, Problem},
    model::{Choice, CommandRule, Word},
};

#[derive(Default)]
pub(super) struct Tries {
    pub literal: Vec<Sequence>,
    pub folded: Vec<Sequence>,
    pub restrictions: Vec<Sequence>,
    pub folded_restrictions: Vec<Sequence>,
}

impl Builder<'_> {
    /// Gives the rule's entry in the word-for-word trie.
    pub(super) fn add_command(
        &mut self,
        rule: &CommandRule,
        id: Id<RuleRecord>,
        programs: &Level,
        tries: &mut Tries,
    ) -> Accept {
        let restricts = self.out.get(id).decision.restricts();
        if restricts {
            self.add_restriction(rule, &rule.pattern, id, programs, &mut tries.restrictions);
            // A command is also judged in its usual spelling, so there the rule meets all the others.
            for pattern in usual_spellings(&rule.pattern, programs) {
                self.add_restriction(rule, &pattern, id, programs, &mut tries.restrictions);
            }
        }
        let mut accept = Accept { rule: id, conditions: self.conditions(rule, &[], programs).0 };
        // With conditions, a look-up goes through the rules, and so finds what this one lifts.
        if accept.conditions.is_none() && self.out.get(id).lifts.is_some() {
            accept.conditions = self.out.push(Self::no_conditions());
        }
        if rule.targets.is_some() && !has_targets(&rule.pattern, programs) {
            let problem = Problem::new(
                self.current.clone(),
                "the prelude declares no target for a command that this rule is about",
            );
            let help = "`git push`, kubectl, oc, helm, aws and gcloud have one; declare others with program(…, target = …)";
            self.problems.push(problem.help(help).at(Argument {
                name: "target".to_owned(),
                position: None,
                item: None,
            }));
        }
        if !rule.canonical_matching {
            let steps: Vec<Step> = rule.pattern.iter().map(|choice| self.step(choice)).collect();
            for first in copies(&steps[0]) {
                tries.literal.push(Sequence::new([&[first], &steps[1..]].concat(), accept));
            }
            return accept;
        }
        let fold_choice = |choice: &Choice| {
            choice.iter().filter_map(Word::literal).map(|word| Word::Literal(fold(word))).collect()
        };
        let folded: Vec<Choice> = rule.pattern.iter().map(fold_choice).collect();
        let mut steps: Vec<Step> = folded.iter().map(|choice| self.step(choice)).collect();
        // Codex orders matches, and picks a path list, by how the first word was written.
        for (written, first) in rule.pattern[0].iter().filter_map(Word::literal).zip(&folded[0]) {
            steps[0] = self.step([first]);
            let conditions =
                Conditions { written_name: self.text(written), ..Self::no_conditions() };
            tries.folded.push(Sequence::new(
                steps.clone(),
                Accept { rule: id, conditions: self.out.push(conditions) },
            ));
            self.steps += steps.len();
            if self.is_exhausted() {
                break;
            }
        }
        if restricts {
            self.add_restriction(rule, &folded, id, programs, &mut tries.folded_restrictions);
        }
        accept
    }

    /// The conditions of `rule`, after the `leading` items of its pattern; and every required item.
    pub(super) fn conditions(
        &mut self,
        rule: &CommandRule,
        leading: &[Draft],
        programs: &Level,
    ) -> (Id<Conditions>, Vec<Draft>) {
        if leading.is_empty() && !rule.has_conditions() {
            return (Id::NONE, Vec::new());
        }
        let mut required = leading.to_vec();
        let places = places(&rule.pattern, programs);
        required.extend(rule.containing.iter().map(|choice| self.draft(choice, &places, true)));
        let excepted: Vec<_> =
            rule.unless.iter().map(|choice| self.draft(choice, &places, true)).collect();
        // A pattern for the program may fit any, with any aliases.
        let filter = |draft: &Draft, program: &Word| match program.literal() {
            Some(path) => draft
                .option_filter(path.rsplit('/').next().and_then(|name| programs.subcommand(name))),
            None => OptionFilter::ALL,
        };
        let filters = excepted
            .iter()
            .flat_map(|draft| rule.pattern[0].iter().map(move |program| filter(draft, program)));
        let has_assignment =
            rule.pattern[0].iter().filter_map(Word::literal).any(|word| word.contains('='));
        let clauses = Clauses {
            targets: self.set_if_given(&rule.targets),
            input: self.set_if_given(&rule.input),
            ..Clauses::default()
        };
        let conditions = Conditions {
            clauses: self.push_unless_empty(clauses),
            excepted_options: if has_assignment {
                OptionFilter::ALL
            } else {
                filters.fold(OptionFilter::default(), OptionFilter::or)
            },
            required: self.items(&required),
            excepted: self.items(&excepted),
            only: self.set_if_given(&rule.only),
            max_operands: rule.max_operands.unwrap_or(u32::MAX),
            ..Conditions::default()
        };
        (self.shared_list(vec![conditions]).first, required)
    }
}

/// Whether a target is declared for every command that starts as `pattern` does.
fn has_targets(pattern: &[Choice], level: &Level) -> bool {
    let Some((choice, rest)) = pattern.split_first().filter(|_| level.habits.target.is_none())
    else {
        return level.habits.target.is_some();
    };
    choice.iter().all(|word| match word.literal() {
        Some(text) if text.starts_with('-') || text.contains('=') => has_targets(rest, level),
        text => {
            let below = text.and_then(|path| level.subcommand(path.rsplit('/').next()?));
            below.is_some_and(|below| has_targets(rest, below))
        }
    })
}

/// Each level that the arguments after `pattern` may be read at, as far as its words tell.
fn places<'p>(pattern: &[Choice], programs: &'p Level) -> Vec<WrittenLevel<'p>> {
    let mut places = Vec::new();
    let add = |places: &mut Vec<WrittenLevel<'p>>, level| {
        if !places.contains(&WrittenLevel::of(level)) {
            places.push(WrittenLevel::of(level));
        }
    };
    let mut words = pattern.iter().skip_while(|choice| {
        choice.iter().all(|word| word.literal().is_some_and(|word| word.contains('=')))
    });
    for word in words.next().unwrap_or(&pattern[0]) {
        let name = word.literal().and_then(|path| path.rsplit('/').next());
        add(&mut places, name.and_then(|name| programs.subcommand(name)));
    }
    for choice in words {
        for place in std::mem::take(&mut places) {
            for word in choice {
                let below = word.literal().and_then(|name| place.subcommand(name));
                add(&mut places, below.or(place.level()));
            }
        }
    }
    places
}

/// Codex lists a rule once for each time that its first position names the program.
/// The `n`th copy holds the words that are there at least `n` times.
fn copies(first: &Step) -> Vec<Step> {
    if first.len() == 1 {
        return vec![first.clone()];
    }
    let (mut copies, mut seen): (Vec<Vec<Label>>, FxHashMap<Label, usize>) = Default::default();
    for &label in first.iter() {
        let count = seen.entry(label).or_default();
        if *count == copies.len() {
            copies.push(Vec::new());
        }
        copies[*count].push(label);
        *count += 1;
    }
    copies.into_iter().map(Rc::from).collect()
}

/// The patterns that stand for the same commands as `pattern`, where it uses a spelling of its own.
fn usual_spellings(pattern: &[Choice], programs: &Level) -> Vec<Vec<Choice>> {
    let (mut found, mut levels) = (Vec::new(), vec![programs]);
    for (depth, choice) in pattern.iter().enumerate() {
        levels =
            Vec::from_iter(levels.iter().flat_map(|level| {
                choice.iter().filter_map(|word| level.subcommand(word.literal()?))
            }));
        for habits in levels
            .iter()
            .map(|level| &level.habits)
            .filter(|it| !it.same_as.is_empty() && !it.is_only_like)
        {
            let start = habits.same_as.iter().map(|word| vec![Word::Literal(word.clone())]);
            let usual = Vec::from_iter(start.chain(pattern[depth + 1..].iter().cloned()));
            if !found.contains(&usual) {
                found.push(usual);
            }
        }
    }
    found
}
