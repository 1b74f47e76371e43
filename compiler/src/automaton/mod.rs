//! From [`Rules`] to the runtime's tables.

mod calls;
mod commands;
mod determinize;
mod items;
pub(crate) mod levels;
mod minimal;
mod paths;
mod patterns;
mod programs;
mod restrictions;
mod sharing;
mod trie;
mod union;

use std::{cell::Cell, collections::BTreeMap, rc::Rc};

use execgate_runtime::{
    Access, Decision, Policy, Tool,
    build::tables::{
        Accept, Conditions, Dict, Entry, FileStates, Host, Id, List, Pattern, Program, Record,
        Root, RuleRecord, RuleTraits, State, Syntax, TableWriter, Text, Union,
    },
};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

pub(crate) use patterns::check_pattern;

use crate::{
    Release,
    diagnostic::Problem,
    limits::{MAX_ARTIFACT_BYTES, MAX_BUILD_STEPS},
    model::{Location, Rule, Rules, Subject, Word},
    sign::seal_payload,
};
use trie::{Label, Purpose, Sequence, Step};

/// With more patterns for programs' names, it is not worked out which known program each fits.
const MAX_NAME_PATTERNS: usize = 64;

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

/// A word, by its place in [`Builder::words`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Symbol(u32);

type Edges = Vec<(Symbol, Id<State>)>;

struct Builder<'a> {
    rules: &'a Rules,
    problems: &'a mut Vec<Problem>,
    out: TableWriter,
    /// The rule being worked on, for errors.
    current: Option<Location>,
    steps: usize,
    /// Every word, and where it is stored once a table needs that.
    words: IndexMap<Box<[u8]>, Cell<Option<Text>>, FxBuildHasher>,
    /// The literal edges of the last state that was added, which after a trie is its root.
    last_edges: Edges,
    strings: FxHashMap<&'a str, Id<Text>>,
    patterns: FxHashMap<Word, Id<Pattern>>,
    shared: sharing::Shared,
    sets: FxHashMap<Step, Id<State>>,
    unions: FxHashMap<Vec<Id<Pattern>>, Id<Union>>,
    union_steps_left: usize,
    /// The state that every word of every set leads to.
    member: Id<State>,
}

impl<'a> Builder<'a> {
    fn new(rules: &'a Rules, problems: &'a mut Vec<Problem>) -> Self {
        let mut out = TableWriter::default();
        let member = out.push(State::default());
        let (words, last_edges, strings, patterns, sets, unions) = Default::default();
        Self {
            rules,
            problems,
            out,
            current: None,
            steps: 0,
            words,
            last_edges,
            strings,
            patterns,
            shared: Default::default(),
            sets,
            unions,
            union_steps_left: union::MAX_STEPS,
            member,
        }
    }

    fn is_exhausted(&self) -> bool {
        self.steps > MAX_BUILD_STEPS || self.out.size() > MAX_ARTIFACT_BYTES
    }

