//! Hiding what looks like a credential.

use std::borrow::Cow;

const MASK: &str = "***";

/// What vendors start their tokens with.
const PREFIXES: &[&str] = &[
    "sk-",
    "sk_",
    "rk_",
    "ghp_",
    "gho_",
    "ghs_",
    "ghu_",
    "ghr_",
    "github_pat_",
    "glpat-",
    "xox",
    "AKIA",
    "ASIA",
    "AIza",
    "ya29.",
    "npm_",
    "hf_",
    "pypi-",
    "eyJ",
];

/// Whether a variable, option or header of this name holds a credential.
pub(super) fn names_secret(name: &str) -> bool {
    let name = name.trim_start_matches('-').to_ascii_lowercase();
    [
        "token",
        "secret",
        "password",
        "passwd",
        "passphrase",
        "apikey",
        "credential",
        "authorization",
        "cookie",
    ]
    .iter()
    .any(|part| name.contains(part))
        || matches!(name.rsplit(['_', '-']).next(), Some("key" | "pass" | "pat"))
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-+.".contains(c)
}

/// How many bytes of `word` may stay, if it looks like a token.
fn token_start(word: &str) -> Option<usize> {
    let is_digit = |c: char| c.is_ascii_digit();
    if let Some(prefix) =
        PREFIXES.iter().find(|prefix| word.len() >= 16 && word.starts_with(**prefix))
    {
        return Some(prefix.len());
    }
    // Enough of a commit's hash stays to name it.
    if word.len() >= 32 && word.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Some(if word.len() == 40 { 7 } else { 0 });
    }
    let is_random = |run: &str| {
        run.len() >= 20
            && run.matches(is_digit).count() >= 2
            && run.contains(|c: char| c.is_ascii_uppercase())
            && run.contains(|c: char| c.is_ascii_lowercase())
    };
    word.split(['_', '-', '.']).any(is_random).then_some(0)
}

/// Whether `rest` starts as a reason goes on after a rules file's name: `:12. `.
fn is_line_number(rest: &str) -> bool {
    let digits = rest
        .strip_prefix(':')
        .map_or(0, |rest| rest.bytes().take_while(u8::is_ascii_digit).count());
    (1..=4).contains(&digits) && rest[1 + digits..].starts_with(". ")
}

/// The value that follows `word` at the start of `rest`, as offsets in `rest`, if it is a credential.
fn value_after(word: &str, rest: &str, is_option_for_secret: bool) -> Option<(usize, usize)> {
    let is_scheme =
        |word: &str| word.eq_ignore_ascii_case("bearer") || matches!(word, "Basic" | "token");
    let after_name = rest.trim_start_matches(['"', '\'', '\\']);
    let value = match after_name.trim_start_matches(' ').strip_prefix(['=', ':']) {
        Some(_) if is_line_number(rest) => return None,
        Some(value) if names_secret(word) && !value.starts_with(['=', ':']) => value,
        _ if word.eq_ignore_ascii_case("bearer")
            || (word.starts_with("--") || word.contains("_secret_")) && names_secret(word)
            || is_option_for_secret =>
        {
            rest.strip_prefix(' ')?
        }
        _ if matches!(word, "-u" | "--user") => {
            let (user, password) = rest.strip_prefix(' ')?.split_once([':', ' ', '\n'])?;
            let is_joined = rest[1 + user.len()..].starts_with(':') && !password.starts_with(' ');
            is_joined.then_some(password)?
        }
        _ => return None,
    };
    let value = value.trim_start_matches([' ', '\\']);
    let quote = value.chars().next().filter(|c| matches!(c, '"' | '\''));
    let value = &value[quote.map_or(0, char::len_utf8)..];
    let scheme =
        value[..value.floor_char_boundary(8)].split_once(' ').filter(|(first, _)| is_scheme(first));
    let value = &value[scheme.map_or(0, |(first, _)| first.len() + 1)..];
    // Whatever could be code stays in sight, or a stray quote would hide it from a reviewer.
    let inside = quote.and_then(|quote| value[..value.floor_char_boundary(100)].split_once(quote));
    let len = match inside
        .filter(|(inside, _)| !inside.contains(['\n', '\\', ';', '|', '`', '(', '/']))
    {
        Some((inside, _)) => inside.len(),
        None => value
            .find(|c: char| c.is_whitespace() || "\"'`;&|<>(),\\".contains(c))
            .unwrap_or(value.len()),
    };
    // A variable's name gives nothing away.
    (len > 0 && !value.starts_with(['$', '-'])).then_some((rest.len() - value.len(), len))
}

/// The lines of a private key, at the start of `rest`. Their ends may be escaped, as in JSON.
fn key_body(rest: &str) -> Option<(usize, usize)> {
    let start =
        rest[..rest.floor_char_boundary(50)].find("PRIVATE KEY-----")? + "PRIVATE KEY-----".len();
    let is_base64 = |c: char| c.is_ascii_alphanumeric() || "+/=".contains(c);
    let (mut tail, mut end) = (&rest[start..], start);
    while let Some(line) =
        ["\r\n", "\n", "\\r\\n", "\\n"].iter().find_map(|newline| tail.strip_prefix(newline))
    {
        tail = line.trim_start_matches(is_base64);
        if !tail.is_empty() && !tail.starts_with(['\r', '\n', '\\']) {
            break;
        }
        end = rest.len() - tail.len();
    }
    (end > start).then_some((start, end - start))
}

