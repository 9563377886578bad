//! An open device, and making it current for a call. It knows nothing of streams or memory: what the layers above keep for
//! a device lies in [`Slot`]s.

mod current;
mod set;
mod slots;

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};

pub use current::Current;
pub(crate) use current::WithCurrent;
pub(crate) use set::ContextSet;
pub(crate) use slots::Slot;
use slots::Slots;

use crate::process::{self, Captures, Chore, Close, Closing, Patience, lock};
use crate::{Driver, Error, ErrorKind, Flaws, RawDevice, Result, Tunable};

type Shared = Closing<State>;

/// Every device that was ever opened, by vendor and ordinal, so that each has one live state.
static OPENED: Mutex<Vec<(&'static str, usize, Weak<Shared>)>> = Mutex::new(Vec::new());

/// An open device, whose primary context stays retained while any clone or child lives.
#[derive(Clone)]
pub struct Context(Arc<Shared>);

struct State {
    driver: &'static dyn Driver,
    ordinal: usize,
    raw: RawDevice,
    peers: ContextSet,
    slots: Slots,
    is_relaxed: AtomicBool,
}

impl Context {
    /// How many devices a vendor has.
    #[inline]
    #[track_caller]
    pub(crate) fn count(driver: &'static dyn Driver) -> Result<usize> {
        process::check()?;
        let explain = |error| driver.setup().explain(error);
        driver.start().map_err(explain)?;
        let count = driver.device_count().map_err(explain)?;
        process::watch_fork();
        Ok(count)
    }

    /// Opens a vendor's device, or shares it if it is open.
    #[inline]
    #[track_caller]
    pub(crate) fn open(driver: &'static dyn Driver, ordinal: usize) -> Result<Self> {
        let count = Self::count(driver)?;
        let number = match i32::try_from(ordinal) {
            Ok(number) if ordinal < count => number,
            _ => return Err(driver.setup().explain(Self::missing(ordinal, count))),
        };
        let is_ours = |slot: &(&str, usize, _)| (slot.0, slot.1) == (driver.name(), ordinal);
        let known = |opened: &[_]| opened.iter().find(|slot| is_ours(slot)).and_then(|slot| Weak::upgrade(&slot.2));
        if let Some(shared) = known(&lock(&OPENED)) {
            return Ok(Self(shared));
        }
        Tunable::check_environment()?;
        crate::base::trace::given()?;
        let id = driver.device_at(number)?;
        // SAFETY: the device is the driver's. The only call that needs undoing comes last.
        let raw = unsafe {
            let concurrent_managed = driver.has_concurrent_managed(id)?;
            driver.open(RawDevice { id: id as i32, concurrent_managed, ..RawDevice::default() })?
        };
        let (peers, slots, is_relaxed) = Default::default();
        let shared = Arc::new(Closing::new(State { driver, ordinal, raw, peers, slots, is_relaxed }));
        let mut opened = lock(&OPENED);
        if let Some(first) = known(&opened) {
            // Another thread was quicker. Ours is closed after the lock is let go.
            return Ok(Self(first));
        }
        if let Some(slot) = opened.iter_mut().find(|slot| is_ours(slot)) {
            slot.2 = Arc::downgrade(&shared);
        } else {
            opened.push((driver.name(), ordinal, Arc::downgrade(&shared)));
            process::watch_exit();
            if raw.flaws.contains(Flaws::EXIT_NEEDS_THE_MAIN_THREAD) {
                process::keep_handlers_to_the_main_thread();
            }
        }
        Ok(Self(shared))
    }

    /// The error for an ordinal that is not below `count`.
    #[inline]
    #[track_caller]
    pub(crate) fn missing(ordinal: usize, count: usize) -> Error {
        let kind = if count == 0 { ErrorKind::NoDevice } else { ErrorKind::InvalidDevice };
        Error::new(kind, format!("there is no device {ordinal}: the device count is {count}"))
    }

    /// Its position among its vendor's devices.
    #[inline]
    pub fn ordinal(&self) -> usize {
        self.0.ordinal
    }

    /// Its primary context, or 0 for a vendor that needs none.
    #[inline]
    pub(crate) fn primary(&self) -> usize {
        self.0.raw.context
    }

    /// Its vendor's operations.
    #[inline]
    pub fn driver(&self) -> &'static dyn Driver {
        self.0.driver
    }

    /// Makes it current for a call. This is refused inside a callback, in a forked child, and during exit.
    #[inline]
    #[track_caller]
    pub fn enter(&self) -> Result<Current> {
        process::check()?;
        self.current()
    }

    /// Makes it current on this thread, and leaves it so.
    #[inline]
    #[track_caller]
    pub fn make_current(&self) -> Result<()> {
        process::check()?;
        // SAFETY: the device stays open while `self` lives.
        unsafe { self.driver().make_current(self.info()) }
    }

    /// Lets work on this device use `peer`'s buffers, once `grant` has succeeded.
    #[track_caller]
    pub(crate) fn add_peer(&self, peer: &Self, grant: impl FnOnce() -> Result<()>) -> Result<()> {
        self.check_vendor(peer)?;
        let _current = self.enter()?;
        if self != peer && !self.has_peer_access(peer) {
            // SAFETY: both devices are open, and of one vendor.
            unsafe { self.driver().enable_peer(peer.info())? };
            crate::base::here(grant())?;
            self.0.peers.set(peer, true);
        }
        Ok(())
    }

    /// Refuses a device of another vendor.
    #[inline]
    #[track_caller]
    pub fn check_vendor(&self, other: &Self) -> Result<()> {
        if self.driver().name() == other.driver().name() {
            return Ok(());
        }
        Err(Error::new(ErrorKind::InvalidValue, format!("vendors cannot be mixed: {other} and {self}")))
    }

    /// Drops this clone, and reports the error of releasing the context if nothing else holds it.
    #[inline]
    #[track_caller]
    pub(crate) fn close(self) -> Result<()> {
        if process::check().is_ok() {
            process::reap(Some(self.key()), Patience::Work);
        }
        Closing::close(self.0)
    }

    #[inline]
    pub(crate) fn info(&self) -> RawDevice {
        self.0.raw
    }

    #[inline]
    pub(crate) fn has(&self, flaw: Flaws) -> bool {
        self.0.raw.flaws.contains(flaw)
    }

    /// For callers that have passed [`process::check`], or are closing something.
    #[inline]
    #[track_caller]
    pub(crate) fn current(&self) -> Result<Current> {
        // SAFETY: the device stays open while `self` lives.
        unsafe { Current::new(self.driver(), &self.0.raw) }
    }

    #[inline]
    pub(crate) fn has_peer_access(&self, peer: &Self) -> bool {
        self.0.peers.contains(peer)
    }

    /// Refuses later work on this device that uses `peer`'s buffers.
    #[inline]
    pub(crate) fn drop_peer(&self, peer: &Self) {
        self.0.peers.set(peer, false);
    }

    /// What tells it from others while it is open.
    #[inline]
    pub(crate) fn key(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// Readies the background thread for its driver. Other code cannot know when that calls, and may be capturing.
    #[inline]
    pub(crate) fn relax(&self) {
        if process::is_reaper() && !self.0.is_relaxed.swap(true, Ordering::Relaxed) {
            let _ = self.current().and_then(|_current| self.driver().relax_captures());
        }
    }

    /// What a higher layer keeps for this device.
    #[inline]
    pub(crate) fn slot<T: Slot>(&self) -> &T {
        self.0.slots.get()
    }

    /// Every one that is open.
    #[inline]
    pub(crate) fn all() -> Vec<Self> {
        lock(&OPENED).iter().filter_map(|slot| slot.2.upgrade()).map(Self).collect()
    }
}

impl Close for State {
    #[inline]
    fn close(mut self) -> Result<()> {
        let mut freed = Ok(());
        if self.slots.hold_memory() {
            let captures = Captures::freeze();
            if captures.any_open() {
                process::defer(Box::new(self), 0, 0);
                return Ok(());
            }
            // SAFETY: the device is still open. Every stream and buffer holds it, so none is left.
            freed = unsafe { Current::new(self.driver, &self.raw).and_then(|_current| self.slots.free(self.driver)) };
        }
        // SAFETY: every child holds the device, so none is left.
        freed.and(unsafe { self.driver.close(self.raw) })
    }

    /// A free would wait for the work of other code.
    #[inline]
    fn discard(mut self) {
        if self.slots.hold_memory() { process::defer(Box::new(self), 0, 0) } else { drop(self.close()) }
    }
}

impl Chore for State {
    #[inline]
    fn attempt(self: Box<Self>, _: Patience) -> Option<Box<dyn Chore>> {
        if Captures::freeze().any_open() {
            return Some(self);
        }
        if process::is_reaper() {
            // SAFETY: the device is still open.
            let _ = unsafe { Current::new(self.driver, &self.raw) }.and_then(|_current| self.driver.relax_captures());
        }
        let _ = self.close();
        None
    }
}

impl PartialEq for Context {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Context {}

impl fmt::Display for Context {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} device {}", self.driver().name(), self.ordinal())
    }
}

impl fmt::Debug for Context {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
