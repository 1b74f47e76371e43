//! Layer 7: approvals, from asking to the answer.

use super::{
    Action, Approval, ApprovalKind, Error, EventKind, Reply, Request, RequestId, Scope, Session,
    Status, Stop,
    digest::Digest,
    facts::{Facts, Look},
    layers::{Examined, Refusal, unaskable},
    state::Pending,
};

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
            let keys = self.approval_keys(request, &examined.facts);
            keys.into_iter().for_each(|key| self.state.remember(key));
        }
        let grant = (scope == Scope::Always).then(|| examined.facts.grant.clone());
        let reason = match grant {
            Some(None) => {
                "the user approved it for this session. No rule can allow it for always: only plain commands and hosts that no rule restricts can have one."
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
        self.state.pending.take_if(|pending| pending.approval.id == id)
    }

    /// Looks at the request again. If anything that the approval rested on has changed, it is void.
    pub(super) fn still_as_approved(&mut self, pending: &Pending) -> Result<Examined, Box<Reply>> {
        let cause = match self.examine(&pending.request, Look::Again) {
            Ok(examined) if examined.facts.files() == pending.files => return Ok(examined),
            Err(Refusal::Denied(_, reason)) => reason,
            _ => {
                "a file that it writes changed while it was pending. Read the file, and ask again."
                    .to_owned()
            }
        };
        let (id, reason) = (pending.approval.id, format!("the approval is void: {cause}"));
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
        self.state.pending = Some(Pending { is_in_review: false, ..pending });
        let reply = Reply::new(id, Status::ApprovalRequired, reason, Some(Stop::ApprovalRequired));
        Reply { approval_kind: Some(approval_kind), diff, ..reply }
    }

    /// What an approval for the session remembers. A request that has all of its keys needs none.
    pub(super) fn approval_keys(&self, request: &Request, facts: &Facts) -> Vec<Digest> {
        let files = facts.targets.iter().map(|target| target.key());
        match &request.action {
            Action::Shell { command } | Action::RunTest { command } => {
                let cwd = self.gate.context_of(request).cwd.clone();
                let how = (request.escalate, facts.is_unreadable, facts.is_secret);
                vec![Digest::of(&(command.canonical(), cwd, how, Vec::from_iter(files)))]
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
