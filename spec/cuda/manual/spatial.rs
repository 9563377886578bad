//! CUDA's side of pitched memory, arrays and textures.

use gpubind_support::spatial::{Endpoint, RawCopy, Rows, SpatialDriver, Storage};
use gpubind_support::{Result, Word};

use super::driver::Vendor;
use super::reviewed;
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
unsafe impl SpatialDriver for Vendor {
    unsafe fn copy_box(&self, stream: usize, copy: &RawCopy) -> Result<()> {
        if !copy.peers {
            return reviewed::raw_copy_box(stream, &copy_parameters(copy));
        }
        let mut raw = described!(copy as sys::CUDA_MEMCPY3D_PEER);
        (raw.srcContext, raw.dstContext) = (copy.from.device.context as _, copy.to.device.context as _);
        reviewed::raw_copy_peer_box(stream, &raw)
    }

    unsafe fn fill_rows(&self, stream: usize, rows: &Rows) -> Result<bool> {
        let Rows { address, pitch, word, width, height } = *rows;
        match word {
            Word::U8(word) => reviewed::raw_fill_rows_u8(stream, address, pitch, word, width, height)?,
            Word::U16(word) => reviewed::raw_fill_rows_u16(stream, address, pitch, word, width, height)?,
            Word::U32(word) => reviewed::raw_fill_rows_u32(stream, address, pitch, word, width, height)?,
        }
        Ok(true)
    }

    /// A level belongs to its array.
    unsafe fn level_release(&self, _: usize) -> Result<()> {
        Ok(())
    }
}
