//! Memory with an element type and a length, and copies that are counted in elements.

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::{Bound, Deref, RangeBounds};
use std::rc::Rc;

use gpubind_support::{Pod, Result, convert};

use super::allocation::{HostBlock, Layout};
use super::devices::Home;
use super::errors::invalid;
use super::order::Allocation;
use super::properties::screened;
use super::{Device, Dtype, Json, Memory, sys};

/// Elements in a device's memory. `'a` is the borrow of the host's memory that [`Device::wrap`] was given.
///
/// A view and its slices share their elements, as `Cell`s do, and keep them alive. No reference to an element is ever
/// given out, so writing needs no `&mut`.
#[derive(Debug)]
pub struct View<'a, T> {
    memory: Rc<Memory>,
    /// The allocation that it is part of, and the index there of its first element.
    pub(crate) whole: Rc<Allocation>,
    start: usize,
    len: usize,
    layout: Layout,
    data: PhantomData<&'a mut [T]>,
}

/// A view that borrows nothing: memory that a device or a pool allocated, or a slice of that.
pub type Buffer<T> = View<'static, T>;

impl<T> Deref for View<'_, T> {
    type Target = Memory;

    fn deref(&self) -> &Memory {
        &self.memory
    }
}

impl From<&Memory> for Home {
    fn from(memory: &Memory) -> Self {
        memory.1.clone()
    }
}

impl Memory {
    /// The device that it is on.
    pub fn device(&self) -> &Device {
        &self.1.0
    }
}

impl<'a, T: Pod> View<'a, T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The dtype that OCCA sees.
    pub fn dtype(&self) -> &Dtype {
        &self.layout.dtype
    }

    /// A view of the elements in `range`.
    #[track_caller]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<View<'a, T>> {
        let bounds = (range.start_bound().cloned(), range.end_bound().cloned());
        let count = |bounds: (Bound<usize>, Bound<usize>)| vec![(); self.len].get(bounds).map(<[()]>::len);
        let Some((len, rest)) = count(bounds).zip(count((bounds.0, Bound::Unbounded))) else {
            return Err(invalid(format!("the range {bounds:?} is not inside {} elements", self.len)));
        };
        let (start, entries) = (self.start + (self.len - rest), self.layout.entries);
        let memory = if len == self.len {
            Rc::clone(&self.memory)
        } else if len == 0 {
            // A slice of no size between two buffers of a pool would upset its accounts.
            // SAFETY: `occaUndefined` is how OCCA stands for no memory, and freeing it does nothing.
            Rc::new(unsafe { Memory::from_parts(*sys::occaUndefined()?, None, Vec::new(), self.1.clone()) })
        } else {
            // SAFETY: the range is inside this view, and shorter.
            Rc::new(unsafe { self.whole.0.slice_entries(start * entries, len * entries) }?)
        };
        Ok(Self { memory, whole: Rc::clone(&self.whole), start, len, layout: self.layout.clone(), data: PhantomData })
    }

    /// Overwrites it with `data`, which has the same length.
    #[track_caller]
    pub fn upload(&self, data: &[T]) -> Result<()> {
        // SAFETY: the sizes are equal, and the copy ends before this returns.
        self.copying(data.len(), self, |queued| unsafe { self.write_all(queued, data.as_ptr().cast()) })
    }

    /// A copy of its elements.
    #[track_caller]
    pub fn download(&self) -> Result<Vec<T>> {
        let mut data = convert::buffer(self.len)?;
        self.download_into(&mut data)?;
        Ok(data)
    }

    /// Copies its elements into `data`, which has the same length.
    #[track_caller]
    pub fn download_into(&self, data: &mut [T]) -> Result<()> {
        // SAFETY: the sizes are equal, any bytes are a `T`, and the copy ends before this returns.
        self.copying(data.len(), self, |queued| unsafe { self.read_all(queued, data.as_mut_ptr().cast()) })
    }

    /// Overwrites it with `source`, which has the same length and device, and shares no element with it.
    #[track_caller]
    pub fn copy_from(&self, source: &View<'_, T>) -> Result<()> {
        self.device().owns("`source`", &source.1)?;
        if !self.has_elements_for(source.len)? {
            return Ok(());
        }
        if Rc::ptr_eq(&self.whole, &source.whole) && self.start.abs_diff(source.start) < self.len {
            return Err(invalid("the source and the destination overlap"));
        }
        // SAFETY: each condition was just checked.
        self.copying(source.len, source, |queued| unsafe { self.copy_all(queued, source) })
    }

    /// A new buffer on the same device, with a copy of its elements.
    #[track_caller]
    pub fn try_clone(&self) -> Result<Buffer<T>> {
        // Wrapped memory has properties that an allocation cannot have, and empty memory has none.
        let own = if self.is_empty() { None } else { Some(self.properties()?) };
        let properties = own.filter(|own| screened(own).is_ok()).map_or_else(Json::object, Ok)?;
        let clone = self.device().allocate(self.layout.clone(), self.len, &properties)?;
        clone.copy_from(self).map(|()| clone)
    }

    pub(crate) fn whole(memory: Memory, block: Option<HostBlock>, layout: Layout, len: usize) -> Self {
        let memory = Rc::new(memory);
        let whole = Rc::new(Allocation(ManuallyDrop::new(Rc::clone(&memory)), block));
        Self { whole, memory, start: 0, len, layout, data: PhantomData }
    }

    #[track_caller]
    pub(crate) fn holding(self, data: &[T]) -> Result<Self> {
        self.upload(data).map(|()| self)
    }

    /// OCCA has no fill, so zeros are uploaded, 4 MiB at a time.
    #[track_caller]
    pub(crate) fn zeroed(self) -> Result<Self> {
        let step = ((4 << 20) / size_of::<T>()).max(1);
        let zeros = convert::buffer(step.min(self.len))?;
        for start in (0..self.len).step_by(step) {
            let len = step.min(self.len - start);
            self.slice(start..start + len)?.upload(&zeros[..len])?;
        }
        Ok(self)
    }

    /// Runs a copy of `len` elements after the work on both views, and waits for it.
    ///
    /// It is given the properties that queue it on the current stream. Without them a GPU may go on copying after the
    /// call, on a stream that no other waits for. Memory with the property `host` is copied at once all the same.
    #[track_caller]
    fn copying(&self, len: usize, other: &View<'_, T>, copy: impl FnOnce(&Json) -> Result<()>) -> Result<()> {
        if !self.has_elements_for(len)? {
            return Ok(());
        }
        self.whole.wait()?;
        other.whole.wait()?;
        let queued = Json::parse("{async: true}")?;
        // SAFETY: it is a call on memory.
        unsafe { self.device().working(|| copy(&queued)) }.and(self.device().finish_current())
    }

    /// Whether a copy of `len` elements has anything to do. It must be of the whole view.
    #[track_caller]
    fn has_elements_for(&self, len: usize) -> Result<bool> {
        match len == self.len {
            true => Ok(len > 0),
            false => Err(invalid(format!("the view has {} elements, but the other side has {len}", self.len))),
        }
    }
}
