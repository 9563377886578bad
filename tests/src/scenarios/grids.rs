//! Grids in each kind of memory, and the checks that `regions` makes of buffers and `array_regions` of arrays.

use std::fmt::Debug;
use std::ops::Range;

use gpubind::ErrorKind::{InvalidValue, Unsupported};
use gpubind::Result;
use gpubind::portable::ArrayFormat::U32;
use gpubind::portable::{
    Array, ArrayShape, Axis, Buffer, ManagedBuffer, PinnedBuffer, PinnedFlags, PitchedBuffer, Pod, Region, RegionMut,
    RegisteredBuffer, Stream,
};

use super::rig::{Rig, ramp, refused};
use crate::needs::Outcome;

pub type Size = [usize; 3];
pub type Part = [Range<usize>; 3];

pub const FROM: Size = [9, 6, 4];
pub const TO: Size = [7, 5, 6];
pub const REPLAYED: Size = [3, 2, 2];
const READ: Part = [3..8, 1..4, 2..4];
const WRITTEN: Part = [1..6, 2..5, 3..5];

pub fn volume(size: Size) -> usize {
    size.iter().product()
}

/// Where the elements of `part` are in a grid without gaps.
pub fn indices([width, height, _]: Size, [x, y, z]: Part) -> Vec<usize> {
    let rows = z.flat_map(|z| y.clone().map(move |y| (z * height + y) * width));
    rows.flat_map(|row| x.clone().map(move |x| row + x)).collect()
}

fn part(region: RegionMut<'_>, [x, y, z]: Part) -> Result<RegionMut<'_>> {
    region.slice(x, y, z)
}

/// A grid of `u32` in each kind of memory.
pub enum Grid {
    Slice(Vec<u32>),
    Pinned(PinnedBuffer<u32>),
    Registered(RegisteredBuffer<u32>),
    Managed(ManagedBuffer<u32>),
    Device(Buffer<u32>),
    Pitched(PitchedBuffer<u32>),
    Array(Array),
}

impl Grid {
    pub fn region(&mut self, size: Size) -> Result<RegionMut<'_>> {
        match self {
            Self::Slice(data) => RegionMut::from_slice(data, size),
            Self::Pinned(buffer) => RegionMut::new(buffer, size),
            Self::Registered(buffer) => RegionMut::new(buffer, size),
            Self::Managed(buffer) => RegionMut::new(buffer, size),
            Self::Device(buffer) => RegionMut::new(buffer, size),
            Self::Pitched(buffer) => Ok(buffer.region_mut()),
            Self::Array(array) => Ok(array.region_mut()),
        }
    }
}

type Maker<For> = fn(&For, Size) -> Result<Vec<Grid>>;

pub fn arrays(stream: &Stream, [width, height, depth]: Size) -> Result<Vec<Grid>> {
    let shapes = [ArrayShape::D3 { width, height, depth }, ArrayShape::Layered2D { width, height, layers: depth }];
    shapes.into_iter().map(|shape| stream.array(shape, U32, 1).map(Grid::Array)).collect()
}

pub fn on_device(stream: &Stream, size: Size) -> Result<Vec<Grid>> {
    Ok(vec![Grid::Device(stream.zeros(volume(size))?), Grid::Pitched(stream.pitched_zeros(size)?)])
}

/// The buffers that the host can reach.
pub fn on_host(rig: &Rig, size: Size) -> Result<Vec<Grid>> {
    Ok(vec![
        Grid::Pinned(rig.device.pinned(volume(size))?),
        Grid::Pinned(rig.device.pinned_with(volume(size), PinnedFlags::WRITE_COMBINED | PinnedFlags::MAPPED)?),
        Grid::Registered(rig.device.register(vec![0; volume(size)])?),
        Grid::Managed(rig.device.managed(volume(size))?),
    ])
}

/// Every kind but arrays.
pub fn buffers(rig: &Rig, size: Size) -> Result<Vec<Grid>> {
    let slice = vec![Grid::Slice(vec![0; volume(size)])];
    Ok([on_device(&rig.stream, size)?, slice, on_host(rig, size)?].into_iter().flatten().collect())
}

