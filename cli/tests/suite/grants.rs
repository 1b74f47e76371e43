//! A grant spares a prompt, and nothing more.

use serde_json::json;

use crate::scratch::Scratch;

/// Claude Code's answers in `mode` to a read, a build, an edit by tool, two by shell, and a prompt.
fn answers(scratch: &Scratch, mode: &str) -> String {
    let write = scratch.tool("claude", "Write", &json!({ "file_path": "a", "content": "" }));
    let shell = |script| scratch.before("claude", script);
    let payloads = [
        shell("ls"),
        shell("cargo test"),
        write,
        shell("sed -i s/a/b/ a"),
        shell("cargo fmt"),
        shell("git push"),
    ];
    let answer = |mut payload: serde_json::Value| {
        payload["permission_mode"] = mode.into();
        scratch.hook("claude", &payload).decision()
    };
    payloads.map(answer).join(" ")
}

#[test]
fn the_hosts_mode_limits_what_is_granted() {
    let scratch = Scratch::new();
    for (mode, expected) in [
        ("acceptEdits", "allow allow allow allow allow ask"),
        ("default", "allow allow - - - ask"),
        ("plan", "allow - - - - ask"),
        ("auto", "- - - - - ask"),
        ("dontAsk", "- - - - - deny"),
        ("aModeToCome", "- - - - - deny"),
    ] {
        assert_eq!(answers(&scratch, mode), expected, "{mode}");
    }
}

#[test]
fn one_setting_restores_wider_grants() {
    let scratch = Scratch::new();
    assert_eq!(scratch.answer("copilot", "touch a"), "-");
    scratch.write("../.config/execgate/config.toml", "hooks.only_allow_list = true");
    for mode in ["default", "auto", "dontAsk"] {
        assert_eq!(answers(&scratch, mode), "allow allow allow allow allow ask", "{mode}");
    }
    assert_eq!(scratch.answer("copilot", "touch a"), "allow");
}

#[test]
fn the_hosts_own_rules_hold_for_files_that_a_command_does_not_name() {
    let scripts = ["cargo fmt", "ruff format a", "git grep x", "git diff --no-index . src", "ls"];
    for (entry, expected) in [
        ("WebFetch", "allow allow allow allow allow"),
        ("Edit(./a)", "- - allow allow allow"),
        ("Read(./secret.txt)", "allow allow - - allow"),
        ("B*", "- - - - -"),
        ("*", "- - - - -"),
    ] {
        let scratch = Scratch::new();
        let settings = json!({ "permissions": { "deny": [entry] } });
        scratch.write(".claude/settings.json", settings.to_string());
        scratch.commit(&[("secret.txt", "x\n")]);
        let answers = scripts.map(|script| scratch.answer("claude", script));
        assert_eq!(answers.join(" "), expected, "{entry}");
    }
}

#[test]
fn a_wildcard_lists_its_folder_in_an_array_too() {
    let scratch = Scratch::new();
    let rule = r#"path_rule(["/srv/private/**"], decision = "forbidden")"#;
    scratch.write("../.config/execgate/rules/a.rules", rule);
    assert_eq!(scratch.answer("claude", r#"a=(/srv/private/*); echo "${a[@]}""#), "deny");
}

#[test]
fn the_hosts_own_rules_keep_back_a_grant_in_any_spelling() {
    let scripts =
        ["git -C . commit -m a", "for f in secret.txt; do cat $f; done", "echo > docs/a", "ls"];
    let permissions = json!({ "permissions": {
        "deny": ["Bash(git commit *)", "Read(./secret.txt)", "mcp__a"], "ask": ["Edit(docs/**)"],
    }});
    for file in ["../.claude/settings.json", ".claude/settings.json", ".claude/settings.local.json"]
    {
        let scratch = Scratch::new();
        let answers = || scripts.map(|script| scratch.answer("claude", script)).join(" ");
        assert_eq!(answers(), "allow allow allow allow");
        scratch.write(file, format!("\u{feff}{permissions}"));
        assert_eq!(answers(), "- - - allow", "{file}");
        for unknown in
            ["{", r#"{"permissions": {"deny": "Bash"}}"#, r#"{"permissions": {"deny": ["Bash"]}}"#]
        {
            scratch.write(file, unknown);
            assert_eq!(answers(), "- - - -", "{unknown}");
        }
        assert_eq!(scratch.answer("claude", "reboot"), "deny");
    }
}
