//! The CUDA driver's log, its core dumps and checkpoints, and the runtime's queries.

use std::sync::mpsc::channel;

use gpubind::ErrorKind::{InvalidState, InvalidValue, Unsupported};
use gpubind::cuda::{self, Coredump, CoredumpFlags, Device, DriverLog, LogLevel, ProcessState};
use gpubind::cudart;

use super::lacks::Need;
use super::rig::{LEN, Rig, ramp, refused};
use crate::needs::Outcome;

scenarios! {
    Cuda + Hardware: [
        the_log_says_why_a_call_failed,
        a_subscriber_hears_the_log_until_it_is_closed,
        core_dump_settings_read_back,
        the_runtime_agrees_with_the_driver,
    ],
    Cuda + Hardware + Messy: [a_checkpoint_keeps_the_memory],
}

/// Makes the driver refuse a launch, and log why.
fn fail(rig: &Rig) {
    // SAFETY: no device has blocks of that size, and with a length of 0 the kernel touches nothing.
    unsafe { rig.stream.launch(&rig.increment, cuda::LaunchConfig::new(1, 1 << 20), (0u64, 0u32)) }.unwrap_err();
}

fn the_log_says_why_a_call_failed(rig: &Rig) -> Outcome {
    rig.need(Need::DIAGNOSTICS)?;
    let mut log = DriverLog::new()?;
    let (mut copy, folder) = (log.clone(), tempfile::tempdir()?);
    assert_eq!(log.read()?, "");
    fail(rig);
    let text = log.read()?;
    assert!(text.contains("cuLaunchKernel"), "{text}");
    assert_eq!(log.read()?, "");
    refused(copy.write_to("a\0b"), InvalidValue, &["NUL"]);
    copy.write_to(folder.path().join("the log"))?;
    assert_eq!(std::fs::read_to_string(folder.path().join("the log"))?.trim_end(), text.trim_end());
    Ok(())
}

fn a_subscriber_hears_the_log_until_it_is_closed(rig: &Rig) -> Outcome {
    rig.need(Need::DIAGNOSTICS)?;
    let (sender, heard) = channel();
    let subscription = DriverLog::subscribe(move |level, text| {
        sender.send((level, text.to_owned(), Device::count().map_err(|error| error.kind()))).unwrap();
    })?;
    fail(rig);
    subscription.close()?;
    // This ends only if the closure, and with it the sender, is gone.
    let heard: Vec<_> = heard.iter().collect();
    assert!(
        heard.iter().any(|(level, text, _)| *level == LogLevel::Error && text.contains("cuLaunchKernel")),
        "{heard:?}"
    );
    assert!(heard.iter().all(|(.., count)| *count == Err(InvalidState)));
    fail(rig);

    match Device::new(0)?.on_over_budget(|_| {}) {
        Ok(subscription) => subscription.close()?,
        Err(error) => assert_eq!(error.kind(), Unsupported, "{error}"),
    }
    Ok(())
}

fn core_dump_settings_read_back(rig: &Rig) -> Outcome {
    rig.need(Need::DIAGNOSTICS)?;
    let (device, folder) = (Device::new(0)?, tempfile::tempdir()?);
    let (own, global) = (device.coredump()?, Coredump::global()?);
    let mut changed = own.clone();
    changed.file = folder.path().join("the dump");
    changed.flags = CoredumpFlags::SKIP_ABORT | CoredumpFlags::SKIP_GLOBAL_MEMORY;
    device.set_coredump(&changed)?;
    assert_eq!([device.coredump()?, Coredump::global()?], [changed.clone(), global.clone()]);
    changed.set_global()?;
    assert_eq!(Coredump::global()?, changed);
    changed.file = "x".repeat(1024).into();
    refused(device.set_coredump(&changed), InvalidValue, &["1023"]);
    global.set_global()?;
    Ok(device.set_coredump(&own)?)
}

fn a_checkpoint_keeps_the_memory(rig: &Rig) -> Outcome {
    rig.need(Need::CHECKPOINTS)?;
    let (data, pid) = (rig.stream.upload(&ramp(LEN))?, std::process::id());
    assert_eq!(cuda::process_state(pid)?, ProcessState::Running);
    assert!(std::fs::exists(format!("/proc/self/task/{}", cuda::process_restore_thread(pid)?))?);
    cuda::lock_process(pid, Some(std::time::Duration::from_secs(5)))?;
    let locked = cuda::process_state(pid);
    // SAFETY: this process has no other thread of its own, and this one touches no memory of the driver's meanwhile.
    let saved = unsafe { cuda::checkpoint_process(pid) }.and_then(|()| cuda::process_state(pid));
    let restored = cuda::restore_process(pid);
    // The checks come after this, since a drop would block while the process is locked.
    cuda::unlock_process(pid)?;
    assert_eq!((locked?, saved?, restored?), (ProcessState::Locked, ProcessState::Checkpointed, ()));
    assert_eq!(rig.stream.download(&data)?, ramp(LEN));
    Ok(())
}

fn the_runtime_agrees_with_the_driver(rig: &Rig) -> Outcome {
    rig.need(Need::CUDART)?;
    let device = Device::new(0)?;
    let (id, ours, theirs) = (device.pci_bus_id()?, device.properties()?, cudart::properties(0)?);
    assert_eq!((cudart::device_count()?, cudart::current_device()?), (Device::count()?, 0));
    assert_eq!((cudart::device_with_pci_bus_id(&id)?, cudart::pci_bus_id(0)?), (0, id));
    assert_eq!(
        (theirs.name(), theirs.uuid(), theirs.max_grid_dim()),
        (ours.name(), device.uuid()?, ours.max_grid_dim())
    );
    let cache = cudart::attribute(0, cudart::DeviceAttribute::L2CacheSize)?;
    assert_eq!(cache, device.attribute(cuda::DeviceAttribute::L2CacheSize)?);
    assert_eq!((cudart::memory_info()?.1, cudart::can_access_peer(0, 0)?), (device.memory_info()?.1, false));
    assert_eq!(cudart::stream_priority_range()?, device.stream_priority_range()?);
    assert_eq!(cudart::limit(cudart::Limit::StackSize)?, device.limit(cuda::Limit::StackSize)?);

    let code = cudart::pci_bus_id(1000).unwrap_err().code().ok_or("the library refuses")?;
    assert_eq!(cudart::error_name(code)?, "cudaErrorInvalidDevice");
    let errors = [cudart::last_error(), cudart::take_last_error(), cudart::last_error()];
    assert_eq!(errors.map(|outcome| outcome.err().and_then(|error| error.code())), [Some(code), Some(code), None]);
    Ok(())
}
