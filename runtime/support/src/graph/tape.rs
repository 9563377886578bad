//! A graph that is being recorded: the driver's capture on a private stream, and the list of the calls that went into it.
//!
//! An open capture is fragile, and on HIP it fails other threads' calls. So it is opened for each call, after the nodes that
//! this must follow, where the driver can go on with a graph.

use std::sync::{Arc, Mutex, MutexGuard};

use super::edges::BEFORE;
use super::schedule::{Schedule, Touches};
use super::{Form, Graph, GraphNode, Ledger, Part};
use crate::process::{self, Captures, OpenCapture, Suspend, lock, try_lock};
use crate::{Context, Driver, Error, ErrorKind, Object, Resource, Result};

/// Opening a capture takes time for each node that the graph has. After this many calls it stays open until it is in the way.
const SHORT_TAPE: usize = 1024;

pub(super) struct Tape {
    state: Mutex<State>,
    pub(super) stream: Resource,
}

pub(super) struct State {
    /// The driver's graph, unless that belongs to a capture which cannot be opened again.
    graph: Option<usize>,
    open: Option<OpenCapture>,
    /// Why the driver has thrown the graph away.
    spoilt: Option<Error>,
    pub(super) calls: Vec<Call>,
    pub(super) schedule: Schedule,
    /// Whether each call follows the one before.
    pub(super) is_chain: bool,
}

/// Recorded work, which became any number of nodes.
pub(super) struct Call {
    form: Form,
    pub(super) parts: Vec<Part>,
    /// The nodes that it follows, and the last ones after it.
    after: Vec<usize>,
    tail: Vec<usize>,
}

impl Tape {
    /// It has `branches` if that is asked for, and the driver can record and run them.
    #[inline]
    #[track_caller]
    pub(super) fn new(context: &Context, branches: bool) -> Result<Arc<Self>> {
        let (_current, driver) = (context.enter()?, context.driver());
        // SAFETY: the stream is new.
        let stream =
            unsafe { Resource::prompt(context, driver.stream_create(0)?, Some(<dyn Driver>::stream_destroy), ()) };
        let resumes = driver.resumes_captures();
        let is_chain = !branches || !resumes || driver.faults().branches;
        let graph = resumes.then(|| driver.graph_create()).transpose()?;
        let state = State { graph, open: None, spoilt: None, calls: Vec::new(), schedule: Schedule::new(), is_chain };
        let tape = Arc::new(Self { state: Mutex::new(state), stream });
        Captures::expect(Arc::<Self>::downgrade(&tape));
        if !resumes {
            let open = OpenCapture::new(true);
            // SAFETY: the stream is held, and what would break the capture now waits.
            unsafe { driver.capture_begin(tape.stream.raw())? };
            tape.lock().open = Some(open);
        }
        Ok(tape)
    }

    #[inline]
    pub(super) fn context(&self) -> &Context {
        self.stream.context()
    }

    #[inline]
    pub(super) fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Records what `work` queues on the stream that it gets, and gives the number of the call.
    ///
    /// # Safety
    ///
    /// As for [`Queue::enqueue`](crate::Queue::enqueue), where `parts` are the uses and `touches` covers them.
    #[inline]
    pub(super) unsafe fn record(
        &self,
        (form, parts): (Form, &mut Vec<Part>),
        touches: Touches<'_>,
        work: &mut dyn FnMut(usize) -> Result<()>,
    ) -> Result<()> {
        let (_current, mut state) = (self.context().enter()?, self.lock());
        let touches = touches.filter(|_| !state.is_chain);
        let after = state.ends_of(&state.schedule.before(touches));
        self.open(&mut state, &after)?;
        // If the user's code panics here, the nodes that it has left belong to no call.
        state.spoilt = Some(Error::new(ErrorKind::InvalidState, "a call panicked while it was being recorded"));
        let outcome = work(self.stream.raw());
        // SAFETY: the stream is held, and locked.
        let tail = unsafe { self.context().driver().capture_tail(self.stream.raw()) };
        state.spoilt = tail.as_ref().err().cloned();
        // Work that failed half way may have left nodes of any kind.
        let form = if outcome.is_ok() { form } else { Form::Captured };
        state.calls.push(Call { form, parts: std::mem::take(parts), after, tail: tail.unwrap_or_default() });
        state.schedule.add(touches);
        let closed = if state.calls.len() < SHORT_TAPE { self.pause(&mut state) } else { Ok(()) };
        outcome.and(closed)
    }

    /// Calls `work` with the stream, whose capture is open.
    pub(super) fn ask<R>(&self, work: impl FnOnce(usize) -> Result<R>) -> Result<R> {
        let (_current, mut state) = (self.context().enter()?, self.lock());
        let after = state.ends_of(&state.schedule.before(None));
        self.open(&mut state, &after)?;
        let answer = work(self.stream.raw());
        self.pause(&mut state).and(answer)
    }

    #[inline]
    fn open(&self, state: &mut State, after: &[usize]) -> Result<()> {
        state.spoilt.clone().map_or(Ok(()), Err)?;
        let (driver, stream) = (self.context().driver(), self.stream.raw());
        // SAFETY: the stream and the graph are ours and locked, and the nodes are that graph's.
        unsafe {
            match state.graph {
                Some(graph) if state.open.is_none() => {
                    let open = OpenCapture::new(false);
                    driver.capture_resume(stream, graph, after)?;
                    state.open = Some(open);
                }
                Some(_) if !state.is_chain => driver.capture_follow(stream, after)?,
                _ => {}
            }
        }
        Ok(())
    }

