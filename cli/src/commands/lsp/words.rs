//! Completion and hover: the functions, their parameters, the packs and the standard rules' names.

use std::{collections::BTreeMap, sync::LazyLock};

use execgate_compiler::{FUNCTIONS, Function, built_in_text, pack_names};
use execgate_runtime::{Policy, Profile};
use serde_json::{Value, json};

/// The protocol's kinds of completion.
const FUNCTION: u8 = 3;
const PARAMETER: u8 = 5;
const NAME: u8 = 21;

/// Each standard rule's name and each pack's, with what it stands for.
static NAMES: LazyLock<BTreeMap<String, String>> = LazyLock::new(|| {
    let mut names = BTreeMap::<String, String>::new();
    for rule in Policy::builtin(Profile::Standard).iter().flat_map(Policy::rules) {
        let Some(name) = rule.name() else { continue };
        let text = names
            .entry(name.to_owned())
            .or_insert_with(|| rule.justification().unwrap_or_default().to_owned() + "\n");
        *text += &format!("\n- {} `{}`", rule.decision(), rule.summary());
    }
    for pack in pack_names() {
        let comment = built_in_text(pack)
            .unwrap_or_default()
            .lines()
            .map_while(|line| line.strip_prefix("# "));
        names.insert(pack.to_owned(), Vec::from_iter(comment).join(" "));
    }
    names
});

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-/".contains(c)
}

fn described(function: &Function) -> String {
    format!(
        "```python\n{}({})\n```\n{}",
        function.name,
        function.parameters.replace(' ', ", "),
        function.summary
    )
}

fn markdown(text: &str) -> Value {
    json!({ "kind": "markdown", "value": text })
}

/// Whether `before` ends inside a string, and the innermost function whose call it leaves open.
fn surroundings(before: &str) -> (bool, Option<&'static Function>) {
    let (mut calls, mut quote, mut is_escaped, mut is_comment) = (Vec::new(), None, false, false);
    for (at, c) in before.char_indices() {
        match (c, quote) {
            ('\n', _) => (quote, is_comment) = (None, false),
            _ if is_comment || is_escaped => {}
            (_, Some(opening)) if c == opening => quote = None,
            (_, Some(_)) => {}
            ('"' | '\'', None) => quote = Some(c),
            ('#', None) => is_comment = true,
            ('(', None) => calls.push(before[..at].rsplit(|c| !is_in_word(c)).next()),
            (')', None) => _ = calls.pop(),
            _ => {}
        }
        is_escaped = c == '\\' && !is_escaped;
    }
    (quote.is_some(), FUNCTIONS.iter().find(|function| calls.last() == Some(&Some(function.name))))
}

pub fn hover(text: &str, at: usize) -> Option<Value> {
    let (before, after) = text.split_at(at);
    let word = [before.rsplit(|c| !is_in_word(c)).next()?, after.split(|c| !is_in_word(c)).next()?]
        .concat();
    let text = match surroundings(before) {
        (true, _) => NAMES.get(&word)?.clone(),
        (false, _) => described(FUNCTIONS.iter().find(|function| function.name == word)?),
    };
    Some(json!({ "contents": markdown(&text) }))
}

pub fn completions(text: &str, at: usize, position: &Value) -> Vec<Value> {
    // An editor's own idea of a word would end at the `-` or the `/` of a name.
    let typed = text[..at].rsplit(|c| !is_in_word(c)).next().unwrap_or_default().len() as u64;
    let start = json!({ "line": position["line"], "character": position["character"].as_u64().unwrap_or(0).saturating_sub(typed) });
    let item = |label: &str, kind: u8, inserted: &str, about: &str| {
        let edit = json!({ "range": { "start": start, "end": position }, "newText": inserted });
        json!({ "label": label, "kind": kind, "textEdit": edit, "documentation": markdown(about) })
    };
    match surroundings(&text[..at]) {
        (true, _) => NAMES.iter().map(|(name, about)| item(name, NAME, name, about)).collect(),
        (false, call) => {
            let parameters = call
                .into_iter()
                .flat_map(|call| call.parameters.split(' ').map(move |name| (name, call)));
            let parameters = parameters.filter(|(name, _)| !matches!(*name, "" | "*"));
            let parameters = parameters
                .map(|(name, call)| item(name, PARAMETER, &format!("{name} = "), &described(call)));
            parameters
                .chain(FUNCTIONS.iter().map(|it| item(it.name, FUNCTION, it.name, &described(it))))
                .collect()
        }
    }
}
