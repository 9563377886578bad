//! Migrating managed memory.

use gpubind_support::{AsView, Managed, Pod, Result};

use super::Stream;

impl Stream {
    /// Queues the migration of managed memory to this stream's device.
    #[track_caller]
    pub fn prefetch<T: Pod>(&self, memory: &impl AsView<T, Kind = Managed>) -> Result<()> {
        self.0.prefetch(memory.as_view(), false)
    }

    /// Queues the migration of managed memory to the host.
    #[track_caller]
    pub fn prefetch_to_host<T: Pod>(&self, memory: &impl AsView<T, Kind = Managed>) -> Result<()> {
        self.0.prefetch(memory.as_view(), true)
    }
}
