//! Memory with two and three dimensions: regions, pitched buffers and arrays. It queues no work.

mod array;
mod pitched;
mod region;
mod seams;

pub use array::{Array, MipmappedArray};
pub use pitched::PitchedBuffer;
pub(crate) use region::Memory;
pub use region::{AsRegion, AsRegionMut, Region, RegionMut};
pub(crate) use seams::in_boxes;

use crate::base::invalid;
use crate::driver::{ArrayShape, Axis, Extent};
