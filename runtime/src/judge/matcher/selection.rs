//! What a command's options say about the files that it takes from a folder.

use super::{
    Matcher, Presence,
    presence::certainty,
    scan::{Argument, Kind, Marks},
};
use crate::{
    disk::Selection,
    tables::{Filter, Habits, Manner, OptionTraits, Role},
    word::{Shape, Value},
};

/// With more filters or patterns than this, a command is taken to have none.
const MAX_FILTERS: usize = 256;

/// The part that an operand has in an expression. Any other operand is a place to start from.
pub(super) fn punctuation(word: &[u8]) -> Option<Filter> {
    match word {
        b"(" => Some(Filter::Open),
        b")" => Some(Filter::Close),
        b"!" => Some(Filter::Not),
        b";" | b"+" | b"{}" => Some(Filter::And),
        // What follows a comma runs whatever came before it, which no other operator covers.
        b"," => Some(Filter::None),
        _ => None,
    }
}

impl Matcher<'_> {
    pub fn habits(&self) -> Habits {
        self.tables.get(self.buffers.scan.syntax.habits)
    }

    /// Of a fully scanned command.
    #[inline]
    pub fn manner(&self) -> Manner {
        let scan = &self.buffers.scan;
        if scan.syntax.habits.is_none() && scan.manner.is_empty() {
            return Manner::NONE;
        }
        self.habits().manner.with(scan.manner)
    }

    /// The operands of the last subcommand.
    pub(super) fn operands(&self) -> impl Iterator<Item = &Argument> + Clone {
        let scan = &self.buffers.scan;
        scan.arguments.iter().filter(|argument| {
            matches!(argument.kind, Kind::Operand | Kind::Wild)
                && argument.word as usize >= scan.level_start
        })
    }

    /// The patterns or scripts of a program such as `grep` or `sed`: its first operand, unless options
    /// stand in for that.
    fn scripts(&self) -> impl Iterator<Item = Value> {
        let scan = &self.buffers.scan;
        let has_first =
            scan.syntax.first_operand == Role::Text && !scan.seen.has(OptionTraits::REPLACES_FIRST);
        let first = self.operands().take(usize::from(has_first));
        let options = scan.arguments.iter().filter(|argument| {
            argument.kind == Kind::Option
                && self.tables.get(argument.spec).filter == Filter::Pattern
        });
        first
            .map(|argument| self.words[argument.word as usize])
            .chain(options.filter_map(|it| it.value))
    }

    /// Whether a script of the command's may drop the content of the files that it edits.
    pub(super) fn may_discard(&self) -> bool {
        let discarding = self.habits().discarding;
        self.scripts().any(|script| self.tables.set_may_contain(discarding, script.word(self.text)))
    }

    /// Of a fully scanned command.
    pub fn selection(&self) -> Selection {
        let (scan, habits) = (&self.buffers.scan, self.habits());
        let variable = self.tables.str(habits.options_variable);
        let has_unknown = scan.arguments.iter().any(|it| self.may_be_unknown_option(it))
            || !variable.is_empty()
                && self
                    .surroundings
                    .context
                    .is_none_or(|it| it.disk().variable(variable).is_some());
        let mut manner = habits.manner.with(scan.manner | Manner::UNKNOWN_OPTION.when(has_unknown));

        let known =
            |script: Value| str::from_utf8(script.word(self.text).known()?).ok().map(str::to_owned);
        let searches = manner.has(Manner::SYNTAXES) && !manner.has(Manner::ANY_LINE);
        let patterns = searches.then(|| self.scripts().map(known).collect::<Option<Vec<_>>>());
        let patterns =
            patterns.flatten().filter(|all| all.len() <= MAX_FILTERS).unwrap_or_default();

        let filters = self
            .filters(manner)
            .filter(|all| all.len() <= MAX_FILTERS && !manner.has(Manner::UNFILTERED));
        if filters.is_none() {
            // Some filters bring back what is otherwise skipped.
            manner = manner.with(Manner::TAKES_HIDDEN | Manner::TAKES_IGNORED | Manner::UNFILTERED);
        }
        let ignore_files =
            self.tables.iter(habits.ignore_files).map(|name| self.tables.str(name).to_owned());
        Selection {
            manner,
            filters: filters.unwrap_or_default(),
            ignore_files: ignore_files.collect(),
            patterns,
        }
    }

    /// `None` unless every one is certainly given, with a value that is known.
    fn filters(&self, manner: Manner) -> Option<Vec<(Filter, String)>> {
        let (mut filters, is_expression) = (Vec::new(), manner.has(Manner::EXPRESSION));
        for argument in &self.buffers.scan.arguments {
            let filter = match argument.kind {
                Kind::Option => self.tables.get(argument.spec).filter,
                Kind::Operand if is_expression => {
                    match self.word(argument.word as usize).known().and_then(punctuation) {
                        Some(Filter::None) => return None,
                        Some(filter) => filter,
                        None => continue,
                    }
                }
                _ => continue,
            };
            if filter == Filter::Pattern || filter == Filter::None && !is_expression {
                continue;
            }
            let value = argument.value.filter(|_| !matches!(filter, Filter::None | Filter::Action));
            // The shell finds no file for `--include=*.go`, and passes that on as it is.
            let passed_on = (Shape::GLOB | Shape::MANY).when(argument.marks.has(Marks::ATTACHED));
            let is_known = value.is_none_or(|value| value.shape.without(passed_on).is_empty());
            if !is_known || certainty(argument) < Presence::Certain {
                return None;
            }
            let text = value.map(|value| value.text.of(self.text)).unwrap_or_default();
            filters.push((filter, str::from_utf8(text).ok()?.to_owned()));
        }
        Some(filters)
    }

    /// Whether no option changes the folder that it works in, or names more files for it to go through.
    pub fn lists_only_operands(&self) -> bool {
        self.buffers.scan.arguments.iter().all(|argument| {
            let role = self.tables.get(argument.spec).value;
            !(role == Role::Folder || role.is_read() || self.may_be_unknown_option(argument))
        })
    }

    /// The arguments after the last subcommand, joined, if they are plain words and no option comes
    /// before that subcommand.
    pub fn plain_arguments(&self) -> Option<Vec<u8>> {
        let start = self.buffers.scan.level_start;
        (1..start).try_for_each(|at| self.plain_word(at).map(drop))?;
        let plain =
            |at| self.word(at).known().filter(|word| !word.is_empty() && !word.contains(&b' '));
        Some((start..self.words.len()).map(plain).collect::<Option<Vec<_>>>()?.join(&b' '))
    }
}
