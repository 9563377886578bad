//! An object of the driver's that is released only after all work on it has finished.

use std::any::Any;
use std::fmt;
use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use super::spin::{SpinGuard, SpinLock};
use super::tracker::Tracker;
use super::{Access, Reach, Timeline, Use};
use crate::process::{self, Captures, Close, Closing};
use crate::{Context, Destructor, Error, ErrorKind, Result};

/// A shared handle or allocation. Its last clone waits for every [`Use`] and releases it, or leaks it if the wait
/// fails.
#[derive(Clone)]
pub struct Resource(Arc<Closing<State>>);

/// Gives a range of addresses back to its driver, by its start and its size.
pub type RangeDestructor = unsafe fn(usize, usize) -> Result<()>;

/// Takes over memory by its address, size and tracker, or declines.
type Cache = fn(&Context, usize, usize, &mut Tracker<Timeline>) -> bool;

#[derive(Clone, Copy)]
enum Release {
    Handle(Destructor),
    Range(RangeDestructor, usize),
    /// Memory that [`Driver::free`](crate::Driver::free) ends, unless a cache takes it.
    Block(Cache),
}

struct State {
    raw: usize,
    /// 0 until its first lease. No other resource ever has it, unlike an address.
    serial: AtomicU64,
    release: Option<Release>,
    /// Its size, if it is memory that the device's cache may take in place of the release. Otherwise 0.
    reusable: AtomicUsize,
    tracker: SpinLock<Tracker<Timeline>>,
    kept: Box<dyn Any + Send + Sync>,
    context: Context,
}

impl Resource {
    /// Tracks `raw`, and owns it if there is a `release`. `kept` is dropped after it is released, or leaks with it.
    ///
    /// # Safety
    ///
    /// `raw` must be live on `device` for as long as the resource, and `release` must be the right way to end it.
    pub unsafe fn new(
        context: &Context,
        raw: usize,
        release: Option<Destructor>,
        kept: impl Any + Send + Sync,
    ) -> Self {
        Self::of(context, raw, release.map(Release::Handle), Box::new(kept))
    }

    /// Owns `bytes` addresses from `start`.
    ///
    /// # Safety
    ///
    /// As for [`new`](Self::new).
    pub(crate) unsafe fn range(
        context: &Context,
        (start, bytes): (usize, usize),
        release: RangeDestructor,
        kept: impl Any + Send + Sync,
    ) -> Self {
        Self::of(context, start, Some(Release::Range(release, bytes)), Box::new(kept))
    }

    #[inline]
    fn of(context: &Context, raw: usize, release: Option<Release>, kept: Box<dyn Any + Send + Sync>) -> Self {
        Self::tracked(context, raw, release, kept, Tracker::new())
    }

    /// Owns memory whose earlier uses `tracker` knows.
    ///
    /// # Safety
    ///
    /// As for [`new`](Self::new), with [`Driver::free`](crate::Driver::free).
    #[inline]
    pub(crate) unsafe fn block(context: &Context, address: usize, tracker: Tracker<Timeline>, cache: Cache) -> Self {
        Self::tracked(context, address, Some(Release::Block(cache)), Box::new(()), tracker)
    }

    #[inline]
    fn tracked(
        context: &Context,
        raw: usize,
        release: Option<Release>,
        kept: Box<dyn Any + Send + Sync>,
        tracker: Tracker<Timeline>,
    ) -> Self {
        let ((serial, reusable), tracker) = (Default::default(), SpinLock::new(tracker));
        Self(Arc::new(Closing::new(State { raw, serial, release, reusable, tracker, kept, context: context.clone() })))
    }

    /// Offers it to the device's cache in the end, as `bytes` that came from [`Driver::alloc`](crate::Driver::alloc)
    /// and that nothing outside the core knows of. 0 takes that back.
    #[inline]
    pub(crate) fn set_reusable(&self, bytes: usize) {
        self.0.reusable.store(bytes, Ordering::Relaxed);
    }

    #[inline]
    pub(super) fn serial(&self) -> u64 {
        self.0.serial.load(Ordering::Relaxed)
    }

    /// Its serial number, which is given now if need be. The caller holds the tracker.
    #[inline]
    pub(super) fn lease_serial(&self) -> u64 {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        if self.serial() == 0 {
            self.0.serial.store(NEXT.fetch_add(1, Ordering::Relaxed), Ordering::Relaxed);
        }
        self.serial()
    }

    /// What it keeps, if that is a `T`.
    pub(crate) fn kept<T: Any>(&self) -> Option<&T> {
        self.0.kept.downcast_ref()
    }

    /// Drops the only clone without a wait, because queued work that follows all its uses releases it.
    #[inline]
    pub(crate) fn surrender(mut self) {
        match Arc::get_mut(&mut self.0) {
            Some(state) => (state.release, state.tracker) = (None, SpinLock::new(Tracker::new())),
            None => std::mem::forget(self),
        }
    }

    /// The driver's handle or address.
    #[inline]
    pub fn raw(&self) -> usize {
        self.0.raw
    }

    /// The device that it belongs to.
    #[inline]
    pub fn context(&self) -> &Context {
        &self.0.context
    }

