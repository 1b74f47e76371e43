//! Claude Code's `permissions`.

use execgate_runtime::{Decision, build::reading::normalize_host};
use serde_json::Value;

use super::{Conversion, ImportError, choice, leading_words, list, literals, plain_words, quote};
use crate::model::{Word, escape_glob};

/// Converts the text of a `settings.json`. A restriction may come out wider, an allow only narrower.
pub fn import_claude(json: &str) -> Result<Conversion, ImportError> {
    let settings: Value = serde_json::from_str(json)
        .map_err(|error| ImportError(format!("invalid JSON: {error}")))?;
    let permissions = settings["permissions"]
        .as_object()
        .ok_or_else(|| ImportError("it has no `permissions` object".to_owned()))?;
    let mut out = Conversion::default();
    out.comment("Imported from Claude Code permissions. The strictest matching rule wins, as it does there.");
    let lists =
        [("deny", Decision::Forbidden), ("ask", Decision::Prompt), ("allow", Decision::Allow)];
    for (key, value) in
        permissions.iter().filter(|(key, _)| !lists.iter().any(|(name, _)| name == key))
    {
        out.omit(
            &format!("{key} = {value}"),
            "not imported; it is a setting of Claude Code itself",
        );
    }
    for (key, decision) in lists {
        let Some(entries) = permissions.get(key) else { continue };
        let entries: Option<Vec<&str>> =
            entries.as_array().and_then(|entries| entries.iter().map(Value::as_str).collect());
        let entries = entries
            .ok_or_else(|| ImportError(format!("`permissions.{key}` must be a list of strings")))?;
        out.text.push('\n');
        for entry in entries {
            if let Err(reason) = import_entry(&mut out, entry.trim(), decision) {
                out.omit(&format!("{key} {entry}"), reason);
            }
        }
    }
    Ok(out)
}

/// The tool and the specifier of an entry.
fn parts(entry: &str) -> (&str, &str) {
    match entry.trim().strip_suffix(')').and_then(|entry| entry.split_once('(')) {
        Some((tool, specifier)) => (tool, specifier.trim()),
        None => (entry.trim(), "*"),
    }
}

/// The tools for commands and files that an entry's tool, which may have a wildcard, can mean.
fn tools(entry: &str) -> impl Iterator<Item = &'static str> {
    let named = parts(entry).0;
    let fits = move |tool: &&str| match named.split_once('*') {
        Some((start, _)) => tool.starts_with(start),
        None => *tool == named,
    };
    ["Bash", "Read", "Edit", "Write", "MultiEdit", "NotebookEdit"].into_iter().filter(fits)
}

/// Whether an entry of `permissions` could bear on a command or on a file.
pub fn is_about_commands_or_files(entry: &str) -> bool {
    tools(entry).next().is_some()
}

/// Whether it is about changing files.
pub fn is_about_edits(entry: &str) -> bool {
    tools(entry).any(|tool| !matches!(tool, "Bash" | "Read"))
}

/// Rules that restrict at least all that these `deny` and `ask` entries do, from whichever
/// settings file they come.
pub fn claude_limits(entries: &[String]) -> String {
    let mut out = Conversion::default();
    let limits = entries.iter().flat_map(|entry| tools(entry).map(|tool| (tool, parts(entry).1)));
    let limits = Vec::from_iter(limits);
    if limits.iter().any(|&(tool, _)| tool == "Read") {
        // It searches every file without naming one.
        let _ = command(&mut out, "git grep *", Decision::Prompt);
    }
    for (tool, specifier) in limits {
        if tool == "Bash" {
            // A restriction always comes out, if perhaps wider.
            let _ = command(&mut out, specifier, Decision::Prompt);
            continue;
        }
        // A path counts from a folder that depends on the file and on where the host is.
        let names = specifier.split('/').filter(|name| !matches!(*name, "" | "." | ".."));
        let anywhere =
            format!("**/{}", Vec::from_iter(names.skip_while(|name| *name == "~")).join("/"));
        let is_fixed = specifier.starts_with("//") || specifier.starts_with("~/");
        let access = if tool == "Read" { r#"["list", "read", "write"]"# } else { r#""write""# };
        for path in [specifier].into_iter().chain((!is_fixed).then_some(&*anywhere)) {
            // A name that ends in a wildcard may be a folder's.
            for path in [path.to_owned(), format!("{}/**", path.trim_end_matches('/'))] {
                let path = if path == "*/**" { "*" } else { &path };
                if path_rule(&mut out, path, access, Decision::Prompt).is_err() {
                    let _ = path_rule(&mut out, "*", access, Decision::Prompt);
                }
            }
        }
    }
    out.text
}

/// The error says how the result differs from the entry.
fn import_entry(out: &mut Conversion, entry: &str, decision: Decision) -> Result<(), &'static str> {
    let (tool, specifier) = parts(entry);
    let access = match tool {
        "Bash" => return command(out, specifier, decision),
        "WebFetch" => return host(out, specifier, decision),
        "Read" | "Grep" | "Glob" => "read",
        "Edit" | "Write" | "MultiEdit" | "NotebookEdit" => "write",
        _ => return Err("not imported; execgate has no rules for this tool"),
    };
    if !decision.restricts() {
        return Err(if access == "read" {
            "not imported; reading needs no allow"
        } else {
            "not imported; a path rule would allow shell redirections too"
        });
    }
    path_rule(out, specifier, &quote(access), decision)
}

