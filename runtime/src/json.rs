//! A verdict as JSON. `docs/command-line.md` describes the fields.

use serde::{Serialize, Serializer};

use crate::{Bearing, Finding, Link, Rule, Segment, SegmentKind, Verdict, explain::reason};

impl Serialize for Verdict<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let source = self.source();
        let segments = self.segments().map(|segment| SegmentJson::new(&source, &segment)).collect();
        let (decision, effect) = (self.decision().name(), self.effect().name());
        VerdictJson {
            decision,
            human_only: self.human_only(),
            effect,
            repair: self.repair(),
            segments,
        }
        .serialize(serializer)
    }
}

impl Serialize for Rule<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        RuleJson::from(*self).serialize(serializer)
    }
}

/// A segment's `text` is cut here: one long command can be the source of many segments.
const MAX_TEXT_LEN: usize = 4096;

#[derive(Serialize)]
struct VerdictJson<'p> {
    decision: &'static str,
    human_only: bool,
    effect: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    repair: Option<String>,
    segments: Vec<SegmentJson<'p>>,
}

#[derive(Serialize)]
struct SegmentJson<'p> {
    kind: &'static str,
    span: [usize; 2],
    text: &'p str,
    words: Vec<String>,
    decision: &'static str,
    human_only: bool,
    effect: &'static str,
    writes: Vec<String>,
    rules: Vec<FindingJson<'p>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    launcher: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    near_miss: Option<RuleJson<'p>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    chain: Vec<LinkJson>,
}

#[derive(Serialize)]
struct LinkJson {
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    line: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    text: String,
}

impl From<Link> for LinkJson {
    fn from(Link { file, line, name, text }: Link) -> Self {
        Self { file: file.map(|file| file.to_string_lossy().into_owned()), line, name, text }
    }
}

#[derive(Serialize)]
struct FindingJson<'p> {
    #[serde(flatten)]
    rule: RuleJson<'p>,
    layer: usize,
    r#match: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<String>,
}

#[derive(Serialize)]
struct RuleJson<'p> {
    decision: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'p str>,
    rule: &'p str,
    file: &'p str,
    line: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    justification: Option<&'p str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    advice: Option<&'p str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool: Option<crate::Tool>,
}

impl<'p> From<Rule<'p>> for RuleJson<'p> {
    fn from(rule: Rule<'p>) -> Self {
        Self {
            decision: rule.decision().name(),
            rule: rule.summary(),
            file: rule.file(),
            line: rule.line(),
            name: rule.name(),
            justification: rule.justification(),
            advice: rule.advice(),
            tool: rule.tool(),
        }
    }
}

impl<'p> SegmentJson<'p> {
    fn new(source: &'p str, segment: &Segment<'_, 'p>) -> Self {
        let (span, findings) = (segment.span(), segment.findings());
        let text = source.get(span.clone()).unwrap_or_default();
        let is_miss = |finding: &&Finding<'_>| matches!(finding.bearing, Bearing::Missed(..));
        Self {
            kind: match segment.kind() {
                SegmentKind::Command => "command",
                SegmentKind::Write => "write",
                SegmentKind::Read => "read",
                SegmentKind::Variable => "variable",
                SegmentKind::Call => "call",
                _ => "unreadable",
            },
            span: [span.start, span.end],
            text: &text[..text.floor_char_boundary(MAX_TEXT_LEN)],
            words: segment.words().collect(),
            decision: segment.decision().name(),
            human_only: segment.human_only(),
            effect: segment.effect().name(),
            writes: segment.files_written().collect(),
            rules: findings
                .iter()
                .filter(|finding| !is_miss(finding))
                .map(FindingJson::new)
                .collect(),
            launcher: segment.launcher(),
            chain: segment.chain().into_iter().map(LinkJson::from).collect(),
            reason: reason(segment, &findings),
            near_miss: findings.iter().find(is_miss).map(|finding| finding.rule.into()),
        }
    }
}

impl<'p> FindingJson<'p> {
    fn new(finding: &Finding<'p>) -> Self {
        let r#match = match finding.bearing {
            Bearing::Literal => "literal",
            Bearing::Respelled(_) => "respelled",
            Bearing::Path(_) => "path",
            _ => "possible",
        };
        let (justification, advice) = (finding.justification(), finding.advice());
        Self {
            rule: RuleJson { justification, advice, ..finding.rule.into() },
            layer: finding.layer,
            r#match,
            detail: finding.detail(),
        }
    }
}
