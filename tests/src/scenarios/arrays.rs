//! Making arrays and pitched buffers, and what they hold at first.

use gpubind::ErrorKind::{InvalidValue, Unsupported};
use gpubind::portable::ArrayFormat::{F16, F32, I8, I16, I32, U8, U16, U32};
use gpubind::portable::ArrayShape::{Cubemap, D1, D2, D3, Layered1D, Layered2D, LayeredCubemap};
use gpubind::portable::{Array, ArrayDescriptor, ArrayFlags, ArrayFormat, ArrayShape, MipmappedArray, Pod, Sampler};
use gpubind::{cuda, hip};

use super::lacks::Need;
use super::rig::{Rig, ramp, refused};
use crate::needs::Outcome;

scenarios! {
    Portable: [
        every_shape_starts_zeroed_holds_its_data_and_is_described,
        every_format_has_its_element_size,
        impossible_arrays_are_refused,
        mipmap_levels_halve_and_outlive_their_array,
        a_pitched_buffer_is_zeroed_with_its_padding,
    ],
    Portable + Simulated: [a_failure_half_way_leaks_nothing],
    Hip: [channels_are_described_in_bits, a_device_makes_arrays_and_textures_just_if_it_says_so],
    Cuda + Hardware: [arrays_without_memory_say_what_they_need],
}

const NONE: ArrayFlags = ArrayFlags::empty();

/// Whether the device is HIP's, of a release before this one.
pub fn is_hip_before(rig: &Rig, major: u32, minor: u32) -> Outcome<bool> {
    Ok(rig.pick(true, false) && hip::library().release()?.is_some_and(|at| (at.major, at.minor) < (major, minor)))
}

/// A mipmapped array of one channel, which HIP has only on some systems.
pub fn mipmapped(rig: &Rig, shape: ArrayShape, format: ArrayFormat, levels: u32) -> Outcome<MipmappedArray> {
    rig.need(Need::MIPMAPS)?;
    Ok(rig.stream.mipmapped_array(shape, format, 1, levels, NONE)?)
}

/// Checks that an array of `u32` is zeroed, and that it keeps what is written.
fn round_trip(rig: &Rig, array: &mut Array) -> Outcome {
    let data = ramp(<[usize; 3]>::from(array.shape().extent()).iter().product());
    assert_eq!(rig.other.download_region::<u32>(array)?, vec![0; data.len()], "{array:?}");
    rig.stream.upload_region(&data, array)?;
    assert_eq!(rig.other.download_region::<u32>(array)?, data, "{array:?}");
    Ok(())
}

fn every_shape_starts_zeroed_holds_its_data_and_is_described(rig: &Rig) -> Outcome {
    rig.need(Need::IMAGES)?;
    let (layered, cube) = (ArrayFlags::LAYERED, ArrayFlags::CUBEMAP);
    for (shape, [width, height, depth], flags) in [
        (D1 { width: 7 }, [7, 0, 0], NONE),
        (D2 { width: 7, height: 5 }, [7, 5, 0], ArrayFlags::SURFACE),
        (D2 { width: 7, height: 1 }, [7, 1, 0], ArrayFlags::TEXTURE_GATHER),
        (D3 { width: 7, height: 5, depth: 3 }, [7, 5, 3], NONE),
        (Layered1D { width: 7, layers: 3 }, [7, 0, 3], layered),
        (Layered2D { width: 7, height: 5, layers: 3 }, [7, 5, 3], layered),
        (Cubemap { size: 5 }, [5, 5, 6], cube),
        (LayeredCubemap { size: 5, cubes: 2 }, [5, 5, 12], layered | cube),
    ] {
        // Twice, so that the second is likely to get the memory that the first wrote.
        for given in [flags - layered - cube, flags] {
            let array = rig.stream.array_with(shape, U32, 1, given);
            if flags.contains(cube) && rig.pick(true, false) {
                refused(array, InvalidValue, &[]);
                continue;
            }
            let mut array = array?;
            round_trip(rig, &mut array)?;
            assert_eq!((array.shape(), array.device()), (shape, rig.device.clone()));
            if is_hip_before(rig, 5, 7)? {
                refused(array.descriptor(), Unsupported, &[]);
            } else {
                assert_eq!(array.descriptor()?, ArrayDescriptor::new(width, height, depth, U32, 1, flags));
            }
            array.close()?;
        }
    }
    Ok(())
}

