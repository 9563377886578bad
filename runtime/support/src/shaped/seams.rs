//! Cutting regions into boxes that drivers take: each within one mapping, and too small to overflow 32 bits.

use super::region::Memory;
use super::{Axis, Region};
use crate::base::split::most;
use crate::{Error, ErrorKind, Flaws, Result};

impl Region<'_> {
    /// Whether the driver needs the address of its first byte, and may not take all of it at once.
    #[inline]
    pub(crate) fn has_seams(&self) -> bool {
        self.in_first_call().is_some()
    }

    /// Whether one call of the driver's may not span it.
    #[inline]
    pub(crate) fn is_large(&self) -> bool {
        matches!(self.memory, Memory::Linear(whole) if self.hull(whole).bytes > most())
    }

    /// Whether it lies in several mappings, and the driver minds that.
    #[inline]
    pub(crate) fn crosses_mappings(&self) -> bool {
        matches!(self.memory, Memory::Linear(whole) if self.hull(whole).crosses_mappings(Flaws::REGIONS_END_AT_MAPPINGS))
    }

    /// How many bytes from its first one call may span, if there is a bound to mind.
    #[inline]
    fn in_first_call(&self) -> Option<usize> {
        let Memory::Linear(whole) = self.memory else { return None };
        let reaches_far = (self.origin[2] + self.extent.depth) * self.rows * self.pitch > most();
        let mapped = self.hull(whole).in_first_mapping(Flaws::REGIONS_END_AT_MAPPINGS);
        mapped.into_iter().chain(reaches_far.then(most)).min()
    }

    /// Its pitch and its rows, where one that nothing steps by is as small as can be: drivers refuse a large one.
    #[inline]
    pub(crate) fn least_steps(&self) -> (usize, usize) {
        match <[usize; 3]>::from(self.extent) {
            [_, 1, 1] => (self.row_bytes(), 1),
            [_, height, 1] => (self.pitch, height),
            _ => (self.pitch, self.rows),
        }
    }

    /// How many of its columns, rows or slices one call may take, if there is a bound to mind.
    #[inline]
    fn steps_in_call(&self, axis: Axis) -> Result<Option<usize>> {
        let (Memory::Linear(whole), Some(bytes)) = (self.memory, self.in_first_call()) else { return Ok(None) };
        let first = self.split_at(axis, 1)?.0.hull(whole).bytes;
        let stride = [self.element, self.pitch, self.pitch * self.rows][axis as usize];
        Ok(Some(bytes.checked_sub(first).map_or(0, |spare| spare / stride + 1)))
    }
}

/// Gives `call` matching boxes that together are `regions`, and that each suit one call. None is empty.
///
/// The regions have one extent. An element that lies in two mappings is an error, before any call.
#[inline]
pub(crate) fn in_boxes<'a, const N: usize>(
    regions: [Region<'a>; N],
    mut call: impl FnMut([Region<'a>; N]) -> Result<()>,
) -> Result<()> {
    if regions[0].extent.is_empty() {
        return Ok(());
    }
    if !regions.iter().any(Region::has_seams) {
        return call(regions);
    }
    let has_array = regions.iter().any(|region| matches!(region.memory, Memory::Array(_)));
    let mut boxes = Vec::new();
    cut(if has_array { regions } else { regions.map(Region::in_bytes) }, &[Axis::Z, Axis::Y, Axis::X], &mut boxes)?;
    boxes.into_iter().try_for_each(call)
}

/// Takes as many steps along the first axis as fit, and cuts one that does not along the next.
fn cut<'a, const N: usize>(mut rest: [Region<'a>; N], axes: &[Axis], boxes: &mut Vec<[Region<'a>; N]>) -> Result<()> {
    let Some((&axis, inner)) = axes.split_first() else {
        let message = "an element of this copy to or from an array lies in two mappings; align the view to its size";
        return Err(Error::new(ErrorKind::Unsupported, message));
    };
    while !rest[0].extent.is_empty() {
        let mut steps = <[usize; 3]>::from(rest[0].extent)[axis as usize];
        for region in &rest {
            steps = steps.min(region.steps_in_call(axis)?.unwrap_or(steps));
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
