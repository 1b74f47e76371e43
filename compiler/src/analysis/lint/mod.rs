//! Rules that do not do what they seem to.

mod cover;

use std::{collections::BTreeMap, rc::Rc};

use execgate_runtime::{Decision, Policy, Stack, Tier, build::reading::respelled_restrictions};
use rustc_hash::FxHashMap;

use super::Programs;
use crate::{
    Compiled, Diagnostic, Errors, Source,
    diagnostic::{Argument, Problem},
    model::{Choice, CommandRule, Location, Rule, Subject, Word},
};

/// A rule with more combinations of words than this is compared by its lists, not word by word.
const MAX_EXPANSIONS: usize = 256;

/// What a [`Lint`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Check {
    /// A stricter rule matches whatever this one does.
    Shadowed,
    /// Other rules already say the same.
    Redundant,
    /// An allow that lets any code run.
    AnyCode,
    /// Several words in one token.
    SeveralWords,
    /// A `*` that is not a wildcard.
    LiteralWildcard,
    /// A whole script saved as a rule.
    SavedScript,
    /// A `not_match` example that its rule restricts anyway.
    RestrictedExample,
    /// A `match`, `not_match` or `expect` that fails.
    FailingExample,
    /// A `harmless` variable that is declared harmful too.
    HarmfulVariable,
    /// A `prefix_rule` for the name of an MCP tool.
    NamedTool,
    /// Rules without examples. This is a note, not a finding.
    NoExamples,
}

impl Check {
    /// The name in output.
    pub fn name(self) -> &'static str {
        match self {
            Self::Shadowed => "shadowed",
            Self::Redundant => "redundant",
            Self::AnyCode => "any-code",
            Self::SeveralWords => "several-words",
            Self::LiteralWildcard => "literal-wildcard",
            Self::SavedScript => "saved-script",
            Self::RestrictedExample => "restricted-example",
            Self::FailingExample => "failing-example",
            Self::HarmfulVariable => "harmful-variable",
            Self::NamedTool => "named-tool",
            Self::NoExamples => "no-examples",
        }
    }

    /// Whether it is only worth knowing.
    pub fn is_note(self) -> bool {
        self == Self::NoExamples
    }
}

/// One finding or note.
#[derive(Clone, Debug)]
pub struct Lint {
    /// What kind it is.
    pub check: Check,
    /// What is wrong, where, and what to do.
    pub diagnostic: Diagnostic,
}

/// Checks the rules in `sources`, but not those of the packs that they include.
/// Failing examples are findings; any other error in the rules is an error.
pub fn lint(sources: &[Source]) -> Result<Vec<Lint>, Errors> {
    lint_beside(sources, &[])
}

/// The same for the user's rules or a trusted project's, in a stack with other `layers`.
pub fn lint_beside(sources: &[Source], layers: &[Policy]) -> Result<Vec<Lint>, Errors> {
    let (compiled, failures) = crate::compile_despite_examples(sources, &|_| {})?;
    let rules = compiled.rules();
    let has_own_rules = rules.files.iter().any(|file| !file.is_builtin);
    let stack = Stack::new(
        [compiled.policy().clone().with_tier(Tier::Project)]
            .into_iter()
            .chain(layers.iter().cloned()),
    );
    let mut linter = Linter {
        compiled: &compiled,
        programs: Programs::new(rules),
        stack: &stack,
        standings: FxHashMap::default(),
        found: Vec::new(),
        dropped: vec![false; rules.rules.len()],
    };
    linter.found.extend(failures.into_iter().map(|problem| (Check::FailingExample, problem)));
    linter.check_variables();
    let mut untested: BTreeMap<usize, (usize, Location)> = BTreeMap::new();
    // Last first, so that of two rules that say the same, the later is the redundant one.
    for (index, rule) in rules.rules.iter().enumerate().rev() {
        let Subject::Command(command) = &rule.subject else { continue };
        if has_own_rules && rules.files[rule.location.file].is_builtin {
            continue;
        }
        linter.check(index, rule, command);
        if command.matches.is_empty() && command.not_matches.is_empty() {
            let (count, first) = untested.entry(rule.location.file).or_default();
            (*count, *first) = (*count + 1, rule.location.clone());
        }
    }
    for (count, first) in untested.into_values() {
        let message = if count == 1 {
            "this rule has no examples".to_owned()
        } else {
            format!("this rule and {} more in the file have no examples", count - 1)
        };
        linter.found.push((
            Check::NoExamples,
            Problem::new(Some(first), message)
                .help("add match = [\"…\"], which is tested at each compile"),
        ));
    }
    let mut found = linter.found;
    found.sort_by_key(|(_, problem)| problem.location.as_ref().map(|at| (at.file, at.span.start)));
    found.dedup();
    let (checks, problems): (Vec<_>, Vec<_>) = found.into_iter().unzip();
    let diagnostics = crate::diagnostic::describe(rules, problems);
    Ok(checks
        .into_iter()
        .zip(diagnostics)
        .map(|(check, diagnostic)| Lint { check, diagnostic })
        .collect())
}

