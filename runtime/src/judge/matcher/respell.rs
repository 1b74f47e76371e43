//! Patterns for options, in every spelling of the option.
//!
//! A pattern matches whatever a literal that it covers matches. `--force` matches `-uf`, so
//! `glob("--for*")` must too. Each option is therefore written out again under all of its names.

use super::{
    Matcher, Presence,
    presence::certainty,
    scan::{Argument, Kind, Marks},
};
use crate::{
    tables::{Id, Key, PatternEdge, State},
    word::Word,
};

impl Matcher<'_> {
    /// Visits the option under each of its names: alone, and with its value attached.
    pub(super) fn respellings(&mut self, argument: &Argument, mut visit: impl FnMut(Word<'_>)) {
        let (tables, text, form) = (self.tables, self.text, &mut self.buffers.forms[0]);
        let value = argument.value.map(|value| value.word(text));
        let mut write = |dash: &[u8], name: &[u8]| {
            form.clear();
            form.extend_from_slice(dash);
            form.extend_from_slice(name);
            visit(Word::literal(form));
            let (name_len, Some(value)) = (form.len(), value) else { return };
            for joiner in [&b"="[..], b""].into_iter().take(if name_len == 2 { 2 } else { 1 }) {
                form.truncate(name_len);
                form.extend_from_slice(joiner);
                form.extend_from_slice(value.bytes);
                visit(value.part(form));
            }
        };
        let (own, aliases) = (argument.name.of(text), tables.get(argument.spec).names);
        if aliases.is_empty() {
            write(if argument.marks.has(Marks::LETTER) { b"-" } else { b"" }, own);
        }
        tables.iter(aliases).for_each(|alias| write(b"", tables.text(alias)));
        if argument.marks.has(Marks::ANY_DASHES) {
            write(b"-", own);
        }
        // `-vrf` holds `-rf`.
        let word = self.words[argument.word as usize];
        if argument.marks.has(Marks::CLUSTERED) {
            let rest = word.text.starting_at(argument.name.start);
            form.clear();
            form.extend(b"-".iter().chain(rest.of(text)));
            visit(word.word(text).part(form));
        }
    }

    /// The option, or the unknown word, at `index` as a member of `set`.
    pub(super) fn as_any_spelling(&mut self, index: usize, set: Id<State>) -> Presence {
        let (tables, argument) = (self.tables, self.buffers.scan.arguments[index]);
        let patterns = tables.get(tables.get(set).branches).patterns;
        let written = self.word(argument.word as usize);
        let mut best = self.in_set(set, written);
        if patterns.is_empty() {
            return best.min(certainty(&argument));
        }
        if argument.kind == Kind::Wild {
            let mut options = tables.entries(tables.get(argument.level).options.entries);
            let may_be = |(name, _)| {
                tables.set_contains(set, name) && self.may_be_option(&argument, name, false)
            };
            return best
                .max(Presence::Possible.when(options.any(may_be)))
                .min(Presence::Recognised);
        }
        let own = argument.name.of(self.text);
        self.respellings(&argument, |form| {
            if form.known().is_some_and(|text| written.is(text)) {
                // That has been tried.
            } else if tables.set_must_contain(set, form) {
                best = Presence::Certain;
            } else if !form.is_literal() && tables.set_may_contain(set, form) {
                best = best.max(Presence::Possible);
            }
        });
        let prefix = |edge: PatternEdge| tables.text(tables.get(edge.pattern).prefix);
        let abbreviates = argument.marks.has(Marks::ABBREVIATES)
            && tables.iter(patterns).any(|edge| prefix(edge).starts_with(own));
        best = best.max(Presence::Recognised.when(abbreviates));
        if best == Presence::Certain && self.may_be_taken_back(index) {
            return Presence::Recognised;
        }
        best.min(certainty(&argument))
    }

    /// Whether a later word may negate the option at `index`, or give it another value.
    fn may_be_taken_back(&self, index: usize) -> bool {
        let arguments = &self.buffers.scan.arguments;
        let (option, name) = (&arguments[index], arguments[index].name.of(self.text));
        // Looking further for each match would cost the square of the command's length.
        const MAX_LATER_ARGUMENTS: usize = 256;
        let takes_back = |later: &Argument| {
            let is_same = later.spec == option.spec
                && (later.spec.is_some() || later.name.of(self.text) == name);
            later.kind == Kind::Wild
                || later.kind == Kind::Option
                    && (is_same && later.value.is_some()
                        || later.name.of(self.text).starts_with(b"--no-"))
        };
        let later = &arguments[index + 1..];
        later.len() > MAX_LATER_ARGUMENTS || later.iter().any(takes_back)
    }

    /// Whether the word at `index` is an option or its value, and `only` lists the two together.
    pub(super) fn is_listed_with_value(&mut self, only: Id<State>, index: usize) -> bool {
        self.scan_all();
        let tables = self.tables;
        let arguments = &self.buffers.scan.arguments;
        let first_in = |word: usize| {
            let first = arguments.partition_point(|argument| (argument.word as usize) < word);
            arguments.get(first).filter(|argument| argument.word as usize == word).copied()
        };
        let owner = first_in(index - 1).filter(|option| !option.marks.has(Marks::ATTACHED));
        [first_in(index), owner].into_iter().flatten().any(|option| {
            let is_pair = option.kind == Kind::Option
                && certainty(&option) == Presence::Certain
                && option.value.is_some_and(|value| {
                    // After an unknown option, a word with a dash may be an option of its own.
                    !value.is_many()
                        && (option.spec.is_some() || !value.word(self.text).may_start_with(b'-'))
                });
            let mut is_listed = false;
            self.respellings(&option, |form| {
                let names_value = |text: &[u8]| text.starts_with(b"-") && text.contains(&b'=');
                is_listed |= form
                    .known()
                    .filter(|text| names_value(text))
                    .is_some_and(|text| tables.step(only, &Key::new(text)).is_some())
                    || tables.set_has_pattern_for(only, form, |pattern| {
                        names_value(tables.text(tables.get(pattern).prefix))
                    });
            });
            is_pair && is_listed
        })
    }
}
