//! From a ruling to what this host can be told.

use std::path::PathBuf;

use execgate_runtime::{
    Context, Decision, Effect, SegmentKind, Stack,
    session::{Action, Command, Request, Stop},
};

use super::{
    answer::Answer,
    codex::Native,
    layers::Added,
    payload::{Call, Event, Moment},
    review::{Opinion, Review},
    ruling::Ruling,
    sessions::Kept,
    tickets::{Ticket, Tickets},
};
use crate::{
    args::Host,
    config::{
        Places,
        settings::{Layers, Settings},
    },
};

/// One tool call, and all that bears on it.
pub struct Gate<'a> {
    pub host: Host,
    pub event: &'a Event,
    pub call: &'a Call,
    pub places: &'a Places,
    pub settings: &'a Settings,
    pub stack: &'a Stack,
    pub context: &'a Context,
    pub kept: &'a Kept,
}

impl Gate<'_> {
    pub fn answer(&self, ruling: &Ruling) -> anyhow::Result<(Answer, String)> {
        let reason = ruling.reason.clone();
        if ruling.decision == Decision::Forbidden {
            return Ok((Answer::Deny, reason));
        } else if let Some(objection) = self.objection()? {
            return Ok((Answer::Deny, objection));
        }
        match ruling.decision {
            Decision::Allow => Ok((self.grant(ruling), reason)),
            Decision::Prompt => self.prompt(ruling),
            _ => Ok((Answer::Silence, reason)),
        }
    }

    fn requests(&self) -> Vec<Request> {
        let request = |action: &Action| Request {
            cwd: Some(self.context.cwd()),
            escalate: self.call.leaves_sandbox,
            ..action.clone().into()
        };
        self.call.actions.iter().map(request).collect()
    }

    fn added_layers(&self) -> anyhow::Result<Option<Added>> {
        let is_search =
            self.call.is_partial && !matches!(self.call.actions[..], [Action::Shell { .. }]);
        if self.settings.layers == Layers::default() || is_search {
            return Ok(None);
        }
        let workspace = Context::new(self.context.workspace())?;
        Added::new(self.settings.layers, self.stack, workspace, self.kept.file("session")?)
            .map(Some)
    }

    /// Tells the session layers of a call that has run.
    pub fn observe(&self) -> anyhow::Result<()> {
        self.added_layers()?.map_or(Ok(()), |mut added| added.observe(&self.requests()))
    }

    /// What the session layers have against the call.
    fn objection(&self) -> anyhow::Result<Option<String>> {
        let added =
            if self.event.moment == Moment::BeforeTool { self.added_layers()? } else { None };
        let Some(mut added) = added else { return Ok(None) };
        let (tickets, plan) = (
            Tickets::new(self.places),
            self.ticket_for("leave plan mode", self.context.workspace()),
        );
        let Some(reply) = added.objection(&self.requests(), tickets.redeem(&plan))? else {
            return Ok(None);
        };
        Ok(Some(match reply.stop {
            Some(Stop::PlanMode) => {
                format!("{} Present your plan. {}", reply.reason, tickets.offer(&plan)?)
            }
            _ => reply.reason,
        }))
    }

    /// A grant, where the host takes one and it lifts no sandbox that it should not.
    fn grant(&self, ruling: &Ruling) -> Answer {
        let is_harmless = ruling.effect == Effect::Read;
        // Codex does not say whether it asks because a command wants out of the sandbox.
        let may_lift = self.call.leaves_sandbox || self.event.moment == Moment::Permission;
        let grants = match self.host {
            _ if self.call.is_partial => false,
            _ if may_lift
                && !self.settings.hooks.lift_sandbox
                && (!is_harmless || self.may_use_another_repository()) =>
            {
                false
            }
            Host::Claude => is_harmless || self.event.mode.as_deref() != Some("plan"),
            Host::Codex => {
                self.event.moment == Moment::Permission
                    && self.native().is_some_and(|native| !native.has_own_prompt(&self.commands()))
            }
            Host::Gemini => false,
            Host::Copilot => true,
        };
        if grants { Answer::Grant } else { Answer::Silence }
    }

    fn prompt(&self, ruling: &Ruling) -> anyhow::Result<(Answer, String)> {
        let (is_asking, mut reason) =
            (self.event.moment == Moment::Permission, ruling.reason.clone());
        let asks_natively = self.host == Host::Codex && self.codex_will_ask();
        let (tickets, ticket) = (Tickets::new(self.places), self.ticket());
        // Each call is reviewed once, at the last moment at which an approval could count.
        let may_answer = match (is_asking, asks_natively) {
            (true, true) => self.grant(ruling) == Answer::Grant,
            (false, false) => true,
            _ => false,
        };
        if !is_asking && tickets.redeem(&ticket) {
            return Ok((self.grant(ruling), format!("{reason} The user approved it.")));
        }
        match self.review(ruling, may_answer)? {
            Some(Opinion::Approved(said)) => return Ok((self.grant(ruling), said)),
            Some(Opinion::Denied { reason, interrupts_turn }) if !is_asking => {
                let answer = if interrupts_turn { Answer::Interrupt } else { Answer::Deny };
                return Ok((answer, format!("{reason} {}", tickets.offer(&ticket)?)));
            }
            Some(Opinion::None(said) | Opinion::Denied { reason: said, .. }) => {
                reason = format!("{reason} {said}")
            }
            None => {}
        }
        Ok(if is_asking || asks_natively {
            (Answer::Silence, reason)
        } else if self.can_ask() {
            (Answer::Ask, reason)
        } else {
            (
                Answer::Deny,
                format!(
                    "{reason} It needs approval, and cannot be asked for here. {}",
                    tickets.offer(&ticket)?
                ),
            )
        })
    }

    /// Whether the host is known to put an `ask` to the user, or else to refuse.
    fn can_ask(&self) -> bool {
        match self.host {
            Host::Claude => matches!(
                self.event.mode.as_deref(),
                None | Some("default" | "acceptEdits" | "dontAsk" | "plan" | "bypassPermissions")
            ),
            Host::Codex => false,
            Host::Gemini => self.settings.hooks.ask_in_gemini,
            Host::Copilot => true,
        }
    }

    fn codex_will_ask(&self) -> bool {
        let [Action::Shell { command: Command::Script(script) }] = &self.call.actions[..] else {
            return false;
        };
        self.event.mode.as_deref() == Some("default")
            && self.native().is_some_and(|native| native.will_ask(script, self.kept.started()))
    }

    fn native(&self) -> Option<Native> {
        Native::load(self.places, &self.context.workspace()).ok()
    }

    /// The words of each command that the call can run.
    fn commands(&self) -> Vec<Vec<String>> {
        let [Action::Shell { command }] = &self.call.actions[..] else { return Vec::new() };
        let verdict = command.decide(self.stack, self.context);
        let commands = verdict.segments().filter(|segment| segment.kind() == SegmentKind::Command);
        commands.map(|segment| segment.words().collect()).collect()
    }

    /// git runs what a repository's configuration names, and a sandboxed agent can make a
    /// repository of its own anywhere but at the top of the workspace.
    fn may_use_another_repository(&self) -> bool {
        let (commands, workspace) = (self.commands(), self.context.workspace());
        let mut words =
            commands.iter().flatten().map(|word| word.rsplit('/').next().unwrap_or(word));
        let moves = |word: &str| {
            matches!(word, "cd" | "pushd" | "-execdir" | "-okdir")
                || word.starts_with("-C")
                || word.starts_with("--ch")
        };
        words.clone().any(|word| matches!(word, "git" | "gh"))
            && (self.context.cwd() != workspace
                || workspace.join("HEAD").exists()
                || words.any(moves))
    }

    fn review(&self, ruling: &Ruling, may_answer: bool) -> anyhow::Result<Option<Opinion>> {
        let may_review = may_answer
            && !ruling.human_only
            && !self.call.is_partial
            && self.call.actions.len() == 1;
        let Some(config) = self.settings.guardian.as_ref().filter(|_| may_review) else {
            return Ok(None);
        };
        let copilots = |session: &String| {
            self.places
                .host_folder(Host::Copilot)
                .join("session-state")
                .join(session)
                .join("events.jsonl")
        };
        let transcript = self.event.transcript.clone().or(self
            .event
            .session
            .as_ref()
            .filter(|_| self.host == Host::Copilot)
            .map(copilots));
        let state = self.kept.file("guardian")?;
        let review = Review {
            config,
            stack: self.stack,
            context: self.context,
            transcript: transcript.as_deref(),
            state: &state,
        };
        Ok(self.requests().first().map(|request| review.ask(request, &ruling.reason)))
    }

    fn ticket(&self) -> Ticket {
        let describe = |action: &Action| match action {
            Action::Shell { command: Command::Script(script) } => format!("run `{script}`"),
            other => serde_json::to_string(other).unwrap_or_default(),
        };
        self.ticket_for(
            &Vec::from_iter(self.call.actions.iter().map(describe)).join(" "),
            self.context.cwd(),
        )
    }

    fn ticket_for(&self, what: &str, folder: PathBuf) -> Ticket {
        Ticket::new(
            self.event.session.as_deref(),
            format!("{}, in {folder:?}: {what}", self.host.name()),
        )
    }
}
