//! Secrets in text of any kind: tokens, and the values that follow a secret's name.

use std::ops::Range;

use super::{Detector, formats};
use crate::bytes::{alphanumerics_and, is_among};

pub(super) const MAX_NAME_LEN: usize = 128;
const MAX_HASH_LEN: usize = 128;
const MIN_TOKEN_LEN: usize = 8;

/// What ends a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Syntax {
    /// Prose, settings or output: a setting's value runs to the end of its line.
    Plain,
    /// A script: a value is one word of the shell's.
    Shell,
}

#[derive(Clone, Debug)]
pub(super) struct Found {
    pub range: Range<usize>,
    /// It only looks random, as a hash does too.
    pub is_guess: bool,
}

fn is_in_word(byte: u8) -> bool {
    is_among(byte, const { &alphanumerics_and(b"_-+.") })
}

pub(super) fn is_quote(byte: u8) -> bool {
    matches!(byte, b'"' | b'\'')
}

fn skip(text: &[u8], mut at: usize, is_skipped: impl Fn(u8) -> bool) -> usize {
    while text.get(at).is_some_and(|&byte| is_skipped(byte)) {
        at += 1;
    }
    at
}

fn skip_blanks(text: &[u8], at: usize) -> usize {
    skip(text, at, |byte| matches!(byte, b' ' | b'\t'))
}

/// The first word from `at` on; an empty one at the end if there is none.
#[inline]
pub(super) fn next_word(text: &[u8], at: usize) -> Range<usize> {
    let start = skip(text, at, |byte| !is_in_word(byte));
    // In JSON or a format string, a line starts after `\n`.
    let is_escape =
        text[..start].ends_with(b"\\") && matches!(text.get(start), Some(b'n' | b'r' | b't'));
    start + usize::from(is_escape)..skip(text, start, is_in_word)
}

/// `--api-key` and `apiKey` as `API_KEY`.
pub(super) fn as_variable(name: &[u8]) -> Vec<u8> {
    let (mut usual, mut previous) = (Vec::with_capacity(name.len() + 4), 0u8);
    for &byte in &name[skip(name, 0, |byte| matches!(byte, b'-' | b'+'))..] {
        usual.extend((previous.is_ascii_lowercase() && byte.is_ascii_uppercase()).then_some(b'_'));
        usual.push(if matches!(byte, b'-' | b'.') { b'_' } else { byte.to_ascii_uppercase() });
        previous = byte;
    }
    usual
}

