//! Secrets that their own form gives away: in URLs, key files and password files, and random text.

use std::ops::Range;

use memchr::memmem;

use crate::bytes::{alphanumerics_and, is_among};

const MAX_URL_LEN: usize = 1024;
const MAX_PASSWORD_LEN: usize = 128;
const MAX_KEY_LEN: usize = 16 << 10;

pub(super) fn is_base64(byte: u8) -> bool {
    is_among(byte, const { &alphanumerics_and(b"+/=") })
}

/// In what follows `://`: the password of `user:password@`, or the token of `token@`.
pub(super) fn url_password(rest: &[u8]) -> Option<Range<usize>> {
    let rest = &rest[..rest.len().min(MAX_URL_LEN)];
    let url = rest.split(|byte| byte.is_ascii_whitespace() || b"\"'`".contains(byte)).next()?;
    let authority = url.split(|&byte| byte == b'/').next()?;
    let colon = memchr::memchr(b':', authority);
    // A password may hold a slash, but what looks like a port is none.
    let is_cut = colon.is_some_and(|at| !authority[at + 1..].iter().all(u8::is_ascii_digit));
    let end = memchr::memrchr(b'@', authority).or(memchr::memchr(b'@', url).filter(|_| is_cut))?;
    match colon.filter(|&at| at < end) {
        // Some services take the token as the user, and anything as the password.
        Some(at) if at >= 20 && !url[..at].contains(&b'@') => Some(0..end),
        Some(at) => Some(at + 1..end),
        None => (end >= 12).then_some(0..end),
    }
}

/// In what follows `://`: the last part of a chat's webhook, which lets anyone post.
pub(super) fn webhook_key(rest: &[u8]) -> Option<Range<usize>> {
    let starts = [
        &b"hooks.slack.com/"[..],
        b"discord.com/api/webhooks/",
        b"discordapp.com/api/webhooks/",
        b"hooks.zapier.com/hooks/",
    ];
    let start = starts.into_iter().find(|start| rest.starts_with(start))?.len();
    let is_in_path = |byte: &&u8| byte.is_ascii_alphanumeric() || b"/_-".contains(byte);
    let end = start + rest[start..].iter().take(MAX_URL_LEN).take_while(is_in_path).count();
    let key = memchr::memrchr(b'/', &rest[..end])? + 1..end;
    (key.len() >= 12).then_some(key)
}

/// In what follows a user's name: the password of `:password@tcp(host)`, as Go's MySQL driver takes it.
pub(super) fn dsn_password(rest: &[u8]) -> Option<Range<usize>> {
    let rest = rest.strip_prefix(b":")?;
    let len = rest.iter().take(MAX_PASSWORD_LEN).take_while(|it| !b" \t\r\n\"'`".contains(it));
    let word = &rest[..len.count()];
    let end = memchr::memrchr(b'@', word)?;
    (word[end..].starts_with(b"@tcp(") || word[end..].starts_with(b"@unix(")).then_some(1..end + 1)
}

/// The values under `data` and `stringData`, in each YAML document that is a Kubernetes Secret.
pub(super) fn secret_data(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let (mut found, mut own) = (Vec::new(), Vec::new());
    let (mut at, mut is_secret, mut data_indent) = (0, false, None);
    let has_any = memmem::find(text, b"kind: Secret").is_some();
    for line in text.split_inclusive(|&byte| byte == b'\n').take_while(|_| has_any) {
        let (indent, content) = (line.len() - line.trim_ascii_start().len(), line.trim_ascii());
        data_indent.take_if(|outer| indent <= *outer && !content.is_empty());
        match content {
            b"---" => (is_secret, own) = (false, Vec::new()),
            b"kind: Secret" => is_secret = true,
            b"data:" | b"stringData:" => data_indent = Some(indent),
            _ if data_indent.is_some() && !content.starts_with(b"#") => {
                let key = memmem::find(content, b": ").map_or(0, |len| len + 2);
                let quote = usize::from(matches!(content[key..], [b'"' | b'\'', _, ..]));
                own.push(at + indent + key + quote..at + indent + content.len() - quote);
            }
            _ => {}
        }
        if is_secret {
            found.append(&mut own);
        }
        at += line.len();
    }
    found.into_iter().filter(|value| !value.is_empty())
}