    fn root(&mut self) -> (Root, Vec<Accept>) {
        let rules = self.rules;
        let programs = levels::Level::merge(rules, self.problems);
        let (mut root, syntaxes) = (Root::default(), self.write_programs(&programs));
        let (mut commands, mut tools) = (commands::Tries::default(), commands::Tries::default());
        let (mut network, mut secrets, mut accepts) = (Vec::new(), Vec::new(), Vec::new());
        let mut calls = Vec::new();
        for rule in &rules.rules {
            if self.is_exhausted() {
                return (root, accepts);
            }
            self.current = Some(rule.location.clone());
            let mut accept = Accept { rule: self.rule_record(rule), conditions: Id::NONE };
            match &rule.subject {
                Subject::Command(command) => {
                    accept = self.add_command(command, accept.rule, &programs, &mut commands);

                    if command.is_catch_all()
                        && self.strictness(accept.rule) > self.strictness(root.catch_all)
                    {
                        root.catch_all = accept.rule;
                    }
                }
                Subject::Call(call) => calls.push(self.call_sequence(call, accept.rule)),
                Subject::Tool(command, _) => {
                    accept = self.add_command(command, accept.rule, &programs, &mut tools)
                }
                Subject::Network(host, _) => network
                    .push(Sequence::new(vec![Rc::from([Label::Word(self.symbol(host))])], accept)),
                Subject::Secrets(names) => {
                    secrets.push(Sequence::new(vec![self.step(names)], accept))
                }
                Subject::Paths(_) => root.lifts_paths |= !rule.lifts.is_empty(),
            }
            root.restricts |= rule.decision.restricts()
                && !matches!(rule.subject, Subject::Network(..) | Subject::Call(_));
            root.has_exceptions |= rule.is_fallback() || !rule.lifts.is_empty();
            accepts.push(accept);
        }
        root.literal = self.trie(&commands.literal, Purpose::Literal);
        let literal_edges = std::mem::take(&mut self.last_edges);
        root.shortcut_homes = self.out.shortcuts(root.literal);
        root.folded = self.trie(&commands.folded, Purpose::Literal);
        root.restrictions = self.trie(&commands.restrictions, Purpose::Restrictions);
        let restriction_edges = std::mem::take(&mut self.last_edges);
        root.folded_restrictions = self.trie(&commands.folded_restrictions, Purpose::Restrictions);
        let name_patterns = name_patterns(rules);
        root.only_guesses_by_pattern = name_patterns.is_empty();
        root.programs =
            self.program_index(syntaxes, literal_edges, restriction_edges, &name_patterns);
        root.restricts_by_pattern =
            !self.out.get(self.out.get(root.restrictions).branches).patterns.is_empty();
        root.tools = self.trie(&tools.literal, Purpose::Literal);
        root.calls = self.trie(&calls, Purpose::Literal);
        root.argument_roles = self.argument_roles();
        root.meanings = self.meanings();
        root.command_variables = self.set_if_any(&rules.command_variables);
        root.tool_directories = self.text_list(&rules.tool_directories);

        root.network = self.trie(&network, Purpose::Literal);
        root.secret_variables = self.trie(&secrets, Purpose::Literal);
        root.reads = self.path_roots(Access::Read, &accepts);
        root.writes = self.path_roots(Access::Write, &accepts);
        root.lists = self.path_roots(Access::List, &accepts);
        root.replaces = self.path_roots(Access::Replace, &accepts);
        root.deletes = self.path_roots(Access::Delete, &accepts);
        root.disposable = self.set_of(&rules.disposable);
        root.looks_inside = true;
        root.made_matters = rules
            .rules
            .iter()
            .map(states)
            .any(|states| states.has(FileStates::MISSING) != states.has(FileStates::OWN));
        root.harmless_values = self.harmless_values();
        let forms = &rules.secret_forms;
        root.secret_names = self.set_of(&forms.names);
        root.plain_names = self.set_of(&forms.plain_names);
        root.tokens = self.set_of(&forms.tokens);
        root.secret_phrases = self.set_of(&forms.phrases);
        root.placeholders = self.set_of(&forms.placeholders);
        root.harmless_variables = self.set_of(&rules.harmless_variables);
        root.harmful_variables = self.set_of(&rules.harmful_variables);
        let directories: Vec<_> =
            rules.system_directories.iter().cloned().map(Word::Literal).collect();
        root.system_directories = self.set_of(&directories);
        let hosts = self.hosts();
        root.hosts = self.dict(&hosts);
        (root, accepts)
    }

    fn harmless_values(&mut self) -> Id<State> {
        let rules = self.rules;
        let edge = |(name, values): (&String, &Vec<Word>)| {
            (Label::Word(self.symbol(name)), self.set_of(values))
        };
        let edges: Vec<_> = rules.harmless_values.iter().map(edge).collect();
        self.state(&edges, Vec::new(), Default::default())
    }

    fn meanings(&mut self) -> Id<State> {
        let (rules, mut languages) = (self.rules, Vec::new());
        for (language, names) in &rules.meanings {
            let edges = Vec::from_iter(names.iter().map(|(name, meanings)| {
                let meanings =
                    Vec::from_iter(meanings.iter().map(|it| Word::Literal(it.name().to_owned())));
                (Label::Word(self.symbol(name)), self.set_of(&meanings))
            }));
            languages.push((
                Label::Word(self.symbol(language.name())),
                self.state(&edges, Vec::new(), Default::default()),
            ));
        }
        self.state(&languages, Vec::new(), Default::default())
    }

    /// One map from a program's name to its syntax and to its states in both tries.
    fn program_index(
        &mut self,
        syntaxes: Vec<(Symbol, Id<Syntax>)>,
        literal: Edges,
        restrictions: Edges,
        name_patterns: &[&Word],
    ) -> Dict<Program> {
        let mut programs: BTreeMap<Symbol, Program> = BTreeMap::new();
        for (name, syntax) in syntaxes {
            programs.entry(name).or_default().syntax = syntax;
        }
        for (name, state) in literal {
            programs.entry(name).or_default().literal = state;
        }
        for (name, state) in restrictions {
            programs.entry(name).or_default().restrictions = state;
        }
        if name_patterns.len() <= MAX_NAME_PATTERNS {
            for (&Symbol(index), program) in &mut programs {
                let name = self
                    .words
                    .get_index(index as usize)
                    .and_then(|(name, _)| String::from_utf8(name.to_vec()).ok());
                program.fits_only_guesses = name
                    .is_some_and(|name| !name_patterns.iter().any(|word| self.fits(word, &name)));
            }
        }
        let mut records = FxHashMap::default();
        let entry = |(name, program)| {
            (name, *records.entry(program).or_insert_with(|| self.out.push(program)))
        };
        let entries: Vec<_> = programs.into_iter().map(entry).collect();
        self.dict(&entries)
    }

