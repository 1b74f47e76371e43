//! The parameters of `program` that say how it goes through files, and what it prints.

use execgate_runtime::build::tables::{Manner, Output};
use starlark::values::dict::DictRef;

use super::arguments::{Declaration, Given, suggest};
use crate::model::{Choice, Habits};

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
    Habits {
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
    }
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
