//! Textures and surfaces as the arguments of kernels.

use gpubind::ErrorKind::{InvalidValue, Unsupported};
use gpubind::portable::ArrayFormat::{F32, U8, U32};
use gpubind::portable::ArrayShape::{Cubemap, D2, D3, Layered1D, Layered2D};
use gpubind::portable::{
    AddressMode, Array, ArrayFlags, ArrayShape, Buffer, FilterMode, Function, LaunchConfig, Module, Region, Sampler,
    SamplerFlags, Stream, Texture, TextureSource, TextureView, ViewFormat,
};
use gpubind::{Result, cuda};

use super::arrays::{is_hip_before, mipmapped};
use super::lacks::Need;
use super::rig::{Rig, ramp, refused};
use crate::needs::Outcome;

scenarios! {
    Portable: [
        a_launch_waits_for_the_memory_of_its_texture_and_keeps_it,
        a_surface_writes_its_array_in_order,
        a_graph_keeps_its_textures,
        a_texture_says_how_it_was_made,
        memory_that_does_not_fit_a_texture_is_refused,
        an_array_or_a_misaligned_view_is_no_memory_for_a_texture,
        a_texture_cannot_be_over_another_devices_memory,
    ],
    Portable + Hardware: [samplers_filter_wrap_and_scale, every_kind_of_array_is_sampled, levels_are_sampled],
    Cuda: [a_surface_names_its_array],
}

const SOURCE: &str = include_str!("../../sim/textures.cu");
const WIDTH: usize = 20;
const LEN: usize = WIDTH * 15;
const IMAGE: ArrayShape = D2 { width: WIDTH, height: LEN / WIDTH };

fn integers() -> Sampler {
    Sampler::new().with_flags(SamplerFlags::READ_AS_INTEGER)
}

/// Queues the reading of a 2D texture of the size of `IMAGE`.
fn fetch(kernel: &Function, stream: &Stream, texture: &Texture) -> Result<Buffer<u32>> {
    let mut out = stream.zeros(LEN)?;
    // SAFETY: the kernel reads the texture, and writes the first `LEN` elements.
    unsafe { stream.launch(kernel, LaunchConfig::for_len(LEN), (texture, &mut out, WIDTH as u32, LEN as u32))? };
    Ok(out)
}

fn a_launch_waits_for_the_memory_of_its_texture_and_keeps_it(rig: &Rig) -> Outcome {
    rig.need(Need::IMAGES)?;
    let kernel = rig.device.compile(SOURCE)?.function("fetch")?;
    let (mut array, mut grid) = (rig.stream.array(IMAGE, U32, 1)?, rig.stream.pitched_zeros::<u32>(IMAGE.extent())?);
    let textures = [array.texture(&integers())?, rig.device.pitched_texture(&grid, U32, 1, &integers())?];
    for (mut memory, texture) in [array.region_mut(), grid.region_mut()].into_iter().zip(&textures) {
        rig.delay(&rig.stream)?;
        rig.stream.upload_region(&ramp(LEN), &mut memory)?;
        let after_write = fetch(&kernel, &rig.other, texture)?;
        rig.delay(&rig.other)?;
        let before_write = fetch(&kernel, &rig.other, texture)?;
        rig.stream.fill_region(&mut memory, 9u32)?;
        assert_eq!([rig.stream.download(&after_write)?, rig.stream.download(&before_write)?], [ramp(LEN), ramp(LEN)]);
    }
    drop((array, grid));
    for texture in textures {
        rig.delay(&rig.other)?;
        let out = fetch(&kernel, &rig.other, &texture)?;
        texture.close()?;
        assert_eq!(rig.stream.download(&out)?, [9; LEN]);
    }
    Ok(())
}

