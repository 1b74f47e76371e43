//! Reading a restriction's pattern as the program would read it.
//!
//! Its leading operands and subcommands keep their places and go into the trie.
//! Its options, and the operands after them, become items to find anywhere.

use std::rc::Rc;

use execgate_runtime::{
    build::reading::{normalize_path, plain_name, plain_path},
    build::tables::{Accept, Id, ItemTraits, OptionFilter, OptionTraits, RuleRecord, SyntaxTraits},
};

use super::{
    Builder,
    items::{Draft, Takes, is_option},
    levels::Level,
    programs::WrittenLevel,
    trie::{Label, Sequence, Step},
};
use crate::model::{Choice, CommandRule, Word};

/// One reading of the pattern so far. Alternatives of different kinds lead to different readings.
#[derive(Clone, Default)]
struct Reading<'p> {
    steps: Vec<Step>,
    items: Vec<Draft>,
    program: Option<&'p Level>,
    position: Position<'p>,
}

/// What the words so far mean for the next one.
#[derive(Clone, Copy, Default, PartialEq)]
struct Position<'p> {
    place: WrittenLevel<'p>,
    /// A subcommand can come next.
    is_open: bool,
    floats: bool,
    options_ended: bool,
    takes: Takes,
    /// Counted only where operands end the options.
    operands: u8,
}

/// A word that names a file, or is `key=value`, is meant wherever it stands.
fn floats_by_itself(word: &str) -> bool {
    word.contains(['/', '=']) || matches!(word, "." | ".." | "~" | "*" | "$HOME" | "${HOME}")
}

/// Adds `item` to the group for `key`.
fn group<K: PartialEq, T>(groups: &mut Vec<(K, Vec<T>)>, key: K, item: T) {
    match groups.iter_mut().find(|(other, _)| *other == key) {
        Some((_, items)) => items.push(item),
        None => groups.push((key, vec![item])),
    }
}

