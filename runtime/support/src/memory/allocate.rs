//! The ways in which a buffer comes to be, and those in which its memory leaves the core.

use std::any::{Any, type_name};
use std::fmt;
use std::sync::Arc;

use bytemuck::Pod;

use super::allocation::{Allocation, Site};
use crate::order::Timeline;
use crate::{
    Advice, Buffer, Destructor, Device, Driver, Error, ErrorKind, Managed, ManagedBuffer, PinnedBuffer, PinnedFlags,
    Queue, RegisteredBuffer, Result, View,
};

/// What drivers promise of device memory.
const MAX_ALIGN: usize = 256;

/// An error, with the value that the failed call would have consumed. `?` turns it into the [`Error`] alone.
#[non_exhaustive]
pub struct Refused<V> {
    /// Why the call failed.
    pub error: Error,
    /// What the call was given, unchanged.
    pub value: V,
}

impl<V> From<Refused<V>> for Error {
    fn from(refused: Refused<V>) -> Self {
        refused.error
    }
}

impl<V> fmt::Debug for Refused<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.error, f)
    }
}

impl<V> fmt::Display for Refused<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.error, f)
    }
}

impl<V> std::error::Error for Refused<V> {}

/// The size of `len` elements, if an allocation can hold them.
#[track_caller]
pub(super) fn size<T>(len: usize) -> Result<usize> {
    let reason = match len.checked_mul(size_of::<T>()) {
        _ if align_of::<T>() > MAX_ALIGN => format!("`{}` is aligned to more than {MAX_ALIGN} bytes", type_name::<T>()),
        Some(bytes) if isize::try_from(bytes).is_ok() => return Ok(bytes),
        _ => format!("{len} elements of `{}` do not fit in the address space", type_name::<T>()),
    };
    Err(Error::new(ErrorKind::InvalidValue, reason))
}

#[track_caller]
fn misplaced<T>(address: usize, len: usize) -> Error {
    let message = format!("{address:#x} cannot be the address of {len} elements of `{}`", type_name::<T>());
    Error::new(ErrorKind::InvalidValue, message)
}

impl Device {
    /// Device memory as it comes from `allocate`, which is given a size in bytes.
    ///
    /// # Safety
    ///
    /// `allocate` must give new memory that [`Driver::free`] ends. No element may be read before it is written.
    #[track_caller]
    pub unsafe fn uninit_by<T: Pod>(
        &self,
        len: usize,
        mut allocate: impl FnMut(usize) -> Result<usize>,
    ) -> Result<Buffer<T>> {
        let allocate = |bytes| self.with_room(|| allocate(bytes));
        // SAFETY: the caller owes the same.
        unsafe { Buffer::obtain((self, Site::Device), len, (<dyn Driver>::free, ()), allocate) }
    }

    /// Allocates device memory as it comes.
    ///
    /// # Safety
    ///
    /// No element may be read before it is written.
    #[track_caller]
    pub unsafe fn uninit<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        // SAFETY: the caller owes the same.
        unsafe { self.uninit_for(None, len) }
    }

    /// The same, for a buffer whose first use will be on `stream`, if that is known.
    ///
    /// # Safety
    ///
    /// As for [`uninit`](Self::uninit).
    #[track_caller]
    pub(crate) unsafe fn uninit_for<T: Pod>(&self, stream: Option<&Arc<Timeline>>, len: usize) -> Result<Buffer<T>> {
        let allocation = Allocation::cached(self, size::<T>(len)?, stream)?;
        // SAFETY: it has room for `len` elements, and the caller initialises them.
        Ok(unsafe { Buffer::new(allocation, len) })
    }

    /// Allocates zeroed pinned memory.
    #[track_caller]
    pub fn pinned<T: Pod>(&self, len: usize, flags: PinnedFlags) -> Result<PinnedBuffer<T>> {
        let bytes = size::<T>(len)?;
        let allocation = Allocation::pinned(self, bytes, flags)?;
        allocation.resource.expect_host_access();
        // SAFETY: the memory is new host memory of this size, and zeros make a `T`.
        unsafe {
            allocation.span(0, bytes).host::<u8>().write_bytes(0, bytes);
            Ok(Buffer::new(allocation, len))
        }
    }

    /// Allocates zeroed managed memory.
    #[track_caller]
    pub fn managed<T: Pod>(&self, len: usize) -> Result<ManagedBuffer<T>> {
        // SAFETY: it has room for `len` elements, and gets out only once they are zeroed.
        let mut buffer = unsafe { Buffer::new(Allocation::allocate(self, Site::Managed, size::<T>(len)?)?, len) };
        // The device does it, because on some the host may not touch managed memory while any kernel runs.
        let stream = self.stream(0)?;
        stream.fill(buffer.view_mut(), T::zeroed())?;
        stream.close()?;
        buffer.allocation.resource.expect_host_access();
        Ok(buffer)
    }

    /// Pins and maps a vector in place.
    #[track_caller]
    pub fn register<T: Pod + Send + Sync>(&self, mut data: Vec<T>) -> Result<RegisteredBuffer<T>, Refused<Vec<T>>> {
        let (len, bytes) = (data.len(), size_of_val(data.as_slice()));
        let start = if bytes == 0 { 0 } else { data.as_mut_ptr().expose_provenance() };
        // SAFETY: from here on the vector is kept, unused, until the memory is unregistered.
        if let Err(error) = unsafe { self.pin(start, bytes) } {
            return Err(Refused { error, value: data });
        }
        let site = Site::Host(PinnedFlags::default());
        // SAFETY: the memory is registered, and holds `len` elements for as long as the resource keeps the vector.
        let mut buffer: RegisteredBuffer<T> =
            unsafe { Buffer::new(Allocation::new(self, site, start, Some(<dyn Driver>::unregister), data), len) };
        buffer.allocation.resource.expect_host_access();
        let Err(error) = self.enter().and_then(|_current| buffer.allocation.map()) else { return Ok(buffer) };
        let value = buffer.into_vec().unwrap_or_else(|refused| {
            // SAFETY: the buffer still keeps the vector, which is not empty, and no work has been given it.
            unsafe { std::slice::from_raw_parts(refused.value.view().span().host(), len) }.to_vec()
        });
        Err(Refused { error, value })
    }

    /// # Safety
    ///
    /// The range must be live until it is unregistered.
    #[inline]
    #[track_caller]
    unsafe fn pin(&self, start: usize, bytes: usize) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: the caller vouches for the range.
        if bytes == 0 { Ok(()) } else { unsafe { self.driver().register(start, bytes) } }
    }

    /// Says how this device will use managed memory.
    #[track_caller]
    pub fn advise<T: Pod>(&self, memory: View<'_, T, Managed>, advice: Advice) -> Result<()> {
        let span = memory.span();
        span.addressed(false).check(self)?;
        let _current = self.enter()?;
        if span.bytes == 0 {
            return Ok(());
        }
        // SAFETY: the range is managed memory that the view holds.
        unsafe { self.driver().advise(span.address(), span.bytes, advice, self.info()) }
    }

    /// Wraps device memory, and frees it in the end if it is `owned`.
    ///
    /// # Safety
    ///
    /// `address` must hold `len` initialised elements on this device, which nothing else touches or frees for as long
    /// as the buffer, or a graph that uses it, lives.
    #[track_caller]
    pub unsafe fn buffer_from_raw<T: Pod>(&self, address: u64, len: usize, owned: bool) -> Result<Buffer<T>> {
        let (start, bytes) = (address as usize, size::<T>(len)?);
        if (start == 0 && bytes != 0) || !start.is_multiple_of(align_of::<T>()) || start.checked_add(bytes).is_none() {
            return Err(misplaced::<T>(start, len));
        }
        let release = owned.then_some(<dyn Driver>::free as Destructor);
        // SAFETY: the caller vouches for the memory.
        Ok(unsafe { Buffer::new(Allocation::new(self, Site::Device, start, release, ()), len) })
    }
}

