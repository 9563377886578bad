//! Libraries that another library has loaded for its own use.

use std::ffi::c_void;
use std::path::PathBuf;
use std::ptr::NonNull;

/// The address of `symbol` in the library that the process has already loaded as `file_name`. It loads nothing.
///
/// The library then stays loaded for the rest of the process.
#[inline]
pub fn resident_symbol(file_name: &str, symbol: &str) -> Option<NonNull<c_void>> {
    let library = std::mem::ManuallyDrop::new(resident(file_name)?);
    // SAFETY: any symbol's address is a valid raw pointer.
    NonNull::new(unsafe { library.get::<*mut c_void>(symbol) }.ok()?.as_raw_ptr())
}

/// Where the system found the library that the process has already loaded as `file_name`, which then stays loaded.
#[inline]
pub fn resident_path(file_name: &str) -> Option<PathBuf> {
    // SAFETY: the handle is open, and is never closed.
    unsafe { super::file::path_of(resident(file_name)?.into_raw()) }
}

#[inline]
#[cfg(unix)]
fn resident(file_name: &str) -> Option<libloading::os::unix::Library> {
    use libloading::os::unix::{Library, RTLD_LAZY};

    const RTLD_NOLOAD: std::ffi::c_int = if cfg!(target_os = "linux") { 0x4 } else { 0x10 };
    // SAFETY: with this flag no file is mapped, so no initialiser runs.
    unsafe { Library::open(Some(file_name), RTLD_LAZY | RTLD_NOLOAD) }.ok()
}

#[inline]
#[cfg(windows)]
fn resident(file_name: &str) -> Option<libloading::os::windows::Library> {
    libloading::os::windows::Library::open_already_loaded(file_name).ok()
}
