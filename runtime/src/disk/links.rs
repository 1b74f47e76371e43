//! Where a path leads, through links and wildcards.

use super::{Disk, FileKind};
use crate::{
    path::{self, AbsolutePath},
    word::Word,
};

/// As many links as Linux follows in one path.
const MAX_LINKS: usize = 40;

/// No system opens a longer path.
const MAX_PATH_LEN: usize = 4096;

/// The normalised path that opening the absolute `path` would open, whether or not it exists yet.
/// `None` if links loop.
pub(crate) fn resolve(disk: &dyn Disk, path: &[u8]) -> Option<AbsolutePath> {
    resolve_from(disk, AbsolutePath::default(), [path, b""])
}

/// As [`resolve`], for each of `steps` in turn below a folder that has no links in its path.
pub(crate) fn resolve_from(
    disk: &dyn Disk,
    mut resolved: AbsolutePath,
    steps: [&[u8]; 2],
) -> Option<AbsolutePath> {
    let (mut links, mut missing_from) = (0, usize::MAX);
    steps
        .into_iter()
        .try_for_each(|step| follow(disk, &mut resolved, step, &mut links, &mut missing_from))?;
    Some(resolved)
}

/// Whether there is anything at `file`, from `folder`. Streams and processes do not count.
pub(crate) fn exists(disk: &dyn Disk, folder: &[u8], file: &[u8]) -> bool {
    let path = path::as_native(folder).join(path::as_native(file));
    !path.starts_with("/proc") && !path.starts_with("/dev") && disk.kind(&path).is_ok()
}

/// A wildcard is matched against no more names than this.
const MAX_NAMES: usize = 50_000;

/// A file that a wildcard may stand for.
pub(crate) struct Found {
    pub path: Vec<u8>,
    /// Otherwise it is where its path says.
    pub is_through_link: bool,
    pub kind: FileKind,
}

/// What `pattern` may stand for in `folder`, and perhaps a little more. `None` if that is too much.
pub(crate) fn expand(disk: &dyn Disk, folder: &[u8], pattern: Word<'_>) -> Option<Vec<Found>> {
    let start = if path::is_absolute(pattern.bytes) { Vec::new() } else { folder.to_vec() };
    let (mut found, mut names) =
        (vec![Found { path: start, is_through_link: false, kind: FileKind::Folder }], 0);
    for component in path::components(pattern.bytes).map(|component| pattern.part(component)) {
        for parent in std::mem::take(&mut found) {
            let child = |name: &[u8], kind| Found {
                kind,
                path: [&parent.path[..], b"/", name].concat(),
                is_through_link: parent.is_through_link || kind == FileKind::Link,
            };
            if component.is_literal() {
                let path = path::to_native(&child(component.bytes, FileKind::File).path);
                found.extend(disk.kind(&path).map(|kind| child(component.bytes, kind)));
                continue;
            }
            let is_live = path::within(&parent.path, b"/proc").is_some();
            for (name, kind) in disk
                .entries(&path::as_native(&parent.path))
                .into_iter()
                .flatten()
                .take_while(|_| !is_live)
            {
                names += 1;
                (names <= MAX_NAMES).then_some(())?;

                if component.may_be(name.as_encoded_bytes()) {
                    found.push(child(name.as_encoded_bytes(), kind));
                }
            }
        }
    }
    Some(found)
}

/// While `resolved` is longer than `missing_from` it names nothing, and needs no look at the disk.
fn follow(
    disk: &dyn Disk,
    resolved: &mut AbsolutePath,
    path: &[u8],
    links: &mut usize,
    missing_from: &mut usize,
) -> Option<()> {
    if path.len() > MAX_PATH_LEN {
        return None;
    }
    for component in path::components(path) {
        let folder_len = resolved.len();
        resolved.push(component);
        // A link under `/proc` would be this process's, not the command's.
        if path::within(resolved, b"/proc").is_some() {
            return None;
        } else if resolved.len() > *missing_from {
            continue;
        }
        *missing_from = usize::MAX;
        match disk.read_link(&path::as_native(resolved)) {
            Ok(Some(target)) => {
                *links += 1;
                (*links <= MAX_LINKS).then_some(())?;
                resolved.push(if target.has_root() { b"/" } else { b".." });
                follow(disk, resolved, target.as_os_str().as_encoded_bytes(), links, missing_from)?;
            }
            Err(error) if error.kind() == std::io::ErrorKind::NotFound && component != b".." => {
                *missing_from = folder_len
            }
            Ok(None) | Err(_) => {}
        }
    }
    Some(())
}
