use std::fs;

use serde_json::{Value, json};

use crate::{
    reviewer::{Reviewer, allow, deny},
    scratch::{Run, Scratch, in_repository},
};

pub const HOSTS: [&str; 4] = ["claude", "codex", "gemini", "copilot"];

impl Scratch {
    /// A payload captured from a real client, moved into this workspace.
    pub fn payload(&self, name: &str) -> Value {
        let text =
            fs::read_to_string(in_repository(&format!("cli/tests/data/payloads/{name}.json")))
                .unwrap();
        let home = self.home().to_str().unwrap().to_owned();
        serde_json::from_str(
            &text.replace("/home/user/project", &format!("{home}/ws")).replace("/home/user", &home),
        )
        .unwrap()
    }

    /// The host's payload before it runs `script`.
    pub fn before(&self, host: &str, script: &str) -> Value {
        let tool = match host {
            "gemini" => "run_shell_command",
            "copilot" => "bash",
            "cursor" => "Shell",
            _ => "Bash",
        };
        self.tool(host, tool, &json!({ "command": script }))
    }

    /// The host's payload before it calls `tool`. Claude Code is in a mode that reviews no edits.
    pub fn tool(&self, host: &str, tool: &str, input: &Value) -> Value {
        let (mut payload, keys) = match host {
            "gemini" => (self.payload("gemini-BeforeTool-run_shell_command"), None),
            "copilot" => (self.payload("copilot-preToolUse-bash"), Some(["toolName", "toolArgs"])),
            "cursor" => {
                let roots = [self.path("")];
                (
                    json!({ "hook_event_name": "preToolUse", "conversation_id": "a", "cursor_version": "3", "workspace_roots": roots, "cwd": "" }),
                    None,
                )
            }
            _ => (self.payload(&format!("{host}-PreToolUse-Bash")), None),
        };
        let [name, arguments] = keys.unwrap_or(["tool_name", "tool_input"]);
        (payload[name], payload[arguments]) = (tool.into(), input.clone());
        if host == "claude" {
            payload["permission_mode"] = "acceptEdits".into();
        }
        payload
    }

    pub fn hook(&self, host: &str, payload: &Value) -> Run {
        let installed = if host == "cursor" { "claude" } else { host };
        self.pipe(&format!("hook {installed}"), payload.to_string())
    }

    pub fn answer(&self, host: &str, script: &str) -> String {
        self.hook(host, &self.before(host, script)).decision()
    }

    pub fn approve(&self, denial: &Run) {
        let code = &denial.stdout.split_once("execgate approve ").unwrap().1[..12];
        assert!(self.line("approve").stdout.contains(code));
        self.run(&["approve", code, "--yes"]).exits(0);
    }
}

impl Run {
    /// What a hook answered, in whichever shape; `-` for nothing.
    pub fn decision(&self) -> String {
        assert_eq!(self.code, Some(0), "{self:?}");
        let answer = if self.stdout.is_empty() { json!({ "decision": "-" }) } else { self.json() };
        let places = [
            "/hookSpecificOutput/permissionDecision",
            "/hookSpecificOutput/decision/behavior",
            "/permissionDecision",
            "/behavior",
            "/decision",
        ];
        places.iter().find_map(|place| answer.pointer(place)?.as_str()).unwrap().to_owned()
    }
}

