//! Launches on a device that runs them late, which `deferred.c` makes of the `Serial` mode.

use std::ffi::{c_int, c_void};
use std::path::Path;

use gpubind::Result;
use gpubind::occa::{self, Device, Kernel, Stream, View};
use gpubind_support::loader::resident_symbol;
use gpubind_tests::cc::Cc;
use gpubind_tests::needs::{self, Outcome};

use crate::{Install, kernels, this_program};

/// Appends a digit to a number, so the number tells the order of the launches.
const APPEND: &str = "@kernel void append(const int digit, int *number) {
  for (int i = 0; i < 1; ++i; @tile(1, @outer, @inner)) { number[i] = number[i] * 10 + digit; }
}\n";

/// Runs a check with `name`.c before OCCA.
pub fn with_stand_in(install: &Install, name: &str, check: &str) -> Outcome {
    let sdk = format!("occa-{}", install.release);
    let (source, root) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/occa/{name}.c")), needs::sdk(&sdk)?);
    let cc = Cc::new(source)
        .sdk(&sdk)?
        .arg("-Wl,--no-as-needed,-rpath")
        .arg("-Xlinker")
        .arg(root.join("lib"))
        .arg(root.join("lib/libocca.so"));
    let library = cc.shared(&format!("lib{name}.so"))?;
    install.run(this_program()?, &[check], &[("GPUBIND_OCCA_LIBRARY", library.as_os_str())])
}

pub fn symbol(name: &str) -> Outcome<*mut c_void> {
    let file = occa::library().path()?.to_str().ok_or("the path is Unicode")?;
    Ok(resident_symbol(file, name).ok_or("the stand-in is not loaded")?.as_ptr())
}

fn queued() -> Outcome<c_int> {
    // SAFETY: that is the function's type.
    Ok(unsafe { std::mem::transmute::<*mut c_void, extern "C" fn() -> c_int>(symbol("deferred_launches")?) }())
}

fn append(kernel: &Kernel, stream: &Stream, digit: i32, number: &View<'_, i32>) -> Result<()> {
    stream.make_current()?;
    // SAFETY: the digit is an `int`, and the kernel touches one element.
    unsafe { kernel.launch((digit, number)) }
}

pub fn late_launches() -> Outcome {
    let device = Device::parse("{mode: 'Serial'}")?;
    let (kernel, first, second) = (kernels::compile(&device, APPEND, "append")?, device.stream()?, device.stream()?);
    let (number, other) = (device.zeros::<i32>(2)?, device.zeros::<i32>(2)?);

    // Work on one buffer keeps its order, also through a slice.
    let head = number.slice(..1)?;
    append(&kernel, &first, 1, &number)?;
    append(&kernel, &first, 2, &number)?;
    assert_eq!(queued()?, 2, "a launch does not wait for its own stream");
    append(&kernel, &second, 3, &head)?;
    append(&kernel, &first, 4, &number)?;
    append(&kernel, &second, 5, &other)?;
    let independent = if occa::library().release()?.is_some_and(|release| release.major < 2) { 1 } else { 2 };
    assert_eq!(queued()?, independent, "streams with nothing in common do not wait for each other");
    assert_eq!((number.download()?, other.download()?), (vec![1234, 0], vec![5, 0]));

    // Each kind of copy comes after the launch.
    append(&kernel, &first, 5, &number)?;
    second.make_current()?;
    other.copy_from(&number)?;
    append(&kernel, &first, 6, &other)?;
    assert_eq!(other.try_clone()?.download()?, [123_456, 0]);
    append(&kernel, &second, 7, &other)?;
    other.upload(&[8, 8])?;
    device.synchronize()?;
    assert_eq!(other.download()?, [8, 8]);

    // The stand-in aborts if what a launch needs is freed or moved.
    append(&kernel, &first, 1, &device.zeros::<i32>(1)?)?;
    let pool = device.memory_pool()?;
    let reserved = pool.upload(&[1])?;
    append(&kernel, &first, 2, &reserved)?;
    pool.resize(4096)?;
    let mut lent = [3];
    append(&kernel, &second, 4, &device.wrap(&mut lent)?)?;
    assert_eq!((reserved.download()?, lent), (vec![12], [34]));
    append(&kernel, &device.stream()?, 6, &number)?;
    drop(kernel);
    first.make_current()?;
    assert_eq!(number.download()?, [123_456, 0]);
    Ok(())
}