impl<T: Pod> Buffer<T> {
    /// A buffer in the memory that `allocate` gives for a size in bytes, which is never 0.
    ///
    /// # Safety
    ///
    /// That must be live memory of `device` at `site`, which `release` ends, and be initialised before it is read.
    #[track_caller]
    pub(super) unsafe fn obtain(
        (device, site): (&Device, Site),
        len: usize,
        (release, kept): (Destructor, impl Any + Send + Sync),
        allocate: impl FnOnce(usize) -> Result<usize>,
    ) -> Result<Self> {
        let bytes = size::<T>(len)?;
        let _current = device.enter()?;
        let start = if bytes == 0 { 0 } else { allocate(bytes)? };
        // SAFETY: the caller vouches for the memory.
        let allocation = unsafe { Allocation::new(device, site, start, Some(release), kept) };
        if (start == 0 && bytes != 0) || !start.is_multiple_of(align_of::<T>()) {
            return Err(misplaced::<T>(start, len));
        }
        // SAFETY: it has room for `len` elements.
        Ok(unsafe { Self::new(allocation, len) })
    }

    /// Waits for the work that uses the buffer, and gives up its device address. The caller must then free it.
    ///
    /// The memory lasts only while the device's primary context does, so keep a `Device`. An empty buffer gives 0.
    ///
    /// # Errors
    ///
    /// The buffer comes back if the wait fails, if a graph still holds it, or if it is a module's global variable,
    /// pooled or imported.
    #[track_caller]
    pub fn into_raw(mut self) -> Result<u64, Refused<Self>> {
        let disowned = match self.allocation.site {
            Site::Global => Err(Error::new(ErrorKind::InvalidValue, "a global variable belongs to its module")),
            Site::Granted => Err(Error::new(ErrorKind::InvalidValue, "pooled or imported memory cannot be given up")),
            _ => self.allocation.resource.disown(),
        };
        match disowned {
            Ok(()) => Ok(self.view().span().address() as u64),
            Err(error) => Err(Refused { error, value: self }),
        }
    }
}

impl<T: Pod> RegisteredBuffer<T> {
    /// Waits for the work that uses the buffer, unregisters it, and gives the vector back.
    ///
    /// # Errors
    ///
    /// The buffer comes back if the wait fails, if a graph still holds it, or if a capture is open.
    #[track_caller]
    pub fn into_vec(mut self) -> Result<Vec<T>, Refused<Self>> {
        match self.allocation.resource.reclaim() {
            Ok(kept) => Ok(*(kept as Box<dyn Any>).downcast().expect("a registered buffer keeps its vector")),
            Err(error) => Err(Refused { error, value: self }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_that_overflow_and_alignments_that_drivers_lack_are_refused() {
        #[repr(align(512))]
        struct Wide;
        assert_eq!(size::<u64>(3).unwrap(), 24);
        assert_eq!(size::<()>(usize::MAX).unwrap(), 0);
        for refused in [size::<u64>((1 << 61) + 1), size::<u8>(1 << 63), size::<Wide>(1)] {
            assert_eq!(refused.unwrap_err().kind(), ErrorKind::InvalidValue);
        }
    }
}
