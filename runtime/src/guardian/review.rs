//! One review: from the case to a report, under one deadline.

use std::{
    hash::{BuildHasher, RandomState},
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use super::{
    Assessment, Call, Cancel, Conversation, Fault, Guardian, Outcome, Report, ReviewStatus,
    Transcript, Turn, Usage,
    cancel::Stopped,
    cut_in_the_middle, investigate,
    record::{BYTES_PER_TOKEN, record},
};
use crate::{
    Context, Stack,
    gate::{Gate, Request},
    secrets::{Detector, Known},
};

const FIRST_BACKOFF: Duration = Duration::from_millis(200);
const MAX_CAUSE_LEN: usize = 400;

/// An action that would otherwise be put to the user.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Case {
    /// What led to it.
    pub transcript: Transcript,
    /// The request, with whatever looks like a token masked.
    pub action: Value,
    /// Why it needs approval.
    pub reason: String,
    /// What the policy made of it.
    pub verdicts: Vec<Value>,
    /// The policy, whose restrictions also bind the reviewer.
    pub stack: Stack,
    /// Where it would run.
    pub context: Context,
    /// The secrets that are known already.
    pub known: Known,
    /// `known` has the workspace's secrets as they are now.
    pub is_scanned: bool,
    holds_secret: bool,
}

impl Case {
    /// `reason` says why `request` needs approval.
    pub fn new(gate: &Gate, request: &Request, reason: &str, transcript: Transcript) -> Self {
        let ruling = gate.rule(request).ok();
        let concealed = gate.conceal(std::slice::from_ref(request), ruling.as_ref());
        let shown = concealed.request(request);
        let ruling = if concealed.is_masked() { gate.rule(shown).ok() } else { ruling };
        Self {
            transcript,
            action: serde_json::to_value(shown).unwrap_or_default(),
            reason: reason.to_owned(),
            verdicts: ruling.map(|ruling| ruling.to_json()).unwrap_or_default(),
            stack: gate.stack().clone(),
            context: gate.context_of(request).into_owned(),
            known: Known::default(),
            is_scanned: false,
            holds_secret: concealed.held_secret || concealed.is_altered,
        }
    }
}

struct Reviewer<'a> {
    guardian: &'a Guardian,
    case: &'a Case,
    detector: Detector<'a>,
    known: Known,
    cancel: &'a Cancel,
    deadline: Instant,
    requests: u32,
    usage: Usage,
}

/// A review's end without an assessment.
type Failure = (ReviewStatus, String);

impl Guardian {
    /// Blocks until the model answers, the deadline passes, or `cancel` is set.
    pub fn review(&self, case: &Case, cancel: &Cancel) -> Report {
        let deadline = Instant::now() + Duration::from_secs_f64(self.config().timeout_seconds);
        let (detector, mut known) = (Detector::new(&case.stack), case.known.clone());
        if !case.is_scanned {
            known.scan(detector, &case.context);
        }
        self.0.key.iter().for_each(|key| known.add_credential(key.as_bytes()));
        let mut reviewer = Reviewer {
            guardian: self,
            case,
            detector,
            known,
            cancel,
            deadline,
            requests: 0,
            usage: Usage::default(),
        };
        let report = match reviewer
            .present()
            .and_then(|conversation| reviewer.converse(conversation))
        {
            Ok(mut assessment) => {
                assessment.rationale =
                    reviewer.known.mask_credentials(detector, &assessment.rationale);
                let (status, overruled) = match (assessment.enforced(), assessment.outcome) {
                    (Outcome::Allow, _) => (ReviewStatus::Approved, ""),
                    (_, Outcome::Deny) => (ReviewStatus::Denied, ""),
                    _ => (
                        ReviewStatus::Denied,
                        "the risk is too high for what the user has authorized. ",
                    ),
                };
                let report = Report::new(status, &format!("{overruled}{}", assessment.rationale));
                Report { assessment: Some(assessment), ..report }
            }
            // A server may quote the key back in its error.
            Err((status, cause)) => Report::new(
                status,
                &cut_in_the_middle(&reviewer.known.mask(detector, &cause), MAX_CAUSE_LEN, str::len),
            ),
        };
        Report { requests: reviewer.requests, usage: reviewer.usage, ..report }
    }
}

