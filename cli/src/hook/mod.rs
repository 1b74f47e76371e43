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
    path::PathBuf,
    process::ExitCode,
    time::Duration,
};

use anyhow::{Context as _, anyhow, ensure};
use execgate_hosts::{Answer, Event, Host, Moment};
use execgate_runtime::{Context, gate::Gate};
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
    let payload: Value = crate::json::parse(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes))?;
    ensure!(payload.is_object(), "it is no JSON object");
    Ok(payload)
}

fn answer(args: &Hook, host: &dyn Host, event: &Event) -> anyhow::Result<()> {
    let (places, is_live) = (Places::find()?, std::env::var_os(PROBE_VARIABLE).is_none());
    if is_live && event.moment == Moment::BeforeTool {
        sessions::note_call(&places, host.name());
        tickets::Tickets::new(&places).remove_expired();
    }
    let kept = Kept::new(&places, host.name(), event);
    let workspace = workspace(host, event, &places, &kept);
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
    let ruling =
        (event.moment != Moment::AfterTool).then(|| gate.rule_all(&call.requests)).transpose()?;
    let responder = Responder {
        concealed: ruling
            .as_ref()
            .map(|it| gate.conceal(&call.requests, Some(it)))
            .unwrap_or_default(),
        host,
        event,
        call,
        places: &places,
        settings: &settings,
        gate: &gate,
        kept: &kept,
    };
    let Some(ruling) = ruling else {
        // The tool has run, and one that goes unrecorded only counts as not having read its file.
        responder.observe().unwrap_or_else(|error| crate::complain(&error));
        return Ok(());
    };
    let (answer, reason) = responder.answer(&ruling)?;
    if answer != Answer::Silence {
        let json = host.answer(answer, event.moment, &format!("execgate: {reason}"));
        io::stdout().write_all(format!("{json}\n").as_bytes())?;
    }
    let is_news = event.moment == Moment::BeforeTool || answer != Answer::Silence;
    if is_news && settings.hooks.log && is_live {
        // The answer is given, and a full disk should not turn it into a block.
        if let Err(error) =
            log::append(&places, &log::Entry::new(&responder, &ruling, answer, &reason))
        {
            crate::complain(&anyhow!(error).context("execgate cannot write its log"));
        }
    }
    Ok(())
}

/// The host's project, or else where the session began. If that is not known, nothing is inside it.
fn workspace(host: &dyn Host, event: &Event, places: &Places, kept: &Kept) -> PathBuf {
    let pinned = event.projects.first().cloned().map_or_else(|| kept.workspace(&event.cwd), Ok);
    pinned.unwrap_or_else(|error| {
        crate::complain(&error);
        let transcript = host.transcript_file(&places.home, event);
        transcript.and_then(|file| history::first_folder(&file)).unwrap_or_else(|| "/".into())
    })
}
