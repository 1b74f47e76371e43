//! References to variables.

use execgate_runtime::disk::Variable;

use super::{Definition, Make, Setter, functions::substitute};
use crate::shell::{self, GAP};

/// The position of the first of `wanted` that is outside all brackets.
pub(super) fn find_outside(text: &str, wanted: &[u8]) -> Option<usize> {
    let (bytes, mut at) = (text.as_bytes(), 0);
    while let Some(byte) = bytes.get(at) {
        match (byte, bytes.get(at + 1)) {
            (b'$', Some(b'(' | b'{')) => at += 1 + closing(&text[at + 1..])?,
            (b'(', _) if wanted == b"," => at += closing(&text[at..])?,
            (b'$', Some(b'$')) => at += 1,
            _ if wanted.contains(byte) => return Some(at),
            _ => {}
        }
        at += 1;
    }
    None
}

/// The position of the bracket that closes the one which `text` starts with.
fn closing(text: &str) -> Option<usize> {
    let (open, close) = if text.starts_with('(') { (b'(', b')') } else { (b'{', b'}') };
    let mut depth = 0;
    text.bytes().position(|byte| {
        depth += i32::from(byte == open) - i32::from(byte == close);
        depth == 0
    })
}

impl Make<'_, '_> {
    pub(super) fn expand(&mut self, text: &str) -> String {
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once('$') {
            expanded += before;
            let (inside, len) = match after.chars().next() {
                Some('(' | '{') => {
                    closing(after).map_or(("", after.len()), |end| (&after[1..end], end + 1))
                }
                next => (&after[..next.map_or(0, char::len_utf8)], next.map_or(0, char::len_utf8)),
            };
            let value = if after.starts_with('$') {
                "$".to_owned()
            } else {
                self.nested(|make| make.reference(inside))
            };
            if !self.reader.spend(value.len() + len) {
                return String::new();
            }
            expanded += &value;
            rest = &after[len..];
        }
        expanded + rest
    }

    fn reference(&mut self, inside: &str) -> String {
        if let Some(value) = inside
            .split_once([' ', '\t', '\n'])
            .and_then(|(name, rest)| self.function(name, rest.trim_start()))
        {
            return value;
        }
        let name = self.expand(inside);
        match name.split_once(':').and_then(|(name, rest)| Some((name, rest.split_once('=')?))) {
            Some((name, (from, to))) if from.contains('%') => {
                substitute(from, to, &self.value(name))
            }
            Some((name, (from, to))) => {
                substitute(&format!("%{from}"), &format!("%{to}"), &self.value(name))
            }
            None => self.value(&name),
        }
    }

    pub(super) fn value(&mut self, name: &str) -> String {
        if let [automatic @ (b'@' | b'<' | b'^' | b'*' | b'?' | b'+'), part @ (b'D' | b'F')] =
            *name.as_bytes()
        {
            let automatic = automatic as char;
            return self.expand(&if part == b'D' {
                format!("$(patsubst %/,%,$(dir ${automatic}))")
            } else {
                format!("$(notdir ${automatic})")
            });
        }
        match self.definition(name) {
            Some(Definition { text, is_recursive: true, .. }) => self.expand(&text),
            other => other.map(|it| it.text.to_string()).unwrap_or_default(),
        }
    }

    pub(super) fn definition(&mut self, name: &str) -> Option<Definition> {
        self.reader.spend(self.locals.len());
        let local =
            self.locals.iter().rev().find(|(own, _)| own == name).map(|(_, definition)| definition);
        let own = local.or(self.variables.get(name));
        if name == "SHELL" || own.is_some_and(|it| it.setter > Setter::Default) {
            return own.cloned();
        }
        // In a recipe it keeps its name, which may be that of a secret.
        let is_named =
            !self.target.is_empty() && name.bytes().all(|it| it.is_ascii_uppercase() || it == b'_');
        let unknown = || if is_named { format!("${{{name}}}{GAP}") } else { shell::gap() };
        let text = match self.reader.scene.variable(name) {
            _ if name.contains(GAP) => shell::gap(),
            Variable::Known(value) => value,
            // A shell finds these as make does, and the judge knows what they are.
            Variable::Unknown if matches!(name, "HOME" | "PWD" | "TMPDIR") => {
                format!("${{{name}}}")
            }
            Variable::Unknown => unknown(),
            Variable::Unset if name == "HOME" => "${HOME}".to_owned(),
            Variable::Unset
                if self.has_unread && own.is_none() && !name.starts_with('.') && name.len() > 1 =>
            {
                unknown()
            }
            Variable::Unset => return own.cloned(),
        };
        Some(Definition { text: text.into(), is_recursive: false, setter: Setter::Environment })
    }

    /// Runs `step` while `values` hide any variables of their names.
    pub(super) fn with_locals<T>(
        &mut self,
        values: impl IntoIterator<Item = (String, String)>,
        step: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let len = self.locals.len();
        let local = |(name, text): (String, String)| {
            (name, Definition { text: text.into(), is_recursive: false, setter: Setter::Override })
        };
        self.locals.extend(values.into_iter().map(local));
        let result = step(self);
        self.locals.truncate(len);
        result
    }
}
