//! Buffers and views as the arguments of wrappers from roles.

use bytemuck::Pod;

use crate::memory::{Span, check_lengths};
use crate::{AsView, AsViewMut, Device, Error, ErrorKind, Result, Use};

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
