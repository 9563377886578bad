//! Executable graphs: making, updating and replaying them.
#![expect(clippy::missing_safety_doc, reason = "`Graph` states one contract for all the hooks")]

use std::sync::{Arc, Mutex, MutexGuard};

use super::engine::Engine;
use super::ledger::check_update;
use super::links::Links;
use super::program::{Builder, Step};
use super::races::Races;
use super::{Form, Graph, GraphNode, Ledger, Part};
use crate::context::WithCurrent;
use crate::order::Held;
use crate::process::{self, lock};
use crate::{Context, Event, Object, Queue, Resource, Result, Stream, Use, Uses};

/// A graph that is ready to run. Each replay writes its resource, so replays never overlap, on the device or in the
/// driver. Its hooks have the contract of [`Graph`]'s, but their work gets the driver's executable graph, and may be
/// done again to one that takes its place.
pub struct GraphExec {
    resource: Resource,
    /// The resource keeps this too.
    state: Arc<Mutex<State>>,
    /// Of the graph that it was made from, whose nodes name its own.
    source: Arc<Mutex<Ledger>>,
}

/// Kept by a resource whose owner must know of each replay that uses it. It gives an event to record as that begins.
pub(crate) struct Witness(pub(crate) Box<Beforehand>);

type Beforehand = dyn Fn(&Stream) -> Result<(Event, Afterwards)> + Send + Sync;

/// What a [`Witness`] does once the replay has been queued, or has failed to be.
pub(crate) type Afterwards = Box<dyn FnOnce(&Stream) -> Result<()>>;

struct State {
    /// Dropped before what its nodes hold.
    engine: Engine,
    /// The source's as it was, with what each node holds now. What an update replaces remembers the earlier replays
    /// by itself, so it is simply dropped.
    ledger: Ledger,
    /// What a replay uses, if one has come since the last change, and those of the resources that keep a [`Witness`].
    uses: Option<(Vec<Held>, Vec<Resource>)>,
    /// Whether the ledger is known to have no race. A change that fails half way can leave one.
    sound: bool,
    /// The ledger's accesses, from the first change of a node's memory on and for as long as it is sound.
    races: Option<Races>,
}

impl Graph {
    /// Makes an executable graph.
    #[inline]
    #[track_caller]
    pub fn instantiate(&self) -> Result<GraphExec> {
        let driver = self.context().driver();
        // SAFETY: the call instantiates the graph that it gets.
        crate::base::here(unsafe { self.executable(move |graph| driver.graph_instantiate(graph)) })
    }

    /// Makes an executable graph. `work` instantiates the graph that it gets, on any thread.
    #[track_caller]
    pub unsafe fn executable(
        &self,
        work: impl Fn(usize) -> Result<usize> + Send + Sync + 'static,
    ) -> Result<GraphExec> {
        let ledger = self.enter()?;
        ledger.check_races()?;
        // SAFETY: the graph is locked.
        let engine =
            unsafe { Engine::new(Builder { context: self.context().clone(), make: Arc::new(work) }, self, &ledger)? };
        let state = State { engine, ledger: ledger.clone(), uses: Some(uses_of(&ledger)), sound: true, races: None };
        let state = Arc::new(Mutex::new(state));
        let kept = (Arc::clone(&state), self.resource.clone());
        // SAFETY: it has nothing to release but what it keeps.
        let resource = unsafe { Resource::new(self.context(), Arc::as_ptr(&state).addr(), None, kept) };
        Ok(GraphExec { resource, state, source: Arc::clone(&self.ledger) })
    }
}

