//! The circuit breakers: one for an agent that keeps being denied, one for a reviewer that is down.

use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use super::{Config, OnDenial, Report, ReviewStatus, Strictness};

const WINDOW: u32 = 50;

/// What comes of a review. Each text is a sentence or two for whoever is told.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Opinion {
    /// The action may run.
    Approved(String),
    /// It goes back to the agent.
    #[expect(missing_docs, reason = "the fields' names say all")]
    Denied { reason: String, interrupts_turn: bool },
    /// The user has to decide.
    Undecided(String),
}

/// What the breakers remember between reviews.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Breakers {
    /// A bit for each of this turn's last verdicts, newest lowest; set for a denial.
    denials: u64,
    has_tripped: bool,
    failures_in_a_row: u32,
    /// In seconds since 1970.
    paused_until: u64,
}

fn seconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs())
}

impl Breakers {
    /// The user has spoken, so denials count afresh.
    pub fn start_turn(&mut self) {
        (self.denials, self.has_tripped) = (0, false);
    }

    /// Counts a review that has ended, and says what comes of it.
    pub fn conclude(&mut self, report: &Report, config: &Config, now: SystemTime) -> Opinion {
        self.note_health(report, config, now);
        let (said, goes_to_agent) = (report.summary(), config.on_denial == OnDenial::Agent);
        let interrupts_turn = goes_to_agent && self.note_verdict(report.status, config);
        match report.status {
            ReviewStatus::Approved => Opinion::Approved(said),
            ReviewStatus::Denied if goes_to_agent => {
                let reason = format!("{said} {}", advice_after_denial(interrupts_turn));
                Opinion::Denied { reason, interrupts_turn }
            }
            _ => Opinion::Undecided(said),
        }
    }

    /// Counts an approval or a denial. Tells whether this one interrupts the turn.
    fn note_verdict(&mut self, status: ReviewStatus, config: &Config) -> bool {
        let denial = match status {
            ReviewStatus::Approved => 0,
            ReviewStatus::Denied => 1,
            _ => return false,
        };
        self.denials = (self.denials << 1 | denial) & ((1 << WINDOW) - 1);
        let (in_a_row, in_window) = match config.profile {
            Strictness::Standard => (3, 10),
            Strictness::Strict => (1, 1),
        };
        let is_over =
            self.denials.trailing_ones() >= in_a_row || self.denials.count_ones() >= in_window;
        is_over && !std::mem::replace(&mut self.has_tripped, true)
    }

    /// Counts whether the reviewer answered. A review that never reached it says nothing of that.
    fn note_health(&mut self, report: &Report, config: &Config, now: SystemTime) {
        match report.status {
            ReviewStatus::Approved | ReviewStatus::Denied => self.failures_in_a_row = 0,
            ReviewStatus::TimedOut | ReviewStatus::Failed if report.requests > 0 => {
                self.failures_in_a_row = self.failures_in_a_row.saturating_add(1);
                if self.failures_in_a_row >= config.max_failures {
                    self.paused_until = seconds(now).saturating_add(config.pause_seconds);
                }
            }
            _ => {}
        }
    }

    /// While the reviewer is taken to be down, the report that stands in for a review.
    pub fn skipped_review(&self, now: SystemTime) -> Option<Report> {
        let left = self.paused_until.checked_sub(seconds(now)).filter(|&left| left > 0)?;
        let failures = self.failures_in_a_row;
        let reason = format!(
            "its last {failures} reviews failed, so it is not asked for {left} more seconds"
        );
        Some(Report::new(ReviewStatus::Failed, &reason))
    }
}

/// What to tell an agent that has been denied.
fn advice_after_denial(interrupts_turn: bool) -> &'static str {
    if interrupts_turn {
        "Too many actions have been denied in this turn. Stop, and tell the user what you need."
    } else {
        "Do not reach the same end another way. Take a safer course, or ask the user, who can override this."
    }
}
