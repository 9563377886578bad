//! The handles of libraries that work on the core's streams and buffers, such as a BLAS.

use bytemuck::Pod;

use crate::memory::Span;
use crate::process::Shelf;
use crate::spatial::{Region, RegionMut};
use crate::{
    Buffer, Current, Destructor, Device, Error, ErrorKind, Handle, Queue, Resource, Result, Stream, View, ViewMut,
};

/// An `InvalidValue` error with the text that `message` makes, unless `holds`.
#[track_caller]
pub fn require(holds: bool, message: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::new(ErrorKind::InvalidValue, message())) }
}

/// The one of a family's `libraries` that serves the backend of `device`, and that device made current.
#[track_caller]
pub fn library_for<C: ?Sized>(libraries: &[(&str, &'static C)], device: &Device) -> Result<(&'static C, Current)> {
    let backend = device.driver().name();
    let Some(&(_, library)) = libraries.iter().find(|(name, _)| *name == backend) else {
        let message = format!("this program was built without the feature of this library for `{backend}`");
        return Err(Error::new(ErrorKind::Unsupported, message));
    };
    Ok((library, device.enter()?))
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

    /// The device that it belongs to.
    pub fn device(&self) -> &'a Device {
        self.span.addressed(self.written).resource.device()
    }

    /// Its size.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.span.bytes
    }

    /// Queues a copy of `height` rows of `width` bytes, which start `pitch` apart from the address `at`, to the start
    /// of `to` without gaps. They are not empty.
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
        let resource = unsafe { Resource::new(stream.device(), raw, Some(destroy), stream.clone()) };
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
        // SAFETY: the caller owes the same.
        unsafe { self.stream.enqueue(uses, |stream| work(self.calls, self.resource.raw(), stream)) }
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

/// Two elements of each [`Real`] type on a device, through which a library passes single values.
#[derive(Debug)]
pub struct Scratch {
    pairs: Shelf<Option<(Buffer<f32>, Buffer<f64>)>>,
    stream: Stream,
}

impl Scratch {
    /// Allocates them.
    #[inline]
    #[track_caller]
    pub fn new(stream: &Stream) -> Result<Self> {
        let scratch = Self { pairs: Shelf::default(), stream: stream.clone() };
        crate::convert::here(scratch.lend::<f32, _>(|_| Ok(()))).map(|()| scratch)
    }

    /// Lends two of one type. Threads that call at once each get their own.
    #[track_caller]
    pub fn lend<T: Real, R>(&self, work: impl FnOnce(&mut Buffer<T>) -> Result<R>) -> Result<R> {
        crate::process::check()?;
        work(T::pick(match &mut *self.pairs.take() {
            Some(both) => both,
            none => none.insert((self.stream.zeros(2)?, self.stream.zeros(2)?)),
        }))
    }
}

/// `f32` or `f64`.
pub trait Real: Pod + Into<f64> + sealed::Sealed {}

mod sealed {
    use crate::Buffer;

    pub trait Sealed: Sized {
        fn pick(both: &mut (Buffer<f32>, Buffer<f64>)) -> &mut Buffer<Self>;
    }

    impl Sealed for f32 {
        #[inline]
        fn pick(both: &mut (Buffer<f32>, Buffer<f64>)) -> &mut Buffer<Self> {
            &mut both.0
        }
    }

    impl Sealed for f64 {
        #[inline]
        fn pick(both: &mut (Buffer<f32>, Buffer<f64>)) -> &mut Buffer<Self> {
            &mut both.1
        }
    }
}

impl Real for f32 {}
impl Real for f64 {}

/// The number 1.
pub fn one<T: Real>() -> T {
    match Precision::of::<T>() {
        Precision::Single => bytemuck::pod_read_unaligned(&1f32.to_ne_bytes()),
        Precision::Double => bytemuck::pod_read_unaligned(&1f64.to_ne_bytes()),
    }
}

/// Which [`Real`] type a call is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// `f32`.
    Single,
    /// `f64`.
    Double,
}

impl Precision {
    /// That of `T`.
    pub fn of<T: Real>() -> Self {
        if size_of::<T>() == size_of::<f64>() { Self::Double } else { Self::Single }
    }
}
