//! What a device names to other processes, and opens of theirs.

use std::sync::Arc;

use bytemuck::Pod;

use super::convert::own_descriptor;
use crate::base::invalid;
use crate::memory::{IpcKind, Kind};
use crate::order::Backing;
use crate::{
    Buffer, Device, Driver, Event, EventFlags, Flaws, Handle, IpcHandle, MemoryPool, OsHandle, PhysicalMemory, Result,
    Use,
};

impl Device {
    /// Waits for the work on one of its ordinary buffers, and has `export` describe the memory at its address.
    #[track_caller]
    pub fn export<T: Pod>(
        &self,
        buffer: &Buffer<T>,
        export: impl FnOnce(usize) -> Result<[u8; 64]>,
    ) -> Result<IpcHandle> {
        buffer.allocation.resource.reading().check(self)?;
        if buffer.allocation.kind != Kind::Device {
            return Err(invalid("the buffer is pooled, imported or a module's variable, and so not an ordinary one"));
        }
        IpcHandle::of(IpcKind::Buffer, buffer.view().span(), export)
    }

    /// The buffer that `open` finds from the driver's part of `handle`.
    ///
    /// # Safety
    ///
    /// `open` must give the initialised memory that `handle` names, which `DriverCalls::close_imported` ends.
    #[track_caller]
    pub unsafe fn import<T: Pod>(
        &self,
        handle: &IpcHandle,
        open: impl FnOnce([u8; 64]) -> Result<usize>,
    ) -> Result<Buffer<T>> {
        let backing = Backing { grants: Arc::default(), owner: Box::new(()) };
        // SAFETY: the caller owes the same.
        unsafe { handle.buffer(self, IpcKind::Buffer, (<dyn Driver>::close_imported, backing), open) }
    }

    /// The same for an event.
    ///
    /// # Safety
    ///
    /// `open` must give a new handle of this device, which is destroyed like any other event.
    #[track_caller]
    pub unsafe fn import_event(&self, handle: &IpcHandle, open: impl Fn([u8; 64]) -> Result<usize>) -> Result<Event> {
        let (opaque, flags) =
            (handle.opaque(self, IpcKind::Event)?, EventFlags::INTERPROCESS | EventFlags::DISABLE_TIMING);
        // SAFETY: the caller owes the same.
        unsafe { Event::made_by(self, flags, &|| open(opaque)) }.inspect(Event::expose)
    }
}

impl Event {
    /// Names it to other processes, by what `export` gives.
    #[track_caller]
    pub fn export(&self, export: impl FnOnce() -> Result<[u8; 64]>) -> Result<IpcHandle> {
        let _current = self.device().enter()?;
        self.share()?;
        Ok(IpcHandle::new(self.device(), IpcKind::Event, 0, export()?))
    }
}

/// A handle through which memory is exported as a file descriptor.
pub trait Exporter: Handle {
    /// Readies it for that, and tells whether the descriptor will stay the driver's.
    fn prepare(&self) -> bool;

    /// The descriptor that `export` gives, or a copy of it if it stays the driver's.
    ///
    /// # Safety
    ///
    /// `export` must give an open descriptor of this handle's, or of the memory of the uses.
    #[track_caller]
    unsafe fn descriptor<'a>(
        &self,
        _uses: impl Iterator<Item = Use<'a>>,
        export: impl FnOnce() -> Result<i32>,
    ) -> Result<OsHandle> {
        // SAFETY: the caller vouches for the descriptor, and `prepare` tells its owner.
        unsafe { own_descriptor(self.device(), self.prepare(), export) }
    }
}

impl Exporter for Device {
    #[inline]
    fn prepare(&self) -> bool {
        false
    }
}

impl Exporter for MemoryPool {
    #[inline]
    fn prepare(&self) -> bool {
        self.device().has(Flaws::POOLS_KEEP_THEIR_DESCRIPTOR)
    }
}

impl Exporter for PhysicalMemory {
    #[inline]
    fn prepare(&self) -> bool {
        self.expose();
        false
    }
}