fn every_format_has_its_element_size(rig: &Rig) -> Outcome {
    fn check<T: Pod + PartialEq + std::fmt::Debug>(rig: &Rig, format: ArrayFormat, channels: u32, value: T) -> Outcome {
        let mut array = rig.stream.array(D2 { width: 3, height: 2 }, format, channels)?;
        rig.stream.fill_region(&mut array.region_mut().slice(1.., 1.., ..)?, value)?;
        let zero = T::zeroed();
        assert_eq!(rig.stream.download_region::<T>(&array)?, [zero, zero, zero, zero, value, value]);
        if !is_hip_before(rig, 5, 7)? {
            assert_eq!(array.descriptor().map(|it| (it.format(), it.channels()))?, (format, channels));
        }
        Ok(())
    }
    rig.need(Need::IMAGES)?;
    check(rig, U8, 1, 9u8)?;
    check(rig, I8, 4, [-1i8, 2, -3, 4])?;
    check(rig, U16, 2, [1u16, 2])?;
    check(rig, I16, 1, -5i16)?;
    check(rig, F16, 4, [0x3c00u16, 0x4000, 0x4200, 0x4400])?;
    check(rig, U32, 2, [7u32, 8])?;
    check(rig, I32, 1, -7i32)?;
    check(rig, F32, 4, [1.0f32, 2.0, 3.0, 4.0])
}

fn impossible_arrays_are_refused(rig: &Rig) -> Outcome {
    let (stream, square) = (&rig.stream, D2 { width: 8, height: 8 });
    for shape in [
        D1 { width: 0 },
        D2 { width: 4, height: 0 },
        D3 { width: 4, height: 0, depth: 4 },
        Layered1D { width: 4, layers: 0 },
        D1 { width: (1 << 32) + 4 },
        LayeredCubemap { size: 4, cubes: usize::MAX },
    ] {
        refused(stream.array(shape, U8, 1), InvalidValue, &["each size"]);
    }
    refused(stream.array(D3 { width: 1 << 30, height: 1 << 30, depth: 16 }, U8, 1), InvalidValue, &["address space"]);
    assert!(stream.array(D2 { width: 1 << 24, height: 1 }, U8, 1).is_err_and(|error| error.code().is_some()));
    for channels in [0, 3, 5] {
        refused(stream.array(square, U8, channels), InvalidValue, &["1, 2 or 4"]);
    }
    refused(stream.array_with(square, U8, 1, ArrayFlags::CUBEMAP), InvalidValue, &["CUBEMAP"]);
    refused(stream.array_with(D1 { width: 4 }, U8, 1, ArrayFlags::TEXTURE_GATHER), InvalidValue, &["TEXTURE_GATHER"]);
    refused(stream.array_with(square, U8, 1, ArrayFlags::SPARSE), InvalidValue, &["uninit_array"]);
    refused(stream.mipmapped_array(square, U8, 1, 1, ArrayFlags::DEFERRED_MAPPING), InvalidValue, &["uninit_array"]);
    for levels in [0, 5] {
        refused(stream.mipmapped_array(square, U8, 1, levels, NONE), InvalidValue, &["1 to 4 levels"]);
    }
    Ok(())
}

fn mipmap_levels_halve_and_outlive_their_array(rig: &Rig) -> Outcome {
    for (shape, extents) in [
        (D1 { width: 5 }, [[5, 1, 1], [2, 1, 1], [1, 1, 1]]),
        (D3 { width: 3, height: 2, depth: 7 }, [[3, 2, 7], [1, 1, 3], [1, 1, 1]]),
        (Layered2D { width: 7, height: 2, layers: 9 }, [[7, 2, 9], [3, 1, 9], [1, 1, 9]]),
    ] {
        let array = mipmapped(rig, shape, U32, shape.max_levels())?;
        assert_eq!((array.levels(), array.shape()), (3, shape));
        refused(array.level(3), InvalidValue, &["no level 3"]);
        let levels = [array.level(0)?, array.level(1)?, array.level(2)?];
        refused(rig.stream.copy_region(&array.level(1)?, &mut array.level(1)?), InvalidValue, &["overlap"]);
        array.close()?;
        for (mut level, extent) in levels.into_iter().zip(extents) {
            assert_eq!(level.shape().extent(), extent.into());
            if !is_hip_before(rig, 5, 7)? {
                let driver = level.descriptor()?;
                assert_eq!([driver.width(), driver.height().max(1), driver.depth().max(1)], extent);
            }
            round_trip(rig, &mut level)?;
        }
    }
    Ok(())
}

