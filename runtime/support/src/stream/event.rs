//! The events that users record and wait for. Those that order resources are the timeline's own.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use crate::order::resource_object;
use crate::order::{ARBITER, Link, Progress, Purpose, Timeline};
use crate::process::{Pause, lock};
use crate::{
    Completion, Context, Destructor, Driver, Error, ErrorKind, EventFlags, Flaws, Object, Resource, Result, Stream,
};

/// For each record, an event looks at about this many of the streams that it keeps.
const STREAMS_PER_RECORD: usize = 16;

/// A stream that an event keeps. The address of the timeline tells it from others.
type Kept = (Resource, Weak<Timeline>);

/// A place in a stream.
#[derive(Clone)]
pub struct Event {
    resource: Resource,
    /// The resource keeps this too, so it outlasts the driver's event.
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    /// Where the driver needs them, the streams that it was recorded on: another thread may still be in a call that
    /// found an earlier one.
    streams: Mutex<HashMap<usize, Kept>>,
    /// The records since it last looked for closed ones among those.
    records: AtomicUsize,
    /// Held by the threads that poll it. Before it is recorded again, they get a stream that waits for its old place.
    pollers: Mutex<Weak<OnceLock<Stream>>>,
    /// Where shared events order nothing, a plain one that is recorded with it, and stands for it in this process.
    twin: Option<Event>,
    /// Whether other code can record it, which the twin does not learn of.
    exposed: AtomicBool,
    /// Whether it was recorded on a stream that may be waiting for a word of memory.
    held: AtomicBool,
    /// The work that it followed at the last such record.
    place: Mutex<(Weak<Timeline>, u64)>,
    blocking: bool,
    told: super::loss::Told,
}

resource_object!(Event);

impl Event {
    #[inline]
    #[track_caller]
    pub(crate) fn new(context: &Context, flags: EventFlags) -> Result<Self> {
        // SAFETY: the event is new.
        unsafe {
            Self::made_by(context, flags, &|| {
                crate::memory::with_room(context, || context.driver().event_create(flags))
            })
        }
    }

    /// # Safety
    ///
    /// `create` must give a new event of this device, with these flags.
    #[inline]
    #[track_caller]
    pub(crate) unsafe fn made_by(
        context: &Context,
        flags: EventFlags,
        create: &dyn Fn() -> Result<usize>,
    ) -> Result<Self> {
        let _current = context.enter()?;
        let mut state = State { blocking: flags.contains(EventFlags::BLOCKING_SYNC), ..State::default() };
        if flags.contains(EventFlags::INTERPROCESS) && context.has(Flaws::SHARED_EVENTS_ORDER_NOTHING) {
            state.twin = Some(Self::new(context, flags - EventFlags::INTERPROCESS)?);
        }
        let raw = crate::base::here(create())?;
        // SAFETY: the caller vouches for the event.
        Ok(unsafe { Self::with_state(context, raw, true, state) })
    }

    /// Wraps an event, and destroys it in the end if it is `owned`.
    ///
    /// # Safety
    ///
    /// `raw` must be an event of `device` that lives as long as the result.
    #[inline]
    pub unsafe fn from_raw(context: &Context, raw: usize, owned: bool) -> Self {
        // SAFETY: the caller owes the same.
        unsafe { Self::with_state(context, raw, owned, State::default()) }
    }

    /// # Safety
    ///
    /// As for [`from_raw`](Self::from_raw).
    #[inline]
    unsafe fn with_state(context: &Context, raw: usize, owned: bool, state: State) -> Self {
        let (release, state) = (owned.then_some(<dyn Driver>::event_destroy as Destructor), Arc::new(state));
        // SAFETY: the caller vouches for the event.
        Self { resource: unsafe { Resource::prompt(context, raw, release, Arc::clone(&state)) }, state }
    }

    #[inline]
    pub(crate) fn into_resource(self) -> Resource {
        self.resource
    }

