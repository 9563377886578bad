//! The real HIP runtime and hiprtc.

use gpubind::ErrorKind;
use gpubind::hip::{self, Device};
use gpubind::hiprtc::{self, Linker, LinkerInput, Program};
use gpubind_tests::needs::Outcome;

use crate::compile::{HEADER, SYMBOL, TEMPLATE, WRONG, assert_blames_the_source, holds};
use crate::machine::Machine;

const GFX90A: &str = "--offload-arch=gfx90a";

/// An ELF file whose machine is AMD's GPU, and whose flags name gfx90a.
fn is_for_gfx90a(code: &[u8]) -> bool {
    code.starts_with(b"\x7fELF") && code[18..20] == [224, 0] && code[48] == 0x3f
}

pub fn the_runtime_tells_its_release_and_that_it_has_no_device(machine: Machine) -> Outcome {
    let version = hip::runtime_version()?;
    assert_eq!(format!("hip-{}.{}", version / 10_000_000, version / 100_000 % 100), machine.release());
    assert_eq!(format!("hip-{}", hip::library().release()?.ok_or("no release")?), machine.release());
    assert_eq!(hiprtc::version()?, (9, 0));
    let linker = Linker::new().map(drop).map_err(|error| error.kind());
    assert_eq!(linker, if machine.release() == "hip-5.2" { Err(ErrorKind::Unsupported) } else { Ok(()) });
    let compiled = Program::new("", "a.cu", &[])?.compile(&[]);
    let portable = gpubind::portable::Device::new(0).map(drop);
    for outcome in [Device::new(0).map(drop), Device::count().map(drop), portable, compiled] {
        assert_eq!(outcome.map_err(|error| error.kind()), Err(ErrorKind::NoDevice));
    }
    Ok(())
}

pub fn a_template_with_a_header_and_a_macro_compiles_for_gfx90a(_: Machine) -> Outcome {
    let mut program = Program::new(TEMPLATE, "scale.cu", &[HEADER])?;
    program.add_name_expression("scale<float>")?;
    assert!(program.lowered_name("scale<float>").is_err());
    // hiprtc looks for the architecture anywhere in any option.
    program.compile(&["-DDECOY=--gpu-architecture=gfx9999", "-DFACTOR=3", "-O2", GFX90A])?;
    assert_eq!(program.lowered_name("scale<float>")?, SYMBOL);
    assert_eq!(program.lowered_name("scale<int>").unwrap_err().kind(), ErrorKind::NotFound);
    assert!(program.log()?.contains("take care"));
    let code = program.code()?;
    assert!(is_for_gfx90a(&code) && holds(&code, SYMBOL));
    assert!(program.bitcode().is_err() && program.compile(&["-DFACTOR=4", GFX90A]).is_err());
    Ok(())
}

pub fn an_unknown_architecture_is_an_error(_: Machine) -> Outcome {
    assert!(hiprtc::supported_architectures()?.contains(&"gfx90a".to_owned()));
    let names = ["gfx9999", "sm_90", "native", "GFX90A", " gfx90a", "gfx90a,gfx908", ":", ""];
    let features = ["gfx90a:", "gfx90a:xnack", "gfx90a:nothing+", "gfx1030:xnack+"];
    for architecture in names.into_iter().chain(features) {
        for option in ["--offload-arch", "--gpu-architecture"] {
            let error = Program::new("", "a.cu", &[])?.compile(&[&format!("{option}={architecture}")]).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::InvalidValue, "{architecture:?}: {error}");
            assert!(error.message().contains(architecture), "{error}");
        }
    }
    let error = Program::new("", "a.cu", &[])?.compile(&[GFX90A, "--offload-arch=gfx9999"]).unwrap_err();
    assert!(error.message().contains("two architectures"), "{error}");
    Ok(())
}

/// 5.2 does not know families. 6.3 lists them, lacks their device libraries, and by default exits on one.
pub fn a_family_of_architectures_is_an_error_on_these_releases(machine: Machine) -> Outcome {
    let mut program = Program::new("__global__ void empty() {}", "a.cu", &[])?;
    let error = program.compile(&["--offload-arch=gfx9-generic"]).unwrap_err();
    let expected = if machine.release() == "hip-5.2" { ErrorKind::InvalidValue } else { ErrorKind::Compilation };
    assert_eq!(error.kind(), expected, "{error}");
    Ok(())
}

pub fn wrong_source_gives_the_log(_: Machine) -> Outcome {
    let mut program = Program::new(WRONG, "wrong.cu", &[])?;
    let error = program.compile(&["--offload-arch=gfx90a:sramecc+:xnack-"]).unwrap_err();
    assert_blames_the_source(&error, "hiprtcCompileProgram");
    assert_eq!(program.code()?, b"");
    Ok(())
}

pub fn what_would_crash_or_escape_is_refused(_: Machine) -> Outcome {
    let mut program = Program::new("", "a.cu", &[])?;
    for outcome in [
        Program::new("", "../a.cu", &[]).map(drop),
        Program::new("", "a.cu", &[("/a.h", "")]).map(drop),
        Program::new("\0", "a.cu", &[]).map(drop),
        program.add_name_expression(""),
        program.lowered_name(" ").map(drop),
        program.compile(&[GFX90A, "-mllvm", "-no-such-option"]),
        program.compile(&[GFX90A, "-D"]),
    ] {
        assert_eq!(outcome.map_err(|error| error.kind()), Err(ErrorKind::InvalidValue));
    }
    Ok(())
}

pub fn the_bitcode_of_two_programs_links(_: Machine) -> Outcome {
    let device = Device::new(0)?;
    let bitcode = |source| -> gpubind::Result<Vec<u8>> {
        let mut program = Program::new(source, "part.cu", &[])?;
        // With no architecture given, it is that of the current device.
        program.compile(&["-fgpu-rdc"])?;
        program.bitcode()
    };
    let kernel = bitcode(r#"__device__ int answer(); extern "C" __global__ void ask(int *out) { *out = answer(); }"#)?;
    let file = tempfile::NamedTempFile::with_suffix(".bc")?;
    std::fs::write(&file, bitcode("__device__ int answer() { return 42; }")?)?;

    let mut linker = Linker::new()?;
    // SAFETY: both are this compiler's whole outputs for the device, and their names differ.
    unsafe {
        linker.add_data(LinkerInput::Bitcode, &kernel, "kernel.bc")?;
        linker.add_file(LinkerInput::Bitcode, file.path())?;
    }
    let code = linker.link(&device)?;
    assert!(is_for_gfx90a(&code) && holds(&code, "ask.kd"));

    let mut linker = Linker::new()?;
    // SAFETY: as above.
    unsafe { linker.add_data(LinkerInput::Bitcode, &kernel, "kernel.bc") }?;
    assert_eq!(linker.link(&device).unwrap_err().kind(), ErrorKind::Compilation);
    Ok(())
}

pub fn source_with_a_constructor_is_not_loaded(machine: Machine) -> Outcome {
    let source = "__device__ volatile int ran; __device__ __attribute__((constructor)) void start() { ran = 1; }";
    assert_eq!(Device::new(0)?.compile(source).unwrap_err().kind(), ErrorKind::Unsupported);
    assert_eq!(machine.simulator()?.count("hipModuleLoadData"), 0);
    Ok(())
}
