//! A command's options and operands, for tools that analyse rules and commands.

use super::{Buffers, HitKind, Matcher, scan::Kind};
use crate::{
    Policy, Rule,
    tables::{Key, OptionSpec},
    word::{Span, Value},
};

/// An option or an operand, by the position of its word.
#[derive(Clone, Copy, Debug)]
pub enum ReadArgument {
    /// One option; a cluster gives several.
    Option {
        /// The word that it is in.
        word: usize,
        /// `None` if it is not declared.
        spec: Option<OptionSpec>,
        /// It has been given its value.
        has_value: bool,
    },
    /// An operand or a subcommand.
    Operand(usize),
}

impl Policy {
    /// Hands `read` a matcher that has scanned all of `words`, and their program's name.
    pub(crate) fn reading<T>(
        &self,
        words: &[&str],
        read: impl FnOnce(&mut Matcher<'_>, &Key<'_>) -> T,
    ) -> T {
        let (tables, text, mut end) = (&self.tables, words.concat(), 0);
        let values = Vec::from_iter(words.iter().map(|word| {
            end += word.len();
            Value::literal(Span::new(end - word.len(), end))
        }));
        let (mut buffers, mut hits) = (Buffers::default(), Vec::new());
        let mut matcher =
            Matcher::for_reading(tables, text.as_bytes(), &values, &mut buffers, &mut hits);
        let program =
            Key::new(crate::path::basename(words.first().copied().unwrap_or_default().as_bytes()));
        matcher.begin(tables.get(tables.find(tables.root.programs, &program)).syntax);
        matcher.scan_all();
        read(&mut matcher, &program)
    }
}

/// The restrictions that certainly hold for `words` in some spelling. Unlike a decision, this tries only
/// the rules that are filed under what the words have.
pub fn respelled_restrictions<'p>(policy: &'p Policy, words: &[&str]) -> Vec<Rule<'p>> {
    policy.reading(words, |matcher, program| {
        matcher.walk_restrictions(policy.tables.root.restrictions, program, false);
        let certain = matcher.hits.iter().filter(|hit| hit.kind == HitKind::Respelled);
        certain.map(|hit| policy.rule(hit.rule)).collect()
    })
}

/// Reads the arguments in `words` as `policy` would in a decision.
pub fn read_arguments(policy: &Policy, words: &[&str]) -> Vec<ReadArgument> {
    let (tables, all) = (
        &policy.tables,
        policy.reading(words, |matcher, _| matcher.buffers.scan.arguments.clone()),
    );
    let arguments = all.iter().filter(|argument| argument.kind != Kind::Value);
    Vec::from_iter(arguments.map(|argument| match argument.kind {
        Kind::Option => ReadArgument::Option {
            word: argument.word as usize,
            spec: argument.spec.is_some().then(|| tables.get(argument.spec)),
            has_value: argument.value.is_some(),
        },
        _ => ReadArgument::Operand(argument.word as usize),
    }))
}
