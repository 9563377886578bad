//! A kernel's attributes and occupancy.

use gpubind::ErrorKind::InvalidValue;
use gpubind::cuda::{self, ClusterScheduling, Dim3, LaunchOptions, LoadingMode};
use gpubind::portable::{CachePreference, DeviceAttribute, LaunchConfig};

use super::lacks::Need;
use super::rig::{LEN, Rig, refused};
use crate::needs::Outcome;

scenarios! {
    Portable: [
        preferences_leave_results_alone,
        fewer_blocks_fit_as_they_grow,
        a_module_counts_its_kernels,
        a_kernel_describes_its_parameters,
    ],
    Portable + Simulated: [each_method_asks_for_its_own_attribute],
    Cuda + Hardware: [
        attributes_follow_the_source,
        more_shared_memory_must_be_asked_for,
        the_shared_memory_that_is_available_just_fits,
        a_module_lists_its_kernels,
        cluster_settings_read_back_and_bound_occupancy,
    ],
}

const SOURCE: &str = r#"
__constant__ unsigned table[64];
extern "C" __global__ void __launch_bounds__(128) bounded(unsigned *out) {
    __shared__ volatile unsigned tile[256];
    tile[threadIdx.x] = table[threadIdx.x % 64];
    __syncthreads();
    out[threadIdx.x] = tile[127 - threadIdx.x];
}
extern "C" __global__ void last_word(unsigned *out, unsigned words) {
    extern __shared__ volatile unsigned dynamic[];
    dynamic[words - 1] = words;
    *out = dynamic[words - 1];
}
"#;

fn preferences_leave_results_alone(rig: &Rig) -> Outcome {
    let mut data = rig.stream.zeros::<u32>(LEN)?;
    for preference in CachePreference::ALL {
        rig.increment.set_cache_preference(*preference)?;
        rig.add_one(&rig.stream, &mut data)?;
    }
    assert_eq!(rig.stream.download(&data)?, [4; LEN]);
    Ok(())
}

fn fewer_blocks_fit_as_they_grow(rig: &Rig) -> Outcome {
    let kernel = &rig.increment;
    let (small, large) = (kernel.max_active_blocks(128, 0)?, kernel.max_active_blocks(1024, 0)?);
    assert!(small > large && large >= 1, "{small} and {large}");
    assert!((1..small).contains(&kernel.max_active_blocks(128, 32 << 10)?));
    let best = kernel.best_occupancy(0, 256)?;
    let (blocks, block_size) = (best.grid.x, best.block.x);
    assert!((1..=256).contains(&block_size), "{block_size}");
    assert!(blocks >= rig.device.attribute(DeviceAttribute::MultiprocessorCount)? as u32, "{blocks}");
    refused(kernel.max_active_blocks(u32::MAX, 0), InvalidValue, &["4294967295"]);
    Ok(())
}

fn a_module_counts_its_kernels(rig: &Rig) -> Outcome {
    rig.need(Need::KERNEL_LISTS)?;
    assert_eq!(rig.module.function_count()?, crate::sim::KERNELS.matches("\nKERNEL ").count());
    Ok(())
}

/// A simulated attribute is 100 more than its number, on which the vendors agree.
fn each_method_asks_for_its_own_attribute(rig: &Rig) -> Outcome {
    let kernel = &rig.increment;
    assert_eq!((kernel.max_threads_per_block()?, kernel.static_shared_memory()?), (1024, 101));
    assert_eq!((kernel.constant_memory()?, kernel.local_memory()?, kernel.registers()?), (102, 103, 104));
    assert_eq!((kernel.virtual_architecture()?, kernel.binary_architecture()?), (105, 106));
    assert!(kernel.caches_global_loads()?);
    kernel.set_max_dynamic_shared_memory(4096)?;
    kernel.set_shared_memory_carveout(Some(25))?;
    assert_eq!((kernel.max_dynamic_shared_memory()?, kernel.shared_memory_carveout()?), (4096, Some(25)));
    kernel.set_shared_memory_carveout(None)?;
    assert_eq!(kernel.shared_memory_carveout()?, None);
    refused(kernel.set_shared_memory_carveout(Some(u32::MAX)), InvalidValue, &["4294967295"]);
    Ok(())
}

fn a_kernel_describes_its_parameters(rig: &Rig) -> Outcome {
    rig.need(Need::PARAMETER_INFO)?;
    let mixed = rig.module.function("mixed")?;
    let parameters = (0..4).map(|index| mixed.parameter(index)).collect::<Result<Vec<_>, _>>()?;
    assert_eq!(parameters, [(0, 1), (8, 8), (16, 2), (24, 8)]);
    refused(mixed.parameter(4), InvalidValue, &[]);
    if let Some(mixed) = mixed.as_cuda()
        && cuda::library().supports("cuFuncGetParamCount")
    {
        assert_eq!(mixed.parameter_count()?, 4);
    }
    Ok(())
}

