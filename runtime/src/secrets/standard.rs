//! A detector that never knows less than the standard packs do.

use std::{borrow::Cow, path::Path, sync::LazyLock};

use super::{Detector, masking, text};
use crate::{Access, Context, Policy, Profile, Stack, decide};

/// For a stack that predates the prelude's knowledge of secrets, or protects no files of its own.
static STANDARD: LazyLock<Stack> = LazyLock::new(|| Stack::new(Policy::builtin(Profile::Standard)));

impl Default for Detector<'_> {
    /// With the built-in knowledge alone.
    fn default() -> Self {
        Self::new(&STANDARD)
    }
}

impl<'p> Detector<'p> {
    /// With what the preludes of `stack` declare.
    pub fn new(stack: &'p Stack) -> Self {
        let own = stack.layers();
        let has_knowledge = own.iter().any(|layer| layer.tables.root.secret_names.is_some());
        Self { own, further: if has_knowledge { &[] } else { STANDARD.layers() } }
    }

    /// `text` with [`MASK`](super::MASK) in place of whatever looks like a secret.
    pub fn mask(self, text: &str) -> Cow<'_, str> {
        let found = self.find(text.as_bytes(), text::Syntax::Plain);
        masking::mask(text, found.into_iter().map(|found| found.range).collect())
    }

    /// Tells whether reading a file is restricted, by the stack or by the standard packs.
    pub fn protection(self) -> impl Fn(&Path, &Context) -> bool {
        let mut rules = self.own.iter().flat_map(Policy::rules);
        let has_standard_rules =
            rules.any(|rule| rule.guards_secrets() && rule.file() == "std/secrets");
        move |file, context| {
            let restricts = |layers| {
                let extent = decide::Extent::Whole;
                decide::file(layers, file, Access::Read, extent, context).decision.restricts()
            };
            restricts(self.own) || !has_standard_rules && restricts(STANDARD.layers())
        }
    }
}
