//! The memory that a library's call is given.

use bytemuck::Pod;

use crate::memory::Span;
use crate::shaped::{Region, RegionMut};
use crate::{Buffer, Context, Object, Result, Stream, View, ViewMut};

/// Memory that a library's call reads or writes.
#[derive(Clone, Copy)]
pub struct Operand<'a> {
    pub(super) span: Span<'a>,
    pub(super) len: usize,
    pub(super) written: bool,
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
