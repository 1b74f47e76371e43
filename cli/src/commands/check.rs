//! `execgate check`

use std::{
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context as _, bail};
use execgate_runtime::{Context, Decision, Shell, Verdict, gate::Command};
use serde::Deserialize;

use super::{plural, styled_output, write_json};
use crate::{
    args::Check,
    config::{InForce, Purpose, Setup},
    exceptions,
    lines::Lines,
    policy,
    report::text,
};

pub fn run(args: &Check) -> anyhow::Result<ExitCode> {
    let setup = Setup::load(&args.policy, Purpose::Check)?;
    let context = context(args, None, None)?;
    if args.batch {
        return batch(args, setup, context);
    }
    let in_force = setup.for_workspace(&context.workspace())?;
    let (stack, context) = (&in_force.stack, in_force.guard(context.noting_targets())?);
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
    if !args.json && matches!(&args.argv[..], [only] if only.contains(' ')) {
        writeln!(
            io::stderr(),
            "note: after --, this is one word: a program's name. For a script, leave out --"
        )?;
    }
    if !args.json && verdict.decision() == Decision::Unmatched {
        in_force.untrusted.iter().try_for_each(|folder| super::note_untrusted(folder))?;
    }
    let written = if args.json {
        write_json(&mut io::stdout().lock(), &verdict)
    } else {
        let is_liftable = verdict.decision() == Decision::Prompt
            && verdict.repair().is_none()
            && verdict.exceptions().is_ok();
        let ending = args
            .script
            .as_deref()
            .filter(|_| is_liftable && !args.policy.is_given())
            .and_then(exceptions::command_for);
        text::write(&mut styled_output(), &verdict, ending.as_deref())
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

/// The context for folders that a line names, or else the arguments do.
fn context(args: &Check, workspace: Option<&Path>, cwd: Option<&Path>) -> anyhow::Result<Context> {
    let context =
        policy::context(workspace.or(args.workspace.as_deref()), cwd.or(args.cwd.as_deref()))?;
    Ok(context.with_shell(args.shell.unwrap_or_else(Shell::of_user)))
}

#[derive(Deserialize)]
struct Request {
    cmd: Command,
    cwd: Option<PathBuf>,
    workspace: Option<PathBuf>,
}

/// Answers each line with one line, so that a bad one neither stops the rest nor shifts them.
fn batch(args: &Check, setup: Setup, context: Context) -> anyhow::Result<ExitCode> {
    let in_force = setup.clone().for_workspace(&context.workspace())?;
    let mut decider = Decider {
        args,
        context: in_force.guard(context)?,
        folders: Default::default(),
        setup,
        in_force,
    };
    let mut lines = Lines::of_stdin();
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let (mut failures, mut first_failure) = (0, None);
    while let Some((number, line)) = lines.next()? {
        match line.and_then(|line| decider.answer(line)) {
            Ok(verdict) => write_json(&mut out, &verdict)?,
            Err(error) => {
                let message = format!("line {number}: {error:#}");
                write_json(&mut out, &serde_json::json!({ "error": message }))?;
                failures += 1;
                first_failure.get_or_insert(message);
            }
        }
        if lines.may_wait() {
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

/// Keeps what the last line's folders needed, since the next mostly has the same.
struct Decider<'a> {
    args: &'a Check,
    setup: Setup,
    in_force: InForce,
    context: Context,
    /// The workspace and the working folder that the last line named.
    folders: (Option<PathBuf>, Option<PathBuf>),
}

impl Decider<'_> {
    fn answer(&mut self, line: &[u8]) -> anyhow::Result<Verdict<'_>> {
        if !line.trim_ascii_start().starts_with(b"{") {
            bail!(r#"expected UTF-8 JSON such as {{"cmd": "ls"}}"#);
        }
        let Request { cmd, cwd, workspace } =
            serde_json::from_slice(line).context(r#"expected JSON such as {"cmd": "ls"}"#)?;
        if (&workspace, &cwd) != (&self.folders.0, &self.folders.1) {
            let context = context(self.args, workspace.as_deref(), cwd.as_deref())?;
            let in_force = match self.setup.has_projects() && workspace != self.folders.0 {
                true => Some(self.setup.clone().for_workspace(&context.workspace())?),
                false => None,
            };
            self.context = in_force.as_ref().unwrap_or(&self.in_force).guard(context)?;
            in_force.into_iter().for_each(|in_force| self.in_force = in_force);
            self.folders = (workspace, cwd);
        }
        Ok(cmd.decide(&self.in_force.stack, &self.context))
    }
}
