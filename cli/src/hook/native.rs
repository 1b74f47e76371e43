//! A host's own `prompt` rules, where those are the only way to make it ask.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::{Context, ensure};
use execgate_compiler::{
    convert::{prompted_prefixes, quote},
    files_in,
};
use execgate_hosts::{Event, NativeRules};
use execgate_runtime::{Decision, Policy, Rule, Stack};

use crate::{
    args::Reading,
    config::{Places, cache, places::if_present},
};

const HEAD: &str =
    "# Written by `execgate install codex`, so that Codex asks where execgate prompts.\n";

/// The file's text, with a rule on each line.
pub fn rules(stack: &Stack) -> String {
    let prefixes: BTreeMap<_, _> = stack.layers().iter().flat_map(prompted_prefixes).collect();
    let line = |(words, why): (Vec<String>, Option<&str>)| {
        let words = Vec::from_iter(words.iter().map(|word| quote(word))).join(", ");
        let why = why.map(|why| format!(", justification = {}", quote(why))).unwrap_or_default();
        format!("prefix_rule([{words}], \"prompt\"{why})\n")
    };
    [HEAD.to_owned()].into_iter().chain(prefixes.into_iter().map(line)).collect()
}

pub fn is_exported(rule: &Rule<'_>) -> bool {
    rule.file() == "execgate.rules"
}

/// The rules that the host loads in one workspace.
pub struct Native<'a> {
    host: &'a dyn NativeRules,
    pub policy: Policy,
    /// What must not have changed since the host read it.
    watched: Vec<PathBuf>,
}

impl<'a> Native<'a> {
    /// The host drops all its rules, execgate's too, if any one file does not load. Then this fails.
    pub fn load(
        host: &'a dyn NativeRules,
        places: &Places,
        workspace: &Path,
    ) -> anyhow::Result<Self> {
        let [everywhere, projects] = host.folders(&places.home, workspace);
        let mut files = Vec::new();
        for folder in everywhere.iter().chain(&projects) {
            files.extend(if_present(files_in(folder))?.unwrap_or_default());
        }
        for file in &files {
            ensure!(file.is_file(), "{} is no regular file", file.display());
            let text = fs::read_to_string(file).with_context(|| file.display().to_string())?;
            ensure!(!text.starts_with('\u{feff}'), "{} has a byte order mark", file.display());
        }
        let (policy, _) = cache::compile(&places.cache, &files, Reading::Codex)?;
        // The host itself adds to the user's other files while it runs.
        files.retain(|file| projects.iter().any(|folder| file.starts_with(folder)));
        Ok(Self {
            host,
            policy,
            watched: [vec![host.exported(&places.home)], projects, files].concat(),
        })
    }

    /// Whether a session that began at `started` will ask before it runs `script`.
    pub fn will_ask(&self, event: &Event, script: &str, started: Option<SystemTime>) -> bool {
        // It reads its rules once, some time between its own start and the session's first hook.
        let is_loaded = || {
            let read_by = self.host.read_after(started?)?;
            let is_older = |path: &PathBuf| {
                fs::metadata(path)
                    .and_then(|it| it.modified())
                    .is_ok_and(|written| written <= read_by)
            };
            self.watched.iter().all(is_older).then_some(())
        };
        let commands = self.host.commands(event, script);
        let mut matches = commands.iter().flat_map(|command| self.policy.lookup(command).matches());
        matches.any(|found| found.rule.decision() == Decision::Prompt && is_exported(&found.rule))
            && is_loaded().is_some()
    }
}
