//! The conversation so far, kept small without losing what the user wants.

use serde::{Deserialize, Serialize};

use super::{
    Budgets,
    record::{BYTES_PER_TOKEN, cut_in_the_middle, record, recorded_len},
};

use crate::secrets::{Detector, Known};

/// Stands for output that may hold secrets.
pub const WITHHELD: &str = "(withheld: this may hold secrets)";

/// Beyond this many, the oldest of the user's entries but the first are dropped.
const MAX_USER_ENTRIES: usize = 200;

/// Room for the line that says how many entries are left out before one.
const GAP_LEN: usize = 32;

/// Who wrote an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// The user.
    User,
    /// execgate, to say that the user overrode a denial.
    Override,
    /// The agent.
    Assistant,
    /// The agent, to a tool.
    ToolCall,
    /// A tool.
    ToolResult,
}

impl Role {
    /// An entry's `text` without secrets. If some may be unknown, a tool's output is left out.
    pub fn mask(self, text: &str, known: &Known, detector: Detector<'_>) -> String {
        match self {
            Self::ToolResult if !known.is_complete() => WITHHELD.to_owned(),
            Self::User | Self::Override => known.mask_credentials(detector, text),
            _ => known.mask(detector, text),
        }
    }

    fn is_users(self) -> bool {
        matches!(self, Self::User | Self::Override)
    }

    fn is_tools(self) -> bool {
        matches!(self, Self::ToolCall | Self::ToolResult)
    }

    fn entry_len(self, budgets: &Budgets) -> usize {
        let tokens = if self.is_tools() { budgets.tool_entry } else { budgets.message_entry };
        tokens.saturating_mul(BYTES_PER_TOKEN)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Entry {
    entry: u64,
    role: Role,
    text: String,
}

/// Entries in order. It holds little more than a review can show.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Transcript {
    entries: Vec<Entry>,
    count: u64,
}

impl Transcript {
    /// Adds an entry, cut to its budget. Mask it first, with [`Role::mask`].
    pub fn add(&mut self, role: Role, text: &str, budgets: &Budgets) {
        self.count = self.count.saturating_add(1);
        let text = cut_in_the_middle(text, role.entry_len(budgets), recorded_len).into_owned();
        self.entries.push(Entry { entry: self.count, role, text });
        let (max, kept_first) =
            if role.is_users() { (MAX_USER_ENTRIES, 1) } else { (budgets.other_entries, 0) };
        let mut alike = (0..self.entries.len())
            .filter(|&at| self.entries[at].role.is_users() == role.is_users());
        if alike.clone().count() > max
            && let Some(oldest) = alike.nth(kept_first)
        {
            self.entries.remove(oldest);
        }
    }

    /// One JSON record a line, within the budgets, with each text passed through `redact`.
    pub fn render(&self, budgets: &Budgets, redact: impl Fn(Role, &str) -> String) -> String {
        let positions = |of_user| {
            (0..self.entries.len()).filter(move |&at| self.entries[at].role.is_users() == of_user)
        };
        // The first message usually says what the task is, and the last what is wanted now.
        let mut users = positions(true);
        let order = users.next().into_iter().chain(users.rev());
        let order = order.chain(positions(false).rev().take(budgets.other_entries));
        let mut left =
            [budgets.messages, budgets.tools].map(|tokens| tokens.saturating_mul(BYTES_PER_TOKEN));
        let mut lines = Vec::new();
        for Entry { entry, role, text } in order.map(|at| &self.entries[at]) {
            let text =
                cut_in_the_middle(&redact(*role, text), role.entry_len(budgets), recorded_len)
                    .into_owned();
            let line = record(&Entry { entry: *entry, role: *role, text }) + "\n";
            let left = &mut left[usize::from(role.is_tools())];
            if let Some(rest) = left.checked_sub(line.len() + GAP_LEN) {
                *left = rest;
                lines.push((*entry, line));
            }
        }
        lines.sort();
        lines.push((self.count.saturating_add(1), String::new()));
        let (mut text, mut last) = (String::new(), 0);
        for (entry, line) in lines {
            if let omitted @ 1.. = entry.saturating_sub(last).saturating_sub(1) {
                text += &format!("{{\"omitted_entries\":{omitted}}}\n");
            }
            text += &line;
            last = entry;
        }
        text
    }
}
