//! The handles of libraries that work on the core's streams and buffers, such as a BLAS.

use bytemuck::Pod;

pub use super::scratch::{Precision, Real, Scratch, one};
use crate::memory::{Span, keep_headroom, with_room};
use crate::shaped::{Region, RegionMut};
use crate::{
    Buffer, Context, Current, Destructor, Error, ErrorKind, Object, Queue, Resource, Result, Stream, View, ViewMut,
};

/// An `InvalidValue` error with the text that `message` makes, unless `holds`.
#[track_caller]
pub fn require(holds: bool, message: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::new(ErrorKind::InvalidValue, message())) }
}

/// The one of a family's `libraries` that serves the backend of `device`, and that device made current.
#[track_caller]
pub fn library_for<C: ?Sized>(libraries: &[(&str, &'static C)], context: &Context) -> Result<(&'static C, Current)> {
    let backend = context.driver().name();
    let Some(&(_, library)) = libraries.iter().find(|(name, _)| *name == backend) else {
        let message = format!("this program was built without the feature of this library for `{backend}`");
        return Err(Error::new(ErrorKind::Unsupported, message));
    };
    keep_headroom(context);
    Ok((library, context.enter()?))
}

/// Makes a library's handle or plan, and again after freeing the cache if that fails. Libraries blame a lack of memory on
/// anything.
#[track_caller]
pub fn create<R>(context: &Context, mut create: impl FnMut() -> Result<R>) -> Result<R> {
    let blameless = [ErrorKind::InvalidValue, ErrorKind::Unsupported, ErrorKind::LibraryNotFound];
    match with_room(context, &mut create) {
        Err(error) if !blameless.contains(&error.kind()) && crate::memory::is_crowded(context) => {
            crate::memory::trim(context).and_then(|()| create())
        }
        outcome => outcome,
    }
}

/// Memory that a library's call reads or writes.
#[derive(Clone, Copy)]
pub struct Operand<'a> {
    span: Span<'a>,
    len: usize,
    written: bool,
}

impl<'a> Operand<'a> {
    /// Memory that is only read.
    pub fn read<T: Pod, K>(view: View<'a, T, K>) -> Self {
        Self { span: view.span(), len: view.len(), written: false }
    }

    /// Memory that may be read and written.
    pub fn write<T: Pod, K>(view: ViewMut<'a, T, K>) -> Self {
        Self { span: view.span(), len: view.len(), written: true }
    }

    /// The address that a kernel sees.
    #[inline]
    pub fn address(&self) -> usize {
        self.span.address()
    }

    /// Its size.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.span.bytes
    }

    /// Queues a copy of `height` rows of `width` bytes, which start `pitch` apart from the address `at`, to the start
    /// of `to` without gaps. They are not empty.
    #[inline]
    #[track_caller]
    pub fn gather(
        &self,
        stream: &Stream,
        at: usize,
        [width, height]: [usize; 2],
        pitch: usize,
        to: &mut Buffer<u8>,
    ) -> Result<()> {
        let from = Region::rows(self.span, at.wrapping_sub(self.address()), [width, height], pitch)?;
        stream.copy_region(from, RegionMut::new(&mut to.slice_mut(..width * height)?, [width, height])?)
    }

    /// The number of elements.
    #[inline]
    pub fn count(&self) -> usize {
        self.len
    }
}

impl Object for Operand<'_> {
    #[inline]
    fn raw(&self) -> usize {
        self.address()
    }

    #[inline]
    fn context(&self) -> &Context {
        self.span.allocation.resource.context()
    }
}

/// A library's handle, which queues all its work on one stream. `C` stands for the library's calls.
///
/// The stream's lock makes the calls take turns, and its order keeps them from racing over the handle's workspace.
/// The handle is destroyed once its work has ended, and keeps the stream until then.
pub struct Attached<C: ?Sized + 'static> {
    calls: &'static C,
    resource: Resource,
    stream: Stream,
}

impl<C: ?Sized> Attached<C> {
    /// Takes over `raw`.
    ///
    /// # Safety
    ///
    /// `raw` is a live handle of the library behind `calls`, on the stream's device, that any thread may use and that
    /// `destroy` ends.
    pub unsafe fn new(calls: &'static C, stream: &Stream, raw: usize, destroy: Destructor) -> Self {
        // SAFETY: the caller vouches for the handle.
        let resource = unsafe { Resource::new(stream.context(), raw, Some(destroy), stream.clone()) };
        Self { calls, resource, stream: stream.clone() }
    }

    /// Its stream.
    pub fn stream(&self) -> &Stream {
        &self.stream
    }

    /// Calls `work` with the raw handle and the raw stream, and orders what that queues by `operands`.
    ///
    /// # Safety
    ///
    /// As for [`Queue::enqueue`], where the uses are the operands and the handle's own memory.
    #[track_caller]
    pub unsafe fn enqueue(
        &self,
        operands: &[Operand<'_>],
        work: impl FnOnce(&C, usize, usize) -> Result<()>,
    ) -> Result<()> {
        // Borrows rule this out, except between two handles of one global variable.
        let clashes = |a: &Operand<'_>, b: &Operand<'_>| (a.written || b.written) && a.span.aliases(b.span);
        let overlap = operands.iter().enumerate().any(|(at, a)| operands[..at].iter().any(|b| clashes(a, b)));
        require(!overlap, || "memory that is written overlaps another argument".to_owned())?;
        let uses = operands.iter().map(|it| it.span.addressed(it.written)).chain([self.resource.writing()]);
        keep_headroom(self.stream.context());
        // SAFETY: the caller owes the same.
        unsafe { self.stream.enqueue(uses, |stream| work(self.calls, self.resource.raw(), stream)) }
    }

    /// The same for one call of the library with each of `items`. One for which memory has run out is made again.
    ///
    /// # Safety
    ///
    /// As for [`enqueue`](Self::enqueue).
    #[track_caller]
    pub unsafe fn enqueue_each<I>(
        &self,
        operands: &[Operand<'_>],
        items: impl IntoIterator<Item = I>,
        call: impl Fn(&C, usize, &I) -> Result<()>,
    ) -> Result<()> {
        let mut items = items.into_iter().peekable();
        let mut rest = |calls: &C, raw, _| {
            while let Some(item) = items.peek() {
                call(calls, raw, item)?;
                items.next();
            }
            Ok(())
        };
        // SAFETY: the caller owes the same.
        with_room(self.stream.context(), || unsafe { self.enqueue(operands, &mut rest) })
    }

    /// Queues the zeroing of every `stride`-th element of an operand that is written. `stride` is not 0.
    #[track_caller]
    pub fn zero(&self, operand: Operand<'_>, stride: usize) -> Result<()> {
        require(operand.written, || "the memory is only lent for reading".to_owned())?;
        let Some(element) = operand.span.bytes.checked_div(operand.len) else { return Ok(()) };
        // SAFETY: the operand borrows the memory mutably.
        unsafe { self.stream.zero_every(operand.span, element, stride) }
    }

    /// Waits for its work and destroys it, and reports the error that dropping it would ignore.
    #[track_caller]
    pub fn close(self) -> Result<()> {
        self.resource.close()
    }
}

impl<C: ?Sized> std::fmt::Debug for Attached<C> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.resource.fmt(f)
    }
}
