//! Text on its way to and from C.

use std::ffi::{CStr, CString, c_char};
use std::path::Path;

use bytemuck::Pod;

use super::invalid;
use crate::Result;

/// The argument `name` with a final NUL.
#[inline]
#[track_caller]
pub fn c_string(name: &str, text: &str) -> Result<CString> {
    match CString::new(text) {
        Ok(text) => Ok(text),
        Err(error) => Err(invalid(format!("`{name}` holds a NUL at byte {}", error.nul_position()))),
    }
}

/// A path with a final NUL.
#[inline]
#[track_caller]
pub fn c_path(path: &Path) -> Result<CString> {
    match CString::new(path.as_os_str().as_encoded_bytes()) {
        Ok(path) => Ok(path),
        Err(error) => Err(invalid(format!("the path holds a NUL at byte {}", error.nul_position()))),
    }
}

/// Like [`c_string`], for an argument that may be absent.
#[inline]
#[track_caller]
pub fn optional_c_string(name: &str, text: Option<&str>) -> Result<Option<CString>> {
    Ok(match text {
        Some(text) => Some(c_string(name, text)?),
        None => None,
    })
}

/// The address of `text`, or null.
#[inline]
pub fn text_or_null(text: Option<&CStr>) -> *const c_char {
    text.map_or(std::ptr::null(), CStr::as_ptr)
}

/// An array of texts for one call.
pub struct CStrings {
    texts: Vec<CString>,
    pointers: Vec<*const c_char>,
}

impl CStrings {
    /// Copies the argument `name`.
    #[inline]
    #[track_caller]
    pub fn new(name: &str, given: &[&str]) -> Result<Self> {
        let mut texts = Vec::with_capacity(given.len());
        for text in given {
            texts.push(c_string(name, text)?);
        }
        let pointers = texts.iter().map(|text| text.as_ptr()).chain([std::ptr::null()]).collect();
        Ok(Self { texts, pointers })
    }

    /// How many there are.
    #[inline]
    #[expect(clippy::len_without_is_empty, reason = "only generated calls count them")]
    pub fn len(&self) -> usize {
        self.texts.len()
    }

    /// The array, which ends in a null pointer.
    #[inline]
    pub fn as_mut_ptr(&mut self) -> *mut *const c_char {
        self.pointers.as_mut_ptr()
    }
}

/// The text in a buffer of bytes or C characters, up to its first NUL or its end.
pub fn text<T: Pod>(buffer: impl AsRef<[T]>) -> String {
    let bytes: &[u8] = bytemuck::cast_slice(buffer.as_ref());
    String::from_utf8_lossy(bytes.split(|byte| *byte == 0).next().unwrap_or_default()).into_owned()
}

/// A copy of text that a library owns. Null is the empty text.
///
/// # Safety
///
/// `text` is null, or points at text with a final NUL.
pub unsafe fn lent_text<Byte>(text: *const Byte) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: the caller vouches for the text.
    unsafe { CStr::from_ptr(text.cast()) }.to_string_lossy().into_owned()
}
