//! Work that was cut short without the driver's knowledge, so that a wait for it would look like success.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::Stream;
use crate::process::lock;
use crate::{Context, Error, Object, Result};

/// Each loss so far, with the backend and the number of its device.
static LOSSES: Mutex<Vec<((&str, i32), Error)>> = Mutex::new(Vec::new());
static COUNT: AtomicUsize = AtomicUsize::new(0);

/// How many losses a stream has told of, or is too young for.
pub(super) struct Told(AtomicUsize);

impl Told {
    #[inline]
    pub(super) fn new() -> Self {
        Self(AtomicUsize::new(COUNT.load(Ordering::Acquire)))
    }
}

/// Makes the next wait or download on each of a device's streams fail, since any may depend on the lost work.
#[inline]
pub(crate) fn report_loss(context: &Context, error: Error) {
    let mut losses = lock(&LOSSES);
    losses.push((place(context), error));
    COUNT.store(losses.len(), Ordering::Release);
}

impl Stream {
    /// Follows a wait that succeeded.
    #[inline]
    #[track_caller]
    pub(crate) fn check_losses(&self) -> Result<()> {
        let (count, told) = (COUNT.load(Ordering::Acquire), &self.0.told.0);
        if count == told.load(Ordering::Relaxed) {
            return Ok(());
        }
        let (first, here) = (told.fetch_max(count, Ordering::Relaxed).min(count), place(self.context()));
        let loss = lock(&LOSSES)[first..count].iter().find(|(place, _)| *place == here).map(|(_, error)| error.clone());
        crate::base::here(loss.map_or(Ok(()), Err))
    }
}

#[inline]
fn place(context: &Context) -> (&'static str, i32) {
    (context.driver().name(), context.info().id)
}
