//! Code that is loaded once, and placed on each device that runs it.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard};

use super::module::symbol;
use crate::memory::with_room;
use crate::order::resource_object;
use crate::process::lock;
use crate::{Context, Driver, Flaws, Image, Module, Object, Resource, Result, Use, on_deep_stack};

/// A library of kernels. Work uses the module of its device, and each module holds the library.
#[derive(Clone)]
pub struct KernelLibrary {
    resource: Resource,
    /// At most one for each device, so that all work on a variable is tracked in one place.
    modules: Arc<Mutex<Vec<Module>>>,
    /// Taken for a look-up where the driver needs that. Elsewhere one that loads code may wait for the whole device.
    turn: Arc<Mutex<()>>,
}

resource_object!(KernelLibrary);

/// A kernel that is on no device yet. It holds its library.
#[derive(Clone)]
pub struct Kernel {
    raw: usize,
    name: Arc<str>,
    library: KernelLibrary,
}

impl KernelLibrary {
    /// Has `load` make a library of the copy of `code` at the address that it is given.
    ///
    /// # Safety
    ///
    /// `load` must give a new library.
    #[track_caller]
    pub(crate) unsafe fn load(
        context: &Context,
        code: &[u8],
        mut load: impl FnMut(usize) -> Result<usize>,
    ) -> Result<Self> {
        let image = Image::new(code)?;
        let _current = context.enter()?;
        let raw = with_room(context, || on_deep_stack(|| load(image.address())))?;
        // SAFETY: the caller vouches for the library, which keeps the image since drivers read that as late as they can.
        let resource = unsafe { Resource::new(context, raw, Some(<dyn Driver>::library_unload), image) };
        Ok(Self { resource, modules: Arc::default(), turn: Arc::default() })
    }

    /// Runs a look-up with the library's device current, and no other under way unless the driver locks for itself.
    #[track_caller]
    pub fn look_up<R>(&self, find: impl FnOnce() -> Result<R>) -> Result<R> {
        let _current = self.context().enter()?;
        let _alone = self.take_turn();
        on_deep_stack(find)
    }

    #[inline]
    fn take_turn(&self) -> Option<MutexGuard<'_, ()>> {
        self.context().has(Flaws::LOOK_UPS_RACE).then(|| lock(&self.turn))
    }

    /// The kernel that `find` gives for the address of `name` as a C string.
    ///
    /// # Safety
    ///
    /// `find` must give a kernel of this library.
    #[track_caller]
    pub unsafe fn kernel(&self, name: &str, find: impl FnOnce(usize) -> Result<usize>) -> Result<Kernel> {
        let symbol = symbol(name)?;
        let raw = self.look_up(|| find(symbol.as_ptr().expose_provenance()))?;
        Ok(Kernel { raw, name: name.into(), library: self.clone() })
    }

    /// The library's module on `device`. `place` gives the handle the first time.
    ///
    /// # Safety
    ///
    /// `place` must give this library's module on the current device, or null if that will never be passed to the driver.
    #[track_caller]
    pub unsafe fn module(&self, context: &Context, place: impl FnOnce() -> Result<usize>) -> Result<Module> {
        self.context().check_vendor(context)?;
        let _current = context.enter()?;
        let known = |modules: &[Module]| modules.iter().find(|module| module.context() == context).cloned();
        if let Some(known) = known(&lock(&self.modules)) {
            return Ok(known);
        }
        let _alone = self.take_turn();
        // SAFETY: the caller vouches for the module, which lasts as long as the library that it keeps.
        let module =
            Module::over(unsafe { Resource::new(context, on_deep_stack(place)?, None, self.resource.clone()) });
        let mut modules = lock(&self.modules);
        // Another thread may have been quicker. The driver gives both the same handle.
        if let Some(first) = known(&modules) {
            return Ok(first);
        }
        modules.push(module.clone());
        Ok(module)
    }
}

impl Kernel {
    /// Its symbol.
    #[inline]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The library that it is in.
    #[inline]
    pub fn library(&self) -> &KernelLibrary {
        &self.library
    }
}

impl Object for Kernel {
    #[inline]
    fn raw(&self) -> usize {
        self.raw
    }

    #[inline]
    fn context(&self) -> &Context {
        self.library.context()
    }

    #[inline]
    fn in_use(&self) -> Option<Use<'_>> {
        self.library.in_use()
    }
}

impl fmt::Debug for Kernel {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} in {:?}", self.name(), self.library)
    }
}
