use execgate_runtime::{Bearing, Decision, Effect, Protocol, Shortfall, Stack};
use execgate_testkit::{context, policy};

#[test]
fn a_prompt_is_human_only_if_it_may_stand_for_more() {
    let policy = policy(
        r#"
prefix_rule(["a", "x"], "prompt")
prefix_rule(["b", "x"], "prompt", human_only = True)
prefix_rule(["c", "x"], "forbidden")
"#,
    );
    for (script, expected) in [
        ("a x", false),
        ("a $v", false),
        ("b x", true),
        ("b $v", true),
        ("c $v", true),
        ("$v", true),
        ("a x; b x", true),
    ] {
        let verdict = policy.decide(script, &context());
        assert_eq!(
            (verdict.decision(), verdict.human_only()),
            (Decision::Prompt, expected),
            "{script}"
        );
    }
}

#[test]
fn the_effect_is_the_greatest_of_the_segments() {
    let policy =
        policy("prefix_rule([[\"ls\", \"sort\"]], effect = \"read\")\nprefix_rule([\"make\"])");
    let cases = [
        ("timeout 5 ls 2>/dev/null", Effect::Read),
        ("ls > a", Effect::Write),
        ("sort -o a", Effect::Write),
        ("ls; make", Effect::Run),
        ("other", Effect::Run),
    ];
    for (script, effect) in cases {
        assert_eq!(policy.decide(script, &context()).effect(), effect, "{script}");
    }
}

#[test]
fn a_near_miss_says_why() {
    let policy = policy(
        r#"
prefix_rule(["git", "log"], unless = ["--output"])
prefix_rule(["a"], only = ["-x"])
prefix_rule(["b"], containing = ["-x"])
prefix_rule(["c"], max_operands = 0)
prefix_rule(["d"], effect = "write")
"#,
    );
    let cases = [
        ("./git log", Shortfall::ProgramPath, Some("./git")),
        ("A=1 git log", Shortfall::Variable, Some("A=1")),
        ("git -c a=b log", Shortfall::GlobalOption, Some("-c")),
        ("git log --output=a", Shortfall::Excepted, Some("--output=a")),
        ("git log \"--o$x\"", Shortfall::MaybeExcepted, Some("--o…")),
        ("a -y", Shortfall::NotListed, Some("-y")),
        ("b", Shortfall::Missing, None),
        ("c x", Shortfall::TooManyOperands, None),
        ("cd / && d", Shortfall::OutsideWorkspace, None),
    ];
    for (script, shortfall, word) in cases {
        let findings = policy.decide(script, &context()).segments().last().unwrap().findings();
        assert_eq!(
            findings[0].bearing,
            Bearing::Missed(shortfall, word.map(str::to_owned)),
            "{script}"
        );
    }
}

#[test]
fn layers_merge_per_segment_and_none_loosens_another() {
    let system = "prefix_rule([\"ls\"])\nprefix_rule([\"tool\", \"wipe\"], \"forbidden\")\nlauncher(\"wrap\")\nhost_executable(\"ls\", [\"/bin/ls\"])";
    let project = r#"
prefix_rule([["tool", "wrap", "ls"]])
program("tool", options = {"-x": "text harmless"})
host_executable("ls", ["/tmp/ls"])
variables(harmless = ["PATH"])
"#;
    let cases = [
        ("ls | tool", Decision::Allow),
        ("tool -x wipe", Decision::Forbidden),
        ("wrap tool wipe", Decision::Forbidden),
        ("/tmp/ls", Decision::Unmatched),
        ("PATH=. ls", Decision::Unmatched),
    ];
    for stack in [
        Stack::new([policy(system), policy(project)]),
        Stack::new([policy(project), policy(system)]),
    ] {
        for (script, decision) in cases {
            assert_eq!(stack.decide(script, &context()).decision(), decision, "{script}");
        }
    }
}

#[test]
fn network_rules_merge_strictest_wins() {
    let policy = policy(
        r#"
network_rule("A.example.:443", "https", "deny")
network_rule("a.example", "https", "allow")
network_rule("b.example", "https_connect", "allow")
"#,
    );
    let cases = [
        ("a.example", Protocol::Https, Decision::Forbidden),
        ("a.example:80", Protocol::Http, Decision::Forbidden),
        ("B.example", Protocol::Https, Decision::Allow),
        ("b.example", Protocol::Http, Decision::Unmatched),
        ("x.b.example", Protocol::Https, Decision::Unmatched),
        ("a.example/x", Protocol::Https, Decision::Prompt),
    ];
    for (host, protocol, decision) in cases {
        assert_eq!(policy.decide_network(host, protocol).0, decision, "{host}");
    }
}

#[test]
fn a_heredoc_left_open_inside_a_word_that_is_not_expanded_is_unreadable() {
    let policy = policy("prefix_rule([\"cat\"])\nprefix_rule([\"rm\"], \"forbidden\")");
    let word = "$(cat a b c <<A <<B)";
    for script in [
        format!("cat <<{word}\nx\n"),
        "cat <<-l'A' <<$([[K <<-l'A' <<$([[K)[ls) `ls` ${x:-y}\nB".to_owned(),
        format!("for {word} in a\ndo cat; done"),
        format!("function {word} {{ cat; }}\nx"),
        format!("{word}() {{ cat; }}\nx"),
    ] {
        assert_eq!(policy.decide(&script, &context()).decision(), Decision::Prompt, "{script}");
    }
}
