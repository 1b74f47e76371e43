//! What the prelude says about a rule's words: whether they amount to any code at all.

use execgate_runtime::{
    Policy,
    build::{
        reading::{ReadArgument, read_arguments},
        tables::{OptionSpec, OptionTraits, Role, SyntaxTraits},
    },
};

use crate::{
    automaton::{self, levels::Level},
    model::Rules,
};

/// The most words in a suggested rule.
const MAX_SUGGESTION_LEN: usize = 5;

/// The programs that a set of rules declares.
#[derive(Debug)]
pub struct Programs {
    root: Level,
    /// The same as tables, so that options are read as in a decision. `None` if they do not compile.
    policy: Option<Policy>,
}

/// Whether what follows the option is code.
fn takes_code(spec: OptionSpec) -> bool {
    spec.value == Role::Script || spec.traits.has(OptionTraits::CODE)
}

/// `python3.12` and `/usr/bin/python3.12` are `python`.
fn unversioned(program: &str) -> &str {
    program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
}

fn is_subcommand_like(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_lowercase())
        && word.len() <= 32
        && word.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-:_".contains(c))
}

impl Programs {
    /// Those of `rules`, which include the prelude's.
    pub fn new(rules: &Rules) -> Self {
        let alone = Rules {
            files: rules.files.clone(),
            programs: rules.programs.clone(),
            ..Rules::default()
        };
        let policy = automaton::build(&alone, &mut Vec::new()).map(|built| built.policy);
        Self { root: Level::merge(rules, &mut Vec::new()), policy }
    }

