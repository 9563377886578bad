//! Many ranges of memory in one call.

use bytemuck::Pod;

use crate::base::invalid;
use crate::memory::{Kind, Span, check_lengths};
use crate::{Managed, Queue, Result, Stream, Use, View, ViewMut};

/// One copy of a batch: its source and its destination, of one length.
pub type BatchCopy<'a, T, A, B> = (View<'a, T, A>, ViewMut<'a, T, B>);

/// The ranges of a batch that are not empty, as the arrays that drivers take.
#[derive(Default)]
pub struct Ranges {
    /// Where each starts.
    pub starts: Vec<usize>,
    /// For copies, where each is read from.
    pub sources: Vec<usize>,
    /// The bytes of each.
    pub sizes: Vec<usize>,
}

/// A batch, and what it uses.
#[derive(Default)]
struct Batch<'a> {
    ranges: Ranges,
    uses: Vec<Use<'a>>,
}

impl<'a> Batch<'a> {
    #[inline]
    fn add(&mut self, span: Span<'a>, write: bool, source: Option<Span<'a>>) {
        if span.bytes > 0 {
            self.ranges.starts.push(span.copy_address());
            self.ranges.sources.extend(source.map(Span::copy_address));
            self.ranges.sizes.push(span.bytes);
            self.uses.extend([span.copied(write)].into_iter().chain(source.map(|source| source.copied(false))));
        }
    }

    /// # Safety
    ///
    /// `work` is work for [`Queue::enqueue`] that uses the ranges as they were added.
    #[track_caller]
    unsafe fn queue(mut self, stream: &Stream, work: impl FnOnce(usize, &mut Ranges) -> Result<()>) -> Result<()> {
        crate::process::refuse_recording("a batch of copies or of migrations")?;
        let work = |raw| if self.ranges.sizes.is_empty() { Ok(()) } else { work(raw, &mut self.ranges) };
        // SAFETY: the caller owes the same.
        unsafe { stream.enqueue(self.uses.iter().copied(), work) }
    }
}

impl Stream {
    /// Has `copy` queue copies in any order, given the stream and their ranges.
    ///
    /// # Safety
    ///
    /// `copy` is work for [`Queue::enqueue`] that queues only those.
    #[track_caller]
    pub unsafe fn copy_batch<T: Pod, A, B>(
        &self,
        copies: &mut [BatchCopy<'_, T, A, B>],
        copy: impl FnOnce(usize, &mut Ranges) -> Result<()>,
    ) -> Result<()> {
        let mut batch = Batch::default();
        for (source, destination) in copies {
            check_lengths(source.len(), destination.len())?;
            // Two buffers can be the same variable, so only of other memory do the borrows show that nothing overlaps.
            if destination.span().allocation.kind == Kind::Global {
                return Err(invalid("a batch cannot write a module's variable"));
            }
            batch.add(destination.span(), true, Some(source.span()));
        }
        // SAFETY: each destination is borrowed mutably, so no copy depends on another.
        unsafe { batch.queue(self, copy) }
    }

    /// Has `work` queue something for ranges of managed memory, given the stream and the ranges.
    ///
    /// # Safety
    ///
    /// `work` is work for [`Queue::enqueue`] that touches only those. To `write`, the caller must have that right.
    #[track_caller]
    pub unsafe fn managed_batch<'a, T: Pod>(
        &self,
        views: impl Iterator<Item = View<'a, T, Managed>>,
        write: bool,
        work: impl FnOnce(usize, &mut Ranges) -> Result<()>,
    ) -> Result<()> {
        let mut batch = Batch::default();
        views.for_each(|view| batch.add(view.span(), write, None));
        // SAFETY: the caller owes the same.
        unsafe { batch.queue(self, work) }
    }
}
