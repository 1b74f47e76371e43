//! `execgate check`

use std::{
    io::{self, BufRead, BufReader, BufWriter, Read, Write},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::{Context as _, bail};
use execgate_runtime::{Context, Decision, MAX_SCRIPT_LEN, Stack, Verdict};
use serde::Deserialize;

use super::{plural, styled_output, write_json};
use crate::{
    args::Check,
    policy,
    report::{json::VerdictJson, text},
};

/// JSON can spell one byte of a script in six.
const MAX_LINE_LEN: u64 = 8 * MAX_SCRIPT_LEN as u64;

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

#[derive(Deserialize)]
#[serde(untagged, expecting = "`cmd` must be a string, or a list of strings")]
enum Command {
    Script(String),
    Argv(Vec<String>),
}

/// Answers each line with one line, so that a bad one neither stops the rest nor shifts them.
fn batch(args: &Check, stack: &Stack, context: &Context) -> anyhow::Result<ExitCode> {
    let mut input = BufReader::with_capacity(1 << 16, io::stdin().lock());
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let (mut line, mut number, mut failures) = (Vec::new(), 0, Vec::new());
    loop {
        // A caller that waits for each answer must get it before this waits for a line.
        if !input.buffer().contains(&b'\n') {
            out.flush()?;
        }
        line.clear();
        let len = input.by_ref().take(MAX_LINE_LEN).read_until(b'\n', &mut line)?;
        number += 1;
        let answer = if len == 0 {
            break;
        } else if len as u64 == MAX_LINE_LEN && !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
            Err(anyhow::anyhow!("it is over the size limit of {} MiB", MAX_LINE_LEN >> 20))
        } else if line.trim_ascii().is_empty() {
            continue;
        } else {
            answer(args, stack, context, &line)
        };
        match answer {
            Ok(verdict) => write_json(&mut out, &VerdictJson::from(&verdict))?,
            Err(error) => {
                let message = format!("line {number}: {error:#}");
                write_json(&mut out, &serde_json::json!({ "error": message }))?;
                failures.push(if failures.is_empty() { message } else { String::new() });
            }
        }
    }
    out.flush()?;
    match failures.first() {
        Some(first) => {
            bail!("{} could not be decided; the first is {first}", plural(failures.len(), "line"))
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
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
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
    let context = own_context.as_ref().unwrap_or(context);
    Ok(match &request.cmd {
        Command::Script(script) => stack.decide(script, context),
        Command::Argv(argv) => stack.decide_argv(argv, context),
    })
}
