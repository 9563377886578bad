//! What a driver turns down: for the right reason, and nothing that is allowed.

use gpubind::ErrorKind::{Launch, OutOfMemory};
use gpubind::portable::{CachePreference, LaunchConfig, PoolOptions};

use super::code::image;
use super::lacks::Need;
use super::rig::{Rig, refused};
use crate::needs::Outcome;
use crate::sim::KERNELS;

scenarios! {
    Portable: [a_pools_limit_is_on_what_it_holds_now, a_librarys_kernel_takes_settings],
    Hip: [a_block_beyond_the_kernels_bounds_is_no_fault],
}

fn a_pools_limit_is_on_what_it_holds_now(rig: &Rig) -> Outcome {
    rig.need(Need::POOL_LIMITS)?;
    let unit = if rig.sim.is_some() { 1 << 6 } else { 1 << 20 };
    let pool = rig.device.memory_pool_with(&PoolOptions::new().with_max_size(64 * unit))?;
    // SAFETY: no element is read.
    let take = |units: usize| unsafe { rig.stream.uninit_in::<u8>(&pool, units * unit) };
    for units in [40, 40, 50, 34] {
        let held = take(units)?;
        refused(take(40), OutOfMemory, &[]);
        rig.stream.free(held)?;
        rig.stream.synchronize()?;
    }
    drop((take(30)?, take(30)?));
    rig.device.set_current_memory_pool(&pool)?;
    let (held, over) = (take(60), rig.stream.zeros_pooled::<u8>(40 * unit));
    rig.device.set_current_memory_pool(&rig.device.default_memory_pool()?)?;
    refused(over, OutOfMemory, &[]);
    assert_eq!(held?.len(), 60 * unit);
    assert!(pool.peak_reserved_bytes()? >= 60 * unit as u64);
    Ok(())
}

fn a_librarys_kernel_takes_settings(rig: &Rig) -> Outcome {
    rig.need(Need::LIBRARIES)?;
    // SAFETY: the image is the compiler's output, and runs on one device.
    let library = unsafe { rig.device.load_library(&image(&rig.device, KERNELS)?)? };
    let kernel = library.kernel("empty")?.function(&rig.device)?;
    kernel.set_cache_preference(CachePreference::Shared)?;
    kernel.set_max_dynamic_shared_memory(1024)?;
    // SAFETY: the kernel does nothing.
    unsafe { rig.stream.launch(&kernel, LaunchConfig::new(1, 1).with_shared_memory(1024), ())? };
    Ok(rig.stream.synchronize()?)
}

fn a_block_beyond_the_kernels_bounds_is_no_fault(rig: &Rig) -> Outcome {
    const SOURCE: &str = r#"extern "C" __global__ void __launch_bounds__(64) narrow() {}"#;
    let (kernel, wide) = (rig.device.compile(SOURCE)?.function("narrow")?, LaunchConfig::new(1, (32, 4)));
    let check = |launched: gpubind::Result<()>| refused(launched, Launch, &["128 threads", "the 64"]);
    // SAFETY: the kernel does nothing.
    unsafe {
        assert_eq!(check(rig.stream.launch(&kernel, wide, ())).location().file(), file!());
        if rig.has(Need::COOPERATIVE_LAUNCH)? {
            check(rig.stream.launch_cooperative(&kernel, wide, ()));
        }
        if rig.has(Need::LAUNCH_CAPTURE)? {
            check(rig.device.graph()?.add_kernel(&[], &kernel, wide, ()).map(drop));
            check(rig.device.capture(|capture| capture.launch(&kernel, wide, ())).map(drop));
        }
        rig.stream.launch(&kernel, LaunchConfig::new(1, 64), ())?;
    }
    Ok(rig.stream.synchronize()?)
}
