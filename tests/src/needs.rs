//! Tests that need an SDK, a tool or a GPU.
//!
//! A test body asks for what it needs with `?`. If that is absent, [`trial`] shows the test as ignored with the
//! reason, or fails it when `GPUBIND_REQUIRE` (names with commas between) lists it.

use std::error::Error;
use std::num::ParseIntError;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::str::FromStr;
use std::sync::LazyLock;
use std::{env, fmt};

use gpubind::ErrorKind;
use gpubind::portable::Device;
use libtest_mimic::{Arguments, Completion, Trial};

/// How a test body ends: `?` takes any error, and a [`Missing`] is told apart from the rest.
pub type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// Something that a test needs and this machine lacks.
#[derive(Debug, Clone)]
pub struct Missing {
    name: String,
    reason: String,
}

impl Missing {
    /// `name` is what `GPUBIND_REQUIRE` calls the thing, such as `gpu` or `occa-2.0`.
    pub fn new(name: impl Into<String>, reason: impl fmt::Display) -> Self {
        Self { name: name.into(), reason: reason.to_string() }
    }

    /// One for all of these, each with the part of a test that it ended. Any that is required gives it its name.
    pub fn among(lacks: Vec<(String, Self)>, ran: usize) -> Option<Self> {
        let (_, first) = lacks.iter().find(|(_, missing)| missing.is_required()).or(lacks.first())?;
        let parts: Vec<_> = lacks.iter().map(|(part, missing)| format!("{part} ({})", missing.name)).collect();
        let reason = format!("{}; {ran} passed, and these were skipped: {}", first.reason, parts.join(", "));
        Some(Self::new(&first.name, reason))
    }

    fn is_required(&self) -> bool {
        env::var("GPUBIND_REQUIRE").is_ok_and(|names| names.split(',').any(|name| name.trim() == self.name))
    }
}

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "needs {}: {}", self.name, self.reason)
    }
}

impl Error for Missing {}

/// The whole number in an environment variable, or else `default`.
pub fn number<T: FromStr<Err = ParseIntError>>(variable: &str, default: T) -> Outcome<T> {
    let Ok(text) = env::var(variable) else { return Ok(default) };
    Ok(text.parse().map_err(|error| format!("{variable} is {text:?}: {error}"))?)
}

/// The seconds that one test may take.
pub fn time_limit() -> Outcome<u32> {
    number("GPUBIND_TIME_LIMIT", 300)
}

/// While this lives, the process dies of `SIGALRM` once the [`time_limit`] has passed.
pub struct TimeLimit(());

impl TimeLimit {
    /// Starts the time.
    pub fn start() -> Outcome<Self> {
        // SAFETY: it only sets a timer.
        unsafe { libc::alarm(time_limit()?) };
        Ok(Self(()))
    }

    /// Starts the time anew, for the rest of the process: a driver can hang at exit too.
    pub fn until_exit() -> Outcome {
        Self::start().map(std::mem::forget)
    }
}

impl Drop for TimeLimit {
    fn drop(&mut self) {
        // SAFETY: it only stops the timer.
        unsafe { libc::alarm(0) };
    }
}

/// How a process ended, in words.
pub fn ending(status: ExitStatus) -> String {
    if status.signal() == Some(libc::SIGALRM) { "it ran past the time limit".into() } else { status.to_string() }
}

/// The root of the repository.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the package lies in the repository")
}

/// The folder that `scripts/sdks` makes for `name`, such as `hip-7.2`, or the user's install of OCCA.
pub fn sdk(name: &str) -> Result<PathBuf, Missing> {
    if let Some(release) = name.strip_prefix("occa-") {
        let advice = "install it in /usr/local, or name its root in OCCA_DIR or GPUBIND_TEST_OCCA";
        return occa(release).ok_or_else(|| Missing::new(name, advice));
    }
    let root = repository().join(".sdk").join(name);
    if root.is_dir() {
        return Ok(root);
    }
    let has_recipe = include_str!("../../scripts/sdks").contains(&format!("\n{name} "));
    let advice = if has_recipe { format!("run `scripts/sdks {name}`") } else { format!("put it in .sdk/{name}") };
    Err(Missing::new(name, advice))
}

