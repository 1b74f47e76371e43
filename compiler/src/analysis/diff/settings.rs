//! Comparing everything but command rules: paths, hosts, variables and the prelude.

use std::collections::{BTreeMap, BTreeSet};

use execgate_runtime::{
    Decision, Protocol,
    build::tables::{
        Habits, Host, Id, PathRoots, Root, RuleRecord, RuleTraits, State, Syntax, Tables,
    },
};

use super::{
    Change, Comparer, Direction, Lead, Outcome,
    meaning::{Label, edges, set},
    script,
};

/// An artifact can describe more paths, or subcommands, than could ever be listed.
const MAX_VISITS: usize = 1_000_000;

/// The runtime looks at fewer of a target's sources than this.
const MAX_SOURCES: usize = 1024;

/// An anchor and components; `None` is `**`.
type Glob = (&'static str, Vec<Option<Label>>);

/// One glob of a path rule, with the rule's strictness and exceptions.
type PathMeaning = (Glob, (Decision, bool), BTreeSet<Glob>, States);

/// The bits of the states that a path rule holds for.
type States = u32;

impl Comparer<'_> {
    pub(super) fn settings(&mut self) {
        self.paths("<", |root| root.reads);
        self.paths(">", |root| root.writes);
        self.paths("ls", |root| root.lists);
        self.paths(">|", |root| root.replaces);
        self.paths("rm", |root| root.deletes);
        self.sets(
            "disposable folder",
            false,
            |tables| set(tables, tables.root.disposable),
            |_| Vec::new(),
        );
        self.sets(
            "variable with a command",
            true,
            |tables| set(tables, tables.root.command_variables),
            |_| Vec::new(),
        );
        let [old, new] = self.tables().map(|tables| {
            BTreeSet::from_iter(tables.iter(tables.root.tool_directories).map(|it| tables.str(it)))
        });
        for folder in old.symmetric_difference(&new) {
            let (subject, direction) = (
                format!("the tool directory `{folder}`"),
                Direction::of(new.contains(folder), false),
            );
            self.follow(Lead { subject, direction, scripts: Vec::new() });
        }
        self.sets("call in code", true, meanings, |_| Vec::new());
        self.network();
        self.variables();
        self.program_paths();
        self.syntaxes();
        let [old, new] = self.tables().map(|tables| tables.root.restricts);
        if old != new {
            self.follow(Lead {
                subject: "unreadable code".to_owned(),
                direction: Direction::of(new, true),
                scripts: vec!["$code".to_owned()],
            });
        }
    }

    fn paths(&mut self, operator: &str, roots: fn(&Root) -> Id<PathRoots>) {
        let [Some(old), Some(new)] =
            self.tables().map(|tables| path_meanings(tables, tables.get(roots(&tables.root))))
        else {
            self.uncompared.insert("the path rules, which are too many".to_owned(), true);
            return;
        };
        for (own, other, is_new) in [(&old, &new, false), (&new, &old, true)] {
            for (glob, strictness, exceptions, states) in own.difference(other) {
                let restricts = strictness.0.restricts();
                let same_glob = || other.iter().filter(|(other, ..)| other == glob);
                if same_glob().any(|(_, other, fewer, more)| {
                    other.0.restricts() == restricts
                        && other >= strictness
                        && fewer.is_subset(exceptions)
                        && states & more == *states
                }) {
                    continue;
                }
                let globs = [glob]
                    .into_iter()
                    .chain(exceptions)
                    .chain(same_glob().flat_map(|(_, _, exceptions, _)| exceptions));
                let scripts: Vec<_> = globs
                    .flat_map(samples)
                    .map(|path| format!("{operator} {}", script(&[path])))
                    .collect();
                let subject = format!(
                    "the {} {} path rule for `{}`",
                    if is_new { "new" } else { "old" },
                    strictness.0,
                    scripts[0]
                );
                self.follow(Lead { subject, direction: Direction::of(is_new, restricts), scripts });
            }
        }
    }

    /// There are few hosts and protocols, so every one is tried.
    fn network(&mut self) {
        let hosts: BTreeSet<_> =
            self.tables().into_iter().flat_map(|tables| set(tables, tables.root.network)).collect();
        for host in hosts.into_iter().map(|label| label.sample) {
            let mut last = None;
            for &protocol in Protocol::ALL {
                let [old, new] = self.policies.map(|policy| {
                    let (decision, rule) = policy.decide_network(&host, protocol);
                    Outcome {
                        decision,
                        human_only: decision == Decision::Prompt
                            && rule.is_some_and(|rule| rule.human_only()),
                        effect: None,
                    }
                });
                if old != new && last.replace((old, new)) != Some((old, new)) {
                    let witness = format!("{protocol}://{host}");
                    self.changes.insert(
                        witness.clone(),
                        Change { witness, outside_workspace: false, old, new },
                    );
                }
            }
        }
    }

    fn variables(&mut self) {
        self.sets(
            "harmless variable",
            false,
            |tables| set(tables, tables.root.harmless_variables),
            |name| vec![format!("export {name}=1")],
        );
        self.sets(
            "harmful variable",
            true,
            |tables| set(tables, tables.root.harmful_variables),
            |name| vec![format!("{name}=1")],
        );
        self.sets(
            "harmless setting",
            false,
            |tables| {
                let names = edges(tables, tables.root.harmless_values).into_iter();
                let settings = names.flat_map(|(name, values)| {
                    set(tables, values).into_iter().map(move |value| Label {
                        sample: format!("{}={}", name.sample, value.sample),
                        ..value
                    })
                });
                settings.collect()
            },
            |setting| vec![format!("export {}", script(&[setting]))],
        );
        let strictnesses =
            [(Decision::Prompt, false), (Decision::Prompt, true), (Decision::Forbidden, false)];
        for least in strictnesses {
            let names = |tables: &Tables| {
                let is_as_strict = |&(_, state): &(Label, Id<State>)| {
                    tables
                        .iter(tables.get(state).accepts)
                        .any(|accept| strictness(tables, accept.rule) >= least)
                };
                edges(tables, tables.root.secret_variables)
                    .into_iter()
                    .filter(is_as_strict)
                    .map(|(name, _)| name)
                    .collect()
            };
            self.sets("secret variable", true, names, |name| vec![format!("value=${name}")]);
        }
    }

    /// Follows a lead for each member that only one side has.
    fn sets(
        &mut self,
        what: &str,
        restricts: bool,
        members: impl Fn(&Tables) -> BTreeSet<Label>,
        scripts: impl Fn(&str) -> Vec<String>,
    ) {
        let [old, new] = self.tables().map(members);
        for member in old.symmetric_difference(&new) {
            let direction = Direction::of(new.contains(member), restricts);
            self.follow(Lead {
                subject: format!("the {what} `{}`", member.sample),
                direction,
                scripts: scripts(&member.sample),
            });
        }
    }

    /// Which paths may stand for a program's name.
    fn program_paths(&mut self) {
        let tables = self.tables();
        let commands = |folder: &str, name: Option<&str>| -> Vec<String> {
            let programs = tables.iter().flat_map(|tables| {
                edges(tables, tables.root.literal)
                    .into_iter()
                    .map(move |(label, state)| (*tables, label.sample, state))
            });
            let named =
                programs.filter(|(_, program, _)| name.is_none_or(|name| name == program)).take(64);
            named
                .flat_map(|(tables, program, state)| {
                    allowed_words(tables, state, vec![format!("{folder}/{program}")])
                })
                .collect()
        };
        self.sets(
            "system directory",
            false,
            |tables| set(tables, tables.root.system_directories),
            |folder| commands(folder, None),
        );
        let lists = tables.map(|tables| {
            let paths = |host: Id<Host>| {
                tables
                    .iter(tables.get(host).common)
                    .map(|path| tables.str(path).to_owned())
                    .collect::<BTreeSet<_>>()
            };
            tables
                .entries(tables.root.hosts.entries)
                .map(|(name, host)| (String::from_utf8_lossy(name).into_owned(), paths(host)))
                .collect::<BTreeMap<_, _>>()
        });
        for name in lists.iter().flat_map(BTreeMap::keys).collect::<BTreeSet<_>>() {
            let [old, new] = [0, 1].map(|side| {
                let in_system = || {
                    set(tables[side], tables[side].root.system_directories)
                        .iter()
                        .map(|folder| format!("{}/{name}", folder.sample))
                        .collect()
                };
                lists[side].get(name).cloned().unwrap_or_else(in_system)
            });
            for (paths, is_new) in [(&old - &new, false), (&new - &old, true)]
                .into_iter()
                .filter(|(paths, _)| !paths.is_empty())
            {
                let scripts = paths
                    .iter()
                    .flat_map(|path| {
                        commands(path.rsplit_once('/').map_or("", |(folder, _)| folder), Some(name))
                    })
                    .collect();
                self.follow(Lead {
                    subject: format!("the paths of `{name}`"),
                    direction: Direction::of(is_new, false),
                    scripts,
                });
            }
        }
    }

    /// How programs read their arguments. A change here can move any decision either way.
    fn syntaxes(&mut self) {
        let [old, new] = self.tables().map(|tables| {
            let mut visits = 0;
            let programs = tables
                .entries(tables.root.programs.entries)
                .map(|(name, program)| (name, tables.get(program).syntax));
            programs
                .filter(|(_, syntax)| syntax.is_some())
                .map(|(name, syntax)| (name, describe(tables, syntax, 0, &mut visits)))
                .collect::<BTreeMap<_, _>>()
        });
        for name in old
            .keys()
            .chain(new.keys())
            .filter(|name| old.get(*name) != new.get(*name) || old.get(*name) == Some(&None))
        {
            let subject = format!("how `{}` reads its arguments", String::from_utf8_lossy(name));
            self.follow(Lead { subject, direction: Direction::Either, scripts: Vec::new() });
        }
    }
}

