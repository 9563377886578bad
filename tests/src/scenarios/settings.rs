//! The settings of devices and streams, and what only one vendor tells of them.

use gpubind::ErrorKind::{InvalidDevice, InvalidState, InvalidValue, Unsupported};
use gpubind::portable::{BankSize, CachePreference, DeviceAttribute as Attribute, DeviceFlags, Limit, WaitPolicy};
use gpubind::{cuda, hip};

use super::lacks::Need;
use super::ordering::check_wait;
use super::rig::{LEN, Rig, add_one, refused};
use crate::needs::Outcome;
use crate::sim::KERNELS;

scenarios! {
    Portable: [
        limits_read_back_and_do_not_break_a_capture,
        hints_are_taken,
        cache_preferences_read_back,
        streams_have_ids_and_wait_policies,
    ],
    Hip: [
        hip_finds_a_device_and_keeps_the_last_error,
        a_stream_runs_on_the_units_that_it_names,
        two_devices_have_a_link,
    ],
    Cuda: [cuda_finds_a_device_and_names_errors],
    Cuda + Hardware: [
        the_primary_context_describes_itself,
        an_event_spans_all_streams_of_a_device,
        a_stream_keeps_its_cache_policy_and_fence_domain,
    ],
}

fn limits_read_back_and_do_not_break_a_capture(rig: &Rig) -> Outcome {
    let device = &rig.device;
    refused(device.limit(rig.pick(Limit::PersistingL2CacheSize, Limit::ScratchMax)), Unsupported, &[]);
    if rig.is_hip_before((5, 3))? {
        device.limit(Limit::MallocHeapSize)?;
        refused(device.set_limit(Limit::MallocHeapSize, 1), Unsupported, &[]);
        return Ok(());
    }
    let wanted = [(Limit::StackSize, 4096), (Limit::MallocHeapSize, 32 << 20)];
    wanted.iter().try_for_each(|(limit, value)| device.set_limit(*limit, *value))?;
    assert_eq!([device.limit(wanted[0].0)?, device.limit(wanted[1].0)?], wanted.map(|(_, value)| value));

    let mut data = rig.stream.zeros::<u32>(LEN)?;
    let graph = device.capture(|capture| {
        match rig.resumes_captures() {
            true => device.set_limit(Limit::StackSize, 2048)?,
            false => drop(refused(device.set_limit(Limit::StackSize, 2048), InvalidState, &["capture"])),
        }
        capture.fill(&mut data, 4)
    })?;
    rig.stream.replay(&graph.instantiate()?)?;
    assert_eq!(rig.stream.download(&data)?, [4; LEN]);
    Ok(())
}

fn hints_are_taken(rig: &Rig) -> Outcome {
    let device = &rig.device;
    let major_and_minor = [Attribute::ComputeCapabilityMajor, Attribute::ComputeCapabilityMinor];
    let [major, minor] = major_and_minor.map(|attribute| device.attribute(attribute));
    assert_eq!(device.compute_capability()?, (major?.try_into()?, minor?.try_into()?));
    device.set_flags(DeviceFlags::SCHEDULE_YIELD | DeviceFlags::MAP_HOST)?;
    assert!(device.flags()?.contains(DeviceFlags::SCHEDULE_YIELD));
    if device.as_hip().is_some() {
        refused(device.start_profiler(), Unsupported, &[]);
        refused(device.stop_profiler(), Unsupported, &[]);
    } else {
        device.start_profiler()?;
        device.stop_profiler()?;
    }
    device.set_cache_preference(CachePreference::None)?;
    assert_eq!(device.cache_preference()?, CachePreference::None);
    device.set_shared_memory_banks(BankSize::FourBytes)?;
    assert_eq!(device.shared_memory_banks()?, BankSize::FourBytes);
    Ok(())
}

fn cache_preferences_read_back(rig: &Rig) -> Outcome {
    rig.need(Need::CACHE_PREFERENCE)?;
    for preference in [CachePreference::Shared, CachePreference::L1, CachePreference::None] {
        rig.device.set_cache_preference(preference)?;
        assert_eq!(rig.device.cache_preference()?, preference);
    }
    Ok(())
}

fn streams_have_ids_and_wait_policies(rig: &Rig) -> Outcome {
    assert!(rig.stream.is_non_blocking()?);
    if rig.is_hip_before((7, 1))? {
        refused(rig.stream.wait_policy(), Unsupported, &["7.1"]);
        return Ok(());
    }
    for policy in [WaitPolicy::Spin, WaitPolicy::Auto, WaitPolicy::BlockingSync, WaitPolicy::Yield] {
        rig.stream.set_wait_policy(policy)?;
        assert_eq!(rig.stream.wait_policy()?, policy);
    }
    if !rig.is_hip_before((7, 2))? {
        rig.other.copy_settings_from(&rig.stream)?;
        assert_eq!([rig.stream.wait_policy()?, rig.other.wait_policy()?], [WaitPolicy::Yield; 2]);
    }
    if rig.device.as_hip().is_some() || cuda::driver_version()? >= 12_000 {
        assert_eq!(rig.stream.id()?, rig.stream.clone().id()?);
        assert_ne!(rig.stream.id()?, rig.other.id()?);
    }
    Ok(())
}

