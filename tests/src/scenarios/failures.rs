//! Driver calls that fail, as only a simulator can arrange.

use gpubind::ErrorKind::{Other, OutOfMemory};
use gpubind::Result;

use super::rig::{LEN, Rig, add_one, ramp, refused};
use super::waits::block_on;
use crate::needs::Outcome;
use crate::sim::KERNELS;

scenarios! {
    Simulated + Messy: [
        a_failure_at_any_call_is_an_error_and_breaks_no_rule,
        memory_is_leaked_when_the_wait_for_it_fails,
        the_error_of_a_drop_is_silent_and_close_reports_it,
    ],
    Simulated: [
        a_failed_download_leaves_the_slice_alone_for_good,
        a_failed_wait_queues_nothing,
        a_failed_replay_keeps_its_earlier_pieces_in_order,
        a_refused_registration_gives_the_vector_back,
    ],
}

/// The code of an unknown error, on both vendors.
pub const UNKNOWN: i32 = 999;

fn a_failure_at_any_call_is_an_error_and_breaks_no_rule(rig: &Rig) -> Outcome {
    fn program(rig: &Rig) -> Result<Vec<u32>> {
        // SAFETY: a simulator takes any text as an image.
        let module = unsafe { rig.device.load_module(KERNELS.as_bytes())? };
        let (stream, increment) = (rig.device.stream()?, module.function("increment")?);
        let (mut data, mut managed) = (stream.upload(&[1u32; LEN])?, rig.device.managed::<u32>(LEN)?);
        let (mut pinned, mut registered) = (rig.device.pinned::<u32>(LEN)?, rig.device.register(ramp(LEN))?);
        stream.replay(&rig.filler(&mut data, 2)?)?;
        add_one(&increment, &rig.other, &mut data)?;
        rig.other.copy(&data, &mut managed)?;
        stream.copy(&managed, &mut pinned)?;
        block_on(&stream)?;
        pinned.write()?[0] = 9;
        rig.other.copy(&pinned, &mut registered)?;
        stream.download(&registered)
    }
    let (sim, mut errors) = (rig.simulator()?, 0);
    for nth in 1.. {
        sim.reset(rig.seed);
        sim.fail(nth, None, UNKNOWN);
        match program(rig) {
            Ok(result) => assert_eq!(result, [&[9][..], &[3; LEN - 1]].concat(), "call {nth} failed"),
            Err(error) => {
                assert_eq!(error.code(), Some(UNKNOWN.into()), "call {nth} failed: {error}");
                errors += 1;
            }
        }
        assert_eq!(sim.violations(), [], "call {nth} failed");
        if !sim.failure_fired() {
            break;
        }
    }
    sim.reset(rig.seed);
    assert!(errors > 50, "only {errors} failures were reported");
    Ok(())
}

/// Makes the next wait for a stream fail.
fn fail_wait(rig: &Rig) -> Outcome {
    rig.simulator()?.fail(1, Some(rig.pick("hipStreamSynchronize", "cuStreamSynchronize")), UNKNOWN);
    Ok(())
}

fn memory_is_leaked_when_the_wait_for_it_fails(rig: &Rig) -> Outcome {
    gpubind::Tunable::BlockCacheBytes.set(0);
    let sim = rig.simulator()?;
    let (data, mut registered) = (rig.stream.zeros::<u32>(LEN)?, rig.device.register(ramp(LEN))?);
    fail_wait(rig)?;
    refused(data.close(), Other, &[]);
    rig.add_one(&rig.stream, &mut registered)?;
    sim.fail(1, Some(rig.pick("hipEventSynchronize", "cuEventSynchronize")), UNKNOWN);
    refused(registered.close(), Other, &[]);
    // The kernel writes the vector now, which valgrind would see if it had been freed.
    rig.stream.synchronize()?;
    assert_eq!((sim.live().device_memory, sim.live().registrations), (1, 1));
    Ok(())
}

fn the_error_of_a_drop_is_silent_and_close_reports_it(rig: &Rig) -> Outcome {
    gpubind::Tunable::BlockCacheBytes.set(0);
    let (sim, free) = (rig.simulator()?, rig.pick("hipFree", "cuMemFree"));
    sim.fail(1, Some(rig.pick("hipEventDestroy", "cuEventDestroy")), UNKNOWN);
    drop(rig.device.event()?);
    assert!(sim.failure_fired());
    let data = rig.stream.upload(&ramp(LEN))?;
    assert_eq!(rig.stream.download(&data)?, ramp(LEN));
    rig.device.synchronize()?;
    sim.fail(1, Some(free), UNKNOWN);
    assert!(refused(data.close(), Other, &[]).function().is_some_and(|name| name.starts_with(free)));
    Ok(())
}

fn a_failed_download_leaves_the_slice_alone_for_good(rig: &Rig) -> Outcome {
    let (data, mut host) = (rig.stream.upload(&[1u32; LEN])?, [2; LEN]);
    fail_wait(rig)?;
    refused(rig.stream.download_into(&data, &mut host), Other, &[]);
    rig.stream.synchronize()?;
    assert_eq!(std::hint::black_box(host), [2; LEN]);
    Ok(())
}

fn a_failed_wait_queues_nothing(rig: &Rig) -> Outcome {
    let (sim, mut data) = (rig.simulator()?, rig.stream.upload(&[1u32; LEN])?);
    sim.fail(1, Some(rig.pick("hipStreamWaitEvent", "cuStreamWaitEvent")), UNKNOWN);
    refused(rig.add_one(&rig.other, &mut data), Other, &[]);
    rig.add_one(&rig.other, &mut data)?;
    assert_eq!(rig.other.download(&data)?, [2; LEN]);
    Ok(())
}

fn a_failed_replay_keeps_its_earlier_pieces_in_order(rig: &Rig) -> Outcome {
    let source = rig.second_device()?.register(ramp(LEN))?;
    let (mut copied, mut filled) = (rig.stream.zeros::<u32>(LEN)?, rig.stream.zeros::<u32>(LEN)?);
    let graph = rig.device.capture(|capture| {
        capture.copy(&source, &mut copied)?;
        capture.fill(&mut filled, 7)
    })?;
    let exec = graph.instantiate()?;
    rig.simulator()?.fail(1, Some(rig.pick("hipGraphLaunch", "cuGraphLaunch")), UNKNOWN);
    refused(rig.stream.replay(&exec), Other, &[]);
    let is_cut = rig.pick(!rig.is_hip_before((6, 1))?, false);
    assert_eq!(rig.other.download(&copied)?, if is_cut { ramp(LEN) } else { vec![0; LEN] });
    assert_eq!(rig.other.download(&filled)?, [0; LEN]);
    rig.stream.replay(&exec)?;
    assert_eq!((rig.other.download(&copied)?, rig.other.download(&filled)?), (ramp(LEN), vec![7; LEN]));
    Ok(())
}

fn a_refused_registration_gives_the_vector_back(rig: &Rig) -> Outcome {
    let steps = [("hipHostRegister", "cuMemHostRegister"), ("hipHostGetDevicePointer", "cuMemHostGetDevicePointer")];
    for (hip, cuda) in steps {
        rig.simulator()?.fail(1, Some(rig.pick(hip, cuda)), 2);
        let refusal = rig.device.register(ramp(LEN)).err().ok_or("registering should fail")?;
        assert_eq!((refusal.error.kind(), refusal.value), (OutOfMemory, ramp(LEN)));
    }
    Ok(())
}
