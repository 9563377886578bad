//! JSON values: making them, copying what OCCA lends, and the checks that OCCA leaves out.

use std::ffi::{CString, c_char, c_int, c_void};
use std::fs;
use std::path::Path;

use gpubind_support::{Pod, Result, Use, convert};

use super::errors::{self, invalid};
use super::syntax::{self, MAX_DEPTH, Tree};
use super::{Json, sys};

/// What can be put into a [`Json`]: a `bool`, a finite number, text, or a `Json`.
pub trait ToJson {
    /// A new value.
    fn to_json(&self) -> Result<Json>;
}

macro_rules! boxed_by {
    ($($type:ty: $function:ident $(if $check:ident)?),*) => {$(
        impl ToJson for $type {
            #[track_caller]
            fn to_json(&self) -> Result<Json> {
                $(if !self.$check() {
                    return Err(invalid(format!("JSON cannot hold {self}")));
                })?
                // SAFETY: the function only boxes the number, which is then a value to copy.
                unsafe { copy(sys::$function(*self)?) }
            }
        }
    )*};
}

boxed_by!(bool: occaBool, i8: occaInt8, u8: occaUInt8, i16: occaInt16, u16: occaUInt16, i32: occaInt32, u32: occaUInt32);
boxed_by!(i64: occaInt64, u64: occaUInt64, f32: occaFloat if is_finite, f64: occaDouble if is_finite);

impl ToJson for usize {
    #[track_caller]
    fn to_json(&self) -> Result<Json> {
        (*self as u64).to_json()
    }
}

impl ToJson for str {
    #[track_caller]
    fn to_json(&self) -> Result<Json> {
        let text = convert::c_string("value", self)?;
        // SAFETY: the text lives until it is copied.
        unsafe { copy(sys::occaString(text.as_ptr())?) }
    }
}

impl ToJson for String {
    #[track_caller]
    fn to_json(&self) -> Result<Json> {
        self.as_str().to_json()
    }
}

impl ToJson for Json {
    #[track_caller]
    fn to_json(&self) -> Result<Json> {
        // SAFETY: the handle is alive.
        unsafe { copy(self.as_raw()) }
    }
}

impl<T: ToJson + ?Sized> ToJson for &T {
    #[track_caller]
    fn to_json(&self) -> Result<Json> {
        T::to_json(self)
    }
}

impl Json {
    /// A copy of `value`.
    #[track_caller]
    pub fn new(value: impl ToJson) -> Result<Self> {
        value.to_json()
    }

    /// `null`.
    #[track_caller]
    pub fn null() -> Result<Self> {
        // SAFETY: the variable is a value to copy.
        unsafe { copy(*sys::occaNull()?) }
    }

    /// An empty object.
    #[track_caller]
    pub fn object() -> Result<Self> {
        Self::parse_normalised("{}")
    }

    /// An empty array.
    #[track_caller]
    pub fn array() -> Result<Self> {
        Self::parse_normalised("[]")
    }

    /// Reads JSON, in which OCCA also allows bare keys, single quotes, a final comma, and suffixes as in `0.5f`.
    ///
    /// No key may be empty or hold a quote or a backslash, and no text may hold a NUL.
    #[track_caller]
    pub fn parse(text: &str) -> Result<Self> {
        Self::from_tree(&Tree::parse(text.trim_start_matches('\u{feff}'))?)
    }

    /// Parses a file.
    #[track_caller]
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::parse(&read_text(path.as_ref())?)
    }

    /// Writes its [text](Json::dump) to a file.
    #[track_caller]
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        convert::here(fs::write(path, self.dump(2)? + "\n").map_err(|cause| errors::of_file(path, &cause)))
    }

    /// Whether it is `null`.
    #[track_caller]
    pub fn is_null(&self) -> Result<bool> {
        Ok(!(self.is_number()? || self.is_string()? || self.is_array()? || self.is_object()?))
    }

    /// The keys of an object, sorted.
    #[track_caller]
    pub fn keys(&self) -> Result<Vec<String>> {
        match self.tree()? {
            Tree::Object(members) => Ok(members.into_iter().map(|(key, _)| key).collect()),
            _ => Err(invalid("the JSON value is not an object")),
        }
    }

    #[track_caller]
    pub(crate) fn from_tree(tree: &Tree) -> Result<Self> {
        // OCCA's parser gives no handle for a lone null, and leaks it.
        if matches!(tree, Tree::Null) { Self::null() } else { Self::parse_normalised(&tree.to_string()) }
    }

    #[track_caller]
    pub(crate) fn tree(&self) -> Result<Tree> {
        Tree::parse(&self.dump(0)?)
    }

    /// Replaces the whole value: an empty path names an object itself.
    ///
    /// # Safety
    /// `value` is alive, and no part of this one.
    #[track_caller]
    unsafe fn assign(&self, value: sys::occaType) -> Result<()> {
        // SAFETY: the handle is alive and lends nothing, and the caller vouches for `value`.
        unsafe {
            sys::occaJsonCastToObject(self.as_raw())?;
            sys::occaJsonObjectSet(self.as_raw(), c"".as_ptr(), value)
        }
    }

    /// Makes a call that OCCA would answer from whatever the value holds.
    #[track_caller]
    pub(crate) unsafe fn expecting<'a, R>(
        &self,
        expected: Expected,
        _: impl Iterator<Item = Use<'a>>,
        work: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        let (holds, what) = match expected {
            Expected::Bool => (self.is_bool()?, "`true` or `false`"),
            Expected::String => (self.is_string()?, "a string"),
            Expected::Number => (self.is_number()?, "a number"),
            Expected::I64 => (syntax::digits(&self.dump(0)?).parse::<i64>().is_ok(), "an integer that fits `i64`"),
            Expected::U64 => (syntax::digits(&self.dump(0)?).parse::<u64>().is_ok(), "an integer that fits `u64`"),
            Expected::Items => (self.array_len()? > 0, "an array with an item"),
        };
        if holds { work() } else { Err(invalid(format!("the JSON value is not {what}"))) }
    }

    /// Makes a cast. A parsed number remembers its text through casts, and would go on being written as that.
    #[track_caller]
    pub(crate) unsafe fn recasting<'a>(
        &self,
        _: impl Iterator<Item = Use<'a>>,
        work: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        if !self.is_number()? {
            // SAFETY: a boxed number is no part of anything.
            unsafe { self.assign(sys::occaInt32(0)?) }?;
        }
        work()?;
        // SAFETY: likewise.
        if self.is_bool()? { unsafe { self.assign(sys::occaBool(self.to_bool()?)?) } } else { Ok(()) }
    }

    /// Refuses a value that would be too deep below `levels` others.
    #[track_caller]
    fn fitting_below(self, levels: usize) -> Result<Self> {
        let fits = levels + self.tree()?.depth() <= MAX_DEPTH;
        if fits { Ok(self) } else { Err(invalid(format!("the JSON would be more than {MAX_DEPTH} levels deep"))) }
    }
}

