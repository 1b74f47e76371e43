//! Tables of commands and their decisions. All of them are model-labelled.

use std::{fs, path::Path};

use execgate_compiler::{Source, compile};
use execgate_testkit::{context, policy};
use serde::Deserialize;

#[derive(Deserialize)]
struct Case {
    id: String,
    rules: String,
    command: String,
    expect: Vec<String>,
}

/// Faults that users of other tools reported.
#[test]
fn reported_faults() {
    let cases: Vec<Case> = include_str!("../data/cases.jsonl")
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let decide =
        |case: &Case| policy(&case.rules).decide(&case.command, &context()).decision().to_string();
    let wrong: Vec<_> = cases
        .iter()
        .filter(|case| !case.expect.contains(&decide(case)))
        .map(|case| &case.id)
        .collect();
    assert!(!cases.is_empty() && wrong.is_empty(), "{wrong:?}");
}

/// Each file is a policy with `expect` calls, which compiling runs.
#[test]
fn expectations() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/expectations");
    let files: Vec<_> = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|name| name == "rules"))
        .collect();
    let errors = files.iter().filter_map(|file| compile(&[Source::file(file)]).err());
    let wrong: Vec<_> = errors
        .flat_map(|errors| errors.diagnostics().to_vec())
        .map(|error| format!("{:?} {:?}", error.message, error.help.unwrap_or_default()))
        .collect();
    assert!(!files.is_empty() && wrong.is_empty(), "{}", wrong.join("\n"));
}
