//! Sparse matrices and vectors, whose indices have been checked and cannot change.
#![expect(private_bounds, reason = "the private supertraits seal the public ones")]

use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

use gpubind_support::numbers::{Scalar, is_complex};
use gpubind_support::{Buffer, Result, View, ViewMut, convert};

use super::Operation;
use super::indices::require_len;
use super::plans::Plans;

/// A matrix that stores its entries row by row: their columns, their values, and where each row starts.
pub type Csr<T> = SparseMatrix<T, ByRows>;

/// A matrix that stores its entries column by column.
pub type Csc<T> = SparseMatrix<T, ByColumns>;

/// A matrix that stores the row, the column and the value of each entry, row by row.
pub type Coo<T> = SparseMatrix<T, Coordinates>;

/// How a [`SparseMatrix`] stores its indices.
pub trait Format: Laid {}

pub(crate) trait Laid {
    const LAYOUT: Layout;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Layout {
    ByRows,
    ByColumns,
    Coordinates,
}

/// The format of a [`Csr`].
#[derive(Debug)]
pub enum ByRows {}

/// The format of a [`Csc`].
#[derive(Debug)]
pub enum ByColumns {}

/// The format of a [`Coo`].
#[derive(Debug)]
pub enum Coordinates {}

impl<F: Laid> Format for F {}

impl Laid for ByRows {
    const LAYOUT: Layout = Layout::ByRows;
}

impl Laid for ByColumns {
    const LAYOUT: Layout = Layout::ByColumns;
}

impl Laid for Coordinates {
    const LAYOUT: Layout = Layout::Coordinates;
}

/// Where the entries of a matrix lie. A *line* is a row, or in the layout `ByColumns` a column. A vector has one.
///
/// Every index is in range, and the entries are in order and distinct. That holds for good, since the buffers are never
/// lent for writing once they are here, and are no temporaries of a graph.
#[derive(Debug)]
pub(crate) struct Pattern {
    pub lines: usize,
    /// The places in each line.
    pub width: usize,
    /// Where each line starts and the last one ends, or else the line of each entry. A vector has none.
    pub outer: Arc<Buffer<i32>>,
    /// The place of each entry in its line.
    pub inner: Arc<Buffer<i32>>,
    /// Those of the products that have used it.
    pub plans: Plans,
    /// The most entries in one line, once a routine has had to know.
    pub longest: OnceLock<usize>,
}

impl Pattern {
    /// # Safety
    ///
    /// The indices are as the type says, and nothing else can write them.
    pub(crate) unsafe fn new(
        [lines, width]: [usize; 2],
        outer: impl Into<Arc<Buffer<i32>>>,
        inner: impl Into<Arc<Buffer<i32>>>,
    ) -> Self {
        let (plans, longest) = Default::default();
        Self { lines, width, outer: outer.into(), inner: inner.into(), plans, longest }
    }

    pub(crate) fn entries(&self) -> usize {
        self.inner.len()
    }

    /// The rows and the columns.
    pub(crate) fn shape(&self, layout: Layout) -> [usize; 2] {
        if layout == Layout::ByColumns { [self.width, self.lines] } else { [self.lines, self.width] }
    }
}

/// A [`Csr`], a [`Csc`] or a [`Coo`] on a device, which a `Sparse` makes. Its values can change, and its indices cannot.
#[derive(Debug)]
pub struct SparseMatrix<T: Scalar, F> {
    pub(crate) pattern: Arc<Pattern>,
    /// One for each entry.
    pub(crate) values: Buffer<T>,
    format: PhantomData<F>,
}

impl<T: Scalar, F: Format> SparseMatrix<T, F> {
    /// # Safety
    ///
    /// `pattern` has the layout of `F`, and as many entries as there are `values`.
    pub(crate) unsafe fn new(pattern: impl Into<Arc<Pattern>>, values: Buffer<T>) -> Self {
        Self { pattern: pattern.into(), values, format: PhantomData }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.pattern.shape(F::LAYOUT)[0]
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.pattern.shape(F::LAYOUT)[1]
    }

    /// The number of stored entries, some of which may be 0.
    pub fn entries(&self) -> usize {
        self.values.len()
    }

    /// The values, in the order of the indices.
    pub fn values(&self) -> View<'_, T> {
        self.values.view()
    }

