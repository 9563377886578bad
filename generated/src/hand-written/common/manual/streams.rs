//! A stream of the default priority, recording events, and awaiting a stream.

use gpubind_support::{Completion, Result};

use super::{Device, Event, Stream};

impl Device {
    /// Creates a stream. It does not synchronize with the driver's null stream.
    #[inline]
    #[track_caller]
    pub fn stream(&self) -> Result<Stream> {
        self.stream_with_priority(0)
    }
}

impl Stream {
    /// Points `event`, which must be this device's, at the end of the work queued so far.
    ///
    /// On HIP, which reaches from an event to its stream, the event then keeps the driver's stream until a later record.
    /// From HIP 5.4 to 6.4, recording an event that another process sees blocks until that work has ended.
    #[inline]
    #[track_caller]
    pub fn record(&self, event: &Event) -> Result<()> {
        event.0.record(&self.0)
    }
}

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
