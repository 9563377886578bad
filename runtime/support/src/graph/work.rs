//! The work of each kind of node, taken apart into numbers for the driver and the parts that the node holds.
//!
//! Where a node of the driver's would do a fill or a copy wrong, the work is captured as on a stream, and that graph
//! runs in the node's place. The driver then gets numbers that it accepts, and never runs them.

use std::any::type_name;
use std::sync::Arc;

use bytemuck::Pod;

use super::{Capture, Part, invalid};
use crate::driver::{RawCopy, Rows};
use crate::memory::check_lengths;
use crate::shaped::{Region, RegionMut};
use crate::stream::{copy_region, fill_region, launch, plan_copy, plan_rows, strays};
use crate::{
    Context, Error, ErrorKind, Flaws, Function, KernelArgs, LaunchConfig, Object, Queue, Result, Uses, View, ViewMut,
    Word,
};

/// Past this, a copy of a region faults.
const MAX_PITCH: usize = i32::MAX as usize;

/// A launch with copies of its arguments.
pub(super) struct Launch {
    pub(super) function: usize,
    pub(super) config: LaunchConfig,
    pub(super) pointers: Vec<usize>,
    _values: Box<dyn Send + Sync>,
}

impl Launch {
    pub(super) fn new(function: &Function, config: LaunchConfig, args: &impl KernelArgs) -> Self {
        let values = crate::kernel::copies(args);
        let pointers = values.iter().map(|value| value.as_ptr() as usize).chain([0]).collect();
        Self { function: function.raw(), config, pointers, _values: Box::new(values) }
    }
}

/// What [`Part::copy`] gave for a node.
struct RangeCopy([usize; 3]);

/// A fill of one range, as it was asked for.
#[derive(Clone, Copy, Debug)]
pub struct Fill {
    /// The first word.
    pub address: usize,
    /// Its value.
    pub word: u32,
    /// Its bytes.
    pub size: usize,
    /// The number of words.
    pub count: usize,
}

impl Part {
    /// A launch: the address of the array that points at each argument.
    #[track_caller]
    pub fn launch(function: &Function, config: &LaunchConfig, args: &impl KernelArgs) -> Result<(usize, Vec<Self>)> {
        launch::check(function, args)?;
        Self::check_work(config.grid.x.min(config.grid.y).min(config.grid.z) as usize)?;
        let _current = function.context().enter()?;
        function.context().driver().check_launch_capture()?;
        // SAFETY: the kernel is held, and its device is current.
        unsafe { function.context().driver().check_block(function.raw(), config)? };
        let launch = Launch::new(function, *config, args);
        let (address, uses) =
            (launch.pointers.as_ptr() as usize, launch::Lent(Some(function.running()), args).listed());
        Ok((address, uses.into_iter().map(Self::from).chain([Self::data(launch)]).collect()))
    }

    /// A copy: the address of the source, that of the destination, and the bytes.
    #[track_caller]
    pub fn copy<T: Pod, A, B>(
        context: &Context,
        source: View<'_, T, A>,
        destination: ViewMut<'_, T, B>,
    ) -> Result<([usize; 3], Vec<Self>)> {
        check_lengths(source.len(), destination.len())?;
        let (from, to) = (source.span(), destination.span());
        Self::check_work(from.bytes)?;
        if from.aliases(to) {
            return Err(invalid("a node cannot copy memory onto itself".to_owned()));
        }
        let uses = [from.copied(false), to.copied(true)];
        let (mut bytes, mut parts) = (to.bytes, Vec::from(uses.map(Self::from)));
        // A copy between two devices' own memory is of another kind, which stays with its graph.
        let peers =
            from.is_on_device() && to.is_on_device() && uses[0].resource.context() != uses[1].resource.context();
        if (strays(context, &uses) && !peers)
            || [from, to].iter().any(|span| span.crosses_mappings(Flaws::RANGES_END_AT_MAPPINGS))
        {
            parts.push(substitute(context, |capture| capture.copy(source, destination))?);
            bytes = 1;
        } else if !peers {
            parts.push(Self::data(RangeCopy([from.copy_address(), to.copy_address(), bytes])));
        }
        Ok(([from.copy_address(), to.copy_address(), bytes], parts))
    }

    /// What can run in the place of a copy, or of a child with one, that has these parts.
    #[inline]
    pub(super) fn understudy(parts: &[Self]) -> Option<Self> {
        if let Some((child, _)) = parts.iter().find_map(Self::as_child) {
            return child.snapshot().has_copies().then(|| Self::substitute(Arc::clone(child)));
        }
        let [from, to, bytes] = Self::find::<RangeCopy>(parts)?.0;
        // SAFETY: the node holds both ranges beside these calls, and a replay orders them.
        Some(Self::calls(Arc::new(move |driver, stream| unsafe { driver.copy(stream, from, to, bytes) })))
    }

