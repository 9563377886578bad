//! Matrices without their types, and the checks of their shapes.

use std::ops::{Deref, Range};

use gpubind_support::attached::{Operand, require};
use gpubind_support::convert::Kind;
use gpubind_support::numbers::Number;
use gpubind_support::split::most;
use gpubind_support::{AsView, AsViewMut, Error, ErrorKind, Result};

use super::{DataType, Fill};
use crate::families::blas::operands::Stored;
use crate::families::blas::structures::Form;
use crate::families::blas::{self, Matrix, Triangle};

/// The most matrices of one call. rocSOLVER gives each a layer of a grid.
const MOST_MATRICES: usize = 65_535;

/// Matrices as the user sees them. A library gets only those that are neither transposed nor conjugated.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub name: &'static str,
    pub rows: usize,
    pub columns: usize,
    pub leading: usize,
    pub count: usize,
    pub stride: usize,
    /// The side that is used, if it `is_triangle`.
    pub side: Fill,
    pub is_triangle: bool,
    pub is_transposed: bool,
    pub is_conjugated: bool,
    /// The bytes of one element, and its type if a library's matrix can have that.
    pub size: usize,
    pub data_type: DataType,
}

impl Layout {
    /// One matrix without gaps.
    pub(crate) fn of<T: Number>(name: &'static str, rows: usize, columns: usize) -> Self {
        let data_type = match T::KIND {
            Kind::F64 => DataType::F64,
            Kind::ComplexF32 => DataType::C32,
            Kind::ComplexF64 => DataType::C64,
            _ => DataType::F32,
        };
        Self::of_size(name, [rows, columns], size_of::<T>(), data_type)
    }

    fn of_size(name: &'static str, [rows, columns]: [usize; 2], size: usize, data_type: DataType) -> Self {
        let (leading, count, stride) = (rows.max(1), 1, rows.saturating_mul(columns));
        let (side, is_triangle, is_transposed, is_conjugated) = (Fill::Upper, false, false, false);
        Self {
            name,
            rows,
            columns,
            leading,
            count,
            stride,
            side,
            is_triangle,
            is_transposed,
            is_conjugated,
            size,
            data_type,
        }
    }

    /// The same matrices with so many `columns`, in the libraries' order and without gaps.
    pub(crate) fn packed(&self, columns: usize) -> Self {
        let Self { count, side, is_triangle, .. } = *self;
        Self { count, side, is_triangle, ..Self::of_size(self.name, [self.rows, columns], self.size, self.data_type) }
    }

    pub(crate) fn is_complex(&self) -> bool {
        matches!(self.data_type, DataType::C32 | DataType::C64)
    }

    pub(crate) fn is_double(&self) -> bool {
        matches!(self.data_type, DataType::F64 | DataType::C64)
    }

    pub(crate) fn epsilon(&self) -> f64 {
        if self.is_double() { f64::EPSILON } else { f32::EPSILON.into() }
    }

    /// A share of the largest element that is far below its rounding, and still some roundings above those whose squares
    /// underflow.
    pub(crate) fn negligible(&self) -> f64 {
        2f64.powi(if self.is_double() { -400 } else { -44 })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.rows == 0 || self.columns == 0 || self.count == 0
    }

    /// The smaller of its two sizes.
    pub(crate) fn least(&self) -> usize {
        self.rows.min(self.columns)
    }

    /// The steps to the next row and to the next column.
    pub(crate) fn steps(&self) -> [usize; 2] {
        if self.is_transposed { [self.leading, 1] } else { [1, self.leading] }
    }

    /// The elements from its first to its last.
    pub(crate) fn span(&self) -> usize {
        if self.is_empty() {
            return 0;
        }
        let [down, across] = self.steps();
        let ends = [(self.rows, down), (self.columns, across), (self.count, self.stride)];
        ends.into_iter().fold(1, |span, (len, step)| span.saturating_add((len - 1).saturating_mul(step)))
    }

    #[track_caller]
    pub(crate) fn require_shape(&self, shape: [usize; 2]) -> Result<()> {
        let (Self { name, rows, columns, .. }, [height, width]) = (*self, shape);
        require([rows, columns] == shape, || {
            format!("`{name}` is {rows} by {columns}, and must be {height} by {width}")
        })
    }

