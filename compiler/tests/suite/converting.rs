use execgate_compiler::{
    Source, compile,
    convert::{Conversion, Exported, export_codex, import_claude, import_gemini, quote},
};
use execgate_runtime::Decision::{self, Allow, Forbidden, Prompt, Unmatched};
use execgate_testkit::{context, policy};

#[track_caller]
fn check(conversion: &Conversion, cases: &[(&str, Decision)], omitted: &[&str]) {
    let policy = policy(&conversion.text);
    for &(script, decision) in cases {
        assert_eq!(
            policy.decide(script, &context()).decision(),
            decision,
            "{script}\n{}",
            conversion.text
        );
    }
    assert_eq!(conversion.omissions.len(), omitted.len(), "{:#?}", conversion.omissions);
    for subject in omitted {
        assert!(
            conversion
                .omissions
                .iter()
                .any(|line| line.contains(subject) && conversion.text.contains(line)),
            "{subject}"
        );
    }
}

#[test]
fn claude_permissions() {
    let settings = r#"{"permissions": {"defaultMode": "plan",
        "allow": ["Bash(git log:*)", "Bash(npm test)", "Bash(cat *)", "Bash(make build*)", "Bash", "Bash(a && b)", "Edit(docs/**)", "mcp__x\n\")"],
        "ask": ["Bash(git * push *)", "Bash(pip*)"],
        "deny": ["Bash(rm -rf:*)", "Read(.env*)", "Read(~/.ssh/**)", "Edit(/gen/**)", "WebFetch(domain:a.example)", "Bash(curl * | sh)"]}}"#;
    let cases = [
        ("git log -3", Allow),
        ("npm test", Allow),
        ("npm test -- x", Unmatched),
        ("make build-all", Allow),
        ("make deploy", Unmatched),
        ("a", Unmatched),
        ("git -C a push x", Prompt),
        ("pip3 install a", Prompt),
        ("curl a", Prompt),
        ("rm -fr a", Forbidden),
        ("cat a/.env.local", Forbidden),
        ("cat ~/.ssh/id", Forbidden),
        ("> gen/a", Forbidden),
        ("> docs/a", Allow),
    ];
    check(
        &import_claude(settings).unwrap(),
        &cases,
        &["defaultMode", "allow Bash:", "a && b", "mcp__x", "curl * | sh"],
    );
    let piped = r#"{"permissions": {"allow": ["Bash(git:*)", "Bash(echo:*)"], "deny": ["Bash(* | git *)"]}}"#;
    check(
        &import_claude(piped).unwrap(),
        &[("echo a | git apply", Prompt)],
        &["* | git *", "allow git: has no effect"],
    );
    assert!(
        import_claude("{}").is_err()
            && import_claude(r#"{"permissions": {"deny": "Bash"}}"#).is_err()
    );
}

#[test]
fn gemini_policies() {
    let rule = |fields: &str, decision: &str, priority: u32| {
        format!(
            "[[rule]]\ntoolName = \"run_shell_command\"\n{fields}\ndecision = \"{decision}\"\npriority = {priority}\n"
        )
    };
    let rules = [
        rule("commandPrefix = [\"git \", \"ls\"]", "allow", 100),
        rule("commandRegex = \"git (push|commit)\"", "ask_user", 200),
        rule("commandRegex = \"rm -[a-z]+\"\ndeny_message = \"No.\"", "deny", 200),
        rule("commandRegex = \"npm .*test\"", "allow", 100),
        rule("commandPrefix = \"make\"\nmodes = [\"yolo\"]", "allow", 100),
        rule("", "deny", 1),
    ];
    let cases = [
        ("git status", Allow),
        ("git commit", Prompt),
        ("rm -r a", Forbidden),
        ("npm test", Forbidden),
        ("make", Forbidden),
    ];
    check(
        &import_gemini(&rules.concat()).unwrap(),
        &cases,
        &["rm -[a-z]+", "npm .*test", "(make)"],
    );
    let within_word = rule("commandPrefix = \"cat\"", "allow", 1)
        + &rule("commandRegex = \"cat /etc/.*\"", "deny", 2)
        + &rule("commandRegex = \"git log .*\"", "allow", 1);
    check(
        &import_gemini(&within_word).unwrap(),
        &[
            ("cat /etc/hosts", Forbidden),
            ("cat a", Allow),
            ("git log", Unmatched),
            ("git log -3", Allow),
        ],
        &[],
    );
    let overruled = rules[0].clone() + &rule("argsPattern = \"secret\"", "deny", 500);
    check(
        &import_gemini(&overruled).unwrap(),
        &[("ls secret", Unmatched)],
        &["secret", "(git , ls)"],
    );
}

#[test]
fn export_keeps_only_allows_that_hold_for_any_arguments() {
    let rules = r#"
prefix_rule([["ls", "cat", "env"]], effect = "read")
prefix_rule(["git", ["status", "push"]], effect = "read")
prefix_rule(["git", "push", "--force"], "forbidden", justification = "a \"b\"\n")
prefix_rule(["rg"], effect = "read", unless = ["--pre"])
prefix_rule(["make"], effect = "run")
path_rule([".env"], "read", "forbidden")
"#;
    let compiled = compile(&[Source::text("a.rules", rules)]).unwrap();
    let exported = export_codex(&compiled, Exported::ReadAllows);
    let native = policy(&exported.text);
    let cases = [
        ("ls", Allow),
        ("/bin/ls", Allow),
        ("./ls", Unmatched),
        ("git status", Unmatched),
        ("git push --force", Forbidden),
        ("git push a --force", Unmatched),
        ("cat .env", Unmatched),
        ("env a", Unmatched),
        ("rg a", Unmatched),
        ("make", Unmatched),
    ];
    for (command, decision) in cases {
        assert_eq!(
            native.lookup_resolving(&command.split(' ').collect::<Vec<_>>(), &context()).decision(),
            decision,
            "{command}"
        );
    }
    assert_eq!(exported.omissions.len(), 6, "{:#?}", exported.omissions);
    assert_eq!(
        policy(&export_codex(&compiled, Exported::AllAllows).text).lookup(&["make"]).decision(),
        Allow
    );
}

#[test]
fn any_text_survives_quoting() {
    let text = "a\"\\\n\r\t\0\x1b\u{7f}\u{85}\u{202e}é😀')";
    assert_eq!(
        policy(&format!("prefix_rule([{}])", quote(text))).lookup(&[text]).decision(),
        Allow
    );
    assert!(!quote(text).contains(char::is_control));
}
