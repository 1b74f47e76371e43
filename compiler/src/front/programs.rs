//! `program`, `launcher`, `variables`, `secrets` and `system_directories`: the prelude's vocabulary.

use std::{cell::RefMut, sync::Arc};

use execgate_runtime::{
    Decision,
    build::tables::{Filter, Language, Meaning, OptionTraits, Role, Runs, Style, SyntaxTraits},
};
use starlark::values::dict::DictRef;

use super::{
    arguments::{Declaration, Given, suggest},
    habits::{habits, manner_named, manner_names},
    rules::{absolute_path, add_rule, decision},
};
use crate::model::{Program, ProgramOption, Rules, SecretForms, Subject};

pub(super) const PROGRAM: &str = "command * flags valued options operands style subcommands options_first reads_input prints_names echoes secret_input configured_by_folder closed runs_code code_settings \
    manner ignore_files file_names skipped_names options_variable discarding prints harmful_settings harmless_settings target retargets tasks task_names language downloads fetches restores patches same_as like modules project_tool package";
pub(super) const LAUNCHER: &str = "command * flags valued options operands style subcommands options_first reads_input prints_names echoes secret_input configured_by_folder closed runs_code code_settings \
    manner ignore_files file_names skipped_names options_variable discarding prints harmful_settings harmless_settings target retargets tasks task_names language downloads fetches restores patches same_as like modules project_tool package \
    runs own_operands harmless covers assignments appends elsewhere defaults_to_shell unreadable after_dashes runs_project_tool runs_package";

/// Subcommands nest no deeper than the runtime passes options down.
const MAX_LEVELS: usize = 8;

const SYNTAX_TRAITS: [(&str, SyntaxTraits); 23] = [
    ("fetches", SyntaxTraits::FETCHES),
    ("patches", SyntaxTraits::PATCHES),
    ("project_tool", SyntaxTraits::PROJECT_TOOL),
    ("package", SyntaxTraits::PACKAGE),
    ("runs_project_tool", SyntaxTraits::RUNS_PROJECT_TOOL),
    ("runs_package", SyntaxTraits::RUNS_PACKAGE),
    ("downloads", SyntaxTraits::DOWNLOADS),
    ("retargets", SyntaxTraits::RETARGETS),
    ("configured_by_folder", SyntaxTraits::CONFIGURED_BY_FOLDER),
    ("echoes", SyntaxTraits::ECHOES),
    ("secret_input", SyntaxTraits::SECRET_INPUT),
    ("prints_names", SyntaxTraits::PRINTS_NAMES),
    ("closed", SyntaxTraits::CLOSED),
    ("options_first", SyntaxTraits::OPTIONS_FIRST),
    ("reads_input", SyntaxTraits::READS_INPUT),
    ("harmless", SyntaxTraits::HARMLESS),
    ("covers", SyntaxTraits::COVERS),
    ("assignments", SyntaxTraits::ASSIGNMENTS),
    ("appends", SyntaxTraits::APPENDS),
    ("elsewhere", SyntaxTraits::ELSEWHERE),
    ("defaults_to_shell", SyntaxTraits::DEFAULTS_TO_SHELL),
    ("unreadable", SyntaxTraits::UNREADABLE),
    ("after_dashes", SyntaxTraits::AFTER_DASHES),
];

