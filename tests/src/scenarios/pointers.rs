//! What the driver knows of memory and of the links between devices, and work on many ranges at once.

use gpubind::ErrorKind::{InvalidDevice, InvalidValue};
use gpubind::cuda::{AtomicCapabilities, AtomicOperation};
use gpubind::hip::DeviceMemory;
use gpubind::portable::{
    Advice, Attachment, DeviceAttribute, MemoryLocation, MemoryType, PinnedFlags, RangeAttributes,
};

use super::lacks::Need;
use super::rig::{LEN, Rig, ramp, refused};
use crate::needs::Outcome;

scenarios! {
    Portable: [
        each_kind_of_memory_tells_its_type,
        an_unknown_address_has_no_attributes,
        a_view_tells_its_allocation,
        an_allocation_can_sync_its_operations,
        pinned_flags_read_back,
        advice_reads_back,
        a_batch_copies_each_pair_in_order_with_other_work,
        attached_memory_works_on_its_stream,
        peer_access_is_taken_back,
    ],
    Portable + Simulated: [each_fact_of_a_link_has_its_own_constant],
    Hip: [fine_grained_memory_is_zeroed],
    Cuda + Hardware: [
        only_ordinary_memory_is_exportable,
        the_link_to_the_host_tells_its_atomics,
        managed_ranges_move_and_are_discarded_together,
    ],
}

fn each_kind_of_memory_tells_its_type(rig: &Rig) -> Outcome {
    let (device, data) = (&rig.device, rig.stream.zeros::<u32>(LEN)?);
    let tail = data.slice(7..)?;
    let own = device.pointer_attributes(&tail)?;
    assert_eq!((own.memory_type(), own.ordinal()), (MemoryType::Device, 0));
    assert_eq!((own.device_ptr(), own.host_ptr()), (tail.device_ptr(), None));

    let pinned = device.pinned::<u32>(LEN)?;
    let host = device.pointer_attributes(&pinned)?;
    assert_eq!((host.memory_type(), host.host_ptr()), (MemoryType::Host, Some(pinned.read()?.as_ptr() as u64)));
    let registered = device.register(ramp(LEN))?;
    let host = device.pointer_attributes(&registered)?;
    assert_eq!((host.memory_type(), host.device_ptr()), (MemoryType::Host, registered.device_ptr()));
    assert_eq!(device.pointer_attributes(&device.managed::<u32>(LEN)?)?.memory_type(), MemoryType::Managed);
    refused(device.pointer_attributes(&data.slice(LEN..)?), InvalidValue, &["empty"]);
    Ok(())
}

fn an_unknown_address_has_no_attributes(rig: &Rig) -> Outcome {
    let ordinary = ramp(LEN);
    // SAFETY: the memory is not the driver's.
    assert_eq!(unsafe { rig.device.pointer_attributes_at(ordinary.as_ptr() as u64)? }, None);
    Ok(())
}

fn a_view_tells_its_allocation(rig: &Rig) -> Outcome {
    let (device, data, other) = (&rig.device, rig.stream.zeros::<u32>(LEN)?, rig.stream.zeros::<u32>(LEN)?);
    let (start, tail) = (data.device_ptr().ok_or("no address")?, data.slice(7..)?);
    assert_eq!(device.allocation_range(&tail)?, start..start + 4 * LEN as u64);
    assert_eq!(device.allocation_id(&tail)?, device.allocation_id(&data)?);
    assert_ne!(device.allocation_id(&other)?, device.allocation_id(&data)?);
    Ok(())
}

fn an_allocation_can_sync_its_operations(rig: &Rig) -> Outcome {
    rig.need(Need::POINTER_SETTINGS)?;
    let data = rig.stream.zeros::<u32>(LEN)?;
    for syncs in [true, false] {
        rig.device.set_syncs_memory_operations(&data, syncs)?;
        assert_eq!(rig.device.syncs_memory_operations(&data)?, syncs);
    }
    Ok(())
}