impl GraphExec {
    /// Locks it for a change, once earlier replays cannot notice that.
    #[inline]
    fn enter_to_change(&self) -> Result<WithCurrent<MutexGuard<'_, State>>> {
        process::check()?;
        let mut state = lock(&self.state);
        while !self.context().driver().updates_are_isolated() && !self.resource.is_idle() {
            drop(state);
            self.resource.wait_idle()?;
            state = lock(&self.state);
        }
        Ok(self.context().enter()?.with(state))
    }

    /// The driver's executable graph, unless a replay is more than one launch of that.
    #[inline]
    pub(crate) fn lend(&self) -> Option<usize> {
        let State { engine, ledger, .. } = &mut *lock(&self.state);
        // SAFETY: it makes the device current if it has a program to make.
        unsafe { engine.program(ledger).ok()? };
        engine.lend()
    }

    /// Asks about how it was instantiated. `work` gets an executable graph.
    pub unsafe fn locked<'a, R>(
        &self,
        _: impl Iterator<Item = Use<'a>>,
        work: impl FnOnce(usize) -> Result<R>,
    ) -> Result<R> {
        let _current = self.context().enter()?;
        let State { engine, ledger, .. } = &mut *lock(&self.state);
        // SAFETY: the device is current.
        unsafe { engine.ask(ledger, work) }
    }

    /// Switches a node on or off. `work` gets the executable graph, the node and `enabled`.
    pub unsafe fn switch<'a>(
        &self,
        node: GraphNode,
        enabled: bool,
        _: impl Iterator<Item = Use<'a>>,
        work: impl FnOnce(usize, usize, bool) -> Result<()>,
    ) -> Result<()> {
        let State { engine, ledger, .. } = &mut *self.enter_to_change()?;
        ledger.record(node)?;
        let mut source = lock(&self.source);
        source.record(node)?;
        // SAFETY: it is ready for a change.
        unsafe { engine.enable(ledger, node, enabled, |exec, node| work(exec, node, enabled)) }
    }

    /// Whether a node is on, which `work` asks of the executable graph and the node that it gets.
    pub unsafe fn switched<'a>(
        &self,
        node: GraphNode,
        _: impl Iterator<Item = Use<'a>>,
        work: impl FnOnce(usize, usize) -> Result<bool>,
    ) -> Result<bool> {
        let State { engine, ledger, .. } = &mut *self.enter_to_change()?;
        ledger.record(node)?;
        let mut source = lock(&self.source);
        source.record(node)?;
        // SAFETY: it is ready for a change.
        unsafe { engine.is_enabled(ledger, node, work) }
    }

    /// As [`Graph::set`]. `work` gets the context, the executable graph and the node, and points only into `parts`.
    pub unsafe fn set(
        &self,
        form: Form,
        node: GraphNode,
        parts: impl Iterator<Item = Part>,
        work: impl Fn(usize, usize, usize) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let (mut parts, mut _stale) = (Part::gather(self.context(), parts)?, None);
        let State { engine, ledger, uses, sound, races } = &mut *self.enter_to_change()?;
        let old = &mut ledger.record_of(form, node)?.parts;
        if let (Some(old), Some(new)) = (Part::history(old), Part::history(&parts)) {
            check_update(old, new)?;
        }
        let moves = !old.iter().filter_map(Part::held).eq(parts.iter().filter_map(Part::held));
        if moves {
            if *sound {
                ledger.check_change(races, node, &parts)?;
            } else {
                std::mem::swap(old, &mut parts);
                let checked = ledger.check_races();
                std::mem::swap(&mut ledger.record(node)?.parts, &mut parts);
                checked?;
            }
            _stale = uses.take();
        }
        let (mut source, primary) = (lock(&self.source), self.context().primary());
        source.record(node)?;
        // SAFETY: it is ready for a change, and the node keeps the parts for as long as it has this work.
        let outcome =
            unsafe { engine.set(ledger, node, &mut parts, Box::new(move |exec, node| work(primary, exec, node))) };
        let record = ledger.record(node)?;
        record.settle(&mut parts, &outcome, engine.is_atomic());
        match (&outcome, &mut *races) {
            (Ok(()), Some(races)) if moves => {
                races.replace(node.index, &Part::accesses(&parts), &Part::accesses(&record.parts));
            }
            (Ok(()), _) => *sound |= moves,
            (Err(_), _) if engine.is_atomic() => {}
            (Err(_), _) => (*sound, *races) = (false, None),
        }
        outcome
    }

    /// Gives every node the work of the one with its number in `graph`. `work` does that to the executable graph and
    /// the graph that it gets.
    pub unsafe fn update(&self, graph: &Graph, work: impl FnOnce(usize, usize) -> Result<()>) -> Result<()> {
        graph.resource.reading().check(self.context())?;
        // SAFETY: the caller owes the same.
        let Err(refusal) = (unsafe { self.update_in_place(graph, work) }) else { return Ok(()) };
        // A library picks its kernels by the sizes, so two captures of one function need not have one shape.
        let _old;
        let state = &mut *self.enter_to_change()?;
        let new = lock(&graph.ledger);
        if !state.ledger.is_recorded || !new.is_recorded {
            return Err(refusal);
        }
        new.check_races()?;
        // SAFETY: the graph is locked.
        let engine = unsafe { state.engine.successor(graph, &new)? };
        _old = std::mem::replace(state, State { engine, ledger: new.clone(), uses: None, sound: true, races: None });
        Ok(())
    }

    unsafe fn update_in_place(&self, graph: &Graph, work: impl FnOnce(usize, usize) -> Result<()>) -> Result<()> {
        let (mut other, _stale, _replaced);
        let State { engine, ledger, uses, sound, races } = &mut *self.enter_to_change()?;
        let new = lock(&graph.ledger);
        check_update(&ledger.history, &new.history)?;
        new.check_races()?;
        (other, _stale) = (new.clone(), uses.take());
        // SAFETY: it is ready for a change, and the graph is locked.
        _replaced = unsafe { engine.update(graph, &new, work) };
        let (outcome, atomic) = (_replaced.as_ref().map(drop).map_err(Clone::clone), engine.is_atomic());
        for (record, new) in ledger.nodes.iter_mut().flatten().zip(other.nodes.iter_mut().flatten()) {
            record.settle(&mut new.parts, &outcome, atomic);
            record.cooperative = if outcome.is_ok() { new.cooperative } else { record.cooperative };
        }
        (*sound, *races) = (outcome.is_ok() || (atomic && *sound), None);
        match outcome {
            Ok(()) => std::mem::swap(&mut ledger.survivors, &mut other.survivors),
            Err(_) => ledger.survivors.extend(other.survivors.extract_if(.., |_| !atomic)),
        }
        match outcome {
            Ok(()) => std::mem::swap(&mut ledger.objects, &mut other.objects),
            Err(_) if atomic => {}
            Err(_) => ledger.objects.append(&mut other.objects),
        }
        outcome
    }

    /// Drops it, and reports the error of waiting for its replays and of destroying it.
    #[inline]
    #[track_caller]
    pub fn close(self) -> Result<()> {
        let Self { resource, state, .. } = self;
        // Where no call may be made, the resource knows what to do.
        let executables = match process::check() {
            Ok(()) => resource.wait_idle().map(|()| lock(&state).engine.take_executables()),
            Err(_) => Ok(Vec::new()),
        };
        drop(state);
        let destroyed = executables.and_then(|all| all.into_iter().try_for_each(Resource::close));
        crate::base::here(destroyed.and(resource.close()))
    }
}

