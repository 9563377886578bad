//! Launches other than the plain one.

use gpubind::ErrorKind::{InvalidValue, Launch, Unsupported};
use gpubind::portable::{ClusterScheduling, DeviceAttribute, LaunchConfig, LaunchOptions};

use super::lacks::Need;
use super::rig::{LEN, Rig, refused};
use crate::needs::Outcome;

scenarios! {
    Hip + Hardware: [the_cooperative_option_is_not_ignored],
    Portable: [a_cooperative_launch_has_its_shape_and_is_ordered, a_launch_with_options_has_its_shape_and_is_ordered],
    Cuda: [a_launch_with_options_can_be_captured],
    Cuda + Hardware: [
        a_cooperative_grid_meets_unless_it_is_too_large,
        the_blocks_of_a_cluster_share_memory,
        an_early_start_waits_where_the_kernel_says,
    ],
    Hip: [a_launch_by_threads_is_ordered_and_keeps_its_stream_for_its_events],
    Hip + Simulated: [what_hip_lacks_is_refused, what_is_compiled_into_the_program_is_reached_by_its_address],
    Cuda + Simulated: [an_option_of_a_later_release_is_refused],
}

const MEET: &str = r#"
extern "C" __global__ void meet(unsigned *arrived, unsigned *seen) {
    if (threadIdx.x != 0) return;
    atomicAdd(arrived, 1);
    for (int tries = 0; tries < 1000000 && atomicAdd(arrived, 0) < gridDim.x; tries++) {}
    seen[blockIdx.x] = atomicAdd(arrived, 0);
}
"#;

const HOPPER: &str = r#"
extern "C" __global__ void neighbour(unsigned *out) {
    __shared__ unsigned own;
    own = blockIdx.x;
    __cluster_barrier_arrive(), __cluster_barrier_wait();
    out[blockIdx.x] = *(unsigned *)__cluster_map_shared_rank(&own, (__clusterRelativeBlockRank() + 1) % __clusterSizeInBlocks());
    __cluster_barrier_arrive(), __cluster_barrier_wait();
}
extern "C" __global__ void slowly_double(volatile unsigned *value) {
    asm volatile("griddepcontrol.wait;" ::: "memory");
    asm volatile("griddepcontrol.launch_dependents;");
    unsigned old = *value;
    __nanosleep(100000);
    *value = 2 * old;
}
"#;

/// Runs `shape` through `launch` behind a delay, and reads its result on another stream.
fn shape_of(
    rig: &Rig,
    launch: impl FnOnce(&gpubind::portable::Function, &mut gpubind::portable::Buffer<u32>) -> gpubind::Result<()>,
) -> Outcome<Vec<u32>> {
    let (shape, mut out) = (rig.module.function("shape")?, rig.other.zeros::<u32>(6)?);
    rig.delay(&rig.stream)?;
    launch(&shape, &mut out)?;
    Ok(rig.other.download(&out)?)
}

fn config() -> LaunchConfig {
    LaunchConfig::new((2, 3, 4), (5, 6, 7)).with_shared_memory(64)
}

fn a_cooperative_launch_has_its_shape_and_is_ordered(rig: &Rig) -> Outcome {
    rig.need(Need::COOPERATIVE_LAUNCH)?;
    // SAFETY: the kernel writes six elements, with the same values in every thread.
    let shape = shape_of(rig, |kernel, out| unsafe { rig.stream.launch_cooperative(kernel, config(), (out,)) })?;
    assert_eq!(shape, [2, 3, 4, 5, 6, 7]);
    Ok(())
}

fn a_launch_with_options_has_its_shape_and_is_ordered(rig: &Rig) -> Outcome {
    rig.need(Need::LAUNCH_OPTIONS)?;
    for cooperative in [false, rig.has(Need::COOPERATIVE_LAUNCH)?] {
        let options = LaunchOptions::new().with_cooperative(cooperative);
        // SAFETY: the kernel writes six elements, with the same values in every thread.
        let shape = shape_of(rig, |kernel, out| unsafe { rig.stream.launch_with(kernel, config(), &options, (out,)) })?;
        assert_eq!(shape, [2, 3, 4, 5, 6, 7]);
    }
    Ok(())
}