const OPTION_TRAITS: [(&str, OptionTraits); 26] = [
    ("from-target", OptionTraits::FROM_TARGET),
    ("input", OptionTraits::INPUT),
    ("code", OptionTraits::CODE),
    ("module", OptionTraits::MODULE),
    ("secret-input", OptionTraits::SECRET_INPUT),
    ("prints", OptionTraits::PRINTS),
    ("optional", OptionTraits::OPTIONAL),
    ("harmless", OptionTraits::HARMLESS),
    ("harmful", OptionTraits::HARMFUL),
    ("informs", OptionTraits::INFORMS),
    ("recursive", OptionTraits::RECURSIVE),
    ("in-place", OptionTraits::IN_PLACE),
    ("replaces-first", OptionTraits::REPLACES_FIRST),
    ("replaces-last", OptionTraits::REPLACES_LAST),
    ("last", OptionTraits::LAST),
    ("inline-script", OptionTraits::INLINE_SCRIPT),
    ("input-script", OptionTraits::INPUT_SCRIPT),
    ("elsewhere", OptionTraits::ELSEWHERE),
    ("unreadable", OptionTraits::UNREADABLE),
    ("unjoined", OptionTraits::UNJOINED),
    ("two-values", OptionTraits::TWO_VALUES),
    ("named", OptionTraits::NAMED),
    ("archive", OptionTraits::ARCHIVE),
    ("creates", OptionTraits::CREATES),
    ("writes-folder", OptionTraits::WRITES_FOLDER),
    ("appends", OptionTraits::APPENDS),
];

pub(super) fn program(call: &Declaration<'_, '_>) -> Option<()> {
    declare(call, None, SyntaxTraits::NONE)
}

pub(super) fn launcher(call: &Declaration<'_, '_>) -> Option<()> {
    let runs = call
        .get("runs")
        .and_then(|given| call.named(given, Runs::ALL, Runs::name))
        .unwrap_or(Runs::Command);
    let own_operands = call.get("own_operands").and_then(|given| call.count(given)).unwrap_or(0);
    // The launched command's options are not the launcher's.
    let options_first =
        runs != Runs::Nothing && call.get("options_first").is_none() && !call.flag("after_dashes");
    declare(
        call,
        Some((runs, own_operands.try_into().unwrap_or(u8::MAX))),
        SyntaxTraits::OPTIONS_FIRST.when(options_first),
    )
}

fn declare(
    call: &Declaration<'_, '_>,
    runs: Option<(Runs, u8)>,
    mut traits: SyntaxTraits,
) -> Option<()> {
    let commands = call
        .require("command")
        .and_then(|given| call.one_or_more(given, |given| command(call, given)));
    for (name, bit) in SYNTAX_TRAITS {
        traits |= bit.when(call.flag(name));
    }
    if let Some(is_separate) = call.get("subcommands").and_then(|given| {
        call.named(
            given,
            &[true, false],
            |is_separate| if is_separate { "separate" } else { "shared" },
        )
    }) {
        traits |= SyntaxTraits::HAS_SUBCOMMANDS | SyntaxTraits::SEPARATE_OPTIONS.when(is_separate);
    }
    let mut options = Vec::new();
    for (name, value) in [("flags", Role::Undeclared), ("valued", Role::Text)] {
        if let Some(given) = call.get(name) {
            add_options(
                call,
                given,
                ProgramOption { value, ..ProgramOption::default() },
                &mut options,
            );
        }
    }
    if let Some(given) = call.get("options") {
        let help = "write {\"-o|--output\": \"write\"}";
        let entries = DictRef::from_value(given.value)
            .or_else(|| call.reject(given, "`options` must be a dict".to_owned(), help))?;
        for (names, meaning) in entries.iter() {
            add_options(
                call,
                given.with(names),
                option_meaning(call, given.with(meaning))?,
                &mut options,
            );
        }
    }
    let program = Program {
        location: call.location(),
        operands: call.get("operands").and_then(|given| operand_roles(call, given)),
        style: call.get("style").and_then(|given| call.named(given, Style::ALL, Style::name)),
        code_settings: call.optional_list("code_settings", |given| call.word(given)),
        runs_code: call.flag("runs_code"),
        habits: habits(call),
        commands: commands?,
        options,
        runs,
        traits,
    };
    call.succeeded()?;
    call.collector.rules.borrow_mut().programs.push(Arc::new(program));
    Some(())
}

