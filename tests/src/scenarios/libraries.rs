//! Code from files, libraries of kernels, and the driver's linker.

use std::{fs, thread};

use gpubind::ErrorKind::{InvalidImage, InvalidValue, NotFound, Other, Unsupported};
use gpubind::cuda::{self, JitOptions};
use gpubind::portable::{CachePreference, Function, Kernel, LaunchConfig, LinkerInput, Module};

use super::code::{image, ptx};
use super::lacks::Need;
use super::rig::{LEN, Rig, add_one, refused};
use crate::needs::Outcome;
use crate::sim::KERNELS;

scenarios! {
    Portable: [
        a_module_loads_from_a_file_that_may_then_go,
        a_file_that_holds_no_code_is_an_error_that_says_why,
        a_library_lives_until_its_launches_end,
        a_library_lists_its_kernels,
        a_librarys_variable_is_ordered_with_its_launches,
        linked_code_outlives_its_linker,
    ],
    Cuda: [
        text_may_have_a_byte_order_mark_and_windows_line_ends,
        bad_code_gives_the_drivers_log,
    ],
    Cuda + Hardware: [
        options_reach_the_drivers_compiler,
        a_linker_may_end_on_another_thread,
        a_kernel_has_attributes_before_it_is_a_function,
        a_managed_variable_is_a_buffer,
        the_linker_joins_two_units_or_names_what_is_missing,
        the_driver_compiles_deep_code_on_a_thread_with_a_small_stack,
    ],
    Hip + Simulated: [a_hip_library_stays_on_its_device],
}

/// Checks that a kernel adds one, with nothing but its launch left to keep it loaded.
fn increments(rig: &Rig, increment: Function) -> Outcome {
    let mut data = rig.other.zeros::<u32>(LEN)?;
    rig.delay(&rig.stream)?;
    add_one(&increment, &rig.stream, &mut data)?;
    drop(increment);
    assert_eq!(rig.other.download(&data)?, [1; LEN]);
    Ok(())
}

fn library_of(rig: &Rig, source: &str) -> Outcome<gpubind::portable::KernelLibrary> {
    rig.need(Need::LIBRARIES)?;
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, image(&rig.device, source)?)?;
    // SAFETY: the file holds the compiler's output, and every scenario runs it on one device.
    Ok(unsafe { rig.device.load_library_file(&file)? })
}

fn a_module_loads_from_a_file_that_may_then_go(rig: &Rig) -> Outcome {
    let file = tempfile::Builder::new().prefix("größe mit Leerzeichen").tempfile()?;
    fs::write(&file, image(&rig.device, KERNELS)?)?;
    // SAFETY: the file holds the compiler's output.
    let module = unsafe { rig.device.load_module_file(&file)? };
    fs::write(&file, "")?;
    increments(rig, module.function("increment")?)
}

fn a_file_that_holds_no_code_is_an_error_that_says_why(rig: &Rig) -> Outcome {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("kernel.ptx");
    // SAFETY: none of these reaches the driver.
    let load = |path| unsafe { rig.device.load_module_file(path) };
    refused(load(path.as_path()), NotFound, &["kernel.ptx"]);
    refused(load(folder.path()), Other, &["not a regular file"]);
    fs::write(&path, "")?;
    refused(load(&path), InvalidImage, &["empty"]);
    fs::write(&path, b"\xff\xfe/\0/\0")?;
    refused(load(&path), InvalidImage, &["UTF-16"]);
    Ok(())
}

fn text_may_have_a_byte_order_mark_and_windows_line_ends(rig: &Rig) -> Outcome {
    let text = format!("\u{feff}{}", String::from_utf8(ptx(&rig.device, KERNELS, &[])?)?.replace('\n', "\r\n"));
    // SAFETY: it is the compiler's text, saved another way.
    increments(rig, unsafe { rig.device.load_module(text.as_bytes())? }.function("increment")?)
}

fn a_library_lives_until_its_launches_end(rig: &Rig) -> Outcome {
    let library = library_of(rig, KERNELS)?;
    refused(library.kernel("absent"), NotFound, &[]);
    refused(library.kernel("a\0b"), InvalidValue, &["NUL"]);
    let kernel = library.kernel("increment")?;
    library.close()?;
    assert_eq!(kernel.library().kernel("saxpy")?.name(), "saxpy");
    let increment = kernel.function(&rig.device)?;
    drop(kernel);
    assert_eq!(increment.name(), "increment");
    increments(rig, increment)
}

fn a_library_lists_its_kernels(rig: &Rig) -> Outcome {
    rig.need(Need::KERNEL_LISTS)?;
    let library = library_of(rig, KERNELS)?;
    assert_eq!(library.kernel_count()?, KERNELS.matches("\nKERNEL ").count());
    if rig.is_hip_before((7, 2))? {
        refused(library.kernels(), Unsupported, &["7.2"]);
        return Ok(());
    }
    let kernels = library.kernels()?;
    assert_eq!(kernels.len(), library.kernel_count()?);
    assert!(kernels.iter().map(Kernel::name).all(|name| KERNELS.contains(&format!("KERNEL {name}("))), "{kernels:?}");
    increments(rig, kernels.iter().find(|kernel| kernel.name() == "increment").unwrap().function(&rig.device)?)
}

