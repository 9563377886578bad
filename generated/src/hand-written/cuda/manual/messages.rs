//! What the driver has to tell: its log, and its notifications.

use std::ffi::{c_char, c_void};
use std::path::Path;
use std::ptr::null_mut;

use gpubind_support::{AnyThread, Handle, Listener, Owned, Result, convert};

use super::reviewed::LOG_LEVEL;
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
        let mut end = 0;
        // SAFETY: it writes one number.
        unsafe { sys::cuLogsCurrent(&mut end, 0)? };
        Ok(Self(end))
    }

    /// The messages from this place on, one to a line. It moves past them.
    #[inline]
    #[track_caller]
    pub fn read(&mut self) -> Result<String> {
        Device::count()?;
        let (mut text, mut size) = (convert::buffer::<u8>(LOG_BYTES)?, LOG_BYTES);
        // SAFETY: the buffer has `size` bytes.
        unsafe { sys::cuLogsDumpToMemory(&mut self.0, text.as_mut_ptr().cast(), &mut size, 0)? };
        text.truncate(size);
        Ok(convert::text(text))
    }

    /// Like [`read`](Self::read), into a file.
    #[track_caller]
    pub fn write_to(&mut self, path: impl AsRef<Path>) -> Result<()> {
        Device::count()?;
        let path = convert::c_path(path.as_ref())?;
        // SAFETY: the path ends in a NUL.
        unsafe { sys::cuLogsDumpToFile(&mut self.0, path.as_ptr(), 0) }
    }

    /// Calls `listener` with each later message, from within the call that causes it. So it must not wait for a
    /// thread that uses the GPU.
    #[track_caller]
    pub fn subscribe(listener: impl Fn(LogLevel, &str) + Send + Sync + 'static) -> Result<Subscription> {
        Device::count()?;
        let listener = Listener::new(move |(level, text): &(LogLevel, String)| listener(*level, text));
        let mut raw = null_mut();
        // SAFETY: the driver gets a token, which may outlast the closure.
        unsafe { sys::cuLogsRegisterCallback(Some(on_message), listener.token() as _, &mut raw)? };
        // SAFETY: the handle is new, and this ends it on any thread.
        Ok(Subscription(unsafe {
            Owned::new(raw as usize, (end_log, |_, raw| end_log(raw)), None, vec![Box::new(listener)])
        }))
    }
}

impl Device {
    /// Calls `listener` with the excess in bytes whenever the process uses more of the device's memory than the
    /// operating system allows it. The listener should return within milliseconds.
    #[track_caller]
    pub fn on_over_budget(&self, listener: impl Fn(u64) + Send + Sync + 'static) -> Result<Subscription> {
        let _current = self.0.enter()?;
        let (listener, mut raw) = (Listener::new(move |bytes: &u64| listener(*bytes)), null_mut());
        let (device, token) = (self.0.raw() as _, listener.token() as _);
        // SAFETY: the driver gets a token, which may outlast the closure.
        unsafe { sys::cuDeviceRegisterAsyncNotification(device, Some(on_notification), token, &mut raw)? };
        // SAFETY: the handle is new, and this ends it on any thread where its device is current.
        Ok(Subscription(unsafe {
            Owned::new(raw as usize, (end_budget, |_, raw| end_budget(raw)), Some(&self.0), vec![Box::new(listener)])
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
    unsafe { sys::cuLogsUnregisterCallback(raw as _) }
}

#[inline]
fn end_budget(raw: usize) -> Result<()> {
    let mut device = 0;
    // SAFETY: `Owned` calls this once, with the handle that it was given and with its device current.
    unsafe {
        sys::cuCtxGetDevice(&mut device)?;
        sys::cuDeviceUnregisterAsyncNotification(device, raw as _)
    }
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
