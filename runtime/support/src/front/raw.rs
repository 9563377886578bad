//! The handles that other code made, and those that it is given.

use crate::base::invalid;
use crate::{Device, Event, GraphExec, Module, Object, Result, Stream};

impl Device {
    /// Wraps a stream, and destroys it in the end if it is `owned`.
    ///
    /// # Safety
    ///
    /// `raw` must be a stream of this device that lives as long as the result, and is not captured.
    #[inline]
    #[track_caller]
    pub unsafe fn stream_from_raw(&self, raw: usize, owned: bool) -> Result<Stream> {
        if !self.driver().names_one_stream(raw) {
            return Err(invalid("the per-thread stream is another stream on each thread"));
        }
        if owned && raw == 0 {
            return Err(invalid("the null stream can only be borrowed"));
        }
        let _current = self.enter()?;
        // SAFETY: the caller vouches for the stream, which is the same on every thread.
        Ok(unsafe { Stream::from_raw(self, raw, owned) })
    }

    /// The same for an event.
    ///
    /// # Safety
    ///
    /// As for [`Event::from_raw`].
    #[inline]
    pub unsafe fn event_from_raw(&self, raw: usize, owned: bool) -> Event {
        // SAFETY: the caller owes the same.
        unsafe { Event::from_raw(self, raw, owned) }
    }

    /// The same for a module.
    ///
    /// # Safety
    ///
    /// As for [`Module::from_raw`].
    #[inline]
    pub unsafe fn module_from_raw(&self, raw: usize, owned: bool) -> Module {
        // SAFETY: the caller owes the same.
        unsafe { Module::from_raw(self, raw, owned) }
    }
}

impl Event {
    /// The driver's handle, through which other code may record it from now on.
    #[inline]
    pub fn as_raw(&self) -> usize {
        self.expose();
        self.raw()
    }
}

impl GraphExec {
    /// The driver's handle, or 0 if a replay is more than one launch.
    #[inline]
    pub fn as_raw(&self) -> usize {
        self.lend().unwrap_or(0)
    }
}
