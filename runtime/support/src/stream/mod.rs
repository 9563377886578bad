//! Streams and events, and all the work that can be queued: launches, copies, fills, callbacks and allocations from pools.
//! It knows a capture only as another [`Queue`], or as the thread's [`Recorder`].

mod allocate;
mod batch;
mod borrow;
mod callback;
mod event;
mod fill;
mod future;
pub(crate) mod launch;
mod loss;
mod mapping;
mod pool;
mod queue;
mod recorder;
mod regions;
mod staging;
mod stock;
mod stops;

use std::fmt;
use std::panic::Location;
use std::sync::{Arc, OnceLock};

pub use batch::BatchCopy;
pub use borrow::BorrowedBuffer;
use bytemuck::Pod;
pub use event::Event;
pub use future::Completion;
pub(crate) use loss::{check_device_losses, report_loss};
pub use pool::{MemoryPool, PoolOrigin};
pub use queue::Queue;
pub(crate) use queue::strays;
pub use recorder::Work;
pub(crate) use recorder::{Calls, Recorder, record_with};
pub use regions::{copy_region, fill_region, plan_copy, plan_rows};
use staging::{MAX_BLOCK, Staging};

use crate::memory::with_room;
use crate::order::{Progress, SpinLock, Timeline};
use crate::process::{self, Chore, Close, Closing, Patience};
use crate::{Context, Destructor, Driver, KernelArgs, Managed, Object, Resource, Result, Uses, View};

/// A queue of work on one device. It is destroyed once its last clone and that work have ended.
#[derive(Clone)]
pub struct Stream(Arc<Closing<State>>);

struct State {
    raw: usize,
    owned: bool,
    staging: Arc<stock::Stock>,
    timeline: Arc<Timeline>,
    told: loss::Told,
    /// Kept from its first wait for a word on.
    probe: OnceLock<Arc<stops::Probe>>,
    /// Those of ended borrows, which nothing else holds.
    spares: SpinLock<Vec<Resource>>,
}

impl Stream {
    #[inline]
    #[track_caller]
    pub(crate) fn new(context: &Context, priority: i32) -> Result<Self> {
        let _current = context.enter()?;
        let raw = with_room(context, || context.driver().stream_create(priority))?;
        // SAFETY: the stream is new.
        Ok(unsafe { Self::from_raw(context, raw, true) })
    }

    /// Wraps a stream, and destroys it in the end if it is `owned`.
    ///
    /// # Safety
    ///
    /// `raw` must name the same stream of `device` on every thread, live as long as the result, and not be captured.
    /// The caller has passed [`Context::enter`].
    #[inline]
    pub unsafe fn from_raw(context: &Context, raw: usize, owned: bool) -> Self {
        // SAFETY: the caller owes the same.
        unsafe { Self::keeping(context, raw, owned, ()) }
    }

    /// The same for a stream that needs `kept` for as long as it exists.
    ///
    /// # Safety
    ///
    /// As for [`from_raw`](Self::from_raw).
    pub unsafe fn keeping(context: &Context, raw: usize, owned: bool, kept: impl Send + Sync + 'static) -> Self {
        let release = owned.then_some(<dyn Driver>::stream_destroy as Destructor);
        // SAFETY: the caller vouches for the stream, and the timeline lets go of a borrowed one when this closes.
        let timeline = Timeline::new(unsafe { Resource::prompt(context, raw, release, kept) });
        let ((staging, told, probe), spares) = (Default::default(), SpinLock::new(Vec::new()));
        Self(Arc::new(Closing::new(State { raw, owned, staging, timeline, told, probe, spares })))
    }

    /// Queues the migration of managed memory to this stream's device, or to the host.
    #[track_caller]
    pub fn prefetch<T: Pod>(&self, memory: View<'_, T, Managed>, to_host: bool) -> Result<()> {
        let (span, context) = (memory.span(), self.context());
        let to = (!to_host).then(|| context.info());
        // It is only a hint, and drivers have no node for it.
        if self.recorder()?.is_some() {
            return span.addressed(false).check(context);
        }
        // SAFETY: the range is in bounds, and a migration changes none of its bytes.
        unsafe {
            self.enqueue([span.addressed(false)], |stream| match span.bytes {
                0 => Ok(()),
                bytes => context.driver().prefetch(stream, span.address(), bytes, to),
            })
        }
    }

    #[inline]
    pub(crate) fn timeline(&self) -> &Arc<Timeline> {
        &self.0.timeline
    }

    #[inline]
    pub(crate) fn resource(&self) -> Option<Resource> {
        self.0.timeline.resource()
    }

    /// Makes later work wait for `event`.
    #[inline]
    #[track_caller]
    pub fn wait(&self, event: &Event) -> Result<()> {
        self.context().check_vendor(event.context())?;
        match self.recorder()? {
            Some(recorder) => recorder.event(event, false),
            None => event.hold_back(self),
        }
    }

    /// Makes later work wait for all that is queued on `other`.
    #[inline]
    #[track_caller]
    pub fn wait_for(&self, other: &Self) -> Result<()> {
        self.context().check_vendor(other.context())?;
        process::check()?;
        // A recording orders its work by what that uses, and a replay orders the rest.
        if other.recorder()?.and(self.recorder()?).is_some() {
            return Ok(());
        }
        self.0.timeline.wait_for_end(&other.0.timeline)
    }

    /// Blocks until all that is queued has finished.
    #[inline]
    #[track_caller]
    pub fn synchronize(&self) -> Result<()> {
        process::check()?;
        process::refuse_recording("`Stream::synchronize`")?;
        self.0.timeline.synchronize()?;
        self.check_losses()
    }

