//! CUDA's side of modules, libraries and the linker.

use gpubind_support::{self as support, Handle, Log, Result, Use, convert, on_deep_stack};

use super::sys::CUjit_option;
use super::{Device, Function, JitOptions, Kernel, KernelLibrary, Linker, Module, function_name, reviewed};

/// The driver cuts its messages off after this many bytes.
const LOG_BYTES: usize = 16 << 10;

/// Options as the driver takes them. It writes to `values` and `log` for as long as it compiles or links.
struct Jit {
    keys: Vec<CUjit_option>,
    values: Vec<usize>,
    log: Log,
}

impl Jit {
    #[inline]
    fn new(options: &JitOptions) -> Self {
        let log = Log::with_room(LOG_BYTES);
        let number = |value: Option<u32>| value.map(|value| value as usize);
        let entries = [
            (CUjit_option::CU_JIT_ERROR_LOG_BUFFER, Some(log.address())),
            (CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, Some(LOG_BYTES)),
            (CUjit_option::CU_JIT_MAX_REGISTERS, number(options.max_registers)),
            (CUjit_option::CU_JIT_THREADS_PER_BLOCK, number(options.threads_per_block)),
            (CUjit_option::CU_JIT_OPTIMIZATION_LEVEL, number(options.optimization_level)),
            (CUjit_option::CU_JIT_GENERATE_DEBUG_INFO, options.debug_info.map(usize::from)),
            (CUjit_option::CU_JIT_GENERATE_LINE_INFO, options.line_info.map(usize::from)),
        ];
        let (keys, values) = entries.into_iter().filter_map(|(key, value)| Some((key, value?))).unzip();
        Self { keys, values, log }
    }

    #[inline]
    fn arguments(&mut self) -> (u32, *mut CUjit_option, *mut *mut std::ffi::c_void) {
        (self.keys.len() as u32, self.keys.as_mut_ptr(), self.values.as_mut_ptr().cast())
    }
}

impl Device {
    /// Like [`load_module`](Self::load_module), with options for compiling PTX. An error carries the compiler's log.
    ///
    /// # Safety
    ///
    /// As for [`load_module`](Self::load_module).
    #[inline]
    #[track_caller]
    pub unsafe fn load_module_with(&self, image: &[u8], options: &JitOptions) -> Result<Module> {
        let mut jit = Jit::new(options);
        let (count, keys, values) = jit.arguments();
        // SAFETY: the caller vouches for the image, the arrays have `count` entries, and the module is new.
        let loaded = unsafe { self.0.load_module_by(image, |copy| reviewed::raw_load_with(copy, keys, values, count)) };
        loaded.map(Module).map_err(|error| jit.log.explain(error))
    }

    /// A linker with no inputs yet.
    #[inline]
    #[track_caller]
    pub fn linker(&self) -> Result<Linker> {
        self.linker_with(&JitOptions::new())
    }

    /// Like [`linker`](Self::linker), with options for the inputs that are PTX.
    #[inline]
    #[track_caller]
    pub fn linker_with(&self, options: &JitOptions) -> Result<Linker> {
        support::Linker::apart(|| {
            let _current = self.0.enter()?;
            let mut jit = Jit::new(options);
            let (count, keys, values) = jit.arguments();
            // SAFETY: the arrays have `count` entries, and the new linker keeps them and the log.
            unsafe {
                let state = reviewed::raw_create_linker(keys, values, count)?;
                Ok(Linker(support::Linker::from_raw(&self.0, state, jit.log.clone(), jit)))
            }
        })
    }
}

impl Module {
    /// All its kernels, in no set order. It needs CUDA 12.4.
    ///
    /// Under lazy loading, call [`Function::load`] before asking one for its limits or its constant memory.
    #[inline]
    #[track_caller]
    pub fn functions(&self) -> Result<Vec<Function>> {
        let mut handles = vec![0; self.function_count()?];
        if !handles.is_empty() {
            self.list_functions(&mut handles)?;
        }
        let mut functions = Vec::new();
        for raw in handles {
            // SAFETY: the kernel is one of this module's, whose device is still current.
            functions.push(Function(unsafe { self.0.wrap_function(raw, &function_name(raw)?)? }));
        }
        Ok(functions)
    }
}

impl Function {
    /// The module that it is in.
    #[inline]
    pub fn module(&self) -> Module {
        Module(self.0.module())
    }
}

impl KernelLibrary {
    /// Runs a call for which the driver may first compile its PTX.
    #[track_caller]
    pub(crate) unsafe fn compiling<R>(&self, work: impl FnOnce() -> Result<R>) -> Result<R> {
        self.0.device().enter().and_then(|_current| on_deep_stack(work))
    }

    /// The library as a module of `device`, which keeps it loaded.
    #[inline]
    #[track_caller]
    pub fn module(&self, device: &Device) -> Result<Module> {
        // SAFETY: the library is held, and the driver gives its module in the current context.
        let placed = unsafe { self.0.module(&device.0, || reviewed::raw_library_module(self.0.raw())) };
        convert::here(placed).map(Module)
    }

    /// What tracks the work on its kernels and variables on `device`.
    #[inline]
    #[track_caller]
    pub(crate) fn tracker(&self, device: &Device) -> Result<support::Module> {
        Ok(self.module(device)?.0)
    }
}

impl Kernel {
    /// Runs a call for which the driver may first compile the library's PTX.
    #[track_caller]
    pub(crate) unsafe fn compiling<'a, R>(
        &self,
        _: impl Iterator<Item = Use<'a>>,
        work: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        self.0.device().enter().and_then(|_current| on_deep_stack(work))
    }

    /// Loads it on a device, ready to launch.
    #[inline]
    #[track_caller]
    pub fn function(&self, device: &Device) -> Result<Function> {
        let module = self.library().module(device)?;
        let _current = device.0.enter()?;
        // SAFETY: the kernel is held, and `device` is current, so the function is in that module.
        unsafe {
            let function = on_deep_stack(|| reviewed::raw_kernel_function(self.0.raw()))?;
            module.0.wrap_function(function, self.name()).map(Function)
        }
    }
}
