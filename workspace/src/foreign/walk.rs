//! Going through a tree: names, assignments, imports and operators.

use execgate_runtime::disk::{Language, Meaning};
use tree_sitter::Node;

use super::{
    MAX_DEPTH, Reader,
    grammar::{self, Kind},
    strings::formatted,
    value::{STAR, Shape, Value},
};

pub(super) fn children(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    Vec::from_iter(node.named_children(&mut node.walk()).filter(|child| child.kind() != "comment"))
        .into_iter()
}

pub(super) fn source<'t>(node: Node<'_>, text: &'t str) -> &'t str {
    text.get(node.byte_range()).unwrap_or_default()
}

/// The child in the first of these fields that has one.
pub(super) fn field<'t>(node: Node<'t>, names: &[&str]) -> Option<Node<'t>> {
    names.iter().find_map(|name| node.child_by_field_name(name))
}

pub(super) fn line(node: Node<'_>) -> u32 {
    node.start_position().row as u32 + 1
}

/// A name as the prelude writes it: without a sigil, and with dots.
pub(super) fn plain_name(text: &str, language: Language) -> String {
    let bare = if language == Language::JavaScript {
        text
    } else {
        text.trim_start_matches(['$', '@', '%', '&', '\\', ':'])
    };
    bare.trim_matches(['{', '}']).replace("::", ".")
}

