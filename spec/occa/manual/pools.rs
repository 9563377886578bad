//! Reserving from pools.

use std::cell::Cell;

use gpubind_support::{Error, ErrorKind, Pod, Result, Use};

use super::allocation::{self, Layout};
use super::devices::Home;
use super::errors::invalid;
use super::{Buffer, Device, Element, MemoryPool, View};

#[derive(Debug)]
pub(crate) struct PoolState {
    home: Home,
    /// The bytes reserved since it last had no gaps, those that were given back included.
    handed_out: Cell<usize>,
}

impl From<&Device> for PoolState {
    fn from(device: &Device) -> Self {
        Self { home: device.into(), handed_out: Cell::new(0) }
    }
}

impl From<&MemoryPool> for Home {
    fn from(pool: &MemoryPool) -> Self {
        pool.1.home.clone()
    }
}

impl MemoryPool {
    /// The device that it is on.
    pub fn device(&self) -> &Device {
        &self.1.home.0
    }

    /// Reserves a buffer of `len` zeros.
    #[track_caller]
    pub fn zeros<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        self.reserve(Layout::typed::<T>()?, len)?.zeroed()
    }

    /// The same for a buffer that OCCA sees as bytes.
    #[track_caller]
    pub fn zeros_untyped<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        self.reserve(Layout::untyped::<T>()?, len)?.zeroed()
    }

    /// Reserves a buffer with a copy of `data`.
    #[track_caller]
    pub fn upload<T: Element>(&self, data: &[T]) -> Result<Buffer<T>> {
        self.reserve(Layout::typed::<T>()?, data.len())?.holding(data)
    }

    /// Resizes it to what its buffers take.
    #[track_caller]
    pub fn shrink_to_fit(&self) -> Result<()> {
        self.resize(self.reserved()?)
    }

    /// The caller initialises the buffer before anyone can read it.
    #[track_caller]
    fn reserve<T: Pod>(&self, layout: Layout, len: usize) -> Result<Buffer<T>> {
        let (reserved, alignment, handed_out) = (self.reserved()?, self.alignment()?, &self.1.handed_out);
        let bytes = allocation::bytes::<T>(len)?.next_multiple_of(alignment);
        size(self, reserved + bytes)?;
        // Where no gap fits, OCCA closes the gaps by resizing to the sum. If that is the size already, it skips the
        // resize, and puts the new buffer on top of a live one.
        if reserved == 0 {
            handed_out.set(0);
        } else if bytes > 0 && reserved != handed_out.get() && reserved + bytes == self.size()? {
            self.resize(reserved + bytes + alignment)?;
            handed_out.set(reserved);
        }
        handed_out.set(handed_out.get().saturating_add(bytes));
        // SAFETY: it is a call on a pool.
        let memory = unsafe { self.device().working(|| self.uninitialised(len * layout.entries, &layout.dtype)) }?;
        Ok(View::whole(memory, None, layout, len))
    }

    pub(crate) unsafe fn on_device<'a, R>(
        &self,
        uses: impl Iterator<Item = Use<'a>>,
        work: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        // SAFETY: the caller owes the same.
        unsafe { self.device().on_device(uses, work) }
    }
}

#[track_caller]
pub(crate) fn size(pool: &MemoryPool, bytes: usize) -> Result<((usize,), ())> {
    let rounded = allocation::bytes::<u8>(bytes)?.next_multiple_of(pool.alignment()?);
    // A pool takes no memory from outside, so the allocation can only be tried first. The compiler may assume that one
    // which is never used succeeds.
    std::hint::black_box(pool.device().host_block(rounded)?);
    pool.device().begin_move()?;
    Ok(((bytes,), ()))
}

/// Buffers that come to share a unit of alignment make OCCA undercount them, and a later resize overrun the pool.
#[track_caller]
pub(crate) fn alignment(pool: &MemoryPool, bytes: usize) -> Result<((usize,), ())> {
    if !bytes.is_power_of_two() || !(16..=1 << 30).contains(&bytes) {
        Err(invalid(format!("the alignment {bytes} is not a power of two from 16 bytes to 1 GiB")))
    } else if pool.reservations()? > 0 {
        Err(Error::new(ErrorKind::InvalidState, "the alignment cannot change while the pool has buffers"))
    } else {
        Ok(((bytes,), ()))
    }
}
