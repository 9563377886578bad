//! The operations on virtual memory that the allocator asks of a vendor.

use std::ffi::c_int;

use crate::{RawDevice, Result};

/// Memory that is mapped page by page, and that every call of the driver's takes as if it were one allocation.
///
/// None of its calls waits for the device. A page lasts for as long as it is mapped in some process.
///
/// # Safety
///
/// As for [`Driver`](crate::Driver).
#[expect(clippy::missing_safety_doc, reason = "`Driver` states one contract for all the methods")]
pub unsafe trait Pager: Sync {
    /// What every size is a multiple of, or `None` if the device cannot map pages or share them as file descriptors.
    fn page_size(&self, device: RawDevice) -> Result<Option<usize>>;
    /// Reserves addresses.
    fn reserve(&self, bytes: usize) -> Result<usize>;
    /// Ends a reservation in which nothing is mapped.
    unsafe fn unreserve(&self, start: usize, bytes: usize) -> Result<()>;
    /// Maps a new page of a device's memory.
    unsafe fn map_new(&self, device: RawDevice, start: usize, bytes: usize) -> Result<()>;
    /// Maps the page that another process has exported. The descriptor stays the caller's.
    unsafe fn map_shared(&self, descriptor: c_int, start: usize, bytes: usize) -> Result<()>;
    /// Lets a device read and write some whole pages.
    unsafe fn grant(&self, device: RawDevice, start: usize, bytes: usize) -> Result<()>;
    /// Unmaps some whole pages.
    unsafe fn unmap(&self, start: usize, bytes: usize) -> Result<()>;
    /// A new descriptor of the page at `start`.
    unsafe fn export(&self, start: usize) -> Result<c_int>;
}
