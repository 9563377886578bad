//! Regions of virtual memory, for drivers that take only a box within one mapping.

use super::region::Memory;
use super::{Axis, Region};
use crate::{Error, ErrorKind, Flaws, Result};

impl Region<'_> {
    /// Whether the driver needs the address of its first byte, and takes it only if it lies in one mapping.
    #[inline]
    pub(super) fn minds_mappings(&self) -> bool {
        self.in_first_mapping().is_some()
    }

    /// Whether it lies in several mappings, and the driver minds that.
    #[inline]
    pub(crate) fn crosses_mappings(&self) -> bool {
        matches!(self.memory, Memory::Linear(whole) if self.hull(whole).crosses_mappings(Flaws::REGIONS_END_AT_MAPPINGS))
    }

    /// The bytes from its first to its last, or to the end of the mapping where it starts.
    #[inline]
    fn in_first_mapping(&self) -> Option<usize> {
        let Memory::Linear(whole) = self.memory else { return None };
        self.hull(whole).in_first_mapping(Flaws::REGIONS_END_AT_MAPPINGS)
    }

    /// How many of its columns, rows or slices lie in the mapping where it starts, if that matters.
    #[inline]
    fn steps_in_mapping(&self, axis: Axis) -> Result<Option<usize>> {
        let (Memory::Linear(whole), Some(bytes)) = (self.memory, self.in_first_mapping()) else { return Ok(None) };
        let first = self.split_at(axis, 1)?.0.hull(whole).bytes;
        let stride = [self.element, self.pitch, self.pitch * self.rows][axis as usize];
        Ok(Some(bytes.checked_sub(first).map_or(0, |spare| spare / stride + 1)))
    }
}

/// Gives `call` matching boxes that together are `regions`, and that each lie in one mapping. None is empty.
///
/// The regions have one extent. An element that lies in two mappings is an error, before any call.
#[inline]
pub(super) fn in_boxes<'a, const N: usize>(
    regions: [Region<'a>; N],
    mut call: impl FnMut([Region<'a>; N]) -> Result<()>,
) -> Result<()> {
    if regions[0].extent.is_empty() {
        return Ok(());
    }
    if !regions.iter().any(Region::minds_mappings) {
        return call(regions);
    }
    let has_array = regions.iter().any(|region| matches!(region.memory, Memory::Array(_)));
    let mut boxes = Vec::new();
    cut(if has_array { regions } else { regions.map(Region::in_bytes) }, &[Axis::Z, Axis::Y, Axis::X], &mut boxes)?;
    boxes.into_iter().try_for_each(call)
}

/// Takes as many steps along the first axis as fit, and cuts one that lies in two mappings along the next.
fn cut<'a, const N: usize>(mut rest: [Region<'a>; N], axes: &[Axis], boxes: &mut Vec<[Region<'a>; N]>) -> Result<()> {
    let Some((&axis, inner)) = axes.split_first() else {
        let message = "an element of this copy to or from an array lies in two mappings; align the view to its size";
        return Err(Error::new(ErrorKind::Unsupported, message));
    };
    while !rest[0].extent.is_empty() {
        let mut steps = <[usize; 3]>::from(rest[0].extent)[axis as usize];
        for region in &rest {
            steps = steps.min(region.steps_in_mapping(axis)?.unwrap_or(steps));
        }
        let mut head = rest;
        for (head, rest) in head.iter_mut().zip(&mut rest) {
            (*head, *rest) = rest.split_at(axis, steps.max(1))?;
        }
        match steps {
            0 => cut(head, inner, boxes)?,
            _ => boxes.push(head),
        }
    }
    Ok(())
}
