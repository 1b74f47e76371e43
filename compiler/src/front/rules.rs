//! `prefix_rule` and the other functions that declare rules and tests.

use execgate_runtime::{
    Access, Decision, Effect, FileState, Protocol, Tool,
    build::reading::{normalize_host, normalize_path},
};

use super::{
    arguments::{Declaration, Given},
    names::{Include, is_rule_name},
};
use crate::{
    limits::MAX_PATTERN_LEN,
    model::{
        Anchor, Command, CommandRule, Expectation, HostExecutable, PathGlob, PathRule, Rule,
        Subject, Word,
    },
};

pub(super) const PREFIX_RULE: &str = "pattern decision match not_match justification canonical_matching * containing unless only max_operands target input effect edits fallback only_unknown human_only name lifts advice";

pub(super) const TOOL_RULE: &str =
    "pattern tool match not_match justification * containing unless only max_operands";

const SCRATCH: &str = "$scratch";

pub(super) const RULE_DECISIONS: &[Decision] =
    &[Decision::Allow, Decision::Prompt, Decision::Forbidden];

pub(super) fn decision<'v>(
    call: &Declaration<'v, '_>,
    given: Given<'v>,
    known: &[Decision],
) -> Option<Decision> {
    let help = match given.value.unpack_str() {
        Some("deny" | "denied" | "block" | "reject" | "forbid" | "never") => {
            "did you mean \"forbidden\"?"
        }
        Some("ask" | "confirm" | "ask_user") => "did you mean \"prompt\"?",
        Some("prompt-user") => "write decision = \"prompt\", human_only = True",
        _ => return call.named(given, known, Decision::name),
    };
    call.reject(given, format!("invalid decision {}", given.value), help)
}

/// Adds a rule, with the arguments that all kinds share, unless any argument was wrong.
pub(super) fn add_rule(
    call: &Declaration<'_, '_>,
    decision: Option<Decision>,
    subject: Option<Subject>,
) -> Option<()> {
    let [justification, advice] = ["justification", "advice"].map(|name| {
        call.get(name).and_then(|given| match call.string(given)? {
            blank if blank.trim().is_empty() => call.reject(
                given,
                format!("`{name}` cannot be blank"),
                "write a sentence, or leave the argument out",
            ),
            text => Some(text.to_owned()),
        })
    });
    let name = call.get("name").and_then(|given| rule_name(call, given));
    let lifts = call.optional_list("lifts", |given| rule_name(call, given));
    let human_only = call.flag("human_only");
    for (parameter, is_set) in [("human_only", human_only), ("fallback", call.flag("fallback"))] {
        if is_set && decision == Some(Decision::Allow) {
            let message = format!("an allow cannot be `{parameter}`");
            call.reject::<()>(call.get(parameter)?, message, "add decision = \"prompt\"");
        }
    }
    if !lifts.is_empty() && decision.is_some_and(Decision::restricts) {
        call.reject::<()>(
            call.get("lifts")?,
            "only an allow can have `lifts`".to_owned(),
            "remove `decision`",
        );
    }
    for other in ["state", "canonical_matching"]
        .into_iter()
        .filter(|&it| !lifts.is_empty() && call.get(it).is_some())
    {
        call.reject::<()>(
            call.get(other)?,
            format!("`{other}` does not work beside `lifts`"),
            "remove it",
        );
    }
    call.succeeded()?;
    let rule = Rule {
        name,
        lifts,
        advice,
        location: call.location(),
        decision: decision?,
        justification,
        human_only,
        subject: subject?,
    };
    call.collector.rules.borrow_mut().rules.push(rule);
    Some(())
}

/// A name stands in commands and in files, so it needs no quotes in either.
fn rule_name<'v>(call: &Declaration<'v, '_>, given: Given<'v>) -> Option<String> {
    let name = call.string(given)?;
    if !is_rule_name(name) {
        let help = "use up to 64 letters, digits, `-`, `_` and `.`, as in \"git-push\"";
        return call.reject(given, format!("invalid name {name:?}"), help);
    }
    Some(name.to_owned())
}

pub(super) fn prefix_rule(call: &Declaration<'_, '_>) -> Option<()> {
    let decision = call
        .get("decision")
        .map_or(Some(Decision::Allow), |given| decision(call, given, RULE_DECISIONS));
    add_rule(call, decision, command_rule(call).map(|rule| Subject::Command(Box::new(rule))))
}

pub(super) fn tool_rule(call: &Declaration<'_, '_>) -> Option<()> {
    let tool = call.require("tool").and_then(|given| call.named(given, Tool::ALL, Tool::name));
    let subject = command_rule(call).zip(tool).map(|(rule, tool)| {
        // As for an allow, a test is known only while the working folder is in the workspace.
        let effect = Some(if tool == Tool::RunTest { Effect::Run } else { Effect::Read });
        Subject::Tool(Box::new(CommandRule { effect, ..rule }), tool)
    });
    add_rule(call, Some(Decision::Unmatched), subject)
}

