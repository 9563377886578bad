//! Memory that another process or another API also sees.

use std::sync::Arc;

use bytemuck::Pod;

use super::allocation::{Backing, Site};
use super::{Span, invalid};
use crate::device::resource_handle;
use crate::{Buffer, Destructor, Device, Driver, Handle, Resource, Result};

/// What the operating system passes between processes and APIs: a file descriptor, or on Windows an NT handle.
#[cfg(unix)]
pub type OsHandle = std::os::fd::OwnedFd;
/// What the operating system passes between processes and APIs: a file descriptor, or on Windows an NT handle.
#[cfg(windows)]
pub type OsHandle = std::os::windows::io::OwnedHandle;

/// The start of every [`IpcHandle`] as bytes. The last of them is the version of the format.
const MAGIC: [u8; 7] = *b"gpuipc\x01";

/// What an [`IpcHandle`] names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IpcKind {
    /// An ordinary buffer.
    Buffer,
    /// A buffer from a pool.
    Pooled,
    /// An event.
    Event,
}

const KINDS: [(IpcKind, &str); 3] =
    [(IpcKind::Buffer, "an ordinary buffer"), (IpcKind::Pooled, "a pool's buffer"), (IpcKind::Event, "an event")];

/// Names a buffer or an event to another process on this machine. It keeps nothing alive.
///
/// It knows its vendor, what it names and the buffer's size, so opening it as something else is an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IpcHandle {
    kind: IpcKind,
    vendor: [u8; 8],
    bytes: u64,
    opaque: [u8; 64],
}

impl IpcHandle {
    /// The length of [`to_bytes`](Self::to_bytes).
    pub const SIZE: usize = 88;

    /// The form to send, by any means.
    #[inline]
    pub fn to_bytes(&self) -> [u8; Self::SIZE] {
        let mut bytes = [0; Self::SIZE];
        bytes.copy_from_slice(
            &[&MAGIC[..], &[self.kind as u8], &self.vendor, &self.bytes.to_le_bytes(), &self.opaque].concat(),
        );
        bytes
    }

    /// Reads what [`to_bytes`](Self::to_bytes) gave. Only the frame can be checked, not the driver's part.
    #[inline]
    #[track_caller]
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let parse = || {
            let (kind, rest) = bytes.strip_prefix(&MAGIC)?.split_first()?;
            let (vendor, rest) = rest.split_first_chunk()?;
            let (size, opaque) = rest.split_first_chunk()?;
            let kind = KINDS.get(usize::from(*kind))?.0;
            Some(Self { kind, vendor: *vendor, bytes: u64::from_le_bytes(*size), opaque: opaque.try_into().ok()? })
        };
        match parse() {
            Some(handle) => Ok(handle),
            None => Err(invalid(format!(
                "these {} bytes are not the {} of an `IpcHandle` of format 1",
                bytes.len(),
                Self::SIZE
            ))),
        }
    }

    #[inline]
    #[doc(hidden)]
    pub fn new(device: &Device, kind: IpcKind, bytes: usize, opaque: [u8; 64]) -> Self {
        Self { kind, vendor: vendor(device), bytes: bytes as u64, opaque }
    }

    /// The driver's part, if the handle is of this kind and of `device`'s vendor.
    #[inline]
    #[doc(hidden)]
    #[track_caller]
    pub fn opaque(&self, device: &Device, kind: IpcKind) -> Result<[u8; 64]> {
        if self.vendor != vendor(device) {
            return Err(invalid(format!("vendors cannot be mixed: the handle is not for {device}")));
        }
        if self.kind != kind {
            let [found, wanted] = [self.kind, kind].map(|kind| KINDS[kind as usize].1);
            return Err(invalid(format!("the handle names {found}, not {wanted}")));
        }
        Ok(self.opaque)
    }

    /// Waits for the work on a whole allocation, and has `export` describe the memory at its address.
    #[track_caller]
    pub(super) fn of(kind: IpcKind, span: Span<'_>, export: impl FnOnce(usize) -> Result<[u8; 64]>) -> Result<Self> {
        let resource = &span.allocation.resource;
        if span.bytes == 0 {
            return Err(invalid("an empty buffer has no memory to export"));
        }
        crate::process::check()?;
        // The next owner of a cached block would be shared with the other process.
        resource.set_reusable(0);
        resource.wait_idle()?;
        let _current = resource.device().enter()?;
        Ok(Self::new(resource.device(), kind, span.bytes, export(span.address())?))
    }

    /// # Safety
    ///
    /// `open` must give the initialised memory that the driver's part names, which the destructor ends.
    #[track_caller]
    pub(super) unsafe fn buffer<T: Pod>(
        &self,
        device: &Device,
        kind: IpcKind,
        owner: (Destructor, Backing),
        open: impl FnOnce([u8; 64]) -> Result<usize>,
    ) -> Result<Buffer<T>> {
        let (opaque, bytes) = (self.opaque(device, kind)?, crate::convert::number::<_, usize>(self.bytes)?);
        let Some(len) = bytes.checked_div(size_of::<T>()).filter(|len| len * size_of::<T>() == bytes) else {
            return Err(invalid(format!("{bytes} bytes are no whole number of `{}`", std::any::type_name::<T>())));
        };
        // SAFETY: the caller vouches for the memory.
        unsafe { Buffer::obtain((device, Site::Granted), len, owner, |_| open(opaque)) }
    }
}

