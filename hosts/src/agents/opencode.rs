//! opencode, whose hook is a plugin. That can block a call, but neither ask nor grant.

use execgate_runtime::{Context, Shell, Stack, gate::Gate};
use serde_json::Value;

use crate::ToolCall;

/// Where an agent could change or remove the plugin.
const GUARDED: [&str; 4] = [".opencode", "opencode.json", "opencode.jsonc", "~/.config/opencode"];

/// The gate for a session in `context`.
pub fn gate(stack: Stack, context: Context) -> anyhow::Result<Gate> {
    let guarded = GUARDED.map(|path| context.locate(path));
    let context = guarded.iter().try_fold(context, Context::with_protected)?;
    Ok(Gate::new(stack, context.with_shell(Shell::of_user())))
}

/// Why the call must not run, if it is forbidden or would have to be asked about.
pub fn objection(gate: &Gate, tool: &str, arguments: &Value) -> anyhow::Result<Option<String>> {
    let Some(call) = ToolCall::parse(tool, arguments)? else { return Ok(None) };
    let ruling = gate.rule_all(&call.requests)?;
    Ok(ruling.decision().restricts().then(|| ruling.reason()))
}
