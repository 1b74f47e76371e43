//! What things cost, in allocations, bytes and work. Times belong in the benchmarks.

use execgate_compiler::{Release, seal};
use execgate_runtime::{Decision, Flaw, Policy, SegmentKind};
use execgate_testkit::{context, policy};

const TEAM: &str = include_str!("../../../examples/team.rules");

#[test]
fn an_ordinary_command_allocates_nothing() {
    let (policy, context) = (policy(TEAM), context());
    let scripts = [
        "cd app && cargo test 2>&1 | tail",
        "bash -lc 'NO_COLOR=1 timeout 60 git -C app push origin main --force'",
        "for f in src/*.rs {a,b}; do grep -n \"fn $name\" \"$f\" > out.txt; done",
        "git commit -m \"$(cat <<'END'\nA message\nEND\n)\"",
        "/usr/bin/find . -name '*.o' -exec rm {} +",
    ];
    let decide_all = || scripts.iter().for_each(|script| drop(policy.decide(script, &context)));
    decide_all();
    assert_eq!(allocation_counter::measure(decide_all).count_total, 0);
    assert_eq!(
        allocation_counter::measure(|| drop(policy.lookup(&["cargo", "test"]))).count_total,
        0
    );
}

#[test]
fn loading_takes_little_memory_beyond_the_artifact() {
    let rules =
        "[prefix_rule([\"tool%d\" % (n // 10), \"task%d\" % n], \"prompt\") for n in range(10000)]";
    let artifact = seal(&policy(rules), Release::default());
    let loading =
        allocation_counter::measure(|| drop(Policy::load_unsigned(artifact.clone()).unwrap()));
    assert!(
        loading.bytes_max < artifact.len() as u64 * 11 / 10 && loading.count_total < 100,
        "{loading:?}"
    );
}

#[test]
fn alternatives_cost_their_sum_and_not_their_product() {
    let size = |rules: &str| seal(&policy(rules), Release::default()).len();
    for (word, decision) in [("w", "allow"), ("w", "forbidden"), ("--w", "forbidden")] {
        let rules = format!(
            "prefix_rule([[\"{word}%d_%d\" % (p, a) for a in range(20)] for p in range(12)], \"{decision}\")"
        );
        assert!(size(&rules) < size("") + 30_000, "{rules}");
        let argv: Vec<_> =
            (0..12).map(|position| format!("{word}{position}_{}", position + 3)).collect();
        assert_eq!(policy(&rules).decide_argv(&argv, &context()).decision().name(), decision);
    }
}

#[test]
fn a_long_plain_script_is_followed_to_its_end() {
    let (policy, context) = (policy(TEAM), context());
    let lines = [
        "ls;",
        "ls |",
        "x=a; ls $x &&",
        "cd a && ls; cd /home/me/ws\n",
        "echo \"$(ls)\" > a\n",
        "cat <<E\na\nE\n",
        "for f in a b c; do ls $f; done\n",
    ];
    for line in lines {
        let script = line.repeat((1 << 20) / line.len()) + "git push -f";
        let verdict = policy.decide(&script, &context);
        assert_eq!(verdict.decision(), Decision::Forbidden, "{line}");
        assert!(
            !verdict.segments().any(|segment| matches!(segment.kind(), SegmentKind::Unreadable(_))),
            "{line}"
        );
    }
}

#[test]
fn a_trap_that_sets_itself_again_is_followed_once() {
    let policy = policy(TEAM);
    assert!(policy.decide("f() { trap f EXIT; alias a=f; }; f", &context()).segments().len() < 20);
}

#[test]
fn a_script_that_multiplies_work_is_cut_off() {
    let (policy, context) = (policy(TEAM), context());
    let calls: String = (0..60).map(|n| format!("f{}() {{ f{n}; f{n}; }};", n + 1)).collect();
    let verdict = policy.decide(&format!("f0() {{ ls; }}; {calls} f60"), &context);
    assert!(
        verdict.human_only()
            && verdict
                .segments()
                .any(|segment| segment.kind() == SegmentKind::Unreadable(Flaw::TooComplex))
    );
    assert_eq!(
        policy.decide(&format!("git{}", " $x".repeat(100_000)), &context).decision(),
        Decision::Prompt
    );
    for opening in [
        "(", "$(", "${a:-", "$((", "{ ", "\"$(", "if ", "env ", "eval ", "[[ ( ", "f() { ",
        "coproc ",
    ] {
        assert_eq!(
            policy.decide(&(opening.repeat(100_000) + "ls"), &context).decision(),
            Decision::Prompt,
            "{opening}"
        );
    }
}
