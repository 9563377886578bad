//! Launches, their arguments, and what else they use.

use gpubind::ErrorKind::{InvalidImage, InvalidValue, NotFound};
use gpubind::portable::{Args, Indirect, LaunchConfig};

use super::lacks::Need;
use super::rig::{LEN, Rig, add_one, refused};
use crate::needs::Outcome;
use crate::sim::KERNELS;

scenarios! {
    Portable: [
        saxpy_gives_the_right_numbers,
        a_tuple_and_a_run_time_list_pass_the_same_arguments,
        the_grid_and_the_block_reach_the_kernel,
        a_wrong_argument_is_an_error_that_names_it,
        a_launch_that_the_driver_refuses_leaves_its_buffers_usable,
        what_a_module_lacks_is_an_error,
        a_module_lives_until_its_launches_end,
        a_global_is_ordered_with_the_launches_of_its_module,
        a_global_keeps_its_module,
        memory_behind_a_stored_pointer_is_ordered_once_declared,
    ],
}

fn saxpy_gives_the_right_numbers(rig: &Rig) -> Outcome {
    let saxpy = rig.module.function("saxpy")?;
    let (x, mut y) = (rig.stream.upload(&[1.5f32; LEN])?, rig.other.upload(&[4.0f32; LEN])?);
    // SAFETY: the kernel touches only the first `LEN` elements of `x` and `y`.
    unsafe { rig.stream.launch(&saxpy, LaunchConfig::for_len(LEN), (2.0f32, &x, &mut y, LEN as u32))? };
    assert_eq!(rig.other.download(&y)?, [7.0; LEN]);
    Ok(())
}

fn a_tuple_and_a_run_time_list_pass_the_same_arguments(rig: &Rig) -> Outcome {
    let (mixed, one) = (rig.module.function("mixed")?, LaunchConfig::new(1, 1));
    let mut sums = rig.stream.zeros::<f64>(2)?;
    let (first, second) = sums.split_at_mut(1)?;
    let mut list = Args::new();
    list.push(-3i8).push(0.5f64).push_bytes(&1000i16.to_ne_bytes()).push(second);
    // SAFETY: the kernel takes these types, and writes one element.
    unsafe {
        rig.stream.launch(&mixed, one, (-3i8, 0.5f64, 1000i16, first))?;
        rig.delay(&rig.other)?;
        rig.other.launch(&mixed, one, &list)?;
    }
    assert_eq!(rig.stream.download(&sums)?, [997.5; 2]);
    Ok(())
}

fn the_grid_and_the_block_reach_the_kernel(rig: &Rig) -> Outcome {
    let (shape, mut out) = (rig.module.function("shape")?, rig.stream.zeros::<u32>(6)?);
    // SAFETY: the kernel writes six elements, with the same values in every thread.
    unsafe { rig.stream.launch(&shape, LaunchConfig::new((2, 3, 4), (5, 6, 7)).with_shared_memory(64), (&mut out,))? };
    assert_eq!(rig.stream.download(&out)?, [2, 3, 4, 5, 6, 7]);
    Ok(())
}

fn a_wrong_argument_is_an_error_that_names_it(rig: &Rig) -> Outcome {
    rig.need(Need::PARAMETER_INFO)?;
    let (mut data, config) = (rig.stream.zeros::<u32>(1)?, LaunchConfig::for_len(1));
    let (stream, increment) = (&rig.stream, &rig.increment);
    // SAFETY: this driver describes the kernel, so none of these reaches it.
    unsafe {
        refused(
            stream.launch(increment, config, (&mut data, 1usize)),
            InvalidValue,
            &["argument 2", "increment", "usize"],
        );
        refused(stream.launch(increment, config, (&mut data,)), InvalidValue, &["argument 2", "missing"]);
        refused(stream.launch(increment, config, (&mut data, 1u32, 1u32)), InvalidValue, &["argument 3", "extra"]);
        refused(stream.launch(increment, config, &*Args::new().push(0u32).push(0u32)), InvalidValue, &["argument 1"]);
    }
    assert_eq!(stream.download(&data)?, [0]);
    Ok(())
}