fn a_launch_with_options_can_be_captured(rig: &Rig) -> Outcome {
    let (mut data, options) = (rig.stream.zeros::<u32>(LEN)?, LaunchOptions::new().with_priority(-1));
    let (increment, config) = (rig.increment.as_cuda().unwrap(), LaunchConfig::for_len(LEN));
    // SAFETY: the kernel touches only the first `LEN` elements.
    let graph = rig
        .device
        .as_cuda()
        .unwrap()
        .capture(|capture| unsafe { capture.launch_with(increment, config, &options, (&mut data, LEN as u32)) })?;
    let graph = graph.instantiate()?.into();
    rig.stream.replay(&graph)?;
    rig.other.replay(&graph)?;
    assert_eq!(rig.stream.download(&data)?, [2; LEN]);
    Ok(())
}

fn a_cooperative_grid_meets_unless_it_is_too_large(rig: &Rig) -> Outcome {
    let meet = rig.device.compile(MEET)?.function("meet")?;
    let blocks = meet.max_active_blocks(1024, 0)? * rig.device.attribute(DeviceAttribute::MultiprocessorCount)? as u32;
    let (mut arrived, mut seen) = (rig.stream.zeros::<u32>(1)?, rig.stream.zeros::<u32>(blocks as usize + 1)?);
    let (too_large, options) = (LaunchConfig::new(blocks + 1, 1024), LaunchOptions::new().with_cooperative(true));
    // SAFETY: each block writes its own element, and counts atomically.
    unsafe {
        refused(rig.stream.launch_cooperative(&meet, too_large, (&mut arrived, &mut seen)), Launch, &[]);
        refused(rig.stream.launch_with(&meet, too_large, &options, (&mut arrived, &mut seen)), Launch, &[]);
        rig.stream.launch_cooperative(&meet, LaunchConfig::new(blocks, 1024), (&mut arrived, &mut seen))?;
    }
    assert_eq!(rig.stream.download(&seen.slice(..blocks as usize)?)?, vec![blocks; blocks as usize]);
    Ok(())
}

