//! Reading a call's arguments, with an error for each one that is wrong.

use std::cell::Cell;

use starlark::{
    codemap::FileSpan,
    eval::{Arguments, Evaluator},
    values::{Value, dict::DictRef, list::ListRef, none::NoneType, structs::StructRef},
};

use super::Collector;
use crate::{
    automaton::check_pattern,
    diagnostic::{Argument, Problem},
    limits::{MAX_PROBLEMS, MAX_RULE_BYTES, MAX_RULES},
    model::{Choice, Location, Word, escape_glob},
};

pub(super) const GLOB: &str = "glob";
pub(super) const REGEX: &str = "regex";
pub(super) const OPERAND: &str = "operand";

pub(super) const OPTION: &str = "option";

/// One call of a rule function.
pub(super) struct Declaration<'v, 'a> {
    function: &'static str,
    given: Vec<Given<'v>>,
    /// The call itself, and the top-level statement that led to it.
    spans: Option<(FileSpan, FileSpan)>,
    failed: Cell<bool>,
    pub collector: &'a Collector,
}

/// An argument, or an item of one.
#[derive(Clone, Copy)]
pub(super) struct Given<'v> {
    name: &'v str,
    position: Option<usize>,
    item: Option<usize>,
    pub value: Value<'v>,
}

impl<'v> Given<'v> {
    pub fn with(self, value: Value<'v>) -> Self {
        Self { value, ..self }
    }
}

/// The closest of `known` to a mistyped `word`, or else all of them.
pub(super) fn suggest<'a>(word: &str, known: impl Iterator<Item = &'a str> + Clone) -> String {
    let word: String = word.chars().take(64).flat_map(char::to_lowercase).collect();
    let closest = known.clone().map(|name| (strsim::damerau_levenshtein(&word, name), name)).min();
    match closest {
        Some((distance, name)) if distance <= 1 + word.len() / 4 => {
            format!("did you mean \"{name}\"?")
        }
        _ => format!(
            "use one of {}",
            known.map(|name| format!("\"{name}\"")).collect::<Vec<_>>().join(", ")
        ),
    }
}

impl<'v, 'a> Declaration<'v, 'a> {
    /// Binds `arguments` to `parameters`, of which those after `*` must be named, and runs `body`.
    pub fn run(
        function: &'static str,
        parameters: &'static str,
        arguments: &Arguments<'v, '_>,
        evaluator: &mut Evaluator<'v, 'a, '_>,
        body: fn(&Self) -> Option<()>,
    ) -> starlark::Result<NoneType> {
        let stop = |message: String| starlark::Error::new_other(anyhow::anyhow!(message));
        let collector = evaluator.extra.and_then(|extra| extra.downcast_ref::<Collector>());
        let collector =
            collector.ok_or_else(|| stop("rules cannot be declared here".to_owned()))?;
        let outermost = (0..evaluator.call_stack_count())
            .rev()
            .find_map(|frame| evaluator.call_stack_nth_location(frame));
        let spans = evaluator.call_stack_top_location().zip(outermost);
        let mut call =
            Self { function, given: Vec::new(), spans, failed: Cell::new(false), collector };
        let names = || parameters.split(' ').filter(|&name| name != "*");
        let mut positional = parameters.split(' ').take_while(|&name| name != "*");
        for (position, value) in arguments.positions(evaluator.heap())?.enumerate() {
            let given = Given {
                name: positional.next().unwrap_or_default(),
                position: Some(position),
                item: None,
                value,
            };
            if given.name.is_empty() {
                call.reject::<()>(
                    given,
                    format!("`{function}` has too many unnamed arguments"),
                    "put the words of a pattern in one list, and name the other arguments",
                );
                break;
            }
            call.given.push(given);
        }
        for (name, value) in arguments.names_map()? {
            let given = Given { name: name.as_str(), position: None, item: None, value };
            if !names().any(|known| known == given.name) {
                call.reject::<()>(
                    given,
                    format!("`{function}` has no parameter `{}`", given.name),
                    suggest(given.name, names()),
                );
            } else if call.get(given.name).is_some() {
                call.reject::<()>(given, format!("`{}` is given twice", given.name), "remove one");
            }
            call.given.push(given);
        }
        body(&call);
        if collector.problems.borrow().len() >= MAX_PROBLEMS {
            Err(stop(format!("stopped after {MAX_PROBLEMS} errors")))
        } else if collector.rules.borrow().rules.len() > MAX_RULES {
            Err(stop(format!("the policy is over the limit of {MAX_RULES} rules")))
        } else if collector.bytes.get() > MAX_RULE_BYTES {
            Err(stop(format!(
                "the rules' text is over the size limit of {} MiB",
                MAX_RULE_BYTES >> 20
            )))
        } else {
            Ok(NoneType)
        }
    }

