//! CUDA's launch options, clusters and occupancy.

use gpubind_support::{Dim3, Handle, KernelArgs, LaunchConfig, Result};

use super::launch_hooks::launch_configured;
use super::reviewed::{CLUSTER_SCHEDULING, LAUNCH_ATTRIBUTE};
use super::{Capture, ClusterAxis, Function, LaunchAttribute, LaunchOptions, sys};

/// Lends `work` the address of the driver's struct for a launch.
pub(crate) fn with_raw_config<R>(
    config: LaunchConfig,
    options: &LaunchOptions,
    stream: usize,
    work: impl FnOnce(usize) -> Result<R>,
) -> Result<R> {
    // Every one of these values is one or three 32-bit words at the start of the union.
    let word = |value: u32| Dim3::new(value, 0, 0);
    let scheduling =
        options.cluster_scheduling.map(|policy| CLUSTER_SCHEDULING.variant(policy as usize)).transpose()?;
    let entries = [
        (LaunchAttribute::Cooperative, options.cooperative.map(u32::from).map(word)),
        (LaunchAttribute::Priority, options.priority.map(i32::cast_unsigned).map(word)),
        (LaunchAttribute::ClusterDimension, options.cluster),
        (LaunchAttribute::PreferredClusterDimension, options.preferred_cluster),
        (LaunchAttribute::ClusterSchedulingPolicyPreference, scheduling.map(word)),
        (LaunchAttribute::ProgrammaticStreamSerialization, options.early_start.map(u32::from).map(word)),
        (LaunchAttribute::PreferredSharedMemoryCarveout, options.shared_memory_carveout.map(word)),
    ];
    let (mut attributes, mut count) = (entries.map(|_| sys::CUlaunchAttribute::default()), 0);
    for (id, value) in entries {
        let Some(Dim3 { x, y, z }) = value else { continue };
        attributes[count].id.0 = LAUNCH_ATTRIBUTE.variant(id as usize)?;
        attributes[count].value.clusterDim = sys::CUlaunchAttributeValue_union__clusterDim { x, y, z };
        count += 1;
    }
    let raw = sys::CUlaunchConfig {
        gridDimX: config.grid.x,
        gridDimY: config.grid.y,
        gridDimZ: config.grid.z,
        blockDimX: config.block.x,
        blockDimY: config.block.y,
        blockDimZ: config.block.z,
        sharedMemBytes: config.shared_memory,
        hStream: stream as _,
        attrs: attributes.as_mut_ptr(),
        numAttrs: count as _,
    };
    work(&raw const raw as usize)
}

impl Capture {
    /// # Safety
    ///
    /// As for [`launch_configured`].
    #[track_caller]
    pub(crate) unsafe fn launch_configured(
        &self,
        function: &Function,
        config: LaunchConfig,
        options: &LaunchOptions,
        args: impl KernelArgs,
        work: impl FnMut(usize, usize, usize) -> Result<()>,
    ) -> Result<()> {
        // SAFETY: the caller owes the same.
        unsafe { launch_configured(&self.0, function, config, options, args, work) }
    }
}

impl Function {
    /// The cluster that every launch of it has, if its source or [`set_cluster`](Self::set_cluster) gave one.
    #[inline]
    #[track_caller]
    pub fn cluster(&self) -> Result<Option<Dim3>> {
        let (x, y) = (self.cluster_extent(ClusterAxis::Width)?, self.cluster_extent(ClusterAxis::Height)?);
        Ok(Some(Dim3::new(x, y, self.cluster_extent(ClusterAxis::Depth)?)).filter(|_| x != 0))
    }

    /// Sets or takes back the [`cluster`](Self::cluster). One that its source gave cannot be changed.
    #[inline]
    #[track_caller]
    pub fn set_cluster(&self, blocks: Option<Dim3>) -> Result<()> {
        let Dim3 { x, y, z } = blocks.unwrap_or(Dim3::new(0, 0, 0));
        self.set_cluster_extent(ClusterAxis::Width, x)?;
        self.set_cluster_extent(ClusterAxis::Height, y)?;
        self.set_cluster_extent(ClusterAxis::Depth, z)
    }

    /// The hook of the queries about a launch. With no stream in it, they are about the current context.
    ///
    /// # Safety
    ///
    /// `work` must queue nothing.
    #[track_caller]
    pub(crate) unsafe fn configured(
        &self,
        config: LaunchConfig,
        options: &LaunchOptions,
        work: impl FnOnce(usize) -> Result<u32>,
    ) -> Result<u32> {
        let _current = self.0.device().enter()?;
        with_raw_config(config, options, 0, work)
    }

    /// Like [`best_occupancy`](Self::best_occupancy), among the sizes with which global loads can still be cached.
    #[inline]
    #[track_caller]
    pub fn best_occupancy_cached(&self, shared_memory: u32, block_size_limit: u32) -> Result<LaunchConfig> {
        let (blocks, block_size) = self.suggested_cached_launch(shared_memory, block_size_limit)?;
        Ok(LaunchConfig::new(blocks, block_size).with_shared_memory(shared_memory))
    }
}