impl<'a> Comparer<'a> {
    fn tables(&self) -> [&'a Tables; 2] {
        self.policies.map(|policy| policy.tables())
    }
}

/// Each as in `python os.remove delete`.
fn meanings(tables: &Tables) -> BTreeSet<Label> {
    let mut all = BTreeSet::new();
    for (language, names) in edges(tables, tables.root.meanings) {
        for (name, meanings) in edges(tables, names) {
            all.extend(set(tables, meanings).into_iter().map(|meaning| Label {
                sample: format!("{} {} {}", language.sample, name.sample, meaning.sample),
                ..meaning
            }));
        }
    }
    all
}

fn strictness(tables: &Tables, rule: Id<RuleRecord>) -> (Decision, bool) {
    let rule = tables.get(rule);
    (rule.decision, rule.decision == Decision::Prompt && rule.traits.has(RuleTraits::HUMAN_ONLY))
}

/// A few commands that reach an allow from `state`.
fn allowed_words(tables: &Tables, state: Id<State>, words: Vec<String>) -> Vec<String> {
    let mut scripts = vec![script(&words)];
    for (label, next) in edges(tables, state)
        .into_iter()
        .take(if words.len() < 3 { 8 } else { 1 })
        .filter(|_| words.len() < 16)
    {
        scripts.extend(allowed_words(tables, next, [words.clone(), vec![label.sample]].concat()));
    }
    scripts
}

