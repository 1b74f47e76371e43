//! One module for each subcommand.

pub mod approve;
pub mod artifact;
pub mod check;
pub mod compile;
pub mod convert;
pub mod diff;
pub mod execpolicy;
pub mod guardian;
pub mod keygen;
pub mod lint;
pub mod log;
pub mod replay;
pub mod session;
pub mod trust;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use clap::CommandFactory;
use serde::Serialize;

pub fn completions(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    let mut script = Vec::new();
    let all = crate::args::Cli::command();
    let visible = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut command =
        clap::Command::new("execgate").version(env!("CARGO_PKG_VERSION")).subcommands(visible);
    clap_complete::generate(shell, &mut command, "execgate", &mut script);
    io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}

/// Writes `value` and a newline.
fn write_json(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    out.write_all(b"\n")
}

/// Standard output, with colour only on a terminal.
fn styled_output() -> anstream::AutoStream<io::StdoutLock<'static>> {
    anstream::stdout().lock()
}

pub fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
