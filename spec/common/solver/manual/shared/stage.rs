//! Temporaries, and the copies that stand in for matrices which a library cannot take as they are.

use std::sync::OnceLock;

use gpubind_support::attached::Operand;
use gpubind_support::numbers::Number;
use gpubind_support::split::most;
use gpubind_support::{Buffer, Function, Indirect, LaunchConfig, Module, Queue, Result, Stream, convert};

use super::Fill;
use super::dense::{Dense, Layout};

/// The threads of a block, and the real numbers for which another block is worth starting.
const THREADS: u32 = 256;
const SHARE: usize = 4096;

/// The most swaps that one kernel makes, and the most blocks that share its columns.
pub(crate) const WIDEST_PANEL: usize = 256;
const SWAPPERS: usize = 1024;

/// Where a solver's matrices are prepared. The kernels are compiled when one is first needed.
#[derive(Debug)]
pub(crate) struct Stage {
    pub stream: Stream,
    compile: fn(&Stream, &str) -> Result<Module>,
    kernels: OnceLock<[Function; 6]>,
}

#[derive(Clone, Copy)]
pub(super) enum Kernel {
    Measure,
    Scale,
    Copy,
    Find,
    Factor,
    Swap,
}

/// What the scaling does to the elements beside the diagonal. Each does what the one before does too.
#[derive(Clone, Copy, Default)]
pub(super) enum Change {
    #[default]
    None,
    /// The [negligible](Layout::negligible) ones become 0.
    Cleared,
    /// Each moves by up to its own rounding, which its place decides.
    Rounded,
    /// Each moves by up to that of the largest.
    Shaken,
}

/// A `job` of the kernels, but for its matrix. Each of its parts has what the kernel touches for that matrix.
#[derive(Clone, Copy, Default)]
pub(super) struct Task<'a> {
    pub from: Option<Dense<'a>>,
    pub sizes: Option<Dense<'a>>,
    pub status: Option<Dense<'a>>,
    /// A member for each pivot, whose columns are its words.
    pub pivots: Option<Dense<'a>>,
    pub panel: usize,
    pub keeps_failure: bool,
    pub by_column: bool,
    pub change: Change,
    pub exponents: [i32; 2],
    pub halves: i32,
    pub value: f64,
}

impl Task<'_> {
    /// The number of slots, and of the blocks that share each.
    pub(super) fn grid(&self, a: &Layout) -> [usize; 2] {
        let (slots, columns) = if self.by_column { (a.columns, 1) } else { (a.count, a.columns) };
        let numbers = a.rows.saturating_mul(columns).saturating_mul(1 + usize::from(a.is_complex()));
        [slots, numbers.div_ceil(SHARE).min(SHARE / slots.max(1)).max(1)]
    }
}

/// Matrices in memory of their own.
pub(crate) struct Temporary(Buffer<u8>, Layout);

impl Temporary {
    pub(crate) fn dense(&self) -> Dense<'_> {
        // SAFETY: the buffer is this value's alone, and its uses are ordered.
        Dense::new(unsafe { Operand::temporary(&self.0, true) }, self.1)
    }

    /// Its one element, which is a number of 32 bits. It blocks until that is known.
    pub(super) fn word(&self, stream: &Stream) -> Result<u32> {
        Ok(stream.download(self.0.view().cast::<u32>()?)?[0])
    }
}

/// A matrix as a library gets it.
pub(crate) struct Placed<'a> {
    original: Dense<'a>,
    copy: Option<Temporary>,
}

impl Placed<'_> {
    pub(crate) fn dense(&self) -> Dense<'_> {
        self.copy.as_ref().map_or(self.original, Temporary::dense)
    }
}

impl Stage {
    pub(crate) fn new(stream: &Stream, compile: fn(&Stream, &str) -> Result<Module>) -> Self {
        Self { stream: stream.clone(), compile, kernels: OnceLock::new() }
    }

    /// A vector that is written before it is read.
    pub(crate) fn row<T: Number>(&self, len: usize) -> Result<Temporary> {
        self.temporary(Layout::of::<T>("work", 1, len), false)
    }

    /// The same with room for `spare` more elements after its end.
    pub(crate) fn padded_row<T: Number>(&self, len: usize, spare: usize) -> Result<Temporary> {
        Ok(Temporary(self.row::<T>(len.saturating_add(spare))?.0, Layout::of::<T>("work", 1, len)))
    }

