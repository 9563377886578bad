//! Images to load, for the tests that do not let gpubind compile their kernels.

use gpubind::portable::Device;
use gpubind::{hiprtc, nvrtc};

use super::rig::is_hip;
use crate::needs::Outcome;

/// PTX for a device of NVIDIA's.
pub fn ptx(device: &Device, source: &str, options: &[&str]) -> Outcome<Vec<u8>> {
    let (major, minor) = device.compute_capability()?;
    let mut program = nvrtc::Program::new(source, "code.cu", &[])?;
    program.compile(&[&[format!("--gpu-architecture=compute_{major}{minor}").as_str()], options].concat())?;
    Ok(program.ptx()?.into_bytes())
}

/// A code object for a device.
pub fn image(device: &Device, source: &str) -> Outcome<Vec<u8>> {
    if !is_hip(device) {
        return ptx(device, source, &[]);
    }
    let mut program = hiprtc::Program::new(source, "code.cu", &[])?;
    program.compile(&[&format!("--offload-arch={}", device.properties()?.architecture())])?;
    Ok(program.code()?)
}
