//! Ordinary scripts stay within every limit, and reaching one never yields an allow.

use execgate_runtime::{Context, Decision, Policy, Profile, Shell};
use execgate_testkit::{context, policy};

fn standard(script: &str) -> Decision {
    Policy::builtin(Profile::Standard).unwrap().decide(script, &context()).decision()
}

#[test]
fn thousands_of_variables_and_functions_are_followed() {
    let lines = |line: fn(usize) -> String| (0..5000).map(line).collect::<String>();
    let definitions =
        lines(|n| format!("readonly c{n}=c; v{n}=d{n}; f{n}() {{ mkdir -p \"$1/$v{n}\"; }}\n"));
    let calls = lines(|n| format!("if true; then f{n} \"$OUT\"; fi\n"));
    let script = format!("OUT=build\n{definitions}{calls}");
    assert_eq!(standard(&(script.clone() + "mkdir -p \"$OUT/p0\"")), Decision::Allow);
    assert_eq!(standard(&format!("far=..\n{script}mkdir \"$far/a\"")), Decision::Prompt);
}

#[test]
fn nested_loops_are_followed_item_by_item() {
    let items = |start: &str| (0..100).map(|n| format!("{start}{n} ")).collect::<String>();
    let script = |last: &str| {
        let (outer, inner) = (items("a"), items("b"));
        format!(
            "for i in {outer}; do for j in {inner}{last}; do mkdir -p \"out/$i/$j\"; done; done"
        )
    };
    assert_eq!(standard(&script("")), Decision::Allow);
    assert_eq!(standard(&script("../../.claude/hooks")), Decision::Forbidden);
    assert_eq!(
        standard("for i in {1..100}; do for j in {1..100}; do touch f$i-$j; done; done"),
        Decision::Allow
    );
}

#[test]
fn a_ban_holds_past_long_clusters_and_many_assignments() {
    let assignments = "NO_COLOR=1 ".repeat(40);
    let pattern = assignments.split_whitespace().chain(["tool"]).collect::<Vec<_>>();
    let policy = policy(&format!(
        "prefix_rule(['tool'])\nprefix_rule({pattern:?}, 'forbidden')\nprefix_rule(['tool', '-o=/a'], 'forbidden')"
    ));
    for script in [assignments.clone() + "tool", format!("tool -{}o/a", "v".repeat(40))] {
        assert!(policy.decide(&script, &context()).decision().restricts(), "{script}");
    }
}

#[cfg(unix)]
#[test]
fn a_link_counts_among_more_files_than_are_looked_at() {
    let folder = tempfile::tempdir().unwrap();
    let policy = policy("prefix_rule(['cat'])\npath_rule(['/**/id_rsa'], 'read', 'forbidden')");
    let context = Context::new(folder.path()).unwrap().with_read_links();
    let decide = || policy.decide("cat *.txt", &context).decision();
    (0..49_990).for_each(|n| drop(std::fs::File::create(folder.path().join(format!("{n}.txt")))));
    assert_eq!(decide(), Decision::Allow);
    std::os::unix::fs::symlink("/keys/id_rsa", folder.path().join("key.txt")).unwrap();
    assert_eq!(decide(), Decision::Forbidden);
    (0..20).for_each(|n| drop(std::fs::File::create(folder.path().join(format!("more{n}.txt")))));
    assert_eq!(decide(), Decision::Prompt);
}

#[test]
fn where_the_shell_may_be_zsh_the_stricter_reading_holds() {
    let (policy, zsh) =
        (Policy::builtin(Profile::Standard).unwrap(), context().with_shell(Shell::Zsh));
    for script in [
        "echo x >! ../a",
        "x=.env; cat $=x",
        "printf '%d' 'PWD[$(touch m)]'",
        "NULLCMD=sh; <<<'touch m'",
    ] {
        assert_eq!(standard(script), Decision::Allow, "{script}");
        assert_eq!(policy.decide(script, &zsh).decision(), Decision::Prompt, "{script}");
    }
    assert_eq!(policy.decide("x='-rf /'; rm $x", &zsh).decision(), Decision::Forbidden);
    assert_eq!(policy.decide("tool() { :; }; exec tool", &zsh).decision(), Decision::Unmatched);
}
