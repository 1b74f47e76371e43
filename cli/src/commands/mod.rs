//! One module for each subcommand.

pub mod allow;
pub mod approve;
pub mod artifact;
mod batch;
pub mod check;
pub mod compile;
pub mod convert;
pub mod diff;
pub mod execpolicy;
pub mod guardian;
pub mod keygen;
pub mod lint;
pub mod log;
pub mod lsp;
pub mod replay;
pub mod rules;
pub mod session;
pub mod trust;
pub mod update;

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

/// One page, with each command's help.
pub fn man() -> anyhow::Result<ExitCode> {
    let (mut all, out) =
        (crate::args::Cli::command().disable_help_subcommand(true), &mut io::stdout().lock());
    all.build();
    // roff takes a line that starts with a dot or a quote for a request, and a backslash for an escape.
    let block = |text: String| {
        let lines = text
            .lines()
            .map(|line| format!("\\&{}\n", line.replace('\\', "\\e").replace('-', "\\-")));
        format!(".nf\n{}.fi\n", String::from_iter(lines))
    };
    writeln!(out, ".TH EXECGATE 1 \"\" \"execgate {}\"", env!("CARGO_PKG_VERSION"))?;
    writeln!(out, ".SH NAME\nexecgate \\- {}", env!("CARGO_PKG_DESCRIPTION"))?;
    write!(out, ".SH DESCRIPTION\n{}.SH COMMANDS\n", block(all.render_help().to_string()))?;
    for command in all.get_subcommands_mut().filter(|command| !command.is_hide_set()) {
        let help = block(command.render_help().to_string());
        write!(out, ".SS {}\n{help}", command.get_name())?;
    }
    Ok(ExitCode::SUCCESS)
}

fn note_untrusted(folder: &std::path::Path) -> io::Result<()> {
    let folder = folder.to_string_lossy();
    writeln!(
        io::stderr(),
        "note: the rules in {} only tighten until you run `execgate trust`",
        execgate_runtime::printable(&folder)
    )
}

/// Asks on standard input. Anything but a yes is a no.
fn confirm(out: &mut impl Write, question: &str) -> io::Result<bool> {
    write!(out, "{question} [y/N] ")?;
    out.flush()?;
    let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

/// Writes `value` and a newline.
pub fn write_json(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    let mut json = Vec::with_capacity(2048);
    serde_json::to_writer(&mut json, value)?;
    write_escaped(out, &json)
}

/// Writes JSON and a newline. JSON itself escapes only the ASCII controls below the space.
fn write_escaped(out: &mut impl Write, json: &[u8]) -> io::Result<()> {
    const BLOCK: usize = 32;
    let has_other = |block: &[u8]| block.iter().fold(0, |highest, &byte| byte.max(highest)) > b'~';
    let blocks = (0..).step_by(BLOCK).zip(json.chunks(BLOCK)).filter(|(_, block)| has_other(block));
    let mut written = 0;
    for at in blocks.flat_map(|(start, block)| start..start + block.len()) {
        let len = json[at].leading_ones().max(1) as usize;
        let other = json.get(at..at + len).filter(|_| matches!(json[at], 0x7f | 0xc0..));
        if let Some(Ok(text)) = other.map(str::from_utf8)
            && text.contains(execgate_runtime::build::reading::is_hidden)
        {
            out.write_all(&json[written..at])?;
            text.encode_utf16().try_for_each(|unit| write!(out, "\\u{unit:04x}"))?;
            written = at + len;
        }
    }
    out.write_all(&json[written..])?;
    out.write_all(b"\n")
}

/// Standard output, with colour only on a terminal.
fn styled_output() -> anstream::AutoStream<io::StdoutLock<'static>> {
    anstream::stdout().lock()
}

pub fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
#[test]
fn hidden_characters_are_escaped_wherever_they_lie() -> io::Result<()> {
    for before in (0..70).map(|len| "a".repeat(len)) {
        let mut out = Vec::new();
        write_json(&mut out, &format!("{before}\u{202e}…\u{7f}\u{85}😀"))?;
        assert_eq!(out, format!("\"{before}\\u202e…\\u007f\\u0085😀\"\n").as_bytes());
    }
    Ok(())
}
