//! What OCCA throws and prints, as errors and logs.

use std::cell::RefCell;
use std::ffi::c_char;
use std::io::{self, Write};

use gpubind_support::{Error, ErrorKind, Result, convert};

use super::sys;

/// How the messages that are no mistake in an argument start.
const KINDS: [(&str, ErrorKind); 8] = [
    ("Error compiling", ErrorKind::Compilation),
    ("Could not compile", ErrorKind::Compilation),
    ("Unable to transform", ErrorKind::Compilation),
    // What a `silent` build says after it has failed.
    ("For safety, not deleting", ErrorKind::Compilation),
    ("Error loading symbol", ErrorKind::NotFound),
    ("Failed to open", ErrorKind::NotFound),
    ("Error loading binary", ErrorKind::InvalidImage),
    ("stream::unwrap", ErrorKind::Unsupported),
];

/// Takes the message out of the banner, place and stack that OCCA puts around it.
pub(crate) fn from_exception(text: &str) -> Error {
    let Some((_, message)) = text.split_once("    Message  : ") else {
        let kind = if text == "std::bad_alloc" { ErrorKind::OutOfMemory } else { ErrorKind::Other };
        return Error::new(kind, text.to_owned());
    };
    let message = message.rsplit_once("\n    Stack\n").map_or(message, |(message, _)| message);
    let message = message.replace("\n               ", "\n");
    match KINDS.iter().find(|(start, _)| message.starts_with(start)) {
        Some((_, ErrorKind::Compilation)) => {
            Error::new(ErrorKind::Compilation, "the kernel does not compile").with_log(message)
        }
        Some((_, kind)) => Error::new(*kind, message),
        // A GPU mode quotes its driver's status like this.
        None if message.contains(" Error [ ") => Error::new(ErrorKind::Other, message),
        None => invalid(message),
    }
}

#[track_caller]
pub(crate) fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidValue, message.into())
}

/// The error for a file that cannot be read or written.
#[track_caller]
pub(crate) fn of_file(path: &std::path::Path, cause: &io::Error) -> Error {
    let kind = if cause.kind() == io::ErrorKind::NotFound { ErrorKind::NotFound } else { ErrorKind::InvalidValue };
    Error::new(kind, format!("{}: {cause}", path.display()))
}

pub(crate) const STDOUT: u8 = 1;
pub(crate) const STDERR: u8 = 2;

thread_local! {
    /// The stream that this thread is collecting, and its text so far.
    static COLLECTED: RefCell<Option<(u8, String)>> = const { RefCell::new(None) };
}

/// OCCA has one such function for the whole process, so text that no one collects is passed on.
unsafe extern "C" fn print<const STREAM: u8>(text: *const c_char) {
    // SAFETY: OCCA passes text with a final NUL.
    let text = unsafe { convert::lent_text(text) };
    let collect = |collected: &RefCell<Option<(u8, String)>>| match &mut *collected.borrow_mut() {
        Some((stream, all)) if *stream == STREAM => {
            all.push_str(&text);
            true
        }
        _ => false,
    };
    if COLLECTED.try_with(collect) != Ok(true) {
        let _ = if STREAM == STDOUT { write!(io::stdout(), "{text}") } else { write!(io::stderr(), "{text}") };
    }
}

/// Runs `work`, and gives what OCCA would have printed to the stream meanwhile, without its colours.
#[track_caller]
pub(crate) fn collecting<const STREAM: u8, R>(work: impl FnOnce() -> R) -> Result<(R, String)> {
    let install = if STREAM == STDOUT { sys::occaOverrideStdout } else { sys::occaOverrideStderr };
    // SAFETY: `print` can be called on any thread at any time, and does not call OCCA.
    unsafe { install(Some(print::<STREAM>)) }?;
    let swap = |new| COLLECTED.try_with(|collected| collected.replace(new)).ok().flatten();
    swap(Some((STREAM, String::new())));
    let result = work();
    let text = swap(None).unwrap_or_default().1;
    let mut parts = text.split("\x1b[");
    let first = parts.next().unwrap_or_default();
    Ok((result, parts.fold(first.to_owned(), |all, part| all + part.split_once('m').map_or(part, |(_, rest)| rest))))
}
