//! Sizes, pitches and offsets on both sides of 2^31 and 2^32. A kernel checks every byte.

use std::fs::File;

use gpubind::ErrorKind::InvalidValue;
use gpubind::Result;
use gpubind::portable::ArrayFormat::U8;
use gpubind::portable::{
    ArrayShape, AsView, AsViewMut, Buffer, Function, Graph, LaunchConfig, LaunchOptions, Pod, Region, RegionMut,
    Sampler,
};
use gpubind_support::split::with_most;

use super::grids::{self, TO};
use super::lacks::Need;
use super::rig::{LEN, Rig, refused};
use crate::large;
use crate::needs::Outcome;

scenarios! {
    Portable: [regions_are_right_however_they_are_cut, a_node_is_right_however_its_region_is_cut],
    Portable + Simulated: [a_large_region_takes_several_calls],
    Hip: [a_grid_of_too_many_threads_is_refused],
    Portable + Hardware: [
        ranges_are_copied,
        ranges_are_filled,
        regions_are_copied,
        regions_are_filled,
        nodes_copy_regions,
        nodes_fill_regions,
        pitched_buffers_are_copied,
        host_memory_is_copied_and_filled,
        managed_memory_is_prefetched,
        an_array_is_copied,
        a_texture_past_an_int_is_refused,
    ],
    Cuda + Hardware: [a_launch_has_a_thread_for_each_element],
}

const G2: usize = 1 << 31;
const G4: usize = 1 << 32;
const LENS: [usize; 4] = [G2 - 3, G2 + 5, G4 - 3, G4 + 5];
const ALL_WAYS: [Way; 3] = [Way::Stream, Way::Capture, Way::Node];

/// A box in a grid, in elements.
#[derive(Clone, Copy, Debug)]
struct Shape {
    size: [usize; 3],
    origin: [usize; 3],
    extent: [usize; 3],
}

/// In bytes.
const SHAPES: [Shape; 10] = [
    Shape::inset([G2 - 512, 4, 1], [0, 0, 0]),
    Shape::inset([G2 + 512, 3, 1], [0, 0, 0]),
    Shape::inset([G4 + 512, 2, 1], [8, 0, 0]),
    Shape { size: [G2 + 512, 3, 1], origin: [G2 + 64, 0, 0], extent: [56, 3, 1] },
    Shape { size: [G4 + 512, 2, 1], origin: [G4 + 64, 1, 0], extent: [56, 1, 1] },
    Shape::inset([1 << 16, (1 << 16) + 9, 1], [8, 1, 0]),
    Shape::inset([32, (1 << 27) + 9, 1], [8, 1, 0]),
    Shape::inset([2048, 2048, 1100], [8, 1, 1]),
    Shape::inset([256, 256, 66_000], [0, 0, 1]),
    Shape { size: [1 << 16, (1 << 16) + 8, 2], origin: [8, 1 << 16, 0], extent: [56, 8, 2] },
];

impl Shape {
    /// All of a grid from `origin`, but for the last 8 of each row.
    const fn inset(size: [usize; 3], origin: [usize; 3]) -> Self {
        Self { size, origin, extent: [size[0] - origin[0] - 8, size[1] - origin[1], size[2] - origin[2]] }
    }

    fn range(start: usize, len: usize) -> Self {
        Self { size: [start + len + 3, 1, 1], origin: [start, 0, 0], extent: [len, 1, 1] }
    }

    /// The same bytes as elements of `T`, less one in each row so that the width is odd.
    fn of<T>(mut self) -> Self {
        [&mut self.size, &mut self.origin, &mut self.extent].into_iter().for_each(|it| it[0] /= size_of::<T>());
        self.extent[0] -= 1;
        self
    }

    fn len(self) -> usize {
        grids::volume(self.size)
    }

    fn axis(self, axis: usize) -> std::ops::Range<usize> {
        self.origin[axis]..self.origin[axis] + self.extent[axis]
    }

    fn read<T: Pod>(self, memory: &impl AsView<T>) -> Result<Region<'_>> {
        Region::new(memory, self.size)?.slice(self.axis(0), self.axis(1), self.axis(2))
    }

    fn write<T: Pod>(self, memory: &mut impl AsViewMut<T>) -> Result<RegionMut<'_>> {
        RegionMut::new(memory, self.size)?.slice(self.axis(0), self.axis(1), self.axis(2))
    }

    /// The kernel's `Place`.
    fn place<T>(self) -> [usize; 3] {
        let ([width, height, _], [x, y, z]) = (self.size, self.origin);
        [(z * height + y) * width + x, width, width * height].map(|it| it * size_of::<T>())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    Stream,
    Capture,
    Node,
}

