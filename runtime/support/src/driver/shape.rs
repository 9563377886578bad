//! Sizes in three dimensions, and the shapes that an array can have.

use std::fmt;

use crate::Result;
use crate::base::invalid;

/// A size in elements. `[width]`, `[width, height]` and `[width, height, depth]` convert to it; what is left out is 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Extent {
    /// The elements in a row.
    pub width: usize,
    /// The rows in a slice.
    pub height: usize,
    /// The slices.
    pub depth: usize,
}

/// One of the three directions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Axis {
    /// Along a row.
    X,
    /// From row to row.
    Y,
    /// From slice to slice, or from layer to layer.
    Z,
}

impl Extent {
    #[inline]
    pub(crate) fn is_empty(self) -> bool {
        <[usize; 3]>::from(self).contains(&0)
    }

    /// The number of elements, if those of `element` bytes, and any row or slice of them, fit in the address space.
    #[inline]
    #[track_caller]
    pub(crate) fn volume(self, element: usize) -> Result<usize> {
        let bytes = <[usize; 3]>::from(self).into_iter().try_fold(element.max(1), |bytes, len| bytes.checked_mul(len));
        match bytes.is_some_and(|bytes| isize::try_from(bytes).is_ok()) {
            true => Ok(self.width * self.height * self.depth),
            false => Err(invalid(format!("{self} elements of {element} bytes do not fit in the address space"))),
        }
    }
}

impl From<[usize; 1]> for Extent {
    #[inline]
    fn from([width]: [usize; 1]) -> Self {
        Self { width, height: 1, depth: 1 }
    }
}

impl From<[usize; 2]> for Extent {
    #[inline]
    fn from([width, height]: [usize; 2]) -> Self {
        Self { width, height, depth: 1 }
    }
}

impl From<[usize; 3]> for Extent {
    #[inline]
    fn from([width, height, depth]: [usize; 3]) -> Self {
        Self { width, height, depth }
    }
}

impl From<Extent> for [usize; 3] {
    #[inline]
    fn from(extent: Extent) -> Self {
        [extent.width, extent.height, extent.depth]
    }
}

impl fmt::Display for Extent {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} x {} x {}", self.width, self.height, self.depth)
    }
}

/// The kind and the size of an array. No size may be 0.
///
/// To copies, layers and faces are slices. A cube's faces are in the order +x, -x, +y, -y, +z, -z.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant says what its numbers are")]
pub enum ArrayShape {
    /// A row of `width` elements.
    D1 { width: usize },
    /// `height` rows.
    D2 { width: usize, height: usize },
    /// `depth` slices, between which a texture can filter.
    D3 { width: usize, height: usize, depth: usize },
    /// `layers` separate rows. HIP can copy more than one from 6.0.
    Layered1D { width: usize, layers: usize },
    /// `layers` separate images.
    Layered2D { width: usize, height: usize, layers: usize },
    /// Six faces of `size` by `size` elements. HIP refuses it.
    Cubemap { size: usize },
    /// `cubes` separate cubemaps. HIP refuses it.
    LayeredCubemap { size: usize, cubes: usize },
}

impl ArrayShape {
    /// The size that copies see.
    #[inline]
    pub fn extent(self) -> Extent {
        let [width, height, depth] = self.dimensions();
        match self {
            Self::D1 { .. } => [width].into(),
            Self::D2 { .. } => [width, height].into(),
            Self::Layered1D { .. } => [width, 1, depth].into(),
            _ => [width, height, depth].into(),
        }
    }

    /// How many mipmap levels it takes to halve it down to one element.
    #[inline]
    pub fn max_levels(self) -> u32 {
        let Extent { width, height, depth } = self.extent();
        let longest = width.max(height).max(if matches!(self, Self::D3 { .. }) { depth } else { 1 });
        usize::BITS - longest.leading_zeros()
    }

    /// The shape of a mipmap level. Layers and faces keep their number.
    #[inline]
    pub fn level(self, level: u32) -> Self {
        let halve = |len: usize| len.checked_shr(level).unwrap_or(0).max(1);
        match self {
            Self::D1 { width } => Self::D1 { width: halve(width) },
            Self::D2 { width, height } => Self::D2 { width: halve(width), height: halve(height) },
            Self::D3 { width, height, depth } => {
                Self::D3 { width: halve(width), height: halve(height), depth: halve(depth) }
            }
            Self::Layered1D { width, layers } => Self::Layered1D { width: halve(width), layers },
            Self::Layered2D { width, height, layers } => {
                Self::Layered2D { width: halve(width), height: halve(height), layers }
            }
            Self::Cubemap { size } => Self::Cubemap { size: halve(size) },
            Self::LayeredCubemap { size, cubes } => Self::LayeredCubemap { size: halve(size), cubes },
        }
    }

    /// The width, height and depth as drivers take them, with 0 for what the shape lacks, if an array can have them.
    #[inline]
    #[doc(hidden)]
    #[track_caller]
    pub fn checked_dimensions(self, element: usize) -> Result<[usize; 3]> {
        // Some drivers keep only 32 bits of each.
        if !<[usize; 3]>::from(self.extent()).iter().all(|len| (1..=i32::MAX as usize).contains(len)) {
            return Err(invalid(format!("each size of an array must be from 1 to {}, unlike {self:?}", i32::MAX)));
        }
        self.extent().volume(element)?;
        Ok(self.dimensions())
    }

    #[inline]
    fn dimensions(self) -> [usize; 3] {
        match self {
            Self::D1 { width } => [width, 0, 0],
            Self::D2 { width, height } => [width, height, 0],
            Self::D3 { width, height, depth } => [width, height, depth],
            Self::Layered1D { width, layers } => [width, 0, layers],
            Self::Layered2D { width, height, layers } => [width, height, layers],
            Self::Cubemap { size } => [size, size, 6],
            Self::LayeredCubemap { size, cubes } => [size, size, cubes.saturating_mul(6)],
        }
    }
}
