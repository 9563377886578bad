//! The library of `tests/bridge`, which is HIP in front and NVIDIA's driver and compiler behind.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use crate::cc::Cc;
use crate::needs::{Outcome, repository};
use crate::sim;

const CUDA: &str = "cuda-13.0";
const FILE: &str = "libgpubind-bridge.so";

/// Makes HIP the only backend of the process that `command` starts, and the bridge its HIP.
pub fn install(command: &mut Command) -> Outcome {
    let library = env::var_os("GPUBIND_BRIDGE").map_or_else(build, |built| Ok(built.into()))?;
    command.envs(sim::variables("hip-").map(|variable| (variable, &library))).env("GPUBIND_BACKEND", "hip");
    Ok(())
}

/// Like [`install`], with a simulated CUDA behind the bridge.
pub fn install_simulated(command: &mut Command) -> Outcome {
    let library = sim::build(CUDA)?;
    install(command.envs(sim::variables(CUDA).map(|variable| (variable, &library))))
}

/// Whether this process's HIP is the bridge.
pub fn is_loaded() -> bool {
    gpubind::hip::library().path().is_ok_and(|path| path.ends_with(FILE))
}

/// Builds the library, and gives its path.
pub fn build() -> Outcome<PathBuf> {
    let root = repository().join("tests");
    let cc = Cc::default().sdk("hip-6.2")?.sdk(CUDA)?.watch(root.join("sim/engine/attributes.h"));
    // NVIDIA's symbols must be bound lazily, since the bridge loads their libraries itself.
    let flags = ["-O1", "-fno-strict-aliasing", "-fvisibility=hidden", "-pthread", "-ldl", "-Wl,-z,lazy"];
    flags.iter().fold(cc.folder(root.join("bridge"))?, Cc::arg).shared(FILE)
}
