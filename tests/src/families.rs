//! Runs the cases of a family of math libraries through `portable`: on a simulated AMD library, and on the first GPU.
//!
//! Each case runs in a process of its own. One whose name starts with `large` runs only on a GPU with room for it, `real`
//! on any, and one that starts with `simulated` on none. With `reference`, each buffer is an allocation of its own.

use std::env;
use std::fs::{self, File};
use std::process::Command;

use gpubind::portable::{Device, Stream};
use gpubind::{Library, Tunable};

use crate::cc::Cc;
use crate::needs::{self, Missing, Outcome, TimeLimit, trial};
use crate::scenarios::waits::becomes;
use crate::sim::{self, Simulator};
use crate::{large, tuning};

/// Names the case that a child runs.
pub const CASE: &str = "GPUBIND_MATH_CASE";
/// The case that a family prepares for when the examples of rustdoc are to run on its simulation.
pub const DOCTESTS: &str = "reference_doctests";
/// The simulated runtime.
pub const RUNTIME: &str = "hip-7.1";
/// The simulated libraries refuse an operand that spans more elements than this says.
pub const SIMULATED_MOST: &str = "GPUBIND_SIM_MOST";
/// Set for a library that uses the null stream itself, which the simulator otherwise counts as a fault.
pub const NULL_STREAM: &str = "GPUBIND_MATH_NULL_STREAM";

