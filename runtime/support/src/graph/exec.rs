//! Executable graphs: making, updating and replaying them.
#![expect(clippy::missing_safety_doc, reason = "`Graph` states one contract for all the hooks")]

use std::sync::{Arc, Mutex, MutexGuard};

use super::ledger::check_update;
use super::{Form, Graph, GraphNode, Ledger, Part};
use crate::device::resource_handle;
use crate::order::Held;
use crate::process::{self, lock};
use crate::{Driver, Handle, Queue, Resource, Result, Stream, Use};

/// A graph that is ready to run. Each replay writes its resource, so replays never overlap, on the device or in the
/// driver. Its hooks have the contract of [`Graph`]'s.
pub struct GraphExec {
    resource: Resource,
    /// The resource keeps this too.
    state: Arc<Mutex<State>>,
    /// Of the graph that it was made from, whose nodes name its own.
    source: Arc<Mutex<Ledger>>,
}

struct State {
    /// The source's as it was, with what each node holds now. What an update replaces remembers the earlier replays
    /// by itself, so it is simply dropped.
    ledger: Ledger,
    /// What a replay uses, once the ledger is known to have no race. A failed update can leave one.
    uses: Option<Vec<Held>>,
}

resource_handle!(GraphExec);

impl Graph {
    /// Makes an executable graph.
    #[inline]
    #[track_caller]
    pub fn instantiate(&self) -> Result<GraphExec> {
        // SAFETY: the call instantiates this graph, which is held and locked.
        unsafe { self.executable(|| self.device().driver().graph_instantiate(self.raw())) }
    }

    /// Takes over the executable graph that `work` makes of this one.
    #[track_caller]
    pub unsafe fn executable(&self, work: impl FnMut() -> Result<usize>) -> Result<GraphExec> {
        let ledger = self.enter()?;
        ledger.check_races()?;
        let raw = self.device().with_room(work)?;
        let state = Arc::new(Mutex::new(State { ledger: ledger.clone(), uses: Some(ledger.uses()) }));
        // Some drivers go on using the graph's nodes.
        let kept = (Arc::clone(&state), self.resource.clone());
        // SAFETY: the executable graph is new.
        let resource = unsafe { Resource::new(self.device(), raw, Some(<dyn Driver>::exec_destroy), kept) };
        Ok(GraphExec { resource, state, source: Arc::clone(&self.ledger) })
    }
}

impl GraphExec {
    /// Locks it for a change, once earlier replays cannot notice that.
    #[inline]
    fn enter_to_change(&self) -> Result<MutexGuard<'_, State>> {
        process::check()?;
        let state = lock(&self.state);
        if !self.device().driver().updates_are_isolated() {
            self.resource.wait_idle()?;
        }
        self.device().enter()?;
        Ok(state)
    }

    /// Asks about the whole graph.
    pub unsafe fn locked<'a, R>(
        &self,
        _: impl Iterator<Item = Use<'a>>,
        work: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        self.device().enter()?;
        let _state = lock(&self.state);
        work()
    }

    /// Makes a call that changes nothing of what a node holds. `work` gets the node.
    pub unsafe fn any_node<'a, R>(
        &self,
        node: GraphNode,
        _: impl Iterator<Item = Use<'a>>,
        work: impl FnOnce(usize) -> Result<R>,
    ) -> Result<R> {
        let mut state = self.enter_to_change()?;
        state.ledger.record(node)?;
        work(lock(&self.source).record(node)?.raw)
    }

    /// As [`Graph::set`].
    pub unsafe fn set(
        &self,
        form: Form,
        node: GraphNode,
        parts: impl Iterator<Item = Part>,
        work: impl FnOnce(usize, usize) -> Result<()>,
    ) -> Result<()> {
        let (mut parts, mut _stale) = (Part::gather(self.device(), parts)?, None);
        let mut state = self.enter_to_change()?;
        let old = &mut state.ledger.record_of(form, node)?.parts;
        if let (Some(old), Some(new)) = (Part::history(old), Part::history(&parts)) {
            check_update(old, new)?;
        }
        if !old.iter().filter_map(Part::held).eq(parts.iter().filter_map(Part::held)) {
            std::mem::swap(old, &mut parts);
            let checked = state.ledger.check_races();
            std::mem::swap(&mut state.ledger.record(node)?.parts, &mut parts);
            checked?;
            _stale = state.uses.take();
        }
        let mut source = lock(&self.source);
        let outcome = work(self.device().context(), source.record(node)?.raw);
        state.ledger.record(node)?.settle(&mut parts, &outcome, self.device().driver().updates_are_isolated());
        outcome
    }

    /// Gives every node the work of the one with its number in `graph`.
    pub unsafe fn update(&self, graph: &Graph, work: impl FnOnce() -> Result<()>) -> Result<()> {
        graph.resource.reading().check(self.device())?;
        let (mut other, _stale);
        let mut state = self.enter_to_change()?;
        let ledger = lock(&graph.ledger);
        check_update(&state.ledger.history, &ledger.history)?;
        ledger.check_races()?;
        (other, _stale) = (ledger.clone(), state.uses.take());
        let (outcome, isolated) = (work(), self.device().driver().updates_are_isolated());
        for (record, new) in state.ledger.nodes.iter_mut().flatten().zip(other.nodes.iter_mut().flatten()) {
            record.settle(&mut new.parts, &outcome, isolated);
        }
        match outcome {
            Ok(()) => std::mem::swap(&mut state.ledger.objects, &mut other.objects),
            Err(_) if isolated => {}
            Err(_) => state.ledger.objects.append(&mut other.objects),
        }
        outcome
    }
}

impl Stream {
    /// Queues a graph, ordered against every other use of what it touches.
    #[inline]
    #[track_caller]
    pub fn replay(&self, graph: &GraphExec) -> Result<()> {
        // SAFETY: the call launches the graph on that stream.
        unsafe { self.run_graph(graph, |stream| self.device().driver().exec_launch(graph.raw(), stream)) }
    }

    /// Queues what `work` does with a graph on the stream that it gets, which touches no more than a replay.
    #[track_caller]
    pub unsafe fn run_graph(&self, graph: &GraphExec, work: impl FnOnce(usize) -> Result<()>) -> Result<()> {
        process::check()?;
        let State { ledger, uses } = &mut *lock(&graph.state);
        if uses.is_none() {
            ledger.check_races()?;
        }
        let held = uses.get_or_insert_with(|| ledger.uses()).iter().map(Held::as_use);
        // SAFETY: the graph touches only what its ledger lists, and the lock keeps updates away.
        unsafe { self.enqueue([graph.resource.writing()].into_iter().chain(held), work) }
    }
}