fn a_surface_writes_its_array_in_order(rig: &Rig) -> Outcome {
    rig.need(Need::IMAGES)?;
    let mut array = rig.stream.array_with(IMAGE, U32, 1, ArrayFlags::SURFACE)?;
    if is_hip_before(rig, 5, 7)? {
        refused(array.surface(), Unsupported, &[]);
        return Ok(());
    }
    let (module, mut surface) = (rig.device.compile(SOURCE)?, array.surface()?);
    let (bump, texture) = (module.function("bump")?, array.texture(&integers())?);
    rig.stream.upload_region(&ramp(LEN), &mut array)?;
    let mut bump = || {
        rig.delay(&rig.other)?;
        // SAFETY: each thread reads and writes its own element of the surface.
        unsafe { rig.other.launch(&bump, LaunchConfig::for_len(LEN), (&mut surface, WIDTH as u32, LEN as u32)) }
    };
    bump()?;
    assert_eq!(rig.stream.download_region::<u32>(&array)?, ramp(LEN + 1)[1..]);
    array.close()?;
    bump()?;
    let out = fetch(&module.function("fetch")?, &rig.stream, &texture)?;
    surface.close()?;
    assert_eq!(rig.stream.download(&out)?, ramp(LEN + 2)[2..]);
    Ok(())
}

fn a_graph_keeps_its_textures(rig: &Rig) -> Outcome {
    rig.need(Need::IMAGES)?;
    rig.need_launch_capture()?;
    let kernel = rig.device.compile(SOURCE)?.function("fetch")?;
    let (mut array, mut out) = (rig.stream.array(IMAGE, U32, 1)?, rig.stream.zeros::<u32>(LEN)?);
    let texture = array.texture(&integers())?;
    // SAFETY: the kernel reads the texture, and writes the first `LEN` elements.
    let graph = rig.device.capture(|capture| unsafe {
        capture.launch(&kernel, LaunchConfig::for_len(LEN), (&texture, &mut out, WIDTH as u32, LEN as u32))
    })?;
    let graph = graph.instantiate()?;
    rig.delay(&rig.stream)?;
    rig.stream.upload_region(&ramp(LEN), &mut array)?;
    drop((texture, array));
    rig.other.replay(&graph)?;
    assert_eq!(rig.stream.download(&out)?, ramp(LEN));
    Ok(())
}

fn a_texture_says_how_it_was_made(rig: &Rig) -> Outcome {
    rig.need(Need::IMAGES)?;
    let array = rig.stream.array(D3 { width: 4, height: 3, depth: 2 }, F32, 1)?;
    let [y, z] =
        if is_hip_before(rig, 6, 4)? { [AddressMode::Mirror; 2] } else { [AddressMode::Border, AddressMode::Clamp] };
    let sampler = Sampler::new()
        .with_address_x(AddressMode::Mirror)
        .with_address_y(y)
        .with_address_z(z)
        .with_flags(SamplerFlags::NORMALIZED_COORDINATES);
    let view = TextureView::new(ViewFormat::Uint1x32, 4, 3, 2);
    // SAFETY: the view has the array's sizes, and elements of four bytes.
    let texture = unsafe { array.texture_with_view(&sampler, &view)? };
    let (found, seen) = (texture.sampler()?, texture.view()?);
    let modes = |it: &Sampler| (it.address_x(), it.address_y(), it.address_z());
    assert_eq!((modes(&found), found.filter()), (modes(&sampler), Some(FilterMode::Point)));
    assert!(found.flags().is_some_and(|flags| flags.contains(SamplerFlags::NORMALIZED_COORDINATES)));
    assert_eq!((seen.format(), seen.width(), seen.height(), seen.depth()), (ViewFormat::Uint1x32, 4, 3, 2));
    let raw = array.as_hip().map(|it| it.as_raw().addr()).or(array.as_cuda().map(|it| it.as_raw().addr()));
    assert_eq!(Some(texture.source()?), raw.map(TextureSource::Array));

    let grid = rig.stream.pitched_zeros::<[u8; 4]>([6, 5])?;
    let (address, pitch) = (grid.as_bytes().device_ptr().unwrap_or(0), grid.pitch());
    let rows = rig.device.pitched_texture(&grid.region().slice(..5, ..3, ..)?, U8, 4, &integers())?;
    assert_eq!(rows.source()?, TextureSource::Pitched { address, format: U8, channels: 4, width: 5, height: 3, pitch });
    let row = rig.device.linear_texture(&grid.as_bytes().slice(..100)?, U8, 1, &integers())?;
    assert_eq!(row.source()?, TextureSource::Linear { address, format: U8, channels: 1, bytes: 100 });
    assert_ne!(row.device_handle(), rows.device_handle());

    let widest = rig.device.max_linear_texture_width(F32, 4);
    if is_hip_before(rig, 7, 1)? {
        refused(widest, Unsupported, &[]);
    } else {
        assert!((1 << 20..=rig.device.max_linear_texture_width(U8, 1)?).contains(&widest?));
    }
    Ok(())
}

