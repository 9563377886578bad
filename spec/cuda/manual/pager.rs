//! The pages that the allocator makes buffers of.

use std::ffi::c_int;

use gpubind_support::{DriverCalls, Pager, RawDevice, Result};

use super::driver::{DRIVER, Vendor};
use super::sys::{self, CUmemAllocationHandleType};
use super::{
    AccessGrant, DeviceAttribute as Attribute, free_addresses, grant_addresses, map_addresses, reviewed,
    unmap_addresses,
};

const AS_DESCRIPTOR: CUmemAllocationHandleType = CUmemAllocationHandleType::CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;

#[inline]
fn has(device: RawDevice, attribute: Attribute) -> Result<bool> {
    // SAFETY: the device is open.
    Ok(unsafe { reviewed::raw_attribute(device.id as usize, attribute)? } != 0)
}

/// Memory that other processes and other PCI devices can reach, as they can that of `cuMemAlloc`.
#[inline]
fn request(device: RawDevice) -> Result<sys::CUmemAllocationProp> {
    let mut request = sys::CUmemAllocationProp::default();
    (request.type_, request.requestedHandleTypes) =
        (sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED, AS_DESCRIPTOR);
    (request.location.type_, request.location.anon0.id) =
        (sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE, device.id);
    request.allocFlags.gpuDirectRDMACapable = has(device, Attribute::GpuDirectRdmaWithVirtualMemorySupported)?.into();
    Ok(request)
}

/// Maps a page and gives up its handle, so that it lasts until it is unmapped.
#[inline]
unsafe fn mount(page: usize, start: usize, bytes: usize) -> Result<()> {
    // SAFETY: the caller owes an unmapped part of a reservation, and a handle that is ours.
    unsafe {
        let mapped = map_addresses(start, bytes, page);
        // Once more, since the page would be lost for good.
        let _ = DRIVER.physical_release(page).or_else(|_| DRIVER.physical_release(page));
        mapped
    }
}

#[expect(unsafe_op_in_unsafe_fn, reason = "each unsafe method hands its own contract to the C function")]
// SAFETY: each method makes the CUDA calls that do what the trait asks.
unsafe impl Pager for Vendor {
    fn page_size(&self, device: RawDevice) -> Result<Option<usize>> {
        if super::BUFFERS_GET_PLAIN_SEGMENTS.applies()
            || !has(device, Attribute::VirtualMemoryManagementSupported)?
            || !has(device, Attribute::HandleTypePosixFileDescriptorSupported)?
        {
            return Ok(None);
        }
        // SAFETY: it only reads the request.
        unsafe { reviewed::raw_page_size(&request(device)?) }.map(Some)
    }

    fn reserve(&self, bytes: usize) -> Result<usize> {
        // SAFETY: it only reserves addresses.
        unsafe { reviewed::raw_reserve(bytes) }
    }

    unsafe fn unreserve(&self, start: usize, bytes: usize) -> Result<()> {
        free_addresses(start, bytes)
    }

    unsafe fn map_new(&self, device: RawDevice, start: usize, bytes: usize) -> Result<()> {
        mount(reviewed::raw_create_page(bytes, &request(device)?)?, start, bytes)
    }

    unsafe fn map_shared(&self, descriptor: c_int, start: usize, bytes: usize) -> Result<()> {
        mount(reviewed::raw_import_page(descriptor as usize)?, start, bytes)
    }

    unsafe fn grant(&self, device: RawDevice, start: usize, bytes: usize) -> Result<()> {
        grant_addresses(start, bytes, &AccessGrant { device: device.id })
    }

    unsafe fn unmap(&self, start: usize, bytes: usize) -> Result<()> {
        unmap_addresses(start, bytes)
    }

    unsafe fn export(&self, start: usize) -> Result<c_int> {
        let page = reviewed::raw_retain_page(start)?;
        let exported = reviewed::raw_export_page(page);
        let _ = DRIVER.physical_release(page);
        exported
    }
}
