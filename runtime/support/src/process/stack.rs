//! A stack for compilers, which recurse once for each `else if` or operand, and do not look how deep they are.
//!
//! The work stays on the calling thread, since drivers keep their context there and OCCA its settings.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use crate::{Error, ErrorKind, Result, base};

/// The bytes of address space to ask for. Only what is touched takes memory, and the later ones are for a process
/// whose address space is limited.
const SIZES: [u64; 3] = [16 << 30, 256 << 20, 16 << 20];

/// Runs `work` on a stack that is mapped for it, whatever the caller's has left.
#[track_caller]
pub fn on_deep_stack<R>(work: impl FnOnce() -> Result<R>) -> Result<R> {
    let (mut work, mut outcome) = (Some(work), None);
    let mut call = || outcome = work.take().map(|work| catch_unwind(AssertUnwindSafe(work)));
    SIZES.into_iter().any(|bytes| usize::try_from(bytes).is_ok_and(|bytes| run(bytes, &mut call)));
    match outcome {
        Some(outcome) => base::here(outcome.unwrap_or_else(|panic| resume_unwind(panic))),
        None => Err(Error::new(ErrorKind::OutOfMemory, "the host has no room for the compiler's stack")),
    }
}

/// Whether there was room for a stack of `bytes`, and `call` ran. It must not unwind.
#[inline]
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
fn run(bytes: usize, mut call: &mut dyn FnMut()) -> bool {
    use std::ffi::{c_int, c_void};

    /// The bytes at the low end that stay unreadable. No frame is so large that it steps over them.
    const GUARD: usize = 1 << 20;
    const READ_WRITE: c_int = 0x1 | 0x2;
    /// `MAP_PRIVATE`, `MAP_ANONYMOUS`, `MAP_NORESERVE` and `MAP_STACK`.
    const FLAGS: c_int = 0x2 | 0x20 | 0x4000 | 0x2_0000;
    const MAY_MOVE: c_int = 1;
    unsafe extern "C" {
        fn mremap(at: *mut c_void, bytes: usize, new_bytes: usize, flags: c_int, ...) -> *mut c_void;
        fn mmap(at: *mut c_void, bytes: usize, access: c_int, flags: c_int, file: c_int, offset: i64) -> *mut c_void;
        fn munlock(at: *const c_void, bytes: usize) -> c_int;
        fn mprotect(at: *mut c_void, bytes: usize, access: c_int) -> c_int;
        fn munmap(at: *mut c_void, bytes: usize) -> c_int;
    }
    extern "C" fn start(call: &mut &mut dyn FnMut()) {
        call();
    }

    // SAFETY: the mapping is new and this function's alone, and nothing runs on it once `switch` has returned.
    unsafe {
        // After `mlockall` a new mapping gets all its memory at once, but one that has been unlocked can grow freely.
        // Making an unreadable one writable would do too, and takes valgrind minutes.
        let seed = mmap(std::ptr::null_mut(), 1, READ_WRITE, FLAGS, -1, 0);
        if seed.addr() == usize::MAX {
            return false;
        }
        munlock(seed, 1);
        let low = mremap(seed, 1, bytes, MAY_MOVE);
        if low.addr() == usize::MAX {
            munmap(seed, 1);
            return false;
        }
        let usable = mprotect(low, GUARD, 0) == 0;
        if usable {
            switch(&mut call, start, low.byte_add(bytes).cast());
        }
        munmap(low, bytes);
        usable
    }
}

/// Calls `start(call)` with the stack pointer at `top`. The directives let a backtrace find the caller's stack.
#[unsafe(naked)]
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
unsafe extern "C" fn switch(call: &mut &mut dyn FnMut(), start: extern "C" fn(&mut &mut dyn FnMut()), top: *mut u8) {
    #[cfg(target_arch = "x86_64")]
    std::arch::naked_asm!(
        ".cfi_startproc",
        "push rbp",
        "mov rbp, rsp",
        ".cfi_def_cfa rbp, 16",
        ".cfi_offset rbp, -16",
        "mov rsp, rdx",
        "call rsi",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
    );
    #[cfg(target_arch = "aarch64")]
    std::arch::naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, #-16]!",
        "mov x29, sp",
        ".cfi_def_cfa x29, 16",
        ".cfi_offset x29, -16",
        ".cfi_offset x30, -8",
        "mov sp, x2",
        "blr x1",
        "mov sp, x29",
        "ldp x29, x30, [sp], #16",
        ".cfi_def_cfa sp, 0",
        "ret",
        ".cfi_endproc",
    );
}

/// The same on a fiber. A thread that runs one already stays on it.
#[inline]
#[cfg(windows)]
fn run(bytes: usize, call: &mut dyn FnMut()) -> bool {
    struct Job<'a> {
        call: &'a mut dyn FnMut(),
        caller: usize,
    }
    type Start = unsafe extern "system" fn(usize);
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn ConvertThreadToFiber(data: usize) -> usize;
        fn ConvertFiberToThread() -> i32;
        fn CreateFiberEx(commit: usize, reserve: usize, flags: u32, start: Start, data: usize) -> usize;
        fn SwitchToFiber(fiber: usize);
        fn DeleteFiber(fiber: usize);
    }
    unsafe extern "system" fn start(job: usize) {
        // SAFETY: the caller's fiber keeps the job alive until this switches back to it.
        unsafe {
            let job = &mut *(job as *mut Job<'_>);
            (job.call)();
            SwitchToFiber(job.caller);
        }
    }

    // SAFETY: the new fiber runs once, and is deleted after it has switched back.
    unsafe {
        let mut job = Job { call, caller: ConvertThreadToFiber(0) };
        if job.caller == 0 {
            (job.call)();
            return true;
        }
        let fiber = CreateFiberEx(0, bytes, 0, start, &raw mut job as usize);
        if fiber != 0 {
            SwitchToFiber(fiber);
            DeleteFiber(fiber);
        }
        ConvertFiberToThread();
        fiber != 0
    }
}

/// No recorded release of a GPU's driver runs on other systems.
#[inline]
#[cfg(not(any(windows, all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))))]
fn run(_: usize, call: &mut dyn FnMut()) -> bool {
    call();
    true
}

#[cfg(test)]
mod tests {
    use std::hint::black_box;

    use super::*;

    fn depth(levels: u32) -> u32 {
        let frame = black_box([0u8; 1024]);
        if levels == 0 { 0 } else { depth(levels - 1) + 1 + u32::from(black_box(&frame)[0]) }
    }

    #[test]
    fn work_recurses_far_past_the_threads_own_stack_and_can_nest() {
        assert_eq!(on_deep_stack(|| on_deep_stack(|| Ok(depth(20_000)))).unwrap(), 20_000);
    }

    #[test]
    fn a_panic_reaches_the_caller() {
        let panic = catch_unwind(|| on_deep_stack::<()>(|| panic!("deep"))).unwrap_err();
        assert_eq!(panic.downcast_ref(), Some(&"deep"));
    }
}
