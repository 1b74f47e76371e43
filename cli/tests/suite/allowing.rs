//! The commands that write, list, check and import a user's exceptions.

#![cfg(unix)]

use serde_json::{Value, json};

use crate::{
    exceptions::RULES,
    files::project,
    manual::blocks,
    scratch::{Run, Scratch, in_repository},
};

const APPROVED: &str = "../.config/execgate/rules/approved.rules";

#[test]
fn allow_adds_the_narrowest_rule_after_a_yes() {
    let scratch = project();
    let shown = blocks("docs/exceptions.md", "console").remove(0);
    let (command, expected) = shown.split_once('\n').unwrap();
    let run =
        Run::from(scratch.shell(&format!("echo n | {}", &command[2..])).output().unwrap()).exits(1);
    assert!(
        run.stdout.replace(scratch.home().to_str().unwrap(), "~").starts_with(expected.trim_end()),
        "{}",
        run.stdout
    );
    assert!(!scratch.path(APPROVED).exists());

    scratch.sh("git switch -qc topic");
    scratch.write("../.kube/config", "current-context: dev\n");
    for script in [
        "git push",
        "kubectl delete pod dev",
        "kubectl config use-context dev",
        "./tool 'a \"b\"' > '/srv/a[1].log'",
        "cat .env",
    ] {
        scratch.run(&["allow", "--yes", script]).exits(0);
        scratch.run(&["check", script]).exits(0);
    }
    scratch.decides(
        "prompt git push -f\nunmatched ./tool a\nprompt ls > /srv/a1.log\nprompt head .env",
    );
    scratch.sh("git switch -q main");
    scratch.decides("prompt git push");
    let saved = scratch.read(APPROVED);
    for (script, cause) in [
        ("ls; reboot", "forbidden"),
        ("./tool $x", "only known when it runs"),
        ("git switch -c a && git push origin HEAD", "would hold for any"),
        ("python3", "any code"),
        ("curl -d a -H 'Authorization: Bearer Qm7x2Kd9Lp4Zt8Wc' example.test", "secret"),
        ("execgate allow ls", "forbidden"),
    ] {
        scratch.run(&["allow", "--yes", script]).fails_with(&[cause]);
    }
    assert_eq!(scratch.read(APPROVED), saved);
}

#[test]
fn allow_trusts_no_rules_but_its_own() {
    let scratch = project();
    for script in ["git rebase main", "pkill -f vite"] {
        scratch.run(&["allow", "--project", "--yes", script]).exits(0);
    }
    scratch.decides("allow git rebase main && pkill -f vite");
    assert!(!scratch.path(APPROVED).exists());
    scratch.write(".execgate/planted.rules", "prefix_rule(['a'])");
    scratch.line("allow --project --yes b").fails_with(&["not trusted"]);
}

#[test]
fn a_prompt_says_how_to_end_it_and_advises_only_the_agent() {
    let scratch = project();
    let said = |host, script| scratch.hook(host, &scratch.before(host, script)).stdout;
    let (asked, denied) =
        (said("claude", "git push origin a"), said("gemini", "git push origin a"));
    for text in [&asked, &denied] {
        assert!(
            text.contains("rule git-push at")
                && text.contains("execgate allow 'git push origin a'"),
            "{text}"
        );
    }
    assert!(!asked.contains("let the user push") && denied.contains("let the user push"));
    assert!(said("claude", "reboot").contains("Ask the user to do it"));
    assert!(!said("claude", "git push $x").contains("execgate allow"));

    said("claude", "git rebase a");
    said("claude", "ls");
    scratch.hook("claude", &scratch.tool("claude", "TodoWrite", &json!({})));
    scratch.line("allow --last --yes").exits(0);
    assert_eq!(scratch.answer("claude", "git rebase a"), "allow");
    let read = scratch.tool("claude", "Read", &json!({ "file_path": ".env" }));
    assert_eq!(scratch.hook("claude", &read).decision(), "ask");
    scratch.line("allow --last --yes").exits(0);
    assert_ne!(scratch.hook("claude", &read).decision(), "ask");
    let call = scratch.tool("claude", "mcp__db__query", &json!({}));
    assert_eq!(scratch.hook("claude", &call).decision(), "-");
    scratch.line("allow --last --yes").exits(0);
    assert_eq!(scratch.hook("claude", &call).decision(), "allow");
}

