//! A search's patterns, as regular expressions that match at least the lines that the tool's would.

use execgate_runtime::disk::Manner;
use regex::{Regex, RegexBuilder};

/// A pattern that takes more room than this is not read.
const MAX_REGEX_BYTES: usize = 8 << 20;

/// `None` if any of them cannot be read.
pub(crate) fn compile(patterns: &[String], manner: Manner) -> Option<Regex> {
    // A line break parts two patterns.
    let each = patterns.iter().flat_map(|pattern| pattern.split('\n')).map(|pattern| {
        let source = match manner & Manner::SYNTAXES {
            Manner::FIXED => regex::escape(pattern),
            Manner::BASIC => from_posix(pattern, false)?,
            Manner::EXTENDED => from_posix(pattern, true)?,
            // Perl reads these otherwise than Rust does.
            _ if ["\\<", "\\>", "\\v", "&&", "~~", "(?x"].iter().any(|it| pattern.contains(it)) => {
                return None;
            }
            _ => pattern.to_owned(),
        };
        Some(format!("(?:{source})"))
    });
    let mut builder = RegexBuilder::new(&each.collect::<Option<Vec<_>>>()?.join("|"));
    builder.case_insensitive(manner.has(Manner::ANY_CASE)).size_limit(MAX_REGEX_BYTES).build().ok()
}

pub(crate) fn matches_a_line(regex: &Regex, text: &[u8]) -> bool {
    String::from_utf8_lossy(text).split_terminator('\n').any(|line| {
        regex.is_match(line) || line.strip_suffix('\r').is_some_and(|line| regex.is_match(line))
    })
}

/// `None` for whatever the various greps do not read alike.
fn from_posix(pattern: &str, is_extended: bool) -> Option<String> {
    let (mut out, mut rest, mut is_at_start) = (String::new(), pattern, true);
    while let Some(first) = rest.chars().next() {
        let is_escaped = first == '\\';
        let c = rest[usize::from(is_escaped)..].chars().next()?;
        rest = &rest[usize::from(is_escaped) + c.len_utf8()..];
        let is_operator = is_escaped != is_extended;
        match c {
            '(' | '|' | ')' if is_operator => out.push(c),
            '+' | '?' | '{' if is_operator && is_at_start => return None,
            '*' if !is_escaped && is_at_start => return None,
            '+' | '?' if is_operator => out.push(c),
            '{' if is_operator => {
                let (bounds, after) = rest.split_once(if is_extended { "}" } else { "\\}" })?;
                let is_count = bounds.starts_with(|c: char| c.is_ascii_digit())
                    && bounds.chars().all(|c| c.is_ascii_digit() || c == ',');
                (out, rest) = (is_count.then(|| format!("{out}{{{bounds}}}"))?, after);
            }
            '.' | '*' if !is_escaped => out.push(c),
            '^' if !is_escaped && (is_at_start || is_extended) => out.push(c),
            '$' if !is_escaped && (rest.is_empty() || is_extended) => out.push(c),
            // Elsewhere it is an anchor to some, and itself to others.
            '^' | '$' if !is_escaped => out += &format!("(?:{c}|\\{c})"),
            '[' if !is_escaped => rest = bracket(rest, &mut out)?,
            // Where a word ends turns on the locale, so it may end anywhere.
            'b' | 'B' | '<' | '>' if is_escaped => out += "(?:)",
            'w' | 's' | 'S' if is_escaped => out.extend(['\\', c]),
            'W' if is_escaped => out += "[^0-9A-Za-z_]",
            _ if is_escaped && (c.is_alphanumeric() || matches!(c, '`' | '\'')) => return None,
            _ => out += &regex::escape(c.encode_utf8(&mut [0; 4])),
        }
        is_at_start = matches!(c, '(' | '|') && is_operator || c == '^' && !is_escaped;
    }
    Some(out)
}

/// Adds the bracket expression that `rest` is the inside of, and gives what follows it.
fn bracket<'p>(mut rest: &'p str, out: &mut String) -> Option<&'p str> {
    out.push('[');
    if let Some(after) = rest.strip_prefix('^') {
        (*out, rest) = (format!("{out}^"), after);
    }
    let start = rest.len();
    loop {
        let c = rest.chars().next()?;
        let len = match c {
            ']' if rest.len() < start => {
                out.push(']');
                return Some(&rest[1..]);
            }
            '[' if rest[1..].starts_with(':') => rest.find(":]")? + 2,
            '[' if rest[1..].starts_with(['.', '=']) => return None,
            // It is itself to POSIX, and an escape to the grep in Claude Code.
            '\\' => return None,
            _ => c.len_utf8(),
        };
        let is_range = c == '-' && rest.len() < start && !rest[1..].starts_with([']', '-']);
        *out += &if is_range || len > c.len_utf8() {
            rest[..len].to_owned()
        } else {
            regex::escape(&rest[..len])
        };
        rest = &rest[len..];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finds(manner: Manner, pattern: &str) -> Option<bool> {
        let text = b"PORT=3000\r\nDB_URL=a+b(c)|d{2}\n# x^y $z ]\n";
        compile(&[pattern.to_owned()], manner).map(|regex| matches_a_line(&regex, text))
    }

    #[test]
    fn each_syntax_is_read_as_its_tools_read_it() {
        let (basic, extended) = (Manner::BASIC, Manner::EXTENDED);
        for (manner, pattern, expected) in [
            (basic, "a+b(c)|d{2}", Some(true)),
            (extended, "a+b(c)|d{2}", Some(false)),
            (basic, r"TODO\|^PORT", Some(true)),
            (extended, r"TODO\|^PORT", Some(false)),
            (basic, r"30\{3\}$", Some(true)),
            (extended, "^[[:upper:]_]+=[0-9]{5}", Some(false)),
            (basic, "x^y $z []]", Some(true)),
            (basic, "nothing\nPORT", Some(true)),
            (basic, "port", Some(false)),
            (basic | Manner::ANY_CASE, r"\<port\>", Some(true)),
            (basic, "", Some(true)),
            (Manner::FIXED, "P.RT", Some(false)),
            (Manner::REGEX, r"=\d{4}", Some(true)),
            (basic, r"\(0\)\1", None),
            (extended, r"[\d]", None),
            (extended, "*a", None),
            (Manner::REGEX, "(?<=P)ORT", None),
        ] {
            assert_eq!(finds(manner, pattern), expected, "{pattern}");
        }
    }
}
