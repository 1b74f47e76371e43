//! `execgate hook`: one call of an agent's hook.
//!
//! Hosts carry on when a hook fails in most ways, but all stop at exit code 2 with a message. So
//! every failure here ends like that, with nothing on standard output.

mod history;
mod layers;
mod limits;
pub mod log;
pub mod native;
mod responder;
mod review;
pub mod sessions;
pub mod tickets;

use std::{
    io::{self, Read, Write},
    process::ExitCode,
    time::Duration,
};

use anyhow::{Context as _, anyhow, ensure};
use execgate_hosts::{Answer, Event, Host, Moment};
use execgate_runtime::{
    Context,
    gate::{Gate, Ruling},
};
use serde_json::Value;

use crate::{
    args::Hook,
    config::{Places, Purpose, Setup, settings::Settings},
};
use responder::Responder;
use sessions::Kept;

/// How long a host is told to wait for the hook.
pub const TIMEOUT: Duration = Duration::from_secs(180);

const MAX_PAYLOAD_BYTES: u64 = 64 << 20;

/// Set in the calls that `doctor` makes, which leave no trace.
pub const PROBE_VARIABLE: &str = "EXECGATE_PROBE";

fn abort(cause: &anyhow::Error) {
    crate::complain(cause);
    std::process::exit(crate::FAILURE.into());
}

pub fn run(args: &Hook) -> anyhow::Result<ExitCode> {
    std::panic::set_hook(Box::new(|panic| abort(&anyhow!("execgate has a bug: {panic}"))));
    let unusable = "execgate cannot use the hook's payload";
    let payload = read_payload().context(unusable)?;
    let host = args.host.impostor(&payload).unwrap_or(&*args.host);
    if host.runs_on_timeout() {
        std::thread::Builder::new().spawn(|| {
            std::thread::sleep(TIMEOUT - Duration::from_secs(20));
            abort(&anyhow!("execgate could not decide in time"));
        })?;
    }
    let event = host.event(&payload).context(unusable)?;
    answer(args, host, &event).context("execgate blocks this, since it cannot decide")?;
    Ok(ExitCode::SUCCESS)
}

fn read_payload() -> anyhow::Result<Value> {
    let mut bytes = Vec::with_capacity(8 << 10);
    io::stdin().take(MAX_PAYLOAD_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() as u64 <= MAX_PAYLOAD_BYTES,
        "it is over the limit of {} MiB",
        MAX_PAYLOAD_BYTES >> 20
    );
    let payload: Value =
        serde_json::from_slice(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes))?;
    ensure!(payload.is_object(), "it is no JSON object");
    Ok(payload)
}

fn answer(args: &Hook, host: &dyn Host, event: &Event) -> anyhow::Result<()> {
    let (places, is_live) = (Places::find()?, std::env::var_os(PROBE_VARIABLE).is_none());
    if is_live && event.moment == Moment::BeforeTool {
        sessions::note_call(&places, host.name());
    }
    let kept = Kept::new(&places, host.name(), event);
    let workspace =
        event.projects.first().cloned().map_or_else(|| kept.workspace(&event.cwd), Ok)?;
    let Some(call) = &event.call else { return Ok(()) };
    if event.moment == Moment::AfterTool && !Settings::read(&places.config)?.layers.read_before_edit
    {
        return Ok(());
    }
    if args.require_config {
        places.check_config(true)?;
    }
    let setup = Setup::load(&args.policy, Purpose::Hook)?;
    let settings = setup.settings.clone();
    let in_force = setup.for_workspace(&workspace)?;
    let context = Context::new(&workspace)?.with_cwd(&event.cwd)?.with_shell(host.shell());
    let context = event.projects.iter().skip(1).try_fold(context, Context::with_writable_root)?;
    let gate = Gate::new(in_force.stack.clone(), in_force.guard(context)?);
    let responder = Responder {
        host,
        event,
        call,
        places: &places,
        settings: &settings,
        gate: &gate,
        kept: &kept,
    };
    if event.moment == Moment::AfterTool {
        return responder.observe();
    }
    let ruling = gate.rule_all(&call.requests)?;
    let (answer, reason) = responder.answer(&ruling)?;
    if answer != Answer::Silence {
        let json = host.answer(answer, event.moment, &format!("execgate: {reason}"));
        io::stdout().write_all(format!("{json}\n").as_bytes())?;
    }
    let is_news = event.moment == Moment::BeforeTool || answer != Answer::Silence;
    if is_news && settings.hooks.log && is_live {
        // The answer is given, and a full disk should not turn it into a block.
        if let Err(error) = log::append(&places, &entry(&responder, &ruling, answer, &reason)) {
            crate::complain(&anyhow!(error).context("execgate cannot write its log"));
        }
    }
    Ok(())
}

fn entry(
    responder: &Responder<'_>,
    ruling: &Ruling<'_>,
    answer: Answer,
    reason: &str,
) -> log::Entry {
    let (call, context) = (responder.call, responder.context());
    let actions = call.requests.iter().map(|request| &request.action);
    let cmd = call.script().map(log::loggable);
    let subject =
        || log::loggable(&Vec::from_iter(actions.clone().map(|it| it.subject())).join(" "));
    log::Entry {
        format: log::FORMAT,
        time: format!("{:.0}", jiff::Timestamp::now()),
        host: responder.host.name().to_owned(),
        tool: actions.clone().next().map(|action| action.tool()).unwrap_or_default().to_owned(),
        subject: cmd.is_none().then(subject),
        cmd,
        cwd: context.cwd().to_string_lossy().into_owned(),
        workspace: context.workspace().to_string_lossy().into_owned(),
        decision: ruling.decision(),
        answer: answer.name().to_owned(),
        reason: log::loggable(reason),
    }
}