impl Builder<'_> {
    pub(super) fn add_restriction(
        &mut self,
        rule: &CommandRule,
        pattern: &[Choice],
        id: Id<RuleRecord>,
        programs: &Level,
        out: &mut Vec<Sequence>,
    ) {
        let mut readings = self.programs_of(&pattern[0], programs);
        for (position, choice) in pattern.iter().enumerate().skip(1) {
            let mut next = Vec::new();
            for reading in readings {
                self.steps += choice.len() + 8;
                if self.is_exhausted() {
                    return;
                }
                self.read(reading, choice, position + 1 == pattern.len(), &mut next);
            }
            readings = next;
        }
        for reading in readings {
            let (conditions, required) = self.conditions(rule, &reading.items, programs);
            let needs = required.iter().map(|draft| self.needs(draft)).collect();
            // A pattern for the program may fit any, with any aliases.
            let is_named = pattern[0].iter().all(|word| word.literal().is_some());
            let filters =
                required.iter().filter(|_| is_named).map(|draft| draft.filter(reading.program));
            let filter =
                filters.min_by_key(|filter| filter.bits.count_ones()).unwrap_or(OptionFilter::ALL);
            out.push(Sequence {
                filter,
                needs,
                ..Sequence::new(reading.steps, Accept { rule: id, conditions })
            });
        }
    }

    /// The readings after the first word. Paths are filed under `/`, apart from names.
    fn programs_of<'p>(&mut self, choice: &Choice, programs: &'p Level) -> Vec<Reading<'p>> {
        let mut groups = Vec::new();
        for word in choice {
            let text = match word {
                Word::Literal(text) | Word::Glob(text) | Word::Regex(text) => text,
                Word::Operand => "",
            };
            let normal = normalize_path(text);
            let (folder, name) = normal.rsplit_once('/').unwrap_or(("", &normal));
            let place =
                WrittenLevel::of(programs.subcommand(name).filter(|_| word.literal().is_some()));
            if !text.contains('/') || word.literal().is_none() {
                group(&mut groups, (place, false), self.label(word));
                if let Some(plain) = word.literal().and_then(|name| plain_name(name.as_bytes())) {
                    group(&mut groups, (place, false), Label::Word(self.symbol(plain)));
                }
            }
            if text.contains('/') {
                self.spellings(word)
                    .into_iter()
                    .for_each(|label| group(&mut groups, (place, true), label));
            }
            // `/bin/rm` is what `rm` runs, and is `/usr/bin/rm` too.
            if word.literal().is_some()
                && self.rules.system_directories.iter().any(|system| system == folder)
            {
                group(&mut groups, (place, false), Label::Word(self.symbol(name)));
            }
        }
        let paths: Step = Rc::from([Label::Word(self.symbol("/"))]);
        let reading =
            |((place, is_path), labels): ((WrittenLevel<'p>, bool), Vec<Label>)| Reading {
                steps: is_path.then(|| paths.clone()).into_iter().chain([labels.into()]).collect(),
                items: Vec::new(),
                program: place.level(),
                position: Position {
                    place,
                    is_open: place.has(SyntaxTraits::HAS_SUBCOMMANDS),
                    ..Position::default()
                },
            };
        groups.into_iter().map(reading).collect()
    }

    fn read<'p>(
        &mut self,
        mut reading: Reading<'p>,
        choice: &Choice,
        is_last: bool,
        next: &mut Vec<Reading<'p>>,
    ) {
        let before = reading.position;
        if before.takes == Takes::Value {
            let values: Vec<Label> = choice.iter().flat_map(|word| self.spellings(word)).collect();
            let forms = reading.items.last_mut().into_iter().flat_map(|item| &mut item.options);
            forms.for_each(|form| form.values = Some(values.clone()));
            reading.position.takes = Takes::Nothing;
            return next.push(reading);
        }
        let mut groups: Vec<((bool, Position<'p>), Vec<&Word>)> = Vec::new();
        for word in choice {
            let (is_fixed, after) = self.after(before, word);
            // An option of unknown kind and a flag read alike, so they need no readings of their own.
            let merged = Position {
                takes: if after.takes == Takes::Maybe { Takes::Nothing } else { after.takes },
                ..after
            };
            group(
                &mut groups,
                (is_fixed, if is_last { Position::default() } else { merged }),
                word,
            );
        }
        let mut spare = Some(reading);
        let count = groups.len();
        for (index, ((is_fixed, position), words)) in groups.into_iter().enumerate() {
            let Some(mut reading) = (if index + 1 == count { spare.take() } else { spare.clone() })
            else {
                return;
            };
            self.steps +=
                if count > 1 { 8 * (reading.items.len() + reading.steps.len()) } else { 0 };
            reading.position = position;
            if is_fixed {
                let mut levels = Vec::new();
                for word in words.iter().filter(|_| before.is_open) {
                    if let Some(name) = word.literal() {
                        levels.extend(before.place.subcommand(name));
                        continue;
                    }
                    for level in before.place.level().iter().flat_map(|level| &level.children) {
                        let fits = level.aliases().iter().any(|name| self.fits(word, name));
                        levels.extend(fits.then_some(level));
                    }
                }
                let mut aliases: Vec<_> = levels
                    .into_iter()
                    .flat_map(Level::aliases)
                    .cloned()
                    .map(Word::Literal)
                    .collect();
                // A file's name is the same in any case.
                let files = words.iter().filter_map(|word| word.literal());
                let files = files.filter(|_| before.place.takes_files()).map(plain_path);
                aliases.extend(files.map(Word::Literal));
                let unwritten = aliases.iter().filter(|alias| !words.contains(alias));
                reading.steps.push(self.step(words.iter().copied().chain(unwritten)));
            } else {
                if position.takes == Takes::Nothing
                    && words.iter().any(|word| self.after(before, word).1.takes == Takes::Maybe)
                {
                    reading.position.takes = Takes::Maybe;
                }
                let traits = ItemTraits::IN_PATTERN
                    | ItemTraits::MAY_BE_VALUE.when(before.takes == Takes::Maybe);
                let scope = if before.is_open && before.place.has(SyntaxTraits::SEPARATE_OPTIONS) {
                    before.place.id()
                } else {
                    Id::NONE
                };
                reading.items.push(Draft {
                    scope,
                    traits,
                    ..self.draft(words, &[before.place], !before.options_ended)
                });
            }
            next.push(reading);
        }
    }

    /// Whether `word` keeps its place, and the position after it.
    fn after<'p>(&mut self, before: Position<'p>, word: &Word) -> (bool, Position<'p>) {
        let mut after = Position { takes: Takes::Nothing, ..before };
        let place = before.place;
        match word.literal() {
            Some(text) if is_option(text) && !before.options_ended => {
                let (_, takes, last) = self.form(text, place);
                let is_final =
                    place.option(&last).is_some_and(|option| option.traits.has(OptionTraits::LAST));
                (
                    false,
                    Position {
                        takes,
                        floats: true,
                        options_ended: text == "--" || is_final,
                        ..after
                    },
                )
            }
            None if !before.options_ended && self.is_dashed(word) => {
                (false, Position { floats: true, ..after })
            }
            text if before.is_open => {
                let level = text.and_then(|name| place.subcommand(name));
                if level.is_some()
                    || place.has(SyntaxTraits::SEPARATE_OPTIONS) && before.takes != Takes::Maybe
                {
                    after.place = WrittenLevel::of(level);
                }
                after.is_open = if level.is_some() {
                    after.place.has(SyntaxTraits::HAS_SUBCOMMANDS)
                } else {
                    before.takes == Takes::Maybe
                };
                (true, after)
            }
            text => {
                after.floats |= match text {
                    Some(text) => floats_by_itself(text),
                    None => self.fixed_start(word).iter().any(|byte| b"/=".contains(byte)),
                };
                if place.has(SyntaxTraits::OPTIONS_FIRST)
                    && before.takes != Takes::Maybe
                    && !before.options_ended
                {
                    after.operands = after.operands.saturating_add(1);
                    after.options_ended = after.operands > place.own_operands();
                }
                (!after.floats, after)
            }
        }
    }
}
