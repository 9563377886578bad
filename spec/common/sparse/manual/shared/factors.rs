//! Triangular factors, the entries that they are made from, and the judgement of their pivots.

use std::sync::Arc;

use gpubind_support::numbers::Scalar;
use gpubind_support::{Buffer, Error, ErrorKind, Result, View};

use super::matrices::{Csr, Pattern, adjoint};
use super::operands::Number;
use super::plans::{Plan, Plans};
use super::{Diagonal, Fill, Operation};

/// Which triangles `Sparse::factor` makes of a square matrix. Sides are those of the matrix as you see it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Method<T> {
    /// Its diagonal and what lies below. The rest is ignored.
    Lower,
    /// Its diagonal and what lies above.
    Upper,
    /// What lies below its diagonal, with ones on that.
    UnitLower,
    /// What lies above its diagonal, with ones on that.
    UnitUpper,
    /// The incomplete LU factorisation without pivoting, which has entries only where the matrix has.
    Ilu0,
    /// The same, and small pivots are replaced.
    BoostedIlu0 {
        /// The largest magnitude that is replaced.
        tolerance: f64,
        /// What takes its place.
        pivot: T,
    },
    /// The incomplete Cholesky factorisation of a Hermitian matrix, of which only the lower triangle is read.
    Ic0,
}

/// One triangular solve.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    /// Before the operation.
    pub fill: Fill,
    pub diagonal: Diagonal,
    pub operation: Operation,
}

impl<T: Scalar> Method<T> {
    /// The solves, in order, for a matrix that is seen after `operation`.
    pub(crate) fn steps(&self, operation: Operation) -> Result<Vec<Step>> {
        let is_plain = operation == Operation::Plain;
        let (lower, upper) = if is_plain { (Fill::Lower, Fill::Upper) } else { (Fill::Upper, Fill::Lower) };
        let step = |fill, diagonal| Step { fill, diagonal, operation };
        Ok(match self {
            Self::Lower => vec![step(lower, Diagonal::NonUnit)],
            Self::Upper => vec![step(upper, Diagonal::NonUnit)],
            Self::UnitLower => vec![step(lower, Diagonal::Unit)],
            Self::UnitUpper => vec![step(upper, Diagonal::Unit)],
            Self::Ilu0 | Self::BoostedIlu0 { .. } => {
                let [l, u] = [step(Fill::Lower, Diagonal::Unit), step(Fill::Upper, Diagonal::NonUnit)];
                if is_plain { vec![l, u] } else { vec![u, l] }
            }
            Self::Ic0 if is_plain => {
                let l = step(Fill::Lower, Diagonal::NonUnit);
                vec![l, Step { operation: adjoint::<T>(), ..l }]
            }
            Self::Ic0 => {
                let message = "`Ic0` takes the matrix itself, which is its own adjoint";
                return Err(Error::new(ErrorKind::InvalidValue, message));
            }
        })
    }
}

/// One or two triangles that stand for a matrix, ready for `spsv` and `spsm` of the `Sparse` that made them.
///
/// They have their own copy of the values, which `refactor` renews.
#[derive(Debug)]
pub struct Factors<T: Scalar> {
    pub(crate) method: Method<T>,
    pub(crate) matrix: Csr<T>,
    pub(crate) pivots: Buffer<T>,
    /// For `Ic0`, by how much the squares of each row of the factor exceed the diagonal of the matrix.
    pub(crate) excess: Buffer<T>,
    /// What is factored in place of a complex matrix, where the library cannot do that.
    pub(crate) doubled: Option<Box<Doubled<T>>>,
    pub(crate) places: Places,
    pub(crate) solver: Solver,
}

/// A complex triangle as a real one of twice the order, in which `a + bi` is the block `[a -b; b a]`. Such blocks add and
/// multiply as the numbers do, so the Cholesky factor of the one stands for that of the other.
pub(crate) struct Doubled<T: Scalar> {
    pub matrix: Csr<T::Real>,
    /// Its product with the real and imaginary parts of the complex values is the real ones.
    pub from_parts: Csr<T::Real>,
    /// The way back.
    pub to_parts: Csr<T::Real>,
}

// SAFETY: it has matrices of `f32` or `f64`. These three spare code that is generic over `T` a bound on `T::Real`.
unsafe impl<T: Scalar> Send for Doubled<T> {}
// SAFETY: likewise.
unsafe impl<T: Scalar> Sync for Doubled<T> {}

impl<T: Scalar> std::fmt::Debug for Doubled<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Doubled").finish_non_exhaustive()
    }
}

/// The number of a value, and 1 or -1 to multiply it by.
pub(crate) type Signed = (usize, i8);

/// The offsets and the columns of the [`Doubled`] lower triangle of a matrix, and the part that each entry is. Every row has an
/// odd length, and so fills no hash table.
pub(crate) fn doubled(offsets: &[i32], columns: &[i32]) -> (Vec<usize>, Vec<usize>, Vec<Signed>) {
    let (mut ends, mut entries) = (vec![0], (Vec::new(), Vec::new()));
    for (row, own) in offsets.windows(2).enumerate() {
        let [start, end] = [own[0] as usize, own[1] as usize];
        for half in 0..2 {
            for (at, &column) in (start..).zip(&columns[start..end]) {
                let (column, real, imaginary) = (column as usize, 2 * at, 2 * at + 1);
                let block = [[(real, 1), (imaginary, -1)], [(imaginary, 1), (real, 1)]];
                if column < row {
                    entries.extend((2 * column..).zip(block[half]));
                } else if column == row {
                    entries.extend([(2 * row + half, (real, 1))]);
                }
            }
            ends.push(entries.0.len());
        }
    }
    (ends, entries.0, entries.1)
}

