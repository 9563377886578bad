//! Building and running kernels.

use std::fs;

use gpubind::occa::{ByValue, CompileOptions, Device, Dtype, Element, Json, Kernel, KernelArg, Pod, Zeroable};
use gpubind::{ErrorKind, Result};
use gpubind_tests::needs::Outcome;

use crate::{invalid, refused};

scenarios! {
    a_kernel_adds_vectors_and_describes_itself
    numbers_and_structs_arrive_as_they_are
    wrong_arguments_are_errors_and_none_is_kept
    a_failed_build_is_an_error_with_the_diagnostics
    a_cached_kernel_can_be_built_and_dropped_again_and_again
    a_deep_source_fits_any_stack
    text_and_paths_never_reach_a_shell
    flags_reach_the_compiler_only_through_the_shell_methods
}

const SOURCE: &str = include_str!("kernels.okl");

/// Sets the one element of `out` to the macro `VALUE`.
pub const STORE: &str = "@kernel void store(int *out) {
  for (int i = 0; i < 1; ++i; @tile(1, @outer, @inner)) { out[i] = VALUE; }
}\n";

pub fn compile_with(device: &Device, source: &str, name: &str, options: &CompileOptions) -> Result<Kernel> {
    // SAFETY: no source of these tests has a global variable.
    unsafe { device.compile_with(source, name, options) }
}

pub fn compile(device: &Device, source: &str, name: &str) -> Result<Kernel> {
    // SAFETY: as for `compile_with`.
    unsafe { device.compile(source, name) }
}

pub fn kernel(device: &Device, name: &str) -> Result<Kernel> {
    compile(device, SOURCE, name)
}

/// What `add` makes of two small vectors.
fn sum(add: &Kernel) -> Result<Vec<f32>> {
    let device = add.device();
    let (a, b, mut sum) =
        (device.upload(&[1.0f32, 2.0])?, device.upload_untyped(&[10.0f32, 20.0])?, device.zeros::<f32>(2)?);
    // SAFETY: the count is an `int`, and that of each buffer.
    unsafe { add.launch((2i32, &a, &b, &mut sum)) }?;
    sum.download()
}

/// What a build of [`STORE`] stores.
pub fn stored(store: &Kernel) -> Result<i32> {
    let mut out = [0];
    // SAFETY: the kernel writes one element.
    unsafe { store.launch((store.device().wrap(&mut out)?,)) }?;
    Ok(out[0])
}

fn a_deep_source_fits_any_stack(device: &Device) -> Outcome {
    let (mode, source) = (device.mode()?, STORE.replace("VALUE", &format!("0{}", " + 1".repeat(400))));
    let work = move || stored(&compile(&Device::parse(&format!("{{mode: '{mode}'}}"))?, &source, "store")?);
    let thread = std::thread::Builder::new().stack_size(96 << 10).spawn(work)?;
    assert_eq!(thread.join().map_err(|_| "the thread panicked")??, 400);
    Ok(())
}

