//! Allocating pitched buffers.

use bytemuck::Pod;

use crate::base::invalid;
use crate::driver::Extent;
use crate::memory::with_room;
use crate::shaped::PitchedBuffer;
use crate::{Buffer, Object, Queue, Result, Stream};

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
        let (context, rows) = (self.context(), extent.height * extent.depth);
        // No driver pads a row by more, and some do not check what the padded rows come to.
        Extent::from([extent.width * element + MAX_PADDING, rows]).volume(1)?;
        let _current = context.enter()?;
        let (width, driver) = (extent.width * element, context.driver());
        let (address, pitch) = with_room(context, || match width.max(rows) > crate::base::split::most() {
            true => {
                let pitch = width.next_multiple_of(ROW_ALIGNMENT);
                driver.alloc(pitch * rows).map(|address| (address, pitch))
            }
            false => driver.alloc_pitched(width, rows),
        })?;
        // SAFETY: the memory is new, has this size, and gets out only if its zeroing is queued.
        let mut bytes = unsafe { Buffer::from_raw(context, address as u64, pitch * rows, true)? };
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