fn pinned_flags_read_back(rig: &Rig) -> Outcome {
    for flags in [PinnedFlags::default(), PinnedFlags::all(), PinnedFlags::MAPPED | PinnedFlags::WRITE_COMBINED] {
        assert_eq!(rig.device.pinned_flags(&rig.device.pinned_with::<u8>(LEN, flags)?)?, flags);
    }
    Ok(())
}

fn advice_reads_back(rig: &Rig) -> Outcome {
    rig.need(Need::CONCURRENT_MANAGED)?;
    let (device, data) = (&rig.device, rig.device.managed::<u32>(LEN)?);
    assert_eq!(device.range_attributes(&data)?, RangeAttributes::default());
    for advice in [Advice::ReadMostly, Advice::PreferHost, Advice::AccessedByDevice] {
        device.advise(&data, advice)?;
    }
    rig.stream.prefetch(&data)?;
    let (found, here) = (device.range_attributes(&data)?, MemoryLocation::Device(0));
    assert_eq!((found.read_mostly, found.preferred_location), (true, Some(MemoryLocation::Host)));
    assert_eq!((found.last_prefetch_location, found.accessed_by), (Some(here), vec![here]));
    Ok(())
}

fn a_batch_copies_each_pair_in_order_with_other_work(rig: &Rig) -> Outcome {
    rig.need(Need::BATCHED_COPIES)?;
    let (mut source, mut target) = (rig.stream.zeros::<u32>(6)?, rig.device.pinned::<u32>(6)?);
    rig.stream.upload_into(&ramp(6), &mut source)?;
    rig.delay(&rig.other)?;
    rig.add_one(&rig.other, &mut source)?;
    let (head, tail) = target.split_at_mut(2)?;
    let (empty, head) = head.into_split_at(0)?;
    let mut copies = [(source.slice(4..)?, head), (source.slice(..0)?, empty), (source.slice(..4)?, tail)];
    rig.stream.copy_batch(&mut copies[1..2])?;
    rig.stream.copy_batch(&mut copies)?;
    assert_eq!(*target.read()?, [5, 6, 1, 2, 3, 4]);
    refused(rig.stream.copy_batch(&mut [(source.slice(1..)?, target.view_mut())]), InvalidValue, &["5", "6"]);
    let mut counter = rig.module.global::<u32>("counter")?;
    refused(rig.stream.copy_batch(&mut [(source.slice(..1)?, counter.view_mut())]), InvalidValue, &["variable"]);
    Ok(())
}

fn attached_memory_works_on_its_stream(rig: &Rig) -> Outcome {
    let mut data = rig.device.managed::<u32>(LEN)?;
    for (to, stream) in [(Attachment::Single, &rig.stream), (Attachment::Global, &rig.other)] {
        // SAFETY: only a stream that may use the memory does.
        unsafe { rig.stream.attach(&mut data, to)? };
        rig.add_one(stream, &mut data)?;
    }
    assert_eq!(rig.stream.download(&data)?, [2; LEN]);
    Ok(())
}

fn peer_access_is_taken_back(rig: &Rig) -> Outcome {
    let peer = rig.second_device()?;
    let (stream, mut data) = (peer.stream()?, rig.stream.zeros::<u32>(LEN)?);
    peer.enable_peer_access(&rig.device)?;
    let graph = peer.capture(|capture| capture.fill(&mut data, 1))?.instantiate()?;
    stream.fill(&mut data, 2)?;
    // SAFETY: there is no other thread, and no other code.
    unsafe { peer.disable_peer_access(&rig.device)? };
    assert!(stream.is_idle()?);
    refused(stream.fill(&mut data, 3), InvalidValue, &["peer access"]);
    refused(stream.replay(&graph), InvalidValue, &["peer access"]);
    assert_eq!(rig.stream.download(&data)?, [2; LEN]);
    peer.enable_peer_access(&rig.device)?;
    stream.replay(&graph)?;
    assert_eq!(rig.stream.download(&data)?, [1; LEN]);
    Ok(())
}

