//! Host closures that run in stream order.

use std::panic::Location;

use super::{Queue, Stream};
use crate::process::{self, Tokens};
use crate::{Error, ErrorKind, Handle, Result};

type Callback = Box<dyn FnOnce(i64) + Send>;

/// A closure is taken exactly once, whatever a failed call has queued.
static PENDING: Tokens<Callback> = Tokens::new();

impl Stream {
    /// Queues a closure, which learns whether the work before it succeeded.
    #[track_caller]
    pub fn callback(&self, callback: impl FnOnce(Result<()>) + Send + 'static) -> Result<()> {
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
        let token = PENDING.add(callback);
        // SAFETY: a callback is lent no resource.
        let queued = unsafe { self.enqueue([], |stream| self.device().driver().stream_callback(stream, token)) };
        queued.inspect_err(|_| drop(PENDING.take(token)))
    }
}

/// What a vendor's callback calls, on the driver's thread, with the stream's status code: 0 for success.
#[inline]
pub fn run_callback(token: usize, status: i64) {
    if let Some(callback) = PENDING.take(token) {
        process::restricted(|| process::contained(|| callback(status)));
    }
}
