//! What a BLAS must do, for arguments that have been checked.

use gpubind_support::attached::Precision;
use gpubind_support::{Destructor, Device, Result};

use super::DataType;
use super::operands::{Elements, Product, Stored};

/// One call, whose operands are cut to what the library takes. Scalars are widened, which loses nothing.
#[derive(Clone, Copy)]
pub(crate) enum Call {
    Axpy { alpha: f64, x: Elements, y: Elements },
    Scal { alpha: f64, x: Elements },
    Dot { x: Elements, y: Elements, result: usize },
    Nrm2 { x: Elements, result: usize },
    Gemv { alpha: f64, a: Stored, x: Elements, beta: f64, y: Elements },
    Gemm { alpha: f64, product: Product, beta: f64 },
    Mixed { alpha: f32, product: Product, beta: f32, input: DataType, output: DataType },
}

/// A vendor's BLAS.
///
/// Callers of the `unsafe` methods owe a live handle that no other thread is using, its device current, and arguments
/// that lie in memory of their type which stays alive and ordered until the work has ended.
pub(crate) trait Calls: Sync {
    fn create(&self) -> Result<(usize, Destructor)>;
    /// Refuses a device on which a product of matrices would end the process. The library is loaded.
    fn check_products(&self, device: &Device) -> Result<()>;
    /// The size of the workspace that a handle should have, or 0 if this release takes none.
    fn workspace_bytes(&self) -> usize;
    /// Gives a handle a stream, and the address and the size of its workspace.
    unsafe fn bind(&self, handle: usize, stream: usize, workspace: [usize; 2]) -> Result<()>;
    /// Prepares a new handle, and gives it its stream.
    unsafe fn start(&self, handle: usize, stream: usize) -> Result<()>;
    unsafe fn queue(&self, handle: usize, precision: Precision, call: Call) -> Result<()>;
}
