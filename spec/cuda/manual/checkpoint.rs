//! Locking a process, so that it can be checkpointed.

use std::time::Duration;

use gpubind_support::{Result, convert};

use super::reviewed::lock_within;

/// Waits for the work of the process `pid`, and makes its calls to the driver block until
/// [`unlock_process`](super::unlock_process).
///
/// It gives up after any `timeout`, which is rounded up to milliseconds, and must be at most `u32::MAX` of them.
#[inline]
#[track_caller]
pub fn lock_process(pid: u32, timeout: Option<Duration>) -> Result<()> {
    // The driver takes 0 for no limit.
    let milliseconds = timeout.map_or(0, |timeout| timeout.as_nanos().div_ceil(1_000_000).max(1));
    lock_within(pid, convert::number(milliseconds)?)
}
