//! The shell commands in one line of a Claude Code transcript, a Codex transcript, or a plain log.

use std::path::PathBuf;

use execgate_runtime::session::Command;
use serde::Deserialize;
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

fn path(value: &Value) -> Option<PathBuf> {
    value.as_str().filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// The command in a tool's arguments.
fn command(arguments: &Value) -> Option<(Command, Option<PathBuf>)> {
    let command =
        ["cmd", "command"].iter().find_map(|key| Command::deserialize(&arguments[key]).ok())?;
    Some((command, path(&arguments["workdir"]).or_else(|| path(&arguments["working_directory"]))))
}

pub fn read(line: &Value) -> Entry {
    let (cwd, workspace) = (path(&line["cwd"]), path(&line["workspace"]));
    if let Some(command) = command(line).filter(|_| line.get("type").is_none()) {
        return Entry { commands: vec![command], cwd, workspace, is_plain: true };
    }
    // Codex wraps each item in a payload; its early transcripts did not.
    let item = line.get("payload").unwrap_or(line);
    let commands = match (item["type"].as_str(), item["name"].as_str()) {
        (
            Some("function_call"),
            Some("shell" | "shell_command" | "exec_command" | "container.exec"),
        ) => {
            let arguments =
                item["arguments"].as_str().and_then(|text| serde_json::from_str(text).ok());
            arguments.iter().filter_map(command).collect()
        }
        (Some("local_shell_call"), _) => command(&item["action"]).into_iter().collect(),
        _ => {
            let blocks = line["message"]["content"].as_array().into_iter().flatten();
            blocks
                .filter(|block| block["type"] == "tool_use" && block["name"] == "Bash")
                .filter_map(|block| command(&block["input"]))
                .collect()
        }
    };
    let is_context = matches!(line["type"].as_str(), Some("session_meta" | "turn_context"));
    Entry {
        commands,
        cwd: cwd.or_else(|| path(&item["cwd"]).filter(|_| is_context)),
        workspace,
        is_plain: false,
    }
}
