//! Memory that the host can reach too: pinned, managed and registered, and borrowed slices.

use gpubind::ErrorKind::{InvalidValue, Unsupported};
use gpubind::portable::{Advice, AsViewMut, Buffer, HostVisible, PinnedFlags};

use super::lacks::Need;
use super::rig::{LEN, Rig, ramp, refused};
use crate::needs::Outcome;

scenarios! {
    Portable: [
        every_kind_of_memory_is_copied_to_every_other,
        pinned_memory_changed_after_its_upload_was_queued_arrives_unchanged,
        a_slice_changed_after_its_upload_was_queued_arrives_unchanged,
        a_slice_that_is_itself_pinned_is_done_with_when_the_call_returns,
        the_host_waits_for_a_kernel_that_writes_its_memory,
        the_host_waits_for_a_kernel_that_writes_managed_memory,
        pinned_memory_works_with_every_set_of_flags,
        managed_memory_keeps_its_contents_through_prefetch_and_advice,
        a_registered_vector_comes_back_in_place_with_the_results,
        a_dropped_registered_vector_outlives_its_copy,
    ],
    Simulated: [
        pinned_flags_reach_the_driver,
        advice_and_prefetch_reach_the_driver,
        managed_memory_gives_no_slice_without_concurrent_access,
    ],
}

fn every_kind_of_memory_is_copied_to_every_other(rig: &Rig) -> Outcome {
    fn check(rig: &Rig, from: &mut impl AsViewMut<u32>, to: &mut impl AsViewMut<u32>, value: u32) -> Outcome {
        rig.stream.fill(from, value)?;
        rig.other.copy(from, to)?;
        assert_eq!(rig.stream.download(to)?, [value; LEN]);
        Ok(())
    }
    fn to_every_kind(rig: &Rig, mut from: impl AsViewMut<u32>) -> Outcome {
        check(rig, &mut from, &mut rig.stream.zeros(LEN)?, 1)?;
        check(rig, &mut from, &mut rig.device.pinned(LEN)?, 2)?;
        check(rig, &mut from, &mut rig.device.managed(LEN)?, 3)?;
        check(rig, &mut from, &mut rig.device.register(vec![0; LEN])?, 4)
    }
    to_every_kind(rig, rig.stream.zeros(LEN)?)?;
    to_every_kind(rig, rig.device.pinned(LEN)?)?;
    to_every_kind(rig, rig.device.managed(LEN)?)?;
    to_every_kind(rig, rig.device.register(vec![0; LEN])?)
}

fn pinned_memory_changed_after_its_upload_was_queued_arrives_unchanged(rig: &Rig) -> Outcome {
    let (mut pinned, mut device) = (rig.device.pinned::<u32>(LEN)?, rig.stream.zeros::<u32>(LEN)?);
    pinned.write()?.fill(1);
    rig.delay(&rig.stream)?;
    rig.stream.copy(&pinned, &mut device)?;
    pinned.write()?.fill(2);
    assert_eq!(rig.stream.download(&device)?, [1; LEN]);
    Ok(())
}

fn a_slice_changed_after_its_upload_was_queued_arrives_unchanged(rig: &Rig) -> Outcome {
    // Enough rounds to come back to a staging block that the device has yet to read.
    const PIECE: usize = 20_000;
    let (mut data, mut device) = (vec![0u8; PIECE], rig.stream.zeros::<u8>(12 * PIECE)?);
    rig.delay(&rig.stream)?;
    for round in 0..12 {
        data.fill(round as u8);
        rig.stream.upload_into(&data, &mut device.slice_mut(round * PIECE..(round + 1) * PIECE)?)?;
    }
    for (round, piece) in rig.stream.download(&device)?.chunks(PIECE).enumerate() {
        assert!(piece == [round as u8; PIECE], "round {round} was overwritten");
    }
    Ok(())
}

fn a_slice_that_is_itself_pinned_is_done_with_when_the_call_returns(rig: &Rig) -> Outcome {
    let (mut pinned, mut device) = (rig.device.pinned::<u32>(LEN)?, rig.stream.zeros::<u32>(LEN)?);
    let mut slice = pinned.write()?;
    slice.fill(1);
    rig.delay(&rig.stream)?;
    rig.stream.upload_into(&slice, &mut device)?;
    slice.fill(2);
    rig.stream.download_into(&device, &mut slice)?;
    assert_eq!(*slice, [1; LEN]);
    Ok(())
}

fn check_host_waits(rig: &Rig, mut memory: Buffer<u32, impl HostVisible>) -> Outcome {
    memory.write()?.fill(4);
    rig.delay(&rig.stream)?;
    rig.add_one(&rig.stream, &mut memory)?;
    assert_eq!(*memory.slice(1..3)?.read()?, [5, 5]);
    Ok(())
}

fn the_host_waits_for_a_kernel_that_writes_its_memory(rig: &Rig) -> Outcome {
    check_host_waits(rig, rig.device.pinned(LEN)?)?;
    check_host_waits(rig, rig.device.register(vec![0; LEN])?)
}

fn the_host_waits_for_a_kernel_that_writes_managed_memory(rig: &Rig) -> Outcome {
    rig.need(Need::CONCURRENT_MANAGED)?;
    check_host_waits(rig, rig.device.managed(LEN)?)
}

