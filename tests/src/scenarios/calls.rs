//! What each common operation costs in driver calls, the question of which context is current aside.

use gpubind::Result;
use gpubind::portable::LaunchConfig;

use super::rig::{LEN, Rig};
use crate::needs::Outcome;

scenarios! {
    Simulated: [
        a_launch_with_three_buffers_is_one_call,
        a_fill_a_copy_and_a_replay_are_one_call_each,
        an_allocation_an_upload_and_a_download_take_few_calls,
        a_hand_over_is_one_wait_and_one_event,
        a_buffer_that_stays_on_its_new_stream_goes_back_to_one_call,
        hand_overs_reuse_their_events,
        queueing_never_waits_for_the_device,
    ],
}

const ROUNDS: usize = 100;

/// Checks that `work` calls just these functions, each given by its HIP and its CUDA name.
#[track_caller]
fn costs(rig: &Rig, expected: &[(&str, &str)], work: impl FnOnce() -> Result<()>) -> Outcome {
    let calls = rig.calls(work)?;
    let calls: Vec<_> = calls.iter().map(|name| name.trim_end_matches("_v2")).collect();
    assert_eq!(calls, expected.iter().map(|&(hip, cuda)| rig.pick(hip, cuda)).collect::<Vec<_>>());
    Ok(())
}

const LAUNCH: (&str, &str) = ("hipModuleLaunchKernel", "cuLaunchKernel");
const FILL: (&str, &str) = ("hipMemsetD32Async", "cuMemsetD32Async");
const COPY: (&str, &str) = ("hipMemcpyAsync", "cuMemcpyAsync");
const ALLOCATE: (&str, &str) = ("hipMalloc", "cuMemAlloc");
const SYNCHRONIZE: (&str, &str) = ("hipStreamSynchronize", "cuStreamSynchronize");
const CREATE_EVENT: (&str, &str) = ("hipEventCreateWithFlags", "cuEventCreate");
const RECORD: (&str, &str) = ("hipEventRecord", "cuEventRecord");
const WAIT: (&str, &str) = ("hipStreamWaitEvent", "cuStreamWaitEvent");

fn a_launch_with_three_buffers_is_one_call(rig: &Rig) -> Outcome {
    let (add, config) = (rig.module.function("add")?, LaunchConfig::for_len(LEN));
    let (a, b) = (rig.stream.upload(&[1u32; LEN])?, rig.stream.upload(&[2u32; LEN])?);
    let mut sum = rig.stream.zeros::<u32>(LEN)?;
    // SAFETY: the kernel touches only the first `LEN` elements of each.
    let mut launch = || unsafe { rig.stream.launch(&add, config, (&a, &b, &mut sum, LEN as u32)) };
    costs(rig, &[LAUNCH; ROUNDS], || (0..ROUNDS).try_for_each(|_| launch()))?;
    assert_eq!(rig.simulator()?.calls().len(), 2 * ROUNDS, "the context is asked for once per launch");
    assert_eq!(rig.stream.download(&sum)?, [3; LEN]);
    Ok(())
}

fn a_fill_a_copy_and_a_replay_are_one_call_each(rig: &Rig) -> Outcome {
    let (mut a, mut b) = (rig.stream.zeros::<u32>(LEN)?, rig.stream.zeros::<u32>(LEN)?);
    let exec = rig.filler(&mut b, 1)?;
    costs(rig, &[FILL], || rig.stream.fill(&mut a, 7))?;
    costs(rig, &[COPY], || rig.stream.copy(&a, &mut b))?;
    costs(rig, &[COPY], || rig.stream.copy(&a.slice(..9)?, &mut b.slice_mut(1..10)?))?;
    costs(rig, &[("hipGraphLaunch", "cuGraphLaunch")], || rig.stream.replay(&exec))
}

fn an_allocation_an_upload_and_a_download_take_few_calls(rig: &Rig) -> Outcome {
    gpubind::Tunable::BlockCacheBytes.set(0);
    // The stream's first transfer allocates its staging block.
    let mut buffers = vec![rig.stream.upload(&[1u32; LEN])?];
    costs(rig, &[ALLOCATE, ("hipMemsetD8Async", "cuMemsetD8Async")], || {
        rig.stream.zeros(LEN).map(|new| buffers.push(new))
    })?;
    costs(rig, &[ALLOCATE, COPY], || rig.stream.upload(&[2; LEN]).map(|new| buffers.push(new)))?;
    costs(rig, &[COPY], || rig.stream.upload_into(&[3; LEN], &mut buffers[0]))?;
    costs(rig, &[COPY, SYNCHRONIZE], || rig.stream.download(&buffers[0]).map(drop))?;
    costs(rig, &[("hipFree", "cuMemFree")], || buffers.remove(0).close())
}

fn a_hand_over_is_one_wait_and_one_event(rig: &Rig) -> Outcome {
    let mut data = rig.stream.zeros::<u32>(LEN)?;
    // Only the first finds no event behind the last use.
    costs(rig, &[CREATE_EVENT, RECORD, WAIT, FILL, CREATE_EVENT, RECORD], || rig.other.fill(&mut data, 1))?;
    costs(rig, &[WAIT, FILL, CREATE_EVENT, RECORD], || rig.stream.fill(&mut data, 2))
}

fn a_buffer_that_stays_on_its_new_stream_goes_back_to_one_call(rig: &Rig) -> Outcome {
    let mut data = rig.stream.zeros::<u32>(LEN)?;
    let mut launch = |times| (0..times).try_for_each(|_| rig.add_one(&rig.other, &mut data));
    launch(10)?;
    costs(rig, &[LAUNCH; ROUNDS], || launch(ROUNDS))
}

fn hand_overs_reuse_their_events(rig: &Rig) -> Outcome {
    let (sim, mut data) = (rig.simulator()?, rig.stream.zeros::<u32>(LEN)?);
    for _ in 0..10 * ROUNDS {
        rig.other.fill(&mut data, 1)?;
        rig.stream.fill(&mut data, 2)?;
    }
    assert!(sim.live().events < 5 * ROUNDS, "{:?} after {} hand-overs", sim.live(), 20 * ROUNDS);
    Ok(())
}

fn queueing_never_waits_for_the_device(rig: &Rig) -> Outcome {
    gpubind::Tunable::StagingBytes.set(4 << 20);
    let (sim, mut pinned) = (rig.simulator()?, rig.device.pinned::<u32>(LEN)?);
    // Nothing runs, and a wait would be a violation.
    sim.hold();
    let mut data = rig.stream.upload(&[1u32; LEN])?;
    rig.add_one(&rig.other, &mut data)?;
    let exec = rig.filler(&mut data, 3)?;
    rig.stream.replay(&exec)?;
    rig.other.copy(&data, &mut pinned)?;
    assert!(sim.pending_work() >= 4);
    sim.release();
    assert_eq!(*pinned.read()?, [3; LEN]);
    Ok(())
}
