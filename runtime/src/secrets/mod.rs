//! Keeping secrets out of all that execgate stores or sends.
//!
//! The prelude says what a secret looks like, and one [`Detector`] applies that: to plain text, and to
//! a command by its parsed words. [`Known`] adds the values that protected files really hold. Text is
//! always masked whole, before it is cut or escaped, since half a secret is not recognised.

#[cfg(feature = "session")]
mod command;
mod content;
mod formats;
#[cfg(feature = "session")]
mod known;
mod masking;
mod quoted;
#[cfg(feature = "session")]
mod standard;
mod text;
#[cfg(feature = "session")]
mod values;

#[cfg(feature = "session")]
pub(crate) use command::Masked;
#[cfg(feature = "session")]
pub use known::Known;
#[cfg(feature = "session")]
pub(crate) use known::protected_below;
#[cfg(feature = "session")]
pub use masking::MASK;

use crate::{
    Policy,
    tables::{Id, Root, State, Tables},
};

/// What a stack of policies knows of secrets.
#[derive(Clone, Copy, Debug)]
pub struct Detector<'p> {
    own: &'p [Policy],
    /// Stands in for layers that predate the prelude's knowledge of secrets.
    further: &'p [Policy],
}

impl<'p> Detector<'p> {
    /// With nothing but what `layers` declare.
    pub(crate) fn of(layers: &'p [Policy]) -> Self {
        Self { own: layers, further: &[] }
    }

    fn tables(self) -> impl Iterator<Item = &'p Tables> {
        self.own.iter().chain(self.further).map(|layer| &layer.tables)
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
