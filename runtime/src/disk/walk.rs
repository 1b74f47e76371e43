//! Going through all that is inside a folder.

use std::{
    cell::Cell,
    collections::{BTreeSet, VecDeque},
    io::ErrorKind,
};

use super::{Disk, FileKind, resolve};
use crate::path::{self, AbsolutePath};

/// Something inside the folder.
pub(crate) struct Member<'a> {
    pub real: &'a AbsolutePath,
    /// The way down to it, such as `/a/b`.
    pub rest: &'a [u8],
    pub depth: usize,
    /// A link only if links are not followed, or if it leads nowhere.
    pub kind: FileKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Next {
    /// Into it, if it is a folder.
    Enter,
    Pass,
    Stop,
}

/// Visits what is inside the real folder `top`, level by level, and takes one from `budget` for each.
/// Tells whether it saw all that `visit` wanted to.
pub(crate) fn walk(
    disk: &dyn Disk,
    top: &AbsolutePath,
    follows_links: bool,
    budget: &Cell<usize>,
    mut visit: impl FnMut(&Member<'_>) -> Next,
) -> bool {
    let mut queue = VecDeque::from([(top.clone(), Vec::new(), 1)]);
    let (mut linked, mut real, mut is_complete) = (BTreeSet::new(), AbsolutePath::default(), true);
    while let Some((folder, mut rest, depth)) = queue.pop_front() {
        let entries = disk.entries(&path::as_native(&folder));
        // What is closed to this process is closed to the agent's commands too.
        is_complete &= entries.as_ref().err().is_none_or(|error| {
            matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::NotFound)
        });
        let folder_len = rest.len();
        for (name, mut kind) in entries.into_iter().flatten() {
            let Some(left) = budget.get().checked_sub(1) else { return false };
            budget.set(left);
            real.set(&folder, name.as_encoded_bytes());
            rest.truncate(folder_len);
            rest.push(b'/');
            rest.extend_from_slice(name.as_encoded_bytes());
            if kind == FileKind::Link && follows_links {
                let Some(target) = resolve(disk, &real) else {
                    is_complete = false;
                    continue;
                };
                (kind, real) = (disk.kind(&path::as_native(&target)).unwrap_or(kind), target);
                if kind == FileKind::Folder && !linked.insert(real.clone()) {
                    continue;
                }
            }
            match visit(&Member { real: &real, rest: &rest, depth, kind }) {
                Next::Enter if kind == FileKind::Folder => {
                    queue.push_back((real.clone(), rest.clone(), depth + 1))
                }
                Next::Stop => return is_complete,
                _ => {}
            }
        }
    }
    is_complete
}
