//! Awaiting streams and events.

use gpubind_support::{Completion, Result};

use super::{Event, Stream};

/// Waits for the work queued so far.
impl IntoFuture for &Stream {
    type Output = Result<()>;
    type IntoFuture = Completion;

    #[inline]
    #[track_caller]
    fn into_future(self) -> Completion {
        self.0.completion()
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