impl Detector<'_> {
    pub(super) fn find(self, text: &[u8], syntax: Syntax) -> Vec<Found> {
        let certain = |range| Found { range, is_guess: false };
        let mut found = Vec::from_iter(formats::key_bodies(text).map(certain));
        found.extend(formats::secret_data(text).map(certain));
        formats::random_runs(text, |range| {
            found.push(Found { is_guess: range.len() <= MAX_HASH_LEN, range })
        });
        let (mut at, mut previous, mut buffers) = (0, 0..0, None);
        while at < text.len() {
            let word = next_word(text, at);
            found.extend(self.token_in(text, word.clone()).map(certain));
            if syntax == Syntax::Plain && text.get(word.end) == Some(&b' ') {
                let add = |range| found.push(certain(range));
                self.in_quoted_command(text, word.clone(), buffers.get_or_insert_default(), add);
            }
            let value = self.value_after(text, previous, word.clone(), syntax);
            at = value.as_ref().map_or(word.end, |value| value.end.max(word.end));
            found.extend(value.filter(|value| !value.is_empty()).map(certain));
            previous = word;
        }
        found
    }

    /// A token may follow a diff's `+`, or the last of a few dashes or dots.
    pub(super) fn token_in(self, text: &[u8], word: Range<usize>) -> Option<Range<usize>> {
        let starts = word.start..word.end.saturating_sub(MIN_TOKEN_LEN - 1);
        let starts = starts.filter(|&at| at == word.start || b"-+.".contains(&text[at - 1]));
        let mut tokens = starts.take(4).map(|start| start..word.end);
        tokens.find(|token| self.lists(|root| root.tokens, &text[token.clone()]))
    }

    pub(super) fn value_after(
        self,
        text: &[u8],
        previous: Range<usize>,
        word: Range<usize>,
        syntax: Syntax,
    ) -> Option<Range<usize>> {
        let (name, before) = (&text[word.clone()], &text[..word.start]);
        let after = &text[word.end..];
        let in_address = match after.strip_prefix(b"://") {
            Some(rest) => {
                let found = formats::url_password(rest).or_else(|| formats::webhook_key(rest))?;
                Some(found.start + 3..found.end + 3)
            }
            None => formats::dsn_password(after),
        };
        if let Some(found) = in_address {
            let is_variable = after[found.start..].starts_with(b"$");
            return (!is_variable).then_some(word.end + found.start..word.end + found.end);
        }
        // A key may be quoted, and that quote escaped or in brackets.
        let closed = skip(text, word.end, |byte| is_quote(byte) || matches!(byte, b'\\' | b']'));
        let next = skip_blanks(text, closed);
        let is_apart = closed == word.end && next > closed;
        let is_in_query = || matches!(before, [.., b'?' | b'&']) && name == b"key";
        let is_secret = || self.names_secret(name) || is_in_query();
        match text[next..] {
            [b'=', b'=', ..] | [b':', b':', ..] => None,
            [b':', b'-' | b'=', ..] if before.ends_with(b"${") => {
                is_secret().then(|| next + 2..skip(text, next + 2, |byte| !b"}$\n".contains(&byte)))
            }
            [b'=', b'>', ..] | [b':', b'=', ..] if is_secret() => {
                quoted(text, skip_blanks(text, next + 2))
            }
            [b'=', b'(', ..] if syntax == Syntax::Shell && is_secret() => {
                Some(next + 2..skip(text, next + 2, |byte| byte != b')'))
            }
            [b'=', ..] if is_secret() => {
                let is_spaced = syntax == Syntax::Plain || next > closed;
                let start = if is_spaced { skip_blanks(text, next + 1) } else { next + 1 };
                let line =
                    before.iter().rev().take(MAX_NAME_LEN).find(|byte| !b" \t".contains(byte));
                let is_setting =
                    syntax == Syntax::Plain && line.is_none_or(|it| b"\n:".contains(it));
                value(text, start, if is_setting { ends_line } else { ends_word })
            }
            // Not a search's `tokens.py:12:`, nor a rule's place.
            [b':', after, ..] if !before.ends_with(b"/") && !after.is_ascii_digit() => {
                let is_file = name.contains(&b'.') && after != b' ' && closed == word.end;
                if is_file || !is_secret() {
                    return None;
                }
                let start = skip_blanks(text, next + 1);
                let scheme = skip(text, start, |byte| byte.is_ascii_alphabetic());
                let has_scheme =
                    text.get(scheme) == Some(&b' ') && self.is_placeholder(&text[start..scheme]);
                value(text, if has_scheme { scheme + 1 } else { start }, ends_line)
            }
            [b'(', ..] if next == word.end => quoted(text, next + 1).filter(|_| is_secret()),
            // `define('NAME', 'value')`
            [b',', ..] if matches!(before, [.., b'(', b'"' | b'\'']) && is_secret() => {
                quoted(text, skip_blanks(text, next + 1))
            }
            [b'>', ..] if before.ends_with(b"<") && is_secret() => {
                let end = skip(text, next + 1, |byte| !b"<\n".contains(&byte));
                (text[end..].starts_with(b"</") && !is_expansion(&text[next + 1..]))
                    .then_some(next + 1..end)
            }
            // Kubernetes gives a variable's value on the line after its name.
            [b'\r' | b'\n', ..] if before.ends_with(b"name: ") && is_secret() => {
                let key = skip(text, next, |byte| byte.is_ascii_whitespace());
                let start = text[key..].starts_with(b"value:").then_some(key + 6)?;
                value(text, skip_blanks(text, start), ends_line)
            }
            // `<add key="NAME" value="…"/>`
            [b'v', b'a', b'l', b'u', b'e', b'=', ..] if closed > word.end && is_secret() => {
                quoted(text, next + 6)
            }
            // SQL's `PASSWORD E'…'` and `PASSWORD FOR user = '…'`.
            [b'E', b'\'', ..] if is_apart && is_secret() => quoted(text, next + 1),
            [b'F', b'O', b'R', b' ', ..] if name == b"PASSWORD" => {
                let user = text[next..].iter().take(MAX_NAME_LEN).position(|&byte| byte == b'=')?;
                quoted(text, skip_blanks(text, next + user + 1))
            }
            [first, ..] if is_apart && first != b'-' => {
                let is_file = name.contains(&b'.') || before.ends_with(b"/");
                let is_announced = self.announces(text, previous, word.clone())
                    || name == b"password" && formats::is_in_netrc(before)
                    || (name.starts_with(b"--") || is_quote(first) || first == b'\\')
                        && !is_file
                        && is_secret();
                is_announced.then(|| value(text, next, ends_word)).flatten()
            }
            _ => None,
        }
    }

    /// Whether the word, alone or with the one before it, says that a secret is next.
    fn announces(self, text: &[u8], previous: Range<usize>, word: Range<usize>) -> bool {
        let mut phrase = [0; 32];
        let is_pair = previous.end + 1 == word.start;
        [word.start].into_iter().chain(is_pair.then_some(previous.start)).any(|start| {
            phrase.get_mut(..word.end - start).is_some_and(|phrase| {
                phrase.copy_from_slice(&text[start..word.end]);
                phrase.make_ascii_lowercase();
                self.lists(|root| root.secret_phrases, phrase)
            })
        })
    }
}

