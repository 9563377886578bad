//! A device and its limits, of which safe kernels rely on the size of the stack.

use std::fmt;

use gpubind_support::{ErrorKind, Result};

use super::{Device, Limit};

/// The bytes of stack that each thread has until a program says otherwise, on both vendors.
const USUAL_STACK: usize = 1024;

impl Device {
    /// Changes a limit, for every user in this process. The driver may round the value, and may wait for the device.
    ///
    /// Size the heap and the `printf` buffer before a kernel first uses them. A capture may refuse it.
    ///
    /// Once safe typed kernels have been loaded, a `StackSize` below that of their reviews is an `InvalidValue` error.
    #[inline]
    #[track_caller]
    pub fn set_limit(&self, limit: Limit, value: usize) -> Result<()> {
        match limit {
            Limit::StackSize => self.0.resize_stack(value, || self.set_any_limit(limit, value)),
            _ => self.set_any_limit(limit, value),
        }
    }

    /// Gives each thread at least `bytes` of stack, for as long as the device is open.
    #[doc(hidden)]
    #[inline]
    #[track_caller]
    pub fn keep_stack(&self, bytes: usize) -> Result<()> {
        self.0.keep_stack(bytes, || match self.limit(Limit::StackSize) {
            Ok(present) if present >= bytes => Ok(()),
            // A release that cannot tell the size cannot change it either.
            Err(error) if error.kind() == ErrorKind::Unsupported && bytes <= USUAL_STACK => Ok(()),
            present => present.and_then(|_| self.set_any_limit(Limit::StackSize, bytes)),
        })
    }
}

impl PartialEq for Device {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Eq for Device {}

/// Its vendor's library and its ordinal.
impl fmt::Display for Device {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}
