//! What the simulated library needs beside it: LAPACK and a BLAS.

use std::env;
use std::path::PathBuf;

use gpubind_tests::cc::Cc;
use gpubind_tests::families::{RUNTIME, Rig};
use gpubind_tests::needs::{self, Outcome};
use gpubind_tests::sim;

use crate::{lapack, netlib};

/// The variables that name them.
pub fn environment() -> Outcome<[(&'static str, PathBuf); 3]> {
    let math = needs::repository().join("tests/sim/math");
    let blas = Cc::new(math.join("blas.c")).watch(math.join("library.h")).source(math.join("netlib.c"));
    let blas = blas.sdk("hipblas-3.2")?.arg("-D__HIP_PLATFORM_AMD__").arg(sim::build(RUNTIME)?).arg("-lm");
    Ok([
        ("GPUBIND_HIPBLAS_LIBRARY", blas.shared("libhipblas.so.3.2")?),
        ("GPUBIND_SIM_NETLIB", netlib::path()?),
        ("GPUBIND_SIM_LAPACK", lapack::path()?),
    ])
}

pub fn prepare(rig: &Rig) -> Outcome {
    if rig.simulated {
        for (variable, file) in environment()? {
            // SAFETY: the case has the process to itself, and no other thread reads the environment.
            unsafe { env::set_var(variable, file) };
        }
    }
    Ok(())
}
