//! Making imported allows count beside `std/standard`, and telling of those that still do not.

use std::collections::BTreeSet;

use execgate_runtime::Decision;

use super::{Conversion, ImportError, list, quote};
use crate::{
    Compiled, Source,
    analysis::{certain_findings, samples},
    compile, examples,
    model::{CommandRule, Rule, Subject},
};

const NAME: &str = "imported.rules";

fn beside_standard(text: &str) -> Result<Compiled, ImportError> {
    compile(&[Source::path("std/standard"), Source::text(NAME, text)])
        .map_err(|errors| ImportError(errors.to_string()))
}

fn commands(
    compiled: &Compiled,
    is_standard: bool,
) -> impl DoubleEndedIterator<Item = (&Rule, &CommandRule)> {
    let rules = compiled.rules();
    rules.rules.iter().filter_map(move |rule| match &rule.subject {
        Subject::Command(command) if rules.files[rule.location.file].is_builtin == is_standard => {
            Some((rule, &**command))
        }
        _ => None,
    })
}

fn own_allows(compiled: &Compiled) -> impl DoubleEndedIterator<Item = (&Rule, &CommandRule)> {
    commands(compiled, false).filter(|(rule, _)| rule.decision == Decision::Allow)
}

/// The standard prompts for commands that `allow` is about, but for those that only a person may answer.
fn overruling<'c>(compiled: &'c Compiled, allow: &CommandRule) -> BTreeSet<&'c str> {
    let starts_alike = |other: &CommandRule| {
        let mut positions = allow.pattern.iter().zip(&other.pattern);
        allow.only.is_none()
            && positions.all(|(own, other)| own.iter().any(|word| other.contains(word)))
    };
    let may_lift = |rule: &Rule| rule.decision == Decision::Prompt && !rule.human_only;
    let below =
        commands(compiled, true).filter(|(rule, other)| may_lift(rule) && starts_alike(other));
    let stack = compiled.policy().clone().into();
    let met =
        samples(&allow.pattern).into_iter().flat_map(|words| certain_findings(&stack, &words));
    let met = met.map(|found| &compiled.rules().rules[found.rule.index()]);
    let met =
        met.filter(|rule| may_lift(rule) && compiled.rules().files[rule.location.file].is_builtin);
    below.map(|(rule, _)| rule).chain(met).filter_map(|rule| rule.name.as_deref()).collect()
}

impl Conversion {
    /// Adds `lifts` to each allow that a standard prompt would beat.
    pub(super) fn with_lifts(mut self) -> Result<Self, ImportError> {
        let compiled = beside_standard(&self.text)?;
        let mut last = usize::MAX;
        for (rule, command) in own_allows(&compiled).rev().filter(|(rule, _)| rule.lifts.is_empty())
        {
            let (span, names) = (rule.location.span.clone(), overruling(&compiled, command));
            let call = self
                .text
                .get(span.clone())
                .filter(|it| it.starts_with("prefix_rule(") && span.start < last);
            let Some(call) = call.filter(|_| !names.is_empty() && !command.canonical_matching)
            else {
                continue;
            };
            // On a line of its own, it cannot end up in a comment.
            let body = call[..call.len() - 1].trim_end();
            let has_comment = body.lines().last().is_some_and(|line| line.contains('#'));
            let comma = if body.ends_with(',')
                || has_comment
                    && body.rsplit('#').nth(1).is_some_and(|it| it.trim_end().ends_with(','))
            {
                ""
            } else {
                ","
            };
            let lifts = format!(
                "{}{comma} lifts = {}",
                if has_comment { "\n" } else { "" },
                list(names.into_iter().map(quote))
            );
            last = span.start;
            self.text.insert_str(span.start + body.len(), &lifts);
        }
        self.note_idle_allows()?;
        Ok(self)
    }

    fn note_idle_allows(&mut self) -> Result<(), ImportError> {
        let (compiled, Some(context)) = (beside_standard(&self.text)?, examples::context()) else {
            return Ok(());
        };
        self.text.extend((!self.text.ends_with('\n')).then_some('\n'));
        for (rule, command) in own_allows(&compiled) {
            let failures = samples(&command.pattern).into_iter().map(|mut words| {
                words.extend(command.only.is_none().then(|| "ARGUMENT".to_owned()));
                // The shell expands a leading `~`, which a rule's word does not.
                let is_plain = |word: &str| {
                    word.chars().all(|c| c.is_alphanumeric() || "~=/._-:@+,".contains(c))
                };
                let quoted = words.iter().map(|word| {
                    if is_plain(word) { Some(word.into()) } else { shlex::try_quote(word).ok() }
                });
                let verdict = compiled
                    .policy()
                    .decide(&quoted.collect::<Option<Vec<_>>>()?.join(" "), &context);
                (verdict.decision() != Decision::Allow).then(|| verdict.reason())
            });
            if let Some(reason) =
                failures.collect::<Option<Vec<_>>>().and_then(|all| all.into_iter().next())
            {
                self.omit(
                    &format!("allow {}", rule.summary()),
                    &format!("has no effect beside std/standard; {reason}"),
                );
            }
        }
        Ok(())
    }
}

/// Takes over a Codex rules file, which needs only `lifts`.
pub fn import_codex(text: &str) -> Result<Conversion, ImportError> {
    Conversion { text: text.trim_start_matches('\u{feff}').to_owned(), omissions: Vec::new() }
        .with_lifts()
}
