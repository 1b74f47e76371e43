//! What an agent has seen and made, and where its host lets it work.

#![cfg(unix)]

use std::fs;

use serde_json::{Value, json};

use crate::{
    files::{TOKEN, project},
    hooks::HOSTS,
    live::Expect,
    scratch::Scratch,
};

impl Scratch {
    /// Calls the hook before and after `effect`, which stands for the tool.
    #[track_caller]
    fn around(&self, host: &str, mut payload: Value, effect: &str) {
        assert_ne!(self.hook(host, &payload).decision(), "deny", "{payload}");
        self.sh(effect);
        match host {
            "copilot" => payload["toolResult"] = json!({ "resultType": "success" }),
            "gemini" => payload["hook_event_name"] = "AfterTool".into(),
            _ => payload["hook_event_name"] = "PostToolUse".into(),
        }
        assert_eq!(self.hook(host, &payload).decision(), "-");
    }

    #[track_caller]
    fn does(&self, host: &str, script: &str) {
        self.around(host, self.before(host, script), script);
    }

    fn stops(&self, host: &str, script: &str) -> bool {
        matches!(&self.answer(host, script)[..], "ask" | "deny")
    }
}

#[test]
fn a_hook_sends_back_what_the_agent_can_mend() {
    for host in HOSTS {
        let scratch = project();
        for (script, advice) in [
            ("echo x > notes.md", "Read it first"),
            ("grep -r PORT .", "--exclude=.env"),
            ("sort a.py > a.py", "rename"),
        ] {
            let run = scratch.hook(host, &scratch.before(host, script));
            assert!(run.decision() == "deny" && run.stdout.contains(advice), "{run:?}");
        }
        scratch.does(host, "cat notes.md | wc -l; grep my notes.md; cat notes.md > /dev/null");
        assert!(scratch.stops(host, "echo x > notes.md"));
        scratch.does(host, "cat notes.md");
        assert!(!scratch.stops(host, "echo x > notes.md") && scratch.stops(host, "rm notes.md"));
        scratch.write("notes.md", "my only cop!\n");
        assert!(scratch.stops(host, "echo x > notes.md"));
    }
}

#[test]
fn an_agent_may_delete_what_it_has_made() {
    let scratch = project();
    let tool = |name, input| scratch.tool("claude", name, &input);
    scratch.around(
        "claude",
        tool("Write", json!({ "file_path": "t.toml", "content": TOKEN })),
        "echo a > t.toml",
    );
    let edit = tool("Edit", json!({ "file_path": "t.toml", "old_string": "a", "new_string": "b" }));
    scratch.around("claude", edit, &format!("echo '{TOKEN}' > t.toml"));
    scratch.does(
        "claude",
        "cp -r src copy && mkdir kept && mv notes.md kept && echo 1 > one && mv one two",
    );
    let answers = ["cat t.toml", "rm t.toml two", "rm -r copy", "rm -r kept"]
        .map(|it| scratch.answer("claude", it));
    assert_eq!(answers, ["allow", "allow", "allow", "ask"]);
    assert!(scratch.stops("codex", "rm t.toml"));
    scratch.write("copy/mine", "the user's");
    assert!(scratch.stops("claude", "rm -r copy"));

    let mut failing = scratch.before("claude", "pytest > log");
    scratch.hook("claude", &failing).exits(0);
    scratch.write("log", "1 failed");
    failing["hook_event_name"] = "PostToolUseFailure".into();
    scratch.hook("claude", &failing).exits(0);
    assert!(!scratch.stops("claude", "rm log"));

    for file in fs::read_dir(scratch.home().join(".local/state/execgate/sessions")).unwrap() {
        let path = file.unwrap().path();
        if path.extension().is_some_and(|it| it == "notes") {
            fs::write(path, b"\xff{ damaged").unwrap();
        }
    }
    assert_eq!(scratch.answer("claude", "rm log"), "ask");
}

#[test]
fn a_file_tool_replaces_only_what_has_been_seen() {
    let scratch = project();
    let write = scratch.tool("claude", "Write", &json!({ "file_path": "b.py", "content": "" }));
    let excerpt = json!({ "file_path": "b.py", "limit": 1 });
    scratch.around("claude", scratch.tool("claude", "Read", &excerpt), ":");
    scratch.does("claude", "false && cat b.py; if false; then cat b.py; fi");
    assert_eq!(scratch.hook("claude", &write).decision(), "deny");
    scratch.around("claude", scratch.tool("claude", "Read", &json!({ "file_path": "b.py" })), ":");
    assert_eq!(scratch.hook("claude", &write).decision(), "allow");
    let patch = |name| json!({ "command": format!("*** Begin Patch\n*** Delete File: {name}\n*** End Patch") });
    let deletes = |name| {
        scratch.hook("codex", &scratch.tool("codex", "apply_patch", &patch(name))).decision()
    };
    assert_eq!(["a.py", "b.py"].map(deletes), ["-", "deny"]);
}

#[test]
fn a_session_keeps_the_same_notes() {
    let scratch = project();
    let mut live = scratch.session("approval = 'on-request'\nlayers.read_before_edit = false", &[]);
    live.shell("grep -r PORT .").is("repair", "--exclude");
    live.request(json!({ "tool": "grep", "pattern": "PORT", "no_ignore": true }))
        .is("repair", ".env");
    live.request(json!({ "tool": "grep", "pattern": "PORT" })).is("proceed", "");
    live.shell("echo x > notes.md").is("repair", "Read it first");
    live.read("notes.md");
    live.shell("echo x > notes.md; ls > /tmp/no-such-listing").is("proceed", "");
    let made = live.shell("ls > made").is("proceed", "");
    scratch.write("made", "a.py");
    live.finish(&made, true);
    live.shell("rm made").is("proceed", "");
    live.shell("rm notes.md").is("approval_required", "");
}

#[test]
fn a_hosts_own_folders_are_at_hand() {
    let scratch = project();
    scratch.write(
        "../.claude/settings.json",
        r#"{"permissions": {"additionalDirectories": ["../docs", "~"]}}"#,
    );
    let session = scratch.before("copilot", "")["sessionId"].as_str().unwrap().to_owned();
    let project = scratch
        .home()
        .join("ws")
        .to_str()
        .unwrap()
        .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    for (host, file, stops) in [
        ("claude", "~/.claude/plans/a.md".to_owned(), false),
        ("claude", format!("~/.claude/projects/{project}/memory/MEMORY.md"), false),
        ("claude", "~/.claude/projects/another/memory/MEMORY.md".to_owned(), true),
        ("claude", "~/docs/a.md".to_owned(), false),
        ("claude", "~/a.md".to_owned(), true),
        ("codex", "~/docs/a.md".to_owned(), true),
        ("copilot", format!("~/.copilot/session-state/{session}/plan.md"), false),
        ("copilot", format!("~/.copilot/session-state/{session}/events.jsonl"), true),
    ] {
        assert_eq!(scratch.stops(host, &format!("echo x > {file}")), stops, "{host} {file}");
    }
    // Claude Code runs a script where `set -e` has no effect.
    let script = "set -e; cd nowhere; touch ../x";
    assert!(scratch.stops("claude", script) && !scratch.stops("copilot", script));
}
