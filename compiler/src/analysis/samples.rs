//! Commands that a rule is about, and what restricts them.

use execgate_runtime::{Bearing, Finding, Stack};

use crate::{
    examples,
    model::{Choice, Word},
};

const MAX_SAMPLES: usize = 256;

/// Word lists that `pattern` matches; none if a word of it is too intricate to make up.
pub(crate) fn samples(pattern: &[Choice]) -> Vec<Vec<String>> {
    let sample = |word: &Word| match word {
        Word::Literal(text) => Some(text.clone()),
        Word::Glob(glob) if !glob.contains(['[', '{', '\\']) => Some(glob.replace(['*', '?'], "x")),
        Word::Operand => Some("x".to_owned()),
        Word::Glob(_) | Word::Regex(_) => None,
    };
    let plain = Vec::from_iter(
        pattern
            .iter()
            .map(|choice| Choice::from_iter(choice.iter().filter_map(sample).map(Word::Literal))),
    );
    let lists = super::expansions(&plain, MAX_SAMPLES).unwrap_or_default();
    lists.into_iter().map(|words| words.into_iter().map(str::to_owned).collect()).collect()
}

/// The rules for commands that certainly restrict `argv`.
pub(crate) fn certain_findings<'p, S: AsRef<str>>(
    stack: &'p Stack,
    argv: &[S],
) -> Vec<Finding<'p>> {
    let Some(context) = examples::context() else { return Vec::new() };
    let is_certain = |finding: &Finding<'_>| {
        finding.decision.restricts()
            && matches!(finding.bearing, Bearing::Literal | Bearing::Respelled(_))
    };
    stack
        .decide_argv(argv, &context)
        .segments()
        .flat_map(|segment| segment.findings())
        .filter(is_certain)
        .collect()
}
