//! Work on memory that drivers handle in parts: several mappings of a virtual buffer, and rows of host memory.

use gpubind::ErrorKind::Unsupported;
use gpubind::portable::ArrayFormat::U32;
use gpubind::portable::{ArrayShape, AsViewMut, Region, RegionMut, Sampler, VirtualBuffer};

use super::lacks::Need;
use super::rig::{Rig, ramp, refused};
use crate::needs::Outcome;

scenarios! {
    Portable: [
        ranges_cross_mappings,
        a_copy_between_devices_crosses_mappings,
        regions_cross_mappings,
        captured_work_crosses_mappings,
        a_region_of_an_array_crosses_mappings,
        a_texture_reads_one_mapping_or_is_refused,
        every_row_of_host_memory_is_filled,
    ],
}

/// A zeroed buffer of three mappings, and the length of each.
fn mappings(rig: &Rig) -> Outcome<(VirtualBuffer<u32>, usize)> {
    let step = rig.device.recommended_granularity()? / 4;
    let mut data = rig.device.reserve::<u32>(3 * step)?;
    (1..=3).try_for_each(|count| rig.stream.grow(&mut data, count * step))?;
    Ok((data, step))
}

fn ranges_cross_mappings(rig: &Rig) -> Outcome {
    let ((mut data, step), (mut other, _)) = (mappings(rig)?, mappings(rig)?);
    rig.stream.fill(&mut data, 0x0102_0304)?;
    assert!(rig.other.download(&data)? == vec![0x0102_0304; 3 * step]);
    rig.stream.upload_into(&ramp(20), &mut data.slice_mut(step - 7..step + 13)?)?;
    rig.stream.copy(&data.slice(step - 7..step + 13)?, &mut other.slice_mut(2 * step - 11..2 * step + 9)?)?;
    assert_eq!(rig.other.download(&other.slice(2 * step - 12..2 * step + 10)?)?, [&[0], &*ramp(20), &[0]].concat());

    // One of these elements lies in both mappings.
    let mut wide = rig.device.reserve::<[u32; 3]>(2 * step / 3)?;
    [1, 2 * step / 3].into_iter().try_for_each(|len| rig.stream.grow(&mut wide, len))?;
    let around = step / 3 - 5..step / 3 + 5;
    rig.stream.fill(&mut wide.slice_mut(around.clone())?, [1, 2, 3])?;
    assert_eq!(rig.other.download(&wide.slice(around)?)?, [[1, 2, 3]; 10]);
    Ok(())
}

fn a_copy_between_devices_crosses_mappings(rig: &Rig) -> Outcome {
    let (far, (mut data, step)) = (rig.second_device()?, mappings(rig)?);
    let source = far.stream()?.upload(&ramp(20))?;
    rig.stream.copy(&source, &mut data.slice_mut(step - 7..step + 13)?)?;
    assert_eq!(rig.other.download(&data.slice(step - 7..step + 13)?)?, ramp(20));
    Ok(())
}

const WHOLE: [usize; 3] = [7, 5, 4];
const VOLUME: usize = 7 * 5 * 4;
const INNER: usize = 5 * 3 * 3;

fn inner(memory: &mut impl AsViewMut<u32>) -> gpubind::Result<RegionMut<'_>> {
    RegionMut::new(memory, WHOLE)?.slice(1..6, 1..4, 1..)
}

/// All of a box whose inner part holds `values`, and that is 0 elsewhere.
fn framed(values: impl IntoIterator<Item = u32>) -> Vec<u32> {
    let is_inner = |at: &usize| (1..6).contains(&(at % 7)) && (1..4).contains(&(at / 7 % 5)) && at / 35 >= 1;
    let mut all = vec![0; VOLUME];
    (0..VOLUME).filter(is_inner).zip(values).for_each(|(at, value)| all[at] = value);
    all
}

