//! Keeps the calls that would break a driver's capture, on any thread, apart from those captures.
//!
//! A recording has such a capture open only for moments, or closes it when asked. So each side waits briefly for the other.

use std::cell::Cell;
use std::sync::{Condvar, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

use super::{is_abandoned, lock};
use crate::{Error, ErrorKind, Result};

/// Drivers look for open captures as a call begins. One that has lasted this long is past that, and is waiting for the
/// device, perhaps for work that the recording's thread has yet to queue.
const PATIENCE: Duration = Duration::from_secs(1);

static STATE: Mutex<State> = Mutex::new(State { open: 0, lasting: 0, frozen: 0, until: None, recordings: Vec::new() });
static CHANGED: Condvar = Condvar::new();

thread_local! {
    static MODE: Cell<Mode> = const { Cell::new(Mode::Eager) };
}

/// What becomes of the work that this thread queues.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    Eager,
    Recorded,
    /// It runs, for the sake of the thread's recording.
    Aside,
    /// It runs, beside a recording that takes only what it is handed.
    Beside,
}

impl Mode {
    #[inline]
    pub(crate) fn get() -> Self {
        MODE.get()
    }

    /// Runs `code` in this mode.
    pub(crate) fn during<R>(self, code: impl FnOnce() -> R) -> R {
        struct Restore(Mode);
        impl Drop for Restore {
            #[inline]
            fn drop(&mut self) {
                MODE.set(self.0);
            }
        }
        let _restore = Restore(MODE.replace(self));
        code()
    }
}

/// Whether this thread's work is being recorded.
#[inline]
pub(crate) fn is_recording() -> bool {
    MODE.get() == Mode::Recorded
}

/// Runs `code`, whose work is done at once even if the thread is recording.
pub(crate) fn aside<R>(code: impl FnOnce() -> R) -> R {
    if is_recording() { Mode::Aside.during(code) } else { code() }
}

/// Refuses `call` while the thread is recording.
#[inline]
#[track_caller]
pub(crate) fn refuse_recording(call: &str) -> Result<()> {
    if is_recording() { Err(unrecordable(call)) } else { Ok(()) }
}

#[cold]
#[inline]
#[track_caller]
pub(crate) fn unrecordable(call: &str) -> Error {
    Error::new(ErrorKind::Unsupported, format!("{call} cannot be recorded; do it before or after the capture"))
}

/// A recording, which may have left its capture open between two calls.
pub(crate) trait Suspend: Send + Sync {
    /// Closes that capture, unless this would block.
    fn suspend(&self);
}

struct State {
    /// Those that are about to begin count too.
    open: usize,
    /// Those of them that a driver cannot go on with once they are closed.
    lasting: usize,
    /// How many [`Captures`] found none open, and when the latest of them runs out of patience.
    frozen: usize,
    until: Option<Instant>,
    recordings: Vec<Weak<dyn Suspend>>,
}

/// Whether a capture stays open. If none does, the next waits for this to be dropped.
pub(crate) struct Captures {
    any_open: bool,
}

impl Captures {
    #[inline]
    pub(crate) fn freeze() -> Self {
        let (mut state, start) = (lock(&STATE), Instant::now());
        while state.open > 0 && state.lasting == 0 && start.elapsed() < PATIENCE {
            let recordings = state.recordings.clone();
            drop(state);
            recordings.iter().filter_map(Weak::upgrade).for_each(|recording| recording.suspend());
            let waited = CHANGED.wait_timeout_while(lock(&STATE), Duration::from_millis(1), |state| state.open > 0);
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
        let any_open = state.open > 0;
        if !any_open {
            (state.frozen, state.until) = (state.frozen + 1, Some(start + PATIENCE));
        }
        Self { any_open }
    }

    #[inline]
    pub(crate) fn any_open(&self) -> bool {
        self.any_open
    }

    /// Whether any thread is recording, and so would be held up by a long call.
    #[inline]
    pub(crate) fn are_expected() -> bool {
        lock(&STATE).recordings.iter().any(|recording| recording.strong_count() > 0)
    }

    #[inline]
    pub(crate) fn expect(recording: Weak<dyn Suspend>) {
        let recordings = &mut lock(&STATE).recordings;
        recordings.retain(|recording| recording.strong_count() > 0);
        recordings.push(recording);
    }
}

impl Drop for Captures {
    #[inline]
    fn drop(&mut self) {
        if !self.any_open {
            let mut state = lock(&STATE);
            state.frozen -= 1;
            if state.open > 0 {
                CHANGED.notify_all();
            }
        }
    }
}

/// Counts as an open capture until it is dropped.
pub(crate) struct OpenCapture {
    lasting: bool,
}

impl OpenCapture {
    /// Waits for the calls that are under way.
    #[inline]
    pub(crate) fn new(lasting: bool) -> Self {
        let mut state = lock(&STATE);
        (state.open, state.lasting) = (state.open + 1, state.lasting + usize::from(lasting));
        let left = state.until.map_or(Duration::ZERO, |until| until.saturating_duration_since(Instant::now()));
        drop(CHANGED.wait_timeout_while(state, left, |state| state.frozen > 0));
        Self { lasting }
    }
}

impl Drop for OpenCapture {
    #[inline]
    fn drop(&mut self) {
        if is_abandoned() {
            return;
        }
        let mut state = lock(&STATE);
        (state.open, state.lasting) = (state.open - 1, state.lasting - usize::from(self.lasting));
        drop(state);
        CHANGED.notify_all();
        if self.lasting {
            super::poke();
        }
    }
}
