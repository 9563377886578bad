//! Device memory without an address.

use std::sync::Mutex;

use crate::order::{EXPORTED, Held, resource_object};
use crate::process::lock;
use crate::{Context, Destructor, Driver, Object, Resource, Result, Use};

/// Device memory without an address. It is not `Clone`, so that safe code can map it in one place only.
pub struct PhysicalMemory {
    resource: Resource,
    bytes: usize,
}

resource_object!(PhysicalMemory);

impl PhysicalMemory {
    /// Takes over a handle.
    ///
    /// # Safety
    ///
    /// `raw` must be a handle of `bytes` of memory that is the caller's to release.
    #[inline]
    pub unsafe fn from_raw(context: &Context, raw: usize, bytes: usize) -> Self {
        // SAFETY: the caller owes the same.
        unsafe { Self::new(context, raw, bytes, true) }
    }

    /// # Safety
    ///
    /// `raw` must be a handle of `bytes` of memory. Unless it is `owned`, it outlives the result and its mappings.
    #[inline]
    pub(crate) unsafe fn new(context: &Context, raw: usize, bytes: usize, owned: bool) -> Self {
        let release = owned.then_some(<dyn Driver>::physical_release as Destructor);
        // SAFETY: the caller vouches for the handle.
        Self { resource: unsafe { Resource::new(context, raw, release, Mutex::<Vec<Held>>::default()) }, bytes }
    }

    /// Its size in bytes.
    #[inline]
    pub fn size(&self) -> usize {
        self.bytes
    }

    /// Notes that another process may write it, wherever it is mapped from now on.
    #[inline]
    pub(crate) fn expose(&self) {
        self.resource.set_flag(EXPORTED, true);
    }

    #[inline]
    pub(super) fn is_exposed(&self) -> bool {
        self.resource.has_flag(EXPORTED)
    }

    /// Keeps all that `uses` names until it is released, once `bind` has succeeded.
    ///
    /// # Safety
    ///
    /// What `bind` does may rely on no other memory.
    #[track_caller]
    pub unsafe fn keeping<'a>(
        &self,
        uses: impl Iterator<Item = Use<'a>>,
        bind: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let _current = self.context().enter()?;
        bind()?;
        if let Some(kept) = self.resource.kept::<Mutex<Vec<Held>>>() {
            lock(kept).extend(uses.map(Use::hold));
        }
        Ok(())
    }

    #[inline]
    pub(super) fn alias(&self) -> Self {
        Self { resource: self.resource.clone(), bytes: self.bytes }
    }
}