impl Object for GraphExec {
    /// What tells it from others. The driver's handle is given out by `lend`.
    #[inline]
    fn raw(&self) -> usize {
        self.resource.raw()
    }

    #[inline]
    fn context(&self) -> &Context {
        self.resource.context()
    }

    #[inline]
    fn in_use(&self) -> Option<Use<'_>> {
        Some(self.resource.reading())
    }
}

impl std::fmt::Debug for GraphExec {
    #[inline]
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.resource.fmt(f)
    }
}

impl Stream {
    /// Queues a graph, ordered against every other use of what it touches.
    #[inline]
    #[track_caller]
    pub fn replay(&self, graph: &GraphExec) -> Result<()> {
        process::check()?;
        process::refuse_recording("`Stream::replay`")?;
        crate::memory::keep_headroom(self.context());
        let state = &mut *lock(&graph.state);
        let mut afterwards = Vec::new();
        for resource in &state.uses.get_or_insert_with(|| uses_of(&state.ledger)).1 {
            afterwards.extend(crate::base::here(resource.kept::<Witness>().map(|it| it.0(self)).transpose())?);
        }
        let (starts, afterwards): (Vec<_>, Vec<_>) = afterwards.into_iter().unzip();
        starts.iter().try_for_each(|start| start.prepare_record(self))?;
        let queued = self.queue_steps(graph, state, &starts);
        afterwards.into_iter().fold(queued, |outcome, end| outcome.and(end(self)))
    }

