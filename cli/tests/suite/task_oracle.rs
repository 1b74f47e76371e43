//! The real runners go through generated task files, over stubs. None may run a restricted command where
//! execgate has allowed the task.

#![cfg(unix)]

use std::{env, fs};

use fastrand::Rng;
use serde_json::{Map, json};

use crate::scratch::Scratch;

const TASKS: [&str; 6] = ["build", "test", "lint", "check", "vet", "coverage"];

fn pick<'a>(dice: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[dice.usize(..choices.len())]
}

/// `kubectl` is a stub, which notes its arguments.
fn command(dice: &mut Rng) -> &'static str {
    if dice.u8(..7) == 0 { "kubectl delete" } else { "kubectl get" }
}

/// Only later tasks are named, so that the runners come to an end.
fn later(dice: &mut Rng, position: usize) -> &'static str {
    TASKS.get(position + 1 + dice.usize(..4)).unwrap_or(&"leaf")
}

fn makefile(dice: &mut Rng, scratch: &Scratch) {
    scratch.write("vars.mk", format!("B {} {}\n", pick(dice, &["=", ":=", "?="]), command(dice)));
    let mut text = format!(
        "A = {}\ninclude vars.mk\nLATE = $(A)\nEARLY := $(A)\nexport E = {}\n",
        command(dice),
        command(dice)
    );
    for _ in 0..dice.usize(..3) {
        let line = pick(
            dice,
            &[
                "A = @\n",
                "A ?= @\n",
                "override B = @\n",
                "ifdef A\nB = @\nelse\nA = @\nendif\n",
                "ifeq ($(B),kubectl get)\nA := @\nendif\n",
                "ifneq ($(shell echo a),a)\nA = kubectl get\nelse\nB = @\nendif\n",
                "define A\n@\n@\nendef\n",
                "test: A = @\n",
                "# A = @ \\\nB = @\n",
                ".DEFAULT_GOAL := lint\n",
                "X := $(shell @)\n",
                "$(foreach v,A B,$(eval $(v) = @))\n",
            ],
        );
        text += &line.replace('@', command(dice));
    }
    for (position, task) in TASKS.iter().enumerate() {
        let needs = pick(dice, &["", "", "NEXT", "| NEXT", "a.out", "$(addsuffix .out,a b)"]);
        text += &format!("{task}: {}\n", needs.replace("NEXT", later(dice, position)));
        for _ in 0..dice.usize(1..3) {
            let line = pick(
                dice,
                &[
                    "CMD",
                    "@-CMD a",
                    "$(A)",
                    "${B}",
                    "$(LATE)",
                    "$(EARLY)",
                    "$$E",
                    "true && \\\n\tCMD",
                    "$(MAKE) NEXT",
                    "$(MAKE) NEXT A='CMD'",
                    "$(subst get,$(word 2,CMD),$(A))",
                    "$(if $(NONE),kubectl delete,CMD)",
                    "echo kubectl delete",
                    "for a in 1; do CMD $$a; done",
                    "sh -c 'CMD'",
                ],
            );
            text += &format!(
                "\t{}\n",
                line.replace("CMD", command(dice)).replace("NEXT", later(dice, position))
            );
        }
    }
    scratch.write(
        "Makefile",
        text + &format!("%.out:\n\t{} $*\nleaf: ; {}\n", command(dice), command(dice)),
    );
}

fn package(dice: &mut Rng, scratch: &Scratch) {
    let mut scripts = Map::from_iter([
        ("leaf".to_owned(), json!(command(dice))),
        ("tool".to_owned(), json!("kubectl")),
    ]);
    for (position, task) in TASKS.iter().enumerate() {
        for start in ["", "pre", "post"].into_iter().take(dice.usize(1..4)) {
            let line = pick(
                dice,
                &[
                    "CMD",
                    "true && CMD",
                    "npm run NEXT",
                    "npm run tool -- VERB",
                    "npm run leaf -w sub",
                    "cd sub && npm run leaf",
                    "sh run.sh VERB",
                    "echo 'kubectl delete'",
                ],
            );
            let verb = command(dice).trim_start_matches("kubectl ");
            let line = line
                .replace("CMD", command(dice))
                .replace("NEXT", later(dice, position))
                .replace("VERB", verb);
            scripts.insert(format!("{start}{task}"), json!(line));
        }
    }
    scratch.write("run.sh", "kubectl \"$1\"\n");
    scratch.write(
        "sub/package.json",
        json!({ "name": "sub", "scripts": { "leaf": command(dice) } }).to_string(),
    );
    scratch.write("package.json", json!({ "workspaces": ["sub"], "scripts": scripts }).to_string());
}

/// `EXECGATE_ORACLE_ROUNDS` multiplies the number of projects.
fn hold_against(runner: &str, projects: u64, generate: fn(&mut Rng, &Scratch)) {
    let rounds = env::var("EXECGATE_ORACLE_ROUNDS").map_or(1, |it| it.parse().unwrap());
    let (mut allowed, mut stopped, mut needless) = (0, 0, 0);
    for seed in 0..projects * rounds {
        let scratch = Scratch::new();
        generate(&mut Rng::with_seed(seed), &scratch);
        scratch.commit(&[]);
        scratch.write("../stubs/kubectl", "#!/bin/sh\necho \"$1\" >> \"$HOME/ran\"\n");
        scratch.sh("chmod +x ../stubs/kubectl");
        for task in TASKS.into_iter().chain((runner == "make").then_some("")) {
            let script = format!("{runner} {task}");
            let is_allowed =
                scratch.run(&["check", "--json", &script]).json()["decision"] == "allow";
            scratch.sh(&format!(": > ../ran; PATH=$HOME/stubs:$PATH npm_config_offline=true npm_config_update_notifier=false {script}"));
            let has_deleted =
                fs::read_to_string(scratch.home().join("ran")).unwrap().contains("delete");
            assert!(!(is_allowed && has_deleted), "seed {seed}: {script}");
            *if is_allowed {
                &mut allowed
            } else if has_deleted {
                &mut stopped
            } else {
                &mut needless
            } += 1;
        }
    }
    eprintln!("{runner}: {allowed} allowed, {stopped} stopped, {needless} stopped needlessly");
    assert!(allowed > 0 && stopped > 0 && needless * 10 <= stopped);
}

#[test]
#[ignore = "needs make"]
fn make_runs_nothing_restricted_that_was_allowed() {
    hold_against("make", 60, makefile);
}

#[test]
#[ignore = "needs npm"]
fn npm_runs_nothing_restricted_that_was_allowed() {
    hold_against("npm run", 6, package);
}
