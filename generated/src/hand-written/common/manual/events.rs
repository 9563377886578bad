//! Events.

use gpubind_support::{Completion, EventFlags, Result};

use super::{Device, Event};

impl Device {
    /// Creates an event that takes time stamps. Until it is recorded, it counts as complete.
    #[inline]
    #[track_caller]
    pub fn event(&self) -> Result<Event> {
        self.event_with(EventFlags::default())
    }
}

/// Waits for the work before the place that the event points at now.
impl IntoFuture for &Event {
    type Output = Result<()>;
    type IntoFuture = Completion;

    #[inline]
    #[track_caller]
    fn into_future(self) -> Completion {
        self.0.completion()
    }
}
