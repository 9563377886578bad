//! Tensor maps.

use gpubind::ErrorKind::InvalidValue;
use gpubind::cuda::{TensorElement, TensorInterleave, TensorL2Promotion, TensorLayout, TensorMap, TensorSwizzle};
use gpubind::portable::{Function, LaunchConfig};

use super::lacks::Need;
use super::rig::{Rig, ramp, refused};
use crate::needs::Outcome;

scenarios! {
    Cuda: [a_tensor_that_does_not_fit_its_memory_or_its_rank_is_refused],
    Cuda + Simulated: [each_kind_of_map_reaches_the_driver_and_keeps_its_memory],
    Cuda + Hardware: [
        a_map_keeps_its_memory_and_reads_tiles,
        a_write_through_a_map_is_ordered,
        layout_options_reach_the_hardware,
        a_map_gathers_columns,
    ],
}

/// 16 columns and 8 rows, in tiles of 8 by 4.
fn matrix() -> TensorLayout {
    TensorLayout::new(TensorElement::U32, &[16, 8])
}
const TILE: [u32; 2] = [8, 4];

/// 2 images of 16 pixels of 4 channels.
fn images() -> TensorLayout {
    TensorLayout::new(TensorElement::U32, &[4, 16, 2])
}

fn kernel(rig: &Rig, name: &str) -> Outcome<Function> {
    rig.need(Need::TENSOR_MAPS)?;
    rig.need(Need::HOPPER)?;
    Ok(rig.device.compile(include_str!("tensors.cu"))?.function(name)?)
}

/// What one of the loading kernels finds at a place.
fn load(rig: &Rig, kernel: &Function, map: &TensorMap, (x, y): (i32, i32)) -> Outcome<Vec<u32>> {
    let mut out = rig.stream.zeros::<u32>(32)?;
    // SAFETY: every map here copies 32 words, which the kernel writes out.
    unsafe { rig.stream.launch(kernel, LaunchConfig::new(1, 1), (map, x, y, &mut out))? };
    Ok(rig.stream.download(&out)?)
}

/// A tile's words, from their column and row in it.
fn tile(word: impl Fn(u32, u32) -> u32) -> Vec<u32> {
    (0..32).map(|index| word(index % 8, index / 8)).collect()
}

fn a_tensor_that_does_not_fit_its_memory_or_its_rank_is_refused(rig: &Rig) -> Outcome {
    let data = rig.stream.zeros::<u32>(128)?;
    let refuses = |layout: TensorLayout, words| refused(TensorMap::tiled(&data, &layout, &TILE), InvalidValue, words);
    refuses(TensorLayout::new(TensorElement::U64, &[16, 8]), &["1024 bytes", "512"]);
    refuses(matrix().with_strides(&[80]), &["624 bytes"]);
    refuses(matrix().with_strides(&[1 << 63]), &["spans"]);
    refuses(TensorLayout::new(TensorElement::U32, &[16, 0]), &["empty"]);
    refuses(matrix().with_strides(&[64, 64]), &["1 strides"]);
    refuses(matrix().with_steps(&[1]), &["2 steps"]);
    refuses(matrix().with_interleave(TensorInterleave::Bytes16), &["strides"]);
    let grouped = |interleave| images().with_strides(&[32, 32]).with_interleave(interleave);
    let tiled = |interleave| TensorMap::tiled(&data, &grouped(interleave), &[4, 2, 1]);
    refused(tiled(TensorInterleave::Bytes16), InvalidValue, &["576 bytes"]);
    refused(tiled(TensorInterleave::Bytes32), InvalidValue, &["640 bytes"]);
    let padded = TensorLayout::new(TensorElement::U4Padded, &[128]);
    refused(TensorMap::tiled(&data.slice(4..)?, &padded, &[128]), InvalidValue, &["multiple of 32"]);
    refuses(images(), &["3 tile sizes"]);
    refused(TensorMap::tiled(&data.slice(4..)?, &matrix(), &TILE), InvalidValue, &["496"]);
    refused(TensorMap::im2col(&data, &images(), &[], 4, 8), InvalidValue, &["1 corners"]);
    refused(TensorMap::im2col_wide(&data, &matrix(), (0, 0), 4, None), InvalidValue, &["3 to 5"]);
    Ok(())
}