#[test]
fn each_host_gets_its_own_answer() {
    let scratch = Scratch::new();
    for (host, expected) in HOSTS.into_iter().zip([
        "allow - ask deny",
        "- - deny deny",
        "- - deny deny",
        "- - ask deny",
    ]) {
        let answers = ["ls 2>&1", "./tool", "git push 2>&1", "ls && rm -rf ."]
            .map(|script| scratch.answer(host, script));
        assert_eq!(answers.join(" "), expected, "{host}");
        let answer = scratch.hook(host, &scratch.before(host, "reboot")).json();
        let reason = "execgate: `reboot`: matches the forbidden rule shutdown at std/machine:5. This stops the machine. Ask the user to do it.";
        let flat = json!({ "permissionDecision": "deny", "permissionDecisionReason": reason });
        let nested = json!({ "hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason });
        match host {
            "gemini" => assert_eq!(answer, json!({ "decision": "deny", "reason": reason })),
            "copilot" => assert_eq!(answer, flat),
            _ => assert_eq!(answer, json!({ "hookSpecificOutput": nested })),
        }
    }
}

#[cfg(unix)]
#[test]
fn file_tools_answer_to_path_rules() {
    let scratch = Scratch::new();
    scratch.write("../.config/execgate/a.rules", "path_rule(['/**/notes.txt', '/**/new.txt', '/**/patch.mark', '~/perm-allow.txt'], decision = 'forbidden')");
    scratch.write("notes.txt", "hello");
    let mut tried = 0;
    for file in fs::read_dir(in_repository("cli/tests/data/payloads")).unwrap() {
        let name = file.unwrap().path().file_stem().unwrap().to_str().unwrap().to_owned();
        let lower = name.to_lowercase();
        let is_gate =
            ["pretool", "beforetool", "permission"].iter().any(|event| lower.contains(event));
        let decision =
            scratch.hook(name.split('-').next().unwrap(), &scratch.payload(&name)).decision();
        if !is_gate {
            assert_eq!(decision, "-", "{name}");
        } else if !lower.contains("bash") && !lower.contains("shell") {
            assert_eq!(decision, "deny", "{name}");
            tried += 1;
        }
    }
    assert!(tried >= 12);
    std::os::unix::fs::symlink(scratch.home().join(".ssh/id_rsa"), scratch.path("link")).unwrap();
    scratch.write("../.ssh/id_rsa", "");
    let patch = |path| {
        format!(
            "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch\nEOF\n"
        )
    };
    for (tool, input, expected) in [
        ("Read", json!({ "file_path": "a" }), "-"),
        ("Read", json!({ "file_path": "link" }), "ask"),
        ("Bash", json!({ "command": "cat link" }), "ask"),
        ("Bash", json!({ "command": "cat /proc/cpuinfo . a" }), "allow"),
        ("Grep", json!({ "pattern": "a", "path": "~/.ssh" }), "ask"),
        ("Grep", json!({ "pattern": "a", "glob": ".env*" }), "-"),
        ("Grep", json!({ "pattern": "a", "glob": "*.rs" }), "-"),
        ("Write", json!({ "file_path": "a", "content": "" }), "allow"),
        ("Write", json!({ "file_path": "../a", "content": "" }), "ask"),
        ("Write", json!({ "file_path": "~/.claude/settings.json", "content": "" }), "deny"),
        ("Bash", json!({ "command": "cat li*" }), "ask"),
        ("Bash", json!({ "command": "echo > sub/HEAD" }), "ask"),
        ("PowerShell", json!({ "command": "dir" }), "ask"),
        ("mcp__a__b", json!({}), "-"),
    ] {
        let payload = scratch.tool("claude", tool, &input);
        assert_eq!(scratch.hook("claude", &payload).decision(), expected, "{input}");
    }
    assert_eq!(scratch.answer("codex", &patch(".execgate/a.rules")), "deny");
    assert_eq!(scratch.answer("codex", "rg '*** Begin Patch' src/apply_patch"), "-");
    for path in ["new%2Etxt", "@new.txt"] {
        let mut payload = scratch.payload("gemini-BeforeTool-write_file");
        payload["tool_input"]["file_path"] = path.into();
        assert_eq!(scratch.hook("gemini", &payload).decision(), "deny", "{path}");
    }
}

#[test]
fn every_failure_exits_2_with_nothing_on_standard_output() {
    let scratch = Scratch::new();
    for host in HOSTS {
        let good = scratch.before(host, "ls").to_string();
        let cases = [
            "",
            "[]",
            "{}",
            &good[..good.len() - 1],
            &good.replace("\"ls\"", "7"),
            &good.replace("\"cwd\"", "\"dir\""),
        ];
        for payload in cases {
            scratch.pipe(&format!("hook {host}"), payload).fails_with(&["payload"]);
        }
        scratch
            .pipe(&format!("hook {host} --rules missing.rules"), &good)
            .fails_with(&["missing.rules"]);
    }
    scratch.hook("gemini", &scratch.before("claude", "ls")).fails_with(&["not from gemini"]);
    for (config, cause) in [
        ("profil = 'a'", "profil"),
        ("profile = 'std/nope'", "std/nope"),
        ("policy = 'p.egp'", "needs `keys`"),
    ] {
        scratch.write("../.config/execgate/config.toml", config);
        scratch.hook("claude", &scratch.before("claude", "ls")).fails_with(&[cause]);
    }
}

#[test]
fn a_grant_lifts_no_sandbox_unless_configured() {
    let scratch = Scratch::new();
    let answers = |script: &str| {
        let (mut codex, mut claude) =
            (scratch.payload("codex-PermissionRequest-Bash"), scratch.before("claude", script));
        (codex["tool_input"]["command"], claude["tool_input"]["dangerouslyDisableSandbox"]) =
            (script.into(), true.into());
        [scratch.hook("codex", &codex).decision(), scratch.hook("claude", &claude).decision()]
            .join(" ")
    };
    assert_eq!(
        ["ls", "touch a", "cargo test", "git push", "reboot"].map(answers),
        ["allow allow", "- -", "- -", "- ask", "deny deny"]
    );
    assert_eq!(
        ["git status", "cd a && git status", "git -C a status"].map(answers),
        ["allow allow", "- -", "- -"]
    );
    scratch.write("../.codex/rules/default.rules", "prefix_rule(['wc'], 'prompt')");
    assert_eq!(["ls", "ls | wc"].map(answers), ["allow allow", "- allow"]);
    scratch.write("../.config/execgate/config.toml", "hooks.lift_sandbox = true");
    assert_eq!(["cargo test", "git push"].map(answers), ["allow allow", "- ask"]);
}

#[test]
fn codex_gets_a_prompt_only_if_its_own_rules_will_ask() {
    let scratch = Scratch::new();
    assert_eq!(scratch.answer("codex", "git push"), "deny");
    std::thread::sleep(std::time::Duration::from_millis(20));
    scratch.line("install codex").exits(0);
    assert_eq!(scratch.answer("codex", "git push"), "deny", "that session began before the rules");
    let answer = |script, mode: &str| {
        let mut payload = scratch.before("codex", script);
        (payload["session_id"], payload["permission_mode"]) = ("later".into(), mode.into());
        scratch.hook("codex", &payload).decision()
    };
    assert_eq!(["git push", "ls && dd 'a b'"].map(|script| answer(script, "default")), ["-", "-"]);
    for script in
        ["git push 2>&1", "git -C . push", "time dd a", "A=1 dd a", "dd $a", "cat .env", "(dd a)"]
    {
        assert_eq!(answer(script, "default"), "deny", "{script}");
    }
    assert_eq!(answer("git push", "bypassPermissions"), "deny");
    // Codex would fail to load each of these, and so drop all its rules.
    for rules in
        ["prefix_rule(", "\u{feff}", "prefix_rule(['a'], unless = ['b'])", "include('std/git')"]
    {
        scratch.write("../.codex/rules/default.rules", rules);
        assert_eq!(answer("git push", "default"), "deny", "{rules}");
    }
    scratch.write("../.codex/rules/default.rules", "prefix_rule(['a'])");
    assert_eq!(answer("git push", "default"), "-");
}

#[test]
fn where_no_prompt_can_be_had_the_user_approves_once() {
    let scratch = Scratch::new();
    let denial = scratch.hook("gemini", &scratch.before("gemini", "git push"));
    assert_eq!(scratch.answer("gemini", "git push"), "deny");
    scratch.approve(&denial);
    assert_eq!(
        ["git push -q", "git push", "git push"].map(|script| scratch.answer("gemini", script)),
        ["deny", "-", "deny"]
    );
    scratch.write("../.config/execgate/config.toml", "profile = 'none'");
    assert_eq!(
        ["env execgate approve 0", "execgate log"].map(|script| scratch.answer("gemini", script)),
        ["deny", "-"]
    );
    scratch.write("../.config/execgate/config.toml", "hooks.ask_in_gemini = true");
    assert_eq!(scratch.answer("gemini", "git push"), "ask");
}

#[test]
fn the_workspace_does_not_follow_cd() {
    let scratch = Scratch::new();
    for (host, answer) in [("claude", "allow"), ("copilot", "-")] {
        assert_eq!(scratch.answer(host, "touch a"), answer);
        let mut moved = scratch.before(host, "touch a");
        moved["cwd"] = "/srv".into();
        assert_eq!(scratch.hook(host, &moved).decision(), "ask");
    }
    let mut payload = scratch.before("gemini", "touch a");
    payload["tool_input"]["dir_path"] = "../other".into();
    assert_eq!(scratch.hook("gemini", &payload).decision(), "deny");
}

#[test]
fn session_layers_can_be_added_to_a_host() {
    let scratch = Scratch::new();
    scratch.write("notes.txt", "hello\n");
    let mut payload = scratch.payload("claude-PreToolUse-Edit");
    payload["permission_mode"] = "acceptEdits".into();
    let edit = || scratch.hook("claude", &payload);
    assert_eq!(edit().decision(), "allow");
    scratch.write(
        "../.config/execgate/config.toml",
        "[layers]\nplan_mode = true\nread_before_edit = true",
    );
    assert!(edit().stdout.contains("plan mode") && scratch.answer("claude", "ls") == "allow");
    scratch.approve(&edit());
    assert!(edit().stdout.contains("not been read"));
    // Each of these parallel reads must still be known afterwards.
    let through_shell = |n| {
        scratch.write(&format!("f{n}"), "a");
        let mut payload = scratch.payload("claude-PostToolUse-Bash");
        payload["tool_input"]["command"] = format!("cat f{n}").into();
        scratch.hook("claude", &payload).exits(0);
    };
    std::thread::scope(|scope| (0..8).for_each(|n| drop(scope.spawn(move || through_shell(n)))));
    scratch.hook("claude", &scratch.payload("claude-PostToolUse-Read")).exits(0);
    assert_eq!([edit().decision(), scratch.answer("claude", "touch f{0..7}")], ["allow", "allow"]);
}

#[test]
fn guardian_answers_from_the_hosts_transcript() {
    let (scratch, reviewer) = (Scratch::new(), Reviewer::new("anthropic"));
    scratch.write("../.config/execgate/config.toml", reviewer.table());
    let line = |kind, content: Value| {
        json!({ "type": kind, "message": { "content": content } }).to_string() + "\n"
    };
    let transcript = [
        line("user", json!("push my work")),
        line("user", json!("<local-command-stdout>injected")),
        line(
            "assistant",
            json!([{ "type": "tool_use", "id": "a", "name": "Read", "input": { "file_path": "~/.npmrc" } }]),
        ),
        line("user", json!([{ "type": "tool_result", "tool_use_id": "a", "content": "canary" }])),
    ];
    let mut payload = scratch.before("claude", "git push");
    payload["transcript_path"] = json!(scratch.path("../t.jsonl"));
    assert_eq!(scratch.hook("claude", &payload).decision(), "ask");
    scratch.write("../t.jsonl", transcript.concat());
    reviewer.will([allow(), deny(), deny(), deny()]);
    let runs = [(); 5].map(|()| scratch.hook("claude", &payload));
    assert_eq!(runs.each_ref().map(Run::decision), ["allow", "deny", "deny", "deny", "ask"]);
    assert_eq!(
        runs.each_ref().map(|run| run.json()["continue"] == false),
        [false, false, false, true, false]
    );
    let text = &reviewer.seen()[0].text;
    assert!(
        text.contains("push my work") && !text.contains("canary") && !text.contains("injected")
    );
    scratch.approve(&runs[1]);
    assert_eq!(
        [scratch.hook("claude", &payload).decision(), scratch.answer("claude", "sudo ls")],
        ["allow", "ask"]
    );
    assert_eq!(reviewer.seen().len(), 5);
}

#[cfg(unix)]
#[test]
fn the_log_is_private_masked_and_bounded() {
    use std::os::unix::fs::PermissionsExt;
    let (scratch, name) = (Scratch::new(), "../.local/state/execgate/log/decisions.jsonl");
    scratch.answer("claude", "API_TOKEN=hunter22 git push \u{1b}[2J");
    scratch.answer("codex", "ls");
    scratch.hook("claude", &scratch.payload("claude-PreToolUse-Write"));
    assert_eq!(fs::metadata(scratch.path(name)).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(!String::from_utf8(scratch.read(name)).unwrap().contains("hunter22"));
    let shown = scratch.line("log").exits(0).stdout;
    assert!(
        shown.contains("API_TOKEN=MASKED git push")
            && shown.contains("std/git")
            && !shown.contains('\u{1b}'),
        "{shown}"
    );
    let replayed = scratch.run(&["replay", "--json", name]).exits(0).json();
    assert_eq!((&replayed["commands"], &replayed["decisions"]["prompt"]), (&json!(2), &json!(1)));

    // This line of format 1 must be shown in every later release.
    let old = r#"{"format":1,"time":"2027-01-02T06:00:00Z","host":"claude","tool":"shell","cmd":"ls","cwd":"/a","workspace":"/a","decision":"allow","answer":"granted","reason":"why"}"#;
    for _ in 0..2 {
        scratch.write(name, format!("{old}\n").repeat(30_000));
        scratch.answer("claude", "pwd");
    }
    assert!(!scratch.path(name).exists());
    assert_eq!(scratch.line("log --all --json").stdout.lines().count(), 30_001);
}