fn path_meanings(tables: &Tables, roots: PathRoots) -> Option<BTreeSet<PathMeaning>> {
    let mut rules: BTreeMap<u32, [BTreeSet<Glob>; 2]> = BTreeMap::new();
    let mut pending: Vec<(Id<State>, Glob)> = vec![
        (roots.root, ("", vec![])),
        (roots.home, ("~", vec![])),
        (roots.workspace, (".", vec![])),
        (roots.scratch, ("/tmp", vec![])),
    ];
    for _ in 0..MAX_VISITS {
        let Some((state, glob)) = pending.pop() else {
            let meanings = rules.into_iter().flat_map(|(rule, [globs, exceptions])| {
                let (rule, states) =
                    (Id::new(rule), tables.get(Id::<RuleRecord>::new(rule)).states);
                let states = if states.is_empty() { States::MAX } else { states.bits() };
                globs
                    .into_iter()
                    .map(move |glob| (glob, strictness(tables, rule), exceptions.clone(), states))
            });
            return Some(meanings.collect());
        };
        for accept in tables.iter(tables.get(state).accepts) {
            rules.entry(accept.rule.index()).or_default()
                [usize::from(tables.get(accept.conditions).cancels)]
            .insert(glob.clone());
        }
        let any_depth =
            Some(tables.get(tables.get(state).branches).any_depth).filter(|state| state.is_some());
        let steps = edges(tables, state)
            .into_iter()
            .map(|(label, next)| (Some(label), next))
            .chain(any_depth.map(|next| (None, next)));
        pending.extend(steps.map(|(step, next)| (next, (glob.0, [&glob.1[..], &[step]].concat()))));
    }
    None
}

