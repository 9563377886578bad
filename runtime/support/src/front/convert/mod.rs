//! What generated wrappers call to convert values to and from C. Every conversion is checked, and none panics.

mod constants;
mod descriptors;
mod memory;

use std::fmt::Display;

pub use bytemuck::bytes_of;
pub use constants::{Constant, Integer, Table};
pub(super) use descriptors::own_descriptor;
pub use descriptors::{descriptor, hand_over};
pub use memory::{Parts, Piece, locate, read, read_one, write, write_one};

pub use crate::base::{here, invalid, numbers::*, text::*};
pub use crate::driver::debug_flags;
pub use crate::math::attached::Operand;
pub use crate::math::extent::{Addresses, bytes_in, enqueue, max, min, size, span, uses};
pub use crate::math::numbers::Kind;
use crate::{Device, Dim3, Error, ErrorKind, Result};

/// Three numbers as a size.
#[track_caller]
pub fn dim3<A: Copy + Display>(values: [A; 3]) -> Result<Dim3>
where
    u32: TryFrom<A>,
{
    numbers::<A, u32, 3>(values).map(Dim3::from)
}

/// `None` for what a library lacks. It answers a question that it does not know with `InvalidValue`.
pub fn known<T>(answer: Result<T>) -> Result<Option<T>> {
    match answer {
        Err(error) if matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::InvalidValue) => Ok(None),
        answer => answer.map(Some),
    }
}

/// The same for several numbers, each of which must be known and fit.
pub fn all_known<T: TryFrom<i32> + bytemuck::Pod, const N: usize>(answers: [Result<i32>; N]) -> Result<Option<[T; N]>> {
    let mut values = [0; N];
    for (slot, answer) in values.iter_mut().zip(answers) {
        let Some(value) = known(answer)? else { return Ok(None) };
        *slot = value;
    }
    Ok(numbers(values).ok())
}

/// Refuses the null that `function` gave in place of a new handle.
#[inline]
#[track_caller]
pub fn non_null(function: &'static str, handle: usize) -> Result<()> {
    if handle == 0 { Err(Error::new(ErrorKind::Other, "it gave a null handle").in_function(function)) } else { Ok(()) }
}

/// The function at `address`, or null, as the C type `F`.
///
/// # Safety
///
/// `F` is an `Option` of a function pointer, and `address` is 0, that of such a function, or one that nobody calls.
pub unsafe fn callback<F>(address: usize) -> F {
    const { assert!(size_of::<F>() == size_of::<usize>()) };
    // SAFETY: the caller vouches for the type and the value.
    unsafe { std::mem::transmute_copy(&std::ptr::with_exposed_provenance::<()>(address)) }
}

/// A complex number where C can read it: some compilers load both parts with one aligned instruction.
#[repr(C, align(16))]
pub struct Aligned<T>(pub T);

/// A value under its generic type's other name.
///
/// # Safety
///
/// `A` and `B` are one type, or differ as `Complex<T>` and `[T; 2]` do.
#[inline]
pub unsafe fn retype<A, B>(value: A) -> B {
    // SAFETY: the caller vouches for the types, and the original is not dropped.
    unsafe { std::mem::transmute_copy(&std::mem::ManuallyDrop::new(value)) }
}

/// The device of a handle that must have one.
#[inline]
#[track_caller]
pub fn home(device: Option<&Device>) -> Result<&Device> {
    match device {
        Some(device) => Ok(device),
        None => Err(invalid("the handle belongs to no device".to_owned())),
    }
}

/// The error for a field that is set, but that the loaded release's struct lacks.
#[inline]
#[track_caller]
pub fn no_such_field(field: &str) -> Error {
    Error::new(ErrorKind::Unsupported, format!("`{field}` is set, but the loaded library has no such field"))
}

/// The error for a function whose every ABI changed since its review.
#[inline]
#[track_caller]
pub fn unreviewed(function: &'static str) -> Error {
    Error::new(ErrorKind::Unsupported, "no recorded release has the ABI that was reviewed").in_function(function)
}

/// The error for arguments that belong to different backends.
#[inline]
#[track_caller]
pub fn mixed_backends() -> Error {
    invalid("vendors cannot be mixed: the arguments belong to different backends".to_owned())
}