fn each_fact_of_a_link_has_its_own_constant(rig: &Rig) -> Outcome {
    let (device, peer) = (&rig.device, rig.second_device()?);
    assert_eq!(device.peer_performance_rank(&peer)?, 3);
    assert_eq!((device.peer_has_native_atomics(&peer)?, device.can_access_peer_arrays(&peer)?), (false, true));
    refused(device.peer_performance_rank(device), InvalidDevice, &[]);
    Ok(())
}

fn fine_grained_memory_is_zeroed(rig: &Rig) -> Outcome {
    let data = rig.stream.as_hip().ok_or("not HIP")?.zeros_with::<u32>(LEN, DeviceMemory::FineGrained)?;
    assert_eq!(rig.other.download(&data)?, [0; LEN]);
    if let (Some(sim), Some(address)) = (rig.sim, data.device_ptr()) {
        assert_eq!(sim.memory(address as usize).map(|memory| memory.flags), Some(1));
    }
    Ok(())
}

fn only_ordinary_memory_is_exportable(rig: &Rig) -> Outcome {
    let (device, data) = (rig.device.as_cuda().ok_or("not CUDA")?, rig.stream.zeros::<u32>(LEN)?);
    let managed = device.managed::<u32>(LEN)?;
    assert_eq!((device.is_exportable(&data)?, device.is_exportable(&managed)?), (true, false));
    let supported = device.attribute(DeviceAttribute::GpuDirectRdmaSupported)? == 1;
    assert_eq!((device.is_rdma_capable(&data)?, device.is_rdma_capable(&managed)?), (supported, false));
    Ok(())
}

fn the_link_to_the_host_tells_its_atomics(rig: &Rig) -> Outcome {
    rig.need(Need::HOST_ATOMICS)?;
    let device = rig.device.as_cuda().ok_or("not CUDA")?;
    let add = device.host_atomic_capabilities(AtomicOperation::IntegerAdd)?;
    let all_native = device.attribute(DeviceAttribute::HostNativeAtomicSupported)? == 1;
    assert!(!all_native || add.contains(AtomicCapabilities::SCALAR_32), "{add:?}");
    for &operation in AtomicOperation::ALL {
        let forms = device.host_atomic_capabilities(operation)?;
        let widths = AtomicCapabilities::SCALAR_32 | AtomicCapabilities::SCALAR_64 | AtomicCapabilities::SCALAR_128;
        assert_eq!(forms.is_empty(), !forms.intersects(widths), "{operation:?}: {forms:?}");
    }
    Ok(())
}

fn managed_ranges_move_and_are_discarded_together(rig: &Rig) -> Outcome {
    const PAGES: usize = 1 << 14;
    rig.need(Need::BATCHED_PREFETCH)?;
    rig.need(Need::CONCURRENT_MANAGED)?;
    let stream = rig.stream.as_cuda().ok_or("not CUDA")?;
    let [mut first, mut second] = [rig.device.managed::<u32>(PAGES)?, rig.device.managed(PAGES)?];
    first.write()?.fill(3);
    stream.prefetch_batch(&[first.view(), second.view()])?;
    for data in [&first, &second] {
        assert_eq!(rig.device.range_attributes(data)?.last_prefetch_location, Some(MemoryLocation::Device(0)));
    }
    assert_eq!(*first.read()?, [3; PAGES]);
    // SAFETY: both are filled before they are read.
    unsafe {
        stream.discard_batch(&mut [first.view_mut()])?;
        stream.discard_and_prefetch_batch(&mut [second.view_mut()])?;
    }
    for data in [&mut first, &mut second] {
        rig.other.fill(data, 4)?;
        assert_eq!(*data.read()?, [4; PAGES]);
    }
    Ok(())
}
