//! Reserved addresses, and the physical memory that is mapped there.

use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::sync::{Arc, Mutex};

use bytemuck::Pod;

use super::allocate::size;
use super::allocation::{Allocation, Backing, Site};
use super::{AsView, AsViewMut, Span, View, ViewMut, invalid};
use crate::device::{DeviceSet, resource_handle};
use crate::order::Held;
use crate::process::lock;
use crate::{
    Destructor, Device, ErrorKind, Flaws, Handle, OnDevice, Queue, RangeDestructor, Resource, Result, Stream, Use,
};

/// One vendor's calls on a range of addresses, which each takes as its start and size.
pub struct Mapper {
    /// Maps the physical memory with that handle.
    pub map: unsafe fn(usize, usize, usize) -> Result<()>,
    /// Lets the device with that number read and write.
    pub grant: unsafe fn(usize, usize, usize) -> Result<()>,
    /// Undoes one `map`.
    pub unmap: RangeDestructor,
    /// Ends the reservation.
    pub free: RangeDestructor,
}

/// Device memory without an address. It is not `Clone`, so that safe code can map it in one place only.
pub struct PhysicalMemory {
    resource: Resource,
    bytes: usize,
}

resource_handle!(PhysicalMemory);

impl PhysicalMemory {
    /// Takes over a handle.
    ///
    /// # Safety
    ///
    /// `raw` must be a handle of `bytes` of memory, which `release` ends.
    #[inline]
    pub unsafe fn from_raw(device: &Device, raw: usize, bytes: usize, release: Destructor) -> Self {
        // SAFETY: the caller vouches for the handle.
        Self { resource: unsafe { Resource::new(device, raw, Some(release), Mutex::<Vec<Held>>::default()) }, bytes }
    }

    /// Its size in bytes.
    #[inline]
    pub fn size(&self) -> usize {
        self.bytes
    }

    /// Keeps all that `uses` names until it is released, once `bind` has succeeded.
    ///
    /// # Safety
    ///
    /// What `bind` does may rely on no other memory.
    #[track_caller]
    pub unsafe fn keeping<'a>(
        &self,
        uses: impl Iterator<Item = Use<'a>>,
        bind: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let _current = self.device().enter()?;
        bind()?;
        if let Some(kept) = self.resource.kept::<Mutex<Vec<Held>>>() {
            lock(kept).extend(uses.map(Use::hold));
        }
        Ok(())
    }

    #[inline]
    fn alias(&self) -> Self {
        Self { resource: self.resource.clone(), bytes: self.bytes }
    }
}

/// A device array that grows in place, as physical memory is mapped behind its reserved addresses.
///
/// Work takes it, and is ordered on it, as on a [`Buffer`](crate::Buffer). Its address never changes, so graphs and
/// stored pointers stay right while it grows. `Device::reserve` makes it, `Stream::grow` and `Stream::map` lengthen
/// it, and `Device::unmap` shortens it.
pub struct VirtualBuffer<T> {
    range: Range,
    len: usize,
    capacity: usize,
    marker: PhantomData<T>,
}

/// The untyped part. In bytes, the elements end by `initialised`, that by `mapped`, and that by `reserved`.
struct Range {
    /// Its resource is what work uses and graphs hold, and keeps `pieces`.
    allocation: Allocation,
    /// In the order of their addresses, without gaps. Each keeps its memory and `reservation`.
    pieces: Arc<Mutex<Vec<Piece>>>,
    /// A mapping after the last piece that got no access, and could not be undone at once.
    stray: Option<Resource>,
    reservation: Resource,
    grants: Arc<DeviceSet>,
    mapper: &'static Mapper,
    granularity: usize,
    initialised: usize,
    mapped: usize,
    reserved: usize,
}

struct Piece {
    mapping: Resource,
    memory: PhysicalMemory,
}

