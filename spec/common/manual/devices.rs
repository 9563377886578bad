//! A device, and the memory that it allocates.

use std::fmt;

use gpubind_support::{PinnedBuffer, PinnedFlags, Pod, Result};

use super::Device;

impl Device {
    /// Allocates `len` zeroed elements of page-locked host memory, which is portable and mapped.
    #[track_caller]
    pub fn pinned<T: Pod>(&self, len: usize) -> Result<PinnedBuffer<T>> {
        self.pinned_with(len, PinnedFlags::default())
    }
}

impl PartialEq for Device {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Eq for Device {}

/// Its vendor's library and its ordinal.
impl fmt::Display for Device {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}