fn pinned_memory_works_with_every_set_of_flags(rig: &Rig) -> Outcome {
    for flags in (0..8).map(PinnedFlags::from_bits_retain) {
        let (mut pinned, mapped) = (rig.device.pinned_with::<u32>(LEN, flags)?, flags.contains(PinnedFlags::MAPPED));
        assert_eq!(pinned.device_ptr().is_some(), mapped);
        pinned.write()?.fill(8);
        if mapped {
            rig.add_one(&rig.stream, &mut pinned)?;
        } else {
            refused(rig.add_one(&rig.stream, &mut pinned), InvalidValue, &["MAPPED"]);
        }
        assert_eq!(rig.other.download(&pinned)?, [8 + u32::from(mapped); LEN], "{flags:?}");
    }
    Ok(())
}

fn pinned_flags_reach_the_driver(rig: &Rig) -> Outcome {
    let sim = rig.simulator()?;
    // Both vendors' headers give these values.
    for (flags, value) in [(PinnedFlags::PORTABLE, 1), (PinnedFlags::MAPPED, 2), (PinnedFlags::WRITE_COMBINED, 4)] {
        let pinned = rig.device.pinned_with::<u8>(1, flags)?;
        assert_eq!(sim.memory(pinned.read()?.as_ptr().addr()).map(|memory| memory.flags), Some(value));
    }
    Ok(())
}

/// With the number that both vendors' headers give each.
const ADVICE: [(Advice, i32); 7] = [
    (Advice::ReadMostly, 1),
    (Advice::NotReadMostly, 2),
    (Advice::PreferDevice, 3),
    (Advice::PreferHost, 3),
    (Advice::NoPreference, 4),
    (Advice::AccessedByDevice, 5),
    (Advice::NotAccessedByDevice, 6),
];

fn managed_memory_keeps_its_contents_through_prefetch_and_advice(rig: &Rig) -> Outcome {
    rig.need(Need::CONCURRENT_MANAGED)?;
    let mut managed = rig.device.managed::<u32>(LEN)?;
    for (round, (advice, _)) in (1..).zip(ADVICE) {
        rig.device.advise(&managed, advice)?;
        rig.stream.prefetch(&managed)?;
        rig.add_one(&rig.other, &mut managed)?;
        rig.stream.prefetch_to_host(&managed.slice(10..)?)?;
        assert_eq!(*managed.read()?, [round; LEN]);
    }
    // Only the prefetch still uses it when it is freed.
    Ok(rig.stream.prefetch(&managed)?)
}

fn advice_and_prefetch_reach_the_driver(rig: &Rig) -> Outcome {
    const HOST: i32 = -1;
    let (sim, second) = (rig.simulator()?, rig.second_device()?);
    let (managed, stream) = (second.managed::<u32>(LEN)?, second.stream()?);
    let told = || managed.device_ptr().and_then(|address| sim.memory(address as usize)).expect("it is live");
    for (advice, number) in ADVICE {
        second.advise(&managed, advice)?;
        assert_eq!(told().advice, number);
    }
    for (advice, location) in [(Advice::PreferHost, HOST), (Advice::PreferDevice, 1)] {
        second.advise(&managed, advice)?;
        assert_eq!(told().location, location);
    }
    stream.prefetch_to_host(&managed)?;
    assert_eq!(told().location, HOST);
    stream.prefetch(&managed)?;
    assert_eq!(told().location, 1);
    Ok(())
}

fn managed_memory_gives_no_slice_without_concurrent_access(rig: &Rig) -> Outcome {
    rig.simulator()?.set_concurrent_managed_access(1, false);
    let device = rig.second_device()?;
    let (stream, mut managed) = (device.stream()?, device.managed::<u32>(LEN)?);
    refused(managed.read(), Unsupported, &["concurrent"]);
    refused(managed.write(), Unsupported, &["concurrent"]);
    refused(rig.stream.fill(&mut managed, 1), InvalidValue, &["concurrent"]);
    stream.upload_into(&ramp(LEN), &mut managed)?;
    assert_eq!(stream.download(&managed)?, ramp(LEN));
    Ok(())
}

fn a_registered_vector_comes_back_in_place_with_the_results(rig: &Rig) -> Outcome {
    let data = vec![6u32; LEN];
    let address = data.as_ptr();
    let mut registered = rig.device.register(data)?;
    rig.delay(&rig.stream)?;
    rig.add_one(&rig.stream, &mut registered)?;
    let data = registered.into_vec()?;
    assert_eq!((data.as_ptr(), &data[..]), (address, &[7; LEN][..]));
    // The driver would refuse this if the memory were still registered.
    Ok(rig.device.register(data)?.close()?)
}

fn a_dropped_registered_vector_outlives_its_copy(rig: &Rig) -> Outcome {
    let (registered, mut device) = (rig.device.register(ramp(LEN))?, rig.stream.zeros::<u32>(LEN)?);
    rig.delay(&rig.stream)?;
    rig.stream.copy(&registered, &mut device)?;
    drop(registered);
    let _in_its_place = std::hint::black_box(vec![9u32; LEN]);
    assert_eq!(rig.stream.download(&device)?, ramp(LEN));
    Ok(())
}
