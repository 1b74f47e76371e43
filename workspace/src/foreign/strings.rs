//! The text of string literals.

use execgate_runtime::disk::Language;
use tree_sitter::Node;

use super::{
    Reader,
    grammar::{is_string_edge, is_string_part},
    value::Value,
    walk::{children, source},
};

impl Reader<'_> {
    pub(super) fn string(&mut self, node: Node<'_>, text: &str) -> Value {
        let own = source(node, text);
        match node.kind() {
            "autoquoted_bareword" => return Value::text(own),
            "heredoc_beginning" => {
                return heredoc_after(node).map(|body| self.string(body, text)).unwrap_or_default();
            }
            _ if self.code.language == Language::Awk => {
                return Value::text(&unescaped(
                    own.get(1..own.len().saturating_sub(1)).unwrap_or_default(),
                ));
            }
            _ => {}
        }
        let start = own.split(['"', '\'']).next().unwrap_or_default();
        let is_raw = match self.code.language {
            Language::Python => start.contains(['r', 'R']),
            Language::JavaScript => false,
            _ => own.starts_with('\'') || matches!(node.kind(), "string_literal" | "nowdoc"),
        };
        let mut parts = vec![Value::text("")];
        for child in children(node).filter(|child| !is_string_edge(child.kind())) {
            self.string_part(child, text, is_raw, &mut parts);
        }
        Value::joined(&parts, "")
    }

    fn string_part(&mut self, node: Node<'_>, text: &str, is_raw: bool, parts: &mut Vec<Value>) {
        if !is_string_part(node.kind()) {
            return parts.push(self.value_of(node, text));
        }
        let plain = |from: usize, to: usize| {
            let own = text.get(from..to).unwrap_or_default();
            Value::text(&if is_raw { own.to_owned() } else { unescaped(own) })
        };
        let mut at = node.start_byte();
        for inner in children(node).filter(|inner| !is_string_part(inner.kind())) {
            parts.extend([plain(at, inner.start_byte()), self.value_of(inner, text)]);
            at = inner.end_byte();
        }
        parts.push(plain(at, node.end_byte()));
    }
}

/// In Ruby, the body comes after the statement.
fn heredoc_after(start: Node<'_>) -> Option<Node<'_>> {
    let around = std::iter::successors(Some(start), Node::parent).take(8);
    around.filter_map(|node| node.next_named_sibling()).find(|node| node.kind() == "heredoc_body")
}

fn unescaped(text: &str) -> String {
    let (mut plain, mut chars) = (String::new(), text.chars());
    while let Some(next) = chars.next() {
        let Some(escaped) = (next == '\\').then(|| chars.next()).flatten() else {
            plain.push(next);
            continue;
        };
        let mut coded = |len| {
            char::from_u32(
                u32::from_str_radix(&String::from_iter(chars.by_ref().take(len)), 16).ok()?,
            )
        };
        match escaped {
            'n' => plain.push('\n'),
            't' => plain.push('\t'),
            'x' => plain.extend(coded(2)),
            'u' => plain.extend(coded(4)),
            '\n' => {}
            '\\' | '"' | '\'' | '`' | '$' | '@' | '/' => plain.push(escaped),
            other => plain.extend(['\\', other]),
        }
    }
    plain
}

/// `template` with `values` in place of `%s` or `{}`, and a gap for each other field.
pub(super) fn formatted(template: &str, opening: char, values: &[Value]) -> Value {
    let (mut pieces, mut values) = (template.split(opening), values.iter());
    let mut parts = vec![Value::text(pieces.next().unwrap_or_default())];
    for piece in pieces {
        let ends = |c: char| if opening == '%' { c.is_ascii_alphabetic() } else { c == '}' };
        let (field, rest) = piece.split_once(ends).unwrap_or(("?", piece));
        let value = values.next().cloned().unwrap_or_default();
        parts.extend([
            if field.is_empty() { value } else { Value::default().showing(&[value]) },
            Value::text(rest),
        ]);
    }
    Value::joined(&parts, "")
}
