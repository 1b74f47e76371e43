//! The scripts of `package.json`, as npm, pnpm, yarn and bun run them.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use execgate_runtime::{
    Flaw,
    disk::{Argument, Filter, Product, TaskManner},
};
use serde_json::{Value, value::RawValue};

use super::{At, Lines, Reader, fits, folder_of, joined, members};
use crate::shell;

const MANAGERS: [&str; 4] = ["npm:", "pnpm:", "yarn:", "bun:"];

pub(super) struct Package {
    pub file: PathBuf,
    /// Each with its line.
    scripts: BTreeMap<String, (u32, String)>,
    /// The few other keys that matter.
    pub settings: BTreeMap<String, Value>,
}

impl Package {
    pub fn parse(reader: &mut Reader<'_>, (file, text): (PathBuf, String)) -> Option<Self> {
        let keys = match serde_json::from_str::<BTreeMap<String, &RawValue>>(&text) {
            Ok(keys) => keys,
            Err(error) => return reader.fail(&file, error.line().max(1) as u32, Flaw::Tasks),
        };
        let (lines, mut scripts) = (Lines::of(&text), BTreeMap::new());
        let line = |raw: &RawValue| {
            lines.at(raw.get().as_ptr().addr().saturating_sub(text.as_ptr().addr()))
        };
        if let Some(all) = keys.get("scripts").filter(|raw| raw.get().starts_with('{')) {
            let Ok(all) = serde_json::from_str::<BTreeMap<String, &RawValue>>(all.get()) else {
                return reader.fail(&file, line(all), Flaw::Tasks);
            };
            for (name, raw) in all.into_iter().filter(|(_, raw)| raw.get().starts_with('"')) {
                let script = serde_json::from_str(raw.get())
                    .ok()
                    .or_else(|| reader.fail(&file, line(raw), Flaw::Tasks))?;
                scripts.insert(name, (line(raw), script));
            }
        }
        let wanted = [
            "name",
            "version",
            "config",
            "workspaces",
            "wireit",
            "main",
            "module",
            "types",
            "typings",
            "files",
        ];
        let settings = wanted.iter().filter_map(|&key| {
            Some((key.to_owned(), serde_json::from_str(keys.get(key)?.get()).ok()?))
        });
        Some(Self { settings: settings.collect(), file, scripts })
    }

    pub fn folder(&self) -> &Path {
        folder_of(&self.file)
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.settings.get(key)?.as_str()
    }

    /// The files and folders at its top that it publishes.
    fn products(&self) -> impl Iterator<Item = Product> {
        let files = self
            .settings
            .get("files")
            .and_then(Value::as_array)
            .into_iter()
            .flatten()
            .filter_map(Value::as_str);
        let paths = ["main", "module", "types", "typings"]
            .into_iter()
            .filter_map(|key| self.text(key))
            .chain(files);
        let tops = paths.filter_map(|path| path.split('/').find(|name| !matches!(*name, "" | ".")));
        tops.filter(|top| *top != ".." && !top.contains(['*', '!']))
            .map(|top| Product::Published(joined(self.folder(), top)))
    }

    /// Sets those of the runner's own variables that `script` uses.
    fn exports(&self, name: &str, script: &str) -> String {
        if !script.contains("npm_") {
            return String::new();
        }
        let config = self.settings.get("config").and_then(Value::as_object).into_iter().flatten();
        let config = config.filter_map(|(key, value)| {
            Some((format!("npm_package_config_{key}"), value.as_str()?))
        });
        let own = ["name", "version"]
            .into_iter()
            .filter_map(|key| Some((format!("npm_package_{key}"), self.text(key)?)));
        let fixed = [("npm_execpath".to_owned(), "npm"), ("npm_lifecycle_event".to_owned(), name)];
        let used = config
            .take(256)
            .chain(own)
            .chain(fixed)
            .filter(|(variable, _)| script.contains(variable));
        used.map(|(variable, value)| shell::export(&variable, value)).collect()
    }

    /// What wireit runs for the script `name`.
    fn wired(&self, name: &str) -> Option<String> {
        let task = self.settings.get("wireit")?.get(name)?;
        let needed = task.get("dependencies").and_then(Value::as_array).into_iter().flatten();
        let runs = needed.filter_map(|it| it.get("script").unwrap_or(it).as_str()).map(|other| {
            let (folder, script) =
                other.split_once(':').filter(|_| other.starts_with('.')).unwrap_or((".", other));
            format!("npm --prefix {} run {}; ", shell::word(folder), shell::word(script))
        });
        Some(String::from_iter(runs) + task.get("command").and_then(Value::as_str).unwrap_or(":"))
    }

