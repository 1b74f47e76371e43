//! The binary compiling a rules file, beside `codex execpolicy check` on it.
//!
//! `EXECGATE_BINARY` and `EXECGATE_CODEX` are the two programs, and `EXECGATE_RULES` the file.
//! Both run in a network namespace of their own, with an empty environment and a scratch home.

#![expect(clippy::expect_used, reason = "a benchmark cannot go on without its workload")]

use std::{env, ffi::OsStr, process::Command};

use execgate_benches::{Bench, Target};

fn main() {
    let [Some(execgate), Some(codex), Some(rules)] =
        ["EXECGATE_BINARY", "EXECGATE_CODEX", "EXECGATE_RULES"].map(env::var_os)
    else {
        return eprintln!(
            "set EXECGATE_BINARY, EXECGATE_CODEX and EXECGATE_RULES to time compiling"
        );
    };
    let home = tempfile::tempdir().expect("a scratch folder");
    let run = |program: &OsStr, before: &[&str], after: &[&OsStr]| {
        let mut command = Command::new("/usr/bin/unshare");
        command
            .args(["--map-root-user", "--net"])
            .arg(program)
            .args(before)
            .arg(&rules)
            .args(after);
        let output =
            command.env_clear().env("HOME", home.path()).env("OPENAI_API_KEY", "dummy").output();
        assert!(output.expect("a program that starts").status.success());
    };
    let (mut bench, artifact) = (Bench::default(), home.path().join("policy.egp"));
    bench.time("codex", 1, || run(&codex, &["execpolicy", "check", "--rules"], &["ls".as_ref()]));
    bench.time("compile", 1, || run(&execgate, &["compile"], &["-o".as_ref(), artifact.as_ref()]));
    bench.compare("compile", "codex", Target::AtMost(1.5));
}
