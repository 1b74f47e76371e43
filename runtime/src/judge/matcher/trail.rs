//! Where the last path through a trie stood after each of its folders.
//!
//! Paths mostly start alike: with the working folder, or with the folder that is being searched. The next
//! walk goes on from the last folder that it shares.

use super::paths::Thread;
use crate::{bytes, tables::TablesId, word::Span};

const MAX_TRAILS: usize = 32;
const MAX_FOLDERS: usize = 32;

#[derive(Debug, Default)]
pub(super) struct Trails(Vec<Trail>);

#[derive(Debug)]
pub(super) struct Trail {
    start: (Thread, TablesId),
    path: Vec<u8>,
    /// For each folder, the slash after it in `path`, and its threads.
    stops: Vec<(usize, Span<Thread>)>,
    threads: Vec<Thread>,
}

impl Trails {
    /// The trail of the walks that start with this thread.
    #[inline]
    pub fn of(&mut self, tables: TablesId, thread: Thread) -> &mut Trail {
        let start = (thread, tables);
        let position = self.0.iter().position(|trail| trail.start == start).unwrap_or_else(|| {
            if self.0.len() == MAX_TRAILS {
                self.0.clear();
            }
            self.0.push(Trail { start, path: Vec::new(), stops: Vec::new(), threads: Vec::new() });
            self.0.len() - 1
        });
        &mut self.0[position]
    }
}

impl Trail {
    /// Turns to the path `known`, from the last folder that it shares. Gives that folder's length and threads.
    #[inline]
    pub fn turn_to(&mut self, known: &[u8]) -> Option<(usize, &[Thread])> {
        let shared = bytes::shared_len(&self.path, known);
        while self.stops.pop_if(|(slash, _)| *slash >= shared).is_some() {}
        self.path.truncate(shared);
        self.path.extend_from_slice(&known[shared..]);
        let (len, threads) = self.stops.last().copied().unwrap_or_default();
        self.threads.truncate(threads.end as usize);
        (len > 0).then(|| (len, threads.of(&self.threads)))
    }

    /// Notes the `threads` after the path's next folder, which ends at `len`.
    #[inline]
    pub fn extend(&mut self, len: usize, threads: &[Thread], have_moved: bool) {
        match self.stops[..] {
            _ if self.stops.len() == MAX_FOLDERS => {}
            [.., (_, same)] if !have_moved => self.stops.push((len, same)),
            _ => {
                let start = self.threads.len();
                self.threads.extend_from_slice(threads);
                self.stops.push((len, Span::new(start, self.threads.len())));
            }
        }
    }
}