/// Paths that fit `glob`, with `**` as no folder, one and two.
fn samples((anchor, components): &Glob) -> Vec<String> {
    let path = |depth: usize| {
        let names = components.iter().flat_map(|name| {
            name.as_ref().map_or(vec!["x"; depth], |name| vec![name.sample.as_str()])
        });
        let path = [*anchor].into_iter().chain(names).collect::<Vec<_>>().join("/");
        path.trim_prefix("./").to_owned()
    };
    let depths = if components.contains(&None) { 0..3 } else { 0..1 };
    depths
        .map(path)
        .filter(|path| !matches!(path.as_str(), "" | "." | "~") || components.is_empty())
        .collect()
}

fn describe_habits(tables: &Tables, habits: Habits) -> String {
    let Habits {
        file_names, skipped_names, discarding, harmful_settings, harmless_settings, ..
    } = habits;
    let sets = [
        file_names,
        skipped_names,
        discarding,
        harmful_settings,
        harmless_settings,
        habits.modules,
    ]
    .map(|it| set(tables, it));
    let outputs = edges(tables, habits.outputs)
        .into_iter()
        .map(|(output, arguments)| (output, set(tables, arguments)));
    let texts = tables
        .iter(habits.ignore_files)
        .chain([habits.options_variable])
        .chain(tables.iter(habits.task_names))
        .chain(tables.iter(habits.same_as))
        .map(|text| tables.text(text));
    let (mut target, mut sources) = (Vec::new(), vec![tables.get(habits.target)]);
    while let Some(source) = sources.pop().filter(|_| target.len() < MAX_SOURCES) {
        target.push((source.kind, tables.text(source.text), source.obscures, source.parts.len));
        sources.extend(tables.iter(source.parts).take(MAX_SOURCES));
    }
    format!(
        "{:?}",
        (
            (
                habits.manner,
                habits.runner,
                habits.task_manner,
                habits.language,
                habits.is_only_like,
                habits.restores
            ),
            sets,
            Vec::from_iter(outputs),
            Vec::from_iter(texts),
            target
        )
    )
}

/// Everything that a syntax says, as text; `None` if that is too much.
fn describe(tables: &Tables, id: Id<Syntax>, depth: usize, visits: &mut usize) -> Option<String> {
    *visits += 1;
    if *visits > MAX_VISITS || depth > 16 {
        return None;
    }
    let syntax = tables.get(id);
    let options = tables.entries(syntax.options.entries).map(|(name, spec)| {
        let spec = tables.get(spec);
        (
            name,
            spec.value,
            (spec.traits, spec.manner, spec.filter),
            tables.iter(spec.names).map(|name| tables.text(name)).collect::<BTreeSet<_>>(),
        )
    });
    let below = tables
        .entries(syntax.subcommands.entries)
        .map(|(name, level)| Some((name, describe(tables, level, depth + 1, visits)?)));
    let roles = (syntax.first_operand, syntax.operands, syntax.last_operand);
    let own = (
        roles,
        syntax.style,
        syntax.runs,
        syntax.own_operands,
        syntax.traits,
        set(tables, syntax.code_settings),
        describe_habits(tables, tables.get(syntax.habits)),
    );
    let mut text = format!("{own:?}{:?}", options.collect::<Vec<_>>());
    for level in below {
        let (name, inner) = level?;
        text += &format!("{name:?}({inner})");
    }
    Some(text)
}
