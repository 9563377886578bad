//! How a timeline lets go of its stream.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::{Timeline, raw};
use crate::order::lease::Leases;
use crate::order::marks::Mark;
use crate::process::{self, Pause, lock};
use crate::{Driver, EventFlags, Resource, Result};

impl Timeline {
    /// Notes that its last handle has been dropped.
    #[inline]
    pub(crate) fn begin_closing(&self) {
        self.closing.store(true, Ordering::Release);
        self.turns.take().leases = Leases::default();
    }

    /// Lets go of a borrowed stream without a wait. A new one of our own waits for it, and stands for it from then on.
    #[inline]
    pub(crate) fn hand_back(&self) -> Result<()> {
        let (_current, driver) = (self.context.current()?, self.context.driver());
        let turn = self.turns.take();
        // SAFETY: the stream and the event are new, and the borrowed stream is still ours to use.
        let heir = unsafe {
            let heir =
                Resource::prompt(&self.context, driver.stream_create(0)?, Some(<dyn Driver>::stream_destroy), ());
            let event = driver.event_create(EventFlags::DISABLE_TIMING)?;
            let event = Resource::prompt(&self.context, event, Some(<dyn Driver>::event_destroy), ());
            driver.event_record(event.raw(), raw(&self.stream())?)?;
            driver.stream_wait(heir.raw(), event.raw())?;
            heir
        };
        // Some drivers reach from an event to its stream.
        let (marks, borrowed) = (self.marks.take(), lock(&self.stream).replace(Arc::new(heir)));
        drop(turn);
        let pause = Pause::new(true);
        for Mark { mut event, .. } in marks {
            while !event.is_unique() {
                pause.take();
            }
        }
        while borrowed.as_ref().is_some_and(|stream| Arc::strong_count(stream) > 1) {
            pause.take();
        }
        Ok(())
    }

    /// Waits for the stream and lets go of it. Nothing more may be submitted.
    #[inline]
    pub(crate) fn close(self: &Arc<Self>, owned: bool) -> Result<()> {
        self.begin_closing();
        let waited = self.synchronize();
        if waited.is_err() {
            // Those who know it only weakly take one that is gone to have been waited for.
            std::mem::forget(Arc::clone(self));
        }
        if waited.is_err() && owned {
            return waited;
        }
        let stream = lock(&self.stream).take();
        let pause = Pause::new(true);
        // The owner may destroy a borrowed stream as soon as this returns. One of ours goes with its last clone.
        while !owned && stream.as_ref().is_some_and(|stream| Arc::strong_count(stream) > 1) {
            pause.take();
        }
        drop(self.marks.take());
        process::poke();
        waited.and(stream.and_then(Arc::into_inner).map_or(Ok(()), Resource::close))
    }
}
