//! YAML and TOML as one kind of tree, whose values know their lines.

use std::{collections::HashMap, path::Path, rc::Rc};

use execgate_runtime::Flaw;
use saphyr_parser::{Event, Parser};
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use super::{Lines, MAX_DEPTH, Reader};

/// Cheap to clone, so that aliases of aliases cost nothing.
#[derive(Clone)]
pub(super) struct Node {
    pub line: u32,
    value: Rc<Value>,
    depth: usize,
}

enum Value {
    Text(String),
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

impl Node {
    fn new(line: u32, value: Value) -> Self {
        let depth = match &value {
            Value::Text(_) => None,
            Value::List(items) => items.iter().map(|it| it.depth + 1).max(),
            Value::Map(entries) => entries.iter().map(|(_, it)| it.depth + 1).max(),
        };
        Self { line, value: Rc::new(value), depth: depth.unwrap_or(0) }
    }

    pub fn text(&self) -> Option<&str> {
        if let Value::Text(text) = &*self.value { Some(text) } else { None }
    }

    /// Anything but a list is its own one item.
    pub fn items(&self) -> &[Node] {
        if let Value::List(items) = &*self.value { items } else { std::slice::from_ref(self) }
    }

    pub fn entries(&self) -> &[(String, Node)] {
        if let Value::Map(entries) = &*self.value { entries } else { &[] }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entries().iter().find(|(own, _)| own == key).map(|(_, value)| value)
    }

    pub fn text_of(&self, key: &str) -> Option<&str> {
        self.get(key)?.text()
    }

    pub fn items_of(&self, key: &str) -> &[Node] {
        self.get(key).map_or(&[], Node::items)
    }

    pub fn entries_of(&self, key: &str) -> &[(String, Node)] {
        self.get(key).map_or(&[], Node::entries)
    }
}

pub(super) fn yaml(reader: &mut Reader<'_>, file: &Path, text: &str) -> Option<Node> {
    // Each list or map that is open, with its line, its anchor and its items so far.
    let mut open: Vec<(u32, usize, Vec<Node>)> = Vec::new();
    let mut anchors = HashMap::<usize, Node>::new();
    for event in Parser::new_from_str(text) {
        let (event, line) = match event {
            Ok((event, span)) => (event, span.start.line() as u32),
            Err(error) => return reader.fail(file, error.marker().line() as u32, Flaw::Tasks),
        };
        let (anchor, node) = match event {
            Event::Scalar(text, _, anchor, _) => {
                (anchor, Node::new(line, Value::Text(text.into_owned())))
            }
            Event::Alias(anchor) => (
                0,
                anchors.get(&anchor).cloned().or_else(|| reader.fail(file, line, Flaw::Tasks))?,
            ),
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                open.push((line, anchor, Vec::new()));
                continue;
            }
            Event::SequenceEnd => open
                .pop()
                .map(|(line, anchor, items)| (anchor, Node::new(line, Value::List(items))))?,
            Event::MappingEnd => {
                let (line, anchor, items) = open.pop()?;
                (anchor, Node::new(line, Value::Map(entries(reader, &items))))
            }
            _ => continue,
        };
        if node.depth.max(open.len()) > MAX_DEPTH {
            return reader.fail(file, line, Flaw::TooDeep);
        }
        anchors.insert(anchor, node.clone());
        match open.last_mut() {
            Some((_, _, items)) => items.push(node),
            None => return Some(node),
        }
    }
    None
}

/// A map's own keys come before those that `<<` brings in.
fn entries(reader: &mut Reader<'_>, items: &[Node]) -> Vec<(String, Node)> {
    let pairs = items
        .as_chunks()
        .0
        .iter()
        .filter_map(|[key, value]| Some((key.text()?.to_owned(), value.clone())));
    let (merged, mut own): (Vec<_>, Vec<_>) = pairs.partition(|(key, _)| key == "<<");
    for other in merged.iter().flat_map(|(_, value)| value.items()) {
        if reader.spend(64 * other.entries().len()) {
            own.extend_from_slice(other.entries());
        }
    }
    own
}

pub(super) fn toml(reader: &mut Reader<'_>, file: &Path, text: &str) -> Option<Node> {
    let lines = Lines::of(text);
    match DeTable::parse(text) {
        Ok(table) => Some(Node::new(1, from_table(table.get_ref(), &lines))),
        Err(error) => {
            reader.fail(file, lines.at(error.span().unwrap_or_default().start), Flaw::Tasks)
        }
    }
}

fn from_table(table: &DeTable<'_>, lines: &Lines) -> Value {
    Value::Map(
        table
            .iter()
            .map(|(key, value)| (key.get_ref().to_string(), from_toml(value, lines)))
            .collect(),
    )
}

fn from_toml(value: &Spanned<DeValue<'_>>, lines: &Lines) -> Node {
    let converted = match value.get_ref() {
        DeValue::Table(table) => from_table(table, lines),
        DeValue::Array(items) => {
            Value::List(items.iter().map(|item| from_toml(item, lines)).collect())
        }
        DeValue::String(text) => Value::Text(text.to_string()),
        DeValue::Integer(number) => Value::Text(number.to_string()),
        DeValue::Float(number) => Value::Text(number.to_string()),
        DeValue::Boolean(value) => Value::Text(value.to_string()),
        DeValue::Datetime(time) => Value::Text(time.to_string()),
    };
    Node::new(lines.at(value.span().start), converted)
}
