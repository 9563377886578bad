//! Green contexts, and the sets of multiprocessors that they are made of.

use std::sync::Arc;

use gpubind_support::{self as support, Result, convert};

use super::green_contexts::{Origin, units_in};
use super::reviewed::describe_resources;
use super::{Device, GreenContext, Multiprocessors, sys};

pub(crate) const UNITS: &str = "multiprocessors";

// Without `CUdevResource` on 13.1 to 13.3: every release has this size and the count in this place, and writes no link to another.
pub(crate) type Raw = sys::CUdevResource;
// Without `CU_DEV_SM_RESOURCE_GROUP_PARAMS` on 13.1 to 13.3: they reserve the bytes of a later field, which stays 0.
pub(crate) type Group = sys::CU_DEV_SM_RESOURCE_GROUP_PARAMS;

/// How the driver knows some multiprocessors.
#[derive(Clone)]
pub(crate) struct Resources {
    raw: Raw,
    /// The handle that was asked, to which those bytes may refer.
    source: Arc<dyn Send + Sync>,
}

/// # Safety
///
/// `raw` is any release's resource, which the driver has filled with multiprocessors of the device when `source` was asked.
pub(crate) unsafe fn described<R>(
    device: &support::Device,
    raw: R,
    source: &(impl Clone + Send + Sync + 'static),
) -> Result<Multiprocessors> {
    const { assert!(size_of::<R>() == size_of::<Raw>()) };
    // SAFETY: the sizes are equal, and any bytes are a value of a C type.
    Ok(Multiprocessors::of(device, unsafe { std::mem::transmute_copy(&raw) }, Arc::new(source.clone())))
}

impl Multiprocessors {
    #[inline]
    fn of(device: &support::Device, raw: Raw, source: Arc<dyn Send + Sync>) -> Self {
        Self {
            count: units_in(&raw),
            resources: Resources { raw, source },
            device: device.clone(),
            origin: Origin::default(),
        }
    }

    /// What a split takes.
    #[inline]
    pub(crate) fn whole(&self) -> Result<&Raw> {
        Ok(&self.resources.raw)
    }

    /// One of its results.
    #[inline]
    pub(crate) fn part(&self, raw: Raw) -> Self {
        Self::of(&self.device, raw, self.resources.source.clone())
    }
}

impl Device {
    /// Creates a green context of `parts`, which come from one split of this device's multiprocessors.
    ///
    /// The driver keeps a small descriptor of them until the process ends. A capture may refuse it.
    #[inline]
    #[track_caller]
    pub fn green_context(&self, parts: &[Multiprocessors]) -> Result<GreenContext> {
        let parts = self.disjoint(parts)?;
        let mut resources: Vec<_> = parts.iter().map(|part| part.resources.raw).collect();
        let count = convert::number(resources.len())?;
        // SAFETY: the driver wrote each of the resources, for this device.
        let create = || unsafe { self.create_green_context(describe_resources(resources.as_mut_ptr() as _, count)?) };
        // SAFETY: creating a context queues nothing.
        let raw = convert::here(unsafe { self.0.outside_captures(std::iter::empty(), create) })?;
        // SAFETY: the context is new, and needs no more than what its parts came from.
        Ok(unsafe { GreenContext::from_parts(raw as _, Some(&self.0), vec![Box::new(parts)]) })
    }
}