    /// Has `question` ask the driver about it. That is refused while the thread is recording, since the answer would leave out
    /// the recorded work, and where our own order keeps the answer from ever changing.
    #[track_caller]
    pub fn ask<R>(&self, question: impl FnOnce() -> Result<R>) -> Result<R> {
        let _current = self.context().enter()?;
        process::refuse_recording("`Stream::is_idle`")?;
        self.timeline().inquire(self.timeline().end())?;
        question()
    }

    /// Points `event` at the present end of its work.
    #[inline]
    #[track_caller]
    pub fn record_event(&self, event: &Event) -> Result<()> {
        event.record(self)
    }

    /// Lets the user's code queue work on the raw stream, ordered like a launch with the arguments `uses`.
    ///
    /// # Safety
    ///
    /// As for [`Queue::enqueue`].
    #[track_caller]
    pub unsafe fn enqueue_raw<R>(&self, uses: impl KernelArgs, work: impl FnOnce(usize) -> R) -> Result<R> {
        let mut output = None;
        // The stream is locked meanwhile, so a call or a drop that needed it would deadlock.
        let work = |stream| {
            output = Some(process::restricted(|| work(stream)));
            Ok(())
        };
        // SAFETY: the caller vouches for the work.
        unsafe { self.enqueue_as(Work::Foreign, launch::Lent(None, &uses), work)? };
        Ok(output.expect("`enqueue` succeeds only by calling the work"))
    }

    /// Drops this clone, and reports the error of waiting and destroying if it was the last.
    #[inline]
    #[track_caller]
    pub fn close(self) -> Result<()> {
        // A library's handle that has been dropped keeps its stream until its work has ended.
        if Arc::strong_count(&self.0) > 1
            && process::has_chores()
            && process::check().is_ok()
            && !self.0.timeline.is_held()
        {
            let _ = self.0.timeline.synchronize();
            process::reap(Some(self.context().key()), Patience::Driver);
        }
        Closing::close(self.0)
    }
}

// SAFETY: the timeline orders each use, and every resource waits for its uses before it is released.
unsafe impl Queue for Stream {
    #[inline]
    fn captures(&self) -> bool {
        process::is_recording()
    }

    #[inline(always)]
    fn eager(&self) -> Option<&Stream> {
        (!self.captures()).then_some(self)
    }

    #[inline(always)]
    unsafe fn enqueue<'a>(&self, uses: impl Uses<'a>, work: impl FnOnce(usize) -> Result<()>) -> Result<()> {
        // SAFETY: the caller owes the same.
        unsafe { self.enqueue_as(Work::Other(std::any::type_name_of_val(&work)), uses, work) }
    }

    #[inline(always)]
    unsafe fn enqueue_as<'a>(
        &self,
        kind: Work<'_>,
        uses: impl Uses<'a>,
        work: impl FnOnce(usize) -> Result<()>,
    ) -> Result<()> {
        if self.captures() {
            // SAFETY: the caller owes the same.
            return unsafe { self.record(kind, &uses.listed(), &mut once(work), None) };
        }
        let location = Location::caller();
        self.0.timeline.submit(uses, || work(self.0.raw).map_err(|error| error.at(location)))
    }

    unsafe fn enqueue_apart<'a>(
        &self,
        uses: impl Uses<'a>,
        stand_in: impl FnOnce(usize) -> Result<()>,
        work: impl Fn(&dyn Driver, usize) -> Result<()> + Send + Sync + 'static,
    ) -> Result<()> {
        // SAFETY: the caller owes the same.
        unsafe {
            match self.captures() {
                true => self.record(Work::Region, &uses.listed(), &mut once(stand_in), Some(Arc::new(work))),
                false => self.enqueue(uses, |stream| work(self.context().driver(), stream)),
            }
        }
    }
}

/// `work`, for a caller that does not know its type and calls it at most once.
pub(crate) fn once(work: impl FnOnce(usize) -> Result<()>) -> impl FnMut(usize) -> Result<()> {
    let mut work = Some(work);
    move |stream| work.take().map_or(Ok(()), |work| work(stream))
}

impl State {
    #[inline]
    fn begin_closing(&self) {
        self.timeline.begin_closing();
        crate::memory::Heap::unpark(self.timeline.context());
    }
}

impl Close for State {
    #[inline]
    fn close(self) -> Result<()> {
        self.begin_closing();
        self.timeline.close(self.owned)
    }

    #[inline]
    fn discard(mut self) {
        self.begin_closing();
        // If a borrowed stream cannot be handed back, its owner must not get it before its work has ended.
        if !self.timeline.is_busy() || !self.owned && self.timeline.hand_back().is_err() {
            return drop(self.close());
        }
        (self.owned, self.staging) = (true, Arc::default());
        let device = self.timeline.context().key();
        process::defer(Box::new(self), device, 0);
    }
}

impl Chore for State {
    #[inline]
    fn attempt(self: Box<Self>, patience: Patience) -> Option<Box<dyn Chore>> {
        self.timeline.context().relax();
        if (patience < Patience::Work || self.timeline.is_held()) && self.timeline.is_busy() {
            return Some(self);
        }
        let _ = self.close();
        None
    }
}

impl Object for Stream {
    #[inline]
    fn raw(&self) -> usize {
        self.0.raw
    }

    #[inline]
    fn context(&self) -> &Context {
        self.0.timeline.context()
    }
}

impl fmt::Debug for Stream {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x} on {}", self.raw(), self.context())
    }
}
