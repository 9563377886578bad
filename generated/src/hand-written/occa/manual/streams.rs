//! The current stream, and tags.
//!
//! OCCA destroys a device's first stream when another is set, and crashes if the current one is freed. So the first
//! is never handed out, and the device keeps the current one alive.

use gpubind_support::{Result, Use};

use super::devices::address;
use super::{Device, Stream, Tag, sys};

impl Device {
    /// The stream on which kernels run and tags are made.
    #[track_caller]
    pub fn current_stream(&self) -> Result<Stream> {
        if let Some(current) = self.1.0.current_stream.borrow().clone() {
            return Ok(Stream(current, self.into()));
        }
        let stream = self.stream()?;
        stream.make_current()?;
        Ok(stream)
    }

    /// Blocks until the work on all its streams has ended.
    #[track_caller]
    pub fn synchronize(&self) -> Result<()> {
        self.finish()?;
        // SAFETY: the device is alive, and this is a call on its streams.
        unsafe { self.working(|| sys::occaDeviceFinishAll(self.as_raw())) }?;
        self.1.0.pending.forget_all();
        Ok(())
    }
}

impl Stream {
    /// The device that it belongs to.
    pub fn device(&self) -> &Device {
        &self.1.0
    }

    /// Makes it the current stream of its device, which keeps it alive.
    ///
    /// On OCCA 1.6, which cannot wait for any other, this first waits for the stream that was current.
    #[track_caller]
    pub fn make_current(&self) -> Result<()> {
        let (device, current) = (self.device(), &self.device().1.0.current_stream);
        if current.borrow().as_ref().is_some_and(|current| current.raw() == self.0.raw()) {
            return Ok(());
        }
        if current.borrow().is_none() || super::library().release()?.is_some_and(|release| release.major < 2) {
            device.finish_current()?;
        }
        // SAFETY: the stream is the device's, and is kept for as long as it is current.
        unsafe { sys::occaDeviceSetStream(device.as_raw(), self.as_raw()) }?;
        current.replace(Some(self.0.clone()));
        Ok(())
    }

    /// Blocks until its work has ended.
    #[track_caller]
    pub fn synchronize(&self) -> Result<()> {
        self.device().finish_stream(&self.0)
    }
}

impl PartialEq for Stream {
    fn eq(&self, other: &Self) -> bool {
        address(self.as_raw()) == address(other.as_raw())
    }
}

impl Eq for Stream {}

impl Tag {
    /// The device that it belongs to.
    pub fn device(&self) -> &Device {
        &self.1.0
    }

    pub(crate) unsafe fn on_device<'a, R>(
        &self,
        _: impl Iterator<Item = Use<'a>>,
        work: impl FnOnce(sys::occaDevice) -> Result<R>,
    ) -> Result<R> {
        // SAFETY: only calls on tags name this hook.
        unsafe { self.device().working(|| work(self.device().as_raw())) }
    }
}

#[track_caller]
pub(crate) fn later_tag(start: &Tag, end: &Tag) -> Result<((sys::occaStreamTag,), ())> {
    start.device().owns("`end`", &end.1)?;
    Ok(((end.as_raw(),), ()))
}
