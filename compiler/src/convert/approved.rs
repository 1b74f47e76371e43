//! Rules for what a user has approved for always.

use execgate_runtime::Protocol;

use super::{list, quote};
use crate::analysis::Programs;

/// A line that allows exactly this command, inside the workspace. `None` if that would allow any
/// code: for a bare interpreter or launcher, or one that is fed through a device.
pub fn allow_command(words: &[String], programs: &Programs) -> Option<String> {
    let argv: Vec<&str> =
        words.iter().map(String::as_str).skip_while(|word| word.contains('=')).collect();
    let is_device = |word: &&str| {
        word.contains("dev/") && programs.runs_any_code(&argv[..1]) || word.contains("proc/self/")
    };
    if argv.is_empty() || programs.runs_any_code(&argv) || argv.iter().any(is_device) {
        return None;
    }
    let pattern = list(words.iter().map(|word| quote(word)));
    Some(format!("prefix_rule({pattern}, only = [], effect = \"run\")"))
}

/// A line that allows connections to `host`.
pub fn allow_host(host: &str, protocol: Protocol) -> String {
    format!("network_rule({}, \"{protocol}\", \"allow\")", quote(host))
}