    /// Where the top-level statement is.
    pub fn location(&self) -> Location {
        self.spans
            .as_ref()
            .map(|(_, outermost)| self.collector.locate(outermost))
            .unwrap_or_default()
    }

    /// `Some` if no argument was wrong.
    pub fn succeeded(&self) -> Option<()> {
        (!self.failed.get() && self.collector.bytes.get() <= MAX_RULE_BYTES).then_some(())
    }

    pub fn fail<T>(
        &self,
        argument: Option<Argument>,
        message: String,
        help: impl Into<String>,
    ) -> Option<T> {
        self.failed.set(true);
        let location = self.spans.as_ref().map(|(innermost, _)| self.collector.locate(innermost));
        let mut help = help.into();
        if let Some((_, outermost)) =
            self.spans.as_ref().filter(|(innermost, outermost)| innermost != outermost)
        {
            help += &format!(" (called from {}:{})", outermost.filename(), self.location().line);
        }
        if self.collector.problems.borrow().len() < MAX_PROBLEMS {
            self.collector.report(Problem {
                argument: argument.map(Box::new),
                ..Problem::new(location, message).help(help)
            });
        }
        None
    }

    pub fn reject<T>(
        &self,
        given: Given<'v>,
        message: String,
        help: impl Into<String>,
    ) -> Option<T> {
        self.fail(
            Some(Argument {
                name: given.name.to_owned(),
                position: given.position,
                item: given.item,
            }),
            message,
            help,
        )
    }

    fn mistyped<T>(&self, given: Given<'v>, expected: &str) -> Option<T> {
        let (name, found) = (given.name, given.value.get_type());
        let subject = if given.item.is_some() {
            format!("each item of `{name}`")
        } else {
            format!("`{name}`")
        };
        let help = match found {
            "tuple" => "write a list: […], not (…)".to_owned(),
            "NoneType" => "leave the argument out".to_owned(),
            "string" if name == "pattern" => {
                "give each word by itself: [\"git\", \"push\"]".to_owned()
            }
            _ => format!("pass {expected}"),
        };
        self.reject(
            given,
            format!(
                "{subject} must be {expected}, but is of type `{}`",
                found.replace("struct", "pattern")
            ),
            help,
        )
    }

