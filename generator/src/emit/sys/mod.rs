//! Writes the plan of a `sys` module. It is most of the crate and has few forms, so it is written as text at once.

mod callers;
mod functions;
mod library;
mod records;
mod types;

use std::path::PathBuf;

use crate::resolve::sys::SysPlan;

/// The files of the module, by their paths below the library's folder.
pub fn files(plan: &SysPlan) -> Vec<(PathBuf, String)> {
    let parts = [
        ("constants", "The constants.", "", types::constants(plan)),
        ("enums", "The enums, as newtypes: a library may give a value that no header lists.", "", types::enums(plan)),
        ("functions", "The functions and variables.", functions::ALLOWANCES, functions::functions(plan)),
        ("records", "The structs and unions.", records::ALLOWANCES, records::records(plan)),
        ("typedefs", "The aliases, the opaque types and the types of other libraries.", "", types::typedefs(plan)),
    ];
    let parts = Vec::from_iter(parts.into_iter().filter(|(.., items)| !items.is_empty()));
    let (names, layouts) = (Vec::from_iter(parts.iter().map(|(name, ..)| *name)), records::assertions(plan));
    let mut files = vec![file("mod", root(plan, &names, layouts.is_some())), file("library", library::library(plan))];
    files.extend(layouts.map(|assertions| file("layouts", assertions)));
    files.extend(parts.into_iter().map(|(name, about, allowances, items)| {
        file(name, format!("//! {about}\n{allowances}\n{MAYBE_UNUSED}\nuse super::*;\n{items}"))
    }));
    files
}

const MAYBE_UNUSED: &str = r#"#[allow(unused_imports, reason = "which are needed depends on the headers")]"#;

fn file(name: &str, text: String) -> (PathBuf, String) {
    (format!("sys/{name}.rs").into(), text)
}

fn root(plan: &SysPlan, parts: &[&str], has_layouts: bool) -> String {
    let name = &plan.load.name;
    let (modules, exports) =
        (each(parts, |part| format!("mod {part};\n")), each(parts, |part| format!("pub use self::{part}::*;\n")));
    let layouts =
        if has_layouts { "#[cfg(all(target_pointer_width = \"64\", not(windows)))]\nmod layouts;\n" } else { "" };
    let checks = each(&plan.statuses, |status| format!(", check_{}", status.name));
    let exceptions = if plan.exceptions.is_some() { ", EXCEPTIONS" } else { "" };
    format!(
        r#"//! Every function, type and constant of the `{name}` library, under its C name.
//!
//! The library is loaded by the first call. A function that the loaded release lacks gives an `Unsupported`
//! error, and a status code other than success becomes an error too.
//!
//! An item whose ABI differs between releases has a variant for each, with a suffix like `_r5_2`. Each item
//! says which recorded releases have it.
//!
//! # Safety
//!
//! The caller of a function owes all that the vendor's documentation asks of a caller in C.
#![allow(nonstandard_style, clippy::upper_case_acronyms, reason = "the names are those of C")]
#![allow(
    clippy::approx_constant,
    clippy::too_many_arguments,
    clippy::type_complexity,
    reason = "the values and signatures are those of C"
)]

{modules}{layouts}mod library;

{MAYBE_UNUSED}
use {{
    core::ffi::{{c_char, c_int, c_long, c_longlong, c_schar, c_short}},
    core::ffi::{{c_uchar, c_uint, c_ulong, c_ulonglong, c_ushort, c_void}},
    core::mem::transmute,
    gpubind_support::Result,
}};

{exports}#[allow(unused_imports, reason = "a library may have no function that needs them")]
pub(crate) use self::library::{{LIBRARY{checks}{exceptions}}};
"#
    )
}

/// The texts of all `items`, one after the other.
fn each<T>(items: impl IntoIterator<Item = T>, text: impl FnMut(T) -> String) -> String {
    items.into_iter().map(text).collect()
}

/// The same, with commas between.
fn list<T>(items: impl IntoIterator<Item = T>, text: impl FnMut(T) -> String) -> String {
    Vec::from_iter(items.into_iter().map(text)).join(", ")
}
