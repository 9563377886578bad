//! Keeps from a library the numbers that it cannot take, and finds the pivots that it does not report.
//!
//! A matrix whose largest element is too far from 1 is multiplied by a power of 2, which is exact, and the results are
//! divided again. One that is not finite becomes zeros, and its results NaN. All that happens on the device.
//!
//! A reflector that a library makes of a column whose squares underflow is not unitary. A column can start so small, or
//! shrink by a rounding in each step while the matrix's rows stay alike, as those of a constant one do.

use gpubind_support::Result;

use super::Fill;
use super::dense::{Dense, Layout};
use super::stage::{Change, Kernel, Stage, Task, Temporary};

/// What a routine needs of the size of a matrix.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Need {
    Nothing,
    /// Room for the elements of each column to grow 2^32 times.
    Headroom,
    /// Room for so many steps of elimination, and all the rest of the range below each column's largest element.
    Steps(usize),
    /// That their fourth powers can be summed.
    Moderate,
    /// The same, and that no column starts too small for a reflector. [`Stage::may_have_shrunk`] tells if one became so.
    Reflectors,
    /// That none becomes so either. It costs the elements that are far below the largest their digits.
    ShakenReflectors,
    /// Reflectors for QR. Each column is scaled by itself, and differs from its like.
    ColumnReflectors,
}

impl Need {
    /// Itself, unless the library does without.
    pub(crate) fn unless(self, does_without: bool) -> Self {
        if does_without { Self::Nothing } else { self }
    }
}

/// What was done to the matrices of one operand.
pub(crate) struct Balance<'a> {
    stage: &'a Stage,
    sizes: Option<Temporary>,
    task: Task<'static>,
}

impl Stage {
    /// Queues the scaling of `a`.
    pub(crate) fn balance(&self, a: Dense<'_>, need: Need) -> Result<Balance<'_>> {
        self.balance_against(a, None, need)
    }

    /// The same, by the size that `a` has once the diagonal of `b` has been scaled to 1 from both sides.
    pub(crate) fn balance_against(&self, a: Dense<'_>, b: Option<Dense<'_>>, need: Need) -> Result<Balance<'_>> {
        let overflow = if a.is_double() { 1024 } else { 128 };
        let (exponents, change) = match need {
            Need::Headroom => ([-1024, overflow - 32], Change::None),
            // A step takes an element to at most 1 + √2 times the largest in its column, which is under 41 / 32 bits.
            Need::Steps(steps) => ([-5, -4].map(|it| overflow + it - steps as i32 * 41 / 32), Change::None),
            Need::Nothing | Need::Moderate => ([-8, 16], Change::None),
            Need::Reflectors => ([15, 16], Change::Cleared),
            Need::ShakenReflectors => ([15, 16], Change::Shaken),
            Need::ColumnReflectors => ([15, 16], Change::Rounded),
        };
        let by_column = matches!(need, Need::Headroom | Need::Steps(_) | Need::ColumnReflectors);
        let task = Task { by_column, exponents, halves: 2, ..Task::default() };
        let sizes = (need != Need::Nothing).then(|| self.measure(a, Task { from: b, change, ..task })).transpose()?;
        Ok(Balance { stage: self, sizes, task })
    }

    fn measure(&self, a: Dense<'_>, task: Task<'_>) -> Result<Temporary> {
        let [slots, blocks] = task.grid(&a);
        let sizes = self.temporary(Layout::of::<u32>("sizes", 1, slots), blocks > 1)?;
        let task = Task { sizes: Some(sizes.dense()), ..task };
        self.launch(Kernel::Measure, a, task)?;
        if blocks > 1 && task.halves != 0 {
            self.launch(Kernel::Scale, a, task)?;
        }
        Ok(sizes)
    }

    /// Whether a matrix with these eigenvalues or singular values needs [`Need::ShakenReflectors`]. Columns that shrink
    /// leave values as small as they were on their way. It blocks until that is known.
    pub(crate) fn may_have_shrunk(&self, values: Dense<'_>) -> Result<bool> {
        let all = self.reals(values)?;
        let least = all.iter().fold(0.0, |most, it| it.abs().max(most)) * values.negligible();
        Ok(all.iter().any(|it| !it.is_finite() || *it != 0.0 && it.abs() < least))
    }

    /// Queues the multiplication of `a` by 2 to the power of `exponent`.
    pub(crate) fn multiply(&self, a: Dense<'_>, exponent: i32) -> Result<()> {
        if exponent == 0 { Ok(()) } else { self.launch(Kernel::Scale, a, Task { halves: exponent, ..Task::default() }) }
    }

    /// Queues the search of the square `a` for the first element of the diagonal that is zero or not finite.
    pub(crate) fn find_zero(&self, a: Dense<'_>, status: Dense<'_>) -> Result<()> {
        self.launch(Kernel::Find, a, Task { status: Some(status), ..Task::default() })
    }

    /// The same, unless `status` already has a failure.
    pub(crate) fn find_failed_pivot(&self, a: Dense<'_>, status: Dense<'_>) -> Result<()> {
        self.launch(Kernel::Find, a, Task { status: Some(status), keeps_failure: true, ..Task::default() })
    }

    /// As `find_zero`, for one that is no more than the rounding of its column of the triangle.
    pub(crate) fn find_dependent(&self, r: Dense<'_>, status: Dense<'_>) -> Result<()> {
        let task = Task { by_column: true, ..Task::default() };
        let (sizes, value) = (self.measure(r, task)?, 16.0 * r.epsilon() * (r.columns as f64).sqrt());
        self.launch(Kernel::Find, r, Task { sizes: Some(sizes.dense()), status: Some(status), value, ..task })
    }
}

impl Balance<'_> {
    /// Queues the scaling of a result that has grown by so many `halves` of the power. `status` becomes -1 for a matrix
    /// that was not finite.
    pub(crate) fn undo(&self, result: Dense<'_>, halves: i32, status: Option<Dense<'_>>) -> Result<()> {
        let Some(sizes) = self.sizes.as_ref().map(Temporary::dense) else { return Ok(()) };
        let task = Task { sizes: Some(sizes), status, halves: -halves, value: f64::NAN, ..self.task };
        let slots = task.grid(&result)[0];
        assert!(slots <= sizes.columns && status.is_none_or(|it| slots <= it.span()), "a result has too many slots");
        self.stage.launch(Kernel::Scale, result, task)
    }

    /// The same for the `u` of one matrix's LU factors. Its kernel also makes the `pivots`, which have counted from the top
    /// of panels so wide, count from that of the matrix.
    pub(crate) fn undo_lu(&self, [factors, pivots, status]: [Dense<'_>; 3], panel: usize) -> Result<()> {
        let (sizes, status, pivots) = (self.sizes.as_ref().map(Temporary::dense), Some(status), Some(pivots));
        let task = Task { sizes, status, pivots, panel, halves: -2, value: f64::NAN, ..self.task };
        self.stage.launch(Kernel::Scale, factors.with_side(Fill::Upper), task)
    }

    /// The exponent of the power, for one matrix. It blocks until that is known.
    pub(crate) fn shift(&self) -> Result<i32> {
        let Some(sizes) = &self.sizes else { return Ok(0) };
        let (size, [low, high]) = (sizes.word(&self.stage.stream)?, self.task.exponents);
        let exponent = if size == 0 { 0 } else { (size >> 20) as i32 - 1023 };
        let excess = exponent - exponent.clamp(low, high);
        Ok(-excess.signum() * ((excess.abs() + 1) & !1))
    }
}