impl Reviewer<'_> {
    fn present(&self) -> Result<Conversation, Failure> {
        let (config, case) = (self.guardian.config(), self.case);
        let action = json!({
            "action": case.action,
            "working_folder": case.context.cwd().to_string_lossy(),
            "workspace": case.context.workspace().to_string_lossy(),
            "needs_approval_because": case.reason,
            "execgate_verdicts": case.verdicts,
        });
        // Cutting or redacting the action could hide the part that does the harm.
        let (line, budget) = (record(&action), config.budgets.action);
        if line.len() > budget.saturating_mul(BYTES_PER_TOKEN) {
            return Err((
                ReviewStatus::Failed,
                format!("the action is too large to review, at over {budget} tokens"),
            ));
        } else if case.holds_secret
            || [&case.action, &action["execgate_verdicts"]]
                .iter()
                .any(|it| has_text(it, &|text| self.known.is_in(text)))
        {
            return Err((
                ReviewStatus::Failed,
                "the action holds a secret, so it was not sent".to_owned(),
            ));
        }
        let transcript = case
            .transcript
            .render(&config.budgets, |role, text| role.mask(text, &self.known, self.detector));
        let has_tool = config.investigation.commands > 0 && self.known.is_complete();
        Ok(Conversation {
            system: self.guardian.0.system.clone(),
            case: format!("The transcript:\n{transcript}\nThe action to assess:\n{line}\n"),
            rounds: Vec::new(),
            has_tool,
            may_call: has_tool,
        })
    }

    fn converse(&mut self, mut conversation: Conversation) -> Result<Assessment, Failure> {
        let config = self.guardian.config();
        let (mut attempt, mut calls_left) = (1, config.investigation.commands);
        loop {
            let (cause, wait) = match self.send(&conversation)? {
                Ok(turn) if turn.calls.is_empty() => match Assessment::parse(&turn.text) {
                    Ok(assessment) => return Ok(assessment),
                    Err(cause) => {
                        // Some servers hold a reply to the schema only when no tool is on offer.
                        conversation.may_call = false;
                        (format!("the reply is malformed: {cause}"), Duration::ZERO)
                    }
                },
                Ok(turn) if conversation.may_call => {
                    let answer = |call| {
                        let is_within_cap = calls_left > 0;
                        calls_left = calls_left.saturating_sub(1);
                        record(&self.inspect(call, is_within_cap))
                    };
                    let results = turn.calls.iter().map(answer).collect();
                    conversation.rounds.push((turn, results));
                    conversation.may_call = calls_left > 0;
                    continue;
                }
                Ok(_) => {
                    ("the reply asks for more commands than it may run".to_owned(), Duration::ZERO)
                }
                Err(Fault::Passing(cause, wait)) => (cause, wait),
                Err(Fault::Lasting(cause)) => return Err((ReviewStatus::Failed, cause)),
            };
            self.cancel.check(self.deadline).map_err(|stopped| self.failure(stopped))?;
            let resume = Instant::now().checked_add(wait.max(backoff(attempt)));
            match resume.filter(|&resume| resume < self.deadline && attempt < config.attempts) {
                Some(resume) => {
                    self.cancel.sleep_until(resume).map_err(|stopped| self.failure(stopped))?
                }
                None if attempt < config.attempts => {
                    return Err((
                        ReviewStatus::Failed,
                        format!("{cause}; the next attempt would be past the deadline"),
                    ));
                }
                None => return Err((ReviewStatus::Failed, cause)),
            }
            attempt += 1;
        }
    }

    fn send(&mut self, conversation: &Conversation) -> Result<Result<Turn, Fault>, Failure> {
        self.cancel.check(self.deadline).map_err(|stopped| self.failure(stopped))?;
        let (guardian, conversation) = (self.guardian.clone(), conversation.clone());
        // The model's own timeout only frees the thread, so it must not come first.
        let timeout = self.deadline.saturating_duration_since(Instant::now()) + FIRST_BACKOFF;
        self.requests += 1;
        let turn = self
            .cancel
            .wait_for(self.deadline, move || guardian.0.model.complete(&conversation, timeout));
        if let Ok(Ok(Turn { usage, .. })) = &turn {
            self.usage.input_tokens = self.usage.input_tokens.saturating_add(usage.input_tokens);
            self.usage.output_tokens = self.usage.output_tokens.saturating_add(usage.output_tokens);
        }
        turn.map_err(|stopped| self.failure(stopped))
    }

    fn failure(&self, stopped: Stopped) -> Failure {
        let seconds = self.guardian.config().timeout_seconds;
        match stopped {
            Stopped::Deadline => {
                (ReviewStatus::TimedOut, format!("no answer came within {seconds} seconds"))
            }
            Stopped::Cancelled => (ReviewStatus::Aborted, "it was cancelled".to_owned()),
            Stopped::Broken => (ReviewStatus::Failed, "the model's back end crashed".to_owned()),
        }
    }

    fn inspect(&self, call: &Call, is_within_cap: bool) -> Value {
        let caps = &self.guardian.config().investigation;
        let run = || {
            let script =
                call.command.as_deref().ok_or("the only tool is `inspect`, with a `command`.")?;
            if !is_within_cap || self.cancel.check(self.deadline).is_err() {
                return Err("no more commands may be run. Give your assessment.".to_owned());
            }
            let stacks = [&self.guardian.0.review_policy, &self.case.stack];
            investigate::vet(script, stacks, &self.case.context)?;
            investigate::run(script, &self.case.context, caps, self.deadline, self.cancel)
                .map_err(|error| error.to_string())
        };
        match run() {
            Ok((output, end)) => {
                json!({ "output": self.known.mask(self.detector, &output), "end": end })
            }
            Err(cause) => json!({ "refused": cause }),
        }
    }
}

fn has_text(value: &Value, test: &dyn Fn(&str) -> bool) -> bool {
    match value {
        Value::String(text) => test(text),
        Value::Array(items) => items.iter().any(|item| has_text(item, test)),
        Value::Object(fields) => fields.values().any(|field| has_text(field, test)),
        _ => false,
    }
}

/// Doubles with each attempt, and varies by a tenth so that clients do not return in step.
fn backoff(attempt: u32) -> Duration {
    let percent = 90 + (RandomState::new().hash_one(attempt) % 21) as u32;
    FIRST_BACKOFF * (1 << (attempt - 1).min(10)) * percent / 100
}
