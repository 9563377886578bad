//! What the GPU libraries lack, on a library that is made of two fixtures.

use std::path::Path;

use generator::diagnostic::Diagnostics;
use generator::{emit, facts, merge, resolve, spec};
use gpubind_tests::cc::Cc;
use gpubind_tests::needs::{self, Outcome};
use gpubind_tests::scratch::Scratch;

use crate::child::Child;

const SPEC: &str = r#"
format = 1
doc = "Two fixtures."
scan.headers = ["data.h", "functions.h"]
load.release = { function = "no_prototype", weights = [100, 1] }
"#;

const LIBRARY: &str = "
int counter = 7;
struct { int tag; } settings_v2 = {8};
int no_prototype(void) { return RELEASE; }
void no_parameters(void) { counter++; }
int variadic(const char *format, ...) {
    __builtin_va_list list;
    __builtin_va_start(list, format);
    return *format + (int)__builtin_va_arg(list, double);
}
";

const PROGRAM: &str = r#"
#[allow(dead_code, unused_imports)]
mod sys;

fn main() -> gpubind::Result<()> {
    unsafe {
        *sys::counter()? *= 2;
        sys::no_parameters()?;
        let sum = sys::variadic()?(c"A".as_ptr(), 2.0);
        print!("{} {} {sum} {:?}", *sys::counter()?, (*sys::settings_v2()?).tag, sys::hook().map_err(|it| it.kind()));
    }
    Ok(())
}
"#;

pub fn variables_and_variadic_functions_of_any_library_are_reached() -> Outcome {
    let read = |name: &str| {
        facts::read(&needs::repository().join("generator/tests/fixtures/constructs").join(name))
            .map_err(|error| error.to_string())
    };
    let (mut facts, data) = (read("functions.json")?, read("data.json")?);
    facts.types.extend(data.types);
    facts.data = data.data;
    let release = format!("-DRELEASE={}", facts.release.major * 100 + facts.release.minor);

    let (scratch, mut errors) = (Scratch::new(env!("CARGO_TARGET_TMPDIR"), "other")?, Diagnostics::default());
    let settings = spec::reader::read_file(&scratch.write("library.toml", SPEC)?, &mut errors).ok_or("a bad spec")?;
    let api = merge::merge(vec![facts], &settings, &[], &mut errors);
    let plan = resolve::sys::plan("other", &settings, &api, &[], &mut errors);
    for (path, text) in emit::sys::files(&errors.finish(plan).map_err(|errors| errors.to_string())?) {
        scratch.write(Path::new("src").join(path), &text)?;
    }
    scratch.write("src/main.rs", PROGRAM)?;

    let library = Cc::new(scratch.write("other.c", LIBRARY)?).arg(release).shared("libother.so")?;
    assert_eq!(Child::of(scratch.build()?)?.file_of("other", library).ask([""])?, ["15 8 67 Err(Unsupported)"]);
    Ok(())
}