fn memory_that_does_not_fit_a_texture_is_refused(rig: &Rig) -> Outcome {
    let (device, sampler, buffer) = (&rig.device, Sampler::new(), rig.stream.zeros::<f32>(1024)?);
    refused(device.linear_texture(&buffer, F32, 2, &sampler), InvalidValue, &["8 bytes", "have 4"]);
    refused(device.linear_texture(&buffer, U8, 3, &sampler), InvalidValue, &["1, 2 or 4"]);
    refused(device.linear_texture(&buffer.slice(..0)?, F32, 1, &sampler), InvalidValue, &["one element"]);
    let (host, pinned) = ([0f32; 4], device.pinned::<f32>(4)?);
    let solid = Region::new(&buffer, [256, 2, 2])?;
    for region in [Region::from_slice(&host, [2, 2])?, Region::new(&pinned, [2, 2])?, solid] {
        refused(device.pitched_texture(&region, F32, 1, &sampler), InvalidValue, &["one slice"]);
    }
    Ok(())
}

fn an_array_or_a_misaligned_view_is_no_memory_for_a_texture(rig: &Rig) -> Outcome {
    rig.need(Need::IMAGES)?;
    let (device, sampler, buffer) = (&rig.device, Sampler::new(), rig.stream.zeros::<f32>(1024)?);
    assert!(refused(device.linear_texture(&buffer.slice(1..)?, F32, 1, &sampler), InvalidValue, &[]).code().is_some());
    refused(device.pitched_texture(&rig.stream.array(IMAGE, F32, 1)?, F32, 1, &sampler), InvalidValue, &["one slice"]);
    Ok(())
}

fn a_texture_cannot_be_over_another_devices_memory(rig: &Rig) -> Outcome {
    let (far, buffer) = (rig.second_device()?, rig.stream.zeros::<f32>(4)?);
    far.enable_peer_access(&rig.device)?;
    refused(far.linear_texture(&buffer, F32, 1, &Sampler::new()), InvalidValue, &["belongs to"]);
    Ok(())
}

/// What one of the `sample_` kernels reads at a place.
fn sample(rig: &Rig, (module, kernel): (&Module, &str), texture: &Texture, [x, y, z]: [f32; 3]) -> Result<f32> {
    let mut out = rig.other.zeros::<f32>(1)?;
    // SAFETY: the kernel reads the texture, which is of its kind, and writes one element.
    unsafe { rig.other.launch(&module.function(kernel)?, LaunchConfig::new(1, 1), (texture, x, y, z, &mut out))? };
    Ok(rig.other.download(&out)?[0])
}

/// An array of `f32` in which each element is its own index.
fn counting(rig: &Rig, shape: ArrayShape) -> Result<Array> {
    let mut array = rig.stream.array(shape, F32, 1)?;
    let data: Vec<f32> = (0..<[usize; 3]>::from(shape.extent()).iter().product()).map(|at: usize| at as f32).collect();
    rig.stream.upload_region(&data, &mut array).map(|()| array)
}

