use crate::scratch::{Run, Scratch};

fn compile(rules: impl AsRef<[u8]>) -> Run {
    let scratch = Scratch::new();
    scratch.write("p.rules", rules);
    scratch.line("check -r p.rules ls")
}

#[test]
fn files_work_as_people_save_them() {
    let rules = "# é\nprefix_rule(\n    [\"ls\"],\n    \"forbidden\",\n)";
    let marked = format!("\u{feff}{}", rules.replace('\n', "\r\n"));
    let utf16 =
        |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    for bytes in [marked.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        compile(bytes).exits(1);
    }
    compile("").exits(4);
    compile("prefix_rule(\n\t[\"ls\"])").fails_with(&["tab", "p.rules:2:1"]);
    compile(b"# ok\n# caf\xe9\n").fails_with(&["p.rules", "line 2", "UTF-8"]);
    compile(b"x\0=\0y\0").fails_with(&["UTF-16"]);
    compile("# a comment\rprefix_rule([\"ls\"], \"forbidden\")\r").fails_with(&["carriage return"]);
    compile("prefix_rule([“ls”])").fails_with(&["straight quotes"]);
}

#[test]
fn every_error_is_reported_with_its_source_and_help() {
    let rules = r#"prefix_rule(["a"], decision = "deny")
prefix_rule(["git", "push"], match = ["git push", "git pull"])
prefix_rule(["b"], justifcation = "x")
"#;
    let expected = r#"error: invalid decision "deny"
 --> p.rules:1:31
  |
1 | prefix_rule(["a"], decision = "deny")
  |                               ^^^^^^
  = help: did you mean "forbidden"?

error: the `match` example `git pull` does not match its rule
 --> p.rules:2:51
  |
2 | prefix_rule(["git", "push"], match = ["git push", "git pull"])
  |                                                   ^^^^^^^^^^
  = help: examples are tests, not filters: they do not change what a rule matches; correct the example, or widen `pattern`

error: `prefix_rule` has no parameter `justifcation`
 --> p.rules:3:35
  |
3 | prefix_rule(["b"], justifcation = "x")
  |                                   ^^^
  = help: did you mean "justification"?
"#;
    assert_eq!(compile(rules).exits(2).stderr, expected);
}

#[test]
fn mistakes_in_rules_name_their_cause() {
    let cases = [
        (r#"prefix_rule("git push")"#, "each word by itself"),
        (r#"prefix_rule(["a", []])"#, "cannot be empty"),
        (r#"prefix_rule([regex("(")])"#, "unclosed group"),
        (r#"prefix_rule([glob("[a")])"#, "never closed"),
        (r#"prefix_rule([regex("[ab]*a[ab]{30}")])"#, "size limit"),
        (r#"prefix_rule(["a"], effect = "raed")"#, "did you mean \"read\""),
        (r#"path_rule(["../a"], "read", "prompt")"#, "`..`"),
        (r#"program("git", flags = "-C")"#, "already declared differently"),
        (r#"expect("ls", "allow")"#, "but it is unmatched"),
        (r#"network_rule("https://a.com", "https", "deny")"#, "without scheme"),
        (r#"fail("mine")"#, "mine"),
    ];
    for (rules, cause) in cases {
        compile(rules).fails_with(&["p.rules:1", cause]);
    }
}

#[test]
fn deep_nesting_is_refused() {
    let cases = [
        format!("x = {}{}", "[".repeat(50_000), "]".repeat(50_000)),
        format!("x = 1{}", " + 1".repeat(200_000)),
        format!("x = {}1", "-".repeat(200_000)),
        format!("x = {}1", "lambda a, b: ".repeat(50_000)),
        format!("x = f\"{{{}1{}}}\"", "(".repeat(50_000), ")".repeat(50_000)),
        format!("if False:\n    pass\n{}", "elif False:\n    pass\n".repeat(50_000)),
    ];
    for rules in cases {
        compile(rules).fails_with(&["p.rules", "limit of 5000 levels"]);
    }
    compile(format!(
        "x = {}{}\ny = 1{}",
        "[".repeat(3_000),
        "]".repeat(3_000),
        " + 1".repeat(3_000)
    ))
    .exits(4);
}

/// By the limit on steps, or on a busy machine by the one on time.
#[test]
fn endless_work_is_refused() {
    compile("for a in range(2000000000):\n    for b in range(2000000000):\n        pass\n")
        .fails_with(&["p.rules", "limit of"]);
}

#[test]
fn huge_values_are_refused() {
    let cases = [
        "x = \"a\" * 1000000000",
        "x = (\"a\" * 1000000).replace(\"a\", \"a\" * 1000000)",
        "x = \"a\"\nfor i in range(60):\n    x += x",
        "x = [0] * 2000000000",
    ];
    for rules in cases {
        compile(rules).fails_with(&["p.rules", "limit"]);
    }
}

#[test]
fn a_script_past_a_limit_is_unreadable() {
    let scratch = Scratch::new();
    scratch.write(
        "p.rules",
        "prefix_rule([[\"ls\", \"echo\"]])\nprefix_rule([\"rm\"], \"forbidden\")",
    );
    let nested = |depth| format!("{}ls{}", "echo $(".repeat(depth), ")".repeat(depth));
    let cases = [
        (nested(100), "allow", ""),
        (nested(50_000), "prompt", "limit of 200 levels"),
        (format!("ls {}", "a".repeat(2 << 20)), "allow", ""),
        (format!("ls {}", "a".repeat(9 << 20)), "prompt", "size limit of 8 MiB"),
    ];
    for (script, decision, reason) in cases {
        let run = scratch
            .pipe("check -r p.rules --batch", serde_json::json!({ "cmd": script }).to_string())
            .exits(0);
        assert!(
            run.json()["decision"] == decision && run.stdout.contains(reason),
            "{}",
            &run.stdout[..200]
        );
    }
}