fn a_kernel_adds_vectors_and_describes_itself(device: &Device) -> Outcome {
    let add = kernel(device, "add")?;
    assert_eq!((sum(&add)?, add.name()?.as_str(), add.device()), (vec![11.0, 22.0], "add", device));
    let (short, full) = add.hash()?.zip(add.full_hash()?).ok_or("no hash")?;
    assert!(full.len() == 64 && full.starts_with(&short) && add.binary_filename()?.contains(&format!("/{short}/")));
    assert_eq!(add.properties()?.get("hash")?.ok_or("no property")?.to_text()?, full);
    assert_eq!(fs::read_to_string(add.source_filename()?)?, SOURCE);
    assert_eq!((add.max_dims()?, add.max_outer_dims()?.x(), add.max_inner_dims()?.z()), (3, u64::MAX, u64::MAX));

    // SAFETY: OCCA has just written the file.
    let loaded = unsafe { device.load_binary(add.binary_filename()?, "add", &CompileOptions::new()) }?;
    assert_eq!((sum(&loaded)?, loaded.hash()?), (vec![11.0, 22.0], None));
    loaded.set_run_dims(0, (4, 4))?;
    assert_eq!(sum(&loaded)?, [0.0, 0.0]);
    // SAFETY: there is no file to load.
    refused(unsafe { device.load_binary("absent", "add", &CompileOptions::new()) }, ErrorKind::InvalidImage, "absent");
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
struct Line(f32, f32);

// SAFETY: zero is a value of both fields.
unsafe impl Zeroable for Line {}
// SAFETY: it has no padding, and any bytes are a value of both fields.
unsafe impl Pod for Line {}

impl Element for Line {
    fn dtype() -> Result<Dtype> {
        Dtype::structure("Line", &[("scale", &f32::dtype()?), ("offset", &f32::dtype()?)])
    }
}

fn numbers_and_structs_arrive_as_they_are(device: &Device) -> Outcome {
    let out = device.zeros::<f64>(11)?;
    let args = (1i8, 200u8, -3i16, 40_000u16, -5i32, 1u32 << 31, -7i64 << 40, 1u64 << 63, 0.5f32, 0.1f64, true, &out);
    // SAFETY: each number has its parameter's type, and the kernel writes 11 elements.
    unsafe { kernel(device, "numbers")?.launch(args) }?;
    let expected = [1.0, 200.0, -3.0, 4e4, -5.0, 2f64.powi(31), -7.0 * 2f64.powi(40), 2f64.powi(63), 0.5, 0.1, 1.0];
    assert_eq!(out.download()?, expected);

    let (lines, out) = (device.upload(&[Line(2.0, 1.0), Line(3.0, 0.5)])?, device.zeros::<f32>(2)?);
    let args: &[&dyn KernelArg] = &[&2i32, &ByValue(Line(4.0, 6.0)), &lines, &out];
    // SAFETY: `Line` has the kernel's layout, and the count is that of each buffer.
    unsafe { kernel(device, "evaluate")?.launch(args) }?;
    assert_eq!(out.download()?, [21.0, 30.5]);
    Ok(())
}

fn wrong_arguments_are_errors_and_none_is_kept(device: &Device) -> Outcome {
    let (add, floats, empty) = (kernel(device, "add")?, device.zeros::<f32>(1)?, device.zeros::<f32>(0)?);
    // SAFETY: a count of 0 touches nothing.
    unsafe {
        add.launch((0i32, &empty, &empty, &device.zeros::<[f32; 4]>(1)?))?;
        invalid(add.launch(()), "expects [4] arguments, received [0]");
        invalid(add.launch((0i32, &floats, &floats, &device.zeros::<i32>(1)?)), "wrong runtime type");
        invalid(add.launch((0i32, &floats, &floats, 1.0f32)), "expects an occa::memory");
        invalid(add.launch((0i32, &floats, &floats, &Device::host()?.zeros::<f32>(1)?)), "another device");
    }
    assert_eq!(sum(&add)?, [11.0, 22.0]);
    Ok(())
}

fn a_failed_build_is_an_error_with_the_diagnostics(device: &Device) -> Outcome {
    // OKL's parser finds the first mistake, and the C++ compiler the second.
    let mistakes = [
        ("@kernel void store(int *out) { out[0] = 1; }", "@outer"),
        (&STORE.replace("VALUE", "nowhere(i)"), "nowhere"),
    ];
    for (source, words) in mistakes {
        let error = refused(compile(device, source, "store"), ErrorKind::Compilation, "does not compile");
        let log = error.log().ok_or("no log")?;
        assert!(log.contains(words) && !log.contains('\x1b') && !log.contains("Stack"), "{log}");
    }
    refused(kernel(device, "absent"), ErrorKind::NotFound, "absent");
    Ok(())
}

fn a_cached_kernel_can_be_built_and_dropped_again_and_again(device: &Device) -> Outcome {
    let kept = kernel(device, "add")?;
    for _ in 0..5 {
        kernel(device, "add")?.close()?;
        assert_eq!(sum(&kernel(device, "add")?)?, sum(&kept)?);
    }
    Ok(())
}

fn text_and_paths_never_reach_a_shell(device: &Device) -> Outcome {
    // A shell that read this would leave a file of that name, and would not find the source.
    const ODD: &str = "a 'b' \"c\" $(touch ran) `touch ran`; d";
    let folder = tempfile::tempdir()?;
    let options = CompileOptions::new().with_define("VALUE", format!("sizeof({ODD:?})"));
    let saved = format!("\u{feff}// {ODD}\r\n#define UNUSED \\\r\n 1\r\n{}", STORE.replace('\n', "\r\n"));
    for (name, text, as_it_is) in [("plain.okl", STORE, true), (ODD, STORE, false), ("saved.okl", &saved, false)] {
        let path = folder.path().join(name);
        fs::write(&path, text)?;
        // SAFETY: the source has no global variable.
        let store = unsafe { device.compile_file(&path, "store", &options) }?;
        assert_eq!(
            (stored(&store)?, store.source_filename()? == path.to_string_lossy()),
            (ODD.len() as i32 + 1, as_it_is)
        );
    }
    assert!(!fs::exists("ran")?);
    // SAFETY: there is no source.
    refused(
        unsafe { device.compile_file(folder.path().join("absent"), "store", &options) },
        ErrorKind::NotFound,
        "absent",
    );
    invalid(compile(device, STORE, ODD), "not an identifier");
    invalid(compile(device, "\0", "store"), "NUL");
    invalid(compile_with(device, STORE, "store", &CompileOptions::new().with_define(ODD, 1)), "not an identifier");
    invalid(compile_with(device, STORE, "store", &CompileOptions::new().with_include_dir(ODD)), "has a `$`");
    Ok(())
}

fn flags_reach_the_compiler_only_through_the_shell_methods(device: &Device) -> Outcome {
    let native = "extern \"C\" void store(int *out) { *out = VALUE + EXTRA; }";
    let options =
        CompileOptions::new().with_properties(&Json::parse("{okl: {enabled: false}}")?).with_define("EXTRA", 2);
    let options =
        options.with_shell_compiler("c++").with_shell_compiler_flags("-DVALUE=$((6*7))").with_shell_linker_flags("-lm");
    assert_eq!(stored(&compile_with(device, native, "store", &options)?)?, 44);

    // The same source with another folder is another kernel, though OCCA's cache would not know.
    let cache = std::path::PathBuf::from(std::env::var("OCCA_CACHE_DIR")?);
    for value in [1, 2] {
        let folder = cache.join(format!("my headers {value}"));
        fs::create_dir_all(&folder)?;
        fs::write(folder.join("value.h"), format!("#define VALUE {value}\n"))?;
        let options = CompileOptions::new().with_include_dir(folder);
        assert_eq!(
            stored(&compile_with(device, &format!("#include \"value.h\"\n{STORE}"), "store", &options)?)?,
            value
        );
    }
    Ok(())
}
