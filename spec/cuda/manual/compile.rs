//! Compiling for a device with NVRTC.

use std::path::Path;

use gpubind_support::{CompileOptions, Compiler, Error, ErrorKind, Result, named};

use super::{Device, Module, headers, stand_ins};
use crate::nvrtc::{self, Program};

/// PTX fixes it for every architecture.
const WARP_SIZE: u32 = 32;

/// NVRTC, and the library of its built-in functions.
const PARTS: [&str; 1] = ["nvrtc"];
/// What NVRTC and the front end, optimiser and assembler inside it read.
const VARIABLES: [&str; 7] = ["NVRTC", "NVVM_", "LIBNVVM_", "EDG_", "LLVM_", "CAN_FINALIZE", "DUMP_KNOBS"];
const OVERRIDES: [&str; 2] = ["NVRTC_APPEND_FLAGS", "NV_NVVM_VERSION"];

impl Device {
    /// Like [`compile_with`](Self::compile_with), and gives the symbol of each of `names`, such as `&scale<float>`.
    #[inline]
    #[track_caller]
    pub fn compile_named(
        &self,
        source: &str,
        options: &CompileOptions,
        names: &[&str],
    ) -> Result<(Module, Vec<Option<String>>)> {
        let capability = self.capability()?;
        let known = nvrtc::supported_architectures()?;
        let Some(&target) = known.iter().filter(|known| **known <= capability).max() else {
            let message = format!("this NVRTC no longer compiles for sm_{capability}; install an older one");
            return Err(Error::new(ErrorKind::Unsupported, message));
        };
        let native = target == capability;
        let architecture = format!("--gpu-architecture={}_{target}", if native { "sm" } else { "compute" });
        let options = options.for_device(source, WARP_SIZE, || stand_ins::headers("cuda"));
        let options = headers::folders()?.iter().fold(options, CompileOptions::with_include_dir);
        let compiler =
            Compiler { library: nvrtc::library(), parts: &PARTS, variables: &VARIABLES, overrides: &OVERRIDES };
        let program = || Program::new(source, options.source_name(), &options.headers());
        let preprocess = |arguments: &[&str], file: &Path| program().ok()?.preprocess(arguments, file);
        let image = compiler.cached(&named::key(source, names), &options, &architecture, preprocess, |arguments| {
            let mut program = program()?;
            names.iter().try_for_each(|name| program.add_name_expression(name))?;
            program.compile(arguments).map_err(headers::explain)?;
            let code = if native { program.cubin()? } else { program.ptx()?.into_bytes() };
            Ok(named::join(code, names.iter().map(|name| program.lowered_name(name).ok())))
        })?;
        let (image, symbols) = named::split(&image, names.len());
        // SAFETY: the image is NVRTC's whole output, and the driver runs none of a module's code when loading it.
        Ok((unsafe { self.load_module(image) }.map_err(|error| nvrtc::library().blame(error))?, symbols))
    }
}
