//! Keeping secrets out of all that execgate stores or sends.
//!
//! The prelude says what a secret looks like, and one [`Detector`] applies that: to plain text, and to
//! a command by its parsed words. [`Known`] adds the values that protected files really hold. Text is
//! always masked whole, before it is cut or escaped, since half a secret is not recognised.

mod command;
mod formats;
mod known;
mod masking;
mod quoted;
mod text;

use std::{borrow::Cow, path::Path, sync::LazyLock};

pub(crate) use command::Masked;
pub use known::Known;
pub(crate) use known::protected_below;
pub use masking::MASK;

use crate::{
    Access, Context, Policy, Profile, Stack,
    tables::{Id, Root, State, Tables},
};

/// For a stack that predates the prelude's knowledge of secrets, or protects no files of its own.
static STANDARD: LazyLock<Stack> = LazyLock::new(|| Stack::new(Policy::builtin(Profile::Standard)));

/// What a stack of policies knows of secrets.
#[derive(Clone, Copy, Debug)]
pub struct Detector<'p> {
    stack: &'p Stack,
}

impl Default for Detector<'_> {
    /// With the built-in knowledge alone.
    fn default() -> Self {
        Self::new(&STANDARD)
    }
}

impl<'p> Detector<'p> {
    /// With what the preludes of `stack` declare.
    pub fn new(stack: &'p Stack) -> Self {
        Self { stack }
    }

    /// `text` with [`MASK`] in place of whatever looks like a secret.
    pub fn mask(self, text: &str) -> Cow<'_, str> {
        let found = self.find(text.as_bytes(), text::Syntax::Plain);
        masking::mask(text, found.into_iter().map(|found| found.range).collect())
    }

    /// Tells whether reading a file is restricted, by the stack or by the standard packs.
    pub fn protection(self) -> impl Fn(&Path, &Context) -> bool {
        let mut rules = self.stack.layers().iter().flat_map(Policy::rules);
        let has_standard_rules = rules.any(|rule| rule.file() == "std/secrets");
        move |file, context| {
            let restricts = |stack: &Stack| {
                stack.decide_file(file, Access::Read, context).decision().restricts()
            };
            restricts(self.stack) || !has_standard_rules && restricts(&STANDARD)
        }
    }

    fn tables(self) -> impl Iterator<Item = &'p Tables> {
        let own = self.stack.layers();
        let has_knowledge = own.iter().any(|layer| layer.tables.root.secret_names.is_some());
        let standard = if has_knowledge { &[] } else { STANDARD.layers() };
        own.iter().chain(standard).map(|layer| &layer.tables)
    }

    fn lists(self, set: fn(&Root) -> Id<State>, word: &[u8]) -> bool {
        self.tables().any(|tables| tables.set_contains(set(&tables.root), word))
    }

    /// Whether a variable, option, header or key of this name holds a secret.
    fn names_secret(self, name: &[u8]) -> bool {
        if name.len() > text::MAX_NAME_LEN {
            return false;
        }
        let usual = text::as_variable(name);
        let is_named = self.lists(|root| root.secret_names, &usual)
            || self.lists(|root| root.secret_variables, name);
        is_named && !self.lists(|root| root.plain_names, &usual)
    }

    /// Whether `value` only stands where a secret would, as `changeme` does.
    fn is_placeholder(self, value: &[u8]) -> bool {
        value.len() <= text::MAX_NAME_LEN
            && self.lists(|root| root.placeholders, &value.to_ascii_lowercase())
    }
}
