//! Creating streams, ordering them, and waiting for them.

use gpubind_support::{Completion, Handle, Result};

use super::{Device, Event, Stream};

impl Device {
    /// Creates a stream. It does not synchronize with the driver's null stream.
    #[track_caller]
    pub fn stream(&self) -> Result<Stream> {
        self.stream_with_priority(0)
    }

    /// Creates a stream whose work is preferred to that of streams with a greater `priority`. The default is 0, and
    /// the driver moves a number that the device lacks to the nearest one that it has.
    #[track_caller]
    pub fn stream_with_priority(&self, priority: i32) -> Result<Stream> {
        self.0.stream(priority).map(Stream)
    }
}

impl Stream {
    /// The device that runs its work.
    pub fn device(&self) -> Device {
        Device(self.0.device().clone())
    }

    /// Blocks until the work queued so far has ended.
    #[track_caller]
    pub fn synchronize(&self) -> Result<()> {
        self.0.synchronize()
    }

    /// Points `event`, which must be this device's, at the end of the work queued so far.
    ///
    /// On HIP, which reaches from an event to its stream, the event then keeps the driver's stream until a later record.
    /// From HIP 5.4 to 6.4, recording an event that another process sees blocks until that work has ended.
    #[track_caller]
    pub fn record(&self, event: &Event) -> Result<()> {
        event.0.record(&self.0)
    }

    /// Makes later work wait for the place that `event` points at now, which may be on another device.
    ///
    /// On HIP, for an event that another process can record, this thread does the waiting.
    #[track_caller]
    pub fn wait(&self, event: &Event) -> Result<()> {
        self.0.wait(&event.0)
    }

    /// Makes later work wait for the work queued so far on `other`, which may be on another device.
    #[track_caller]
    pub fn wait_for(&self, other: &Stream) -> Result<()> {
        self.0.wait_for(&other.0)
    }

    /// Queues a closure, which runs once on a thread of the driver's and learns whether the earlier work succeeded.
    ///
    /// Later work waits until it returns, and so may other streams' callbacks. Inside it every call to gpubind is an
    /// `InvalidState` error, and what it drops is released by a background thread. A panic ends only the closure.
    ///
    /// After a device fault on HIP it runs on a thread of gpubind's, within a second. HIP before 7.0 aborts instead.
    #[track_caller]
    pub fn callback(&self, callback: impl FnOnce(Result<()>) + Send + 'static) -> Result<()> {
        self.0.callback(callback)
    }

    /// Drops this clone. If it is the last, it reports what waiting for the stream gave, which a drop cannot.
    #[track_caller]
    pub fn close(self) -> Result<()> {
        self.0.close()
    }
}

/// Waits for the work queued so far.
impl IntoFuture for &Stream {
    type Output = Result<()>;
    type IntoFuture = Completion;

    #[track_caller]
    fn into_future(self) -> Completion {
        self.0.completion()
    }
}
