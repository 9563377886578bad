//! Where a stream's work goes while its thread is recording.

use std::cell::RefCell;
use std::sync::Arc;

use super::{Event, Stream};
use crate::memory::{Allocation, Source};
use crate::process::{self, Mode};
use crate::{Context, Driver, Error, ErrorKind, Function, Object, PinnedFlags, Result, Use};

/// Queues work on a stream of a driver.
pub(crate) type Calls = Arc<dyn Fn(&dyn Driver, usize) -> Result<()> + Send + Sync>;

/// What a piece of work is. That tells a recording what it must follow, and whether a later one can replace it.
#[derive(Clone, Copy)]
pub enum Work<'a> {
    /// A plain launch.
    Kernel(&'a Function),
    /// A copy of one range.
    Copy,
    /// A fill of one range.
    Fill,
    /// A copy or a fill of a region.
    Region,
    /// A math library's call.
    Library,
    /// The user's own calls, which may rely on the order of the stream.
    Foreign,
    /// Another call of the driver's, by its name.
    Other(&'static str),
}

/// A recording, as streams see it.
pub(crate) trait Recorder {
    fn context(&self) -> &Context;

    /// Records what `work` queues. If there are calls `apart`, a replay makes those in its place.
    ///
    /// # Safety
    ///
    /// As for [`Queue::enqueue_apart`](super::Queue::enqueue_apart).
    #[track_caller]
    unsafe fn record(
        &self,
        kind: Work<'_>,
        uses: &[Use<'_>],
        work: &mut dyn FnMut(usize) -> Result<()>,
        apart: Option<Calls>,
    ) -> Result<()>;

    /// Whether work with `uses` would have more to follow if it also had `extra`.
    fn would_wait(&self, uses: &[Use<'_>], extra: Use<'_>) -> bool;

    /// Notes that the work so far is followed by a record of `event`, or a wait for it.
    #[track_caller]
    fn event(&self, event: &Event, is_record: bool) -> Result<()>;

    /// Memory for a buffer that is not empty. If that outlives the recording it has the bytes of `initial`, or zeros.
    #[track_caller]
    fn temporary(&self, bytes: usize, initial: Option<Allocation>) -> Result<Allocation>;
}

thread_local! {
    static RECORDER: RefCell<Option<Arc<dyn Recorder>>> = const { RefCell::new(None) };
}

/// Gives `recorder` the work that this thread queues during `code`.
pub(crate) fn record_with<R>(recorder: Arc<dyn Recorder>, code: impl FnOnce() -> R) -> R {
    struct Restore(Option<Arc<dyn Recorder>>);
    impl Drop for Restore {
        #[inline]
        fn drop(&mut self) {
            RECORDER.set(self.0.take());
        }
    }
    let _restore = Restore(RECORDER.replace(Some(recorder)));
    Mode::Recorded.during(code)
}

impl Stream {
    /// The thread's recording, if it has one. That takes no work for another device.
    #[inline]
    #[track_caller]
    pub(crate) fn recorder(&self) -> Result<Option<Arc<dyn Recorder>>> {
        if process::is_recording() { self.find_recorder() } else { Ok(None) }
    }

    #[cold]
    #[track_caller]
    fn find_recorder(&self) -> Result<Option<Arc<dyn Recorder>>> {
        process::check()?;
        match RECORDER.with_borrow(Clone::clone) {
            Some(recorder) if recorder.context() != self.context() => {
                let message =
                    format!("work on {} cannot be part of a capture on {}", self.context(), recorder.context());
                Err(Error::new(ErrorKind::Unsupported, message))
            }
            recorder => Ok(recorder),
        }
    }

    /// # Safety
    ///
    /// As for [`Recorder::record`].
    #[cold]
    #[inline]
    #[track_caller]
    pub(super) unsafe fn record(
        &self,
        kind: Work<'_>,
        uses: &[Use<'_>],
        work: &mut dyn FnMut(usize) -> Result<()>,
        apart: Option<Calls>,
    ) -> Result<()> {
        let recorder = self.recorder()?.expect("the thread is recording");
        // SAFETY: the caller owes the same.
        unsafe { recorder.record(kind, uses, work, apart) }
    }

    /// Has `queue` give new memory that is no temporary its first contents: now, and in a recording at each replay too.
    pub fn initialise(&self, mut queue: impl FnMut() -> Result<()>) -> Result<()> {
        process::aside(&mut queue)?;
        if process::is_recording() { queue() } else { Ok(()) }
    }

    /// Host memory that a graph can keep, where eager work would use a staging block.
    #[inline]
    #[track_caller]
    pub(super) fn lasting_block(&self, bytes: usize) -> Result<Allocation> {
        Allocation::piece(self.context(), Source::Pinned(PinnedFlags::empty()), bytes, None)
    }

    /// The same, with a copy of `data`, which is not empty.
    #[inline]
    #[track_caller]
    pub(super) fn lasting_copy(&self, data: &[u8]) -> Result<Allocation> {
        let memory = self.lasting_block(data.len())?;
        // SAFETY: the memory is idle, ours alone and as long as the data.
        unsafe { memory.span(0, data.len()).host::<u8>().copy_from_nonoverlapping(data.as_ptr(), data.len()) };
        Ok(memory)
    }
}