/// A test, with its name.
pub type Case = (&'static str, fn(&Rig) -> Outcome);

/// A child that a case starts itself, with its name.
pub type Helper = (&'static str, fn() -> Outcome);

/// Defines `CASES` from the names of functions.
#[macro_export]
macro_rules! cases {
    ($($name:ident),* $(,)?) => { pub const CASES: &[$crate::families::Case] = &[$((stringify!($name), $name)),*]; };
}

/// The libraries of one kind, and their tests.
#[derive(Clone)]
pub struct Family {
    /// That of its module, and of its simulation in `tests/sim/math`.
    pub name: &'static str,
    /// Its tests.
    pub cases: Vec<Case>,
    /// The headers of AMD's library, and the name of its file.
    pub simulated: (&'static str, &'static str),
    /// The further files of the simulation.
    pub sources: &'static [&'static str],
    /// The source of its own kernels, which the simulator runs on the host.
    pub kernels: Option<&'static str>,
    /// AMD's and NVIDIA's.
    pub libraries: [&'static Library; 2],
    /// What a child's environment needs for a case.
    pub prepare: fn(&str, &mut Command) -> Outcome,
}

/// What a case works with.
pub struct Rig {
    /// The library's stream.
    pub stream: Stream,
    /// The stream of uploads and downloads.
    pub other: Stream,
    /// Whether the library and the runtime are simulated.
    pub simulated: bool,
}

impl Rig {
    /// Makes room for sizes past 32 bits.
    pub fn large(&self) -> Outcome<File> {
        large::take_turn(&self.stream.device())
    }

    /// Runs `work` as if one call could span only `most` elements.
    pub fn with_most(&self, most: usize, work: impl FnOnce() -> Outcome) -> Outcome {
        // SAFETY: the case has the process to itself, and no other thread reads the environment.
        unsafe { env::set_var(SIMULATED_MOST, most.to_string()) };
        let outcome = gpubind_support::split::with_most(most, work);
        // SAFETY: likewise.
        unsafe { env::remove_var(SIMULATED_MOST) };
        outcome
    }
}

impl Family {
    fn simulate(&self, child: &mut Command) -> Outcome {
        let (runtime, folder) = (sim::build(RUNTIME)?, needs::repository().join("tests/sim/math"));
        let cc = Cc::new(folder.join(self.name).with_extension("c")).watch(folder.join("library.h"));
        let cc = self.sources.iter().fold(cc, |cc, source| cc.source(folder.join(source)));
        let cc = cc.sdk(self.simulated.0)?.arg("-D__HIP_PLATFORM_AMD__").arg(runtime).arg("-lm");
        let variable = format!("GPUBIND_{}_LIBRARY", self.libraries[0].name().to_uppercase());
        child
            .env(variable, cc.shared(self.simulated.1)?)
            .envs(sim::environment(RUNTIME)?)
            .env("GPUBIND_BACKEND", "hip");
        if let Some(source) = self.kernels {
            let (whole, engine) = (tempfile::Builder::new().suffix(".c").tempfile()?, folder.with_file_name("engine"));
            let frame = fs::read_to_string(folder.join(format!("{}_kernels.c", self.name)))?;
            fs::write(&whole, frame.replace("SOURCE", source))?;
            let cc = Cc::new(whole.path()).watch(engine.join("guest.h")).watch(folder.join("host_kernels.h"));
            let cc = cc.arg("-I").arg(engine).arg("-I").arg(folder).arg("-lm");
            child.env("GPUBIND_SIM_KERNELS", cc.shared("kernels.so")?);
        }
        Ok(())
    }

    fn need_gpu(&self, case: &str) -> Outcome {
        if case.starts_with("large") && !large::fits(needs::gpu()?)? {
            return Err(Missing::new("large-memory", large::TOO_LITTLE).into());
        }
        let library = self.libraries[usize::from(needs::gpu()?.as_cuda().is_some())];
        Ok(library.is_available().then_some(()).ok_or_else(|| Missing::new(library.name(), "it is not installed"))?)
    }
}

/// On the simulator a case runs under both of its schedules, and must break no rule and leak nothing.
fn serve((name, body): Case, simulated: bool) -> Outcome {
    let run = || {
        let device = Device::new(0)?;
        body(&Rig { stream: device.stream()?, other: device.stream()?, simulated })
    };
    if !simulated {
        return run();
    }
    let sim = Simulator::load(RUNTIME)?;
    for seed in [0, 7] {
        sim.reset(seed);
        let (before, outcome) = (sim.live(), run());
        // What was dropped is released by another thread, which can break a rule too.
        let tidy = outcome.is_err() || becomes(|| sim.live() == before);
        if env::var_os(NULL_STREAM).is_none() || sim.violations().iter().any(|it| it.kind != "null-stream") {
            sim.assert_clean();
        }
        outcome?;
        assert!(tidy, "{name} leaked: {before:?} became {:?}", sim.live());
    }
    Ok(())
}

/// Prints the variables that give a process the simulated runtime and libraries, a line each.
fn print_environment(families: &[Family]) -> Outcome {
    let mut child = Command::new(env::current_exe()?);
    for family in families {
        (family.prepare)(DOCTESTS, &mut child)?;
        family.simulate(&mut child)?;
    }
    for (name, value) in child.get_envs() {
        println!("{}={}", name.display(), value.unwrap_or_default().display());
    }
    Ok(())
}

/// Runs the cases, or in a child the one that it was started for. Such a child may also be one of the `helpers`.
pub fn main(families: &[Family], helpers: &[Helper]) -> Outcome {
    if let Some((place, name)) = env::var(CASE).ok().as_deref().and_then(|case| case.split_once(' ')) {
        TimeLimit::until_exit()?;
        if let Some((_, helper)) = helpers.iter().find(|helper| helper.0 == name) {
            return helper();
        }
        let case = families.iter().flat_map(|it| &it.cases).find(|case| case.0 == name).ok_or("no such case")?;
        return serve(*case, place == "simulated");
    }
    if env::args().nth(1).is_some_and(|argument| argument == "--environment") {
        return print_environment(families);
    }
    let mut trials = Vec::new();
    for family in families {
        for (place, &(name, _)) in family.cases.iter().flat_map(|case| [("simulated", case), ("gpu", case)]) {
            let elsewhere: &[&str] = if place == "gpu" { &["simulated"] } else { &["large", "real_"] };
            if elsewhere.iter().any(|start| name.starts_with(start)) {
                continue;
            }
            let family = family.clone();
            trials.push(trial(format!("{place}::{}::{name}", family.name), move || {
                let mut child = Command::new(env::current_exe()?);
                if name.starts_with("reference") {
                    // With an allocation for each buffer, a simulator or a sanitizer knows where each ends.
                    child.env(Tunable::BlockCacheBytes.variable(), "0");
                }
                (family.prepare)(name, &mut child)?;
                if place == "gpu" { family.need_gpu(name) } else { family.simulate(&mut child) }?;
                child.env(CASE, format!("{place} {name}")).env(tuning::CACHE_DIR, tuning::cache_dir()?);
                needs::stdout_of(&mut child).map(drop)
            }));
        }
    }
    needs::run(trials)
}
