//! How the loader learns the release.

use std::ffi::{c_int, c_void};

use gpubind_support::loader::{Exports, Release};

/// A real handle would start a device. hipSPARSE only asks that this one is not null.
///
/// # Safety
///
/// `exports` are those of a hipSPARSE.
pub(crate) unsafe fn ask(exports: Exports<'_>) -> Result<Release, String> {
    // SAFETY: the function has this signature in every release.
    let get: unsafe extern "C" fn(*mut [u64; 512], *mut u32) -> c_int =
        unsafe { std::mem::transmute::<*mut c_void, _>(exports("hipsparseGetVersion")?) };
    let mut version = 0;
    // SAFETY: it writes one number.
    match unsafe { get(&mut [0; 512], &mut version) } {
        0 => Ok(Release::new(version / 100_000, version / 100 % 1000)),
        code => Err(format!("hipsparseGetVersion failed with the code {code}")),
    }
}
