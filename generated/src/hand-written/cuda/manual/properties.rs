//! The driver has no struct of properties, so they are collected from attributes.

use gpubind_support::{Dim3, ErrorKind, Handle, Result, convert};

use super::{Device, DeviceAttribute as A, DeviceProperties, reviewed};

impl Device {
    /// What the device is and can do. For a single fact, [`attribute`](Self::attribute) is cheaper.
    #[inline]
    #[track_caller]
    pub fn properties(&self) -> Result<DeviceProperties> {
        let _current = self.0.enter()?;
        let adapter = if cfg!(windows) { optional(self.adapter())? } else { None };
        Ok(DeviceProperties {
            name: self.name()?,
            architecture: format!("sm_{}", self.capability()?),
            total_memory: self.total_memory()?,
            compute_capability_major: self.required(A::ComputeCapabilityMajor)?,
            compute_capability_minor: self.required(A::ComputeCapabilityMinor)?,
            multiprocessor_count: self.required(A::MultiprocessorCount)?,
            warp_size: self.required(A::WarpSize)?,
            max_threads_per_block: self.required(A::MaxThreadsPerBlock)?,
            max_block_dim: self.dim3([A::MaxBlockDimX, A::MaxBlockDimY, A::MaxBlockDimZ])?,
            max_grid_dim: self.dim3([A::MaxGridDimX, A::MaxGridDimY, A::MaxGridDimZ])?,
            max_shared_memory_per_block: self.required(A::MaxSharedMemoryPerBlock)?,
            uuid: optional(self.uuid())?,
            luid: adapter.map(|(luid, _)| luid),
            luid_device_node_mask: adapter.map(|(_, mask)| mask),
            compute_mode: optional(self.compute_mode())?,
            max_threads_per_multiprocessor: self.number(A::MaxThreadsPerMultiprocessor)?,
            max_blocks_per_multiprocessor: self.number(A::MaxBlocksPerMultiprocessor)?,
            max_registers_per_block: self.number(A::MaxRegistersPerBlock)?,
            max_registers_per_multiprocessor: self.number(A::MaxRegistersPerMultiprocessor)?,
            clock_rate_khz: self.number(A::ClockRateKhz)?,
            memory_clock_rate_khz: self.number(A::MemoryClockRateKhz)?,
            instruction_clock_rate_khz: None,
            memory_bus_width_bits: self.number(A::MemoryBusWidthBits)?,
            single_to_double_performance_ratio: self.number(A::SingleToDoublePerformanceRatio)?,
            max_shared_memory_per_block_opt_in: self.number(A::MaxSharedMemoryPerBlockOptIn)?,
            max_shared_memory_per_multiprocessor: self.number(A::MaxSharedMemoryPerMultiprocessor)?,
            shared_memory_per_multiprocessor: None,
            reserved_shared_memory_per_block: self.number(A::ReservedSharedMemoryPerBlock)?,
            total_constant_memory: self.number(A::TotalConstantMemory)?,
            l2_cache_size: self.number(A::L2CacheSize)?,
            max_persisting_l2_cache_size: self.number(A::MaxPersistingL2CacheSize)?,
            max_access_policy_window_size: self.number(A::MaxAccessPolicyWindowSize)?,
            global_l1_cache_supported: self.flag(A::GlobalL1CacheSupported)?,
            local_l1_cache_supported: self.flag(A::LocalL1CacheSupported)?,
            max_pitch: self.number(A::MaxPitch)?,
            ecc_enabled: self.flag(A::EccEnabled)?,
            integrated: self.flag(A::Integrated)?,
            unified_addressing: self.flag(A::UnifiedAddressing)?,
            can_map_host_memory: self.flag(A::CanMapHostMemory)?,
            host_register_supported: self.flag(A::HostRegisterSupported)?,
            read_only_host_register_supported: self.flag(A::ReadOnlyHostRegisterSupported)?,
            can_use_host_pointer_for_registered_memory: self.flag(A::CanUseHostPointerForRegisteredMemory)?,
            host_native_atomic_supported: self.flag(A::HostNativeAtomicSupported)?,
            managed_memory: self.flag(A::ManagedMemory)?,
            concurrent_managed_access: self.flag(A::ConcurrentManagedAccess)?,
            direct_managed_memory_access_from_host: self.flag(A::DirectManagedMemoryAccessFromHost)?,
            pageable_memory_access: self.flag(A::PageableMemoryAccess)?,
            pageable_memory_access_uses_host_page_tables: self.flag(A::PageableMemoryAccessUsesHostPageTables)?,
            memory_pools_supported: self.flag(A::MemoryPoolsSupported)?,
            memory_pool_supported_handle_types: self.number(A::MemoryPoolSupportedHandleTypes)?,
            sparse_array_supported: self.flag(A::SparseArraySupported)?,
            deferred_mapping_array_supported: self.flag(A::DeferredMappingArraySupported)?,
            gpu_direct_rdma_supported: self.flag(A::GpuDirectRdmaSupported)?,
            gpu_direct_rdma_flush_writes_options: self.number(A::GpuDirectRdmaFlushWritesOptions)?,
            gpu_direct_rdma_writes_ordering: self.number(A::GpuDirectRdmaWritesOrdering)?,
            concurrent_kernels: self.flag(A::ConcurrentKernels)?,
            copy_overlap: self.flag(A::CopyOverlap)?,
            async_engine_count: self.number(A::AsyncEngineCount)?,
            stream_priorities_supported: self.flag(A::StreamPrioritiesSupported)?,
            compute_preemption_supported: self.flag(A::ComputePreemptionSupported)?,
            kernel_timeout_enabled: self.flag(A::KernelTimeoutEnabled)?,
            cluster_launch: self.flag(A::ClusterLaunch)?,
            cooperative_launch: self.flag(A::CooperativeLaunch)?,
            cooperative_multi_device_launch: self.flag(A::CooperativeMultiDeviceLaunch)?,
            cooperative_multi_device_unmatched_function: None,
            cooperative_multi_device_unmatched_grid_dim: None,
            cooperative_multi_device_unmatched_block_dim: None,
            cooperative_multi_device_unmatched_shared_memory: None,
            unified_function_pointers: self.flag(A::UnifiedFunctionPointers)?,
            ipc_event_supported: self.flag(A::IpcEventSupported)?,
            timeline_semaphore_interop_supported: self.flag(A::TimelineSemaphoreInteropSupported)?,
            pci_domain_id: self.number(A::PciDomainId)?,
            pci_bus_id: self.number(A::PciBusId)?,
            pci_device_id: self.number(A::PciDeviceId)?,
            multi_gpu_board: self.flag(A::MultiGpuBoard)?,
            multi_gpu_board_group_id: self.number(A::MultiGpuBoardGroupId)?,
            tcc_driver: self.flag(A::TccDriver)?,
            large_bar: None,
            asic_revision: None,
            architecture_number: None,
            architecture_features: None,
            hdp_memory_flush_address: None,
            hdp_register_flush_address: None,
            texture_alignment: self.number(A::TextureAlignment)?,
            texture_pitch_alignment: self.number(A::TexturePitchAlignment)?,
            surface_alignment: self.number(A::SurfaceAlignment)?,
            max_texture_1d_width: self.number(A::MaxTexture1dWidth)?,
            max_texture_1d_linear_width: self.number(A::MaxTexture1dLinearWidth)?,
            max_texture_1d_mipmapped_width: self.number(A::MaxTexture1dMipmappedWidth)?,
            max_texture_1d_layered: self.numbers([A::MaxTexture1dLayeredWidth, A::MaxTexture1dLayeredLayers])?,
            max_texture_2d: self.numbers([A::MaxTexture2dWidth, A::MaxTexture2dHeight])?,
            max_texture_2d_linear: self.numbers([
                A::MaxTexture2dLinearWidth,
                A::MaxTexture2dLinearHeight,
                A::MaxTexture2dLinearPitch,
            ])?,
            max_texture_2d_mipmapped: self.numbers([A::MaxTexture2dMipmappedWidth, A::MaxTexture2dMipmappedHeight])?,
            max_texture_2d_gather: self.numbers([A::MaxTexture2dGatherWidth, A::MaxTexture2dGatherHeight])?,
            max_texture_2d_layered: self.numbers([
                A::MaxTexture2dLayeredWidth,
                A::MaxTexture2dLayeredHeight,
                A::MaxTexture2dLayeredLayers,
            ])?,
            max_texture_3d: self.numbers([A::MaxTexture3dWidth, A::MaxTexture3dHeight, A::MaxTexture3dDepth])?,
            max_texture_3d_alternate: self.numbers([
                A::MaxTexture3dAlternateWidth,
                A::MaxTexture3dAlternateHeight,
                A::MaxTexture3dAlternateDepth,
            ])?,
            max_texture_cubemap_width: self.number(A::MaxTextureCubemapWidth)?,
            max_texture_cubemap_layered: self
                .numbers([A::MaxTextureCubemapLayeredWidth, A::MaxTextureCubemapLayeredLayers])?,
            max_surface_1d_width: self.number(A::MaxSurface1dWidth)?,
            max_surface_1d_layered: self.numbers([A::MaxSurface1dLayeredWidth, A::MaxSurface1dLayeredLayers])?,
            max_surface_2d: self.numbers([A::MaxSurface2dWidth, A::MaxSurface2dHeight])?,
            max_surface_2d_layered: self.numbers([
                A::MaxSurface2dLayeredWidth,
                A::MaxSurface2dLayeredHeight,
                A::MaxSurface2dLayeredLayers,
            ])?,
            max_surface_3d: self.numbers([A::MaxSurface3dWidth, A::MaxSurface3dHeight, A::MaxSurface3dDepth])?,
            max_surface_cubemap_width: self.number(A::MaxSurfaceCubemapWidth)?,
            max_surface_cubemap_layered: self
                .numbers([A::MaxSurfaceCubemapLayeredWidth, A::MaxSurfaceCubemapLayeredLayers])?,
        })
    }