/// Only a cooperative launch is refused for having more blocks than fit on the device.
fn the_cooperative_option_is_not_ignored(rig: &Rig) -> Outcome {
    rig.need(Need::LAUNCH_OPTIONS)?;
    rig.need(Need::COOPERATIVE_LAUNCH)?;
    let idle = rig.device.compile(r#"extern "C" __global__ void idle() {}"#)?.function("idle")?;
    let blocks = idle.max_active_blocks(1024, 0)? * rig.device.attribute(DeviceAttribute::MultiprocessorCount)? as u32;
    let launch = |blocks, cooperative| {
        let options = LaunchOptions::new().with_cooperative(cooperative);
        // SAFETY: the kernel takes nothing and does nothing.
        unsafe { rig.stream.launch_with(&idle, LaunchConfig::new(blocks, 1024), &options, ()) }
    };
    refused(launch(blocks + 1, true), Launch, &[]);
    launch(blocks + 1, false)?;
    launch(1, true)?;
    Ok(rig.stream.synchronize()?)
}

fn the_blocks_of_a_cluster_share_memory(rig: &Rig) -> Outcome {
    rig.need(Need::HOPPER)?;
    let (kernel, mut out) = (rig.device.compile(HOPPER)?.function("neighbour")?, rig.stream.zeros::<u32>(8)?);
    let options = LaunchOptions::new().with_cluster(4.into()).with_cluster_scheduling(ClusterScheduling::Spread);
    // SAFETY: each block writes its own element, and stays until its neighbour has read it.
    unsafe {
        refused(rig.stream.launch_with(&kernel, LaunchConfig::new(6, 1), &options, (&mut out,)), Launch, &[]);
        rig.stream.launch_with(&kernel, LaunchConfig::new(8, 1), &options, (&mut out,))?;
    }
    assert_eq!(rig.other.download(&out)?, [1, 2, 3, 0, 5, 6, 7, 4]);
    Ok(())
}

fn an_early_start_waits_where_the_kernel_says(rig: &Rig) -> Outcome {
    rig.need(Need::HOPPER)?;
    rig.need(Need::EARLY_START)?;
    let (kernel, mut value) = (rig.device.compile(HOPPER)?.function("slowly_double")?, rig.stream.upload(&[1u32])?);
    let options = LaunchOptions::new().with_early_start(true).with_shared_memory_carveout(50);
    for _ in 0..10 {
        // SAFETY: the kernel waits for the one before it, and then touches one element.
        unsafe { rig.stream.launch_with(&kernel, LaunchConfig::new(1, 1), &options, (&mut value,))? };
    }
    assert_eq!(rig.other.download(&value)?, [1024]);
    Ok(())
}

fn a_launch_by_threads_is_ordered_and_keeps_its_stream_for_its_events(rig: &Rig) -> Outcome {
    let device = rig.device.as_hip().unwrap();
    let (stream, start, stop) = (device.stream()?, device.event()?, device.event()?);
    let (config, timing) = (LaunchConfig::new((10, 18, 28), (5, 6, 7)), Some((&start, &stop)));
    // SAFETY: the kernel writes six elements, with the same values in every thread.
    let shape = shape_of(rig, |kernel, out| unsafe {
        stream.launch_threads(kernel.as_hip().unwrap(), config, timing, (out,))
    })?;
    assert_eq!(shape, [2, 3, 4, 5, 6, 7]);
    let streams = rig.sim.map(|sim| sim.live().streams);
    drop(stream);
    assert_eq!(rig.sim.map(|sim| sim.live().streams), streams);
    stop.synchronize()?;
    assert!(start.elapsed(&stop)?.as_secs() < 10);
    Ok(())
}

/// The error of launching `empty` with these options.
fn refusal(rig: &Rig, options: &LaunchOptions, words: &[&str]) -> Outcome {
    let empty = rig.module.function("empty")?;
    // SAFETY: the kernel does nothing.
    refused(unsafe { rig.stream.launch_with(&empty, LaunchConfig::new(2, 1), options, ()) }, Unsupported, words);
    Ok(())
}

fn what_hip_lacks_is_refused(rig: &Rig) -> Outcome {
    refusal(rig, &LaunchOptions::new().with_cluster(2.into()), &["cooperative"])
}

fn an_option_of_a_later_release_is_refused(rig: &Rig) -> Outcome {
    rig.need(Need::A_MISSING_LAUNCH_OPTION)?;
    refusal(rig, &LaunchOptions::new().with_preferred_cluster(2.into()), &["PREFERRED_CLUSTER_DIMENSION"])
}

fn what_is_compiled_into_the_program_is_reached_by_its_address(rig: &Rig) -> Outcome {
    rig.need(Need::HOST_STUBS)?;
    let (device, module) = (rig.device.as_hip().unwrap(), rig.module.as_hip().unwrap());
    let (stub, symbol) = (module.function("count")?.as_raw().cast(), module.as_raw().cast());
    // SAFETY: the simulator takes these for a stub and a symbol, and the rig keeps their module. The kernel adds to the
    // variable, which is lent to it.
    let (count, counter) = unsafe {
        refused(device.registered_global::<u64>(symbol), InvalidValue, &["4 bytes"]);
        let (count, mut counter) = (device.registered_function(stub)?.into(), device.registered_global::<u32>(symbol)?);
        rig.other.upload_into(&[40], &mut counter)?;
        rig.stream.launch(&count, LaunchConfig::new(1, 1), (2u32, gpubind::hip::Indirect(&mut counter)))?;
        (count, counter)
    };
    assert_eq!((count.name(), rig.other.download(&counter)?[0]), ("count", 42));
    Ok(())
}