fn a_hip_library_stays_on_its_device(rig: &Rig) -> Outcome {
    let kernel = library_of(rig, KERNELS)?.kernel("increment")?;
    refused(kernel.function(&rig.second_device()?), Unsupported, &["hip device 1"]);
    Ok(())
}

fn a_librarys_variable_is_ordered_with_its_launches(rig: &Rig) -> Outcome {
    rig.need(Need::LIBRARY_VARIABLES)?;
    let (library, device) = (library_of(rig, KERNELS)?, &rig.device);
    let (count, mut first) = (library.kernel("count")?.function(device)?, library.global::<u32>(device, "counter")?);
    let second = match library.as_cuda().zip(device.as_cuda()) {
        Some((library, device)) => library.module(device)?.global::<u32>("counter")?,
        None => library.global(device, "counter")?,
    };
    refused(library.global::<u64>(device, "counter"), InvalidValue, &["4 bytes"]);
    rig.other.upload_into(&[40], &mut first)?;
    rig.delay(&rig.stream)?;
    // SAFETY: the kernel adds to its library's variable, on one thread.
    unsafe { rig.stream.launch(&count, LaunchConfig::new(1, 1), (2u32,))? };
    drop((library, count, first));
    assert_eq!(rig.other.download(&second)?, [42]);
    Ok(())
}

fn a_kernel_has_attributes_before_it_is_a_function(rig: &Rig) -> Outcome {
    rig.need(Need::PARAMETER_INFO)?;
    let (library, device) = (library_of(rig, KERNELS)?, rig.device.as_cuda().unwrap());
    let kernel = library.as_cuda().unwrap().kernel("mixed")?;
    assert_eq!((kernel.max_threads_per_block(device)?, kernel.static_shared_memory(device)?), (1024, 0));
    assert_eq!(kernel.parameter(2)?, (16, 2));
    if cuda::library().supports("cuKernelGetParamCount") {
        assert_eq!(kernel.parameter_count()?, 4);
    }
    kernel.set_cache_preference(device, CachePreference::Shared)?;
    kernel.set_max_dynamic_shared_memory(device, 50_000)?;
    let function = kernel.function(device)?;
    assert_eq!((kernel.max_dynamic_shared_memory(device)?, function.max_dynamic_shared_memory()?), (50_000, 50_000));
    assert_eq!(kernel.registers(device)?, function.registers()?);
    Ok(())
}

fn a_managed_variable_is_a_buffer(rig: &Rig) -> Outcome {
    let source =
        r#"extern "C" { __managed__ unsigned pair[2] = {6, 7}; __global__ void times() { pair[0] *= pair[1]; } }"#;
    let library = library_of(rig, source)?;
    let pair = library.managed::<u32>(&rig.device, "pair")?;
    let times = library.kernel("times")?.function(&rig.device)?;
    rig.delay(&rig.stream)?;
    // SAFETY: the kernel touches only its library's variable, on one thread.
    unsafe { rig.stream.launch(&times, LaunchConfig::new(1, 1), ())? };
    assert_eq!(rig.other.download(&pair)?, [42, 7]);
    Ok(())
}

fn a_linker_may_end_on_another_thread(rig: &Rig) -> Outcome {
    let mut linker = rig.device.linker()?;
    // SAFETY: the driver parses text up to its NUL, and finds the fault.
    refused(unsafe { linker.add_data(LinkerInput::Ptx, b".version 7.0\n.target sm_75\nnothing;") }, InvalidImage, &[]);
    std::thread::spawn(|| linker.close()).join().map_err(|_| "it panicked")??;
    // No cache has an answer to bad code, so the compiler runs on this thread again.
    bad_code_gives_the_drivers_log(rig)
}

fn options_reach_the_drivers_compiler(rig: &Rig) -> Outcome {
    const HUNGRY: &str = r#"extern "C" __global__ void hungry(volatile float *data) {
        float held[48];
        _Pragma("unroll") for (int i = 0; i < 48; i++) held[i] = data[i];
        _Pragma("unroll") for (int i = 0; i < 48; i++) data[i] = held[47 - i];
    }"#;
    let (device, text) = (rig.device.as_cuda().unwrap(), ptx(&rig.device, HUNGRY, &[])?);
    // SAFETY: it is the compiler's text.
    let registers = |options| unsafe { device.load_module_with(&text, &options) }?.function("hungry")?.registers();
    assert!(registers(JitOptions::new().with_threads_per_block(256).with_debug_info(false))? > 48);
    assert!(registers(JitOptions::new().with_max_registers(32).with_optimization_level(3).with_line_info(true))? <= 32);
    Ok(())
}