    #[track_caller]
    pub(crate) fn require_count(&self, needed: usize) -> Result<()> {
        let Self { name, count, .. } = *self;
        require(count == needed, || format!("`{name}` has {count} matrices, and needs {needed}"))
    }

    /// Refuses more than `elements`, and sizes that a status of 32 bits could not name.
    #[track_caller]
    pub(crate) fn require_at_most(&self, elements: usize) -> Result<()> {
        let is_long = self.rows.max(self.columns) > i32::MAX as usize;
        self.supported(!is_long && self.rows.saturating_mul(self.columns) <= elements)
    }

    /// Refuses a matrix for which the length of a workspace might pass 31 bits. cuSOLVER lets some wrap around.
    #[track_caller]
    pub(crate) fn require_narrow(&self) -> Result<()> {
        let long = self.rows.max(self.columns).saturating_mul(self.least().saturating_add(65));
        self.supported(long <= i32::MAX as usize / 4)
    }

    #[track_caller]
    pub(crate) fn supported(&self, is_supported: bool) -> Result<()> {
        if is_supported || self.is_empty() {
            return Ok(());
        }
        let Self { name, rows, columns, .. } = *self;
        let message = format!("`{name}` is {rows} by {columns}, which is too large for this routine's 32-bit sizes");
        Err(Error::new(ErrorKind::Unsupported, message))
    }

    /// More than any routine for a batch asks as the workspace of one matrix.
    pub(crate) fn weight(&self) -> usize {
        self.rows.saturating_add(64).saturating_mul(self.columns.saturating_add(64)).saturating_mul(16)
    }

    /// The members of each call for a batch.
    pub(crate) fn calls(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let (count, each) = (self.count, ((most() - 1 + most()) / self.weight()).clamp(1, MOST_MATRICES));
        (0..count).step_by(each).map(move |start| start..count.min(start + each))
    }
}

/// Matrices that lie within their memory.
#[derive(Clone, Copy)]
pub(crate) struct Dense<'a> {
    memory: Operand<'a>,
    layout: Layout,
}

impl Deref for Dense<'_> {
    type Target = Layout;

    fn deref(&self) -> &Layout {
        &self.layout
    }
}

impl<'a> Dense<'a> {
    /// `memory` has room for the `layout`.
    pub(crate) fn new(memory: Operand<'a>, layout: Layout) -> Self {
        Self { memory, layout }
    }

    /// One matrix to read.
    pub(crate) fn read<T: Number>(name: &'static str, mut matrix: Matrix<&'a impl AsView<T>>) -> Result<Self> {
        let (_, stored) = matrix.checked(name)?;
        Self::stored(Operand::read(matrix.data.as_view()), Layout::of::<T>(name, 0, 0), stored).single()
    }

    /// One matrix to write.
    pub(crate) fn write<T: Number>(name: &'static str, matrix: Matrix<&'a mut impl AsViewMut<T>>) -> Result<Self> {
        Self::batch(name, matrix)?.single()
    }

    /// Any number of matrices to write.
    pub(crate) fn batch<T: Number>(name: &'static str, mut matrix: Matrix<&'a mut impl AsViewMut<T>>) -> Result<Self> {
        let (_, stored) = matrix.checked(name)?;
        Ok(Self::stored(Operand::write(matrix.data.as_view_mut()), Layout::of::<T>(name, 0, 0), stored))
    }

    /// One triangle to write.
    pub(crate) fn triangle<T: Number>(name: &'static str, it: Triangle<&'a mut impl AsViewMut<T>>) -> Result<Self> {
        Self::triangles(name, it)?.single()
    }

    /// Any number of triangles to write.
    pub(crate) fn triangles<T: Number>(name: &'static str, it: Triangle<&'a mut impl AsViewMut<T>>) -> Result<Self> {
        Self::batch(name, it.0)?.formed(it.1)
    }

    /// All of a vector, as a matrix of one row.
    pub(crate) fn row<T: Number>(name: &'static str, vector: &'a mut impl AsViewMut<T>) -> Self {
        let memory = Operand::write(vector.as_view_mut());
        Self { memory, layout: Layout::of::<T>(name, 1, memory.count()) }
    }