/// What a box should hold.
#[derive(Clone, Copy)]
enum Content<T> {
    CopyOf(Shape),
    Value(T),
}

struct Bench<'a> {
    rig: &'a Rig,
    kernels: [Function; 3],
    _turn: File,
}

impl<'a> Bench<'a> {
    fn new(rig: &'a Rig) -> Outcome<Self> {
        rig.need(Need::LARGE_MEMORY)?;
        let module = rig.device.compile(include_str!("large.cu"))?;
        let kernels = [module.function("write_pattern")?, module.function("check")?, module.function("write_each")?];
        Ok(Self { rig, kernels, _turn: large::take_turn(&rig.device)? })
    }

    fn pattern(&self, len: usize) -> Result<Buffer<u8>> {
        let mut data = self.rig.stream.zeros(len)?;
        // SAFETY: the kernel writes the first `len` bytes.
        unsafe { self.rig.stream.launch(&self.kernels[0], LaunchConfig::for_len(len.div_ceil(16)), (&mut data, len))? };
        Ok(data)
    }

    #[track_caller]
    fn check<T: Pod>(&self, data: &Buffer<T>, shape: Shape, content: Content<T>, way: Way) -> Outcome {
        let (mut value, mut first_wrong) = ([0; 8], self.rig.other.upload(&[usize::MAX])?);
        let (from, size) = match content {
            Content::CopyOf(source) => (source.place::<T>(), 0),
            Content::Value(element) => {
                value[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&element));
                ([0; 3], size_of::<T>() as u32)
            }
        };
        let (len, [width, height, depth]) = (data.len() * size_of::<T>(), shape.extent);
        let (to, width, value) = (shape.place::<T>(), width * size_of::<T>(), u64::from_le_bytes(value));
        let args = (data, len, to, from, width, height, depth, value, size, &mut first_wrong);
        // SAFETY: the kernel reads `len` bytes, and writes one number.
        let found = unsafe { self.rig.other.launch(&self.kernels[1], LaunchConfig::for_len(len.div_ceil(16)), args) }
            .and_then(|()| self.rig.other.download(&first_wrong));
        let what = format!("{shape:?} of {} by {way:?}", std::any::type_name::<T>());
        match found.map_err(|error| format!("{what}: {error}"))?[0] {
            usize::MAX => Ok(()),
            at => Err(format!("{what}: byte {at} is wrong").into()),
        }
    }

    fn run(&self, way: Way, on: &mut dyn FnMut(Target<'_>) -> Result<()>) -> Result<()> {
        let graph = match way {
            Way::Stream => return on(Target::Stream(&self.rig.stream)),
            Way::Capture => self.rig.device.capture(|capture| on(Target::Capture(capture)))?,
            Way::Node => self.rig.device.graph().and_then(|graph| on(Target::Node(&graph)).map(|()| graph))?,
        };
        self.rig.stream.replay(&graph.instantiate()?)
    }

    fn fill_range<T: Pod>(&self, len: usize, value: T, ways: &[Way]) -> Outcome {
        ways.iter().try_for_each(|&way| {
            let shape = Shape::range(len % 2 + len / G4, len);
            let mut data = self.rig.stream.zeros::<T>(shape.len())?;
            self.run(way, &mut |target| {
                let view = &mut data.slice_mut(shape.axis(0))?;
                match target {
                    Target::Stream(stream) => stream.fill(view, value),
                    Target::Capture(capture) => capture.fill(view, value),
                    Target::Node(graph) => graph.add_fill(&[], view, value).map(drop),
                }
            })?;
            self.check(&data, shape, Content::Value(value), way)
        })
    }

    fn copy_region(&self, shape: Shape, way: Way) -> Outcome {
        let source = Shape { origin: [shape.origin[0] + 3, 0, 0], ..shape };
        let (from, mut to) = (self.pattern(shape.len())?, self.rig.stream.zeros::<u8>(shape.len())?);
        let outcome = self.run(way, &mut |target| {
            let (from, to) = (&source.read(&from)?, &mut shape.write(&mut to)?);
            match target {
                Target::Stream(stream) => stream.copy_region(from, to),
                Target::Capture(capture) => capture.copy_region(from, to),
                Target::Node(graph) => graph.add_copy_region(&[], from, to).map(drop),
            }
        });
        outcome.map_err(|error| format!("{shape:?} by {way:?}: {error}"))?;
        self.check(&to, shape, Content::CopyOf(source), way)
    }

    fn fill_region<T: Pod>(&self, bytes: Shape, value: T, way: Way) -> Outcome {
        let shape = bytes.of::<T>();
        let mut data = self.rig.stream.zeros::<T>(shape.len())?;
        let outcome = self.run(way, &mut |target| {
            let region = &mut shape.write(&mut data)?;
            match target {
                Target::Stream(stream) => stream.fill_region(region, value),
                Target::Capture(capture) => capture.fill_region(region, value),
                Target::Node(graph) => graph.add_fill_region(&[], region, value).map(drop),
            }
        });
        outcome.map_err(|error| format!("{shape:?} by {way:?}: {error}"))?;
        self.check(&data, shape, Content::Value(value), way)
    }
}

