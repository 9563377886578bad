//! Copies and fills in two and three dimensions, with an array on a side.

use gpubind::ErrorKind::Unsupported;
use gpubind::Result;
use gpubind::portable::ArrayFormat::U32;
use gpubind::portable::{ArrayShape, Region};

use super::arrays::mipmapped;
use super::grids::*;
use super::lacks::Need;
use super::rig::{Rig, ramp, refused};
use crate::needs::Outcome;

scenarios! {
    Portable: [
        either_side_is_an_array_with_its_own_offset,
        a_copy_out_of_bounds_or_between_sizes_is_refused,
        a_fill_larger_than_the_staging_memory_passes_in_pieces,
        a_word_fills_just_its_box,
        one_part_of_an_array_is_copied_to_another,
        uses_on_two_streams_are_ordered_and_a_drop_waits,
        a_graph_replays_copies_and_keeps_their_array,
        copies_cross_between_devices,
        a_side_can_be_a_mipmap_level,
        the_layers_of_a_1d_array_are_slices,
    ],
}

fn own_arrays(rig: &Rig, size: Size) -> Result<Vec<Grid>> {
    arrays(&rig.stream, size)
}

fn either_side_is_an_array_with_its_own_offset(rig: &Rig) -> Outcome {
    rig.need(Need::IMAGES)?;
    check_copies(rig, own_arrays, own_arrays)?;
    check_copies(rig, own_arrays, buffers)?;
    check_copies(rig, buffers, own_arrays)
}

fn a_copy_out_of_bounds_or_between_sizes_is_refused(rig: &Rig) -> Outcome {
    rig.need(Need::IMAGES)?;
    check_bounds(rig, own_arrays(rig, TO)?)
}

fn a_fill_larger_than_the_staging_memory_passes_in_pieces(rig: &Rig) -> Outcome {
    rig.need(Need::IMAGES)?;
    let mut array = rig.stream.array(ArrayShape::D2 { width: 1000, height: 1100 }, U32, 1)?;
    rig.stream.fill_region(&mut array.region_mut().slice(.., 1.., ..)?, 0x0102_0304u32)?;
    assert!(rig.other.download_region::<u32>(&array)? == [vec![0; 1000], vec![0x0102_0304; 1_099_000]].concat());
    Ok(())
}

fn a_word_fills_just_its_box(rig: &Rig) -> Outcome {
    rig.need(Need::IMAGES)?;
    check_word_fills(rig, own_arrays(rig, TO)?)
}

fn one_part_of_an_array_is_copied_to_another(rig: &Rig) -> Outcome {
    rig.need(Need::IMAGES)?;
    check_copies_within(rig, own_arrays)
}

fn uses_on_two_streams_are_ordered_and_a_drop_waits(rig: &Rig) -> Outcome {
    rig.need(Need::IMAGES)?;
    check_order(rig, own_arrays(rig, TO)?)
}

fn a_graph_replays_copies_and_keeps_their_array(rig: &Rig) -> Outcome {
    rig.need(Need::IMAGES)?;
    let [width, height, depth] = REPLAYED;
    let mut array = rig.stream.array(ArrayShape::D3 { width, height, depth }, U32, 1)?;
    refused(rig.device.capture(|capture| capture.fill_region(&mut array, 1u32)), Unsupported, &["array"]);
    check_replays(rig, Grid::Array(array))
}

fn copies_cross_between_devices(rig: &Rig) -> Outcome {
    rig.need(Need::IMAGES)?;
    check_crossings(rig, arrays, arrays)?;
    check_crossings(rig, arrays, on_device)?;
    check_crossings(rig, on_device, arrays)
}

fn a_side_can_be_a_mipmap_level(rig: &Rig) -> Outcome {
    let level = |size: Size, level| -> Outcome<Grid> {
        let [width, height, depth] = size.map(|len| len << level);
        Ok(Grid::Array(mipmapped(rig, ArrayShape::D3 { width, height, depth }, U32, 3)?.level(level)?))
    };
    Ok(check_copy(&rig.other, (&rig.stream, &mut level(FROM, 1)?), (&rig.stream, &mut level(TO, 2)?))?)
}

fn the_layers_of_a_1d_array_are_slices(rig: &Rig) -> Outcome {
    rig.need(Need::IMAGES)?;
    let (source, row) = (rig.stream.upload(&ramp(volume(FROM)))?, [3..8, 2..3, 1..4]);
    let mut layers = rig.stream.array(ArrayShape::Layered1D { width: 5, layers: 4 }, U32, 1)?;
    let mut tail = layers.region_mut().slice(.., .., 1..)?;
    rig.stream.copy_region(&Region::new(&source, FROM)?.slice(3..8, 2..3, 1..4)?, &mut tail)?;
    let expected: Vec<u32> = [0; 5].into_iter().chain(indices(FROM, row).into_iter().map(|at| at as u32)).collect();
    assert_eq!(rig.stream.download_region::<u32>(&layers)?, expected);

    let mut solid = rig.stream.array(ArrayShape::D3 { width: 5, height: 4, depth: 4 }, U32, 1)?;
    let mut plane = solid.region_mut().slice(.., ..1, ..)?;
    refused(rig.device.capture(|capture| capture.copy_region(&layers, &mut plane)), Unsupported, &["between arrays"]);
    rig.stream.copy_region(&layers, &mut plane)?;
    assert_eq!(rig.stream.download_region::<u32>(&plane)?, expected);
    rig.stream.copy_region(&layers.region().slice(.., .., 2..3)?, &mut solid.region_mut().slice(.., 1..2, 3..)?)?;
    assert_eq!(rig.stream.download_region::<u32>(&solid.region().slice(.., 1..2, 3..)?)?, expected[10..15]);

    let mut more = rig.stream.array(ArrayShape::Layered1D { width: 5, layers: 6 }, U32, 1)?;
    let mut grid = rig.stream.pitched_zeros::<u32>([5, 2, 5])?;
    rig.stream.copy_region(&layers, &mut more.region_mut().slice(.., .., 2..)?)?;
    rig.stream.copy_region(&more.region().slice(.., .., 2..)?, &mut grid.region_mut().slice(.., 1.., 1..)?)?;
    assert_eq!(rig.stream.download_region::<u32>(&grid.region().slice(.., 1.., 1..)?)?, expected);
    assert_eq!(rig.stream.download_region::<u32>(&grid.region().slice(.., ..1, ..)?)?, [0; 25]);
    Ok(())
}
