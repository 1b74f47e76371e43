//! Network rules.

use crate::{Decision, Policy, Protocol, Rule, tables::Key};

/// A host as rules file it: trimmed, in lower case, and without IPv6 brackets,
/// a port or trailing dots. The error says what is wrong with it.
pub fn normalize_host(host: &str) -> Result<String, &'static str> {
    let host = host.trim();
    if host.contains(['/', '?', '#']) {
        return Err("give a host name or address, without scheme, path or query");
    }
    let is_port = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let name = match host.strip_prefix('[') {
        Some(bracketed) => match bracketed.split_once(']') {
            Some((address, rest))
                if rest.is_empty() || rest.strip_prefix(':').is_some_and(is_port) =>
            {
                address
            }
            Some(_) => return Err("only a port may follow `]`"),
            None => return Err("`[` is never closed"),
        },
        None => match host.split_once(':') {
            Some((name, port)) if !name.is_empty() && is_port(port) => name,
            _ => host,
        },
    };
    let name = name.trim_end_matches('.').trim();
    if name.is_empty() {
        Err("it is empty")
    } else if name.contains('*') {
        Err("wildcards are not supported")
    } else if name.contains(char::is_whitespace) {
        Err("it contains white space")
    } else {
        Ok(name.to_ascii_lowercase())
    }
}

/// A printable line that says what `rule` makes of connecting to `host`.
#[cfg(feature = "session")]
pub(crate) fn explain(host: &str, rule: Option<Rule<'_>>) -> String {
    use crate::explain::{cite, printable, quoted};
    let mut text = format!("{}: ", quoted(host));
    match rule {
        Some(rule) => cite(&mut text, rule, "matches"),
        None => text += "no rule allows connecting to it.",
    }
    printable(&text).into_owned()
}

/// An allow holds for its own protocol; a restriction holds for the host.
pub(crate) fn decide<'p>(
    layers: &'p [Policy],
    host: &str,
    protocol: Protocol,
) -> (Decision, Option<Rule<'p>>) {
    let Ok(host) = normalize_host(host) else {
        let restricts = |layer: &Policy| {
            let tables = &layer.tables;
            let mut hosts = tables.iter(tables.get(tables.root.network).edges.entries);
            hosts.any(|host| tables.get(host.value).decision.restricts())
        };
        let decision =
            if layers.iter().any(restricts) { Decision::Prompt } else { Decision::Unmatched };
        return (decision, None);
    };
    let key = Key::new(host.as_bytes());
    let rules = layers.iter().flat_map(|layer| {
        let tables = &layer.tables;
        let state = tables.get(tables.step(tables.root.network, &key));
        tables.iter(state.accepts).map(|accept| layer.rule(accept.rule))
    });
    let rules =
        rules.filter(|rule| rule.decision().restricts() || rule.record().protocol == protocol);
    let lifting = Vec::from_iter(rules.clone().filter(|rule| rule.record().lifts.is_some()));
    let rule = rules
        .filter(|rule| !lifting.iter().any(|allow| allow.lifts_rule(rule)))
        .max_by_key(|rule| (rule.decision(), rule.human_only()));
    (rule.map_or(Decision::Unmatched, |rule| rule.decision()), rule)
}