    fn stored(memory: Operand<'a>, layout: Layout, stored: Stored) -> Self {
        let (rows, columns) = stored.shape();
        // A step that is never taken may be too large for a library.
        let leading = if stored.columns > 1 && stored.rows > 0 { stored.leading } else { stored.rows.max(1) };
        let stride = if stored.count > 1 { stored.stride } else { leading.saturating_mul(stored.columns) };
        let (is_transposed, is_conjugated) = (stored.operation != blas::Operation::Plain, stored.conjugated);
        let count = stored.count;
        Self {
            memory,
            layout: Layout { rows, columns, leading, count, stride, is_transposed, is_conjugated, ..layout },
        }
    }

    fn single(self) -> Result<Self> {
        self.require_count(1).map(|()| self)
    }

    /// Itself as the side that a `Triangle` names.
    pub(crate) fn formed(self, form: Form) -> Result<Self> {
        self.require_shape([self.rows; 2])?;
        require(!form.has_unit_diagonal, || format!("`{}` cannot have a unit diagonal here", self.name))?;
        let is_upper = (form.fill == Some(blas::Fill::Upper)) != self.is_transposed;
        Ok(self.with_side(if is_upper { Fill::Upper } else { Fill::Lower }))
    }

    /// A vector as `count` rows of `len`, which it must fill.
    pub(crate) fn cut(self, count: usize, len: usize) -> Result<Self> {
        let (name, found, needed) = (self.name, self.columns, count as u128 * len as u128);
        require(found as u128 == needed, || format!("`{name}` has {found} elements, and needs {needed}"))?;
        Ok(self.with(Layout { columns: len, count, stride: len, ..self.layout }))
    }

    pub(crate) fn memory(&self) -> Operand<'a> {
        self.memory
    }

    /// One matrix that lies by columns, as BLAS's routines see it.
    pub(crate) fn for_blas(self) -> (Operand<'a>, Stored) {
        let shape = Matrix::column_major((), self.rows, self.columns).with_leading_dimension(self.leading).layout;
        (self.memory, Stored { at: self.memory.address(), size: self.size, ..shape })
    }

    fn with(self, layout: Layout) -> Self {
        Self { layout, ..self }
    }

    fn after(self, elements: usize) -> Self {
        Self { memory: self.memory.after(elements.saturating_mul(self.size)), ..self }
    }

    pub(crate) fn with_side(self, side: Fill) -> Self {
        self.with(Layout { side, is_triangle: true, ..self.layout })
    }

    /// Both its sides.
    pub(crate) fn whole(self) -> Self {
        self.with(Layout { is_triangle: false, ..self.layout })
    }

    /// It is no triangle.
    pub(crate) fn transposed(self) -> Self {
        self.with(Layout { rows: self.columns, columns: self.rows, is_transposed: !self.is_transposed, ..self.layout })
    }

    pub(crate) fn adjoint(self) -> Self {
        self.with(Layout { is_conjugated: self.is_complex() && !self.is_conjugated, ..self.layout }).transposed()
    }

    /// No more than it has.
    pub(crate) fn first_rows(self, rows: usize) -> Self {
        self.with(Layout { rows: rows.min(self.rows), ..self.layout })
    }

    /// Without so many at its top.
    pub(crate) fn below(self, rows: usize) -> Self {
        self.transposed().some_columns(rows..self.rows).transposed()
    }

    /// No others than it has.
    pub(crate) fn some_columns(self, range: Range<usize>) -> Self {
        let columns = range.end.min(self.columns).saturating_sub(range.start);
        self.after(range.start.saturating_mul(self.steps()[1])).with(Layout { columns, ..self.layout })
    }

    /// No others than it has.
    pub(crate) fn members(self, range: &Range<usize>) -> Self {
        let count = range.end.min(self.count).saturating_sub(range.start);
        self.after(range.start.saturating_mul(self.stride)).with(Layout { count, ..self.layout })
    }
}

/// The operand of a review, as it is.
pub(crate) fn given<'a, S>(_: &S, _: &str, dense: &mut Dense<'a>, (): ()) -> Result<Dense<'a>> {
    Ok(*dense)
}
