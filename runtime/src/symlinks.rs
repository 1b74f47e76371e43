//! Where a path leads. This is the only I/O in a decision.

use crate::path;

/// As many links as Linux follows in one path.
const MAX_LINKS: usize = 40;

/// No system opens a longer path.
const MAX_PATH_LEN: usize = 4096;

/// The normalised path that opening `file` from `folder` would open, whether
/// or not it exists yet. `None` if links loop.
pub(crate) fn resolve(folder: &[u8], file: &[u8]) -> Option<Vec<u8>> {
    let (mut resolved, mut links) = (Vec::new(), 0);
    follow(&mut resolved, folder, &mut links)?;
    follow(&mut resolved, file, &mut links)?;
    Some(resolved)
}

/// Whether there is anything at `file`, from `folder`. Streams and processes do not count.
pub(crate) fn exists(folder: &[u8], file: &[u8]) -> bool {
    let path = path::to_native(folder).join(path::to_native(file));
    !path.starts_with("/proc") && !path.starts_with("/dev") && path.symlink_metadata().is_ok()
}

fn follow(resolved: &mut Vec<u8>, path: &[u8], links: &mut usize) -> Option<()> {
    if path.len() > MAX_PATH_LEN {
        return None;
    }
    if path::is_absolute(path) {
        resolved.clear();
    }
    for component in path::components(path) {
        path::push(resolved, component);
        // A link under `/proc` would be this process's, not the command's.
        if path::within(resolved, b"/proc").is_some() {
            return None;
        }
        if let Some(target) = read_link(resolved) {
            *links += 1;
            if *links > MAX_LINKS {
                return None;
            }
            path::push(resolved, b"..");
            follow(resolved, &target, links)?;
        }
    }
    Some(())
}

#[cfg(unix)]
fn read_link(path: &[u8]) -> Option<Vec<u8>> {
    use std::os::unix::ffi::{OsStrExt, OsStringExt};
    Some(std::fs::read_link(std::ffi::OsStr::from_bytes(path)).ok()?.into_os_string().into_vec())
}

#[cfg(not(unix))]
fn read_link(_: &[u8]) -> Option<Vec<u8>> {
    None
}