/// Copies `READ` to `WRITTEN` on `stream`, and checks all of the destination. Each grid comes with its device's stream.
pub fn check_copy(stream: &Stream, from: (&Stream, &mut Grid), to: (&Stream, &mut Grid)) -> Result<()> {
    let (mut source, mut destination) = (from.1.region(FROM)?, to.1.region(TO)?);
    let mut expected = vec![u32::MAX; volume(TO)];
    from.0.upload_region(&ramp(volume(FROM)), &mut source)?;
    to.0.upload_region(&expected, &mut destination)?;
    stream.copy_region(&part(source, READ)?, &mut part(destination.region_mut(), WRITTEN)?)?;
    for (read, written) in indices(FROM, READ).into_iter().zip(indices(TO, WRITTEN)) {
        expected[written] = read as u32;
    }
    assert_eq!(to.0.download_region::<u32>(&destination)?, expected);
    Ok(())
}

/// Copies from each source to each destination.
pub fn check_copies(rig: &Rig, sources: Maker<Rig>, destinations: Maker<Rig>) -> Outcome {
    let mut destinations = destinations(rig, TO)?;
    for mut from in sources(rig, FROM)? {
        for to in &mut destinations {
            check_copy(&rig.other, (&rig.stream, &mut from), (&rig.stream, to))?;
        }
    }
    Ok(())
}

/// The same, from the first device to the second.
pub fn check_crossings(rig: &Rig, sources: Maker<Stream>, destinations: Maker<Stream>) -> Outcome {
    let far = rig.second_device()?.stream()?;
    let mut destinations = destinations(&far, TO)?;
    for mut from in sources(&rig.stream, FROM)? {
        for (to, stream) in destinations.iter_mut().zip([&rig.other, &far]) {
            let arrays = matches!(from, Grid::Array(_)) || matches!(to, Grid::Array(_));
            let copied = check_copy(stream, (&rig.stream, &mut from), (&far, to));
            if arrays && rig.is_hip_before((7, 1))? {
                refused(copied, Unsupported, &[]);
            } else {
                copied?;
            }
        }
    }
    for grid in &mut destinations {
        refused(rig.stream.fill_region(&mut grid.region(TO)?, 1u32), InvalidValue, &["belongs to"]);
        refused(rig.stream.download_region::<u32>(&grid.region(TO)?), InvalidValue, &["belongs to"]);
        let near = rig.stream.pitched_zeros::<u32>(TO)?;
        refused(rig.device.capture(|it| it.copy_region(&near, &mut grid.region(TO)?)), Unsupported, &["two devices"]);
    }
    Ok(())
}

/// Copies one part of each grid to another.
pub fn check_copies_within(rig: &Rig, make: Maker<Rig>) -> Outcome {
    for (kind, mut grid) in make(rig, [4; 3])?.into_iter().enumerate() {
        for (axis, step) in [(Axis::X, 1), (Axis::Y, 4), (Axis::Z, 16)] {
            rig.stream.upload_region(&ramp(64), &mut grid.region([4; 3])?)?;
            let (head, mut tail) = grid.region([4; 3])?.split_at(axis, 2)?;
            rig.other.copy_region(&head, &mut tail)?;
            let expected: Vec<u32> = (0..64).map(|at| at & !(2 * step)).collect();
            assert_eq!(rig.stream.download_region::<u32>(&grid.region([4; 3])?)?, expected, "{kind} along {axis:?}");
        }
        rig.stream.upload_region(&ramp(64), &mut grid.region([4; 3])?)?;
        let (front, back) = grid.region([4; 3])?.split_at(Axis::Z, 3)?;
        let mut corner = back.slice(2.., 3.., ..)?;
        rig.other.copy_region(&front.slice(..2, ..1, 1..2)?, &mut corner)?;
        assert_eq!(rig.stream.download_region::<u32>(&corner)?, [16, 17], "{kind}");
    }
    Ok(())
}

