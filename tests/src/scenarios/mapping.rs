//! Virtual memory.

use gpubind::ErrorKind::{InvalidState, InvalidValue, OutOfMemory};
use gpubind::cuda::{self, MulticastOptions};
use gpubind::portable::{LaunchConfig, MemoryAccess};

use super::lacks::Need;
use super::rig::{LEN, Rig, ramp, refused};
use crate::needs::Outcome;

scenarios! {
    Portable: [
        a_buffer_grows_in_place_with_zeros,
        nothing_past_the_length_or_the_capacity_is_reached,
        memory_is_zeroed_when_it_is_mapped_again,
        unmapping_waits_for_work,
        a_graph_keeps_the_mappings_while_the_buffer_grows,
        an_element_across_a_cut_goes_and_comes_back_whole,
        a_second_mapping_shows_the_same_bytes,
        dropping_a_retained_handle_leaves_the_owners,
        a_peer_needs_access_and_keeps_it_as_the_buffer_grows,
    ],
    Portable + Simulated: [
        a_failed_call_leaves_the_buffer_usable,
        a_refused_tail_gets_access_with_the_whole,
        addresses_are_not_mapped_twice_after_a_failure_in_a_capture,
    ],
    Cuda + Hardware: [multicast_sizes_have_a_granularity, memory_binds_to_a_multicast_object],
}

/// The `u32`s in the piece that `grow` maps at the least.
fn step(rig: &Rig) -> Outcome<usize> {
    Ok(rig.device.recommended_granularity()? / 4)
}

fn a_buffer_grows_in_place_with_zeros(rig: &Rig) -> Outcome {
    let step = step(rig)?;
    assert!((4 * step).is_multiple_of(rig.device.granularity()?));
    let mut data = rig.device.reserve::<u32>(4 * step)?;
    let address = data.device_ptr();
    assert_eq!((data.len(), data.capacity(), data.mapped_size()), (0, 4 * step, 0));
    rig.stream.grow(&mut data, LEN)?;
    rig.stream.upload_into(&ramp(LEN), &mut data)?;
    let len = 2 * step + 1;
    rig.other.grow(&mut data, len)?;
    rig.other.grow(&mut data, 1)?;
    assert_eq!((data.len(), data.mapped_size(), data.view().device_ptr()), (len, 12 * step, Some(address)));
    // SAFETY: the kernel touches only the first `len` elements.
    unsafe { rig.stream.launch(&rig.increment, LaunchConfig::for_len(len), (&mut data, len as u32))? };
    let expected = ramp(LEN).into_iter().map(|value| value + 1).chain(std::iter::repeat(1));
    assert!(rig.other.download(&data)?.into_iter().eq(expected.take(len)));
    assert_eq!(rig.device.access(&data)?, MemoryAccess::ReadWrite);
    Ok(data.close()?)
}

fn nothing_past_the_length_or_the_capacity_is_reached(rig: &Rig) -> Outcome {
    refused(rig.device.reserve::<u32>(0), InvalidValue, &["empty"]);
    refused(rig.device.reserve::<()>(1), InvalidValue, &["empty"]);
    refused(rig.device.reserve::<u64>((1 << 61) + 1), InvalidValue, &["address space"]);
    refused(rig.device.physical_memory(rig.device.granularity()? + 1), InvalidValue, &[]);
    let (bytes, mut data) = (4 * step(rig)?, rig.device.reserve::<u32>(LEN)?);
    refused(data.slice(..1), InvalidValue, &["not within 0"]);
    refused(rig.device.access(&data), InvalidValue, &["empty"]);
    refused(rig.stream.grow(&mut data, LEN + 1), InvalidValue, &["301", "300"]);
    refused(rig.stream.map(&mut data, rig.device.physical_memory(2 * bytes)?), InvalidValue, &["unmapped"]);
    assert!(rig.device.unmap(&mut data)?.is_none());
    rig.stream.map(&mut data, rig.device.physical_memory(bytes)?)?;
    assert_eq!(rig.stream.download(&data)?, [0; LEN]);
    Ok(())
}

fn memory_is_zeroed_when_it_is_mapped_again(rig: &Rig) -> Outcome {
    let bytes = rig.device.granularity()?;
    let memory = rig.device.physical_memory(bytes)?;
    let properties = memory.properties()?;
    assert_eq!((memory.size(), properties.ordinal(), properties.is_shareable()), (bytes, 0, false));
    let [mut first, mut second] = [rig.device.reserve::<u8>(bytes)?, rig.device.reserve(bytes)?];
    rig.stream.map(&mut first, memory)?;
    rig.stream.fill(&mut first, 9)?;
    rig.other.map(&mut second, rig.device.unmap(&mut first)?.ok_or("nothing was mapped")?)?;
    assert_eq!((first.len(), first.mapped_size()), (0, 0));
    assert!(rig.stream.download(&second)? == vec![0; bytes]);
    Ok(rig.device.unmap(&mut second)?.ok_or("nothing was mapped")?.close()?)
}

