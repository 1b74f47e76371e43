//! Whether an option or an operand is among the arguments, however it is spelled.

use super::{
    Matcher,
    scan::{Argument, Kind, Marks},
};
use crate::{
    aliases, bytes, path,
    step::Folder,
    tables::{Id, Item, ItemTraits, Key, OptionForm, State, Style, SyntaxTraits},
    word::{ANY, Shape, Word},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Presence {
    #[default]
    Absent,
    /// Only if an unknown word turns out so.
    Possible,
    /// It is there, on some fair reading of the command line.
    Recognised,
    /// It is there, on every reading.
    Certain,
}

impl Presence {
    pub fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::Absent }
    }
}

/// A presence, and the index of the word that shows it.
pub(super) type Sighting = (Presence, usize);

/// The arguments that come after a pattern.
#[derive(Clone, Copy, Debug)]
pub(super) struct Later {
    /// The index of the first word after it.
    pub from: usize,
    /// Earlier words that the pattern passed over, as bits; all of them for a restriction.
    pub passed: u64,
}

impl Later {
    pub fn holds(self, argument: &Argument) -> bool {
        let word = argument.word as usize;
        // An unknown word that stood for the pattern's last operand is not an option as well.
        let is_spent = argument.kind == Kind::Wild && word + 1 == self.from;
        word >= self.from
            || argument.kind != Kind::Operand
                && (argument.scope.is_none() || argument.marks.has(Marks::UNKNOWN_SUBCOMMAND))
                && !is_spent
                && self.passed >> word.min(63) & 1 != 0
    }
}

/// An option's name without its one or two dashes.
pub fn undashed(name: &[u8]) -> &[u8] {
    name.strip_prefix(b"--").or(name.strip_prefix(b"-")).unwrap_or(name)
}

pub(super) fn certainty(argument: &Argument) -> Presence {
    if argument.marks.has(Marks::MAY_BE_VALUE | Marks::AFTER_UNKNOWN) {
        Presence::Recognised
    } else {
        Presence::Certain
    }
}