/// Where the values of the factors come from and lie. Each pattern but the first and the last is a vector's.
#[derive(Debug)]
pub(crate) struct Places {
    /// That of the matrices that they can be made from.
    pub source: Arc<Pattern>,
    /// The entry of the source that each of theirs starts from, unless they have the same ones.
    pub taken: Option<Pattern>,
    /// So many entries after the first are only there to be 0.
    pub padding: usize,
    /// The entries on their diagonal, unless that is ignored.
    pub diagonal: Option<Pattern>,
    /// For `Ic0`, a matrix by columns whose column `i` has the values of their row `i`, each in the row of its number.
    pub squares: Option<Pattern>,
}

/// The library's side of some factors.
#[derive(Debug)]
pub(crate) struct Solver {
    /// The number of the `Sparse`.
    pub handle: usize,
    pub steps: Vec<Step>,
    /// That of an incomplete factorisation.
    pub factoring: Option<Plan>,
    /// That of `spsv`. Only factors without rows lack it.
    pub vectors: Option<Plan>,
    /// Those of `spsm`.
    pub matrices: Plans,
    /// Counts the changes of the values.
    pub version: u64,
    /// Whether a graph may change them without that.
    pub is_recorded: bool,
}

impl<T: Scalar> Factors<T> {
    /// The number of rows, and of columns.
    pub fn order(&self) -> usize {
        self.matrix.rows()
    }

    /// Their values. For `Ilu0` that is `U`, with `L` below its diagonal, and for `Ic0` it is `L`. They belong to the matrix
    /// as it is stored, even if its transpose was asked for.
    pub fn matrix(&self) -> &Csr<T> {
        &self.matrix
    }

    /// The diagonal that solves divide by, which is empty for a unit triangle.
    pub fn pivots(&self) -> View<'_, T> {
        self.pivots.view()
    }
}

/// The first of `pivots` that has failed, and how. `excess` is empty unless they are those of `Ic0`.
///
/// rocSPARSE takes the root of a pivot's magnitude. If the pivot was negative, the excess is twice that, and otherwise 0.
pub(crate) fn first_failure<T: Scalar>(pivots: &[T], excess: &[T]) -> Option<(usize, &'static str)> {
    let failure = |pivot: T, excess: Option<T>| {
        let [real, imaginary] = Number::parts(pivot);
        let is_finite = real.is_finite() && imaginary.is_finite();
        match excess.map(|excess| Number::parts(excess)[0]) {
            Some(excess) if is_finite && real > 0.0 && excess < real * real => None,
            Some(_) => Some("is not a positive number, so the matrix has no incomplete Cholesky factor"),
            None if !is_finite => Some("is infinite or not a number"),
            None => (real == 0.0 && imaginary == 0.0).then_some("is 0, so a triangle is singular"),
        }
    };
    pivots.iter().enumerate().find_map(|(at, &pivot)| Some((at, failure(pivot, excess.get(at).copied())?)))
}

pub(crate) fn pivot_error(pivot: usize, how: &str) -> Error {
    Error::new(ErrorKind::Singular, format!("pivot {pivot} {how}")).with_pivot(pivot)
}

/// The number of the entry on the diagonal of each row.
pub(crate) fn diagonal(offsets: &[i32], columns: &[i32]) -> Result<Vec<i32>> {
    let find = |(row, ends): (usize, &[i32])| {
        let found = columns[ends[0] as usize..ends[1] as usize].binary_search(&(row as i32));
        found.map(|at| ends[0] + at as i32).map_err(|_| pivot_error(row, "is 0, since the matrix has no entry there"))
    };
    offsets.windows(2).enumerate().map(find).collect()
}

/// The lower triangle of a matrix, by rows.
#[derive(Default)]
pub(crate) struct Lower {
    pub offsets: Vec<i32>,
    pub columns: Vec<i32>,
    /// The number of each entry in the matrix.
    pub taken: Vec<i32>,
    pub diagonal: Vec<i32>,
    pub padding: usize,
}

impl Lower {
    /// rocSPARSE looks up columns in a hash table as long as the longest row, rounded up to a power of two from 32 on. In a
    /// full one it seeks a missing column for good. So the first row then gets zeros above the diagonal, to be longer still.
    pub(crate) fn of(offsets: &[i32], columns: &[i32], diagonal: &[i32]) -> Self {
        let rows = || offsets.iter().zip(diagonal).map(|(&start, &last)| start..last + 1);
        let longest = rows().map(|row| row.len()).max().unwrap_or(0);
        let is_full = longest.is_power_of_two() && (32..=1024).contains(&longest) && longest < diagonal.len();
        let mut lower = Self { offsets: vec![0], padding: if is_full { longest } else { 0 }, ..Self::default() };
        for row in rows() {
            lower.columns.extend(&columns[row.start as usize..row.end as usize]);
            lower.taken.extend(row);
            lower.diagonal.push(lower.taken.len() as i32 - 1);
            if lower.diagonal.len() == 1 {
                lower.columns.extend(1..=lower.padding as i32);
                lower.taken.resize(lower.columns.len(), 0);
            }
            lower.offsets.push(lower.taken.len() as i32);
        }
        lower
    }
}
