//! A native Codex rules file that allows nothing that the source does not.
//!
//! Codex matches word for word, has no conditions or path rules, and runs an
//! allowed command outside its sandbox. So an allow is exported only where Decide
//! proves it for every possible further argument.

use std::collections::{BTreeMap, BTreeSet};

use execgate_runtime::{
    Decision, Effect, Policy,
    build::tables::{Accept, Conditions, RuleTraits},
};

use super::{Conversion, list, literals, quote};
use crate::{
    Compiled, examples,
    model::{Choice, CommandRule, Rule, Subject, Word},
};

/// An allow with more combinations of words than this is left out.
const MAX_EXPANSIONS: usize = 100_000;

/// Which allows to export.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exported {
    /// Those whose effect is `read`.
    ReadAllows,
    /// Those of any effect. Codex runs them unsandboxed, in any folder.
    AllAllows,
}

/// Converts `compiled` for Codex.
pub fn export_codex(compiled: &Compiled, exported: Exported) -> Conversion {
    let (rules, mut out) = (compiled.rules(), Conversion::default());
    out.comment("Exported by execgate for Codex, which matches these rules word for word only.");
    let (mut allowed, mut restricted) = (BTreeSet::new(), BTreeSet::new());
    let mut hosts: BTreeMap<&str, &Rule> = BTreeMap::new();
    for rule in &rules.rules {
        let result = match &rule.subject {
            Subject::Command(command) if command.is_fallback => {
                Err("left out; in Codex it would hold over every allow".to_owned())
            }
            Subject::Command(_) if !rule.lifts.is_empty() => {
                Err("left out; Codex has no `lifts`, so the prompts hold".to_owned())
            }
            Subject::Command(command) if rule.decision.restricts() => {
                restricted.extend(command.pattern[0].iter().filter_map(Word::literal));
                restriction(&mut out, rule, command)
            }
            Subject::Command(command) => {
                allow(&mut out, compiled.policy(), command, exported, &mut allowed)
            }
            Subject::Network(host, _) if rule.decision == Decision::Forbidden => {
                hosts.insert(host, rule);
                Ok(())
            }
            Subject::Network(..) => {
                Err("left out; Codex ignores a network rule's protocol, and its prompts".to_owned())
            }
            Subject::Tool(..) | Subject::Call(_) => {
                Err("left out; Codex has no tool rules".to_owned())
            }
            Subject::Paths(_) => Err("left out; Codex has no path rules".to_owned()),
            Subject::Secrets(_) => Err("left out; Codex has no rules for variables".to_owned()),
        };
        if let Err(reason) = result {
            let place = format!("{}:{}", rules.files[rule.location.file].name, rule.location.line);
            out.omit(&format!("{} {} ({place})", rule.decision, rule.summary()), &reason);
        }
    }
    if !restricted.is_empty() {
        out.omit("every restriction", "Codex matches only its own spelling; `rm -fr` for `rm -rf` is not allowed, but is left to Codex's own checks");
    }
    for (host, rule) in hosts {
        out.line(format_args!(
            "network_rule(host = {}, protocol = \"https\", decision = \"forbidden\"{})",
            quote(host),
            justification(rule)
        ));
    }
    // Without a list, Codex would take `./ls` for `ls`.
    for name in allowed
        .iter()
        .filter(|name| !name.contains('/') && !matches!(name.as_str(), "" | "." | ".."))
    {
        let mut lists = rules.hosts.iter().filter(|host| host.name == *name);
        let paths: Vec<String> = match lists.next() {
            Some(first) => first
                .paths
                .iter()
                .filter(|path| lists.clone().all(|host| host.paths.contains(path)))
                .cloned()
                .collect(),
            None => rules
                .system_directories
                .iter()
                .map(|folder| format!("{}/{name}", folder.trim_end_matches('/')))
                .collect(),
        };
        out.line(format_args!(
            "host_executable(name = {}, paths = {})",
            quote(name),
            list(paths.iter().map(|path| quote(path)))
        ));
        if restricted.contains(name.as_str()) {
            out.omit(
                &format!("`{name}` at any other path"),
                "Codex applies no rule to it, neither allow nor restriction",
            );
        }
    }
    out
}

