//! Making and compiling a program, without the inputs on which hiprtc crashes.

use gpubind_support::{Error, ErrorKind, Result, on_deep_stack};

use super::{Program, architecture, options};

impl Program {
    /// A program whose source is called `name` in messages. `headers` are the `(name, text)` that `#include` finds.
    ///
    /// Each name must be a relative path without `..`, because the compiler writes a temporary file of that name.
    #[inline]
    #[track_caller]
    pub fn new(source: &str, name: &str, headers: &[(&str, &str)]) -> Result<Self> {
        let (names, texts): (Vec<_>, Vec<_>) = headers.iter().map(|(name, text)| (*name, not_empty(text))).unzip();
        if let Some(name) = names.iter().chain([&name]).find(|name| !stays_inside(name)) {
            let message = format!("the name {name:?} is not a relative path without `..`");
            return Err(Error::new(ErrorKind::InvalidValue, message));
        }
        Self::create(not_empty(source), name, &names, &texts)
    }

    /// Compiles the source. A failure carries the [`log`](Self::log). hiprtc can compile each program only once.
    ///
    /// `--offload-arch=gfx90a`, or `--gpu-architecture=gfx90a`, names the architecture; the default is that of the
    /// current device. One that the compiler does not know is an `InvalidValue` error.
    ///
    /// Some of clang's options print, end the process or load plug-ins. So this takes only `-D`, `-U`, `-I`, `-O`,
    /// `-std=`, `-g`, warnings, `-fgpu-rdc` and the usual switches for arithmetic and code generation, each with its
    /// value in the same string. [`compile_unchecked`](Self::compile_unchecked) takes the rest.
    #[inline]
    #[track_caller]
    pub fn compile(&mut self, options: &[&str]) -> Result<()> {
        if let Some(option) = options.iter().find(|option| !options::is_harmless(option)) {
            let message = format!("the option {option:?} lacks its value, or is only for `compile_unchecked`");
            return Err(Error::new(ErrorKind::InvalidValue, message));
        }
        // SAFETY: each option only steers the compiler.
        unsafe { self.compile_unchecked(options) }
    }

    /// Like [`compile`](Self::compile), with any of clang's options. The architecture is still checked.
    ///
    /// # Safety
    ///
    /// The options must not load code into this process, or feed the compiler a damaged binary file. A wrong
    /// `-mllvm` option ends the process.
    #[inline]
    #[track_caller]
    pub unsafe fn compile_unchecked(&mut self, options: &[&str]) -> Result<()> {
        let (target, others) = options::split_architecture(options)?;
        let target = match target {
            Some(target) => target.to_owned(),
            None => architecture::of_current_device()?,
        };
        architecture::check(&target)?;
        // hiprtc takes the architecture from the first option that holds this text anywhere, even in a macro's value.
        let first = format!("--offload-arch={target}");
        // Where the default version is older, a family such as `gfx9-generic` ends the process.
        let version = target.contains("-generic").then_some("-mcode-object-version=6");
        let options: Vec<&str> = std::iter::once(first.as_str()).chain(version).chain(others).collect();
        // SAFETY: the compiler knows the architecture, and the caller vouches for the other options.
        deeply(|| unsafe { self.run(&options) }).map_err(|error| error.with_log(self.log().unwrap_or_default()))
    }

    /// Asks, before compiling, for the symbol of a kernel or variable. One such as `scale<float>` is instantiated.
    #[inline]
    #[track_caller]
    pub fn add_name_expression(&mut self, expression: &str) -> Result<()> {
        check_expression(expression)?;
        // SAFETY: it was just checked.
        unsafe { self.track(expression) }
    }

    /// The symbol of an expression that was added before a successful compilation.
    #[inline]
    #[track_caller]
    pub fn lowered_name(&self, expression: &str) -> Result<String> {
        check_expression(expression)?;
        // SAFETY: it was just checked.
        unsafe { self.lowered(expression) }
    }
}

/// Runs a call that compiles. A thread's first call can assert that it is on the thread's own stack, so this is not it.
#[track_caller]
pub(crate) fn deeply(work: impl FnOnce() -> Result<()>) -> Result<()> {
    super::version().and_then(|_| on_deep_stack(work))
}

/// hiprtc refuses an empty text, which NVRTC takes.
#[inline]
fn not_empty(text: &str) -> &str {
    if text.is_empty() { "\n" } else { text }
}

#[inline]
fn stays_inside(name: &str) -> bool {
    !name.contains(':') && name.split(['/', '\\']).all(|part| !matches!(part, "" | ".."))
}

/// hiprtc cuts a final parenthesis and what precedes its partner, and then reads the ends of the rest, even if empty.
#[inline]
#[track_caller]
fn check_expression(expression: &str) -> Result<()> {
    if expression.trim().is_empty() || expression.ends_with(')') && !expression.contains('(') {
        return Err(Error::new(ErrorKind::InvalidValue, format!("{expression:?} is not a name expression")));
    }
    Ok(())
}
