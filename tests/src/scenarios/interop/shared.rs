// The scenarios of `interop_hip` and `interop_cuda`, which supply the vendor's module and its raw calls.

use gpubind::ErrorKind::{InvalidState, InvalidValue};
use vendor::{Device, LaunchConfig};

use super::rig::{LEN, Rig, ramp, refused};
use crate::needs::Outcome;

scenarios! {
    Vendor: [
        borrowed_handles_work_and_stay_their_owners,
        adopted_handles_work_and_are_destroyed,
        a_buffer_goes_out_with_its_work_done_and_comes_back,
        foreign_work_is_ordered_with_the_buffers_that_it_is_lent,
        inside_foreign_work_a_call_is_an_error_and_a_drop_is_put_off,
        what_cannot_be_a_handle_is_refused,
    ],
    Vendor + Simulated: [a_module_is_borrowed_or_adopted],
    Vendor + Messy: [pinned_memory_changed_after_its_upload_on_the_null_stream_arrives_unchanged],
}

/// A stream, an event and `LEN` elements that hold 5, as foreign code would make them.
fn foreign(device: &Device) -> Outcome<(RawStream, RawEvent, u64)> {
    device.make_current()?;
    let (stream, event, address) = raw::create(4 * LEN)?;
    // SAFETY: all of it is new, and the memory has room.
    unsafe { raw::fill(stream, address, 5).and_then(|()| raw::synchronize(stream))? };
    Ok((stream, event, address))
}

fn use_foreign(rig: &Rig, stream: vendor::Stream, event: vendor::Event, mut data: vendor::Buffer<u32>) -> Outcome {
    rig.delay(&rig.stream)?;
    rig.add_one(&rig.stream, &mut data)?;
    stream.fill(&mut data.slice_mut(..1)?, 0)?;
    stream.record(&event)?;
    event.synchronize()?;
    assert_eq!(stream.download(&data.slice(..2)?)?, [0, 6]);
    stream.close()?;
    event.close()?;
    Ok(data.close()?)
}

fn borrowed_handles_work_and_stay_their_owners(rig: &Rig) -> Outcome {
    let device = Device::new(0)?;
    let (stream, event, address) = foreign(&device)?;
    // SAFETY: they are this device's, and nothing else uses them until the borrowers are closed.
    unsafe {
        let borrowed = (device.borrow_stream(stream)?, device.borrow_event(event), device.borrow_buffer(address, LEN)?);
        assert_eq!((borrowed.0.as_raw(), borrowed.1.as_raw(), borrowed.2.device_ptr()), (stream, event, Some(address)));
        use_foreign(rig, borrowed.0, borrowed.1, borrowed.2)?;
        raw::destroy(stream, event, address)?;
    }
    Ok(())
}

fn adopted_handles_work_and_are_destroyed(rig: &Rig) -> Outcome {
    let device = Device::new(0)?;
    let (stream, event, address) = foreign(&device)?;
    // SAFETY: they are this device's, and nothing else uses them.
    unsafe {
        use_foreign(rig, device.adopt_stream(stream)?, device.adopt_event(event), device.adopt_buffer(address, LEN)?)
    }
}

fn a_module_is_borrowed_or_adopted(rig: &Rig) -> Outcome {
    let (sim, device, mut data) = (rig.simulator()?, Device::new(0)?, rig.stream.zeros::<u32>(1)?);
    let (stream, before) = (device.stream()?, sim.live().modules);
    // SAFETY: a simulator takes any text as an image, and the module is adopted only after its borrower is gone.
    // The kernel touches only the first element.
    unsafe {
        let module = raw::load(c"any image")?;
        for (wrap, left) in [(Device::borrow_module as unsafe fn(&_, _) -> _, 1), (Device::adopt_module, 0)] {
            let increment = wrap(&device, module).function("increment")?;
            stream.launch(&increment, LaunchConfig::for_len(1), (&mut data, 1u32))?;
            drop(increment);
            device.synchronize()?;
            assert_eq!(sim.live().modules, before + left);
        }
    }
    assert_eq!(stream.download(&data)?, [2]);
    Ok(())
}

