//! The rules that a user approves for always.

use std::path::PathBuf;

use anyhow::Context;
use execgate_compiler::{
    analysis::Programs,
    convert::{allow_command, allow_host},
    evaluate, read_text,
};
use execgate_runtime::{
    files::{Readers, lock_beside, write_atomically},
    session::{Grant, Shared},
};

use crate::{
    args,
    config::{
        InForce, Places, Purpose, Setup,
        places::{if_present, make_private_folder},
    },
};

/// Where a session's policy comes from.
pub struct Policies<'a> {
    args: &'a args::Session,
    workspace: PathBuf,
}

impl<'a> Policies<'a> {
    pub fn new(args: &'a args::Session, workspace: PathBuf) -> Self {
        Self { args, workspace }
    }

    pub fn load(&self) -> anyhow::Result<InForce> {
        let mut setup = Setup::load(&self.args.policy, Purpose::Session)?;
        let own = self.args.user_rules.as_ref().map(std::path::absolute).transpose()?;
        setup.add_rules(own.clone().filter(|file| file.exists()).as_slice())?;
        let mut in_force = setup.for_workspace(&self.workspace)?;
        in_force.protected.extend(own);
        Ok(in_force)
    }

    /// Appends the rules for `grant`, puts them in force, and gives their file.
    pub fn save(&self, grant: &Grant, session: &Shared) -> anyhow::Result<PathBuf> {
        let file = match &self.args.user_rules {
            Some(file) => std::path::absolute(file)?,
            None if self.args.policy.is_given() => {
                anyhow::bail!("beside --rules or --policy, that needs --user-rules")
            }
            None => Places::find()?.config.join("rules/approved.rules"),
        };
        let rules = match grant {
            Grant::Network { host, protocol } => vec![allow_host(host, *protocol)],
            Grant::Commands(commands) => {
                let programs = Programs::new(&evaluate(&[])?);
                let rules = commands.iter().map(|words| allow_command(words, &programs));
                rules
                    .collect::<Option<_>>()
                    .context("it would allow an interpreter or a launcher to run any code")?
            }
        };
        let append = || {
            file.parent().into_iter().try_for_each(make_private_folder)?;
            let _lock = lock_beside(&file)?;
            let mut text = if_present(read_text(&file))?.unwrap_or_default();
            for rule in rules {
                if !text.lines().any(|line| line == rule) {
                    let newline = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
                    text += &format!("{newline}{rule}\n");
                }
            }
            write_atomically(&file, text.as_bytes(), Readers::Owner)
        };
        append().with_context(|| format!("cannot write {}", file.display()))?;
        // If other rules have been broken since, the session goes on with those that it has.
        if let Ok(in_force) = self.load() {
            session.with(|session| session.set_policy(in_force.stack))?;
        }
        Ok(file)
    }
}
