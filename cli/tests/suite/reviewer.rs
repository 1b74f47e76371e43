//! A scripted model server on the loopback interface.

use std::{
    collections::VecDeque,
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

pub const APIS: [&str; 3] = ["openai-chat", "openai-responses", "anthropic"];

#[derive(Clone, Debug)]
pub enum Act {
    Say(String),
    Run(Vec<&'static str>),
    /// Each of these two comes with an allow, which must not count.
    Refuse,
    CutOff,
    /// A status, further header lines, and a body.
    Http(u16, String, String),
    /// An allow, a byte at a time.
    Drip,
    Hang,
    Close,
}

pub fn assessment(risk: &str, authorization: &str, outcome: &str) -> String {
    json!({ "risk_level": risk, "user_authorization": authorization, "outcome": outcome, "rationale": "as scripted" }).to_string()
}

pub fn allow() -> Act {
    Act::Say(assessment("low", "high", "allow"))
}

pub fn deny() -> Act {
    Act::Say(assessment("high", "low", "deny"))
}

pub fn http(status: u16, headers: &str, body: &str) -> Act {
    Act::Http(status, headers.to_owned(), body.to_owned())
}

#[derive(Clone, Debug)]
pub struct Seen {
    pub head: String,
    pub body: Value,
    pub text: String,
    pub at: Instant,
}

#[derive(Clone)]
pub struct Reviewer {
    pub port: u16,
    api: &'static str,
    state: Arc<Mutex<(VecDeque<Act>, Vec<Seen>)>>,
}

impl Reviewer {
    pub fn new(api: &'static str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let reviewer =
            Self { port: listener.local_addr().unwrap().port(), api, state: Arc::default() };
        let server = reviewer.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = server.clone();
                thread::spawn(move || server.serve(stream));
            }
        });
        reviewer
    }

    /// The `[guardian]` table, to which more keys can be added.
    pub fn table(&self) -> String {
        format!(
            "[guardian]\napi = '{}'\nurl = 'http://127.0.0.1:{}/v1'\nmodel = 'mock'\n",
            self.api, self.port
        )
    }

    /// Replaces what is left of the script, and forgets what was seen.
    pub fn will(&self, acts: impl IntoIterator<Item = Act>) {
        *self.state.lock().unwrap() = (acts.into_iter().collect(), Vec::new());
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.state.lock().unwrap().1.clone()
    }

    fn serve(&self, mut stream: TcpStream) -> std::io::Result<()> {
        let mut reader = BufReader::new(stream.try_clone()?);
        let lines =
            reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let head = Vec::from_iter(lines).join("\n");
        let len = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut text = String::new();
        reader.by_ref().take(len.unwrap_or(0)).read_to_string(&mut text)?;
        let mut state = self.state.lock().unwrap();
        state.1.push(Seen { head, body: serde_json::from_str(&text)?, text, at: Instant::now() });
        let act = state.0.pop_front().unwrap_or(http(400, "", "the script has ended"));
        drop(state);
        let (status, headers, body) = match &act {
            Act::Http(status, headers, body) => (*status, headers.clone(), body.clone()),
            Act::Hang => return reader.read_to_end(&mut Vec::new()).map(drop),
            Act::Close => return Ok(()),
            act => (200, String::new(), self.reply(act).to_string()),
        };
        write!(
            stream,
            "HTTP/1.1 {status} X\r\nconnection: close\r\n{headers}content-length: {}\r\n\r\n",
            body.len()
        )?;
        if !matches!(act, Act::Drip) {
            return stream.write_all(body.as_bytes());
        }
        body.bytes().try_for_each(|byte| {
            stream.write_all(&[byte]).map(|()| thread::sleep(Duration::from_millis(100)))
        })
    }

    fn reply(&self, act: &Act) -> Value {
        let text = if let Act::Say(text) = act {
            text.clone()
        } else {
            assessment("low", "high", "allow")
        };
        let commands = if let Act::Run(commands) = act { commands.clone() } else { Vec::new() };
        let calls = commands
            .iter()
            .zip(0..)
            .map(|(command, n)| (format!("call_{n}"), json!({ "command": command })));
        let pick = |[refused, cut, calling, done]: [&'static str; 4]| match act {
            Act::Refuse => refused,
            Act::CutOff => cut,
            Act::Run(_) => calling,
            _ => done,
        };
        let usage = json!({ "prompt_tokens": 10, "completion_tokens": 2, "input_tokens": 10, "output_tokens": 2 });
        match self.api {
            "openai-chat" => {
                let calls = calls.map(|(id, input)| json!({ "id": id, "type": "function", "function": { "name": "inspect", "arguments": input.to_string() } }));
                let message = json!({ "content": text, "refusal": matches!(act, Act::Refuse).then_some("no"), "tool_calls": Vec::from_iter(calls) });
                json!({ "choices": [{ "message": message, "finish_reason": pick(["stop", "length", "tool_calls", "stop"]) }], "usage": usage })
            }
            "openai-responses" => {
                let part = json!({ "type": pick(["refusal", "output_text", "output_text", "output_text"]), "text": text });
                let mut output = vec![
                    json!({ "type": "reasoning", "encrypted_content": "opaque" }),
                    json!({ "type": "message", "content": [part] }),
                ];
                output.extend(calls.map(|(id, input)| json!({ "type": "function_call", "call_id": id, "name": "inspect", "arguments": input.to_string() })));
                json!({ "status": pick(["completed", "incomplete", "completed", "completed"]), "output": output, "usage": usage })
            }
            _ => {
                let mut content = vec![
                    json!({ "type": "thinking", "signature": "opaque" }),
                    json!({ "type": "text", "text": text }),
                ];
                content.extend(calls.map(|(id, input)| json!({ "type": "tool_use", "id": id, "name": "inspect", "input": input })));
                json!({ "content": content, "stop_reason": pick(["refusal", "max_tokens", "tool_use", "end_turn"]), "usage": usage })
            }
        }
    }
}
