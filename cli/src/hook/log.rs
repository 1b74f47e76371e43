//! The decision log.

use std::{
    fs,
    io::{self, Write},
    path::PathBuf,
};

use execgate_runtime::{
    Decision,
    files::{Readers, lock_beside},
    guardian::mask,
};
use serde::{Deserialize, Serialize};

use crate::config::{Places, places::make_private_folder};

pub const FORMAT: u32 = 1;

/// At this size the log replaces the one before it.
const MAX_FILE_BYTES: u64 = 4 << 20;
const MAX_TEXT_LEN: usize = 16 << 10;

/// One line. `replay` reads `cmd`, `cwd` and `workspace`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Entry {
    pub format: u32,
    pub time: String,
    pub host: String,
    pub tool: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cmd: Option<String>,
    /// For other tools, the paths or the host.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    pub cwd: String,
    pub workspace: String,
    pub decision: Decision,
    pub answer: String,
    pub reason: String,
}

/// `text` without anything that looks like a credential, and not too long.
pub fn loggable(text: &str) -> String {
    let masked = mask(text);
    masked[..masked.floor_char_boundary(MAX_TEXT_LEN)].to_owned()
}

/// The older file and the current one.
pub fn files(places: &Places) -> [PathBuf; 2] {
    ["log/decisions.1.jsonl", "log/decisions.jsonl"].map(|name| places.state.join(name))
}

pub fn append(places: &Places, entry: &Entry) -> io::Result<()> {
    let [older, current] = files(places);
    let mut line = serde_json::to_vec(entry)?;
    line.push(b'\n');
    let open = || Readers::Owner.options().append(true).create(true).open(&current);
    let mut file =
        open().or_else(|_| make_private_folder(&places.state.join("log")).and_then(|()| open()))?;
    // One write, so that the lines of parallel calls do not mix.
    file.write_all(&line)?;
    if file.metadata()?.len() > MAX_FILE_BYTES {
        let _lock = lock_beside(&current)?;
        if fs::metadata(&current).is_ok_and(|metadata| metadata.len() > MAX_FILE_BYTES) {
            fs::rename(&current, older)?;
        }
    }
    Ok(())
}
