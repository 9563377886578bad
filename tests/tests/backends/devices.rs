//! What devices, streams and events tell about themselves.

use std::time::Duration;

use gpubind::ErrorKind;
use gpubind::portable::{ComputeMode, Device, DeviceFlags, LaunchConfig};
use gpubind::{cuda, hip};
use gpubind_tests::needs::Outcome;
use gpubind_tests::sim::KERNELS;

use crate::machine::Machine;

pub fn each_device_tells_its_identity_and_compute_mode(machine: Machine) -> Outcome {
    let (simulator, first, second) = (machine.simulator()?, Device::new(0)?, Device::new(1)?);
    assert!(first.name()?.ends_with(" device 0") && second.name()?.ends_with(" device 1"));
    assert_eq!([first.pci_bus_id()?, second.pci_bus_id()?], ["0001:3b:04.0", "0002:af:05.0"]);
    assert_eq!(second.uuid()?, std::array::from_fn(|index| 0xb0 + index as u8));
    assert_eq!([first.compute_mode()?, second.compute_mode()?], [ComputeMode::Default, ComputeMode::ExclusiveProcess]);
    assert_eq!([first.can_access_peer(&second)?, first.can_access_peer(&first)?], [true, false]);

    let (total, _buffer) = (first.total_memory()?, second.stream()?.zeros::<u8>(1 << 20)?);
    assert_eq!((total, first.memory_info()?), (1 << 30, (total, total)));
    assert!(second.memory_info()?.0 <= total - (1 << 20));
    simulator.assert_clean();
    Ok(())
}

pub fn flags_keep_their_meaning(machine: Machine) -> Outcome {
    let (first, second) = (Device::new(0)?, Device::new(1)?);
    for (flags, number) in
        [(DeviceFlags::SCHEDULE_SPIN, 1), (DeviceFlags::SCHEDULE_YIELD, 2), (DeviceFlags::SCHEDULE_BLOCKING_SYNC, 4)]
    {
        second.set_flags(flags)?;
        assert_eq!([first.flags()?, second.flags()?], [DeviceFlags::empty(), flags]);
        let mut raw = 0;
        if machine.is_hip() { hip::Device::new(1)?.make_current() } else { cuda::Device::new(1)?.make_current() }?;
        // SAFETY: each call writes one number, for the current device.
        unsafe {
            if machine.is_hip() { hip::sys::hipGetDeviceFlags(&mut raw) } else { cuda::sys::cuCtxGetFlags(&mut raw) }
        }?;
        assert_eq!(raw, number);
    }
    let lacks_it = machine.is_hip() || ["cuda-11.8", "cuda-12.0"].contains(&machine.release());
    let refusal = second.set_flags(DeviceFlags::SYNC_MEMORY_OPERATIONS).err().map(|error| error.kind());
    assert_eq!(refusal, lacks_it.then_some(ErrorKind::Unsupported));
    Ok(())
}

pub fn streams_and_events_tell_their_state_and_time(machine: Machine) -> Outcome {
    let (simulator, device) = (machine.simulator()?, Device::new(0)?);
    let (least, most) = device.stream_priority_range()?;
    let stream = device.stream_with_priority(most)?;
    assert!(most < least && stream.priority()? == most);

    let (start, end, spin) = (device.event()?, device.event()?, device.compile(KERNELS)?.function("spin")?);
    simulator.hold();
    stream.record(&start)?;
    // SAFETY: the kernel takes one 64-bit number, and touches no memory.
    unsafe { stream.launch(&spin, LaunchConfig::new(1, 1), (5_000_000u64,)) }?;
    stream.record(&end)?;
    assert_eq!([stream.is_idle()?, end.is_complete()?], [false, false]);
    assert_eq!(start.elapsed(&end).unwrap_err().kind(), ErrorKind::NotReady);

    simulator.release();
    stream.synchronize()?;
    assert_eq!([stream.is_idle()?, end.is_complete()?], [true, true]);
    // In the simulator's own time, a cycle is a nanosecond.
    assert!((Duration::from_millis(5)..Duration::from_millis(6)).contains(&start.elapsed(&end)?));
    assert_eq!(end.elapsed(&start).unwrap_err().kind(), ErrorKind::InvalidValue);
    simulator.assert_clean();
    Ok(())
}
