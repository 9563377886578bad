//! HIP's side of a stream's writes of words, and of its waits for them.

use gpubind_support::{Result, WordDriver, WordStep, WordWait};

use super::signal_hooks::write_batch;
use super::{reviewed, sys};

pub(crate) type Operation = sys::hipStreamBatchMemOpParams;
pub(crate) const WRITE_32: sys::hipStreamBatchMemOpType = sys::hipStreamBatchMemOpType::hipStreamMemOpWriteValue32;

/// # Safety
///
/// The stream may write each `(address, value)`.
#[inline]
pub(crate) unsafe fn write_words(stream: usize, words: &[(usize, u32)]) -> Result<()> {
    if super::WORD_BATCHES_FAIL.applies() {
        // SAFETY: the caller vouches for the words.
        return words.iter().try_for_each(|&(at, value)| unsafe { reviewed::raw_write_u32(stream, at, value) });
    }
    let mut batch = write_batch(words);
    // SAFETY: the caller vouches for the words, and the array is read before the call returns.
    unsafe { reviewed::raw_word_batch(stream, batch.as_mut_ptr(), batch.len()) }
}

pub(crate) const WAITS: WordDriver = WordDriver { queue: queue_steps, wraps: false };

/// # Safety
///
/// The stream may make each step.
#[inline]
unsafe fn queue_steps(stream: usize, steps: &[WordStep]) -> Result<()> {
    // SAFETY: the caller vouches for the words.
    steps.iter().try_for_each(|step| unsafe {
        match *step {
            WordStep::Set(address) => reviewed::raw_write_u32(stream, address, u32::MAX),
            WordStep::Wait(WordWait { address, is_wide: true, test, value }) => {
                reviewed::raw_wait_u64(stream, address, value, test as u32, u64::MAX)
            }
            WordStep::Wait(WordWait { address, test, value, .. }) => {
                reviewed::raw_wait_u32(stream, address, value, test as u32, u32::MAX)
            }
        }
    })
}
