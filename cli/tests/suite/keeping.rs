//! No file of the user's is lost, and damage to execgate's own blocks only where it must.

#![cfg(unix)]

use std::{
    fs,
    os::unix::fs::{MetadataExt, PermissionsExt},
};

use serde_json::json;

use crate::scratch::Scratch;

#[test]
fn the_users_own_codex_rules_are_left_alone() {
    let (scratch, file) = (Scratch::new(), "../.codex/rules/execgate.rules");
    let own = "prefix_rule([\"wc\"], \"prompt\")\n";
    scratch.write(file, own);
    assert!(scratch.line("uninstall codex").exits(0).stdout.contains("not installed"));
    assert!(scratch.line("install codex").exits(0).stdout.contains("execgate-prompts.rules"));
    let mut payload = scratch.payload("codex-PermissionRequest-Bash");
    payload["tool_input"]["command"] = "wc a".into();
    assert_eq!(scratch.hook("codex", &payload).decision(), "-");
    scratch.line("uninstall codex").exits(0);
    assert_eq!(scratch.read(file), own.as_bytes());
    assert_eq!(fs::read_dir(scratch.path("../.codex/rules")).unwrap().count(), 1);

    fs::remove_file(scratch.path(file)).unwrap();
    scratch.line("install codex").exits(0);
    let edited = [&scratch.read(file), own.as_bytes()].concat();
    scratch.write(file, &edited);
    for command in ["install codex", "uninstall codex"] {
        scratch.line(command).exits(0);
        assert_eq!(scratch.read(file), edited);
    }
}

#[test]
fn install_then_uninstall_gives_back_the_same_file() {
    let file = "../.gemini/settings.json";
    for text in [
        "",
        "{}",
        "\u{feff}{\r\n\t\"a\": \"é\"\r\n}\r\n",
        r#"{"a":1,"hooks":{}}"#,
        r#"{"hooks": {"BeforeTool": [], "AfterTool": [ ]}}"#,
        "{\n  \"hooks\": {\n    // None yet.\n  }\n}\n",
        "{ \"hooks\": { \"BeforeTool\": [ /* later */ ] } } // end",
    ] {
        for is_linked in [false, true] {
            let scratch = Scratch::new();
            scratch.write(file, text);
            let path = scratch.path(file);
            fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
            // This works for root alone.
            let _ = std::os::unix::fs::chown(&path, Some(1234), Some(1234));
            if is_linked {
                fs::hard_link(&path, scratch.path("link")).unwrap();
            }
            let about = || {
                fs::metadata(&path).map(|it| (it.uid(), it.gid(), it.mode(), it.nlink())).unwrap()
            };
            let before = about();
            for command in
                ["install gemini", "install gemini --rules std/strict", "uninstall gemini"]
            {
                scratch.line(command).exits(0);
                assert_eq!(about(), before);
            }
            assert_eq!(String::from_utf8(scratch.read(file)).unwrap(), text);
        }
    }
    let scratch = Scratch::new();
    scratch.line("install gemini").exits(0);
    scratch.line("uninstall gemini").exits(0);
    assert!(!scratch.path(file).exists());
}

#[test]
fn edits_since_the_install_are_kept() {
    let (scratch, file) = (Scratch::new(), "../.gemini/settings.json");
    scratch.write(file, "{\n  \"hooks\": {\n    // None yet.\n  }\n}\n");
    scratch.line("install gemini").exits(0);
    let text = || String::from_utf8(scratch.read(file)).unwrap();
    scratch.write(
        file,
        text().replacen('{', "{\"a\": 1,", 1).replace("\"command\": \"", "\"command\": \"TZ=UTC "),
    );
    scratch.line("install gemini --rules std/strict").exits(0);
    assert!(text().contains("TZ=UTC "));
    scratch.line("uninstall gemini").exits(0);
    assert!(
        text().contains("\"a\": 1")
            && text().contains("// None yet.")
            && !text().contains("execgate")
    );
}

