//! The calls that each library makes in its own way. No operand is empty, and their sizes fit each other.

use gpubind_support::Result;
use gpubind_support::convert::Kind;

use super::family::dense::Dense;
use super::{Operation, Scalar, Solver};

impl Solver {
    /// A new handle is ready to be recorded.
    pub(crate) fn prepare(&self) -> Result<()> {
        Ok(())
    }

    pub(crate) fn call_getrf<T: Scalar>(&self, a: Dense<'_>, pivots: Dense<'_>, info: Dense<'_>) -> Result<()> {
        let (work, mut host) = self.workspaces(self.getrf_bytes(a)?)?;
        // SAFETY: the workspaces are as asked for.
        unsafe { self.run_getrf::<T>(!host.is_empty(), a, pivots, work.dense(), info, &mut host) }
    }

    /// # Safety
    ///
    /// There is a pivot for each row, and it is one of the rows.
    pub(crate) unsafe fn call_getrs<T: Scalar>(
        &self,
        operation: Operation,
        [a, pivots, b, info]: [Dense<'_>; 4],
    ) -> Result<()> {
        // SAFETY: the caller owes the same.
        unsafe { self.run_getrs::<T>(a, pivots, b, info, operation) }
    }

    pub(crate) fn call_potrs<T: Scalar>(&self, [a, b, info]: [Dense<'_>; 3]) -> Result<()> {
        self.run_potrs::<T>(a, b, info)
    }

    pub(crate) fn call_potrf_batch<T: Scalar>(&self, a: Dense<'_>, info: Dense<'_>) -> Result<()> {
        self.run_potrf_batch::<T>(a, info)
    }

    /// The routine takes one column.
    pub(crate) fn call_potrs_batch<T: Scalar>(&self, a: Dense<'_>, b: Dense<'_>) -> Result<()> {
        let info = self.stage.row::<i32>(1)?;
        (0..b.columns).try_for_each(|at| self.run_potrs_batch::<T>(a, b.some_columns(at..at + 1), info.dense()))
    }

    pub(crate) fn gesvd_len(&self, kind: Kind, a: Dense<'_>, _job: u8) -> Result<usize> {
        match kind {
            Kind::F32 => self.sgesvd_len(a),
            Kind::F64 => self.dgesvd_len(a),
            Kind::ComplexF32 => self.cgesvd_len(a),
            _ => self.zgesvd_len(a),
        }
    }
}
