//! The answer for a script, and the reasons for it.

use std::{borrow::Cow, fmt, ops::Range};

use crate::{
    Decision, Effect, Exemption, Policy, Rule, SegmentKind, Shortfall,
    decide::{Memory, Outcome},
    judge::{
        Intrusion, SegmentRecord,
        matcher::{Hit, HitKind, Mend},
    },
    step::SourceId,
    tables::RuleTraits,
    word::Value,
};

/// How a rule bears on a segment. Each variant's text is the word or path that it turns on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Bearing {
    /// The segment matches the rule word for word.
    Literal,
    /// The segment matches the rule in another spelling.
    Respelled(Option<String>),
    /// The segment reads or writes a path that the rule names.
    Path(String),
    /// The segment matches if something unknown turns out so.
    Possible(Option<String>),
    /// The rule is an allow that fell short.
    Missed(Shortfall, Option<String>),
}

/// A rule that bears on a segment.
#[derive(Clone, Debug)]
pub struct Finding<'p> {
    /// The rule.
    pub rule: Rule<'p>,
    /// The position of its policy in the stack.
    pub layer: usize,
    /// How it bears on the segment.
    pub bearing: Bearing,
    /// What it makes of the segment: `Prompt` for a possible match, `Unmatched` for a miss.
    pub decision: Decision,
}

/// The decision for a script, with every segment that went into it.
pub struct Verdict<'p> {
    layers: &'p [Policy],
    outcome: Outcome,
}

impl<'p> Verdict<'p> {
    #[inline]
    pub(crate) fn new(layers: &'p [Policy], outcome: Outcome) -> Self {
        Self { layers, outcome }
    }

    /// The strictest decision of any segment; `Unmatched` if there is no segment.
    #[inline]
    pub fn decision(&self) -> Decision {
        self.outcome.decision
    }

    /// Whether this is a prompt that only a person may answer.
    pub fn human_only(&self) -> bool {
        self.outcome.decision == Decision::Prompt
            && self.segments().any(|segment| segment.human_only())
    }

    /// Whether the output may hold secrets: something guarded is read, or only a person may answer.
    pub fn may_expose_secrets(&self) -> bool {
        let guards = |hit: &Hit| self.layers[hit.layer as usize].rule(hit.rule).guards_secrets();
        self.outcome.decision.restricts()
            && (self.human_only() || self.outcome.record.hits.iter().any(guards))
    }

    /// The greatest effect of any segment.
    pub fn effect(&self) -> Effect {
        self.segments().map(|segment| segment.effect()).max().unwrap_or(Effect::Read)
    }

    /// The text that spans refer to: the script, or the argv joined with spaces.
    pub fn source(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(self.outcome.sheet.source(SourceId::SCRIPT))
    }

    /// All that the judge has found.
    pub(crate) fn record(&self) -> &crate::judge::Record {
        &self.outcome.record
    }

    /// The segments, in the order that the shell would reach them.
    pub fn segments(&self) -> impl ExactSizeIterator<Item = Segment<'_, 'p>> + Clone {
        let (layers, memory) = (self.layers, &*self.outcome);
        memory.record.segments.iter().map(move |record| Segment { layers, memory, record })
    }
}

/// What the gate, sessions and masking need beyond the public view.
#[cfg(feature = "session")]
impl Verdict<'_> {
    /// The files that it touches, as far as its context traces them.
    pub(crate) fn touches(&self) -> &[crate::judge::Touch] {
        &self.outcome.record.touches
    }

    /// The commands that tool rules are about.
    pub(crate) fn routes(&self) -> &[crate::judge::Route] {
        &self.outcome.record.routes
    }

    /// Whether it runs a program that its folder configures: at all, and away from the workspace's top.
    pub(crate) fn runs_configured_program(&self) -> (bool, bool) {
        (self.outcome.record.configured_here, self.outcome.record.configured_elsewhere)
    }

    /// The script as it was read.
    pub(crate) fn sheet(&self) -> &crate::step::Sheet {
        &self.outcome.sheet
    }
}

impl fmt::Debug for Verdict<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ", self.outcome.decision)?;
        f.debug_list().entries(self.segments()).finish()
    }
}

/// One thing that a script does, decided alone.
#[derive(Clone, Copy)]
pub struct Segment<'v, 'p> {
    pub(crate) layers: &'p [Policy],
    pub(crate) memory: &'v Memory,
    pub(crate) record: &'v SegmentRecord,
}

impl<'v, 'p> Segment<'v, 'p> {
    /// What the segment is.
    pub fn kind(&self) -> SegmentKind {
        self.record.kind
    }

    /// Its bytes in [`Verdict::source`]. Code that was unquoted or put together
    /// before it ran has the span of the command that runs it. So has code in a file.
    pub fn span(&self) -> Range<usize> {
        self.memory.outermost(self.record.location).span.range()
    }

    /// The decision for this segment alone.
    pub fn decision(&self) -> Decision {
        self.record.decision
    }

    /// Whether this is a prompt that only a person may answer.
    pub fn human_only(&self) -> bool {
        self.record.decision == Decision::Prompt && self.record.human_only
    }

    /// Whether it writes, or may write, what its [`Context`](crate::Context) protects.
    pub fn writes_protected(&self) -> bool {
        self.record.has_intrusion(Intrusion::Write)
    }

    /// Whether it may read what its [`Context`](crate::Context) keeps private.
    pub fn reads_private(&self) -> bool {
        self.record.has_intrusion(Intrusion::Read)
    }