fn hip_finds_a_device_and_keeps_the_last_error(rig: &Rig) -> Outcome {
    for device in hip::Device::all()? {
        assert_eq!(hip::Device::with_pci_bus_id(&device.pci_bus_id()?)?, device);
        device.make_current()?;
        assert_eq!(hip::Device::current()?, device);
    }
    let code = hip::Device::with_pci_bus_id("ffff:ff:1f.0").unwrap_err().code().ok_or("the library refuses")?;
    assert_eq!([hip::last_error().unwrap_err().code(), hip::take_last_error().unwrap_err().code()], [Some(code); 2]);
    hip::last_error()?;
    assert_eq!(hip::error_name(1)?, "hipErrorInvalidValue");
    assert!(!hip::error_message(1)?.is_empty());
    if !rig.is_hip_before((6, 2))? {
        hip::Device::with_pci_bus_id("ffff:ff:1f.0").unwrap_err();
        assert_eq!(hip::take_last_call_result().unwrap_err().code(), Some(code));
    }
    Ok(())
}

fn a_stream_runs_on_the_units_that_it_names(_: &Rig) -> Outcome {
    let device = hip::Device::new(0)?;
    let count = device.attribute(Attribute::MultiprocessorCount)?.try_into()?;
    assert_eq!(device.stream()?.compute_units()?, Vec::from_iter(0..count));
    refused(device.stream_on_units(&[]), InvalidValue, &[]);
    refused(device.stream_on_units(&[0, count]), InvalidValue, &[&count.to_string()]);

    let stream = device.stream_on_units(&[count - 1, 0])?;
    assert_eq!((stream.compute_units()?, stream.is_non_blocking()?), (vec![0, count - 1], false));
    let (increment, mut data) = (device.compile(KERNELS)?.function("increment")?, stream.zeros::<u32>(LEN)?);
    add_one(&increment.into(), &stream.clone().into(), &mut data)?;
    assert_eq!(stream.download(&data)?, [1; LEN]);
    Ok(())
}

fn two_devices_have_a_link(rig: &Rig) -> Outcome {
    rig.second_device()?;
    let (kind, hops) = hip::Device::new(0)?.link_to(&hip::Device::new(1)?)?;
    assert!(matches!(kind, hip::LinkType::Xgmi | hip::LinkType::Pcie) && hops > 0, "{kind:?} in {hops} hops");
    Ok(())
}

fn cuda_finds_a_device_and_names_errors(rig: &Rig) -> Outcome {
    let (device, count) = (cuda::Device::new(0)?, cuda::Device::count()?);
    assert_eq!(cuda::Device::with_pci_bus_id(&device.pci_bus_id()?)?, device);
    assert_eq!(cuda::Device::current()?, device);
    assert!(cuda::Device::is_active(0)?);
    assert!(count == 1 || !cuda::Device::is_active(1)?);
    refused(cuda::Device::is_active(count), InvalidDevice, &[]);
    assert_eq!(rig.stream.as_cuda().ok_or("it is CUDA's")?.raw_context()?, device.as_raw_context());
    assert_eq!([cuda::error_name(1)?, cuda::error_message(1)?], ["CUDA_ERROR_INVALID_VALUE", "invalid argument"]);
    refused(cuda::error_name(-1), InvalidValue, &[]);
    Ok(())
}

fn the_primary_context_describes_itself(_: &Rig) -> Outcome {
    let device = cuda::Device::new(0)?;
    assert_eq!(device.context_id()?, cuda::Device::new(0)?.context_id()?);
    assert!(device.context_api_version()? >= 3020);
    match (device.supports_multiprocessor_limit()?, device.multiprocessor_limit()) {
        (false, Err(error)) => assert_eq!(error.kind(), Unsupported, "{error}"),
        (_, limit) => assert!((1..=device.attribute(Attribute::MultiprocessorCount)?).contains(&limit?.try_into()?)),
    }
    if device.attribute(Attribute::GpuDirectRdmaFlushWritesOptions)? & 1 == 1 {
        device.flush_remote_writes(cuda::FlushScope::Owner)?;
    }
    Ok(())
}

fn an_event_spans_all_streams_of_a_device(rig: &Rig) -> Outcome {
    let device = cuda::Device::new(0)?;
    let event = device.event()?;
    check_wait(rig, &rig.other, || device.record(&event).and_then(|()| device.wait(&event)))?;
    rig.stream.capture_calls(|| {
        refused(device.record(&event), Unsupported, &["capture"]);
        Ok(())
    })?;
    Ok(())
}

fn a_stream_keeps_its_cache_policy_and_fence_domain(rig: &Rig) -> Outcome {
    use cuda::CacheAccess::{Persisting, Streaming};
    let device = cuda::Device::new(0)?;
    rig.need(Need::HOPPER)?;
    let stream = device.stream()?;
    let mut data = stream.zeros::<u32>(1 << 16)?;
    device.set_limit(Limit::PersistingL2CacheSize, 1 << 20)?;
    assert!(device.limit(Limit::PersistingL2CacheSize)? >= 1 << 20);
    stream.set_access_policy(&data, 0.5, Persisting, Streaming)?;
    stream.set_fence_domain(cuda::FenceDomain::Remote)?;
    rig.add_one(&stream.clone().into(), &mut data)?;
    assert_eq!(stream.download(&data)?, [1; 1 << 16]);

    let policy = stream.access_policy()?;
    assert_eq!((Some(policy.address()), policy.bytes()), (data.device_ptr(), 4 << 16));
    assert_eq!((policy.hit_ratio(), policy.hit(), policy.miss()), (0.5, Persisting, Streaming));
    assert_eq!(stream.fence_domain()?, cuda::FenceDomain::Remote);
    stream.set_access_policy(&data.slice(..0)?, 0.0, Streaming, Streaming)?;
    assert_eq!(stream.access_policy()?.bytes(), 0);
    Ok(device.reset_persisting_cache()?)
}
