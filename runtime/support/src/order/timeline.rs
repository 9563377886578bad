//! The numbered work of one stream, and the events that let others wait for it.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard, Weak};

use super::lease::Leases;
use super::tracker::{Claim, Progress};
use super::{Access, Resource, Use, Uses};
use crate::convert::here;
use crate::process::{self, Pause, lock};
use crate::{Device, Error, ErrorKind, EventFlags, Flaws, Result};

/// The driver is asked whether old events can be reused each time this many more have piled up.
const MARKS_PER_QUERY: usize = 16;

/// Taken by work that lost a race for its resources, so that two threads cannot keep undoing each other's waits.
static CONTENDED: Mutex<()> = Mutex::new(());

/// [`Uses::each`], without its types.
type Visit<'call, 'a> = &'call dyn Fn(&mut dyn FnMut(Use<'a>));

/// What resources know of a stream. It outlives the stream, and is told apart from others by its `Arc`.
pub(crate) struct Timeline {
    completed: AtomicU64,
    closing: AtomicBool,
    state: Mutex<State>,
    /// `None` once closed. It is read-locked while it or one of its events is used, since some drivers reach from an
    /// event to its stream, so that closing cannot end it under another thread's wait.
    stream: RwLock<Option<Resource>>,
    device: Device,
}

#[derive(Default)]
struct State {
    /// Whoever holds the lock finds all work up to this number handed to the driver, or given up.
    submitted: u64,
    /// In the order of their numbers.
    marks: VecDeque<Mark>,
    /// How far into other timelines this stream has been made to wait.
    waited: Vec<(Weak<Timeline>, u64)>,
    leases: Leases,
}

/// An event that was recorded after work `number`.
#[derive(Clone)]
struct Mark {
    number: u64,
    event: Resource,
}

impl State {
    #[inline]
    fn has_waited(&self, other: &Arc<Timeline>, number: u64) -> bool {
        self.waited.iter().any(|(known, reached)| known.as_ptr() == Arc::as_ptr(other) && *reached >= number)
    }

    #[inline]
    fn first_mark_from(&self, number: u64) -> Option<Mark> {
        self.marks.get(self.marks.partition_point(|mark| mark.number < number)).cloned()
    }
}

impl Progress for Timeline {
    #[inline]
    fn completed(&self) -> u64 {
        self.completed.load(Ordering::Acquire)
    }
}

impl Timeline {
    #[inline]
    pub(crate) fn new(stream: Resource) -> Arc<Self> {
        let device = stream.device().clone();
        let stream = RwLock::new(Some(stream));
        let (completed, closing, state) = Default::default();
        let timeline = Arc::new(Self { completed, closing, state, stream, device });
        timeline.device.add_timeline(&timeline);
        timeline
    }

    #[inline]
    pub(crate) fn device(&self) -> &Device {
        &self.device
    }

    /// Whether its last handle has been dropped.
    #[inline]
    pub(super) fn is_closing(&self) -> bool {
        self.closing.load(Ordering::Acquire)
    }

