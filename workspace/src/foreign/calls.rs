//! Calls, and the commands that do what the declared ones do.

use execgate_runtime::disk::{Language, Meaning};
use tree_sitter::Node;

use super::{
    Reader,
    grammar::{self, Kind},
    strings::formatted,
    value::{STAR, Shape, Value},
    walk::{children, environment_variable, field, line, module_name, plain_name, source},
};
use crate::shell::{self, GAP};

/// A call whose arguments have their values.
struct Call<'c> {
    name: &'c str,
    line: u32,
    arguments: Vec<Value>,
    /// Its keyword arguments, and the objects among the others.
    options: Vec<Value>,
}

impl Call<'_> {
    fn option(&self, names: &[&str]) -> Option<&Value> {
        names.iter().find_map(|name| self.options.iter().find_map(|options| options.get(name)))
    }

    fn argument(&self, position: usize) -> Value {
        let by_name = || {
            self.option(&["args", "cmd", "command", "file", "path", "src"])
                .filter(|_| position == 0)
        };
        self.arguments.get(position).or_else(by_name).cloned().unwrap_or_default()
    }
}

impl Reader<'_> {
    pub(super) fn call(&mut self, node: Node<'_>, text: &str) -> Value {
        let (callee, language) =
            (field(node, &["function", "constructor", "method", "name"]), self.code.language);
        let is_member = callee.is_some_and(|it| grammar::kind(it.kind(), language) == Kind::Member);
        let holder = callee.filter(|_| is_member).unwrap_or(node);
        let receiver = field(holder, &["object", "receiver", "invocant", "scope"])
            .map(|it| self.value_of(it, text));
        let last =
            if is_member { field(holder, &["attribute", "property", "name"]) } else { callee };
        let last = plain_name(last.map_or("", |it| source(it, text)), language);
        let target = match (&receiver, callee) {
            (Some(Value { shape: Shape::Name(own), .. }), _) => {
                self.named(&format!("{own}.{last}"))
            }
            (None, Some(callee))
                if callee.named_child_count() > 0
                    && grammar::kind(callee.kind(), language) != Kind::Name =>
            {
                self.value_of(callee, text)
            }
            (None, _) if language == Language::Python || language == Language::JavaScript => {
                self.variable(&last)
            }
            (None, _) => self.named(&last),
            (Some(_), _) => Value::default(),
        };
        let (full, method) =
            (if let Shape::Name(name) = &target.shape { &**name } else { "" }, format!(".{last}"));
        let is_method = !self.meanings.contains_key(full) && receiver.is_some();
        let name = if is_method { &method } else { full };
        let mut call = Call {
            name,
            line: line(node),
            arguments: Vec::from_iter(receiver.clone().filter(|_| is_method)),
            options: Vec::new(),
        };
        for argument in argument_nodes(node, callee) {
            match grammar::kind(argument.kind(), language) {
                // A function that is handed to a list's method gets its items.
                Kind::Function if let Some(list) = &receiver => {
                    self.body(argument, list.any_item(), text)
                }
                _ => match self.value_of(argument, text) {
                    value @ Value { shape: Shape::Map(_), .. } => call.options.push(value),
                    // Perl flattens its lists of arguments.
                    value if language == Language::Perl => {
                        call.arguments.extend_from_slice(value.items())
                    }
                    value => call.arguments.push(value),
                },
            }
        }
        if language == Language::Perl && call.arguments.is_empty() {
            call.arguments.push(self.variable("_"));
        }
        let (outer, meaning) = (self.folder.clone(), self.meanings.get(name).copied());
        let value = match meaning {
            Some(meaning) => self.declared(meaning, &call),
            None => self.undeclared(&last, receiver.as_ref(), &call),
        };
        if let Some(block) = field(node, &["block"]) {
            self.body(
                block,
                if meaning.is_some() { &value } else { receiver.as_ref().unwrap_or(&value) }
                    .any_item(),
                text,
            );
            self.folder = outer;
        }
        value
    }

    pub(super) fn call_on_topic(&mut self, node: Node<'_>, text: &str) -> Value {
        let arguments = vec![self.variable("_")];
        self.declared(
            Meaning::Delete,
            &Call { name: source(node, text), line: line(node), arguments, options: Vec::new() },
        )
    }

    /// What is the same in most languages, and so in no prelude.
    fn undeclared(&mut self, name: &str, receiver: Option<&Value>, call: &Call<'_>) -> Value {
        match (name, receiver, &call.arguments[..]) {
            ("require" | "import" | "__import__" | "import_module", _, [.., module])
                if let Some(module) = module.as_text() =>
            {
                self.named(&module_name(module))
            }
            ("include", None, [Value { shape: Shape::Name(module), .. }])
                if self.opened.len() < 16 =>
            {
                self.opened.push(module.to_string());
                Value::default()
            }
            ("join", Some(_), [a, b]) if matches!(a.shape, Shape::List(_)) => {
                Value::joined(a.items(), b.or_gap())
            }
            ("join", Some(_), [a, b]) => Value::joined(b.items(), a.or_gap()),
            ("format", Some(_), [template, values @ ..])
                if let Some(template) = template.as_text() =>
            {
                formatted(template, '{', values)
            }
            ("sprintf" | "format", None, [template, values @ ..])
                if let Some(template) = template.as_text() =>
            {
                formatted(template, '%', values)
            }
            _ => Value::default(),
        }
    }

    fn declared(&mut self, meaning: Meaning, call: &Call<'_>) -> Value {
        let (first, second) = (call.argument(0), call.argument(1));
        let is_wrapped =
            matches!(first.shape, Shape::Parameter) && meaning.acts() && meaning < Meaning::Open
                || matches!(
                    (&first.shape, meaning),
                    (Shape::Parameter, Meaning::Delete | Meaning::DeleteTree)
                );
        if let Some(function) =
            self.function.clone().filter(|_| is_wrapped && call.option(&["cwd"]).is_none())
        {
            self.meanings.entry(function).or_insert(if meaning == Meaning::Command {
                Meaning::Script
            } else {
                meaning
            });
        }
        let wildcard = |value: &Value| Value::text(&value.or_gap().replace('*', &STAR.to_string()));
        match meaning {
            Meaning::Script => first.choices().iter().for_each(|it| self.run(call, it)),
            Meaning::Command if call.arguments.len() == 1 => self.run(call, &first),
            Meaning::Command => self.run(call, &Value::list(call.arguments.clone())),
            Meaning::Code => {
                if let Some(code) = first.as_text() {
                    let outer = self.outer_line;
                    self.outer_line = outer.or(Some(call.line));
                    self.program(&code.replace(GAP, "_"));
                    self.outer_line = outer;
                }
            }
            Meaning::Read => self.open(call, "<", &first),
            Meaning::Write => self.open(call, ">>", &first),
            Meaning::Replace => self.open(call, ">", &first),
            Meaning::Open => self.open(
                call,
                operator(
                    call.option(&["mode", "flags"]).unwrap_or(&second).as_text().unwrap_or("r"),
                ),
                &first,
            ),
            Meaning::OpenHandle => self.open_handle(call),
            Meaning::Delete | Meaning::DeleteTree => {
                let count = if call.name.starts_with('.') { 1 } else { usize::MAX };
                let all = call
                    .arguments
                    .iter()
                    .take(count)
                    .chain(call.arguments.is_empty().then_some(&first));
                let paths = Vec::from_iter(
                    all.flat_map(Value::choices)
                        .flat_map(Value::items)
                        .filter_map(|it| self.path(it)),
                );
                if !paths.is_empty() {
                    self.add(
                        call,
                        format!(
                            "{} {}",
                            if meaning == Meaning::Delete { "rm" } else { "rm -r" },
                            paths.join(" ")
                        ),
                    );
                }
            }
            Meaning::Copy | Meaning::Move => match (self.path(&first), self.path(&second)) {
                (Some(from), Some(to)) => self.add(
                    call,
                    format!(
                        "{} {from} {to}",
                        if meaning == Meaning::Copy { "cp -r" } else { "mv" }
                    ),
                ),
                (_, Some(_)) => self.open(call, ">>", &second),
                _ => {}
            },
            Meaning::Environment if call.arguments.is_empty() => {
                return Value { shape: Shape::Unknown, shows: vec!["".into()] };
            }
            Meaning::Environment => return environment_variable(&first),
            Meaning::Print
                if call.option(&["file"]).is_none_or(|it| matches!(it.shape, Shape::Name(_))) =>
            {
                self.show(
                    &Value::default().showing(&call.arguments).showing(&call.options),
                    call.line,
                    call.name,
                )
            }
            Meaning::Print => {}
            Meaning::Folder => {
                self.folder =
                    Some(self.path(&first).map_or(shell::word("\0"), |path| self.within(&path)))
            }
            Meaning::Path => {
                return Value::path(&call.arguments, self.code.language == Language::Python);
            }
            Meaning::Parent => return first.parent(),
            Meaning::OwnFile | Meaning::OwnFolder => return self.named(call.name),
            Meaning::Same => return first.showing(&call.options),
            Meaning::Split => {
                let words = first
                    .as_text()
                    .and_then(shlex::split)
                    .map(|words| words.iter().map(|it| Value::text(it)).collect());
                return words.map(Value::list).unwrap_or_default();
            }
            Meaning::Glob if call.name.starts_with('.') => {
                return Value::path(&[first, wildcard(&second)], false);
            }
            Meaning::Glob => return wildcard(&first),
            Meaning::Names if call.name.starts_with('.') => {
                return Value::path(&[first, Value::text(&STAR.to_string())], false);
            }
            // These are names within the folder, which the code joins to it again.
            Meaning::Names if call.arguments.is_empty() || first.as_text().is_some() => {
                return Value::text(&STAR.to_string());
            }
            Meaning::Names => {}
            Meaning::Home => return Value::text("~"),
            Meaning::Here if self.folder.is_none() => return Value::text("."),
            Meaning::Here => {}
            Meaning::Map => {
                let name = if let Shape::Name(name) = &first.shape { name } else { first.or_gap() };
                if let Some(&meaning) = self.meanings.get(name).filter(|it| it.acts()) {
                    self.declared(
                        meaning,
                        &Call {
                            name,
                            line: call.line,
                            arguments: vec![second.any_item()],
                            options: Vec::new(),
                        },
                    );
                }
            }
        }
        Value::default()
    }

    /// The command that changes to `path` from where the code is.
    fn within(&self, path: &str) -> String {
        match &self.folder {
            Some(folder) if !path.starts_with(['/', '~']) && folder.len() < 4096 => {
                format!("{folder}/{path}")
            }
            _ => path.to_owned(),
        }
    }

    /// `None` unless it is known where the file is.
    fn path(&self, value: &Value) -> Option<String> {
        let is_lost =
            self.folder.as_ref().is_some_and(|folder| folder.contains(&shell::word("\0")));
        value.as_path().filter(|path| !is_lost || path.starts_with(['/', '~']))
    }

    fn add(&mut self, call: &Call<'_>, script: String) {
        let own = call
            .option(&["cwd", "chdir"])
            .map(|it| self.path(it).map_or(shell::word("\0"), |path| self.within(&path)));
        let start = own
            .or(self.folder.clone())
            .map(|folder| format!("cd {folder} || exit\n"))
            .unwrap_or_default();
        self.push(call.line, call.name.trim_start_matches('.'), Ok(start + &script));
    }

    fn run(&mut self, call: &Call<'_>, command: &Value) {
        let word = |it: &Value| {
            if it.or_gap().contains(STAR) {
                it.as_path().unwrap_or_default()
            } else {
                shell::word(it.or_gap())
            }
        };
        let script = match &command.shape {
            Shape::Text(text) => shell::script(&text.replace(STAR, "*")),
            Shape::List(words) if words.first().is_some_and(|it| it.as_text().is_some()) => {
                Vec::from_iter(words.iter().map(word)).join(" ")
            }
            _ => return,
        };
        self.add(call, script);
    }

    fn open(&mut self, call: &Call<'_>, operator: &str, file: &Value) {
        for file in file.choices() {
            // A protected name counts in whatever folder.
            let name = file
                .as_text()
                .filter(|_| operator == "<")
                .and_then(|text| text.strip_prefix(GAP)?.rsplit_once('/'));
            let Some(path) = self.path(file).or_else(|| Value::text(name?.1).as_path()) else {
                continue;
            };
            // What has been read first is only edited.
            let is_edit = operator == ">" && self.files_read.contains(&path);
            let script = match (if is_edit { ">>" } else { operator }, file.or_gap().contains(STAR))
            {
                ("<", true) => format!("cat {path}"),
                (">", true) => format!("tee {path}"),
                (">>", true) => format!("tee -a {path}"),
                (operator, _) => format!("{operator} {path}"),
            };
            self.add(call, script);
            self.files_read.extend((operator == "<").then_some(path));
        }
    }

    fn open_handle(&mut self, call: &Call<'_>) {
        let given = call.argument(1);
        let Some(text) = given.as_text().map(str::trim) else { return };
        let (mode, rest) =
            text.split_at(text.len() - text.trim_start_matches(['<', '>', '+', '|', '-']).len());
        let own = [Value::text(rest.trim_end_matches('|').trim())];
        let targets = call.arguments.get(2..).filter(|it| !it.is_empty()).unwrap_or(&own);
        match (mode, targets) {
            (_, [script]) if mode.contains('|') || rest.ends_with('|') => self.run(call, script),
            _ if mode.contains('|') => self.run(call, &Value::list(targets.to_vec())),
            (">" | "+>", [file, ..]) => self.open(call, ">", file),
            ("<" | "", [file, ..]) => self.open(call, "<", file),
            (_, [file, ..]) => self.open(call, ">>", file),
            (_, []) => {}
        }
    }

    pub(super) fn show(&mut self, value: &Value, line: u32, name: &str) {
        for variable in &value.shows {
            let argument = if variable.is_empty() {
                String::new()
            } else {
                format!(" {}", shell::word(variable))
            };
            self.push(line, name.trim_start_matches('.'), Ok(format!("printenv{argument}")));
        }
    }

    /// What a language does by its syntax, with no call.
    pub(super) fn construct(&mut self, kind: Kind, node: Node<'_>, text: &str) -> Value {
        let call = Call { name: "", line: line(node), arguments: Vec::new(), options: Vec::new() };
        let special = field(node, &["command", "filename"]);
        if kind == Kind::Backticks {
            let script = self.string(node, text);
            self.run(&call, &script);
            return Value::default();
        }
        // awk's grammar takes the `>` after a print for a comparison.
        let last = children(node)
            .last()
            .map(|it| if it.kind() == "exp_list" { children(it).last().unwrap_or(it) } else { it });
        let is_output = |it: &Node<'_>| {
            kind == Kind::Print
                && it.kind() == "binary_exp"
                && field(*it, &["operator"]).is_some_and(|it| source(it, text) == ">")
        };
        if let Some(file) = last.filter(is_output).map(|it| self.value_in(it, &["right"], text)) {
            self.open(&call, ">", &file);
        }
        let values = self.values_of(children(node).filter(|child| Some(*child) != special), text);
        let target = special.map(|it| self.value_of(it, text)).unwrap_or_default();
        let is_appended =
            special.and_then(|it| it.prev_sibling()).is_some_and(|it| it.kind() == ">>");
        match kind {
            Kind::Print => self.show(&Value::default().showing(&values), call.line, "print"),
            Kind::Pipe => self.run(&call, &target),
            _ if node.kind() == "getline_file" => self.open(&call, "<", &target),
            _ => self.open(&call, if is_appended { ">>" } else { ">" }, &target),
        }
        Value::default()
    }
}

/// The redirection that opens a file as `mode` does.
fn operator(mode: &str) -> &'static str {
    match mode {
        _ if mode.starts_with('w') || mode.starts_with("bw") => ">",
        _ if mode.contains(['a', 'x', '+']) && mode.len() < 4 => ">>",
        _ => "<",
    }
}

fn argument_nodes<'t>(call: Node<'t>, callee: Option<Node<'t>>) -> Vec<Node<'t>> {
    let own = children(call).find(|it| it.kind() == "args");
    match field(call, &["arguments"]).or(own) {
        Some(list)
            if matches!(
                list.kind(),
                "arguments" | "argument_list" | "args" | "list_expression"
            ) =>
        {
            children(list).collect()
        }
        Some(one) => vec![one],
        None if call.kind() == "func1op_call_expression" => {
            children(call).filter(|it| Some(*it) != callee).collect()
        }
        None => Vec::new(),
    }
}
