//! The start of exit. A library that is torn down under a call of another thread, or under queued work, crashes.

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{ptr, thread};

use super::{EXITING, FORKED, refusal};
use crate::Result;

/// A call or a stream may never end, as when it waits for a word that nobody will write.
const PATIENCE: Duration = Duration::from_secs(5);

static WATCHING: AtomicBool = AtomicBool::new(false);
/// Whether a device has work that exit must wait for. It is set when the first one is opened.
pub(crate) static WORK_REMAINS: OnceLock<fn() -> bool> = OnceLock::new();
/// The C calls under way. Each thread keeps to one count, so that threads seldom pass a cache line back and forth.
static COUNTS: [Count; 31] = [const { Count(AtomicUsize::new(0)) }; 31];

thread_local! {
    static RUNS_EXIT: Cell<bool> = const { Cell::new(false) };
}

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> c_int;
}

/// Watches for exit. Handlers run last to first, so call this after a library has set up its own.
#[inline]
pub(crate) fn watch_exit() {
    WATCHING.store(true, Ordering::Relaxed);
    atexit(begin);
    #[cfg(target_os = "linux")]
    watch_main_thread();
}

/// A compiler sets up handlers in the middle of a call, which then come before [`watch_exit`]'s. But exit first drops
/// what is local to its thread, and nothing else does that on the main one.
#[cfg(target_os = "linux")]
#[inline]
fn watch_main_thread() {
    struct Watch;
    impl Drop for Watch {
        #[inline]
        fn drop(&mut self) {
            begin();
        }
    }
    thread_local!(static WATCH: Watch = const { Watch });
    // The link is "process/task/thread". Older C libraries lack `gettid`.
    if std::fs::read_link("/proc/thread-self").is_ok_and(|link| link.iter().next() == link.file_name()) {
        let _ = WATCH.try_with(|_| ());
    }
}

#[inline]
extern "C" fn begin() {
    if EXITING.swap(true, Ordering::SeqCst) || FORKED.load(Ordering::SeqCst) {
        return;
    }
    RUNS_EXIT.set(true);
    let deadline = Instant::now() + PATIENCE;
    let calling = || COUNTS.iter().any(|count| count.0.load(Ordering::SeqCst) != 0);
    while (calling() || WORK_REMAINS.get().is_some_and(|remains| remains())) && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(1));
    }
}

#[repr(align(128))]
struct Count(AtomicUsize);

/// A C call, which exit waits for.
pub(crate) struct UnderWay {
    count: &'static Count,
    /// The first call of a function may leave new exit handlers behind.
    pub(crate) first: bool,
}

impl UnderWay {
    /// Once exit has begun, only the thread that runs its handlers may call: it cannot race with them.
    #[inline]
    #[track_caller]
    pub(crate) fn new() -> Result<Self> {
        let page = RUNS_EXIT.with(|own| ptr::from_ref(own).addr()) >> 12;
        let call = Self { count: &COUNTS[page % COUNTS.len()], first: false };
        // Exit sets the flag and then reads the counts, so either it sees this call or this call sees it.
        call.count.0.fetch_add(1, Ordering::SeqCst);
        if EXITING.load(Ordering::SeqCst) && !RUNS_EXIT.get() { Err(refusal()) } else { Ok(call) }
    }
}

impl Drop for UnderWay {
    #[inline]
    fn drop(&mut self) {
        if self.first && WATCHING.load(Ordering::Relaxed) {
            std::hint::cold_path();
            watch_exit();
        }
        self.count.0.fetch_sub(1, Ordering::Release);
    }
}
