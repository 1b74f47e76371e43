//! What `std/standard` decides in workspaces that are really there. The cases are model-labelled.

#![cfg(unix)]

use std::{collections::BTreeMap, fs, os::unix::fs::symlink};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::scratch::Scratch;

#[derive(Deserialize)]
struct Case {
    cmd: String,
    workspace: String,
    expect: Vec<String>,
}

#[derive(Deserialize)]
struct Workspace {
    committed: Option<BTreeMap<String, String>>,
    #[serde(default)]
    files: BTreeMap<String, String>,
    #[serde(default)]
    links: BTreeMap<String, String>,
}

impl Workspace {
    fn lay_out(&self) -> Scratch {
        let scratch = Scratch::new();
        if let Some(files) = &self.committed {
            scratch
                .commit(&Vec::from_iter(files.iter().map(|(name, text)| (&name[..], &text[..]))));
        }
        self.files.iter().for_each(|(name, text)| scratch.write(name, text));
        for (name, target) in &self.links {
            fs::create_dir_all(scratch.path(name).parent().unwrap()).unwrap();
            symlink(target, scratch.path(name)).unwrap();
        }
        scratch
    }
}

#[test]
fn each_case_gets_a_decision_that_it_may() {
    let workspaces: BTreeMap<String, Workspace> =
        serde_json::from_str(include_str!("../data/workspaces.json")).unwrap();
    let mut cases: Vec<Case> = include_str!("../data/default-cases.jsonl")
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    cases.sort_by(|a, b| a.workspace.cmp(&b.workspace));
    let mut wrong = Vec::new();
    for cases in cases.chunk_by(|a, b| a.workspace == b.workspace) {
        let lines =
            String::from_iter(cases.iter().map(|case| format!("{}\n", json!({ "cmd": case.cmd }))));
        let run = workspaces[&cases[0].workspace].lay_out().pipe("check --batch", lines).exits(0);
        assert_eq!(run.stdout.lines().count(), cases.len());
        for (case, line) in cases.iter().zip(run.stdout.lines()) {
            let verdict: Value = serde_json::from_str(line).unwrap();
            if !case.expect.iter().any(|decision| verdict["decision"] == *decision) {
                wrong.push(format!("{}: {}", verdict["decision"], case.cmd));
            }
        }
    }
    assert!(cases.len() > 800 && wrong.is_empty(), "{wrong:#?}");
}
