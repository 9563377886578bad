//! The pages that the allocator makes buffers of.

use std::ffi::c_int;

use gpubind_support::{ErrorKind, Pager, RawDevice, Result};

use super::driver::Cuda;
use super::sys::{self, CUdevice_attribute as Attribute, CUmemAllocationHandleType, CUmemGenericAllocationHandle};
use super::{AccessGrant, free_addresses, grant_addresses, map_addresses, release_physical, unmap_addresses};

const AS_DESCRIPTOR: CUmemAllocationHandleType = CUmemAllocationHandleType::CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;

#[inline]
fn has(device: RawDevice, attribute: Attribute) -> Result<bool> {
    let mut value = 0;
    // SAFETY: it writes one integer.
    match unsafe { sys::cuDeviceGetAttribute(&mut value, attribute, device.id) } {
        // CUDA 11.8 has another type for attributes, and gets plain segments.
        Err(error) if error.kind() == ErrorKind::Unsupported => Ok(false),
        outcome => outcome.map(|()| value != 0),
    }
}

/// Memory that other processes and other PCI devices can reach, as they can that of `cuMemAlloc`.
#[inline]
fn request(device: RawDevice) -> Result<sys::CUmemAllocationProp> {
    let mut request = sys::CUmemAllocationProp::default();
    (request.type_, request.requestedHandleTypes) =
        (sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED, AS_DESCRIPTOR);
    (request.location.type_, request.location.anon0.id) =
        (sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE, device.id);
    request.allocFlags.gpuDirectRDMACapable =
        has(device, Attribute::CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED)?.into();
    Ok(request)
}

/// Maps a page and gives up its handle, so that it lasts until it is unmapped.
#[inline]
unsafe fn mount(page: CUmemGenericAllocationHandle, start: usize, bytes: usize) -> Result<()> {
    // SAFETY: the caller owes an unmapped part of a reservation, and a handle that is ours.
    unsafe {
        let mapped = map_addresses(start, bytes, page as usize);
        // Once more, since the page would be lost for good.
        let _ = release_physical(page as usize).or_else(|_| release_physical(page as usize));
        mapped
    }
}

#[expect(unsafe_op_in_unsafe_fn, reason = "each unsafe method hands its own contract to the C function")]
// SAFETY: each method makes the CUDA calls that do what the trait asks.
unsafe impl Pager for Cuda {
    fn page_size(&self, device: RawDevice) -> Result<Option<usize>> {
        if !has(device, Attribute::CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED)?
            || !has(device, Attribute::CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED)?
        {
            return Ok(None);
        }
        let (mut bytes, least) = (0, sys::CUmemAllocationGranularity_flags::CU_MEM_ALLOC_GRANULARITY_MINIMUM);
        // SAFETY: it reads the request, and writes one size.
        unsafe { sys::cuMemGetAllocationGranularity(&mut bytes, &request(device)?, least)? };
        Ok(Some(bytes))
    }

    fn reserve(&self, bytes: usize) -> Result<usize> {
        let mut start = 0;
        // SAFETY: it writes one address.
        unsafe { sys::cuMemAddressReserve(&mut start, bytes, 0, 0, 0)? };
        Ok(start as usize)
    }

    unsafe fn unreserve(&self, start: usize, bytes: usize) -> Result<()> {
        free_addresses(start, bytes)
    }

    unsafe fn map_new(&self, device: RawDevice, start: usize, bytes: usize) -> Result<()> {
        let mut page = 0;
        sys::cuMemCreate(&mut page, bytes, &request(device)?, 0)?;
        mount(page, start, bytes)
    }

    unsafe fn map_shared(&self, descriptor: c_int, start: usize, bytes: usize) -> Result<()> {
        let mut page = 0;
        sys::cuMemImportFromShareableHandle(&mut page, descriptor as _, AS_DESCRIPTOR)?;
        mount(page, start, bytes)
    }

    unsafe fn grant(&self, device: RawDevice, start: usize, bytes: usize) -> Result<()> {
        grant_addresses(start, bytes, &AccessGrant { device: device.id })
    }

    unsafe fn unmap(&self, start: usize, bytes: usize) -> Result<()> {
        unmap_addresses(start, bytes)
    }

    unsafe fn export(&self, start: usize) -> Result<c_int> {
        let (mut page, mut descriptor) = (0, -1);
        sys::cuMemRetainAllocationHandle(&mut page, start as _)?;
        let exported = sys::cuMemExportToShareableHandle((&raw mut descriptor).cast(), page, AS_DESCRIPTOR, 0);
        let _ = release_physical(page as usize);
        exported.map(|()| descriptor)
    }
}