fn unmapping_waits_for_work(rig: &Rig) -> Outcome {
    let (mut data, mut copy) = (rig.device.reserve::<u32>(LEN)?, rig.stream.zeros::<u32>(LEN)?);
    rig.stream.grow(&mut data, LEN)?;
    rig.stream.fill(&mut data, 6)?;
    rig.delay(&rig.other)?;
    rig.other.copy(&data, &mut copy)?;
    rig.device.unmap(&mut data)?;
    assert!(rig.other.is_idle()?);
    assert_eq!(rig.stream.download(&copy)?, [6; LEN]);
    Ok(())
}

fn a_graph_keeps_the_mappings_while_the_buffer_grows(rig: &Rig) -> Outcome {
    let (mut data, mut copy) = (rig.device.reserve::<u32>(2 * step(rig)?)?, rig.stream.zeros::<u32>(LEN)?);
    rig.stream.grow(&mut data, LEN)?;
    rig.stream.fill(&mut data, 8)?;
    let graph = rig.device.capture(|capture| capture.copy(&data, &mut copy))?.instantiate()?;
    rig.stream.grow(&mut data, 2 * step(rig)?)?;
    refused(rig.device.unmap(&mut data), InvalidState, &["graph"]);
    assert_eq!(data.len(), data.capacity());
    data.close()?;
    rig.other.replay(&graph)?;
    assert_eq!(rig.other.download(&copy)?, [8; LEN]);
    Ok(())
}

fn an_element_across_a_cut_goes_and_comes_back_whole(rig: &Rig) -> Outcome {
    let bytes = rig.device.granularity()?;
    let (whole, mut data) = (bytes / 3, rig.device.reserve::<[u8; 3]>(bytes)?);
    for _ in 0..2 {
        rig.stream.map(&mut data, rig.device.physical_memory(bytes)?)?;
    }
    rig.stream.fill(&mut data, [1; 3])?;
    rig.device.unmap(&mut data)?;
    assert_eq!(data.len(), whole);
    rig.stream.grow(&mut data, whole + 1)?;
    assert_eq!(rig.stream.download(&data.slice(whole - 1..)?)?, [[1; 3], [0; 3]]);
    Ok(())
}

fn a_second_mapping_shows_the_same_bytes(rig: &Rig) -> Outcome {
    let bytes = rig.device.granularity()?;
    let mut ring = rig.device.reserve::<u32>(bytes / 2)?;
    rig.stream.map(&mut ring, rig.device.physical_memory(bytes)?)?;
    rig.stream.upload_into(&ramp(LEN), &mut ring.slice_mut(..LEN)?)?;
    // SAFETY: the memory has that size and is initialised, and all work on it is on one stream.
    unsafe {
        let again = rig.device.retain_physical_memory(bytes, ring.device_ptr())?;
        rig.stream.map_shared(&mut ring, &again)?;
    }
    assert_eq!(rig.stream.download(&ring.slice(bytes / 4..bytes / 4 + LEN)?)?, ramp(LEN));
    Ok(ring.close()?)
}

fn dropping_a_retained_handle_leaves_the_owners(rig: &Rig) -> Outcome {
    let bytes = rig.device.granularity()?;
    let mut data = rig.device.reserve::<u8>(bytes)?;
    rig.stream.map(&mut data, rig.device.physical_memory(bytes)?)?;
    // SAFETY: the memory has that size and stays mapped, and the result is not mapped.
    unsafe { rig.device.retain_physical_memory(bytes, data.device_ptr())? }.close()?;
    let memory = rig.device.unmap(&mut data)?.ok_or("nothing was mapped")?;
    assert_eq!(memory.properties()?.ordinal(), 0);
    Ok(memory.close()?)
}

fn a_peer_needs_access_and_keeps_it_as_the_buffer_grows(rig: &Rig) -> Outcome {
    let (peer, step) = (rig.second_device()?, step(rig)?);
    let (stream, mut data) = (peer.stream()?, rig.device.reserve::<u32>(2 * step)?);
    refused(stream.grow(&mut data, 1), InvalidValue, &["cannot be used on"]);
    rig.stream.grow(&mut data, 1)?;
    refused(peer.unmap(&mut data), InvalidValue, &["cannot be used on"]);
    assert_eq!(peer.access(&data)?, MemoryAccess::None);
    // HIP 7.2 now lets the peer reach what is mapped so far, but not what is mapped later.
    peer.enable_peer_access(&rig.device)?;
    refused(stream.fill(&mut data, 1), InvalidValue, &["mapping"]);
    peer.enable_access(&mut data)?;
    rig.stream.grow(&mut data, 2 * step)?;
    stream.fill(&mut data, 2)?;
    assert!(rig.stream.download(&data)? == vec![2; 2 * step]);
    Ok(())
}

