//! The calls that each library makes in its own way. No operand is empty, and their sizes fit each other.

use gpubind_support::convert::Kind;
use gpubind_support::{Result, Use};

use super::family::dense::Dense;
use super::{Operation, Scalar, Solver};

impl Solver {
    /// The first workspace makes rocBLAS free its own, which waits for the device, and so must not be recorded.
    pub(crate) fn prepare(&self) -> Result<()> {
        let (none, info, work) = (self.stage.row::<f32>(0)?, self.stage.row::<i32>(1)?, self.workspace::<f32>(1)?);
        let none = none.dense().first_rows(0);
        // SAFETY: the system is empty.
        unsafe { self.run_potrs::<f32>(&[], none, none, work.dense(), info.dense(), 0) }
    }

    pub(crate) fn call_getrf<T: Scalar>(&self, a: Dense<'_>, pivots: Dense<'_>, info: Dense<'_>) -> Result<()> {
        let work = self.workspace::<T>(self.getrf_len::<T>(a)?)?;
        // SAFETY: the workspace is as asked for.
        unsafe { self.run_getrf::<T>(a, pivots, work.dense(), info) }
    }

    /// # Safety
    ///
    /// There is a pivot for each row, and it is one of the rows.
    pub(crate) unsafe fn call_getrs<T: Scalar>(
        &self,
        operation: Operation,
        [a, pivots, b, info]: [Dense<'_>; 4],
    ) -> Result<()> {
        let work = self.workspace::<T>(self.getrs_len::<T>(a, b, operation)?)?;
        let (factors, rows) = (a.memory().address(), pivots.memory().address());
        // SAFETY: the workspace is as asked for, and the caller owes the rest.
        unsafe { self.run_getrs::<T>(&[a, pivots], a, b, work.dense(), info, operation, factors, rows) }
    }

    pub(crate) fn call_potrs<T: Scalar>(&self, [a, b, info]: [Dense<'_>; 3]) -> Result<()> {
        let work = self.workspace::<T>(self.potrs_len::<T>(a, b)?)?;
        // SAFETY: the workspace is as asked for, and a triangle is square.
        unsafe { self.run_potrs::<T>(&[a], a, b, work.dense(), info, a.memory().address()) }
    }

    pub(crate) fn call_potrf_batch<T: Scalar>(&self, a: Dense<'_>, info: Dense<'_>) -> Result<()> {
        let work = self.workspace::<T>(self.potrf_batch_len::<T>(a)?)?;
        // SAFETY: the workspace is as asked for.
        unsafe { self.run_potrf_batch::<T>(a, work.dense(), info) }
    }

    pub(crate) fn call_potrs_batch<T: Scalar>(&self, a: Dense<'_>, b: Dense<'_>) -> Result<()> {
        let (work, info) = (self.workspace::<T>(self.potrs_batch_len::<T>(a, b)?)?, self.stage.row::<i32>(a.count)?);
        // SAFETY: the workspace is as asked for.
        unsafe { self.run_potrs_batch::<T>(a, b, work.dense(), info.dense()) }
    }

    pub(crate) fn gesvd_len(&self, kind: Kind, a: Dense<'_>, job: u8) -> Result<usize> {
        match kind {
            Kind::F32 => self.sgesvd_len(a, job, job),
            Kind::F64 => self.dgesvd_len(a, job, job),
            Kind::ComplexF32 => self.cgesvd_len(a, job, job),
            _ => self.zgesvd_len(a, job, job),
        }
    }

    /// # Safety
    ///
    /// `work` calls a routine that stays within `uses`, and what is `read`.
    pub(crate) unsafe fn queue_reading<'a>(
        &'a self,
        read: &[Dense<'a>],
        uses: impl Iterator<Item = Use<'a>>,
        work: impl Fn(usize) -> Result<()>,
    ) -> Result<()> {
        let read = Vec::from_iter(read.iter().map(Dense::memory));
        let uses = uses.chain(gpubind_support::convert::uses(&read)?);
        // SAFETY: the caller owes the same.
        unsafe { self.queue(uses, |handle, _, _, _| work(handle)) }
    }
}
