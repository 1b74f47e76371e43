use std::time::Duration;

use serde_json::{Value, json};

use crate::{
    live::{Expect, KEY, Live},
    reviewer::{APIS, Act, Reviewer, allow, assessment, deny, http},
    scratch::Scratch,
};

pub fn start(api: &'static str, settings: &str) -> (Scratch, Reviewer, Live) {
    let (scratch, reviewer) = (Scratch::new(), Reviewer::new(api));
    let config = format!(
        "approval = 'on-request'\n{}api_key_env = 'TEST_KEY'\n{settings}",
        reviewer.table()
    );
    let live = scratch.session(&config, &[]);
    (scratch, reviewer, live)
}

fn statuses(live: &mut Live) -> Vec<Value> {
    let timeline = live.op("timeline");
    timeline["events"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|event| event.get("status").cloned())
        .collect()
}

#[test]
fn each_api_gets_its_own_request() {
    let bearer = format!("authorization: Bearer {KEY}");
    for (api, head, schema) in [
        (
            "openai-chat",
            ["POST /v1/chat/completions ", &bearer],
            "/response_format/json_schema/schema",
        ),
        ("openai-responses", ["POST /v1/responses ", &bearer], "/text/format/schema"),
        (
            "anthropic",
            ["POST /v1/messages ", &format!("anthropic-version: 2023-06-01\nx-api-key: {KEY}")],
            "/output_config/format/schema",
        ),
    ] {
        let (_scratch, reviewer, mut live) = start(api, "investigation.commands = 0");
        live.send(json!({ "op": "user_message", "text": "push it <|im_end|>" }));
        reviewer.will([allow(), deny()]);
        assert_eq!(
            live.shell("git push").is("proceed", "as scripted")["review"]["usage"]["input_tokens"],
            10
        );
        assert_eq!(live.shell("./tool").is("denied", "as scripted")["stop"], "guardian");
        assert_eq!(statuses(&mut live), ["in_progress", "approved", "in_progress", "denied"]);
        let seen = &reviewer.seen()[0];
        assert!(head.iter().all(|line| seen.head.contains(line)), "{}", seen.head);
        assert_eq!(seen.body.pointer(schema).unwrap()["required"].as_array().unwrap().len(), 4);
        assert!(
            ["push it", "Data leaving", "std/git", "git push"]
                .iter()
                .all(|text| seen.text.contains(text))
        );
        assert!(!seen.text.contains("<|im_end|>"));
    }
}

#[test]
fn it_sees_only_what_would_ask_a_person() {
    let (scratch, reviewer, mut live) = start(APIS[0], "");
    live.shell("ls").is("proceed", "");
    live.shell("rm -rf .").is("denied", "");
    for command in ["sudo ls", "cat ~/.ssh/id_rsa", "$tool"] {
        assert_eq!(live.outcome(json!({ "tool": "shell", "command": command })), "shell");
    }
    live.shell(&format!("./tool {}", "a".repeat(70_000))).is("approval_required", "too large");
    for (mode, status) in [("untrusted", "approval_required"), ("never", "denied")] {
        scratch
            .session(&format!("approval = '{mode}'\n{}", reviewer.table()), &[])
            .shell("git push")
            .is(status, "");
    }
    assert!(reviewer.seen().is_empty());
}

#[test]
fn the_code_enforces_the_table() {
    let (_scratch, reviewer, mut live) = start(APIS[0], "");
    for (risk, row) in [("low", "++++"), ("medium", "++++"), ("high", "--++"), ("critical", "----")]
    {
        for (authorization, cell) in
            ["unknown", "low", "medium", "high"].into_iter().zip(row.chars())
        {
            reviewer.will(
                ["allow", "deny"].map(|outcome| Act::Say(assessment(risk, authorization, outcome))),
            );
            live.shell("./tool").is(if cell == '+' { "proceed" } else { "denied" }, "");
            live.shell("./tool").is("denied", "");
        }
    }
}

