//! Rules as their files declare them.

use std::{collections::BTreeMap, fmt, ops::Range, sync::Arc};

use execgate_runtime::{
    Access, Decision, Effect, FileState, Protocol, Tool,
    build::tables::{
        ArgumentRole, Filter, Language, Manner, Meaning, OptionTraits, Output, Role, Runner, Runs,
        SourceKind, Stock, Style, SyntaxTraits, TaskManner,
    },
};

/// Everything that a set of files declares, the prelude included.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    /// Every file that was read, indexed by [`Location::file`].
    pub files: Vec<File>,
    /// The rules, in the order declared.
    pub rules: Vec<Rule>,
    /// Every `host_executable` call, in order.
    pub hosts: Vec<HostExecutable>,
    pub(crate) programs: Vec<Arc<Program>>,
    pub(crate) argument_roles: Vec<ArgumentRoles>,
    /// What `calls()` declares.
    pub(crate) meanings: BTreeMap<Language, BTreeMap<String, Vec<Meaning>>>,
    pub(crate) harmless_variables: Vec<Word>,
    /// Those of them that the user's files declare, and where.
    pub(crate) own_harmless_variables: Vec<(Word, Location)>,
    pub(crate) harmless_values: BTreeMap<String, Vec<Word>>,
    pub(crate) harmful_variables: Vec<Word>,
    pub(crate) command_variables: Vec<Word>,
    pub(crate) system_directories: Vec<String>,
    pub(crate) tool_directories: Vec<String>,
    pub(crate) disposable: Vec<Word>,
    pub(crate) secret_forms: SecretForms,
    /// One of the user's files calls a function that declares no rule, and that Codex lacks.
    pub(crate) has_own_settings: bool,
    pub(crate) source_count: usize,
    /// Some `without` has left rules out.
    pub(crate) is_reduced: bool,
    pub(crate) expectations: Vec<Expectation>,
}

/// A `tool_arguments` call.
#[derive(Clone, Debug)]
pub(crate) struct ArgumentRoles {
    pub tools: Choice,
    pub roles: Vec<(String, ArgumentRole)>,
}

/// What `secrets()` declares.
#[derive(Clone, Debug, Default)]
pub(crate) struct SecretForms {
    pub names: Vec<Word>,
    pub plain_names: Vec<Word>,
    pub tokens: Vec<Word>,
    pub phrases: Vec<Word>,
    pub placeholders: Vec<Word>,
}

impl Rules {
    /// Whether the files use nothing that Codex's own language lacks.
    pub fn are_native_to_codex(&self) -> bool {
        let is_own = |location: &Location| !self.files[location.file].is_builtin;
        let is_plain = |rule: &Rule| match &rule.subject {
            Subject::Command(command) => {
                !command.has_conditions()
                    && command.effect.is_none()
                    && command.edits.is_none()
                    && command.pattern.iter().flatten().all(|word| word.literal().is_some())
            }
            subject => matches!(subject, Subject::Network(..)),
        };
        self.files.len() == crate::source::PRELUDE.len() + self.source_count
            && self
                .rules
                .iter()
                .all(|rule| is_plain(rule) && !rule.human_only && rule.lifts.is_empty())
            && self.rules.iter().all(|rule| rule.name.is_none() && rule.advice.is_none())
            && !self.programs.iter().any(|program| is_own(&program.location))
            && !self.has_own_settings
            && self.expectations.iter().all(|expectation| !is_own(&expectation.location))
    }
}

/// A rules file.
#[derive(Clone, Debug)]
pub struct File {
    /// The path as given, for diagnostics.
    pub path: String,
    /// The name that the artifact records, which does not depend on where the file was.
    pub name: String,
    /// The text.
    pub text: Arc<str>,
    /// It ships with execgate.
    pub is_builtin: bool,
    /// How many of [`Rules::hosts`] were declared by its end.
    pub(crate) hosts_at_end: usize,
}