fn a_launch_that_the_driver_refuses_leaves_its_buffers_usable(rig: &Rig) -> Outcome {
    let mut data = rig.stream.upload(&[1u32; LEN])?;
    // SAFETY: the kernel touches only the first `LEN` elements.
    let launched = unsafe { rig.other.launch(&rig.increment, LaunchConfig::new(1, 1 << 20), (&mut data, LEN as u32)) };
    assert!(launched.is_err_and(|error| error.code().is_some()));
    rig.add_one(&rig.stream, &mut data)?;
    assert_eq!(rig.other.download(&data)?, [2; LEN]);
    Ok(())
}

fn what_a_module_lacks_is_an_error(rig: &Rig) -> Outcome {
    refused(rig.module.function("absent"), NotFound, &[]);
    refused(rig.module.function("empty\0"), InvalidValue, &["NUL"]);
    refused(rig.module.global::<u32>("absent"), NotFound, &[]);
    let cause: &[&str] = if rig.device.as_hip().is_some() { &["descriptor"] } else { &[] };
    refused(rig.module.global::<u8>("empty.kd"), NotFound, cause);
    refused(rig.module.global::<u64>("counter"), InvalidValue, &["counter", "u64"]);
    // SAFETY: an empty image never reaches the driver.
    refused(unsafe { rig.device.load_module(&[]) }, InvalidImage, &[]);
    Ok(())
}

fn a_module_lives_until_its_launches_end(rig: &Rig) -> Outcome {
    let (mut data, increment) = (rig.stream.zeros::<u32>(LEN)?, rig.device.compile(KERNELS)?.function("increment")?);
    rig.delay(&rig.stream)?;
    add_one(&increment, &rig.stream, &mut data)?;
    drop(increment);
    assert_eq!(rig.stream.download(&data)?, [1; LEN]);
    Ok(())
}

fn a_global_is_ordered_with_the_launches_of_its_module(rig: &Rig) -> Outcome {
    let (count, mut counter) = (rig.module.function("count")?, rig.module.global::<u32>("counter")?);
    rig.delay(&rig.other)?;
    rig.other.fill(&mut counter, 100)?;
    rig.delay(&rig.stream)?;
    // SAFETY: the kernel touches only its module's global, and no other launch of it is under way.
    unsafe { rig.stream.launch(&count, LaunchConfig::new(1, 1), (5u32,))? };
    assert_eq!(rig.other.download(&counter)?, [105]);
    refused(rig.stream.copy(&rig.module.global("counter")?, &mut counter), InvalidValue, &["overlap"]);
    Ok(())
}

fn a_global_keeps_its_module(rig: &Rig) -> Outcome {
    let mut counter = rig.device.compile(KERNELS)?.global::<u32>("counter")?;
    rig.add_one(&rig.stream, &mut counter)?;
    assert_eq!(rig.other.download(&counter)?, [1]);
    refused(counter.into_raw(), InvalidValue, &["module"]);
    Ok(())
}

fn memory_behind_a_stored_pointer_is_ordered_once_declared(rig: &Rig) -> Outcome {
    let (indirect, mut data) = (rig.module.function("increment_indirect")?, rig.other.zeros::<u32>(LEN)?);
    let table = rig.stream.upload(&[data.device_ptr().ok_or("device memory has an address")?])?;
    rig.delay(&rig.other)?;
    rig.other.fill(&mut data, 6)?;
    // SAFETY: the kernel reads one pointer, and touches `LEN` elements of the buffer that it points to.
    unsafe { rig.stream.launch(&indirect, LaunchConfig::for_len(LEN), (&table, LEN as u32, Indirect(&mut data)))? };
    assert_eq!(rig.other.download(&data)?, [7; LEN]);
    Ok(())
}
