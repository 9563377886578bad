//! Loaded code, its kernels and its global variables.

use std::ffi::{CStr, CString};
use std::fmt;
use std::sync::Arc;

use bytemuck::Pod;

use crate::memory::{Allocation, with_room};
use crate::order::resource_object;
use crate::{
    Buffer, Context, Destructor, Driver, Error, ErrorKind, Image, Object, Resource, Result, Use, on_deep_stack,
};

/// Loaded code. Launches read its resource and copies of its globals write it, so each waits for the other.
#[derive(Clone)]
pub struct Module {
    resource: Resource,
}

resource_object!(Module);

/// A kernel, which holds its module.
#[derive(Clone)]
pub struct Function(Arc<Kernel>);

struct Kernel {
    raw: usize,
    name: Box<str>,
    parameter_sizes: Option<Vec<usize>>,
    module: Resource,
    may_have_variables: std::sync::OnceLock<bool>,
}

const UNLOAD: Destructor = <dyn Driver>::module_unload;

impl Module {
    /// # Safety
    ///
    /// `load` must give a new module of this device, from the copy of `code` at the address that it is given.
    #[track_caller]
    pub(crate) unsafe fn load(
        context: &Context,
        code: &[u8],
        mut load: impl FnMut(usize) -> Result<usize>,
    ) -> Result<Self> {
        let image = Image::new(code)?;
        let _current = context.enter()?;
        let raw = with_room(context, || on_deep_stack(|| load(image.address())))?;
        // SAFETY: the caller vouches for the module.
        Ok(Self::over(unsafe { Resource::new(context, raw, Some(UNLOAD), image) }))
    }

    #[inline]
    pub(crate) fn over(resource: Resource) -> Self {
        Self { resource }
    }

    /// Wraps a module, and unloads it in the end if it is `owned`.
    ///
    /// # Safety
    ///
    /// `raw` must be a module of `device` that lives as long as the result, its children and the graphs that use them.
    #[inline]
    pub unsafe fn from_raw(context: &Context, raw: usize, owned: bool) -> Self {
        // SAFETY: the caller vouches for the module.
        Self { resource: unsafe { Resource::new(context, raw, owned.then_some(UNLOAD), ()) } }
    }

    /// Looks a kernel up.
    #[inline]
    #[track_caller]
    pub fn function(&self, name: &str) -> Result<Function> {
        let symbol = symbol(name)?;
        let _current = self.context().enter()?;
        // SAFETY: the module is held, and the kernel is one of its own.
        let find = || unsafe {
            self.wrap_function(self.context().driver().module_function(self.raw(), symbol.as_ptr())?, name)
        };
        with_room(self.context(), || on_deep_stack(find))
    }

    /// Wraps a kernel, and learns its parameters if the driver can tell.
    ///
    /// # Safety
    ///
    /// `raw` must be a kernel that lives as long as this module, whose device is current.
    #[inline]
    #[track_caller]
    pub unsafe fn wrap_function(&self, raw: usize, name: &str) -> Result<Function> {
        // SAFETY: the caller vouches for the kernel.
        let parameter_sizes = unsafe { self.context().driver().parameter_sizes(raw)? };
        let (module, may_have_variables) = (self.resource.clone(), Default::default());
        Ok(Function(Arc::new(Kernel { raw, name: name.into(), parameter_sizes, module, may_have_variables })))
    }

    /// A global variable, as a buffer that holds the module.
    #[track_caller]
    pub fn global<T: Pod>(&self, name: &str) -> Result<Buffer<T>> {
        // SAFETY: the module is held, and the driver gives one of its variables.
        unsafe { self.global_by(name, |symbol| self.context().driver().module_global(self.raw(), symbol.as_ptr())) }
    }

    /// The same, where `find` gives the variable's address and size.
    ///
    /// # Safety
    ///
    /// `find` must give a variable of this module.
    #[track_caller]
    pub unsafe fn global_by<T: Pod>(
        &self,
        name: &str,
        find: impl FnOnce(&CStr) -> Result<(usize, usize)>,
    ) -> Result<Buffer<T>> {
        let symbol = symbol(name)?;
        let _current = self.context().enter()?;
        self.context().driver().check_variable(&symbol)?;
        let (address, bytes) = on_deep_stack(|| find(&symbol))?;
        match bytes.checked_div(size_of::<T>()) {
            Some(len) if bytes.is_multiple_of(size_of::<T>()) && address.is_multiple_of(align_of::<T>()) => {
                // SAFETY: the variable has `len` elements, loading initialised them, and they live with the module.
                Ok(unsafe { Buffer::new(Allocation::global(self.resource.clone(), address), len) })
            }
            _ => {
                let element = std::any::type_name::<T>();
                let message = format!("`{name}`, of {bytes} bytes at {address:#x}, is not an array of `{element}`");
                Err(Error::new(ErrorKind::InvalidValue, message))
            }
        }
    }
}

#[inline]
#[track_caller]
pub(crate) fn symbol(name: &str) -> Result<CString> {
    match CString::new(name) {
        Ok(symbol) => Ok(symbol),
        Err(_) => Err(Error::new(ErrorKind::InvalidValue, format!("the name {name:?} holds a NUL"))),
    }
}

impl Function {
    /// The name by which it was looked up.
    #[inline]
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The module that it is in.
    #[inline]
    pub fn module(&self) -> Module {
        Module::over(self.0.module.clone())
    }

    /// The offset and size of a parameter.
    #[inline]
    #[track_caller]
    pub fn parameter(&self, index: usize) -> Result<(usize, usize)> {
        let _current = self.context().enter()?;
        // SAFETY: the kernel is held.
        unsafe { self.context().driver().parameter(self.raw(), index) }
    }

    /// The use that running it makes of its module.
    #[inline]
    pub fn running(&self) -> Use<'_> {
        self.0.module.reading()
    }

    /// The use by which its launch overlaps no other of its module.
    #[inline]
    pub fn running_alone(&self) -> Use<'_> {
        self.0.module.writing()
    }

    /// Whether its module may have variables, through which launches can depend on each other unseen.
    #[inline]
    pub(crate) fn may_have_variables(&self) -> bool {
        *self.0.may_have_variables.get_or_init(|| self.0.module.kept().is_none_or(Image::may_have_variables))
    }

    #[inline]
    pub(crate) fn parameter_sizes(&self) -> Option<&[usize]> {
        self.0.parameter_sizes.as_deref()
    }
}

impl Object for Function {
    #[inline]
    fn raw(&self) -> usize {
        self.0.raw
    }

    #[inline]
    fn context(&self) -> &Context {
        self.0.module.context()
    }

    #[inline]
    fn in_use(&self) -> Option<Use<'_>> {
        Some(self.running())
    }
}

impl fmt::Debug for Function {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} on {}", self.name(), self.context())
    }
}
