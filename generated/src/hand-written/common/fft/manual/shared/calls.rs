//! What a library of Fourier transforms must do.

use gpubind_support::{Destructor, Result};

use super::{Direction, Transform};

/// A vendor's plans.
///
/// Callers of the `unsafe` methods owe a live plan that no other thread is using, its device current, and memory of
/// the plan's types and sizes that stays alive and ordered until the work has ended. The input may be written too.
pub(crate) trait Calls: Sync {
    fn create(&self, shape: &mut [i64], transform: Transform, batch: usize) -> Result<(usize, Destructor)>;
    unsafe fn set_stream(&self, plan: usize, stream: usize) -> Result<()>;
    unsafe fn run(&self, plan: usize, transform: Transform, ends: [usize; 2], direction: Direction) -> Result<()>;
}
