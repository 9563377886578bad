//! CUDA's side of a stream's writes of words.

use gpubind_support::{Result, convert};

use super::signal_hooks::write_batch;
use super::sys;

pub(crate) type Operation = sys::CUstreamBatchMemOpParams;
pub(crate) const WRITE_32: sys::CUstreamBatchMemOpType = sys::CUstreamBatchMemOpType::CU_STREAM_MEM_OP_WRITE_VALUE_32;

/// # Safety
///
/// The stream may write each `(address, value)`.
#[inline]
pub(crate) unsafe fn write_words(stream: usize, words: &[(usize, u32)]) -> Result<()> {
    let mut batch = write_batch(words);
    // SAFETY: the caller vouches for the words, and the array is read before the call returns.
    unsafe { sys::cuStreamBatchMemOp_v2(stream as _, convert::number(batch.len())?, batch.as_mut_ptr(), 0) }
}
