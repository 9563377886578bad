//! One plan of the library's, and the checks of its sizes.

use gpubind_support::attached::{Attached, Operand, library_for, require};
use gpubind_support::{Handle, Result, Stream};

use super::calls::Calls;
use super::{Direction, Transform};

/// The libraries count in `int`.
const LIMIT: usize = i32::MAX as usize;

/// A complex number: its real part, then its imaginary part.
pub type Complex<T> = [T; 2];

#[derive(Debug)]
pub(crate) struct Plan {
    handle: Attached<dyn Calls>,
    transform: Transform,
    /// The elements of its input and of its output.
    pub lens: [usize; 2],
}

impl Plan {
    #[track_caller]
    pub(crate) fn new(
        libraries: &[(&str, &'static (dyn Calls + 'static))],
        stream: &Stream,
        (shape, batch): (&[usize], usize),
        transform: Transform,
    ) -> Result<Self> {
        require((1..=3).contains(&shape.len()), || format!("a shape has 1 to 3 sizes, not {}", shape.len()))?;
        let whole = shape.iter().fold(batch, |len, size| len.saturating_mul(*size));
        require((1..=LIMIT).contains(&whole), || {
            format!("a plan has 1 to {LIMIT} elements, which a batch of {batch} of {shape:?} has not")
        })?;
        let last = shape[shape.len() - 1];
        let half = whole / last * (last / 2 + 1);
        let lens = match transform {
            Transform::C2C | Transform::Z2Z => [whole, whole],
            Transform::R2C | Transform::D2Z => [whole, half],
            Transform::C2R | Transform::Z2D => [half, whole],
        };
        let (calls, _current) = library_for(libraries, stream.device())?;
        let (raw, destroy) =
            calls.create(&mut Vec::from_iter(shape.iter().map(|size| *size as i32)), transform, batch)?;
        // SAFETY: the plan is new, and was made on the stream's device.
        let handle = unsafe { Attached::new(calls, stream, raw, destroy) };
        // SAFETY: it touches no buffer, and the handle keeps the stream.
        unsafe { handle.enqueue(&[], |calls, raw, stream| calls.set_stream(raw, stream))? };
        Ok(Self { handle, transform, lens })
    }

    /// Queues the transform from the first of `operands` to the last.
    ///
    /// # Safety
    ///
    /// They may be written, and have the plan's types. Only a complex transform has a single one.
    #[track_caller]
    pub(crate) unsafe fn run(&self, operands: &[Operand<'_>], direction: Direction) -> Result<()> {
        let is_single = matches!(self.transform, Transform::C2C | Transform::R2C | Transform::C2R);
        let alignment = if is_single { size_of::<Complex<f32>>() } else { size_of::<Complex<f64>>() };
        let ends = [operands[0], operands[operands.len() - 1]];
        for ((name, end), len) in ["input", "output"].into_iter().zip(ends).zip(self.lens) {
            require(end.count() == len, || {
                format!("the {name} has {} elements, and the plan needs {len}", end.count())
            })?;
            require(end.address().is_multiple_of(alignment), || {
                format!("the {name} is not aligned to {alignment} bytes")
            })?;
        }
        let ends = ends.map(|end| end.address());
        // SAFETY: both ends have the plan's sizes, and the caller vouches for the rest.
        unsafe { self.handle.enqueue(operands, |calls, raw, _| calls.run(raw, self.transform, ends, direction)) }
    }

    #[track_caller]
    pub(crate) fn close(self) -> Result<()> {
        self.handle.close()
    }
}
