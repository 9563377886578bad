//! Learning of exit before any handler has run, and ending it early.
//!
//! A handler of our own cannot be the first: libraries add theirs in the middle of calls, and the latest runs first.
//! There are two ways into exit, and each has a hook here.

use std::ffi::{c_char, c_int, c_void};
use std::ptr::{self, null_mut};
use std::sync::atomic::{AtomicPtr, Ordering};

use super::exit::begin;

unsafe extern "C" {
    /// What the handlers of this program, or of the shared object that holds this crate, are filed under.
    static __dso_handle: *mut c_void;
    fn __cxa_finalize(module: *mut c_void);
    fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void;
    fn fcloseall() -> c_int;
    safe fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    safe fn _exit(status: c_int) -> !;
}

#[used]
#[unsafe(link_section = ".init_array")]
static AT_START: extern "C" fn() = at_start;

extern "C" fn at_start() {
    // Looking it up later would wait for a thread that is loading a library.
    libc_exit();
    watch_main_thread();
}

/// When `main` returns, exit first drops what is local to its thread. Nothing else does that on the main one.
fn watch_main_thread() {
    struct Watch;
    impl Drop for Watch {
        fn drop(&mut self) {
            begin();
        }
    }
    thread_local!(static WATCH: Watch = const { Watch });
    // Another thread may be loading us.
    if is_main_thread() {
        let _ = WATCH.try_with(|_| ());
    }
}

pub(super) fn is_main_thread() -> bool {
    // The link is "process/task/thread"; older C libraries lack `gettid`.
    std::fs::read_link("/proc/thread-self").is_ok_and(|link| link.iter().next() == link.file_name())
}

// Any thread can call `exit`, and the linker binds those calls to this. It is weak, so the program's own would win.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
std::arch::global_asm!(
    ".pushsection .text.gpubind_exit, \"ax\", %progbits",
    ".weak exit",
    ".type exit, %function",
    ".p2align 2",
    "exit:",
    #[cfg(target_arch = "x86_64")]
    "jmp {0}",
    #[cfg(target_arch = "aarch64")]
    "b {0}",
    ".popsection",
    sym before_exit,
);

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
extern "C" fn before_exit(status: c_int) -> ! {
    begin();
    libc_exit().unwrap_or(_exit)(status)
}

fn libc_exit() -> Option<extern "C" fn(c_int) -> !> {
    const RTLD_NEXT: *mut c_void = ptr::without_provenance_mut(usize::MAX);
    static FOUND: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
    // SAFETY: the name ends in a NUL, and is of a function with that signature.
    unsafe {
        if FOUND.load(Ordering::Relaxed).is_null() {
            FOUND.store(dlsym(RTLD_NEXT, c"exit".as_ptr()), Ordering::Relaxed);
        }
        std::mem::transmute(FOUND.load(Ordering::Relaxed))
    }
}

/// Makes the exit that is under way run only the program's own handlers, flush C's files and end with its status.
pub(super) fn skip_libraries() {
    extern "C" fn finish(status: c_int, _: *mut c_void) {
        // SAFETY: exit would do both. A program that is not position-independent has a null handle, which means all.
        unsafe {
            if !__dso_handle.is_null() {
                __cxa_finalize(__dso_handle);
            }
            fcloseall();
        }
        _exit(status)
    }
    on_exit(finish, null_mut());
}