fn command_rule(call: &Declaration<'_, '_>) -> Option<CommandRule> {
    let choice = |given| call.choice(given);
    let pattern =
        call.require("pattern").and_then(|given| match call.nonempty_list(given, choice)? {
            long if long.len() > MAX_PATTERN_LEN => call.reject(
                given,
                format!("the pattern is over the limit of {MAX_PATTERN_LEN} words"),
                "shorten it",
            ),
            pattern => Some(pattern),
        });
    let rule = CommandRule {
        pattern: pattern.unwrap_or_default(),
        containing: call.optional_list("containing", choice),
        unless: call.optional_list("unless", choice),
        only: call
            .get("only")
            .and_then(|given| call.list(given, choice))
            .map(|choices| choices.concat()),
        max_operands: call.get("max_operands").and_then(|given| call.count(given)),
        targets: call.get("target").and_then(|given| call.choice(given)),
        input: call.get("input").and_then(|given| call.choice(given)),
        is_fallback: call.flag("fallback"),
        is_for_unknown: call.flag("only_unknown"),
        effect: call.get("effect").and_then(|given| call.named(given, Effect::ALL, Effect::name)),
        edits: call.get("edits").map(|_| call.flag("edits")),
        canonical_matching: call.flag("canonical_matching"),
        matches: call.optional_list("match", |given| example(call, given)),
        not_matches: call.optional_list("not_match", |given| example(call, given)),
    };
    if rule.is_for_unknown && !rule.is_fallback {
        call.reject::<()>(
            call.get("only_unknown")?,
            "only a fallback can be `only_unknown`".to_owned(),
            "add fallback = True",
        );
    }
    if rule.canonical_matching
        && (rule.has_conditions()
            || rule.pattern.iter().flatten().any(|word| word.literal().is_none()))
    {
        let message = "`canonical_matching` works with plain words only".to_owned();
        call.reject::<()>(
            call.get("canonical_matching")?,
            message,
            "beside conditions and patterns, ignore case with regex(\"(?i)…\")",
        );
    }
    Some(rule)
}

fn example<'v>(call: &Declaration<'v, '_>, given: Given<'v>) -> Option<Vec<String>> {
    if given.value.unpack_str().is_none() {
        return call.nonempty_list(given, |word| call.string(word).map(str::to_owned));
    }
    match shlex::split(call.string(given)?) {
        Some(words) if !words.is_empty() => Some(words),
        Some(_) => call.reject(
            given,
            "an example cannot be empty".to_owned(),
            "give a command; `#` starts a comment",
        ),
        None => call.reject(
            given,
            "the example has an unclosed quote or ends in a backslash".to_owned(),
            "close it, or give the example as a list of words",
        ),
    }
}

pub(super) fn host_executable(call: &Declaration<'_, '_>) -> Option<()> {
    let name = call.require("name").and_then(|given| match call.string(given)? {
        name if matches!(name, "" | "." | "..") || name.contains('/') => call.reject(
            given,
            format!("{name:?} is not a program's bare name"),
            "give a name such as \"git\", and list its paths in `paths`",
        ),
        name => Some(name),
    });
    let paths = call.list(call.require("paths")?, |given| {
        let path = absolute_path(call, given)?;
        if name.is_some_and(|name| path.rsplit('/').next() != Some(name)) {
            return call.reject(
                given,
                format!("the path {path:?} does not end in the name {:?}", name?),
                "give the program's own path, not its folder",
            );
        }
        Some(path)
    });
    call.succeeded()?;
    call.collector
        .rules
        .borrow_mut()
        .hosts
        .push(HostExecutable { name: name?.to_owned(), paths: paths? });
    Some(())
}

pub(super) fn absolute_path<'v>(call: &Declaration<'v, '_>, given: Given<'v>) -> Option<String> {
    match call.string(given)? {
        path if path.starts_with('/') => Some(normalize_path(path)),
        path => call.reject(
            given,
            format!("{path:?} is not an absolute path"),
            "start it with `/`; `~` is not expanded",
        ),
    }
}