    /// A read of all of it, on its own device.
    #[inline]
    pub fn reading(&self) -> Use<'_> {
        Use { resource: self, access: Access::whole(false), reach: Reach::Owner, borrowed: false }
    }

    /// A write of all of it, on its own device.
    #[inline]
    pub fn writing(&self) -> Use<'_> {
        Use { access: Access::whole(true), ..self.reading() }
    }

    /// Drops this clone, and reports the error of releasing if it was the last. Closed memory is never cached.
    #[inline]
    #[track_caller]
    pub fn close(self) -> Result<()> {
        self.set_reusable(0);
        Closing::close(self.0)
    }

    #[inline]
    pub(super) fn tracker(&self) -> SpinGuard<'_, Tracker<Timeline>> {
        self.0.tracker.lock()
    }

    #[inline]
    pub(super) fn identity(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    #[inline]
    pub(crate) fn is_unique(&mut self) -> bool {
        Arc::get_mut(&mut self.0).is_some()
    }

    /// Has events recorded right after its first uses, because the host is likely to wait for them.
    #[inline]
    pub(crate) fn expect_host_access(&self) {
        self.tracker().expect_hand_over();
    }

    /// Blocks until all the work that uses it has finished.
    #[inline]
    #[track_caller]
    pub(crate) fn wait_idle(&self) -> Result<()> {
        self.0.wait_for(Access::whole(true))
    }

    /// Whether all the work that uses it is known to have finished.
    #[inline]
    pub(crate) fn is_idle(&self) -> bool {
        self.tracker().conflicts(Access::whole(true)).is_empty()
    }

    /// Gives the host an access that the borrow checker allowed. Conflicting replays fail until [`Self::unguard`].
    #[inline]
    #[track_caller]
    pub(crate) fn guard(&self, access: Access) -> Result<()> {
        process::check()?;
        // The guard comes first, so that nothing can be queued between the wait and the access.
        self.tracker().add_guard(access);
        self.0.wait_for(access).inspect_err(|_| self.unguard(access))
    }

    #[inline]
    pub(crate) fn unguard(&self, access: Access) {
        if !process::is_abandoned() {
            self.tracker().remove_guard(access);
        }
    }

    /// Waits for its work, and leaves releasing it to the caller. On an error nothing has changed.
    #[inline]
    #[track_caller]
    pub(crate) fn disown(&mut self) -> Result<()> {
        self.settle()?.release = None;
        Ok(())
    }

    /// Waits for its work, releases it now, and gives back what it kept. On an error nothing has changed.
    #[inline]
    #[track_caller]
    pub(crate) fn reclaim(&mut self) -> Result<Box<dyn Any + Send + Sync>> {
        let state = self.settle()?;
        let captures = Captures::freeze();
        if captures.any_open() {
            return Err(Error::new(ErrorKind::InvalidState, "memory cannot be released while a capture is open"));
        }
        state.release()?;
        Ok(std::mem::replace(&mut state.kept, Box::new(())))
    }

    #[inline]
    #[track_caller]
    fn settle(&mut self) -> Result<&mut State> {
        process::check()?;
        let Some(state) = Arc::get_mut(&mut self.0) else {
            return Err(Error::new(ErrorKind::InvalidState, "a graph or another object still holds this memory"));
        };
        state.wait_for(Access::whole(true))?;
        Ok(state)
    }
}

impl State {
    #[inline]
    #[track_caller]
    fn wait_for(&self, access: Access) -> Result<()> {
        let conflicts = self.tracker.lock().conflicts(access);
        for (timeline, number) in conflicts {
            timeline.block_until(number)?;
        }
        Ok(())
    }

    /// The caller has waited for all work, and keeps captures frozen.
    #[inline]
    #[track_caller]
    fn release(&mut self) -> Result<()> {
        let Some(release) = self.release else { return Ok(()) };
        let _current = self.context.current()?;
        let location = Location::caller();
        // SAFETY: `Resource::new` vouches for the pair, no work uses it, and `release` is cleared or `self` forgotten.
        let released = unsafe {
            match release {
                Release::Handle(release) => release(self.context.driver(), self.raw),
                Release::Block(_) => self.context.driver().free(self.raw),
                Release::Range(release, bytes) => release(self.raw, bytes),
            }
        };
        released.map_err(|error| error.at(location))?;
        self.release = None;
        Ok(())
    }
}

impl Close for State {
    #[inline]
    fn close(mut self) -> Result<()> {
        let (bytes, tracker) = (*self.reusable.get_mut(), self.tracker.get_mut());
        if bytes != 0
            && let Some(Release::Block(cache)) = self.release
            && cache(&self.context, self.raw, bytes, tracker)
        {
            return Ok(());
        }
        let mut outcome = self.wait_for(Access::whole(true));
        if outcome.is_ok() && self.release.is_some() {
            let captures = Captures::freeze();
            if captures.any_open() {
                captures.put_off(Closing::new(self));
                return Ok(());
            }
            outcome = self.release();
        }
        if outcome.is_err() {
            // The device may still be using it, so what it keeps and the context must stay too.
            std::mem::forget(self);
        }
        outcome
    }
}

impl PartialEq for Resource {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Resource {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x} on {}", self.raw(), self.context())
    }
}
