//! Feeding the driver's linker, and taking its result.

use std::path::Path;

use gpubind_support::{self as support, Image, Result};

use super::{Linker, LinkerInput};

impl Linker {
    /// Adds a copy of `data` as an input.
    ///
    /// # Safety
    ///
    /// `data` must be a whole, undamaged output of the vendor's compiler, of that `kind`: the offsets in it are trusted.
    #[inline]
    #[track_caller]
    pub unsafe fn add_data(&mut self, kind: LinkerInput, data: &[u8]) -> Result<()> {
        let (image, name) = (Image::new(data)?, self.0.name_input());
        let size = image.size() + usize::from(kind == LinkerInput::Ptx);
        // SAFETY: the image has a NUL after its `size`, and the caller vouches for what it holds.
        support::Linker::apart(|| unsafe { self.add_image(kind, image.address(), size, &name) })
            .map_err(|error| self.0.log().explain(error))
    }

    /// Adds what a file holds now as an input.
    ///
    /// # Safety
    ///
    /// The file's contents must be fit for [`add_data`](Self::add_data).
    #[track_caller]
    pub unsafe fn add_file(&mut self, kind: LinkerInput, path: impl AsRef<Path>) -> Result<()> {
        // SAFETY: the caller owes the same.
        unsafe { self.add_data(kind, &Image::read(path.as_ref())?) }
    }

    /// Links the inputs into an image for [`Device::load_module`](super::Device::load_module).
    #[inline]
    #[track_caller]
    pub fn link(mut self) -> Result<Vec<u8>> {
        let (address, size) =
            support::Linker::apart(|| self.complete()).map_err(|error| self.0.log().explain(error))?;
        if address == 0 {
            return Ok(Vec::new());
        }
        // SAFETY: the driver keeps these bytes until the linker is destroyed, which happens after the copy.
        Ok(unsafe { std::slice::from_raw_parts(address as *const u8, size) }.to_vec())
    }
}
