//! Green contexts, and the sets of multiprocessors that they are made of.

use std::sync::Arc;

use gpubind_support::{self as support, Result, convert};

use super::reviewed::{describe_resources, raw_split, split_by_count};
use super::{Device, GreenContext, Multiprocessors, SplitFlags, sys};

pub(crate) const UNITS: &str = "multiprocessors";

// Without `CUdevResource` on 13.1 to 13.3: every release has this size and the count in this place, and writes no link to another.
type Raw = sys::CUdevResource;
// Without `CU_DEV_SM_RESOURCE_GROUP_PARAMS` on 13.1 to 13.3: they reserve the bytes of a later field, which stays 0.
type Group = sys::CU_DEV_SM_RESOURCE_GROUP_PARAMS;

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
        // SAFETY: all its bytes are initialised, and the member is a number.
        let count = unsafe { raw.anon0.sm.smCount };
        Self { resources: Resources { raw, source }, count, device: device.clone() }
    }

    /// Splits off at most `groups` equal groups of at least `at_least` each, and gives them with the rest, if any.
    ///
    /// The driver rounds the size up to what the device needs. To split a part again, make a green context of it and
    /// ask that for its [`multiprocessors`](GreenContext::multiprocessors).
    #[inline]
    #[track_caller]
    pub fn split(&self, groups: u32, at_least: u32, flags: SplitFlags) -> Result<(Vec<Self>, Option<Self>)> {
        let mut made = groups.min(self.count());
        let (mut parts, mut rest) = self.room(made as usize)?;
        let (result, input) = (parts.as_mut_ptr() as usize, &raw const self.resources.raw as usize);
        // SAFETY: `parts` has room for `made` resources.
        unsafe { split_by_count(result, &mut made, input, &raw mut rest as usize, flags, at_least)? };
        parts.truncate(made as usize);
        Ok(self.divided(parts, rest))
    }

    /// Splits off groups of exactly these sizes, which the device must allow, and gives them with the rest, if any.
    /// A size of 0 takes as many as can be had.
    #[inline]
    #[track_caller]
    pub fn split_into(&self, sizes: &[u32]) -> Result<(Vec<Self>, Option<Self>)> {
        let (mut parts, mut rest) = self.room(sizes.len())?;
        let group = |&size| Group { smCount: size, ..Default::default() };
        let mut groups = Vec::from_iter(sizes.iter().map(group));
        let (result, input) = (parts.as_mut_ptr() as usize, &raw const self.resources.raw as usize);
        // SAFETY: both arrays have that many elements.
        unsafe { raw_split(result, sizes.len(), input, &raw mut rest as usize, groups.as_mut_ptr() as usize)? };
        Ok(self.divided(parts, rest))
    }

    /// Enters the device, and makes room for the results of a split.
    #[inline]
    #[track_caller]
    fn room(&self, groups: usize) -> Result<(Vec<Raw>, Raw)> {
        let _current = self.device.enter()?;
        self.check_groups(groups)?;
        Ok((vec![Default::default(); groups], Default::default()))
    }

    #[inline]
    fn divided(&self, parts: Vec<Raw>, rest: Raw) -> (Vec<Self>, Option<Self>) {
        let part = |raw| Self::of(&self.device, raw, self.resources.source.clone());
        (parts.into_iter().map(part).collect(), Some(part(rest)).filter(|rest| rest.count() > 0))
    }
}

impl Device {
    /// Creates a green context of `parts`, which come from one split of this device's multiprocessors.
    ///
    /// The driver keeps a small descriptor of them until the process ends. A capture may refuse it.
    #[inline]
    #[track_caller]
    pub fn green_context(&self, parts: &[Multiprocessors]) -> Result<GreenContext> {
        self.check_parts(parts)?;
        let mut resources: Vec<_> = parts.iter().map(|part| part.resources.raw).collect();
        let count = convert::number(resources.len())?;
        // SAFETY: the driver wrote each of the resources, for this device.
        let create = || unsafe { self.create_green_context(describe_resources(resources.as_mut_ptr() as _, count)?) };
        // SAFETY: creating a context queues nothing.
        let raw = convert::here(unsafe { self.0.outside_captures(std::iter::empty(), create) })?;
        // SAFETY: the context is new, and needs no more than what its parts came from.
        Ok(unsafe { GreenContext::from_parts(raw as _, Some(&self.0), vec![Box::new(parts.to_vec())]) })
    }
}