    /// Whether any other code has it.
    #[inline]
    pub(crate) fn is_shared(&mut self) -> bool {
        !self.resource.is_unique() || self.state.exposed.load(Ordering::SeqCst)
    }

    /// Notes that another process, or code that has its handle, may record it from now on.
    #[inline]
    pub(crate) fn expose(&self) {
        self.state.exposed.store(true, Ordering::SeqCst);
    }

    /// Readies it to be exported.
    #[inline]
    #[track_caller]
    pub(crate) fn share(&self) -> Result<()> {
        self.expose();
        self.settle_for_others()
    }

    /// Where other processes take it to be complete whatever was recorded, waits until they are right.
    #[inline]
    #[track_caller]
    pub(crate) fn settle_for_others(&self) -> Result<()> {
        match self.has_outside_records() && self.context().has(Flaws::RECORDS_STAY_IN_THE_PROCESS) {
            true => self.local().synchronize(),
            false => Ok(()),
        }
    }

    /// The event that knows what this process has recorded.
    #[inline]
    fn local(&self) -> &Self {
        self.state.twin.as_ref().unwrap_or(self)
    }

    /// Whether it may have a record that [`local`](Self::local) lacks.
    #[inline]
    fn has_outside_records(&self) -> bool {
        self.state.twin.is_some() && self.state.exposed.load(Ordering::SeqCst)
    }

    /// Refuses one that has a twin, for a `user` that gives the driver a single handle to record or wait for.
    #[inline]
    #[track_caller]
    pub fn check_single(&self, user: &str) -> Result<()> {
        if self.state.twin.is_none() {
            return Ok(());
        }
        let message = format!("{user} cannot take an `INTERPROCESS` event on {}; use a stream", self.context());
        Err(Error::new(ErrorKind::Unsupported, message))
    }

    /// Readies it for a call that records it on `stream`.
    #[inline]
    #[track_caller]
    pub fn attach(&self, stream: &Stream) -> Result<()> {
        self.resource.reading().check(stream.context())?;
        crate::process::check()?;
        self.move_to(stream);
        if self.context().info().events_need_streams {
            let (mut streams, timeline) = (lock(&self.state.streams), Arc::downgrade(stream.timeline()));
            if let Some(resource) = stream.resource() {
                streams.entry(timeline.as_ptr().addr()).or_insert((resource, timeline));
            }
        }
        if self.context().has(Flaws::EVENT_WAITS_HOLD_A_LOCK) {
            self.divert_pollers()?;
        }
        Ok(())
    }

    /// Notes a record at the present end of `stream`.
    #[inline]
    pub(crate) fn move_to(&self, stream: &Stream) {
        self.state.held.store(self.note_place(stream), Ordering::SeqCst);
    }

    /// Says whether `stream` is held.
    #[inline]
    fn note_place(&self, stream: &Stream) -> bool {
        let timeline = stream.timeline();
        timeline.is_held().then(|| *lock(&self.state.place) = (Arc::downgrade(timeline), timeline.end())).is_some()
    }

    /// The work that it follows, if that may lie behind a hold.
    #[inline]
    pub(crate) fn held_place(&self) -> Option<(Arc<Timeline>, u64)> {
        let place = self.state.held.load(Ordering::SeqCst).then(|| lock(&self.state.place))?;
        Some((place.0.upgrade()?, place.1))
    }

    /// Keeps the threads that poll it to the place that it points at now. Asking the event would follow the next record.
    #[inline]
    #[track_caller]
    fn divert_pollers(&self) -> Result<()> {
        let mut pollers = lock(&self.state.pollers);
        if let Some(relay) = pollers.upgrade() {
            let stream = Stream::new(self.context(), 0)?;
            stream.wait(self)?;
            relay.get_or_init(|| stream);
            *pollers = Weak::new();
        }
        Ok(())
    }

