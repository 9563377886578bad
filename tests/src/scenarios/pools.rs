//! Memory pools, and allocation in a stream's order.

use gpubind::ErrorKind::{InvalidValue, OutOfMemory, Unsupported};
use gpubind::portable::{MemoryAccess, PoolOptions, PoolReuse};

use super::lacks::Need;
use super::rig::{LEN, Rig, ramp, refused};
use super::waits::Gate;
use crate::needs::Outcome;

scenarios! {
    Portable: [
        reused_memory_is_zeroed,
        a_free_follows_the_work_of_every_stream,
        a_reused_block_waits_for_its_free,
        a_free_does_not_block,
        another_stream_waits_for_the_allocation,
        a_buffer_keeps_its_pool_and_a_graph_keeps_both,
        free_closes_what_is_from_no_pool,
        the_counters_follow_the_buffers,
        dropped_buffers_go_back_to_their_pool,
        settings_read_back,
        the_current_pool_is_kept_and_used,
        a_pool_keeps_to_its_limit,
        peer_access_does_not_reach_a_pool,
    ],
    Portable + Simulated: [a_failed_call_leaks_nothing],
}

const BYTES: u64 = 4 * LEN as u64;

fn reused_memory_is_zeroed(rig: &Rig) -> Outcome {
    let pool = rig.device.memory_pool()?;
    for len in [LEN, LEN, 0] {
        let mut data = rig.stream.zeros_in::<u32>(&pool, len)?;
        assert_eq!(rig.stream.download(&data)?, vec![0; len]);
        rig.stream.fill(&mut data, 7)?;
        rig.stream.free(data)?;
    }
    refused(rig.stream.zeros_in::<u64>(&pool, (1 << 61) + 1), InvalidValue, &["address space"]);
    refused(rig.stream.zeros_in::<u8>(&pool, 1)?.into_raw(), InvalidValue, &["pooled"]);
    Ok(pool.close()?)
}

fn a_free_follows_the_work_of_every_stream(rig: &Rig) -> Outcome {
    let (pool, mut copy) = (rig.device.memory_pool()?, rig.stream.zeros::<u32>(LEN)?);
    let mut data = rig.stream.zeros_in(&pool, LEN)?;
    rig.stream.upload_into(&ramp(LEN), &mut data)?;
    rig.delay(&rig.other)?;
    rig.other.copy(&data, &mut copy)?;
    rig.stream.free(data)?;
    let _reused = rig.stream.zeros_in::<u32>(&pool, LEN)?;
    assert_eq!(rig.other.download(&copy)?, ramp(LEN));
    Ok(())
}

fn a_reused_block_waits_for_its_free(rig: &Rig) -> Outcome {
    let pool = rig.device.memory_pool()?;
    let mut data = rig.stream.zeros_in::<u32>(&pool, LEN)?;
    rig.delay(&rig.other)?;
    rig.other.fill(&mut data, 7)?;
    rig.other.free(data)?;
    let reused = rig.stream.zeros_in::<u32>(&pool, LEN)?;
    rig.stream.synchronize()?;
    rig.other.synchronize()?;
    assert_eq!(rig.stream.download(&reused)?, [0; LEN]);
    Ok(())
}

fn a_free_does_not_block(rig: &Rig) -> Outcome {
    let pool = rig.device.memory_pool()?;
    for mut data in [rig.stream.zeros_in::<u32>(&pool, LEN)?, rig.stream.zeros_pooled(LEN)?] {
        let gate = Gate::shut(&rig.other)?;
        rig.other.fill(&mut data, 1)?;
        rig.stream.free(data)?;
        gate.open();
    }
    Ok(())
}

fn another_stream_waits_for_the_allocation(rig: &Rig) -> Outcome {
    let pool = rig.device.memory_pool()?;
    rig.delay(&rig.stream)?;
    // SAFETY: it is filled first.
    let mut data = unsafe { rig.stream.uninit_in::<u32>(&pool, LEN)? };
    rig.other.fill(&mut data, 4)?;
    rig.add_one(&rig.other, &mut data)?;
    assert_eq!(rig.other.download(&data)?, [5; LEN]);
    Ok(())
}

fn a_buffer_keeps_its_pool_and_a_graph_keeps_both(rig: &Rig) -> Outcome {
    let (mut data, mut copy) = (rig.stream.zeros_in(&rig.device.memory_pool()?, LEN)?, rig.stream.zeros(LEN)?);
    rig.stream.upload_into(&ramp(LEN), &mut data)?;
    let graph = rig.device.capture(|capture| capture.copy(&data, &mut copy))?.instantiate()?;
    rig.stream.free(data)?;
    rig.other.replay(&graph)?;
    assert_eq!(rig.other.download(&copy)?, ramp(LEN));
    Ok(())
}

fn free_closes_what_is_from_no_pool(rig: &Rig) -> Outcome {
    rig.delay(&rig.stream)?;
    rig.other.free(rig.stream.zeros::<u32>(LEN)?)?;
    assert!(rig.stream.is_idle()?);
    Ok(())
}

