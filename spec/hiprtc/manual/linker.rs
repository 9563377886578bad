//! Finishing a link.

use gpubind_support::{Result, convert};

use super::program::deeply;
use super::{Linker, architecture, sys};
use crate::hip::Device;

impl Linker {
    /// Links the inputs into a code object for `device`. hiprtc keeps no log of a failed link.
    #[inline]
    #[track_caller]
    pub fn link(self, device: &Device) -> Result<Vec<u8>> {
        architecture::check(device.properties()?.architecture())?;
        // hiprtc links for the current device.
        let _current = device.0.enter()?;
        let (mut code, mut size) = (std::ptr::null_mut(), 0);
        // SAFETY: the linker is alive, those who added its inputs vouched for them, and the architecture is known.
        deeply(|| unsafe { sys::hiprtcLinkComplete(self.as_raw(), &raw mut code, &raw mut size) })?;
        convert::non_null("hiprtcLinkComplete", code as usize)?;
        // SAFETY: the linker owns `size` bytes there until it is dropped.
        Ok(unsafe { std::slice::from_raw_parts(code.cast::<u8>(), size) }.to_vec())
    }
}
