//! The right to put something onto a stream. Taking it costs one atomic operation, and giving it back none.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use super::spin::{SpinGuard, SpinLock};
use crate::process::Pause;

/// A thread that has waited this long goes first. The holder may be in the driver nearly all the time.
const STARVED: Duration = Duration::from_millis(1);
const GIVING_WAY: Duration = Duration::from_micros(100);

/// Turns on one stream, each of which numbers the work that it queues.
pub(super) struct Turns<T> {
    state: SpinLock<Numbered<T>>,
    /// All work up to this number has been handed to the driver, or given up.
    handed: AtomicU64,
    starved: AtomicUsize,
}

struct Numbered<T> {
    latest: u64,
    value: T,
}

pub(super) struct Turn<'a, T> {
    state: SpinGuard<'a, Numbered<T>>,
    handed: &'a AtomicU64,
}

impl<T> Turns<T> {
    pub(super) fn new(value: T) -> Self {
        Self { state: SpinLock::new(Numbered { latest: 0, value }), handed: 0.into(), starved: 0.into() }
    }

    pub(super) fn handed(&self) -> u64 {
        self.handed.load(Ordering::Acquire)
    }

    #[inline(always)]
    pub(super) fn take(&self) -> Turn<'_, T> {
        if self.starved.load(Ordering::Relaxed) != 0 || !self.state.acquire() {
            self.wait(&|| false);
        }
        // SAFETY: either call has acquired it.
        unsafe { self.taken() }
    }

    pub(super) fn try_take(&self) -> Option<Turn<'_, T>> {
        // SAFETY: it has just been acquired.
        self.state.acquire().then(|| unsafe { self.taken() })
    }

    /// Gives up as soon as the turn is `needless`.
    pub(super) fn take_unless(&self, needless: &dyn Fn() -> bool) -> Option<Turn<'_, T>> {
        // SAFETY: the wait has acquired it.
        (!needless() && self.wait(needless)).then(|| unsafe { self.taken() })
    }

    /// # Safety
    ///
    /// This thread has just acquired the lock.
    #[inline(always)]
    unsafe fn taken(&self) -> Turn<'_, T> {
        // SAFETY: the caller owes the same.
        Turn { state: unsafe { self.state.guard() }, handed: &self.handed }
    }

    /// Whether it has acquired the lock.
    #[cold]
    fn wait(&self, needless: &dyn Fn() -> bool) -> bool {
        if self.starved.load(Ordering::Relaxed) != 0 {
            thread::sleep(GIVING_WAY);
        }
        let (pause, mut starved) = (Pause::new(true), false);
        let acquired = loop {
            let acquired = self.state.acquire();
            if acquired || needless() {
                break acquired;
            }
            if !starved && pause.waited() > STARVED {
                starved = true;
                self.starved.fetch_add(1, Ordering::Relaxed);
            }
            pause.take();
        };
        self.starved.fetch_sub(starved.into(), Ordering::Relaxed);
        acquired
    }
}

impl<T> Turn<'_, T> {
    /// Starts the next piece of work.
    #[inline(always)]
    pub(super) fn advance(&mut self) {
        self.state.latest += 1;
    }

    /// The number of the latest work.
    #[inline(always)]
    pub(super) fn number(&self) -> u64 {
        self.state.latest
    }
}

impl<T> Deref for Turn<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.state.value
    }
}

impl<T> DerefMut for Turn<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.state.value
    }
}

impl<T> Drop for Turn<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.handed.store(self.state.latest, Ordering::Release);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_is_handed_over_when_its_turn_ends_and_a_needless_wait_gives_up() {
        let turns = Turns::new(());
        let mut turn = turns.take();
        turn.advance();
        let asked = std::cell::Cell::new(0);
        assert!(turns.take_unless(&|| asked.replace(asked.get() + 1) == 3).is_none());
        assert_eq!((turn.number(), turns.handed()), (1, 0));
        drop(turn);
        assert_eq!(turns.handed(), 1);
    }
}
