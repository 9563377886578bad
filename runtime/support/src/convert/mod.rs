//! What generated wrappers call to convert values to and from C. Every conversion is checked, and none panics.

mod constants;
mod descriptors;
mod memory;
mod text;

use std::any::type_name;
use std::fmt::{self, Display};
use std::time::Duration;

use bytemuck::Pod;
pub use bytemuck::bytes_of;
pub use constants::{Constant, Integer, Table};
pub use descriptors::{descriptor, hand_over, own_descriptor};
pub use memory::{Parts, locate, read, read_one, write, write_one};
pub use text::{CStrings, c_path, c_string, lent_text, optional_c_string, text, text_or_null};

use crate::{Device, Dim3, Error, ErrorKind, Result};

/// Writes a set of flags for `Debug`, as in `Ways(UP | DOWN)`.
pub fn debug_flags<F>(name: &str, flags: &F, f: &mut fmt::Formatter<'_>) -> fmt::Result
where
    F: bitflags::Flags<Bits: bitflags::parser::WriteHex>,
{
    write!(f, "{name}({})", fmt::from_fn(|f| bitflags::parser::to_writer(flags, f)))
}

/// The same number in another type.
#[inline]
#[track_caller]
pub fn number<A: Copy + Display, B: TryFrom<A>>(value: A) -> Result<B> {
    match B::try_from(value) {
        Ok(converted) => Ok(converted),
        Err(_) => Err(invalid(format!("{value} does not fit `{}`", type_name::<B>()))),
    }
}

/// The same numbers in another type.
#[track_caller]
pub fn numbers<A: Copy + Display, B: TryFrom<A> + Pod, const N: usize>(values: [A; N]) -> Result<[B; N]> {
    let mut converted = [B::zeroed(); N];
    for (slot, value) in converted.iter_mut().zip(values) {
        *slot = number(value)?;
    }
    Ok(converted)
}

/// Three numbers as a size.
#[track_caller]
pub fn dim3<A: Copy + Display>(values: [A; 3]) -> Result<Dim3>
where
    u32: TryFrom<A>,
{
    numbers::<A, u32, 3>(values).map(Dim3::from)
}

/// The same bytes, signed or not.
pub fn bytes<A: Pod, B: Pod, const N: usize>(values: [A; N]) -> [B; N] {
    values.map(bytemuck::cast)
}

/// A time that is counted in units, of which a second has `per_second`.
#[track_caller]
pub fn duration(units: impl Into<f64>, per_second: u32) -> Result<Duration> {
    let seconds = units.into() / f64::from(per_second);
    match Duration::try_from_secs_f64(seconds) {
        Ok(duration) => Ok(duration),
        Err(_) => Err(invalid(format!("the time is {seconds} s, which a `Duration` cannot hold"))),
    }
}

/// `len` zeros, with room for one more: some libraries leave a text's final NUL out of its size.
#[track_caller]
pub fn buffer<T: Pod>(len: usize) -> Result<Vec<T>> {
    filled(len, T::zeroed())
}

/// Like [`buffer`], for a type that is not `Pod`.
#[track_caller]
pub fn filled<T: Copy>(len: usize, zero: T) -> Result<Vec<T>> {
    let (mut buffer, room) = (Vec::new(), len.saturating_add(1));
    if let Err(error) = buffer.try_reserve_exact(room) {
        return Err(Error::new(ErrorKind::OutOfMemory, error.to_string()));
    }
    buffer.resize(room, zero);
    buffer.truncate(len);
    Ok(buffer)
}

/// The length that these named arguments must share.
#[track_caller]
pub fn count<T: TryFrom<usize>>(lengths: &[(&str, usize)]) -> Result<T> {
    let (first, len) = lengths.first().copied().unwrap_or_default();
    match lengths.iter().find(|(_, other)| *other != len) {
        Some((name, other)) => Err(invalid(format!("`{first}` has {len} elements, but `{name}` has {other}"))),
        None => number(len),
    }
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

/// The device of a handle that must have one.
#[inline]
#[track_caller]
pub fn home(device: Option<&Device>) -> Result<&Device> {
    match device {
        Some(device) => Ok(device),
        None => Err(invalid("the handle belongs to no device".to_owned())),
    }
}

/// Moves the error of a closure, which has no caller's line, to the caller.
#[inline]
#[track_caller]
pub fn here<T>(result: Result<T>) -> Result<T> {
    let location = std::panic::Location::caller();
    result.map_err(|error| error.at(location))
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

#[cold]
#[track_caller]
fn invalid(message: String) -> Error {
    Error::new(ErrorKind::InvalidValue, message)
}
