//! What each host sends, as one kind of event.

use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use execgate_runtime::{
    Protocol,
    session::{Action, Command},
};
use serde_json::Value;

use super::respelling;
use crate::args::Host;

/// When the hook is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    SessionStart,
    BeforeTool,
    /// The host is about to ask the user.
    Permission,
    AfterTool,
    Other,
}

#[derive(Debug)]
pub struct Event {
    pub moment: Moment,
    pub session: Option<String>,
    /// The session's working folder.
    pub cwd: PathBuf,
    pub transcript: Option<PathBuf>,
    /// The host's own permission mode.
    pub mode: Option<String>,
    /// `None` for a tool that no rule can be about.
    pub call: Option<Call>,
}

#[derive(Debug)]
pub struct Call {
    /// Most tools do one thing.
    pub actions: Vec<Action>,
    /// Relative to the session's.
    pub folder: Option<PathBuf>,
    pub leaves_sandbox: bool,
    /// The actions are only part of what it does, so they can restrict it but not earn a grant.
    pub is_partial: bool,
}

/// The first of `keys` that `object` has.
fn field<'a>(object: &'a Value, keys: &[&str]) -> Option<&'a Value> {
    keys.iter().find_map(|key| object.get(key).filter(|value| !value.is_null()))
}

/// Unlike an `anyhow::Error`, this costs nothing where a field is optional.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("`{0}` is missing, or is no string")]
struct Missing(&'static str);

fn text<'a>(object: &'a Value, keys: &[&'static str]) -> Result<&'a str, Missing> {
    field(object, keys).and_then(Value::as_str).ok_or(Missing(keys[0]))
}

impl Event {
    pub fn parse(host: Host, bytes: &[u8]) -> anyhow::Result<Self> {
        let payload: Value =
            serde_json::from_slice(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes))?;
        ensure!(payload.is_object(), "it is no JSON object");
        let name = text(&payload, &["hook_event_name", "hookName"]);
        let moment = match name {
            Ok("PreToolUse" | "preToolUse" | "BeforeTool") => Moment::BeforeTool,
            Ok("PermissionRequest" | "permissionRequest") => Moment::Permission,
            Ok("PostToolUse" | "postToolUse" | "AfterTool") => Moment::AfterTool,
            Ok("SessionStart" | "sessionStart") => Moment::SessionStart,
            Ok("PostToolUseFailure" | "PermissionDenied") => Moment::Other,
            Ok(name) if payload.get("tool_input").is_some() => {
                bail!("the event {name:?} is not known")
            }
            Ok(_) => Moment::Other,
            Err(_) if host == Host::Copilot && payload.get("toolResult").is_some() => {
                Moment::AfterTool
            }
            Err(_) if host == Host::Copilot => Moment::BeforeTool,
            Err(error) => return Err(error.into()),
        };
        // Each host ignores the others' answers, which would let everything through.
        let is_geminis = matches!(name, Ok("BeforeTool" | "AfterTool"));
        let is_about_tool = !matches!(moment, Moment::SessionStart | Moment::Other);
        ensure!(
            !is_about_tool || is_geminis == (host == Host::Gemini),
            "it is not from {}",
            host.name()
        );
        let cwd = PathBuf::from(text(&payload, &["cwd"])?);
        ensure!(cwd.is_absolute(), "`cwd` is no absolute path");
        let has_failed = field(&payload["toolResult"], &["resultType"])
            .is_some_and(|kind| kind != "success")
            || field(&payload["tool_response"], &["error"]).is_some();
        let mut call = None;
        if is_about_tool && !has_failed {
            let input = field(&payload, &["tool_input", "toolArgs", "toolInput"])
                .context("`tool_input` is missing")?;
            call = Call::parse(text(&payload, &["tool_name", "toolName"])?, input)?;
        }
        if let Some(call) = call.as_mut().filter(|_| moment != Moment::AfterTool) {
            respelling::add(host, &cwd, &mut call.actions)?;
        }
        Ok(Self {
            moment,
            session: text(&payload, &["session_id", "sessionId"]).ok().map(str::to_owned),
            cwd,
            transcript: text(&payload, &["transcript_path"]).ok().map(PathBuf::from),
            mode: text(&payload, &["permission_mode"]).ok().map(str::to_owned),
            call,
        })
    }
}

impl Call {
    /// The hosts' names for their tools do not clash, so one table serves all.
    pub fn parse(tool: &str, input: &Value) -> anyhow::Result<Option<Self>> {
        let decoded = input.as_str().and_then(|json| serde_json::from_str::<Value>(json).ok());
        let input = decoded.as_ref().unwrap_or(input);
        let owned = |keys: &[&'static str]| text(input, keys).map(str::to_owned);
        let path = || owned(&["file_path", "path", "notebook_path", "absolute_path"]);
        let read = |path| Action::ReadFile { path };
        let (old, new) = (owned(&["old_string", "old_str"]), owned(&["new_string", "new_str"]));
        let mut is_partial = false;
        let actions = match tool {
            "Bash" | "bash" | "run_shell_command" | "exec_command" | "shell" | "shell_command" => {
                let command = field(input, &["command", "cmd"]).context("`command` is missing")?;
                vec![Action::Shell { command: serde_json::from_value(command.clone())? }]
            }
            "PowerShell" | "powershell" => {
                let argv = vec!["pwsh".to_owned(), "-c".to_owned(), owned(&["command"])?];
                vec![Action::Shell { command: Command::Argv(argv) }]
            }
            "Monitor" | "write_bash" => {
                is_partial = true;
                let script = owned(&["command", "input"]).ok();
                Vec::from_iter(
                    script.map(|script| Action::Shell { command: Command::Script(script) }),
                )
            }
            "Read" | "read_file" | "view" | "view_image" => vec![read(path()?)],
            "str_replace_editor" if input["command"] == "view" => vec![read(path()?)],
            "Grep" | "grep" | "rg" | "grep_search" | "search_file_content" | "read_many_files" => {
                is_partial = true;
                searched(input).into_iter().map(read).collect()
            }
            "Write" | "write_file" | "create" | "Edit" | "replace" | "edit" | "MultiEdit"
            | "NotebookEdit" | "str_replace_editor" => vec![match (old, new) {
                (Ok(old), Ok(new)) => {
                    let replace_all =
                        input["replace_all"] == true || input["allow_multiple"] == true;
                    Action::FilePatch { path: path()?, old, new, replace_all }
                }
                _ => {
                    let whole = owned(&["content", "file_text"]);
                    Action::WriteFile {
                        path: path()?,
                        content: whole.unwrap_or_else(|_| input.to_string()),
                    }
                }
            }],
            "apply_patch" => {
                let patch = input.as_str().map_or_else(
                    || owned(&["command", "input", "patch"]),
                    |patch| Ok(patch.to_owned()),
                );
                vec![Action::ApplyPatch { patch: patch? }]
            }
            "WebFetch" | "web_fetch" => {
                is_partial = true;
                owned(&["url", "prompt"])?.split_whitespace().filter_map(connection).collect()
            }
            _ => return Ok(None),
        };
        let is_shell = matches!(actions[..], [Action::Shell { .. } | Action::ApplyPatch { .. }]);
        let folder = owned(&["dir_path", "directory"]).ok().filter(|_| is_shell).map(PathBuf::from);
        let leaves_sandbox =
            field(input, &["dangerouslyDisableSandbox"]).is_some_and(|flag| flag != false);
        Ok((!actions.is_empty()).then_some(Self { actions, folder, leaves_sandbox, is_partial }))
    }
}

/// The files and folders that a search tool looks in, and the names that it picks out.
fn searched(input: &Value) -> Vec<String> {
    let strings = |keys: &[&str]| match field(input, keys) {
        Some(Value::Array(items)) => items.iter().filter_map(Value::as_str).collect(),
        other => Vec::from_iter(other.and_then(Value::as_str)),
    };
    let mut folders = strings(&["path", "paths", "dir_path"]);
    let names = strings(&["glob", "include", "include_pattern"]);
    let names = names
        .into_iter()
        .filter(|name| !name.starts_with('!'))
        .map(|name| name.trim_end_matches('*'));
    if folders.is_empty() {
        folders.push(".");
    }
    let picked = names
        .filter(|name| !name.is_empty())
        .map(|name| std::path::Path::new(folders[0]).join(name));
    let picked = Vec::from_iter(picked.map(|path| path.to_string_lossy().into_owned()));
    folders.into_iter().map(str::to_owned).chain(picked).collect()
}

fn connection(url: &str) -> Option<Action> {
    let (scheme, rest) = url.split_once("://")?;
    let protocol = if scheme.to_ascii_lowercase().ends_with("https") {
        Protocol::Https
    } else {
        Protocol::Http
    };
    let host = rest.split(['/', '?', '#', '\\']).next()?.rsplit('@').next()?;
    Some(Action::Network { host: host.to_owned(), protocol })
}
