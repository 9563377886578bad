//! What rocSPARSE needs, where the family's libraries differ.

use gpubind_support::{Error, ErrorKind, Result};

/// Most routines start up to 64 threads for each line, and some count those in an `int`. From 2^32 threads on HIP refuses the
/// launch, which rocSPARSE does not notice.
pub(crate) const MOST_LINES: usize = (1 << 25) - 1;

pub(crate) const FACTORED_ROWS: usize = MOST_LINES;

/// Its `Ic0` conjugates the wrong one of two rows, so that a complex factor is not that of the matrix.
pub(crate) const COMPLEX_IC0_WORKS: bool = false;

/// Several blocks share a row with more entries. They add `(beta - 1) * y` to `y`, which keeps a NaN, and loses the sum in the
/// rounding of a large `y`.
pub(crate) const SPMV_SPLITS_ROWS_OVER: Option<usize> = Some(3072);

pub(crate) const COLUMNS_OF_ONE_ROW: usize = super::family::operands::COLUMNS_AT_ONCE;

/// It shares out the rows on the host.
pub(crate) const SPMV_ANALYSIS_WAITS: bool = true;

pub(crate) fn require_release() -> Result<()> {
    let message = "hipSPARSE before 3.1 ignores the order of a dense matrix; use ROCm 6.2 or later";
    if super::SOLVES_IGNORE_THE_ORDER.applies() { Err(Error::new(ErrorKind::Unsupported, message)) } else { Ok(()) }
}

#[inline]
pub(crate) fn require_result(_name: &str, _at: usize) -> Result<()> {
    Ok(())
}

/// Its solves read the values of the matrix itself, so an analysis is never out of date.
pub(crate) unsafe fn update_spsv(_raw: usize, _analysis: usize, _values: usize) -> Result<()> {
    Ok(())
}

pub(crate) use update_spsv as update_spsm;