fn ends_word(byte: u8) -> bool {
    byte.is_ascii_whitespace() || b";&|<>()`".contains(&byte)
}

fn ends_line(byte: u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}

/// The inside of the string that opens at `at`.
pub(super) fn quoted(text: &[u8], at: usize) -> Option<Range<usize>> {
    let opening = skip(text, at, |byte| byte == b'\\' || byte == b'$').min(at + 3);
    let quote = *text.get(opening).filter(|&&byte| is_quote(byte))?;
    let (start, is_nested) = (opening + 1, text[at..opening].contains(&b'\\'));
    if quote == b'"' && is_expansion(&text[start..]) {
        return None;
    }
    let mut end = start;
    loop {
        end += match text[end..] {
            [b'\\', next, ..] if next == quote && is_nested => break,
            // The shell's way to put a quote inside quotes.
            [b'\'', b'\\', b'\'', b'\'', ..] if quote == b'\'' => 4,
            [b'\\', _, ..] if quote == b'"' || opening > at => 2,
            [first, second, ..] if first == quote && second == quote && end > start => 2,
            [first, ..] if first != quote => 1,
            [_, ..] => break,
            [] => return Some(start..skip(text, start, |byte| !ends_line(byte))),
        };
    }
    Some(start..end)
}

/// A variable's name gives nothing away.
pub(super) fn is_expansion(value: &[u8]) -> bool {
    matches!(value, [b'$', b'{' | b'(' | b'_' | b'A'..=b'Z' | b'a'..=b'z', ..] | [b'`', ..] | [b'{', b'{', ..])
}

/// The value that starts at `start`, quoted or up to where `ends` says.
fn value(text: &[u8], start: usize, ends: fn(u8) -> bool) -> Option<Range<usize>> {
    let rest = text.get(start..)?;
    if matches!(rest, [b'"' | b'\'', ..] | [b'\\' | b'$', b'"' | b'\'', ..]) {
        let inside = quoted(text, start)?;
        // More of the same word may follow the closing quote.
        let goes_on = text.get(inside.end + 1).is_some_and(u8::is_ascii_alphanumeric);
        return Some(if goes_on {
            inside.start..bare_end(text, inside.end + 1, ends_word)
        } else {
            inside
        });
    }
    let name = skip(rest, 0, |byte| byte.is_ascii_alphabetic() || matches!(byte, b'_' | b'.'));
    let is_code = match rest[name..] {
        [b'(', b')' | b'"' | b'\'', ..] | [b'[', b'"' | b'\'', ..] | [b'{' | b'[', b'\n', ..] => {
            true
        }
        [b'(', ..] => rest[..name].contains(&b'.'),
        _ => is_expansion(rest),
    };
    (!is_code).then(|| start..bare_end(text, start, ends))
}