impl Matcher<'_> {
    /// Looks for `item` in a fully scanned command.
    pub(super) fn sight(&mut self, item: Item, later: Later) -> Sighting {
        let mut best = Sighting::default();
        for form in self.tables.iter(item.options) {
            best = best.max(self.sight_form(form, item, later));
        }
        if item.words.is_none() && item.dashed.is_none() {
            return best;
        }
        for index in 0..self.buffers.scan.arguments.len() {
            let mut argument = self.buffers.scan.arguments[index];
            // A pattern reaches past `dev` in `tool --env dev push` by taking it as a value.
            if argument.kind == Kind::Operand
                && argument.marks.has(Marks::MAY_BE_VALUE)
                && argument.word as usize + 1 < later.from
            {
                argument.kind = Kind::Value;
            }
            let mut presence = self.as_word(&argument, item).when(later.holds(&argument));
            if argument.kind == Kind::Option && item.words.is_some() && later.holds(&argument) {
                // A pattern such as `*force*` fits options as well as operands.
                presence =
                    presence.max(self.as_any_spelling(index, item.words).min(Presence::Recognised));
            }
            if matches!(argument.kind, Kind::Option | Kind::Wild)
                && item.dashed.is_some()
                && Self::in_reach(&argument, item, later)
            {
                presence = presence
                    .max(self.as_any_spelling(index, item.dashed))
                    .max(Presence::Possible.when(argument.marks.has(Marks::UNKNOWN_SUBCOMMAND)));
            }
            best = best.max((presence, argument.word as usize));
        }
        best
    }

    fn in_reach(argument: &Argument, item: Item, later: Later) -> bool {
        if !item.traits.has(ItemTraits::IN_PATTERN)
            || item.scope.is_none() && argument.scope.is_none()
        {
            return later.holds(argument);
        }
        argument.scope == item.scope
            || argument.marks.has(Marks::AFTER_UNKNOWN) && later.holds(argument)
    }

    /// The argument, or its value, as one of the item's operands.
    pub(super) fn as_word(&mut self, argument: &Argument, item: Item) -> Presence {
        let in_pattern = item.traits.has(ItemTraits::IN_PATTERN);
        let word = self.word(argument.word as usize);
        match (argument.kind, argument.value) {
            _ if item.words.is_none() => Presence::Absent,
            (Kind::Operand, _) => self.among_paths(item.words, word).min(certainty(argument)),
            (Kind::Wild, _) => self.among_paths(item.words, word).min(Presence::Recognised),
            (Kind::Value, _) if !in_pattern => {
                self.among_paths(item.words, word).min(Presence::Recognised)
            }
            (Kind::Option, value) => {
                let is_value = !in_pattern
                    || item.traits.has(ItemTraits::MAY_BE_VALUE) && argument.spec.is_none();
                let attached = value.filter(|_| {
                    is_value
                        && argument.marks.has(Marks::ATTACHED)
                        && !argument.marks.has(Marks::CLUSTERED)
                });
                let as_value = attached.map_or(Presence::Absent, |value| {
                    self.among_paths(item.words, value.word(self.text))
                });
                as_value.min(Presence::Recognised)
            }
            _ => Presence::Absent,
        }
    }

    pub(super) fn in_set(&self, set: Id<State>, word: Word<'_>) -> Presence {
        if set.is_none() {
            Presence::Absent
        } else if self.tables.set_must_contain(set, word) {
            if word.shape.has(Shape::MANY) { Presence::Recognised } else { Presence::Certain }
        } else {
            Presence::Possible.when(!word.is_literal() && self.tables.set_may_contain(set, word))
        }
    }

    /// As [`Self::in_set`], and under every other spelling of the word as a path.
    fn among_paths(&mut self, set: Id<State>, word: Word<'_>) -> Presence {
        let mut best = self.in_set(set, word);
        let tables = self.tables;
        // With nothing in the set that has a fixed start, only the normal form is left to try.
        let has_fixed_start = !tables.get(set).edges.entries.is_empty()
            || tables.get(tables.get(set).branches).prefix_lengths > 1;
        let is_worth_trying =
            has_fixed_start || !path::is_normal(word.bytes) || bytes::has_case(word.bytes);
        if best < Presence::Recognised && is_worth_trying {
            self.some_spellings(word, has_fixed_start, |form, is_as_written| {
                if word.is(form.bytes) {
                    return;
                }
                let edges = tables.get(set).edges;
                // The same wildcards name the same files: `/*` is `/*`.
                let is_exact = !word.shape.has(Shape::ANY | Shape::NUMBER);
                let found = tables.find(edges, &Key::new(form.bytes)).is_some()
                    || form.bytes != word.bytes
                        && tables.set_has_pattern_for(set, form, |pattern| {
                            // `*secret*` and `/*` are not about the folder that a command runs in.
                            is_as_written
                                || !matches!(tables.text(tables.get(pattern).prefix), b"" | b"/")
                        });
                let may_be = !form.is_literal()
                    && tables
                        .entries(tables.with_prefix(edges, form.prefix()))
                        .any(|(text, _)| form.may_be(text));
                best = best
                    .max(Presence::Recognised.when(found && is_exact))
                    .max(Presence::Possible.when(found || may_be));
            });
        }
        best
    }

    /// Visits a path normalised, absolute, from `~`, and from the working folder.
    /// Only the first is as written.
    pub(super) fn spellings(&mut self, word: Word<'_>, visit: impl FnMut(Word<'_>, bool)) {
        self.some_spellings(word, true, visit);
    }

    fn some_spellings(
        &mut self,
        word: Word<'_>,
        is_placed: bool,
        mut visit: impl FnMut(Word<'_>, bool),
    ) {
        if word.bytes.is_empty() {
            return;
        }
        let is_path = self.buffers.scan.syntax.operands.is_file()
            || word.bytes.starts_with(b".")
            || path::first_len(word.bytes) < word.bytes.len();
        let [absolute, other, plain] = &mut self.buffers.forms;
        let mut visit = |form: Word<'_>, is_as_written| {
            visit(form, is_as_written);
            let rest = aliases::without_mount(form.bytes);
            if is_path && (rest.is_some() || bytes::has_case(form.bytes)) {
                plain.clear();
                aliases::push_folded(plain, rest.map_or(form.bytes, path::shown));
                visit(form.part(plain), is_as_written);
            }
        };
        path::normalize_into(other, word.bytes);
        visit(word.part(other), true);
        if !is_placed || word.bytes[0] == ANY && !word.is_literal() {
            return;
        }
        let from_root = path::is_absolute(word.bytes).then_some(&[Folder::ROOT][..]);
        for folder in self.surroundings.folders.or(from_root).unwrap_or_default() {
            let folder = folder.of(self.text);
            absolute.clear();
            absolute.extend_from_slice(folder);
            path::push(absolute, word.bytes);
            visit(word.part(path::shown(absolute)), false);
            if let Some(rest) = self
                .surroundings
                .context
                .and_then(|context| path::within_any_case(absolute, context.anchors.home.as_ref()?))
            {
                other.clear();
                other.push(b'~');
                other.extend_from_slice(rest);
                visit(word.part(other), false);
            }
            if let Some(rest) =
                path::within(absolute, folder).filter(|_| self.surroundings.folders.is_some())
            {
                visit(word.part(rest.get(1..).unwrap_or(b".")), false);
            }
        }
    }

    fn sight_form(&mut self, form: OptionForm, item: Item, later: Later) -> Sighting {
        let (name, letters) = (self.tables.text(form.name), self.tables.text(form.letters));
        if letters.len() <= 1 {
            return self.sight_option(name, form.values, item, later);
        }
        let mut all = (Presence::Certain, 0);
        for (at, &letter) in letters.iter().enumerate() {
            let values = if at + 1 == letters.len() { form.values } else { Id::NONE };
            all = all.min(self.sight_option(&[b'-', letter], values, item, later));
            if all.0 == Presence::Absent {
                break;
            }
        }
        all.max(self.sight_option(name, form.values, item, later))
    }

    fn sight_option(
        &mut self,
        name: &[u8],
        values: Id<State>,
        item: Item,
        later: Later,
    ) -> Sighting {
        let mut best = Sighting::default();
        for index in 0..self.buffers.scan.arguments.len() {
            let argument = self.buffers.scan.arguments[index];
            let presence = match argument.kind {
                Kind::Operand | Kind::Value => continue,
                _ if !Self::in_reach(&argument, item, later) => continue,
                Kind::Wild => {
                    Presence::Possible.when(self.may_be_option(&argument, name, values.is_some()))
                }
                Kind::Option => self.as_option(&argument, name, values),
            };
            // `--no-name` or `--name=false` takes back `--name`, and an unknown word may be either.
            if best.0 == Presence::Certain && presence < Presence::Certain {
                let has_other_value = argument.kind == Kind::Option
                    && argument.value.is_some()
                    && self.as_option(&argument, name, Id::NONE) > Presence::Possible;
                if has_other_value
                    && (argument.marks.has(Marks::ATTACHED) || argument.spec.is_some())
                    || self.may_negate(&argument, name)
                {
                    best.0 = Presence::Recognised;
                }
            }
            best = best.max((presence, argument.word as usize));
        }
        best
    }

    fn as_option(&mut self, argument: &Argument, name: &[u8], values: Id<State>) -> Presence {
        let spec = self.tables.get(argument.spec);
        let own = argument.name.of(self.text);
        let is_letter = argument.marks.has(Marks::LETTER);
        let same = |other: &[u8]| {
            other == name
                || argument.marks.has(Marks::ANY_DASHES) && undashed(other) == undashed(name)
        };
        if values.is_none()
            && (argument.spec.is_none() || is_letter && name.len() > 2)
            && !argument.marks.has(Marks::CLUSTERED)
            && self.word(argument.word as usize).is(name)
        {
            return certainty(argument);
        }
        let is_named = if is_letter { name.len() == 2 && name[1..] == *own } else { same(own) };
        let by_name = if is_named
            || self.tables.iter(spec.names).any(|alias| same(self.tables.text(alias)))
        {
            certainty(argument)
        } else if argument.marks.has(Marks::ABBREVIATES) && name.starts_with(own) {
            Presence::Recognised
        } else {
            return Presence::Possible.when(argument.marks.has(Marks::UNKNOWN_SUBCOMMAND));
        };
        by_name.min(match argument.value {
            Some(value) if values.is_some() => self.among_paths(values, value.word(self.text)),
            None if values.is_some() => Presence::Absent,
            // `--dry-run=false` is not `--dry-run`.
            Some(_)
                if (argument.marks.has(Marks::ATTACHED) || argument.spec.is_some())
                    && !spec.takes_next_word() =>
            {
                Presence::Recognised
            }
            _ => Presence::Certain,
        })
    }

    fn may_negate(&self, argument: &Argument, name: &[u8]) -> bool {
        let syntax = self.tables.get(argument.level);
        let aliases = self.tables.get(self.option_at(syntax, name)).names;
        let mut names =
            self.tables.iter(aliases).map(|alias| self.tables.text(alias)).chain([name]);
        let own = argument.name.of(self.text);
        argument.kind == Kind::Wild
            || own
                .strip_prefix(b"--no-")
                .is_some_and(|rest| names.any(|name| undashed(name).starts_with(rest)))
    }

    /// Whether a partly known word might hold the option `name`, or an alias of it.
    pub(super) fn may_be_option(&self, argument: &Argument, name: &[u8], has_value: bool) -> bool {
        let word = self.word(argument.word as usize);
        let (prefix, suffix) = (word.prefix(), word.suffix());
        let syntax = self.tables.get(argument.level);
        let spec = self.tables.get(self.option_at(syntax, name));
        let any_suffix =
            has_value || spec.takes_value() || argument.marks.has(Marks::UNKNOWN_SUBCOMMAND);
        let is_letter = |byte: &u8| {
            byte.is_ascii_alphanumeric()
                && (argument.level.is_none() || self.option_at(syntax, &[b'-', *byte]).is_some())
        };
        let may_be = |name: &[u8]| {
            let as_word = name.starts_with(prefix)
                || syntax.style == Style::Words && undashed(name).starts_with(undashed(prefix));
            let as_cluster = name.len() == 2
                && name != b"--"
                && !prefix.starts_with(b"--")
                && syntax.style != Style::Words;
            // An abbreviation can end anywhere in the name.
            let ends_name = || (1..=name.len()).any(|len| name[..len].ends_with(suffix));
            as_word && (any_suffix || ends_name())
                || as_cluster
                    && (any_suffix
                        || syntax.traits.has(SyntaxTraits::SHORT_VALUES)
                        || suffix.iter().all(is_letter))
        };
        // Without the subcommand, the option's aliases are not known either.
        argument.marks.has(Marks::UNKNOWN_SUBCOMMAND)
            || may_be(name)
            || self.tables.iter(spec.names).any(|alias| may_be(self.tables.text(alias)))
    }
}