    /// Calls `work`, which queues something on this stream, after every conflicting use and with the device current.
    ///
    /// Each use is noted before the work is queued, so a failure half way leaves nothing untracked. Other threads
    /// cannot act on the note too early, since they need this timeline's lock to wait for it.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn submit<'a>(self: &Arc<Self>, uses: impl Uses<'a>, work: impl FnOnce() -> Result<()>) -> Result<()> {
        process::check()?;
        let (mut state, mut repeated, mut mark) = (lock(&self.state), true, false);
        state.submitted += 1;
        // A driver's call leaves the processor's first caches cold, so repeated work touches as few lines as it can.
        uses.each(
            #[inline(always)]
            |used| repeated = repeated && self.repeat(&state, used),
        );
        if !repeated {
            std::hint::cold_path();
            drop(state);
            (state, mark) = self.claim_all(&|visit| uses.each(visit))?;
        }
        let _current = self.device.current()?;
        work()?;
        if mark {
            // The work is queued, and whoever needs an event can still record one.
            let _ = self.mark_end(&mut state);
        }
        Ok(())
    }

    /// Notes a use that needs no check, wait or event, because this stream has made it before.
    #[inline(always)]
    fn repeat(self: &Arc<Self>, state: &State, used: Use<'_>) -> bool {
        used.is_local(&self.device)
            && match used.access == Access::whole(false) {
                true => state.leases.renew(used.resource.serial(), state.submitted),
                false => used.resource.tracker().repeat(used.access, self, state.submitted),
            }
    }

    /// Notes every use as the next work, after waits for its conflicts. Says whether an event should follow it.
    #[track_caller]
    fn claim_all<'a>(self: &Arc<Self>, uses: Visit<'_, 'a>) -> Result<(MutexGuard<'_, State>, bool)> {
        let try_each = |step: &mut dyn FnMut(Use<'a>) -> Result<()>| {
            let mut outcome = Ok(());
            uses(&mut |used| outcome = std::mem::replace(&mut outcome, Ok(())).and_then(|()| step(used)));
            outcome
        };
        here(try_each(&mut |used| used.check(&self.device)))?;
        let (mut retried, mut turn) = (false, None);
        loop {
            let mut state = lock(&self.state);
            state.submitted += 1;
            let (mut blocked, mut mark) = (false, false);
            here(try_each(&mut |used| {
                self.claim(&mut state, used).map(|claim| match claim {
                    Claim::Granted { eager } => mark |= eager,
                    Claim::Blocked => blocked = true,
                })
            }))?;
            if !blocked {
                return Ok((state, mark));
            }
            // The claims that were granted stay: they name a real place in this stream, at which nothing happens.
            drop(state);
            if std::mem::replace(&mut retried, true) {
                turn.get_or_insert_with(|| lock(&CONTENDED));
            }
            here(try_each(&mut |used| self.wait_for_conflicts(used)))?;
        }
    }

    #[inline]
    fn claim(self: &Arc<Self>, state: &mut State, used: Use<'_>) -> Result<Claim> {
        const LAZY: Claim = Claim::Granted { eager: false };
        let leasable = used.access == Access::whole(false);
        if leasable && state.leases.renew(used.resource.serial(), state.submitted) {
            return Ok(LAZY);
        }
        let mut tracker = used.resource.tracker();
        if used.borrowed {
            tracker.discard_guards(used.access);
        } else if tracker.is_guarded(used.access) {
            let message =
                "the work would touch memory that the host is using; drop its `HostRead` or `HostWrite` first";
            return Err(Error::new(ErrorKind::InvalidState, message));
        }
        let claim = tracker.claim(used.access, self, state.submitted, |other, number| state.has_waited(other, number));
        if leasable
            && claim == LAZY
            && let Some(lease) = state.leases.start(used.resource.lease_serial(), state.submitted)
        {
            tracker.lend(self, lease);
        }
        Ok(claim)
    }

    #[inline]
    fn wait_for_conflicts(self: &Arc<Self>, used: Use<'_>) -> Result<()> {
        let conflicts = used.resource.tracker().conflicts(used.access);
        for (other, number) in conflicts {
            self.wait_for(&other, number)?;
        }
        Ok(())
    }

    /// Makes later work on this stream wait for all that is queued on `other`, by gpubind or not.
    #[inline]
    #[track_caller]
    pub(crate) fn wait_for_end(self: &Arc<Self>, other: &Arc<Self>) -> Result<()> {
        let mut state = lock(&other.state);
        state.submitted += 1;
        let end = state.submitted;
        drop(state);
        self.wait_for(other, end)
    }

    /// Makes later work on this stream wait for work `number` of `other`.
    #[inline]
    #[track_caller]
    pub(crate) fn wait_for(self: &Arc<Self>, other: &Arc<Self>, number: u64) -> Result<()> {
        if Arc::ptr_eq(self, other) || lock(&self.state).has_waited(other, number) {
            return Ok(());
        }
        let Some(mark) = other.mark_after(number)? else { return Ok(()) };
        let Some(_open) = other.stream_before(number)? else { return Ok(()) };
        let mut state = lock(&self.state);
        let stream = self.stream();
        let _current = self.device.current()?;
        // SAFETY: the stream and the event are held, and resources only ever meet streams of their own vendor.
        unsafe { self.device.driver().stream_wait(raw(&stream)?, mark.event.raw())? };
        state.waited.retain(|(known, reached)| {
            known.strong_count() > 0 && (known.as_ptr() != Arc::as_ptr(other) || *reached > mark.number)
        });
        state.waited.push((Arc::downgrade(other), mark.number));
        Ok(())
    }

    /// The earliest event that follows work `number`, recorded now if need be. `None` if that work has finished.
    #[inline]
    #[track_caller]
    fn mark_after(&self, number: u64) -> Result<Option<Mark>> {
        let mut state = lock(&self.state);
        if number <= self.completed() {
            return Ok(None);
        }
        if state.first_mark_from(number).is_none()
            && let Err(error) = self.mark_end(&mut state)
            // Another thread may have waited for the stream and closed it meanwhile.
            && number > self.completed()
        {
            return Err(error);
        }
        Ok(state.first_mark_from(number))
    }

    /// The number of the latest work.
    #[inline]
    pub(crate) fn end(&self) -> u64 {
        lock(&self.state).submitted
    }

    /// Records an event now, so that a later wait for the work so far does not take in what follows.
    #[inline]
    #[track_caller]
    pub(crate) fn mark(&self) -> Result<()> {
        self.mark_after(self.end()).map(drop)
    }

    #[inline]
    #[track_caller]
    fn mark_end(&self, state: &mut State) -> Result<()> {
        let event = match self.reusable_event(state) {
            Some(event) => event,
            None => self.device.event(EventFlags::DISABLE_TIMING)?.into_resource(),
        };
        let stream = self.stream();
        let _current = self.device.current()?;
        // SAFETY: the stream and the event are held, and are this device's.
        unsafe { self.device.driver().event_record(event.raw(), raw(&stream)?)? };
        drop(stream);
        state.marks.push_back(Mark { number: state.submitted, event });
        Ok(())
    }

    /// An event that has completed, and that no other thread is about to wait for.
    #[inline]
    fn reusable_event(&self, state: &mut State) -> Option<Resource> {
        let count = state.marks.len();
        if state.marks.front()?.number > self.completed() && count.is_multiple_of(MARKS_PER_QUERY) {
            let middle = &state.marks[count / 2];
            let _current = self.device.current().ok()?;
            // SAFETY: the event is held.
            if unsafe { self.device.driver().event_is_complete(middle.event.raw()) }.ok()? {
                self.completed.fetch_max(middle.number, Ordering::AcqRel);
            }
        }
        let oldest = state.marks.pop_front_if(|mark| mark.number <= self.completed() && mark.event.is_unique())?;
        Some(oldest.event)
    }

    /// Blocks until work `number` has finished.
    #[inline]
    #[track_caller]
    pub(super) fn block_until(&self, number: u64) -> Result<()> {
        if number <= self.completed() {
            return Ok(());
        }
        let Some(mark) = lock(&self.state).first_mark_from(number) else { return self.synchronize() };
        let Some(_open) = self.stream_before(number)? else { return Ok(()) };
        let _current = self.device.current()?;
        let (driver, event) = (self.device.driver(), mark.event.raw());
        if self.device.has(Flaws::EVENT_WAITS_HOLD_A_LOCK) {
            // Another stream may need this event meanwhile, and would block with its own lock held.
            let pause = Pause::new(false);
            // SAFETY: the event is held.
            while !unsafe { driver.event_is_complete(event)? } {
                pause.take();
            }
        }
        // SAFETY: the event is held, and is not recorded again while this clone lives.
        unsafe { driver.event_synchronize(event)? };
        self.completed.fetch_max(mark.number, Ordering::AcqRel);
        Ok(())
    }

    /// Blocks until all that is queued has finished.
    #[inline]
    #[track_caller]
    pub(crate) fn synchronize(&self) -> Result<()> {
        let end = self.end();
        let stream = self.stream();
        if stream.is_none() && end <= self.completed() {
            return Ok(());
        }
        let _current = self.device.current()?;
        // SAFETY: the stream is held.
        unsafe { self.device.driver().stream_synchronize(raw(&stream)?)? };
        self.completed.fetch_max(end, Ordering::AcqRel);
        Ok(())
    }

    /// Waits for the stream and lets go of it. Nothing more may be submitted.
    #[inline]
    pub(crate) fn close(self: &Arc<Self>, owned: bool) -> Result<()> {
        self.closing.store(true, Ordering::Release);
        lock(&self.state).leases = Leases::default();
        let waited = self.synchronize();
        self.device.forget_stream(self);
        if waited.is_err() && owned {
            // The resources that were used on it can try again, and the last of them destroys it.
            return waited;
        }
        let stream = self.stream.write().unwrap_or_else(PoisonError::into_inner).take();
        let marks = std::mem::take(&mut lock(&self.state).marks);
        drop(marks);
        waited.and(stream.map_or(Ok(()), Resource::close))
    }

    /// Whether exit must wait for its work, or for the thread that is closing it.
    #[inline]
    pub(crate) fn holds_up_exit(&self) -> bool {
        let Ok(stream) = self.stream.try_read() else { return true };
        // SAFETY: the stream is held, and is that device's.
        stream.as_ref().is_some_and(|it| unsafe { self.device.driver().holds_up_exit(self.device.info(), it.raw()) })
    }

    /// The driver's stream, unless it is closed.
    #[inline]
    pub(crate) fn resource(&self) -> Option<Resource> {
        self.stream().clone()
    }

    /// Keeps the stream open for a wait for work `number`. `None` if that work has finished.
    #[inline]
    #[track_caller]
    fn stream_before(&self, number: u64) -> Result<Option<RwLockReadGuard<'_, Option<Resource>>>> {
        let stream = self.stream();
        if number <= self.completed() {
            return Ok(None);
        }
        raw(&stream)?;
        Ok(Some(stream))
    }

    #[inline]
    fn stream(&self) -> RwLockReadGuard<'_, Option<Resource>> {
        self.stream.read().unwrap_or_else(PoisonError::into_inner)
    }
}

#[inline]
#[track_caller]
fn raw(stream: &Option<Resource>) -> Result<usize> {
    match stream {
        Some(stream) => Ok(stream.raw()),
        None => Err(Error::new(ErrorKind::InvalidState, "a borrowed stream was given back before its work had ended")),
    }
}
