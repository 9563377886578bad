//! What tells devices apart.

use gpubind_support::{Handle, Result, convert};

use super::{Device, sys};

impl Device {
    /// An identifier that no other device has.
    #[inline]
    #[track_caller]
    pub fn uuid(&self) -> Result<[u8; 16]> {
        let _current = self.0.enter()?;
        let mut uuid = sys::hipUUID::default();
        // SAFETY: the call writes one `hipUUID`.
        unsafe { sys::hipDeviceGetUuid(&raw mut uuid, self.0.raw() as _) }?;
        Ok(convert::bytes(uuid.bytes))
    }
}