enum Target<'a> {
    Stream(&'a gpubind::portable::Stream),
    Capture(&'a gpubind::portable::Capture),
    Node(&'a Graph),
}

/// Runs every one of `cases`, so that one failure hides no other.
fn all<T>(cases: impl IntoIterator<Item = T>, run: impl FnMut(T) -> Outcome) -> Outcome {
    let errors = Vec::from_iter(cases.into_iter().map(run).filter_map(|it| Some(it.err()?.to_string())));
    if errors.is_empty() { Ok(()) } else { Err(errors.join("\n").into()) }
}

fn regions_are_right_however_they_are_cut(rig: &Rig) -> Outcome {
    // Less than a row, some rows, and some slices.
    all([16, 100, 400], |most| {
        with_most(most, || {
            grids::check_copies(rig, |rig, size| grids::on_device(&rig.stream, size), grids::buffers)?;
            grids::check_word_fills(rig, grids::on_device(&rig.stream, TO)?)?;
            grids::check_fill(rig, rig.stream.pitched_zeros::<f64>(TO)?.region_mut(), 0.1f64)
        })
    })
}

fn a_node_is_right_however_its_region_is_cut(rig: &Rig) -> Outcome {
    let shape = Shape { size: [20, 15, 1], origin: [3, 2, 0], extent: [9, 11, 1] };
    let (mut filled, mut copied) = (rig.stream.zeros::<u32>(LEN)?, rig.stream.zeros::<u32>(LEN)?);
    with_most(200, || {
        let graph = rig.device.graph()?;
        let fill = graph.add_fill_region(&[], &mut shape.write(&mut filled)?, 7u32)?;
        graph.add_copy_region(&[fill], &shape.read(&filled)?, &mut shape.write(&mut copied)?)?;
        rig.stream.replay(&graph.instantiate()?)
    })?;
    let inside = |at| shape.axis(0).contains(&(at % 20)) && shape.axis(1).contains(&(at / 20));
    assert_eq!(rig.other.download(&copied)?, Vec::from_iter((0..LEN).map(|at| 7 * u32::from(inside(at)))));
    Ok(())
}

fn a_large_region_takes_several_calls(rig: &Rig) -> Outcome {
    let (from, mut to) = (rig.stream.zeros::<u8>(1000)?, rig.stream.zeros::<u8>(1000)?);
    let mut calls = |most, size, extent| {
        let shape = Shape { size, origin: [0; 3], extent };
        let copy = || rig.stream.copy_region(&shape.read(&from)?, &mut shape.write(&mut to)?);
        with_most(most, || rig.calls(copy)).map(|calls| calls.len())
    };
    assert_eq!(calls(1000, [100, 10, 1], [99, 10, 1])?, 1);
    assert_eq!(calls(300, [100, 10, 1], [99, 10, 1])?, 4);
    assert_eq!(calls(300, [500, 2, 1], [499, 2, 1])?, 4);
    assert_eq!(calls(300, [10, 50, 2], [9, 2, 2])?, 2);
    Ok(())
}

/// Some releases would run the threads that are left of the count in 32 bits.
fn a_grid_of_too_many_threads_is_refused(rig: &Rig) -> Outcome {
    let kernel = rig.module.function("empty")?;
    let check = |outcome| drop(refused::<()>(outcome, InvalidValue, &["threads along"]));
    let tall = LaunchConfig::new((1, (1 << 24) + 1), (1, 256));
    for config in [LaunchConfig::for_len(G4 + 256), LaunchConfig::for_extent([usize::MAX], 1), tall] {
        // SAFETY: the kernel does nothing.
        unsafe {
            check(rig.stream.launch(&kernel, config, ()));
            if rig.has(Need::COOPERATIVE_LAUNCH)? {
                check(rig.stream.launch_cooperative(&kernel, config, ()));
            }
            if rig.has(Need::LAUNCH_OPTIONS)? {
                check(rig.stream.launch_with(&kernel, config, &LaunchOptions::new(), ()));
            }
            if rig.has(Need::LAUNCH_CAPTURE)? {
                check(rig.device.capture(|capture| capture.launch(&kernel, config, ())).map(drop));
                check(rig.device.graph()?.add_kernel(&[], &kernel, config, ()).map(drop));
            }
        }
    }
    Ok(())
}

fn a_launch_has_a_thread_for_each_element(rig: &Rig) -> Outcome {
    let bench = Bench::new(rig)?;
    all(LENS, |len| {
        let (shape, mut data) = (Shape::range(0, len), rig.stream.zeros::<u8>(len + 3)?);
        // SAFETY: the kernel writes the first `len` bytes.
        unsafe { rig.stream.launch(&bench.kernels[2], LaunchConfig::for_len(len), (&mut data, len))? };
        bench.check(&data, shape, Content::CopyOf(shape), Way::Stream)
    })
}

fn ranges_are_copied(rig: &Rig) -> Outcome {
    let bench = Bench::new(rig)?;
    let from = bench.pattern(2 * G4)?;
    all(LENS.into_iter().flat_map(|len| ALL_WAYS.map(|way| (len, way))), |(len, way)| {
        let (source, shape) = (Shape::range(2 * G4 - len - 3, len), Shape::range(1, len));
        let (from, mut to) = (from.slice(source.axis(0))?, rig.stream.zeros::<u8>(shape.len())?);
        bench.run(way, &mut |target| {
            let to = &mut to.slice_mut(shape.axis(0))?;
            match target {
                Target::Stream(stream) => stream.copy(&from, to),
                Target::Capture(capture) => capture.copy(&from, to),
                Target::Node(graph) => graph.add_copy(&[], &from, to).map(drop),
            }
        })?;
        bench.check(&to, shape, Content::CopyOf(source), way)?;
        if way == Way::Stream && rig.has(Need::BATCHED_COPIES)? {
            rig.stream.fill(&mut to, 0)?;
            rig.stream.copy_batch(&mut [(from, to.slice_mut(shape.axis(0))?)])?;
            bench.check(&to, shape, Content::CopyOf(source), way)?;
        }
        Ok(())
    })
}

fn ranges_are_filled(rig: &Rig) -> Outcome {
    let bench = Bench::new(rig)?;
    all(LENS, |len| bench.fill_range(len, 7u8, &ALL_WAYS))?;
    all([G2 + 5, G4 + 5], |len| {
        bench.fill_range(len, 0x0102u16, &ALL_WAYS)?;
        bench.fill_range(len, 0x0102_0304u32, &ALL_WAYS)?;
        bench.fill_range(len, [1u8, 2, 3], &[Way::Stream])
    })?;
    if rig.has(Need::STREAM_WORDS)? {
        let (shape, mut data) = (Shape::range(G2 + 1, 1), rig.stream.zeros::<u32>(G2 + 5)?);
        rig.stream.write_many_u32(&mut data, &[(G2 + 1, 9)])?;
        bench.check(&data, shape, Content::Value(9), Way::Stream)?;
    }
    Ok(())
}

fn regions_are_copied(rig: &Rig) -> Outcome {
    let bench = Bench::new(rig)?;
    all(SHAPES, |shape| {
        [Way::Stream, Way::Capture].iter().try_for_each(|way| bench.copy_region(shape.of::<u8>(), *way))
    })
}

fn nodes_copy_regions(rig: &Rig) -> Outcome {
    let bench = Bench::new(rig)?;
    all(SHAPES, |shape| bench.copy_region(shape.of::<u8>(), Way::Node))
}

fn regions_are_filled(rig: &Rig) -> Outcome {
    let bench = Bench::new(rig)?;
    all(SHAPES, |shape| {
        bench.fill_region(shape, 7u8, Way::Stream)?;
        bench.fill_region(shape, 0x0102u16, Way::Capture)?;
        bench.fill_region(shape, 0x0102_0304u32, Way::Stream)?;
        bench.fill_region(shape, 0x0102_0304_0506_0708u64, Way::Stream)
    })
}

fn nodes_fill_regions(rig: &Rig) -> Outcome {
    let bench = Bench::new(rig)?;
    let evenly_spaced = |shape: &Shape| shape.extent[2] == 1 || shape.extent[1] == shape.size[1];
    all(SHAPES.into_iter().filter(evenly_spaced), |shape| {
        bench.fill_region(shape, 7u8, Way::Node).and(bench.fill_region(shape, 0x0102_0304u32, Way::Node))
    })
}

fn pitched_buffers_are_copied(rig: &Rig) -> Outcome {
    let bench = Bench::new(rig)?;
    all([[G2 - 3, 2, 1], [G4 + 5, 2, 1], [4001, 1000, 1100]], |extent| {
        let source = Shape { size: extent, origin: [0; 3], extent };
        let mut grid = rig.stream.pitched_zeros::<u8>(extent)?;
        rig.stream.copy_region(&source.read(&bench.pattern(source.len())?)?, &mut grid)?;
        let shape = Shape { size: [grid.pitch(), extent[1], extent[2]], ..source };
        bench.check(grid.as_bytes(), shape, Content::CopyOf(source), Way::Stream)
    })
}

fn host_memory_is_copied_and_filled(rig: &Rig) -> Outcome {
    let bench = Bench::new(rig)?;
    let (shape, len) = (Shape { size: [G2 + 512, 2, 1], origin: [G2 - 64, 0, 0], extent: [511, 2, 1] }, G4 + 1024);
    let whole = Shape { size: [len, 1, 1], origin: [0; 3], extent: [len, 1, 1] };
    let (host, mut data) = (rig.stream.download(&bench.pattern(len)?)?, rig.stream.zeros::<u8>(len)?);
    let [x, y] = [0, 1].map(|axis| shape.axis(axis));
    rig.stream.copy_region(&Region::from_slice(&host, shape.size)?.slice(x, y, ..)?, &mut shape.write(&mut data)?)?;
    bench.check(&data, shape, Content::CopyOf(shape), Way::Stream)?;
    rig.stream.fill(&mut data, 0)?;
    rig.stream.upload_into(&host, &mut data)?;
    bench.check(&data, whole, Content::CopyOf(whole), Way::Stream)?;

    drop(host);
    let mut pinned = rig.device.pinned::<u8>(len)?;
    rig.stream.copy_region(&shape.read(&data)?, &mut shape.write(&mut pinned)?)?;
    rig.stream.copy(&pinned, &mut data)?;
    bench.check(&data, shape, Content::CopyOf(shape), Way::Stream)?;
    rig.stream.fill_region(&mut shape.write(&mut pinned)?, 7u8)?;
    rig.stream.copy(&pinned, &mut data)?;
    bench.check(&data, shape, Content::Value(7), Way::Stream)
}

fn managed_memory_is_prefetched(rig: &Rig) -> Outcome {
    rig.need(Need::CONCURRENT_MANAGED)?;
    let (bench, shape) = (Bench::new(rig)?, Shape::range(1, G4 + 5));
    let (mut managed, mut data) = (rig.device.managed::<u8>(shape.len())?, rig.stream.zeros::<u8>(shape.len())?);
    rig.stream.prefetch(&managed)?;
    rig.stream.fill(&mut managed.slice_mut(shape.axis(0))?, 7)?;
    rig.stream.prefetch_to_host(&managed.slice(G4..)?)?;
    assert_eq!(*managed.slice(G4 + 4..)?.read()?, [7, 7, 0, 0, 0]);
    rig.stream.copy(&managed, &mut data)?;
    bench.check(&data, shape, Content::Value(7), Way::Stream)
}

fn an_array_is_copied(rig: &Rig) -> Outcome {
    rig.need(Need::IMAGES)?;
    let (bench, shape) = (Bench::new(rig)?, Shape::inset([2048, 2048, 1100], [8, 1, 1]));
    let [width, height, depth] = shape.extent;
    let new = || rig.stream.array(ArrayShape::D3 { width, height, depth }, U8, 1);
    let (mut first, mut second, mut data) = (new()?, new()?, rig.stream.zeros::<u8>(shape.len())?);
    rig.stream.copy_region(&shape.read(&bench.pattern(shape.len())?)?, &mut first)?;
    rig.stream.copy_region(&first, &mut second)?;
    rig.stream.copy_region(&second, &mut shape.write(&mut data)?)?;
    bench.check(&data, shape, Content::CopyOf(shape), Way::Stream)
}

fn a_texture_past_an_int_is_refused(rig: &Rig) -> Outcome {
    rig.need(Need::IMAGES)?;
    let (_bench, sampler) = (Bench::new(rig)?, Sampler::new());
    let data = rig.stream.zeros::<u8>(2 * G4 + 1024)?;
    let check = |outcome: Result<_>| assert_eq!(outcome.err().map(|it| it.kind()), Some(InvalidValue));
    for len in [G2 - 512, G2 + 512, G4 + 512] {
        check(rig.device.linear_texture(&data.slice(..len)?, U8, 1, &sampler));
        let rows = Shape { size: [len, 2, 1], origin: [0; 3], extent: [16, 2, 1] };
        check(rig.device.pitched_texture(&rows.read(&data.slice(..2 * len)?)?, U8, 1, &sampler));
    }
    Ok(())
}
