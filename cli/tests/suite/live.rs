//! A running `execgate session`.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Stdio},
};

use serde_json::{Value, json};

use crate::scratch::{BINARY, Scratch};

/// Stands for the key of a model's API.
pub const KEY: &str = "dummy-key-for-tests";

pub struct Live {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Scratch {
    /// A session in plan mode, with these settings and further arguments.
    pub fn planning(&self, config: &str, args: &[&str]) -> Live {
        self.write("../session.toml", config);
        let mut command = self.command(BINARY);
        command.args(["session", "--workspace", ".", "--config", "../session.toml"]).args(args);
        command.env("TEST_KEY", KEY).env("PATH", "/usr/bin:/bin");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Live { output: BufReader::new(child.stdout.take().unwrap()), child }
    }

    /// A session whose plan is approved.
    pub fn session(&self, config: &str, args: &[&str]) -> Live {
        let mut live = self.planning(config, args);
        live.op("approve_plan");
        live
    }
}

impl Live {
    pub fn write(&mut self, line: impl std::fmt::Display) {
        self.child.stdin.as_ref().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    pub fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    pub fn send(&mut self, line: impl std::fmt::Display) -> Value {
        self.write(line);
        self.receive()
    }

    pub fn op(&mut self, op: &str) -> Value {
        self.send(json!({ "op": op }))
    }

    pub fn request(&mut self, mut request: Value) -> Value {
        request["op"] = "request".into();
        self.send(request)
    }

    pub fn shell(&mut self, command: &str) -> Value {
        self.request(json!({ "tool": "shell", "command": command }))
    }

    pub fn test(&mut self, command: &str) -> Value {
        self.request(json!({ "tool": "run_test", "command": command }))
    }

    pub fn create(&mut self, path: &str) -> Value {
        self.request(json!({ "tool": "write_file", "path": path, "content": "new\n" }))
    }

    pub fn patch(&mut self, path: &str, old: &str, new: &str) -> Value {
        self.request(json!({ "tool": "file_patch", "path": path, "old": old, "new": new }))
    }

    /// Reads a file, with success.
    pub fn read(&mut self, path: &str) {
        let reply = self.request(json!({ "tool": "read_file", "path": path }));
        self.finish(&reply, true);
    }

    pub fn finish(&mut self, reply: &Value, ok: bool) {
        assert_eq!(
            self.send(json!({ "op": "result", "id": reply["id"], "ok": ok }))["ok"],
            true,
            "{reply}"
        );
    }

    pub fn approve(&mut self, reply: &Value, scope: &str) -> Value {
        self.send(json!({ "op": "resolve", "id": reply["id"], "approve": true, "scope": scope }))
    }

    /// The status, or for an approval its kind. The approval is then withdrawn.
    pub fn outcome(&mut self, request: Value) -> String {
        let reply = self.request(request);
        self.op("cancel");
        reply.get("approval_kind").unwrap_or(&reply["status"]).as_str().unwrap().to_owned()
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

pub trait Expect {
    /// Checks a reply's status, and that its reason has `words` in it.
    fn is(self, status: &str, words: &str) -> Self;
}

impl Expect for Value {
    #[track_caller]
    fn is(self, status: &str, words: &str) -> Self {
        assert!(
            self["status"] == status && self["reason"].as_str().unwrap().contains(words),
            "{self}"
        );
        assert_eq!(self.get("stop").is_none(), matches!(status, "proceed" | "repair"), "{self}");
        self
    }
}
