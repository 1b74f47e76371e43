//! The binary compiling a rules file, and deciding a batch by it, beside `codex execpolicy check`
//! deciding one command by it.
//!
//! `EXECGATE_BINARY` and `EXECGATE_CODEX` are the two programs, `EXECGATE_RULES` is the file and
//! `EXECGATE_CORPUS` the batch. Both programs run in a network namespace of their own, with an
//! empty environment and a scratch home.

#![expect(clippy::expect_used, reason = "a benchmark cannot go on without its workload")]

use std::{
    env,
    ffi::OsStr,
    fs::{self, File},
    process::{Command, Stdio},
};

use execgate_benches::{Bench, Target};

fn main() {
    let names = ["EXECGATE_BINARY", "EXECGATE_CODEX", "EXECGATE_RULES", "EXECGATE_CORPUS"];
    let [Some(execgate), Some(codex), Some(rules), Some(corpus)] = names.map(env::var_os) else {
        return eprintln!("set {} to time the binary", names.join(", "));
    };
    let home = tempfile::tempdir().expect("a scratch folder");
    let (artifact, workspace) = (home.path().join("policy.egp"), home.path().join("workspace"));
    fs::create_dir(&workspace).expect("a scratch workspace");
    let run = |program: &OsStr, before: &[&str], after: &[&OsStr]| {
        let status = Command::new("/usr/bin/unshare")
            .args(["--map-root-user", "--net"])
            .arg(program)
            .args(before)
            .args(after)
            .env_clear()
            .env("HOME", home.path())
            .env("OPENAI_API_KEY", "dummy")
            .current_dir(&workspace)
            .stdin(File::open(&corpus).expect("a readable corpus"))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status();
        assert!(status.expect("a program that starts").success());
    };
    let mut bench = Bench::default();
    bench.time("codex", 1, || {
        run(&codex, &["execpolicy", "check", "--rules"], &[&rules, "ls".as_ref()]);
    });
    bench.time("compile", 1, || {
        run(&execgate, &["compile"], &[&rules, "-o".as_ref(), artifact.as_ref()]);
    });
    bench.time("batch/artifact", 1, || {
        run(&execgate, &["check", "--batch", "--unsigned", "--policy"], &[artifact.as_ref()]);
    });
    bench.time("batch/rules", 1, || run(&execgate, &["check", "--batch", "--rules"], &[&rules]));
    bench.compare("compile", "codex", Target::AtMost(1.5));
    bench.compare("batch/artifact", "codex", Target::AtMost(1.0));
    bench.compare("batch/rules", "codex", Target::AtMost(1.0));
}
