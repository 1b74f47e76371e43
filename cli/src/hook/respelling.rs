//! What a host makes of a call after its hook has seen it.

use std::path::Path;

use anyhow::{bail, ensure};
use execgate_runtime::session::{Action, Command};
use percent_encoding::percent_decode_str;

use crate::args::Host;

/// Adds to `actions` whatever else the host may take them to mean.
pub fn add(host: Host, cwd: &Path, actions: &mut Vec<Action>) -> anyhow::Result<()> {
    if let (Host::Codex, [Action::Shell { command: Command::Script(script) }]) =
        (host, &actions[..])
        && is_patch(script)?
    {
        *actions = vec![Action::ApplyPatch { patch: script.clone() }];
    }
    for mut action in actions.clone() {
        let is_replacement = matches!(&action, Action::FilePatch { old, .. } if !old.is_empty());
        let Some(given) = path_of(&mut action).cloned() else { continue };
        let mut spellings = vec![given.trim().to_owned()];
        if host == Host::Gemini {
            // It would look for such a file in every folder of the project.
            let is_searched_for =
                is_replacement && Path::new(&given).is_relative() && !cwd.join(&given).exists();
            ensure!(!is_searched_for, "there is no file {given:?}; give its whole path");
            let bare = given.strip_prefix("file://").or(given.strip_prefix('@')).unwrap_or(&given);
            spellings.extend(
                [bare, bare.trim_start_matches('/')]
                    .into_iter()
                    .filter(|_| bare != given)
                    .map(str::to_owned),
            );
            spellings.extend(
                spellings
                    .clone()
                    .iter()
                    .map(|path| percent_decode_str(path).decode_utf8_lossy().into_owned()),
            );
        }
        for spelling in spellings {
            path_of(&mut action).into_iter().for_each(|path| path.clone_from(&spelling));
            if !actions.contains(&action) {
                actions.push(action.clone());
            }
        }
    }
    Ok(())
}

fn path_of(action: &mut Action) -> Option<&mut String> {
    match action {
        Action::ReadFile { path }
        | Action::WriteFile { path, .. }
        | Action::FilePatch { path, .. } => Some(path),
        _ => None,
    }
}

/// Codex applies a patch that is written as a command itself.
fn is_patch(script: &str) -> anyhow::Result<bool> {
    let first_line = script.trim_start().lines().next().unwrap_or_default();
    let is_applier = |command: &str| {
        ["apply_patch", "applypatch"].iter().any(|name| command.trim_start().starts_with(name))
    };
    if !script.contains("*** Begin Patch") || !first_line.split("&&").any(is_applier) {
        return Ok(false);
    }
    let delimiter =
        first_line.strip_prefix("apply_patch").and_then(|rest| rest.trim().strip_prefix("<<"));
    let delimiter = delimiter.and_then(|word| word.trim().strip_prefix('\'')?.strip_suffix('\''));
    let is_plain =
        |word: &&str| word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    match delimiter.filter(is_plain) {
        Some(word) if script.trim_end().lines().skip_while(|line| *line != word).count() == 1 => {
            Ok(true)
        }
        _ => bail!("a patch inside a longer command cannot be checked; use the apply_patch tool"),
    }
}