/// `access` is Starlark.
fn path_rule(
    out: &mut Conversion,
    specifier: &str,
    access: &str,
    decision: Decision,
) -> Result<(), &'static str> {
    // As in .gitignore, a name without a slash matches at any depth.
    let glob = match specifier {
        "" | "*" | "**" => "/**".to_owned(),
        _ if specifier.starts_with("//") => specifier[1..].to_owned(),
        _ if specifier.starts_with('/') => format!(".{specifier}"),
        _ if specifier.starts_with("**/") => format!("/{specifier}"),
        _ if !specifier.trim_end_matches('/').contains('/') && specifier != "~" => {
            format!("/**/{specifier}")
        }
        _ => specifier.to_owned(),
    };
    let name = |name: &str| {
        if name == "**" { name.to_owned() } else { name.replace("**", "*").replace('{', "\\{") }
    };
    let glob = glob.split('/').map(name).collect::<Vec<_>>().join("/");
    let rule = format!(
        "path_rule(paths = [{}], access = {access}, decision = \"{decision}\")",
        quote(&glob)
    );
    crate::evaluate(&[crate::Source::text("", &rule)])
        .map_err(|_| "not imported; the path has no equivalent")?;
    out.line(format_args!("{rule}"));
    Ok(())
}

fn host(out: &mut Conversion, specifier: &str, decision: Decision) -> Result<(), &'static str> {
    if !decision.restricts() {
        return Err("not imported; a network rule would allow more than fetching pages");
    }
    let host = specifier
        .strip_prefix("domain:")
        .and_then(|host| normalize_host(host).ok())
        .ok_or("not imported; a network rule names one host")?;
    out.line(format_args!(
        "network_rule(host = {}, protocol = \"https\", decision = \"{decision}\")",
        quote(&host)
    ));
    Ok(())
}

/// A word in which only `*` is special.
fn word(text: &str) -> Word {
    if text.contains('*') { Word::Glob(escape_glob(text)) } else { Word::Literal(text.to_owned()) }
}

fn command(out: &mut Conversion, specifier: &str, decision: Decision) -> Result<(), &'static str> {
    if specifier.contains(crate::source::is_false_space) {
        if !decision.restricts() {
            return Err("not imported; it has a no-break or other special space");
        }
        command(out, &specifier.replace(crate::source::is_false_space, " "), decision)?;
        return Err("it has a no-break or other special space; imported with plain ones");
    }
    let anything = vec![vec![Word::Glob("*".to_owned())]];
    let open = specifier.strip_suffix(":*").or(specifier.strip_suffix(" *"));
    let Some(words) = plain_words(open.unwrap_or(specifier)) else {
        if !decision.restricts() {
            return Err(
                "not imported; it is not one simple command, and execgate judges each command of a script by itself",
            );
        }
        // Without any rule in its place, the allows would let through what it stops.
        let mut starts =
            open.unwrap_or(specifier).split(['|', '&', ';', '(', '`', '\n']).map(leading_words);
        let pattern =
            starts.find(|words| !words.is_empty()).map_or(anything, |words| literals(&words));
        out.prefix_rule(&pattern, Decision::Prompt, "");
        return Err(
            "it is not one simple command; imported as a prompt for the first that it names, or else for all",
        );
    };
    let is_open = open.is_some() || specifier.ends_with('*');
    let end = if is_open { "" } else { ", only = []" };
    if !decision.restricts() {
        if words[0].starts_with('*') {
            return Err("not imported; it would allow any program");
        }
        out.prefix_rule(
            &words.iter().map(|text| vec![word(text)]).collect::<Vec<_>>(),
            decision,
            end,
        );
        let spans_words = words[..words.len() - usize::from(open.is_none())]
            .iter()
            .any(|word| word.contains('*'));
        return if spans_words {
            Err("imported narrower; here a `*` stands within one word")
        } else {
            Ok(())
        };
    }
    // A `*` may span words, so what follows it may stand anywhere.
    let fixed = words.iter().take_while(|word| !word.contains('*')).count();
    let (mut pattern, mut rest) = (literals(&words[..fixed]), &words[fixed..]);
    if let Some((first, after)) = rest.split_first().filter(|(first, _)| !first.starts_with('*')) {
        pattern.push(vec![word(&format!("{}*", first.split('*').next().unwrap_or_default()))]);
        rest = after;
    } else if fixed == 0 {
        // The first words may be the program's too, so they get a rule of their own.
        let shifted: Vec<_> =
            rest.iter().filter(|word| *word != "*").map(|text| vec![word(text)]).collect();
        if !shifted.is_empty() {
            out.prefix_rule(&shifted, decision, "");
        }
        pattern = anything;
    }
    let items: Vec<_> =
        rest.iter().filter(|word| *word != "*").map(|text| choice(&[word(text)])).collect();
    let containing = if items.is_empty() {
        String::new()
    } else {
        format!(", containing = {}", list(items.into_iter()))
    };
    out.prefix_rule(&pattern, decision, if fixed == words.len() { end } else { &containing });
    Ok(())
}
