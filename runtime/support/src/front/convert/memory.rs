//! Buffers and views as the arguments of wrappers from roles.

use bytemuck::Pod;

use crate::memory::{Place, Span, check_lengths};
use crate::order::SYNCS;
use crate::{AsView, AsViewMut, Device, Error, ErrorKind, Resource, Result, Use};

/// The device address, the size in bytes and the number of elements of some memory, and the use that is made of it.
pub type Parts<'a> = ((usize, usize, usize), [Use<'a>; 1]);

/// Takes apart memory that a call on `device` reads.
#[track_caller]
pub fn read<'a, T: Pod>(device: &Device, memory: &'a impl AsView<T>) -> Result<Parts<'a>> {
    let view = memory.as_view();
    parts(device, view.span(), view.len(), false)
}

/// Takes apart memory that a call on `device` writes.
#[track_caller]
pub fn write<'a, T: Pod>(device: &Device, memory: &'a mut impl AsViewMut<T>) -> Result<Parts<'a>> {
    let view = memory.as_view_mut();
    parts(device, view.span(), view.len(), true)
}

/// Takes apart a single element that a call on `device` reads.
#[track_caller]
pub fn read_one<'a, T: Pod>(device: &Device, memory: &'a impl AsView<T>) -> Result<((usize,), [Use<'a>; 1])> {
    one(read(device, memory)?)
}

/// Takes apart a single element that a call on `device` writes.
#[track_caller]
pub fn write_one<'a, T: Pod>(device: &Device, memory: &'a mut impl AsViewMut<T>) -> Result<((usize,), [Use<'a>; 1])> {
    one(write(device, memory)?)
}

#[inline]
#[track_caller]
fn one(((address, _, len), uses): Parts<'_>) -> Result<((usize,), [Use<'_>; 1])> {
    check_lengths(1, len)?;
    Ok(((address,), uses))
}

/// Takes apart memory that a call only names, so that `device` need not reach it.
#[track_caller]
pub fn locate<'a, T: Pod>(device: &Device, memory: &'a impl AsView<T>) -> Result<((usize, usize), [Use<'a>; 1])> {
    let span = memory.as_view().span();
    let used = span.copied(false);
    device.check_vendor(used.resource.context())?;
    if span.bytes == 0 {
        // Its address is null, or may be that of the next allocation.
        return Err(Error::new(ErrorKind::InvalidValue, "the driver knows nothing of empty memory"));
    }
    Ok(((span.copy_address(), span.bytes), [used]))
}

#[inline]
#[track_caller]
fn parts<'a>(device: &Device, span: Span<'a>, len: usize, write: bool) -> Result<Parts<'a>> {
    let used = span.addressed(write);
    used.check(device)?;
    Ok(((span.address(), span.bytes, len), [used]))
}

/// A buffer that shares an allocation of the driver's, and so has to answer some questions by itself.
pub struct Piece<'a>(&'a Resource, Place);

impl<'a> Piece<'a> {
    /// That of the memory which a call names, if it is one.
    #[inline]
    pub fn among(mut uses: impl Iterator<Item = Use<'a>>) -> Option<Self> {
        uses.next().and_then(|used| Some(Self(used.resource, Place::of(used.resource)?)))
    }

    /// Its addresses.
    #[inline]
    pub fn range(&self) -> (usize, usize) {
        (self.1.piece.start, self.1.piece.len())
    }

    /// Whether it is made of pages.
    #[inline]
    pub fn is_paged(&self) -> bool {
        self.1.page.is_some()
    }

    /// A number that no other buffer has had, and that is larger than any of a driver's.
    #[inline]
    pub fn id(&self) -> u64 {
        1 << 63 | self.0.id()
    }

    /// Whether its blocking copies and fills were asked to wait for their end.
    #[inline]
    pub fn syncs(&self) -> bool {
        self.0.has_flag(SYNCS)
    }

    /// Asks for that, through `set` if the driver must be told. Pages always wait, and neighbours may need to go on waiting.
    pub fn set_syncs(&self, syncs: bool, set: impl FnOnce() -> Result<()>) -> Result<()> {
        if syncs && !self.is_paged() {
            set()?;
        }
        self.0.set_flag(SYNCS, syncs);
        Ok(())
    }
}
