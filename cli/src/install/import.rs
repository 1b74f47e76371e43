//! A host's own permissions, as rules for the user's configuration.

use std::{fs, path::PathBuf};

use anyhow::Context;
use execgate_compiler::{
    convert::{Conversion, import_claude, import_gemini},
    files_in, read_text,
};

use super::hooks_file::HooksFile;
use crate::{args::Host, config::Places};

/// The files in which the host has permissions.
pub fn sources(places: &Places, host: Host, settings: &HooksFile) -> Vec<PathBuf> {
    let folder = places.host_folder(host);
    let mut files = match host {
        Host::Claude => {
            let permissions = &settings.value()["permissions"];
            let has_any =
                ["allow", "ask", "deny"].iter().any(|list| permissions[list].get(0).is_some());
            Vec::from_iter(has_any.then(|| places.hooks_file(host)))
        }
        Host::Codex => files_in(&folder.join("rules")).unwrap_or_default(),
        Host::Gemini => {
            let files = fs::read_dir(folder.join("policies"))
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.path());
            files
                .filter(|file| file.extension().is_some_and(|extension| extension == "toml"))
                .collect()
        }
        Host::Copilot => Vec::new(),
    };
    files.retain(|file| *file != places.codex_rules());
    files.sort();
    files
}

/// Where the rules for `source` go, and what they are.
pub fn convert(
    places: &Places,
    host: Host,
    source: &std::path::Path,
) -> anyhow::Result<(PathBuf, Conversion)> {
    let convert = || {
        let text = read_text(source)?;
        anyhow::Ok(match host {
            Host::Claude => import_claude(&text)?,
            Host::Gemini => import_gemini(&text)?,
            Host::Codex | Host::Copilot => Conversion { text, omissions: Vec::new() },
        })
    };
    Ok((
        destination(places, host, source),
        convert().with_context(|| format!("cannot import {}", source.display()))?,
    ))
}

pub fn destination(places: &Places, host: Host, source: &std::path::Path) -> PathBuf {
    places.config.join(format!(
        "rules/{}-{}.rules",
        host.name(),
        source.file_stem().unwrap_or_default().display()
    ))
}
