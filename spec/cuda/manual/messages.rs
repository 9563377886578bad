//! What the driver has to tell: its log, and its notifications.

use std::ffi::{c_char, c_void};
use std::path::Path;

use gpubind_support::{AnyThread, Handle, Listener, Owned, Result, convert};

use super::reviewed::{self, LOG_LEVEL};
use super::{Device, LogLevel, sys};

/// The most that the driver keeps.
const LOG_BYTES: usize = 25_600;

/// A place in the driver's log, which says in words why calls failed. The driver keeps only the latest messages.
#[derive(Clone, Debug)]
pub struct DriverLog(sys::CUlogIterator);

/// A closure that the driver calls until this is dropped.
///
/// Inside it every call to gpubind is an `InvalidState` error, and a panic ends only that one run.
#[derive(Debug)]
#[must_use = "dropping it ends the calls"]
pub struct Subscription(Owned<AnyThread>);

impl DriverLog {
    /// The present end of the log.
    #[inline]
    #[track_caller]
    pub fn new() -> Result<Self> {
        Device::count()?;
        // SAFETY: it only asks.
        unsafe { reviewed::raw_log_end() }.map(Self)
    }

    /// The messages from this place on, one to a line. It moves past them.
    #[inline]
    #[track_caller]
    pub fn read(&mut self) -> Result<String> {
        Device::count()?;
        let mut text = convert::buffer::<u8>(LOG_BYTES)?;
        // SAFETY: it reads and writes one place.
        let size = unsafe { reviewed::raw_read_log(&mut self.0, &mut text)? };
        text.truncate(size);
        Ok(convert::text(text))
    }

    /// Like [`read`](Self::read), into a file.
    #[track_caller]
    pub fn write_to(&mut self, path: impl AsRef<Path>) -> Result<()> {
        Device::count()?;
        // SAFETY: it reads and writes one place.
        unsafe { reviewed::raw_write_log(&mut self.0, path) }
    }

    /// Calls `listener` with each later message, from within the call that causes it. So it must not wait for a
    /// thread that uses the GPU.
    #[track_caller]
    pub fn subscribe(listener: impl Fn(LogLevel, &str) + Send + Sync + 'static) -> Result<Subscription> {
        Device::count()?;
        let listener = Listener::new(move |(level, text): &(LogLevel, String)| listener(*level, text));
        // SAFETY: the driver gets a token, which may outlast the closure.
        let raw = unsafe { reviewed::raw_watch_log(Some(on_message), listener.token())? };
        // SAFETY: the handle is new, and this ends it on any thread.
        Ok(Subscription(unsafe { Owned::new(raw, (end_log, |_, raw| end_log(raw)), None, vec![Box::new(listener)]) }))
    }
}

impl Device {
    /// Calls `listener` with the excess in bytes whenever the process uses more of the device's memory than the
    /// operating system allows it. The listener should return within milliseconds.
    #[track_caller]
    pub fn on_over_budget(&self, listener: impl Fn(u64) + Send + Sync + 'static) -> Result<Subscription> {
        let _current = self.0.enter()?;
        let listener = Listener::new(move |bytes: &u64| listener(*bytes));
        // SAFETY: the driver gets a token, which may outlast the closure.
        let raw = unsafe { reviewed::raw_watch_budget(self.0.raw(), Some(on_notification), listener.token())? };
        // SAFETY: the handle is new, and this ends it on any thread where its device is current.
        Ok(Subscription(unsafe {
            Owned::new(raw, (end_budget, |_, raw| end_budget(raw)), Some(&self.0), vec![Box::new(listener)])
        }))
    }
}

impl Subscription {
    /// Drops it, and reports the error that dropping it would ignore.
    #[inline]
    #[track_caller]
    pub fn close(self) -> Result<()> {
        self.0.close()
    }
}

#[inline]
fn end_log(raw: usize) -> Result<()> {
    // SAFETY: `Owned` calls this once, with the handle that it was given.
    unsafe { reviewed::raw_unwatch_log(raw) }
}

#[inline]
fn end_budget(raw: usize) -> Result<()> {
    // SAFETY: `Owned` calls this once, with the handle that it was given and with its device current.
    unsafe { reviewed::raw_unwatch_budget(reviewed::current_ordinal()?, raw) }
}

#[inline]
unsafe extern "C" fn on_message(token: *mut c_void, level: sys::CUlogLevel, message: *mut c_char, length: usize) {
    if message.is_null() {
        return;
    }
    // SAFETY: the driver lends `length` bytes for this call.
    let text = convert::text(unsafe { std::slice::from_raw_parts(message.cast::<u8>(), length) });
    let level = LOG_LEVEL.variant_of(level.0, &[LogLevel::Error, LogLevel::Warning]).unwrap_or(LogLevel::Warning);
    Listener::notify(token.addr(), &(level, text));
}

#[inline]
unsafe extern "C" fn on_notification(
    info: *mut sys::CUasyncNotificationInfo,
    token: *mut c_void,
    _: sys::CUasyncCallbackHandle,
) {
    // SAFETY: the driver lends the struct for this call, and the tag says which member it has written.
    unsafe {
        if (*info).type_ == sys::CUasyncNotificationType::CU_ASYNC_NOTIFICATION_TYPE_OVER_BUDGET {
            Listener::notify::<u64>(token.addr(), &(*info).info.overBudget.bytesOverBudget);
        }
    }
}
