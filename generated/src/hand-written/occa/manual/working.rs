//! How a call reaches a device: in that device's context, and without keeping other threads out of OCCA.

use std::ffi::{c_int, c_void};
use std::mem::transmute;
use std::ptr::NonNull;

use gpubind_support::loader::{UnderWay, resident_symbol};
use gpubind_support::{Result, Use, convert};

use super::{Device, sys};

/// A symbol of OCCA's file, or of a library that it is linked with.
pub(crate) fn linked_symbol(name: &str) -> Option<NonNull<c_void>> {
    resident_symbol(super::library().path().ok()?.to_str()?, name)
}

/// A CUDA context or a HIP device, with the function that makes it current. OCCA does so in some calls and never puts
/// back what it found, while others, such as a pool's resize, use whichever is current.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Context {
    Cuda(extern "C" fn(&mut usize) -> c_int, extern "C" fn(usize) -> c_int, usize),
    Hip(extern "C" fn(&mut c_int) -> c_int, extern "C" fn(c_int) -> c_int, c_int),
}

impl Context {
    /// The one that is current on this thread, if the mode has such a thing.
    #[expect(clippy::missing_transmute_annotations, reason = "the variants name the types")]
    pub(crate) fn of_mode(mode: &str) -> Option<Self> {
        let symbol = linked_symbol;
        // SAFETY: the functions have these types, and check their arguments.
        let unread = unsafe {
            match &*mode.to_ascii_uppercase() {
                "CUDA" => Self::Cuda(transmute(symbol("cuCtxGetCurrent")?), transmute(symbol("cuCtxSetCurrent")?), 0),
                "HIP" => Self::Hip(transmute(symbol("hipGetDevice")?), transmute(symbol("hipSetDevice")?), 0),
                _ => return None,
            }
        };
        unread.current()
    }

    fn current(mut self) -> Option<Self> {
        let found = match &mut self {
            Self::Cuda(get, _, context) => get(context) == 0 && *context != 0,
            Self::Hip(get, _, device) => get(device) == 0,
        };
        found.then_some(self)
    }

    /// Where this fails, so does the call that needs the context.
    fn set(self) {
        match self {
            Self::Cuda(_, set, context) => set(context),
            Self::Hip(_, set, device) => set(device),
        };
    }
}

/// Makes its context current again when it is dropped.
pub(crate) struct Displaced(pub(crate) Option<Context>, #[expect(dead_code)] pub(crate) UnderWay);

impl Drop for Displaced {
    fn drop(&mut self) {
        self.0.into_iter().for_each(Context::set);
    }
}

impl Device {
    /// Makes its context current for as long as the result lives.
    #[track_caller]
    pub(crate) fn enter(&self) -> Result<Displaced> {
        let (call, own) = (UnderWay::new()?, self.1.0.context.get().copied().flatten());
        let displaced = Displaced(own.and_then(Context::current), call);
        own.into_iter().for_each(Context::set);
        Ok(displaced)
    }

    /// Runs calls that may block, while other threads go on using OCCA.
    ///
    /// # Safety
    ///
    /// They are calls on streams, tags, memory and pools, which touch only this thread's objects. Builds, new devices and
    /// the registry of dtypes use state of the whole process.
    #[track_caller]
    pub(crate) unsafe fn working<R>(&self, calls: impl FnOnce() -> Result<R>) -> Result<R> {
        // SAFETY: the caller vouches for the calls. Two throws at once share an array of return addresses, which can
        // only mix up the backtraces that gpubind throws away.
        convert::here(unsafe { sys::EXCEPTIONS.out_of_turn(|| self.enter().and_then(|_displaced| calls())) })
    }

    pub(crate) unsafe fn on_device<'a, R>(
        &self,
        _: impl Iterator<Item = Use<'a>>,
        work: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        // SAFETY: only such calls name this hook.
        unsafe { self.working(work) }
    }
}
