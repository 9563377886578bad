//! Makes driver calls fail, judges each answer of gpubind's, and keeps the counts.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use gpubind::{Error, ErrorKind, Result};
use gpubind_tests::sim::Simulator;

/// The unknown error, of both vendors. Nothing else gives it.
const INJECTED: i32 = 999;
/// Parts of the names of the calls that wait, that release, or that make a device current for those.
const CLOSING_CALLS: [&str; 11] = [
    "Synchronize",
    "hipEventQuery",
    "Free",
    "Destroy",
    "Unload",
    "Unmap",
    "Unregister",
    "Release",
    "Current",
    "hipGetDevice",
    "hipSetDevice",
];
/// Likewise, of the calls that queue a piece of a graph.
const WORKING_CALLS: [&str; 3] = ["GraphLaunch", "Memcpy", "Memset"];

pub struct Referee {
    /// `None` on a real device, where no call is made to fail.
    pub sim: Option<Simulator>,
    counts: Mutex<BTreeMap<&'static str, u64>>,
    from_calls: AtomicUsize,
    from_closes: AtomicUsize,
    release_failed: AtomicBool,
    tracing: bool,
}

/// Gives the name of the call that failed.
fn inject(sim: Option<&Simulator>, nth: Option<usize>, steps: impl FnOnce()) -> Option<String> {
    let Some(sim) = sim else {
        steps();
        return None;
    };
    sim.clear_calls();
    sim.fail(nth.unwrap_or(0) as u64, None, INJECTED);
    steps();
    let failed = nth.filter(|_| sim.failure_fired()).map(|nth| sim.calls().swap_remove(nth - 1));
    sim.fail(0, None, 0);
    failed
}

impl Referee {
    pub fn new(sim: Option<Simulator>, tracing: bool) -> Self {
        let (counts, from_calls, from_closes, release_failed) = Default::default();
        Self { sim, counts, from_calls, from_closes, release_failed, tracing }
    }

    pub fn has_injected(&self, error: &Error) -> bool {
        self.sim.is_some() && error.code() == Some(INJECTED.into())
    }

    /// Whether `error` was injected in a step that had queued work, besides that of the call which failed.
    pub fn came_after_work(&self, error: &Error) -> bool {
        let calls = self.sim.iter().filter(|_| self.has_injected(error)).flat_map(Simulator::calls);
        calls.filter(|call| WORKING_CALLS.iter().any(|part| call.contains(part))).count() > 1
    }

    pub fn count(&self, what: &'static str, amount: u64) {
        if self.tracing {
            eprintln!("{:?}: {what} +{amount}", std::thread::current().id());
        }
        *self.counts.lock().unwrap().entry(what).or_default() += amount;
    }

    pub fn counts(&self) -> BTreeMap<&'static str, u64> {
        self.counts.lock().unwrap().clone()
    }

    /// Accepts the `refusal` that the model expects, or else success; and the injected failure in either case.
    #[track_caller]
    pub fn judge<T>(&self, answer: Result<T>, refusal: Option<ErrorKind>) -> Option<T> {
        match answer {
            Ok(value) if refusal.is_none() => return Some(value),
            Err(error) if self.has_injected(&error) => _ = self.from_calls.fetch_add(1, Relaxed),
            Err(error) if Some(error.kind()) == refusal => self.count("refusals", 1),
            answer => panic!("expected the refusal {refusal:?}, but got {:?}", answer.err()),
        }
        None
    }

    /// For a call that releases something, and leaks it if that fails.
    #[track_caller]
    pub fn judge_closing<T>(&self, answer: Result<T>) -> Option<T> {
        if answer.as_ref().is_err_and(|error| self.has_injected(error)) {
            self.from_closes.fetch_add(1, Relaxed);
            return None;
        }
        self.judge(answer, None)
    }

    /// Runs `steps`, with their `nth` driver call failing. Its error may show once, and never after them.
    pub fn with_failure(&self, nth: Option<usize>, steps: impl FnOnce()) {
        let failed = inject(self.sim.as_ref(), nth, steps);
        let (from_calls, from_closes) = (self.from_calls.swap(0, Relaxed), self.from_closes.swap(0, Relaxed));
        assert!(from_calls + from_closes <= usize::from(failed.is_some()), "an error came without its failure");
        let Some(failed) = failed else { return };
        self.count("failed driver calls", 1);
        // An ordinary call that fails leaves its objects whole, and their drops wait again.
        if from_calls == 0 && CLOSING_CALLS.iter().any(|part| failed.contains(part)) {
            self.release_failed.store(true, Relaxed);
        }
    }

    /// Whether a wait or a release has failed in a drop or a `close`, since this was last asked.
    pub fn excuses_leaks(&self) -> bool {
        self.release_failed.swap(false, Relaxed)
    }
}
