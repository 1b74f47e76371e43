//! Commands that agents really issued. They are parsed, never run.

use std::{
    fs,
    io::Write,
    process::{Command, Stdio},
};

use execgate_runtime::{Decision, Flaw, SegmentKind};
use execgate_testkit::{context, policy};

use crate::scratch::public_data;

pub fn commands() -> Vec<String> {
    let command = |line| {
        serde_json::from_str::<serde_json::Value>(line).unwrap()["cmd"].as_str().unwrap().to_owned()
    };
    fs::read_to_string(public_data("agent-commands.jsonl")).unwrap().lines().map(command).collect()
}

/// `bash -n` reads a script without running any of it.
fn bash_accepts(script: &str) -> bool {
    let mut bash = Command::new("bash")
        .arg("-n")
        .env_remove("BASH_ENV")
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // Bash stops reading at the first error.
    let _ = bash.stdin.take().unwrap().write_all(script.as_bytes());
    bash.wait_with_output().unwrap().status.success()
}

#[test]
#[ignore = "needs EXECGATE_DATA and bash"]
fn what_bash_accepts_is_parsed_and_what_it_rejects_is_not_allowed() {
    let rules = "prefix_rule([glob(\"*\")])\npath_rule([\"/**\"], \"write\", \"allow\")";
    let (policy, context) = (policy(rules), context());
    let (mut accepted, mut unparsed, mut rejected) = (0, Vec::new(), 0);
    for command in commands() {
        let verdict = policy.decide(&command, &context);
        // `bash -n` does not look inside the script of a nested shell, either.
        let is_unparsed = verdict.segments().any(|segment| {
            let is_flawed = matches!(
                segment.kind(),
                SegmentKind::Unreadable(
                    Flaw::Syntax | Flaw::Ambiguous | Flaw::TooDeep | Flaw::TooComplex
                )
            );
            is_flawed && segment.launcher().is_none()
        });
        if bash_accepts(&command) {
            accepted += 1;
            unparsed.extend(is_unparsed.then_some(command));
        } else {
            rejected += 1;
            assert!(is_unparsed && verdict.decision() != Decision::Allow, "{command}");
        }
    }
    eprintln!(
        "bash accepts {accepted} and rejects {rejected}; {} accepted ones are not parsed",
        unparsed.len()
    );
    assert!(accepted > 0 && unparsed.len() * 1000 <= accepted, "{unparsed:#?}");
}
