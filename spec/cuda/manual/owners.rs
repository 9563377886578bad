//! The C handles that the driver names when it is asked what an object belongs to.

use gpubind_support::Result;

use super::{GreenContext, Stream, Surface, sys};

impl Stream {
    /// The context that it was created in.
    #[inline]
    #[track_caller]
    pub fn raw_context(&self) -> Result<sys::CUcontext> {
        Ok(self.context_address()? as _)
    }

    /// The green context that it was created in, or null.
    #[inline]
    #[track_caller]
    pub fn raw_green_context(&self) -> Result<sys::CUgreenCtx> {
        Ok(self.green_context_address()? as _)
    }
}

impl GreenContext {
    /// A context that stands for it in raw calls, and lasts as long as it does.
    #[inline]
    #[track_caller]
    pub fn raw_context(&self) -> Result<sys::CUcontext> {
        Ok(self.context_address()? as _)
    }
}

impl Surface {
    /// Asks the driver for the handle of its array, which is that array's [`as_raw`](super::Array::as_raw).
    #[inline]
    #[track_caller]
    pub fn raw_array(&self) -> Result<sys::CUarray> {
        Ok(self.array_address()? as _)
    }
}
