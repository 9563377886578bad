//! The handles of libraries whose work waits for other processes, and so may never end by itself.
//!
//! A thread watches each. Only it ends the handle, which can block, and it takes no lock that a stuck stream holds.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::attached::{Attached, Operand};
use crate::base::here;
use crate::graph::Witness;
use crate::process::{self, Close, Closing, Pause, lock};
use crate::{Context, Destructor, Error, ErrorKind, Event, EventFlags, Object, Resource, Result, Stream};

/// How long one piece of work may wait for its peers, unless the user says otherwise.
const TIMEOUT: Duration = Duration::from_secs(600);
/// How long one piece of work may run after a drop, and how long anyone waits for the library to end a handle.
const GRACE: Duration = Duration::from_secs(10);

/// What the watch asks of the library. Each takes a live handle that no other thread is in a call of.
#[derive(Clone, Copy)]
pub struct Controls {
    /// `NotReady` while the library's own thread is finishing a call, and another error once the handle has failed.
    pub status: unsafe fn(usize) -> Result<()>,
    /// Makes its queued work end, and then ends it.
    pub abort: unsafe fn(usize) -> Result<()>,
    /// Ends it after its work.
    pub destroy: Destructor,
}

/// As [`Attached`], for a handle that is aborted when it fails or its work takes too long.
pub struct Watched<C: ?Sized + 'static> {
    owner: Arc<Closing<Owner>>,
    handle: Attached<C>,
}

struct Owner(Arc<Watch>);

struct Watch {
    raw: usize,
    controls: Controls,
    /// Whether the handle is alive. It is held during each call of the library, and taken before `state`.
    alive: Mutex<bool>,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// The events before and after each piece of work that is not known to have ended, oldest first.
    pending: VecDeque<[Event; 2]>,
    spare: Vec<[Event; 2]>,
    /// When the oldest work was first seen to be running.
    since: Option<Instant>,
    timeout: Duration,
    /// Why it is to be aborted.
    failure: Option<Error>,
    closing: bool,
    /// Whether nobody waits for its end.
    is_dropped: bool,
    /// What ending the handle gave.
    ended: Option<Result<()>>,
}

impl<C: ?Sized> Watched<C> {
    /// Takes over `raw`, and waits until the library has finished making it.
    ///
    /// # Safety
    ///
    /// As for [`Attached::new`], where `controls` are those of the library.
    #[track_caller]
    pub unsafe fn new(calls: &'static C, stream: &Stream, raw: usize, controls: Controls) -> Result<Self> {
        let state = Mutex::new(State { timeout: TIMEOUT, ..State::default() });
        let watch = Arc::new(Watch { raw, controls, alive: Mutex::new(true), state, changed: Condvar::new() });
        let (shared, kept) = (watch.clone(), stream.clone());
        if let Err(error) = process::spawn("gpubind-watch", Box::new(move || shared.serve(kept))) {
            // SAFETY: nothing else has the handle.
            drop(unsafe { (controls.abort)(raw) });
            return Err(Error::new(ErrorKind::Other, format!("cannot start a thread: {error}")));
        }
        // SAFETY: the caller vouches for the handle, which is called only while it is alive.
        let mut handle = unsafe { Attached::new(calls, stream, (raw, |_, _| Ok(())), Ok(|_, _, _, _| Ok(()))) };
        let owner = Arc::new(Closing::new(Owner(watch)));
        let kept = Arc::clone(&owner);
        let witness = Witness(Box::new(move |stream| {
            let watch = Arc::clone(&kept.0);
            let events = watch.check().and_then(|()| watch.events(stream.context()))?;
            Ok((
                events[0].clone(),
                Box::new(move |stream| events[1].record(stream).and_then(|()| watch.follow(events))),
            ))
        }));
        // SAFETY: it has nothing to release but what it keeps.
        handle.owner = Some(unsafe { crate::Resource::new(stream.context(), 0, None, witness) });
        let watched = Self { owner, handle };
        here(watched.owner.0.settle())?;
        // A library may give one device's buffers straight to the others in this process, where the links allow it.
        for peer in Context::all().iter().filter(|peer| peer.check_vendor(stream.context()).is_ok()) {
            let _ = crate::memory::grant(stream.context(), peer);
        }
        Ok(watched)
    }

    /// Its stream.
    pub fn stream(&self) -> &Stream {
        self.handle.stream()
    }

