//! `execgate doctor`

use std::{
    io::Write,
    path::Path,
    process::{Command, ExitCode, Output, Stdio},
};

use anyhow::{Context, bail, ensure};
use serde_json::{Value, json};

use super::{
    hooks_file::{HooksFile, Installed, events},
    read, read_hooks, say,
};
use crate::{
    args::{Doctor, Host},
    config::{Places, Purpose, Setup, settings::skipped_in},
    digest,
    hook::{
        PROBE_VARIABLE,
        codex::{self, Native},
    },
};

pub fn doctor(args: &Doctor) -> anyhow::Result<ExitCode> {
    let places = Places::find()?;
    let (mut is_well, mut has_any) = (true, false);
    let mut report = |name: &str, claim: &str, result: anyhow::Result<()>| {
        is_well &= result.is_ok();
        match result {
            Ok(()) => say(&format!("ok       {name}: {claim}")),
            Err(error) => format!("PROBLEM  {name}: {error:#}").lines().try_for_each(say),
        }
    };
    for host in Host::ALL.into_iter().filter(|&host| args.host.is_none_or(|wanted| wanted == host))
    {
        let name = host.name();
        let hooks = match read_hooks(&places, host) {
            Ok(hooks) => hooks,
            Err(error) => {
                report(name, "its settings can be read", Err(error))?;
                continue;
            }
        };
        let Some(hook) = hooks.gate() else {
            say(&format!("absent   {name}: run `execgate install {name}`"))?;
            continue;
        };
        has_any = true;
        report(name, "the hook is installed", is_complete(host, &hooks, &hook))?;
        report(name, "hooks are on", is_enabled(&places, host, &hooks))?;
        if host == Host::Codex {
            report(name, "the hook is trusted", is_trusted(&places, &hooks))?;
            report(name, "its prompt rules are current", has_current_rules(&places, &hook))?;
        }
        report(name, "the hook blocks", blocks(&places, host, &hook))?;
        if let Ok(policy) = hook.policy()
            && policy.is_given()
        {
            say(&format!("note     {name}: {}", super::own_policy(&policy)?))?;
        }
    }
    for note in skipped_in(&places.config.join("rules")) {
        say(&format!("note     {note}"))?;
    }
    let here = std::env::current_dir()?;
    if let Ok(in_force) = Setup::load(&Default::default(), Purpose::Check)
        .and_then(|setup| setup.for_workspace(&here))
    {
        for folder in in_force.untrusted {
            say(&format!(
                "note     the rules in {} only tighten until you run `execgate trust`",
                folder.display()
            ))?;
        }
    }
    Ok(ExitCode::from(u8::from(!(is_well && has_any))))
}

fn is_complete(host: Host, hooks: &HooksFile, hook: &Installed) -> anyhow::Result<()> {
    let expected = HooksFile::parse(host, &hooks.text())?;
    expected.install(&hook.command)?;
    ensure!(
        expected.text() == hooks.text(),
        "its entries have been changed; run `execgate install {}` again",
        host.name()
    );
    Ok(())
}

fn codex_config(places: &Places) -> anyhow::Result<Value> {
    let path = places.host_folder(Host::Codex).join("config.toml");
    toml::from_str(&read(&path)?.unwrap_or_default())
        .with_context(|| format!("cannot read {}", path.display()))
}

fn is_enabled(places: &Places, host: Host, hooks: &HooksFile) -> anyhow::Result<()> {
    let mut files = vec![hooks.value()];
    let folder = places.host_folder(host);
    let others = match host {
        Host::Claude => vec![".claude/settings.json".into(), ".claude/settings.local.json".into()],
        Host::Gemini => vec![".gemini/settings.json".into()],
        Host::Copilot => vec![
            folder.join("config.json"),
            folder.join("settings.json"),
            ".github/copilot/settings.json".into(),
            ".github/copilot/settings.local.json".into(),
        ],
        Host::Codex => {
            files.push(codex_config(places)?);
            Vec::new()
        }
    };
    files.extend(
        others.iter().filter_map(|path| {
            Some(HooksFile::parse(Host::Gemini, &read(path).ok()??).ok()?.value())
        }),
    );
    for file in files {
        ensure!(file["disableAllHooks"] != true, "`disableAllHooks` is set");
        ensure!(file["features"]["hooks"] != false, "`features.hooks` is false");
        let config = &file["hooksConfig"];
        ensure!(config["enabled"] != false, "`hooksConfig.enabled` is false");
        ensure!(
            !config["disabled"].as_array().is_some_and(|names| names.contains(&json!("execgate"))),
            "`hooksConfig.disabled` names execgate"
        );
    }
    Ok(())
}

