//! What cuSOLVER can do, where the family's libraries differ.

use gpubind_support::loader::Release;

pub(crate) use crate::cublas::Blas;
pub(crate) use crate::cublas::products::check as check_device;

/// Its QR, bidiagonal form, `gesvd` and Jacobi's method for one matrix take elements of any size, and fail on a NaN. `sytrd`,
/// the eigenvalues that come from that, `gesvda` and the routines for batches do not.
pub(crate) const SCALES_ITSELF: bool = true;

/// The most elements for LU, Cholesky's factor and QR.
pub(crate) const MOST_ELEMENTS: usize = usize::MAX;

/// The 32-bit words of a pivot.
pub(crate) const PIVOT_WORDS: usize = 2;

pub(crate) const ORGTR_WAITS: bool = true;

/// The most rows for which a batch by Jacobi's method only queues work.
pub(crate) const QUEUED_JACOBI_ROWS: usize = 32;

/// Whether `sygvj` adds the order to the place of a pivot, as `sygvd` does.
pub(crate) const SYGVJ_ADDS_ORDER: bool = false;

/// Whether the results of `gesvdj` and `gesvda` can be taken as they are.
pub(crate) const TRUSTS_SVD: bool = true;

/// The statuses which say that the length of a workspace passes 31 bits.
pub(crate) const TOO_LONG: &[&str] = &[];

/// Whether the driver can run a release. 11.4 came with CUDA 12, and 12 with CUDA 13.
pub(crate) fn fits(release: Release) -> Result<(), String> {
    crate::cuda::setup::fits(Release::new(release.major + u32::from(release >= Release::new(11, 4)), 0))
}
