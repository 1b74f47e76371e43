//! The tasks of mise, in its configuration and in files of their own.

use std::{
    collections::{BTreeMap, HashSet},
    path::{Path, PathBuf},
};

use execgate_runtime::disk::Argument;

use super::{
    At, Reader,
    document::{self, Node},
    expand, fits, folder_of, joined,
    template::{Variables, fill, with_interpreter},
};
use crate::shell::{self, GAP};

const TASK_FOLDERS: [&str; 5] =
    ["mise-tasks", ".mise-tasks", "mise/tasks", ".mise/tasks", ".config/mise/tasks"];

#[derive(Clone)]
struct Task {
    file: PathBuf,
    /// The folder that its configuration is for.
    root: PathBuf,
    /// `None` if the file is the task.
    settings: Option<Node>,
}

struct Run<'r, 'a> {
    reader: &'r mut Reader<'a>,
    tasks: BTreeMap<String, Task>,
    variables: Variables,
    exports: String,
    started: HashSet<(String, Vec<Argument>)>,
}

pub(super) fn read(reader: &mut Reader<'_>) {
    let call = reader.call;
    if call.is_dry {
        return;
    }
    let mut run = Run {
        reader,
        tasks: BTreeMap::new(),
        variables: Variables::new(),
        exports: String::new(),
        started: HashSet::new(),
    };
    // What is nearer comes later, and so wins.
    for root in Vec::from_iter(call.folder.ancestors()).into_iter().rev() {
        run.load(root);
    }
    for words in call.words.split(|word| word.as_deref() == Some(":::")) {
        let (name, arguments) = words
            .split_first()
            .map_or((Some("default"), &[][..]), |(name, rest)| (name.as_deref(), rest));
        let arguments =
            Vec::from_iter(arguments.iter().filter(|word| word.as_deref() != Some("--")).cloned());
        run.matching(name.unwrap_or("\0"), &arguments, 0);
    }
}

impl Run<'_, '_> {
    fn load(&mut self, root: &Path) {
        let mut places = Vec::from(TASK_FOLDERS.map(str::to_owned));
        let mut configs = Vec::new();
        for file in self.reader.call.runner.file_names().iter().rev().map(|name| root.join(name)) {
            let config =
                self.reader.text(&file).and_then(|text| document::toml(self.reader, &file, &text));
            let includes = config
                .iter()
                .filter_map(|it| it.get("task_config"))
                .flat_map(|it| it.items_of("includes"));
            places.extend(includes.filter_map(|it| Some(it.text()?.to_owned())));
            configs.extend(config.map(|config| (file, config)));
        }
        for place in places.iter().map(|place| joined(root, place)) {
            if place.is_dir() {
                self.add_files(root, &place);
            } else if let Some(tasks) =
                self.reader.text(&place).and_then(|text| document::toml(self.reader, &place, &text))
            {
                self.add_tasks(root, &place, tasks.entries());
            }
        }
        for (file, config) in configs {
            self.reader.share(&file);
            self.variables.insert("config_root".to_owned(), root.to_string_lossy().into_owned());
            for (name, value) in config.entries_of("vars") {
                self.variables.insert(format!("vars.{name}"), self.value(value));
            }
            let exports = self.exports_of(&config);
            self.exports += &exports;
            self.add_tasks(root, &file, config.entries_of("tasks"));
        }
    }

    fn add_files(&mut self, root: &Path, folder: &Path) {
        for name in expand(self.reader, folder, "**/*")
            .into_iter()
            .filter(|name| folder.join(name).is_file())
        {
            let task = Task { file: folder.join(&name), root: root.to_owned(), settings: None };
            let name = name.trim_end_matches("/_default").replace('/', ":");
            self.tasks
                .extend(name.rsplit_once('.').map(|(bare, _)| (bare.to_owned(), task.clone())));
            self.tasks.insert(name, task);
        }
    }

    fn add_tasks(&mut self, root: &Path, file: &Path, tasks: &[(String, Node)]) {
        for (name, settings) in tasks {
            for name in settings.items_of("alias").iter().filter_map(Node::text).chain([&**name]) {
                self.tasks.insert(
                    name.to_owned(),
                    Task {
                        file: file.to_owned(),
                        root: root.to_owned(),
                        settings: Some(settings.clone()),
                    },
                );
            }
        }
    }

    fn value(&self, node: &Node) -> String {
        node.text().map_or(shell::gap(), |text| self.filled(text))
    }