/// Up to `limit` of the word lists that a pattern of plain words matches; `None` if it has a glob or a regex.
pub(crate) fn expansions(pattern: &[Choice], limit: usize) -> Option<Vec<Vec<&str>>> {
    let mut lists = vec![Vec::new()];
    for choice in pattern {
        let words: Vec<&str> = choice.iter().map(Word::literal).collect::<Option<_>>()?;
        if let [word] = words[..] {
            lists.iter_mut().for_each(|list| list.push(word));
        } else {
            lists = lists
                .iter()
                .flat_map(|list| words.iter().map(|&word| [&list[..], &[word]].concat()))
                .take(limit)
                .collect();
        }
    }
    Some(lists)
}

struct Linter<'a> {
    compiled: &'a Compiled,
    /// Its policy, and then the other layers.
    stack: &'a Stack,
    standings: FxHashMap<Vec<String>, Rc<cover::Standing>>,
    programs: Programs,
    found: Vec<(Check, Problem)>,
    /// The rules found redundant, which can no longer make others so.
    dropped: Vec<bool>,
}

impl Linter<'_> {
    fn report(
        &mut self,
        check: Check,
        rule: &Rule,
        item: Option<(&str, usize, usize)>,
        message: String,
        help: impl Into<String>,
    ) {
        let argument = item.map(|(name, position, item)| Argument {
            name: name.to_owned(),
            position: Some(position),
            item: Some(item),
        });
        self.found.push((
            check,
            Problem {
                argument: argument.map(Box::new),
                ..Problem::new(Some(rule.location.clone()), message).help(help)
            },
        ));
    }

    fn check(&mut self, index: usize, rule: &Rule, command: &CommandRule) {
        self.check_words(rule, command);
        self.check_conditions(rule, command);
        self.check_examples(index, rule, command);
        let is_own = !self.compiled.rules().files[rule.location.file].is_builtin;
        if is_own && rule.decision == Decision::Allow && self.check_overruled(rule, command) {
            return;
        }
        let Some(lists) = expansions(&command.pattern, MAX_EXPANSIONS + 1) else {
            if command.fits_any_program()
                && rule.decision == Decision::Allow
                && !command.has_conditions()
            {
                self.report(
                    Check::AnyCode,
                    rule,
                    None,
                    "this allows every program".to_owned(),
                    "name the programs",
                );
            }
            return;
        };
        let is_shadowed = self.check_cover(index, rule, command, &lists);
        let is_open = |words: &&Vec<&str>| self.programs.runs_any_code(words);
        if rule.decision == Decision::Allow && !is_shadowed && !command.has_conditions() {
            let open: Vec<_> = lists
                .iter()
                .filter(is_open)
                .map(|words| format!("`{}`", words.join(" ")))
                .collect();
            if !open.is_empty() {
                let message = format!(
                    "allowing {} with any arguments amounts to allowing any code",
                    open.join(", ")
                );
                let help = "name the script, module or subcommand, or limit the arguments with `only` or `unless`; \
                    execgate judges a launcher's command by itself, but Codex does not";
                self.report(Check::AnyCode, rule, None, message, help);
            }
        }
    }

    fn check_variables(&mut self) {
        for (word, location) in &self.compiled.rules().own_harmless_variables {
            let is_harmful = |name: &String| {
                let mut all = self.stack.layers().iter().map(Policy::tables);
                all.any(|tables| {
                    tables.set_contains(tables.root.harmful_variables, name.as_bytes())
                })
            };
            if super::samples(&[vec![word.clone()]]).concat().iter().any(is_harmful) {
                let message =
                    format!("`{word}` stays harmful: it is declared so too, and that wins");
                let help = "spell the assignment in an allow instead, as in prefix_rule([\"NAME=value\", \"program\"])";
                self.found.push((
                    Check::HarmfulVariable,
                    Problem::new(Some(location.clone()), message).help(help),
                ));
            }
        }
    }

    fn several_words(
        &mut self,
        rule: &Rule,
        item: Option<(&'static str, usize, usize)>,
        word: &str,
    ) {
        let split: Vec<_> = word.split_whitespace().map(|word| format!("{word:?}")).collect();
        let message = format!("{word:?} is one word, which no command is likely to have");
        let help = format!("give each word by itself: {}", split.join(", "));
        self.report(Check::SeveralWords, rule, item, message, help);
    }

    /// Text with a space may be meant, but hardly text with an option in it.
    fn check_conditions(&mut self, rule: &Rule, command: &CommandRule) {
        for word in command
            .targets
            .iter()
            .flatten()
            .filter_map(Word::literal)
            .filter(|word| word.contains('*'))
        {
            let (message, help) = (
                format!("{word:?} matches only a literal `*`"),
                format!("write glob({word:?}) for a wildcard"),
            );
            self.report(Check::LiteralWildcard, rule, None, message, help);
        }
        let words = command.containing.iter().chain(&command.unless).flatten();
        for word in words.filter_map(Word::literal).filter(|word| word.trim().contains(' ')) {
            if !word.contains('=') && word.split(' ').any(|part| part.starts_with('-')) {
                self.several_words(rule, None, word);
            }
        }
    }

    fn check_words(&mut self, rule: &Rule, command: &CommandRule) {
        let names_tool = |word: &&Word| matches!(word, Word::Literal(text) | Word::Glob(text) if text.starts_with("mcp_") && text[4..].contains(['_', '*']));
        if let Some(word) = command.pattern[0].iter().find(names_tool) {
            let message =
                format!("`{word}` is an MCP tool, and a `prefix_rule` is only about commands");
            return self.report(
                Check::NamedTool,
                rule,
                Some(("pattern", 0, 0)),
                message,
                "write call_rule(\"TOOL\", server = \"SERVER\")",
            );
        }
        let mut before: Vec<&str> = Vec::new();
        for (position, choice) in command.pattern.iter().enumerate() {
            let item = Some(("pattern", 0, position));
            let is_script = self.programs.expects_script(&before);
            let follows_option = before.last().is_some_and(|word| word.starts_with('-'));
            for word in choice.iter().filter_map(Word::literal) {
                let starts_option = word.starts_with('-')
                    && !word.split(' ').next().is_some_and(|first| first.contains('='));
                let is_operator =
                    matches!(word, "|" | "&&" | "||" | ">" | ">>" | "2>&1") && !follows_option;
                if is_script && word.contains(char::is_whitespace) || is_operator {
                    let help =
                        "write a rule for each command in it; execgate splits scripts itself";
                    return self.report(
                        Check::SavedScript,
                        rule,
                        item,
                        "this saves a whole script, which matches only itself".to_owned(),
                        help,
                    );
                }
                let is_name =
                    position == 0 && !word.contains(['=', '\\']) && !word.starts_with('/');
                if word.trim().contains(' ')
                    && (is_name
                        || starts_option && !follows_option
                        || self.programs.expects_subcommand(&before))
                {
                    self.several_words(rule, item, word);
                }
                // A restriction on `rm -rf /*` is meant for just those characters.
                let is_exact =
                    command.only.as_ref().is_some_and(Vec::is_empty) && !command.matches.is_empty();
                let is_spelled =
                    is_exact || rule.decision.restricts() && self.programs.takes_files(&before);
                if (word.ends_with('*') || word.starts_with("*.") && !follows_option)
                    && !word.contains(' ')
                    && !is_spelled
                    && (word == "*" || !follows_option)
                {
                    let help = match word {
                        "*" if position + 1 == command.pattern.len() && position > 0 => {
                            "remove it: a pattern already matches any further arguments".to_owned()
                        }
                        _ => format!("write glob({word:?}) for a wildcard"),
                    };
                    self.report(
                        Check::LiteralWildcard,
                        rule,
                        item,
                        format!("{word:?} matches only a literal `*`"),
                        help,
                    );
                }
            }
            before.push(choice[0].literal().unwrap_or_default());
        }
    }

    fn check_examples(&mut self, index: usize, rule: &Rule, command: &CommandRule) {
        let policy = self.compiled.policy();
        for (item, example) in
            command.not_matches.iter().enumerate().filter(|_| rule.decision.restricts())
        {
            let fails =
                || policy.lookup(example).matches().iter().any(|found| found.rule.index() == index);
            let certain =
                respelled_restrictions(policy, &Vec::from_iter(example.iter().map(String::as_str)));
            if certain.iter().any(|other| other.index() == index) && !fails() {
                let message = format!(
                    "this rule restricts its `not_match` example `{}` anyway",
                    example.join(" ")
                );
                let help = "examples are matched word for word, but restrictions hold in any spelling; add `unless` if it should pass";
                self.report(
                    Check::RestrictedExample,
                    rule,
                    Some(("not_match", 3, item)),
                    message,
                    help,
                );
            }
        }
    }
}