    /// The compute capability as the compiler numbers it: 86 for 8.6.
    #[inline]
    #[track_caller]
    pub(crate) fn capability(&self) -> Result<i32> {
        let (major, minor) = (self.attribute(A::ComputeCapabilityMajor)?, self.attribute(A::ComputeCapabilityMinor)?);
        Ok(major.saturating_mul(10).saturating_add(minor))
    }

    /// The LUID and the node mask, which only Windows has.
    #[inline]
    #[track_caller]
    fn adapter(&self) -> Result<([u8; 8], u32)> {
        let mut luid = [0u8; 8];
        // SAFETY: a LUID has 8 bytes, and the device is open.
        let mask = unsafe { reviewed::raw_luid(self.0.raw(), luid.as_mut_ptr().cast()) }?;
        Ok((luid, mask))
    }

    #[track_caller]
    fn required<T: TryFrom<i32>>(&self, attribute: A) -> Result<T> {
        convert::number(self.attribute(attribute)?)
    }

    #[inline]
    #[track_caller]
    fn dim3(&self, [x, y, z]: [A; 3]) -> Result<Dim3> {
        convert::dim3([self.attribute(x)?, self.attribute(y)?, self.attribute(z)?])
    }

    #[track_caller]
    fn number<T: TryFrom<i32>>(&self, attribute: A) -> Result<Option<T>> {
        optional(self.required(attribute))
    }

    #[inline]
    #[track_caller]
    fn flag(&self, attribute: A) -> Result<Option<bool>> {
        Ok(optional(self.attribute(attribute))?.map(|value| value != 0))
    }

    #[track_caller]
    fn numbers<const N: usize>(&self, attributes: [A; N]) -> Result<Option<[u32; N]>> {
        let mut values = [0; N];
        for (slot, attribute) in values.iter_mut().zip(attributes) {
            let Some(value) = self.number(attribute)? else { return Ok(None) };
            *slot = value;
        }
        Ok(Some(values))
    }
}

/// `None` for what the driver lacks. It answers an attribute that it does not know with `InvalidValue`.
fn optional<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::InvalidValue) => Ok(None),
        outcome => outcome.map(Some),
    }
}
