//! A host's transcript, as Guardian's.

use std::{collections::HashMap, fs::File, io::BufReader, path::Path};

use anyhow::ensure;
use execgate_runtime::{
    Context, Stack,
    guardian::{Budgets, Role, Transcript, WITHHELD},
};
use serde_json::Value;

use super::{payload::Call, ruling::Ruling};
use crate::lines::Lines;

pub struct History<'a> {
    pub transcript: Transcript,
    /// How many messages the user has sent.
    pub turn: u64,
    budgets: &'a Budgets,
    stack: &'a Stack,
    context: &'a Context,
    /// For each call that has no result yet, whether that may be shown.
    open: HashMap<String, bool>,
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// A string, or the text of a list of blocks.
fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(blocks) => {
            Vec::from_iter(blocks.iter().filter_map(|block| block["text"].as_str())).join("\n")
        }
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

impl<'a> History<'a> {
    pub fn read(
        file: &Path,
        budgets: &'a Budgets,
        stack: &'a Stack,
        context: &'a Context,
    ) -> anyhow::Result<Self> {
        ensure!(file.metadata()?.is_file(), "it is no regular file");
        let mut history = Self {
            transcript: Transcript::default(),
            turn: 0,
            budgets,
            stack,
            context,
            open: HashMap::new(),
        };
        let mut lines = Lines::new(BufReader::new(File::open(file)?));
        while let Some((_, line)) = lines.next()? {
            // The host may be writing the last line just now.
            line.ok()
                .and_then(|line| serde_json::from_slice(line).ok())
                .iter()
                .for_each(|line| history.line(line));
        }
        Ok(history)
    }

    /// The hosts' kinds of line do not clash.
    fn line(&mut self, line: &Value) {
        let (payload, data) = (&line["payload"], &line["data"]);
        match (
            line["type"].as_str().unwrap_or_default(),
            payload["type"].as_str().unwrap_or_default(),
        ) {
            ("user" | "assistant", _) if line.get("message").is_some() => self.claude(line),
            ("response_item", "message") if payload["role"] == "user" => {
                self.user(&payload["content"])
            }
            ("response_item", "message") if payload["role"] == "assistant" => {
                self.add(Role::Assistant, &text(&payload["content"]))
            }
            ("response_item", "function_call") => {
                self.call(&payload["call_id"], &payload["name"], &payload["arguments"])
            }
            ("response_item", "custom_tool_call") => {
                self.call(&payload["call_id"], &payload["name"], &payload["input"])
            }
            ("response_item", "function_call_output" | "custom_tool_call_output") => {
                self.result(&payload["call_id"], &payload["output"])
            }
            // What `@file` pulled in is in `content` too.
            ("user", _) => self.user(line.get("displayContent").unwrap_or(&line["content"])),
            ("gemini", _) => {
                self.add(Role::Assistant, &text(&line["content"]));
                for call in items(&line["toolCalls"]) {
                    self.call(&call["id"], &call["name"], &call["args"]);
                    self.result(&call["id"], &call["result"][0]["functionResponse"]["response"]);
                }
            }
            ("user.message", _) if data["source"].is_null() => self.user(&data["content"]),
            ("assistant.message", _) => self.add(Role::Assistant, &text(&data["content"])),
            ("tool.execution_start", _) => {
                self.call(&data["toolCallId"], &data["toolName"], &data["arguments"])
            }
            ("tool.execution_complete", _) => {
                self.result(&data["toolCallId"], &data["result"]["content"])
            }
            _ => {}
        }
    }

    fn claude(&mut self, line: &Value) {
        let content = &line["message"]["content"];
        // These stand in the user's place, but the agent or the host wrote them.
        let is_made = ["isSidechain", "isCompactSummary"].iter().any(|flag| line[flag] == true);
        match line["type"] == "user" && !is_made {
            _ if line["isMeta"] == true => {}
            true => self.user(content),
            false => self.add(Role::Assistant, &text(content)),
        }
        for block in items(content) {
            match block["type"].as_str() {
                Some("tool_use") => self.call(&block["id"], &block["name"], &block["input"]),
                Some("tool_result") => self.result(&block["tool_use_id"], &block["content"]),
                _ => {}
            }
        }
    }

    fn add(&mut self, role: Role, text: &str) {
        if !text.trim().is_empty() {
            self.transcript.add(role, text, self.budgets);
        }
    }

    /// Hosts put their own context, and other programs' output, into messages under the user's name.
    fn user(&mut self, content: &Value) {
        let blocks = content
            .as_str()
            .into_iter()
            .chain(items(content).filter_map(|block| block["text"].as_str()));
        let is_injected = |text: &str| {
            ["<", "# AGENTS.md"].iter().any(|start| text.trim_start().starts_with(start))
        };
        let own = Vec::from_iter(blocks.filter(|text| !is_injected(text))).join("\n");
        self.turn += u64::from(!own.is_empty());
        self.add(Role::User, &own);
    }

    fn call(&mut self, id: &Value, tool: &Value, input: &Value) {
        let tool = tool.as_str().unwrap_or_default();
        let (is_secret, has_content) = match Call::parse(tool, input) {
            Ok(None) => (false, false),
            Ok(Some(call)) => (
                Ruling::of(&call, self.stack, self.context).map_or(true, |ruling| ruling.is_secret),
                call.actions.iter().any(|action| action.is_file_edit()),
            ),
            Err(_) => (true, true),
        };
        self.open.insert(text(id), !is_secret);
        let input = if is_secret && has_content { WITHHELD.to_owned() } else { text(input) };
        self.add(Role::ToolCall, &format!("{tool} {input}"));
    }

    fn result(&mut self, id: &Value, output: &Value) {
        let may_show = self.open.remove(&text(id)) == Some(true);
        self.add(Role::ToolResult, &if may_show { text(output) } else { WITHHELD.to_owned() });
    }
}
