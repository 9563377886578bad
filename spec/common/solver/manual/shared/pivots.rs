//! The swaps of rows that belong to LU factors.

use gpubind_support::attached::{Operand, require};
use gpubind_support::{Buffer, Queue, Result, Stream, convert};

use super::dense::{Dense, Layout};

/// The swaps of rows that `Solver::getrf` has made, on the device. Nothing else can write them, and they are checked,
/// so none leaves its matrix.
#[derive(Debug)]
pub struct Pivots {
    /// Each is a row from 1, in so many `words` with the lowest first.
    indices: Buffer<i32>,
    words: usize,
    shape: [usize; 2],
}

impl Pivots {
    /// Pivots that swap nothing. In a recording they do so before the first replay too, unlike zeros.
    pub(crate) fn new(stream: &Stream, shape: [usize; 2], words: usize) -> Result<Self> {
        let len: i32 = convert::number(shape[0].min(shape[1]))?;
        let mut indices = convert::buffer::<i32>(len as usize * words)?;
        indices.iter_mut().step_by(words).zip(1..=len).for_each(|(index, row)| *index = row);
        Ok(Self { indices: stream.upload(&indices)?, words, shape })
    }

    /// # Safety
    ///
    /// They are dropped unless a factorisation has written them.
    pub(crate) unsafe fn unwritten(stream: &Stream, shape: [usize; 2], words: usize) -> Result<Self> {
        // SAFETY: the caller owes the same.
        Ok(Self { indices: unsafe { stream.uninit(shape[0].min(shape[1]) * words)? }, words, shape })
    }

    /// Has `factor` write new ones, which one copy then puts in their place. A graph that holds these may be replayed at any
    /// time, so it must never find them half made.
    ///
    /// # Safety
    ///
    /// If `factor` succeeds, it has queued the writing of a row to each.
    pub(crate) unsafe fn replace(
        &mut self,
        stream: &Stream,
        factor: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        // SAFETY: the caller owes the same.
        let mut new = unsafe { Self::unwritten(stream, self.shape, self.words)? };
        factor(&mut new)?;
        stream.copy(new.indices.view(), self.indices.view_mut())
    }

    fn layout(&self, a: &Layout) -> Result<Layout> {
        let ([rows, columns], shape) = (self.shape, [a.rows, a.columns]);
        require(self.shape == shape, || {
            format!("the pivots are for {rows} by {columns}, and `a` is {} by {}", shape[0], shape[1])
        })?;
        Ok(Layout { count: a.least(), ..Layout::of::<i32>("pivots", 1, self.words) })
    }

    /// Their memory, if they are for the shape of `a`.
    pub(crate) fn read(&self, a: &Layout) -> Result<Dense<'_>> {
        Ok(Dense::new(Operand::read(self.indices.view()), self.layout(a)?))
    }

    /// The same for a factorisation of `a`.
    pub(crate) fn write(&mut self, a: &Layout) -> Result<Dense<'_>> {
        let layout = self.layout(a)?;
        Ok(Dense::new(Operand::write(self.indices.view_mut()), layout))
    }

    pub(crate) fn download(&self, stream: &Stream) -> Result<Vec<usize>> {
        let indices = stream.download(self.indices.view())?;
        indices.into_iter().step_by(self.words).map(|row| convert::number(row - 1)).collect()
    }
}
