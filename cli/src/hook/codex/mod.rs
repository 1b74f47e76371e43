//! Codex's own `prompt` rules, which are the only way to make it ask.

mod process;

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
use execgate_runtime::{Decision, Policy, Rule, Stack, shared::plain_commands};

use crate::{
    args::{Host, Reading},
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

/// The rules that Codex loads in one workspace.
pub struct Native {
    policy: Policy,
    /// What must not have changed since Codex read it.
    watched: Vec<PathBuf>,
}

fn is_exported(rule: &Rule<'_>) -> bool {
    rule.file() == "execgate.rules"
}

impl Native {
    /// Codex drops all its rules, execgate's too, if any one file does not load. Then this fails.
    pub fn load(places: &Places, workspace: &Path) -> anyhow::Result<Self> {
        let projects = workspace
            .ancestors()
            .filter(|root| *root != places.home)
            .map(|root| root.join(".codex/rules"));
        let projects = Vec::from_iter(projects.filter(|folder| folder.exists()));
        let mut files = Vec::new();
        for folder in [&places.host_folder(Host::Codex).join("rules")].into_iter().chain(&projects)
        {
            files.extend(if_present(files_in(folder))?.unwrap_or_default());
        }
        for file in &files {
            ensure!(file.is_file(), "{} is no regular file", file.display());
            let text = fs::read_to_string(file).with_context(|| file.display().to_string())?;
            ensure!(!text.starts_with('\u{feff}'), "{} has a byte order mark", file.display());
        }
        let (policy, _) = cache::compile(&places.cache, &files, Reading::Codex)?;
        // Codex itself adds to the user's other files while it runs.
        files.retain(|file| projects.iter().any(|folder| file.starts_with(folder)));
        Ok(Self { policy, watched: [vec![places.codex_rules()], projects, files].concat() })
    }

    fn prompts(&self, commands: &[Vec<String>], is_wanted: impl Fn(&Rule<'_>) -> bool) -> bool {
        let mut matches = commands.iter().flat_map(|command| self.policy.lookup(command).matches());
        matches.any(|found| found.rule.decision() == Decision::Prompt && is_wanted(&found.rule))
    }

    /// Whether a session that began at `started` will ask before it runs `script`.
    pub fn will_ask(&self, script: &str, started: Option<SystemTime>) -> bool {
        // Codex splits only the plainest scripts; any other it matches whole, which no rule does.
        let is_split =
            script.split(['&', '|', ';']).all(is_plain_command) && !script.contains("|&");
        let commands = plain_commands(script).filter(|_| is_split).unwrap_or_default();
        // It reads its rules once, some time between its own start and the session's first hook.
        let is_loaded = || {
            let read_by = process::rules_read_after(started?)?;
            let is_older = |path: &PathBuf| {
                fs::metadata(path)
                    .and_then(|it| it.modified())
                    .is_ok_and(|written| written <= read_by)
            };
            self.watched.iter().all(is_older).then_some(())
        };
        self.prompts(&commands, is_exported) && is_loaded().is_some()
    }

    /// Whether a rule of the user's own asks about any of these commands.
    pub fn has_own_prompt(&self, commands: &[Vec<String>]) -> bool {
        self.prompts(commands, |rule| !is_exported(rule))
    }
}

/// An unquoted program, and arguments that are each unquoted or quoted as a whole.
fn is_plain_command(text: &str) -> bool {
    let is_plain = |text: &str| {
        text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" _-./:,@+".contains(&byte))
    };
    let (program, mut rest) = text.trim_start().split_once(' ').unwrap_or((text, ""));
    // Codex's parser takes these for syntax, not for commands.
    let is_syntax = matches!(
        program.trim(),
        "export" | "declare" | "typeset" | "local" | "readonly" | "unset" | "unsetenv"
    );
    while let Some(start) = rest.find(['\'', '"']) {
        let (before, quote) = (&rest[..start], &rest[start..=start]);
        let Some((inside, after)) = rest[start + 1..].split_once(quote) else { return false };
        let stands_alone = matches!(before.as_bytes(), [] | [.., b' '])
            && matches!(after.as_bytes(), [] | [b' ', ..]);
        if !(stands_alone && is_plain(before) && is_plain(inside) && !inside.is_empty()) {
            return false;
        }
        rest = after;
    }
    is_plain(program) && is_plain(rest) && !is_syntax
}
