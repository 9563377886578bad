//! Keeps frees and device-wide waits apart from captures, which they would break on any thread.

use std::sync::{Condvar, Mutex};
use std::time::Duration;

use super::{is_abandoned, lock};

/// Drivers look for open captures as a call begins. One that has lasted this long is past that, and is waiting for the
/// device, perhaps for work that the capture is about to record.
const PATIENCE: Duration = Duration::from_secs(1);

static STATE: Mutex<State> = Mutex::new(State { open: 0, frozen: 0 });
static THAWED: Condvar = Condvar::new();

struct State {
    /// Those that are about to begin count too.
    open: usize,
    /// How many [`Captures`] found none open.
    frozen: usize,
}

/// Whether a capture is open. If none is, the next waits for this to be dropped. Getting one never waits.
pub(crate) struct Captures {
    any_open: bool,
}

impl Captures {
    #[inline]
    pub(crate) fn freeze() -> Self {
        let mut state = lock(&STATE);
        let any_open = state.open > 0;
        state.frozen += usize::from(!any_open);
        Self { any_open }
    }

    #[inline]
    pub(crate) fn any_open(&self) -> bool {
        self.any_open
    }
}

impl Drop for Captures {
    #[inline]
    fn drop(&mut self) {
        if !self.any_open {
            let mut state = lock(&STATE);
            state.frozen -= 1;
            if state.open > 0 {
                THAWED.notify_all();
            }
        }
    }
}

/// Counts as an open capture until it is dropped.
pub(crate) struct OpenCapture(());

impl OpenCapture {
    /// Waits for the frees that are under way.
    #[inline]
    pub(crate) fn new() -> Self {
        let mut state = lock(&STATE);
        state.open += 1;
        drop(THAWED.wait_timeout_while(state, PATIENCE, |state| state.frozen > 0));
        Self(())
    }
}

impl Drop for OpenCapture {
    #[inline]
    fn drop(&mut self) {
        if is_abandoned() {
            return;
        }
        lock(&STATE).open -= 1;
        super::poke();
    }
}
