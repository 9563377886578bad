//! Running kernels, and what can be passed to one.

use gpubind_support::{Pod, Result, convert};

use super::{Device, Kernel, View, dtypes, sys};

/// One argument of a kernel.
///
/// | Rust | The kernel's parameter |
/// |---|---|
/// | an integer of a fixed size, `f32`, `f64`, `bool` | that very type |
/// | `&View<T>`, `&Buffer<T>`, or `&mut` of one | a pointer, which is null if the view is empty |
/// | [`ByValue`] of any [`Pod`] | a struct with that layout |
///
/// # Safety
///
/// Only gpubind implements this. What an argument points to is alive for as long as the argument is borrowed.
pub unsafe trait KernelArg {
    #[doc(hidden)]
    fn boxed(&self, device: &Device) -> Result<sys::occaType>;

    /// The allocation that it points into.
    #[doc(hidden)]
    fn allocation(&self) -> Option<usize> {
        None
    }
}

/// All the arguments of a kernel: a tuple of up to 16 [`KernelArg`]s, or a slice of `&dyn KernelArg`.
///
/// Only gpubind implements this.
pub trait KernelArgs {
    #[doc(hidden)]
    fn list(&self) -> impl AsRef<[&dyn KernelArg]>;
}

/// A struct that a kernel takes by value.
#[derive(Clone, Copy, Debug)]
pub struct ByValue<T>(pub T);

macro_rules! numbers {
    ($($type:ty: $function:ident),*) => {$(
        // SAFETY: it points to nothing.
        unsafe impl KernelArg for $type {
            fn boxed(&self, _: &Device) -> Result<sys::occaType> {
                // SAFETY: the function only boxes the number.
                unsafe { sys::$function((*self).into()) }
            }
        }
    )*};
}

numbers!(i8: occaInt8, u8: occaUInt8, i16: occaInt16, u16: occaUInt16, i32: occaInt32, u32: occaUInt32);
// OCCA refuses a boxed `bool` as an argument.
numbers!(i64: occaInt64, u64: occaUInt64, f32: occaFloat, f64: occaDouble, bool: occaUInt8);

// SAFETY: it points to its own value.
unsafe impl<T: Pod> KernelArg for ByValue<T> {
    fn boxed(&self, _: &Device) -> Result<sys::occaType> {
        // SAFETY: the function only boxes the address.
        unsafe { sys::occaStruct((&raw const self.0).cast(), size_of::<T>() as u64) }
    }
}

// SAFETY: a view keeps its memory alive, or borrows it.
unsafe impl<T: Pod> KernelArg for View<'_, T> {
    fn boxed(&self, device: &Device) -> Result<sys::occaType> {
        device.owns("a buffer among the arguments", &self.1)?;
        // SAFETY: the variable is a constant.
        if self.is_empty() { Ok(unsafe { *sys::occaNull()? }) } else { Ok(self.as_raw()) }
    }

    fn allocation(&self) -> Option<usize> {
        Some(self.whole.id())
    }
}

macro_rules! references {
    ($($reference:ty),*) => {$(
        // SAFETY: it points to what `A` does.
        unsafe impl<A: KernelArg + ?Sized> KernelArg for $reference {
            fn boxed(&self, device: &Device) -> Result<sys::occaType> {
                A::boxed(self, device)
            }

            fn allocation(&self) -> Option<usize> {
                A::allocation(self)
            }
        }
    )*};
}

references!(&A, &mut A);

impl KernelArgs for &[&dyn KernelArg] {
    fn list(&self) -> impl AsRef<[&dyn KernelArg]> {
        self.iter().map(|arg| *arg as &dyn KernelArg).collect::<Vec<_>>()
    }
}

/// Implements the tuple of the types in brackets, then moves one more of the others in.
macro_rules! tuples {
    ([$($type:ident $index:tt)*] $($next:ident $position:tt $($others:tt)*)?) => {
        impl<$($type: KernelArg),*> KernelArgs for ($($type,)*) {
            fn list(&self) -> impl AsRef<[&dyn KernelArg]> {
                [$(&self.$index as &dyn KernelArg),*]
            }
        }
        tuples!(@next [$($type $index)*] $($next $position $($others)*)?);
    };
    (@next $done:tt) => {};
    (@next [$($done:tt)*] $next:ident $position:tt $($others:tt)*) => {
        tuples!([$($done)* $next $position] $($others)*);
    };
}

tuples!([] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11 M 12 N 13 O 14 P 15);

impl Kernel {
    /// Runs it on the current stream of its device. In the CPU's modes it has ended when this returns.
    ///
    /// If another stream has work on one of its buffers, or on another slice of that, this first waits for that stream.
    /// A later copy or drop of a buffer waits in the same way, and the kernel is kept alive.
    ///
    /// For an OKL kernel, a wrong number of arguments, or a buffer of the wrong dtype, is an error, unless its
    /// property `type_validation` is false or it was loaded from a binary without its `build.json`.
    ///
    /// # Safety
    ///
    /// - Where that is not checked, there is one argument for each parameter, and each buffer has its parameter's type.
    /// - Each number and struct has exactly the type of its parameter, which OCCA does not check.
    /// - The kernel stays inside its buffers, and has no data race.
    #[track_caller]
    pub unsafe fn launch(&self, args: impl KernelArgs) -> Result<()> {
        let boxed: Result<Vec<_>> = args.list().as_ref().iter().map(|arg| arg.boxed(self.device())).collect();
        let mut boxed = convert::here(boxed)?;
        let allocations: Vec<_> = args.list().as_ref().iter().filter_map(|arg| arg.allocation()).collect();
        self.device().begin_work(&allocations, Some(self))?;
        // SAFETY: `args` keeps alive what the values point to, and the caller vouches for the kernel. OCCA would keep
        // the pointers, so they are cleared.
        let mut run = || unsafe {
            let result = sys::occaKernelRunWithArgs(self.as_raw(), convert::number(boxed.len())?, boxed.as_mut_ptr());
            result.and(sys::occaKernelClearArgs(self.as_raw()))
        };
        match *dtypes::ARE_SETTLED {
            // SAFETY: the launch then touches only this thread's objects too.
            true => unsafe { self.device().working(run) },
            false => convert::here(self.device().enter().and_then(|_displaced| run())),
        }
    }
}