/// The body of each private key in `text`, even one that has lost its start or its end.
pub(super) fn key_bodies(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let is_in_body = |byte: &&u8| is_base64(**byte) || b"\r\n\\".contains(byte);
    let mut covered = 0;
    memmem::find_iter(text, b"PRIVATE KEY").filter_map(move |at| {
        let near = at.saturating_sub(32);
        let marker = near + memmem::rfind(&text[near..at], b"-----")?;
        let start = at + memmem::find(&text[at..text.len().min(at + 24)], b"-----")? + 5;
        let body = if text[marker..].starts_with(b"-----END") {
            marker - text[..marker].iter().rev().take_while(is_in_body).count()..marker
        } else if start > covered {
            let rest = &text[start..text.len().min(start + MAX_KEY_LEN)];
            let len = memmem::find(rest, b"-----END");
            covered = start + len.unwrap_or_else(|| rest.iter().take_while(is_in_body).count());
            start..covered
        } else {
            return None;
        };
        let trimmed = text[body.clone()].trim_ascii_start();
        let start = body.end - trimmed.len();
        let len = trimmed.trim_ascii_end().len();
        trimmed.iter().any(u8::is_ascii_alphanumeric).then_some(start..start + len)
    })
}

/// The password in a line of `.pgpass`: `host:port:database:user:password`.
pub(super) fn pgpass_password(line: &[u8]) -> Option<&[u8]> {
    let fields = Vec::from_iter(line.splitn(5, |&byte| byte == b':'));
    let [_, port, _, _, password] = fields[..] else { return None };
    (port == b"*" || port.iter().all(u8::is_ascii_digit)).then_some(password)
}

/// Whether what comes before `password` on its line makes it an entry of `.netrc`.
pub(super) fn is_in_netrc(before: &[u8]) -> bool {
    let line = before[before.len().saturating_sub(256)..].rsplit(|&byte| byte == b'\n').next();
    let mut words =
        line.unwrap_or_default().rsplit(u8::is_ascii_whitespace).filter(|it| !it.is_empty());
    words.nth(1).is_some_and(|word| word.ends_with(b"login") || word.ends_with(b"machine"))
}

/// The runs of `text` that look like random bytes, in hexadecimal or base64.
pub(super) fn random_runs(text: &[u8], mut found: impl FnMut(Range<usize>)) {
    let mut start = 0;
    for run in text.split(|&byte| !is_base64(byte)) {
        if run.len() >= 40 && run.contains(&b'/') && is_jumbled(run) {
            found(start..start + run.len());
        } else if run.len() >= 20 {
            let mut at = start;
            for piece in run.split(|byte| b"/=".contains(byte)) {
                let is_hex = piece.len() >= 32
                    && piece.iter().all(u8::is_ascii_hexdigit)
                    && piece.iter().any(u8::is_ascii_digit);
                // Enough of a commit's hash stays to name it.
                let kept = if is_hex && piece.len() == 40 { 7 } else { 0 };
                if is_hex || piece.len() >= 20 && is_jumbled(piece) {
                    found(at + kept..at + piece.len());
                }
                at += piece.len() + 1;
            }
        }
        start += run.len() + 1;
    }
}

/// Names and paths change between capitals, small letters and digits far less often.
pub(super) fn is_jumbled(run: &[u8]) -> bool {
    let class = |byte: u8| (byte.is_ascii_uppercase(), byte.is_ascii_digit());
    let changes = run.windows(2).filter(|pair| class(pair[0]) != class(pair[1])).count();
    changes * 5 >= run.len() * 2
        && [u8::is_ascii_uppercase, u8::is_ascii_lowercase].iter().all(|is| run.iter().any(is))
        && (run.iter().any(u8::is_ascii_digit) || changes * 2 >= run.len())
}
