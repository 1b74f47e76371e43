//! The parameters of `program` that say how it goes through files, and what it prints.

use execgate_runtime::build::tables::{
    Language, Manner, Output, Runner, SourceKind, Stock, TaskManner,
};
use starlark::values::{dict::DictRef, tuple::TupleRef};

use super::arguments::{Declaration, Given, suggest};
use crate::model::{Choice, Habits, TargetSource};

const MAX_SOURCE_DEPTH: usize = 12;

/// `SKIPS_HIDDEN` is written `skips-hidden`.
pub(super) fn manner_names() -> impl Iterator<Item = (String, Manner)> {
    Manner::all().iter_names().map(|(name, bit)| (name.to_ascii_lowercase().replace('_', "-"), bit))
}

pub(super) fn manner_named(word: &str) -> Option<Manner> {
    let is_plain = !word.contains(|c: char| c == '_' || c.is_ascii_uppercase());
    Manner::from_name(&word.to_ascii_uppercase().replace('-', "_")).filter(|_| is_plain)
}

pub(super) fn habits(call: &Declaration<'_, '_>) -> Habits {
    let words = |name| call.optional_list(name, |given| call.word(given));
    let text = |name| call.get(name).and_then(|given| call.string(given));
    let (runner, task_manner) =
        call.get("tasks").and_then(|given| tasks(call, given)).unwrap_or_default();
    let language = call
        .get("language")
        .and_then(|given| call.named(given, &Language::ALL[1..], Language::name));
    let restores =
        call.get("restores").and_then(|given| call.named(given, &Stock::ALL[1..], Stock::name));
    Habits {
        runner,
        restores: restores.unwrap_or_default(),
        same_as: text("same_as")
            .or(text("like"))
            .unwrap_or_default()
            .split_whitespace()
            .map(str::to_owned)
            .collect(),
        is_only_like: call.get("same_as").is_none() && call.get("like").is_some(),
        modules: words("modules"),
        task_manner,
        task_names: text("task_names")
            .unwrap_or_default()
            .split_whitespace()
            .map(str::to_owned)
            .collect(),
        language: language.unwrap_or_default(),
        manner: call.get("manner").and_then(|given| manner(call, given)).unwrap_or_default(),
        ignore_files: text("ignore_files")
            .unwrap_or_default()
            .split_whitespace()
            .map(str::to_owned)
            .collect(),
        file_names: words("file_names"),
        skipped_names: words("skipped_names"),
        options_variable: text("options_variable").map(str::to_owned),
        discarding: words("discarding"),
        outputs: call
            .get("prints")
            .and_then(|given| outputs(call, given))
            .into_iter()
            .flatten()
            .collect(),
        harmful_settings: words("harmful_settings"),
        harmless_settings: words("harmless_settings"),
        target: call.get("target").and_then(|given| target(call, given, 0)),
    }
}

/// `["--context", "$CONTEXT", {"current": ("~/.tool/", "config")}, "default"]`
fn target<'v>(call: &Declaration<'v, '_>, given: Given<'v>, depth: usize) -> Option<TargetSource> {
    if depth > MAX_SOURCE_DEPTH {
        return call.reject(
            given,
            format!("`target` nests deeper than the limit of {MAX_SOURCE_DEPTH}"),
            "flatten it",
        );
    }
    let inner = |given| target(call, given, depth + 1);
    let of = |kind, text: &str, parts| {
        Some(TargetSource { kind, text: text.to_owned(), parts, obscures: false })
    };
    if let Some(tuple) = TupleRef::from_value(given.value) {
        return of(
            SourceKind::Joined,
            "",
            tuple.iter().map(|part| inner(given.with(part))).collect::<Option<_>>()?,
        );
    } else if DictRef::from_value(given.value).is_some() {
        let settings = call
            .dict(given, "", inner)?
            .into_iter()
            .map(|(key, file)| of(SourceKind::Setting, &key, vec![file]));
        return of(SourceKind::First, "", settings.collect::<Option<_>>()?);
    } else if given.value.unpack_str().is_none() {
        return of(SourceKind::First, "", call.list(given, inner)?);
    }
    let whole = call.string(given)?;
    let text = whole.trim_end_matches('?');
    let source = match text.strip_prefix('$') {
        Some(name) => of(SourceKind::Variable, name, Vec::new()),
        None if text.starts_with('-') => of(SourceKind::Option, text, Vec::new()),
        None if let Some(kind @ (SourceKind::Refspecs | SourceKind::Environment)) =
            SourceKind::from_name(text) =>
        {
            of(kind, "", Vec::new())
        }
        None => return of(SourceKind::Text, whole, Vec::new()),
    };
    Some(TargetSource { obscures: text != whole, ..source? })
}

/// `"package every-member"`
fn tasks<'v>(call: &Declaration<'v, '_>, given: Given<'v>) -> Option<(Runner, TaskManner)> {
    let mut words = call.string(given)?.split_whitespace();
    let runner = words.next().and_then(Runner::from_name).filter(|&runner| runner != Runner::None);
    let manner =
        words.map(|word| TaskManner::from_name(&word.to_ascii_uppercase().replace('-', "_")));
    runner.zip(manner.collect()).or_else(|| {
        let help = "start with package, make, just, task or mise, and go on with any of every-member, member-first, several, or-program, when-bare and by-option";
        call.reject(given, "invalid `tasks`".to_owned(), help)
    })
}

/// `"skips-hidden regex"`
fn manner<'v>(call: &Declaration<'v, '_>, given: Given<'v>) -> Option<Manner> {
    let bit = |word| {
        manner_named(word).or_else(|| {
            let known = Vec::from_iter(manner_names().map(|(name, _)| name));
            call.reject(
                given,
                format!("{word:?} is no manner"),
                suggest(word, known.iter().map(String::as_str)),
            )
        })
    };
    call.string(given)?.split_whitespace().map(bit).collect()
}

/// `{"number": ["", "--all"]}`
fn outputs<'v>(call: &Declaration<'v, '_>, given: Given<'v>) -> Option<Vec<(Output, Choice)>> {
    let help = "write {\"number\": [\"\", \"--all\"]}";
    let entries = DictRef::from_value(given.value)
        .or_else(|| call.reject(given, "`prints` must be a dict".to_owned(), help))?;
    let entry = |(output, arguments)| {
        Some((
            call.named(given.with(output), Output::ALL, Output::name)?,
            call.choice(given.with(arguments))?,
        ))
    };
    entries.iter().map(entry).collect()
}
