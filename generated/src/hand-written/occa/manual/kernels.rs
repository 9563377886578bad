//! Building kernels. OCCA puts file names into a shell command, and expands `$` in paths itself.

use std::ffi::c_char;
use std::path::{self, Path};

pub use gpubind_support::Dim3;
use gpubind_support::{Error, ErrorKind, Result, Use, convert, on_deep_stack};

use super::documents::{self, TextArgument, text_argument};
use super::errors::{self, invalid};
use super::properties::is_plain;
use super::{CompileOptions, Device, Kernel, loading, sys};

impl Device {
    /// Builds the kernel `name` from OKL source. A failure is a `Compilation` error whose log has the diagnostics.
    ///
    /// OCCA keeps the result in its cache folder, and needs a C++ compiler to make it.
    ///
    /// # Safety
    ///
    /// The source is trusted code. OCCA loads it into this process, which runs the initialisers of its global variables.
    /// A first build also runs them in a child process.
    #[track_caller]
    pub unsafe fn compile(&self, source: &str, name: &str) -> Result<Kernel> {
        // SAFETY: the caller owes the same.
        unsafe { self.compile_with(source, name, &CompileOptions::new()) }
    }

    /// Like [`Device::compile`], with macros, include folders, properties or compiler flags.
    ///
    /// # Safety
    ///
    /// That of [`Device::compile`].
    #[track_caller]
    pub unsafe fn compile_with(&self, source: &str, name: &str, options: &CompileOptions) -> Result<Kernel> {
        let source = clean(source);
        // SAFETY: the caller vouches for the source.
        self.after_trial((&source, name), options, |properties| unsafe { self.compile_text(name, &source, properties) })
    }

    /// Like [`Device::compile_with`], from a file of any name.
    ///
    /// # Safety
    ///
    /// That of [`Device::compile`].
    #[track_caller]
    pub unsafe fn compile_file(&self, path: impl AsRef<Path>, name: &str, options: &CompileOptions) -> Result<Kernel> {
        let path = path.as_ref();
        let text = documents::read_text(path)?;
        let plain = unexpanded(path).ok().filter(|path| is_plain(path) && text == clean(&text));
        // SAFETY: the caller vouches for the source, and only a plain path reaches OCCA.
        unsafe {
            match plain {
                Some(path) => self.after_trial((&text, name), options, |it| self.compile_plain_file(name, &path, it)),
                None => self.compile_with(&text, name, options),
            }
        }
    }

    /// Runs a build, and puts what OCCA prints about a failure into the error.
    #[track_caller]
    pub(crate) unsafe fn build<'a>(
        &self,
        _: impl Iterator<Item = Use<'a>>,
        work: impl FnOnce() -> Result<Kernel>,
    ) -> Result<Kernel> {
        check_folders()?;
        loading::live_settings()?;
        let _displaced = self.enter()?;
        let (built, printed) = errors::collecting::<{ errors::STDERR }, _>(|| on_deep_stack(work))?;
        let error = match built {
            // SAFETY: it only reads the handle.
            Ok(kernel) if unsafe { sys::occaKernelIsInitialized(kernel.as_raw()) }? => return Ok(kernel),
            // OCCA's configuration file can make a build `silent`.
            Ok(_) => Error::new(ErrorKind::Compilation, "the kernel does not compile"),
            Err(error) => error,
        };
        let log = printed + error.log().unwrap_or_default();
        Err(if log.is_empty() { error } else { error.with_log(log) })
    }
}

impl Kernel {
    /// The device that it was built for.
    pub fn device(&self) -> &Device {
        &self.1.0
    }
}

/// Refuses the folders from the environment that a shell would not take as they are.
#[track_caller]
pub(crate) fn check_folders() -> Result<()> {
    let cache = if loading::variable("OCCA_CACHE_DIR").is_some() { "OCCA_CACHE_DIR" } else { "HOME" };
    for name in [cache, "OCCA_DIR", "OCCA_INSTALL_DIR"] {
        let Some(folder) = loading::variable(name) else { continue };
        // OCCA expands this one itself.
        let folder = folder
            .strip_prefix("~")
            .map_or(folder.clone(), |rest| loading::variable("HOME").unwrap_or_default().join(rest));
        if !is_plain(&unexpanded(&folder)?) {
            let message = format!("OCCA would give {name}, {folder:?}, to a shell unquoted; use a plain path");
            return Err(invalid(message));
        }
    }
    Ok(())
}

/// The absolute path, if OCCA would take it as it is.
#[track_caller]
pub(crate) fn unexpanded(path: &Path) -> Result<String> {
    match path::absolute(path).ok().and_then(|path| path.into_os_string().into_string().ok()) {
        Some(text) if !text.contains('$') => Ok(text),
        _ => Err(invalid(format!("the path {path:?} is empty, is not Unicode, or has a `$`, which OCCA would expand"))),
    }
}

/// OKL's parser takes neither a byte-order mark nor a line that is continued before CR LF.
fn clean(source: &str) -> String {
    source.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

#[track_caller]
pub(crate) fn name(name: &str) -> TextArgument {
    match !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        true => text_argument("name", name),
        false => Err(invalid(format!("the kernel name {name:?} is not an identifier"))),
    }
}

#[track_caller]
pub(crate) fn file(path: impl AsRef<Path>) -> TextArgument {
    text_argument("path", &unexpanded(path.as_ref())?)
}

pub(crate) fn dims(dims: impl Into<Dim3>) -> Result<((sys::occaDim,), ())> {
    let Dim3 { x, y, z } = dims.into();
    Ok(((sys::occaDim { x: x.into(), y: y.into(), z: z.into() },), ()))
}

/// # Safety
/// `digits` is null, or the caller's `LEN` bytes from `malloc`. OCCA writes no NUL after them.
pub(crate) unsafe fn hash<const LEN: usize>(digits: *const c_char) -> Result<Option<String>> {
    // SAFETY: the caller vouches for the bytes, which are not used again.
    unsafe {
        let text = digits.cast::<[u8; LEN]>().as_ref().map(convert::text);
        documents::free(digits.cast_mut().cast());
        Ok(text)
    }
}
