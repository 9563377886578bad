//! Copies that pass through the stream's staging blocks: those of borrowed slices, and those that drivers get wrong.

use std::ptr::with_exposed_provenance_mut;

use bytemuck::Pod;

use super::Memory;
use super::copy::{check_fit, needs_staging};
use super::{Extent, Region, RegionMut, copy_region};
use crate::base::split::cuts;
use crate::memory::Span;
use crate::stream::MAX_BLOCK;
use crate::{Object, Result, Stream, base};

impl Stream {
    /// Queues a copy between regions of one size. If the destination is in a slice, it waits for the copy.
    #[inline]
    #[track_caller]
    pub fn copy_region(&self, source: Region<'_>, destination: RegionMut<'_>) -> Result<()> {
        let (from, to) = (source, destination.0);
        check_fit(&from, &to)?;
        if let Memory::Slice(_) = to.memory {
            crate::process::refuse_recording("a copy into a slice, as by `Stream::download_region`,")?;
        }
        match (from.memory, to.memory) {
            (Memory::Slice(a), Memory::Slice(b)) => {
                // SAFETY: both are borrowed and of one size, and the second mutably.
                unsafe { copy_rows((a, from), (b, to)) };
                Ok(())
            }
            (Memory::Slice(data), _) => self.in_pieces(from, to, &mut |from, to, piece| {
                let packed = packed(piece, &to);
                // SAFETY: the slice is borrowed, and the piece is ours alone and of the part's size.
                unsafe { copy_rows((data, from), (piece.copy_address(), packed)) };
                copy_region(self, packed, RegionMut::lent(to))
            }),
            (_, Memory::Slice(data)) => self.in_pieces(to, from, &mut |to, from, piece| {
                let packed = packed(piece, &from);
                copy_region(self, from, RegionMut::lent(packed))?;
                piece.copied(false).resource.wait_idle()?;
                self.check_losses()?;
                // SAFETY: the device has finished writing the piece, and the slice is borrowed mutably.
                unsafe { copy_rows((piece.copy_address(), packed), (data, to)) };
                Ok(())
            }),
            _ if needs_staging(&from, &to) => {
                self.check_reach(&from)?;
                self.in_pieces(from, to, &mut |from, to, piece| {
                    copy_region(self, from, RegionMut::lent(packed(piece, &from)))?;
                    copy_region(self, packed(piece, &from), RegionMut::lent(to))
                })
            }
            _ => copy_region(self, source, destination),
        }
    }

    /// Copies a region into a new vector, row after row, after the work that writes it.
    #[track_caller]
    pub fn download_region<T: Pod>(&self, source: Region<'_>) -> Result<Vec<T>> {
        source.check_element(size_of::<T>())?;
        let mut data = base::buffer(source.extent.volume(source.element)?)?;
        self.copy_region(source, RegionMut::from_slice(&mut data, source.extent)?)?;
        Ok(data)
    }

    /// Gives `step` the matching parts of two regions of one size, each time with staging memory for one part.
    #[inline]
    #[track_caller]
    fn in_pieces(&self, host: Region<'_>, other: Region<'_>, step: &mut Step<'_>) -> Result<()> {
        self.check_reach(&other)?;
        // An element of an array is small, but another may be larger than a staging block.
        let (host, other) = match other.memory {
            Memory::Array(_) => (host, other),
            _ => (host.in_bytes(), other.in_bytes()),
        };
        for (offset, extent) in tiles(host.extent, MAX_BLOCK / host.element) {
            let (host, other) = (host.part(offset, extent), other.part(offset, extent));
            self.with_staging(extent.volume(host.element)? * host.element, &mut |piece| step(host, other, piece))?;
        }
        Ok(())
    }

    /// Refuses before any staging memory is taken.
    #[inline]
    #[track_caller]
    fn check_reach(&self, region: &Region<'_>) -> Result<()> {
        match region.copied(false) {
            Some(used) => used.check(self.context()),
            None => Ok(()),
        }
    }

    /// Queues the writing of `value`, which is as long as an element, to a region of an array.
    #[inline]
    #[track_caller]
    pub(super) fn fill_array(&self, region: Region<'_>, value: &[u8]) -> Result<()> {
        self.check_reach(&region)?;
        let tiles = || tiles(region.extent, MAX_BLOCK / region.element);
        let Some((_, largest)) = tiles().next() else { return Ok(()) };
        let values = value.repeat(largest.volume(region.element)?);
        self.with_staging(values.len(), &mut |piece| {
            // SAFETY: the piece is ours alone, and as long as the values.
            unsafe { piece.host::<u8>().copy_from_nonoverlapping(values.as_ptr(), values.len()) };
            let mut parts = tiles().map(|(offset, extent)| region.part(offset, extent));
            parts.try_for_each(|part| copy_region(self, packed(piece, &part), RegionMut::lent(part)))
        })
    }
}

type Step<'s> = dyn FnMut(Region<'_>, Region<'_>, Span<'_>) -> Result<()> + 's;

/// The start of `piece`, which has room for them, as the elements of `like` without gaps.
#[inline]
fn packed<'a>(piece: Span<'a>, like: &Region<'_>) -> Region<'a> {
    Region::dense(Memory::Linear(piece), like.element, like.extent)
}

/// The corners and sizes of boxes of at most `room` elements that together are `extent`. None is larger than the first.
#[inline]
fn tiles(extent: Extent, room: usize) -> impl Iterator<Item = ([usize; 3], Extent)> {
    let Extent { width, height, depth } = if extent.is_empty() { [0; 3].into() } else { extent };
    let columns = width.clamp(1, room);
    let rows = height.clamp(1, room / columns);
    let slices = room / (columns * rows);
    cuts(depth, slices).flat_map(move |(z, depth)| {
        cuts(height, rows).flat_map(move |(y, height)| {
            cuts(width, columns).map(move |(x, width)| ([x, y, z], Extent { width, height, depth }))
        })
    })
}

/// Copies on the host, between two regions that each come with the address of their memory.
///
/// # Safety
///
/// They must have one size and share no byte. The first must be valid for reads, and the second for writes.
#[inline]
unsafe fn copy_rows((source, from): (usize, Region<'_>), (target, to): (usize, Region<'_>)) {
    if from.extent.is_empty() {
        return;
    }
    for z in 0..from.extent.depth {
        for y in 0..from.extent.height {
            let row =
                |start: usize, region: &Region<'_>| with_exposed_provenance_mut::<u8>(start + region.row_offset(y, z));
            // SAFETY: the caller vouches for every row.
            unsafe { row(target, &to).copy_from_nonoverlapping(row(source, &from), from.row_bytes()) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiles_cover_each_element_once_and_fit_the_room() {
        for (size, room) in (0..5 * 5 * 5 * 40).map(|case| ([case % 5, case / 5 % 5, case / 25 % 5], case / 125 + 1)) {
            let mut hits = vec![0; size.iter().product()];
            let first = tiles(size.into(), room).next().map_or(0, |(_, extent)| extent.volume(1).unwrap());
            for ([x, y, z], extent) in tiles(size.into(), room) {
                let (volume, Extent { width, height, .. }) = (extent.volume(1).unwrap(), extent);
                assert!(0 < volume && volume <= first && first <= room);
                for at in 0..volume {
                    hits[((z + at / width / height) * size[1] + y + at / width % height) * size[0] + x + at % width] +=
                        1;
                }
            }
            assert!(hits.iter().all(|&count| count == 1), "{size:?} in tiles of {room}");
        }
    }
}
