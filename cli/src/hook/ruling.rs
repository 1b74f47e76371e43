//! What the policy says of a tool call.

use anyhow::{Context as _, ensure};
use execgate_runtime::{
    Access, Context, Decision, Effect, SegmentKind, Stack, Verdict, session::Action,
    shared::explain_network,
};

use super::payload::Call;

#[derive(Debug)]
pub struct Ruling {
    pub decision: Decision,
    pub effect: Effect,
    pub human_only: bool,
    /// What it shows or writes may be secret.
    pub is_secret: bool,
    /// It is known to write a file.
    pub writes: bool,
    pub reason: String,
}

impl Ruling {
    pub fn of(call: &Call, stack: &Stack, context: &Context) -> anyhow::Result<Self> {
        let mut parts = Vec::new();
        for action in &call.actions {
            match action {
                Action::Shell { command } => {
                    let verdict = command.decide(stack, context);
                    parts.push(Self::of_verdict(&verdict));
                    parts.extend(self_approval(&verdict));
                }
                Action::ReadFile { path } => {
                    parts.push(Self::of_verdict(&stack.decide_file(path, Access::Read, context)))
                }
                Action::Network { host, protocol } => {
                    let (decision, reason) = explain_network(stack, host, *protocol);
                    let human_only = stack
                        .decide_network(host, *protocol)
                        .1
                        .is_none_or(|rule| rule.human_only());
                    parts.push(Self {
                        decision,
                        effect: Effect::Run,
                        human_only,
                        is_secret: false,
                        writes: false,
                        reason,
                    });
                }
                edit => {
                    for path in edit.paths_written()? {
                        ensure!(!path.is_empty(), "a path is empty");
                        let is_secret =
                            stack.decide_file(&path, Access::Read, context).decision().restricts();
                        let writing =
                            Self::of_verdict(&stack.decide_file(&path, Access::Write, context));
                        parts.push(Self {
                            is_secret,
                            human_only: writing.human_only || is_secret,
                            ..writing
                        });
                    }
                }
            }
        }
        let mut ruling =
            parts.into_iter().reduce(Self::strictest).context("the call does nothing")?;
        if call.is_partial && ruling.decision == Decision::Allow {
            ruling.decision = Decision::Unmatched;
        }
        Ok(ruling)
    }

    fn of_verdict(verdict: &Verdict<'_>) -> Self {
        Self {
            decision: verdict.decision(),
            effect: verdict.effect(),
            human_only: verdict.human_only(),
            is_secret: verdict.may_expose_secrets(),
            writes: verdict.segments().any(|segment| segment.files_written().len() > 0),
            reason: verdict.reason(),
        }
    }

    fn strictest(self, other: Self) -> Self {
        Self {
            decision: self.decision.max(other.decision),
            effect: self.effect.max(other.effect),
            human_only: self.human_only || other.human_only,
            is_secret: self.is_secret || other.is_secret,
            writes: self.writes || other.writes,
            reason: if other.decision > self.decision { other.reason } else { self.reason },
        }
    }
}

/// The agent is told the code for `execgate approve`, so no policy may let it run that.
fn self_approval(verdict: &Verdict<'_>) -> Option<Ruling> {
    let mut commands = verdict.segments().filter(|segment| segment.kind() == SegmentKind::Command);
    let is_approval = commands.any(|segment| {
        let mut words = segment.words().skip_while(|word| word.contains('='));
        words.next().is_some_and(|program| program.rsplit('/').next() == Some("execgate"))
            && words.next().is_some_and(|word| {
                matches!(&*word, "approve" | "trust" | "install" | "uninstall")
                    || word.contains('…')
            })
    });
    is_approval.then(|| Ruling {
        decision: Decision::Forbidden,
        effect: Effect::Run,
        human_only: true,
        is_secret: false,
        writes: false,
        reason: "only the user may change what execgate lets through. Ask them to run this."
            .to_owned(),
    })
}
