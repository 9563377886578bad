//! Capturing work into a graph.

use std::panic::Location;
use std::sync::{Arc, Mutex};

use bytemuck::Pod;

use super::work::Launch;
use super::{Form, Graph, Ledger, Part};
use crate::process::{OpenCapture, lock};
use crate::{
    Context, Driver, Function, KernelArgs, LaunchConfig, Object, Queue, Resource, Result, Use, Uses, View, ViewMut,
};

/// An open capture on a stream that nothing else knows. It only lists what its work uses; a replay orders that.
///
/// Frees wait, in the whole process, until it is finished or dropped.
pub struct Capture {
    calls: Mutex<Vec<Call>>,
    ended: bool,
    stream: Resource,
    _open: OpenCapture,
}

/// Captured work, which became any number of nodes.
struct Call {
    form: Form,
    parts: Vec<Part>,
    /// The last nodes of the graph after it.
    tail: Result<Vec<usize>>,
}

/// A capture, for work of one form, and anything that its node holds beside what it uses.
struct Tagged<'a>(&'a Capture, Form, Option<Part>);

impl Capture {
    /// Opens a capture.
    #[inline]
    #[track_caller]
    pub fn begin(context: &Context) -> Result<Self> {
        let _current = context.enter()?;
        let raw = context.driver().stream_create(0)?;
        // SAFETY: the stream is new.
        let stream = unsafe { Resource::prompt(context, raw, Some(<dyn Driver>::stream_destroy), ()) };
        let open = OpenCapture::new();
        // SAFETY: the stream is held, and frees now wait.
        unsafe { context.driver().capture_begin(raw)? };
        Ok(Self { calls: Mutex::default(), ended: false, stream, _open: open })
    }

    /// Ends the capture.
    #[inline]
    #[track_caller]
    pub fn finish(mut self) -> Result<Graph> {
        let graph = self.end()?;
        let _current = self.context().enter()?;
        let mut ledger = lock(&graph.ledger);
        for call in lock(&self.calls).iter() {
            crate::base::here(call.enter_nodes(&mut ledger, self.context().driver()))?;
        }
        drop(ledger);
        Ok(graph)
    }

    /// The graph, with nothing in its ledger yet.
    #[inline]
    #[track_caller]
    fn end(&mut self) -> Result<Graph> {
        let context = self.stream.context();
        let _current = context.enter()?;
        // The driver ends the capture even when it reports an error.
        self.ended = true;
        // SAFETY: the stream is held. The graph is new, and only `finish` lets it out.
        unsafe { Ok(Graph::adopt(context, context.driver().capture_end(self.stream.raw())?, Ledger::new())) }
    }

    /// Asks about the capture. `work` gets the stream.
    ///
    /// # Safety
    ///
    /// `work` must queue nothing, and must not call the core.
    pub unsafe fn ask<'a, R>(
        &self,
        _: impl Iterator<Item = Use<'a>>,
        work: impl FnOnce(usize) -> Result<R>,
    ) -> Result<R> {
        let _current = self.context().enter()?;
        let _calls = lock(&self.calls);
        work(self.raw())
    }
}

impl Call {
    /// Enters the nodes that lead to its tail and are new. Each holds all that the call used.
    #[inline]
    fn enter_nodes(&self, ledger: &mut Ledger, driver: &dyn Driver) -> Result<()> {
        let (mut stack, mut several) = (self.tail.clone()?, false);
        while let Some(&raw) = stack.last() {
            if ledger.named(raw).is_some() {
                stack.pop();
                continue;
            }
            // SAFETY: the node is one of the graph whose ledger is locked.
            let before = unsafe { driver.node_dependencies(raw)? };
            several |= stack.len() > 1;
            let form = match self.form {
                form if !several => form,
                Form::Fill => Form::PartOfFill,
                _ => Form::Captured,
            };
            match before.iter().map(|&raw| ledger.named(raw).ok_or(raw)).collect::<Result<Vec<_>, usize>>() {
                Ok(after) => _ = ledger.add(raw, form, &after, self.parts.clone()),
                Err(unknown) => stack.push(unknown),
            }
        }
        Ok(())
    }
}