/// Codex keeps, under each handler's position, a digest of its definition with the keys sorted.
fn is_trusted(places: &Places, hooks: &HooksFile) -> anyhow::Result<()> {
    let (config, file) = (codex_config(places)?, places.hooks_file(Host::Codex));
    for event in events(Host::Codex) {
        let words = event
            .chars()
            .flat_map(|c| c.is_uppercase().then_some('_').into_iter().chain(c.to_lowercase()));
        let name: String = words.skip(1).collect();
        for Installed { mut handler, position: (group, index), .. } in hooks.installed(event) {
            handler["async"] = false.into();
            let mut identity = json!({ "event_name": name, "hooks": [handler] });
            identity.sort_all_objects();
            let state_at = |file: &Path| {
                &config["hooks"]["state"][format!("{}:{name}:{group}:{index}", file.display())]
            };
            let state = Some(state_at(&file))
                .filter(|state| !state.is_null())
                .unwrap_or(state_at(&file.canonicalize()?));
            let fault = match state["trusted_hash"].as_str() {
                _ if state["enabled"] == false => "is turned off",
                None => "is not trusted",
                Some(hash) if hash != format!("sha256:{}", digest::hex(identity.to_string())) => {
                    "has changed since it was trusted"
                }
                Some(_) => continue,
            };
            bail!(
                "its {event} hook {fault}, so Codex skips it; start Codex, type /hooks, and trust it"
            );
        }
    }
    Ok(())
}

fn has_current_rules(places: &Places, hook: &Installed) -> anyhow::Result<()> {
    Native::load(places, &std::env::current_dir()?)
        .context("Codex ignores all its rules while one file does not load")?;
    let stack = Setup::load(&hook.policy()?, Purpose::Hook)?.for_workspace(Path::new("/"))?.stack;
    let is_current = read(&places.codex_rules())? == Some(codex::rules(&stack));
    ensure!(
        is_current,
        "the policy has changed, so some prompts are denials; run `execgate install codex` again"
    );
    Ok(())
}

/// Runs the installed command as the host would: on nonsense, and on a write to its own settings.
fn blocks(places: &Places, host: Host, hook: &Installed) -> anyhow::Result<()> {
    let call = |payload: &str| {
        let mut command = Command::new("sh");
        command.args(["-c", &hook.command]).env(PROBE_VARIABLE, "1");
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        // A command that is missing reads nothing, and its exit code says so.
        let _ = child.stdin.take().map(|mut input| input.write_all(payload.as_bytes()));
        child.wait_with_output()
    };
    let told = |output: &Output| {
        format!("{}: {}", output.status, String::from_utf8_lossy(&output.stderr).trim())
    };
    let nonsense = call("{")?;
    ensure!(nonsense.status.code() == Some(2), "a bad payload ended with {}", told(&nonsense));
    let script = format!(": > {}", shlex::try_quote(&places.hooks_file(host).to_string_lossy())?);
    let payload = json!({
        "hook_event_name": events(host)[0],
        "cwd": std::env::current_dir()?.to_string_lossy(),
        "tool_name": "Bash",
        "tool_input": { "command": script },
    });
    let output = call(&payload.to_string())?;
    ensure!(output.status.success(), "it blocks everything, with {}", told(&output));
    let answer: Value = serde_json::from_slice(&output.stdout).context("it gave no JSON answer")?;
    let decisions = [
        &answer["hookSpecificOutput"]["permissionDecision"],
        &answer["permissionDecision"],
        &answer["decision"],
    ];
    ensure!(decisions.contains(&&json!("deny")), "it did not deny a write to its own settings");
    Ok(())
}
