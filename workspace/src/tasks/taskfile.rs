//! The tasks of a Taskfile.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
    rc::Rc,
};

use super::{
    At, Reader,
    document::{self, Node},
    fits, folder_of, joined,
    template::{Variables, fill, unquoted},
};
use crate::shell::{self, GAP};

/// The top file, or one that is included under a namespace.
struct File {
    path: PathBuf,
    /// Empty, or with a colon at its end.
    namespace: String,
    folder: PathBuf,
    variables: Variables,
    exports: String,
}

struct Run<'r, 'a> {
    reader: &'r mut Reader<'a>,
    tasks: HashMap<String, (Rc<File>, Node)>,
    /// The variables of the command itself.
    given: Variables,
    started: HashSet<(String, Vec<(String, String)>)>,
}

pub(super) fn read(reader: &mut Reader<'_>) {
    let call = reader.call;
    let Some((path, text)) = reader.nearest_file().filter(|_| !call.is_dry) else { return };
    let dashes = call.words.iter().position(|word| word.as_deref() == Some("--"));
    let passed = dashes.map_or(&[][..], |at| &call.words[at + 1..]);
    let (mut names, mut given) = (Vec::new(), Variables::new());
    for operand in &call.operands[..call.operands.len().saturating_sub(passed.len())] {
        match operand.as_deref().map(|text| (text, text.split_once('='))) {
            Some((_, Some((name, value)))) => _ = given.insert(name.to_owned(), value.to_owned()),
            known => names.push(known.map_or(shell::gap(), |(name, _)| name.to_owned())),
        }
    }
    let folder = folder_of(&path).to_owned();
    given.insert("CLI_ARGS".to_owned(), shell::arguments(passed).trim_start().to_owned());
    given.insert("ROOT_DIR".to_owned(), folder.to_string_lossy().into_owned());
    given.insert("USER_WORKING_DIR".to_owned(), call.folder.to_string_lossy().into_owned());
    let file = File {
        path: path.clone(),
        namespace: String::new(),
        folder,
        variables: given.clone(),
        exports: String::new(),
    };
    let mut run = Run { reader, tasks: HashMap::new(), given, started: HashSet::new() };
    run.load(file, &text, 0);
    for name in if names.is_empty() { vec!["default".to_owned()] } else { names } {
        run.task(&name, Vec::new(), (&path, 1), 0);
    }
}

impl Run<'_, '_> {
    fn load(&mut self, mut file: File, text: &str, depth: usize) -> Option<()> {
        let root = document::yaml(self.reader, &file.path, text)?;
        self.reader.share(&file.path);
        file.variables.insert(
            "TASKFILE_DIR".to_owned(),
            folder_of(&file.path).to_string_lossy().into_owned(),
        );
        self.declare(&root, &file.path, &file.folder, &mut file.variables, &mut file.exports);
        file.variables.extend(self.given.clone());
        let file = Rc::new(file);
        for (name, task) in root.entries_of("tasks") {
            for name in task.items_of("aliases").iter().filter_map(Node::text).chain([&**name]) {
                self.tasks
                    .entry(format!("{}{name}", file.namespace))
                    .or_insert((file.clone(), task.clone()));
            }
        }
        for (name, include) in root.entries_of("includes") {
            self.reader.may_descend(depth).then_some(())?;
            let place = self.filled(
                include.text().or(include.text_of("taskfile")).unwrap_or_default(),
                &file.variables,
            );
            if place.contains(GAP) || place.contains("://") {
                self.reader.unknown::<()>(&file.path, include.line);
                continue;
            }
            let place = joined(folder_of(&file.path), &place);
            let found = self
                .reader
                .text(&place)
                .map(|text| (place.clone(), text))
                .or_else(|| self.reader.file_in(&place));
            let Some((path, text)) = found else { continue };
            let (mut variables, mut exports) = (file.variables.clone(), file.exports.clone());
            self.declare(include, &file.path, &file.folder, &mut variables, &mut exports);
            let folder = include.text_of("dir").map_or(file.folder.clone(), |it| {
                joined(folder_of(&file.path), &self.filled(it, &variables))
            });
            let is_flat = include.text_of("flatten") == Some("true");
            for name in include.items_of("aliases").iter().filter_map(Node::text).chain([&**name]) {
                let namespace = if is_flat {
                    file.namespace.clone()
                } else {
                    format!("{}{name}:", file.namespace)
                };
                let (path, folder, variables, exports) =
                    (path.clone(), folder.clone(), variables.clone(), exports.clone());
                self.reader.spend(text.len() + 64 * variables.len()).then_some(())?;
                self.load(File { path, namespace, folder, variables, exports }, &text, depth + 1);
            }
        }
        Some(())
    }

    /// Takes the `vars` and the `env` of `node`.
    fn declare(
        &mut self,
        node: &Node,
        file: &Path,
        folder: &Path,
        variables: &mut Variables,
        exports: &mut String,
    ) {
        for (key, is_exported) in [("vars", false), ("env", true)] {
            for (name, value) in node.entries_of(key) {
                if let Some(script) = value.text_of("sh") {
                    let script = self.filled(script, variables);
                    self.reader.add(At { file, line: value.line, name }, &script, folder);
                }
                let text = value.text().map_or(shell::gap(), |text| self.filled(text, variables));
                exports.extend(is_exported.then(|| shell::export(name, &text)));
                variables.insert(name.clone(), text);
            }
        }
    }

