//! Sets of devices.

use std::sync::{Arc, Mutex, Weak};

use super::{Context, Shared};
use crate::process::lock;

/// Devices that may reach some memory. One that is closed drops out, since its access may end with its context.
#[derive(Default)]
pub(crate) struct ContextSet(Mutex<Vec<Weak<Shared>>>);

impl ContextSet {
    #[inline]
    pub(crate) fn contains(&self, context: &Context) -> bool {
        lock(&self.0).iter().any(|known| known.as_ptr() == Arc::as_ptr(&context.0))
    }

    /// Puts `device` in, or takes it out.
    #[inline]
    pub(crate) fn set(&self, context: &Context, member: bool) {
        let mut members = lock(&self.0);
        members.retain(|known| known.strong_count() > 0 && known.as_ptr() != Arc::as_ptr(&context.0));
        members.extend(member.then(|| Arc::downgrade(&context.0)));
    }

    #[inline]
    pub(crate) fn members(&self) -> Vec<Context> {
        lock(&self.0).iter().filter_map(Weak::upgrade).map(Context).collect()
    }
}
