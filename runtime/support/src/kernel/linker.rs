//! A run of the driver's linker.

use std::any::Any;

use crate::order::resource_object;
use crate::{Context, Destructor, Log, Resource};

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
    pub unsafe fn from_raw(
        context: &Context,
        raw: usize,
        destroy: Destructor,
        log: Log,
        kept: impl Any + Send + Sync,
    ) -> Self {
        // SAFETY: the caller vouches for the linker.
        Self { resource: unsafe { Resource::new(context, raw, Some(destroy), (log.clone(), kept)) }, log, inputs: 0 }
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