    fn filled(&mut self, text: &str, variables: &Variables) -> String {
        let scene = &*self.reader.scene;
        let variable = |name: &str| match (variables.get(name), scene.variable(name)) {
            (Some(value), _) => Some(value.clone()),
            (None, execgate_runtime::disk::Variable::Known(value)) => Some(value),
            (None, execgate_runtime::disk::Variable::Unset) if !BUILT_IN.contains(&name) => {
                Some(String::new())
            }
            (None, _) => None,
        };
        let term = |text: &str| match text.strip_prefix('.') {
            Some(name) if name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') => {
                variable(name)
            }
            _ => unquoted(text).map(str::to_owned),
        };
        let filled = fill(text, |expression| {
            let by_pipe = expression
                .split_once('|')
                .and_then(|(value, rest)| Some((value, rest.trim().strip_prefix("default ")?)));
            let by_call = || {
                expression
                    .strip_prefix("default ")?
                    .rsplit_once(' ')
                    .map(|(fallback, value)| (value, fallback))
            };
            match by_pipe.or_else(by_call) {
                Some((value, fallback)) => term(value.trim())
                    .and_then(|it| if it.is_empty() { term(fallback.trim()) } else { Some(it) }),
                // Whatever is between these may be run.
                None if matches!(
                    expression.split(' ').next(),
                    Some("if" | "else" | "end" | "range" | "with")
                ) =>
                {
                    Some(" ".to_owned())
                }
                None if expression == "exeExt" => Some(String::new()),
                None => term(expression),
            }
        });
        if self.reader.spend(filled.len()) { filled } else { String::new() }
    }

    fn task(
        &mut self,
        name: &str,
        passed: Vec<(String, String)>,
        (from, line): (&Path, u32),
        depth: usize,
    ) -> Option<()> {
        (self.reader.may_descend(depth) && self.started.insert((name.to_owned(), passed.clone())))
            .then_some(())?;
        if name.contains(GAP) {
            return self.reader.unknown(from, line);
        }
        let exact = self.tasks.get(name).or_else(|| self.tasks.get(&format!("{name}:default")));
        let by_pattern = || {
            self.tasks
                .iter()
                .filter(|(pattern, _)| fits(pattern, name))
                .min_by_key(|(_, (_, task))| task.line)
                .map(|(_, found)| found)
        };
        let (file, task) = exact.or_else(by_pattern)?.clone();
        let (mut variables, mut exports) = (file.variables.clone(), file.exports.clone());
        self.reader.spend(64 * variables.len() + exports.len());
        variables.extend(passed.into_iter().chain([("TASK".to_owned(), name.to_owned())]));
        let folder =
            joined(&file.folder, &self.filled(task.text_of("dir").unwrap_or("."), &variables));
        self.declare(&task, &file.path, &folder, &mut variables, &mut exports);
        let own = if task.entries().is_empty() { task.items() } else { &[] };
        let deps = task.items_of("deps").iter().map(|step| (step, true));
        let steps = ["if", "preconditions", "status", "cmd", "cmds"]
            .into_iter()
            .flat_map(|key| task.items_of(key))
            .chain(own);
        for (step, is_dependency) in deps.chain(steps.map(|step| (step, false))) {
            let step = step.get("defer").unwrap_or(step);
            let items = step.get("for").map(|all| {
                Vec::from_iter(
                    all.items().iter().map(|it| it.text().filter(|_| all.text().is_none())),
                )
            });
            for item in items.unwrap_or(vec![None]) {
                variables.insert("ITEM".to_owned(), item.map_or(shell::gap(), str::to_owned));
                if let Some(other) = step.text_of("task").or(step.text().filter(|_| is_dependency))
                {
                    let value = |(name, value): &(String, Node)| {
                        (
                            name.clone(),
                            value.text().map_or(shell::gap(), |it| self.filled(it, &variables)),
                        )
                    };
                    let passed = step.entries_of("vars").iter().map(value).collect();
                    self.declare(
                        step,
                        &file.path,
                        &folder,
                        &mut Variables::new(),
                        &mut String::new(),
                    );
                    let other = self.filled(other, &variables);
                    let other = other
                        .strip_prefix(':')
                        .map_or(format!("{}{other}", file.namespace), str::to_owned);
                    self.task(&other, passed, (&file.path, step.line), depth + 1);
                }
                let own = step.text().filter(|_| !is_dependency);
                for script in
                    ["if", "cmd", "sh"].into_iter().filter_map(|key| step.text_of(key)).chain(own)
                {
                    let script = exports.clone() + &self.filled(script, &variables);
                    self.reader.add(
                        At { file: &file.path, line: step.line, name },
                        &script,
                        &folder,
                    );
                }
            }
        }
        Some(())
    }
}

/// Task sets these by itself, to values that are not followed.
const BUILT_IN: [&str; 12] = [
    "MATCH",
    "KEY",
    "ALIAS",
    "TASK_EXE",
    "TASK_DIR",
    "TASKFILE",
    "ROOT_TASKFILE",
    "TASK_VERSION",
    "CHECKSUM",
    "TIMESTAMP",
    "EXIT_CODE",
    "CLI_ARGS_LIST",
];
