//! Memory and events that another process also sees.

use bytemuck::Pod;

use super::{Allocation, Kind, Place, Span};
use crate::base::invalid;
use crate::order::{Backing, EXPORTED};
use crate::{Buffer, Context, Destructor, Resource, Result};

/// The start of every [`IpcHandle`] as bytes. The last of them is the version of the format.
const MAGIC: [u8; 7] = *b"gpuipc\x01";

/// In place of the kind, the byte of an ordinary buffer that is made of pages.
const PAGED: u8 = 3;
const OFFSET_UNIT: usize = 256;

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
    /// Whether `opaque` names pages, which the courier brings, and is not the driver's.
    is_paged: bool,
    vendor: [u8; 4],
    /// Where the buffer starts in what is opened, in units of [`OFFSET_UNIT`].
    offset: u32,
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
            &[
                &MAGIC[..],
                &[if self.is_paged { PAGED } else { self.kind as u8 }],
                &self.vendor,
                &self.offset.to_le_bytes(),
                &self.bytes.to_le_bytes(),
                &self.opaque,
            ]
            .concat(),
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
            let (offset, rest) = rest.split_first_chunk()?;
            let (size, opaque) = rest.split_first_chunk()?;
            let (is_paged, offset) = (*kind == PAGED, u32::from_le_bytes(*offset));
            let kind = if is_paged { IpcKind::Buffer } else { KINDS.get(usize::from(*kind))?.0 };
            Some(Self {
                kind,
                is_paged,
                vendor: *vendor,
                offset,
                bytes: u64::from_le_bytes(*size),
                opaque: opaque.try_into().ok()?,
            })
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
    pub(crate) fn new(context: &Context, kind: IpcKind, bytes: usize, opaque: [u8; 64]) -> Self {
        Self { kind, is_paged: false, vendor: vendor(context), offset: 0, bytes: bytes as u64, opaque }
    }

    /// The driver's part, if the handle is of this kind and of `device`'s vendor.
    #[inline]
    #[track_caller]
    pub(crate) fn opaque(&self, context: &Context, kind: IpcKind) -> Result<[u8; 64]> {
        if self.vendor != vendor(context) {
            return Err(invalid(format!("vendors cannot be mixed: the handle is not for {context}")));
        }
        if self.kind != kind {
            let [found, wanted] = [self.kind, kind].map(|kind| KINDS[kind as usize].1);
            return Err(invalid(format!("the handle names {found}, not {wanted}")));
        }
        Ok(self.opaque)
    }

    /// Waits for the work on a whole buffer, and has `export` describe the allocation that starts at some address.
    #[track_caller]
    pub(crate) fn of(kind: IpcKind, span: Span<'_>, export: impl FnOnce(usize) -> Result<[u8; 64]>) -> Result<Self> {
        let resource = &span.allocation.resource;
        if span.bytes == 0 {
            return Err(invalid("an empty buffer has no memory to export"));
        }
        if super::Tenancy::of(resource).is_some() {
            return Err(invalid("a buffer that was allocated in a capture cannot be exported"));
        }
        crate::process::check()?;
        resource.set_flag(EXPORTED, true);
        resource.wait_idle()?;
        let _current = resource.context().enter()?;
        let place = Place::of(resource);
        let (opaque, offset) = match &place {
            #[cfg(target_os = "linux")]
            Some(place @ Place { page: Some(page), .. }) => {
                crate::base::here(super::courier::offer(resource.context(), place, *page))?
            }
            Some(place) => (export(place.segment)?, place.piece.start - place.segment),
            None => (export(span.address())?, 0),
        };
        let (is_paged, offset) =
            (place.is_some_and(|it| it.page.is_some()), crate::base::number(offset / OFFSET_UNIT)?);
        Ok(Self { is_paged, offset, ..Self::new(resource.context(), kind, span.bytes, opaque) })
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
        let (_current, offset) = (context.enter()?, self.offset as usize * OFFSET_UNIT);
        // SAFETY: the caller vouches for the memory, and the resource keeps what it lies in.
        unsafe {
            let (start, release, backing) = match self.is_paged {
                #[cfg(target_os = "linux")]
                true => {
                    let (pages, size) = crate::base::here(super::courier::fetch(context, opaque))?;
                    if offset.saturating_add(bytes) > size {
                        return Err(invalid("the handle is damaged"));
                    }
                    (pages.raw(), None, Backing { owner: Box::new(pages), ..owner.1 })
                }
                _ => (open(opaque)?, Some(owner.0), owner.1),
            };
            let resource = Resource::new(context, start, release, backing);
            if !(start + offset).is_multiple_of(align_of::<T>()) {
                return Err(invalid(format!("the buffer is not aligned for `{}`", std::any::type_name::<T>())));
            }
            resource.set_flag(EXPORTED, true);
            Ok(Buffer::new(Allocation::at(resource, Kind::Granted, start + offset), len))
        }
    }
}

#[inline]
fn vendor(context: &Context) -> [u8; 4] {
    let name = context.driver().name().as_bytes();
    std::array::from_fn(|index| name.get(index).copied().unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_handle_survives_as_bytes_and_a_damaged_frame_is_refused() {
        let handle = IpcHandle {
            kind: IpcKind::Event,
            is_paged: false,
            vendor: *b"abc\0",
            offset: 9,
            bytes: 1 << 40,
            opaque: [7; 64],
        };
        let bytes = handle.to_bytes();
        assert_eq!(IpcHandle::from_bytes(&bytes).unwrap(), handle);
        let changed = |at: usize, to| [&bytes[..at], &[to], &bytes[at + 1..]].concat();
        for bad in [&bytes[..87], &[&bytes[..], &[0]].concat(), &changed(6, 2), &changed(7, 4), &[]] {
            assert!(IpcHandle::from_bytes(bad).unwrap_err().message().contains("format 1"));
        }
    }
}