    fn filled(&self, text: &str) -> String {
        // Whatever is between the tags of a condition or a loop may be run.
        let mut parts = text.split("{%");
        let first = parts.next().unwrap_or_default();
        let plain = String::from_iter(
            [first]
                .into_iter()
                .chain(parts.map(|part| part.split_once("%}").map_or(part, |(_, rest)| rest))),
        );
        fill(&plain, |expression| self.variables.get(expression).cloned())
    }

    fn exports_of(&mut self, node: &Node) -> String {
        let mut exports = String::new();
        for (name, value) in node.entries_of("env").iter().filter(|(name, _)| name != "_") {
            let value = self.value(value);
            exports += &shell::export(name, &value);
            self.variables.insert(format!("env.{name}"), value);
        }
        exports
    }

    fn matching(&mut self, pattern: &str, arguments: &[Argument], depth: usize) {
        self.reader.spend(self.tasks.len());
        let pattern = pattern.replace(['?', GAP], "*");
        let chosen = Vec::from_iter(
            self.tasks
                .iter()
                .filter(|(name, _)| fits(&pattern, name))
                .map(|(name, task)| (name.clone(), task.clone())),
        );
        for (name, task) in chosen {
            if self.reader.may_descend(depth)
                && self.started.insert((name.clone(), arguments.to_vec()))
            {
                self.task(&name, &task, arguments, depth);
            }
        }
    }

    /// A task that another names, with any arguments.
    fn named(&mut self, node: &Node, depth: usize) {
        let texts = node
            .items_of("tasks")
            .iter()
            .chain(node.get("task"))
            .chain([node])
            .filter_map(Node::text);
        for words in Vec::from_iter(
            texts.filter_map(|text| shlex::split(&self.filled(text).replace(GAP, "*"))),
        ) {
            let mut words = words.into_iter().skip_while(|word| word.contains('='));
            if let Some(name) = words.next() {
                let further = node.items_of("args").iter().map(|it| it.text().map(str::to_owned));
                self.matching(&name, &Vec::from_iter(words.map(Some).chain(further)), depth + 1);
            }
        }
    }

    fn task(
        &mut self,
        name: &str,
        task: &Task,
        arguments: &[Argument],
        depth: usize,
    ) -> Option<()> {
        let settings = task.settings.clone().or_else(|| self.header(&task.file))?;
        self.variables.insert("config_root".to_owned(), task.root.to_string_lossy().into_owned());
        let exports = self.exports.clone() + &self.exports_of(&settings);
        let folder = match settings.text_of("dir") {
            Some(dir) if dir.replace(' ', "") == "{{cwd}}" => self.reader.call.folder.clone(),
            dir => joined(&task.root, &self.filled(dir.unwrap_or("."))),
        };
        settings.items_of("depends").iter().for_each(|other| self.named(other, depth));
        let steps = if settings.entries().is_empty() && task.settings.is_some() {
            settings.items()
        } else {
            settings.items_of("run")
        };
        let program = settings.text_of("file").map(|file| joined(&task.root, &self.filled(file)));
        if let Some(program) = program.or(task.settings.is_none().then(|| task.file.clone())) {
            let script = format!(
                "{exports}{}{}",
                shell::word(&program.to_string_lossy()),
                shell::arguments(arguments)
            );
            self.reader.add(At { file: &task.file, line: settings.line, name }, &script, &folder);
        }
        for (position, step) in steps.iter().enumerate() {
            let Some(script) = step.text().map(|text| with_interpreter(&self.filled(text))) else {
                self.named(step, depth);
                continue;
            };
            let arguments = if position + 1 == steps.len() {
                shell::arguments(arguments)
            } else {
                String::new()
            };
            let script = format!("{exports}{}{arguments}", script.trim_end());
            self.reader.add(At { file: &task.file, line: step.line, name }, &script, &folder);
        }
        settings.items_of("depends_post").iter().for_each(|other| self.named(other, depth));
        Some(())
    }

    /// The settings in a task's own file, on lines such as `#MISE depends=["lint"]`.
    fn header(&mut self, file: &Path) -> Option<Node> {
        let text = self.reader.text(file)?;
        let lines = text.lines().filter_map(|line| {
            let comment = line.strip_prefix('#').or(line.strip_prefix("//"))?.trim_start();
            comment.strip_prefix("MISE ").or(comment.strip_prefix("[MISE] "))
        });
        document::toml(self.reader, folder_of(file), &Vec::from_iter(lines).join("\n"))
    }
}
