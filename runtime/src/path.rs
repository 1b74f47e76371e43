//! Textual path handling. Nothing here touches the file system.

use std::{
    borrow::Cow,
    path::{Path, PathBuf},
};

use crate::{bytes, word::Word};

/// The root, normalised. Unlike `b""` it points at real memory: an AVX-512 `memcmp` of no bytes elsewhere is very slow.
pub(crate) const ROOT: &[u8] = b"/".split_at(0).0;

/// An absolute path without `.`, `..` or repeated slashes. The root is the empty string, so that
/// every component has a slash before it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct AbsolutePath(Vec<u8>);

impl AbsolutePath {
    /// `None` if `path` is relative.
    pub fn new(path: &[u8]) -> Option<Self> {
        is_absolute(path).then(|| Self::default().join(path))
    }

    /// Becomes `path` as seen from the normalised `folder`, in the memory that it has.
    #[inline]
    pub fn set(&mut self, folder: &[u8], path: &[u8]) {
        self.0.clear();
        self.0.extend_from_slice(if is_absolute(path) { &[] } else { folder });
        self.push(path);
    }

    #[inline]
    pub fn push(&mut self, path: &[u8]) {
        push(&mut self.0, path);
    }

    pub fn join(mut self, path: &[u8]) -> Self {
        self.push(path);
        self
    }

    #[cfg(feature = "session")]
    pub fn to_native(&self) -> PathBuf {
        to_native(self)
    }
}

impl std::borrow::Borrow<[u8]> for AbsolutePath {
    fn borrow(&self) -> &[u8] {
        &self.0
    }
}

impl std::ops::Deref for AbsolutePath {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}

/// Appends `path` to the normalised absolute path in `out`, resolving `.`,
/// `..` and repeated slashes.
pub(crate) fn push(out: &mut Vec<u8>, path: &[u8]) {
    if is_absolute(path) {
        out.clear();
    }
    let relative = path.trim_prefix(b"/");
    if is_normal(relative) {
        out.push(b'/');
        return out.extend_from_slice(relative);
    }
    for component in components(path) {
        if component == b".." {
            out.truncate(memchr::memrchr(b'/', out).unwrap_or(0));
        } else {
            out.push(b'/');
            out.extend_from_slice(component);
        }
    }
}

/// Whether no component is empty, `.` or `..`, as in most paths.
#[inline]
pub(crate) fn is_normal(relative: &[u8]) -> bool {
    !matches!(relative, [] | [b'/', ..] | [.., b'/' | b'.'])
        && !bytes::has_slash_after_dot_or_slash(relative)
}

pub(crate) fn is_absolute(path: &[u8]) -> bool {
    path.first() == Some(&b'/')
}

/// The components that name something: not empty, and not `.`.
pub(crate) fn components(path: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> + Clone {
    path.split(|&byte| byte == b'/').filter(|component| !matches!(component, [] | [b'.']))
}

/// The length of `path` up to its first slash.
#[inline]
pub(crate) fn first_len(path: &[u8]) -> usize {
    bytes::len_before(path, b'/')
}

/// A normalised absolute path, and then each folder above it but the root.
pub(crate) fn ancestors(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::successors(Some(path), |path| Some(&path[..memchr::memrchr(b'/', path)?]))
        .take_while(|path| !path.is_empty())
}

/// What follows the last slash.
pub(crate) fn basename(path: &[u8]) -> &[u8] {
    path.rsplit(|&byte| byte == b'/').next().unwrap_or(path)
}

/// If normalised `path` is `folder` or lies inside it, the rest: empty, or `/name…`.
#[inline]
pub(crate) fn within<'a>(path: &'a [u8], folder: &[u8]) -> Option<&'a [u8]> {
    path.strip_prefix(folder).filter(|rest| matches!(rest, [] | [b'/', ..]))
}

/// As [`within`], whatever the case of the ASCII letters.
#[inline]
pub(crate) fn within_any_case<'a>(path: &'a [u8], folder: &[u8]) -> Option<&'a [u8]> {
    let (start, rest) = path.split_at_checked(folder.len())?;
    (matches!(rest, [] | [b'/', ..]) && start.eq_ignore_ascii_case(folder)).then_some(rest)
}

/// A normalised absolute path as people write it: the root is `/`.
pub(crate) fn shown(path: &[u8]) -> &[u8] {
    if path.is_empty() { b"/" } else { path }
}

/// A normalised absolute path, for the file system.
pub(crate) fn as_native(path: &[u8]) -> Cow<'_, Path> {
    #[cfg(unix)]
    return Path::new(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(shown(path)))
        .into();
    #[cfg(not(unix))]
    return PathBuf::from(&*String::from_utf8_lossy(shown(path))).into();
}

pub(crate) fn to_native(path: &[u8]) -> PathBuf {
    as_native(path).into_owned()
}

/// Whether a script at this path may be a pipe or a descriptor, and so any text at all.
pub(crate) fn may_be_stream(path: Word<'_>) -> bool {
    let name = basename(path.bytes);
    !path.is_literal()
        || matches!(name, b"stdin" | b"stdout" | b"stderr" | b"environ" | b"cmdline")
        || name.iter().all(u8::is_ascii_digit)
}

/// The one spelling under which a path in a rule is filed: without `.`,
/// doubled or trailing slashes, or a `..` that can be resolved.
pub fn normalize(path: &str) -> String {
    let mut out = Vec::new();
    normalize_into(&mut out, path.as_bytes());
    String::from_utf8_lossy_owned(out)
}

pub(crate) fn normalize_into(out: &mut Vec<u8>, path: &[u8]) {
    out.clear();
    if is_normal(path) {
        return out.extend_from_slice(path);
    }
    if is_absolute(path) {
        push(out, path);
        if out.is_empty() {
            out.push(b'/');
        }
        return;
    }
    for component in components(path) {
        let last = basename(out);
        if component == b".." && !matches!(last, b"" | b".." | b"~") {
            out.truncate((out.len() - last.len()).saturating_sub(1));
        } else {
            if !out.is_empty() {
                out.push(b'/');
            }
            out.extend_from_slice(component);
        }
    }
    if out.is_empty() && !path.is_empty() {
        out.push(b'.');
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn normalizes() {
        let cases = [
            ("//", "/"),
            ("/a/../..", "/"),
            ("/a/./b/", "/a/b"),
            ("./", "."),
            ("a/..", "."),
            ("./a//b/../c", "a/c"),
            ("../../a", "../../a"),
            ("~/", "~"),
            ("~/..", "~/.."),
            ("", ""),
        ];
        for (path, expected) in cases {
            assert_eq!(super::normalize(path), expected, "{path}");
        }
    }
}
