//! Copies and fills of buffers and slices, in two and three dimensions.

use gpubind::ErrorKind::InvalidValue;
use gpubind::portable::{Region, RegionMut};

use super::grids::*;
use super::rig::{Rig, ramp, refused};
use crate::needs::Outcome;

scenarios! {
    Portable: [
        each_side_is_host_or_device_memory_with_its_own_offset_and_pitch,
        a_copy_out_of_bounds_or_between_sizes_is_refused,
        slices_larger_than_the_staging_memory_pass_in_pieces,
        a_word_fills_just_its_box_of_device_memory,
        a_word_fills_just_its_box_of_host_memory,
        any_value_fills_just_its_box,
        one_part_of_a_grid_is_copied_to_another,
        uses_on_two_streams_are_ordered_and_a_drop_waits,
        a_graph_replays_copies_and_fills_and_keeps_their_memory,
        copies_cross_between_devices,
    ],
    Portable + Simulated: [a_copy_or_a_plain_fill_is_one_call],
}

fn each_side_is_host_or_device_memory_with_its_own_offset_and_pitch(rig: &Rig) -> Outcome {
    check_copies(rig, buffers, buffers)
}

fn a_copy_out_of_bounds_or_between_sizes_is_refused(rig: &Rig) -> Outcome {
    check_bounds(rig, buffers(rig, TO)?)?;
    let (stream, data) = (&rig.stream, ramp(volume(FROM)));
    refused(Region::new(&stream.zeros::<u32>(11)?, [4, 3]), InvalidValue, &["12", "11"]);
    // In 64 bits the product would wrap around to the length.
    refused(Region::from_slice(&data, [(1 << 63) + 108, 2]), InvalidValue, &["address space"]);
    refused(Region::from_slice(&[(); 4], [4]), InvalidValue, &["must have a size"]);
    refused(stream.fill_region(&mut RegionMut::from_slice(&mut [0u8], [1])?, 1u8), InvalidValue, &["borrowed slice"]);
    Ok(())
}

fn slices_larger_than_the_staging_memory_pass_in_pieces(rig: &Rig) -> Outcome {
    for size in [[600_000, 2, 1], [1000, 600, 2], [100, 100, 110]] {
        let (data, mut grid) = (ramp(volume(size)), rig.stream.pitched_zeros::<u32>(size)?);
        rig.stream.upload_region(&data, &mut grid)?;
        assert!(rig.other.download_region::<u32>(&grid)? == data, "{size:?}");
    }
    Ok(())
}

fn a_word_fills_just_its_box_of_device_memory(rig: &Rig) -> Outcome {
    check_word_fills(rig, on_device(&rig.stream, TO)?)
}

fn a_word_fills_just_its_box_of_host_memory(rig: &Rig) -> Outcome {
    check_word_fills(rig, on_host(rig, TO)?)
}

fn any_value_fills_just_its_box(rig: &Rig) -> Outcome {
    check_fill(rig, rig.stream.pitched_zeros::<f64>(TO)?.region_mut(), 0.1f64)?;
    check_fill(rig, RegionMut::new(&mut rig.stream.zeros::<[u8; 3]>(volume(TO))?, TO)?, [1u8, 2, 3])?;
    // A view that does not start its buffer.
    let mut pairs = rig.stream.zeros::<[u8; 2]>(volume(TO) + 1)?;
    check_fill(rig, RegionMut::new(&mut pairs.slice_mut(1..)?, TO)?, [1u8, 2])
}

fn one_part_of_a_grid_is_copied_to_another(rig: &Rig) -> Outcome {
    check_copies_within(rig, buffers)?;
    let (first, mut second) = (rig.module.global::<u8>("counter")?, rig.module.global::<u8>("counter")?);
    let (source, mut destination) = (Region::new(&first, [2, 2])?, RegionMut::new(&mut second, [2, 2])?);
    refused(rig.stream.copy_region(&source, &mut destination), InvalidValue, &["overlap"]);
    Ok(())
}

fn uses_on_two_streams_are_ordered_and_a_drop_waits(rig: &Rig) -> Outcome {
    check_order(rig, on_device(&rig.stream, TO)?)
}

fn a_graph_replays_copies_and_fills_and_keeps_their_memory(rig: &Rig) -> Outcome {
    check_replays(rig, Grid::Device(rig.stream.zeros(volume(REPLAYED))?))
}

fn copies_cross_between_devices(rig: &Rig) -> Outcome {
    check_crossings(rig, on_device, on_device)
}

fn a_copy_or_a_plain_fill_is_one_call(rig: &Rig) -> Outcome {
    let (from, mut to) = (rig.stream.pitched_zeros::<u32>(TO)?, rig.stream.pitched_zeros::<u32>(TO)?);
    let calls = rig.calls(|| {
        rig.stream.copy_region(&from, &mut to)?;
        rig.stream.fill_region(&mut to.region_mut().slice(1..3, .., 2..)?, 0u32)
    })?;
    assert_eq!(calls, rig.pick(["hipMemcpy3DAsync", "hipMemset2DAsync"], ["cuMemcpy3DAsync_v2", "cuMemsetD2D8Async"]));
    Ok(())
}
