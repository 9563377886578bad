//! Pools, and memory that is mapped by hand.

pub use gpubind_support::{BatchCopy, IpcHandle, MemoryStats, OsHandle, VirtualBuffer};
use gpubind_support::{Pod, Result};

use super::{Device, MemoryPool, PoolOptions, Stream};

impl Device {
    /// Creates a pool of this device's memory.
    #[inline]
    #[track_caller]
    pub fn memory_pool(&self) -> Result<MemoryPool> {
        self.memory_pool_with(&PoolOptions::new())
    }
}

impl Stream {
    /// Lengthens a virtual buffer of this device to `len` elements, without moving it. The new elements are zero.
    ///
    /// What is missing is mapped as one piece, rounded up to the device's recommended granularity. A buffer that is
    /// long enough stays as it is.
    #[track_caller]
    pub fn grow<T: Pod>(&self, buffer: &mut VirtualBuffer<T>, len: usize) -> Result<()> {
        self.0.grow(buffer, len, |bytes| Ok(self.device().physical_memory(bytes)?.0))
    }
}
