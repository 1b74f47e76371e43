//! Writing recipes. In the text that the readers work on, [`GAP`] stands for what is not known.

use execgate_runtime::disk::{Argument, UNKNOWN};

/// No argument of a command can hold it.
pub(crate) const GAP: char = '\0';

pub(crate) fn gap() -> String {
    GAP.to_string()
}

/// Text that a shell is to read as code.
pub(crate) fn script(text: &str) -> String {
    text.replace(GAP, UNKNOWN)
}

/// Text that a shell is to read as one word.
pub(crate) fn word(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-./:@%+,".contains(c);
    let quoted = |part: &str| match part.chars().all(is_plain) {
        true => part.to_owned(),
        false => format!("'{}'", part.replace('\'', r"'\''")),
    };
    match text {
        "" => "''".to_owned(),
        _ => Vec::from_iter(text.split(GAP).map(quoted)).join(&format!("\"{UNKNOWN}\"")),
    }
}

/// Each with a space before it.
pub(crate) fn arguments(words: &[Argument]) -> String {
    words
        .iter()
        .map(|it| it.as_ref().map_or(format!(" {UNKNOWN}"), |text| format!(" {}", word(text))))
        .collect()
}

/// What goes before a script so that it sees `name` exported. Empty if that is no variable's name.
pub(crate) fn export(name: &str, value: &str) -> String {
    let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_name { format!("export {name}={}; ", word(value)) } else { String::new() }
}