#[inline]
fn vendor(device: &Device) -> [u8; 8] {
    let name = device.driver().name().as_bytes();
    std::array::from_fn(|index| name.get(index).copied().unwrap_or(0))
}

impl Device {
    /// Waits for the work on one of its ordinary buffers, and has `export` describe the memory at its address.
    #[track_caller]
    pub fn export<T: Pod>(
        &self,
        buffer: &Buffer<T>,
        export: impl FnOnce(usize) -> Result<[u8; 64]>,
    ) -> Result<IpcHandle> {
        buffer.allocation.resource.reading().check(self)?;
        if buffer.allocation.site != Site::Device {
            return Err(invalid("the buffer is pooled, imported or a module's variable, and so not an ordinary one"));
        }
        IpcHandle::of(IpcKind::Buffer, buffer.view().span(), export)
    }

    /// The buffer that `open` finds from the driver's part of `handle`.
    ///
    /// # Safety
    ///
    /// `open` must give the initialised memory that `handle` names, which `close` ends.
    #[track_caller]
    pub unsafe fn import<T: Pod>(
        &self,
        handle: &IpcHandle,
        close: Destructor,
        open: impl FnOnce([u8; 64]) -> Result<usize>,
    ) -> Result<Buffer<T>> {
        let backing = Backing { grants: Arc::default(), owner: Box::new(()) };
        // SAFETY: the caller owes the same.
        unsafe { handle.buffer(self, IpcKind::Buffer, (close, backing), open) }
    }
}

/// Memory that another API allocated. Its buffers keep it alive.
#[derive(Clone)]
pub struct ExternalMemory {
    resource: Resource,
    bytes: usize,
}

resource_handle!(ExternalMemory);

impl ExternalMemory {
    /// Takes over a handle.
    ///
    /// # Safety
    ///
    /// `raw` must be a handle of `bytes` of memory, which `destroy` ends.
    #[inline]
    pub unsafe fn from_raw(device: &Device, raw: usize, bytes: usize, destroy: Destructor) -> Self {
        // SAFETY: the caller vouches for the handle.
        Self { resource: unsafe { Resource::new(device, raw, Some(destroy), ()) }, bytes }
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
    /// `map` must give that part of this memory, initialised, which [`Driver::free`] ends.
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
        unsafe { Buffer::obtain((self.device(), Site::Granted), len, (<dyn Driver>::free, backing), map) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_handle_survives_as_bytes_and_a_damaged_frame_is_refused() {
        let handle = IpcHandle { kind: IpcKind::Event, vendor: *b"vendor\0\0", bytes: 1 << 40, opaque: [7; 64] };
        let bytes = handle.to_bytes();
        assert_eq!(IpcHandle::from_bytes(&bytes).unwrap(), handle);
        let changed = |at: usize, to| [&bytes[..at], &[to], &bytes[at + 1..]].concat();
        for bad in [&bytes[..87], &[&bytes[..], &[0]].concat(), &changed(6, 2), &changed(7, 3), &[]] {
            assert!(IpcHandle::from_bytes(bad).unwrap_err().message().contains("format 1"));
        }
    }
}
