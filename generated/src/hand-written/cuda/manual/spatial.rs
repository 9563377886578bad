//! CUDA's side of pitched memory, arrays and textures.

use gpubind_support::spatial::{Endpoint, RawCopy, Rows, SpatialDriver, Storage};
use gpubind_support::{Result, Word};

use super::driver::Cuda;
use super::sys::{self, CUmemorytype};

/// The tag of one side, and its host address, device address and array, of which two are null.
#[inline]
fn located(side: &Endpoint) -> (CUmemorytype, *mut std::ffi::c_void, sys::CUdeviceptr, sys::CUarray) {
    let (tag, [host, device, array]) = match side.storage {
        Storage::Host => (CUmemorytype::CU_MEMORYTYPE_HOST, [side.address, 0, 0]),
        Storage::Device => (CUmemorytype::CU_MEMORYTYPE_DEVICE, [0, side.address, 0]),
        Storage::Managed => (CUmemorytype::CU_MEMORYTYPE_UNIFIED, [0, side.address, 0]),
        Storage::Array => (CUmemorytype::CU_MEMORYTYPE_ARRAY, [0, 0, side.address]),
    };
    (tag, host as _, device as _, array as _)
}

/// Describes a copy in either of the two structs that have these fields.
macro_rules! described {
    ($copy:ident as $parameters:ty) => {{
        let (mut raw, RawCopy { from, to, size, .. }) = (<$parameters>::default(), $copy);
        let host;
        (raw.srcMemoryType, host, raw.srcDevice, raw.srcArray) = located(from);
        raw.srcHost = host;
        ([raw.srcXInBytes, raw.srcY, raw.srcZ], raw.srcPitch, raw.srcHeight) = (from.origin, from.pitch, from.rows);
        (raw.dstMemoryType, raw.dstHost, raw.dstDevice, raw.dstArray) = located(to);
        ([raw.dstXInBytes, raw.dstY, raw.dstZ], raw.dstPitch, raw.dstHeight) = (to.origin, to.pitch, to.rows);
        [raw.WidthInBytes, raw.Height, raw.Depth] = *size;
        raw
    }};
}

/// A copy that is not between peers, as CUDA takes it.
#[inline]
pub(crate) fn copy_parameters(copy: &RawCopy) -> sys::CUDA_MEMCPY3D {
    described!(copy as sys::CUDA_MEMCPY3D)
}

#[expect(unsafe_op_in_unsafe_fn, reason = "each unsafe method hands its own contract to the C function")]
// SAFETY: each method makes the CUDA call that does what the trait asks.
unsafe impl SpatialDriver for Cuda {
    unsafe fn copy_box(&self, stream: usize, copy: &RawCopy) -> Result<()> {
        if !copy.peers {
            return sys::cuMemcpy3DAsync_v2(&copy_parameters(copy), stream as _);
        }
        let mut raw = described!(copy as sys::CUDA_MEMCPY3D_PEER);
        (raw.srcContext, raw.dstContext) = (copy.from.device.context as _, copy.to.device.context as _);
        sys::cuMemcpy3DPeerAsync(&raw, stream as _)
    }

    unsafe fn fill_rows(&self, stream: usize, rows: &Rows) -> Result<bool> {
        let Rows { address, pitch, word, width, height } = *rows;
        match word {
            Word::U8(word) => sys::cuMemsetD2D8Async(address as _, pitch, word, width, height, stream as _)?,
            Word::U16(word) => sys::cuMemsetD2D16Async(address as _, pitch, word, width, height, stream as _)?,
            Word::U32(word) => sys::cuMemsetD2D32Async(address as _, pitch, word, width, height, stream as _)?,
        }
        Ok(true)
    }

    unsafe fn array_destroy(&self, array: usize) -> Result<()> {
        sys::cuArrayDestroy(array as _)
    }

    /// A level belongs to its array.
    unsafe fn level_release(&self, _: usize) -> Result<()> {
        Ok(())
    }

    unsafe fn mipmapped_destroy(&self, array: usize) -> Result<()> {
        sys::cuMipmappedArrayDestroy(array as _)
    }

    unsafe fn texture_destroy(&self, texture: usize) -> Result<()> {
        sys::cuTexObjectDestroy(texture as _)
    }

    unsafe fn surface_destroy(&self, surface: usize) -> Result<()> {
        sys::cuSurfObjectDestroy(surface as _)
    }
}
