//! HIP's side of libraries and the linker, and code that is compiled into the program.

use std::ffi::c_void;

use gpubind_support::{self as support, Buffer, Error, ErrorKind, Handle, Log, Pod, Result};

use super::{Device, Function, Kernel, KernelLibrary, Linker, SETTERS_KNOW_ONLY_MODULES, reviewed};

impl Device {
    /// A linker with no inputs yet. It needs HIP 6.4.
    #[inline]
    #[track_caller]
    pub fn linker(&self) -> Result<Linker> {
        let _current = self.0.enter()?;
        // SAFETY: it takes no options, and the linker is new.
        Ok(Linker(unsafe { support::Linker::from_raw(&self.0, reviewed::raw_create_linker()?, Log::default(), ()) }))
    }

    /// A kernel that `hipcc` compiled into this program, by the address that its name has in host code. It needs HIP 6.2.
    ///
    /// # Safety
    ///
    /// `stub` must be such an address. Its code must stay loaded until the kernel and the graphs that use it are
    /// dropped, and their work has ended.
    #[inline]
    #[track_caller]
    pub unsafe fn registered_function(&self, stub: *const c_void) -> Result<Function> {
        let _current = self.0.enter()?;
        // SAFETY: the caller vouches for the stub, and so for the kernel and its name. The null module only tracks work.
        unsafe {
            let function = reviewed::raw_registered(stub)?;
            let name = reviewed::function_name(function)?;
            support::Module::from_raw(&self.0, 0, false).wrap_function(function, &name).map(Function)
        }
    }

    /// A `__device__` or `__constant__` variable that `hipcc` compiled into this program, by the address that its name
    /// has in host code. Lend it with [`Indirect`](super::Indirect) to each launch that uses it.
    ///
    /// # Safety
    ///
    /// `symbol` must be such an address, and the variable must be fit for [`borrow_buffer`](Self::borrow_buffer).
    #[track_caller]
    pub unsafe fn registered_global<T: Pod>(&self, symbol: *const c_void) -> Result<Buffer<T>> {
        // SAFETY: the caller vouches for the variable. The null module only tracks the work on it.
        unsafe {
            support::Module::from_raw(&self.0, 0, false).global_by("the variable", |_| {
                Ok((reviewed::raw_symbol_address(symbol)?, reviewed::raw_symbol_size(symbol)?))
            })
        }
    }
}

impl Function {
    /// Changes a setting that no launch depends on. If HIP cannot find the kernel for that, it is ignored, as early
    /// releases do for every kernel.
    #[track_caller]
    pub(crate) unsafe fn hint(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        let _current = self.0.device().enter()?;
        match work() {
            Err(error) if error.kind() == ErrorKind::NotFound && SETTERS_KNOW_ONLY_MODULES.applies() => Ok(()),
            outcome => outcome,
        }
    }
}

impl KernelLibrary {
    /// What tracks the work on its kernels and variables. HIP has no module for it, and nothing hands the null one out.
    #[inline]
    #[track_caller]
    pub(crate) fn tracker(&self, device: &Device) -> Result<support::Module> {
        if device.0 != *self.0.device() {
            let message = format!("HIP builds a library for one device; load it again on {}", device.0);
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        // SAFETY: the null module is never given to HIP.
        unsafe { self.0.module(&device.0, || Ok(0)) }
    }
}

impl Kernel {
    /// Readies it to launch on `device`, which must be the one that loaded the library.
    #[inline]
    #[track_caller]
    pub fn function(&self, device: &Device) -> Result<Function> {
        let _current = device.0.enter()?;
        // SAFETY: HIP's handle of a kernel is that of its function.
        unsafe { self.library().tracker(device)?.wrap_function(self.0.raw(), self.name()) }.map(Function)
    }

    /// [`Function::max_threads_per_block`] of its [`function`](Self::function).
    #[inline]
    #[track_caller]
    pub fn max_threads_per_block(&self, device: &Device) -> Result<u32> {
        self.function(device)?.max_threads_per_block()
    }

    /// [`Function::registers`] of its [`function`](Self::function).
    #[inline]
    #[track_caller]
    pub fn registers(&self, device: &Device) -> Result<u32> {
        self.function(device)?.registers()
    }

    /// [`Function::static_shared_memory`] of its [`function`](Self::function).
    #[inline]
    #[track_caller]
    pub fn static_shared_memory(&self, device: &Device) -> Result<u32> {
        self.function(device)?.static_shared_memory()
    }

    /// Its limit of dynamic shared memory on `device`, which must be the one that loaded the library.
    #[inline]
    #[track_caller]
    pub fn max_dynamic_shared_memory(&self, device: &Device) -> Result<u32> {
        self.library().tracker(device)?;
        self.dynamic_limit()
    }

    /// Sets [`max_dynamic_shared_memory`](Self::max_dynamic_shared_memory).
    #[inline]
    #[track_caller]
    pub fn set_max_dynamic_shared_memory(&self, device: &Device, bytes: u32) -> Result<()> {
        self.library().tracker(device)?;
        self.set_dynamic_limit(bytes)
    }
}
