//! The `execgate` command: arguments, files and output around the compiler and the runtime.

mod args;
mod commands;
mod config;
mod digest;
mod exceptions;
mod hook;
mod install;
mod json;
mod lines;
mod policy;
mod report;
mod transcript;
mod worker;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use clap::Parser;

use args::{Cli, Command};

/// The exit code for any error. No decision has it.
const FAILURE: u8 = 2;

fn main() -> ExitCode {
    run(parse()).unwrap_or_else(|error| {
        complain(&error);
        ExitCode::from(FAILURE)
    })
}

/// A hook runs before every tool call, and describing all the other commands would slow it down.
fn parse() -> Command {
    if std::env::args_os().nth(1).is_some_and(|command| command == "hook")
        && let Ok(args) = args::Hook::try_parse_from(std::env::args_os().skip(1))
    {
        return Command::Hook(args);
    }
    Cli::try_parse().unwrap_or_else(|error| args::with_tip(error).exit()).command
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Check(args) => commands::check::run(&args),
        Command::Allow(args) => commands::allow::run(&args),
        Command::Rules(args) => commands::rules::run(&args),
        Command::Lsp { .. } => commands::lsp::run(),
        Command::Compile(args) => commands::compile::run(&args),
        Command::Keygen(args) => commands::keygen::run(&args),
        Command::Verify(args) => commands::artifact::verify(&args),
        Command::Inspect(args) => commands::artifact::inspect(&args),
        Command::Execpolicy(args::Execpolicy::Check(args)) => commands::execpolicy::run(&args),
        Command::Lint(args) => commands::lint::run(&args),
        Command::Diff(args) => commands::diff::run(&args),
        Command::Replay(args) => commands::replay::run(&args),
        Command::Import(args) => commands::convert::import(&args),
        Command::Export(args) => commands::convert::export(&args),
        Command::Install(args) => install::install(&args),
        Command::Uninstall(args) => install::uninstall(&args),
        Command::Doctor(args) => install::doctor(&args),
        Command::Log(args) => commands::log::run(&args),
        Command::Trust(args) => commands::trust::run(&args),
        Command::Approve(args) => commands::approve::run(&args),
        Command::Hook(args) => hook::run(&args),
        Command::Session(args) => commands::session::run(&args),
        Command::Guardian(args) => commands::guardian::run(&args),
        Command::Completions { shell } => commands::completions(shell),
        Command::Worker(args) => worker::serve(&args),
    }
}

/// Prints an error and its causes. A reader that has gone away needs no message.
fn complain(error: &anyhow::Error) {
    if error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    {
        return;
    }
    let text = format!("{error:#}");
    let lines: Vec<_> = text.lines().map(execgate_compiler::printable).collect();
    // There is nowhere left to report a failure to write this.
    let _ = writeln!(io::stderr(), "error: {}", lines.join("\n"));
}