/// A place in a rules file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Location {
    /// The index in [`Rules::files`].
    pub file: usize,
    /// The bytes.
    pub span: Range<usize>,
    /// The line, counted from 1.
    pub line: u32,
}

/// A rule of any kind.
#[derive(Clone, Debug)]
pub struct Rule {
    /// The top-level call that declared it.
    pub location: Location,
    /// What it decides.
    pub decision: Decision,
    /// The name by which it can be lifted or left out.
    pub name: Option<String>,
    /// For an allow: the names of the prompts that do not count where it is proved.
    pub lifts: Vec<String>,
    /// What an agent can do instead.
    pub advice: Option<String>,
    /// The author's reason.
    pub justification: Option<String>,
    /// Only a person may answer its prompt.
    pub human_only: bool,
    /// What it is about.
    pub subject: Subject,
}

/// What a rule is about.
#[derive(Clone, Debug)]
pub enum Subject {
    /// `prefix_rule`
    Command(Box<CommandRule>),
    /// `tool_rule`
    Tool(Box<CommandRule>, Tool),
    /// `call_rule`
    Call(Box<CallRule>),
    /// `path_rule`
    Paths(PathRule),
    /// `network_rule`, with the host normalised.
    Network(String, Protocol),
    /// `variables(secret = …)`
    Secrets(Vec<Word>),
}

/// The words, any of which may stand at one place.
pub type Choice = Vec<Word>;

/// A `prefix_rule`.
#[derive(Clone, Debug, Default)]
pub struct CommandRule {
    /// The leading words.
    pub pattern: Vec<Choice>,
    /// What must also appear.
    pub containing: Vec<Choice>,
    /// What must not appear.
    pub unless: Vec<Choice>,
    /// What every later argument must fit.
    pub only: Option<Choice>,
    /// The most later operands.
    pub max_operands: Option<u32>,
    /// What the command must act on.
    pub targets: Option<Choice>,
    /// What its standard input must be.
    pub input: Option<Choice>,
    /// It holds only for a command that is otherwise unmatched.
    pub is_fallback: bool,
    /// Such a fallback holds only for a certain match, by a command whose operands are not declared.
    pub is_for_unknown: bool,
    /// The declared effect.
    pub effect: Option<Effect>,
    /// Whether it changes the content of files, if the rule says.
    pub edits: Option<bool>,
    /// Case and Unicode composition are ignored.
    pub canonical_matching: bool,
    /// The `match` examples.
    pub matches: Vec<Vec<String>>,
    /// The `not_match` examples.
    pub not_matches: Vec<Vec<String>>,
}

impl CommandRule {
    /// Whether anything beyond the pattern limits the rule.
    pub fn has_conditions(&self) -> bool {
        !self.containing.is_empty()
            || !self.unless.is_empty()
            || self.only.is_some()
            || self.max_operands.is_some()
            || self.depends_on_more_than_words()
    }

    /// Whether a command's words alone do not tell if the rule holds.
    pub fn depends_on_more_than_words(&self) -> bool {
        self.targets.is_some() || self.input.is_some() || self.is_fallback
    }

    /// Whether it is a fallback for every command.
    pub fn is_catch_all(&self) -> bool {
        self.is_fallback
            && !self.is_for_unknown
            && self.fits_any_program()
            && !Self { is_fallback: false, ..self.clone() }.has_conditions()
    }

    /// Whether its pattern fits every command.
    pub fn fits_any_program(&self) -> bool {
        self.pattern.iter().all(|choice| choice.contains(&Word::Glob("*".to_owned())))
    }
}

/// A `call_rule`.
#[derive(Clone, Debug)]
pub struct CallRule {
    /// The tool's names.
    pub tools: Choice,
    /// Those of its server; `None` for any, or none.
    pub servers: Option<Choice>,
    /// What each of these arguments must be.
    pub arguments: Vec<(String, Choice)>,
    /// It holds only for a call that is otherwise unmatched.
    pub is_fallback: bool,
}

