//! A process loads each library once, so every case runs in a child that sees only the libraries which it names.

use std::env;
use std::ffi::OsStr;
use std::process::Command;

use gpubind_tests::needs::{self, Outcome};
use gpubind_tests::sim::{self, Simulator};
use gpubind_tests::{bridge, tuning};
use tempfile::TempDir;

/// Holds the name of what the child, which is this same program, is to run.
pub const CASE: &str = "GPUBIND_TEST_CASE";

/// The releases of [`Machine::Both`].
pub const BOTH: [&str; 2] = ["hip-7.1", "cuda-13.0"];

/// The libraries that a case finds, by their SDKs' names.
#[derive(Clone, Copy, PartialEq)]
pub enum Machine {
    /// The vendor's own files, and no device.
    Real(&'static str),
    /// A simulated driver and compiler.
    Simulated(&'static str),
    /// The simulated driver of the first release, and the real compiler of the second.
    Mixed(&'static str, &'static str),
    /// A simulated HIP and a simulated CUDA.
    Both,
    /// No library at all.
    Neither,
    /// What this machine has, which must include a GPU.
    Gpu,
    /// HIP through the bridge, on this machine's NVIDIA GPU.
    Bridged,
    /// HIP through the bridge, on a simulated CUDA.
    BridgedSimulator,
}

impl Machine {
    /// The release that it is named after.
    pub fn release(self) -> &'static str {
        match self {
            Self::Real(release) | Self::Simulated(release) | Self::Mixed(_, release) => release,
            Self::Both => "both",
            Self::Neither => "neither",
            Self::Gpu => "gpu",
            Self::Bridged => "bridge::gpu",
            Self::BridgedSimulator => "bridge::simulated",
        }
    }

    pub fn is_hip(self) -> bool {
        self.release().starts_with("hip-") || matches!(self, Self::Bridged | Self::BridgedSimulator)
    }

    pub fn simulator(self) -> Outcome<Simulator> {
        match self {
            Self::Simulated(release) | Self::Mixed(release, _) => Simulator::load(release),
            _ => Err("this machine has no single simulator".into()),
        }
    }

    /// The child that runs `case`, and a folder that it needs.
    pub fn command(self, case: &str) -> Outcome<(Command, TempDir)> {
        let (mut child, folder) = (Command::new(env::current_exe()?), tempfile::tempdir()?);
        if !matches!(self, Self::Gpu | Self::Bridged) {
            child.env_clear().env("HIP_VISIBLE_DEVICES", "-1");
            for library in gpubind::libraries() {
                child.env(variable(&library.name().to_uppercase()), folder.path().join("absent"));
            }
        }
        if matches!(self, Self::Gpu | Self::Bridged) {
            child.env(tuning::CACHE_DIR, folder.path());
        }
        child.env(CASE, case);
        match self {
            Self::Real(release) => install(&mut child, release)?,
            Self::Simulated(release) => simulate(&mut child, release)?,
            Self::Mixed(driver, compiler) => {
                install(&mut child, compiler)?;
                child.env(variable(libraries(driver)[0]), sim::build(driver)?);
                if compiler == "hip-5.2" {
                    child.env(variable("HIPRTC"), needs::sdk(compiler)?.join("lib/libamdhip64.so"));
                } else if self.is_hip() {
                    // The linker asks the runtime beside it for the device.
                    let (real, copy) = (needs::sdk(compiler)?.join("lib"), folder.path().join("libhiprtc.so.6.3"));
                    std::fs::copy(real.join("libhiprtc.so"), &copy)?;
                    std::os::unix::fs::symlink(sim::build(driver)?, folder.path().join("libamdhip64.so"))?;
                    child.env(variable("HIPRTC"), copy).env("LD_LIBRARY_PATH", real);
                }
            }
            Self::Both => BOTH.iter().try_for_each(|release| simulate(&mut child, release))?,
            Self::Neither => {}
            Self::BridgedSimulator => bridge::install_simulated(&mut child)?,
            Self::Gpu => needs::gpu().map(drop)?,
            Self::Bridged => needs::nvidia_gpu().and_then(|()| bridge::install(&mut child))?,
        }
        Ok((child, folder))
    }

    /// Runs `case` in a child, and gives all that it printed. Printing to standard error is a failure.
    pub fn run(self, case: &str, args: &[&str]) -> Outcome<String> {
        let (mut child, _folder) = self.command(case)?;
        let output = child.args(args).output()?;
        let (stdout, stderr) = (String::from_utf8(output.stdout)?, String::from_utf8_lossy(&output.stderr));
        if !output.status.success() || !stderr.is_empty() {
            return Err(format!("{}\n{stdout}{stderr}", output.status).into());
        }
        Ok(stdout)
    }
}

/// For a case in the child.
pub fn set_variable(name: &str, value: impl AsRef<OsStr>) {
    // SAFETY: the child's other threads are the simulators' and gpubind's, which never read the environment.
    unsafe { env::set_var(name, value) };
}

fn variable(library: &str) -> String {
    format!("GPUBIND_{library}_LIBRARY")
}

/// The driver and the compiler.
fn libraries(release: &str) -> [&'static str; 2] {
    if release.starts_with("hip-") { ["HIP", "HIPRTC"] } else { ["CUDA", "NVRTC"] }
}

fn simulate(child: &mut Command, release: &str) -> Outcome {
    let file = sim::build(release)?;
    child.envs(libraries(release).map(|library| (variable(library), &file)));
    Ok(())
}

fn install(child: &mut Command, release: &str) -> Outcome {
    let folder = needs::sdk(release)?.join("lib");
    match release.strip_prefix("cuda-").and_then(|number| number.split_once('.')) {
        Some((major, _)) => child.env(variable("NVRTC"), folder.join(format!("libnvrtc.so.{major}"))),
        // hiprtc is then found in that file or beside it.
        None => child.env(variable("HIP"), folder.join("libamdhip64.so")).env_remove(variable("HIPRTC")),
    };
    Ok(())
}