fn samplers_filter_wrap_and_scale(rig: &Rig) -> Outcome {
    rig.need(Need::IMAGES)?;
    let (module, array) = (rig.device.compile(SOURCE)?, counting(rig, D2 { width: 4, height: 2 })?);
    let read =
        |array: &Array, sampler, x, y| sample(rig, (&module, "sample_2d"), &array.texture(&sampler)?, [x, y, 0.0]);
    assert_eq!(read(&array, Sampler::new().with_filter(FilterMode::Linear), 2.0, 1.0)?, 3.5);
    let normalized = |mode| {
        Sampler::new().with_flags(SamplerFlags::NORMALIZED_COORDINATES).with_address_x(mode).with_address_y(mode)
    };
    for (mode, value) in [(AddressMode::Wrap, 5.0), (AddressMode::Clamp, 7.0), (AddressMode::Mirror, 6.0)] {
        assert_eq!(read(&array, normalized(mode), 1.375, 0.75)?, value, "{mode:?}");
    }
    let border = normalized(AddressMode::Border).with_border_color([rig.pick(0.0, -2.0); 4]);
    assert_eq!(read(&array, border, 1.375, 0.75)?, rig.pick(0.0, -2.0));
    let mut bytes = rig.stream.array(D2 { width: 2, height: 2 }, U8, 1)?;
    rig.stream.fill_region(&mut bytes, 255u8)?;
    refused(bytes.texture(&Sampler::new()), InvalidValue, &["READ_AS_INTEGER"]);
    assert_eq!(read(&bytes, Sampler::new().with_flags(SamplerFlags::empty()), 0.5, 0.5)?, 1.0);
    Ok(())
}

fn every_kind_of_array_is_sampled(rig: &Rig) -> Outcome {
    rig.need(Need::IMAGES)?;
    let (module, sampler) = (rig.device.compile(SOURCE)?, Sampler::new());
    let kinds = [
        ("sample_3d", D3 { width: 4, height: 3, depth: 2 }, [2.5, 1.5, 1.5], 18.0),
        ("sample_layer_1d", Layered1D { width: 4, layers: 3 }, [1.5, 0.0, 2.0], 9.0),
        ("sample_layer_2d", Layered2D { width: 4, height: 3, layers: 2 }, [3.5, 0.5, 1.0], 15.0),
        ("sample_cube", Cubemap { size: 1 }, [0.0, -1.0, 0.0], 3.0),
    ];
    for &(kernel, shape, place, value) in &kinds[..rig.pick(3, 4)] {
        assert_eq!(
            sample(rig, (&module, kernel), &counting(rig, shape)?.texture(&sampler)?, place)?,
            value,
            "{kernel}"
        );
    }
    let linear = rig.device.linear_texture(&rig.stream.upload(&[3f32, 5.0, 8.0])?, F32, 1, &sampler)?;
    assert_eq!(sample(rig, (&module, "sample_linear"), &linear, [2.0; 3])?, 8.0);
    Ok(())
}

fn levels_are_sampled(rig: &Rig) -> Outcome {
    rig.need(Need::MIPMAPS)?;
    let (module, array) = (rig.device.compile(SOURCE)?, mipmapped(rig, D2 { width: 8, height: 8 }, F32, 4)?);
    let sampler = Sampler::new().with_flags(SamplerFlags::NORMALIZED_COORDINATES).with_max_mipmap_level(3.0);
    let view = TextureView::new(ViewFormat::Float1x32, 8, 8, 0).with_first_mipmap_level(1).with_last_mipmap_level(3);
    // SAFETY: the view has the array's format and sizes, and three of its levels.
    let (all, tail) = (array.texture(&sampler)?, unsafe { array.texture_with_view(&sampler, &view) });
    let blended = array.texture(&sampler.with_mipmap_filter(FilterMode::Linear))?;
    assert!(matches!(all.source()?, TextureSource::MipmappedArray(_)));
    rig.delay(&rig.stream)?;
    for level in 0..4 {
        rig.stream.fill_region(&mut array.level(level)?, 10.0 * level as f32)?;
    }
    let read = |texture: &Texture, level| sample(rig, (&module, "sample_level"), texture, [0.5, 0.5, level]);
    assert_eq!([read(&all, 2.0)?, read(&blended, 1.5)?], [20.0, 15.0]);
    if rig.pick(true, false) {
        refused(tail, Unsupported, &["levels"]);
    } else {
        assert_eq!(read(&tail?, 2.0)?, 30.0);
    }
    Ok(())
}

fn a_surface_names_its_array(_: &Rig) -> Outcome {
    let stream = cuda::Device::new(0)?.stream()?;
    let array = stream.array_with(IMAGE, U32, 1, ArrayFlags::SURFACE)?;
    let (first, second) = (array.surface()?, array.surface()?);
    assert_eq!(first.raw_array()?, array.as_raw());
    assert_ne!(first.device_handle(), second.device_handle());
    Ok(())
}
