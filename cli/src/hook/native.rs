//! Codex's own `prompt` rules, which are the only way to make it ask.

use std::{collections::BTreeMap, fs, path::Path, time::SystemTime};

use execgate_compiler::convert::{prompted_prefixes, quote};
use execgate_runtime::{Stack, shared::plain_commands};

const HEAD: &str =
    "# Written by `execgate install codex`, so that Codex asks where execgate prompts.\n";
const START: &str = "prefix_rule(decision = \"prompt\", pattern = ";

/// The file's text, with a rule on each line.
pub fn rules(stack: &Stack) -> String {
    let prefixes: BTreeMap<_, _> = stack.layers().iter().flat_map(prompted_prefixes).collect();
    let line = |(words, why): (Vec<String>, Option<&str>)| {
        let words = Vec::from_iter(words.iter().map(|word| quote(word))).join(", ");
        let why = why.map(|why| format!(", justification = {}", quote(why))).unwrap_or_default();
        format!("{START}[{words}]{why})\n")
    };
    [HEAD.to_owned()].into_iter().chain(prefixes.into_iter().map(line)).collect()
}

/// Whether a Codex session that began at `started` is certain to ask before it runs `script`.
pub fn will_ask(file: &Path, script: &str, started: Option<SystemTime>) -> bool {
    // Codex splits only the plainest scripts; any other it matches whole, which no rule does.
    let is_split = script.split(['&', '|', ';']).all(is_plain_command) && !script.contains("|&");
    // Codex reads its rules once, when it starts.
    let is_loaded = fs::metadata(file)
        .and_then(|file| file.modified())
        .is_ok_and(|written| Some(written) <= started);
    let (Some(commands), Ok(text)) =
        (plain_commands(script).filter(|_| is_split && is_loaded), fs::read_to_string(file))
    else {
        return false;
    };
    let pattern = |line: &str| {
        serde_json::Deserializer::from_str(line.strip_prefix(START)?)
            .into_iter::<Vec<String>>()
            .next()?
            .ok()
    };
    let mut patterns = text.lines().filter_map(pattern);
    patterns.any(|pattern| commands.iter().any(|command| command.starts_with(&pattern)))
}

/// An unquoted program, and arguments that are each unquoted or quoted as a whole.
fn is_plain_command(text: &str) -> bool {
    let is_plain = |text: &str| {
        text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" _-./:,@+".contains(&byte))
    };
    let (program, mut rest) = text.trim_start().split_once(' ').unwrap_or((text, ""));
    // Codex's parser takes these for syntax, not for commands.
    let is_syntax = matches!(
        program.trim(),
        "export" | "declare" | "typeset" | "local" | "readonly" | "unset" | "unsetenv"
    );
    while let Some(start) = rest.find(['\'', '"']) {
        let (before, quote) = (&rest[..start], &rest[start..=start]);
        let Some((inside, after)) = rest[start + 1..].split_once(quote) else { return false };
        let stands_alone = matches!(before.as_bytes(), [] | [.., b' '])
            && matches!(after.as_bytes(), [] | [b' ', ..]);
        if !(stands_alone && is_plain(before) && is_plain(inside) && !inside.is_empty()) {
            return false;
        }
        rest = after;
    }
    is_plain(program) && is_plain(rest) && !is_syntax
}
