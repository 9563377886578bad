//! How the loader learns the release, which `cublasGetVersion` tells only to a handle.

use std::ffi::{c_int, c_void};

use gpubind_support::loader::{Exports, Release};

/// # Safety
///
/// `exports` are those of a cuBLAS.
pub(crate) unsafe fn ask(exports: Exports<'_>) -> Result<Release, String> {
    type GetProperty = unsafe extern "C" fn(c_int, *mut u32) -> c_int;
    // SAFETY: the function has this signature in every release.
    let get = unsafe { std::mem::transmute::<*mut c_void, GetProperty>(exports("cublasGetProperty")?) };
    let property = |which| {
        let mut value = 0;
        // SAFETY: it writes one number.
        match unsafe { get(which, &mut value) } {
            0 => Ok(value),
            status => Err(format!("cublasGetProperty failed with code {status}")),
        }
    };
    Ok(Release::new(property(0)?, property(1)?))
}