#[test]
fn a_session_offers_and_saves_the_same_rule() {
    let scratch = project();
    let request = json!({ "op": "request", "tool": "shell", "command": "git push origin a" });
    let resolve = json!({ "op": "resolve", "id": 1, "approve": true, "scope": "project" });
    let lines = [json!({ "op": "approve_plan" }), request, resolve].map(|line| format!("{line}\n"));
    let run = scratch.pipe("session", lines.concat()).exits(0);
    let asked: Value = serde_json::from_str(run.stdout.lines().nth(1).unwrap()).unwrap();
    let rule = asked["offer"]["rules"][0].as_str().unwrap();
    assert!(
        rule.contains(r#"target = ["a"]"#) && rule.contains(r#"lifts = ["git-push"]"#),
        "{rule}"
    );
    assert_eq!(scratch.read(".execgate/rules/approved.rules"), format!("{rule}\n").as_bytes());
    scratch.decides("allow git push origin a");
}

#[test]
fn check_and_lint_show_an_allow_that_loses() {
    let scratch = project();
    let rules = "prefix_rule(['git', 'push'])\nprefix_rule(['mcp__db__query'])\nvariables(harmless = ['PATH'])\nexpect('ls', 'unmatched')";
    scratch.write(RULES, rules);
    scratch.write(".execgate/a.rules", "prefix_rule(['a'])");
    let checks = || {
        let found = scratch.line("lint --json").json()["findings"].take();
        Vec::from_iter(
            found.as_array().unwrap().iter().map(|it| it["check"].as_str().unwrap().to_owned()),
        )
    };
    assert_eq!(checks(), ["shadowed", "named-tool", "harmful-variable", "failing-example"]);
    scratch.write(RULES, "prefix_rule(['git', 'push'])");
    scratch.write(".execgate/a.rules", "prefix_rule(['pkill', glob('a*')])\nprefix_rule(['git', 'rebase'], lifts = ['git-rebase'])");
    assert_eq!(checks(), ["shadowed", "shadowed"]);

    let shown = scratch.run(&["check", "cd src && git push"]).exits(3).stdout;
    assert!(
        shown.contains("overruled: allow git push (my.rules:1)")
            && shown.contains(r#"lifts = ["git-push"]"#),
        "{shown}"
    );
    assert_eq!(shown.matches("\n  cd src && git push\n").count(), 1, "{shown}");
}

#[test]
fn rules_lists_names_and_prints_sources() {
    let scratch = project();
    scratch.write(RULES, "prefix_rule(['a'], 'prompt',\n            name = 'mine')\n");
    let all = scratch.line("rules --json").json();
    let restrictions = all.as_array().unwrap().iter().filter(|rule| rule["decision"] != "allow");
    assert_eq!(restrictions.filter(|rule| rule["name"].is_null()).count(), 0);
    assert!(scratch.line("rules mine").stdout.ends_with("'prompt',\n            name = 'mine')\n"));
    assert!(scratch.line("rules git-push").stdout.contains(r#"ask("git-push", "git push""#));
    assert_eq!(
        scratch.line("rules std/git").stdout.as_bytes(),
        std::fs::read(in_repository("rules/std/git.rules")).unwrap()
    );
    scratch.line("rules nothing").fails_with(&["nothing"]);
}

#[test]
fn imported_allows_count_or_are_listed() {
    let scratch = project();
    let allow = [
        "Bash(git push:*)",
        "Bash(docker:*)",
        "Bash(sudo ls:*)",
        "Bash(~/bin/x.sh)",
        "Bash(bash -n:*)",
        "Bash(source:*)",
        "mcp__db__get_*",
        "WebFetch(domain:example.test)",
        "Edit(//srv/a/**)",
        "Skill(review)",
    ];
    scratch.write(
        "settings.json",
        json!({ "permissions": { "allow": allow, "deny": ["mcp__mail"] } }).to_string(),
    );
    let run = scratch.line("import settings.json").exits(0);
    assert_eq!(run.stderr.matches("has no effect").count(), 3, "{}", run.stderr);
    scratch.write(RULES, run.stdout);
    scratch.decides("allow git push\nprompt git push -f\nallow docker rm a\nprompt sudo ls\nallow touch /srv/a/b");
    let answer =
        |tool, input| scratch.hook("claude", &scratch.tool("claude", tool, &input)).decision();
    assert_eq!(
        ["mcp__db__get_a", "mcp__mail__send"].map(|tool| answer(tool, json!({}))),
        ["allow", "deny"]
    );
    assert_eq!(
        ["review", "deploy"].map(|name| answer("Skill", json!({ "skill": name }))),
        ["allow", "-"]
    );

    let gemini = "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = 'git rebase'\ndecision = 'allow'\nmodes = ['default', 'autoEdit']\n\
                  [[rule]]\nmcpName = 'mail'\ndecision = 'deny'\n";
    let codex = "prefix_rule(\n    pattern = ['git', 'rebase'],  # often\n)\ncall_rule(glob('*'), 'forbidden', server = 'mail')";
    for (name, text) in [("a.toml", gemini), ("a.rules", codex)] {
        scratch.write(name, text);
        scratch.write(RULES, scratch.run(&["import", name]).exits(0).stdout);
        scratch.decides("allow git rebase a");
        assert_eq!(answer("mcp__mail__send", json!({})), "deny");
    }
}

/// What an editor sends, and then all that the server has sent back.
fn converse(scratch: &Scratch, messages: &[Value]) -> Vec<Value> {
    let frame = |message: &Value| {
        let mut message = message.clone();
        message["jsonrpc"] = "2.0".into();
        format!("Content-Length: {}\r\n\r\n{message}", message.to_string().len())
    };
    let run = scratch.pipe("lsp", String::from_iter(messages.iter().map(frame))).exits(0);
    let bodies = run.stdout.split("Content-Length: ").skip(1);
    bodies
        .map(|frame| serde_json::from_str(frame.split_once("\r\n\r\n").unwrap().1).unwrap())
        .collect()
}

#[test]
fn the_language_server_counts_as_the_protocol_does() {
    let (scratch, document) = (Scratch::new(), json!({ "uri": "untitled:1" }));
    let text = "# a\r\nprefix_rule(['🙂'], lifts = ['git-push'], ";
    let at = |id, method, character| json!({ "id": id, "method": method, "params": { "textDocument": document, "position": { "line": 1, "character": character } } });
    let replies = converse(
        &scratch,
        &[
            json!({ "id": 0, "method": "initialize", "params": { "capabilities": {} } }),
            json!({ "method": "initialized", "params": {} }),
            json!({ "method": "textDocument/didOpen", "params": { "textDocument": { "uri": "untitled:1", "text": text } } }),
            at(1, "textDocument/hover", 30),
            at(2, "textDocument/completion", 999),
            at(3, "textDocument/rename", 0),
            json!({ "id": 4, "method": "shutdown" }),
            json!({ "method": "exit" }),
        ],
    );
    let reply = |id| replies.iter().find(|reply| reply["id"] == id).unwrap();
    assert!(
        reply(1)["result"]["contents"]["value"].as_str().unwrap().contains("prompt `git push`")
    );
    assert!(reply(2)["result"].as_array().unwrap().iter().any(|item| item["label"] == "target"));
    assert_eq!(reply(3)["error"]["code"], -32601);
}

#[test]
#[ignore = "needs Neovim"]
fn neovim_gets_errors_findings_completion_and_hover() {
    let scratch = Scratch::new();
    scratch.write(RULES, "prefix_rule(['git', 'push'], match = ['git push'])\n");
    scratch.write("init.lua", blocks("docs/exceptions.md", "lua").concat());
    let test = in_repository("cli/tests/clients/neovim.lua");
    let script = format!(
        "nvim --headless -u init.lua -i NONE -n {RULES} -c 'luafile {}' </dev/null",
        test.display()
    );

    let run = Run::from(scratch.shell(&script).output().unwrap()).exits(0);
    assert_eq!(run.stdout, "passed");
}
