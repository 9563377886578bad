//! The settings of a texture that HIP would ignore are refused there, and only where they would have an effect.

use gpubind::ErrorKind::Unsupported;
use gpubind::Result;
use gpubind::portable::AddressMode::{Border, Clamp, Mirror};
use gpubind::portable::ArrayFormat::{F32, U8};
use gpubind::portable::ArrayShape::{D1, D2, D3, Layered1D};
use gpubind::portable::{Sampler, SamplerFlags, Texture, TextureView, ViewFormat};

use super::arrays::mipmapped;
use super::lacks::Need;
use super::rig::{Rig, refused};
use crate::needs::Outcome;

scenarios! {
    Portable: [
        a_border_color_takes_effect_or_is_refused,
        each_axis_has_its_own_address_mode_or_that_is_refused,
        srgb_takes_effect_or_is_refused,
        a_range_of_layers_takes_effect_or_is_refused,
        a_range_of_levels_takes_effect_or_is_refused,
    ],
}

#[track_caller]
fn refused_if(lacks: bool, texture: Result<Texture>, cause: &str) -> Outcome {
    if lacks {
        refused(texture, Unsupported, &[cause]);
        return Ok(());
    }
    Ok(texture?.close()?)
}

fn normalized() -> Sampler {
    Sampler::new().with_flags(SamplerFlags::NORMALIZED_COORDINATES)
}

fn a_border_color_takes_effect_or_is_refused(rig: &Rig) -> Outcome {
    rig.need(Need::IMAGES)?;
    let (array, grid) =
        (rig.stream.array(D2 { width: 4, height: 2 }, F32, 1)?, rig.stream.pitched_zeros::<f32>([4, 2])?);
    let border = |color| Sampler::new().with_address_x(Border).with_address_y(Border).with_border_color(color);
    let (on_hip, colored) = (rig.pick(true, false), border([0.5, 0.0, 0.0, 0.0]));
    refused_if(on_hip, array.texture(&colored), "border_color")?;
    refused_if(on_hip, rig.device.pitched_texture(&grid, F32, 1, &colored), "border_color")?;
    array.texture(&border([0.0; 4]))?;
    array.texture(&Sampler::new().with_address_z(Border).with_border_color([1.0; 4]))?;
    Ok(())
}

fn each_axis_has_its_own_address_mode_or_that_is_refused(rig: &Rig) -> Outcome {
    rig.need(Need::IMAGES)?;
    let has_one = rig.is_hip_before((6, 4))?;
    let (row, solid) = (D1 { width: 4 }, D3 { width: 4, height: 3, depth: 2 });
    let texture = |shape, sampler: Sampler| rig.stream.array(shape, F32, 1)?.texture(&sampler);
    refused_if(has_one, texture(solid, normalized().with_address_z(Mirror)), "address_x")?;
    refused_if(has_one, texture(D2 { width: 4, height: 3 }, Sampler::new().with_address_x(Border)), "address_x")?;
    texture(solid, Sampler::new().with_address_x(Clamp).with_address_z(Mirror))?;
    texture(row, normalized().with_address_x(Mirror))?;
    texture(Layered1D { width: 4, layers: 2 }, normalized().with_address_x(Mirror))?;
    Ok(())
}

fn srgb_takes_effect_or_is_refused(rig: &Rig) -> Outcome {
    rig.need(Need::IMAGES)?;
    let sampler = Sampler::new().with_flags(SamplerFlags::SRGB);
    for channels in [1, 2, 4] {
        let array = rig.stream.array(D2 { width: 4, height: 2 }, U8, channels)?;
        refused_if(rig.pick(channels < 4, false), array.texture(&sampler), "SRGB")?;
    }
    Ok(())
}

fn a_range_of_layers_takes_effect_or_is_refused(rig: &Rig) -> Outcome {
    rig.need(Need::IMAGES)?;
    let array = rig.stream.array(Layered1D { width: 4, layers: 3 }, F32, 1)?;
    for (first, last) in [(0, 2), (1, 2), (0, 1)] {
        let view = TextureView::new(ViewFormat::Float1x32, 4, 0, 3).with_first_layer(first).with_last_layer(last);
        // SAFETY: the view has the array's format and sizes, and some of its layers.
        let texture = unsafe { array.texture_with_view(&Sampler::new(), &view) };
        refused_if(rig.pick((first, last) != (0, 2), false), texture, "layers")?;
    }
    Ok(())
}

fn a_range_of_levels_takes_effect_or_is_refused(rig: &Rig) -> Outcome {
    let array = mipmapped(rig, D2 { width: 8, height: 8 }, F32, 4)?;
    for (first, last) in [(0.0, 3.0), (1.0, 3.0), (0.0, 2.0)] {
        let texture = array.texture(&normalized().with_min_mipmap_level(first).with_max_mipmap_level(last));
        refused_if(rig.pick((first, last) != (0.0, 3.0), false), texture, "max_mipmap_level")?;
    }
    Ok(())
}
