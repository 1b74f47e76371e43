//! Things to find among a command's arguments, and the index of restrictions by them.

use execgate_runtime::{
    build::reading::{normalize_path, plain_path},
    build::tables::{
        Accept, Branches, Id, Item, ItemTraits, List, OptionFilter, OptionForm, State, Style,
        Syntax,
    },
};
use rustc_hash::FxHashMap;

use super::{
    Builder,
    levels::Level,
    patterns::{few_words, split_value},
    programs::WrittenLevel,
    trie::{IndexKey, Label, Needs, Sequence},
};
use crate::model::Word;

/// An [`Item`] before it is written.
#[derive(Clone, Debug, Default)]
pub(super) struct Draft {
    pub options: Vec<Form>,
    pub words: Vec<Label>,
    pub dashed: Vec<Label>,
    pub scope: Id<Syntax>,
    pub traits: ItemTraits,
}

impl Draft {
    /// Admits the commands of `program` that may have this item.
    pub fn filter(&self, program: Option<&Level>) -> OptionFilter {
        if self.words.is_empty() && self.dashed.is_empty() {
            self.option_filter(program)
        } else {
            OptionFilter::ALL
        }
    }

    /// Admits the commands of `program` that may have one of this item's options.
    pub fn option_filter(&self, program: Option<&Level>) -> OptionFilter {
        let of_name = |name| {
            OptionFilter::of_name(name)
                .or(program.map(|level| level.alias_filter(name)).unwrap_or_default())
        };
        let filters = self.options.iter().flat_map(|form| {
            let name = form.undashed();
            [name]
                .into_iter()
                .chain(name.get(..1).filter(|_| !form.name.starts_with(b"--")))
                .map(of_name)
        });
        filters.fold(OptionFilter::default(), OptionFilter::or)
    }
}

impl Form {
    fn undashed(&self) -> &[u8] {
        execgate_runtime::build::reading::undashed(&self.name)
    }
}

/// An option as a rule spells it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Form {
    name: Vec<u8>,
    is_cluster: bool,
    pub values: Option<Vec<Label>>,
}

/// Whether the word after an option belongs to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Takes {
    #[default]
    Nothing,
    Maybe,
    Value,
}

pub(super) fn is_option(word: &str) -> bool {
    word.len() > 1 && word.starts_with('-')
}

