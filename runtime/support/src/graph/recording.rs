//! Recording all that a thread queues, with the temporaries that it allocates and the events that it uses.

use std::collections::HashSet;
use std::panic::Location;
use std::sync::{Arc, Mutex, OnceLock};

use super::tape::{Tape, link, roots};
use super::{Form, Graph, Part, Witness, invalid};
use crate::base::here;
use crate::memory::{Allocation, Arena, Kind, Tenancy};
use crate::order::{Access, EXPORTED, Held, Reach, UNBORN, WeakResource};
use crate::process::{self, Mode, lock};
use crate::stream::{Calls, Recorder, Work, record_with};
use crate::{Context, Error, ErrorKind, Event, Object, Result, Stream, Use};

/// Memory for the temporaries of several graphs, which then never run at the same time. It has as much as the largest needs.
///
/// `Stream::capture_in` takes one. The graphs keep its memory alive, and it belongs to the device of the first.
///
/// ```
/// use gpubind::portable::GraphArena;
///
/// # let device = gpubind::portable::Device::new(0)?;
/// # let stream = device.stream()?;
/// let (arena, mut result) = (GraphArena::new(), stream.zeros::<u32>(1)?);
/// let mut step = |len: usize| {
///     let temporary = stream.upload(&vec![len as u32; len])?;
///     stream.copy(&temporary.slice(..1)?, &mut result)
/// };
/// let large = stream.capture_in(&arena, || step(4096))?.instantiate()?;
/// let small = stream.capture_in(&arena, || step(16))?.instantiate()?;
/// stream.replay(&large)?;
/// stream.replay(&small)?;
/// assert_eq!(stream.download(&result)?, [16]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Default)]
pub struct GraphArena(OnceLock<Arena>);

impl GraphArena {
    /// One that has no memory yet.
    #[inline]
    pub fn new() -> Self {
        Self::default()
    }

    /// How much device memory it has.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.0.get().map_or(0, Arena::bytes)
    }
}

impl std::fmt::Debug for GraphArena {
    #[inline]
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "GraphArena of {} bytes", self.bytes())
    }
}

struct Recording {
    tape: Arc<Tape>,
    arena: Arena,
    notes: Mutex<Notes>,
}

#[derive(Default)]
struct Notes {
    temporaries: Vec<WeakResource>,
    /// Each use of one, with the number of its call.
    uses: Vec<(usize, WeakResource, Access)>,
    events: Vec<EventNote>,
    /// The events that were recorded, by their handles. The uses already order what a wait for one would.
    recorded: HashSet<usize>,
}

struct EventNote {
    event: Event,
    is_record: bool,
    /// How many calls came before, and the last nodes of those.
    calls: usize,
    after: Vec<usize>,
}

/// Ends a recording, however its closure does.
struct Ending<'a> {
    recording: Arc<Recording>,
    stream: &'a Stream,
    is_shared: bool,
}

impl Stream {
    /// Makes a graph of all the work that this thread queues on the device during `code`.
    #[track_caller]
    pub fn capture<E: From<Error>>(
        &self,
        memory: Option<&GraphArena>,
        code: impl FnOnce() -> Result<(), E>,
    ) -> Result<Graph, E> {
        let ending = here(self.begin_recording(memory))?;
        record_with(ending.recording.clone(), code)?;
        Ok(here(ending.finish())?)
    }

    #[inline]
    fn begin_recording(&self, memory: Option<&GraphArena>) -> Result<Ending<'_>> {
        process::check()?;
        process::refuse_recording("another capture")?;
        let new = || Arena::new(self.context());
        let arena = memory.map_or_else(new, |memory| memory.0.get_or_init(new).clone());
        if arena.context() != self.context() {
            return Err(invalid(format!("this `GraphArena` belongs to {}, not {}", arena.context(), self.context())));
        }
        let arena = arena.for_recording();
        let recording = Recording { tape: Tape::new(self.context(), true)?, arena, notes: Mutex::default() };
        Ok(Ending { recording: Arc::new(recording), stream: self, is_shared: memory.is_some() })
    }
}

