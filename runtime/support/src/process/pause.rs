//! The pauses of a thread that waits by asking again and again.

use std::thread;
use std::time::{Duration, Instant};

/// It spins at first, as drivers do. After that each sleep is a small part of the time so far, and so is the delay.
pub(crate) struct Pause {
    start: Instant,
    spin: Duration,
}

impl Pause {
    /// With `sleepy`, it spins no longer than the shortest sleep would take.
    #[inline]
    pub(crate) fn new(sleepy: bool) -> Self {
        Self { start: Instant::now(), spin: Duration::from_micros(if sleepy { 50 } else { 2000 }) }
    }

    #[inline]
    pub(crate) fn waited(&self) -> Duration {
        self.start.elapsed()
    }

    #[inline]
    pub(crate) fn take(&self) {
        match self.waited() {
            waited if waited < self.spin => thread::yield_now(),
            waited => thread::sleep((waited / 64).min(Duration::from_millis(1))),
        }
    }
}
