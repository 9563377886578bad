//! HIP's side of a stream's writes of words.

use gpubind_support::{Result, convert};

use super::signal_hooks::write_batch;
use super::sys;

pub(crate) type Operation = sys::hipStreamBatchMemOpParams;
pub(crate) const WRITE_32: sys::hipStreamBatchMemOpType = sys::hipStreamBatchMemOpType::hipStreamMemOpWriteValue32;

/// # Safety
///
/// The stream may write each `(address, value)`.
#[inline]
pub(crate) unsafe fn write_words(stream: usize, words: &[(usize, u32)]) -> Result<()> {
    if super::WORD_BATCHES_FAIL.applies() {
        // SAFETY: the caller vouches for the words.
        return words
            .iter()
            .try_for_each(|&(at, value)| unsafe { sys::hipStreamWriteValue32(stream as _, at as _, value, 0) });
    }
    let mut batch = write_batch(words);
    // SAFETY: the caller vouches for the words, and the array is read before the call returns.
    unsafe { sys::hipStreamBatchMemOp(stream as _, convert::number(batch.len())?, batch.as_mut_ptr(), 0) }
}