/// `"npm install|i"`
fn command<'v>(call: &Declaration<'v, '_>, given: Given<'v>) -> Option<Vec<Vec<String>>> {
    let levels: Vec<Vec<String>> = call
        .string(given)?
        .split_whitespace()
        .map(|names| names.split('|').map(str::to_owned).collect())
        .collect();
    if !(1..=MAX_LEVELS).contains(&levels.len())
        || levels.iter().flatten().any(|name| name.is_empty() || name.contains('/'))
    {
        return call.reject(
            given,
            "invalid command".to_owned(),
            "give a bare name and any subcommands, with `|` between aliases: \"npm install|i\"",
        );
    }
    Some(levels)
}

/// `"-a|--all -v"`
fn add_options<'v>(
    call: &Declaration<'v, '_>,
    given: Given<'v>,
    meaning: ProgramOption,
    options: &mut Vec<ProgramOption>,
) {
    for aliases in call.string(given).unwrap_or_default().split_whitespace() {
        if aliases.split('|').all(|name| {
            name.starts_with('-') || name == "+" || name.len() > 1 && name.ends_with('=')
        }) {
            options.push(ProgramOption {
                names: aliases
                    .split('|')
                    .map(|name| name.trim_end_matches('=').to_owned())
                    .collect(),
                ..meaning
            });
        } else {
            call.reject::<()>(
                given,
                format!("{aliases:?} is not an option"),
                "start each name with a dash, and put `|` between aliases: \"-a|--all -v\"",
            );
        }
    }
}

/// `"write optional"`
fn option_meaning<'v>(call: &Declaration<'v, '_>, given: Given<'v>) -> Option<ProgramOption> {
    let mut meaning = ProgramOption::default();
    for word in call.string(given)?.split_whitespace() {
        match (Role::from_name(word), OPTION_TRAITS.iter().find(|&&(name, _)| name == word)) {
            (Some(Role::Secret), _) => meaning.traits |= OptionTraits::SECRET,
            (Some(role), _) => meaning.value = role,
            (_, Some(&(_, bit))) => meaning.traits |= bit,
            _ if let Some(bit) = manner_named(word) => meaning.manner |= bit,
            _ if let Some(filter) = Filter::from_name(word) => meaning.filter = filter,
            _ => {
                let manners = Vec::from_iter(manner_names().map(|(name, _)| name));
                let known = Role::ALL[1..]
                    .iter()
                    .map(|role| role.name())
                    .chain(OPTION_TRAITS.iter().map(|&(name, _)| name))
                    .chain(manners.iter().map(String::as_str))
                    .chain(Filter::ALL[1..].iter().map(|filter| filter.name()));
                return call.reject(
                    given,
                    format!("{word:?} is no role or trait of an option"),
                    suggest(word, known),
                );
            }
        }
    }
    if (meaning.traits.has(OptionTraits::OPTIONAL | OptionTraits::SECRET)
        || (Filter::Pattern..=Filter::Kind).contains(&meaning.filter)
        || (Filter::TaskFile..=Filter::Member).contains(&meaning.filter))
        && meaning.value == Role::Undeclared
    {
        meaning.value = Role::Text;
    }
    Some(meaning)
}

/// `"read"`, `"text read..."` or `"read... write"`
fn operand_roles<'v>(call: &Declaration<'v, '_>, given: Given<'v>) -> Option<[Role; 3]> {
    let role = |word: &str| {
        Role::from_name(word.trim_end_matches("..."))
            .filter(|&role| !role.is_about_launching() || role == Role::Script)
    };
    let words: Vec<&str> = call.string(given)?.split_whitespace().collect();
    let none = Some(Role::Undeclared);
    let roles = match words[..] {
        [all] => [none, role(all), none],
        [first, rest] if rest.ends_with("...") => [role(first), role(rest), none],
        [rest, last] if rest.ends_with("...") => [none, role(rest), role(last)],
        [first, rest, last] if rest.ends_with("...") => [role(first), role(rest), role(last)],
        _ => [None; 3],
    };
    match roles {
        [Some(first), Some(rest), Some(last)] => Some([first, rest, last]),
        _ => call.reject(given, "invalid operands".to_owned(), "use text, secret, list, read, write, replace, truncate, delete, edit, list-tree, read-tree, write-tree, move, branch or script, with `...` after the one that repeats: \"read... write\""),
    }
}