impl Drop for Capture {
    #[inline]
    fn drop(&mut self) {
        // A capture that stays open breaks every later wait for the whole device, so ending it gets a second try.
        for _ in 0..2 {
            if !self.ended {
                let _ = self.end();
            }
        }
        if !self.ended {
            std::mem::forget(self.stream.clone());
        }
    }
}

impl Object for Capture {
    #[inline]
    fn raw(&self) -> usize {
        self.stream.raw()
    }

    #[inline]
    fn context(&self) -> &Context {
        self.stream.context()
    }
}

impl Object for Tagged<'_> {
    #[inline]
    fn raw(&self) -> usize {
        self.0.raw()
    }

    #[inline]
    fn context(&self) -> &Context {
        self.0.context()
    }
}

impl std::fmt::Debug for Capture {
    #[inline]
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.stream.fmt(f)
    }
}

// SAFETY: the work does not run now, and the graph that runs it holds and orders every use.
unsafe impl Queue for Tagged<'_> {
    const CAPTURES: bool = true;

    unsafe fn enqueue<'a>(&self, uses: impl Uses<'a>, work: impl FnOnce(usize) -> Result<()>) -> Result<()> {
        let (location, parts) = (
            Location::caller(),
            Part::gather(self.context(), uses.listed().into_iter().map(Part::from).chain(self.2.clone()))?,
        );
        let _current = self.context().enter()?;
        let mut calls = lock(&self.0.calls);
        let outcome = work(self.raw());
        // Work that failed half way may have left nodes of any kind.
        let form = if outcome.is_ok() { self.1 } else { Form::Captured };
        // SAFETY: the stream is held, and locked.
        calls.push(Call { form, parts, tail: unsafe { self.context().driver().capture_tail(self.raw()) } });
        outcome.map_err(|error| error.at(location))
    }

    unsafe fn enqueue_apart<'a>(
        &self,
        uses: impl Uses<'a>,
        stand_in: impl FnOnce(usize) -> Result<()>,
        work: impl Fn(&dyn Driver, usize) -> Result<()> + Send + Sync + 'static,
    ) -> Result<()> {
        // The stand-in of a fill does not say what that writes.
        let form = if self.1 == Form::Fill { Form::PartOfFill } else { self.1 };
        // SAFETY: the caller owes the same.
        unsafe { Tagged(self.0, form, Some(Part::calls(Arc::new(work)))).enqueue(uses, stand_in) }
    }
}

// SAFETY: it leaves all to `Tagged`.
unsafe impl Queue for Capture {
    const CAPTURES: bool = true;

    unsafe fn enqueue<'a>(&self, uses: impl Uses<'a>, work: impl FnOnce(usize) -> Result<()>) -> Result<()> {
        // SAFETY: the caller owes the same.
        unsafe { Tagged(self, Form::Captured, None).enqueue(uses, work) }
    }

    unsafe fn enqueue_apart<'a>(
        &self,
        uses: impl Uses<'a>,
        stand_in: impl FnOnce(usize) -> Result<()>,
        work: impl Fn(&dyn Driver, usize) -> Result<()> + Send + Sync + 'static,
    ) -> Result<()> {
        // SAFETY: the caller owes the same.
        unsafe { Tagged(self, Form::Captured, None).enqueue_apart(uses, stand_in, work) }
    }

    fn copy<T: Pod, A, B>(&self, source: View<'_, T, A>, destination: ViewMut<'_, T, B>) -> Result<()> {
        Tagged(self, Form::Copy, None).copy(source, destination)
    }

    fn fill<T: Pod, K>(&self, destination: ViewMut<'_, T, K>, value: T) -> Result<()> {
        Tagged(self, Form::Fill, None).fill(destination, value)
    }

    unsafe fn launch(&self, function: &Function, config: LaunchConfig, args: impl KernelArgs) -> Result<()> {
        // An editor may come to launch it in place of the node.
        let copy = self
            .context()
            .driver()
            .graph_editor()
            .faults()
            .any()
            .then(|| Part::data(Launch::new(function, config, &args)));
        // SAFETY: the caller owes the same.
        unsafe { Tagged(self, Form::Kernel, copy).launch(function, config, args) }
    }
}
