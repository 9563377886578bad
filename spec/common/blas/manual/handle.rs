//! The handle, and the routines.

use gpubind_support::attached::{Attached, Operand, Precision, Scratch, library_for, require};
use gpubind_support::{AsView, AsViewMut, Handle, Result, ViewMut};

use super::MEMBERS;
use super::backend::Stream;
use super::family::calls::{Call, Calls};
use super::family::operands::Product;

pub use gpubind_support::attached::Real;

pub use super::family::{Half, HalfProduct, Matrix, Strided, Vector, VectorMut};

/// Queues BLAS routines on one stream. Threads can share it.
///
/// Each call is ordered against other work on its buffers. Sizes that do not fit each other or their memory are an
/// `InvalidValue` error, and nothing is queued. Dropping it blocks until its work has ended.
#[derive(Debug)]
pub struct Blas {
    handle: Attached<dyn Calls>,
    scratch: Scratch,
    /// Whether the library can multiply matrices on this device.
    products: Result<()>,
}

impl Blas {
    /// Starts the library for `stream`. That is slow, so keep the result.
    #[track_caller]
    pub fn new(stream: &Stream) -> Result<Self> {
        let (calls, _current) = library_for(MEMBERS, stream.0.device())?;
        let (raw, destroy) = calls.create()?;
        // SAFETY: the handle is new, and was made on the stream's device.
        let handle = unsafe { Attached::new(calls, &stream.0, raw, destroy) };
        // SAFETY: it touches no buffer, and the handle keeps the stream.
        unsafe { handle.enqueue(&[], |calls, raw, stream| calls.set_stream(raw, stream))? };
        Ok(Self { handle, scratch: Scratch::new(&stream.0)?, products: calls.check_products(stream.0.device()) })
    }

    /// Queues `y += alpha * x`.
    #[track_caller]
    pub fn axpy<T: Real>(&self, alpha: T, mut x: impl Vector<T>, mut y: impl VectorMut<T>) -> Result<()> {
        let ((read, x), (written, y)) = (x.checked("x")?, y.checked("y")?);
        y.require_len("y", x.len)?;
        // SAFETY: both vectors lie in their memory, and have the one length that the call uses.
        unsafe { self.queue::<T>(&[read, written], Call::Axpy { alpha: alpha.into(), x, y }) }
    }

    /// Queues `x *= alpha`.
    #[track_caller]
    pub fn scal<T: Real>(&self, alpha: T, mut x: impl VectorMut<T>) -> Result<()> {
        let (written, x) = x.checked("x")?;
        // SAFETY: the vector lies in its memory.
        unsafe { self.queue::<T>(&[written], Call::Scal { alpha: alpha.into(), x }) }
    }

    /// The dot product. It blocks until that is known.
    #[track_caller]
    pub fn dot<T: Real>(&self, x: impl Vector<T>, y: impl Vector<T>) -> Result<T> {
        self.fetch(|result| self.dot_into(x, y, result))
    }

    /// Queues the writing of the dot product to a view of one element.
    #[track_caller]
    pub fn dot_into<T: Real>(
        &self,
        mut x: impl Vector<T>,
        mut y: impl Vector<T>,
        result: &mut impl AsViewMut<T>,
    ) -> Result<()> {
        let ((first, x), (second, y), result) = (x.checked("x")?, y.checked("y")?, scalar(result)?);
        y.require_len("y", x.len)?;
        // SAFETY: both vectors lie in their memory and have one length, and the result has room.
        unsafe { self.queue::<T>(&[first, second, result], Call::Dot { x, y, result: result.address() }) }
    }

    /// The Euclidean norm. It blocks until that is known.
    #[track_caller]
    pub fn nrm2<T: Real>(&self, x: impl Vector<T>) -> Result<T> {
        self.fetch(|result| self.nrm2_into(x, result))
    }

    /// Queues the writing of the Euclidean norm to a view of one element.
    #[track_caller]
    pub fn nrm2_into<T: Real>(&self, mut x: impl Vector<T>, result: &mut impl AsViewMut<T>) -> Result<()> {
        let ((read, x), result) = (x.checked("x")?, scalar(result)?);
        // SAFETY: the vector lies in its memory, and the result has room.
        unsafe { self.queue::<T>(&[read, result], Call::Nrm2 { x, result: result.address() }) }
    }