    /// As [`Attached::enqueue`]. If `work` is `NotReady` this waits for the library, and any other error aborts.
    ///
    /// # Safety
    ///
    /// As for [`Attached::enqueue`].
    #[track_caller]
    pub unsafe fn enqueue(
        &self,
        operands: &[Operand<'_>],
        work: impl FnOnce(&C, usize, usize) -> Result<()>,
    ) -> Result<()> {
        process::check()?;
        let (watch, context) = (&*self.owner.0, self.stream().context());
        here(watch.check())?;
        if process::is_recording() {
            // SAFETY: the caller owes the same.
            return unsafe {
                self.handle.enqueue(operands, |calls, raw, stream| watch.queue(|| work(calls, raw, stream)))
            };
        }
        let events = watch.events(context)?;
        let queue = |calls: &C, raw, stream| {
            // SAFETY: the events are ours alone, and the watch keeps the stream for longer than them.
            let record = |event: &Event| unsafe { context.driver().event_record(event.raw(), stream) };
            record(&events[0])?;
            watch.queue(|| work(calls, raw, stream))?;
            record(&events[1]).inspect_err(|error| watch.fail(error.clone()))?;
            watch.follow(events.clone())
        };
        // SAFETY: the caller owes the same.
        unsafe { self.handle.enqueue(operands, queue) }
    }

    /// As [`Attached::enqueue_raw`]. That work has no timeout.
    ///
    /// # Safety
    ///
    /// As for that.
    #[track_caller]
    pub unsafe fn enqueue_raw<R>(
        &self,
        uses: impl crate::KernelArgs,
        work: impl FnOnce(usize, usize) -> R,
    ) -> Result<R> {
        let (watch, mut output) = (&*self.owner.0, None);
        let work = |raw, stream| {
            watch.call(|| {
                output = Some(work(raw, stream));
                Ok(())
            })?;
            watch.settle()
        };
        // SAFETY: the caller owes the same, and the handle is alive during the work.
        here(unsafe { self.handle.enqueue_raw(uses, work) }.flatten())?;
        output.ok_or_else(|| Error::new(ErrorKind::InvalidState, "the communicator has ended"))
    }

    /// Sets how long one piece of work may take, once the stream has reached it.
    #[track_caller]
    pub fn set_timeout(&self, timeout: Duration) -> Result<()> {
        process::check().map(|()| lock(&self.owner.0.state).timeout = timeout)
    }

    /// The reason, if it has been aborted.
    #[track_caller]
    pub fn check(&self) -> Result<()> {
        process::check()?;
        here(self.owner.0.check())
    }

    /// Ends its queued work, and any call that another thread is in.
    #[track_caller]
    pub fn abort(&self) -> Result<()> {
        process::check()?;
        self.owner.0.fail(Error::new(ErrorKind::InvalidState, "the communicator was aborted"));
        here(self.owner.0.wait_for_end())
    }

    /// Waits for its work, within the timeout, and ends it. It reports why it was aborted, if it was.
    #[track_caller]
    pub fn close(mut self) -> Result<()> {
        // Unless a graph holds it, this lets go of its owner.
        self.handle.owner.take().map_or(Ok(()), crate::Resource::close)?;
        Closing::close(self.owner).and(self.handle.close())
    }
}

impl<C: ?Sized> std::fmt::Debug for Watched<C> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.handle.fmt(f)
    }
}

impl Close for Owner {
    #[inline]
    fn close(self) -> Result<()> {
        drop(self.0.drain());
        let ended = self.0.wait_for_end();
        self.0.check().and(ended)
    }

    #[inline]
    fn discard(self) {
        let mut state = lock(&self.0.state);
        (state.timeout, state.since, state.closing, state.is_dropped) = (state.timeout.min(GRACE), None, true, true);
        self.0.changed.notify_all();
    }
}

impl Watch {
    #[inline]
    fn check(&self) -> Result<()> {
        lock(&self.state).failure.clone().map_or(Ok(()), Err)
    }

    #[inline]
    fn fail(&self, error: Error) {
        lock(&self.state).failure.get_or_insert(error);
        self.changed.notify_all();
    }

    /// Calls the library, unless the handle has been aborted.
    fn call(&self, call: impl FnOnce() -> Result<()>) -> Result<()> {
        let alive = lock(&self.alive);
        if *alive { call() } else { self.check() }
    }

    /// Two events for a piece of work.
    #[inline]
    #[track_caller]
    fn events(&self, context: &Context) -> Result<[Event; 2]> {
        let spare = lock(&self.state).spare.pop();
        match spare {
            Some(events) => Ok(events),
            None => {
                Ok([Event::new(context, EventFlags::DISABLE_TIMING)?, Event::new(context, EventFlags::DISABLE_TIMING)?])
            }
        }
    }

    /// Looks after the work that two events were recorded around.
    #[inline]
    fn follow(&self, events: [Event; 2]) -> Result<()> {
        let mut state = lock(&self.state);
        state.failure.clone().map_or(Ok(()), Err)?;
        state.pending.push_back(events);
        if state.pending.len() == 1 {
            self.changed.notify_all();
        }
        Ok(())
    }

    /// Makes a call that queues work. The library's thread may do that, which must happen while the work is ordered.
    fn queue(&self, call: impl FnOnce() -> Result<()>) -> Result<()> {
        match self.call(call) {
            Err(error) if error.kind() == ErrorKind::NotReady => self.settle(),
            queued => queued.inspect_err(|error| self.fail(error.clone())),
        }
    }

    #[inline]
    fn status(&self) -> Result<()> {
        // SAFETY: the handle is alive, and the lock keeps other threads out.
        self.call(|| unsafe { (self.controls.status)(self.raw) })
    }