    #[inline]
    #[track_caller]
    fn queue_steps(&self, graph: &GraphExec, state: &mut State, starts: &[Event]) -> Result<()> {
        let links = Links::of(&state.ledger);
        let (driver, (steps, uses)) = (self.context().driver(), state.plan(graph)?);
        steps.clone().try_for_each(|step| match step {
            Step::Record(event) => event.prepare_record(self),
            Step::Wait(event) => event.prepare_wait(self).map(drop),
            Step::Launch(_) | Step::Cooperative(_) | Step::Calls(_) => Ok(()),
        })?;
        // SAFETY: the steps touch only what the ledger lists, and the lock keeps updates away.
        unsafe {
            links.enqueue(self, uses, &|stream| {
                starts.iter().try_for_each(|start| start.record_on(stream))?;
                steps.clone().try_for_each(|step| match step {
                    Step::Launch(exec) => driver.exec_launch(exec.raw(), stream),
                    Step::Calls(calls) => calls(driver, stream),
                    Step::Record(event) => event.record_on(stream),
                    Step::Wait(event) => event.wait_on(stream),
                    Step::Cooperative(it) => {
                        let values = it.pointers.as_ptr().cast_mut().cast();
                        driver.launch_cooperative(stream, it.function, &it.config, values)
                    }
                })
            })?;
        }
        steps
            .clone()
            .try_for_each(|step| if let Step::Record(event) = step { event.settle_for_others() } else { Ok(()) })
    }

    /// Queues what `work` does with the stream and each executable graph that it gets, which touches no more than a
    /// replay.
    #[track_caller]
    pub unsafe fn run_graph(&self, graph: &GraphExec, work: impl Fn(usize, usize) -> Result<()>) -> Result<()> {
        process::check()?;
        process::refuse_recording("the upload or the launch of a graph")?;
        let mut state = lock(&graph.state);
        let (steps, uses) = state.plan(graph)?;
        // SAFETY: the graph touches only what its ledger lists, and the lock keeps updates away.
        unsafe {
            self.enqueue(uses, |stream| {
                steps.filter_map(Step::executable).try_for_each(|exec| work(stream, exec.raw()))
            })
        }
    }
}

#[inline]
fn uses_of(ledger: &Ledger) -> (Vec<Held>, Vec<Resource>) {
    let uses = ledger.uses();
    let witnessed =
        uses.iter().map(|held| held.as_use().resource).filter(|it| it.kept::<Witness>().is_some()).cloned().collect();
    (uses, witnessed)
}

impl State {
    /// What a replay of `graph`, whose state this is, queues and uses.
    #[inline]
    #[track_caller]
    fn plan<'a>(&'a mut self, graph: &'a GraphExec) -> Result<(impl Iterator<Item = &'a Step> + Clone, impl Uses<'a>)> {
        let Self { engine, ledger, uses, sound, .. } = self;
        if !*sound {
            ledger.check_races()?;
            *sound = true;
        }
        let held = uses.get_or_insert_with(|| uses_of(ledger)).0.iter().map(Held::as_use);
        // SAFETY: the ledger is its own.
        Ok((unsafe { engine.steps(ledger)? }, [graph.resource.writing()].into_iter().chain(held)))
    }
}