fn the_counters_follow_the_buffers(rig: &Rig) -> Outcome {
    let pool = rig.device.memory_pool()?;
    pool.set_release_threshold(u64::MAX)?;
    let [first, second] = [rig.stream.zeros_in::<u32>(&pool, LEN)?, rig.stream.zeros_in(&pool, LEN)?];
    assert_eq!(pool.used_bytes()?, 2 * BYTES);
    rig.stream.free(first)?;
    second.close()?;
    rig.stream.synchronize()?;
    assert_eq!((pool.used_bytes()?, pool.peak_used_bytes()?), (0, 2 * BYTES));
    let reserved = pool.reserved_bytes()?;
    assert!(reserved >= 2 * BYTES);
    pool.trim(0)?;
    assert_eq!((pool.reserved_bytes()?, pool.peak_reserved_bytes()?), (0, reserved));
    pool.reset_peak_used_bytes()?;
    assert_eq!((pool.peak_used_bytes()?, pool.peak_reserved_bytes()?), (0, reserved));
    pool.reset_peak_reserved_bytes()?;
    assert_eq!(pool.peak_reserved_bytes()?, 0);
    Ok(())
}

fn dropped_buffers_go_back_to_their_pool(rig: &Rig) -> Outcome {
    let pool = rig.device.memory_pool()?;
    for _ in 0..3 {
        drop(rig.stream.zeros_in::<u32>(&pool, LEN)?);
    }
    assert_eq!((pool.used_bytes()?, pool.peak_used_bytes()?), (0, BYTES));
    Ok(())
}

fn settings_read_back(rig: &Rig) -> Outcome {
    let pool = rig.device.memory_pool()?;
    assert_eq!((pool.device(), pool.release_threshold()?), (rig.device.clone(), 0));
    pool.set_release_threshold(5 << 32)?;
    assert_eq!(pool.release_threshold()?, 5 << 32);
    for &forbidden in PoolReuse::ALL {
        pool.set_allows_reuse(forbidden, false)?;
        for &reuse in PoolReuse::ALL {
            assert_eq!(pool.allows_reuse(reuse)?, reuse != forbidden);
        }
        pool.set_allows_reuse(forbidden, true)?;
    }
    pool.enable_access(&rig.device)?;
    assert_eq!(pool.access(&rig.device)?, MemoryAccess::ReadWrite);
    Ok(())
}

fn the_current_pool_is_kept_and_used(rig: &Rig) -> Outcome {
    let default = rig.device.default_memory_pool()?;
    let before = default.used_bytes()?;
    rig.device.set_current_memory_pool(&rig.device.memory_pool()?)?;
    let own = rig.stream.zeros_pooled::<u32>(LEN)?;
    assert_eq!((rig.device.current_memory_pool()?.used_bytes()?, default.used_bytes()?), (BYTES, before));
    rig.device.set_current_memory_pool(&default)?;
    let _other = rig.stream.zeros_pooled::<u32>(2 * LEN)?;
    assert_eq!(rig.device.current_memory_pool()?.used_bytes()?, before + 2 * BYTES);
    assert_eq!(rig.other.download(&own)?, [0; LEN]);
    Ok(())
}

fn a_pool_keeps_to_its_limit(rig: &Rig) -> Outcome {
    let pool = rig.device.memory_pool_with(&PoolOptions::new().with_max_size(32 << 20));
    if !rig.has(Need::POOL_LIMITS)? {
        refused(pool, Unsupported, &["max_size"]);
        return Ok(());
    }
    let pool = pool?;
    refused(rig.stream.zeros_in::<u8>(&pool, 256 << 20), OutOfMemory, &[]);
    assert_eq!(rig.stream.download(&rig.stream.zeros_in::<u8>(&pool, 3)?)?, [0; 3]);
    Ok(())
}

fn peer_access_does_not_reach_a_pool(rig: &Rig) -> Outcome {
    let (peer, pool) = (rig.second_device()?, rig.device.memory_pool()?);
    let (stream, mut data) = (peer.stream()?, rig.stream.zeros_in::<u32>(&pool, LEN)?);
    refused(stream.zeros_in::<u32>(&pool, LEN), InvalidValue, &["cannot be used on"]);
    refused(peer.set_current_memory_pool(&pool), InvalidValue, &["cannot be used on"]);
    peer.enable_peer_access(&rig.device)?;
    refused(stream.fill(&mut data, 1), InvalidValue, &["pool"]);
    assert_eq!(pool.access(&peer)?, MemoryAccess::None);
    pool.enable_access(&peer)?;
    assert_eq!(pool.access(&peer)?, MemoryAccess::ReadWrite);
    stream.fill(&mut data, 2)?;
    assert_eq!(rig.stream.download(&data)?, [2; LEN]);

    let mut pooled = rig.stream.zeros_pooled::<u32>(LEN)?;
    refused(stream.fill(&mut pooled, 1), InvalidValue, &["pool"]);
    rig.device.default_memory_pool()?.enable_access(&peer)?;
    Ok(stream.fill(&mut pooled, 3)?)
}

fn a_failed_call_leaks_nothing(rig: &Rig) -> Outcome {
    let (sim, pool) = (rig.simulator()?, rig.device.memory_pool()?);
    let calls = rig.pick(
        ["hipMallocFromPoolAsync", "hipMemsetD8Async", "hipFreeAsync"],
        ["cuMemAllocFromPoolAsync", "cuMemsetD8Async", "cuMemFreeAsync"],
    );
    for call in calls {
        sim.fail(1, Some(call), 2);
        refused(rig.stream.zeros_in::<u32>(&pool, LEN).and_then(|data| rig.stream.free(data)), OutOfMemory, &[]);
        assert_eq!(pool.used_bytes()?, 0, "after {call}");
    }
    Ok(())
}
