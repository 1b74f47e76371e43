//! Rules for what a user has approved for always.

use execgate_runtime::{Exception, Protocol};

use super::{list, quote};
use crate::{analysis::Programs, model::escape_glob};

fn strings(texts: &[String]) -> String {
    list(texts.iter().map(|text| quote(text)))
}

/// A further argument, unless it would be empty.
fn argument(name: &str, texts: &[String]) -> String {
    if texts.is_empty() { String::new() } else { format!(", {name} = {}", strings(texts)) }
}

/// The line for `exception`. `None` if that would allow any code.
pub fn allow_exception(exception: &Exception, programs: &Programs) -> Option<String> {
    match exception {
        Exception::Command { words, targets, lifts } => {
            command_rule(words, targets, lifts, programs)
        }
        Exception::File { path, writes, lifts } => {
            let (path, access) = (
                quote(&escape_glob(path).replace('*', "\\*")),
                if *writes { "write" } else { "read" },
            );
            Some(format!(
                "path_rule([{path}], \"{access}\", \"allow\"{})",
                argument("lifts", lifts)
            ))
        }
        Exception::Call { server, tool, lifts } => {
            let server = server
                .as_ref()
                .map(|name| format!(", server = {}", quote(name)))
                .unwrap_or_default();
            Some(format!("call_rule({}{server}{})", quote(tool), argument("lifts", lifts)))
        }
        _ => None,
    }
}

/// A line that allows exactly this command, inside the workspace. `None` if that would allow any
/// code: for a bare interpreter or launcher, or one that is fed through a device.
pub fn allow_command(words: &[String], programs: &Programs) -> Option<String> {
    command_rule(words, &[], &[], programs)
}

fn command_rule(
    words: &[String],
    targets: &[String],
    lifts: &[String],
    programs: &Programs,
) -> Option<String> {
    let argv: Vec<&str> =
        words.iter().map(String::as_str).skip_while(|word| word.contains('=')).collect();
    let is_device = |word: &&str| {
        word.contains("dev/") && programs.runs_any_code(&argv[..1]) || word.contains("proc/self/")
    };
    if argv.is_empty() || programs.runs_any_code(&argv) || argv.iter().any(is_device) {
        return None;
    }
    let has_example = targets.is_empty()
        || argv.len() == words.len() && programs.spelled_targets(&argv) == targets;
    let example =
        if has_example { format!(", match = [{}]", strings(words)) } else { String::new() };
    let (targets, lifts) = (argument("target", targets), argument("lifts", lifts));
    Some(format!(
        "prefix_rule({}, only = []{targets}, effect = \"run\"{lifts}{example})",
        strings(words)
    ))
}

/// A line that allows connections to `host`.
pub fn allow_host(host: &str, protocol: Protocol) -> String {
    format!("network_rule({}, \"{protocol}\", \"allow\")", quote(host))
}
