//! What cuBLAS needs before it multiplies matrices.

use gpubind_support::{Device, Result};

/// cuBLAS reports a device that it has no kernels for by itself.
pub(crate) fn check(_: &Device) -> Result<()> {
    Ok(())
}

/// By default cuBLAS may round the parts of a long sum to the 16 bits of its result, where they can overflow.
///
/// # Safety
///
/// The handle is alive.
pub(crate) unsafe fn keep_sums_wide(handle: usize) -> Result<()> {
    // SAFETY: the caller owes the same.
    unsafe { super::reviewed::forbid_narrow_sums(handle) }
}

pub(crate) const SET_WORKSPACE: &str = "cublasSetWorkspace_v2";