fn a_pitched_buffer_is_zeroed_with_its_padding(rig: &Rig) -> Outcome {
    for _ in 0..2 {
        let mut grid = rig.stream.pitched_zeros::<[u8; 3]>([5, 3, 2])?;
        let pitch = grid.pitch();
        assert!(pitch > 15 && grid.extent() == [5, 3, 2].into());
        assert_eq!(rig.other.download(grid.as_bytes())?, vec![0; pitch * 6]);
        rig.stream.fill_region(&mut grid, [1u8, 2, 3])?;
        let row = [[1, 2, 3].repeat(5), vec![0; pitch - 15]].concat();
        assert_eq!(rig.other.download(grid.as_bytes())?, row.repeat(6));
        grid.close()?;
    }
    assert!(rig.stream.download_region::<u8>(&rig.stream.pitched_zeros::<u8>([4, 0])?)?.is_empty());
    for extent in [[usize::MAX, 1, 1], [1 << 31, 1 << 31, 1], [1, 1 << 30, 1 << 30]] {
        refused(rig.stream.pitched_zeros::<u32>(extent), InvalidValue, &["address space"]);
    }
    refused(rig.stream.pitched_zeros::<()>([4]), InvalidValue, &["must have a size"]);
    Ok(())
}

/// The frame checks for leaks and for misuse of the driver.
fn a_failure_half_way_leaks_nothing(rig: &Rig) -> Outcome {
    rig.need(Need::IMAGES)?;
    let (sim, square) = (rig.simulator()?, D2 { width: 4, height: 4 });
    let work = || {
        let grid = rig.stream.pitched_zeros::<u32>([4, 4])?;
        let array = rig.stream.mipmapped_array(square, U32, 1, 2, NONE)?;
        rig.stream.copy_region(&grid, &mut array.level(0)?)?;
        array.level(1)?.texture(&Sampler::new())
    };
    for (nth, on_hip, on_cuda) in [
        (1, "hipMemsetD8Async", "cuMemsetD8Async"),
        (1, "hipMipmappedArrayCreate", "cuMipmappedArrayCreate"),
        (2, "hipMipmappedArrayGetLevel", "cuMipmappedArrayGetLevel"),
        (2, "hipMemcpy3DAsync", "cuMemcpy3DAsync_v2"),
        (3, "hipMemcpy3DAsync", "cuMemcpy3DAsync_v2"),
        (1, "hipTexObjectCreate", "cuTexObjectCreate"),
    ] {
        sim.fail(nth, Some(rig.pick(on_hip, on_cuda)), super::failures::UNKNOWN);
        let error = refused(work(), gpubind::ErrorKind::Other, &[]);
        assert!(error.location().file().ends_with("scenarios/arrays.rs"), "{error}");
    }
    Ok(())
}

fn channels_are_described_in_bits(rig: &Rig) -> Outcome {
    rig.need(Need::IMAGES)?;
    let array = hip::Device::new(0)?.stream()?.array(D1 { width: 4 }, I16, 2)?;
    let channels = array.channel_descriptor()?;
    assert_eq!([channels.x(), channels.y(), channels.z(), channels.w()], [16, 16, 0, 0]);
    assert_eq!(channels.kind(), hip::ChannelKind::Signed);
    Ok(())
}

fn a_device_makes_arrays_and_textures_just_if_it_says_so(rig: &Rig) -> Outcome {
    let data = rig.stream.zeros::<f32>(64)?;
    let made = [
        rig.stream.array(D2 { width: 4, height: 4 }, F32, 1).map(drop),
        rig.device.linear_texture(&data, F32, 1, &Sampler::new()).map(drop),
    ];
    let refusal = (!rig.has(Need::IMAGES)?).then_some(Unsupported);
    assert_eq!(made.map(|result| result.err().map(|error| error.kind())), [refusal; 2]);
    assert_eq!(rig.other.download(&data)?, [0.0; 64]);
    Ok(())
}

fn arrays_without_memory_say_what_they_need(_: &Rig) -> Outcome {
    let (device, shape) = (cuda::Device::new(0)?, D2 { width: 1024, height: 1024 });
    // SAFETY: no element of the arrays is used.
    let make = |flags| unsafe {
        Ok::<_, gpubind::Error>((
            device.uninit_array(shape, F32, 1, flags)?,
            device.uninit_mipmapped_array(shape, F32, 1, 11, flags)?,
        ))
    };
    let (plain, mipmapped) = make(ArrayFlags::DEFERRED_MAPPING)?;
    let (one, all) = (plain.memory_requirements(&device)?, mipmapped.memory_requirements(&device)?);
    assert!(4 << 20 <= one.size() && one.size() < all.size() && one.alignment().is_power_of_two(), "{one:?} {all:?}");
    let (plain, mipmapped) = make(ArrayFlags::SPARSE)?;
    let (one, all) = (plain.sparse_properties()?, mipmapped.sparse_properties()?);
    assert_eq!(one.tile_width() * one.tile_height() * one.tile_depth() * 4, 64 << 10);
    assert!((1..11).contains(&all.miptail_first_level()) && all.miptail_size() > 0, "{all:?}");
    Ok(())
}
