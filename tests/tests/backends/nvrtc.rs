//! The real NVRTC.

use std::fs;
use std::os::unix::fs::symlink;
use std::sync::Arc;

use gpubind::ErrorKind;
use gpubind::cuda::{CompileOptions, Device};
use gpubind::nvrtc::{self, Program};
use gpubind_tests::needs::Outcome;

use crate::compile::{HEADER, SYMBOL, TEMPLATE, WRONG, assert_blames_the_source, holds};
use crate::machine::Machine;

fn template() -> gpubind::Result<Program> {
    let mut program = Program::new(TEMPLATE, "scale.cu", &[HEADER])?;
    program.add_name_expression("scale<float>")?;
    Ok(program)
}

pub fn a_template_with_a_header_and_a_macro_compiles_to_ptx_and_machine_code(machine: Machine) -> Outcome {
    let (major, minor) = nvrtc::version()?;
    assert_eq!(format!("cuda-{major}.{minor}"), machine.release());

    let mut program = template()?;
    assert_eq!(program.lowered_name("scale<float>").unwrap_err().kind(), ErrorKind::InvalidState);
    assert_eq!(program.ptx()?, "");
    program.compile(&["-DFACTOR=3", "--gpu-architecture=compute_80"])?;
    assert_eq!(program.lowered_name("scale<float>")?, SYMBOL);
    assert_eq!(program.lowered_name("scale<int>").unwrap_err().kind(), ErrorKind::NotFound);
    assert!(program.log()?.contains("take care"));
    // The last part is 3.0 as PTX writes it.
    for part in [".target sm_80", &format!(".entry {SYMBOL}"), "0f40400000"] {
        assert!(program.ptx()?.contains(part), "no {part} in {}", program.ptx()?);
    }
    assert_eq!(program.cubin()?, b"");

    let mut program = template()?;
    program.compile(&["-DFACTOR=3", "--gpu-architecture=sm_90", "-Xptxas=-v"])?;
    assert!(program.cubin()?.starts_with(b"\x7fELF") && holds(&program.cubin()?, SYMBOL));

    let mut program = template()?;
    program.compile(&["-DFACTOR=3", "-dlto"])?;
    assert!(!program.lto_ir()?.is_empty());
    Ok(())
}

pub fn an_unknown_architecture_or_option_is_an_error(_: Machine) -> Outcome {
    assert!(nvrtc::supported_architectures()?.contains(&90));
    let architectures = ["--gpu-architecture=sm_9999", "--gpu-architecture=gfx90a", "--gpu-architecture=", "-arch"];
    for option in architectures.into_iter().chain(["--no-such-option", "-Xptxas=--help", "--use-pch=a.pch"]) {
        let error = template()?.compile(&["-DFACTOR=3", option]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidValue, "{option}: {error}");
    }
    Ok(())
}

pub fn wrong_source_gives_the_log(_: Machine) -> Outcome {
    let error = Program::new(WRONG, "wrong.cu", &[])?.compile(&[]).unwrap_err();
    assert_blames_the_source(&error, "nvrtcCompileProgram");
    assert!(error.to_string().contains("wrong.cu(1)"), "{error}");
    Ok(())
}

pub fn a_compilation_can_be_cancelled_where_the_release_allows(_: Machine) -> Outcome {
    let compile = |cancel: bool| template()?.compile_cancellable(&["-DFACTOR=3"], Arc::new(cancel.into()));
    if nvrtc::version()? < (12, 9) {
        assert_eq!(compile(false).unwrap_err().kind(), ErrorKind::Unsupported);
    } else {
        compile(false)?;
        assert_eq!(compile(true).unwrap_err().name(), Some("NVRTC_ERROR_CANCELLED"));
    }
    Ok(())
}

pub fn headers_on_disk_may_have_a_byte_order_mark(_: Machine) -> Outcome {
    let folder = tempfile::tempdir()?;
    let path = |name: &str| folder.path().join(name);
    ["include/inner", "include/beside", "between", "elsewhere"]
        .iter()
        .try_for_each(|name| fs::create_dir_all(path(name)))?;
    symlink(path("elsewhere"), path("between/current"))?;
    symlink(path("between/current"), path("include/linked"))?;
    let files = [
        ("include/inner/saved.h", "\u{feff}#pragma once\r\n#include \"second.h\"\r\nconstexpr int saved = value;\r\n"),
        ("include/inner/second.h", "\u{feff}#include <linked/third.h>\r\n"),
        ("include/beside/again.h", "#include \"../inner/saved.h\"\n"),
        ("elsewhere/third.h", "\u{feff}#include \"value.h\""),
        ("elsewhere/value.h", "constexpr int value = 1;"),
        ("near.h", "\u{feff}// Beside the source.\r\n"),
    ];
    files.iter().try_for_each(|(name, text)| fs::write(path(name), text))?;
    let options = CompileOptions::new().with_include_dir(path("include")).with_name(path("main.cu").to_string_lossy());
    let source = "#include <inner/saved.h>\n#include <beside/again.h>\n#include \"near.h\"\nstatic_assert(saved == 1, \"stale\");";
    let device = Device::new(0)?;
    device.compile_with(source, &options)?;
    for (name, text) in files {
        assert_eq!(fs::read_to_string(path(name))?, text);
    }

    // A program does the same by itself, as often as it is compiled, and keeps its names.
    let kernel = format!("{source}\ntemplate <int N> __global__ void k(int *out) {{ int idle; *out = N; }}");
    let mut program = Program::new(&kernel, &path("main.cu").to_string_lossy(), &[])?;
    program.add_name_expression("k<saved>")?;
    for _ in 0..2 {
        program.compile(&[&format!("-I{}", path("include").display())])?;
        assert_eq!(program.lowered_name("k<saved>")?, "_Z1kILi1EEvPi");
        let log = program.log()?;
        assert!(log.starts_with(&format!("{}(5): warning", path("main.cu").display())), "{log}");
    }

    fs::write(path("elsewhere/value.h"), "constexpr int value = 2;")?;
    let error = device.compile_with(source, &options).unwrap_err();
    let (log, place) = (error.log().unwrap_or_default(), format!("{}(4): error", path("main.cu").display()));
    assert!(
        log.starts_with(&place) && log.contains("stale") && !error.to_string().contains("gpubind-"),
        "{error}: {log}"
    );

    let apart = CompileOptions::new().with_option("-I").with_option(path("include").to_string_lossy());
    let error = device.compile_with("#include <inner/saved.h>\n#error wrong", &apart).unwrap_err();
    assert!(error.log().is_some_and(|log| log.starts_with("source.cu(2)")), "{error}");

    let error = device.compile(&format!("#include \"{}\"", path("near.h").display())).unwrap_err();
    assert!(error.to_string().contains("near.h, which starts with a byte order mark"), "{error}");
    let own = format!("gpubind-{}-", std::process::id());
    assert!(
        !fs::read_dir(std::env::temp_dir())?.flatten().any(|it| it.file_name().to_string_lossy().starts_with(&own))
    );
    Ok(())
}
