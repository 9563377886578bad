//! Whether cuBLAS can multiply matrices on a device.

use gpubind_support::{Device, Result};

/// cuBLAS reports a device that it has no kernels for by itself.
pub(super) fn check(_: &Device) -> Result<()> {
    Ok(())
}
