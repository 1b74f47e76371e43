//! Text with `{{ … }}` in it, as just, Task and mise all have.

use std::collections::HashMap;

use crate::shell::{self, GAP};

/// A longer value is taken to be unknown, since each variable could double the one before.
const MAX_VALUE_LEN: usize = 1 << 20;

pub(super) type Variables = HashMap<String, String>;

/// `text` with what `value` gives for each expression, and a gap where it gives nothing.
pub(super) fn fill(text: &str, mut value: impl FnMut(&str) -> Option<String>) -> String {
    let (mut filled, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("{{") {
        filled += before;
        if let Some(after) = after.strip_prefix("{{") {
            (filled, rest) = (filled + "{{", after);
            continue;
        }
        let (expression, after) = after.split_once("}}").unwrap_or((after, ""));
        let known = (filled.len() < MAX_VALUE_LEN)
            .then(|| value(expression.trim_matches([' ', '\t', '\n', '-'])))
            .flatten();
        filled += &bounded(known);
        rest = after;
    }
    filled + rest
}

pub(super) fn bounded(value: Option<String>) -> String {
    value.filter(|it| it.len() <= MAX_VALUE_LEN).unwrap_or_else(shell::gap)
}

/// The one word that `text` is between quotes.
pub(super) fn unquoted(text: &str) -> Option<&str> {
    let quote = text.chars().next().filter(|c| matches!(c, '"' | '\'' | '`'))?;
    text[1..].strip_suffix(quote).filter(|inner| !inner.contains([quote, '\\', GAP]))
}

/// A script that starts with `#!`, as one for a shell.
pub(super) fn with_interpreter(script: &str) -> String {
    let Some((line, body)) =
        script.trim_start().strip_prefix("#!").and_then(|it| it.split_once('\n'))
    else {
        return script.to_owned();
    };
    let is_shell =
        |word: &str| matches!(word.rsplit('/').next(), Some("sh" | "bash" | "zsh" | "dash"));
    match line.split_whitespace().any(is_shell) {
        true => body.to_owned(),
        false => format!("{} <<< {}", line.replace(" -S ", " "), shell::word(body)),
    }
}
