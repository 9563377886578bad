//! Where buffers come from.

use std::alloc::{self, GlobalAlloc, System};
use std::cell::Cell;
use std::rc::Rc;

use gpubind_support::{Error, ErrorKind, Pod, Result};

use super::errors::invalid;
use super::{Buffer, Device, Dtype, Element, Json, View};

/// How OCCA counts a Rust type.
#[derive(Clone, Debug)]
pub(crate) struct Layout {
    pub(crate) dtype: Dtype,
    /// The entries of the dtype in one element.
    pub(crate) entries: usize,
}

impl Layout {
    #[track_caller]
    pub(crate) fn typed<T: Element>() -> Result<Self> {
        let (dtype, name) = (T::dtype()?, std::any::type_name::<T>());
        if dtype.size()? != size_of::<T>() {
            return Err(invalid(format!("`{name}` has {} bytes, but its dtype has {}", size_of::<T>(), dtype.size()?)));
        }
        if !dtype.is_registered()? {
            dtype.register()?;
        }
        Ok(Self { dtype, entries: 1 })
    }

    #[track_caller]
    pub(crate) fn untyped<T: Pod>() -> Result<Self> {
        Ok(Self { dtype: Dtype::builtin("byte")?, entries: size_of::<T>() })
    }
}

/// The size of `len` elements, such that OCCA's signed and unchecked sums cannot overflow.
#[track_caller]
pub(crate) fn bytes<T>(len: usize) -> Result<usize> {
    match len.checked_mul(size_of::<T>()).filter(|bytes| *bytes <= usize::MAX / 8) {
        _ if size_of::<T>() == 0 => Err(invalid("an element cannot have the size 0")),
        Some(bytes) => Ok(bytes),
        None => Err(Error::new(ErrorKind::OutOfMemory, format!("{len} elements are more than memory holds"))),
    }
}

/// Memory of a device in a CPU's mode. gpubind allocates it, since OCCA goes on with a wild pointer when that fails.
#[derive(Debug)]
pub(crate) struct HostBlock {
    start: *mut u8,
    layout: alloc::Layout,
    /// The bytes in all blocks of its device.
    total: Rc<Cell<usize>>,
}

impl Drop for HostBlock {
    fn drop(&mut self) {
        self.total.update(|total| total - self.layout.size());
        // SAFETY: it was allocated so.
        unsafe { System.dealloc(self.start, self.layout) }
    }
}

impl Device {
    /// The bytes that its buffers and pools hold.
    #[track_caller]
    pub fn allocated_memory(&self) -> Result<usize> {
        Ok(self.counted_memory()? + self.1.0.host_bytes.get())
    }

