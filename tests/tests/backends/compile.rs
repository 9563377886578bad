//! `Device::compile_with`, with a real compiler in front of a simulated device; and what the compilers' tests share.

use std::thread;

use gpubind::portable::{CompileOptions, Device};
use gpubind::{Error, ErrorKind};
use gpubind_tests::needs::Outcome;
use gpubind_tests::tuning::CACHE_DIR;

use crate::machine::{Machine, set_variable};

/// It needs [`HEADER`] and the macro `FACTOR`, and warns.
pub const TEMPLATE: &str = r#"
#include "times.h"
#warning take care
template <class T> __global__ void scale(T *data) { data[threadIdx.x] = times(data[threadIdx.x], T(FACTOR)); }
"#;

pub const HEADER: (&str, &str) = ("times.h", "template <class T> __device__ T times(T a, T b) { return a * b; }\n");

/// The symbol of `scale<float>`.
pub const SYMBOL: &str = "_Z5scaleIfEvPT_";

pub const WRONG: &str = "__global__ void wrong() { undeclared_name = 1; }\n";

pub fn holds(code: &[u8], text: &str) -> bool {
    code.windows(text.len()).any(|window| window == text.as_bytes())
}

#[track_caller]
pub fn assert_blames_the_source(error: &Error, function: &str) {
    assert_eq!((error.kind(), error.function()), (ErrorKind::Compilation, Some(function)));
    assert!(error.log().is_some_and(|log| log.contains("undeclared_name") && !log.contains('\0')), "{error}");
}

pub fn headers_folders_and_macros_reach_the_compiler(_: Machine) -> Outcome {
    let folder = tempfile::TempDir::with_prefix("with space ")?;
    std::fs::write(folder.path().join("disk.h"), "constexpr int on_disk = 2;\r\n")?;
    let source = r#"
        #include "nested/given.h"
        #include "disk.h"
        static_assert(given + on_disk + SUM == 10 && sizeof(TEXT) == 9, "a part is missing");
        extern "C" __global__ void empty() {}"#;
    // As an editor on Windows saves it.
    let source = &format!("\u{feff}{}", source.replace('\n', "\r\n"));
    let options = CompileOptions::new()
        .with_name("mine.cu")
        .with_header("nested/given.h", "\u{feff}constexpr int given = 1;")
        .with_include_dir(folder.path())
        .with_define("TEXT", r#""a $b; 'c""#)
        .with_option("-std=c++17");

    let device = Device::new(0)?;
    device.compile_with(source, &options.clone().with_define("SUM", "3 + 4"))?.function("empty")?;
    let error = device.compile_with(source, &options.with_define("SUM", 8)).unwrap_err();
    assert!(error.log().is_some_and(|log| log.contains("mine.cu") && log.contains("a part is missing")), "{error}");
    Ok(())
}

pub fn a_mistaken_option_is_an_error_that_names_it(_: Machine) -> Outcome {
    let (device, none) = (Device::new(0)?, CompileOptions::new);
    for (options, cause) in [
        (none().with_define("A B", 1), "\"A B\""),
        (none().with_define("LINES", "1\n#error"), "`LINES`"),
        (none().with_include_dir(""), "include folder"),
        (none().with_option("--no-such-option"), "--no-such-option"),
        (none().with_header("a.h", "\0"), "NUL"),
    ] {
        let error = device.compile_with("", &options).unwrap_err();
        assert!(error.kind() == ErrorKind::InvalidValue && error.to_string().contains(cause), "{error:?}");
    }
    Ok(())
}

/// The compilers recurse once for each link of these chains.
pub fn deep_sources_compile_on_a_thread_with_a_small_stack(_: Machine) -> Outcome {
    let cache = tempfile::tempdir()?;
    set_variable(CACHE_DIR, cache.path());
    let choices: String = (1..=2000).map(|value| format!("if (x == {value}) *out = {}; else ", value * 7)).collect();
    for body in [choices + "*out = 0;", format!("*out = {}x;", "~".repeat(10_000))] {
        let source = format!("extern \"C\" __global__ void empty(int x, int *out) {{ {body} }}");
        let compile = move || Device::new(0)?.compile(&source).map(drop);
        thread::Builder::new().stack_size(256 << 10).spawn(compile)?.join().map_err(|_| "the thread panicked")??;
    }
    Ok(())
}