    /// Points it at the present end of `stream`.
    #[inline]
    #[track_caller]
    pub fn record(&self, stream: &Stream) -> Result<()> {
        if let Some(recorder) = stream.recorder()? {
            return recorder.event(self, true);
        }
        self.prepare_record(stream)?;
        let _current = self.context().enter()?;
        // These can get no later record, so this one is sure to replace theirs.
        let closed = self.closed_streams();
        // SAFETY: it is prepared.
        unsafe { self.record_on(stream.raw())? };
        if !closed.is_empty() && !crate::process::any_inside() {
            for event in [self].into_iter().chain(&self.state.twin) {
                let mut streams = lock(&event.state.streams);
                closed.iter().for_each(|(_, timeline)| drop(streams.remove(&timeline.as_ptr().addr())));
                streams.shrink_to_fit();
            }
        }
        // Another thread may have queued a wait meanwhile.
        self.state.held.fetch_or(self.note_place(stream), Ordering::SeqCst);
        self.settle_for_others()
    }

    /// The streams that it keeps though they have been dropped. Calls that we cannot see may need any of them.
    #[inline]
    fn closed_streams(&self) -> Vec<Kept> {
        if !self.context().info().events_need_streams || self.state.exposed.load(Ordering::SeqCst) {
            return Vec::new();
        }
        let streams = lock(&self.state.streams);
        if (self.state.records.fetch_add(1, Ordering::Relaxed) + 1) * STREAMS_PER_RECORD < streams.len() {
            return Vec::new();
        }
        self.state.records.store(0, Ordering::Relaxed);
        let mut closed: Vec<Kept> = streams.values().cloned().collect();
        drop(streams);
        closed.retain(|(_, known)| known.upgrade().is_none_or(|it| it.is_closing()));
        closed
    }

    #[inline]
    #[track_caller]
    pub(crate) fn prepare_record(&self, stream: &Stream) -> Result<()> {
        [self].into_iter().chain(&self.state.twin).try_for_each(|event| event.attach(stream))
    }

    /// The driver's part of a record, which takes no lock.
    ///
    /// # Safety
    ///
    /// It has been prepared for that stream, and its device is current.
    #[inline]
    #[track_caller]
    pub(crate) unsafe fn record_on(&self, stream: usize) -> Result<()> {
        for event in [self].into_iter().chain(&self.state.twin) {
            // SAFETY: both are held, and of this device.
            unsafe { self.context().driver().event_record(event.raw(), stream)? };
        }
        Ok(())
    }

    /// Makes later work on `stream`, which is this vendor's, wait for it.
    #[inline]
    #[track_caller]
    pub(crate) fn hold_back(&self, stream: &Stream) -> Result<()> {
        let hold = self.prepare_wait(stream)?;
        let _current = stream.context().enter()?;
        // SAFETY: both are held, and of one vendor.
        unsafe { self.wait_on(stream.raw())? };
        if let (Some(arbiter), Some(hold)) = (ARBITER.get(), hold)
            && let Some((timeline, number)) = self.held_place().filter(|(it, _)| !Arc::ptr_eq(it, stream.timeline()))
        {
            arbiter.followed((stream.timeline(), hold), (&timeline, number), Link::Asked);
        }
        Ok(())
    }

    /// Gives the number of the wait, if that may hold the stream.
    #[inline]
    #[track_caller]
    pub(crate) fn prepare_wait(&self, stream: &Stream) -> Result<Option<u64>> {
        let holds = self.state.held.load(Ordering::SeqCst);
        let hold = if holds { Some(stream.timeline().watch([].into_iter(), || Ok(()))?) } else { None };
        self.wait_for_outside_records().map(|()| hold)
    }

    /// The driver's part of a stream's wait, which takes no lock.
    ///
    /// # Safety
    ///
    /// The stream is live and this vendor's, and its device is current.
    #[inline]
    #[track_caller]
    pub(crate) unsafe fn wait_on(&self, stream: usize) -> Result<()> {
        // SAFETY: the caller vouches for the stream, and the event is held.
        unsafe { self.context().driver().stream_wait(stream, self.local().raw()) }
    }

