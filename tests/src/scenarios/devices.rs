//! Devices, their contexts, and work that crosses from one to another.

use gpubind::ErrorKind::{InvalidDevice, InvalidValue, Unsupported};
use gpubind::portable::{Device, PinnedFlags, Region, RegionMut};

use super::lacks::Need;
use super::ordering::check_wait;
use super::rig::{LEN, Rig, add_one, ramp, refused};
use crate::needs::Outcome;
use crate::sim::KERNELS;

scenarios! {
    Portable: [
        a_device_opened_twice_is_the_same_device,
        children_keep_their_device_open,
        calls_on_two_devices_alternate_on_one_thread,
        a_peer_copy_is_ordered_on_both_devices,
        a_stream_waits_for_another_device,
        what_belongs_to_another_device_is_refused,
        a_graph_copies_and_fills_the_host_memory_of_another_device,
        a_graph_orders_its_copies_of_a_peers_memory,
    ],
    Simulated: [
        a_kernel_reaches_another_device_only_with_peer_access,
    ],
}

fn a_device_opened_twice_is_the_same_device(rig: &Rig) -> Outcome {
    let count = Device::count()?;
    assert_eq!([Device::new(0)?, rig.stream.device()], [rig.device.clone(), rig.device.clone()]);
    assert_eq!(Device::all()?.len(), count);
    refused(Device::new(count), InvalidDevice, &[&count.to_string()]);
    refused(Device::new(usize::MAX), InvalidDevice, &[]);
    Ok(())
}

fn children_keep_their_device_open(rig: &Rig) -> Outcome {
    let device = rig.second_device()?;
    let (stream, increment) = (device.stream()?, device.compile(KERNELS)?.function("increment")?);
    device.close()?;
    let mut buffer = stream.zeros::<u32>(LEN)?;
    add_one(&increment, &stream, &mut buffer)?;
    drop((stream, increment));
    assert_eq!(rig.second_device()?.stream()?.download(&buffer)?, [1; LEN]);
    Ok(buffer.close()?)
}

fn calls_on_two_devices_alternate_on_one_thread(rig: &Rig) -> Outcome {
    let second = rig.second_device()?;
    let (stream, increment) = (second.stream()?, second.compile(KERNELS)?.function("increment")?);
    let (mut here, mut there) = (rig.stream.upload(&[10; LEN])?, stream.upload(&[20; LEN])?);
    for _ in 0..3 {
        rig.add_one(&rig.stream, &mut here)?;
        add_one(&increment, &stream, &mut there)?;
    }
    assert_eq!([rig.stream.download(&here)?, stream.download(&there)?], [[13; LEN], [23; LEN]]);
    if let Some(sim) = rig.sim {
        let owners = [&here, &there].map(|buffer| Some(sim.memory(buffer.device_ptr()? as usize)?.device));
        assert_eq!(owners, [Some(0), Some(1)]);
    }
    here.close()?;
    Ok(there.close()?)
}

fn a_peer_copy_is_ordered_on_both_devices(rig: &Rig) -> Outcome {
    let far = rig.second_device()?.stream()?;
    for copier in [&rig.other, &far] {
        let (mut here, mut there) = (rig.stream.zeros::<u32>(LEN)?, far.zeros::<u32>(LEN)?);
        rig.delay(&rig.stream)?;
        rig.stream.upload_into(&ramp(LEN), &mut here)?;
        copier.copy(&here, &mut there)?;
        rig.stream.fill(&mut here, 0)?;
        drop(here);
        assert_eq!(far.download(&there)?, ramp(LEN));
    }
    Ok(())
}

fn a_stream_waits_for_another_device(rig: &Rig) -> Outcome {
    let (far, event) = (rig.second_device()?.stream()?, rig.device.event()?);
    check_wait(rig, &far, || rig.stream.record(&event).and_then(|()| far.wait(&event)))?;
    check_wait(rig, &far, || far.wait_for(&rig.stream))
}

fn a_kernel_reaches_another_device_only_with_peer_access(rig: &Rig) -> Outcome {
    // The driver's grant can outlast the device, and real devices need not be peers at all.
    let second = rig.second_device()?;
    let far = second.stream()?;
    let mut there = far.upload(&[1u32; LEN])?;
    refused(rig.add_one(&rig.stream, &mut there), InvalidValue, &["peer access"]);
    rig.device.enable_peer_access(&second)?;
    rig.device.enable_peer_access(&second)?;
    rig.add_one(&rig.stream, &mut there)?;
    assert_eq!(far.download(&there)?, [2; LEN]);
    Ok(())
}

