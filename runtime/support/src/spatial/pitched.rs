//! Device memory whose rows the driver aligns.

use std::fmt;
use std::marker::PhantomData;

use bytemuck::Pod;

use super::region::Memory;
use super::{AsRegion, AsRegionMut, Extent, Region, RegionMut, invalid};
use crate::{Arg, Buffer, Handle, KernelArg, Queue, Result, Stream};

/// A grid of `T` in a device's own memory, whose rows are padded so that each starts where the device likes.
///
/// It is ordered and dropped like a [`Buffer`]. A kernel gets `&PitchedBuffer` or `&mut PitchedBuffer` as the address
/// of the first element, and finds a row `(z * height + y) * pitch` bytes from there.
pub struct PitchedBuffer<T> {
    bytes: Buffer<u8>,
    extent: Extent,
    pitch: usize,
    marker: PhantomData<T>,
}

impl Stream {
    /// Allocates a pitched buffer, and queues the zeroing of its elements and its padding.
    #[track_caller]
    pub fn pitched_zeros<T: Pod>(&self, extent: Extent) -> Result<PitchedBuffer<T>> {
        let (bytes, pitch) = self.zeroed_rows(extent, size_of::<T>(), align_of::<T>())?;
        Ok(PitchedBuffer { bytes, extent, pitch, marker: PhantomData })
    }

    #[inline]
    #[track_caller]
    fn zeroed_rows(&self, extent: Extent, element: usize, align: usize) -> Result<(Buffer<u8>, usize)> {
        if element == 0 {
            return Err(invalid("the elements of a pitched buffer must have a size"));
        }
        if extent.volume(element)? == 0 {
            return Ok((self.zeros(0)?, extent.width * element));
        }
        let (device, rows) = (self.device(), extent.height * extent.depth);
        // No driver pads a row by more, and some do not check what the padded rows come to.
        Extent::from([extent.width * element + MAX_PADDING, rows]).volume(1)?;
        let _current = device.enter()?;
        let (width, driver) = (extent.width * element, device.driver());
        let (address, pitch) = device.with_room(|| match width.max(rows) > crate::split::most() {
            true => {
                let pitch = width.next_multiple_of(ROW_ALIGNMENT);
                driver.alloc(pitch * rows).map(|address| (address, pitch))
            }
            false => driver.alloc_pitched(width, rows),
        })?;
        // SAFETY: the memory is new, has this size, and gets out only if its zeroing is queued.
        let mut bytes = unsafe { device.buffer_from_raw(address as u64, pitch * rows, true)? };
        if !(address | pitch).is_multiple_of(align) {
            return Err(invalid(format!("the driver does not align rows to {align} bytes")));
        }
        self.fill(bytes.view_mut(), 0)?;
        Ok((bytes, pitch))
    }
}

const MAX_PADDING: usize = 4096;
/// It suits every device, and serves the sizes that drivers do not pad.
const ROW_ALIGNMENT: usize = 512;

impl<T: Pod> PitchedBuffer<T> {
    /// Its size, without the padding.
    pub fn extent(&self) -> Extent {
        self.extent
    }

    /// The bytes from one row to the next.
    pub fn pitch(&self) -> usize {
        self.pitch
    }

    /// All its bytes, with the padding.
    pub fn as_bytes(&self) -> &Buffer<u8> {
        &self.bytes
    }

    /// All its elements, to read.
    pub fn region(&self) -> Region<'_> {
        let memory = Memory::Linear(self.bytes.view().span());
        Region { pitch: self.pitch, ..Region::dense(memory, size_of::<T>(), self.extent) }
    }

    /// All its elements, to write.
    pub fn region_mut(&mut self) -> RegionMut<'_> {
        RegionMut::lent(self.region())
    }

    /// Drops it, and reports what a drop cannot; see [`Buffer::close`].
    #[track_caller]
    pub fn close(self) -> Result<()> {
        self.bytes.close()
    }

    fn pointer(&self, write: bool) -> Arg<'_> {
        let span = self.bytes.view().span();
        Arg::handle::<*mut T>(span.address() as u64, [Some(span.addressed(write)), None])
    }
}

impl<T: Pod> AsRegion for PitchedBuffer<T> {
    fn as_region(&self) -> Region<'_> {
        self.region()
    }
}

impl<T: Pod> AsRegionMut for PitchedBuffer<T> {
    fn as_region_mut(&mut self) -> RegionMut<'_> {
        self.region_mut()
    }
}

// SAFETY: it borrows the memory, which it only reads.
unsafe impl<T: Pod> KernelArg for &PitchedBuffer<T> {
    fn arg(&self) -> Arg<'_> {
        self.pointer(false)
    }
}

// SAFETY: it borrows the memory mutably.
unsafe impl<T: Pod> KernelArg for &mut PitchedBuffer<T> {
    fn arg(&self) -> Arg<'_> {
        self.pointer(true)
    }
}

impl<T: Pod> fmt::Debug for PitchedBuffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let element = std::any::type_name::<T>();
        write!(f, "PitchedBuffer({} of {element}, {} bytes a row, in {:?})", self.extent, self.pitch, self.bytes)
    }
}