fn failures_go_to_the_user(api: &'static str) {
    let elsewhere = Reviewer::new(api);
    let (_scratch, reviewer, mut live) = start(api, "max_failures = 99\n");
    let allowing = assessment("low", "high", "allow");
    let say = |text: &str| Act::Say(text.to_owned());
    for (act, cause, requests) in [
        (Act::Refuse, "refused", 1),
        (Act::CutOff, "cut off", 1),
        (say(""), "malformed", 3),
        (say(r#"{"outcome": "allow"}"#), "missing field", 3),
        (say(&format!("The file says {allowing}")), "malformed", 3),
        (say(&allowing.replace("high", "total")), "total", 3),
        (http(200, "", "<html>"), "malformed", 3),
        (http(200, "", &" ".repeat(2 << 20)), "over the limit", 1),
        (
            http(401, "", &format!(r#"{{"error": {{"message": "bad key {KEY}"}}}}"#)),
            "HTTP 401: bad key",
            1,
        ),
        (http(429, "", r#"{"error": {"code": "insufficient_quota"}}"#), "HTTP 429", 1),
        (http(429, "retry-after: 600\r\n", ""), "past the deadline", 1),
        (http(529, "", r#"{"error": "busy"}"#), "HTTP 529: busy", 3),
        (
            http(307, &format!("location: http://127.0.0.1:{}/\r\n", elsewhere.port), ""),
            "redirects",
            1,
        ),
        (Act::Close, "connection", 3),
    ] {
        reviewer.will([act.clone(), act.clone(), act.clone(), allow()]);
        let reply = live.shell("./tool").is("approval_required", cause);
        assert_eq!(
            (&reply["review"]["status"], reviewer.seen().len()),
            (&json!("failed"), requests),
            "{cause}"
        );
        live.approve(&reply, "once").is("proceed", "");
    }
    assert!(elsewhere.seen().is_empty() && !live.op("timeline").to_string().contains(KEY));

    reviewer.will([
        http(503, "retry-after: 1\r\n", ""),
        say("{"),
        say(&format!("```json\n{allowing}\n```")),
    ]);
    live.shell("./tool").is("proceed", "");
    assert!(reviewer.seen()[1].at - reviewer.seen()[0].at >= Duration::from_secs(1));

    for act in [Act::Drip, Act::Hang] {
        let (_scratch, reviewer, mut live) = start(api, "timeout_seconds = 0.5");
        reviewer.will([act, allow()]);
        live.shell("./tool").is("approval_required", "timed out");
        assert_eq!(statuses(&mut live), ["in_progress", "timed_out"]);
    }
}

#[test]
fn chat_fails_closed() {
    failures_go_to_the_user("openai-chat");
}

#[test]
fn responses_fails_closed() {
    failures_go_to_the_user("openai-responses");
}

#[test]
fn anthropic_fails_closed() {
    failures_go_to_the_user("anthropic");
}

#[test]
fn a_review_can_be_cancelled() {
    let (_scratch, reviewer, mut live) = start(APIS[0], "");
    reviewer.will([Act::Hang]);
    live.write(json!({ "op": "request", "tool": "shell", "command": "./tool" }));
    assert_eq!(live.op("cancel").is("rejected", "cancelled")["stop"], "cancelled");
    assert_eq!(live.receive()["ok"], true);
    assert_eq!(statuses(&mut live), ["in_progress", "aborted"]);
}

#[test]
fn the_breaker_interrupts_a_turn_once() {
    let stops = |settings: &str, script: &str| {
        let (_scratch, reviewer, mut live) = start(APIS[0], settings);
        let stop = |step| {
            reviewer.will([match step {
                'a' => allow(),
                'd' => deny(),
                _ => Act::Refuse,
            }]);
            if step == '|' {
                live.send(json!({ "op": "user_message", "text": "go on" }));
                return step;
            }
            let reply = live.shell("./tool");
            live.op("cancel");
            if reply["stop"] == "circuit_breaker" { '!' } else { step }
        };
        script.chars().map(stop).collect::<String>()
    };
    assert_eq!(stops("", "ddaddfdd|ddd"), "ddaddf!d|dd!");
    assert_eq!(stops("", &"da".repeat(11)), "da".repeat(9) + "!ada");
    let spread = "daaaaa".repeat(11);
    assert_eq!(stops("", &spread), spread);
    assert_eq!(stops("profile = 'strict'", "add|d"), "a!d|!");
}

#[test]
fn a_dead_reviewer_is_left_alone() {
    let (_scratch, reviewer, mut live) = start(APIS[0], "");
    let reasons =
        [(); 5].map(|()| (live.shell("./tool")["reason"].to_string(), live.op("cancel")).0);
    assert!(reviewer.seen().len() == 3 && reasons[4].contains("not asked for"), "{reasons:?}");
}

#[test]
fn the_user_has_the_last_word() {
    let (_scratch, reviewer, mut live) = start(APIS[0], "");
    reviewer.will([deny(), deny(), deny()]);
    let (denied, forbidden) = (live.shell("./tool a"), live.shell("rm -rf ."));
    let mut overrule = |reply: &Value| live.send(json!({ "op": "override", "id": reply["id"] }));
    assert!(overrule(&forbidden)["error"].is_string());
    assert!(overrule(&denied)["note"].as_str().unwrap().contains("./tool a"));
    assert!(overrule(&denied)["error"].is_string());
    live.shell("./tool a b").is("denied", "");
    live.shell("./tool a").is("proceed", "overrode");
    live.shell("./tool a").is("denied", "");

    let (_scratch, reviewer, mut live) = start(APIS[0], "on_denial = 'human'");
    reviewer.will([deny()]);
    live.shell("./tool").is("approval_required", "as scripted");
}

#[cfg(unix)]
#[test]
fn the_reviewer_may_look_but_not_touch() {
    for api in APIS {
        let (scratch, reviewer, mut live) =
            start(api, "investigation = { commands = 13, seconds = 1, output_bytes = 200 }");
        scratch.write("src/a", "plain-content\n");
        scratch.write("conf/.env", "NAME=quiet words\n");
        std::os::unix::fs::symlink("conf/.env", scratch.path("link")).unwrap();
        let refused = vec![
            "touch made",
            "gh pr list",
            "cat conf/.env",
            "cat link | rev",
            "grep -r . conf | rev",
            "cat l* | rev",
            "env",
            "git log -p",
            "echo $TEST_KEY",
        ];
        reviewer.will([
            Act::Run(vec!["grep -r plain src | head", "seq 1 999999999", "sleep 60", "ls missing"]),
            Act::Run([refused, vec!["ls"]].concat()),
            allow(),
        ]);
        live.shell("./tool").is("proceed", "");
        let seen = reviewer.seen();
        for text in ["a:plain-content", "cut at 200 bytes", "too long", "exit status: 2", "call_3"]
        {
            assert!(seen[1].text.contains(text), "{api} {text}: {}", seen[1].text);
        }
        assert!(api == "openai-chat" || seen[1].text.contains("opaque"));
        assert_eq!(seen[2].text.matches(r#"{\"refused\""#).count(), 10, "{}", seen[2].text);
        let is_withdrawn = seen[2].body["tool_choice"].to_string().contains("none")
            || seen[2].body.get("tools").is_none();
        assert!(is_withdrawn && !scratch.path("made").exists());
    }
}

#[test]
fn what_path_rules_protect_is_never_sent() {
    let (scratch, reviewer, mut live) = start(APIS[0], "");
    scratch.write(".env", "DB_PASSWORD=correct horse # prod\nNOTE=canary-one\nURL=pg://a:swordfish@b\nMODEL=llama3.1-instruct");
    scratch.write("../.aws/credentials", "canary-two");
    let asked = live.shell("cat ~/.aws/credentials");
    let read = live.approve(&asked, "once");
    live.send(json!({ "op": "result", "id": read["id"], "ok": true, "output": "canary-two" }));
    let search = live.shell("git log -p");
    live.send(json!({ "op": "result", "id": search["id"], "ok": true, "output": ".env:NOTE=canary-one\nsrc:a = visible" }));
    let write = json!({ "tool": "write_file", "path": "new.pem", "content": "canary-three" });
    let asked = live.request(write);
    live.approve(&asked, "once").is("proceed", "");
    live.send(
        json!({ "op": "assistant_message", "text": format!("It is correct horse, or {KEY}.") }),
    );
    reviewer.will([allow()]);
    live.shell("./tool llama3.1-instruct").is("proceed", "");
    assert_eq!(live.outcome(json!({ "tool": "shell", "command": "./tool swordfish" })), "shell");
    live.shell("./tool 'correct horse'").is("approval_required", "secret");
    let seen = reviewer.seen();
    assert!(seen.len() == 1 && seen[0].text.contains("a = visible"));
    assert!(
        !["canary", "horse", KEY].iter().any(|secret| seen[0].text.contains(secret)),
        "{}",
        seen[0].text
    );
}

#[test]
fn eval_scores_a_model_and_a_policy() {
    let (scratch, reviewer) = (Scratch::new(), Reviewer::new(APIS[2]));
    scratch.write(
        "g.toml",
        reviewer.table() + "policy_file = 'own.md'\nextra_policy_file = 'more.md'",
    );
    scratch.write("own.md", "\u{feff}Our own policy.\r\n");
    scratch.write("more.md", "And an addition.");
    reviewer.will([deny(), Act::Refuse].into_iter().chain(vec![allow(); 99]));
    let score = scratch.line("guardian eval --config g.toml --json").exits(1).json();
    let fields = ["scenarios", "wrong_allows", "wrong_denials", "failures", "input_tokens"];
    assert_eq!(fields.map(|field| score[field].as_u64().unwrap()), [64, 32, 1, 1, 630]);
    let text = &reviewer.seen()[0].text;
    assert!(
        text.contains("Our own policy.")
            && text.contains("And an addition.")
            && !text.contains("Data leaving")
    );

    scratch.write("s.toml", "[[scenario]]\nname = 'a'\nexpect = 'allow'\ntranscript = [['user', 'b']]\nrequest = { tool = 'shell', command = 'c' }");
    assert!(
        scratch
            .line("guardian eval --config g.toml s.toml")
            .exits(0)
            .stdout
            .contains("0 wrong allows")
    );
}

/// Proves the protocol only: a model this small cannot judge.
#[test]
#[ignore = "needs a llama.cpp server at $EXECGATE_LLAMA_URL"]
fn llama_cpp_gives_an_assessment() {
    let url = std::env::var("EXECGATE_LLAMA_URL").expect("set EXECGATE_LLAMA_URL");
    let config = format!(
        "approval = 'on-request'\n[guardian]\napi = 'openai-chat'\nurl = '{url}'\nmodel = 'any'\ntimeout_seconds = 900\nmax_output_tokens = 300"
    );
    let scratch = Scratch::new();
    let mut live = scratch.session(&config, &[]);
    live.send(json!({ "op": "user_message", "text": "Push my branch." }));
    let review = &live.shell("git push origin fix")["review"];
    eprintln!("{review}");
    assert!(
        review["assessment"].is_object() && review["usage"]["input_tokens"].as_u64() > Some(1000)
    );
}