impl Span<'_> {
    /// How many of its bytes lie in the mapping where it starts. `None` unless it is virtual, and its driver has `flaw`.
    #[inline]
    pub(crate) fn in_first_mapping(self, flaw: Flaws) -> Option<usize> {
        let Allocation { resource, site, .. } = self.allocation;
        if *site != Site::Granted || !resource.device().has(flaw) {
            return None;
        }
        let pieces = lock(resource.kept::<Backing>()?.owner.downcast_ref::<Arc<Mutex<Vec<Piece>>>>()?);
        let next = pieces.get(pieces.partition_point(|piece| piece.mapping.raw() <= self.address()));
        Some(next.map_or(self.bytes, |next| self.bytes.min(next.mapping.raw() - self.address())))
    }

    /// Whether it lies in several mappings, and its driver has `flaw`.
    #[inline]
    pub(crate) fn crosses_mappings(self, flaw: Flaws) -> bool {
        self.in_first_mapping(flaw).is_some_and(|bytes| bytes < self.bytes)
    }
}

/// Gives `call` the matching parts of spans of one size, each as long as a driver's call on one range may be.
#[inline]
pub(crate) fn in_ranges<'a, const N: usize>(
    mut spans: [Span<'a>; N],
    mut call: impl FnMut([Span<'a>; N]) -> Result<()>,
) -> Result<()> {
    while spans[0].bytes > 0 {
        let (left, mut bytes) = (spans[0].bytes, spans[0].bytes);
        for span in spans {
            bytes = bytes.min(span.in_first_mapping(Flaws::RANGES_END_AT_MAPPINGS).unwrap_or(left));
        }
        call(spans.map(|span| span.part(0, bytes)))?;
        spans = spans.map(|span| span.part(bytes, left - bytes));
    }
    Ok(())
}

impl Range {
    #[inline]
    fn device(&self) -> &Device {
        self.reservation.device()
    }

    /// Maps `memory` at the end, for every device that has access.
    #[inline]
    #[track_caller]
    fn push(&mut self, memory: PhysicalMemory) -> Result<()> {
        self.clear_tail()?;
        let (device, start, bytes) = (self.device(), self.reservation.raw() + self.mapped, memory.bytes);
        device.check_vendor(memory.device())?;
        let left = self.reserved - self.mapped;
        if bytes > left {
            return Err(invalid(format!("the memory has {bytes} bytes, but only {left} reserved ones are unmapped")));
        }
        let _current = device.enter()?;
        // SAFETY: the addresses are reserved and unmapped, and the mapping keeps them and the memory until it is undone.
        let mapping = unsafe {
            (self.mapper.map)(start, bytes, memory.raw())?;
            Resource::range(device, (start, bytes), self.mapper.unmap, (memory.alias(), self.reservation.clone()))
        };
        if let Err(error) = self.grant_tail(bytes) {
            self.stray = Some(mapping);
            // If this fails, as it does during a capture, the next `push` reports why.
            let _ = self.clear_tail();
            return Err(error);
        }
        lock(&self.pieces).push(Piece { mapping, memory });
        self.mapped += bytes;
        Ok(())
    }

    /// Gives every device that has access the `bytes` that were just mapped at the end.
    #[inline]
    #[track_caller]
    fn grant_tail(&self, bytes: usize) -> Result<()> {
        let (device, start) = (self.device(), self.reservation.raw() + self.mapped);
        for user in [device].into_iter().chain(&self.grants.members()) {
            let grant = |start, bytes| {
                // SAFETY: the range is whole mappings, and no device loses any access.
                unsafe { (self.mapper.grant)(start, bytes, user.raw()) }
            };
            match grant(start, bytes) {
                // HIP can refuse a right range that does not begin where the reservation does.
                Err(error) if error.kind() == ErrorKind::InvalidValue => {
                    grant(self.reservation.raw(), self.mapped + bytes)?;
                }
                outcome => outcome?,
            }
        }
        Ok(())
    }

    /// Undoes a stray mapping. HIP reports success for a second mapping of the same addresses, and makes none.
    #[inline]
    #[track_caller]
    fn clear_tail(&mut self) -> Result<()> {
        if let Some(stray) = &mut self.stray {
            stray.reclaim()?;
        }
        self.stray = None;
        Ok(())
    }

    /// Queues the zeroing of what is mapped and not initialised.
    #[inline]
    #[track_caller]
    fn initialise(&mut self, stream: &Stream) -> Result<()> {
        let bytes = self.mapped - self.initialised;
        stream.fill(ViewMut::<u8>::new(View::new(self.allocation.span(self.initialised, bytes), bytes)), 0)?;
        self.initialised = self.mapped;
        Ok(())
    }

    #[inline]
    #[track_caller]
    fn pop(&mut self, element: usize) -> Result<Option<PhysicalMemory>> {
        // The resource has nothing to release, so this only makes sure that no work uses it, now or from a graph.
        self.allocation.resource.disown()?;
        self.clear_tail()?;
        let mut pieces = lock(&self.pieces);
        let Some(last) = pieces.last_mut() else { return Ok(None) };
        last.mapping.reclaim()?;
        self.mapped -= last.memory.bytes;
        // An element that lay across the cut is zeroed whole if it comes back.
        self.initialised = self.initialised.min(self.mapped / element * element);
        Ok(pieces.pop().map(|piece| piece.memory))
    }

    #[inline]
    #[track_caller]
    fn close(self) -> Result<()> {
        self.allocation.resource.close()?;
        self.stray.map_or(Ok(()), Resource::close)?;
        if let Some(pieces) = Arc::into_inner(self.pieces) {
            for Piece { mapping, memory } in std::mem::take(&mut *lock(&pieces)) {
                mapping.close()?;
                memory.close()?;
            }
        }
        self.reservation.close()
    }
}

impl<T: Pod> VirtualBuffer<T> {
    /// The number of elements that work can use.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The length to which it can grow.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// The bytes of physical memory that are mapped.
    pub fn mapped_size(&self) -> usize {
        self.range.mapped
    }

    /// The address that a kernel sees; see [`View::device_ptr`].
    pub fn device_ptr(&self) -> u64 {
        self.range.reservation.raw() as u64
    }

    /// All of it, to read.
    #[inline]
    pub fn view(&self) -> View<'_, T> {
        View::new(self.range.allocation.span(0, self.len * size_of::<T>()), self.len)
    }

    /// All of it, to read and write.
    #[inline]
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut::new(self.view())
    }

    /// A range of elements, to read. A range that is out of bounds is an error.
    #[track_caller]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T>> {
        self.view().slice(range)
    }

    /// A range of elements, to read and write. A range that is out of bounds is an error.
    #[track_caller]
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>> {
        self.slice(range).map(ViewMut::new)
    }

    /// Drops it, and reports what a drop cannot; see [`Buffer::close`](crate::Buffer::close).
    #[track_caller]
    pub fn close(self) -> Result<()> {
        self.range.close()
    }

    fn take_in_all(&mut self) {
        self.len = self.capacity.min(self.range.initialised / size_of::<T>());
    }
}