    fn rule_record(&mut self, rule: &'a Rule) -> Id<RuleRecord> {
        let (effect, tool) = match &rule.subject {
            Subject::Command(command) => (command.effect, None),
            Subject::Tool(command, tool) => (command.effect, Some(*tool)),
            _ => (None, None),
        };
        let edits =
            if let Subject::Command(command) = &rule.subject { command.edits } else { None };
        let is_about_reading = match &rule.subject {
            Subject::Paths(paths) => paths.access.contains(&Access::Read),
            subject => matches!(subject, Subject::Secrets(_)),
        };
        let lifts = Vec::from_iter(rule.lifts.iter().cloned().map(Word::Literal));
        let [justification, advice, name] = [&rule.justification, &rule.advice, &rule.name]
            .map(|text| text.as_ref().map(|it| self.string(it)).unwrap_or_default());
        let record = RuleRecord {
            summary: self.out.text(rule.summary().as_bytes()),
            justification,
            advice,
            name,
            lifts: self.set_if_any(&lifts),
            file: self.string(&self.rules.files[rule.location.file].name),
            line: rule.location.line,
            states: states(rule),
            decision: rule.decision,
            effect: effect.unwrap_or_default(),
            protocol: if let Subject::Network(_, protocol) = rule.subject {
                protocol
            } else {
                Default::default()
            },
            traits: RuleTraits::HUMAN_ONLY.when(rule.human_only)
                | RuleTraits::FOR_COMMANDS.when(matches!(rule.subject, Subject::Command(_)))
                | RuleTraits::FALLBACK.when(rule.is_fallback())
                | RuleTraits::ONLY_UNKNOWN
                    .when(matches!(&rule.subject, Subject::Command(it) if it.is_for_unknown))
                | RuleTraits::CATCH_ALL
                    .when(matches!(&rule.subject, Subject::Command(it) if it.is_catch_all()))
                | RuleTraits::STANDARD.when(self.rules.files[rule.location.file].is_builtin)
                | RuleTraits::EFFECT_DECLARED.when(effect.is_some())
                | RuleTraits::EDITS.when(edits == Some(true))
                | RuleTraits::KEEPS_CONTENT.when(edits == Some(false))
                | RuleTraits::READ_FILE.when(tool == Some(Tool::ReadFile))
                | RuleTraits::RUN_TEST.when(tool == Some(Tool::RunTest))
                | RuleTraits::GUARDS_SECRETS.when(is_about_reading && rule.decision.restricts()),
        };
        self.out.push(record)
    }

    fn hosts(&mut self) -> Vec<(Symbol, Id<Host>)> {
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
            (self.symbol(name), self.out.push(host))
        };
        lists.into_iter().map(entry).collect()
    }

    fn symbol(&mut self, word: impl AsRef<[u8]>) -> Symbol {
        let index = self.words.get_index_of(word.as_ref());
        Symbol(
            index.unwrap_or_else(|| self.words.insert_full(word.as_ref().into(), Cell::new(None)).0)
                as u32,
        )
    }

    /// Stores each distinct word once.
    fn text(&mut self, word: impl AsRef<[u8]>) -> Text {
        let Symbol(index) = self.symbol(&word);
        store(&self.words[index as usize], &mut self.out, word.as_ref())
    }

    fn dict<T: Record>(&mut self, entries: &[(Symbol, Id<T>)]) -> Dict<T>
    where
        Entry<T>: Record,
    {
        let word =
            |&(Symbol(index), value)| Some((&**self.words.get_index(index as usize)?.0, value));
        self.out.dict(entries.iter().filter_map(word).collect(), |out, word| {
            store(&self.words[word], out, word)
        })
    }

    fn text_list(&mut self, texts: impl IntoIterator<Item: AsRef<[u8]>>) -> List<Text> {
        let texts: Vec<_> = texts.into_iter().map(|text| self.text(text)).collect();
        self.shared_list(texts)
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
}

/// The patterns that rules have for a program's name, but for those that only guess.
fn name_patterns(rules: &Rules) -> Vec<&Word> {
    let names = rules.rules.iter().filter_map(|rule| match &rule.subject {
        Subject::Command(it) | Subject::Tool(it, _) if !it.is_for_unknown => Some(&it.pattern[0]),
        _ => None,
    });
    names.flatten().filter(|word| word.literal().is_none()).collect()
}

fn states(rule: &Rule) -> FileStates {
    let Subject::Paths(paths) = &rule.subject else { return FileStates::NONE };
    paths.states.iter().map(|&state| FileStates::from(state)).collect()
}

fn store(place: &Cell<Option<Text>>, out: &mut TableWriter, word: &[u8]) -> Text {
    let text = place.get().unwrap_or_else(|| out.text(word));
    place.set(Some(text));
    text
}
