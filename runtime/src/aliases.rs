//! Other spellings of one file or program. Restrictions hold for all of them, on every system:
//! the usual macOS disk ignores case, and a command may be decided on another machine than it runs on.

use caseless::Caseless;
use unicode_normalization::UnicodeNormalization;

use crate::{bytes::has_case, path};

/// A word as `canonical_matching` compares it: Unicode canonical caseless form.
pub fn fold(word: &str) -> String {
    if word.is_ascii() {
        word.to_ascii_lowercase()
    } else {
        word.chars().nfd().default_case_fold().nfd().collect()
    }
}

/// Appends `text`, folded. Bytes that are no UTF-8 stay as they are.
pub(crate) fn push_folded(out: &mut Vec<u8>, text: &[u8]) {
    if text.is_ascii() {
        return out.extend(text.iter().map(u8::to_ascii_lowercase));
    }
    for chunk in text.utf8_chunks() {
        out.extend_from_slice(fold(chunk.valid()).as_bytes());
        out.extend_from_slice(chunk.invalid());
    }
}

/// On macOS, `/etc`, `/tmp` and `/var` lead into `/private`, and all of that lies on a data volume.
/// This is a normalised absolute path without either prefix, if it has one.
#[inline]
pub(crate) fn without_mount(path: &[u8]) -> Option<&[u8]> {
    if !matches!(path, [b'/', b'p' | b'P' | b's' | b'S', ..]) {
        return None;
    }
    let on_volume = path::within_any_case(path, b"/System/Volumes/Data");
    let is_linked = |rest: &&[u8]| {
        [b"/etc", b"/tmp", b"/var"].iter().any(|top| path::within_any_case(rest, *top).is_some())
    };
    path::within_any_case(on_volume.unwrap_or(path), b"/private").filter(is_linked).or(on_volume)
}

/// The spelling of a normalised path that all of its aliases share.
pub fn plain_path(path: &str) -> String {
    let rest = without_mount(path.as_bytes()).map_or(path.len(), <[u8]>::len);
    fold(&path[path.len() - rest..])
}

/// A program's name in lower case, without a Windows folder, `.exe` or `@version`, if that is another name.
#[inline]
pub fn plain_name(name: &[u8]) -> Option<Vec<u8>> {
    if !has_case(name)
        && !name.iter().any(|byte| matches!(byte, b'\\' | b'@'))
        && !name.ends_with(b".exe")
    {
        return None;
    }
    let mut plain = Vec::new();
    push_folded(&mut plain, name.rsplit(|&byte| byte == b'\\').next()?);
    plain.truncate(plain.trim_suffix(b".exe").len());
    plain.truncate(
        plain.iter().skip(1).position(|&byte| byte == b'@').map_or(plain.len(), |at| at + 1),
    );
    (plain != name).then_some(plain)
}