/// A `path_rule`.
#[derive(Clone, Debug)]
pub struct PathRule {
    /// The globs.
    pub paths: Vec<PathGlob>,
    /// The exceptions.
    pub unless: Vec<PathGlob>,
    /// The kinds of access.
    pub access: Vec<Access>,
    /// If there are any, it holds only for a file in one of them.
    pub states: Vec<FileState>,
}

/// A glob over paths.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PathGlob {
    /// As written.
    pub text: String,
    /// The folder that it starts from.
    pub anchor: Anchor,
    /// One per path component; `None` is `**`.
    pub components: Vec<Option<Word>>,
}

/// The folder that a path glob starts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    /// `/…`
    Root,
    /// `~/…`
    Home,
    /// `$scratch/…`
    Scratch,
    /// Any other.
    Workspace,
}

/// A word of a pattern.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Word {
    /// Itself.
    Literal(String),
    /// `glob(…)`
    Glob(String),
    /// `regex(…)`
    Regex(String),
    /// `operand()`
    Operand,
}

impl Word {
    /// The text of a literal.
    pub fn literal(&self) -> Option<&str> {
        match self {
            Self::Literal(text) => Some(text),
            _ => None,
        }
    }
}

impl fmt::Display for Word {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Literal(text) if text.is_empty() || text.contains(char::is_whitespace) => {
                write!(f, "{text:?}")
            }
            Self::Literal(text) => f.write_str(text),
            Self::Glob(text) => write!(f, "glob({text})"),
            Self::Regex(text) if text.len() > 48 => write!(f, "regex({text:.24}…)"),
            Self::Regex(text) => write!(f, "regex({text})"),
            Self::Operand => f.write_str("operand()"),
        }
    }
}

/// A `host_executable` call.
#[derive(Clone, Debug)]
pub struct HostExecutable {
    /// The program's name.
    pub name: String,
    /// Its paths, normalised.
    pub paths: Vec<String>,
}

/// A `program` or `launcher` call.
#[derive(Clone, Debug, Default)]
pub(crate) struct Program {
    pub location: Location,
    /// Each a program and its subcommands; each of those a name and its aliases.
    pub commands: Vec<Vec<Vec<String>>>,
    pub options: Vec<ProgramOption>,
    /// The roles of the first operand, the rest, and the last.
    pub operands: Option<[Role; 3]>,
    pub style: Option<Style>,
    /// What it runs, and after how many operands.
    pub runs: Option<(Runs, u8)>,
    pub traits: SyntaxTraits,
    pub code_settings: Vec<Word>,
    /// Its arguments can be a program in a language of its own. Only review tools ask.
    pub runs_code: bool,
    pub habits: Habits,
}

/// How a program goes through files, and what it prints.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Habits {
    pub manner: Manner,
    pub ignore_files: Vec<String>,
    pub file_names: Vec<Word>,
    pub skipped_names: Vec<Word>,
    pub options_variable: Option<String>,
    pub discarding: Vec<Word>,
    pub outputs: BTreeMap<Output, Vec<Word>>,
    pub harmful_settings: Vec<Word>,
    pub harmless_settings: Vec<Word>,
    pub target: Option<TargetSource>,
    pub runner: Runner,
    pub task_manner: TaskManner,
    pub task_names: Vec<String>,
    pub language: Language,
    pub same_as: Vec<String>,
    pub is_only_like: bool,
    pub modules: Vec<Word>,
    pub restores: Stock,
}

/// One way in which a program learns what to act on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct TargetSource {
    pub kind: SourceKind,
    pub text: String,
    pub parts: Vec<Self>,
    pub obscures: bool,
}

