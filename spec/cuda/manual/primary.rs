//! What the primary context and the attributes of its streams need besides roles.

use gpubind_support::{AsView, DriverCalls, Pod, Result, Use, convert};

use super::driver::DRIVER;
use super::{AccessPolicy, CacheAccess, Device, DeviceFlags, reviewed};

impl Device {
    /// Whether anything in this process holds the primary context of the device at that position. Asking does not
    /// create the context, as [`new`](Self::new) would.
    #[inline]
    #[track_caller]
    pub fn is_active(ordinal: usize) -> Result<bool> {
        let count = Self::count()?;
        if ordinal >= count {
            return Err(gpubind_support::Device::missing(ordinal, count));
        }
        // SAFETY: the calls only ask about a device of the driver's.
        unsafe { reviewed::raw_is_active(DRIVER.device_at(convert::number(ordinal)?)?) }
    }

    /// Replaces the device's settings, for every user in this process. At most one may be for scheduling.
    #[inline]
    #[track_caller]
    pub fn set_flags(&self, flags: DeviceFlags) -> Result<()> {
        // Every context maps host memory, and the flag is not among those that a primary context takes.
        self.set_primary_flags(flags - DeviceFlags::MAP_HOST)
    }
}

/// The policy for a window of memory. It uses nothing, since no element is touched.
#[track_caller]
pub(crate) fn window<T: Pod>(
    device: &gpubind_support::Device,
    memory: &impl AsView<T>,
    hit_ratio: f32,
    hit: CacheAccess,
    miss: CacheAccess,
) -> Result<(AccessPolicy, [Use<'static>; 0])> {
    let ((address, bytes, _), _) = convert::read(device, memory)?;
    Ok((AccessPolicy { address: address as u64, bytes, hit_ratio, hit, miss }, []))
}