#[test]
fn a_read_only_file_is_refused() {
    let (scratch, file) = (Scratch::new(), "../.codex/hooks.json");
    scratch.write(file, "{}");
    fs::set_permissions(scratch.path(file), fs::Permissions::from_mode(0o444)).unwrap();
    scratch.line("install codex").fails_with(&["hooks.json", "read-only"]);
    assert_eq!(fs::read_dir(scratch.path("../.codex")).unwrap().count(), 1);
}

#[test]
fn approving_needs_a_yes() {
    let scratch = Scratch::new();
    let denial = scratch.hook("gemini", &scratch.before("gemini", "git push")).stdout;
    let approve = format!("approve {}", &denial.split_once("execgate approve ").unwrap().1[..12]);
    for answer in ["", "n\n", "\n", "yy\n"] {
        scratch.pipe(&approve, answer).exits(1);
        assert_eq!(scratch.answer("gemini", "git push"), "deny");
    }
    scratch.pipe(&approve, "y\n").exits(0);
    assert_eq!(scratch.answer("gemini", "git push"), "-");
}

#[test]
fn a_state_folder_that_cannot_be_written_blocks_only_what_needs_it() {
    let scratch = Scratch::new();
    scratch.write("../.local/state/execgate", "no folder");
    assert_eq!(
        ["ls", "cargo test", "reboot"].map(|script| scratch.answer("codex", script)),
        ["-", "-", "deny"]
    );
    let mut payload = scratch.before("codex", "touch a");
    scratch.hook("codex", &payload).fails_with(&["state/execgate", "writable"]);
    scratch.write(
        "../t.jsonl",
        json!({ "type": "session_meta", "payload": { "cwd": scratch.path("") } }).to_string(),
    );
    payload["transcript_path"] = json!(scratch.path("../t.jsonl"));
    assert_eq!(scratch.hook("codex", &payload).decision(), "-");
}

#[test]
fn damaged_records_do_not_block_for_good() {
    let scratch = Scratch::new();
    scratch.write(
        "../.config/execgate/config.toml",
        "layers = { plan_mode = true, read_before_edit = true }",
    );
    assert_eq!(scratch.answer("claude", "ls"), "allow");
    for file in fs::read_dir(scratch.path("../.local/state/execgate/sessions")).unwrap().flatten() {
        if file.path().extension().is_some_and(|it| it == "session") {
            fs::write(file.path(), "{\"form").unwrap();
            fs::write(
                file.path().with_file_name(format!(".{}.execgate.tmp", file.file_name().display())),
                "",
            )
            .unwrap();
        }
    }
    let log = "../.local/state/execgate/log/decisions.jsonl";
    scratch.write(log, "{\"format\":1,\"ti");
    assert_eq!(["ls", "touch a"].map(|script| scratch.answer("claude", script)), ["allow", "deny"]);
    assert_eq!(scratch.line("log --json").stdout.lines().count(), 2);
    let mut files =
        fs::read_dir(scratch.path("../.local/state/execgate/sessions")).unwrap().flatten();
    assert!(!files.any(|file| file.path().extension().is_some_and(|it| it == "tmp")));

    let payload = scratch.payload("claude-PostToolUse-Bash").to_string();
    let cut = payload.replace("\"stdout\":\"", r#""stdout":"\ud83d\ude00 \\ud83d \ud83d"#);
    assert_ne!(cut, payload);
    scratch.pipe("hook claude", cut).exits(0);
}

#[test]
fn a_lost_serial_names_its_remedy() {
    let scratch = Scratch::new();
    scratch.line("keygen -o ../k").exits(0);
    scratch.line("compile std/git-read -o ../p.egp --sign ../k.key --serial 2").exits(0);
    scratch.write("../.config/execgate/config.toml", "policy = '~/p.egp'\nkeys = ['~/k.pub']");
    scratch.run(&["check", "git status"]).exits(0);
    for file in fs::read_dir(scratch.path("../.local/state/execgate/serials")).unwrap() {
        fs::write(file.unwrap().path(), "").unwrap();
    }
    scratch.run(&["check", "git status"]).fails_with(&["serials/", "delete this file"]);
}
