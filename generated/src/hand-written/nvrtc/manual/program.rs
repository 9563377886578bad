//! Making and compiling a program.

use std::ffi::{c_int, c_void};
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use gpubind_support::{Error, ErrorKind, Result, convert, on_deep_stack};

use super::mirror::{self, Renames};
use super::{Program, sys};

/// What a program was made of. NVRTC looks for headers beside a name that cannot be changed, so a mirror needs a new one.
#[derive(Default)]
pub(crate) struct Origin {
    source: String,
    name: String,
    headers: Vec<(String, String)>,
    expressions: Vec<String>,
    /// What the log needs, if the last run was in a mirror.
    renames: Renames,
    /// The programs whose place it took. Their C handles were promised to last.
    earlier: Vec<Program>,
}

impl fmt::Debug for Origin {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.fmt(f)
    }
}

impl Origin {
    #[inline]
    #[track_caller]
    fn program(&self, name: &str) -> Result<Program> {
        let (names, texts): (Vec<_>, Vec<_>) =
            self.headers.iter().map(|(name, text)| (&**name, unmarked(text))).unzip();
        let mut program = Program::create(unmarked(&self.source), name, &names, &texts)?;
        self.expressions.iter().try_for_each(|it| program.add_expression(it)).map(|()| program)
    }
}

impl Program {
    /// A program whose source is called `name` in messages. `headers` are the `(name, text)` that `#include` finds.
    #[inline]
    #[track_caller]
    pub fn new(source: &str, name: &str, headers: &[(&str, &str)]) -> Result<Self> {
        let headers = headers.iter().map(|&(name, text)| (name.to_owned(), text.to_owned())).collect();
        let origin = Origin { source: source.to_owned(), name: name.to_owned(), headers, ..Origin::default() };
        Ok(Self(origin.program(name)?.0, origin))
    }

    /// Asks, before compiling, for the symbol of a kernel or variable. One such as `scale<float>` is instantiated.
    #[inline]
    #[track_caller]
    pub fn add_name_expression(&mut self, expression: &str) -> Result<()> {
        self.add_expression(expression).map(|()| self.1.expressions.push(expression.to_owned()))
    }

    /// The errors and warnings of the last compilation.
    #[inline]
    #[track_caller]
    pub fn log(&self) -> Result<String> {
        Ok(self.1.renames.iter().fold(self.own_log()?, |log, (mirrored, own)| log.replace(mirrored, own)))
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
        check_harmless(options)?;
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
        // SAFETY: the caller owes the same, and a mirror changes only folders.
        self.mirrored(options, &|program, options| unsafe { program.compile_once(options) })
    }

    /// # Safety
    ///
    /// As for [`compile_unchecked`](Self::compile_unchecked).
    #[inline]
    #[track_caller]
    pub(crate) unsafe fn compile_once(&mut self, options: &[&str]) -> Result<()> {
        // SAFETY: the caller owes the same.
        on_deep_stack(|| unsafe { self.run(options) }).map_err(|error| error.with_log(self.log().unwrap_or_default()))
    }

    /// Calls `compile`, and again with a mirror if a header has a byte order mark.
    #[inline]
    #[track_caller]
    fn mirrored(&mut self, options: &[&str], compile: &dyn Fn(&mut Self, &[&str]) -> Result<()>) -> Result<()> {
        convert::here(mirror::compile(&self.1.name.clone(), options, |name, options, renames| {
            if renames != self.1.renames {
                let mut other = self.1.program(name)?;
                std::mem::swap(&mut self.0, &mut other.0);
                self.1.earlier.push(other);
                self.1.renames = renames;
            }
            compile(self, options)
        }))
    }

    /// Like [`compile`](Self::compile), but it gives up with an error soon after any thread sets `cancel`.
    ///
    /// It needs release 12.9.
    #[inline]
    #[track_caller]
    pub fn compile_cancellable(&mut self, options: &[&str], cancel: Arc<AtomicBool>) -> Result<()> {
        check_harmless(options)?;
        self.mirrored(options, &|program, options| {
            let request = Arc::new(Request { cancel: Arc::clone(&cancel), seen: AtomicBool::new(false) });
            let payload = Arc::as_ptr(&request).cast_mut().cast();
            // SAFETY: the callback keeps NVRTC's rules and takes a null payload, `request` lives for as long as the program
            // points at it, and no option reaches another tool or a precompiled header.
            unsafe {
                sys::nvrtcSetFlowCallback(program.as_raw(), Some(is_cancelled), payload)?;
                let outcome = program.compile_once(options);
                if sys::nvrtcSetFlowCallback(program.as_raw(), Some(is_cancelled), std::ptr::null_mut()).is_err() {
                    std::mem::forget(request);
                }
                outcome
            }
        })
    }
}

#[inline]
#[track_caller]
fn check_harmless(options: &[&str]) -> Result<()> {
    let Some(option) = options.iter().find(|option| !is_harmless(option)) else { return Ok(()) };
    Err(Error::new(ErrorKind::InvalidValue, format!("the option {option:?} is only for `compile_unchecked`")))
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
