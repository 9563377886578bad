//! Memory, events and semaphores that another process or API also sees. Here one process plays both sides.

use std::fs::File;
use std::os::unix::fs::{FileExt, MetadataExt};

use gpubind::ErrorKind::InvalidValue;
use gpubind::portable::{EventFlags, ExternalMemoryFlags, ExternalMemoryKind, ExternalSemaphoreKind};
use gpubind::portable::{IpcHandle, NodeKind, PoolOptions};

use super::lacks::Need;
use super::rig::{LEN, Rig, ramp, refused};
use crate::needs::Outcome;

scenarios! {
    Portable: [
        only_what_can_be_exported_is,
        a_handle_opens_only_as_what_it_names,
        physical_memory_crosses_as_a_descriptor,
        a_pool_and_its_buffer_cross,
    ],
    // Real drivers open these handles only in another process, as the example `ipc` does.
    Portable + Simulated: [
        a_buffer_and_an_event_cross_as_bytes,
        external_memory_is_bounded_and_kept_by_its_buffers,
        a_semaphore_outlives_its_queued_signal,
        a_graph_keeps_the_semaphore_of_its_nodes,
    ],
    Cuda + Hardware: [exported_memory_opens_as_external_memory, a_buffer_becomes_a_dma_buf],
}

const SHARED: EventFlags = EventFlags::INTERPROCESS.union(EventFlags::DISABLE_TIMING);

fn only_what_can_be_exported_is(rig: &Rig) -> Outcome {
    let (device, pool) = (&rig.device, rig.device.memory_pool()?);
    // SAFETY: nothing is exported.
    unsafe {
        refused(device.export_buffer(&rig.stream.zeros::<u32>(0)?), InvalidValue, &["empty"]);
        refused(device.export_buffer(&rig.stream.zeros_in::<u32>(&pool, LEN)?), InvalidValue, &["pooled"]);
        refused(device.export_buffer(&rig.module.global::<u32>("counter")?), InvalidValue, &["variable"]);
        refused(pool.export_buffer(&rig.stream.zeros_pooled::<u32>(LEN)?), InvalidValue, &["this pool"]);
        refused(pool.export(), InvalidValue, &[]);
        refused(device.physical_memory(device.granularity()?)?.export(), InvalidValue, &[]);
    }
    Ok(())
}

fn a_handle_opens_only_as_what_it_names(rig: &Rig) -> Outcome {
    let (device, data, event) = (&rig.device, rig.stream.zeros::<u8>(6)?, rig.device.event_with(SHARED)?);
    // SAFETY: nothing is opened.
    unsafe {
        let (of_data, of_event) = (device.export_buffer(&data)?, event.export()?);
        refused(device.import_buffer::<u32>(&of_data), InvalidValue, &["6 bytes", "u32"]);
        refused(device.import_buffer::<()>(&of_data), InvalidValue, &["6 bytes"]);
        refused(device.import_buffer::<u8>(&of_event), InvalidValue, &["names an event"]);
        refused(device.import_event(&of_data), InvalidValue, &["not an event"]);
        refused(device.memory_pool()?.import_buffer::<u8>(&of_data), InvalidValue, &["imported pool"]);
        let mut foreign = of_data.to_bytes();
        foreign[8..16].copy_from_slice(rig.pick(b"cuda\0\0\0\0", b"hip\0\0\0\0\0"));
        refused(device.import_buffer::<u8>(&IpcHandle::from_bytes(&foreign)?), InvalidValue, &["vendors"]);
    }
    Ok(())
}