fn what_belongs_to_another_device_is_refused(rig: &Rig) -> Outcome {
    let second = rig.second_device()?;
    let (far, here) = (second.stream()?, rig.stream.zeros::<u32>(LEN)?);
    let (mut there, both) = (far.zeros::<u32>(LEN)?, ["device 0", "device 1"]);
    refused(rig.add_one(&far, &mut there), InvalidValue, &both);
    refused(far.record(&rig.device.event()?), InvalidValue, &both);
    refused(far.copy(&rig.device.pinned_with(LEN, PinnedFlags::empty())?, &mut there), InvalidValue, &both);
    refused(rig.device.capture(|capture| capture.copy(&here, &mut there)), Unsupported, &["two devices"]);
    Ok(far.copy(&rig.device.pinned_with(LEN, PinnedFlags::PORTABLE)?, &mut there)?)
}

fn a_graph_copies_and_fills_the_host_memory_of_another_device(rig: &Rig) -> Outcome {
    let second = rig.second_device()?;
    let (source, mut pairs) = (second.register(ramp(LEN))?, second.pinned::<[u32; 2]>(LEN)?);
    let (mut here, mut there) = (rig.stream.zeros::<u32>(LEN)?, second.pinned::<u32>(LEN)?);
    let mut managed = rig.device.managed::<u32>(LEN)?;
    let graph = rig.device.capture(|capture| {
        capture.copy(&source, &mut here)?;
        capture.copy(&source, &mut managed)?;
        // A fill of this width is made of copies.
        capture.fill(&mut pairs, [1, 2])
    })?;
    let (captured, last) = (graph.nodes()?[0], graph.nodes()?.pop().ok_or("it has nodes")?);
    let added = graph.add_copy(&[last], &here, &mut there)?;
    let exec = graph.instantiate()?;
    rig.stream.replay(&exec)?;
    assert_eq!((&*there.read()?, &*pairs.read()?), (&ramp(LEN)[..], &[[1, 2]; LEN][..]));
    assert_eq!(rig.stream.download(&managed)?, ramp(LEN));

    let mut other = second.pinned::<u32>(LEN)?;
    exec.set_copy(captured, &second.register(vec![7; LEN])?, &mut here)?;
    exec.set_copy(added, &here, &mut other)?;
    rig.other.replay(&exec)?;
    assert_eq!((&*other.read()?, &*there.read()?), (&[7; LEN][..], &ramp(LEN)[..]));
    Ok(())
}

fn a_graph_orders_its_copies_of_a_peers_memory(rig: &Rig) -> Outcome {
    const SIZE: [usize; 3] = [10, 10, 3];
    rig.need(Need::PEER_ACCESS)?;
    let second = rig.second_device()?;
    rig.device.enable_peer_access(&second)?;
    let (far, mut host) = (second.stream()?, rig.device.pinned::<u32>(LEN)?);
    let [mut a, mut b, mut c, mut d] = [far.zeros::<u32>(LEN)?, far.zeros(LEN)?, far.zeros(LEN)?, far.zeros(LEN)?];
    let graph = rig.device.capture(|capture| {
        capture.fill_region(&mut RegionMut::new(&mut a, SIZE)?, 0x0102_0304u32)?;
        capture.copy_region(&Region::new(&a, SIZE)?, &mut RegionMut::new(&mut b, SIZE)?)?;
        capture.copy(&b, &mut c)
    })?;
    let last = graph.nodes()?.pop().ok_or("it has nodes")?;
    let boxed = graph.add_copy_region(&[last], &Region::new(&c, SIZE)?, &mut RegionMut::new(&mut d, SIZE)?)?;
    let out = graph.add_copy(&[boxed], &d, &mut host)?;
    graph.add_fill(&[out], &mut d, 0)?;
    let exec = graph.instantiate()?;
    for _ in 0..3 {
        host.write()?.fill(0);
        rig.delay(&rig.stream)?;
        rig.stream.replay(&exec)?;
        assert_eq!((&*host.read()?, far.download(&d)?), (&[0x0102_0304; LEN][..], vec![0; LEN]));
    }
    Ok(())
}
