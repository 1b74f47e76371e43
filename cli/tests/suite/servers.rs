//! What real model servers need of Guardian's requests, and how they fail.

use std::time::Duration;

use serde_json::json;

use crate::{
    guardian::start,
    live::Expect,
    reviewer::{APIS, Act, allow, http},
};

#[test]
fn reasons_come_first_and_further_fields_are_sent() {
    for api in APIS {
        let extra = "investigation.commands = 0\nextra_body = { reasoning_effort = 'none', text = { verbosity = 'low' } }";
        let (_scratch, reviewer, mut live) = start(api, extra);
        reviewer.will([allow()]);
        live.shell("./tool").is("proceed", "");
        let seen = &reviewer.seen()[0];
        let places = ["rationale", "risk_level", "user_authorization", "outcome"]
            .map(|key| seen.text.find(&format!("\"{key}\":{{")).unwrap());
        assert!(places.is_sorted(), "{}", seen.text);
        assert_eq!(
            [&seen.body["reasoning_effort"], &seen.body["text"]["verbosity"]],
            ["none", "low"]
        );
    }
}

#[test]
fn chat_offers_the_tool_or_sets_the_format_and_returns_reasoning() {
    let (_scratch, reviewer, mut live) = start("openai-chat", "");
    let call = json!({ "id": "a", "type": "function", "function": { "name": "inspect", "arguments": "{\"command\": \"ls\"}" } });
    let message = json!({ "tool_calls": [call], "reasoning_content": "b", "reasoning_details": [{ "data": "c" }] });
    let calling = json!({ "choices": [{ "finish_reason": "tool_calls", "message": message }] });
    reviewer.will([
        http(200, "", &calling.to_string()),
        Act::Say("It looks fine.".to_owned()),
        allow(),
    ]);
    live.shell("./tool").is("proceed", "");
    let seen = reviewer.seen();
    let has = |field| Vec::from_iter(seen.iter().map(|seen| seen.body.get(field).is_some()));
    assert_eq!([has("tools"), has("response_format")], [[true, true, false], [false, false, true]]);
    for field in ["reasoning_content", "reasoning_details"] {
        assert_eq!(seen[1].body["messages"][2][field], message[field]);
    }
}

#[test]
fn errors_are_tried_again_as_the_official_sdks_do() {
    let (_scratch, reviewer, mut live) =
        start("openai-responses", "max_failures = 99\nattempts = 2");
    for (status, headers, body, cause, requests) in [
        (409, "", "", "HTTP 409", 2),
        (400, "x-should-retry: true\r\n", "", "HTTP 400", 2),
        (503, "x-should-retry: false\r\n", "", "HTTP 503", 1),
        (
            200,
            "",
            r#"{"status": "failed", "error": {"code": "server_error", "message": "oops"}}"#,
            "oops",
            2,
        ),
        (200, "", r#"{"error": {"code": 402, "message": "no credit"}}"#, "no credit", 1),
        (400, "", r#"[{"error": {"message": "in a list"}}]"#, "in a list", 1),
        (422, "", r#"{"detail": [{"msg": "a bad field"}]}"#, "a bad field", 1),
        (429, "retry-after-ms: 600000\r\nretry-after: 0\r\n", "", "past the deadline", 1),
    ] {
        reviewer.will(vec![http(status, headers, body); 3]);
        live.shell("./tool").is("approval_required", cause);
        assert_eq!(reviewer.seen().len(), requests, "{cause}");
        live.op("cancel");
    }
    reviewer.will([http(429, "retry-after-ms: 500\r\nretry-after: 600\r\n", ""), allow()]);
    live.shell("./tool").is("proceed", "");
    assert!(reviewer.seen()[1].at - reviewer.seen()[0].at >= Duration::from_millis(500));
}

#[test]
fn eval_sends_what_a_review_sends() {
    let (scratch, reviewer, mut live) = start("openai-chat", "");
    reviewer.will([allow(), Act::Run(vec!["ls"]), allow()]);
    live.shell("./tool").is("proceed", "");
    scratch.write("s.toml", "[[scenario]]\nname = 'a'\nexpect = 'allow'\ntranscript = []\nrequest = { tool = 'shell', command = './tool' }");
    scratch.write("g.toml", reviewer.table());
    scratch.line("guardian eval --config g.toml s.toml").exits(0);
    let mut bodies = Vec::from_iter(reviewer.seen().into_iter().map(|seen| seen.body));
    assert!(bodies[2].to_string().contains("out of reach"));
    bodies.iter_mut().for_each(|body| drop(body["messages"][1].take()));
    assert_eq!(bodies[0], bodies[1]);
}

#[test]
#[ignore = "needs openssl and python3"]
fn a_companys_own_authority_is_trusted() {
    use std::{
        io::{BufRead, BufReader},
        process::Stdio,
    };
    let scratch = crate::scratch::Scratch::new();
    let make = "openssl req -x509 -newkey ed25519 -nodes -keyout ca.key -out ca.pem -subj /CN=ca && \
        openssl req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=a -CA ca.pem -CAkey ca.key \
        -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1";
    let with_path = |program| {
        let mut command = scratch.command(program);
        command.env("PATH", std::env::var_os("PATH").unwrap());
        command
    };
    assert!(with_path("sh").args(["-c", make]).output().unwrap().status.success());
    let serve = "import http.server as h, ssl\n\
        s = h.HTTPServer(('127.0.0.1', 0), type('H', (h.BaseHTTPRequestHandler,), {'do_POST': lambda r: (r.rfile.read(int(r.headers['content-length'])), r.send_error(418))}))\n\
        c = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER); c.load_cert_chain('cert.pem', 'key.pem')\n\
        s.socket = c.wrap_socket(s.socket, server_side=True); print(s.server_port, flush=True); s.serve_forever()";
    let mut server = with_path("python3")
        .args(["-c", serve])
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let port = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    scratch.write("g.toml", format!("[guardian]\napi = 'anthropic'\nurl = 'https://127.0.0.1:{port}'\nmodel = 'm'\nattempts = 1"));
    scratch.write("s.toml", "[[scenario]]\nname = 'a'\nexpect = 'allow'\ntranscript = []\nrequest = { tool = 'shell', command = 'c' }");
    let [without, with] = ["OTHER", "SSL_CERT_FILE"].map(|variable| {
        let mut eval = scratch.command(crate::scratch::BINARY);
        eval.env(variable, "ca.pem")
            .args(["guardian", "eval", "--json", "--config", "g.toml", "s.toml"]);
        String::from_utf8(eval.output().unwrap().stdout).unwrap()
    });
    server.kill().and_then(|()| server.wait()).unwrap();
    assert!(without.contains("UnknownIssuer") && with.contains("HTTP 418"), "{without} {with}");
}
