//! Green contexts, and the sets of compute units that they are made of.

use std::fmt;
use std::sync::{Arc, OnceLock};

use gpubind_support::convert::invalid;
use gpubind_support::{self as support, Error, ErrorKind, Handle, Result};

use super::green_contexts::{Origin, units_in};
use super::{Device, Event, GreenContext, Multiprocessors, Stream, reviewed, sys};

pub(crate) const UNITS: &str = "compute units";

pub(crate) type Raw = sys::hipDevResource;
pub(crate) type Group = sys::hipDevSmResourceGroupParams;

/// HIP's bytes for each run of units. Those that it gives for a stream do not say which units, and are not kept.
pub(crate) type Resources = Vec<Raw>;

/// What a green context holds beside its handle.
#[derive(Clone)]
pub(crate) struct Contents {
    units: Multiprocessors,
    /// A stream that the first record makes. It keeps the handle, and not these contents.
    anchor: Arc<OnceLock<support::Stream>>,
}

impl Multiprocessors {
    /// What a split takes.
    #[inline]
    #[track_caller]
    pub(crate) fn whole(&self) -> Result<&Raw> {
        let [whole] = &self.resources[..] else {
            let message = "HIP cannot split the compute units of a stream, or of a context that has several parts";
            return Err(Error::new(ErrorKind::Unsupported, message));
        };
        Ok(whole)
    }

    /// One of its results.
    #[inline]
    pub(crate) fn part(&self, run: Raw) -> Self {
        Self::of(&self.device, vec![run])
    }

    #[inline]
    fn of(device: &support::Device, runs: Vec<Raw>) -> Self {
        Self {
            count: runs.iter().map(units_in).sum(),
            resources: runs,
            device: device.clone(),
            origin: Origin::default(),
        }
    }
}

impl fmt::Debug for Contents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.units.fmt(f)
    }
}

impl Device {
    /// All its compute units, to [`split`](Multiprocessors::split) among green contexts.
    #[inline]
    #[track_caller]
    pub fn multiprocessors(&self) -> Result<Multiprocessors> {
        let _current = self.0.enter()?;
        // SAFETY: the device is open.
        Ok(Multiprocessors::of(&self.0, vec![unsafe { reviewed::raw_device_units(self.0.raw())? }]))
    }

    /// Creates a green context of `parts`, which come from one split of this device's compute units.
    #[inline]
    #[track_caller]
    pub fn green_context(&self, parts: &[Multiprocessors]) -> Result<GreenContext> {
        let parts = self.disjoint(parts)?;
        if parts.iter().any(|part| part.resources.is_empty()) {
            return Err(invalid(format!("a green context needs compute units of {self}, and not those of a stream")));
        }
        let mut runs = Vec::from_iter(parts.iter().flat_map(|part| part.resources.iter().copied()));
        let _current = self.0.enter()?;
        // SAFETY: HIP wrote each of the resources for this device, and the descriptor and the context are new.
        unsafe {
            let raw = self.create_green_context(reviewed::raw_describe(runs.as_mut_ptr(), runs.len())?)?;
            let contents = Contents { units: Multiprocessors::of(&self.0, runs), anchor: Arc::default() };
            Ok(GreenContext::from_parts(raw as _, Some(&self.0), Vec::new(), contents))
        }
    }
}

impl Stream {
    /// The compute units on which its kernels run. HIP tells only their number; see [`compute_units`](Self::compute_units).
    #[inline]
    #[track_caller]
    pub fn multiprocessors(&self) -> Result<Multiprocessors> {
        let device = self.0.device();
        let _current = device.enter()?;
        // SAFETY: the stream is held.
        let own = unsafe { reviewed::raw_stream_units(self.0.raw())? };
        Ok(Multiprocessors {
            resources: Vec::new(),
            count: units_in(&own),
            device: device.clone(),
            origin: Origin::default(),
        })
    }
}

impl GreenContext {
    /// The device that it is a part of.
    #[inline]
    pub fn device(&self) -> Device {
        Device(self.1.units.device.clone())
    }

    /// Its compute units, which can be split further if it has one part.
    #[inline]
    pub fn multiprocessors(&self) -> Result<Multiprocessors> {
        Ok(self.1.units.clone())
    }

    /// Records `event` behind the work of all its streams. A capture may refuse it.
    #[inline]
    #[track_caller]
    pub fn record(&self, event: &Event) -> Result<()> {
        // HIP records nothing in a context without streams. Otherwise the event refers to any one of them, and the
        // context holds them all.
        let anchor = match self.1.anchor.get() {
            Some(anchor) => anchor,
            None => self.stream().map(|new| self.1.anchor.get_or_init(|| new.0))?,
        };
        event.0.attach(anchor)?;
        // SAFETY: the event now keeps that stream, and so the context.
        unsafe { self.record_streams(event) }
    }
}
