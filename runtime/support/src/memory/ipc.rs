//! Memory and events that another process also sees.

use bytemuck::Pod;

use super::{Kind, Span};
use crate::base::invalid;
use crate::order::Backing;
use crate::{Buffer, Context, Destructor, Result};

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
    pub fn new(context: &Context, kind: IpcKind, bytes: usize, opaque: [u8; 64]) -> Self {
        Self { kind, vendor: vendor(context), bytes: bytes as u64, opaque }
    }

    /// The driver's part, if the handle is of this kind and of `device`'s vendor.
    #[inline]
    #[doc(hidden)]
    #[track_caller]
    pub fn opaque(&self, context: &Context, kind: IpcKind) -> Result<[u8; 64]> {
        if self.vendor != vendor(context) {
            return Err(invalid(format!("vendors cannot be mixed: the handle is not for {context}")));
        }
        if self.kind != kind {
            let [found, wanted] = [self.kind, kind].map(|kind| KINDS[kind as usize].1);
            return Err(invalid(format!("the handle names {found}, not {wanted}")));
        }
        Ok(self.opaque)
    }

    /// Waits for the work on a whole allocation, and has `export` describe the memory at its address.
    #[track_caller]
    pub(crate) fn of(kind: IpcKind, span: Span<'_>, export: impl FnOnce(usize) -> Result<[u8; 64]>) -> Result<Self> {
        let resource = &span.allocation.resource;
        if span.bytes == 0 {
            return Err(invalid("an empty buffer has no memory to export"));
        }
        crate::process::check()?;
        // The next owner of a cached block would be shared with the other process.
        resource.set_reusable(0);
        resource.wait_idle()?;
        let _current = resource.context().enter()?;
        Ok(Self::new(resource.context(), kind, span.bytes, export(span.address())?))
    }

    /// # Safety
    ///
    /// `open` must give the initialised memory that the driver's part names, which the destructor ends.
    #[track_caller]
    pub(crate) unsafe fn buffer<T: Pod>(
        &self,
        context: &Context,
        kind: IpcKind,
        owner: (Destructor, Backing),
        open: impl FnOnce([u8; 64]) -> Result<usize>,
    ) -> Result<Buffer<T>> {
        let (opaque, bytes) = (self.opaque(context, kind)?, crate::base::number::<_, usize>(self.bytes)?);
        let Some(len) = bytes.checked_div(size_of::<T>()).filter(|len| len * size_of::<T>() == bytes) else {
            return Err(invalid(format!("{bytes} bytes are no whole number of `{}`", std::any::type_name::<T>())));
        };
        // SAFETY: the caller vouches for the memory.
        unsafe { Buffer::obtain((context, Kind::Granted), len, owner, |_| open(opaque)) }
    }
}

#[inline]
fn vendor(context: &Context) -> [u8; 8] {
    let name = context.driver().name().as_bytes();
    std::array::from_fn(|index| name.get(index).copied().unwrap_or(0))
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
