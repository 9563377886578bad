//! A seeded generator, and its distributions.

use gpubind_support::attached::{Attached, Operand, Precision, Scratch, create, library_for, require};
use gpubind_support::split::{cuts, most};
use gpubind_support::{AsViewMut, Handle, Queue, Result, ViewMut, convert};

use super::backend::Stream;
use super::family::calls::{Calls, Distribution};
use super::{Algorithm, MEMBERS};

pub use gpubind_support::attached::Real;

/// Queues the filling of buffers with random numbers on one stream. Threads can share it.
///
/// The same seed and the same calls give the same numbers with one library on one kind of device. The two vendors'
/// numbers differ.
#[derive(Debug)]
pub struct Generator {
    handle: Attached<dyn Calls>,
    scratch: Scratch,
}

impl Generator {
    /// A generator for `stream`.
    #[track_caller]
    pub fn new(stream: &Stream, algorithm: Algorithm, seed: u64) -> Result<Self> {
        let (calls, _current) = library_for(MEMBERS, stream.0.device())?;
        let made = create(stream.0.device(), || calls.create(algorithm))?;
        // SAFETY: the handle is new, and is only ever used on the stream's device.
        let mut handle =
            unsafe { Attached::new(calls, &stream.0, made, Err("a `Generator`'s call, whose numbers would repeat,")) };
        // SAFETY: it touches no buffer, and the handle keeps the stream.
        unsafe { handle.start(0, |calls, raw, stream| calls.start(raw, stream, seed))? };
        Ok(Self { handle, scratch: Scratch::new(&stream.0)? })
    }

    /// Queues a fill with numbers that are uniform above 0 and up to 1.
    #[track_caller]
    pub fn uniform<T: Real>(&self, output: &mut impl AsViewMut<T>) -> Result<()> {
        self.fill(output.as_view_mut(), Distribution::Uniform)
    }

    /// Queues a fill with normally distributed numbers. Both parameters must be finite, and `deviation` not negative.
    #[track_caller]
    pub fn normal<T: Real>(&self, output: &mut impl AsViewMut<T>, mean: T, deviation: T) -> Result<()> {
        let (mean, deviation) = parameters(mean, deviation)?;
        self.fill_in_pairs(output.as_view_mut(), Distribution::Normal { mean, deviation })
    }

    /// Queues a fill with numbers whose logarithms are as from [`normal`](Self::normal).
    #[track_caller]
    pub fn log_normal<T: Real>(&self, output: &mut impl AsViewMut<T>, mean: T, deviation: T) -> Result<()> {
        let (mean, deviation) = parameters(mean, deviation)?;
        self.fill_in_pairs(output.as_view_mut(), Distribution::LogNormal { mean, deviation })
    }

    /// Lets `work` call the library with the raw generator and the raw stream, as addresses. It is ordered as by
    /// `Stream::enqueue_raw`.
    ///
    /// # Safety
    ///
    /// As for that. `work` must leave the handle's settings as they were, and must not keep it.
    #[track_caller]
    pub unsafe fn enqueue_raw<R>(
        &self,
        uses: impl gpubind_support::KernelArgs,
        work: impl FnOnce(usize, usize) -> R,
    ) -> Result<R> {
        // SAFETY: the caller owes the same.
        unsafe { self.handle.enqueue_raw(uses, work) }
    }

    /// Waits for its work and ends it, and reports the error that dropping it would ignore.
    #[track_caller]
    pub fn close(self) -> Result<()> {
        self.handle.close()
    }

    /// The libraries make these numbers in pairs. So an element before or after the aligned pairs is made elsewhere.
    #[track_caller]
    fn fill_in_pairs<T: Real, K>(&self, output: ViewMut<'_, T, K>, from: Distribution) -> Result<()> {
        let address = output.device_ptr().unwrap_or_default() as usize;
        let before = usize::from(!address.is_multiple_of(size_of::<[T; 2]>())).min(output.len());
        let paired = (output.len() - before) / 2 * 2;
        let (head, rest) = output.into_split_at(before)?;
        let (pairs, tail) = rest.into_split_at(paired)?;
        self.fill(pairs, from)?;
        for single in [head, tail].into_iter().filter(|single| !single.is_empty()) {
            convert::here(self.scratch.lend(|pair| {
                self.fill(pair.view_mut(), from)?;
                self.handle.stream().copy(pair.slice(..1)?, single)
            }))?;
        }
        Ok(())
    }

    #[track_caller]
    fn fill<T: Real, K>(&self, output: ViewMut<'_, T, K>, from: Distribution) -> Result<()> {
        let output = Operand::write(output);
        // SAFETY: the calls write exactly the elements of the view, on the handle's stream.
        unsafe {
            self.handle.enqueue_each(&[output], cuts(output.count(), most()), |calls, raw, &(start, len)| {
                calls.fill(raw, Precision::of::<T>(), output.address() + start * size_of::<T>(), len, from)
            })
        }
    }
}

#[track_caller]
fn parameters<T: Real>(mean: T, deviation: T) -> Result<(f64, f64)> {
    let (mean, deviation): (f64, f64) = (mean.into(), deviation.into());
    let valid = mean.is_finite() && deviation.is_finite() && deviation >= 0.0;
    require(valid, || format!("no distribution has the mean {mean} and the deviation {deviation}"))?;
    Ok((mean, deviation))
}
