//! The handle, and the routines.

use gpubind_support::attached::{Attached, Bind, Operand, Precision, Scratch, create, library_for, one, require};
use gpubind_support::{AsView, AsViewMut, Handle, Result, ViewMut};

use super::MEMBERS;
use super::backend::Stream;
use super::family::calls::{Call, Calls};
use super::family::copies::{Packed, repeat};
use super::family::operands::{Elements, Lend, Product, Stored};
use super::family::tiles::{pairs, strips};

pub use gpubind_support::attached::Real;

pub use super::family::{Half, HalfProduct, Matrix, Strided, Vector, VectorMut};

/// Queues BLAS routines on one stream. Threads can share it.
///
/// Each call is ordered against other work on its buffers. Sizes that do not fit each other or their memory are an
/// `InvalidValue` error, and nothing is queued. Any size that fits will do.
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
        let (made, workspace) = (create(stream.0.device(), || calls.create())?, calls.workspace_bytes());
        // SAFETY: the core gives a live handle, and keeps the stream and the workspace.
        let bind: Bind<dyn Calls> = |calls, raw, stream, workspace| unsafe { calls.bind(raw, stream, workspace) };
        // Such a library frees its own workspace when it needs a larger one, though a graph still uses it.
        let bind = if workspace > 0 { Ok(bind) } else { Err("a call of a BLAS release that takes no workspace") };
        // SAFETY: the handle is new, and was made on the stream's device.
        let mut handle = unsafe { Attached::new(calls, &stream.0, made, bind) };
        // SAFETY: it touches no buffer, and the handle keeps the stream.
        unsafe { handle.start(workspace, |calls, raw, stream| calls.start(raw, stream))? };
        Ok(Self { handle, scratch: Scratch::new(&stream.0)?, products: calls.check_products(stream.0.device()) })
    }

    /// Queues `y += alpha * x`. If `alpha` is 0, `x` is not read.
    #[track_caller]
    pub fn axpy<T: Real>(&self, alpha: T, mut x: impl Vector<T>, mut y: impl VectorMut<T>) -> Result<()> {
        let ((read, x), (written, y)) = (x.checked("x")?, y.checked("y")?);
        y.require_len("y", x.len)?;
        let alpha = alpha.into();
        let calls = pairs(x, y).filter(|_| alpha != 0.0).map(|(x, y)| Call::Axpy { alpha, x, y });
        // SAFETY: both vectors lie in their memory, and have the one length that the calls use.
        unsafe { self.queue::<T>(&[read, written], calls) }
    }

    /// Queues `x *= alpha`. That leaves a NaN even if `alpha` is 0; [`Stream::fill`] clears one.
    #[track_caller]
    pub fn scal<T: Real>(&self, alpha: T, mut x: impl VectorMut<T>) -> Result<()> {
        let (written, x) = x.checked("x")?;
        // SAFETY: the vector lies in its memory.
        unsafe { self.queue::<T>(&[written], scaling(alpha.into(), x)) }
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
        let parts = pairs(x, y);
        // SAFETY: both vectors lie in their memory and have one length, and each result has room.
        unsafe {
            match parts.clone().count() {
                0 => self.handle.zero(result, 1),
                1 => self.queue::<T>(&[first, second, result], at_each(parts, result, dot)),
                count => {
                    let (mut sums, ones) = (self.handle.stream().zeros::<T>(count)?, vec![one::<T>(); count]);
                    let each = Operand::write(sums.view_mut());
                    self.queue::<T>(&[first, second, each], at_each(parts, each, dot))?;
                    let (mut sums, ones) = (&sums, self.handle.stream().upload(&ones)?);
                    let mut ones = &ones;
                    let ((first, x), (second, y)) = (sums.checked("x")?, ones.checked("y")?);
                    self.queue::<T>(&[first, second, result], [dot(x, y, result.address())])
                }
            }
        }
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
        let (parts, norm) = (pairs(x, x), |x, _, result| Call::Nrm2 { x, result });
        // SAFETY: the vector lies in its memory, and each result has room.
        unsafe {
            match parts.clone().count() {
                0 => self.handle.zero(result, 1),
                1 => self.queue::<T>(&[read, result], at_each(parts, result, norm)),
                count => {
                    let mut norms = self.handle.stream().zeros::<T>(count)?;
                    let each = Operand::write(norms.view_mut());
                    self.queue::<T>(&[read, each], at_each(parts, each, norm))?;
                    let mut norms = &norms;
                    let (read, x) = norms.checked("x")?;
                    self.queue::<T>(&[read, result], [norm(x, x, result.address())])
                }
            }
        }
    }

    /// Queues `y = alpha * a * x + beta * y`, for a single matrix.
    ///
    /// If `beta` is 0, `y` is not read, and if `alpha` is 0, `a` and `x` are not. So a NaN there has no effect.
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
        let call = |(a, x, y, first)| Call::Gemv { alpha, a, x, beta: if first { beta } else { 1.0 }, y };
        // SAFETY: all three lie in their memory, and the vectors have the matrix's lengths.
        unsafe {
            // Without columns, the libraries would leave `y` as it is.
            match (x.len == 0 || alpha == 0.0, beta == 0.0) {
                (true, true) => self.handle.zero(written, y.stride),
                (true, false) => self.queue::<T>(&[written], scaling(beta, y)),
                (false, _) => self.queue::<T>(&[matrix, read, written], strips(a, x, y).map(call)),
            }
        }
    }

    /// Queues `c = alpha * a * b + beta * c`. If `beta` is 0, `c` is not read, and if `alpha` is 0, `a` and `b` are not.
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
        let sides = [a.checked("a")?, b.checked("b")?, c.checked("c")?];
        let (alpha, beta) = (alpha.into(), beta.into());
        let call = |product, first| Call::Gemm { alpha, product, beta: if first { beta } else { 1.0 } };
        // SAFETY: all three lie in their memory.
        unsafe { self.multiply::<T>(sides, alpha == 0.0, call) }
    }

    /// As [`gemm`](Self::gemm), for factors of `f16` or `bf16`. It computes in `f32`, and rounds a sum to the type of `c`
    /// once for each 2^30 terms. For a result of 16 bits, a factor past 4 GiB may pass through 512 MiB of new memory.
    #[track_caller]
    pub fn gemm_mixed<H: Half, T: HalfProduct<H>>(
        &self,
        alpha: f32,
        mut a: Matrix<&impl AsView<H>>,
        mut b: Matrix<&impl AsView<H>>,
        beta: f32,
        mut c: Matrix<&mut impl AsViewMut<T>>,
    ) -> Result<()> {
        let sides = [a.checked("a")?, b.checked("b")?, c.checked("c")?];
        let (input, output) = (H::TYPE, T::TYPE);
        let call = |product, first| Call::Mixed { alpha, product, beta: if first { beta } else { 1.0 }, input, output };
        // SAFETY: all three lie in their memory, and the call names their types.
        unsafe { self.multiply::<f32>(sides, alpha == 0.0, call) }
    }

    /// Lets `work` call the library with the raw handle and the raw stream, as addresses. It is ordered and recorded as by
    /// `Stream::enqueue_raw`. It may change the pointer mode, and must set that first.
    ///
    /// # Safety
    ///
    /// As for that. `work` must leave the handle's other settings as they were, and must not keep it.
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

    /// Queues the `call` for each part of a product, given whether it is the first to write its part of the result.
    ///
    /// # Safety
    ///
    /// Each of `sides` lies in its memory, whose elements are `T` unless the call names other types.
    #[track_caller]
    unsafe fn multiply<T: Real>(
        &self,
        [(left, a), (right, b), (written, c)]: [(Operand<'_>, Stored); 3],
        ignores_factors: bool,
        call: impl Fn(Product, bool) -> Call,
    ) -> Result<()> {
        let Some(product) = Product::new(a, b, c)? else { return Ok(()) };
        gpubind_support::convert::here(self.products.clone())?;
        let (mut product, mut copies) = (product.simplified(ignores_factors), [None, None]);
        // The factors of a transposed result have changed places.
        let memory = if c.operation == product.c.operation { [left, right] } else { [right, left] };
        for ((side, memory), copies) in [&mut product.a, &mut product.b].into_iter().zip(memory).zip(&mut copies) {
            *copies = repeat(self.handle.stream(), memory, side, product.c.count)?;
        }
        let memory = [0, 1].map(|at| copies[at].as_ref().map_or(memory[at], |it| Operand::read(it.view())));
        let (mut parts, mut packed) =
            (product.tiles(c.size < size_of::<f32>()), [Packed::default(), Packed::default()]);
        if !product.a.needs_packing() && !product.b.needs_packing() {
            let calls = parts.map(|(part, first)| call(part, first));
            // SAFETY: the parts fit each other, and lie in their memory or in its copies.
            return unsafe { self.queue::<T>(&[memory[0], memory[1], written], calls) };
        }
        gpubind_support::convert::here(parts.try_for_each(|(mut part, first)| {
            let [left, right] = &mut packed;
            let left = left.lend(self.handle.stream(), memory[0], &mut part.a)?;
            let right = right.lend(self.handle.stream(), memory[1], &mut part.b)?;
            // SAFETY: the same, where a factor may lie in the memory that it was packed into.
            unsafe { self.queue::<T>(&[left, right, written], [call(part, first)]) }
        }))
    }

    /// # Safety
    ///
    /// The calls stay within `operands`, whose elements are `T` unless they name other types.
    #[track_caller]
    unsafe fn queue<T: Real>(&self, operands: &[Operand<'_>], work: impl IntoIterator<Item = Call>) -> Result<()> {
        // SAFETY: the caller owes the same, and the handle is set to this stream.
        unsafe {
            self.handle.enqueue_each(operands, work, |calls, raw, call| calls.queue(raw, Precision::of::<T>(), *call))
        }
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

fn scaling(alpha: f64, x: Elements) -> impl Iterator<Item = Call> {
    pairs(x, x).map(move |(x, _)| Call::Scal { alpha, x })
}

fn dot(x: Elements, y: Elements, result: usize) -> Call {
    Call::Dot { x, y, result }
}

/// The `call` for each of `parts`, given the address of its own element of `results`.
fn at_each(
    parts: impl Iterator<Item = (Elements, Elements)>,
    results: Operand<'_>,
    call: impl Fn(Elements, Elements, usize) -> Call,
) -> impl Iterator<Item = Call> {
    parts.enumerate().map(move |(index, (x, y))| call(x, y, results.address() + index * x.size))
}

#[track_caller]
fn scalar<T: Real>(result: &mut impl AsViewMut<T>) -> Result<Operand<'_>> {
    let result = Operand::write(result.as_view_mut());
    require(result.count() == 1, || format!("`result` has {} elements, and needs 1", result.count())).map(|()| result)
}
