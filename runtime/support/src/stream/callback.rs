//! Host closures that run in stream order.

use std::panic::Location;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::{Queue, Stream};
use crate::process::{self, TIMER, Tokens, WAKER};
use crate::{Context, Error, ErrorKind, Flaws, Object, Result};

type Callback = Box<dyn FnOnce(i64) + Send>;

/// A closure is taken exactly once, whatever a failed call has queued. With it is its device, if that is watched.
static PENDING: Tokens<(Callback, Option<Context>)> = Tokens::new();
/// Whether [`look_for_faults`] is going to run again.
static WATCHING: AtomicBool = AtomicBool::new(false);
const WATCH_PERIOD: Duration = Duration::from_millis(250);

impl Stream {
    /// Queues a closure, which learns whether the work before it succeeded.
    #[track_caller]
    pub fn callback(&self, callback: impl FnOnce(Result<()>) + Send + 'static) -> Result<()> {
        process::refuse_recording("`Stream::callback`")?;
        // It may wait for a thread that first needs the work before it.
        self.0.timeline.watch([].into_iter(), || Ok(()))?;
        self.prompt_callback(callback)
    }

    /// The same, for a closure that never blocks.
    #[track_caller]
    pub(super) fn prompt_callback(&self, callback: impl FnOnce(Result<()>) + Send + 'static) -> Result<()> {
        let location = Location::caller();
        self.add_callback(Box::new(move |status| {
            callback(match status {
                0 => Ok(()),
                code => {
                    let error = Error::new(ErrorKind::DeviceFault, "earlier work on the stream failed");
                    Err(error.with_status(code, None).at(location))
                }
            })
        }))
    }

    #[inline]
    #[track_caller]
    fn add_callback(&self, callback: Callback) -> Result<()> {
        process::check()?;
        process::refuse_recording("a future, as from `Stream::completion`,")?;
        let watched = self.context().has(Flaws::CALLBACKS_MISS_FAULTS);
        if watched {
            TIMER.start()?;
            WAKER.start()?;
        }
        let token = PENDING.add((callback, watched.then(|| self.context().clone())));
        // SAFETY: a callback is lent no resource.
        let queued = unsafe {
            self.enqueue([], |stream| {
                self.context().driver().stream_callback(stream, on_callback as *const () as usize, token)
            })
        };
        queued.inspect_err(|_| drop(PENDING.take(token)))?;
        if watched {
            watch(token);
        }
        Ok(())
    }
}

/// What the driver calls, on its own thread, with the stream's status code: 0 for success.
#[inline]
extern "C" fn on_callback(_stream: usize, status: std::ffi::c_int, token: usize) {
    run_callback(token, status.into());
}

#[inline]
fn run_callback(token: usize, status: i64) {
    process::restricted(|| {
        if let Some((callback, context)) = PENDING.take(token) {
            drop(context);
            process::contained(|| callback(status));
        }
    });
}

/// Has the callbacks up to `newest` looked at in a while, unless a look is due anyway.
#[inline]
fn watch(newest: usize) {
    if !WATCHING.swap(true, Ordering::SeqCst) {
        TIMER.run(move || {
            std::thread::sleep(WATCH_PERIOD);
            WAKER.run(move || look_for_faults(newest));
        });
    }
}

/// Runs the callbacks of each faulted device that has one up to `overdue`, since its driver never will.
#[inline]
fn look_for_faults(overdue: usize) {
    let mut devices = PENDING.select(|token, (_, context)| context.as_ref().filter(|_| token <= overdue).cloned());
    while let Some(context) = devices.pop() {
        devices.retain(|other| *other != context);
        // A fault stays, which tells it from a call that failed once.
        if let Err(error) = context.current().or_else(|_| context.current()).map(drop)
            && let Some(code) = error.code()
        {
            let stuck = PENDING.select(|token, (_, own)| (own.as_ref() == Some(&context)).then_some(token));
            stuck.into_iter().for_each(|token| run_callback(token, code));
        }
    }
    WATCHING.store(false, Ordering::SeqCst);
    if let Some(newest) = PENDING.select(|token, (_, context)| context.as_ref().map(|_| token)).pop() {
        watch(newest);
    }
}