fn bad_code_gives_the_drivers_log(rig: &Rig) -> Outcome {
    let real = ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry broken() { invalid_thing; }\n";
    let (device, text) = (rig.device.as_cuda().unwrap(), if rig.sim.is_some() { "invalid" } else { real });
    // SAFETY: the driver parses text up to its NUL, and finds the fault.
    let errors = unsafe {
        let mut linker = device.linker()?;
        [
            device.load_module_with(text.as_bytes(), &JitOptions::new()).map(drop),
            linker.add_data(LinkerInput::Ptx, text.as_bytes()),
        ]
    };
    for error in errors.map(|result| refused(result, InvalidImage, &[])) {
        assert!(error.log().is_some_and(|log| log.contains("invalid")), "{error}");
    }
    Ok(())
}

fn linked_code_outlives_its_linker(rig: &Rig) -> Outcome {
    rig.need(Need::LINKER)?;
    let (own, foreign) = rig.pick((LinkerInput::Spirv, LinkerInput::Ptx), (LinkerInput::Ptx, LinkerInput::Spirv));
    let (file, mut linker) = (tempfile::NamedTempFile::new()?, rig.device.linker()?);
    fs::write(&file, image(&rig.device, KERNELS)?)?;
    rig.device.linker()?.close()?;
    // SAFETY: the input is the compiler's output, and the image the linker's.
    let module = unsafe {
        refused(linker.add_file(foreign, &file), Unsupported, &[]);
        linker.add_file(own, &file)?;
        rig.device.load_module(&linker.link()?)?
    };
    increments(rig, module.function("increment")?)
}

fn the_linker_joins_two_units_or_names_what_is_missing(rig: &Rig) -> Outcome {
    const CALLER: &str = r#"extern "C" __device__ unsigned successor(unsigned);
        extern "C" __global__ void increment(unsigned *data, unsigned n) {
            unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
            if (i < n) data[i] = successor(data[i]);
        }"#;
    const CALLEE: &str = r#"extern "C" __device__ unsigned successor(unsigned x) { return x + 1; }"#;
    let link = |sources: &[&str]| -> Outcome<gpubind::Result<Vec<u8>>> {
        let mut linker = rig.device.as_cuda().unwrap().linker_with(&JitOptions::new().with_optimization_level(2))?;
        for source in sources {
            // SAFETY: it is the compiler's text.
            unsafe {
                linker.add_data(LinkerInput::Ptx, &ptx(&rig.device, source, &["--relocatable-device-code=true"])?)?
            };
        }
        Ok(linker.link())
    };
    let error = link(&[CALLER])?.unwrap_err();
    assert!(error.log().is_some_and(|log| log.contains("successor")), "{error}");
    // SAFETY: the image is the linker's.
    let module: Module = unsafe { rig.device.load_module(&link(&[CALLER, CALLEE])??)? };
    increments(rig, module.function("increment")?)
}

/// PTX with a long chain of branches. The driver's own cache has not seen it.
fn chain_of_branches() -> String {
    const BRANCHES: u32 = 2000;
    let branch =
        |at| format!("setp.eq.u32 p, x, {at}; @!p bra next{at}; st.global.u32 [out], {at}; bra end{at}; next{at}:\n");
    let join = |at| format!("end{at}: red.global.add.u32 [out], 1;\n");
    let body: String = (0..BRANCHES).map(branch).chain((0..BRANCHES).rev().map(join)).collect();
    format!(
        ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry pick(.param .u32 given, .param .u64 result) {{
        .reg .pred p; .reg .u32 x; .reg .u64 out; ld.param.u32 x, [given]; ld.param.u64 out, [result];
        st.global.u32 [out], {};\n{body}ret; }}",
        fastrand::u32(..)
    )
}

fn the_driver_compiles_deep_code_on_a_thread_with_a_small_stack(rig: &Rig) -> Outcome {
    let device = rig.device.as_cuda().ok_or("it is NVIDIA's")?;
    let load = || -> gpubind::Result<_> {
        // SAFETY: the text is well-formed PTX, and the linker's output is whole.
        unsafe {
            let mut linker = device.linker()?;
            linker.add_data(LinkerInput::Ptx, chain_of_branches().as_bytes())?;
            let kernel = device.load_library(chain_of_branches().as_bytes())?.kernel("pick")?;
            kernel.registers(device)?;
            Ok([
                device.load_module(chain_of_branches().as_bytes())?.function("pick")?,
                device.load_module(&linker.link()?)?.function("pick")?,
                kernel.function(device)?,
            ])
        }
    };
    let small = thread::Builder::new().stack_size(128 << 10);
    let kernels = thread::scope(|scope| small.spawn_scoped(scope, load).map(|thread| thread.join()))?;
    let stream = device.stream()?;
    for kernel in kernels.map_err(|_| "the thread panicked")?? {
        let mut out = stream.zeros::<u32>(1)?;
        // SAFETY: the kernel takes a number, and writes one element.
        unsafe { stream.launch(&kernel, LaunchConfig::new(1, 1), (700u32, &mut out))? };
        assert_eq!(stream.download(&out)?, [700 + 701]);
    }
    Ok(())
}