fn a_buffer_goes_out_with_its_work_done_and_comes_back(rig: &Rig) -> Outcome {
    let mut data = rig.stream.zeros::<u32>(LEN)?;
    rig.delay(&rig.stream)?;
    rig.stream.upload_into(&ramp(LEN), &mut data)?;
    let address = data.into_raw()?;
    // SAFETY: the memory is an ordinary allocation that was given up, with no work under way.
    let data = unsafe { Device::new(0)?.adopt_buffer::<u32>(address, LEN)? };
    assert_eq!(rig.other.download(&data)?, ramp(LEN));
    Ok(())
}

fn foreign_work_is_ordered_with_the_buffers_that_it_is_lent(rig: &Rig) -> Outcome {
    let (stream, mut data) = (Device::new(0)?.stream()?, rig.stream.zeros::<u32>(LEN)?);
    let address = data.device_ptr().ok_or("device memory has an address")?;
    rig.delay(&rig.stream)?;
    rig.stream.fill(&mut data, 1)?;
    // SAFETY: the fill is on that stream, and writes only what is lent.
    unsafe { stream.enqueue_raw((&mut data,), |stream| raw::fill(stream, address, 8))?? };
    rig.add_one(&rig.other, &mut data)?;
    assert_eq!(rig.stream.download(&data)?, [9; LEN]);
    Ok(())
}

fn inside_foreign_work_a_call_is_an_error_and_a_drop_is_put_off(_: &Rig) -> Outcome {
    let stream = Device::new(0)?.stream()?;
    let used_here = stream.zeros::<u32>(LEN)?;
    let work = |_| {
        drop(used_here);
        stream.synchronize()
    };
    // SAFETY: the closure queues nothing.
    refused(unsafe { stream.enqueue_raw((), work)? }, InvalidState, &["enqueue_raw"]);
    Ok(stream.synchronize()?)
}

fn what_cannot_be_a_handle_is_refused(_: &Rig) -> Outcome {
    let device = Device::new(0)?;
    // SAFETY: each of these is refused before the driver sees it.
    unsafe {
        refused(device.borrow_stream(PER_THREAD), InvalidValue, &["per-thread"]);
        refused(device.adopt_stream(std::ptr::null_mut()), InvalidValue, &["null"]);
        for (address, len) in [(0, 1), (0x1002, 1), (u64::MAX - 3, 2), (0x1000, usize::MAX)] {
            refused(device.borrow_buffer::<u32>(address, len), InvalidValue, &[]);
        }
    }
    Ok(())
}

fn pinned_memory_changed_after_its_upload_on_the_null_stream_arrives_unchanged(rig: &Rig) -> Outcome {
    // SAFETY: the null stream is never destroyed, and nothing captures it.
    let null = unsafe { Device::new(0)?.borrow_stream(std::ptr::null_mut())? };
    let (mut pinned, mut data) = (rig.device.pinned::<u32>(LEN)?, rig.stream.zeros::<u32>(LEN)?);
    pinned.write()?.fill(1);
    rig.delay(&rig.stream)?;
    rig.stream.fill(&mut data, 3)?;
    null.copy(&pinned, &mut data)?;
    pinned.write()?.fill(2);
    assert_eq!(rig.other.download(&data)?, [1; LEN]);
    drop((null, pinned, data));
    if let Some(sim) = rig.sim {
        // A simulator reports each use of the null stream, since gpubind never picks it by itself.
        let mut kinds: Vec<_> = sim.violations().into_iter().map(|violation| violation.kind).collect();
        kinds.dedup();
        assert_eq!(kinds, ["null-stream"]);
        sim.reset(rig.seed);
    }
    Ok(())
}
