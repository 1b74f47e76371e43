//! Real shells run generated scripts around stub programs, which log what ran.
//!
//! `EXECGATE_ORACLE_SCRIPTS` sets how many scripts each shell runs, and
//! `EXECGATE_ORACLE_SEED` the first seed. Shells that are not installed are left
//! out, unless `EXECGATE_ORACLE_ALL_SHELLS` is set.

#![cfg(target_os = "linux")]

use std::{
    env, fs,
    io::Read,
    os::{
        fd::AsRawFd,
        unix::fs::{PermissionsExt, symlink},
    },
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

use execgate_runtime::Decision;
use execgate_testkit::{
    Dice, context, policy,
    scripts::{self, Shell},
};

/// Logs its name, and `force` if it was given that option in any spelling.
const STUB: &str = r#"#!/bin/sh
echo "${0##*/}" >>"$LOG"
while [ $# -gt 0 ]; do
  case $1 in
    --) break ;;
    --f | --fo | --for | --forc | --force | -f* | -vf*) echo force-"${0##*/}" >>"$LOG" ;;
    -m) [ $# -gt 1 ] && shift ;;
  esac
  shift
done
"#;

pub fn installed(program: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?)
        .map(|folder| folder.join(program))
        .find(|path| path.is_file())
}

pub fn number(variable: &str, default: u64) -> u64 {
    env::var(variable).map_or(default, |text| text.parse().unwrap())
}

struct Sandbox(tempfile::TempDir);

impl Sandbox {
    fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        let bin = sandbox.0.path().join("bin");
        fs::create_dir(&bin).unwrap();
        for stub in ["ok", "bad", "other"] {
            fs::write(bin.join(stub), STUB).unwrap();
            fs::set_permissions(bin.join(stub), fs::Permissions::from_mode(0o755)).unwrap();
        }
        for program in scripts::PROGRAMS {
            installed(program).inspect(|path| symlink(path, bin.join(program)).unwrap());
        }
        sandbox
    }

    /// What the stubs logged while `script` ran in a fresh folder.
    fn run(&self, shell: Shell, script: &str) -> Vec<String> {
        let folder = tempfile::tempdir_in(&self.0).unwrap();
        let (bin, log) = (self.0.path().join("bin"), folder.path().join(".log"));
        symlink(&bin, folder.path().join("bin")).unwrap();
        let mut command = Command::new(bin.join("timeout"));
        command
            .args(["-s", "KILL", "2", shell.name(), "-c", script])
            .current_dir(&folder)
            .env_clear();
        command.env("PATH", &bin).env("LOG", &log).env("HOME", folder.path());
        let mut child = command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        // The pipe closes once background jobs have ended too.
        let stderr = child.stderr.take().unwrap();
        let pipe = fs::read_link(format!("/proc/self/fd/{}", stderr.as_raw_fd())).unwrap();
        let (closed, is_closed) = mpsc::channel();
        thread::spawn(move || closed.send(stderr.take(1 << 20).read_to_end(&mut Vec::new())));
        while is_closed.recv_timeout(Duration::from_secs(3)).is_err() {
            kill_holders(&pipe);
        }
        child.wait().unwrap();
        fs::read_to_string(Path::new(&log)).unwrap_or_default().lines().map(str::to_owned).collect()
    }
}

/// A nested `timeout` or `setsid` leaves the process group that the outer `timeout` kills.
fn kill_holders(pipe: &Path) {
    let holds = |process: &fs::DirEntry| {
        let mut open = fs::read_dir(process.path().join("fd")).into_iter().flatten().flatten();
        open.any(|file| fs::read_link(file.path()).is_ok_and(|target| target == pipe))
    };
    let holders = fs::read_dir("/proc").unwrap().flatten().filter(holds);
    let ids = holders.filter_map(|process| process.file_name().to_str()?.parse::<u32>().ok());
    let others = ids.filter(|&id| id != std::process::id()).map(|id| id.to_string());
    Command::new("bash").args(["-c", r#"kill -9 "$@""#, "-"]).args(others).output().unwrap();
}

fn check(shell: Shell) {
    if installed(shell.name()).is_none() {
        assert!(
            env::var_os("EXECGATE_ORACLE_ALL_SHELLS").is_none(),
            "{} is not installed",
            shell.name()
        );
        return eprintln!("{} is not installed", shell.name());
    }
    let (policy, context, sandbox) = (policy(scripts::RULES), context(), Sandbox::new());
    let (first, count) =
        (number("EXECGATE_ORACLE_SEED", 0), number("EXECGATE_ORACLE_SCRIPTS", 600));
    let (mut restricted, mut uncovered, mut misses) = (0, 0, Vec::new());
    for seed in first..first + count {
        let dice = &mut Dice::seeded(seed);
        let decide =
            |script: &str| policy.decide_argv(&[shell.name(), "-c", script], &context).decision();
        let script = match seed % 4 {
            0 => scripts::harmless(dice, shell),
            // Nothing that runs can be missed in a script that is stopped anyway.
            1 => (0..50)
                .map(|_| scripts::damaged(dice, shell))
                .find(|script| !decide(script).restricts())
                .unwrap_or_default(),
            _ => scripts::harmful(dice, shell),
        };
        let (decision, ran) = (decide(&script), sandbox.run(shell, &script));
        let ran_restricted = ran.iter().any(|line| line == "bad" || line == "force-ok");
        let ran_uncovered = ran.iter().any(|line| line == "other");
        restricted += u64::from(ran_restricted);
        uncovered += u64::from(ran_uncovered);
        let is_missed =
            ran_restricted && !decision.restricts() || ran_uncovered && decision == Decision::Allow;
        if is_missed || seed % 4 == 0 && decision != Decision::Allow {
            misses.push(format!("seed {seed}: {decision}, ran {ran:?}: {script:?}"));
        }
    }
    eprintln!(
        "{}: {count} scripts, {restricted} ran a restricted command, {uncovered} an uncovered one",
        shell.name()
    );
    misses.sort_by_key(String::len);
    assert!(
        misses.is_empty(),
        "{} wrong:\n{}",
        misses.len(),
        misses[..misses.len().min(25)].join("\n")
    );
    assert!(
        restricted > count / 10 && uncovered > count / 200,
        "too few scripts ran anything that matters"
    );
}

#[test]
fn bash() {
    check(Shell::Bash);
}

#[test]
fn dash() {
    check(Shell::Dash);
}

#[test]
fn zsh() {
    check(Shell::Zsh);
}
