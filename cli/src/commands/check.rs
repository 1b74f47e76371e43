//! `execgate check`

use std::{
    io::{self, BufReader, BufWriter, Write},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::{Context as _, bail};
use execgate_runtime::{Context, Decision, Stack, Verdict};
use serde::Deserialize;

use super::{plural, styled_output, write_json};
use crate::{
    args::Check,
    lines::Lines,
    policy,
    report::{json::VerdictJson, text},
    transcript::Command,
};

pub fn run(args: &Check) -> anyhow::Result<ExitCode> {
    let stack = policy::stack(&args.policy)?;
    let context = policy::context(args.workspace.as_deref(), args.cwd.as_deref())?;
    if args.batch {
        return batch(args, &stack, &context);
    }
    let verdict = match &args.script {
        Some(script) => stack.decide(script, &context),
        None => stack.decide_argv(&args.argv, &context),
    };
    if !context.has_workspace() && !args.json && verdict.decision() == Decision::Unmatched {
        writeln!(
            io::stderr(),
            "note: home and / are never a workspace; name the project's folder with --workspace"
        )?;
    }
    let written = if args.json {
        write_json(&mut io::stdout().lock(), &VerdictJson::from(&verdict))
    } else {
        text::write(&mut styled_output(), &verdict)
    };
    // The exit code is the answer, whether or not anyone read the reasons.
    written.or_else(
        |error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) },
    )?;
    Ok(ExitCode::from(match verdict.decision() {
        Decision::Allow => 0,
        Decision::Forbidden => 1,
        Decision::Prompt => 3,
        Decision::Unmatched => 4,
    }))
}

#[derive(Deserialize)]
struct Request {
    cmd: Command,
    cwd: Option<PathBuf>,
    workspace: Option<PathBuf>,
}

/// Answers each line with one line, so that a bad one neither stops the rest nor shifts them.
fn batch(args: &Check, stack: &Stack, context: &Context) -> anyhow::Result<ExitCode> {
    let mut lines = Lines::new(BufReader::with_capacity(1 << 16, io::stdin().lock()));
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let (mut failures, mut first_failure) = (0, None);
    while let Some((number, line)) = lines.next()? {
        match line.and_then(|line| answer(args, stack, context, line)) {
            Ok(verdict) => write_json(&mut out, &VerdictJson::from(&verdict))?,
            Err(error) => {
                let message = format!("line {number}: {error:#}");
                write_json(&mut out, &serde_json::json!({ "error": message }))?;
                failures += 1;
                first_failure.get_or_insert(message);
            }
        }
        // A caller that waits for each answer must get it before this waits for a line.
        if !lines.input.buffer().trim_ascii_start().contains(&b'\n') {
            out.flush()?;
        }
    }
    out.flush()?;
    match first_failure {
        Some(first) => {
            bail!("{} could not be decided; the first is {first}", plural(failures, "line"))
        }
        None => Ok(ExitCode::SUCCESS),
    }
}

fn answer<'p>(
    args: &Check,
    stack: &'p Stack,
    context: &Context,
    line: &[u8],
) -> anyhow::Result<Verdict<'p>> {
    if !line.trim_ascii_start().starts_with(b"{") {
        bail!(r#"expected UTF-8 JSON such as {{"cmd": "ls"}}"#);
    }
    let request: Request =
        serde_json::from_slice(line).context(r#"expected JSON such as {"cmd": "ls"}"#)?;
    let own_context = match (request.workspace.as_deref(), request.cwd.as_deref()) {
        (None, None) => None,
        (workspace, cwd) => Some(policy::context(
            workspace.or(args.workspace.as_deref()),
            cwd.or(args.cwd.as_deref()),
        )?),
    };
    Ok(request.cmd.decide(stack, own_context.as_ref().unwrap_or(context)))
}