fn attributes_follow_the_source(rig: &Rig) -> Outcome {
    let kernel = rig.device.compile(SOURCE)?.function("bounded")?;
    assert_eq!((kernel.max_threads_per_block()?, kernel.static_shared_memory()?), (128, 1024));
    assert_eq!((kernel.constant_memory()?, kernel.local_memory()?), (256, 0));
    assert!((1..64).contains(&kernel.registers()?));
    assert!(!kernel.caches_global_loads()?);
    let major = rig.device.attribute(DeviceAttribute::ComputeCapabilityMajor)? as u32;
    assert_eq!(kernel.binary_architecture()? / 10, major);
    assert!((50..=kernel.binary_architecture()?).contains(&kernel.virtual_architecture()?));
    assert_eq!(kernel.shared_memory_carveout()?, None);
    kernel.set_shared_memory_carveout(Some(50))?;
    assert_eq!(kernel.shared_memory_carveout()?, Some(50));
    kernel.set_shared_memory_carveout(None)?;
    assert_eq!(kernel.shared_memory_carveout()?, None);
    refused(kernel.set_shared_memory_carveout(Some(101)), InvalidValue, &[]);
    Ok(())
}

fn more_shared_memory_must_be_asked_for(rig: &Rig) -> Outcome {
    let (kernel, mut out) = (rig.device.compile(SOURCE)?.function("last_word")?, rig.stream.zeros::<u32>(1)?);
    let bytes = rig.device.attribute(DeviceAttribute::MaxSharedMemoryPerBlockOptIn)? as u32;
    let config = LaunchConfig::new(1, 1).with_shared_memory(bytes);
    // SAFETY: the kernel writes one element, and the last word of its shared memory.
    let mut launch = || unsafe { rig.stream.launch(&kernel, config, (&mut out, bytes / 4)) };
    refused(launch(), InvalidValue, &[]);
    refused(kernel.set_max_dynamic_shared_memory(bytes + 1), InvalidValue, &[]);
    kernel.set_max_dynamic_shared_memory(bytes)?;
    launch()?;
    assert_eq!((kernel.max_dynamic_shared_memory()?, rig.stream.download(&out)?[0]), (bytes, bytes / 4));
    Ok(())
}

fn the_shared_memory_that_is_available_just_fits(rig: &Rig) -> Outcome {
    let kernel = rig.increment.as_cuda().unwrap();
    let bytes = kernel.available_shared_memory(8, 64)?;
    // Some drivers leave out the kilobyte that they take from each block themselves.
    assert!(kernel.max_active_blocks(64, bytes - 1024)? >= 8, "{bytes}");
    assert!(kernel.max_active_blocks(64, bytes + 1024)? < 8, "{bytes}");
    assert_eq!(kernel.max_active_blocks_cached(256, 0)?, kernel.max_active_blocks(256, 0)?);
    assert_eq!(kernel.best_occupancy_cached(0, 0)?, kernel.best_occupancy(0, 0)?);
    Ok(())
}

fn a_module_lists_its_kernels(rig: &Rig) -> Outcome {
    rig.need(Need::KERNEL_LISTS)?;
    let device = rig.device.as_cuda().unwrap();
    let mut kernels = device.compile(SOURCE)?.functions()?;
    kernels.sort_by(|a, b| a.name().cmp(b.name()));
    assert_eq!(Vec::from_iter(kernels.iter().map(cuda::Function::name)), ["bounded", "last_word"]);
    kernels[0].load()?;
    assert!(kernels[0].is_loaded()?);
    assert_eq!(kernels[0].module().function("last_word")?.as_raw(), kernels[1].as_raw());
    match std::env::var("CUDA_MODULE_LOADING").as_deref() {
        Ok("EAGER") => assert_eq!(device.loading_mode()?, LoadingMode::Eager),
        _ => assert_eq!(device.loading_mode()?, LoadingMode::Lazy),
    }
    Ok(())
}

fn cluster_settings_read_back_and_bound_occupancy(rig: &Rig) -> Outcome {
    rig.need(Need::HOPPER)?;
    let (kernel, config, plain) = (rig.increment.as_cuda().unwrap(), LaunchConfig::new(64, 128), LaunchOptions::new());
    assert_eq!((kernel.cluster()?, kernel.needs_cluster()?, kernel.allows_large_clusters()?), (None, false, false));
    let clusters_of = |blocks: u32| kernel.max_active_clusters(config, &plain.clone().with_cluster(blocks.into()));
    assert!((1..clusters_of(2)?).contains(&clusters_of(8)?));
    let portable = kernel.max_cluster_size(config, &plain)?;
    kernel.set_allows_large_clusters(true)?;
    assert!(kernel.allows_large_clusters()? && portable >= 8 && kernel.max_cluster_size(config, &plain)? >= portable);
    kernel.set_cluster_scheduling(ClusterScheduling::LoadBalancing)?;
    assert_eq!(kernel.cluster_scheduling()?, ClusterScheduling::LoadBalancing);
    for cluster in [Some(Dim3::new(4, 2, 1)), None] {
        kernel.set_cluster(cluster)?;
        assert_eq!(kernel.cluster()?, cluster);
    }
    Ok(())
}