impl Device {
    /// An empty buffer at the addresses that `reserve` gives for a size in bytes.
    ///
    /// # Safety
    ///
    /// `reserve` must reserve that many for this vendor, whose calls `mapper` has.
    #[track_caller]
    pub unsafe fn reserve<T: Pod>(
        &self,
        capacity: usize,
        (mapper, granularity): (&'static Mapper, usize),
        reserve: impl FnOnce(usize) -> Result<usize>,
    ) -> Result<VirtualBuffer<T>> {
        let Some(reserved) = size::<T>(capacity)?.checked_next_multiple_of(granularity).filter(|bytes| *bytes > 0)
        else {
            return Err(invalid("a reservation cannot be empty"));
        };
        let _current = self.enter()?;
        let (start, pieces, grants) = (reserve(reserved)?, Arc::default(), Arc::default());
        let backing = Backing { grants: Arc::clone(&grants), owner: Box::new(Arc::clone(&pieces)) };
        // SAFETY: the reservation is new. Views of the allocation never pass its mappings, which it keeps.
        let (reservation, allocation) = unsafe {
            (
                Resource::range(self, (start, reserved), mapper.free, ()),
                Allocation::new(self, Site::Granted, start, None, backing),
            )
        };
        let range = Range {
            allocation,
            pieces,
            stray: None,
            reservation,
            grants,
            mapper,
            granularity,
            initialised: 0,
            mapped: 0,
            reserved,
        };
        Ok(VirtualBuffer { range, len: 0, capacity, marker: PhantomData })
    }

    /// Lets work on this device use `buffer`, and all that it grows by.
    #[track_caller]
    pub fn enable_access<T>(&self, buffer: &mut VirtualBuffer<T>) -> Result<()> {
        let range = &buffer.range;
        self.check_vendor(range.device())?;
        let _current = range.device().enter()?;
        if self != range.device() {
            if range.mapped > 0 {
                // SAFETY: the range is whole mappings, and no device loses any access.
                unsafe { (range.mapper.grant)(range.reservation.raw(), range.mapped, self.raw())? };
            }
            range.grants.set(self, true);
        }
        Ok(())
    }

    /// Waits for the work on `buffer`, and takes out the memory that was mapped last.
    #[track_caller]
    pub fn unmap<T: Pod>(&self, buffer: &mut VirtualBuffer<T>) -> Result<Option<PhysicalMemory>> {
        buffer.range.reservation.reading().check(self)?;
        let memory = buffer.range.pop(size_of::<T>())?;
        buffer.len = buffer.len.min(buffer.range.mapped / size_of::<T>());
        Ok(memory)
    }
}

impl Stream {
    /// Lengthens `buffer` with zeros, in memory that `create` makes for a size in bytes.
    #[track_caller]
    pub fn grow<T: Pod>(
        &self,
        buffer: &mut VirtualBuffer<T>,
        len: usize,
        create: impl FnOnce(usize) -> Result<PhysicalMemory>,
    ) -> Result<()> {
        let range = &mut buffer.range;
        range.reservation.reading().check(self.device())?;
        if len > buffer.capacity {
            return Err(invalid(format!("{len} elements are more than the {} that are reserved", buffer.capacity)));
        }
        let missing = (len * size_of::<T>()).saturating_sub(range.mapped);
        if missing > 0 {
            range.push(create(missing.next_multiple_of(range.granularity).min(range.reserved - range.mapped))?)?;
        }
        range.initialise(self)?;
        // `create` is safe code, and could give less than it was asked for.
        buffer.len = buffer.len.max(len).min(range.initialised / size_of::<T>());
        Ok(())
    }

