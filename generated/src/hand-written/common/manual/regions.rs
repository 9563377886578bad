//! Pitched memory, and copies and fills in two and three dimensions.

use gpubind_support::spatial::{copy_region, fill_region};
use gpubind_support::{Pod, Result, convert};

pub use gpubind_support::spatial::{AsRegion, AsRegionMut, Axis, Extent, PitchedBuffer, Region, RegionMut};

use super::{Capture, Stream};

impl Stream {
    /// Queues a copy of `data`, as it is now, which holds the rows of `destination` one after another.
    #[track_caller]
    pub fn upload_region<T: Pod>(&self, data: &[T], destination: &mut impl AsRegionMut) -> Result<()> {
        let destination = destination.as_region_mut();
        self.0.copy_region(Region::from_slice(data, destination.extent())?, destination)
    }

    /// Queues the writing of `value`, which has the size of an element, to a region of a buffer or an array.
    ///
    /// In a buffer that is one driver call for evenly spaced rows, if the bytes of `value` repeat every 1, or on CUDA 2
    /// or 4. Otherwise the calls grow with the logarithm of the size. An array is filled from the host, 2 MiB a call.
    #[track_caller]
    pub fn fill_region<T: Pod>(&self, destination: &mut impl AsRegionMut, value: T) -> Result<()> {
        self.0.fill_region(destination.as_region_mut(), convert::bytes_of(&value))
    }
}

impl Capture {
    /// Records a [`Stream::copy_region`]. One between two devices, or through the stream's pinned memory, is an error.
    #[track_caller]
    pub fn copy_region(&self, source: &impl AsRegion, destination: &mut impl AsRegionMut) -> Result<()> {
        copy_region(&self.0, source.as_region(), destination.as_region_mut())
    }

    /// Records a [`Stream::fill_region`]. One of an array is `Unsupported`.
    #[track_caller]
    pub fn fill_region<T: Pod>(&self, destination: &mut impl AsRegionMut, value: T) -> Result<()> {
        fill_region(&self.0, destination.as_region_mut(), convert::bytes_of(&value))
    }
}
