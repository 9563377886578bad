//! The memory that a device makes and takes over.

use bytemuck::Pod;

use super::convert::Piece;
use crate::memory::{self, Allocation, Heap, Kind, Source, size, with_room};
use crate::{
    Advice, Buffer, Device, Driver, Flaws, Managed, ManagedBuffer, Mapper, MemoryPool, MemoryStats, Object,
    PhysicalMemory, PinnedBuffer, PinnedFlags, Refused, RegisteredBuffer, Result, Stream, Use, View, VirtualBuffer,
};

impl Device {
    /// Allocates device memory as it comes.
    ///
    /// # Safety
    ///
    /// No element may be read before it is written.
    #[track_caller]
    pub unsafe fn uninit<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        // SAFETY: the caller owes the same.
        unsafe { Buffer::uninit(self, len) }
    }

    /// Allocates zeroed pinned memory.
    #[track_caller]
    pub fn pinned<T: Pod>(&self, len: usize, flags: PinnedFlags) -> Result<PinnedBuffer<T>> {
        crate::process::refuse_recording("`Device::pinned`, unlike `Stream::pinned`,")?;
        let bytes = size::<T>(len)?;
        let allocation = Allocation::piece(self, Source::Pinned(flags), bytes, None)?;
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
        let stream = self.stream(0)?;
        let buffer = stream.managed(len)?;
        stream.close().map(|()| buffer)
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
        let kind = Kind::Host(PinnedFlags::default());
        // SAFETY: the memory is registered, and holds `len` elements for as long as the resource keeps the vector.
        let mut buffer: RegisteredBuffer<T> =
            unsafe { Buffer::new(Allocation::new(self, kind, start, Some(<dyn Driver>::unregister), data), len) };
        buffer.allocation.resource.weigh(true, bytes);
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
        crate::process::refuse_recording("`Device::register`")?;
        let _current = self.enter()?;
        // SAFETY: the caller vouches for the range.
        if bytes == 0 { Ok(()) } else { with_room(self, || unsafe { self.driver().register(start, bytes) }) }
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
        let place = (advice != Advice::PreferHost).then(|| self.info());
        // SAFETY: the range is managed memory that the view holds.
        unsafe { self.driver().advise(span.address(), span.bytes, advice, place) }
    }

    /// Wraps device memory, and frees it in the end if it is `owned`.
    ///
    /// # Safety
    ///
    /// `address` must hold `len` initialised elements on this device, which nothing else touches or frees for as long
    /// as the buffer, or a graph that uses it, lives.
    #[track_caller]
    pub unsafe fn buffer_from_raw<T: Pod>(&self, address: u64, len: usize, owned: bool) -> Result<Buffer<T>> {
        // SAFETY: the caller owes the same.
        unsafe { Buffer::from_raw(self, address, len, owned) }
    }

    /// How much memory its ordinary buffers have.
    #[inline]
    pub fn memory_stats(&self) -> MemoryStats {
        Heap::of(self, Source::Device).stats()
    }

    /// Waits for the work on all that was dropped, and gives it back to the driver.
    #[inline]
    #[track_caller]
    pub fn trim_cache(&self) -> Result<()> {
        memory::trim(self)
    }

    /// Calls `allocate` with the device current. If memory has run out, it frees what it keeps, and calls that again.
    #[track_caller]
    pub fn with_room<R>(&self, allocate: impl FnMut() -> Result<R>) -> Result<R> {
        let _current = self.enter()?;
        with_room(self, allocate)
    }

    /// Keeps `pool` as the current one, once `select` has told the driver.
    #[track_caller]
    pub fn select_pool(&self, pool: &MemoryPool, select: impl FnOnce() -> Result<()>) -> Result<()> {
        pool.select(self, select)
    }

    /// The current pool, whose handle `ask` gives.
    #[track_caller]
    pub fn current_pool(&self, ask: impl FnOnce() -> Result<usize>) -> Result<MemoryPool> {
        MemoryPool::current(self, ask)
    }

    /// The physical memory that `retain` gives a handle of.
    ///
    /// # Safety
    ///
    /// It must be `bytes` of memory, which outlives its use if the driver only lends it.
    #[track_caller]
    pub unsafe fn retain(&self, bytes: usize, retain: impl FnOnce() -> Result<usize>) -> Result<PhysicalMemory> {
        let _current = self.enter()?;
        // SAFETY: the caller vouches for the handle.
        Ok(unsafe { PhysicalMemory::new(self, retain()?, bytes, !self.has(Flaws::RETAINING_ONLY_LENDS)) })
    }

    /// An empty buffer at the addresses that `reserve` gives for a size in bytes.
    ///
    /// # Safety
    ///
    /// `reserve` must reserve that many for this vendor, whose calls `mapper` has.
    #[track_caller]
    pub unsafe fn reserve<T: Pod>(
        &self,
        capacity: usize,
        mapper: (&'static Mapper, usize),
        reserve: impl FnOnce(usize) -> Result<usize>,
    ) -> Result<VirtualBuffer<T>> {
        // SAFETY: the caller owes the same.
        unsafe { VirtualBuffer::reserve(self, capacity, mapper, reserve) }
    }

    /// Lets work on this device use `buffer`, and all that it grows by.
    #[track_caller]
    pub fn enable_access<T: Pod>(&self, buffer: &mut VirtualBuffer<T>) -> Result<()> {
        buffer.grant(self)
    }

    /// Waits for the work on `buffer`, and takes out the memory that was mapped last.
    #[track_caller]
    pub fn unmap<T: Pod>(&self, buffer: &mut VirtualBuffer<T>) -> Result<Option<PhysicalMemory>> {
        buffer.unmap(self)
    }

    /// Answers a question about the memory of `uses` for a piece of an allocation, and has `ask` do so for any other.
    #[track_caller]
    pub fn about_piece<'a, R>(
        &self,
        answer: fn(&Piece<'a>) -> R,
        uses: impl Iterator<Item = Use<'a>>,
        ask: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        let _current = self.enter()?;
        Piece::among(uses).map_or_else(ask, |piece| Ok(answer(&piece)))
    }

    /// The addresses of the allocation in which the memory of `uses` starts. `ask` gives the driver's start and size.
    #[track_caller]
    pub fn range_of<'a>(
        &self,
        uses: impl Iterator<Item = Use<'a>>,
        ask: impl FnOnce() -> Result<(usize, usize)>,
    ) -> Result<std::ops::Range<u64>> {
        let (start, bytes) = self.about_piece(Piece::range, uses, ask)?;
        Ok(start as u64..start.saturating_add(bytes) as u64)
    }
}

impl Stream {
    /// Zeroed device memory from `allocate`, which is given a size in bytes.
    ///
    /// # Safety
    ///
    /// `allocate` must give new memory that `DriverCalls::free` ends.
    #[track_caller]
    pub unsafe fn zeros_by<T: Pod>(
        &self,
        len: usize,
        mut allocate: impl FnMut(usize) -> Result<usize>,
    ) -> Result<Buffer<T>> {
        let context = self.context();
        let allocate = |bytes| with_room(context, || allocate(bytes));
        // SAFETY: the caller vouches for the memory, and the buffer is zeroed.
        self.zero_new(unsafe { Buffer::obtain((context, Kind::Device), len, (<dyn Driver>::free, ()), allocate)? })
    }
}
