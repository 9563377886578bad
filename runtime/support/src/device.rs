//! A device and its primary context.

use std::fmt;
use std::sync::{Arc, Mutex, Weak};

use crate::memory::Pools;
use crate::order::{BlockCache, Progress, Timeline};
use crate::process::{self, Captures, Close, Closing, lock};
use crate::{Current, Driver, Error, ErrorKind, Flaws, RawDevice, Result, Tunable};

/// What every handle of the core can tell a wrapper.
pub trait Handle {
    /// The vendor's handle; for a device, its number.
    fn raw(&self) -> usize;
    /// The device that it belongs to.
    fn device(&self) -> &Device;
    /// The use that queued work makes of it by naming it. Devices and streams outlive their work by themselves.
    fn in_use(&self) -> Option<crate::Use<'_>> {
        None
    }
}

type Shared = Closing<State>;

/// Every device that was ever opened, by vendor and ordinal, so that each has one live state.
static OPENED: Mutex<Vec<(&'static str, usize, Weak<Shared>)>> = Mutex::new(Vec::new());

/// Whether a stream of any device has work left.
#[inline]
fn work_remains() -> bool {
    let devices: Vec<_> = lock(&OPENED).iter().filter_map(|slot| slot.2.upgrade()).map(Device).collect();
    devices.iter().flat_map(Device::timelines).any(|timeline| timeline.is_busy())
}

/// A device, whose primary context stays retained while any clone or child lives.
#[derive(Clone)]
pub struct Device(Arc<Shared>);

struct State {
    driver: &'static dyn Driver,
    ordinal: usize,
    raw: RawDevice,
    peers: DeviceSet,
    pools: Pools,
    blocks: BlockCache,
    timelines: Mutex<Vec<Weak<Timeline>>>,
}

/// Devices that may reach some memory. One that is closed drops out, since its access may end with its context.
#[derive(Default)]
pub(crate) struct DeviceSet(Mutex<Vec<Weak<Shared>>>);

impl DeviceSet {
    #[inline]
    pub(crate) fn contains(&self, device: &Device) -> bool {
        lock(&self.0).iter().any(|known| known.as_ptr() == Arc::as_ptr(&device.0))
    }

    /// Puts `device` in, or takes it out.
    #[inline]
    pub(crate) fn set(&self, device: &Device, member: bool) {
        let mut members = lock(&self.0);
        members.retain(|known| known.strong_count() > 0 && known.as_ptr() != Arc::as_ptr(&device.0));
        members.extend(member.then(|| Arc::downgrade(&device.0)));
    }

    #[inline]
    pub(crate) fn members(&self) -> Vec<Device> {
        lock(&self.0).iter().filter_map(Weak::upgrade).map(Device).collect()
    }
}

impl Device {
    /// How many devices a vendor has.
    #[inline]
    #[track_caller]
    pub fn count(driver: &'static dyn Driver) -> Result<usize> {
        process::check()?;
        let count = driver.device_count()?;
        process::watch_fork();
        Ok(count)
    }

    /// Opens a vendor's device, or shares it if it is open.
    #[inline]
    #[track_caller]
    pub fn open(driver: &'static dyn Driver, ordinal: usize) -> Result<Self> {
        let count = Self::count(driver)?;
        let number = match i32::try_from(ordinal) {
            Ok(number) if ordinal < count => number,
            _ => return Err(Self::missing(ordinal, count)),
        };
        let is_ours = |slot: &(&str, usize, _)| (slot.0, slot.1) == (driver.name(), ordinal);
        let known = |opened: &[_]| opened.iter().find(|slot| is_ours(slot)).and_then(|slot| Weak::upgrade(&slot.2));
        if let Some(shared) = known(&lock(&OPENED)) {
            return Ok(Self(shared));
        }
        Tunable::check_environment()?;
        let raw = driver.open(number)?;
        let (peers, pools, blocks, timelines) = Default::default();
        let shared = Arc::new(Closing::new(State { driver, ordinal, raw, peers, pools, blocks, timelines }));
        let mut opened = lock(&OPENED);
        if let Some(first) = known(&opened) {
            // Another thread was quicker. Ours is closed after the lock is let go.
            return Ok(Self(first));
        }
        if let Some(slot) = opened.iter_mut().find(|slot| is_ours(slot)) {
            slot.2 = Arc::downgrade(&shared);
        } else {
            opened.push((driver.name(), ordinal, Arc::downgrade(&shared)));
            process::WORK_REMAINS.get_or_init(|| work_remains);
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
    pub fn missing(ordinal: usize, count: usize) -> Error {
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
    pub fn context(&self) -> usize {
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

    /// Waits for all its work.
    #[inline]
    #[track_caller]
    pub fn synchronize(&self) -> Result<()> {
        let _current = self.enter()?;
        let captures = Captures::freeze();
        if !captures.any_open() {
            // SAFETY: the device is current, and no capture is there to break.
            return unsafe { self.driver().synchronize() };
        }
        drop(captures);
        for timeline in self.timelines() {
            timeline.synchronize()?;
        }
        Ok(())
    }

    /// Makes it current and calls `work`, which would break an open capture, and so is refused during one.
    ///
    /// It is a hook for calls that use no memory, and whose handles need only outlast the call.
    ///
    /// # Safety
    ///
    /// `work` must queue nothing that touches memory, and must neither call the core nor drop any of its objects.
    #[track_caller]
    pub unsafe fn outside_captures<'a, R>(
        &self,
        _uses: impl Iterator<Item = crate::Use<'a>>,
        work: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        let _current = self.enter()?;
        let captures = Captures::freeze();
        if captures.any_open() {
            return Err(Error::new(ErrorKind::InvalidState, "this call would break a capture that is open"));
        }
        work()
    }

    /// Lets work on this device use `peer`'s buffers.
    #[inline]
    #[track_caller]
    pub fn enable_peer_access(&self, peer: &Self) -> Result<()> {
        self.check_vendor(peer)?;
        let _current = self.enter()?;
        if self != peer && !self.has_peer_access(peer) {
            // SAFETY: both devices are open, and of one vendor.
            unsafe { self.driver().enable_peer(peer.info())? };
            self.0.peers.set(peer, true);
        }
        Ok(())
    }

    /// Refuses later work on this device that uses `peer`'s buffers, and waits for the earlier.
    #[inline]
    #[track_caller]
    pub fn forget_peer(&self, peer: &Self) -> Result<()> {
        self.check_vendor(peer)?;
        let _current = self.enter()?;
        self.0.peers.set(peer, false);
        self.synchronize()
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
    pub fn close(self) -> Result<()> {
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

    #[inline]
    pub(crate) fn pools(&self) -> &Pools {
        &self.0.pools
    }

    #[inline]
    pub(crate) fn blocks(&self) -> &BlockCache {
        &self.0.blocks
    }

    #[inline]
    fn timelines(&self) -> Vec<Arc<Timeline>> {
        lock(&self.0.timelines).iter().filter_map(Weak::upgrade).collect()
    }

    /// Whether one of its streams may be waiting for a write, which a wait for the whole device would keep back.
    #[inline]
    pub(crate) fn is_held(&self) -> bool {
        self.timelines().iter().any(|timeline| timeline.is_held())
    }

    #[inline]
    pub(crate) fn add_timeline(&self, timeline: &Arc<Timeline>) {
        let mut timelines = lock(&self.0.timelines);
        timelines.retain(|known| known.strong_count() > 0);
        timelines.push(Arc::downgrade(timeline));
    }
}

impl Close for State {
    #[inline]
    fn close(mut self) -> Result<()> {
        let mut freed = Ok(());
        if !self.blocks.is_empty() {
            let captures = Captures::freeze();
            if captures.any_open() {
                captures.put_off(Closing::new(self));
                return Ok(());
            }
            for address in self.blocks.drain() {
                // SAFETY: the device is still open, and the block is an allocation of its that no work uses.
                freed = freed.and(unsafe {
                    Current::new(self.driver, &self.raw).and_then(|_current| self.driver.free(address))
                });
            }
        }
        // SAFETY: every child holds the device, so none is left.
        freed.and(unsafe { self.driver.close(self.raw) })
    }
}

impl Handle for Device {
    #[inline]
    fn raw(&self) -> usize {
        self.0.raw.id as usize
    }

    #[inline]
    fn device(&self) -> &Device {
        self
    }
}

impl PartialEq for Device {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Device {}

impl fmt::Display for Device {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} device {}", self.driver().name(), self.ordinal())
    }
}

impl fmt::Debug for Device {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Implements [`Handle`], `Debug` and `close` for a handle that is one resource and whatever goes with it.
macro_rules! resource_handle {
    ($handle:ident) => {
        impl $handle {
            /// Drops it, and reports the error of releasing it if nothing else holds it.
            #[inline]
            #[track_caller]
            pub fn close(self) -> $crate::Result<()> {
                let resource = self.resource.clone();
                drop(self);
                resource.close()
            }
        }

        impl $crate::Handle for $handle {
            #[inline]
            fn raw(&self) -> usize {
                self.resource.raw()
            }

            #[inline]
            fn device(&self) -> &$crate::Device {
                self.resource.device()
            }

            #[inline]
            fn in_use(&self) -> Option<$crate::Use<'_>> {
                Some(self.resource.reading())
            }
        }

        impl std::fmt::Debug for $handle {
            #[inline]
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.resource.fmt(f)
            }
        }
    };
}
pub(crate) use resource_handle;
