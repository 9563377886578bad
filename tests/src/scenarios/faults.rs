//! Kernels that fault on purpose. A real device stays unusable in that process, and a sanitizer reports them.

use std::sync::mpsc::channel;

use gpubind::ErrorKind::DeviceFault;
use gpubind::portable::LaunchConfig;

use super::contexts::Neighbour;
use super::lacks::Need;
use super::rig::{LEN, Rig, refused};
use super::waits::{PATIENCE, block_on};
use crate::needs::Outcome;

scenarios! {
    Portable + Messy: [
        everything_drops_quietly_after_a_fault,
        a_future_and_a_callback_learn_of_a_fault,
    ],
    Cuda + Messy: [a_fault_leaves_the_context_of_foreign_code_current],
}

/// Queues a fault that comes late enough for more to be queued behind it.
fn trap(rig: &Rig) -> Outcome {
    let trap = rig.module.function("trap")?;
    rig.delay(&rig.stream)?;
    // SAFETY: the kernel touches no memory.
    unsafe { rig.stream.launch(&trap, LaunchConfig::new(1, 1), ())? };
    Ok(())
}

fn everything_drops_quietly_after_a_fault(rig: &Rig) -> Outcome {
    rig.need(Need::SURVIVING_A_FAULT)?;
    let (mut data, mut pinned) = (rig.stream.upload(&[1u32; LEN])?, rig.device.pinned::<u32>(LEN)?);
    let (managed, registered) = (rig.device.managed::<u32>(LEN)?, rig.device.register(vec![0u32; LEN])?);
    let (exec, event) = (rig.filler(&mut data, 2)?, rig.device.event()?);
    rig.stream.replay(&exec)?;
    trap(rig)?;
    // The fault shows either when the copy is queued or when it is waited for.
    refused(rig.stream.copy(&data, &mut pinned).and_then(|()| pinned.read().map(drop)), DeviceFault, &[]);
    refused(rig.other.download(&data), DeviceFault, &[]);
    refused(rig.device.synchronize(), DeviceFault, &[]);
    drop((data, pinned, managed, registered, exec, event));
    Ok(())
}

fn a_future_and_a_callback_learn_of_a_fault(rig: &Rig) -> Outcome {
    rig.need(Need::SURVIVING_A_FAULT)?;
    let (sender, told) = channel();
    rig.sim.inspect(|sim| sim.hold());
    trap(rig)?;
    rig.stream.callback(move |status| sender.send(status).unwrap())?;
    let future = (&rig.stream).into_future();
    rig.sim.inspect(|sim| sim.release());
    refused(block_on(future), DeviceFault, &[]);
    refused(told.recv_timeout(PATIENCE)?, DeviceFault, &[]);
    Ok(())
}

fn a_fault_leaves_the_context_of_foreign_code_current(rig: &Rig) -> Outcome {
    let neighbour = Neighbour::arrive()?;
    trap(rig)?;
    for _ in 0..2 {
        refused(rig.stream.synchronize(), DeviceFault, &[]);
        neighbour.check()?;
    }
    Ok(())
}
