//! HIP's side of a stream's writes of words.

use gpubind_support::{Result, convert};

use super::sys;

/// The operations that write each `(address, value)`.
pub(super) fn write_batch(words: &[(usize, u32)]) -> Vec<sys::hipStreamBatchMemOpParams> {
    let mut batch = vec![sys::hipStreamBatchMemOpParams::default(); words.len()];
    for (entry, &(address, value)) in batch.iter_mut().zip(words) {
        entry.writeValue.operation = sys::hipStreamBatchMemOpType::hipStreamMemOpWriteValue32;
        entry.writeValue.address = address as _;
        entry.writeValue.anon0.value = value;
    }
    batch
}

/// # Safety
///
/// The stream may write each `(address, value)`.
pub(super) unsafe fn write_words(stream: usize, words: &[(usize, u32)]) -> Result<()> {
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
