//! The memory of dropped buffers, which a device keeps for new ones.

use gpubind::ErrorKind::OutOfMemory;
use gpubind::Tunable::{BlockCacheBytes, StagingBytes};
use gpubind::portable::{Buffer, Stream};

use super::failures::UNKNOWN;
use super::rig::{LEN, Rig, ramp, refused};
use crate::needs::Outcome;

scenarios! {
    Portable: [
        a_block_comes_back_zeroed_and_after_its_earlier_work,
        a_busy_block_goes_to_no_other_stream,
        a_block_serves_only_requests_of_about_its_size,
        trimming_waits_for_the_work_on_a_block,
    ],
    Simulated: [
        a_warm_allocation_and_its_drop_call_no_driver,
        the_cache_keeps_its_bounds,
        an_allocation_gets_the_cached_memory_before_it_fails,
        a_graph_gets_the_cached_memory_before_it_fails,
        closed_exported_and_graph_held_memory_is_not_reused,
        a_block_that_another_device_is_using_is_freed,
    ],
    Simulated + Messy: [a_block_is_not_reused_when_the_wait_for_its_stream_fails],
}

const MIB: usize = 1 << 20;

/// Drops a buffer behind work that copies it late, and gives its address and the copy, which should be a ramp.
fn drop_busy(rig: &Rig, stream: &Stream) -> Outcome<(Option<u64>, Buffer<u32>)> {
    BlockCacheBytes.set(MIB);
    let (mut copy, source) = (stream.zeros::<u32>(LEN)?, stream.upload(&ramp(LEN))?);
    rig.delay(stream)?;
    stream.copy(&source, &mut copy)?;
    Ok((source.device_ptr(), copy))
}

fn live(rig: &Rig) -> Outcome<usize> {
    Ok(rig.simulator()?.live().device_memory)
}

fn a_block_comes_back_zeroed_and_after_its_earlier_work(rig: &Rig) -> Outcome {
    let (address, copy) = drop_busy(rig, &rig.stream)?;
    let next = rig.stream.zeros::<u32>(LEN - 1)?;
    assert_eq!(next.device_ptr(), address);
    assert_eq!((rig.other.download(&next)?, rig.other.download(&copy)?), (vec![0; LEN - 1], ramp(LEN)));
    Ok(())
}

fn a_busy_block_goes_to_no_other_stream(rig: &Rig) -> Outcome {
    let (address, copy) = drop_busy(rig, &rig.stream)?;
    // SAFETY: it is never read.
    let early = [rig.other.zeros::<u32>(LEN)?, unsafe { rig.device.uninit(LEN)? }];
    assert!(early.iter().all(|buffer| buffer.device_ptr() != address));
    assert_eq!(rig.stream.download(&copy)?, ramp(LEN));
    assert_eq!(rig.other.zeros::<u32>(LEN)?.device_ptr(), address);
    Ok(())
}

fn a_block_serves_only_requests_of_about_its_size(rig: &Rig) -> Outcome {
    BlockCacheBytes.set(MIB);
    let address = rig.stream.zeros::<u8>(10_000)?.device_ptr();
    for (len, reused) in [(10_001, false), (7_000, false), (8_000, true), (10_000, true)] {
        let buffer = rig.stream.zeros::<u8>(len)?;
        assert_eq!(buffer.device_ptr() == address, reused, "{len} bytes");
        if !reused {
            buffer.close()?;
        }
    }
    Ok(())
}

fn trimming_waits_for_the_work_on_a_block(rig: &Rig) -> Outcome {
    let (_, copy) = drop_busy(rig, &rig.stream)?;
    rig.device.trim_cache()?;
    assert!(rig.sim.is_none_or(|sim| sim.live().device_memory == 1));
    assert_eq!(rig.other.download(&copy)?, ramp(LEN));
    Ok(())
}

