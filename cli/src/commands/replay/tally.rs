//! Counting what a policy makes of many commands.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use execgate_compiler::{analysis::Programs, evaluate};
use execgate_runtime::{Context, Decision, Policy, Segment, SegmentKind, Stack};
use serde::Serialize;

use execgate_runtime::{Profile, Rule, session::Command};

/// A rule that would have helped fewer commands is not worth suggesting.
const MIN_SUGGESTION_COUNT: usize = 2;

#[derive(Serialize)]
pub struct Report<'p> {
    pub commands: usize,
    pub decisions: BTreeMap<&'static str, usize>,
    pub most_asked: Vec<Asked>,
    pub suggestions: Vec<Suggestion>,
    pub unused_rules: Vec<Rule<'p>>,
    pub skipped_lines: usize,
    #[serde(skip)]
    pub first_skipped: Option<String>,
}

#[derive(Serialize)]
pub struct Asked {
    pub command: String,
    pub decision: &'static str,
    pub count: usize,
    pub example: String,
}

#[derive(Serialize)]
pub struct Suggestion {
    pub pattern: Vec<String>,
    pub count: usize,
}

pub struct Tally<'p> {
    stack: &'p Stack,
    programs: Programs,
    /// What it restricts is never suggested.
    standard: Policy,
    decisions: BTreeMap<&'static str, usize>,
    asked: HashMap<(String, Decision), (usize, String)>,
    /// How many commands each pattern would allow; `None` once one of them looks harmful.
    suggestions: HashMap<Vec<String>, Option<usize>>,
    used: Vec<Vec<bool>>,
    skipped: (usize, Option<String>),
}

impl<'p> Tally<'p> {
    pub fn new(stack: &'p Stack) -> anyhow::Result<Self> {
        Ok(Self {
            stack,
            programs: Programs::new(&evaluate(&[])?),
            standard: Policy::builtin(Profile::Standard)?,
            decisions: Decision::ALL.iter().map(|decision| (decision.name(), 0)).collect(),
            asked: HashMap::new(),
            suggestions: HashMap::new(),
            used: stack.layers().iter().map(|layer| vec![false; layer.rules().len()]).collect(),
            skipped: (0, None),
        })
    }

    pub fn commands(&self) -> usize {
        self.decisions.values().sum()
    }

    pub fn skip(&mut self, reason: impl FnOnce() -> String) {
        self.skipped.0 += 1;
        self.skipped.1.get_or_insert_with(reason);
    }

    pub fn add(&mut self, command: &Command, context: &Context) {
        let verdict = command.decide(self.stack, context);
        *self.decisions.entry(verdict.decision().name()).or_default() += 1;
        let (source, mut patterns, mut counted) =
            (verdict.source(), BTreeSet::new(), BTreeSet::new());
        for segment in verdict.segments() {
            let findings = segment.findings();
            for finding in findings.iter().filter(|finding| finding.decision != Decision::Unmatched)
            {
                self.used[finding.layer]
                    .get_mut(finding.rule.index())
                    .into_iter()
                    .for_each(|used| *used = true);
            }
            if segment.decision() == Decision::Allow {
                continue;
            }
            let words: Vec<String> = segment.words().collect();
            let words: Vec<&str> = words.iter().map(String::as_str).collect();
            let pattern =
                self.programs.suggest(&words).filter(|_| segment.kind() == SegmentKind::Command);
            let key = (
                name(&segment, pattern.as_deref().unwrap_or(&words[..words.len().min(1)])),
                segment.decision(),
            );
            if segment.decision() != Decision::Forbidden && counted.insert(key.clone()) {
                let example =
                    || source.get(segment.span()).unwrap_or_default().chars().take(200).collect();
                self.asked.entry(key).or_insert_with(|| (0, example())).0 += 1;
            }
            // Where an allow nearly applied, its author has drawn the line already.
            let pattern = pattern
                .filter(|_| findings.is_empty())
                .map(|words| words.into_iter().map(str::to_owned).collect::<Vec<_>>());
            if let Some(pattern) =
                pattern.as_ref().filter(|_| self.looks_harmful(&segment, &words, context))
            {
                self.suggestions.insert(pattern.clone(), None);
            }
            patterns.insert(pattern);
        }
        if let (1, Some(Some(pattern))) = (patterns.len(), patterns.pop_first()) {
            self.suggestions
                .entry(pattern)
                .or_insert(Some(0))
                .iter_mut()
                .for_each(|count| *count += 1);
        }
    }

    fn looks_harmful(&self, segment: &Segment<'_, '_>, words: &[&str], context: &Context) -> bool {
        segment.files_written().len() > 0
            || self.standard.decide_argv(words, context).decision().restricts()
    }

    /// Whether the standard policy restricts the pattern with some arguments, for a reason other than secrets in them.
    fn may_be_harmful(&self, pattern: &[String]) -> bool {
        let (Ok(start), Ok(context)) =
            (shlex::try_join(pattern.iter().map(String::as_str)), Context::new("/workspace"))
        else {
            return true;
        };
        let verdict = self.standard.decide(&format!("{start} \"$@\""), &context.without_symlinks());
        verdict.segments().any(|segment| {
            segment
                .findings()
                .iter()
                .any(|finding| finding.decision.restricts() && !finding.rule.guards_secrets())
        })
    }

    pub fn report(mut self, top: usize) -> Report<'p> {
        let asked = self.asked.drain().map(|((command, decision), (count, example))| Asked {
            command,
            decision: decision.name(),
            count,
            example,
        });
        let mut most_asked: Vec<_> = asked.collect();
        most_asked.sort_by(|a, b| {
            (b.count, &a.command, a.decision).cmp(&(a.count, &b.command, b.decision))
        });
        most_asked.truncate(top);
        let suggestions = self.suggestions.iter().filter_map(|(pattern, count)| {
            Some(Suggestion { pattern: pattern.clone(), count: (*count)? })
        });
        let mut suggestions: Vec<_> = suggestions
            .filter(|suggestion| {
                suggestion.count >= MIN_SUGGESTION_COUNT
                    && !self.may_be_harmful(&suggestion.pattern)
            })
            .collect();
        // Where a program has subcommands, its bare name would allow them all.
        let longer: BTreeSet<_> = self
            .suggestions
            .keys()
            .filter(|words| words.len() > 1)
            .map(|words| &words[0])
            .collect();
        suggestions.retain(|suggestion| {
            suggestion.pattern.len() > 1 || !longer.contains(&suggestion.pattern[0])
        });
        suggestions.sort_by(|a, b| (b.count, &a.pattern).cmp(&(a.count, &b.pattern)));
        suggestions.truncate(top);
        let rules = self
            .stack
            .layers()
            .iter()
            .zip(&self.used)
            .flat_map(|(layer, used)| layer.rules().zip(used));
        Report {
            commands: self.commands(),
            unused_rules: rules
                .filter(|(rule, used)| !**used && rule.tool().is_none())
                .map(|(rule, _)| rule)
                .collect(),
            decisions: self.decisions,
            most_asked,
            suggestions,
            skipped_lines: self.skipped.0,
            first_skipped: self.skipped.1,
        }
    }
}

/// What to count a segment under.
fn name(segment: &Segment<'_, '_>, words: &[&str]) -> String {
    match segment.kind() {
        SegmentKind::Command => words.join(" "),
        SegmentKind::Variable => format!("the variable {}", words.concat()),
        SegmentKind::Write => "a redirection into a file".to_owned(),
        SegmentKind::Read => "a redirection from a file".to_owned(),
        _ => "unreadable code".to_owned(),
    }
}
