//! Gemini CLI's policy files.
//!
//! There the rule with the highest priority wins; here the strictest does. So a
//! restriction may come out stronger, and an allow that something unimported
//! could have overruled is left out.

use execgate_runtime::Decision;
use regex_syntax::hir::{Hir, HirKind, Look, literal::Extractor};
use serde::Deserialize;

use super::{Conversion, ImportError, leading_words, literals, plain_words, quote};
use crate::model::escape_glob;
use crate::model::{Choice, Word};

const SHELL: &str = "run_shell_command";
const FILE_TOOLS: [&str; 9] = [
    "read_file",
    "read_many_files",
    "write_file",
    "replace",
    "glob",
    "grep_search",
    "search_file_content",
    "list_directory",
    "web_fetch",
];

#[derive(Deserialize)]
struct PolicyFile {
    #[serde(default)]
    rule: Vec<Rule>,
    #[serde(flatten)]
    other: toml::Table,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Rule {
    tool_name: Option<Strings>,
    command_prefix: Option<Strings>,
    command_regex: Option<String>,
    decision: String,
    #[serde(default)]
    priority: i64,
    #[serde(alias = "deny_message")]
    deny_message: Option<String>,
    /// Anything else limits when the rule applies, or lets it do more.
    #[serde(flatten)]
    other: toml::Table,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a string or a list of strings")]
enum Strings {
    One(String),
    Many(Vec<String>),
}

impl Strings {
    fn all(&self) -> &[String] {
        match self {
            Self::One(one) => std::slice::from_ref(one),
            Self::Many(many) => many,
        }
    }
}

/// The commands of a rule.
enum Commands {
    All,
    /// Exactly those that start with these words.
    Prefixes(Vec<Vec<String>>),
    /// Exactly those that start with this text, which may end within a word.
    Texts(Vec<String>),
    /// Some of those that start with these words.
    Within(Vec<Vec<String>>),
    Unknown,
}

impl Rule {
    fn tools(&self) -> Vec<&str> {
        self.tool_name
            .as_ref()
            .map_or(vec!["*"], |names| names.all().iter().map(String::as_str).collect())
    }

    fn is_for_shell(&self) -> bool {
        !self.other.contains_key("mcpName")
            && self.tools().iter().any(|&tool| tool == SHELL || tool == "*")
    }

    /// Whether it holds in the mode that Gemini CLI starts in. An allow then holds in the looser ones too.
    fn holds_by_default(&self) -> bool {
        let modes = self.other.get("modes").and_then(toml::Value::as_array);
        modes.is_none_or(|modes| {
            modes.is_empty() || modes.iter().any(|mode| mode.as_str() == Some("default"))
        })
    }

    /// Whether anything but its tools and commands limits it.
    fn is_limited(&self) -> bool {
        let is_plain = |key: &str| {
            matches!(
                key,
                "allowRedirection"
                    | "allow_redirection"
                    | "name"
                    | "description"
                    | "modes"
                    | "mcpName"
            )
        };
        !self.holds_by_default() || !self.other.keys().all(|key| is_plain(key))
    }

    fn commands(&self) -> Commands {
        if let Some(prefixes) = &self.command_prefix {
            return match prefixes.all().iter().map(|prefix| plain_words(prefix)).collect() {
                Some(_)
                    if prefixes
                        .all()
                        .iter()
                        .any(|prefix| prefix.ends_with(['/', '=', '-', '.', ':'])) =>
                {
                    Commands::Texts(prefixes.all().to_vec())
                }
                Some(exact) => Commands::Prefixes(exact),
                None => within(prefixes.all().iter().map(|prefix| leading_words(prefix)).collect()),
            };
        }
        match &self.command_regex {
            Some(regex) => regex_syntax::parse(regex.trim_start_matches('^'))
                .map_or(Commands::Unknown, |hir| regex_commands(&hir)),
            None if self.other.contains_key("argsPattern") => Commands::Unknown,
            None => Commands::All,
        }
    }

    fn title(&self) -> String {
        let subject = self
            .command_regex
            .clone()
            .or(self.command_prefix.as_ref().map(|prefixes| prefixes.all().join(", ")));
        let subject = subject
            .or(self.other.get("argsPattern").map(ToString::to_string))
            .map(|subject| format!(" ({subject})"));
        format!(
            "{} {}{} at priority {}",
            self.decision,
            self.tools().join(", "),
            subject.unwrap_or_default(),
            self.priority
        )
    }
}

fn within(starts: Vec<Vec<String>>) -> Commands {
    if starts.iter().any(Vec::is_empty) { Commands::Unknown } else { Commands::Within(starts) }
}

/// A regex is matched from the start of the command, and need not reach its end.
fn regex_commands(hir: &Hir) -> Commands {
    let parts = match hir.kind() {
        HirKind::Concat(parts) => &parts[..],
        _ => std::slice::from_ref(hir),
    };
    // A closing `.*` or `\b` leaves out no command that starts with the same whole words.
    let is_free_end = |part: &&Hir| {
        matches!(part.kind(), HirKind::Look(Look::WordUnicode))
            || regex_syntax::parse(".*").is_ok_and(|any| any == **part)
    };
    let body = Hir::concat(
        parts[..parts.len() - parts.iter().rev().take_while(is_free_end).count()].to_vec(),
    );
    let starts = Extractor::new().extract(&body);
    let Some(found) = starts.literals() else { return Commands::Unknown };
    let texts: Vec<_> =
        found.iter().map(|literal| String::from_utf8_lossy(literal.as_bytes())).collect();
    let exact: Option<Vec<_>> = texts.iter().map(|text| plain_words(text)).collect();
    match exact.filter(|_| starts.is_exact() && body.properties().look_set().is_empty()) {
        Some(exact)
            if parts
                .last()
                .is_some_and(|part| *part.kind() == HirKind::Look(Look::WordUnicode)) =>
        {
            Commands::Prefixes(exact)
        }
        Some(_) => Commands::Texts(texts.iter().map(ToString::to_string).collect()),
        // The last word may go on.
        None => within(
            texts
                .iter()
                .map(|text| leading_words(&text[..text.rfind(char::is_whitespace).unwrap_or(0)]))
                .collect(),
        ),
    }
}

/// Converts the text of a policy file.
pub fn import_gemini(text: &str) -> Result<Conversion, ImportError> {
    let file: PolicyFile = toml::from_str(text).map_err(|error| {
        ImportError(format!("invalid policy: {}", error.to_string().trim_end()))
    })?;
    if file.rule.is_empty() {
        return Err(ImportError("it has no `[[rule]]`".to_owned()));
    }
    let mut out = Conversion::default();
    out.comment(
        "Imported from a Gemini CLI policy. Priorities are gone: the strictest matching rule wins.",
    );
    out.text.push('\n');
    file.other
        .keys()
        .for_each(|key| out.omit(key, "not imported; only `[[rule]]` has an equivalent"));
    for rule in &file.rule {
        let decision = match rule.decision.as_str() {
            "allow" => Decision::Allow,
            "ask_user" => Decision::Prompt,
            "deny" => Decision::Forbidden,
            other => return Err(ImportError(format!("unknown decision {other:?}"))),
        };
        if let Err(reason) = import_rule(&mut out, rule, decision, &file.rule) {
            out.omit(&rule.title(), reason);
        }
    }
    out.with_lifts()
}

/// A pattern for the commands that start with `text`. For an allow it is narrower: whole words only.
fn text_pattern(text: &str, decision: Decision) -> Vec<Choice> {
    let words = plain_words(text).unwrap_or_default();
    let mut pattern = literals(&words);
    match (pattern.last_mut().zip(words.last()), text.ends_with(' '), decision.restricts()) {
        (_, true, false) => {
            pattern.push(["*", "-*"].map(|glob| Word::Glob(glob.to_owned())).into())
        }
        (Some((choice, last)), false, true) => {
            choice.push(Word::Glob(escape_glob(last).replace('*', "\\*") + "*"))
        }
        _ => {}
    }
    pattern
}

/// A rule for MCP servers' tools, for Gemini CLI's own file tools, or for others.
fn import_tools(
    out: &mut Conversion,
    rule: &Rule,
    decision: Decision,
    all: &[Rule],
) -> Result<(), &'static str> {
    let server =
        |rule: &'_ Rule| rule.other.get("mcpName").and_then(toml::Value::as_str).map(str::to_owned);
    let overlaps = |other: &&Rule| {
        (server(other).is_none()
            || server(other) == server(rule)
            || [rule, other].iter().any(|it| server(it).as_deref() == Some("*")))
            && other.tools().iter().any(|tool| {
                tool.contains('*')
                    || rule.tools().iter().any(|own| own == tool || own.contains('*'))
            })
    };
    let mut exceptions = all
        .iter()
        .filter(overlaps)
        .filter(|other| other.decision == "allow" && other.priority > rule.priority);
    if decision == Decision::Allow && rule.is_limited() {
        return Err("not imported; it has no equivalent that allows no more");
    }
    // Below an allow, it is only for the calls that are left over.
    let is_fallback = decision.restricts()
        && rule.tools().iter().all(|tool| tool.contains('*'))
        && exceptions.next().is_some();
    let mut result = if rule.is_limited() {
        Err("imported stricter; here it holds in every mode, and for all arguments")
    } else {
        Ok(())
    };
    for tool in rule.tools() {
        let own = server(rule);
        let named =
            tool.strip_prefix("mcp_").map(|rest| rest.split_once('_').unwrap_or((rest, "*")));
        match (own.as_deref(), named.or(tool.split_once("__"))) {
            (None, None) if FILE_TOOLS.contains(&tool) => {
                result = Err(
                    "not imported for file and fetch tools; path and network rules govern those",
                )
            }
            (None, Some((server, name))) => {
                out.call_rule(Some(server), name, decision, fallback(is_fallback))
            }
            (server, _) => out.call_rule(server, tool, decision, fallback(is_fallback)),
        }
    }
    result
}

fn fallback(is_fallback: bool) -> &'static str {
    if is_fallback { ", fallback = True" } else { "" }
}

