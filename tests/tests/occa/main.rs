//! `gpubind::occa` on each install of the real library. A process loads one, so each test runs this program again.

/// The list `ALL` of these functions of the module, each of which takes a device.
macro_rules! scenarios {
    ($($name:ident)*) => {
        pub const ALL: &[crate::Scenario] = &[$((stringify!($name), $name)),*];
    };
}

mod devices;
mod environment;
mod json;
mod kernels;
mod memory;
mod neighbours;
mod order;
mod sources;

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::{env, fmt};

use gpubind::occa::{self, Device};
use gpubind::{Error, ErrorKind};
use gpubind_tests::needs::{self, Outcome, trial};
use libtest_mimic::Arguments;

type Scenario = (&'static str, fn(&Device) -> Outcome);

const MODES: [&str; 2] = ["Serial", "OpenMP"];
const CHILD: &str = "--child";

fn scenarios() -> impl Iterator<Item = &'static Scenario> {
    [devices::ALL, json::ALL, kernels::ALL, memory::ALL].into_iter().flatten()
}

/// Asserts that `result` is an error of this kind whose text has `words`, and gives it.
#[track_caller]
fn refused<T: fmt::Debug>(result: gpubind::Result<T>, kind: ErrorKind, words: &str) -> Error {
    let error = result.expect_err(words);
    assert!(error.kind() == kind && error.to_string().contains(words), "expected {kind:?} with {words:?}: {error:?}");
    error
}

#[track_caller]
fn invalid<T: fmt::Debug>(result: gpubind::Result<T>, words: &str) -> Error {
    refused(result, ErrorKind::InvalidValue, words)
}

/// An install of OCCA, and a cache that its tests share.
#[derive(Clone)]
struct Install {
    release: &'static str,
    cache: PathBuf,
}

impl Install {
    /// `command`, in an environment that leads to this install and nothing of the user's.
    fn prepare(&self, mut command: Command) -> Outcome<Command> {
        for (name, _) in env::vars_os().filter(|(name, _)| name.to_string_lossy().contains("OCCA")) {
            command.env_remove(name);
        }
        command.env("OCCA_DIR", needs::sdk(&format!("occa-{}", self.release))?).env("OCCA_CACHE_DIR", &self.cache);
        command.env("OMP_NUM_THREADS", "2").env("OMP_WAIT_POLICY", "passive");
        Ok(command)
    }

    /// Runs scenarios in both modes, and asserts that nothing is printed.
    fn run(&self, command: Command, names: &[&str], variables: &[(&str, &OsStr)]) -> Outcome {
        let mut command = self.prepare(command)?;
        let output = command.args([CHILD, self.release]).args(names).envs(variables.iter().copied()).output()?;
        let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        if output.status.success() && printed.is_empty() {
            Ok(())
        } else {
            Err(format!("{}\n{printed}", output.status).into())
        }
    }
}

fn this_program() -> Outcome<Command> {
    Ok(Command::new(env::current_exe()?))
}

fn child(release: &str, names: &[String]) -> Outcome {
    for name in names {
        if let Some((_, check)) = environment::CHECKS.iter().find(|(known, _)| known == name) {
            return check();
        }
        assert_eq!(occa::library().release()?.ok_or("no release")?.to_string(), release);
        let (_, scenario) = scenarios().find(|(known, _)| known == name).ok_or("no such scenario")?;
        MODES.iter().try_for_each(|mode| scenario(&Device::parse(&format!("{{mode: '{mode}'}}"))?))?;
    }
    Ok(())
}

fn under_valgrind(install: &Install) -> Outcome {
    let names: Vec<&str> = scenarios().map(|(name, _)| *name).collect();
    // Valgrind would take minutes over OKL's parser, which a warm cache leaves only the failing builds and headers. Its
    // leaks are in the children that meet those.
    install.run(this_program()?, &names, &[])?;
    let mut valgrind = needs::valgrind()?;
    valgrind.arg("--child-silent-after-fork=yes").arg(env::current_exe()?);
    install.run(valgrind, &names, &[])
}

fn main() -> Outcome<ExitCode> {
    let example = env::var(environment::EXAMPLE).unwrap_or_default();
    if let Some((_, main)) = environment::EXAMPLES.iter().find(|(name, _)| *name == example) {
        return Ok(main().map(|()| ExitCode::SUCCESS)?);
    }
    if let [_, flag, release, names @ ..] = &env::args().collect::<Vec<_>>()[..]
        && flag == CHILD
    {
        return child(release, names).map(|()| ExitCode::SUCCESS);
    }
    let (caches, mut trials) = (tempfile::tempdir()?, Vec::new());
    for release in ["1.6", "2.0"] {
        let install = Install { release, cache: caches.path().join(release) };
        for (name, _) in scenarios() {
            let install = install.clone();
            trials.push(trial(format!("occa_{release}::{name}"), move || install.run(this_program()?, &[name], &[])));
        }
        for (name, test) in environment::TESTS.into_iter().chain([("valgrind_finds_no_error", under_valgrind as _)]) {
            let install = install.clone();
            trials.push(trial(format!("occa_{release}::{name}"), move || test(&install)));
        }
    }
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}