pub(super) fn variables(call: &Declaration<'_, '_>) -> Option<()> {
    let names = |name| call.optional_list(name, |given| call.word(given));
    let (harmless, harmful, secret) = (names("harmless"), names("harmful"), names("secret"));
    let commands = names("commands");
    let values = call.get("harmless_values").and_then(|given| {
        call.dict(given, "{\"APP_ENV\": [\"test\"]}", |values| call.choice(values))
    });
    let known = [Decision::Prompt, Decision::Forbidden];
    let decision =
        call.get("decision").map_or(Some(Decision::Prompt), |given| decision(call, given, &known));
    call.succeeded()?;
    if !secret.is_empty() {
        add_rule(call, decision, Some(Subject::Secrets(secret)))?;
    }
    let (location, mut rules) = (call.location(), settings(call));
    if !rules.files[location.file].is_builtin {
        rules
            .own_harmless_variables
            .extend(harmless.iter().map(|name| (name.clone(), location.clone())));
    }
    rules.harmless_variables.extend(harmless);
    rules.harmful_variables.extend(harmful);
    rules.command_variables.extend(commands);
    for (name, values) in values.into_iter().flatten() {
        rules.harmless_values.entry(name).or_default().extend(values);
    }
    Some(())
}

pub(super) fn system_directories(call: &Declaration<'_, '_>) -> Option<()> {
    let paths = call.list(call.require("paths")?, |given| absolute_path(call, given))?;
    settings(call).system_directories.extend(paths);
    Some(())
}

pub(super) fn tool_directories(call: &Declaration<'_, '_>) -> Option<()> {
    let paths = call.list(call.require("paths")?, |given| {
        call.string(given).map(|it| it.trim_matches('/').to_owned())
    })?;
    settings(call).tool_directories.extend(paths);
    Some(())
}

pub(super) fn disposable(call: &Declaration<'_, '_>) -> Option<()> {
    let names = call.list(call.require("names")?, |given| call.word(given))?;
    settings(call).disposable.extend(names);
    Some(())
}

pub(super) fn calls(call: &Declaration<'_, '_>) -> Option<()> {
    let language = call
        .require("language")
        .and_then(|given| call.named(given, &Language::ALL[1..], Language::name));
    let meaning = |given| call.named(given, Meaning::ALL, Meaning::name);
    let declared =
        call.dict(call.require("meanings")?, "{\"os.remove os.unlink\": \"delete\"}", meaning)?;
    let mut rules = settings(call);
    let known = rules.meanings.entry(language?).or_default();
    for (names, meaning) in declared {
        names
            .split_whitespace()
            .for_each(|name| known.entry(name.to_owned()).or_default().push(meaning));
    }
    Some(())
}

pub(super) fn secrets(call: &Declaration<'_, '_>) -> Option<()> {
    let words = ["names", "plain_names", "tokens", "after", "placeholders"]
        .map(|name| call.optional_list(name, |given| call.word(given)));
    call.succeeded()?;
    let SecretForms { names, plain_names, tokens, phrases, placeholders } =
        &mut settings(call).secret_forms;
    for (set, words) in [names, plain_names, tokens, phrases, placeholders].into_iter().zip(words) {
        set.extend(words);
    }
    Some(())
}

/// The rules, for a call that changes their settings.
pub(super) fn settings<'c>(call: &'c Declaration<'_, '_>) -> RefMut<'c, Rules> {
    let file = call.location().file;
    let mut rules = call.collector.rules.borrow_mut();
    rules.has_own_settings |= !rules.files[file].is_builtin;
    rules
}
