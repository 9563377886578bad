//! Turns a C++ exception into an [`Error`]. A generated trampoline catches it, so no Rust frame ever unwinds.

use std::cell::Cell;
use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::panic::Location;
use std::ptr;
use std::sync::{Mutex, MutexGuard, Once};

use crate::{Error, ErrorKind, Result, base, process};

/// How one library throws.
pub struct Exceptions {
    error: Option<fn(&str) -> Error>,
    turn: Option<Mutex<()>>,
    watching: Once,
}

thread_local! {
    /// The library that this thread may call without its turn.
    static OUT_OF_TURN: Cell<*const Exceptions> = const { Cell::new(ptr::null()) };
}

/// Where a trampoline leaves an exception's text. C++ knows only the first field.
#[repr(C)]
struct Thrown {
    keep: unsafe extern "C" fn(*mut Thrown, *const c_char),
    text: Option<String>,
}

#[inline]
unsafe extern "C" fn keep(thrown: *mut Thrown, text: *const c_char) {
    // SAFETY: the trampoline passes the `Thrown` that it was given, and the text of an exception that is still alive.
    unsafe { (*thrown).text = Some(base::lent_text(text)) };
}

impl Exceptions {
    /// `error` reads an exception's text. If `exclusive`, only one thread at a time is inside the library.
    #[inline]
    pub const fn new(error: Option<fn(&str) -> Error>, exclusive: bool) -> Self {
        Self { error, turn: if exclusive { Some(Mutex::new(())) } else { None }, watching: Once::new() }
    }

    /// Calls `function` through its trampoline.
    ///
    /// # Safety
    /// `trampoline` either writes the result to its second argument, or reports an exception to its first.
    #[inline]
    #[track_caller]
    pub unsafe fn catch<R>(&self, function: &'static str, trampoline: impl FnOnce(*mut c_void, *mut R)) -> Result<R> {
        let (mut thrown, mut result) = (Thrown { keep, text: None }, MaybeUninit::uninit());
        let turn = self.enter()?;
        trampoline((&raw mut thrown).cast(), result.as_mut_ptr());
        drop(turn);
        match thrown.text {
            // SAFETY: nothing was thrown, so the result is written.
            None => Ok(unsafe { result.assume_init() }),
            Some(text) => Err(self.failure(function, text)),
        }
    }

    /// Runs `calls` without waiting for this thread's turn, or making others wait.
    ///
    /// # Safety
    /// They change nothing that the library shares between threads.
    #[track_caller]
    pub unsafe fn out_of_turn<R>(&self, calls: impl FnOnce() -> Result<R>) -> Result<R> {
        struct Restore(*const Exceptions);
        impl Drop for Restore {
            #[inline]
            fn drop(&mut self) {
                OUT_OF_TURN.set(self.0);
            }
        }
        process::check()?;
        let _restore = Restore(OUT_OF_TURN.replace(self));
        calls()
    }

    /// Forks in this thread's turn, so that the child can go on calling the library. Gives the child's id, or 0 there.
    ///
    /// # Safety
    /// The child calls no other library, and ends with `_exit`.
    #[inline]
    #[cfg(unix)]
    pub unsafe fn fork(&self) -> Option<i32> {
        let _turn = self.enter().ok()?;
        // SAFETY: the caller owes the same.
        Some(unsafe { process::fork_unwatched() }).filter(|child| *child >= 0)
    }

    /// At exit the library's static objects are destroyed, and in a forked child the lock may stay taken.
    #[inline]
    #[track_caller]
    fn enter(&self) -> Result<Option<MutexGuard<'_, ()>>> {
        process::check()?;
        self.watching.call_once(process::watch_fork);
        Ok(self.turn.as_ref().filter(|_| !ptr::eq(OUT_OF_TURN.get(), self)).map(process::lock))
    }

    #[cold]
    #[track_caller]
    fn failure(&self, function: &'static str, text: String) -> Error {
        let error = match self.error {
            Some(error) => error(&text),
            None => Error::new(ErrorKind::Other, text),
        };
        error.in_function(function).at(Location::caller())
    }
}