fn a_failed_call_leaves_the_buffer_usable(rig: &Rig) -> Outcome {
    let sim = rig.simulator()?;
    for call in ["MemCreate", "MemMap", "MemSetAccess", "MemsetD8Async"] {
        let mut data = rig.device.reserve::<u32>(LEN)?;
        sim.fail(1, Some(&format!("{}{call}", rig.pick("hip", "cu"))), 2);
        refused(rig.stream.grow(&mut data, LEN), OutOfMemory, &[]);
        assert_eq!(data.len(), 0);
        rig.stream.grow(&mut data, LEN)?;
        sim.fail(1, Some(rig.pick("hipMemUnmap", "cuMemUnmap")), 2);
        refused(rig.device.unmap(&mut data), OutOfMemory, &[]);
        assert_eq!(rig.other.download(&data)?, [0; LEN], "after {call}");
    }
    Ok(())
}

fn a_refused_tail_gets_access_with_the_whole(rig: &Rig) -> Outcome {
    let (sim, step) = (rig.simulator()?, step(rig)?);
    let mut data = rig.device.reserve::<u32>(2 * step)?;
    rig.stream.grow(&mut data, 1)?;
    sim.fail(1, Some(rig.pick("hipMemSetAccess", "cuMemSetAccess")), 1);
    rig.stream.grow(&mut data, 2 * step)?;
    assert!(sim.failure_fired() && rig.stream.download(&data)? == vec![0; 2 * step]);
    Ok(())
}

fn addresses_are_not_mapped_twice_after_a_failure_in_a_capture(rig: &Rig) -> Outcome {
    let (sim, bytes) = (rig.simulator()?, rig.device.granularity()?);
    let mut data = rig.device.reserve::<u32>(LEN)?;
    let [first, second] = [rig.device.physical_memory(bytes)?, rig.device.physical_memory(bytes)?];
    rig.device.capture(|_| {
        sim.fail(1, Some(rig.pick("hipMemSetAccess", "cuMemSetAccess")), 2);
        refused(rig.stream.map(&mut data, first), OutOfMemory, &[]);
        match rig.resumes_captures() {
            true => rig.stream.map(&mut data, second)?,
            false => drop(refused(rig.stream.map(&mut data, second), InvalidState, &["capture"])),
        }
        Ok(())
    })?;
    rig.stream.grow(&mut data, LEN)?;
    assert_eq!(rig.stream.download(&data)?, [0; LEN]);
    Ok(())
}

fn with_multicast(rig: &Rig) -> Outcome<&cuda::Device> {
    rig.need(Need::MULTICAST)?;
    Ok(rig.device.as_cuda().ok_or("it is CUDA's")?)
}

fn multicast_sizes_have_a_granularity(rig: &Rig) -> Outcome {
    let (device, options) = (with_multicast(rig)?, MulticastOptions::new(2, 4 * step(rig)?));
    let least = device.multicast_granularity(&options)?;
    assert!(least.is_power_of_two() && device.recommended_multicast_granularity(&options)?.is_multiple_of(least));
    Ok(())
}

fn memory_binds_to_a_multicast_object(rig: &Rig) -> Outcome {
    let (device, peer) = (with_multicast(rig)?, rig.second_device()?);
    let peer = peer.as_cuda().ok_or("the second device is another vendor's")?;
    let bytes = device.multicast_granularity(&MulticastOptions::new(2, 4 * step(rig)?))?;
    let mut data = device.reserve::<u8>(bytes)?;
    device.stream()?.grow(&mut data, bytes)?;
    // SAFETY: the object is never mapped, and what is unbound was bound.
    let object = unsafe {
        let object = device.multicast(&MulticastOptions::new(2, bytes))?;
        object.add_multicast_device(device)?;
        object.add_multicast_device(peer)?;
        object.bind_multicast_view(&data, 0)?;
        object.bind_multicast(0, &peer.physical_memory(bytes)?, 0, bytes)?;
        object.unbind_multicast(peer, 0, bytes)?;
        object
    };
    refused(device.unmap(&mut data), InvalidState, &["holds"]);
    Ok(object.close()?)
}
