//! A device that is current for the length of one call.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use crate::{Driver, RawDevice, Result};

/// While this lives its device is current on this thread. Then whatever it displaced is current again.
///
/// Guards nest, so they must be dropped in the reverse order of their making.
#[must_use = "the device is current only while this lives"]
pub struct Current {
    displaced: Option<(&'static dyn Driver, i32)>,
    thread: PhantomData<*mut ()>,
}

impl Current {
    /// # Safety
    ///
    /// The device is open, and is that driver's.
    #[inline]
    #[track_caller]
    pub(crate) unsafe fn new(driver: &'static dyn Driver, device: &RawDevice) -> Result<Self> {
        // SAFETY: the caller owes the same.
        let displaced = unsafe { driver.enter(device)? };
        Ok(Self { displaced: displaced.map(|token| (driver, token)), thread: PhantomData })
    }

    /// Ties it to `guard`, which is dropped first.
    #[inline]
    pub(crate) fn with<G>(self, guard: G) -> WithCurrent<G> {
        WithCurrent { guard, _current: self }
    }
}

impl Drop for Current {
    #[inline]
    fn drop(&mut self) {
        if let Some((driver, token)) = self.displaced {
            std::hint::cold_path();
            // SAFETY: this thread got the token. The call has had its effect, so a failure here must not hide that.
            let _ = unsafe { driver.leave(token) };
        }
    }
}

/// A lock's guard, with a device current for as long as it is held.
pub(crate) struct WithCurrent<G> {
    guard: G,
    _current: Current,
}

impl<G: Deref> Deref for WithCurrent<G> {
    type Target = G::Target;

    fn deref(&self) -> &G::Target {
        &self.guard
    }
}

impl<G: DerefMut> DerefMut for WithCurrent<G> {
    fn deref_mut(&mut self) -> &mut G::Target {
        &mut self.guard
    }
}
