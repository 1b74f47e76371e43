//! A call of a named tool, with the files and commands among its arguments.

use super::{Gate, InvalidRequest, MAX_FILES, Part};
use crate::{
    Access, Context, Decision, Verdict,
    calls::{Call, texts_in},
    decide::{self, Extent},
    tables::{ArgumentRole, Key},
};

/// Longer text is no path.
const MAX_PATH_LEN: usize = 4096;

/// The path that `text` may be.
fn as_path(text: &str) -> Option<&str> {
    let path = text
        .trim()
        .strip_prefix("file://")
        .map_or(text.trim(), |rest| rest.trim_start_matches("localhost"));
    (!path.is_empty()
        && path.len() <= MAX_PATH_LEN
        && !path.contains(['\0', '\n'])
        && !path.contains("://"))
    .then_some(path)
}

impl Gate {
    /// The call's own part, and one for each argument that has a command or names a restricted file.
    pub(super) fn call(
        &self,
        call: &Call<'_>,
        context: &Context,
    ) -> Result<Vec<Part<'_>>, InvalidRequest> {
        if call.name.is_empty() || call.name.len() + call.server.map_or(0, str::len) > MAX_PATH_LEN
        {
            return Err(InvalidRequest(format!(
                "a tool's name must have 1 to {MAX_PATH_LEN} bytes."
            )));
        }
        let layers = self.stack.layers();
        let mut parts = vec![Part::Call(Verdict::new(layers, decide::call(layers, call, context)))];
        let fields = call
            .arguments
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, value)| (&name[..], value));
        let whole = (!call.arguments.is_object()).then_some(("", call.arguments));
        for (name, value) in fields.chain(whole) {
            let role = self.role_of(call, name);
            for text in texts_in(value) {
                parts.extend(
                    self.argument(&text, role, context).filter(|_| parts.len() <= MAX_FILES),
                );
            }
        }
        if parts.len() > MAX_FILES {
            return Err(InvalidRequest(format!(
                "the call names over the limit of {MAX_FILES} commands or restricted files."
            )));
        }
        Ok(parts)
    }

    fn role_of(&self, call: &Call<'_>, argument: &str) -> Option<ArgumentRole> {
        let mut found = None;
        for tables in self.stack.layers().iter().map(|layer| &layer.tables) {
            for reading in call.readings() {
                tables.follow_name(tables.root.argument_roles, reading.tool, |state, _| {
                    let roles = tables.step(state, &Key::new(argument.as_bytes()));
                    let is_declared =
                        |role: &&ArgumentRole| tables.set_contains(roles, role.name().as_bytes());
                    found = found.max(ArgumentRole::ALL.iter().rfind(is_declared).copied());
                });
            }
        }
        found
    }

    fn argument(
        &self,
        text: &str,
        role: Option<ArgumentRole>,
        context: &Context,
    ) -> Option<Part<'_>> {
        let layers = self.stack.layers();
        let restricted = |access, extent| {
            let verdict = Verdict::new(
                layers,
                decide::file(layers, as_path(text)?.as_ref(), access, extent, context),
            );
            verdict.decision().restricts().then_some(verdict)
        };
        let edit = |access| {
            Some(Part::Edit {
                verdict: restricted(access, Extent::Whole)?,
                is_secret: false,
                is_arrival: false,
            })
        };
        match role {
            Some(ArgumentRole::Command) => Some(Part::Command(self.stack.decide(text, context))),
            Some(ArgumentRole::List) => restricted(Access::List, Extent::Itself).map(Part::List),
            Some(ArgumentRole::Read) => restricted(Access::Read, Extent::Itself).map(Part::Read),
            Some(ArgumentRole::Write) => edit(Access::Write),
            Some(ArgumentRole::Replace) => edit(Access::Replace),
            Some(ArgumentRole::Delete) => edit(Access::Delete),
            Some(ArgumentRole::Text) => None,
            // Most places may not be written unasked, so only a ban says anything about a mere word.
            None => {
                let banned = || {
                    restricted(Access::Write, Extent::Itself)
                        .filter(|it| it.decision() == Decision::Forbidden)
                };
                let verdict = restricted(Access::Read, Extent::Itself).or_else(banned)?;
                let reason = format!("an argument may name a protected file. {}", verdict.reason());
                Some(Part::Other { decision: Decision::Prompt, human_only: true, reason })
            }
        }
    }
}