impl Habits {
    /// Adds what another declaration says.
    pub fn add(&mut self, other: &Self) {
        self.manner |= other.manner;
        self.ignore_files.extend_from_slice(&other.ignore_files);
        self.file_names.extend_from_slice(&other.file_names);
        self.skipped_names.extend_from_slice(&other.skipped_names);
        self.options_variable = self.options_variable.take().max(other.options_variable.clone());
        self.discarding.extend_from_slice(&other.discarding);
        for (output, arguments) in &other.outputs {
            self.outputs.entry(*output).or_default().extend_from_slice(arguments);
        }
        self.harmful_settings.extend_from_slice(&other.harmful_settings);
        self.harmless_settings.extend_from_slice(&other.harmless_settings);
        self.target = self.target.take().or(other.target.clone());
        (self.runner, self.language) =
            (self.runner.max(other.runner), self.language.max(other.language));
        self.task_manner |= other.task_manner;
        if self.same_as.is_empty() {
            (self.same_as, self.is_only_like) = (other.same_as.clone(), other.is_only_like);
        }
        self.modules.extend_from_slice(&other.modules);
        self.restores = self.restores.max(other.restores);
        self.task_names.extend_from_slice(&other.task_names);
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ProgramOption {
    pub names: Vec<String>,
    pub value: Role,
    pub traits: OptionTraits,
    pub manner: Manner,
    pub filter: Filter,
}

/// An `expect` call.
#[derive(Clone, Debug)]
pub(crate) struct Expectation {
    pub location: Location,
    pub command: Command,
    /// Any of these passes.
    pub decisions: Vec<Decision>,
}

#[derive(Clone, Debug)]
pub(crate) enum Command {
    Script(String),
    Argv(Vec<String>),
}

/// The most characters in a rule's summary.
const SUMMARY_LEN: usize = 100;

impl Rule {
    /// Whether it holds only for what is otherwise unmatched.
    pub fn is_fallback(&self) -> bool {
        match &self.subject {
            Subject::Command(rule) => rule.is_fallback,
            Subject::Call(rule) => rule.is_fallback,
            _ => false,
        }
    }

    /// The rule in a few words, such as `git push --force|-f`.
    pub fn summary(&self) -> String {
        let mut text = String::new();
        match &self.subject {
            Subject::Command(rule) => {
                rule.pattern.iter().for_each(|choice| add_choice(&mut text, " ", choice));
                rule.containing.iter().for_each(|choice| add_choice(&mut text, " … ", choice));
                add_choice(&mut text, " on ", rule.targets.iter().flatten());
                add_choice(&mut text, " < ", rule.input.iter().flatten());
            }
            Subject::Call(rule) => {
                add_choice(&mut text, "", rule.servers.iter().flatten());
                add_choice(&mut text, if rule.servers.is_some() { "/" } else { "" }, &rule.tools);
                rule.arguments
                    .iter()
                    .for_each(|(name, values)| add_choice(&mut text, &format!(" {name}="), values));
            }
            Subject::Tool(rule, tool) => {
                text = format!("{tool}:");
                rule.pattern.iter().for_each(|choice| add_choice(&mut text, " ", choice));
            }
            Subject::Paths(rule) => {
                add_choice(&mut text, "", &rule.access);
                add_choice(&mut text, " ", rule.paths.iter().map(|glob| &glob.text));
                add_choice(&mut text, " if ", &rule.states);
            }
            Subject::Network(host, protocol) => text = format!("{protocol} {host}"),
            Subject::Secrets(names) => add_choice(&mut text, "$", names),
        }
        let text = text.trim_start();
        match text.char_indices().nth(SUMMARY_LEN) {
            Some((end, _)) => format!("{}…", &text[..end]),
            None => text.to_owned(),
        }
    }
}

fn add_choice(text: &mut String, before: &str, words: impl IntoIterator<Item: fmt::Display>) {
    use fmt::Write;
    for (position, word) in words.into_iter().enumerate() {
        if position == 4 {
            return text.push_str("|…");
        }
        // Writing to a string cannot fail.
        let _ = write!(text, "{}{word}", if position == 0 { before } else { "|" });
    }
}

/// Leaves only `*` special.
pub(crate) fn escape_glob(text: &str) -> String {
    let escape = |c| matches!(c, '?' | '[' | '{' | '\\').then_some('\\').into_iter().chain([c]);
    text.chars().flat_map(escape).collect()
}
