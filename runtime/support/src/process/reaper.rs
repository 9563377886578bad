//! What has been dropped, but could not be released without a wait. The thread `gpubind-drop` does that in time.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use super::{contained, is_abandoned, lock};

const NAPS: [Duration; 2] = [Duration::from_millis(1), Duration::from_millis(100)];
/// The bytes of host memory that may be waiting, where each chore counts for [`LEAST_WEIGHT`] at least.
const MAX_BACKLOG: usize = 2 << 30;
const LEAST_WEIGHT: usize = 64 << 10;

/// What an attempt at a chore may wait for.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Patience {
    /// Nothing, and it must not hold up another thread either.
    None,
    /// The driver, which may wait for the whole device.
    Driver,
    /// The work that uses the thing, too.
    Work,
}

/// The release of one thing.
pub(crate) trait Chore: Send {
    /// Gives itself back unless it is done.
    fn attempt(self: Box<Self>, patience: Patience) -> Option<Box<dyn Chore>>;
}

struct Entry {
    chore: Box<dyn Chore>,
    device: usize,
    weight: usize,
}

struct Backlog {
    entries: Vec<Entry>,
    has_thread: bool,
    poked: bool,
}

static BACKLOG: Mutex<Backlog> = Mutex::new(Backlog { entries: Vec::new(), has_thread: false, poked: false });
static POKED: Condvar = Condvar::new();
/// Of every chore that is not done.
static WEIGHT: AtomicUsize = AtomicUsize::new(0);
/// Held by the thread that has taken the entries out.
static ROUND: Mutex<()> = Mutex::new(());

thread_local! {
    static IN_ROUND: Cell<bool> = const { Cell::new(false) };
    static IS_REAPER: Cell<bool> = const { Cell::new(false) };
}

/// Hands a chore over. `device` tells its device from others, or is 0. It keeps `bytes` of host memory meanwhile.
pub(crate) fn defer(chore: Box<dyn Chore>, device: usize, bytes: usize) {
    let (mut backlog, weight) = (lock(&BACKLOG), bytes.max(LEAST_WEIGHT));
    // Without a thread, the chores are left to the next wait for the device.
    backlog.has_thread = backlog.has_thread || super::spawn("gpubind-drop", Box::new(serve)).is_ok();
    backlog.entries.push(Entry { chore, device, weight });
    WEIGHT.fetch_add(weight, Ordering::SeqCst);
    if !std::mem::replace(&mut backlog.poked, true) {
        POKED.notify_one();
    }
}

/// Has the thread look at its chores soon, since one may have become due.
#[inline]
pub(crate) fn poke() {
    if WEIGHT.load(Ordering::SeqCst) != 0 {
        lock(&BACKLOG).poked = true;
        POKED.notify_one();
    }
}

#[inline]
pub(crate) fn has_chores() -> bool {
    WEIGHT.load(Ordering::SeqCst) != 0
}

/// Whether so much is waiting that a program which makes more is out of memory.
#[inline]
pub(crate) fn is_overdrawn() -> bool {
    WEIGHT.load(Ordering::Relaxed) > MAX_BACKLOG
}

#[inline]
pub(crate) fn is_reaper() -> bool {
    IS_REAPER.get()
}

/// Does the chores of one device, or of all, and those that come of them. It says whether it did any.
#[inline]
pub(crate) fn reap(device: Option<usize>, patience: Patience) -> bool {
    if !has_chores() || IN_ROUND.replace(true) {
        return false;
    }
    let before = WEIGHT.load(Ordering::SeqCst);
    let (_round, mut any) = (lock(&ROUND), WEIGHT.load(Ordering::SeqCst) < before);
    loop {
        let (entries, mut left, mut done) = (std::mem::take(&mut lock(&BACKLOG).entries), Vec::new(), false);
        for Entry { chore, device: own, weight } in entries {
            let mut chore = Some(chore);
            if !is_abandoned() && (own == 0 || device.is_none_or(|device| device == own)) {
                contained(|| chore = chore.take().and_then(|chore| chore.attempt(patience)));
            }
            match chore {
                Some(chore) => left.push(Entry { chore, device: own, weight }),
                None => done = WEIGHT.fetch_sub(weight, Ordering::SeqCst) != 0,
            }
        }
        let mut backlog = lock(&BACKLOG);
        left.append(&mut backlog.entries);
        backlog.entries = left;
        any |= done;
        // One that is done may have held another.
        if !done {
            IN_ROUND.set(false);
            return any;
        }
    }
}

#[inline]
fn serve() {
    IS_REAPER.set(true);
    let mut nap = NAPS[0];
    while !is_abandoned() {
        reap(None, Patience::None);
        std::thread::sleep(NAPS[0]);
        let limit = if has_chores() { nap - NAPS[0] } else { Duration::MAX };
        let woken = POKED.wait_timeout_while(lock(&BACKLOG), limit, |backlog| !backlog.poked);
        let poked = std::mem::take(&mut woken.unwrap_or_else(PoisonError::into_inner).0.poked);
        nap = if poked { NAPS[0] } else { NAPS[1].min(2 * nap) };
    }
}
