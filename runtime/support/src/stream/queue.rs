//! The work that a stream and a capture both take.

use std::ffi::c_void;

use bytemuck::Pod;

use super::{Work, fill};
use crate::memory::{Span, check_lengths, in_ranges};
use crate::order::Reach;
use crate::{
    Context, Driver, Error, ErrorKind, Function, KernelArgs, LaunchConfig, Object, Result, Stream, Use, Uses, View,
    ViewMut,
};

/// A stream or a capture.
///
/// # Safety
///
/// [`enqueue`](Self::enqueue) must keep each resource alive, and ordered against its other uses, for as long as the
/// work may run. It succeeds only if it called the work and that succeeded.
pub unsafe trait Queue: Object + Sized {
    /// Whether the work is recorded for later, and not run.
    fn captures(&self) -> bool;

    /// The stream, if work runs on one and is not recorded.
    #[inline(always)]
    fn eager(&self) -> Option<&Stream> {
        None
    }

    /// Calls `work` with the raw stream, with the device current, so that what it queues is ordered by `uses`.
    ///
    /// A resource that this device cannot reach is an error. Errors of `work` are moved to the caller's line.
    ///
    /// # Safety
    ///
    /// What `work` queues must touch nothing but `uses`, in the way that each says, and go to that stream only.
    /// The stream is locked meanwhile, so `work` must neither call the core nor drop any of its objects.
    #[track_caller]
    unsafe fn enqueue<'a>(&self, uses: impl Uses<'a>, work: impl FnOnce(usize) -> Result<()>) -> Result<()>;

    /// The same, for work of a known kind.
    ///
    /// # Safety
    ///
    /// As for [`enqueue`](Self::enqueue).
    #[inline(always)]
    #[track_caller]
    unsafe fn enqueue_as<'a>(
        &self,
        _: Work<'_>,
        uses: impl Uses<'a>,
        work: impl FnOnce(usize) -> Result<()>,
    ) -> Result<()> {
        // SAFETY: the caller owes the same.
        unsafe { self.enqueue(uses, work) }
    }

    /// The same, for work that the driver gets wrong as nodes. A capture records what `stand_in` queues, which must be one
    /// node and never runs, and each replay calls `work` in its place.
    ///
    /// # Safety
    ///
    /// As for [`enqueue`](Self::enqueue), for both.
    #[track_caller]
    unsafe fn enqueue_apart<'a>(
        &self,
        uses: impl Uses<'a>,
        stand_in: impl FnOnce(usize) -> Result<()>,
        work: impl Fn(&dyn Driver, usize) -> Result<()> + Send + Sync + 'static,
    ) -> Result<()>;

    /// Queues a copy between views of one length.
    #[track_caller]
    fn copy<T: Pod, A, B>(&self, source: View<'_, T, A>, destination: ViewMut<'_, T, B>) -> Result<()> {
        check_lengths(source.len(), destination.len())?;
        // SAFETY: the views have one size, and the second is borrowed mutably.
        unsafe { copy(self, source.span(), destination.span()) }
    }

    /// Queues the writing of `value` to every element.
    #[track_caller]
    fn fill<T: Pod, K>(&self, destination: ViewMut<'_, T, K>, value: T) -> Result<()> {
        // SAFETY: the view is borrowed mutably, and holds a whole number of values.
        unsafe { fill::fill(self, destination.span(), bytemuck::bytes_of(&value)) }
    }

    /// Queues a kernel.
    ///
    /// # Safety
    ///
    /// The arguments must fit the kernel, and it must touch only what they lend it, without a race of its own.
    #[inline(always)]
    #[track_caller]
    unsafe fn launch(&self, function: &Function, config: LaunchConfig, args: impl KernelArgs) -> Result<()> {
        // SAFETY: the caller vouches for the kernel, and the driver queues nothing else.
        unsafe {
            super::launch::launch(
                self,
                Work::Kernel(function),
                function,
                &config,
                args,
                #[inline(always)]
                |stream, values| self.context().driver().launch(stream, function.raw(), &config, values),
            )
        }
    }

    /// The same, where `start` makes the driver's call with the raw stream and a pointer to each argument.
    ///
    /// # Safety
    ///
    /// As for [`launch`](Self::launch). `start` is work for [`enqueue`](Self::enqueue) that queues only this kernel.
    /// It is called again if memory had run out.
    #[inline]
    #[track_caller]
    unsafe fn launch_by(
        &self,
        function: &Function,
        config: &LaunchConfig,
        args: impl KernelArgs,
        start: impl FnMut(usize, &mut [*mut c_void]) -> Result<()>,
    ) -> Result<()> {
        let kind = Work::Other(std::any::type_name_of_val(&start));
        // SAFETY: the caller owes the same.
        unsafe { super::launch::launch(self, kind, function, config, args, start) }
    }
}

/// # Safety
///
/// The spans must have one size, and the caller must have the right to write the second.
#[track_caller]
pub(super) unsafe fn copy<Q: Queue>(queue: &Q, from: Span<'_>, to: Span<'_>) -> Result<()> {
    if from.aliases(to) {
        return Err(Error::new(ErrorKind::InvalidValue, "the source and the destination of a copy overlap"));
    }
    let mut uses = [from.copied(false), to.copied(true)];
    let (context, owners) = (queue.context(), uses.map(|used| used.resource.context()));
    let peers = from.is_on_device() && to.is_on_device() && owners[0] != owners[1] && owners.contains(&context);
    if peers {
        if queue.captures() {
            return Err(Error::new(ErrorKind::Unsupported, "a copy between two devices cannot be captured"));
        }
        uses = uses.map(|used| Use { reach: Reach::Vendor, ..used });
    }
    // SAFETY: the copy reads the first span and writes the second, which do not overlap. So does its stand-in.
    unsafe {
        if queue.captures() && from.bytes > 0 && strays(context, &uses) {
            let stand_in = |stream| issue_copy(context.driver(), stream, from.part(0, 1), to.part(0, 1));
            let (from, to) = (from.keep(), to.keep());
            return queue.enqueue_apart(uses, stand_in, move |driver, stream| {
                issue_copy(driver, stream, from.span(), to.span())
            });
        }
        queue.enqueue_as(Work::Copy, uses, |stream| {
            if !peers {
                return issue_copy(context.driver(), stream, from, to);
            }
            in_ranges([from, to], |[from, to]| {
                let [source, target] = owners.map(|owner| owner.info().place());
                context.driver().copy_peer(stream, source, from.copy_address(), target, to.copy_address(), from.bytes)
            })
        })
    }
}

/// Whether a node of `context` that copies with these uses would run on another device.
#[inline]
pub(crate) fn strays(context: &Context, uses: &[Use<'_>]) -> bool {
    uses.iter().any(|used| used.resource.context() != context) && context.driver().faults().stray_copies
}

/// Makes the driver calls of a copy.
///
/// # Safety
///
/// It must be part of work that is being queued on `stream` with a read of `from` and a write of `to`, which have one
/// size and do not overlap.
#[inline]
pub(super) unsafe fn issue_copy(driver: &dyn Driver, stream: usize, from: Span<'_>, to: Span<'_>) -> Result<()> {
    // SAFETY: the caller vouches for every part.
    in_ranges([from, to], |[from, to]| unsafe { driver.copy(stream, from.copy_address(), to.copy_address(), to.bytes) })
}