    /// Whether it runs a command of execgate's that only the user may, such as `approve`.
    pub fn approves_itself(&self) -> bool {
        self.record.has_intrusion(Intrusion::SelfApproval)
    }

    /// The file that it empties before its own command has read it, if there is one.
    pub fn empties_input(&self) -> Option<String> {
        self.record.reread.map(|file| self.text(file))
    }

    /// Each file that it is restricted for, with what would mend that. `None` unless the agent can mend all.
    pub(crate) fn mends(&self) -> Option<Vec<(Mend, String)>> {
        let hits = self.record.hits.of(&self.memory.record.hits).iter();
        let restricts =
            |hit: &&Hit| self.layers[hit.layer as usize].rule(hit.rule).decision().restricts();
        let mends = hits.filter(restricts).map(|hit| match hit.kind {
            HitKind::Mendable(mend) => Some((mend, self.text(hit.cause?))),
            _ => None,
        });
        mends
            .collect::<Option<Vec<_>>>()
            .filter(|all| !all.is_empty() && self.record.intrusion.is_none())
    }

    /// Whether it changes the content of a file, as far as its words and its allows tell.
    pub fn edits(&self) -> bool {
        let hits = self.record.hits.of(&self.memory.record.hits).iter();
        let hits = hits.filter(|hit| !matches!(hit.kind, HitKind::Missed(_)));
        let rules =
            hits.filter_map(|hit| Some(self.layers.get(hit.layer as usize)?.rule(hit.rule)));
        let says = |traits| rules.clone().any(|rule| rule.record().traits.has(traits));
        let writes = self.effect() == Effect::Write || !self.record.written.is_empty();
        !says(RuleTraits::KEEPS_CONTENT) && (writes || says(RuleTraits::EDITS))
    }

    /// What it does to the machine.
    pub fn effect(&self) -> Effect {
        self.record.effect
    }

    /// Why it needs no rule, if it needs none.
    pub fn exemption(&self) -> Option<Exemption> {
        self.record.exemption.filter(|_| self.record.decision == Decision::Allow)
    }

    /// The command's words, the file, or the variable's name, with `…` for what is unknown.
    pub fn words(&self) -> impl ExactSizeIterator<Item = String> + use<'v, 'p> {
        self.texts(self.record.words.of(&self.memory.sheet.words))
    }

    /// The same words, on the verdict's sheet.
    #[cfg(feature = "session")]
    pub(crate) fn values(&self) -> &'v [Value] {
        self.record.words.of(&self.memory.sheet.words)
    }

    /// Whether every word is fully known.
    pub fn is_literal(&self) -> bool {
        self.record.words.of(&self.memory.sheet.words).iter().all(|word| word.is_literal())
    }

    /// The files that it is known to write, as absolute paths where the folder is known.
    pub fn files_written(&self) -> impl ExactSizeIterator<Item = String> + use<'v, 'p> {
        self.texts(self.record.written.of(&self.memory.record.written))
    }

    /// The program that runs this segment, if it is not the script itself.
    pub fn launcher(&self) -> Option<String> {
        self.record.launcher.map(|value| self.text(value))
    }

    /// Every rule that bears on it, strictest first.
    pub fn findings(&self) -> Vec<Finding<'p>> {
        let mut hits = self.record.hits.of(&self.memory.record.hits).to_vec();
        let rank = |hit: &Hit| match hit.kind {
            HitKind::Literal => 0,
            HitKind::Respelled | HitKind::Path | HitKind::Mendable(_) => 1,
            HitKind::Possible | HitKind::Strictest => 2,
            HitKind::Missed(_) => 3,
        };
        hits.sort_by_key(|hit| (hit.layer, hit.rule.index(), rank(hit)));
        hits.dedup_by_key(|hit| (hit.layer, hit.rule));
        let mut findings: Vec<_> = hits.iter().filter_map(|hit| self.finding(hit)).collect();
        findings.sort_by_key(|finding| {
            let is_miss = matches!(finding.bearing, Bearing::Missed(..));
            (is_miss, std::cmp::Reverse((finding.decision, finding.rule.decision())))
        });
        findings
    }

    fn finding(&self, hit: &Hit) -> Option<Finding<'p>> {
        let rule = self.layers.get(hit.layer as usize)?.rule(hit.rule);
        let cause = hit.cause.map(|value| self.text(value));
        let (bearing, decision) = match hit.kind {
            HitKind::Literal => (Bearing::Literal, rule.decision()),
            HitKind::Respelled => (Bearing::Respelled(cause), rule.decision()),
            HitKind::Path => (Bearing::Path(cause.unwrap_or_default()), rule.decision()),
            HitKind::Mendable(_) => (Bearing::Path(cause.unwrap_or_default()), Decision::Prompt),
            HitKind::Possible | HitKind::Strictest => (Bearing::Possible(cause), Decision::Prompt),
            HitKind::Missed(shortfall) => (Bearing::Missed(shortfall, cause), Decision::Unmatched),
        };
        Some(Finding { rule, layer: hit.layer as usize, bearing, decision })
    }

    fn text(&self, value: Value) -> String {
        let text = value.word(&self.memory.sheet.text).display();
        if self.record.location.source == SourceId::SCRIPT {
            text
        } else {
            self.without_secrets(&text)
        }
    }

    fn texts(&self, values: &'v [Value]) -> impl ExactSizeIterator<Item = String> + use<'v, 'p> {
        let segment = *self;
        values.iter().map(move |&value| segment.text(value))
    }
}

impl fmt::Debug for Segment<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?} {:?}", self.decision(), self.kind(), self.words().collect::<Vec<_>>())
    }
}
