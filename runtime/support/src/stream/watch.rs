//! Work that waits for memory to change, and so must not keep the change back.

use super::Stream;
use crate::{Object, Result, Use};

impl Stream {
    /// Like [`enqueue`](super::Queue::enqueue), but later work does not wait for these uses. The resources still outlast them.
    ///
    /// # Safety
    ///
    /// As for `enqueue`. What `work` queues only compares the memory with a value, and writes nothing.
    #[track_caller]
    pub unsafe fn watch<'a>(
        &self,
        uses: impl Iterator<Item = Use<'a>> + Clone,
        work: impl FnOnce(usize) -> Result<()>,
    ) -> Result<()> {
        crate::process::refuse_recording("a wait for memory or a semaphore, as by `Stream::wait_u32`,")?;
        let location = std::panic::Location::caller();
        self.0.timeline.watch(uses, || work(self.raw()).map_err(|error| error.at(location)))
    }
}
