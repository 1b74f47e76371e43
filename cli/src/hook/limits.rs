//! A host's own deny and ask settings, as a further layer of rules that keeps back a grant.

use execgate_compiler::convert::{claude_limits, is_about_commands_or_files, is_about_edits};
use execgate_hosts::{Event, Host, ToolCall};
use execgate_runtime::{
    Context, Decision, Policy,
    files::{Readers, write_atomically},
    gate::Gate,
};

use super::native::Native;
use crate::{
    args::Reading,
    config::{Places, cache, places::make_private_folder},
    digest,
};

/// What a host's own limits make of a call.
pub struct Held {
    pub decision: Decision,
    /// Nobody answers the host's prompts.
    pub is_unattended: bool,
    /// Some rule is about editing files.
    pub limits_edits: bool,
}

impl Held {
    pub fn of(
        host: &dyn Host,
        event: &Event,
        call: &ToolCall,
        context: &Context,
        places: &Places,
    ) -> anyhow::Result<Self> {
        let workspace = context.workspace();
        let mut limits = host.limits(&places.home, &workspace, event)?;
        limits.entries.retain(|entry| is_about_commands_or_files(entry));
        let mut layers = Vec::new();
        if !limits.entries.is_empty() {
            layers.push(compiled(&limits.entries, places)?);
        }
        if let Some(rules) = host.native_rules() {
            layers.extend(Native::load(rules, places, &workspace)?.own_rules()?);
        }
        let mut decision = Decision::Unmatched;
        if !layers.is_empty() {
            let gate = Gate::new(execgate_runtime::Stack::new(layers), context.clone());
            // Only rules count: what the gate holds to without them is not the host's.
            let ruling = gate.rule_all(&call.requests)?;
            decision = ruling.findings().map(|it| it.decision).max().unwrap_or_default();
        }
        let limits_edits = limits.entries.iter().any(|entry| is_about_edits(entry));
        Ok(Self { decision, is_unattended: limits.is_unattended, limits_edits })
    }
}

/// Converting the entries evaluates Starlark, so the rules are kept beside their compiled form.
fn compiled(entries: &[String], places: &Places) -> anyhow::Result<Policy> {
    let name = digest::hex(format!("{} {entries:?}", cache::compiler()?));
    let source = places.cache.join(name).with_extension("rules");
    if !source.exists() {
        make_private_folder(&places.cache)?;
        write_atomically(&source, claude_limits(entries).as_bytes(), Readers::Owner)?;
    }
    Ok(cache::compile(&places.cache, &[source], Reading::Files)?.0)
}
