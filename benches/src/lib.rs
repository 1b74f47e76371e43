//! Workloads and baselines for the benchmarks, and the table of ratios that ends each run.

#![expect(clippy::expect_used, reason = "a benchmark cannot go on without its workload")]

pub mod baseline;
mod ratios;

use std::{env, fmt::Write, fs};

use execgate_compiler::{Source, compile};
use execgate_runtime::Policy;

pub use ratios::{Bench, Target};

/// Two hundred rules, as a team might write them.
pub const TEAM_RULES: &str = include_str!("../data/team.rules");

/// The commands in `$EXECGATE_CORPUS`, a file of `{"cmd": "…"}` lines, or else the built-in ones.
pub fn commands() -> Vec<String> {
    let Some(path) = env::var_os("EXECGATE_CORPUS") else {
        return include_str!("../data/commands.txt")
            .lines()
            .map(|line| line.replace('⏎', "\n"))
            .collect();
    };
    let command = |line| {
        let entry: serde_json::Value = serde_json::from_str(line).expect("a line of JSON");
        entry["cmd"].as_str().expect("a `cmd` string").to_owned()
    };
    fs::read_to_string(path).expect("a readable corpus").lines().map(command).collect()
}

/// Compiles `source`.
pub fn policy(source: Source) -> Policy {
    compile(&[source]).expect("valid rules").into_policy()
}

/// Where generated rules go.
#[derive(Clone, Copy, Debug)]
pub enum Spread {
    /// Ten rules to a program.
    ManyPrograms,
    /// All under `git`.
    OneProgram,
}

/// [`TEAM_RULES`], and generated rules up to `count`, which no command of the workloads matches.
pub fn rules(count: usize, spread: Spread) -> String {
    let mut source = TEAM_RULES.to_owned();
    for n in 200..count {
        let program = match spread {
            Spread::ManyPrograms => format!("tool{}", n / 10),
            Spread::OneProgram => "git".to_owned(),
        };
        let decision = ["prompt", "forbidden"].get(n % 10).unwrap_or(&"allow");
        let last = ["", ", \"list\"", ", \"--all\""][n % 3];
        let _ = writeln!(
            source,
            "prefix_rule(pattern = [\"{program}\", \"task-{n}\"{last}], decision = \"{decision}\")"
        );
    }
    source
}
