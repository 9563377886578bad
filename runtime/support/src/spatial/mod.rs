//! Memory with two and three dimensions: regions, pitched buffers, arrays, and the textures and surfaces over them.

mod array;
mod copy;
mod driver;
mod fill;
mod host;
mod pitched;
mod region;
mod seams;
mod shape;
mod texture;

pub use array::{Array, MipmappedArray};
pub use copy::{copy_region, plan_copy};
pub use driver::{Endpoint, RawCopy, Rows, SpatialDriver, Storage};
pub use fill::{fill_region, plan_rows};
pub use pitched::PitchedBuffer;
pub use region::{AsRegion, AsRegionMut, Region, RegionMut};
pub use shape::{ArrayShape, Axis, Extent};
pub use texture::{Surface, Texture};

use crate::{Error, ErrorKind};

#[cold]
#[track_caller]
fn invalid(message: impl Into<std::borrow::Cow<'static, str>>) -> Error {
    Error::new(ErrorKind::InvalidValue, message)
}
