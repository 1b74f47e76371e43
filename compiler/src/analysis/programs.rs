//! What the prelude says about a rule's words: whether they amount to any code at all.

use execgate_runtime::tables::{OptionTraits, Role, SyntaxTraits};

use crate::{automaton::levels::Level, model::Rules};

/// The most words in a suggested rule.
const MAX_SUGGESTION_LEN: usize = 5;

/// The programs that a set of rules declares.
#[derive(Debug)]
pub struct Programs(Level);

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
        Self(Level::merge(rules, &mut Vec::new()))
    }

    /// The level that the leading words reach, and the words after them.
    fn descend<'w, 's>(&self, words: &'w [&'s str]) -> (Option<&Level>, &'w [&'s str]) {
        let Some((program, mut rest)) = words.split_first() else { return (None, words) };
        let name = program.rsplit('/').next().unwrap_or(program);
        let mut level = self.0.subcommand(name).or_else(|| self.0.subcommand(unversioned(name)));
        while let Some(below) = rest.first().and_then(|word| level?.subcommand(word)) {
            (level, rest) = (Some(below), &rest[1..]);
        }
        (level, rest)
    }

    /// Whether, after these words, further arguments can run any code.
    pub fn runs_any_code(&self, words: &[&str]) -> bool {
        let (Some(level), mut rest) = self.descend(words) else { return false };
        let mut own_operands = level.own_operands();
        while let Some((&word, after)) = rest.split_first() {
            let option = level.option(word);
            if option.is_some_and(|option| option.traits.has(OptionTraits::INFORMS))
                || matches!(word, "--version" | "--help")
            {
                return false;
            }
            if word.starts_with('-') || level.has(SyntaxTraits::ASSIGNMENTS) && word.contains('=') {
                let takes_word = option.is_some_and(|option| {
                    option.value != Role::Undeclared && !option.traits.has(OptionTraits::OPTIONAL)
                });
                let is_code = option.is_some_and(|option| {
                    option.traits.has(OptionTraits::LAST) || option.value == Role::Script
                }) || matches!(word, "-e" | "--eval" | "-p");
                if takes_word && is_code && !after.is_empty() {
                    // `python -m pip` is `pip`.
                    return word == "-m" && self.runs_any_code(after);
                }
                rest = after.get(usize::from(takes_word)..).unwrap_or_default();
            } else if own_operands > 0 {
                (own_operands, rest) = (own_operands - 1, after);
            } else if level.launches_command() {
                return self.runs_any_code(rest);
            } else {
                // `find .` still takes `-exec`; `python x.py` runs only that file.
                return level.runs_code()
                    && !level.is_launcher()
                    && level.has_code_option()
                    && !level.has(SyntaxTraits::HAS_SUBCOMMANDS);
            }
        }
        level.runs_code() || level.is_launcher()
    }

    /// Whether the word after `words` is a script for a shell.
    pub(super) fn expects_script(&self, words: &[&str]) -> bool {
        let (level, rest) = self.descend(words);
        let is_inline = |word: &&str| {
            word.eq_ignore_ascii_case("-command")
                || word.starts_with('-') && !word.starts_with("--") && word.contains('c')
        };
        level.is_some_and(Level::is_shell) && rest.iter().any(is_inline)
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
            if level.is_none() && self.0.subcommand(argv[len]).is_some_and(Level::runs_code) {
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
        let is_inline = words.iter().any(|word| matches!(*word, "-" | "-c" | "-e" | "--eval"))
            || matches!(words.last(), Some(&("run" | "exec")));
        (len > 0 && len <= MAX_SUGGESTION_LEN && words.iter().all(is_plain) && !is_inline)
            .then(|| words.to_vec())
    }
}
