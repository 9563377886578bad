//! The start of exit. A library that is torn down under a call of another thread, or under queued work, crashes or hangs.
//!
//! So exit keeps other threads out, and gives what is under way a moment to end. If it does not, the process ends without
//! the libraries' handlers.

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use super::{EXITING, FORKED, calls};

const GRACE: Duration = Duration::from_secs(1);

/// Whether a device has work under way. It is set when the first one is opened.
pub(crate) static WORK_REMAINS: OnceLock<fn() -> bool> = OnceLock::new();

static MAIN_THREAD_ONLY: AtomicBool = AtomicBool::new(false);

thread_local! {
    static RUNS_EXIT: Cell<bool> = const { Cell::new(false) };
    static STOOD_BACK: Cell<bool> = const { Cell::new(false) };
}

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> c_int;
}

/// Watches for an exit that no earlier hook sees. Handlers run last to first, so call this after a library has set up
/// its own.
#[inline]
pub(crate) fn watch_exit() {
    atexit(begin);
}

/// Has an exit on any other thread end without the libraries' handlers.
#[inline]
pub(crate) fn keep_handlers_to_the_main_thread() {
    MAIN_THREAD_ONLY.store(true, Ordering::SeqCst);
}

#[inline]
pub(super) fn is_on_this_thread() -> bool {
    RUNS_EXIT.get()
}

/// Gives exit the time to end before this thread is told of it, since its error could end the process in another way.
/// It is told in the end, in case a handler waits for it.
#[inline]
pub(super) fn stand_back() {
    if !RUNS_EXIT.get() && !calls::is_inside() && !STOOD_BACK.replace(true) {
        thread::sleep(2 * GRACE);
    }
}

pub(super) extern "C" fn begin() {
    if FORKED.load(Ordering::SeqCst) {
        return;
    }
    if EXITING.swap(true, Ordering::SeqCst) {
        return stand_back();
    }
    RUNS_EXIT.set(true);
    let _settled = settles();
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if !_settled || (MAIN_THREAD_ONLY.load(Ordering::SeqCst) && !super::glibc::is_main_thread()) {
        super::glibc::skip_libraries();
    }
}

/// Whether all calls and all work end in time.
fn settles() -> bool {
    // A callback that exits would wait for itself.
    if calls::is_inside() {
        return false;
    }
    calls::catch_up();
    let deadline = Instant::now() + GRACE;
    while calls::any_inside() || WORK_REMAINS.get().is_some_and(|remains| remains()) {
        if Instant::now() > deadline {
            return false;
        }
        thread::sleep(Duration::from_millis(1));
    }
    true
}
