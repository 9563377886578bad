//! Launching kernels.

mod args;
mod config;
mod described;
mod list;

use std::ffi::c_void;

pub use args::{Arg, Indirect, KernelArg, KernelArgs};
pub use config::{Dim3, LaunchConfig};
pub use described::Described;
pub use list::Args;

use crate::{Error, ErrorKind, Function, Queue, Result, Use};

/// As many as the longest tuple, so that only a longer run-time list allocates.
const ON_STACK: usize = 16;

/// # Safety
///
/// As for [`Queue::launch_by`].
// With the arguments' type known, every loop over them unrolls.
#[track_caller]
pub(crate) unsafe fn launch<Q: Queue>(
    queue: &Q,
    function: &Function,
    config: &LaunchConfig,
    args: impl KernelArgs,
    start: impl FnOnce(usize, &mut [*mut c_void]) -> Result<()>,
) -> Result<()> {
    let args = args.args();
    let args = args.as_ref();
    if let Some(sizes) = function.parameter_sizes() {
        check(function.name(), sizes, args)?;
    }
    if Q::CAPTURES {
        queue.device().enter()?;
        queue.device().driver().check_launch_capture()?;
    }
    let work = |stream| {
        let (mut on_stack, mut on_heap) = ([std::ptr::null_mut(); ON_STACK], Vec::new());
        let values: &mut [*mut c_void] = if args.len() <= ON_STACK {
            &mut on_stack
        } else {
            on_heap.resize(args.len(), std::ptr::null_mut());
            &mut on_heap
        };
        let mut count = 0;
        for arg in args {
            if let Some(bytes) = arg.bytes() {
                values[count] = bytes.as_ptr().cast_mut().cast();
                count += 1;
            }
        }
        let Dim3 { x, y, z } = config.grid;
        if x.min(y).min(z) == 0 { Ok(()) } else { start(stream, values) }
    };
    // SAFETY: the caller vouches that the kernel takes these values, and touches only its module and what they lend.
    unsafe { queue.enqueue(Uses { first: [Some(function.running()), None], args }, work) }
}

/// A copy of each value that the kernel gets, for a launch that happens later.
#[inline]
#[track_caller]
pub(crate) fn values(function: &Function, args: &[Arg<'_>]) -> Result<Vec<Vec<u8>>> {
    if let Some(sizes) = function.parameter_sizes() {
        check(function.name(), sizes, args)?;
    }
    Ok(args.iter().filter_map(Arg::bytes).map(<[u8]>::to_vec).collect())
}

/// Everything that the arguments lend.
#[inline]
pub(crate) fn uses<'a>(args: &[Arg<'a>]) -> impl Iterator<Item = Use<'a>> + Clone {
    Uses { first: [None; 2], args }
}

/// Chained and flattened iterators would compile to several calls for each use.
#[derive(Clone)]
struct Uses<'a, 'list> {
    first: [Option<Use<'a>>; 2],
    args: &'list [Arg<'a>],
}

impl<'a> Iterator for Uses<'a, '_> {
    type Item = Use<'a>;

    #[inline]
    fn next(&mut self) -> Option<Use<'a>> {
        loop {
            if let Some(used) = self.first[0].take().or_else(|| self.first[1].take()) {
                return Some(used);
            }
            self.first = self.args.split_off_first()?.uses;
        }
    }

    #[inline(always)]
    fn all<F: FnMut(Use<'a>) -> bool>(&mut self, mut holds: F) -> bool {
        let mut uses = std::mem::take(&mut self.first);
        loop {
            for used in uses {
                if let Some(used) = used
                    && !holds(used)
                {
                    return false;
                }
            }
            let Some(arg) = self.args.split_off_first() else { return true };
            uses = arg.uses;
        }
    }
}

/// Compares the arguments with the sizes of a kernel's parameters.
#[inline(always)]
#[track_caller]
fn check(kernel: &str, sizes: &[usize], args: &[Arg<'_>]) -> Result<()> {
    let (mut wanted, mut fits) = (sizes.iter(), true);
    for arg in args {
        if let Some(bytes) = arg.bytes() {
            fits &= wanted.next() == Some(&bytes.len());
        }
    }
    if fits && wanted.len() == 0 { Ok(()) } else { Err(mismatch(kernel, sizes, args)) }
}

#[cold]
#[track_caller]
fn mismatch(kernel: &str, sizes: &[usize], args: &[Arg<'_>]) -> Error {
    let given = args.iter().filter_map(|arg| Some((arg.bytes()?.len(), arg.type_name)));
    let (count, takes) = (given.clone().count(), sizes.len());
    let message = match given.zip(sizes).zip(1..).find(|(((size, _), wanted), _)| size != *wanted) {
        Some((((size, name), wanted), position)) if count == takes => {
            format!("argument {position} of `{kernel}` has {size} bytes (`{name}`), but the kernel takes {wanted}")
        }
        _ => {
            let (position, fault) = (count.min(takes) + 1, if count < takes { "missing" } else { "extra" });
            format!("`{kernel}` takes {takes} arguments, but got {count}: argument {position} is {fault}")
        }
    };
    Error::new(ErrorKind::InvalidValue, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn complaint(args: impl KernelArgs) -> Option<String> {
        check("scale", &[4, 8], args.args().as_ref()).err().map(|error| error.message().to_owned())
    }

    #[test]
    fn a_wrong_argument_is_named() {
        assert_eq!(complaint((1f32, Indirect(0u8), 2u64)), None);
        assert_eq!(
            complaint((1f32, 2u32)).unwrap(),
            "argument 2 of `scale` has 4 bytes (`u32`), but the kernel takes 8"
        );
        assert_eq!(complaint((1f32,)).unwrap(), "`scale` takes 2 arguments, but got 1: argument 2 is missing");
        assert_eq!(complaint((1f32, 2u64, 3u8)).unwrap(), "`scale` takes 2 arguments, but got 3: argument 3 is extra");
    }
}