/// What a call needs a value to be.
pub(crate) enum Expected {
    Bool,
    String,
    Number,
    I64,
    U64,
    Items,
}

#[track_caller]
pub(crate) fn read_text(path: &Path) -> Result<String> {
    convert::here(fs::read_to_string(path).map_err(|cause| errors::of_file(path, &cause)))
}

/// An argument that is text, with what keeps that alive.
pub(crate) type TextArgument = Result<((*const c_char,), CString)>;

#[track_caller]
pub(crate) fn text_argument(name: &str, text: &str) -> TextArgument {
    convert::c_string(name, text).map(|text| ((text.as_ptr(),), text))
}

#[track_caller]
pub(crate) fn normalised(text: &str) -> TextArgument {
    text_argument("text", &Json::parse(text)?.tree()?.to_string())
}

#[track_caller]
pub(crate) fn path(path: &str) -> TextArgument {
    match path.split('/').all(syntax::is_key) {
        true => text_argument("path", path),
        false => Err(invalid(format!("the path {path:?} has a key that is empty, or has a quote, backslash or NUL"))),
    }
}

type MemberArgument = Result<((*const c_char, sys::occaType), (CString, Json))>;

#[track_caller]
pub(crate) fn member(at: &str, value: impl ToJson) -> MemberArgument {
    let ((pointer,), text) = path(at)?;
    let value = value.to_json()?.fitting_below(at.split('/').count())?;
    Ok(((pointer, value.as_raw()), (text, value)))
}

#[track_caller]
pub(crate) fn item(value: impl ToJson) -> Result<((sys::occaType,), Json)> {
    value.to_json()?.fitting_below(1).map(|value| ((value.as_raw(),), value))
}

#[track_caller]
pub(crate) fn index(array: &Json, index: usize) -> Result<((usize,), ())> {
    match array.array_len()? {
        len if index < len => Ok(((index,), ())),
        len => Err(invalid(format!("the index is {index}, but the array has {len} items"))),
    }
}

pub(crate) fn indent(spaces: u8) -> Result<((c_int,), ())> {
    Ok(((spaces.into(),), ()))
}

/// A copy that owns all its parts.
///
/// # Safety
/// `value` is alive: a JSON handle, a boxed number or text, or `occaNull`.
#[track_caller]
pub(crate) unsafe fn copy(value: sys::occaType) -> Result<Json> {
    let mut copy = Json::blank()?;
    // SAFETY: the copy is new, so `value` is no part of it.
    unsafe { copy.assign(value) }?;
    // What OCCA never gave a value, such as the properties of empty memory, has no text, and reading it would change it.
    if copy.is_null()? && copy.dump(0)?.is_empty() {
        copy.cast_to_object()?;
    }
    Ok(copy)
}

/// # Safety
/// That of [`copy`], unless `value` is `occaUndefined`.
#[track_caller]
pub(crate) unsafe fn copy_if_any(value: sys::occaType) -> Result<Option<Json>> {
    // SAFETY: the caller vouches for the value.
    unsafe { if sys::occaIsUndefined(value)? { Ok(None) } else { copy(value).map(Some) } }
}

/// # Safety
/// `value` boxes a `T` of eight bytes.
pub(crate) unsafe fn number<T: Pod>(value: sys::occaType) -> Result<T> {
    // SAFETY: the caller says that the union holds one.
    Ok(unsafe { (&raw const value.value).cast::<T>().read() })
}

unsafe extern "C" {
    pub(crate) fn free(pointer: *mut c_void);
}

/// # Safety
/// `text` has a final NUL, comes from `malloc`, and is the caller's to free.
pub(crate) unsafe fn owned_text(text: *const c_char) -> Result<String> {
    // SAFETY: the caller vouches for the text, which is not used again.
    unsafe { Ok(convert::lent_text(text)).inspect(|_| free(text.cast_mut().cast())) }
}
