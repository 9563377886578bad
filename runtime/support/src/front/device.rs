//! A device, and the handles that it makes.

use std::fmt;
use std::ops::Deref;

use crate::process::Captures;
use crate::{
    Context, Driver, Error, ErrorKind, Event, EventFlags, Graph, KernelLibrary, Module, Object, Result, Stream, Use,
    order,
};

/// A [`Context`], with the means to make all that belongs to it.
#[derive(Clone, PartialEq, Eq)]
#[repr(transparent)]
pub struct Device(pub(super) Context);

/// What every handle of the core can tell a wrapper.
pub trait Handle {
    /// The vendor's handle; for a device, its number.
    fn raw(&self) -> usize;
    /// The device that it belongs to.
    fn device(&self) -> &Device;
    /// The use that queued work makes of it by naming it. Devices and streams outlive their work by themselves.
    fn in_use(&self) -> Option<Use<'_>>;
}

impl<T: Object> Handle for T {
    #[inline]
    fn raw(&self) -> usize {
        Object::raw(self)
    }

    #[inline]
    fn device(&self) -> &Device {
        Device::of(self.context())
    }

    #[inline]
    fn in_use(&self) -> Option<Use<'_>> {
        Object::in_use(self)
    }
}

impl Device {
    /// How many devices a vendor has.
    #[inline]
    #[track_caller]
    pub fn count(driver: &'static dyn Driver) -> Result<usize> {
        Context::count(driver)
    }

    /// Opens a vendor's device, or shares it if it is open.
    #[inline]
    #[track_caller]
    pub fn open(driver: &'static dyn Driver, ordinal: usize) -> Result<Self> {
        Context::open(driver, ordinal).map(Self)
    }

    /// The error for an ordinal that is not below `count`.
    #[inline]
    #[track_caller]
    pub fn missing(ordinal: usize, count: usize) -> Error {
        Context::missing(ordinal, count)
    }

    /// The device of a context.
    #[inline]
    pub fn of(context: &Context) -> &Self {
        // SAFETY: it is a transparent wrapper.
        unsafe { &*std::ptr::from_ref(context).cast() }
    }

    /// Its primary context, or 0 for a vendor that needs none.
    #[inline]
    pub fn context(&self) -> usize {
        self.primary()
    }

    /// Waits for all its work.
    #[inline]
    #[track_caller]
    pub fn synchronize(&self) -> Result<()> {
        order::synchronize(self)?;
        crate::stream::check_device_losses(self)
    }

    /// Makes it current and calls `work`, which would break an open capture, and so is kept apart from those.
    ///
    /// It is a hook for calls that use no memory, and whose handles need only outlast the call.
    ///
    /// # Safety
    ///
    /// `work` must queue nothing that touches memory, and must neither call the core nor drop any of its objects.
    #[track_caller]
    pub unsafe fn outside_captures<'a, R>(
        &self,
        _uses: impl Iterator<Item = Use<'a>>,
        work: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        let _current = self.enter()?;
        crate::process::refuse_recording("a call on a whole device or context")?;
        let captures = Captures::freeze();
        if captures.any_open() {
            return Err(Error::new(ErrorKind::InvalidState, "this call would break a capture that is open"));
        }
        work()
    }

    /// Lets work on this device use `peer`'s buffers.
    #[inline]
    #[track_caller]
    pub fn enable_peer_access(&self, peer: &Self) -> Result<()> {
        self.add_peer(peer, || crate::memory::grant(peer, self))
    }

    /// Refuses later work on this device that uses `peer`'s buffers, and waits for the earlier. Then `disable` gets its place.
    #[track_caller]
    pub fn forget_peer(&self, peer: &Self, disable: impl FnOnce(usize) -> Result<()>) -> Result<()> {
        self.check_vendor(peer)?;
        let _current = self.enter()?;
        self.drop_peer(peer);
        self.synchronize()?;
        disable(peer.info().place())
    }

    /// Creates a stream.
    #[inline]
    #[track_caller]
    pub fn stream(&self, priority: i32) -> Result<Stream> {
        Stream::new(self, priority)
    }

    /// Creates an event.
    #[inline]
    #[track_caller]
    pub fn event(&self, flags: EventFlags) -> Result<Event> {
        Event::new(self, flags)
    }

    /// Creates a graph with no nodes.
    #[inline]
    #[track_caller]
    pub fn graph(&self) -> Result<Graph> {
        Graph::new(self)
    }

    /// Loads a code object.
    ///
    /// # Safety
    ///
    /// `image` must be well formed: the driver is not told its length, and trusts the offsets in it.
    #[inline]
    #[track_caller]
    pub unsafe fn load_module(&self, image: &[u8]) -> Result<Module> {
        // SAFETY: the caller vouches for the image, and the new module keeps the copy.
        unsafe { Module::load(self, image, |copy| self.driver().module_load(copy as _)) }
    }

    /// Has `load` make a module of the copy of `code` at the address that it is given, which the module keeps.
    ///
    /// # Safety
    ///
    /// `load` must give a new module of this device.
    #[track_caller]
    pub unsafe fn load_module_by(&self, code: &[u8], load: impl FnMut(usize) -> Result<usize>) -> Result<Module> {
        // SAFETY: the caller owes the same.
        unsafe { Module::load(self, code, load) }
    }

    /// The same for a library.
    ///
    /// # Safety
    ///
    /// `load` must give a new library.
    #[track_caller]
    pub unsafe fn load_library(&self, code: &[u8], load: impl FnMut(usize) -> Result<usize>) -> Result<KernelLibrary> {
        // SAFETY: the caller owes the same.
        unsafe { KernelLibrary::load(self, code, load) }
    }

    /// Drops this clone, and reports the error of releasing the context if nothing else holds it.
    #[inline]
    #[track_caller]
    pub fn close(self) -> Result<()> {
        self.0.close()
    }
}

impl Deref for Device {
    type Target = Context;

    #[inline]
    fn deref(&self) -> &Context {
        &self.0
    }
}

impl Object for Device {
    #[inline]
    fn raw(&self) -> usize {
        Object::raw(&self.0)
    }

    #[inline]
    fn context(&self) -> &Context {
        &self.0
    }
}

impl fmt::Display for Device {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

impl fmt::Debug for Device {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}
