//! From [`Rules`] to the runtime's tables.

mod commands;
mod items;
mod paths;
mod patterns;
mod programs;
mod restrictions;
mod trie;

use std::{collections::BTreeMap, rc::Rc};

use execgate_runtime::{
    Access, Decision, Policy,
    tables::{
        Accept, Conditions, Entry, Host, Id, List, Pattern, Record, Root, RuleRecord, RuleTraits,
        State, TableWriter, Text,
    },
};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use patterns::check_pattern;

use crate::{
    Release,
    diagnostic::Problem,
    limits::{MAX_ARTIFACT_BYTES, MAX_BUILD_STEPS},
    model::{Location, Rule, Rules, Subject, Word},
    sign::seal_payload,
};
use trie::{Label, Purpose, Sequence, Step};

/// A policy, with what its examples need.
pub(crate) struct Built {
    pub policy: Policy,
    /// For each rule, its entry in the word-for-word trie.
    pub accepts: Vec<Accept>,
    pub patterns: FxHashMap<Word, Id<Pattern>>,
}

/// Builds the policy. `None` only after adding to `problems`.
pub(crate) fn build(rules: &Rules, problems: &mut Vec<Problem>) -> Option<Built> {
    let mut builder = Builder::new(rules, problems);
    let (root, accepts) = builder.root();
    if builder.is_exhausted() {
        let message = format!(
            "the automaton is over the size limit of {} MiB or {MAX_BUILD_STEPS} steps",
            MAX_ARTIFACT_BYTES >> 20
        );
        let help = "many rules whose alternatives overlap at the same positions multiply; merge or split them";
        let location = builder.current.clone();
        problems.push(Problem::new(location, message).help(help));
        return None;
    }
    let Builder { out, patterns, .. } = builder;
    let mut payload = Vec::new();
    out.finish(root, &mut payload);
    let policy = Policy::load_unsigned(seal_payload(&payload, Release::default()));
    let policy = policy
        .map_err(|error| {
            problems.push(Problem::new(None, format!("the compiled policy does not load: {error}")))
        })
        .ok()?;
    Some(Built { policy, accepts, patterns })
}

struct Builder<'a> {
    rules: &'a Rules,
    problems: &'a mut Vec<Problem>,
    out: TableWriter,
    /// The rule being worked on, for errors.
    current: Option<Location>,
    steps: usize,
    texts: FxHashMap<Box<[u8]>, Text>,
    strings: FxHashMap<&'a str, Id<Text>>,
    patterns: FxHashMap<Word, Id<Pattern>>,
    sets: FxHashMap<Step, Id<State>>,
    /// The state that every word of every set leads to.
    member: Id<State>,
}

impl<'a> Builder<'a> {
    fn new(rules: &'a Rules, problems: &'a mut Vec<Problem>) -> Self {
        let mut out = TableWriter::default();
        let member = out.push(State::default());
        let (texts, strings, patterns, sets) = Default::default();
        Self {
            rules,
            problems,
            out,
            current: None,
            steps: 0,
            texts,
            strings,
            patterns,
            sets,
            member,
        }
    }

    fn is_exhausted(&self) -> bool {
        self.steps > MAX_BUILD_STEPS || self.out.size() > MAX_ARTIFACT_BYTES
    }

