//! What HIP gained with 7.14, but for green contexts.

use gpubind::ErrorKind::{InvalidValue, NotFound, Unsupported};
use gpubind::hip::{self, Device, KernelLibrary, LaunchConfig, MemoryLocation};

use super::code::image;
use super::lacks::Need;
use super::rig::{Rig, refused};
use crate::needs::Outcome;
use crate::sim::KERNELS;

scenarios! {
    Hip: [
        a_kernel_describes_its_parameters_and_leaves_no_error_behind,
        a_librarys_variable_follows_its_launches_and_keeps_it,
        a_kernel_has_attributes_on_the_second_device,
        a_batch_of_ranges_moves_to_the_streams_device,
    ],
    Hip + Simulated: [discarding_a_view_spares_its_neighbours, logging_is_switched_with_its_level_and_mask],
}

fn library_on(rig: &Rig, device: &Device) -> Outcome<KernelLibrary> {
    rig.need(Need::PARAMETER_INFO)?;
    // SAFETY: it is the compiler's output.
    Ok(unsafe { device.load_library(&image(&rig.device, KERNELS)?)? })
}

fn a_kernel_describes_its_parameters_and_leaves_no_error_behind(rig: &Rig) -> Outcome {
    let device = rig.device.as_hip().ok_or("it is HIP's")?;
    let kernel = library_on(rig, device)?.kernel("mixed")?;
    drop(hip::take_last_error());
    let function = rig.module.as_hip().ok_or("it is HIP's")?.function("mixed")?;
    hip::last_error()?;
    for (index, place) in [(0, 1), (8, 8), (16, 2), (24, 8)].into_iter().enumerate() {
        assert_eq!([kernel.parameter(index)?, function.parameter(index)?], [place; 2]);
    }
    refused(function.parameter(4), InvalidValue, &[]);
    // An error that was there before stays.
    kernel.function(device)?;
    refused(hip::take_last_error(), InvalidValue, &[]);
    Ok(())
}

fn a_librarys_variable_follows_its_launches_and_keeps_it(rig: &Rig) -> Outcome {
    let (device, stream) = rig.device.as_hip().zip(rig.stream.as_hip()).ok_or("they are HIP's")?;
    let library = library_on(rig, device)?;
    let (count, mut counter) = (library.kernel("count")?.function(device)?, library.global::<u32>(device, "counter")?);
    refused(library.global::<u8>(device, "count.kd"), NotFound, &["descriptor"]);
    refused(library.managed::<u32>(device, "counter"), NotFound, &[]);
    rig.other.upload_into(&[5], &mut counter)?;
    rig.delay(&rig.stream)?;
    // SAFETY: the kernel adds to its library's variable, on one thread.
    unsafe { stream.launch(&count, LaunchConfig::new(1, 1), (4u32,))? };
    drop((library, count));
    assert_eq!(rig.other.download(&counter)?, [9]);
    Ok(())
}

fn a_kernel_has_attributes_on_the_second_device(rig: &Rig) -> Outcome {
    let second = rig.second_device()?;
    let (first, second) = rig.device.as_hip().zip(second.as_hip()).ok_or("they are HIP's")?;
    let kernel = library_on(rig, second)?.kernel("mixed")?;
    kernel.set_max_dynamic_shared_memory(second, 4096)?;
    assert_eq!(kernel.max_dynamic_shared_memory(second)?, 4096);
    let function = kernel.function(second)?;
    assert_eq!(
        [kernel.max_threads_per_block(second)?, kernel.registers(second)?, kernel.static_shared_memory(second)?],
        [function.max_threads_per_block()?, function.registers()?, function.static_shared_memory()?]
    );
    refused(kernel.set_max_dynamic_shared_memory(first, 0), Unsupported, &["one device"]);
    Ok(())
}

fn a_batch_of_ranges_moves_to_the_streams_device(rig: &Rig) -> Outcome {
    rig.need(Need::BATCHED_PREFETCH)?;
    rig.need(Need::CONCURRENT_MANAGED)?;
    let buffers = [rig.device.managed::<u32>(1 << 14)?, rig.device.managed(1 << 10)?];
    rig.stream.as_hip().ok_or("it is HIP's")?.prefetch_batch(&buffers.each_ref().map(|buffer| buffer.view()))?;
    rig.stream.synchronize()?;
    for buffer in &buffers {
        assert_eq!(rig.device.range_attributes(buffer)?.last_prefetch_location, Some(MemoryLocation::Device(0)));
    }
    Ok(())
}

fn discarding_a_view_spares_its_neighbours(rig: &Rig) -> Outcome {
    const LEN: usize = 1 << 16;
    rig.need(Need::BATCHED_PREFETCH)?;
    let (stream, mut data) = (rig.stream.as_hip().ok_or("it is HIP's")?, rig.device.managed::<u32>(LEN)?);
    for (range, loses_some) in [(3..LEN - 3, true), (3..9, false)] {
        data.write()?.fill(7);
        // SAFETY: on the simulator, a discarded element holds garbage that can be read.
        unsafe { stream.discard_and_prefetch_batch(&mut [data.slice_mut(range.clone())?])? };
        let values = data.read()?;
        assert!(values[..range.start].iter().chain(&values[range.end..]).all(|&value| value == 7));
        assert_eq!(values[range].iter().any(|&value| value != 7), loses_some);
    }
    assert_eq!(rig.simulator()?.count("hipMemPrefetchBatchAsync"), 2);
    Ok(())
}

fn logging_is_switched_with_its_level_and_mask(rig: &Rig) -> Outcome {
    rig.need(Need::LOG_SWITCH)?;
    rig.simulator()?.clear_calls();
    // The simulator refuses a level that HIP does not have, so it notices a mask in that place.
    hip::set_logging(3, 0x7fff)?;
    hip::enable_logging()?;
    hip::disable_logging()?;
    assert_eq!(rig.simulator()?.calls(), ["hipExtSetLoggingParams", "hipExtEnableLogging", "hipExtDisableLogging"]);
    Ok(())
}
