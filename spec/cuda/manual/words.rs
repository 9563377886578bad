//! CUDA's side of a stream's writes of words.

use gpubind_support::{Result, convert};

use super::sys;

/// The operations that write each `(address, value)`.
pub(super) fn write_batch(words: &[(usize, u32)]) -> Vec<sys::CUstreamBatchMemOpParams> {
    let mut batch = vec![sys::CUstreamBatchMemOpParams::default(); words.len()];
    for (entry, &(address, value)) in batch.iter_mut().zip(words) {
        entry.writeValue.operation = sys::CUstreamBatchMemOpType::CU_STREAM_MEM_OP_WRITE_VALUE_32;
        entry.writeValue.address = address as _;
        entry.writeValue.anon0.value = value;
    }
    batch
}

/// # Safety
///
/// The stream may write each `(address, value)`.
pub(super) unsafe fn write_words(stream: usize, words: &[(usize, u32)]) -> Result<()> {
    let mut batch = write_batch(words);
    // SAFETY: the caller vouches for the words, and the array is read before the call returns.
    unsafe { sys::cuStreamBatchMemOp_v2(stream as _, convert::number(batch.len())?, batch.as_mut_ptr(), 0) }
}
