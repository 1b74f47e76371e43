//! Each host's exact shape of answer.

use serde_json::{Value, json};

use super::payload::{Event, Moment};
use crate::args::Host;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    /// The host carries on as if there were no hook.
    Silence,
    Grant,
    Ask,
    Deny,
    /// Deny, and end the agent's turn where the host can.
    Interrupt,
}

impl Answer {
    pub fn name(self) -> &'static str {
        match self {
            Self::Silence => "left to the host",
            Self::Grant => "granted",
            Self::Ask => "asked",
            Self::Deny | Self::Interrupt => "denied",
        }
    }

    pub fn to_json(self, host: Host, event: &Event, reason: &str) -> Option<Value> {
        let reason = format!("execgate: {reason}");
        let decision = match self {
            Self::Silence => return None,
            Self::Grant => "allow",
            Self::Ask => "ask",
            Self::Deny | Self::Interrupt => "deny",
        };
        let (name, mut fields) = match (event.moment, host) {
            (Moment::Permission, _) if self == Self::Grant => {
                ("PermissionRequest", json!({ "behavior": decision }))
            }
            (Moment::Permission, _) => {
                ("PermissionRequest", json!({ "behavior": decision, "message": reason }))
            }
            (_, Host::Gemini) if self == Self::Ask => {
                ("", json!({ "decision": decision, "reason": reason, "systemMessage": reason }))
            }
            (_, Host::Gemini) => ("", json!({ "decision": decision, "reason": reason })),
            _ => (
                "PreToolUse",
                json!({ "permissionDecision": decision, "permissionDecisionReason": reason }),
            ),
        };
        if matches!(host, Host::Claude | Host::Codex) {
            if event.moment == Moment::Permission {
                fields = json!({ "decision": fields });
            }
            fields["hookEventName"] = name.into();
            fields = json!({ "hookSpecificOutput": fields });
        }
        if self == Self::Interrupt && matches!(host, Host::Claude | Host::Gemini) {
            (fields["continue"], fields["stopReason"]) = (false.into(), reason.into());
        }
        Some(fields)
    }
}