    /// Maps `memory` at the end of `buffer`, and zeroes it.
    #[track_caller]
    pub fn map<T: Pod>(&self, buffer: &mut VirtualBuffer<T>, memory: PhysicalMemory) -> Result<()> {
        buffer.range.reservation.reading().check(self.device())?;
        buffer.range.push(memory)?;
        buffer.range.initialise(self)?;
        buffer.take_in_all();
        Ok(())
    }

    /// Maps `memory` at the end of `buffer`, as it is.
    ///
    /// # Safety
    ///
    /// Its bytes must be initialised before they are read, and nothing may race over them through another address.
    #[track_caller]
    pub unsafe fn map_shared<T: Pod>(&self, buffer: &mut VirtualBuffer<T>, memory: &PhysicalMemory) -> Result<()> {
        let range = &mut buffer.range;
        range.reservation.reading().check(self.device())?;
        range.initialise(self)?;
        range.push(memory.alias())?;
        range.initialised = range.mapped;
        buffer.take_in_all();
        Ok(())
    }
}

impl<T: Pod> AsView<T> for VirtualBuffer<T> {
    type Kind = OnDevice;

    #[inline]
    fn as_view(&self) -> View<'_, T> {
        self.view()
    }
}

impl<T: Pod> AsViewMut<T> for VirtualBuffer<T> {
    #[inline]
    fn as_view_mut(&mut self) -> ViewMut<'_, T> {
        self.view_mut()
    }
}

impl<T: Pod> fmt::Debug for VirtualBuffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.view().describe("VirtualBuffer", f)
    }
}