impl Reader<'_> {
    pub(super) fn value_of(&mut self, node: Node<'_>, text: &str) -> Value {
        self.depth += 1;
        let may_go_on = self.spend(if self.depth > MAX_DEPTH { usize::MAX } else { 1 });
        let value = if may_go_on { self.evaluate(node, text) } else { Value::default() };
        self.depth -= 1;
        self.spend(value.or_gap().len() / 8 + value.items().len() + value.shows.len());
        value
    }

    pub(super) fn values_of<'t>(
        &mut self,
        nodes: impl Iterator<Item = Node<'t>>,
        text: &str,
    ) -> Vec<Value> {
        nodes.map(|node| self.value_of(node, text)).collect()
    }

    pub(super) fn value_in(&mut self, node: Node<'_>, fields: &[&str], text: &str) -> Value {
        field(node, fields).map(|child| self.value_of(child, text)).unwrap_or_default()
    }

    fn evaluate(&mut self, node: Node<'_>, text: &str) -> Value {
        match grammar::kind(node.kind(), self.code.language) {
            // Perl's `unlink for @files`
            Kind::Name
                if self.code.language == Language::Perl
                    && self.meanings.get(source(node, text)) == Some(&Meaning::Delete) =>
            {
                self.call_on_topic(node, text)
            }
            Kind::Name => self.variable(&plain_name(source(node, text), self.code.language)),
            Kind::Member => {
                let object = field(node, &["object", "scope"]).map(|it| self.value_of(it, text));
                let name = field(node, &["attribute", "property", "name"])
                    .map_or("", |it| source(it, text));
                object.map_or(self.named(name), |object| self.member(&object, name))
            }
            Kind::Index => match &self.values_of(children(node), text)[..] {
                [object, key, ..] => self.index(object, key),
                _ => Value::default(),
            },
            Kind::Call => self.call(node, text),
            Kind::Text => self.string(node, text),
            Kind::Number => Value::text(source(node, text)),
            Kind::Words => Value::list(
                self.string(node, text).or_gap().split_whitespace().map(Value::text).collect(),
            ),
            Kind::Wildcard => {
                Value::text(&self.string(node, text).or_gap().replace('*', &STAR.to_string()))
            }
            Kind::Concatenation => Value::joined(
                &self.values_of(
                    children(node).filter(|it| it.kind() != "concatenating_space"),
                    text,
                ),
                "",
            ),
            Kind::Operation => self.operation(node, text),
            Kind::List => Value::list(self.values_of(children(node), text)),
            Kind::Map => {
                let entries = children(node).map(|child| self.entry(child, text));
                Value::map(entries.collect())
            }
            Kind::Pair => Value::map(vec![self.entry(node, text)]),
            Kind::Assignment => self.assignment(node, text),
            Kind::Update => {
                let value = self.operation(node, text);
                field(node, &["left"])
                    .into_iter()
                    .for_each(|target| self.bind(target, &value, text));
                value
            }
            Kind::Loop => self.each_item(node, text),
            Kind::Comprehension => {
                let (loops, rest): (Vec<_>, Vec<_>) =
                    children(node).partition(|it| it.kind() == "for_in_clause");
                self.values_of(loops.into_iter(), text);
                Value::default().showing(
                    &self.values_of(rest.into_iter(), text)[..1.min(node.named_child_count())],
                )
            }
            Kind::Function => self.function(node, None, text),
            Kind::Import => self.import(node, text),
            kind @ (Kind::Backticks | Kind::Print | Kind::Pipe | Kind::Redirection) => {
                self.construct(kind, node, text)
            }
            Kind::Wrapper | Kind::Spread => {
                self.values_of(children(node), text).into_iter().next().unwrap_or_default()
            }
            Kind::Sequence => {
                children(node).map(|child| self.value_of(child, text)).last().unwrap_or_default()
            }
            Kind::Skipped => Value::default(),
            Kind::Other => {
                children(node).for_each(|child| _ = self.value_of(child, text));
                Value::default()
            }
        }
    }

    pub(super) fn variable(&self, name: &str) -> Value {
        self.variables.get(name).cloned().unwrap_or_else(|| self.named(name))
    }

    /// A global, or a name from a module that has been opened.
    pub(super) fn named(&self, name: &str) -> Value {
        let mut full = self.opened.iter().map(|module| format!("{module}.{name}"));
        let name = full.find(|full| self.meanings.contains_key(full)).unwrap_or(name.to_owned());
        let file =
            || self.code.file.and_then(|it| it.to_str()).map(Value::text).unwrap_or_default();
        match self.meanings.get(&name) {
            Some(Meaning::OwnFile) => return file(),
            Some(Meaning::OwnFolder) => return file().parent(),
            _ => {}
        }
        let shows = Vec::from_iter(
            (self.meanings.get(&name) == Some(&Meaning::Environment)).then(|| "".into()),
        );
        Value {
            shape: if name.len() < 256 { Shape::Name(name.into()) } else { Shape::Unknown },
            shows,
        }
    }

    pub(super) fn member(&self, object: &Value, name: &str) -> Value {
        match &object.shape {
            Shape::Name(_)
                if self.is_environment(object) && self.code.language == Language::JavaScript =>
            {
                self.index(object, &Value::text(name))
            }
            Shape::Name(own) => self.named(&format!("{own}.{name}")),
            Shape::Text(_) if self.meanings.get(&format!(".{name}")) == Some(&Meaning::Parent) => {
                object.parent()
            }
            _ => object.get(name).cloned().unwrap_or_default(),
        }
    }

    fn is_environment(&self, value: &Value) -> bool {
        value.shows.iter().any(|name| name.is_empty()) && value.as_text().is_none()
    }

    pub(super) fn index(&self, object: &Value, key: &Value) -> Value {
        if self.is_environment(object) {
            return environment_variable(key);
        }
        match (&object.shape, key.as_text()) {
            (Shape::Name(name), _)
                if self.meanings.get(&**name) == Some(&Meaning::Glob) || &**name == "Dir" =>
            {
                Value::text(&key.or_gap().replace('*', &STAR.to_string()))
            }
            (_, Some(name)) => self.member(object, name),
            _ => Value::default(),
        }
    }

    fn entry(&mut self, node: Node<'_>, text: &str) -> (String, Value) {
        match (field(node, &["key", "name"]), field(node, &["value"])) {
            (Some(key), Some(value)) => (
                source(key, text).trim_matches(['"', '\'', ':']).to_owned(),
                self.value_of(value, text),
            ),
            _ => (source(node, text).chars().take(64).collect(), self.value_of(node, text)),
        }
    }

    fn operation(&mut self, node: Node<'_>, text: &str) -> Value {
        // A long chain of `+` leans to the left, and is followed without going deeper.
        let mut chain = vec![node];
        while let Some(left) =
            chain.last().and_then(|it| field(*it, &["left"])).filter(|it| it.kind() == node.kind())
        {
            chain.push(left);
        }
        let mut value =
            chain.last().map(|it| self.value_in(*it, &["left"], text)).unwrap_or_default();
        for link in chain.into_iter().rev() {
            let operator = field(link, &["operator"]).map_or("", |it| source(it, text));
            let operands = [value, self.value_in(link, &["right"], text)];
            self.spend(operands[0].or_gap().len() / 8);
            value = match (
                operator.strip_suffix('=').filter(|it| it.len() == 1).unwrap_or(operator),
                &operands[0].shape,
            ) {
                ("+", Shape::List(_)) => Value::list(operands.to_vec()),
                ("+" | ".", _) => Value::joined(&operands, ""),
                ("/", _) => Value::path(&operands, true),
                ("%", Shape::Text(template)) => formatted(template, '%', operands[1].items()),
                ("or" | "||" | "??", Shape::Text(_)) => operands[0].clone(),
                ("or" | "||" | "??", _) => Value::default().showing(&operands),
                _ => Value::default(),
            };
        }
        value
    }

    fn assignment(&mut self, node: Node<'_>, text: &str) -> Value {
        let (target, given) = match field(node, &["alias"]) {
            Some(alias) => (children(alias).next(), children(node).next()),
            None => (field(node, &["left", "name"]), field(node, &["right", "value"])),
        };
        let value = match given {
            Some(given) if grammar::kind(given.kind(), self.code.language) == Kind::Function => {
                return self.function(given, target.map(|it| source(it, text)), text);
            }
            _ => given.map(|given| self.value_of(given, text)).unwrap_or_default(),
        };
        let is_plain = field(node, &["operator"]).is_none_or(|it| source(it, text) == "=");
        target.into_iter().for_each(|target| {
            self.bind(target, &if is_plain { value.clone() } else { Value::default() }, text)
        });
        value
    }

    /// Gives each name in a pattern its part of `value`.
    pub(super) fn bind(&mut self, target: Node<'_>, value: &Value, text: &str) {
        let name = plain_name(source(target, text), self.code.language);
        match (target.kind(), grammar::kind(target.kind(), self.code.language)) {
            (_, Kind::Name) => self.set(name, value.clone()),
            (_, Kind::Member | Kind::Index | Kind::Call) => {
                children(target).for_each(|child| _ = self.value_of(child, text))
            }
            ("shorthand_property_identifier_pattern", _) => {
                self.set(name.clone(), self.member(value, &name))
            }
            _ if self.depth > MAX_DEPTH => self.work_left = 0,
            (kind, _) => {
                let key = field(target, &["key"]).map(|key| self.member(value, source(key, text)));
                let is_whole = matches!(
                    kind,
                    "object_pattern"
                        | "variable_declaration"
                        | "required_parameter"
                        | "simple_parameter"
                ) && field(target, &["variables"]).is_none();
                let part = key.unwrap_or_else(|| {
                    if is_whole {
                        value.clone()
                    } else {
                        Value::default().showing(std::slice::from_ref(value))
                    }
                });
                let inner = if kind == "pair_pattern" {
                    field(target, &["value"])
                } else {
                    field(target, &["name", "pattern", "left"])
                };
                self.depth += 1;
                match inner {
                    Some(inner) => self.bind(inner, &part, text),
                    None => children(target)
                        .filter(|it| it.kind() != "type")
                        .for_each(|child| self.bind(child, &part, text)),
                }
                self.depth -= 1;
            }
        }
    }

    pub(super) fn set(&mut self, name: String, value: Value) {
        let old = self.variables.insert(name.clone(), value);
        self.hidden.push((name, old));
    }

    fn each_item(&mut self, node: Node<'_>, text: &str) -> Value {
        let own = field(node, &["left", "pattern", "variable"]);
        let (target, list) = match node.kind() {
            "foreach_statement" => (children(node).nth(1), children(node).next()),
            _ => (own, field(node, &["right", "list", "value"])),
        };
        let item = list.map(|list| {
            self.values_of(
                [list].into_iter().chain(children(list).filter(|_| list.kind() == "in")),
                text,
            )
        });
        let item = item.and_then(|mut values| values.pop()).unwrap_or_default().any_item();
        match target {
            Some(target) => self.bind(target, &item, text),
            None => self.set("_".to_owned(), item),
        }
        self.values_of(
            children(node).filter(|child| Some(*child) != target && Some(*child) != list),
            text,
        );
        Value::default()
    }

    /// `first` is what its first parameter is given.
    pub(super) fn body(&mut self, node: Node<'_>, first: Value, text: &str) {
        let (parameters, mark) = (field(node, &["parameters", "parameter"]), self.hidden.len());
        let all = parameters
            .map(|it| if it.named_child_count() == 0 { vec![it] } else { children(it).collect() });
        let mut values = [first.clone()].into_iter();
        for parameter in all.into_iter().flatten() {
            self.bind(
                parameter,
                &values
                    .next()
                    .unwrap_or_else(|| Value::default().showing(std::slice::from_ref(&first))),
                text,
            );
        }
        self.values_of(children(node).filter(|child| Some(*child) != parameters), text);
        for (name, old) in self.hidden.split_off(mark).into_iter().rev() {
            match old {
                Some(old) => self.variables.insert(name, old),
                None => self.variables.remove(&name),
            };
        }
    }

    pub(super) fn function(&mut self, node: Node<'_>, name: Option<&str>, text: &str) -> Value {
        let name = name.or(field(node, &["name"]).map(|it| source(it, text))).map(str::to_owned);
        // A function of the code's own is none of the prelude's.
        if let Some(name) = name.as_ref().filter(|_| !node.kind().starts_with("method_")) {
            self.meanings.remove(name);
            self.variables.remove(name);
        }
        let first = if name.is_some() { Shape::Parameter } else { Shape::Unknown };
        let outer = self.function.clone();
        self.function = name.or(outer.clone());
        self.body(node, first.into(), text);
        self.function = outer;
        Value::default()
    }

    fn import(&mut self, node: Node<'_>, text: &str) -> Value {
        let from = field(node, &["module_name", "source"]);
        let module = from.map(|it| module_name(source(it, text).trim_matches(['"', '\''])));
        let mut pending = Vec::from_iter(children(node).filter(|child| Some(*child) != from));
        while let Some(part) = pending.pop() {
            let name = source(field(part, &["name"]).unwrap_or(part), text);
            let (local, full) = match (part.kind(), &module) {
                ("import_clause" | "named_imports" | "namespace_import", _) => {
                    pending.extend(children(part));
                    continue;
                }
                ("wildcard_import", _) => {
                    self.opened.extend(module.clone().filter(|_| self.opened.len() < 16));
                    continue;
                }
                ("identifier", Some(module)) => (name, module.clone()),
                (_, Some(module)) => (name, format!("{module}.{name}")),
                (_, None) => (name, name.to_owned()),
            };
            self.set(
                field(part, &["alias"]).map_or(local, |alias| source(alias, text)).to_owned(),
                self.named(&full),
            );
        }
        Value::default()
    }
}

/// `node:fs/promises` is `fs.promises`.
pub(super) fn module_name(text: &str) -> String {
    text.trim_start_matches("node:").replace('/', ".")
}

/// The value of the variable that `key` names.
pub(super) fn environment_variable(key: &Value) -> Value {
    let names = key.choices().iter().filter_map(Value::as_text).filter(|name| !name.is_empty());
    let value = if key.as_text() == Some("HOME") { Value::text("~") } else { Value::default() };
    Value { shows: names.map(Into::into).collect(), ..value }.showing(std::slice::from_ref(key))
}