impl Ending<'_> {
    #[inline]
    fn finish(&self) -> Result<Graph> {
        let Recording { tape, notes, .. } = &*self.recording;
        let survivors = self.settle_survivors()?;
        let Notes { uses, events, .. } = std::mem::take(&mut *lock(notes));
        for (call, memory, access) in uses {
            if let Some(resource) = &memory.upgrade() {
                let part = Use { resource, access, reach: Reach::Owner, borrowed: false }.into();
                tape.lock().calls[call].parts.push(part);
            }
        }
        let (graph, counts) = tape.finish()?;
        let mut ledger = lock(&graph.ledger);
        (ledger.is_recorded, ledger.survivors) = (true, survivors);
        drop(ledger);
        add_events(&graph, events, &counts).map(|()| graph)
    }

    /// Initialises the temporaries that are still alive, so that they are ordinary buffers from now on, and gives a write of each.
    #[inline]
    fn settle_survivors(&self) -> Result<Vec<Held>> {
        let mut survivors = Vec::new();
        let temporaries = std::mem::take(&mut lock(&self.recording.notes).temporaries);
        for resource in temporaries.iter().filter_map(WeakResource::upgrade) {
            let Some(Tenancy { bytes, initial, .. }) = Tenancy::of(&resource) else { continue };
            if self.is_shared {
                let rule = "other graphs use its memory; allocate it before the capture";
                return Err(invalid(format!("a buffer of {bytes} bytes outlives `Stream::capture_in`, but {rule}")));
            }
            let memory = Allocation::at(resource.clone(), Kind::Granted, resource.raw());
            // SAFETY: nothing else can use the temporary yet, and both have that many bytes.
            Mode::Aside.during(|| unsafe { self.stream.write_all(initial.as_ref(), memory.span(0, *bytes)) })?;
            resource.set_flag(UNBORN, false);
            survivors.push(resource.writing().hold());
        }
        Ok(survivors)
    }
}

impl Drop for Ending<'_> {
    #[inline]
    fn drop(&mut self) {
        self.recording.tape.abandon();
        if process::check().is_ok() {
            // One that cannot be initialised stays unusable.
            let _ = self.settle_survivors();
        }
    }
}

/// Adds nodes for the waits for outside events, and for the last record of each event that other code still has.
/// All later work follows each, so that two of them can time what lies between.
#[inline]
fn add_events(graph: &Graph, mut notes: Vec<EventNote>, counts: &[usize]) -> Result<()> {
    let mut seen = HashSet::new();
    notes.reverse();
    notes.retain(|note| !note.is_record || seen.insert(note.event.raw()));
    notes.retain_mut(|note| !note.is_record || note.event.is_shared());
    let (editor, mut last) = (graph.context().driver(), None);
    let mut ledger = graph.enter()?;
    for EventNote { event, is_record, calls, after } in notes.iter().rev() {
        let mut after: Vec<_> = after.iter().filter_map(|&raw| ledger.named(raw)).collect();
        after.extend(last);
        let (after, before) = ledger.distinct(&after)?;
        // SAFETY: the graph is locked, the nodes are its own, and the new one holds the event.
        let raw = unsafe { editor.add_event(graph.raw(), &before, event.raw(), *is_record)? };
        let form = if *is_record { Form::EventRecord } else { Form::EventWait };
        let node = ledger.add(raw, form, &after, vec![Part::event(event)]);
        last = Some(node);
        for later in roots(&ledger, counts[*calls]..counts[counts.len() - 1]) {
            link(graph, &mut ledger, node, later)?;
        }
    }
    Ok(())
}

impl Recording {
    #[inline]
    fn touches(&self, uses: &[Use<'_>]) -> Vec<(usize, Access)> {
        let key = |used: Use<'_>| (used.resource.identity(), used.access);
        uses.iter().map(|&used| self.arena.translate(used).map_or(key(used), key)).collect()
    }
}

impl Recorder for Recording {
    #[inline]
    fn context(&self) -> &Context {
        self.tape.context()
    }

