use std::{collections::BTreeSet, fs};

use serde_json::json;

use crate::{
    live::Expect,
    scratch::{Scratch, in_repository},
};

const STATE: &[&str] = &["--state", "../state.json"];

#[test]
fn a_saved_session_resumes_with_its_pending_approval() {
    let scratch = Scratch::new();
    scratch.write("f", "a\n");
    let (mut first, mut second) = (scratch.session("", &[]), scratch.planning("", &[]));
    first.read("f");
    let asked = first.patch("f", "a", "b");
    let op = |name, path| json!({ "op": name, "path": path });
    assert_eq!(first.send(op("save", "saved"))["ok"], true);
    assert!(second.send(op("save", "saved"))["error"].as_str().unwrap().contains("has not seen"));
    assert!(second.send(op("save", "f"))["error"].is_string());
    second.send(op("resume", "saved"));
    assert_eq!(second.op("timeline"), first.op("timeline"));
    second.approve(&asked, "once").is("proceed", "");
    second.create("saved").is("denied", "protected");
    assert_eq!(second.send(op("save", "saved"))["ok"], true);
    assert!(first.send(op("save", "saved"))["error"].is_string());
    for (content, cause) in
        [("{\"format\": 1, \"sess", "damaged"), ("{\"format\": 9, \"session\": 1}", "format 9")]
    {
        scratch.write("../state.json", content);
        scratch.line("session --state ../state.json").fails_with(&[cause]);
        assert_eq!(scratch.read("../state.json"), content.as_bytes());
    }
}

#[test]
fn processes_that_share_a_state_lose_nothing() {
    let scratch = Scratch::new();
    let sessions = [(); 3].map(|()| scratch.session("", STATE));
    let ids: BTreeSet<u64> = std::thread::scope(|scope| {
        let threads = sessions.map(|mut live| {
            scope.spawn(move || [(); 30].map(|()| live.shell("ls")["id"].as_u64().unwrap()))
        });
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    assert_eq!(ids, (1..=90).collect());
}

#[test]
fn a_kill_at_any_moment_loses_nothing_that_was_answered() {
    let (scratch, mut answered) = (Scratch::new(), 0);
    for round in 0..15 {
        let mut live = scratch.planning("", STATE);
        let id = live.shell("ls")["id"].as_u64().unwrap();
        assert!(id > answered);
        (0..50)
            .for_each(|_| live.write(json!({ "op": "request", "tool": "shell", "command": "ls" })));
        answered = id;
        std::thread::sleep(std::time::Duration::from_micros(300 * round));
    }
}

/// The fixture must open in every later release. Never regenerate it.
#[test]
fn state_format_1_still_resumes() {
    let scratch = Scratch::new();
    let saved = fs::read_to_string(in_repository("cli/tests/data/session-format-1.json")).unwrap();
    scratch.write(
        "../state.json",
        saved.replace("/workspace", scratch.home().join("ws").to_str().unwrap()),
    );
    scratch.write("f", "a\n");
    let mut live = scratch.planning("", STATE);
    let timeline = live.op("timeline");
    assert_eq!(
        (&timeline["plan_mode"], &timeline["tests_passed_since_edit"]),
        (&json!(false), &json!(true))
    );
    live.approve(&timeline["pending"], "once").is("proceed", "");
    live.request(json!({ "tool": "network", "host": "a.test", "protocol": "https" }))
        .is("proceed", "for this session");
    live.patch("f", "a", "b").is("approval_required", "");
}