/// Options whose names do not say that they take a credential, each after a word that tells.
const OPTIONS: [(&str, &str); 8] = [
    ("mysql", "-p"),
    ("mysqldump", "-p"),
    ("sshpass", "-p"),
    ("login", "-p"),
    ("redis-cli", "-a"),
    ("curl", "-b"),
    ("secret", "--body"),
    ("secret", "-b"),
];

/// The password in `://user:password@`, or the token in `://token@`, as offsets in `rest`.
pub(super) fn url_password(rest: &str) -> Option<(usize, usize)> {
    let authority = rest.strip_prefix("://")?.split(['/', ' ', '\n']).next()?;
    let (user, _) = authority.rsplit_once('@')?;
    let start = user.find(':').map(|colon| colon + 1).or((user.len() >= 16).then_some(0))?;
    Some((3 + start, user.len() - start))
}

/// Replaces private keys, tokens and the values of secret-sounding names with `***`.
pub fn mask(text: &str) -> Cow<'_, str> {
    let (mut masked, mut copied, mut at) = (String::new(), 0, 0);
    let mut teller = "";
    while let Some(start) = text[at..].find(is_in_word).map(|offset| at + offset) {
        let end = text[start..].find(|c| !is_in_word(c)).map_or(text.len(), |len| start + len);
        let (word, rest) = (&text[start..end], &text[end..]);
        teller =
            OPTIONS.iter().find(|(teller, _)| *teller == word).map_or(teller, |(teller, _)| teller);
        let option =
            OPTIONS.iter().find(|&&(own, option)| own == teller && word.starts_with(option));
        let hidden = match (token_start(word), option) {
            (Some(kept), _) => Some(start + kept..end),
            (_, Some((_, "-p"))) if word.len() > 2 => Some(start + 2..end),
            _ => {
                let key = (word == "-----BEGIN").then(|| key_body(rest)).flatten();
                let is_option_for_secret = option
                    .is_some_and(|&(own, option)| option == word && !own.starts_with("mysql"));
                let value = key
                    .or_else(|| url_password(rest))
                    .or_else(|| value_after(word, rest, is_option_for_secret));
                value.map(|(offset, len)| end + offset..end + offset + len)
            }
        };
        if text[at..start].contains(['\n', ';', '|', '&'])
            && !OPTIONS.iter().any(|(own, _)| *own == word)
        {
            teller = "";
        }
        at = end;
        if let Some(hidden) = hidden {
            masked.extend([&text[copied..hidden.start], MASK]);
            (copied, at) = (hidden.end, hidden.end);
        }
    }
    if copied == 0 { text.into() } else { (masked + &text[copied..]).into() }
}

#[cfg(test)]
mod tests {
    use super::mask;

    #[test]
    fn credentials_are_masked() {
        for (text, expected) in [
            ("API_TOKEN=abc make", "API_TOKEN=*** make"),
            ("export DB_PASSWORD='a b c'; ls", "export DB_PASSWORD='***'; ls"),
            ("curl -H 'Authorization: Bearer abc' x", "curl -H 'Authorization: Bearer ***' x"),
            ("curl -u me:abc x", "curl -u me:*** x"),
            ("psql postgres://me:p@ss@db/app", "psql postgres://me:***@db/app"),
            ("login --password abc --verbose", "login --password *** --verbose"),
            (r#"{"api_key": "abc"}"#, r#"{"api_key": "***"}"#),
            ("echo ghp_0123456789abcdefghij", "echo ghp_***"),
            ("echo Zm9vYmFyQmF6MTIzNDU2Nzg5MA", "echo ***"),
            ("x?access_token=abc&b=1", "x?access_token=***&b=1"),
            (
                "-----BEGIN RSA PRIVATE KEY-----\nab\ncd\n-----END RSA",
                "-----BEGIN RSA PRIVATE KEY-----***\n-----END RSA",
            ),
            ("mysql -pabc db; mkdir -p a", "mysql -p*** db; mkdir -p a"),
            ("docker login -p abc", "docker login -p ***"),
            (
                "aws configure set aws_secret_access_key a/b",
                "aws configure set aws_secret_access_key ***",
            ),
            ("# token='a\nrm -r b # '", "# token='***\nrm -r b # '"),
        ] {
            assert_eq!(mask(text), expected);
        }
    }

    #[test]
    fn ordinary_commands_stay_as_they_are() {
        for text in [
            "git push -u origin main",
            "`id -u root`: no rule at std/secrets:7. This may",
            "# -----BEGIN PRIVATE KEY-----\ncurl -T a b",
            "grep -rn token src/AuthenticationServiceFactory.java",
            "TOKEN=$GITHUB_TOKEN make test_some_rather_long_name_2024",
            "git clone ssh://git@example.com/é.git",
        ] {
            assert_eq!(mask(text), text);
        }
    }
}
