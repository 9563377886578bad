//! Devices, their contexts, and work that crosses from one to another.

use gpubind::ErrorKind::{InvalidDevice, InvalidValue, Unsupported};
use gpubind::portable::{Device, PinnedFlags};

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