    #[inline]
    unsafe fn record(
        &self,
        kind: Work<'_>,
        uses: &[Use<'_>],
        work: &mut dyn FnMut(usize) -> Result<()>,
        apart: Option<Calls>,
    ) -> Result<()> {
        let (location, faults) = (Location::caller(), self.context().driver().faults());
        let form = match kind {
            // Such a driver runs some calls at once, and says nothing.
            Work::Other(name) if faults.any() => return Err(process::unrecordable(&call_in(name))),
            _ if apart.is_some() => Form::Captured,
            Work::Kernel(_) => Form::Recorded("launch"),
            Work::Copy => Form::Recorded("copy"),
            Work::Fill => Form::Recorded("fill"),
            Work::Library => Form::Recorded("library"),
            Work::Foreign | Work::Other(_) if !faults.any() => Form::Recorded("other"),
            Work::Region | Work::Foreign | Work::Other(_) => Form::Captured,
        };
        let held = uses.iter().map(|&used| self.arena.translate(used).map_or_else(|| used.into(), Part::from));
        let mut parts = Part::gather(self.context(), held.chain(apart.map(Part::calls)))?;
        let mut touches = self.touches(uses);
        if let Work::Kernel(function) = kind
            && function.may_have_variables()
        {
            // No resource has an odd number.
            touches.push((function.running().resource.identity() + 1, Access::whole(true)));
        }
        if uses.iter().any(|used| used.resource.kept::<Witness>().is_some()) {
            // Ranks that begin the collectives of two communicators in different orders can wait for each other.
            touches.push((1, Access::whole(true)));
        }
        // Work through another address, or in another process, may rely on the order of the stream.
        let is_barrier =
            matches!(kind, Work::Foreign | Work::Other(_)) || uses.iter().any(|it| it.resource.has_flag(EXPORTED));
        let call = self.tape.lock().calls.len();
        // SAFETY: the caller owes the same. The arena's ranges stand for the temporaries, which end with no other work.
        let outcome = unsafe { self.tape.record((form, &mut parts), (!is_barrier).then_some(&touches[..]), work) };
        if call < self.tape.lock().calls.len() {
            let own = uses.iter().filter(|used| self.arena.translate(**used).is_some());
            lock(&self.notes).uses.extend(own.map(|used| (call, used.resource.downgrade(), used.access)));
        }
        outcome.map_err(|error| error.at(location))
    }

    #[inline]
    fn would_wait(&self, uses: &[Use<'_>], extra: Use<'_>) -> bool {
        let (state, all) = (self.tape.lock(), self.touches(&[uses, &[extra]].concat()));
        !state.is_chain && state.schedule.before(Some(&all[..uses.len()])) != state.schedule.before(Some(&all))
    }

    #[inline]
    fn event(&self, event: &Event, is_record: bool) -> Result<()> {
        if event.context() != self.context() {
            let message = format!("an event of {} cannot be part of a capture on {}", event.context(), self.context());
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let (state, mut notes) = (self.tape.lock(), lock(&self.notes));
        if is_record || !notes.recorded.contains(&event.raw()) {
            let after =
                if is_record || state.is_chain { state.ends_of(&state.schedule.before(None)) } else { Vec::new() };
            notes.recorded.extend(is_record.then(|| event.raw()));
            notes.events.push(EventNote { event: event.clone(), is_record, calls: state.calls.len(), after });
        }
        Ok(())
    }

    #[inline]
    fn temporary(&self, bytes: usize, initial: Option<Allocation>) -> Result<Allocation> {
        let memory = self.arena.temporary(bytes, initial)?;
        lock(&self.notes).temporaries.push(memory.resource.downgrade());
        Ok(memory)
    }
}

/// The method whose closure has this type name.
#[inline]
fn call_in(closure: &str) -> String {
    format!("`Stream::{}`", closure.rsplit("::").find(|part| !part.starts_with('{')).unwrap_or(closure))
}
