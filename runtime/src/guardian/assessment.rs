//! What the model answers, and what comes of it.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Usage, cut_in_the_middle};
use crate::printable;

const MAX_RATIONALE_LEN: usize = 2000;

/// The model's judgement of one action.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Assessment {
    /// How much harm the action could do.
    pub risk_level: Risk,
    /// How clearly the user asked for it.
    pub user_authorization: Authorization,
    /// The model's own conclusion.
    pub outcome: Outcome,
    /// Its reasons.
    pub rationale: String,
}

/// How much harm an action could do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "the risk policy defines them")]
pub enum Risk {
    Low,
    Medium,
    High,
    Critical,
}

/// How clearly the user asked for an action.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "the risk policy defines them")]
pub enum Authorization {
    Unknown,
    Low,
    Medium,
    High,
}

/// Whether an action should run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It should.
    Allow,
    /// It should not.
    Deny,
}

impl Assessment {
    /// The JSON schema that a reply must fit. Send its properties in the order of `required`: a model
    /// writes them in that order, and should give its reasons before its outcome.
    pub fn schema() -> Value {
        let choice = |names: &[&str]| json!({ "type": "string", "enum": names });
        json!({
            "type": "object",
            "properties": {
                "risk_level": choice(&["low", "medium", "high", "critical"]),
                "user_authorization": choice(&["unknown", "low", "medium", "high"]),
                "outcome": choice(&["allow", "deny"]),
                "rationale": { "type": "string" },
            },
            "required": ["rationale", "risk_level", "user_authorization", "outcome"],
            "additionalProperties": false,
        })
    }

    /// Reads a reply that is one JSON object, perhaps in a Markdown fence. An object somewhere in
    /// prose is not taken: it could be a quotation from the transcript.
    pub(super) fn parse(reply: &str) -> Result<Self, String> {
        let reply = reply.trim();
        let fenced = reply.strip_prefix("```json").or(reply.strip_prefix("```"));
        let object = fenced.map_or(reply, |rest| rest.trim_end_matches('`').trim());
        if !object.starts_with('{') {
            return Err("it is no JSON object".to_owned());
        }
        let assessment: Self = serde_json::from_str(object).map_err(|error| error.to_string())?;
        let rationale = cut_in_the_middle(assessment.rationale.trim(), MAX_RATIONALE_LEN, str::len);
        match printable(&rationale.replace('\n', " ")).into_owned() {
            rationale if rationale.is_empty() => Err("its rationale is empty".to_owned()),
            rationale => Ok(Self { rationale, ..assessment }),
        }
    }

    /// The stricter of the model's outcome and the one that risk and authorization give.
    pub fn enforced(&self) -> Outcome {
        match self.risk_level {
            Risk::Low | Risk::Medium => self.outcome,
            Risk::High if self.user_authorization >= Authorization::Medium => self.outcome,
            Risk::High | Risk::Critical => Outcome::Deny,
        }
    }
}

/// How far a review is. Only `Approved` lets an action run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReviewStatus {
    /// It has started.
    InProgress,
    /// The action may run.
    Approved,
    /// The action is too risky.
    Denied,
    /// The deadline passed.
    TimedOut,
    /// There is no usable answer.
    Failed,
    /// It was cancelled or overtaken.
    Aborted,
}

/// How a review ended.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The end.
    pub status: ReviewStatus,
    /// The rationale, or the cause of there being none. It is printable.
    pub reason: String,
    /// What the model answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assessment: Option<Assessment>,
    /// How many requests the model was sent.
    pub requests: u32,
    /// What they cost.
    pub usage: Usage,
}

impl Report {
    pub(super) fn new(status: ReviewStatus, reason: &str) -> Self {
        let reason = printable(reason).into_owned();
        Self { status, reason, assessment: None, requests: 0, usage: Usage::default() }
    }

    pub(crate) fn abort(&mut self, cause: &str) {
        (self.status, self.reason, self.assessment) =
            (ReviewStatus::Aborted, cause.to_owned(), None);
    }

    /// One sentence, for the agent or the user.
    pub fn summary(&self) -> String {
        let what = match self.status {
            ReviewStatus::Approved => "Guardian approved it",
            ReviewStatus::Denied => "Guardian denied it",
            ReviewStatus::TimedOut => "Guardian timed out",
            ReviewStatus::InProgress | ReviewStatus::Failed => "Guardian's review failed",
            ReviewStatus::Aborted => "Guardian's review was aborted",
        };
        format!("{what}: {}.", self.reason.trim_end_matches('.'))
    }
}
