//! Waiting that ends at a deadline, or when another thread says so.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::{Duration, Instant},
};

/// How soon a cancellation is noticed.
const POLL: Duration = Duration::from_millis(20);

/// Cancels a review from another thread. Clones share the signal.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

/// Why waiting ended without a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stopped {
    Deadline,
    Cancelled,
    /// The work panicked, or could not be started.
    Broken,
}

impl Cancel {
    /// Makes the review end as `aborted`.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// How long to wait before looking again.
    pub(super) fn check(&self, deadline: Instant) -> Result<Duration, Stopped> {
        if self.0.load(Ordering::Relaxed) {
            return Err(Stopped::Cancelled);
        }
        let left = deadline.checked_duration_since(Instant::now()).ok_or(Stopped::Deadline)?;
        Ok(left.min(POLL))
    }

    pub(super) fn sleep_until(&self, time: Instant) -> Result<(), Stopped> {
        loop {
            match self.check(time) {
                Ok(pause) => thread::sleep(pause),
                Err(Stopped::Deadline) => return Ok(()),
                Err(stopped) => return Err(stopped),
            }
        }
    }

    /// Runs `work` on a thread of its own, which is left behind if it takes too long.
    pub(super) fn wait_for<T: Send + 'static>(
        &self,
        deadline: Instant,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Stopped> {
        let (sender, receiver) = mpsc::channel();
        thread::Builder::new()
            .spawn(move || _ = sender.send(work()))
            .map_err(|_| Stopped::Broken)?;
        loop {
            match receiver.recv_timeout(self.check(deadline)?) {
                Ok(result) => return self.check(deadline).map(|_| result),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Err(Stopped::Broken),
            }
        }
    }
}
