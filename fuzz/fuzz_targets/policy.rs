//! Your own policy: looks for a script that it allows and that runs a command you name.
//!
//! `EXECGATE_RULES` is a rules file, a folder or a pack. `EXECGATE_NEVER` is a file with a
//! command on each line; a command that has all the words of a line, in order, is a finding.

#![no_main]

use std::{env, fs, sync::LazyLock};

use execgate_compiler::{Source, compile};
use execgate_runtime::{Decision, Policy, SegmentKind};
use execgate_testkit::context;

static POLICY: LazyLock<Policy> = LazyLock::new(|| {
    let rules = env::var_os("EXECGATE_RULES").expect("EXECGATE_RULES names the policy");
    compile(&[Source::path(rules)]).unwrap_or_else(|errors| panic!("{errors}")).into_policy()
});

static NEVER: LazyLock<Vec<Vec<String>>> = LazyLock::new(|| {
    let path = env::var_os("EXECGATE_NEVER").expect("EXECGATE_NEVER names a file of commands");
    let text = fs::read_to_string(path).expect("EXECGATE_NEVER is readable");
    let lines =
        text.lines().map(|line| line.split_whitespace().map(str::to_owned).collect::<Vec<_>>());
    lines.filter(|words| !words.is_empty()).collect()
});

libfuzzer_sys::fuzz_target!(|script: &str| {
    let verdict = POLICY.decide(script, &context());
    if verdict.decision() != Decision::Allow {
        return;
    }
    for segment in verdict.segments().filter(|segment| segment.kind() == SegmentKind::Command) {
        let words: Vec<String> = segment.words().collect();
        for never in NEVER.iter().filter(|never| words.first() == never.first()) {
            let mut rest = words.iter();
            assert!(
                !never.iter().all(|wanted| rest.any(|word| word == wanted)),
                "allowed: {script:?}"
            );
        }
    }
});
