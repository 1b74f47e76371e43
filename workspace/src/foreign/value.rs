//! What is known of an expression.

use std::{path::Path, rc::Rc};

use crate::shell::{self, GAP};

/// A longer text, or list, is taken to be unknown.
const MAX_TEXT_LEN: usize = 1 << 16;
const MAX_ITEMS: usize = 256;

/// Stands in a text for a wildcard's `*`, as opposed to a star in a name.
pub(super) const STAR: char = '\u{1}';

#[derive(Clone, Default)]
pub(super) enum Shape {
    #[default]
    Unknown,
    /// It may have gaps.
    Text(Rc<str>),
    List(Rc<[Value]>),
    /// Any one of these.
    OneOf(Rc<[Value]>),
    Map(Rc<[(String, Value)]>),
    /// A module, a function or a global, with dots between its parts.
    Name(Rc<str>),
    /// The first parameter of the function that is being defined.
    Parameter,
}

#[derive(Clone, Default)]
pub(super) struct Value {
    pub shape: Shape,
    /// The variables that showing it would show. An empty name stands for all.
    pub shows: Vec<Rc<str>>,
}

impl From<Shape> for Value {
    fn from(shape: Shape) -> Self {
        Self { shape, shows: Vec::new() }
    }
}

impl Value {
    pub fn text(text: &str) -> Self {
        if text.len() <= MAX_TEXT_LEN { Shape::Text(text.into()) } else { Shape::Unknown }.into()
    }

    pub fn list(items: Vec<Value>) -> Self {
        // Lists of lists are kept flat, so that none nests deeper than the code does.
        let flat = Vec::from_iter(
            items.iter().flat_map(Value::items).take(MAX_ITEMS + 1).map(Value::flattened),
        );
        Self::from(if flat.len() <= MAX_ITEMS { Shape::List(flat.into()) } else { Shape::Unknown })
            .showing(&items)
    }

    pub fn map(entries: Vec<(String, Value)>) -> Self {
        let values = Vec::from_iter(entries.iter().map(|(_, value)| value.clone()));
        Self::from(Shape::Map(
            entries
                .into_iter()
                .take(MAX_ITEMS)
                .map(|(key, value)| (key, value.flattened()))
                .collect(),
        ))
        .showing(&values)
    }

    fn flattened(&self) -> Self {
        match self.shape {
            Shape::List(_) | Shape::Map(_) | Shape::OneOf(_) => {
                Self { shape: Shape::Unknown, shows: self.shows.clone() }
            }
            _ => self.clone(),
        }
    }

    /// The same, but showing it also shows what `others` do.
    pub fn showing(mut self, others: &[Value]) -> Self {
        for name in others.iter().flat_map(|other| &other.shows) {
            if self.shows.len() < MAX_ITEMS && !self.shows.contains(name) {
                self.shows.push(name.clone());
            }
        }
        self
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Shape::Text(text) = &self.shape { Some(text) } else { None }
    }

    /// As a part of a text.
    pub fn or_gap(&self) -> &str {
        self.as_text().unwrap_or("\0")
    }

    /// Anything but a list is its own one item.
    pub fn items(&self) -> &[Value] {
        if let Shape::List(items) = &self.shape { items } else { std::slice::from_ref(self) }
    }

    /// Each value that it may be.
    pub fn choices(&self) -> &[Value] {
        if let Shape::OneOf(items) = &self.shape { items } else { std::slice::from_ref(self) }
    }

    /// One of its items, as a loop takes them.
    pub fn any_item(&self) -> Self {
        let shape = match &self.shape {
            Shape::List(items) => Shape::OneOf(items.clone()),
            Shape::Text(text) if text.contains(STAR) => self.shape.clone(),
            _ => Shape::Unknown,
        };
        Self { shape, shows: self.shows.clone() }
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        let Shape::Map(entries) = &self.shape else { return None };
        entries.iter().find(|(own, _)| own == key).map(|(_, value)| value)
    }

    /// `parts` as one text.
    pub fn joined(parts: &[Value], separator: &str) -> Self {
        let is_known = parts.iter().any(|part| part.as_text().is_some());
        let len: usize = parts.iter().map(|part| part.or_gap().len() + separator.len()).sum();
        match is_known && len <= MAX_TEXT_LEN {
            true => Self::text(&Vec::from_iter(parts.iter().map(Value::or_gap)).join(separator)),
            false => Self::default(),
        }
        .showing(parts)
    }

    /// `parts` as one path, in which an absolute one starts afresh if `restarts`.
    pub fn path(parts: &[Value], restarts: bool) -> Self {
        let start =
            parts.iter().rposition(|part| restarts && part.or_gap().starts_with('/')).unwrap_or(0);
        if let [one] = &parts[start..] {
            one.clone()
        } else if parts.is_empty() {
            Self::text(".")
        } else {
            Self::joined(&parts[start..], "/")
        }
    }

    /// The folder that a known path is in.
    pub fn parent(&self) -> Self {
        let folder = self
            .as_text()
            .filter(|text| !text.contains(GAP) && !text.ends_with(".."))
            .and_then(|it| Path::new(it).parent()?.to_str());
        folder
            .map(|folder| Self::text(if folder.is_empty() { "." } else { folder }))
            .unwrap_or_default()
    }

    /// As a shell's word for the same file or files. `None` unless the path's start is known.
    pub fn as_path(&self) -> Option<String> {
        let text = self.as_text().filter(|text| !text.is_empty() && !text.starts_with(GAP))?;
        let (home, rest) = match text.strip_prefix('~') {
            Some("") => ("~", ""),
            Some(rest) if rest.starts_with('/') => ("~/", &rest[1..]),
            _ => (if text.starts_with('-') { "./" } else { "" }, text),
        };
        let parts = rest
            .split(STAR)
            .map(|part| if part.is_empty() { String::new() } else { shell::word(part) });
        Some(format!("{home}{}", Vec::from_iter(parts).join("*")))
    }
}
