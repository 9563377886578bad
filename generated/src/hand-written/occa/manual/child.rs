//! Running OCCA in a forked child, whose crash the program survives.

use std::path::Path;

/// Runs `work` in a child whose output goes to the file `printed`, and tells how that ended.
///
/// None if there can be no child, or it needed a lock that another thread held at the fork.
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
pub(crate) fn run(printed: &Path, work: impl FnOnce()) -> Option<String> {
    use std::ffi::c_int;
    use std::os::fd::AsRawFd;
    use std::os::unix::process::ExitStatusExt;
    use std::{fs, panic, process, thread, time};

    /// The parser loops without end on some sources.
    const CPU_SECONDS: i64 = 60;
    const ITIMER_PROF: c_int = 2;
    const RLIMIT_CORE: c_int = 4;
    const SIGKILL: c_int = 9;
    const WNOHANG: c_int = 1;
    unsafe extern "C" {
        fn signal(number: c_int, handler: usize) -> usize;
        fn dup2(old: c_int, new: c_int) -> c_int;
        fn kill(process: c_int, signal: c_int) -> c_int;
        safe fn setrlimit(resource: c_int, limits: &[u64; 2]) -> c_int;
        safe fn setitimer(timer: c_int, period_and_delay: &[i64; 4], old: Option<&mut [i64; 4]>) -> c_int;
        safe fn waitpid(process: c_int, status: &mut c_int, options: c_int) -> c_int;
        safe fn _exit(status: c_int) -> !;
    }

    let printed = fs::File::create(printed).ok()?;
    // SAFETY: the child calls no other library, and ends without returning or running the program's handlers.
    let child = unsafe { super::sys::EXCEPTIONS.fork() }?;
    if child == 0 {
        // SAFETY: the child has no use for the program's signal handlers or its output.
        unsafe {
            (1..32).for_each(|number| _ = signal(number, 0));
            (1..=2).for_each(|stream| _ = dup2(printed.as_raw_fd(), stream));
        }
        // Unlike a limit on the time, a timer does not pass on to the compiler.
        setitimer(ITIMER_PROF, &[0, 0, CPU_SECONDS, 0], None);
        setrlimit(RLIMIT_CORE, &[0, 0]);
        // If the parser uses up the machine's memory, the kernel is to end this process and no other.
        let _ = fs::write("/proc/self/oom_score_adj", "1000");
        _exit(panic::catch_unwind(panic::AssertUnwindSafe(work)).is_err().into());
    }
    let (mut status, mut is_stuck) = (0, false);
    loop {
        match waitpid(child, &mut status, WNOHANG) {
            0 => thread::sleep(time::Duration::from_millis(1)),
            _ if is_stuck => return None,
            -1 => return Some("the program's handling of SIGCHLD hides how".to_owned()),
            _ => return Some(process::ExitStatus::from_raw(status).to_string()),
        }
        // It has one thread, so nothing would ever end such a wait.
        if fs::read_to_string(format!("/proc/{child}/wchan")).is_ok_and(|place| place.contains("futex")) {
            // SAFETY: the number is the child's, which was running a moment ago.
            is_stuck |= unsafe { kill(child, SIGKILL) } == 0;
        }
    }
}

#[cfg(not(all(target_os = "linux", target_pointer_width = "64")))]
pub(crate) fn run(_: &Path, _: impl FnOnce()) -> Option<String> {
    None
}