    /// Matrices of zeros, or else ones that are written before they are read.
    pub(crate) fn temporary(&self, layout: Layout, is_zeroed: bool) -> Result<Temporary> {
        let bytes = layout.span().saturating_mul(layout.size);
        // SAFETY: the caller has it written first.
        let buffer = if is_zeroed { self.stream.zeros(bytes) } else { unsafe { self.stream.uninit(bytes) } };
        Ok(Temporary(buffer?, layout))
    }

    /// Copies a matrix unless it lies by columns, its memory has the gap after the last, and its gaps do not take it past
    /// the libraries' 32-bit indices.
    pub(crate) fn place<'a>(&self, original: Dense<'a>) -> Result<Placed<'a>> {
        self.place_with(original, original.columns, false)
    }

    /// The same unless it has no gaps at all, and room for so many `columns`. Some of cuSOLVER's routines read or
    /// overwrite the gaps, and even one after the last column.
    pub(crate) fn pack<'a>(&self, original: Dense<'a>, columns: usize) -> Result<Placed<'a>> {
        let packed = original.packed(columns);
        self.place_with(original, columns, [original.leading, original.stride] != [packed.leading, packed.stride])
    }

    /// One of the two, for a matrix that may have gaps or not.
    pub(crate) fn place_or_pack<'a>(&self, original: Dense<'a>, takes_gaps: bool) -> Result<Placed<'a>> {
        if takes_gaps { self.place(original) } else { self.pack(original, original.columns) }
    }

    pub(crate) fn place_with<'a>(&self, original: Dense<'a>, columns: usize, is_forced: bool) -> Result<Placed<'a>> {
        let (layout, is_wider) = (original.packed(columns), columns > original.columns);
        let is_sparse = original.span() > most().max(layout.span());
        let gap = if original.is_empty() { 0 } else { original.leading.saturating_sub(original.rows) };
        let is_short = original.span().saturating_add(gap) > original.memory().bytes() / original.size;
        if !(is_forced || is_wider || is_sparse || is_short || original.is_transposed || original.is_conjugated) {
            return Ok(Placed { original, copy: None });
        }
        // Both sides of a triangle go there and back, since some routines write both.
        let copy = self.temporary(layout, is_wider)?;
        self.copy(original, copy.dense())?;
        Ok(Placed { original, copy: Some(copy) })
    }

    /// Queues the way back for what a routine has written.
    pub(crate) fn finish(&self, placed: &Placed<'_>) -> Result<()> {
        placed.copy.as_ref().map_or(Ok(()), |copy| self.copy(copy.dense(), placed.original))
    }

    /// Queues a copy of the elements that both have.
    pub(crate) fn copy(&self, from: Dense<'_>, to: Dense<'_>) -> Result<()> {
        let to = to.whole().first_rows(from.rows).some_columns(0..from.columns).members(&(0..from.count));
        self.launch(Kernel::Copy, to, Task { from: Some(from), ..Task::default() })
    }

    /// Queues a copy without gaps.
    pub(crate) fn duplicate(&self, original: Dense<'_>) -> Result<Temporary> {
        let copy = self.temporary(original.packed(original.columns), false)?;
        self.copy(original, copy.dense()).map(|()| copy)
    }

    /// The elements of real vectors. It blocks until those are known.
    pub(crate) fn reals(&self, vectors: Dense<'_>) -> Result<Vec<f64>> {
        let mut wide = self.stream.zeros::<f64>(vectors.count * vectors.columns)?;
        self.copy(vectors, Dense::row(vectors.name, &mut wide).cut(vectors.count, vectors.columns)?)?;
        self.stream.download(wide.view())
    }

    /// Queues the writing of `value` on the diagonal, and of 0 elsewhere.
    pub(crate) fn set_diagonal(&self, to: Dense<'_>, value: f64) -> Result<()> {
        self.launch(Kernel::Copy, to.whole(), Task { value, ..Task::default() })
    }

    /// Queues the LU of `a` by one block, which takes any numbers.
    pub(crate) fn factor(&self, [a, pivots, status]: [Dense<'_>; 3]) -> Result<()> {
        self.launch(Kernel::Factor, a, Task { pivots: Some(pivots), status: Some(status), ..Task::default() })
    }

    /// The same from the `original` of `a`, unless each of the `pivots` is already a row of `a`, from its own down.
    pub(crate) fn factor_again(&self, [a, pivots, original]: [Dense<'_>; 3]) -> Result<()> {
        self.launch(Kernel::Factor, a, Task { pivots: Some(pivots), from: Some(original), ..Task::default() })
    }

    /// Queues the swaps of a panel in all columns of `a`.
    ///
    /// # Safety
    ///
    /// Each of the `pivots` is a row of `a`, from 1.
    pub(crate) unsafe fn swap(&self, a: Dense<'_>, pivots: Dense<'_>) -> Result<()> {
        assert!(pivots.count <= WIDEST_PANEL.min(a.rows), "a panel has too many pivots");
        self.launch(Kernel::Swap, a, Task { pivots: Some(pivots), panel: pivots.count, ..Task::default() })
    }

    pub(super) fn launch(&self, kernel: Kernel, a: Dense<'_>, task: Task<'_>) -> Result<()> {
        if a.is_empty() {
            return Ok(());
        }
        let Task { from, sizes, status, pivots, by_column, change, exponents: [low, high], halves, value, .. } = task;
        let [slots, blocks] = match kernel {
            Kernel::Find | Kernel::Factor => [1; 2],
            Kernel::Swap => [a.columns.min(SWAPPERS), 1],
            _ => task.grid(&a),
        };
        assert!(a.memory().is_written(), "a kernel's matrix is lent for writing");
        let mut memory = [a.memory(); 5];
        for (memory, part) in memory.iter_mut().zip([Some(a), from, sizes, status, pivots]) {
            let Some(part) = part else { continue };
            let bytes = convert::size(part.span()) * part.size;
            *memory = part.memory().holding::<u8>(part.name, bytes, false)?;
        }
        let address = |it: Option<Dense<'_>>| it.map_or(0, |it| it.memory().address() as u64);
        let conjugates = from.is_some_and(|from| from.is_conjugated != a.is_conjugated);
        let [low, high, halves] = [low, high, halves].map(|it| i64::from(it) as u64);
        let pivot_words = pivots.map_or(0, |it| it.columns) as u64;
        let mut job = [0u64; 34];
        job[..10].copy_from_slice(&words(a));
        job[10..20].copy_from_slice(&from.map(words).unwrap_or_default());
        job[20..24].copy_from_slice(&[address(sizes), address(status), address(pivots), pivot_words]);
        job[24..27].copy_from_slice(&[by_column.into(), conjugates.into(), change as u64]);
        job[27..32].copy_from_slice(&[task.panel as u64, task.keeps_failure.into(), low, high, halves]);
        job[32..].copy_from_slice(&[value, a.negligible()].map(f64::to_bits));
        let config = LaunchConfig::new((blocks as u32, slots.min(65_535) as u32), THREADS);
        let [a, from, sizes, status, pivots] = memory.map(Indirect);
        // SAFETY: the kernel takes a `job`, and stays within the matrices that it describes, which have been checked.
        unsafe { self.stream.launch(&self.kernels()?[kernel as usize], config, (job, a, from, sizes, status, pivots)) }
    }

    fn kernels(&self) -> Result<&[Function; 6]> {
        if let Some(kernels) = self.kernels.get() {
            return Ok(kernels);
        }
        let module = (self.compile)(&self.stream, super::source::SOURCE)?;
        let [measure, scale, copy, find, factor, swap] = ["measure", "scale", "copy", "find", "factor", "swap"]
            .map(|name| module.function(&format!("solver_{name}")));
        let kernels = [measure?, scale?, copy?, find?, factor?, swap?];
        Ok(self.kernels.get_or_init(|| kernels))
    }
}

/// A `part` of the kernels.
fn words(it: Dense<'_>) -> [u64; 10] {
    let side = if it.is_triangle { 1 + usize::from(it.side == Fill::Lower) } else { 0 };
    let ([down, across], parts) = (it.steps(), 1 + usize::from(it.is_complex()));
    [it.memory().address(), it.rows, it.columns, down, across, it.count, it.stride, side, parts, it.is_double().into()]
        .map(|word| word as u64)
}