    /// Waits until the library's own thread has finished a call, or has been stopped by an abort.
    #[inline]
    fn settle(&self) -> Result<()> {
        let (start, pause) = (Instant::now(), Pause::new(false));
        loop {
            match self.status() {
                Err(error) if error.kind() == ErrorKind::NotReady => pause.take(),
                outcome => return outcome.inspect_err(|error| self.fail(error.clone())),
            }
            let timeout = lock(&self.state).timeout;
            if start.elapsed() > timeout {
                self.fail(overdue(timeout));
            }
        }
    }

    /// Has the handle ended after its work, and waits until that work has ended or failed.
    #[inline]
    fn drain(&self) -> MutexGuard<'_, State> {
        let mut state = lock(&self.state);
        state.closing = true;
        self.changed.notify_all();
        let busy = |state: &mut State| !state.pending.is_empty() && state.failure.is_none();
        self.changed.wait_while(state, busy).unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    fn wait_for_end(&self) -> Result<()> {
        let waited = self.changed.wait_timeout_while(lock(&self.state), GRACE, |state| state.ended.is_none());
        let ended = waited.unwrap_or_else(PoisonError::into_inner).0.ended.clone();
        ended.unwrap_or_else(|| Err(Error::new(ErrorKind::NotReady, "the library is still ending the communicator")))
    }

    /// The thread's whole work.
    #[inline]
    fn serve(&self, stream: Stream) {
        while self.await_work() {
            let outcome = self.advance(&stream).and_then(|()| match self.status() {
                Err(error) if error.kind() == ErrorKind::NotReady => Ok(()),
                outcome => outcome,
            });
            outcome.unwrap_or_else(|error| self.fail(error));
        }
        if process::is_abandoned() {
            return;
        }
        let ended = self.end(&stream);
        let mut state = lock(&self.state);
        let events = (std::mem::take(&mut state.pending), std::mem::take(&mut state.spare));
        drop(state);
        drop((events, stream));
        lock(&self.state).ended = Some(ended);
        self.changed.notify_all();
    }

    /// Sleeps until there is work to look at again. It gives `false` if the handle is to be ended.
    #[inline]
    fn await_work(&self) -> bool {
        let is_over = |state: &State| state.failure.is_some() || state.closing && state.pending.is_empty();
        let idle = |state: &mut State| state.pending.is_empty() && !is_over(state);
        let mut state = self.changed.wait_while(lock(&self.state), idle).unwrap_or_else(PoisonError::into_inner);
        if !is_over(&state) {
            let period = Duration::from_millis(if state.closing { 1 } else { 20 });
            state = self.changed.wait_timeout(state, period).unwrap_or_else(PoisonError::into_inner).0;
        }
        !is_over(&state)
    }

    /// Forgets the work that has ended. It fails if the oldest that remains has run for too long.
    #[inline]
    fn advance(&self, stream: &Stream) -> Result<()> {
        let context = stream.context();
        let _current = context.enter()?;
        // SAFETY: only this thread takes events from the list, and none there is recorded again.
        let reached = |event| unsafe { context.driver().event_is_complete(event) };
        loop {
            let oldest = lock(&self.state).pending.front().map(|events| events.each_ref().map(Event::raw));
            let Some([start, end]) = oldest else {
                self.changed.notify_all();
                return Ok(());
            };
            if reached(end)? {
                let mut state = lock(&self.state);
                let events = state.pending.pop_front();
                state.spare.extend(events);
                state.since = None;
            } else if reached(start)? {
                let mut state = lock(&self.state);
                let late = state.since.get_or_insert_with(Instant::now).elapsed() > state.timeout;
                return if late { Err(overdue(state.timeout)) } else { Ok(()) };
            } else {
                return Ok(());
            }
        }
    }

    #[inline]
    fn end(&self, stream: &Stream) -> Result<()> {
        let (context, mut alive) = (stream.context(), lock(&self.alive));
        let Err(failure) = self.check() else {
            // SAFETY: the handle's work has ended, and its owner has gone.
            let handle = unsafe { Resource::new(context, self.raw, Some(self.controls.destroy), ()) };
            let is_dropped = lock(&self.state).is_dropped;
            return if is_dropped { Ok(()) } else { handle.close() };
        };
        // Waits end as soon as the abort begins, so they must know of the loss before.
        drop(self.advance(stream));
        if !lock(&self.state).pending.is_empty() {
            let message = format!("a collective was cut short, so what it wrote is unspecified: {}", failure.message());
            crate::stream::report_loss(context, Error::new(ErrorKind::InvalidState, message));
        }
        *alive = false;
        // The library's abort lasts until the graphs with its work are gone.
        drop(alive);
        // The work must end even if the device has failed.
        let _current = context.enter();
        // SAFETY: the handle was alive, no thread is in a call of it, and none makes another.
        unsafe { (self.controls.abort)(self.raw) }
    }
}

#[inline]
fn overdue(timeout: Duration) -> Error {
    Error::new(ErrorKind::InvalidState, format!("the communicator was aborted after waiting {timeout:?} for its peers"))
}
