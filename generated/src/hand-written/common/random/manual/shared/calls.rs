//! What a library of random numbers must do.

use gpubind_support::attached::Precision;
use gpubind_support::{Destructor, Result};

use super::Algorithm;

/// Its parameters are widened, which loses nothing.
#[derive(Clone, Copy)]
pub(crate) enum Distribution {
    Uniform,
    Normal { mean: f64, deviation: f64 },
    LogNormal { mean: f64, deviation: f64 },
}

/// A vendor's generators.
///
/// Callers of the `unsafe` methods owe a live handle that no other thread is using, its device current, and `len`
/// elements `at` an address that stay alive and ordered until the work has ended.
pub(crate) trait Calls: Sync {
    fn create(&self, algorithm: Algorithm) -> Result<(usize, Destructor)>;
    unsafe fn start(&self, handle: usize, stream: usize, seed: u64) -> Result<()>;
    unsafe fn fill(&self, handle: usize, precision: Precision, at: usize, len: usize, from: Distribution)
    -> Result<()>;
}
