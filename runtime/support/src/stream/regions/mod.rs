//! Copies and fills of regions.

mod copy;
mod fill;
mod host;
mod pitched;

pub use copy::{copy_region, plan_copy};
pub use fill::{fill_region, plan_rows};

use crate::base::invalid;
use crate::driver::{ArrayShape, Endpoint, Extent, RawCopy, Rows, Storage};
use crate::shaped::{Memory, Region, RegionMut, in_boxes};