/// Like [`sdk`], for a test that reads one of its headers. Some packages leave headers out.
pub fn header(name: &str, header: &str) -> Result<PathBuf, Missing> {
    let root = sdk(name)?;
    let absent = || Missing::new(format!("{name}/{header}"), format_args!("put it in .sdk/{name}/include"));
    root.join("include").join(header).exists().then_some(root).ok_or_else(absent)
}

/// The first GPU. It stays open, since a driver is slow to start a GPU that no process holds.
pub fn gpu() -> Outcome<&'static Device> {
    static GPU: LazyLock<gpubind::Result<Device>> = LazyLock::new(|| Device::new(0));
    match &*GPU {
        Err(error) if matches!(error.kind(), ErrorKind::LibraryNotFound | ErrorKind::NoDevice) => {
            Err(Missing::new("gpu", error.message().lines().next().unwrap_or_default()).into())
        }
        gpu => Ok(gpu.as_ref().map_err(Clone::clone)?),
    }
}

/// Ends a test of the bridge, unless the first GPU is NVIDIA's.
pub fn nvidia_gpu() -> Outcome {
    Ok(gpu()?.as_cuda().map(drop).ok_or_else(|| Missing::new("nvidia", "the first GPU is AMD's"))?)
}

/// The root of an OCCA of this release: where the loader looks, or among the roots that `GPUBIND_TEST_OCCA` lists.
fn occa(release: &str) -> Option<PathBuf> {
    let listed = ["OCCA_DIR", "GPUBIND_TEST_OCCA"].map(|name| env::var_os(name).unwrap_or_default());
    let mut roots = listed.iter().flat_map(env::split_paths).chain(["/usr/local".into()]);
    let version = format!("OCCA_VERSION_STR \"{release}.");
    let header = |root: &Path| std::fs::read_to_string(root.join("include/occa/defines/occa.hpp")).unwrap_or_default();
    roots.find(|root| header(root).split_whitespace().collect::<Vec<_>>().join(" ").contains(&version))
}

/// A command that runs valgrind, and exits with a failure on any memory error or lost block.
pub fn valgrind() -> Result<Command, Missing> {
    Command::new("valgrind").arg("--version").output().map_err(|error| Missing::new("valgrind", error))?;
    let mut command = Command::new("valgrind");
    command.args(["--quiet", "--error-exitcode=99", "--leak-check=full"]);
    // The thread-local storage of a thread that outlives `main` always counts as possibly lost.
    command.args(["--errors-for-leak-kinds=definite,indirect", "--show-leak-kinds=definite,indirect"]);
    Ok(command)
}

/// A test that is ignored, with the reason, when its body returns a [`Missing`] that is not required.
pub fn trial(name: impl Into<String>, body: impl FnOnce() -> Outcome + Send + 'static) -> Trial {
    Trial::ignorable_test(name, || {
        let Err(error) = body() else { return Ok(Completion::Completed) };
        match error.downcast_ref::<Missing>() {
            Some(missing) if missing.is_required() => Err(format!("{missing} (GPUBIND_REQUIRE lists it)").into()),
            Some(missing) => Ok(Completion::ignored_with(missing)),
            None => Err(error.into()),
        }
    })
}

/// Runs the tests that the command line selects, and exits.
pub fn run(trials: Vec<Trial>) -> ! {
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}

/// Runs a command to its end and gives its standard output. A failure is an error with all that it printed.
pub fn stdout_of(command: &mut Command) -> Outcome<String> {
    let output = command.output().map_err(|error| format!("{command:?}: {error}"))?;
    let stdout = String::from_utf8_lossy(&output.stdout);
    if !output.status.success() {
        let stderr = String::from_utf8_lossy(&output.stderr);
        return Err(format!("{command:?}: {}\n{stdout}{stderr}", ending(output.status)).into());
    }
    Ok(stdout.into_owned())
}