    /// Queues `y = alpha * a * x + beta * y`, for a single matrix. If that has no columns, `y` is only scaled, so a NaN
    /// in it may stay even when `beta` is 0.
    #[track_caller]
    pub fn gemv<T: Real>(
        &self,
        alpha: T,
        mut a: Matrix<&impl AsView<T>>,
        mut x: impl Vector<T>,
        beta: T,
        mut y: impl VectorMut<T>,
    ) -> Result<()> {
        let ((matrix, a), (read, x), (written, y)) = (a.checked("a")?, x.checked("x")?, y.checked("y")?);
        require(a.count == 1, || format!("`a` has {} matrices, and needs 1", a.count))?;
        x.require_len("x", a.shape().1)?;
        y.require_len("y", a.shape().0)?;
        let (alpha, beta) = (alpha.into(), beta.into());
        // Without columns, the libraries would leave `y` as it is.
        let call = if x.len == 0 { Call::Scal { alpha: beta, x: y } } else { Call::Gemv { alpha, a, x, beta, y } };
        // SAFETY: all three lie in their memory, and the vectors have the matrix's lengths.
        unsafe { self.queue::<T>(&[matrix, read, written], call) }
    }

    /// Queues `c = alpha * a * b + beta * c`.
    ///
    /// If `c` is [`batched`](Matrix::batched), `a` and `b` each have as many matrices, or one that serves for all.
    /// It is `Unsupported` on a GPU that the installed rocBLAS was not built for.
    #[track_caller]
    pub fn gemm<T: Real>(
        &self,
        alpha: T,
        mut a: Matrix<&impl AsView<T>>,
        mut b: Matrix<&impl AsView<T>>,
        beta: T,
        mut c: Matrix<&mut impl AsViewMut<T>>,
    ) -> Result<()> {
        let ((left, a), (right, b), (written, c)) = (a.checked("a")?, b.checked("b")?, c.checked("c")?);
        let Some(product) = Product::new(a, b, c)? else { return Ok(()) };
        gpubind_support::convert::here(self.products.clone())?;
        let call = Call::Gemm { alpha: alpha.into(), product, beta: beta.into() };
        // SAFETY: all three lie in their memory and fit each other.
        unsafe { self.queue::<T>(&[left, right, written], call) }
    }

    /// As [`gemm`](Self::gemm), for factors of `f16` or `bf16`. It computes in `f32`.
    #[track_caller]
    pub fn gemm_mixed<H: Half, T: HalfProduct<H>>(
        &self,
        alpha: f32,
        mut a: Matrix<&impl AsView<H>>,
        mut b: Matrix<&impl AsView<H>>,
        beta: f32,
        mut c: Matrix<&mut impl AsViewMut<T>>,
    ) -> Result<()> {
        let ((left, a), (right, b), (written, c)) = (a.checked("a")?, b.checked("b")?, c.checked("c")?);
        let Some(product) = Product::new(a, b, c)? else { return Ok(()) };
        gpubind_support::convert::here(self.products.clone())?;
        let call = Call::Mixed { alpha, product, beta, input: H::TYPE, output: T::TYPE };
        // SAFETY: all three lie in their memory and fit each other, and the call names their types.
        unsafe { self.queue::<f32>(&[left, right, written], call) }
    }

    /// Waits for its work and ends it, and reports the error that dropping it would ignore.
    #[track_caller]
    pub fn close(self) -> Result<()> {
        self.handle.close()
    }

    /// # Safety
    ///
    /// The call stays within `operands`, whose elements are `T` unless it names other types.
    #[track_caller]
    unsafe fn queue<T: Real>(&self, operands: &[Operand<'_>], call: Call) -> Result<()> {
        // SAFETY: the caller owes the same, and the handle is set to this stream.
        unsafe { self.handle.enqueue(operands, |calls, raw, _| calls.queue(raw, Precision::of::<T>(), call)) }
    }

    /// The value that `queue` has written to the device.
    #[track_caller]
    fn fetch<T: Real>(&self, queue: impl FnOnce(&mut ViewMut<'_, T>) -> Result<()>) -> Result<T> {
        gpubind_support::convert::here(self.scratch.lend(|pair| {
            let (mut result, mut value) = (pair.slice_mut(..1)?, [T::zeroed()]);
            queue(&mut result)?;
            self.handle.stream().download_into(result.view(), &mut value)?;
            Ok(value[0])
        }))
    }
}

#[track_caller]
fn scalar<T: Real>(result: &mut impl AsViewMut<T>) -> Result<Operand<'_>> {
    let result = Operand::write(result.as_view_mut());
    require(result.count() == 1, || format!("`result` has {} elements, and needs 1", result.count())).map(|()| result)
}
