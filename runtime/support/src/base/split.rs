//! Cutting work into calls that stay clear of 32-bit arithmetic in drivers and libraries.

#[cfg(feature = "observe")]
use std::sync::atomic::{AtomicUsize, Ordering};

/// Half of what an `int` counts, since kernels round their indices up to whole tiles and step past the end.
const MOST: usize = 1 << 30;

#[cfg(feature = "observe")]
static CHOSEN: AtomicUsize = AtomicUsize::new(MOST);

/// The most elements, or for a region bytes, from the first to the last that one call is given. It is even.
#[inline]
pub fn most() -> usize {
    #[cfg(feature = "observe")]
    return CHOSEN.load(Ordering::Relaxed);
    #[cfg(not(feature = "observe"))]
    MOST
}

/// Runs `work` with another [`most`] in the whole process, so that tests reach every cut with little memory.
#[cfg(feature = "observe")]
pub fn with_most<R>(most: usize, work: impl FnOnce() -> R) -> R {
    assert!(most >= 16 && most.is_multiple_of(2));
    CHOSEN.store(most, Ordering::Relaxed);
    let outcome = work();
    CHOSEN.store(MOST, Ordering::Relaxed);
    outcome
}

/// How many things of length `one`, that start `stride` apart, one call can span. It is at least 1.
#[inline]
pub fn fitting(one: usize, stride: usize) -> usize {
    most().saturating_sub(one) / stride.max(1) + 1
}

/// The starts and lengths of the pieces of `len`, of which all but the last have `step`.
#[inline]
pub fn cuts(len: usize, step: usize) -> impl Iterator<Item = (usize, usize)> + Clone {
    (0..len).step_by(step.max(1)).map(move |start| (start, step.max(1).min(len - start)))
}
