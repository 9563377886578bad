//! What the loader asks before and after it opens OCCA, and OCCA's settings.

use std::cell::Cell;
use std::ffi::{c_char, c_void};
use std::mem::transmute;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::{env, fs};

use gpubind_support::loader::{Exports, Release};
use gpubind_support::{Error, ErrorKind, Result, convert};

use super::syntax::Tree;
use super::{Json, documents, errors, sys};

/// An environment variable as OCCA reads it: an empty one is not set.
pub(crate) fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The folder of OCCA's kernels, spelt as OCCA does when it loads.
pub(crate) static CACHE: LazyLock<PathBuf> = LazyLock::new(|| {
    let home = env::var("HOME").unwrap_or_default();
    let folder = variable("OCCA_CACHE_DIR").unwrap_or(format!("{home}/.occa").into());
    let folder = folder.strip_prefix("~").map_or(folder.clone(), |rest| PathBuf::from(home).join(rest));
    env::current_dir().unwrap_or_default().join(folder.strip_prefix(".").unwrap_or(&folder)).join("cache")
});

/// What comes before any of OCCA's files is opened.
pub(crate) fn prepare() -> Result<(), String> {
    #[cfg(feature = "hip")]
    gpubind_support::loader::prefer_cxx_runtime_of(crate::hip::library());
    LazyLock::force(&CACHE);
    check_config()
}

/// OCCA reads its configuration in a static initialiser, where an exception aborts the process.
fn check_config() -> Result<(), String> {
    if matches!(env::var("OCCA_MEM_BYTE_ALIGN").as_deref().map(str::trim), Ok("1" | "2" | "4")) {
        return Err("OCCA_MEM_BYTE_ALIGN is below 8, and OCCA would not notice that no allocation succeeds".to_owned());
    }
    // Without either variable, OCCA looks in the working folder.
    let path = variable("OCCA_CONFIG").unwrap_or(variable("OCCA_CACHE_DIR").unwrap_or_default().join("config.json"));
    if !path.exists() {
        return Ok(());
    }
    let cause = match fs::read(&path).map(|bytes| Tree::parse(&String::from_utf8_lossy(&bytes))) {
        Ok(Ok(Tree::Object(_))) => return Ok(()),
        Ok(Ok(_)) => "it is no JSON object".to_owned(),
        Ok(Err(error)) => error.message().to_owned(),
        Err(error) => error.to_string(),
    };
    Err(format!("OCCA would read {} as its configuration, and {cause}; mend it, or set OCCA_CONFIG", path.display()))
}

/// Reads the key `version` of the settings.
pub(crate) unsafe fn release(exports: Exports<'_>) -> Result<Release, String> {
    type Settings = unsafe extern "C" fn() -> sys::occaJson;
    type Get = unsafe extern "C" fn(sys::occaJson, *const c_char, sys::occaType) -> sys::occaType;
    type Text = unsafe extern "C" fn(sys::occaJson) -> *const c_char;
    // SAFETY: the functions have these types in each release that has the probe. The last two throw only for what is no
    // JSON, or no object.
    let text = unsafe {
        let settings = transmute::<*mut c_void, Settings>(exports("occaSettings")?)();
        watch_settings();
        let version =
            transmute::<*mut c_void, Get>(exports("occaJsonObjectGet")?)(settings, c"version".as_ptr(), settings);
        if version.type_ != settings.type_ {
            return Err("its configuration sets `version` to null".to_owned());
        }
        convert::lent_text(transmute::<*mut c_void, Text>(exports("occaJsonGetString")?)(version))
    };
    let mut numbers = text.split('.').map(|number| number.parse().ok());
    let release = numbers.next().flatten().zip(numbers.next().flatten());
    release.map(|(major, minor)| Release::new(major, minor)).ok_or(format!("its settings give the version {text:?}"))
}

struct Watch;

impl Drop for Watch {
    fn drop(&mut self) {
        ENDING.set(true);
    }
}

thread_local! {
    static WATCH: Watch = const { Watch };
    static ENDING: Cell<bool> = const { Cell::new(false) };
}

/// Follows a first use of the settings. A thread's variables end last to first, so `ENDING` is set before they do.
fn watch_settings() {
    let _ = WATCH.try_with(|_| ());
}

#[track_caller]
pub(crate) fn thread_is_ending() -> Error {
    Error::new(ErrorKind::InvalidState, "the thread is ending, and OCCA's state for it may be gone")
}

/// This thread's settings. Each call that reads them inside OCCA comes after this.
#[track_caller]
pub(crate) fn live_settings() -> Result<sys::occaJson> {
    if ENDING.get() {
        return Err(thread_is_ending());
    }
    // SAFETY: the thread's settings are alive.
    unsafe { sys::occaSettings() }.inspect(|_| watch_settings())
}

/// A copy of OCCA's settings: its `version`, and what its configuration file adds.
#[track_caller]
pub fn settings() -> Result<Json> {
    // SAFETY: OCCA lends the settings until the thread ends.
    unsafe { documents::copy(live_settings()?) }
}

/// A table of the modes that this OCCA was built with, and of their devices.
#[track_caller]
pub fn mode_info() -> Result<String> {
    live_settings()?;
    // SAFETY: it only prints.
    let (result, text) = errors::collecting::<{ errors::STDOUT }, _>(|| unsafe { sys::occaPrintModeInfo() })?;
    convert::here(result.map(|()| text))
}
