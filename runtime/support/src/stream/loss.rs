//! Work that was cut short without the driver's knowledge, so that a wait for it would look like success.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::Stream;
use crate::process::lock;
use crate::{Context, Error, Object, Result};

static LOSSES: Mutex<Vec<Loss>> = Mutex::new(Vec::new());
static COUNT: AtomicUsize = AtomicUsize::new(0);

struct Loss {
    /// The backend and the number of its device.
    place: (&'static str, i32),
    error: Error,
    /// Whether a wait for the whole device has told of it.
    is_told: bool,
}

/// How many losses a stream or an event has told of, or is too young for.
pub(super) struct Told(AtomicUsize);

impl Default for Told {
    #[inline]
    fn default() -> Self {
        Self(AtomicUsize::new(COUNT.load(Ordering::Acquire)))
    }
}

impl Clone for Told {
    #[inline]
    fn clone(&self) -> Self {
        Self(AtomicUsize::new(self.0.load(Ordering::Relaxed)))
    }
}

impl Told {
    /// Follows a wait that succeeded.
    #[inline]
    #[track_caller]
    pub(super) fn check(&self, here: (&str, i32)) -> Result<()> {
        let count = COUNT.load(Ordering::Acquire);
        if count == self.0.load(Ordering::Relaxed) {
            return Ok(());
        }
        let first = self.0.fetch_max(count, Ordering::Relaxed).min(count);
        let loss = lock(&LOSSES)[first..count].iter().find(|loss| loss.place == here).map(|loss| loss.error.clone());
        crate::base::here(loss.map_or(Ok(()), Err))
    }
}

/// Makes the next wait or download on a device, and on each of its streams and events, fail. Any may depend on the lost work.
#[inline]
pub(crate) fn report_loss(context: &Context, error: Error) {
    let mut losses = lock(&LOSSES);
    losses.push(Loss { place: place(context), error, is_told: false });
    COUNT.store(losses.len(), Ordering::Release);
}

/// Follows a wait for a whole device that succeeded.
#[inline]
#[track_caller]
pub(crate) fn check_device_losses(context: &Context) -> Result<()> {
    let mut outcome = Ok(());
    for loss in lock(&LOSSES).iter_mut().filter(|loss| loss.place == place(context) && !loss.is_told) {
        (outcome, loss.is_told) = (outcome.and(Err(loss.error.clone())), true);
    }
    crate::base::here(outcome)
}

impl Stream {
    /// Follows a wait that succeeded.
    #[inline]
    #[track_caller]
    pub(crate) fn check_losses(&self) -> Result<()> {
        self.0.told.check(place(self.context()))
    }
}

#[inline]
pub(super) fn place(context: &Context) -> (&'static str, i32) {
    (context.driver().name(), context.info().id)
}