    /// The same, to write.
    pub fn values_mut(&mut self) -> ViewMut<'_, T> {
        self.values.view_mut()
    }

    /// A matrix with these values, of any type, that shares the indices of this one.
    #[track_caller]
    pub fn with_values<U: Scalar>(&self, values: Buffer<U>) -> Result<SparseMatrix<U, F>> {
        convert::here(require_len("values", values.len(), self.entries()))?;
        // SAFETY: the format is the same, and the length was checked.
        Ok(unsafe { SparseMatrix::new(Arc::clone(&self.pattern), values) })
    }

    /// Its transpose, as the operand of a routine.
    pub fn transposed(&self) -> Oriented<'_, T, F> {
        Oriented { matrix: self, operation: Operation::Transposed }
    }

    /// Its conjugate transpose, as the operand of a routine.
    pub fn adjoint(&self) -> Oriented<'_, T, F> {
        Oriented { matrix: self, operation: adjoint::<T>() }
    }
}

/// cuSPARSE refuses to conjugate real numbers.
pub(crate) fn adjoint<T: Scalar>() -> Operation {
    if is_complex::<T>() { Operation::Adjoint } else { Operation::Transposed }
}

impl<T: Scalar> Csr<T> {
    /// Where each row starts among the entries, and where the last one ends.
    pub fn offsets(&self) -> View<'_, i32> {
        self.pattern.outer.view()
    }

    /// The column of each entry.
    pub fn column_indices(&self) -> View<'_, i32> {
        self.pattern.inner.view()
    }

    /// Its transpose, in the same memory.
    pub fn into_transposed(self) -> Csc<T> {
        // SAFETY: the rows become the columns.
        unsafe { Csc::new(self.pattern, self.values) }
    }
}

impl<T: Scalar> Csc<T> {
    /// Where each column starts among the entries, and where the last one ends.
    pub fn offsets(&self) -> View<'_, i32> {
        self.pattern.outer.view()
    }

    /// The row of each entry.
    pub fn row_indices(&self) -> View<'_, i32> {
        self.pattern.inner.view()
    }

    /// Its transpose, in the same memory.
    pub fn into_transposed(self) -> Csr<T> {
        // SAFETY: the columns become the rows.
        unsafe { Csr::new(self.pattern, self.values) }
    }
}

impl<T: Scalar> Coo<T> {
    /// The row of each entry.
    pub fn row_indices(&self) -> View<'_, i32> {
        self.pattern.outer.view()
    }

    /// The column of each entry.
    pub fn column_indices(&self) -> View<'_, i32> {
        self.pattern.inner.view()
    }
}

/// The transpose or the adjoint of a [`SparseMatrix`].
#[derive(Debug)]
pub struct Oriented<'a, T: Scalar, F> {
    matrix: &'a SparseMatrix<T, F>,
    operation: Operation,
}

impl<T: Scalar, F> Copy for Oriented<'_, T, F> {}

impl<T: Scalar, F> Clone for Oriented<'_, T, F> {
    fn clone(&self) -> Self {
        *self
    }
}

/// A sparse matrix to read: `&a`, `a.transposed()` or `a.adjoint()`.
pub trait SparseOperand<T: Scalar, F>: Orient<T, F> {}
impl<T: Scalar, F, A: Orient<T, F>> SparseOperand<T, F> for A {}

pub(crate) trait Orient<T: Scalar, F> {
    fn parts(&self) -> (&SparseMatrix<T, F>, Operation);
}

impl<T: Scalar, F> Orient<T, F> for &SparseMatrix<T, F> {
    fn parts(&self) -> (&SparseMatrix<T, F>, Operation) {
        (self, Operation::Plain)
    }
}

impl<T: Scalar, F> Orient<T, F> for Oriented<'_, T, F> {
    fn parts(&self) -> (&SparseMatrix<T, F>, Operation) {
        (self.matrix, self.operation)
    }
}

/// A vector on a device that stores some of its elements, which a `Sparse` makes. Their indices cannot change.
#[derive(Debug)]
pub struct SparseVector<T: Scalar> {
    pub(crate) pattern: Pattern,
    /// One for each entry, at the start of an allocation: cuSPARSE needs them aligned to 16 bytes.
    pub(crate) values: Buffer<T>,
}

impl<T: Scalar> SparseVector<T> {
    /// The number of elements, stored or not.
    pub fn dimension(&self) -> usize {
        self.pattern.width
    }

    /// The number of stored entries.
    pub fn entries(&self) -> usize {
        self.values.len()
    }

    /// The index of each entry.
    pub fn indices(&self) -> View<'_, i32> {
        self.pattern.inner.view()
    }

    /// The values, in the order of the indices.
    pub fn values(&self) -> View<'_, T> {
        self.values.view()
    }

    /// The same, to write.
    pub fn values_mut(&mut self) -> ViewMut<'_, T> {
        self.values.view_mut()
    }
}