    fn root(&mut self) -> (Root, Vec<Accept>) {
        let rules = self.rules;
        let programs = self.merge_programs();
        let mut root = Root { programs: self.write_programs(&programs), ..Root::default() };
        let mut commands = commands::Tries::default();
        let (mut network, mut secrets, mut accepts) = (Vec::new(), Vec::new(), Vec::new());
        for rule in &rules.rules {
            if self.is_exhausted() {
                return (root, accepts);
            }
            self.current = Some(rule.location.clone());
            let mut accept = Accept { rule: self.rule_record(rule), conditions: Id::NONE };
            match &rule.subject {
                Subject::Command(command) => {
                    accept = self.add_command(command, accept.rule, &programs, &mut commands)
                }
                Subject::Network(host, _) => network
                    .push(Sequence::new(vec![Rc::from([Label::Word(self.text(host))])], accept)),
                Subject::Secrets(names) => {
                    secrets.push(Sequence::new(vec![self.step(names)], accept))
                }
                Subject::Paths(_) => {}
            }
            root.restricts |=
                rule.decision.restricts() && !matches!(rule.subject, Subject::Network(..));
            accepts.push(accept);
        }
        root.literal = self.trie(&commands.literal, Purpose::Literal);
        root.folded = self.trie(&commands.folded, Purpose::Literal);
        root.restrictions = self.trie(&commands.restrictions, Purpose::Restrictions);
        root.folded_restrictions = self.trie(&commands.folded_restrictions, Purpose::Restrictions);
        root.network = self.trie(&network, Purpose::Literal);
        root.secret_variables = self.trie(&secrets, Purpose::Literal);
        root.reads = self.path_roots(Access::Read, &accepts);
        root.writes = self.path_roots(Access::Write, &accepts);
        root.harmless_variables = self.set_of(&rules.harmless_variables);
        root.harmful_variables = self.set_of(&rules.harmful_variables);
        let directories: Vec<_> =
            rules.system_directories.iter().cloned().map(Word::Literal).collect();
        root.system_directories = self.set_of(&directories);
        let hosts = self.hosts();
        root.hosts = self.out.dict(hosts);
        (root, accepts)
    }

    fn rule_record(&mut self, rule: &'a Rule) -> Id<RuleRecord> {
        let effect = match &rule.subject {
            Subject::Command(command) => command.effect,
            _ => None,
        };
        let record = RuleRecord {
            summary: self.out.text(rule.summary().as_bytes()),
            justification: rule
                .justification
                .as_ref()
                .map(|text| self.string(text))
                .unwrap_or_default(),
            file: self.string(&self.rules.files[rule.location.file].name),
            line: rule.location.line,
            decision: rule.decision,
            effect: effect.unwrap_or_default(),
            protocol: if let Subject::Network(_, protocol) = rule.subject {
                protocol
            } else {
                Default::default()
            },
            traits: RuleTraits::HUMAN_ONLY.when(rule.human_only)
                | RuleTraits::EFFECT_DECLARED.when(effect.is_some()),
        };
        self.out.push(record)
    }

    fn hosts(&mut self) -> Vec<Entry<Host>> {
        let mut lists: BTreeMap<&str, (&[String], Vec<&String>)> = BTreeMap::new();
        for host in &self.rules.hosts {
            let (last, common) =
                lists.entry(&host.name).or_insert_with(|| (&[], host.paths.iter().collect()));
            *last = &host.paths;
            let listed: FxHashSet<_> = host.paths.iter().collect();
            common.retain(|path| listed.contains(path));
        }
        let entry = |(name, (last, common)): (&str, (&[String], Vec<&String>))| {
            let host = Host { last: self.text_list(last), common: self.text_list(common) };
            Entry { word: self.text(name), value: self.out.push(host) }
        };
        lists.into_iter().map(entry).collect()
    }

    /// Stores each distinct word once.
    fn text(&mut self, text: impl AsRef<[u8]>) -> Text {
        let bytes = text.as_ref();
        if let Some(&text) = self.texts.get(bytes) {
            return text;
        }
        let text = self.out.text(bytes);
        self.texts.insert(bytes.into(), text);
        text
    }

    fn text_list(&mut self, texts: impl IntoIterator<Item: AsRef<[u8]>>) -> List<Text> {
        let texts: Vec<_> = texts.into_iter().map(|text| self.text(text)).collect();
        self.out.list(texts)
    }

    fn string(&mut self, text: &'a str) -> Id<Text> {
        *self.strings.entry(text).or_insert_with(|| {
            let text = self.out.text(text.as_bytes());
            self.out.push(text)
        })
    }

    /// Conditions that ask for nothing.
    fn no_conditions() -> Conditions {
        Conditions { max_operands: u32::MAX, ..Conditions::default() }
    }

    /// How strict a rule is, for choosing the one to name.
    fn strictness(&self, id: Id<RuleRecord>) -> (bool, Decision, bool) {
        let rule = self.out.get(id);
        (id.is_some(), rule.decision, rule.traits.has(RuleTraits::HUMAN_ONLY))
    }

    fn push_unless_empty<T: Record + PartialEq>(&mut self, record: T) -> Id<T> {
        if record == T::default() { Id::NONE } else { self.out.push(record) }
    }
}
