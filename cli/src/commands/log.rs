//! `execgate log`

use std::{
    collections::VecDeque,
    fs::File,
    io::{BufReader, Write},
    process::ExitCode,
};

use anyhow::Context;
use execgate_runtime::printable;

use super::{styled_output, write_json};
use crate::{
    args::Log,
    config::{Places, places::if_present},
    hook::log::{self, Entry},
    lines::Lines,
    report::text::{DIM, style},
};

pub fn run(args: &Log) -> anyhow::Result<ExitCode> {
    let (files, mut entries) = (log::files(&Places::find()?), VecDeque::<Entry>::new());
    for path in &files {
        let file = if_present(File::open(path))
            .with_context(|| format!("cannot read {}", path.display()))?;
        let Some(mut lines) = file.map(BufReader::new).map(Lines::new) else { continue };
        while let Some((_, line)) = lines.next()? {
            // A full disk can leave half a line.
            entries.extend(line.ok().and_then(|line| serde_json::from_slice(line).ok()));
            if !args.all && entries.len() > args.count {
                entries.pop_front();
            }
        }
    }
    let mut out = styled_output();
    if entries.is_empty() && !args.json {
        writeln!(out, "no hook has decided anything yet")?;
    }
    for entry in entries {
        if args.json {
            write_json(&mut out, &entry)?;
            continue;
        }
        let (colour, decision) = (style(entry.decision), entry.decision);
        let subject = entry
            .cmd
            .or(entry.subject.map(|subject| format!("{} {subject}", entry.tool)))
            .unwrap_or_default();
        let start = format!("{} {}", entry.time, entry.host);
        writeln!(
            out,
            "{DIM}{}{DIM:#} {colour}{decision:9}{colour:#} {}",
            printable(&start),
            printable(&format!("{subject:.200}"))
        )?;
        writeln!(out, "    {}: {}", printable(&entry.answer), printable(&entry.reason))?;
    }
    Ok(ExitCode::SUCCESS)
}
