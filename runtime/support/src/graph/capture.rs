//! Recording the work that is handed to a [`Capture`], as one chain.

use std::panic::Location;
use std::sync::{Arc, OnceLock};

use bytemuck::Pod;

use super::tape::Tape;
use super::work::Launch;
use super::{Form, Graph, Part};
use crate::process::{self, Mode};
use crate::stream::once;
use crate::{Context, Driver, Function, KernelArgs, LaunchConfig, Object, Queue, Result, Use, Uses, View, ViewMut};

/// A recording that takes work as a stream does. It only lists what that uses; a replay orders it.
pub struct Capture {
    tape: Arc<Tape>,
    number: OnceLock<u64>,
}

/// A capture, for work of one form, and anything that its node holds beside what it uses.
struct Tagged<'a>(&'a Capture, Form, Option<Part>);

impl Capture {
    /// Opens a capture.
    #[inline]
    #[track_caller]
    pub fn begin(context: &Context) -> Result<Self> {
        process::refuse_recording("another capture")?;
        Ok(Self { tape: Tape::new(context, false)?, number: OnceLock::new() })
    }

    /// Runs the code that hands it work. Streams work as usual meanwhile, but this thread's math libraries refuse to.
    pub fn during<R>(&self, code: impl FnOnce() -> R) -> R {
        Mode::Beside.during(code)
    }

    /// Ends the capture.
    #[inline]
    #[track_caller]
    pub fn finish(self) -> Result<Graph> {
        crate::base::here(self.tape.finish()).map(|(graph, _)| graph)
    }

    /// The first of the driver's numbers for it that was seen. The driver may give it another for each call.
    #[inline]
    pub fn number(&self, seen: u64) -> u64 {
        *self.number.get_or_init(|| seen)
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
        self.tape.ask(work)
    }
}

impl Drop for Capture {
    #[inline]
    fn drop(&mut self) {
        self.tape.abandon();
    }
}

impl Object for Capture {
    #[inline]
    fn raw(&self) -> usize {
        self.tape.stream.raw()
    }

    #[inline]
    fn context(&self) -> &Context {
        self.tape.stream.context()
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
        self.tape.stream.fmt(f)
    }
}

// SAFETY: the work does not run now, and the graph that runs it holds and orders every use.
unsafe impl Queue for Tagged<'_> {
    #[inline]
    fn captures(&self) -> bool {
        true
    }

    unsafe fn enqueue<'a>(&self, uses: impl Uses<'a>, work: impl FnOnce(usize) -> Result<()>) -> Result<()> {
        let (location, parts) = (Location::caller(), uses.listed().into_iter().map(Part::from).chain(self.2.clone()));
        let mut parts = Part::gather(self.context(), parts)?;
        // SAFETY: the caller owes the same.
        let outcome = unsafe { self.0.tape.record((self.1, &mut parts), None, &mut once(work)) };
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
    #[inline]
    fn captures(&self) -> bool {
        true
    }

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
        let copy = self.context().driver().faults().any().then(|| Part::data(Launch::new(function, config, &args)));
        // SAFETY: the caller owes the same.
        unsafe { Tagged(self, Form::Kernel, copy).launch(function, config, args) }
    }
}
