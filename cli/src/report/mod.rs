//! Verdicts, for people and for programs.

pub mod json;
pub mod text;

use execgate_runtime::{Bearing, Decision, Exemption, Finding, Segment, SegmentKind, Shortfall};

/// Seconds since 1970, as a date and time in UTC.
pub fn time(seconds: u64) -> String {
    let timestamp =
        i64::try_from(seconds).ok().and_then(|seconds| jiff::Timestamp::from_second(seconds).ok());
    timestamp
        .map_or_else(|| format!("{seconds} seconds after 1970"), |timestamp| timestamp.to_string())
}

/// A word is cut after this many characters.
const MAX_WORD_LEN: usize = 80;

pub fn quoted(word: &str) -> String {
    match word.char_indices().nth(MAX_WORD_LEN) {
        Some((end, _)) => format!("`{}…`", &word[..end]),
        None => format!("`{word}`"),
    }
}

/// Why a segment has its decision, where no rule gives it.
fn reason(segment: &Segment<'_, '_>, findings: &[Finding<'_>]) -> Option<String> {
    let subject = || quoted(&segment.words().next().unwrap_or_default());
    Some(match (segment.kind(), segment.exemption()) {
        (SegmentKind::Unreadable(flaw), _) => format!("cannot be read: {flaw}"),
        (_, Some(Exemption::Launcher)) => "only launches what follows".to_owned(),
        (_, Some(Exemption::Spelled)) => "the allow for its launcher covers it".to_owned(),
        (_, Some(Exemption::Function)) => "calls a function of this script".to_owned(),
        (_, Some(_)) => "stays within the script".to_owned(),
        (SegmentKind::Read, _) if segment.decision() == Decision::Allow => {
            "no rule restricts reading it".to_owned()
        }
        _ if segment.decision() != Decision::Unmatched => return None,
        (SegmentKind::Variable, _) => {
            format!("sets {}, which is not known to be harmless", subject())
        }
        (SegmentKind::Read, _) => "could open a network connection".to_owned(),
        (SegmentKind::Write, _) => format!(
            "no path rule allows writing {}",
            quoted(&segment.files_written().next().unwrap_or_default())
        ),
        _ => match findings.first().map(|finding| &finding.bearing) {
            Some(Bearing::Missed(shortfall, word)) => shortfall_text(*shortfall, word.as_deref()),
            _ => "no rule matches".to_owned(),
        },
    })
}

/// How the segment came to match the rule, unless it did so word for word.
fn bearing_text(bearing: &Bearing) -> Option<String> {
    Some(match bearing {
        Bearing::Respelled(Some(word)) => format!("matches through {}", quoted(word)),
        Bearing::Respelled(None) => "matches in another spelling".to_owned(),
        Bearing::Path(path) => format!("matches the path {}", quoted(path)),
        Bearing::Possible(Some(word)) if word != "…" => {
            format!("could match through {}", quoted(word))
        }
        Bearing::Possible(_) => "could match, since a word is only known when it runs".to_owned(),
        Bearing::Missed(shortfall, word) => shortfall_text(*shortfall, word.as_deref()),
        _ => return None,
    })
}

fn shortfall_text(shortfall: Shortfall, word: Option<&str>) -> String {
    let word =
        word.filter(|&word| word != "…").map_or_else(|| "an unknown word".to_owned(), quoted);
    match shortfall {
        Shortfall::ProgramPath => {
            format!("{word} is neither a listed path nor in a system directory")
        }
        Shortfall::Variable => format!("{word} sets a variable that is not known to be harmless"),
        Shortfall::GlobalOption => format!("the option {word} is not known to be harmless"),
        Shortfall::Excepted => format!("{word} is in the allow's `unless`"),
        Shortfall::MaybeExcepted => format!("{word} could be in the allow's `unless`"),
        Shortfall::Missing => {
            "what the allow's `containing` asks for is not certainly there".to_owned()
        }
        Shortfall::NotListed => format!("{word} is not in the allow's `only`"),
        Shortfall::TooManyOperands => {
            "there may be more operands than the allow's `max_operands`".to_owned()
        }
        Shortfall::OutsideWorkspace => {
            "the allow holds only while the working folder is in the workspace".to_owned()
        }
        _ => "the allow does not apply".to_owned(),
    }
}
