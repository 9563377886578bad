//! What rocSOLVER can do, where the family's libraries differ.

pub(crate) use crate::hipblas::Blas;
/// Its routines multiply matrices, at which rocBLAS aborts on a device that it was not built for.
pub(crate) use crate::hipblas::products::check as check_device;

/// It squares elements as they are, so those far from 1 give wrong results, and so does a NaN.
pub(crate) const SCALES_ITSELF: bool = false;

/// The most elements for LU, Cholesky's factor and QR.
pub(crate) const MOST_ELEMENTS: usize = i32::MAX as usize;

/// The 32-bit words of a pivot.
pub(crate) const PIVOT_WORDS: usize = 1;

pub(crate) const ORGTR_WAITS: bool = false;

/// The most rows for which a batch by Jacobi's method only queues work. hipSOLVER allocates inside the call, and frees that
/// for a longer batch though a graph still uses it.
pub(crate) const QUEUED_JACOBI_ROWS: usize = 0;

/// Whether `sygvj` adds the order to the place of a pivot, as `sygvd` does.
pub(crate) const SYGVJ_ADDS_ORDER: bool = true;

/// Whether the results of `gesvdj` and `gesvda` can be taken as they are. rocSOLVER's `gesvdj` works on `adjoint(a) * a` and
/// does not sort again, and its `gesvda` leaves out values that are equal or 0, and reports success.
pub(crate) const TRUSTS_SVD: bool = false;

/// The statuses which say that the length of a workspace passes 31 bits.
pub(crate) const TOO_LONG: &[&str] = &["HIPSOLVER_STATUS_INTERNAL_ERROR"];
