//! A host's transcript, as Guardian's.

use std::{
    collections::HashMap,
    fs::File,
    io::BufReader,
    path::{Path, PathBuf},
};

use anyhow::ensure;
use execgate_hosts::{
    Call,
    transcript::{self, Item},
};
use execgate_runtime::{
    gate::Gate,
    guardian::{Budgets, Role, Transcript, WITHHELD},
};
use serde_json::Value;

use crate::lines::Lines;

pub struct History<'a> {
    pub transcript: Transcript,
    /// How many messages the user has sent.
    pub turn: u64,
    budgets: &'a Budgets,
    gate: &'a Gate,
    /// Where the session was at the latest line.
    folder: PathBuf,
    /// For each call that has no result yet, whether that may be shown.
    open: HashMap<String, bool>,
}

impl<'a> History<'a> {
    pub fn read(file: &Path, budgets: &'a Budgets, gate: &'a Gate) -> anyhow::Result<Self> {
        ensure!(file.metadata()?.is_file(), "it is no regular file");
        let (transcript, turn, open) = Default::default();
        let mut history =
            Self { transcript, turn, budgets, gate, folder: gate.context().cwd(), open };
        let mut lines = Lines::new(BufReader::new(File::open(file)?));
        while let Some((_, line)) = lines.next()? {
            // The host may be writing the last line just now.
            if let Some(line) = line.ok().and_then(|line| serde_json::from_slice(line).ok()) {
                transcript::read(&line).into_iter().for_each(|item| history.take(item));
            }
        }
        Ok(history)
    }

    fn take(&mut self, item: Item) {
        match item {
            Item::Folder(folder) => self.folder = folder,
            Item::User(text) => {
                self.turn += u64::from(!text.is_empty());
                self.add(Role::User, &text);
            }
            Item::Assistant(text) => self.add(Role::Assistant, &text),
            Item::Call { id, tool, input } => self.call(id, &tool, &input),
            Item::Result { id, output } => {
                let may_show = self.open.remove(&id) == Some(true);
                self.add(Role::ToolResult, if may_show { &output } else { WITHHELD });
            }
        }
    }

    fn add(&mut self, role: Role, text: &str) {
        if !text.trim().is_empty() {
            self.transcript.add(role, text, self.budgets);
        }
    }

    fn call(&mut self, id: String, tool: &str, input: &Value) {
        let (is_secret, has_content) = match Call::parse(tool, input) {
            Ok(None) => (false, false),
            Ok(Some(Call { mut requests, .. })) => {
                for request in &mut requests {
                    let own = request.cwd.as_deref().unwrap_or(Path::new(""));
                    request.cwd =
                        Some(if own.starts_with("~") { own.into() } else { self.folder.join(own) });
                }
                (
                    self.gate.rule_all(&requests).map_or(true, |ruling| ruling.is_secret()),
                    requests.iter().any(|request| request.action.is_file_edit()),
                )
            }
            Err(_) => (true, true),
        };
        self.open.insert(id, !is_secret);
        let input =
            if is_secret && has_content { WITHHELD.to_owned() } else { transcript::text(input) };
        self.add(Role::ToolCall, &format!("{tool} {input}"));
    }
}
