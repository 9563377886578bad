//! What all the handles of the core have in common.

use crate::Context;

/// What every handle of the core can tell. Wrappers see it as a [`Handle`](crate::Handle).
pub trait Object {
    /// The vendor's handle; for a device, its number.
    fn raw(&self) -> usize;
    /// The device that it belongs to.
    fn context(&self) -> &Context;
    /// The use that queued work makes of it by naming it. Devices and streams outlive their work by themselves.
    fn in_use(&self) -> Option<crate::Use<'_>> {
        None
    }
}

impl Object for Context {
    #[inline]
    fn raw(&self) -> usize {
        self.info().id as usize
    }

    #[inline]
    fn context(&self) -> &Context {
        self
    }
}

/// Implements [`Object`], `Debug` and `close` for a handle that is one resource and whatever goes with it.
macro_rules! resource_object {
    ($handle:ident) => {
        impl $handle {
            /// Drops it, and reports the error of releasing it if nothing else holds it.
            #[inline]
            #[track_caller]
            pub fn close(self) -> $crate::Result<()> {
                let resource = self.resource.clone();
                drop(self);
                resource.close()
            }
        }

        impl $crate::Object for $handle {
            #[inline]
            fn raw(&self) -> usize {
                self.resource.raw()
            }

            #[inline]
            fn context(&self) -> &$crate::Context {
                self.resource.context()
            }

            #[inline]
            fn in_use(&self) -> Option<$crate::Use<'_>> {
                Some(self.resource.reading())
            }
        }

        impl std::fmt::Debug for $handle {
            #[inline]
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.resource.fmt(f)
            }
        }
    };
}
pub(crate) use resource_object;
