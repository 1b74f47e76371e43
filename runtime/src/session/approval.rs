//! Layer 7: approvals, from asking to the answer.

use super::{
    Action, Approval, ApprovalKind, Error, EventKind, Reply, Request, RequestId, Scope, Session,
    Status, Stop,
    checks::{Examined, Refusal, unaskable},
    facts::{Facts, Look},
    state::{Denial, Original, Pending},
};
use crate::disk::Digest;
use crate::gate::Concealed;

impl Session {
    /// Gives the user's answer to a pending approval, which it ends.
    pub fn resolve(&mut self, id: RequestId, approve: bool, scope: Scope) -> Result<Reply, Error> {
        let pending = self.take_pending(id).ok_or(Error::NotPending(id))?;
        if !approve {
            let reason = "the user rejected it. Do not try it another way.".to_owned();
            return Ok(self.reject(id, EventKind::ApprovalRejected, Stop::Rejected, reason));
        }
        let examined = match self.still_as_approved(&pending) {
            Ok(examined) => examined,
            Err(void) => return Ok(*void),
        };
        self.state.events.add(EventKind::ApprovalGranted, Some(id), &[]);
        let request = &pending.request;
        if scope != Scope::Once {
            let kept = pending.original.as_ref().map(|original| original.keys.clone());
            let keys = kept.unwrap_or_else(|| self.approval_keys(request, &examined.facts));
            keys.into_iter().for_each(|key| self.state.remember(key));
        }
        let grant =
            matches!(scope, Scope::Always | Scope::Project).then(|| examined.facts.grant.clone());
        let is_masked = pending.original.is_some() || examined.facts.is_masked;
        let grant = grant.map(|grant| grant.filter(|_| !is_masked));
        let reason = match grant {
            Some(None) if is_masked => {
                "the user approved it for this session. No rule is saved for it, since it may hold a secret."
            }
            Some(None) => {
                "the user approved it for this session. No rule can allow it for always: only plain commands, tools and hosts can have one, and only if their prompts can be lifted."
            }
            _ => "the user approved it.",
        };
        Ok(Reply { grant: grant.flatten(), ..self.proceed(id, request, examined, reason) })
    }

    /// Withdraws the pending approval, or with an `id` only that one. Tells whether there was one.
    pub fn cancel(&mut self, id: Option<RequestId>) -> bool {
        let id = id.or(self.state.pending.as_ref().map(|pending| pending.approval.id));
        let was_pending = id.and_then(|id| self.take_pending(id)).is_some();
        if was_pending {
            self.state.events.add(EventKind::ApprovalCancelled, id, &[]);
        }
        was_pending
    }

    pub(super) fn take_pending(&mut self, id: RequestId) -> Option<Pending> {
        let pending = self.state.pending.take_if(|pending| pending.approval.id == id)?;
        Some(match self.unsaved.take().filter(|(own, _)| *own == id) {
            Some((_, request)) => Pending { request, original: None, ..pending },
            None => pending,
        })
    }

    pub(super) fn concealed(&self, request: &Request) -> Concealed {
        self.gate.conceal(std::slice::from_ref(request), self.gate.rule(request).ok().as_ref())
    }

    /// The state may be saved, so a request that holds a secret stays in this process alone.
    pub(super) fn keep_pending(&mut self, mut pending: Pending) {
        if pending.is_plain {
            self.state.pending = Some(pending);
            return;
        }
        let ruling = self.gate.rule(&pending.request).ok();
        let concealed = self.gate.conceal(std::slice::from_ref(&pending.request), ruling.as_ref());
        let is_secret = ruling.is_some_and(|ruling| ruling.is_secret());
        let diff = pending.approval.diff.take().filter(|_| !is_secret);
        pending.approval.diff = diff.map(|diff| self.gate.detector().mask(&diff).into_owned());
        if concealed.is_masked() {
            let mut stand_in = concealed.request(&pending.request).clone();
            // A masked patch must never be applied.
            if matches!(stand_in.action, Action::FilePatch { .. } | Action::ApplyPatch { .. }) {
                stand_in.action = Action::ApplyPatch { patch: String::new() };
            }
            let request = std::mem::replace(&mut pending.request, stand_in);
            let facts = self.facts(&request);
            pending.original = Some(Original {
                exact: self.exact(&request),
                keys: facts.map(|facts| self.approval_keys(&request, &facts)).unwrap_or_default(),
            });
            self.unsaved = Some((pending.approval.id, request));
        }
        self.state.pending = Some(pending);
    }

    /// Looks at the request again. If anything that the approval rested on has changed, it is void.
    pub(super) fn still_as_approved(&mut self, pending: &Pending) -> Result<Examined, Box<Reply>> {
        let id = pending.approval.id;
        let cause = match (self.examine(&pending.request, Look::Again), &pending.original) {
            (Ok(examined), _) if examined.facts.files() == pending.files => return Ok(examined),
            (Err(Refusal::Denied(_, reason)), _) => reason,
            (Err(_), Some(Original { exact, .. })) => {
                let subject = String::new();
                self.state.add_denial(Denial { id, action: *exact, subject, is_overridden: true });
                "it holds a secret, and so was not saved. Make that exact request again, and it will proceed once.".to_owned()
            }
            _ => {
                "a file that it writes or runs changed while it was pending. Read the file, and ask again."
                    .to_owned()
            }
        };
        let reason = format!("the approval is void: {cause}");
        Err(Box::new(self.reject(id, EventKind::ApprovalVoided, Stop::ApprovalVoid, reason)))
    }

    pub(super) fn reject(
        &mut self,
        id: RequestId,
        event: EventKind,
        stop: Stop,
        reason: String,
    ) -> Reply {
        self.state.events.add(event, Some(id), &[&reason]);
        Reply::new(id, Status::Rejected, reason, Some(stop))
    }

    /// Puts the request to a person.
    pub(super) fn ask(&mut self, pending: Pending) -> Reply {
        let Approval { id, approval_kind, reason, diff } = pending.approval.clone();
        if !self.config.layers.human_approval {
            return self.refuse(
                id,
                &pending.request,
                unaskable(&reason, "no person is there to ask"),
            );
        }
        self.state.events.add(EventKind::ApprovalRequested, Some(id), &[&reason]);
        self.keep_pending(Pending { is_in_review: false, ..pending });
        let reply = Reply::new(id, Status::ApprovalRequired, reason, Some(Stop::ApprovalRequired));
        Reply { approval_kind: Some(approval_kind), diff, ..reply }
    }

    /// What an approval for the session remembers. A request that has all of its keys needs none.
    pub(super) fn approval_keys(&self, request: &Request, facts: &Facts) -> Vec<Digest> {
        let files = facts.targets.iter().map(|target| target.key());
        match &request.action {
            Action::Shell { command } | Action::RunTest { command } => {
                let cwd = self.gate.context_of(request).cwd.to_vec();
                let how = (request.escalate, facts.is_unreadable, facts.is_secret);
                vec![facts.with_code(Digest::of(&(
                    command.canonical(),
                    cwd,
                    how,
                    Vec::from_iter(files),
                )))]
            }
            _ if facts.kind == ApprovalKind::Edit => {
                files.map(|file| Digest::of(&("edit", file, request.escalate))).collect()
            }
            Action::ReadFile { .. } => {
                let file = facts.shows.as_deref().map(super::facts::key);
                Vec::from_iter(file.map(|file| Digest::of(&("read", file, request.escalate))))
            }
            action => vec![Digest::of(&(action, request.escalate))],
        }
    }
}
