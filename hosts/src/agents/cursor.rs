//! Cursor, which runs the hooks in Claude Code's settings with payloads of its own, and takes
//! Claude Code's answers.

use std::path::PathBuf;

use anyhow::Context;
use execgate_runtime::Shell;
use serde_json::{Value, json};

use crate::{Answer, Event, Grants, Host, Moment, Powers, Wishes, transcript::list};

pub struct Cursor;

impl Cursor {
    pub fn has_sent(payload: &Value) -> bool {
        ["cursor_version", "workspace_roots", "conversation_id"]
            .iter()
            .any(|key| payload.get(key).is_some())
    }
}

impl Host for Cursor {
    fn name(&self) -> &'static str {
        "cursor"
    }

    fn event(&self, payload: &Value) -> anyhow::Result<Event> {
        let absolute =
            |path: &Value| Some(PathBuf::from(path.as_str()?)).filter(|it| it.is_absolute());
        let projects = Vec::from_iter(list(&payload["workspace_roots"]).filter_map(absolute));
        let cwd = absolute(&payload["cwd"]).or(projects.first().cloned());
        let cwd = cwd.context("it has neither `cwd` nor `workspace_roots`")?;
        let as_tool = |tool: &str, key: &str| {
            let mut payload = payload.clone();
            (payload["tool_input"], payload["tool_name"]) =
                (json!({ key: payload[key] }), tool.into());
            Event::in_folder(&payload, Moment::BeforeTool, cwd.clone())
        };
        let event = match payload["hook_event_name"].as_str() {
            Some("beforeShellExecution") => as_tool("Shell", "command")?,
            Some("beforeReadFile") => as_tool("Read", "file_path")?,
            Some("beforeMCPExecution" | "afterMCPExecution") => {
                Event::in_folder(payload, Moment::Other, cwd)?
            }
            _ => Event::in_folder(payload, Moment::named(payload, self.name())?, cwd)?,
        };
        Ok(Event { projects, ..event })
    }

    fn answer(&self, answer: Answer, moment: Moment, reason: &str) -> Value {
        let mut json = answer.enveloped(moment, reason);
        json["permission"] = answer.decision().into();
        (json["user_message"], json["agent_message"]) = (reason.into(), reason.into());
        json
    }

    fn shell(&self) -> Shell {
        Shell::of_user()
    }

    /// It is not known to honour an `ask` before a tool, and its own limits cannot be read.
    fn powers(&self, _: &Event, _: Wishes) -> Powers {
        Powers { asks: false, grants: Grants::Nothing }
    }

    fn runs_on_timeout(&self) -> bool {
        true
    }
}
