//! What may still be alive in the driver. Each object has a claim beside it, so forgetting one forgets both.

use std::sync::{LazyLock, Mutex};

use gpubind_tests::scenarios::waits::becomes;
use gpubind_tests::sim::Live;

use crate::model::Kind;

type Counter = fn(&mut Live) -> &mut usize;

const DEVICE_MEMORY: Counter = |live| &mut live.device_memory;
const PINNED_MEMORY: Counter = |live| &mut live.pinned_memory;
const MANAGED_MEMORY: Counter = |live| &mut live.managed_memory;
const REGISTRATIONS: Counter = |live| &mut live.registrations;
const STREAMS: Counter = |live| &mut live.streams;
const EVENTS: Counter = |live| &mut live.events;
const MODULES: Counter = |live| &mut live.modules;
const GRAPHS: Counter = |live| &mut live.graphs;
const EXECUTABLES: Counter = |live| &mut live.executable_graphs;
const CONTEXTS: Counter = |live| &mut live.context_retains;

/// More than a stream of a program ever makes.
const EVENTS_OF_A_STREAM: usize = 200;

static ALLOWED: LazyLock<Mutex<Live>> = LazyLock::new(Mutex::default);

/// Starts a program, with what earlier ones left behind.
pub fn open(live: Live) {
    *ALLOWED.lock().unwrap() = live;
}

#[track_caller]
pub fn assert_covers(live: impl Fn() -> Live) {
    assert!(becomes(|| live() == capped(live())), "something leaked: {:?} may only be {:?}", live(), capped(live()));
}

fn capped(mut live: Live) -> Live {
    let mut allowed = *ALLOWED.lock().unwrap();
    let memory = [DEVICE_MEMORY, PINNED_MEMORY, MANAGED_MEMORY, REGISTRATIONS];
    for counter in memory.into_iter().chain([STREAMS, EVENTS, MODULES, GRAPHS, EXECUTABLES, CONTEXTS]) {
        *counter(&mut live) = *counter(&mut allowed).min(counter(&mut live));
    }
    live
}

pub struct Claim(Vec<(Counter, usize)>);

impl Claim {
    fn new(objects: &[(Counter, usize)]) -> Self {
        // An object holds its own device, and those of the streams that used it.
        let claim = Self([objects, &[(CONTEXTS, 2)]].concat());
        claim.0.iter().for_each(|(counter, count)| *counter(&mut ALLOWED.lock().unwrap()) += count);
        claim
    }

    pub fn memory(kind: Kind, is_paged: bool) -> Self {
        let counter = match kind {
            Kind::Device => DEVICE_MEMORY,
            Kind::Pinned => PINNED_MEMORY,
            Kind::Managed => MANAGED_MEMORY,
            Kind::Registered { .. } => REGISTRATIONS,
        };
        // A piece keeps its segment. The simulators count a paged one as its addresses, their reservation and each page.
        Self::new(&[(counter, if kind == Kind::Device && is_paged { 3 } else { 1 })])
    }

    /// With two staging blocks for each of the two threads that can copy on it at once.
    pub fn stream() -> Self {
        Self::new(&[(STREAMS, 1), (PINNED_MEMORY, 4), (EVENTS, EVENTS_OF_A_STREAM)])
    }

    pub fn module() -> Self {
        Self::new(&[(MODULES, 1)])
    }

    /// On HIP it is cut into pieces at each copy of another device's memory.
    pub fn graph() -> Self {
        Self::new(&[(GRAPHS, 4), (EXECUTABLES, 3)])
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.0.iter().for_each(|(counter, count)| *counter(&mut ALLOWED.lock().unwrap()) -= count);
    }
}
