//! The crate that holds a library's trampolines. It is apart, so that only the library's feature runs a build script.

use std::path::Path;

use super::{Files, manifest};
use crate::resolve::sys::{CxxRecord, Exceptions, Repr, Trampoline};

const BUILD_SCRIPT: &str = r#"use std::path::PathBuf;

fn main() {
    println!("cargo::rerun-if-changed=catch.cpp");
    let mut build = cc::Build::new();
    build.cpp(true).std("c++14").flag_if_supported("/EHs").file("catch.cpp");
    let archive = exception_support(&build);
    if archive.is_some() {
        build.cpp_link_stdlib(None);
    }
    build.compile(env!("CARGO_PKG_NAME"));
    if let Some(folder) = archive.as_ref().and_then(|archive| archive.parent()) {
        println!("cargo::rustc-link-search=native={}", folder.display());
        println!("cargo::rustc-link-lib=static:-bundle=supc++");
    }
}

/// The part of GCC's C++ runtime that catching needs. A process holds one shared runtime, so linking that would keep
/// out each library that brings a newer one.
fn exception_support(build: &cc::Build) -> Option<PathBuf> {
    std::env::var("TARGET").ok().filter(|target| target.contains("linux-gnu"))?;
    let output = build.get_compiler().to_command().arg("-print-file-name=libsupc++.a").output().ok()?;
    Some(PathBuf::from(String::from_utf8(output.stdout).ok()?.trim())).filter(|archive| archive.is_absolute())
}
"#;

const PRELUDE: &str = r#"#include <cstddef>
#include <exception>

// The start of `Thrown` in gpubind-support.
struct thrown {
    void (*keep)(thrown *, const char *);
};

// Called inside a handler: hands the exception's text to Rust.
static void report(thrown *sink) noexcept {
    try {
        throw;
    } catch (const std::exception &exception) {
        sink->keep(sink, exception.what());
    } catch (...) {
        sink->keep(sink, "an exception that is no std::exception");
    }
}

template <class T, std::size_t N> using array = T[N];

#pragma pack(push, 1)
template <class T> struct unaligned {
    T value;
};
#pragma pack(pop)
"#;

/// The name of the package.
pub fn package(library: &str) -> String {
    format!("gpubind-{library}-trampolines")
}

/// Its folder in the generated crate.
pub fn folder(library: &str) -> String {
    format!("trampolines/{library}")
}

/// Its files.
pub fn files(library: &str, plan: &Exceptions) -> Files {
    let about = format!("The C++ that catches the exceptions of {library}");
    let manifest = manifest::package(&package(library), &about) + "\n[build-dependencies]\ncc = \"1.2\"\n";
    let trampolines = plan.trampolines.iter().map(|(symbol, plan)| trampoline(symbol, plan));
    let source = [PRELUDE.to_owned()].into_iter().chain(plan.records.iter().map(record)).chain(trampolines);
    let files = [
        ("Cargo.toml", manifest),
        ("build.rs", BUILD_SCRIPT.to_owned()),
        ("catch.cpp", source.collect::<Vec<_>>().join("\n")),
        ("src/lib.rs", format!("//! {about}. The build script links it in.\n")),
    ];
    files.into_iter().map(|(name, text)| (Path::new(&folder(library)).join(name), text)).collect()
}

fn record(CxxRecord { name, union, layout: (size, align), repr, fields }: &CxxRecord) -> String {
    let field = |(index, (ty, gap)): (usize, &(String, Option<u64>))| match gap {
        Some(gap) => format!("    alignas({gap}) {ty} field{index};\n"),
        None => format!("    {ty} field{index};\n"),
    };
    let fields: String = fields.iter().enumerate().map(field).collect();
    let keyword = if *union { "union" } else { "struct" };
    let definition = match repr {
        Repr::Natural => format!("{keyword} {name} {{\n{fields}}};"),
        Repr::Aligned => format!("{keyword} alignas({align}) {name} {{\n{fields}}};"),
        Repr::Packed => format!("#pragma pack(push, {align})\n{keyword} {name} {{\n{fields}}};\n#pragma pack(pop)"),
    };
    format!(
        "{definition}\n\
        static_assert(sizeof({name}) == {size} && alignof({name}) == {align}, \"the layout is not the library's\");\n"
    )
}

fn trampoline(symbol: &str, Trampoline { params, returns }: &Trampoline) -> String {
    let args: Vec<String> = (0..params.len()).map(|index| format!("arg{index}")).collect();
    let declared: String = params.iter().zip(&args).map(|(ty, arg)| format!(", {ty} {arg}")).collect();
    let (result, store) = returns.as_deref().map_or(("void", ""), |ty| (ty, "*result = "));
    let out = if returns.is_some() { "result" } else { "" };
    let (types, args) = (params.join(", "), args.join(", "));
    format!(
        "extern \"C\" void {symbol}({result} (*call)({types}), thrown *sink, {result} *{out}{declared}) noexcept {{
    try {{
        {store}call({args});
    }} catch (...) {{
        report(sink);
    }}
}}
"
    )
}
