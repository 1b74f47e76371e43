//! The same requests get the same ruling through every host and a session. The packages' tests read
//! the same table.

#![cfg(unix)]

use std::fs;

use serde_json::{Value, json};

use crate::{
    hooks::HOSTS,
    scratch::{Scratch, in_repository},
};

fn table() -> Vec<[String; 3]> {
    serde_json::from_slice(&fs::read(in_repository("cli/tests/data/gate.json")).unwrap()).unwrap()
}

fn workspace() -> Scratch {
    let scratch = Scratch::new();
    let rules = fs::read(in_repository("cli/tests/data/gate.rules")).unwrap();
    scratch.write("../.config/execgate/gate.rules", rules);
    scratch.write("../.config/execgate/config.toml", "profile = 'none'");
    ["a", "keys/id", "private/a"].iter().for_each(|name| scratch.write(name, ""));
    std::os::unix::fs::symlink("keys/id", scratch.path("link")).unwrap();
    scratch
}

/// The decision behind a hook's answer.
fn ruling(scratch: &Scratch, host: &str, payload: &Value) -> Value {
    scratch.hook(host, payload).exits(0);
    let log = scratch.line("log --all --json").stdout;
    let mut entry: Value = serde_json::from_str(log.lines().last().unwrap()).unwrap();
    assert_eq!(entry["host"], host);
    entry["decision"].take()
}

#[test]
fn every_host_gets_the_same_ruling() {
    let scratch = workspace();
    for (expected, tool, subject) in table().iter().map(|[a, b, c]| (a, b.as_str(), c)) {
        let path = scratch.path(subject);
        let patch = format!("*** Begin Patch\n*** Add File: {subject}\n+x\n*** End Patch\n");
        for host in HOSTS.into_iter().chain(["cursor"]) {
            let (name, input) = match (tool, host) {
                ("shell", _) => ("", Value::Null),
                ("read_file", "gemini") => ("read_file", json!({ "file_path": subject })),
                ("read_file", "copilot") => ("view", json!({ "path": path })),
                ("read_file", "codex") => ("view_image", json!({ "path": path })),
                ("read_file", _) => ("Read", json!({ "file_path": path })),
                ("list_dir", "gemini") => ("list_directory", json!({ "dir_path": subject })),
                ("list_dir", _) => ("Glob", json!({ "pattern": "*", "path": path })),
                (_, "codex") => ("apply_patch", json!({ "command": patch })),
                (_, "gemini") => ("write_file", json!({ "file_path": subject, "content": "x" })),
                (_, "copilot") => ("create", json!({ "path": path, "file_text": "x" })),
                _ => ("Write", json!({ "file_path": path, "content": "x" })),
            };
            let payload = match name {
                "" => scratch.before(host, subject),
                _ => scratch.tool(host, name, &input),
            };
            assert_eq!(ruling(&scratch, host, &payload), *expected, "{host}: {tool} {subject}");
        }
    }
}

#[test]
fn a_session_and_check_get_that_ruling_too() {
    let scratch = workspace();
    let config =
        "approval = 'on-request'\n[layers]\nread_before_edit = false\ntool_routing = false";
    for [expected, tool, subject] in table() {
        let request = match &*tool {
            "shell" => json!({ "tool": tool, "command": subject }),
            "write_file" => json!({ "tool": tool, "path": subject, "content": "x" }),
            _ => json!({ "tool": tool, "path": subject }),
        };
        let rules = ["--rules", "../.config/execgate/gate.rules"];
        let reply = scratch.session(config, &rules).request(request);
        let status = match &*expected {
            "allow" | "unmatched" => "proceed",
            "prompt" => "approval_required",
            _ => "denied",
        };
        assert_eq!(reply["status"], status, "{tool} {subject}: {reply}");
        if tool == "shell" {
            assert_eq!(scratch.run(&["check", "--json", &subject]).json()["decision"], expected);
        }
    }
}

#[test]
fn a_field_that_moves_a_command_is_honoured() {
    let scratch = Scratch::new();
    let keys = scratch.home().join(".ssh");
    for host in HOSTS.into_iter().chain(["cursor"]) {
        for tool in ["shell", "Bash", "run_shell_command", "exec_command", "Shell"] {
            for field in ["workdir", "dir_path", "cwd", "working_directory"] {
                let payload =
                    scratch.tool(host, tool, &json!({ "command": "cat config", field: keys }));
                assert_eq!(ruling(&scratch, host, &payload), "prompt", "{host} {tool} {field}");
            }
        }
    }
    let answer =
        |input| scratch.hook("claude", &scratch.tool("claude", "shell", &input)).decision();
    assert_eq!(answer(json!({ "command": "cat config", "workdir": "src" })), "allow");
    assert_eq!(answer(json!({ "command": "cat config", "folder": keys })), "-");
}

#[test]
fn cursors_own_payloads_are_decided() {
    let scratch = Scratch::new();
    let answers =
        ["ls", "./tool", "git push", "reboot"].map(|script| scratch.answer("cursor", script));
    assert_eq!(answers, ["-", "-", "deny", "deny"]);
    let payload = json!({
        "hook_event_name": "beforeShellExecution", "command": "reboot", "cwd": "",
        "workspace_roots": [scratch.path("")],
    });
    assert_eq!(
        scratch.pipe("hook claude", format!("\u{feff}{payload}")).json()["permission"],
        "deny"
    );
}

#[test]
fn where_the_shell_may_be_zsh_the_stricter_reading_holds() {
    let scratch = Scratch::new();
    let scripts = [
        "echo x >! ../a",
        "x=.env; cat $=x",
        "printf '%d' 'PWD[$(touch m)]'",
        "NULLCMD=sh; <<<'touch m'",
    ];
    for script in scripts {
        scratch.run(&["check", "--shell", "bash", script]).exits(0);
        assert_ne!(scratch.run(&["check", "--shell", "zsh", script]).code, Some(0), "{script}");
        assert_ne!(scratch.answer("claude", script), "allow", "{script}");
        let reply = scratch.session("shell = 'zsh'", &[]).shell(script);
        assert_ne!(reply["status"], "proceed", "{script}");
    }
}