    #[inline]
    #[track_caller]
    fn wait_for_outside_records(&self) -> Result<()> {
        if !self.has_outside_records() {
            return Ok(());
        }
        let _current = self.context().enter()?;
        // SAFETY: the event is held.
        unsafe { self.context().driver().event_synchronize(self.raw()) }
    }

    /// Refuses a question while the thread is recording, since the answer would be about an earlier record, and one
    /// whose answer our own order keeps from ever changing.
    #[inline]
    #[track_caller]
    fn check_question(&self) -> Result<()> {
        crate::process::refuse_recording("`Event::is_complete` or `Event::elapsed`")?;
        self.held_place().map_or(Ok(()), |(timeline, number)| timeline.inquire(number))
    }

    /// Has `question` ask the driver about it, and perhaps about the event of the uses.
    ///
    /// Where a call locks two events in the order of its arguments, two such calls could deadlock, so they take turns.
    #[track_caller]
    pub fn ask<'a, R>(
        &self,
        _uses: impl Iterator<Item = crate::Use<'a>>,
        question: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        static TURN: Mutex<()> = Mutex::new(());
        let _current = self.context().enter()?;
        self.check_question()?;
        let _turn = self.context().has(Flaws::EVENT_WAITS_HOLD_A_LOCK).then(|| lock(&TURN));
        question()
    }

    /// Whether the work before it has finished.
    #[inline]
    #[track_caller]
    pub fn is_complete(&self) -> Result<bool> {
        self.check_question()?;
        let _current = self.context().enter()?;
        let driver = self.context().driver();
        // SAFETY: both events are held.
        unsafe {
            Ok(driver.event_is_complete(self.local().raw())?
                && (!self.has_outside_records() || driver.event_is_complete(self.raw())?))
        }
    }

    /// Blocks until the work before it has finished.
    #[inline]
    #[track_caller]
    pub fn synchronize(&self) -> Result<()> {
        crate::process::refuse_recording("`Event::synchronize`")?;
        self.wait_for_outside_records()?;
        let _current = self.context().enter()?;
        if let Some((timeline, number)) = self.held_place() {
            timeline.consult(number, Purpose::Work)?;
        }
        if self.context().has(Flaws::EVENT_WAITS_HOLD_A_LOCK) {
            self.local().poll()?;
        } else {
            // SAFETY: the event is held.
            unsafe { self.context().driver().event_synchronize(self.local().raw())? };
        }
        self.state.told.check(super::loss::place(self.context()))
    }

    /// Waits outside the driver, so that other threads can use the event meanwhile. Its device is current.
    #[inline]
    #[track_caller]
    fn poll(&self) -> Result<()> {
        let (driver, pause) = (self.context().driver(), Pause::new(self.state.blocking));
        let mut pollers = lock(&self.state.pollers);
        let relay = pollers.upgrade().unwrap_or_default();
        *pollers = Arc::downgrade(&relay);
        loop {
            if let Some(stream) = relay.get() {
                drop(pollers);
                return stream.synchronize();
            }
            // SAFETY: the event is held. The wait returns at once, and lets the driver trim its pools.
            unsafe {
                if driver.event_is_complete(self.raw())? {
                    return driver.event_synchronize(self.raw());
                }
            }
            drop(pollers);
            pause.take();
            pollers = lock(&self.state.pollers);
        }
    }

    /// A future for the work before it.
    #[inline]
    #[track_caller]
    pub fn completion(&self) -> Completion {
        if let Err(error) = crate::process::refuse_recording("`Event::completion`") {
            return Completion::failed(error);
        }
        if self.has_outside_records() {
            let event = self.clone();
            return Completion::on_thread(Box::new(move || event.synchronize()));
        }
        // Only streams take callbacks, and on a shared one each future would wait for all earlier ones.
        let stream = match Stream::new(self.context(), 0) {
            Ok(stream) => stream,
            Err(error) => return Completion::failed(error),
        };
        match stream.wait(self) {
            Ok(()) => Completion::after(&stream, self.state.told.clone(), stream.clone()),
            Err(error) => Completion::failed(error),
        }
    }
}