/// The error says how the result differs from the rule.
fn import_rule(
    out: &mut Conversion,
    rule: &Rule,
    decision: Decision,
    all: &[Rule],
) -> Result<(), &'static str> {
    let is_other_mode = |mode: &toml::Value| matches!(mode.as_str(), Some("plan"));
    let modes = rule.other.get("modes").and_then(toml::Value::as_array);
    if modes.is_some_and(|modes| !modes.is_empty() && modes.iter().all(is_other_mode)) {
        return Err("not imported; it is for plan mode alone, which Gemini CLI keeps to by itself");
    } else if !rule.is_for_shell() {
        return import_tools(out, rule, decision, all);
    }
    let is_limited = rule.is_limited();
    let others = |is_allow: bool| {
        all.iter()
            .filter(move |other| other.is_for_shell() && (other.decision == "allow") == is_allow)
    };
    let has_exceptions = || others(true).any(|allow| allow.priority > rule.priority);
    let reason = rule
        .deny_message
        .as_deref()
        .filter(|text| !text.trim().is_empty())
        .map(|text| format!(", justification = {}", quote(text)));
    let mut add = |starts: &[Vec<Choice>]| {
        starts.iter().for_each(|words| {
            out.prefix_rule(words, decision, reason.as_deref().unwrap_or_default())
        })
    };
    let patterns = |commands: &Commands| -> Vec<Vec<Choice>> {
        match commands {
            Commands::Prefixes(starts) | Commands::Within(starts) => {
                starts.iter().map(|words| literals(words)).collect()
            }
            Commands::Texts(texts) => {
                texts.iter().map(|text| text_pattern(text, decision)).collect()
            }
            Commands::All | Commands::Unknown => Vec::new(),
        }
    };
    let starts = patterns(&rule.commands());
    match (rule.commands(), decision) {
        (Commands::Prefixes(_) | Commands::Texts(_), Decision::Allow) if !is_limited => {
            let is_overruled = |other: &Rule| {
                other.priority >= rule.priority
                    && match other.commands() {
                        Commands::Unknown => true,
                        Commands::All => other.holds_by_default(),
                        _ => false,
                    }
            };
            if others(false).any(is_overruled) {
                return Err("not imported; a restriction that has no equivalent may overrule it");
            }
            add(&starts);
        }
        (_, Decision::Allow) => {
            return Err("not imported; it has no equivalent that allows no more");
        }
        (Commands::Prefixes(_) | Commands::Texts(_), _) => {
            add(&starts);
            let is_within = |inner: &Vec<Choice>, start: &Vec<Choice>| {
                inner.len() >= start.len() && inner.iter().zip(start).all(|(a, b)| a[0] == b[0])
            };
            let is_inside = |allow: &Rule| {
                patterns(&allow.commands())
                    .iter()
                    .any(|inner| starts.iter().any(|start| is_within(inner, start)))
            };
            if is_limited
                || others(true).any(|allow| allow.priority > rule.priority && is_inside(allow))
            {
                return Err("imported stricter; here it holds in every mode, and over any allow");
            }
        }
        (Commands::Within(_), _) => {
            add(&starts);
            return Err("imported wider, for every command with the same first words");
        }
        (Commands::All, Decision::Forbidden) if !has_exceptions() && !is_limited => {
            out.prefix_rule(&[vec![Word::Glob("*".to_owned())]], decision, "")
        }
        (Commands::All, _) if !is_limited => {
            out.prefix_rule(&[vec![Word::Glob("*".to_owned())]], decision, fallback(true))
        }
        (Commands::All, _) => {
            return Err(
                "not imported; a command that no rule decides is `unmatched`, which the host handles",
            );
        }
        (Commands::Unknown, _) => return Err("not imported; its pattern has no fixed first words"),
    }
    if rule.tools().iter().any(|&tool| tool != SHELL) && rule.command_prefix.is_none() {
        Err("imported for shell commands only")
    } else {
        Ok(())
    }
}
