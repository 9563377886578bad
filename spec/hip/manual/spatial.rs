//! HIP's side of pitched memory, arrays and textures.

use std::ffi::c_int;
use std::ptr::null_mut;

use gpubind_support::spatial::{Endpoint, RawCopy, Rows, SpatialDriver, Storage};
use gpubind_support::{DriverCalls, Result, Word};

use super::arrays::element_size;
use super::driver::Vendor;
use super::sys::{self, hipChannelFormatKind};
use super::{ArrayFormat, Device, reviewed};

#[inline]
fn is_array(side: &Endpoint) -> bool {
    side.storage == Storage::Array
}

/// One side of a copy. HIP counts the columns of an array in elements.
#[inline]
fn located(side: &Endpoint, element: usize) -> (sys::hipArray_t, sys::hipPos, sys::hipPitchedPtr) {
    let [x, y, z] = side.origin;
    if is_array(side) {
        return (side.address as _, sys::hipPos { x: x / element, y, z }, sys::hipPitchedPtr::default());
    }
    let (pitch, ysize) = (side.pitch, side.rows);
    // With a width, HIP guesses the shape of the allocation and refuses copies that are in bounds.
    (null_mut(), sys::hipPos { x, y, z }, sys::hipPitchedPtr { ptr: side.address as _, pitch, xsize: 0, ysize })
}

/// A copy as HIP takes it.
#[inline]
pub(crate) fn copy_parameters(copy: &RawCopy) -> sys::hipMemcpy3DParms {
    let (RawCopy { from, to, element, .. }, [bytes, height, depth]) = (copy, copy.size);
    let width = if is_array(from) || is_array(to) { bytes / element } else { bytes };
    // Between two arrays the kind decides nothing else.
    let kind = match is_array(from) && is_array(to) && super::ARRAY_NODES_COPY_ON_THE_HOST.applies() {
        true => sys::hipMemcpyKind::hipMemcpyHostToDevice,
        false => sys::hipMemcpyKind::hipMemcpyDefault,
    };
    let extent = sys::hipExtent { width, height, depth };
    let mut raw = sys::hipMemcpy3DParms { extent, kind, ..Default::default() };
    (raw.srcArray, raw.srcPos, raw.srcPtr) = located(from, *element);
    (raw.dstArray, raw.dstPos, raw.dstPtr) = located(to, *element);
    raw
}

#[expect(unsafe_op_in_unsafe_fn, reason = "each unsafe method hands its own contract to the C function")]
// SAFETY: each method makes the HIP call that does what the trait asks, and a capture records those that queue work.
unsafe impl SpatialDriver for Vendor {
    unsafe fn copy_box(&self, stream: usize, copy: &RawCopy) -> Result<()> {
        let raw = copy_parameters(copy);
        // An address tells its device, but an array does not.
        if !(copy.peers && (is_array(&copy.from) || is_array(&copy.to))) {
            return reviewed::raw_copy_box(stream, &raw);
        }
        let mut peer = sys::hipMemcpy3DPeerParms {
            srcArray: raw.srcArray,
            srcPos: raw.srcPos,
            srcPtr: raw.srcPtr,
            srcDevice: copy.from.device.id,
            dstArray: raw.dstArray,
            dstPos: raw.dstPos,
            dstPtr: raw.dstPtr,
            dstDevice: copy.to.device.id,
            extent: raw.extent,
        };
        reviewed::raw_copy_peer_box(stream, &mut peer)
    }

    unsafe fn fill_rows(&self, stream: usize, rows: &Rows) -> Result<bool> {
        let Rows { address, pitch, word: Word::U8(byte), width, height } = *rows else { return Ok(false) };
        if super::CAPTURED_ROWS_FAIL.applies() && super::graph_editor::is_captured(stream)? {
            return Ok(false);
        }
        reviewed::raw_fill_rows(stream, address, pitch, byte.into(), width, height).map(|()| true)
    }

    /// Each request for a level makes a new array, which holds on to the memory.
    unsafe fn level_release(&self, level: usize) -> Result<()> {
        self.array_destroy(level)
    }
}

impl Device {
    /// The most elements that a [`linear_texture`](Self::linear_texture) of this format can have.
    ///
    /// It needs HIP 7.0: what 6.4 declares under this function's name is something else.
    #[inline]
    #[track_caller]
    pub fn max_linear_texture_width(&self, format: ArrayFormat, channels: u32) -> Result<usize> {
        let bits = (element_size(format, channels)? * 8) as c_int / channels as c_int;
        let [x, y, z, w] = [0, 1, 2, 3].map(|channel| if channel < channels { bits } else { 0 });
        let f = match format {
            ArrayFormat::U8 | ArrayFormat::U16 | ArrayFormat::U32 => hipChannelFormatKind::hipChannelFormatKindUnsigned,
            ArrayFormat::I8 | ArrayFormat::I16 | ArrayFormat::I32 => hipChannelFormatKind::hipChannelFormatKindSigned,
            ArrayFormat::F16 | ArrayFormat::F32 => hipChannelFormatKind::hipChannelFormatKindFloat,
        };
        let (element, mut width) = (sys::hipChannelFormatDesc { x, y, z, w, f }, 0);
        let _current = self.0.enter()?;
        // SAFETY: it reads the descriptor, and writes one size.
        unsafe { sys::hipDeviceGetTexture1DLinearMaxWidth(&mut width, &element, self.as_raw())? };
        Ok(width)
    }
}