    /// With the scripts before and after it. Tells whether there is one of that name.
    fn run(&self, reader: &mut Reader<'_>, name: &str, arguments: &[Argument]) -> bool {
        let is_there = self.scripts.contains_key(name);
        // An install runs these even if the script between them is missing.
        let has_hooks = (is_there || !reader.call.names.is_empty()) && !reader.has(Filter::NoHooks);
        for own in [format!("pre{name}"), name.to_owned(), format!("post{name}")] {
            if let Some((line, script)) =
                self.scripts.get(&own).filter(|_| has_hooks || own == name)
            {
                let arguments =
                    if own == name { shell::arguments(arguments) } else { String::new() };
                let script =
                    &self.wired(&own).filter(|_| script == "wireit").unwrap_or(script.clone());
                let script = format!("{}{script}{arguments}", self.exports(&own, script));
                reader.add(
                    At { file: &self.file, line: *line, name: &own },
                    &script,
                    self.folder(),
                );
            }
        }
        is_there
    }
}

pub(super) fn read(reader: &mut Reader<'_>) {
    let call = reader.call;
    let skipped = usize::from(call.manner.has(TaskManner::MEMBER_FIRST));
    let [operands, words] =
        [&call.operands, &call.words].map(|all| all.get(skipped..).unwrap_or_default());
    // `yarn workspace a run build`
    let has_verb = skipped > 0 && words.first().is_some_and(|word| word.as_deref() == Some("run"));
    let words = &words[usize::from(has_verb)..];
    let is_install = call.manner.has(TaskManner::WHEN_BARE) && operands.is_empty();
    let is_named =
        !call.names.is_empty() && (is_install || !call.manner.has(TaskManner::WHEN_BARE));
    let takes_name = call.names.is_empty() || call.manner.has(TaskManner::OR_PROGRAM);
    if is_install && reader.has(Filter::NoHooks)
        || !is_named && (!takes_name || operands.is_empty())
    {
        return;
    }
    let here = reader.nearest_file().and_then(|found| Package::parse(reader, found));
    let packages = here.map(|here| members::chosen(reader, here, is_install)).unwrap_or_default();
    let after_name = |words: &'_ [Argument]| match words {
        [Some(dashes), rest @ ..] if dashes == "--" => rest.to_vec(),
        _ => words.to_vec(),
    };
    let mut is_found = is_named;
    for package in &packages {
        reader.tasks.products.extend(package.products());
        if is_named {
            let arguments = if is_install { Vec::new() } else { after_name(words) };
            call.names.iter().for_each(|name| _ = package.run(reader, name, &arguments));
        } else if call.manner.has(TaskManner::SEVERAL) {
            operands.iter().for_each(|operand| run_matching(reader, package, operand));
        } else if let [Some(name), rest @ ..] = words {
            match name.len() > 2 && name.starts_with('/') && name.ends_with('/') {
                true => run_by_regex(reader, package, &name[1..name.len() - 1]),
                false => is_found |= package.run(reader, name, &after_name(rest)),
            }
        } else {
            reader.unknown::<()>(&package.file, 1);
        }
    }
    if let (false, true, [Some(name), ..]) =
        (is_found, call.manner.has(TaskManner::OR_PROGRAM), words)
    {
        run_program(reader, name, words, &packages);
    }
}

/// An operand is a pattern for names, and any arguments after a space.
fn run_matching(reader: &mut Reader<'_>, package: &Package, operand: &Argument) {
    let Some(words) = operand.as_deref().map(|text| shlex::split(text).unwrap_or_default()) else {
        return reader.unknown(&package.file, 1).unwrap_or(());
    };
    let Some((pattern, arguments)) = words.split_first() else { return };
    let pattern = MANAGERS.iter().find_map(|it| pattern.strip_prefix(it)).unwrap_or(pattern);
    let arguments = Vec::from_iter(arguments.iter().filter(|it| *it != "--").cloned().map(Some));
    // `a#build` names the task of one member.
    for name in package
        .scripts
        .keys()
        .filter(|name| fits(pattern.rsplit('#').next().unwrap_or(pattern), name))
    {
        package.run(reader, name, &arguments);
    }
}

fn run_by_regex(reader: &mut Reader<'_>, package: &Package, pattern: &str) {
    let regex = regex::Regex::new(pattern).ok();
    for name in
        package.scripts.keys().filter(|name| regex.as_ref().is_none_or(|it| it.is_match(name)))
    {
        package.run(reader, name, &[]);
    }
}

fn run_program(reader: &mut Reader<'_>, name: &str, words: &[Argument], packages: &[Package]) {
    let is_module = [".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"]
        .iter()
        .any(|it| name.ends_with(it));
    let runner = if is_module {
        "node"
    } else if name.ends_with(".sh") {
        "bash"
    } else {
        ""
    };
    let is_moved = reader.has(Filter::Member) || reader.call.manner.has(TaskManner::MEMBER_FIRST);
    let folders = Vec::from_iter(packages.iter().filter(|_| is_moved).map(Package::folder));
    for folder in if folders.is_empty() { vec![&*reader.call.folder] } else { folders } {
        reader.add(
            At { file: Path::new(""), line: 1, name: "" },
            (runner.to_owned() + &shell::arguments(words)).trim_start(),
            folder,
        );
    }
}
