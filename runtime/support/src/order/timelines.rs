//! All the streams of one device.

use std::sync::{Arc, Mutex, Weak};

use super::{Progress, Timeline};
use crate::context::Slot;
use crate::process::{self, Captures, lock};
use crate::{Context, Result};

#[derive(Default)]
struct Timelines(Mutex<Vec<Weak<Timeline>>>);

impl Slot for Timelines {
    fn index() -> usize {
        0
    }

    fn new() -> Self {
        Self::default()
    }
}

#[inline]
pub(super) fn enlist(timeline: &Arc<Timeline>) {
    process::WORK_REMAINS.get_or_init(|| || Context::all().iter().flat_map(of).any(|timeline| timeline.is_busy()));
    let mut timelines = lock(&timeline.context().slot::<Timelines>().0);
    if timelines.len() == timelines.capacity() {
        // The room puts the next search off for as long as this one took.
        timelines.retain(|known| known.strong_count() > 0);
        let live = timelines.len();
        timelines.reserve(live);
    }
    timelines.push(Arc::downgrade(timeline));
}

#[inline]
fn of(context: &Context) -> Vec<Arc<Timeline>> {
    lock(&context.slot::<Timelines>().0).iter().filter_map(Weak::upgrade).collect()
}

/// Whether one of a device's streams may be waiting for a write, which a wait for the whole device would keep back.
#[inline]
pub(crate) fn any_held(context: &Context) -> bool {
    of(context).iter().any(|timeline| timeline.is_held())
}

/// Waits for all the work on a device.
#[inline]
#[track_caller]
pub(crate) fn synchronize(context: &Context) -> Result<()> {
    let _current = context.enter()?;
    let captures = Captures::freeze();
    if !captures.any_open() {
        // SAFETY: the device is current, and no capture is there to break.
        return unsafe { context.driver().synchronize() };
    }
    drop(captures);
    for timeline in of(context) {
        timeline.synchronize()?;
    }
    Ok(())
}
