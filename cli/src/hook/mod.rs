//! `execgate hook`: one call of an agent's hook.
//!
//! Hosts carry on when a hook fails in most ways, but all stop at exit code 2 with a message. So
//! every failure here ends like that, with nothing on standard output.

mod answer;
pub mod codex;
mod gate;
mod history;
mod layers;
pub mod log;
mod payload;
mod respelling;
mod review;
mod ruling;
mod sessions;
pub mod tickets;

use std::{
    io::{self, Read, Write},
    process::ExitCode,
    time::Duration,
};

use anyhow::{Context as _, anyhow, ensure};
use execgate_runtime::{
    Context,
    session::{Action, Command},
};

use crate::{
    args::{Hook, Host},
    config::{Places, Purpose, Setup, settings::Settings},
};
use answer::Answer;
use gate::Gate;
use payload::{Event, Moment};
use ruling::Ruling;
use sessions::Kept;

/// How long a host is told to wait for the hook.
pub const TIMEOUT: Duration = Duration::from_secs(180);

const MAX_PAYLOAD_BYTES: u64 = 64 << 20;

/// Set in the calls that `doctor` makes, which are not logged.
pub const PROBE_VARIABLE: &str = "EXECGATE_PROBE";

fn abort(cause: &anyhow::Error) {
    crate::complain(cause);
    std::process::exit(crate::FAILURE.into());
}

pub fn run(args: &Hook) -> anyhow::Result<ExitCode> {
    std::panic::set_hook(Box::new(|panic| abort(&anyhow!("execgate has a bug: {panic}"))));
    // These two run the tool when a hook times out.
    if matches!(args.host, Host::Gemini | Host::Copilot) {
        std::thread::Builder::new().spawn(|| {
            std::thread::sleep(TIMEOUT - Duration::from_secs(20));
            abort(&anyhow!("execgate could not decide in time"));
        })?;
    }
    let event = read_event(args.host).context("execgate cannot use the hook's payload")?;
    answer(args, &event).context("execgate blocks this, since it cannot decide")?;
    Ok(ExitCode::SUCCESS)
}

fn read_event(host: Host) -> anyhow::Result<Event> {
    let mut payload = Vec::with_capacity(8 << 10);
    io::stdin().take(MAX_PAYLOAD_BYTES + 1).read_to_end(&mut payload)?;
    ensure!(
        payload.len() as u64 <= MAX_PAYLOAD_BYTES,
        "it is over the limit of {} MiB",
        MAX_PAYLOAD_BYTES >> 20
    );
    Event::parse(host, &payload)
}

fn answer(args: &Hook, event: &Event) -> anyhow::Result<()> {
    let (host, places) = (args.host, Places::find()?);
    let kept = Kept::new(&places, host, event);
    let workspace = kept.workspace(host, &event.cwd)?;
    let Some(call) = &event.call else { return Ok(()) };
    if event.moment == Moment::AfterTool && !Settings::read(&places.config)?.layers.read_before_edit
    {
        return Ok(());
    }
    let setup = Setup::load(&args.policy, Purpose::Hook)?;
    let settings = setup.settings.clone();
    let in_force = setup.for_workspace(&workspace)?;
    let cwd =
        call.folder.as_ref().map_or_else(|| event.cwd.clone(), |folder| event.cwd.join(folder));
    let (stack, mut context) =
        (&in_force.stack, Context::new(&workspace)?.with_cwd(cwd)?.with_read_links());
    let mut ruling = Ruling::of(call, stack, &context)?;
    // Finding where the protected paths lead costs more than a decision, and most calls write nothing.
    if ruling.writes {
        context = in_force.guard(context)?;
        ruling = Ruling::of(call, stack, &context)?;
    }
    let gate = Gate {
        host,
        event,
        call,
        places: &places,
        settings: &settings,
        stack,
        context: &context,
        kept: &kept,
    };
    if event.moment == Moment::AfterTool {
        return gate.observe();
    }
    let (answer, reason) = gate.answer(&ruling)?;
    if let Some(json) = answer.to_json(host, event, &reason) {
        io::stdout().write_all(format!("{json}\n").as_bytes())?;
    }
    let is_news = event.moment == Moment::BeforeTool || answer != Answer::Silence;
    if is_news && settings.hooks.log && std::env::var_os(PROBE_VARIABLE).is_none() {
        // The answer is given, and a full disk should not turn it into a block.
        if let Err(error) = log::append(&places, &entry(&gate, &ruling, answer, &reason)) {
            crate::complain(&anyhow!(error).context("execgate cannot write its log"));
        }
    }
    Ok(())
}

fn entry(gate: &Gate<'_>, ruling: &Ruling, answer: Answer, reason: &str) -> log::Entry {
    let actions = &gate.call.actions;
    let cmd = match &actions[..] {
        [Action::Shell { command: Command::Script(script) }] => Some(log::loggable(script)),
        _ => None,
    };
    let subject = || log::loggable(&Vec::from_iter(actions.iter().map(Action::subject)).join(" "));
    log::Entry {
        format: log::FORMAT,
        time: format!("{:.0}", jiff::Timestamp::now()),
        host: gate.host.name().to_owned(),
        tool: actions.first().map(Action::tool).unwrap_or_default().to_owned(),
        subject: cmd.is_none().then(subject),
        cmd,
        cwd: gate.context.cwd().to_string_lossy().into_owned(),
        workspace: gate.context.workspace().to_string_lossy().into_owned(),
        decision: ruling.decision,
        answer: answer.name().to_owned(),
        reason: log::loggable(reason),
    }
}
