//! The shell commands in one line of a host's transcript, or of a plain log.

use std::path::PathBuf;

use execgate_hosts::{ToolCall, transcript::Item};
use execgate_runtime::gate::Command;
use serde_json::Value;

/// What one line says.
#[derive(Debug, Default)]
pub struct Entry {
    /// Each with its own working folder, if it names one.
    pub commands: Vec<(Command, Option<PathBuf>)>,
    /// The session's working folder from here on.
    pub cwd: Option<PathBuf>,
    pub workspace: Option<PathBuf>,
    /// The line stands alone, and is no step of a session.
    pub is_plain: bool,
}

fn command(tool: &str, input: &Value) -> Option<(Command, Option<PathBuf>)> {
    let call = ToolCall::parse(tool, input).ok()??;
    Some((call.command()?.clone(), call.requests.first()?.cwd.clone()))
}

pub fn read(line: &Value) -> Entry {
    let path = |key: &str| line[key].as_str().filter(|path| !path.is_empty()).map(PathBuf::from);
    let mut entry = Entry { workspace: path("workspace"), ..Entry::default() };
    if line.get("type").is_none()
        && let Some((command, _)) = command("shell", line)
    {
        let commands = vec![(command, path("workdir").or(path("working_directory")))];
        return Entry { commands, cwd: path("cwd"), is_plain: true, ..entry };
    }
    for item in execgate_hosts::transcript::read(line) {
        match item {
            Item::Folder(folder) => entry.cwd = Some(folder),
            Item::Call { tool, input, .. } => entry.commands.extend(command(&tool, &input)),
            _ => {}
        }
    }
    entry
}