fn regions_cross_mappings(rig: &Rig) -> Outcome {
    let ((mut data, step), (mut other, _)) = (mappings(rig)?, mappings(rig)?);
    // The seam lies before the part, in its first row, between rows, between slices, in its last row, and after it.
    for before in [20, 45, 49, 70, 129, 135] {
        let mut view = data.slice_mut(step - before..step - before + VOLUME)?;
        for value in [0x0505_0505, 0x0102_0304] {
            rig.stream.fill(&mut view, 0)?;
            rig.stream.fill_region(&mut inner(&mut view)?, value)?;
            assert_eq!(rig.other.download(&view)?, framed([value; INNER]), "{before}");
        }
        rig.stream.upload_region(&ramp(INNER), &mut inner(&mut view)?)?;
        assert_eq!(rig.other.download(&view)?, framed(ramp(INNER)), "{before}");
        assert_eq!(rig.other.download_region::<u32>(&inner(&mut view)?)?, ramp(INNER), "{before}");

        let mut target = other.slice_mut(2 * step - 87..2 * step - 87 + VOLUME)?;
        rig.stream.fill(&mut target, 0)?;
        rig.stream.copy_region(&inner(&mut view)?, &mut inner(&mut target)?)?;
        assert_eq!(rig.other.download(&target)?, framed(ramp(INNER)), "{before}");
    }
    // Each row in a mapping of its own.
    rig.stream.fill_region(&mut RegionMut::new(&mut data, [step, 3])?.slice(200..202, .., ..)?, u32::MAX)?;
    let rows = Region::new(&data, [step, 3])?.slice(199..202, .., ..)?;
    assert_eq!(rig.other.download_region::<u32>(&rows)?, [0, u32::MAX, u32::MAX].repeat(3));
    Ok(())
}

fn captured_work_crosses_mappings(rig: &Rig) -> Outcome {
    let ((mut data, step), mut plain) = (mappings(rig)?, rig.stream.zeros::<u32>(VOLUME)?);
    let (mut view, mut whole) = (data.slice_mut(step - 80..step - 80 + VOLUME)?, rig.stream.zeros::<u32>(VOLUME)?);
    let graph = rig.device.capture(|capture| {
        capture.fill(&mut view, 9)?;
        capture.fill_region(&mut inner(&mut view)?, 0x0505_0505u32)?;
        capture.copy_region(&inner(&mut view)?, &mut inner(&mut plain)?)?;
        capture.copy(&view, &mut whole)
    })?;
    rig.stream.replay(&graph.instantiate()?)?;
    let expected = framed([0x0505_0505; INNER]);
    assert_eq!(rig.other.download(&plain)?, expected);
    assert_eq!(rig.other.download(&whole)?, expected.iter().map(|&value| value.max(9)).collect::<Vec<_>>());
    Ok(())
}

fn a_region_of_an_array_crosses_mappings(rig: &Rig) -> Outcome {
    rig.need(Need::IMAGES)?;
    let (mut data, step) = mappings(rig)?;
    let mut array = rig.stream.array(ArrayShape::D3 { width: 5, height: 3, depth: 3 }, U32, 1)?;
    rig.stream.upload_region(&ramp(INNER), &mut array)?;
    let mut view = data.slice_mut(step - 80..step - 80 + VOLUME)?;
    rig.stream.copy_region(&array, &mut inner(&mut view)?)?;
    assert_eq!(rig.other.download(&view)?, framed(ramp(INNER)));
    Ok(())
}

fn a_texture_reads_one_mapping_or_is_refused(rig: &Rig) -> Outcome {
    if rig.pick(false, true) {
        rig.need(Need::IMAGES)?;
    }
    let ((data, step), sampler) = (mappings(rig)?, Sampler::new());
    let (across, within) = (data.slice(step - 256..step + 256)?, data.slice(step..step + 512)?);
    let linear = rig.device.linear_texture(&across, U32, 1, &sampler);
    let pitched = rig.device.pitched_texture(&Region::new(&across, [256, 2])?, U32, 1, &sampler);
    for texture in [linear, pitched] {
        if rig.pick(true, false) { drop(refused(texture, Unsupported, &["one mapping"])) } else { drop(texture?) }
    }
    rig.need(Need::IMAGES)?;
    rig.device.pitched_texture(&Region::new(&within, [256, 2])?, U32, 1, &sampler)?;
    Ok(())
}

fn every_row_of_host_memory_is_filled(rig: &Rig) -> Outcome {
    fn check(rig: &Rig, memory: &mut impl AsViewMut<u32>) -> Outcome {
        for value in [0x0505_0505, 0x0102_0304] {
            rig.stream.fill_region(&mut inner(memory)?, value)?;
            assert_eq!(rig.other.download(memory)?, framed([value; INNER]));
            let graph = rig.device.capture(|capture| capture.fill_region(&mut inner(memory)?, 2 * value))?;
            rig.stream.replay(&graph.instantiate()?)?;
            assert_eq!(rig.other.download(memory)?, framed([2 * value; INNER]));
        }
        Ok(())
    }
    check(rig, &mut rig.device.pinned(VOLUME)?)?;
    check(rig, &mut rig.device.register(vec![0; VOLUME])?)?;
    check(rig, &mut rig.device.managed(VOLUME)?)
}