/// The simulator encodes a map as the list of the numbers that it was given.
fn each_kind_of_map_reaches_the_driver_and_keeps_its_memory(rig: &Rig) -> Outcome {
    gpubind::Tunable::BlockCacheBytes.set(0);
    rig.need(Need::WIDE_TENSOR_MAPS)?;
    let (sim, data) = (rig.simulator()?, rig.stream.zeros::<u32>(128)?);
    let layout = images().with_swizzle(TensorSwizzle::Bytes128).with_l2_promotion(TensorL2Promotion::Bytes128);
    let layout = layout.with_steps(&[1, 1, 5]).with_nan_fill(true);
    let maps = [
        (TensorMap::tiled(&data, &layout, &[4, 8, 9])?, &[9][..]),
        (TensorMap::im2col(&data, &layout, &[(6, 7)], 4, 8)?, &[6, 7, 4, 8]),
        (TensorMap::im2col_wide(&data, &layout, (6, 7), 4, None)?, &[6, 7, 4, 128, 1]),
    ];
    let (address, allocations) = (data.device_ptr().unwrap(), sim.live().device_memory);
    drop(data);
    rig.device.trim_cache()?;
    assert_eq!(sim.live().device_memory, allocations);
    for (map, own) in maps {
        let numbers: [u64; 16] = bytemuck::pod_read_unaligned(map.as_bytes());
        assert!(numbers.starts_with(&[&[address, 2, 3, 2, 256, 5, 0, 3, 2, 1], own].concat()), "{numbers:?}");
    }
    rig.device.trim_cache()?;
    assert_eq!(sim.live().device_memory, allocations - 1);
    Ok(())
}

fn a_map_keeps_its_memory_and_reads_tiles(rig: &Rig) -> Outcome {
    let load_tile = kernel(rig, "load_tile")?;
    let mut map = TensorMap::tiled(&rig.other.upload(&ramp(128))?, &matrix(), &TILE)?;
    assert_eq!(load(rig, &load_tile, &map, (4, 2))?, tile(|x, y| 16 * (y + 2) + x + 4));
    assert_eq!(load(rig, &load_tile, &map, (12, 0))?, tile(|x, y| if x < 4 { 16 * y + x + 12 } else { 0 }));

    let mut other = rig.other.zeros::<u32>(128)?;
    refused(map.set_memory(&other.slice(..127)?), InvalidValue, &["508"]);
    map.set_memory(&other)?;
    rig.delay(&rig.other)?;
    rig.other.fill(&mut other, 9)?;
    assert_eq!(load(rig, &load_tile, &map, (0, 0))?, [9; 32]);
    Ok(())
}

fn a_write_through_a_map_is_ordered(rig: &Rig) -> Outcome {
    let (fill_tile, data) = (kernel(rig, "fill_tile")?, rig.other.zeros::<u32>(128)?);
    let mut map = TensorMap::tiled(&data, &matrix(), &TILE)?;
    rig.delay(&rig.stream)?;
    // SAFETY: the kernel writes one tile through the map.
    unsafe { rig.stream.launch(&fill_tile, LaunchConfig::new(1, 1), (&mut map, 8, 4, 7u32))? };
    let expected = (0..128).map(|index| if index % 16 >= 8 && index / 16 >= 4 { 7 } else { 0 });
    assert_eq!(rig.other.download(&data)?, Vec::from_iter(expected));
    Ok(())
}

fn layout_options_reach_the_hardware(rig: &Rig) -> Outcome {
    let (load_tile, data) = (kernel(rig, "load_tile")?, rig.stream.upload(&ramp(128))?);
    let padded = TensorLayout::new(TensorElement::U32, &[8, 8]).with_strides(&[64]).with_steps(&[1, 2]);
    let map = TensorMap::tiled(&data, &padded.with_l2_promotion(TensorL2Promotion::Bytes128), &[8, 8])?;
    assert_eq!(load(rig, &load_tile, &map, (0, 0))?, tile(|x, y| 32 * y + x));
    let map = TensorMap::tiled(&data, &TensorLayout::new(TensorElement::F32, &[16, 8]).with_nan_fill(true), &TILE)?;
    assert!(load(rig, &load_tile, &map, (0, 8))?.into_iter().all(|bits| f32::from_bits(bits).is_nan()));
    refused(TensorMap::tiled(&data, &matrix().with_swizzle(TensorSwizzle::Bytes32), &[16, 2]), InvalidValue, &[]);
    Ok(())
}

fn a_map_gathers_columns(rig: &Rig) -> Outcome {
    let load_column = kernel(rig, "load_column")?;
    let map = TensorMap::im2col(&rig.stream.upload(&ramp(128))?, &images(), &[(0, 0)], 4, 8)?;
    assert_eq!(load(rig, &load_column, &map, (2, 1))?, Vec::from_iter(72..104));
    Ok(())
}