pub(super) fn network_rule(call: &Declaration<'_, '_>) -> Option<()> {
    let host = call.require("host").and_then(|given| {
        let host = call.string(given)?;
        normalize_host(host).map_or_else(
            |reason| {
                call.reject(
                    given,
                    format!("invalid host {host:?}: {reason}"),
                    "write it as \"example.com\"",
                )
            },
            Some,
        )
    });
    let protocol = call.require("protocol").and_then(|given| match given.value.unpack_str() {
        Some("https_connect" | "http-connect") => Some(Protocol::Https),
        _ => call.named(given, Protocol::ALL, Protocol::name),
    });
    let decision = call.require("decision").and_then(|given| match given.value.unpack_str() {
        Some("deny") => Some(Decision::Forbidden),
        _ => decision(call, given, RULE_DECISIONS),
    });
    add_rule(
        call,
        decision,
        host.zip(protocol).map(|(host, protocol)| Subject::Network(host, protocol)),
    )
}

pub(super) fn path_rule(call: &Declaration<'_, '_>) -> Option<()> {
    let glob = |given| path_glob(call, given);
    let paths = call.require("paths").and_then(|given| call.one_or_more(given, glob));
    let access =
        call.get("access").map_or(Some(vec![Access::List, Access::Read, Access::Write]), |given| {
            call.one_or_more(given, |given| call.named(given, Access::ALL, Access::name))
        });
    let decision = call.require("decision").and_then(|given| decision(call, given, RULE_DECISIONS));
    let unless = call.optional_list("unless", glob);
    let state = |given| call.named(given, FileState::ALL, FileState::name);
    let states =
        call.get("state").and_then(|given| call.one_or_more(given, state)).unwrap_or_default();
    add_rule(
        call,
        decision,
        paths
            .zip(access)
            .map(|(paths, access)| Subject::Paths(PathRule { paths, unless, access, states })),
    )
}

fn path_glob<'v>(call: &Declaration<'v, '_>, given: Given<'v>) -> Option<PathGlob> {
    let text = match call.word(given)? {
        Word::Literal(text) | Word::Glob(text) => text,
        word => {
            return call.reject(
                given,
                format!("a path cannot be {word}"),
                "write a glob, such as \"src/**/*.rs\"",
            );
        }
    };
    let reject = |reason: &str, help: &str| {
        call.reject(given, format!("invalid path {text:?}: {reason}"), help)
    };
    let (anchor, rest) = match text.as_bytes() {
        [] => return reject("it is empty", "the whole workspace is \"**\""),
        [b'/', ..] => (Anchor::Root, &text[1..]),
        [b'~'] | [b'~', b'/', ..] => (Anchor::Home, &text[1..]),
        _ if text.split('/').next() == Some(SCRATCH) => (Anchor::Scratch, &text[SCRATCH.len()..]),
        [b'~' | b'$', ..] => {
            return reject(
                "only `~/` and `$scratch/` are expanded",
                "start with `~/` or `/`, or with `./` for a file of this name",
            );
        }
        [b'!', ..] => return reject("`!` does not negate", "list exceptions in `unless`"),
        _ => (Anchor::Workspace, &text[..]),
    };
    let names = rest.split('/').filter(|name| !matches!(*name, "" | "."));
    let mut components = Vec::new();
    for name in names.chain((text.ends_with('/')).then_some("**")) {
        match name {
            ".." => {
                return reject(
                    "`..` is not allowed",
                    "start from `/` or `~/`; outside the workspace is paths = [\"/**\"], unless = [\"**\"]",
                );
            }
            _ if components.len() == MAX_PATTERN_LEN => {
                return reject("it has too many components", "shorten it");
            }
            "**" if components.last() == Some(&None) => {}
            "**" => components.push(None),
            _ if name.contains("**") => {
                return reject(
                    "`**` must be a whole component",
                    "write `**/*.rs` for any depth, or `*.rs` for one folder",
                );
            }
            _ if name.contains(['*', '?', '[', '{', '\\']) => {
                components.push(Some(call.checked(given, Word::Glob(name.to_owned()))?))
            }
            _ => components.push(Some(Word::Literal(name.to_owned()))),
        }
    }
    Some(PathGlob { text, anchor, components })
}

pub(super) fn expect(call: &Declaration<'_, '_>) -> Option<()> {
    let text = |given| call.string(given).map(str::to_owned);
    let command = call.require("command").and_then(|given| match given.value.unpack_str() {
        Some(_) => text(given).map(Command::Script),
        None => call.nonempty_list(given, text).map(Command::Argv),
    });
    let decisions =
        call.one_or_more(call.require("decision")?, |given| decision(call, given, Decision::ALL));
    call.succeeded()?;
    let expectation =
        Expectation { location: call.location(), command: command?, decisions: decisions? };
    call.collector.rules.borrow_mut().expectations.push(expectation);
    Some(())
}

pub(super) fn include(call: &Declaration<'_, '_>) -> Option<()> {
    let name = call.string(call.require("name")?)?;
    let without = call.optional_list("without", |given| rule_name(call, given));
    let include = Include { target: name.to_owned(), without, location: Some(call.location()) };
    call.collector.includes.borrow_mut().push(include);
    Some(())
}
