//! What generated code sees of the layers below: the [`Device`] that makes everything, and conversions to and from C.
//! Nothing below may call it.

pub mod convert;
mod device;
pub mod layout;
mod memory;
mod owned;
mod raw;
mod sharing;

pub use device::{Device, Handle};
pub use owned::{AnyThread, AtHome, OneThread, OneThreadAtATime, Owned, Threads};
pub use sharing::Exporter;

/// Memory with two and three dimensions, and the work on it.
pub mod spatial {
    pub use crate::driver::{ArrayShape, Axis, Endpoint, Extent, RawCopy, Rows, SpatialDriver, Storage};
    pub use crate::kernel::{Surface, Texture};
    pub use crate::shaped::{Array, AsRegion, AsRegionMut, MipmappedArray, PitchedBuffer, Region, RegionMut};
    pub use crate::stream::{copy_region, fill_region, plan_copy, plan_rows};
}
