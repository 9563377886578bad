//! CUDA's side of a stream's writes of words, and of its waits for them.

use gpubind_support::{Result, WordDriver, WordStep, WordWait, convert};

use super::signal_hooks::write_batch;
use super::{reviewed, sys};

pub(crate) type Operation = sys::CUstreamBatchMemOpParams;
pub(crate) const WRITE_32: sys::CUstreamBatchMemOpType = sys::CUstreamBatchMemOpType::CU_STREAM_MEM_OP_WRITE_VALUE_32;

/// # Safety
///
/// The stream may write each `(address, value)`.
#[inline]
pub(crate) unsafe fn write_words(stream: usize, words: &[(usize, u32)]) -> Result<()> {
    // SAFETY: the caller owes the same.
    unsafe { queue_batch(stream, write_batch(words)) }
}

/// # Safety
///
/// The stream may make each operation.
#[inline]
unsafe fn queue_batch(stream: usize, mut batch: Vec<Operation>) -> Result<()> {
    // SAFETY: the caller vouches for the words, and the array is read before the call returns.
    unsafe { reviewed::raw_word_batch(stream, batch.as_mut_ptr(), batch.len()) }
}

pub(crate) const WAITS: WordDriver = WordDriver { queue: queue_steps, wraps: true };

/// A stream that is waiting already gets them all in one call, since it has room for only so many.
///
/// # Safety
///
/// The stream may make each step.
#[inline]
unsafe fn queue_steps(stream: usize, mut steps: &[WordStep]) -> Result<()> {
    if let [WordStep::Wait(WordWait { address, is_wide, test, value }), rest @ ..] = steps {
        let wait = if *is_wide { reviewed::raw_wait_u64 } else { reviewed::raw_wait_u32 };
        // SAFETY: the caller vouches for the word.
        unsafe { wait(stream, *address, *value, *test as u32)? };
        steps = rest;
    }
    if steps.is_empty() {
        return Ok(());
    }
    // SAFETY: the caller vouches for the words.
    unsafe { queue_batch(stream, steps.iter().map(operation).collect::<Result<_>>()?) }
}

#[inline]
fn operation(step: &WordStep) -> Result<Operation> {
    let wait = match *step {
        WordStep::Set(address) => return Ok(write_batch(&[(address, u32::MAX)])[0]),
        WordStep::Wait(wait) => wait,
    };
    let mut entry = Operation::default();
    (entry.waitValue.address, entry.waitValue.flags) = (wait.address as _, wait.test as u32);
    if wait.is_wide {
        entry.waitValue.operation = sys::CUstreamBatchMemOpType::CU_STREAM_MEM_OP_WAIT_VALUE_64;
        entry.waitValue.anon0.value64 = wait.value;
    } else {
        entry.waitValue.operation = sys::CUstreamBatchMemOpType::CU_STREAM_MEM_OP_WAIT_VALUE_32;
        entry.waitValue.anon0.value = convert::number(wait.value)?;
    }
    Ok(entry)
}
