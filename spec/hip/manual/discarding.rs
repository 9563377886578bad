//! Forgetting what managed memory holds.

use gpubind_support::{Managed, Pod, Result, ViewMut};

use super::Stream;

impl Stream {
    /// Like [`discard_batch`](Self::discard_batch), and gives the ranges memory on this stream's device.
    ///
    /// # Safety
    ///
    /// As for [`discard_batch`](Self::discard_batch).
    #[track_caller]
    pub unsafe fn discard_and_prefetch_batch<T: Pod>(&self, ranges: &mut [ViewMut<'_, T, Managed>]) -> Result<()> {
        // SAFETY: the caller owes the same, and moving a range does not read its elements.
        unsafe { self.discard_batch(ranges)? };
        self.prefetch_batch(&Vec::from_iter(ranges.iter().map(ViewMut::view)))
    }
}
