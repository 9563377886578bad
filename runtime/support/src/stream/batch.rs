//! Many ranges of memory in one call.

use bytemuck::Pod;

use crate::base::invalid;
use crate::memory::{Kind, Span, check_lengths};
use crate::{Flaws, Managed, Object, Queue, Result, Stream, Use, View, ViewMut};

/// One copy of a batch: its source and its destination, of one length.
pub type BatchCopy<'a, T, A, B> = (View<'a, T, A>, ViewMut<'a, T, B>);

/// The ranges of a batch that are not empty, as the arrays that drivers take.
#[derive(Default)]
struct Ranges {
    /// Where each starts.
    starts: Vec<usize>,
    /// For copies, where each is read from.
    sources: Vec<usize>,
    /// The bytes of each.
    sizes: Vec<usize>,
}

impl Ranges {
    /// The addresses of the sources, the starts and the sizes, and how many ranges there are.
    #[inline]
    fn lists(&mut self) -> [usize; 4] {
        let count = self.sizes.len();
        let [sources, starts, sizes] =
            [&mut self.sources, &mut self.starts, &mut self.sizes].map(|list| list.as_mut_ptr().expose_provenance());
        [sources, starts, sizes, count]
    }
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
    unsafe fn queue(mut self, stream: &Stream, work: impl FnOnce(usize, [usize; 4]) -> Result<()>) -> Result<()> {
        crate::process::refuse_recording("a batch of copies or of migrations")?;
        let work = |raw| if self.ranges.sizes.is_empty() { Ok(()) } else { work(raw, self.ranges.lists()) };
        // SAFETY: the caller owes the same.
        unsafe { stream.enqueue(self.uses.iter().copied(), work) }
    }
}

impl Stream {
    /// Has `copy` queue copies in any order, given the stream, the sources, the destinations, the sizes and their count.
    ///
    /// # Safety
    ///
    /// `copy` is work for [`Queue::enqueue`] that queues only those.
    #[track_caller]
    pub unsafe fn copy_batch<T: Pod, A, B>(
        &self,
        copies: &mut [BatchCopy<'_, T, A, B>],
        copy: impl FnOnce(usize, usize, usize, usize, usize) -> Result<()>,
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
        unsafe {
            batch.queue(self, |stream, [sources, starts, sizes, count]| copy(stream, sources, starts, sizes, count))
        }
    }

    /// Has `work` queue something that reads ranges of managed memory, given the stream, the starts, the sizes and their count.
    ///
    /// # Safety
    ///
    /// `work` is work for [`Queue::enqueue`] that only reads those.
    #[track_caller]
    pub unsafe fn read_ranges<T: Pod>(
        &self,
        ranges: &[View<'_, T, Managed>],
        work: impl FnOnce(usize, usize, usize, usize) -> Result<()>,
    ) -> Result<()> {
        let mut batch = Batch::default();
        ranges.iter().for_each(|view| batch.add(view.span(), false, None));
        // SAFETY: the caller owes the same.
        unsafe { batch.queue(self, |stream, [_, starts, sizes, count]| work(stream, starts, sizes, count)) }
    }

    /// The same for work that forgets what they hold. It gets only whole blocks, where the driver would take their neighbours.
    ///
    /// # Safety
    ///
    /// `work` is work for [`Queue::enqueue`] that touches only those.
    #[track_caller]
    pub unsafe fn discard_ranges<T: Pod>(
        &self,
        ranges: &mut [ViewMut<'_, T, Managed>],
        work: impl FnOnce(usize, usize, usize, usize) -> Result<()>,
    ) -> Result<()> {
        let mut batch = Batch::default();
        ranges.iter().for_each(|view| batch.add(view.span(), true, None));
        if self.context().has(Flaws::DISCARDS_TAKE_WHOLE_PAGES) {
            let Ranges { starts, sizes, .. } = &mut batch.ranges;
            (*starts, *sizes) =
                starts.iter().zip(&*sizes).filter_map(|(start, size)| whole_pages(*start, *size)).unzip();
        }
        // SAFETY: the ranges are borrowed mutably, and the caller vouches for the work.
        unsafe { batch.queue(self, |stream, [_, starts, sizes, count]| work(stream, starts, sizes, count)) }
    }
}

/// The start and size of the whole pages within a range, if there are any.
#[inline]
fn whole_pages(start: usize, size: usize) -> Option<(usize, usize)> {
    /// A multiple of every host's page size.
    const PAGE: usize = 64 << 10;
    let (first, end) = (start.checked_next_multiple_of(PAGE)?, (start + size) / PAGE * PAGE);
    (first < end).then(|| (first, end - first))
}