fn a_warm_allocation_and_its_drop_call_no_driver(rig: &Rig) -> Outcome {
    BlockCacheBytes.set(MIB);
    // SAFETY: it is never read.
    let allocate = || unsafe { rig.device.uninit::<u32>(LEN) }.map(drop);
    allocate()?;
    assert_eq!(rig.calls(allocate)?, [""; 0]);
    let fills = rig.calls(|| (0..10).try_for_each(|_| rig.stream.zeros::<u32>(LEN).map(drop)))?;
    assert_eq!(fills, [rig.pick("hipMemsetD8Async", "cuMemsetD8Async"); 10]);
    Ok(())
}

fn the_cache_keeps_its_bounds(rig: &Rig) -> Outcome {
    for (limit, len, count, kept) in [(MIB, 1, 300, 256), (MIB, MIB / 4, 6, 4), (MIB, MIB + 1, 1, 0), (0, 1, 1, 0)] {
        BlockCacheBytes.set(limit);
        drop((0..count).map(|_| rig.stream.zeros::<u8>(len)).collect::<Result<Vec<_>, _>>()?);
        assert_eq!(live(rig)?, kept, "of {count} buffers of {len} bytes");
        rig.device.trim_cache()?;
    }
    Ok(())
}

fn an_allocation_gets_the_cached_memory_before_it_fails(rig: &Rig) -> Outcome {
    BlockCacheBytes.set(4 * MIB);
    rig.simulator()?.set_device_memory(4 * MIB);
    let fill_cache = || rig.stream.zeros::<u8>(3 * MIB).map(drop);
    fill_cache()?;
    rig.other.zeros::<u8>(2 * MIB)?.close()?;
    fill_cache()?;
    refused(rig.other.zeros::<u8>(5 * MIB), OutOfMemory, &[]);
    assert_eq!(live(rig)?, 0);
    Ok(())
}

fn a_graph_gets_the_cached_memory_before_it_fails(rig: &Rig) -> Outcome {
    BlockCacheBytes.set(MIB);
    let (sim, mut data) = (rig.simulator()?, rig.stream.zeros::<u32>(LEN)?);
    drop(rig.stream.zeros::<u32>(LEN)?);
    sim.fail(1, Some(rig.pick("hipGraphInstantiate", "cuGraphInstantiateWithFlags")), 2);
    rig.filler(&mut data, 7)?;
    assert!(sim.failure_fired());
    assert_eq!(live(rig)?, 1);
    Ok(())
}

fn closed_exported_and_graph_held_memory_is_not_reused(rig: &Rig) -> Outcome {
    BlockCacheBytes.set(MIB);
    rig.stream.zeros::<u32>(LEN)?.close()?;
    // SAFETY: the handle is never opened.
    unsafe { rig.device.export_buffer(&rig.stream.zeros::<u32>(LEN)?)? };
    assert_eq!(live(rig)?, 0);
    let exec = rig.filler(&mut rig.stream.zeros::<u32>(LEN)?, 7)?;
    let next = rig.stream.zeros::<u32>(LEN)?;
    rig.stream.replay(&exec)?;
    assert_eq!(rig.stream.download(&next)?, [0; LEN]);
    Ok(())
}

fn a_block_that_another_device_is_using_is_freed(rig: &Rig) -> Outcome {
    BlockCacheBytes.set(MIB);
    let (far, near) = (rig.second_device()?.stream()?, rig.stream.upload(&ramp(LEN))?);
    let mut copy = far.zeros::<u32>(LEN)?;
    far.copy(&near, &mut copy)?;
    drop(near);
    assert_eq!((live(rig)?, far.download(&copy)?), (1, ramp(LEN)));
    Ok(())
}

fn a_block_is_not_reused_when_the_wait_for_its_stream_fails(rig: &Rig) -> Outcome {
    // An upload through ordinary memory may wait by itself.
    StagingBytes.set(4 * MIB);
    let stream = rig.device.stream()?;
    let (_, copy) = drop_busy(rig, &stream)?;
    rig.simulator()?.fail(1, Some(rig.pick("hipStreamSynchronize", "cuStreamSynchronize")), UNKNOWN);
    assert!(stream.close().is_err());
    assert_eq!(live(rig)?, 1, "the block waited again, and was freed");
    assert_eq!(rig.other.download(&copy)?, ramp(LEN));
    Ok(())
}