/// Checks that grids of the size `TO` refuse what does not fit them, and stay as they were.
pub fn check_bounds(rig: &Rig, grids: Vec<Grid>) -> Outcome {
    let (stream, data) = (&rig.stream, ramp(volume(FROM)));
    let source = Region::from_slice(&data, FROM)?;
    for mut grid in grids {
        refused(grid.region(TO)?.slice(1..8, .., ..), InvalidValue, &["1..8", "7 elements", "X"]);
        refused(grid.region(TO)?.slice(.., 2.., ..)?.slice(.., ..4, ..), InvalidValue, &["0..4", "3 elements", "Y"]);
        refused(grid.region(TO)?.slice(.., .., ..=usize::MAX), InvalidValue, &["Z"]);
        let mut whole = grid.region(TO)?;
        refused(stream.copy_region(&source, &mut whole), InvalidValue, &["9 x 6 x 4", "7 x 5 x 6"]);
        refused(stream.upload_region(&data, &mut whole), InvalidValue, &["210", "216"]);
        refused(stream.upload_region(&[1u16; 210], &mut whole), InvalidValue, &["2 bytes", "have 4"]);
        refused(stream.download_region::<u8>(&whole), InvalidValue, &["1 bytes", "have 4"]);
        refused(stream.fill_region(&mut whole, 1u64), InvalidValue, &["8 bytes", "have 4"]);
        stream.copy_region(&source.slice(..7, 6.., ..)?, &mut whole.region_mut().slice(.., 5.., 2..)?)?;
        assert_eq!(stream.download_region::<u32>(&whole)?, [0; 210]);
    }
    Ok(())
}

/// Fills boxes of a region of the size `TO`, and checks all of it.
pub fn check_fill<T: Pod + PartialEq + Debug>(rig: &Rig, mut region: RegionMut<'_>, value: T) -> Outcome {
    for filled in [WRITTEN, [2..3, 0..5, 1..6], [0..7, 4..5, 0..6], [0..7, 0..5, 0..6], [3..3, 0..5, 0..6]] {
        rig.stream.fill_region(&mut region, T::zeroed())?;
        rig.other.fill_region(&mut part(region.region_mut(), filled.clone())?, value)?;
        let mut expected = vec![T::zeroed(); volume(TO)];
        indices(TO, filled).into_iter().for_each(|at| expected[at] = value);
        assert_eq!(rig.stream.download_region::<T>(&region)?, expected);
    }
    Ok(())
}

/// Drivers have a way of their own for a word of one repeated byte, and for one of two.
pub fn check_word_fills(rig: &Rig, grids: Vec<Grid>) -> Outcome {
    for mut grid in grids {
        for value in [0x0707_0707u32, 0x0102_0102, 0x0102_0304] {
            check_fill(rig, grid.region(TO)?, value)?;
        }
    }
    Ok(())
}

/// Uses grids of the size `TO` on two streams, and drops them under that work.
pub fn check_order(rig: &Rig, grids: Vec<Grid>) -> Outcome {
    for mut grid in grids {
        let mut host = rig.device.pinned::<u32>(volume(TO))?;
        rig.delay(&rig.stream)?;
        rig.stream.fill_region(&mut grid.region(TO)?, 5u32)?;
        rig.other.copy_region(&grid.region(TO)?, &mut RegionMut::new(&mut host, TO)?)?;
        rig.stream.fill_region(&mut grid.region(TO)?, 6u32)?;
        drop(grid);
        assert_eq!(*host.read()?, [5; 210]);
    }
    Ok(())
}

/// Replays a graph whose result passes through `via`, which has the size `REPLAYED`, after that has been dropped.
pub fn check_replays(rig: &Rig, mut via: Grid) -> Outcome {
    let (mut grid, mut host) = (rig.stream.pitched_zeros::<u32>(REPLAYED)?, rig.device.pinned::<u32>(12)?);
    let graph = rig.device.capture(|capture| {
        let mut via = via.region(REPLAYED)?;
        refused(capture.copy_region(&Region::from_slice(&[0u32; 12], REPLAYED)?, &mut via), InvalidValue, &["slice"]);
        capture.copy_region(&Region::new(&host, REPLAYED)?, &mut grid)?;
        capture.fill_region(&mut grid.region_mut().slice(1..2, 1.., ..)?, 0x0102_0304u32)?;
        capture.copy_region(&grid, &mut via)?;
        capture.copy_region(&via, &mut RegionMut::new(&mut host, REPLAYED)?)
    })?;
    let graph = graph.instantiate()?;
    assert_eq!(*host.read()?, [0; 12]);
    drop((grid, via));
    for value in [1, 2] {
        host.write()?.fill(value);
        rig.other.replay(&graph)?;
        assert_eq!(*host.read()?, [value, value, value, value, 0x0102_0304, value].repeat(2));
    }
    Ok(())
}