/// The word lists that make `policy` prompt, bar an `unless`, each with its rule's reason. As native
/// rules these make Codex ask. A rule with patterns or with other conditions has none.
pub fn prompted_prefixes(policy: &Policy) -> BTreeMap<Vec<String>, Option<&str>> {
    let (tables, rules) = (policy.tables(), Vec::from_iter(policy.rules()));
    let needs_no_more = |accept: &Accept| {
        let Conditions { required, only, max_operands, clauses, .. } =
            tables.get(accept.conditions);
        let rule = tables.get(accept.rule);
        let is_prompt = rule.decision == Decision::Prompt
            && clauses.is_none()
            && !rule.traits.has(RuleTraits::FALLBACK);
        accept.conditions.is_none()
            || is_prompt && required.is_empty() && only.is_none() && max_operands == u32::MAX
    };
    let (mut found, mut waiting) = (BTreeMap::new(), vec![(Vec::new(), tables.root.literal)]);
    for _ in 0..10 * MAX_EXPANSIONS {
        let Some((words, state)) = waiting.pop() else { break };
        let plain = tables.iter(tables.get(state).accepts).filter(needs_no_more);
        let plain =
            plain.filter_map(|accept| rules.get(accept.rule.index().checked_sub(1)? as usize));
        match plain.max_by_key(|rule| rule.decision()) {
            Some(rule) if rule.decision() == Decision::Prompt => {
                _ = found.insert(words, rule.justification())
            }
            Some(rule) if rule.decision() == Decision::Forbidden => {}
            _ => waiting.extend(tables.entries(tables.get(state).edges.entries).map(
                |(word, next)| {
                    ([&words[..], &[String::from_utf8_lossy(word).into_owned()]].concat(), next)
                },
            )),
        }
    }
    found
}

fn justification(rule: &Rule) -> String {
    let advice = rule.advice.iter().filter(|_| rule.decision == Decision::Forbidden);
    let text = rule
        .justification
        .iter()
        .chain(advice)
        .cloned()
        .reduce(|reason, advice| reason + " " + &advice);
    text.map(|text| format!(", justification = {}", quote(&text))).unwrap_or_default()
}

fn plain(choice: &Choice) -> Choice {
    choice.iter().filter(|word| word.literal().is_some()).cloned().collect()
}

fn restriction(out: &mut Conversion, rule: &Rule, command: &CommandRule) -> Result<(), String> {
    let rest = justification(rule)
        + if command.canonical_matching { ", canonical_matching = True" } else { "" };
    let wanted: Vec<&Choice> = command.pattern.iter().chain(&command.containing).collect();
    let literal: Vec<Choice> = wanted.iter().map(|choice| plain(choice)).collect();
    if literal.iter().all(|choice| !choice.is_empty()) {
        out.prefix_rule(&literal, rule.decision, &rest);
    }
    let fixed =
        command.pattern.iter().take_while(|choice| plain(choice).len() == choice.len()).count();
    if fixed == wanted.len() {
        return if command.has_conditions() {
            Err("exported without its conditions, so stricter".to_owned())
        } else {
            Ok(())
        };
    }
    if fixed > 0 && rule.decision == Decision::Forbidden {
        out.prefix_rule(&command.pattern[..fixed], Decision::Prompt, &rest);
        return Err(
            "Codex has no patterns or `containing`; every command with its first words prompts"
                .to_owned(),
        );
    }
    Err("Codex has no patterns or `containing`; only its plain words, in order, are exported"
        .to_owned())
}

fn allow(
    out: &mut Conversion,
    policy: &Policy,
    command: &CommandRule,
    exported: Exported,
    names: &mut BTreeSet<String>,
) -> Result<(), String> {
    if exported == Exported::ReadAllows && command.effect != Some(Effect::Read) {
        return Err(
            "left out; its effect is not `read`, and Codex would run it outside the sandbox"
                .to_owned(),
        );
    }
    let lists = crate::analysis::expansions(&command.pattern, MAX_EXPANSIONS + 1)
        .filter(|_| !command.has_conditions());
    let lists = lists.ok_or("left out; Codex has no patterns or conditions")?;
    if lists.len() > MAX_EXPANSIONS {
        return Err("left out; it has too many alternatives to check".to_owned());
    }
    let is_proved = |words: &Vec<&str>| {
        let (Ok(start), Some(context)) =
            (shlex::try_join(words.iter().copied()), examples::context())
        else {
            return false;
        };
        let verdict = policy.decide(&format!("{start} \"$@\""), &context);
        verdict.decision() == Decision::Allow
            && (exported == Exported::AllAllows || verdict.effect() == Effect::Read)
    };
    let (proved, open): (Vec<_>, Vec<_>) = lists.into_iter().partition(is_proved);
    names.extend(proved.iter().map(|words| words[0].to_owned()));
    if open.is_empty() {
        out.prefix_rule(&command.pattern, Decision::Allow, "");
        return Ok(());
    }
    for words in proved {
        out.prefix_rule(
            &literals(&words.into_iter().map(str::to_owned).collect::<Vec<_>>()),
            Decision::Allow,
            "",
        );
    }
    let names: Vec<_> = open.iter().map(|words| words.join(" ")).collect();
    Err(format!(
        "left out for {}; with some arguments the source would not allow them",
        names.join(", ")
    ))
}