    /// The name that `program` is declared under.
    fn declared_name<'s>(&self, program: &'s str) -> &'s str {
        let name = program.rsplit('/').next().unwrap_or(program);
        if self.root.subcommand(name).is_some() { name } else { unversioned(name) }
    }

    /// The arguments after the subcommands that `words` start with.
    fn arguments(&self, words: &[&str]) -> Vec<ReadArgument> {
        let (Some(policy), [program, rest @ ..]) = (&self.policy, words) else { return Vec::new() };
        let mut arguments =
            read_arguments(policy, &[&[self.declared_name(program)], rest].concat());
        let first = words.len() - self.descend(words).1.len();
        arguments
            .retain(|argument| !matches!(*argument, ReadArgument::Operand(word) if word < first));
        arguments
    }

    /// The level that the leading words reach, and the words after them.
    fn descend<'w, 's>(&self, words: &'w [&'s str]) -> (Option<&Level>, &'w [&'s str]) {
        let Some((program, mut rest)) = words.split_first() else { return (None, words) };
        let mut level = self.root.subcommand(self.declared_name(program));
        while let Some(below) = rest.first().and_then(|word| level?.subcommand(word)) {
            (level, rest) = (Some(below), &rest[1..]);
        }
        (level, rest)
    }

    /// Whether, after these words, further arguments can run any code.
    pub fn runs_any_code(&self, words: &[&str]) -> bool {
        let (Some(level), _) = self.descend(words) else { return false };
        let mut own_operands = level.own_operands();
        for argument in self.arguments(words) {
            match argument {
                ReadArgument::Option { word, .. }
                    if matches!(words[word], "--version" | "--help") =>
                {
                    return false;
                }
                ReadArgument::Option { spec: Some(spec), word, has_value } => {
                    if spec.traits.has(OptionTraits::INFORMS) || has_value && takes_code(spec) {
                        return false;
                    } else if has_value && spec.traits.has(OptionTraits::MODULE) {
                        return self.runs_any_code(&words[word + 1..]);
                    }
                }
                ReadArgument::Option { .. } => {}
                ReadArgument::Operand(word) if words[word] == "-" => {}
                ReadArgument::Operand(word)
                    if level.has(SyntaxTraits::ASSIGNMENTS) && words[word].contains('=') => {}
                ReadArgument::Operand(_) if own_operands > 0 => own_operands -= 1,
                ReadArgument::Operand(word) if level.launches_command() => {
                    return self.runs_any_code(&words[word..]);
                }
                // `find .` still takes `-exec`; `python x.py` runs only that file.
                ReadArgument::Operand(_) => {
                    return level.runs_code()
                        && !level.is_launcher()
                        && level.has_code_option()
                        && !level.has(SyntaxTraits::HAS_SUBCOMMANDS);
                }
            }
        }
        level.runs_code() || level.is_launcher()
    }

    /// What `words` act on by themselves, as in a rule's example.
    pub(crate) fn spelled_targets(&self, words: &[&str]) -> Vec<String> {
        let (Some(policy), Some(context)) = (&self.policy, crate::examples::context()) else {
            return Vec::new();
        };
        policy.decide_argv(words, &context.noting_targets()).targets().map(str::to_owned).collect()
    }

    /// Whether the word after `words` is a script for a shell.
    pub(super) fn expects_script(&self, words: &[&str]) -> bool {
        let is_inline = |argument: &ReadArgument| matches!(argument, ReadArgument::Option { spec: Some(spec), .. } if spec.traits.has(OptionTraits::INLINE_SCRIPT));
        self.descend(words).0.is_some_and(Level::is_shell)
            && self.arguments(words).iter().any(is_inline)
    }

    /// Whether the word after `words` is a subcommand.
    pub(super) fn expects_subcommand(&self, words: &[&str]) -> bool {
        matches!(self.descend(words), (Some(level), []) if level.has(SyntaxTraits::HAS_SUBCOMMANDS))
    }

    /// Whether the program's operands are files.
    pub(super) fn takes_files(&self, words: &[&str]) -> bool {
        self.descend(words).0.is_some_and(Level::takes_files)
    }

    /// The leading words of `argv` that make a good allow: they leave out what varies from
    /// call to call, and are never a bare interpreter or launcher. `None` if no prefix will do.
    pub fn suggest<'s>(&self, argv: &[&'s str]) -> Option<Vec<&'s str>> {
        let (level, rest) = self.descend(argv);
        let mut len = argv.len() - rest.len();
        let is_open = level.is_none_or(|level| level.has(SyntaxTraits::HAS_SUBCOMMANDS));
        // What follows `run` says what is run.
        let known = len;
        let wants_name =
            |len: usize| is_open && len == known || matches!(argv[len - 1], "run" | "exec");
        while len > 0 && len < argv.len() && is_subcommand_like(argv[len]) && wants_name(len) {
            // An unknown program with a known one after it is likely a launcher.
            if level.is_none() && self.root.subcommand(argv[len]).is_some_and(Level::runs_code) {
                return None;
            }
            len += 1;
        }
        if level.is_some_and(|level| level.has(SyntaxTraits::HAS_SUBCOMMANDS))
            && len == known
            && !rest.is_empty()
        {
            // An option or a file hides the subcommand.
            return None;
        }
        // After a subcommand, a program that runs code is likely to be given some.
        if level.is_some_and(|level| level.runs_code() && !level.has(SyntaxTraits::HAS_SUBCOMMANDS))
            && argv.get(len).is_some_and(|word| is_subcommand_like(word))
            && known == 1
        {
            return None;
        }
        while self.runs_any_code(argv.get(..len)?) {
            len += 1;
        }
        let is_plain = |word: &&str| {
            !word.is_empty()
                && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:@+".contains(c))
        };
        let words = &argv[..len];
        // An option that is not declared may take code too.
        let may_take_code = |argument: &ReadArgument| matches!(argument, ReadArgument::Option { spec, .. } if spec.is_none_or(|spec| takes_code(spec) || spec.traits.has(OptionTraits::INLINE_SCRIPT)));
        let has_inline_code =
            |start: usize| self.arguments(&words[start..]).iter().any(may_take_code);
        let is_inline = words.contains(&"-")
            || (0..len)
                .any(|start| self.descend(&words[start..]).0.is_some() && has_inline_code(start))
            || matches!(words.last(), Some(&("run" | "exec")));
        (len > 0 && len <= MAX_SUGGESTION_LEN && words.iter().all(is_plain) && !is_inline)
            .then(|| words.to_vec())
    }
}