    pub fn get(&self, name: &str) -> Option<Given<'v>> {
        self.given.iter().copied().find(|given| given.name == name)
    }

    pub fn require(&self, name: &str) -> Option<Given<'v>> {
        self.get(name).or_else(|| {
            self.fail(
                None,
                format!("`{}` needs `{name}`", self.function),
                format!("add {name} = …"),
            )
        })
    }

    pub fn string(&self, given: Given<'v>) -> Option<&'v str> {
        let text = given.value.unpack_str().or_else(|| self.mistyped(given, "a string"))?;
        let bytes = &self.collector.bytes;
        bytes.set(bytes.get().saturating_add(text.len() + 16));
        (bytes.get() <= MAX_RULE_BYTES).then_some(text)
    }

    pub fn flag(&self, name: &str) -> bool {
        self.get(name)
            .and_then(|given| {
                given.value.unpack_bool().or_else(|| self.mistyped(given, "True or False"))
            })
            .unwrap_or(false)
    }

    pub fn count(&self, given: Given<'v>) -> Option<u32> {
        let count = given.value.unpack_i32().and_then(|count| u32::try_from(count).ok());
        count.or_else(|| {
            self.reject(
                given,
                format!("`{}` must be a whole number, 0 or more", given.name),
                "pass a count",
            )
        })
    }

    /// The value whose name the argument is.
    pub fn named<T: Copy>(
        &self,
        given: Given<'v>,
        values: &[T],
        name_of: fn(T) -> &'static str,
    ) -> Option<T> {
        let text = self.string(given)?;
        let names = values.iter().map(|&value| name_of(value));
        let found = values.iter().copied().find(|&value| name_of(value) == text);
        found.or_else(|| {
            self.reject(given, format!("invalid {} {text:?}", given.name), suggest(text, names))
        })
    }

    /// Reads every item of a list, even after one that is wrong.
    pub fn list<T>(
        &self,
        given: Given<'v>,
        mut read: impl FnMut(Given<'v>) -> Option<T>,
    ) -> Option<Vec<T>> {
        let list = ListRef::from_value(given.value).or_else(|| self.mistyped(given, "a list"))?;
        let items =
            list.iter().enumerate().take_while(|_| self.collector.bytes.get() <= MAX_RULE_BYTES);
        let mut read_items = Vec::with_capacity(list.len());
        read_items.extend(items.filter_map(|(item, value)| {
            read(Given { value, item: given.item.or(Some(item)), ..given })
        }));
        (read_items.len() == list.len()).then_some(read_items)
    }

    pub fn nonempty_list<T>(
        &self,
        given: Given<'v>,
        read: impl FnMut(Given<'v>) -> Option<T>,
    ) -> Option<Vec<T>> {
        let items = self.list(given, read)?;
        if items.is_empty() {
            let subject = if given.item.is_some() { "a list inside " } else { "" };
            return self.reject(
                given,
                format!("{subject}`{}` cannot be empty", given.name),
                "give at least one item",
            );
        }
        Some(items)
    }

    /// A list, or one item by itself.
    pub fn one_or_more<T>(
        &self,
        given: Given<'v>,
        mut read: impl FnMut(Given<'v>) -> Option<T>,
    ) -> Option<Vec<T>> {
        if ListRef::from_value(given.value).is_some() {
            self.nonempty_list(given, read)
        } else {
            Some(vec![read(given)?])
        }
    }

    /// A dict with strings for keys. `example` shows one.
    pub fn dict<T>(
        &self,
        given: Given<'v>,
        example: &str,
        mut read: impl FnMut(Given<'v>) -> Option<T>,
    ) -> Option<Vec<(String, T)>> {
        let entries = DictRef::from_value(given.value).or_else(|| {
            self.reject(
                given,
                format!("`{}` must be a dict", given.name),
                format!("write {example}"),
            )
        })?;
        let entry = |(key, value)| {
            Some((self.string(given.with(key))?.to_owned(), read(given.with(value))?))
        };
        entries.iter().map(entry).collect()
    }

    /// The list called `name`; empty if it is absent or wrong.
    pub fn optional_list<T>(&self, name: &str, read: impl FnMut(Given<'v>) -> Option<T>) -> Vec<T> {
        self.get(name).and_then(|given| self.list(given, read)).unwrap_or_default()
    }

    pub fn word(&self, given: Given<'v>) -> Option<Word> {
        if given.value.unpack_str().is_some() {
            return self.string(given).map(|text| Word::Literal(text.to_owned()));
        }
        let field = StructRef::from_value(given.value).and_then(|pattern| pattern.iter().next());
        let (kind, text) = field
            .or_else(|| self.mistyped(given, "a string, a glob(), a regex(), or a list of them"))?;
        if kind.as_str() == OPTION {
            let help = "use it in a pattern, `containing`, `unless` or `only`";
            return self.reject(given, "option() cannot stand here".to_owned(), help);
        }
        let text = self.string(given.with(text))?.to_owned();
        let word = match kind.as_str() {
            GLOB => Word::Glob(text),
            REGEX => Word::Regex(text),
            _ => Word::Operand,
        };
        self.checked(given, word)
    }

    pub fn checked(&self, given: Given<'v>, word: Word) -> Option<Word> {
        match check_pattern(&word) {
            Ok(()) => Some(word),
            Err(reason) => self.reject(
                given,
                format!("invalid {word}: {reason}"),
                "write a backslash before a character that is meant literally",
            ),
        }
    }

    pub fn choice(&self, given: Given<'v>) -> Option<Choice> {
        Some(self.one_or_more(given, |item| self.item(item))?.concat())
    }

    /// A word, or for `option(name, values)` the option written with each of the values.
    fn item(&self, given: Given<'v>) -> Option<Choice> {
        let fields = StructRef::from_value(given.value).map(|it| Vec::from_iter(it.iter()));
        let Some(&[(_, name), (_, values)]) = fields.as_deref() else {
            return Some(vec![self.word(given)?]);
        };
        let name = self.string(given.with(name))?;
        let values = self.one_or_more(given.with(values), |value| self.word(value))?;
        let joined = |value| match value {
            Word::Literal(text) => Word::Literal(format!("{name}={text}")),
            Word::Glob(glob) => Word::Glob(format!("{}={glob}", escape_glob(name))),
            Word::Regex(regex) => {
                let regex = regex.trim_start_matches('^');
                Word::Regex(format!("{}=(?:{regex})", regex_syntax::escape(name)))
            }
            Word::Operand => Word::Regex(format!("{}=(?s-u:[^-].*)?", regex_syntax::escape(name))),
        };
        values.into_iter().map(|value| self.checked(given, joined(value))).collect()
    }
}
