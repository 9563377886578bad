//! Allocating pitched buffers.

use bytemuck::Pod;

use crate::base::invalid;
use crate::driver::Extent;
use crate::memory::MAX_ALIGN;
use crate::shaped::PitchedBuffer;
use crate::{Buffer, Result, Stream};

impl Stream {
    /// Allocates a pitched buffer, and queues the zeroing of its elements and its padding.
    #[track_caller]
    pub fn pitched_zeros<T: Pod>(&self, extent: Extent) -> Result<PitchedBuffer<T>> {
        let (bytes, pitch) = self.zeroed_rows(extent, size_of::<T>(), align_of::<T>())?;
        Ok(PitchedBuffer::new(bytes, extent, pitch))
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
        let rows = extent.height * extent.depth;
        Extent::from([extent.width * element + ROW_ALIGNMENT, rows]).volume(1)?;
        if align > MAX_ALIGN {
            return Err(invalid(format!("the driver does not align rows to {align} bytes")));
        }
        let pitch = (extent.width * element).next_multiple_of(ROW_ALIGNMENT);
        Ok((self.zeros(pitch * rows)?, pitch))
    }
}

/// It suits the textures of every device.
const ROW_ALIGNMENT: usize = 512;