    /// A fill, as the driver's node is to have it.
    #[track_caller]
    pub fn fill<T: Pod, K>(context: &Context, destination: ViewMut<'_, T, K>, value: T) -> Result<(Fill, Vec<Self>)> {
        let (span, bytes) = (destination.span(), bytemuck::bytes_of(&value));
        Self::check_work(span.bytes)?;
        // The widest word, so that an update to another value is least likely to change the node's shape.
        let size = [4, 2, 1].into_iter().find(|&size| (bytes.len() | span.address()).is_multiple_of(size)).unwrap_or(1);
        if bytes[size..] != bytes[..bytes.len() - size] {
            let (name, remedy) = (type_name::<T>(), "capture the fill, and add that graph as a child");
            return Err(invalid(format!(
                "this `{name}` does not repeat every {size} bytes, as a node needs; {remedy}"
            )));
        }
        let word = bytes[..size].iter().rfold(0, |word, &byte| word << 8 | u32::from(byte));
        let mut fill = Fill { address: span.address(), word, size, count: span.bytes / size };
        let mut parts = vec![span.addressed(true).into()];
        // A node is checked as a region is, even if it has one row.
        if span.crosses_mappings(Flaws::REGIONS_END_AT_MAPPINGS) {
            parts.extend([substitute(context, |capture| capture.fill(destination, value))?, Self::data(fill)]);
            fill.count = 1;
        }
        Ok((fill, parts))
    }

    /// A copy between regions.
    #[inline]
    #[track_caller]
    pub fn copy_region(
        context: &Context,
        source: Region<'_>,
        mut destination: RegionMut<'_>,
    ) -> Result<(RawCopy, Vec<Self>)> {
        let in_parts = needs_parts(context, source) || needs_parts(context, destination.region());
        let (Some(mut copy), uses) = plan_copy(context, source, destination.region_mut())? else {
            return Err(no_work());
        };
        if copy.peers {
            return Err(Error::new(ErrorKind::Unsupported, "a node cannot copy a region between two devices"));
        }
        let mut parts = Vec::from(uses.map(Self::from));
        let largest = [copy.from.pitch, copy.to.pitch, copy.size[1], copy.size[2]].into_iter().max();
        if in_parts || largest > Some(MAX_PITCH) || strays(context, &uses) {
            parts.push(substitute(context, |capture| copy_region(capture, source, destination.region_mut()))?);
            copy.size = [copy.element, 1, 1];
            for side in [&mut copy.from, &mut copy.to].into_iter().filter(|side| side.pitch > MAX_PITCH) {
                (side.pitch, side.rows, side.origin) = (copy.element, 1, [0; 3]);
            }
        }
        Ok((copy, parts))
    }

    /// A fill of a region, for a new node or for one that `had_work`.
    #[inline]
    #[track_caller]
    pub fn fill_region(
        context: &Context,
        mut destination: RegionMut<'_>,
        value: &[u8],
        had_work: bool,
    ) -> Result<(Rows, Vec<Self>)> {
        let (Some(mut rows), used) = plan_rows(destination.region_mut(), value)? else { return Err(no_work()) };
        let mut parts = vec![used.into()];
        if rows.width * rows.word.size() == rows.pitch {
            (rows.width, rows.pitch, rows.height) = (rows.width * rows.height, rows.pitch * rows.height, 1);
        }
        let faults = context.driver().faults();
        let wrong_rows = (faults.wide_fills && !matches!(rows.word, Word::U8(_)))
            || (faults.refills && had_work)
            || destination.region().loses_rows();
        if (rows.height > 1 && wrong_rows) || needs_parts(context, destination.region()) {
            parts.push(substitute(context, |capture| fill_region(capture, destination.region_mut(), value))?);
            (rows.width, rows.height, rows.pitch) = (1, 1, rows.word.size());
        }
        Ok((rows, parts))
    }

    /// Refuses a node whose amount of work is 0, as drivers do less clearly.
    #[inline]
    #[track_caller]
    pub fn check_work(amount: usize) -> Result<()> {
        if amount == 0 { Err(no_work()) } else { Ok(()) }
    }
}

/// Whether the work on a region is to be done in several calls. A driver without faults takes any that fits its fields.
#[inline]
fn needs_parts(context: &Context, region: Region<'_>) -> bool {
    region.crosses_mappings() || region.is_large() && context.driver().faults().any()
}

#[track_caller]
fn substitute(context: &Context, work: impl FnOnce(&Capture) -> Result<()>) -> Result<Part> {
    let capture = Capture::begin(context)?;
    crate::base::here(work(&capture))?;
    capture.finish().map(Arc::new).map(Part::substitute)
}

#[inline]
#[track_caller]
fn no_work() -> Error {
    invalid("a node must have work to do; use `add_empty` for none".to_owned())
}
