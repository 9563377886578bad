//! The one way in which anything that the driver owns is dropped.

use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::panic::Location;
use std::sync::Arc;

use super::{Chore, Patience, RESTRICTED, defer, is_abandoned};
use crate::Result;

/// A value whose end calls the driver. One of the methods is called once, on a thread that may do that.
pub(crate) trait Close: Send + Sized + 'static {
    /// Ends it, after whatever wait that takes.
    fn close(self) -> Result<()>;

    /// Ends it, or [defers](defer) that. It does not wait.
    fn discard(self) {
        let _ = self.close();
    }
}

/// Discards its value when dropped: here, on a background thread, or never, as the state of the process allows.
pub(crate) struct Closing<T: Close>(ManuallyDrop<T>);

impl<T: Close> Closing<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(ManuallyDrop::new(value))
    }

    /// Drops a reference, and reports the error of closing if it was the last.
    #[track_caller]
    pub(crate) fn close(this: Arc<Self>) -> Result<()> {
        let Some(last) = Arc::into_inner(this) else { return Ok(()) };
        let location = Location::caller();
        // SAFETY: the outer `ManuallyDrop` keeps `drop` from taking the value again.
        unsafe { ManuallyDrop::new(last).take() }.map_or(Ok(()), T::close).map_err(|error| error.at(location))
    }

    /// The value, if this thread may end it.
    ///
    /// # Safety
    ///
    /// It must not be used afterwards.
    #[inline]
    unsafe fn take(&mut self) -> Option<T> {
        if is_abandoned() {
            return None;
        }
        // SAFETY: the caller does not use the value again.
        let value = unsafe { ManuallyDrop::take(&mut self.0) };
        if RESTRICTED.get() {
            defer(Box::new(Self::new(value)), 0, 0);
            return None;
        }
        Some(value)
    }
}

impl<T: Close> Chore for Closing<T> {
    fn attempt(self: Box<Self>, _: Patience) -> Option<Box<dyn Chore>> {
        None
    }
}

impl<T: Close> Drop for Closing<T> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: nothing uses `self` after `drop`.
        if let Some(value) = unsafe { self.take() } {
            value.discard();
        }
    }
}

impl<T: Close> Deref for Closing<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Close> DerefMut for Closing<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}
