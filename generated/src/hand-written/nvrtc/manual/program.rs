//! Making and compiling a program.

use std::ffi::{c_int, c_void};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use gpubind_support::{Error, ErrorKind, Result, on_deep_stack};

use super::{Program, sys};

impl Program {
    /// A program whose source is called `name` in messages. `headers` are the `(name, text)` that `#include` finds.
    #[inline]
    #[track_caller]
    pub fn new(source: &str, name: &str, headers: &[(&str, &str)]) -> Result<Self> {
        let (names, texts): (Vec<_>, Vec<_>) = headers.iter().map(|(name, text)| (*name, unmarked(text))).unzip();
        Self::create(unmarked(source), name, &names, &texts)
    }

    /// Compiles the source. A failure carries the [`log`](Self::log).
    ///
    /// `--gpu-architecture=sm_90` names the architecture. One that the compiler does not know is an `InvalidValue`
    /// error, like an unknown option.
    ///
    /// Options for the tools behind NVRTC can print or end the process, and a precompiled header is trusted. So those,
    /// but for `-Xptxas=-v`, are only for [`compile_unchecked`](Self::compile_unchecked).
    #[inline]
    #[track_caller]
    pub fn compile(&mut self, options: &[&str]) -> Result<()> {
        if let Some(option) = options.iter().find(|option| !is_harmless(option)) {
            let message = format!("the option {option:?} is only for `compile_unchecked`");
            return Err(Error::new(ErrorKind::InvalidValue, message));
        }
        // SAFETY: no option reaches another tool or a precompiled header.
        unsafe { self.compile_unchecked(options) }
    }

    /// Like [`compile`](Self::compile), with any option.
    ///
    /// # Safety
    ///
    /// A precompiled header that the options lead to must be an undamaged output of this compiler. Options for other
    /// tools must be ones that those can take inside a library.
    #[inline]
    #[track_caller]
    pub unsafe fn compile_unchecked(&mut self, options: &[&str]) -> Result<()> {
        // SAFETY: the caller owes the same.
        on_deep_stack(|| unsafe { self.run(options) }).map_err(|error| error.with_log(self.log().unwrap_or_default()))
    }

    /// Like [`compile`](Self::compile), but it gives up with an error soon after any thread sets `cancel`.
    ///
    /// It needs release 12.9.
    #[inline]
    #[track_caller]
    pub fn compile_cancellable(&mut self, options: &[&str], cancel: Arc<AtomicBool>) -> Result<()> {
        let request = Arc::new(Request { cancel, seen: AtomicBool::new(false) });
        let payload = Arc::as_ptr(&request).cast_mut().cast();
        // SAFETY: the callback keeps NVRTC's rules, and `request` lives for as long as the program points at it.
        unsafe { sys::nvrtcSetFlowCallback(self.as_raw(), Some(is_cancelled), payload) }?;
        let outcome = self.compile(options);
        // SAFETY: the callback takes a null payload.
        if unsafe { sys::nvrtcSetFlowCallback(self.as_raw(), Some(is_cancelled), std::ptr::null_mut()) }.is_err() {
            std::mem::forget(request);
        }
        outcome
    }
}

/// NVRTC refuses the byte order mark that some editors put before a file's text.
#[inline]
fn unmarked(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

struct Request {
    cancel: Arc<AtomicBool>,
    /// NVRTC must never hear "go on" after "stop", even if the caller clears `cancel` again.
    seen: AtomicBool,
}

#[inline]
unsafe extern "C" fn is_cancelled(payload: *mut c_void, _: *mut c_void) -> c_int {
    // SAFETY: the payload is null or a live `Request`.
    let Some(request) = (unsafe { payload.cast::<Request>().as_ref() }) else { return 0 };
    let now = request.cancel.load(Ordering::SeqCst);
    c_int::from(request.seen.fetch_or(now, Ordering::SeqCst) || now)
}

/// NVRTC refuses the options that it does not know, so only those that it knows need sorting out.
#[inline]
pub(crate) fn is_harmless(option: &str) -> bool {
    let Some(option) = option.trim().strip_prefix('-') else { return true };
    let (name, value) = option.split_once(['=', ' ']).unwrap_or((option, ""));
    match name.trim_start_matches('-') {
        name if name.starts_with(['D', 'U', 'I']) => true,
        "Xptxas" | "ptxas-options" => value == "-v",
        name => !(name.starts_with('X') || name.ends_with("-options") || name.contains("pch")),
    }
}