impl Builder<'_> {
    /// An item that any of `words` satisfies, in a command that is read as at one of `places`.
    pub(super) fn draft<'w>(
        &mut self,
        words: impl IntoIterator<Item = &'w Word>,
        places: &[WrittenLevel<'_>],
        has_options: bool,
    ) -> Draft {
        let mut draft = Draft::default();
        for word in words {
            match word.literal() {
                Some(text) if has_options && is_option(text) => {
                    self.add_option(&mut draft, text, places)
                }
                None if has_options && self.is_dashed(word) => {
                    self.add_dashed(&mut draft, word, places)
                }
                _ => draft.words.extend(self.spellings(word)),
            }
        }
        draft
    }

    fn add_option(&mut self, draft: &mut Draft, word: &str, places: &[WrittenLevel<'_>]) {
        // `-auto-approve` may be one option, or letters with a value: only the program knows.
        let is_ambiguous = !word.starts_with("--") && word.len() > 2;
        let mut forms = Vec::new();
        for &place in &places[..if is_ambiguous { places.len() } else { 1 }] {
            let form = self.form(word, place).0;
            forms.extend((!forms.contains(&form)).then_some(form));
        }
        self.steps += places.len();
        // Where the pattern ends before the subcommand, the word as written still matches itself.
        if is_ambiguous && forms.iter().all(|form| form.name != word.as_bytes()) {
            forms.push(Form { name: word.into(), is_cluster: false, values: None });
        }
        draft.options.extend(forms);
    }

    fn add_dashed(&mut self, draft: &mut Draft, word: &Word, places: &[WrittenLevel<'_>]) {
        if let Some(words) = few_words(word).filter(|all| all.iter().all(|it| is_option(it))) {
            return words.iter().for_each(|word| self.add_option(draft, word, places));
        }
        // In `-Dkey=*`, only the program knows where the option's name ends.
        let is_whole = |name: &str| name.starts_with("--") || name.len() == 2;
        if let Some((name, value)) = split_value(word).filter(|(name, _)| is_whole(name)) {
            let name = name.into();
            let values = Some(vec![self.label(&value)]);
            return draft.options.push(Form { name, is_cluster: false, values });
        }
        draft.dashed.push(self.label(word));
    }

    /// Whether a pattern only fits words that start with a dash.
    pub(super) fn is_dashed(&mut self, word: &Word) -> bool {
        self.fixed_start(word).starts_with(b"-")
    }

    /// The labels for an operand: as written, and as a normalised path.
    pub(super) fn spellings(&mut self, word: &Word) -> Vec<Label> {
        let mut labels = vec![self.label(word)];
        if let Some(text) = word.literal() {
            let in_home = ["$HOME", "${HOME}"]
                .iter()
                .find_map(|home| text.strip_prefix(home))
                .filter(|rest| rest.is_empty() || rest.starts_with('/'));
            let normal =
                normalize_path(&in_home.map_or(text.to_owned(), |rest| format!("~{rest}")));
            labels.extend((normal != text).then(|| Label::Word(self.symbol(&normal))));
            let plain = plain_path(&normal);
            labels.extend((plain != normal).then(|| Label::Word(self.symbol(plain))));
        } else if let Word::Glob(glob) = word {
            let plain = Word::Glob(plain_path(glob));
            labels.extend((plain != *word).then(|| self.label(&plain)));
        }
        labels
    }

    /// Splits an option word into its name and attached value, and finds its last option's name.
    pub(super) fn form(&mut self, word: &str, place: WrittenLevel<'_>) -> (Form, Takes, String) {
        let is_cluster = !word.starts_with("--") && place.style() != Style::Words;
        let (name, value, last) = if is_cluster {
            let takes_value = |letter: char| {
                place.option(&format!("-{letter}")).is_some_and(|option| option.takes_value())
                    && place.style() != Style::Shell
            };
            let mut letters = word.char_indices().skip(1).peekable();
            let (mut end, mut last) = (word.len(), '-');
            while let Some((_, letter)) = letters.next() {
                last = letter;
                if let Some(&(at, _)) = letters
                    .peek()
                    .filter(|(_, next)| takes_value(letter) || !next.is_ascii_alphanumeric())
                {
                    end = at;
                    break;
                }
            }
            let value =
                (end < word.len()).then(|| word[end..].strip_prefix('=').unwrap_or(&word[end..]));
            (&word[..end], value, format!("-{last}"))
        } else {
            let (name, value) =
                word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
            (name, value, name.to_owned())
        };
        let takes = match place.option(&last) {
            _ if value.is_some() || word == "--" => Takes::Nothing,
            Some(option) if option.takes_next_word() => Takes::Value,
            Some(_) => Takes::Nothing,
            None => Takes::Maybe,
        };
        let values = value.map(|value| self.spellings(&Word::Literal(value.to_owned())));
        (Form { name: name.into(), is_cluster: is_cluster && name.is_ascii(), values }, takes, last)
    }

    pub(super) fn items(&mut self, drafts: &[Draft]) -> List<Item> {
        let items: Vec<_> = drafts.iter().map(|draft| self.item(draft)).collect();
        self.shared_list(items)
    }

    fn item(&mut self, draft: &Draft) -> Item {
        self.steps += draft.options.len() + draft.words.len();
        let form = |form: &Form| {
            let name = self.text(&form.name);
            let letters = if form.is_cluster { name.slice(1, name.len) } else { List::default() };
            OptionForm {
                name,
                letters,
                values: form
                    .values
                    .as_ref()
                    .map(|values| self.set(values[..].into()))
                    .unwrap_or_default(),
            }
        };
        let options: Vec<_> = draft.options.iter().map(form).collect();
        let mut set =
            |labels: &[Label]| if labels.is_empty() { Id::NONE } else { self.set(labels.into()) };
        let (words, dashed) = (set(&draft.words), set(&draft.dashed));
        Item {
            options: self.shared_list(options),
            words,
            dashed,
            scope: draft.scope,
            traits: draft.traits,
        }
    }

    pub(super) fn needs(&mut self, draft: &Draft) -> Needs {
        let mut needs: Needs =
            draft.words.iter().map(|&label| vec![vec![IndexKey::Word(label)]]).collect();
        needs.extend(draft.dashed.iter().map(|&label| vec![vec![IndexKey::Option(label)]]));
        for form in &draft.options {
            let mut key = |name: &[u8]| IndexKey::Option(Label::Word(self.symbol(name)));
            let name = form.undashed();
            let whole = key(name);
            // A cluster is there as one word, or letter by letter.
            let mut ways = if form.is_cluster {
                name.chunks(1).map(|letter| vec![key(letter), whole]).collect()
            } else {
                vec![vec![whole]]
            };
            ways.extend(
                form.values
                    .iter()
                    .map(|values| values.iter().map(|&label| IndexKey::Word(label)).collect()),
            );
            needs.push(ways);
        }
        needs
    }

    /// Files each restriction of one state under the keys that the fewest others share.
    pub(super) fn index(&mut self, filed: &[&Sequence]) -> Branches {
        let mut counts: FxHashMap<IndexKey, usize> = FxHashMap::default();
        for &key in filed.iter().flat_map(|sequence| &sequence.needs).flatten().flatten().flatten()
        {
            *counts.entry(key).or_default() += 1;
            self.steps += 1;
        }
        // Most commands have operands, and those cost more to look up than options.
        let look_up = |key: &IndexKey| match key {
            IndexKey::Option(_) => 0,
            IndexKey::Word(Label::Word(_)) => 8,
            IndexKey::Word(_) => 64,
        };
        let cost =
            |keys: &[IndexKey]| keys.iter().map(|key| counts[key] + look_up(key)).sum::<usize>();
        let (mut options, mut words) = (Vec::new(), Vec::new());
        for sequence in filed {
            let cheapest = |needs: &Needs| -> Vec<IndexKey> {
                needs
                    .iter()
                    .filter_map(|ways| ways.iter().min_by_key(|keys| cost(keys)))
                    .flatten()
                    .copied()
                    .collect()
            };
            for key in sequence
                .needs
                .iter()
                .map(cheapest)
                .min_by_key(|keys| cost(keys))
                .unwrap_or_default()
            {
                match key {
                    IndexKey::Option(label) => options.push((label, sequence.accept)),
                    IndexKey::Word(label) => words.push((label, sequence.accept)),
                }
            }
        }
        let filter = filed
            .iter()
            .map(|sequence| sequence.filter)
            .fold(OptionFilter::default(), OptionFilter::or);
        Branches {
            by_option: self.leaves(options),
            by_word: self.leaves(words),
            filter,
            ..Branches::default()
        }
    }

    fn leaves(&mut self, mut filed: Vec<(Label, Accept)>) -> Id<State> {
        if filed.is_empty() {
            return Id::NONE;
        }
        filed.sort_by_key(|(label, _)| label.order());
        filed.dedup();
        let leaf = |group: &[(Label, Accept)]| {
            let accepts = group.iter().map(|&(_, accept)| accept).collect();
            (group[0].0, self.shared_state(Vec::new(), accepts))
        };
        let edges: Vec<_> = filed.chunk_by(|a, b| a.0 == b.0).map(leaf).collect();
        self.shared_state(edges, Vec::new())
    }
}
