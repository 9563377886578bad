//! Memory that another API allocated.

use std::sync::Arc;

use bytemuck::Pod;

use super::Kind;
use crate::base::invalid;
use crate::order::{Backing, resource_object};
use crate::{Buffer, Context, Driver, Object, Resource, Result};

/// What the operating system passes between processes and APIs: a file descriptor, or on Windows an NT handle.
#[cfg(unix)]
pub type OsHandle = std::os::fd::OwnedFd;
/// What the operating system passes between processes and APIs: a file descriptor, or on Windows an NT handle.
#[cfg(windows)]
pub type OsHandle = std::os::windows::io::OwnedHandle;

/// Memory that another API allocated. Its buffers keep it alive.
#[derive(Clone)]
pub struct ExternalMemory {
    resource: Resource,
    bytes: usize,
}

resource_object!(ExternalMemory);

impl ExternalMemory {
    /// Takes over a handle.
    ///
    /// # Safety
    ///
    /// `raw` must be a handle of `bytes` of memory, which nothing else destroys.
    #[inline]
    pub unsafe fn from_raw(context: &Context, raw: usize, bytes: usize) -> Self {
        // SAFETY: the caller vouches for the handle.
        Self { resource: unsafe { Resource::new(context, raw, Some(<dyn Driver>::external_destroy), ()) }, bytes }
    }

    /// Its size in bytes.
    #[inline]
    pub fn size(&self) -> usize {
        self.bytes
    }

    /// The buffer that `map` makes at `offset`, given a size in bytes.
    ///
    /// # Safety
    ///
    /// `map` must give that part of this memory, initialised, which `DriverCalls::free` ends.
    #[track_caller]
    pub unsafe fn buffer<T: Pod>(
        &self,
        offset: usize,
        len: usize,
        map: impl FnOnce(usize) -> Result<usize>,
    ) -> Result<Buffer<T>> {
        let bytes = super::allocate::size::<T>(len)?;
        if offset.checked_add(bytes).is_none_or(|end| end > self.bytes) {
            return Err(invalid(format!("{bytes} bytes at offset {offset} are not within {}", self.bytes)));
        }
        let backing = Backing { grants: Arc::default(), owner: Box::new(self.resource.clone()) };
        // SAFETY: the caller vouches for the memory.
        let buffer =
            unsafe { Buffer::obtain((self.context(), Kind::Granted), len, (<dyn Driver>::free, backing), map)? };
        buffer.allocation.resource.set_flag(crate::order::EXPORTED, true);
        Ok(buffer)
    }
}