fn bare_end(text: &[u8], mut at: usize, ends: fn(u8) -> bool) -> usize {
    loop {
        at += match text[at..] {
            [b'\\', b'n' | b'r' | b'"', ..] | [b'$', b'(', ..] => return at,
            [b'\\', _, ..] => 2,
            // This closes the string that the whole setting is in.
            [first]
            | [first, b' ' | b'\r' | b'\n' | b',' | b';' | b')' | b'}' | b']' | b'>' | b'|', ..]
                if is_quote(first) =>
            {
                return at;
            }
            [first, ..] if !ends(first) => 1,
            _ => return at,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::Detector;

    #[test]
    fn credentials_are_masked() {
        for (text, expected) in [
            ("run API_TOKEN=abc make", "run API_TOKEN=% make"),
            (".env:SMTP_PW=a b;c\nnext", ".env:SMTP_PW=%\nnext"),
            ("export DB_PASSWORD='a b c'; ls", "export DB_PASSWORD='%'; ls"),
            ("-H 'Authorization: Token abc' x", "-H 'Authorization: Token %' x"),
            ("postgres://me:p@ss@db/app", "postgres://me:%@db/app"),
            ("open me:abc@tcp(db)/app", "open me:%@tcp(db)/app"),
            (
                "https://hooks.slack.com/services/T1/B2/abcdefghijkl",
                "https://hooks.slack.com/services/T1/B2/%",
            ),
            (
                "kind: Secret\ndata:\n  a: YWJj\ntype: Opaque",
                "kind: Secret\ndata:\n  a: %\ntype: Opaque",
            ),
            ("login --password abc --verbose", "login --password % --verbose"),
            (r#"{"apiKey": "a\"b", "c": 1}"#, r#"{"apiKey": "%", "c": 1}"#),
            (r#""{\"secret\": \"abc\"}""#, r#""{\"secret\": \"%\"}""#),
            (r#""a\nghp_0123456789abcdefghij""#, r#""a\n%""#),
            ("echo Zm9vYmFyQmF6MTIzNDU2Nzg5MA", "echo %"),
            ("ALTER USER a IDENTIFIED BY 'it''s';", "ALTER USER a IDENTIFIED BY '%';"),
            ("machine a login b password c", "machine a login b password %"),
            ("I ran `mysql -uroot -pabc` twice", "I ran `mysql -uroot -p%` twice"),
            ("+ sshpass -p 'a b' ssh h\nok", "+ sshpass -p '%' ssh h\nok"),
            ("curl -s \\\n  -u me:abc http://h", "curl -s \\\n  -u % http://h"),
            ("define('DB_PASSWORD', 'abc');", "define('DB_PASSWORD', '%');"),
            ("<password>abc</password>", "<password>%</password>"),
            ("- name: DB_PASS\n  value: abc\n", "- name: DB_PASS\n  value: %\n"),
            ("SET PASSWORD FOR a = 'abc'", "SET PASSWORD FOR a = '%'"),
            ("WITH PASSWORD E'abc'", "WITH PASSWORD E'%'"),
            ("https://h/a?key=abc&b=c", "https://h/a?key=%&b=c"),
            (
                "-----BEGIN RSA PRIVATE KEY-----\nab\ncd\n-----END",
                "-----BEGIN RSA PRIVATE KEY-----\n%\n-----END",
            ),
            ("… ab/c\ncd==\n-----END PRIVATE KEY-----", "… %\n-----END PRIVATE KEY-----"),
        ] {
            assert_eq!(Detector::default().mask(text), expected.replace('%', "MASKED"));
        }
    }

    #[test]
    fn ordinary_text_stays_as_it_is() {
        for text in [
            "git push -u origin main",
            "fix the vault login flow; run mysql -p\"$PW\" with <token> set",
            "`id -u root`: no rule at std/secrets:7. This may",
            "grep -rn token src/AuthenticationServiceFactory.java",
            "TOKEN=$GITHUB_TOKEN make test_some_rather_long_name_2024",
            "tokens.py:12:token = read_token()",
            "curl -H \"Authorization: Bearer $TOKEN\" --max-tokens 5 http://localhost:3000/@a/b",
            "git clone ssh://git@example.com/é.git /Users/Dev/Documents/Project2/src/components",
        ] {
            assert_eq!(Detector::default().mask(text), text);
        }
    }
}
