//! A crash inside libclang as an error with a cause. Clang recurses on nested input, and checks few of its depths.

use std::cell::Cell;
use std::thread;

/// The stack that clang runs on. Pages that it never reaches cost nothing.
const STACK_BYTES: usize = 256 << 20;

thread_local! {
    /// What to print if this thread crashes. Empty outside [`guarded`].
    static LAST_WORDS: Cell<*const str> = const { Cell::new("") };
}

/// Makes libclang parse on the thread that calls it, and a crash there end the program with a message and status 1.
///
/// libclang's own recovery starts a thread with 8 MiB of stack, and dies without a word if that overflows.
///
/// # Safety
/// No other thread has been started, since this changes the environment.
pub unsafe fn report_crashes() {
    for name in ["LIBCLANG_NOTHREADS", "LIBCLANG_DISABLE_CRASH_RECOVERY"] {
        // SAFETY: the caller says that no thread reads the environment.
        unsafe { std::env::set_var(name, "1") };
    }
    #[cfg(unix)]
    for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGTRAP, libc::SIGABRT] {
        // SAFETY: zero is an empty `sigaction`, and the handler only makes calls that are safe in one. The standard
        // library gives each thread the second stack that it runs on.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = on_crash as extern "C" fn(libc::c_int) as usize;
            action.sa_flags = libc::SA_ONSTACK | libc::SA_RESETHAND;
            libc::sigaction(signal, &raw const action, std::ptr::null_mut());
        }
    }
}

#[cfg(unix)]
extern "C" fn on_crash(signal: libc::c_int) {
    // SAFETY: `guarded` keeps the text alive for as long as its thread runs. These calls are safe in a handler.
    unsafe {
        let words = &*LAST_WORDS.get();
        if words.is_empty() {
            libc::raise(signal);
        } else {
            libc::write(libc::STDERR_FILENO, words.as_ptr().cast(), words.len());
            libc::_exit(1);
        }
    }
}

/// Does `work`, which calls libclang, on a large stack. If it crashes, `last_words` are printed.
pub fn guarded<T: Send>(last_words: &str, work: impl Fn() -> T + Sync) -> T {
    let run = || {
        LAST_WORDS.set(last_words);
        work()
    };
    thread::scope(|scope| match thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, run) {
        Ok(worker) => worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        // Where the system has no such thread to spare, this one does the work.
        Err(_) => work(),
    })
}