    /// A buffer of `len` zeros.
    #[track_caller]
    pub fn zeros<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        self.zeros_with(len, &Json::object()?)
    }

    /// The same with OCCA's memory properties, such as `{unified: true}` in a GPU's mode.
    #[track_caller]
    pub fn zeros_with<T: Element>(&self, len: usize, properties: &Json) -> Result<Buffer<T>> {
        self.allocate(Layout::typed::<T>()?, len, properties)?.zeroed()
    }

    /// A buffer of `len` zeros that OCCA sees as bytes, and so passes for any pointer parameter.
    #[track_caller]
    pub fn zeros_untyped<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        self.allocate(Layout::untyped::<T>()?, len, &Json::object()?)?.zeroed()
    }

    /// A buffer with a copy of `data`.
    #[track_caller]
    pub fn upload<T: Element>(&self, data: &[T]) -> Result<Buffer<T>> {
        self.allocate(Layout::typed::<T>()?, data.len(), &Json::object()?)?.holding(data)
    }

    /// The same for a buffer that OCCA sees as bytes.
    #[track_caller]
    pub fn upload_untyped<T: Pod>(&self, data: &[T]) -> Result<Buffer<T>> {
        self.allocate(Layout::untyped::<T>()?, data.len(), &Json::object()?)?.holding(data)
    }

    /// Lets kernels work on `data` itself. It is `Unsupported` where the device has its own memory.
    #[track_caller]
    pub fn wrap<'a, T: Element>(&self, data: &'a mut [T]) -> Result<View<'a, T>> {
        self.wrap_slice(Layout::typed::<T>()?, data)
    }

    /// The same for a view that OCCA sees as bytes.
    #[track_caller]
    pub fn wrap_untyped<'a, T: Pod>(&self, data: &'a mut [T]) -> Result<View<'a, T>> {
        self.wrap_slice(Layout::untyped::<T>()?, data)
    }

    /// A view of memory that something else allocated on this device, and will free.
    ///
    /// # Safety
    ///
    /// `pointer` is the mode's own handle or address of `len` initialised elements. They stay alive for `'a`, and
    /// nothing else touches them while this view or a slice of it is being used. A launch uses them until it is waited
    /// for, or the last of those is dropped.
    #[track_caller]
    pub unsafe fn wrap_raw<'a, T: Element>(&self, pointer: *mut T, len: usize) -> Result<View<'a, T>> {
        // SAFETY: the caller vouches for the memory.
        unsafe { self.wrap_as(Layout::typed::<T>()?, pointer, len) }
    }

    #[track_caller]
    fn wrap_slice<'a, T: Pod>(&self, layout: Layout, data: &'a mut [T]) -> Result<View<'a, T>> {
        if self.has_separate_memory_space()? {
            return Err(Error::new(ErrorKind::Unsupported, "the device cannot reach host memory; use `upload`"));
        }
        // SAFETY: the view borrows the data. Such a device ends all work before a call returns, so forgetting the view
        // leaves none behind.
        unsafe { self.wrap_as(layout, data.as_mut_ptr(), data.len()) }
    }

    #[track_caller]
    unsafe fn wrap_as<'a, T: Pod>(&self, layout: Layout, pointer: *mut T, len: usize) -> Result<View<'a, T>> {
        bytes::<T>(len)?;
        // SAFETY: the caller vouches for the memory.
        let memory =
            unsafe { self.wrap_entries(&Json::object()?, pointer.cast(), len * layout.entries, &layout.dtype) }?;
        Ok(View::whole(memory, None, layout, len))
    }

    /// The caller initialises the buffer before anyone can read it.
    #[track_caller]
    pub(crate) fn allocate<T: Pod>(&self, layout: Layout, len: usize, properties: &Json) -> Result<Buffer<T>> {
        let (block, entries) = (self.host_block(bytes::<T>(len)?)?, len * layout.entries);
        // SAFETY: these are calls on memory, and the buffer keeps the block.
        let memory = unsafe {
            match &block {
                Some(block) => self.wrap_entries(properties, block.start.cast(), entries, &layout.dtype),
                None => self.working(|| self.uninitialised(properties, entries, &layout.dtype)),
            }
        };
        Ok(View::whole(memory?, block, layout, len))
    }

    /// None where OCCA has no host memory to allocate.
    #[track_caller]
    pub(crate) fn host_block(&self, bytes: usize) -> Result<Option<HostBlock>> {
        if bytes == 0 || self.has_separate_memory_space()? {
            return Ok(None);
        }
        let wanted = std::env::var("OCCA_MEM_BYTE_ALIGN").ok().and_then(|it| it.trim().parse::<usize>().ok());
        let layout = alloc::Layout::from_size_align(bytes, wanted.filter(|it| it.is_power_of_two()).unwrap_or(64));
        // SAFETY: the size is not 0.
        match layout.map(|layout| (unsafe { System.alloc(layout) }, layout)) {
            Ok((start, layout)) if !start.is_null() => {
                let total = Rc::clone(&self.1.0.host_bytes);
                total.update(|total| total + bytes);
                Ok(Some(HostBlock { start, layout, total }))
            }
            _ => Err(Error::new(ErrorKind::OutOfMemory, format!("the host cannot allocate {bytes} bytes"))),
        }
    }
}