fn a_buffer_and_an_event_cross_as_bytes(rig: &Rig) -> Outcome {
    let (mut data, event) = (rig.stream.upload(&ramp(LEN))?, rig.device.event_with(SHARED)?);
    let sent = |handle: IpcHandle| IpcHandle::from_bytes(&handle.to_bytes());
    // SAFETY: the originals outlive the imports, and the event and the close order the two sides.
    unsafe {
        let mut imported = rig.device.import_buffer::<u32>(&sent(rig.device.export_buffer(&data)?)?)?;
        assert_eq!(rig.other.download(&imported)?, ramp(LEN));
        rig.stream.fill(&mut data, 1)?;
        rig.stream.record(&event)?;
        rig.other.wait(&rig.device.import_event(&sent(event.export()?)?)?)?;
        rig.add_one(&rig.other, &mut imported)?;
        imported.close()?;
    }
    assert_eq!(rig.stream.download(&data)?, [2; LEN]);
    Ok(())
}

fn physical_memory_crosses_as_a_descriptor(rig: &Rig) -> Outcome {
    let (device, bytes) = (&rig.device, rig.device.granularity()?);
    let memory = device.shareable_physical_memory(bytes)?;
    assert!(memory.properties()?.is_shareable());
    let [mut here, mut there] = [device.reserve::<u32>(LEN)?, device.reserve(LEN)?];
    // SAFETY: the second mapping is made once the first has been written and is gone.
    unsafe {
        let descriptor = memory.export()?;
        rig.stream.map(&mut here, memory)?;
        rig.stream.upload_into(&ramp(LEN), &mut here)?;
        here.close()?;
        rig.other.map_shared(&mut there, &device.import_physical_memory(&descriptor, bytes)?)?;
    }
    assert_eq!(rig.other.download(&there)?, ramp(LEN));
    Ok(())
}

fn a_pool_and_its_buffer_cross(rig: &Rig) -> Outcome {
    let pool = rig.device.memory_pool_with(&PoolOptions::new().with_shareable(true))?;
    let mut data = rig.stream.zeros_in::<u32>(&pool, LEN)?;
    rig.delay(&rig.stream)?;
    rig.stream.fill(&mut data, 4)?;
    // SAFETY: the export waits for the fill, and the import is closed before the original is used again.
    unsafe {
        let imported = rig.device.import_memory_pool(&pool.export()?)?;
        refused(rig.stream.zeros_in::<u32>(&imported, LEN), InvalidValue, &["imported"]);
        refused(rig.device.set_current_memory_pool(&imported), InvalidValue, &["imported"]);
        let mut there = imported.import_buffer::<u32>(&pool.export_buffer(&data)?)?;
        drop(imported);
        rig.add_one(&rig.other, &mut there)?;
        there.close()?;
    }
    assert_eq!(rig.stream.download(&data)?, [5; LEN]);
    Ok(())
}

/// A file of these bytes, which the simulators take for another API's object.
fn file_of(bytes: &[u8]) -> Outcome<File> {
    let file = tempfile::tempfile()?;
    file.write_all_at(bytes, 0)?;
    Ok(file)
}

fn external_memory_is_bounded_and_kept_by_its_buffers(rig: &Rig) -> Outcome {
    let (file, kind) = (file_of(bytemuck::cast_slice(&ramp(LEN)))?, ExternalMemoryKind::OpaqueFd);
    // SAFETY: the file is that long, and is read only after the work has ended.
    let mut data = unsafe {
        let memory =
            rig.device.import_external_memory(kind, file.try_clone()?.into(), 4 * LEN, ExternalMemoryFlags::empty())?;
        refused(memory.buffer::<u32>(4, LEN), InvalidValue, &["not within 1200"]);
        refused(memory.buffer::<u32>(usize::MAX, 1), InvalidValue, &["not within"]);
        memory.buffer::<u32>(256, 2)?
    };
    assert_eq!(rig.stream.download(&data)?, [64, 65]);
    rig.stream.fill(&mut data, u32::MAX)?;
    data.close()?;
    let mut seen = [0; 3];
    file.read_exact_at(&mut seen, 262)?;
    assert_eq!(seen, [255, 255, 66]);
    Ok(())
}

