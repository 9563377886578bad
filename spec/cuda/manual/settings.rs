//! A device's identity and flags, where the plain C call would not give what HIP's does.

use gpubind_support::{Handle, Result, convert};

use super::{Device, DeviceFlags, sys};

impl Device {
    /// An identifier that no other device has. Each partition of a divided GPU has its own.
    #[inline]
    #[track_caller]
    pub fn uuid(&self) -> Result<[u8; 16]> {
        let _current = self.0.enter()?;
        let mut uuid = sys::CUuuid::default();
        // SAFETY: the call writes one `CUuuid`.
        unsafe { sys::cuDeviceGetUuid_v2(&raw mut uuid, self.0.raw() as _) }?;
        Ok(convert::bytes(uuid.bytes))
    }

    /// Replaces the device's settings, for every user in this process. At most one may be for scheduling.
    #[inline]
    #[track_caller]
    pub fn set_flags(&self, flags: DeviceFlags) -> Result<()> {
        // Every context maps host memory, and the flag is not among those that a primary context takes.
        self.set_primary_flags(flags - DeviceFlags::MAP_HOST)
    }
}
