//! What cuSPARSE needs, where the family's libraries differ.

use gpubind_support::{Error, ErrorKind, Result};

use super::reviewed as c;

pub(crate) const MOST_LINES: usize = 1 << 30;

/// Its factorisations need 12 bytes for each row, and tell that in an `int`.
pub(crate) const FACTORED_ROWS: usize = 1 << 27;

/// A solve with one row and 257 columns or more puts numbers of its own into the first ones.
pub(crate) const COLUMNS_OF_ONE_ROW: usize = 32;

pub(crate) const COMPLEX_IC0_WORKS: bool = true;

pub(crate) const SPMV_SPLITS_ROWS_OVER: Option<usize> = None;

pub(crate) const SPMV_ANALYSIS_WAITS: bool = false;

pub(crate) fn require_release() -> Result<()> {
    Ok(())
}

/// Requires that the result of a product with a dense operand can start at the address `at`.
#[inline]
pub(crate) fn require_result(name: &str, at: usize) -> Result<()> {
    if at.is_multiple_of(16) || !super::RESULTS_MUST_BE_ALIGNED.applies() {
        return Ok(());
    }
    let message = format!("cuSPARSE before 12.5 needs `{name}` to start at a multiple of 16 bytes");
    Err(Error::new(ErrorKind::Unsupported, message))
}

/// Its analysis of a triangle has a copy of the values, which this renews.
///
/// # Safety
///
/// As for `Sparse::set_up`.
pub(crate) unsafe fn update_spsv(raw: usize, analysis: usize, values: usize) -> Result<()> {
    // SAFETY: the caller owes the same.
    unsafe { c::spsv_update(raw, analysis, values) }
}

/// # Safety
///
/// Likewise.
pub(crate) unsafe fn update_spsm(raw: usize, analysis: usize, values: usize) -> Result<()> {
    // SAFETY: the caller owes the same.
    unsafe { c::spsm_update(raw, analysis, values) }
}