fn a_semaphore_outlives_its_queued_signal(rig: &Rig) -> Outcome {
    let (file, mut value) = (file_of(&5u64.to_ne_bytes())?, [0; 8]);
    // SAFETY: the simulators' semaphores are such files, and this one has reached 5.
    unsafe {
        let semaphore =
            rig.device.import_external_semaphore(ExternalSemaphoreKind::OpaqueFd, file.try_clone()?.into())?;
        rig.stream.wait_semaphore(&semaphore, 5)?;
        rig.stream.signal_semaphore(&semaphore, 1 << 40)?;
        refused(rig.second_device()?.stream()?.signal_semaphore(&semaphore, 0), InvalidValue, &["cannot be used on"]);
    }
    rig.stream.synchronize()?;
    file.read_exact_at(&mut value, 0)?;
    assert_eq!(u64::from_ne_bytes(value), 1 << 40);
    Ok(())
}

fn a_graph_keeps_the_semaphore_of_its_nodes(rig: &Rig) -> Outcome {
    rig.need(Need::LATE_GRAPH_NODES)?;
    let (file, graph, mut value) = (file_of(&5u64.to_ne_bytes())?, rig.device.graph()?, [0; 8]);
    // SAFETY: the simulators' semaphores are such files. This one only rises, and each wait finds it signalled.
    let exec = unsafe {
        let semaphore =
            rig.device.import_external_semaphore(ExternalSemaphoreKind::OpaqueFd, file.try_clone()?.into())?;
        let wait = graph.add_semaphore_wait(&[], &semaphore, 99)?;
        let signal = graph.add_semaphore_signal(&[wait], &semaphore, 6)?;
        assert_eq!([graph.kind(wait)?, graph.kind(signal)?], [NodeKind::SemaphoreWait, NodeKind::SemaphoreSignal]);
        graph.set_semaphore_wait(wait, &semaphore, 5)?;
        graph.set_semaphore_signal(signal, &semaphore, 7)?;
        let exec = graph.instantiate()?;
        rig.stream.replay(&exec)?;
        exec.set_semaphore_wait(wait, &semaphore, 7)?;
        exec.set_semaphore_signal(signal, &semaphore, 1 << 40)?;
        exec
    };
    rig.other.replay(&exec)?;
    drop((graph, exec));
    rig.other.synchronize()?;
    file.read_exact_at(&mut value, 0)?;
    assert_eq!(u64::from_ne_bytes(value), 1 << 40);
    Ok(())
}

fn exported_memory_opens_as_external_memory(rig: &Rig) -> Outcome {
    let (device, bytes) = (&rig.device, rig.device.granularity()?);
    let (memory, mut here) = (device.shareable_physical_memory(bytes)?, device.reserve::<u32>(LEN)?);
    // SAFETY: the memory has that size, and is written, and that waited for, before the other buffer reads it.
    let there = unsafe {
        let (descriptor, flags) = (memory.export()?, ExternalMemoryFlags::empty());
        rig.stream.map(&mut here, memory)?;
        rig.stream.upload_into(&ramp(LEN), &mut here)?;
        rig.stream.synchronize()?;
        device
            .import_external_memory(ExternalMemoryKind::OpaqueFd, descriptor, bytes, flags)?
            .buffer::<u32>(0, bytes / 4)?
    };
    assert_eq!(rig.other.download(&there.slice(..LEN)?)?, ramp(LEN));
    Ok(there.close()?)
}

fn a_buffer_becomes_a_dma_buf(rig: &Rig) -> Outcome {
    rig.need(Need::DMA_BUF)?;
    let data = rig.stream.zeros::<u8>(2 << 20)?;
    // SAFETY: nothing gets the descriptor, which is closed first.
    let file = File::from(unsafe { rig.device.export_dma_buf(&data)? });
    assert_eq!(file.metadata()?.size(), 2 << 20);
    Ok(())
}
