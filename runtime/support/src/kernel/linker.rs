//! A run of the driver's linker.

use std::any::Any;

use crate::order::resource_object;
use crate::{Context, Destructor, Driver, Error, ErrorKind, Log, Resource, Result, on_deep_stack};

/// A linker's state, with the log that the driver writes for as long as it lives.
pub struct Linker {
    resource: Resource,
    log: Log,
    inputs: usize,
}

resource_object!(Linker);

impl Linker {
    /// Takes a linker over. `log` and `kept` outlive it.
    ///
    /// # Safety
    ///
    /// As for [`Resource::new`].
    pub unsafe fn from_raw(context: &Context, raw: usize, log: Log, kept: impl Any + Send + Sync) -> Self {
        let destroy: Destructor = <dyn Driver>::linker_destroy;
        // SAFETY: the caller vouches for the linker.
        Self { resource: unsafe { Resource::new(context, raw, Some(destroy), (log.clone(), kept)) }, log, inputs: 0 }
    }

    /// Runs a call on a linker's state, on a thread that ends with it. NVIDIA's compiler leaves the calling thread a pointer into
    /// that state, and crashes there in its next run once another thread has destroyed it.
    #[track_caller]
    pub fn apart<R: Send>(call: impl FnOnce() -> Result<R> + Send) -> Result<R> {
        crate::process::check()?;
        let outcome = std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().spawn_scoped(scope, || on_deep_stack(call));
            thread.map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        let failed = |error| Err(Error::new(ErrorKind::OutOfMemory, format!("the linker needs a thread: {error}")));
        crate::base::here(outcome.unwrap_or_else(failed))
    }

    /// What the driver has said so far.
    #[inline]
    pub fn log(&self) -> &Log {
        &self.log
    }

    /// A name that no other input has. It is never the user's text, since a driver may make a file of that name.
    #[inline]
    pub fn name_input(&mut self) -> String {
        self.inputs += 1;
        format!("input{}", self.inputs)
    }
}