    /// Closes a capture that can be opened again.
    #[inline]
    fn pause(&self, state: &mut State) -> Result<()> {
        if state.graph.is_some() { self.close(state) } else { Ok(()) }
    }

    #[inline]
    fn close(&self, state: &mut State) -> Result<()> {
        if state.open.is_none() {
            return Ok(());
        }
        let _current = self.context().current()?;
        // SAFETY: the stream is held, and locked. The driver ends the capture even when it reports an error.
        let ended = unsafe { self.context().driver().capture_end(self.stream.raw()) };
        (state.graph, state.open) = (ended.as_ref().ok().copied(), None);
        ended.map(drop).inspect_err(|error| state.spoilt = Some(error.clone()))
    }

    /// The graph, and how many nodes that had before each call and at the end.
    #[inline]
    pub(super) fn finish(&self) -> Result<(Graph, Vec<usize>)> {
        // Declared before the locks, so that after an error they are dropped outside them.
        let (graph, calls);
        let (_current, mut state) = (self.context().enter()?, self.lock());
        self.close(&mut state)?;
        state.spoilt.clone().map_or(Ok(()), Err)?;
        let raw = state.graph.take().expect("a tape is finished once");
        // SAFETY: the graph is ours, and gets out only when its ledger has its nodes.
        (graph, calls) =
            (unsafe { Graph::adopt(self.context(), raw, Ledger::new()) }, std::mem::take(&mut state.calls));
        let (mut ledger, mut counts) = (lock(&graph.ledger), vec![0]);
        for call in &calls {
            call.enter_nodes(&graph, &mut ledger)?;
            counts.push(ledger.nodes.len());
        }
        drop(ledger);
        Ok((graph, counts))
    }

    /// Ends the capture now, and not when the last thread that looked at it lets go.
    #[inline]
    pub(super) fn abandon(&self) {
        if process::is_abandoned() {
            return;
        }
        let mut state = self.lock();
        // A capture that stays open breaks every later wait for the whole device, so ending it gets a second try.
        let _ = self.close(&mut state).or_else(|_| self.close(&mut state));
        if state.open.take().is_some() {
            return std::mem::forget(self.stream.clone());
        }
        let left = (state.graph.take(), std::mem::take(&mut state.calls));
        drop(state);
        if let (Some(raw), calls) = left {
            // SAFETY: the graph is ours.
            drop(unsafe { Resource::prompt(self.context(), raw, Some(<dyn Driver>::graph_destroy), calls) });
        }
    }
}

impl Suspend for Tape {
    #[inline]
    fn suspend(&self) {
        if let Some(mut state) = try_lock(&self.state) {
            // The recording's next call reports a failure.
            let _ = self.pause(&mut state);
        }
    }
}

impl State {
    /// The last nodes of some calls, once each.
    #[inline]
    pub(super) fn ends_of(&self, calls: &[usize]) -> Vec<usize> {
        let mut seen = std::collections::HashSet::new();
        calls.iter().rev().flat_map(|&call| &self.calls[call].tail).copied().filter(|node| seen.insert(*node)).collect()
    }
}

impl Call {
    /// Enters the nodes that lead to its tail and are new. Each holds all that the call used, so they are made one chain.
    #[inline]
    fn enter_nodes(&self, graph: &Graph, ledger: &mut Ledger) -> Result<()> {
        let (mut stack, mut several, mut last) = (self.tail.clone(), false, self.after.clone());
        while let Some(&raw) = stack.last() {
            if ledger.named(raw).is_some() {
                stack.pop();
                continue;
            }
            // SAFETY: the node is one of the graph whose ledger is locked.
            let before = unsafe { graph.context().driver().node_dependencies(raw)? };
            several |= stack.len() > 1;
            let form = match self.form {
                form if !several || matches!(form, Form::Recorded(_)) => form,
                Form::Fill => Form::PartOfFill,
                _ => Form::Captured,
            };
            match before.iter().map(|&raw| ledger.named(raw).ok_or(raw)).collect::<Result<Vec<_>, usize>>() {
                Ok(mut after) => {
                    // Drivers list them in any order, and an update compares histories.
                    after.sort_unstable();
                    let node = ledger.add(raw, form, &after, self.parts.clone());
                    for earlier in std::mem::replace(&mut last, vec![raw]).into_iter().filter(|it| !before.contains(it))
                    {
                        ledger.named(earlier).map_or(Ok(()), |earlier| link(graph, ledger, earlier, node))?;
                    }
                }
                Err(unknown) => stack.push(unknown),
            }
        }
        Ok(())
    }
}

/// Adds an edge that closes no cycle, to a graph whose device is current.
#[inline]
pub(super) fn link(graph: &Graph, ledger: &mut Ledger, from: GraphNode, to: GraphNode) -> Result<()> {
    let (editor, ends) = (graph.context().driver(), (ledger.record(from)?.raw, ledger.record(to)?.raw));
    // SAFETY: both are nodes of the graph whose ledger is locked.
    unsafe { editor.set_edge(graph.raw(), ends.0, ends.1, true)? };
    ledger.set_edge(from, to, true);
    Ok(())
}

/// The nodes in a range of numbers that follow no other in it.
#[inline]
pub(super) fn roots(ledger: &Ledger, range: std::ops::Range<usize>) -> Vec<GraphNode> {
    let is_root = |index: &usize| !ledger.edges.beside(*index, BEFORE).any(|before| range.contains(&before));
    range.clone().filter(is_root).filter_map(|index| ledger.named(ledger.nodes[index].as_ref()?.raw)).collect()
}
