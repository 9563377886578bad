//! What HIP gained with 7.14, but for green contexts.

use gpubind::ErrorKind::{InvalidValue, NotFound, Unsupported};
use gpubind::hip;
use gpubind::portable::{ArrayFormat, ArrayShape, Device, KernelLibrary, MemoryLocation};

use super::arrays::mipmapped;
use super::code::image;
use super::lacks::Need;
use super::rig::{Rig, refused};
use crate::needs::Outcome;
use crate::sim::KERNELS;

scenarios! {
    Hip: [
        a_kernel_describes_its_parameters_and_leaves_no_error_behind,
        a_librarys_variable_is_found_only_as_what_it_is,
        a_kernel_has_attributes_on_the_second_device,
        a_batch_of_ranges_moves_to_the_streams_device,
    ],
    Hip + Simulated: [
        a_managed_variable_has_its_values_and_keeps_its_library,
        a_mipmapped_array_tells_its_size_and_alignment,
        discarding_a_view_spares_its_neighbours,
        logging_is_switched_with_its_level_and_mask,
    ],
}

fn library_on(rig: &Rig, device: &Device) -> Outcome<KernelLibrary> {
    rig.need(Need::PARAMETER_INFO)?;
    // SAFETY: it is the compiler's output.
    Ok(unsafe { device.load_library(&image(&rig.device, KERNELS)?)? })
}

fn a_kernel_describes_its_parameters_and_leaves_no_error_behind(rig: &Rig) -> Outcome {
    let device = &rig.device;
    let kernel = library_on(rig, device)?.kernel("mixed")?;
    drop(hip::take_last_error());
    let function = rig.module.function("mixed")?;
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

fn a_librarys_variable_is_found_only_as_what_it_is(rig: &Rig) -> Outcome {
    let library = library_on(rig, &rig.device)?;
    refused(library.global::<u8>(&rig.device, "count.kd"), NotFound, &["descriptor"]);
    refused(library.managed::<u32>(&rig.device, "counter"), NotFound, &[]);
    Ok(())
}

fn a_managed_variable_has_its_values_and_keeps_its_library(rig: &Rig) -> Outcome {
    // Every simulated image has this variable.
    let pair = library_on(rig, &rig.device)?.managed::<u32>(&rig.device, "pair")?;
    assert_eq!(rig.stream.download(&pair)?, [6, 7]);
    Ok(())
}

fn a_mipmapped_array_tells_its_size_and_alignment(rig: &Rig) -> Outcome {
    rig.need(Need::ARRAY_REQUIREMENTS)?;
    let array = mipmapped(rig, ArrayShape::D2 { width: 32, height: 8 }, ArrayFormat::F32, 1)?;
    let needed = array.memory_requirements(&rig.device)?;
    assert_eq!((needed.size(), needed.alignment()), (32 * 8 * 4, 256));
    Ok(())
}

fn a_kernel_has_attributes_on_the_second_device(rig: &Rig) -> Outcome {
    let (first, second) = (&rig.device, &rig.second_device()?);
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
    rig.stream.prefetch_batch(&buffers.each_ref().map(|buffer| buffer.view()))?;
    rig.stream.synchronize()?;
    for buffer in &buffers {
        assert_eq!(rig.device.range_attributes(buffer)?.last_prefetch_location, Some(MemoryLocation::Device(0)));
    }
    Ok(())
}

fn discarding_a_view_spares_its_neighbours(rig: &Rig) -> Outcome {
    const LEN: usize = 1 << 16;
    rig.need(Need::BATCHED_PREFETCH)?;
    let (stream, mut data) = (&rig.stream, rig.device.managed::<u32>(LEN)?);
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
