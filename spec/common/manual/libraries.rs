//! Libraries of kernels.

use std::path::Path;

use gpubind_support::{Image, Result};

use super::{Device, KernelLibrary};

impl Device {
    /// Loads the code object that a file holds now, as a library.
    ///
    /// # Safety
    ///
    /// The file's contents must be fit for [`load_library`](Self::load_library).
    #[track_caller]
    pub unsafe fn load_library_file(&self, path: impl AsRef<Path>) -> Result<KernelLibrary> {
        // SAFETY: the caller owes the same.
        unsafe { self.load_library(&Image::read(path.as_ref())?) }
    }
}
