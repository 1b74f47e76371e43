//! The narrowest allows that would let something run.

use crate::{
    Bearing, Context, Decision, Segment, SegmentKind, Verdict, explain::quoted, printable,
};

/// What one allow has to say.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "session", derive(serde::Serialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields are the rules' parameters")]
pub enum Exception {
    /// A `prefix_rule` for exactly these words.
    Command { words: Vec<String>, targets: Vec<String>, lifts: Vec<String> },
    /// A `path_rule` for one absolute path.
    File { path: String, writes: bool, lifts: Vec<String> },
    /// A `call_rule`.
    Call { server: Option<String>, tool: String, lifts: Vec<String> },
}

impl Context {
    /// A copy whose verdicts' [exceptions](Verdict::exceptions) hold only for what each command acts on now.
    pub fn noting_targets(&self) -> Self {
        let mut context = self.clone();
        context.notes_targets = true;
        context
    }
}

impl Verdict<'_> {
    /// What its commands are known to act on, if its context [notes that](Context::noting_targets).
    pub fn targets(&self) -> impl Iterator<Item = &str> {
        self.record().targets.iter().flat_map(|(_, targets)| targets).flatten().map(String::as_str)
    }

    /// What would make this an allow. The error says why no rule of the user's can.
    pub fn exceptions(&self) -> Result<Vec<Exception>, String> {
        let mut exceptions = Vec::new();
        for (position, segment) in
            self.segments().enumerate().filter(|(_, it)| it.decision() != Decision::Allow)
        {
            let targets = self.record().targets.iter().rfind(|(own, _)| *own == position);
            let exception =
                exception(&segment, targets.map_or(Some(&[]), |(_, all)| all.as_deref())).map_err(
                    |cause| {
                        let text = quoted(self.source().get(segment.span()).unwrap_or_default());
                        printable(&format!("{text}{} {cause}", segment.way())).into_owned()
                    },
                )?;
            exceptions.push(exception);
        }
        exceptions.dedup();
        Ok(exceptions)
    }
}

/// `targets` is `None` if the command has some that are not known.
fn exception(segment: &Segment<'_, '_>, targets: Option<&[String]>) -> Result<Exception, String> {
    if segment.decision() == Decision::Forbidden {
        return Err("is forbidden".to_owned());
    } else if segment.writes_protected()
        || segment.reads_private()
        || segment.empties_input().is_some()
    {
        return Err(segment.reason().unwrap_or_default());
    } else if !segment.is_literal() {
        return Err(
            "has a word that is only known when it runs; write a rule with a pattern for it"
                .to_owned(),
        );
    }
    let (mut lifts, mut path) = (Vec::new(), None);
    for finding in segment
        .findings()
        .into_iter()
        .filter(|it| it.decision.restricts() && !it.rule.is_fallback())
    {
        let rule = finding.rule;
        match rule.name().filter(|_| rule.is_liftable()) {
            Some(name) => lifts.push(name.to_owned()),
            None if rule.name().is_none() && rule.decision() == Decision::Prompt => {
                return Err(format!(
                    "meets the prompt rule {}, which has no `name` to lift",
                    rule.place()
                ));
            }
            None => {
                return Err(format!(
                    "meets the {} rule {}, which cannot be lifted",
                    rule.decision(),
                    rule.place()
                ));
            }
        }
        if let Bearing::Path(own) = finding.bearing {
            path = Some(own);
        }
    }
    lifts.sort();
    lifts.dedup();
    let words = Vec::from_iter(segment.words());
    match (segment.kind(), path.or(segment.files_written().next())) {
        (SegmentKind::Command, _) if lifts.is_empty() => {
            Ok(Exception::Command { words, targets: Vec::new(), lifts })
        }
        (SegmentKind::Command, _) => {
            let targets = targets
                .ok_or("acts on a target that is not known here, so its rule would hold for any")?;
            Ok(Exception::Command { words, targets: targets.to_vec(), lifts })
        }
        (SegmentKind::Call, _) => {
            let title = words.concat();
            let (server, tool) = title
                .split_once('/')
                .map_or((None, &*title), |(server, tool)| (Some(server.to_owned()), tool));
            Ok(Exception::Call { server, tool: tool.to_owned(), lifts })
        }
        (kind @ (SegmentKind::Read | SegmentKind::Write), Some(path)) if path.starts_with('/') => {
            Ok(Exception::File { path, writes: kind == SegmentKind::Write, lifts })
        }
        (SegmentKind::Variable, _) => {
            Err("turns on a variable; see `variables` in the manual".to_owned())
        }
        _ => Err(segment.reason().unwrap_or_default()),
    }
}
