//! The simulated HIP and CUDA drivers of `tests/sim`: builds one for a release, and steers it.
//!
//! A process has one state per release, so scenarios that share a simulator must take turns.

use std::ffi::{CStr, CString, c_char, c_int, c_longlong, c_void};
use std::fmt;
use std::path::{Path, PathBuf};

use libloading::Library;

use crate::cc::Cc;
use crate::needs::{self, Missing, Outcome, repository};

/// The HIP releases that can be simulated, by their SDKs' names.
pub const HIP_RELEASES: [&str; 6] = ["hip-5.2", "hip-5.7", "hip-6.2", "hip-6.4", "hip-7.1", "hip-7.2"];

/// HIP releases whose headers no package has, each with the SDK whose headers can stand in for them.
pub const STAND_INS: [(&str, &str); 3] = [("hip-6.3", "hip-6.2"), ("hip-7.14", "hip-7.1"), ("hip-7.15", "hip-7.1")];

/// The CUDA releases that can be simulated, by their SDKs' names.
pub const CUDA_RELEASES: [&str; 8] =
    ["cuda-11.8", "cuda-12.0", "cuda-12.2", "cuda-12.4", "cuda-12.9", "cuda-13.0", "cuda-13.2", "cuda-13.5"];

/// Source text of the simulators' built-in kernels, which real compilers take too.
pub const KERNELS: &str = include_str!("../sim/kernels.cu");

/// Builds the library for a release such as `hip-7.2`. It holds the run-time compiler too.
pub fn build(release: &str) -> Outcome<PathBuf> {
    let (front, file_name) = match release.strip_prefix("hip-") {
        Some(number) => ("hip", format!("libamdhip64.so.{}", number.split('.').next().unwrap_or(number))),
        None => ("cuda", "libcuda.so.1".to_owned()),
    };
    let root = repository().join("tests/sim");
    let flags = ["-g", "-fPIC", "-fno-strict-aliasing", "-fvisibility=hidden", "-pthread"];
    let cc = flags.iter().fold(Cc::default().watch(root.join("control.h")), Cc::arg);
    // The engine sees no vendor's header, so all releases share it. Its path changes with any file of its folder.
    let engine = cc.clone().folder(root.join("engine"))?.arg("-O1").arg("-r").executable("engine.o")?;
    // The driver's thread outlives any handle to the library, so it must never be unloaded.
    with_headers(cc, release)?.folder(root.join(front))?.arg(engine).arg("-Wl,-z,nodelete,-z,defs").shared(&file_name)
}

/// Gives `cc` the release's own headers if they are there, or else those that stand in for them.
fn with_headers(cc: Cc, release: &str) -> Result<Cc, Missing> {
    match (STAND_INS.iter().find(|(name, _)| *name == release), release.split_once('.')) {
        (Some((_, older)), Some((_, minor))) if needs::header(release, "hip").is_err() => {
            cc.arg(format!("-DCLAIMED_MINOR={minor}")).sdk(older)
        }
        _ => cc.sdk(release),
    }
}

/// The variables that give another process the simulator of `release`. This one does not load it, since gpubind would then
/// take it for the machine's own runtime.
pub fn environment(release: &str) -> Outcome<[(&'static str, PathBuf); 2]> {
    let path = build(release)?;
    Ok(variables(release).map(|variable| (variable, path.clone())))
}

/// The environment variables that name the driver and the compiler of a release's vendor.
pub(crate) fn variables(release: &str) -> [&'static str; 2] {
    if release.starts_with("hip-") {
        ["GPUBIND_HIP_LIBRARY", "GPUBIND_HIPRTC_LIBRARY"]
    } else {
        ["GPUBIND_CUDA_LIBRARY", "GPUBIND_NVRTC_LIBRARY"]
    }
}

/// A breach of the driver's rules.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Violation {
    /// One of the kinds in `tests/sim/README.md`, such as `race`.
    pub kind: String,
    /// The call that showed it, and what was wrong.
    pub text: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.kind, self.text)
    }
}

/// How many objects of each kind have been made and not destroyed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[repr(C)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Live {
    pub device_memory: usize,
    pub pinned_memory: usize,
    pub managed_memory: usize,
    pub registrations: usize,
    pub streams: usize,
    pub events: usize,
    pub modules: usize,
    pub graphs: usize,
    pub executable_graphs: usize,
    pub programs: usize,
    pub context_retains: usize,
}

#[derive(Default)]
#[repr(C)]
struct State {
    live: Live,
    pending_work: usize,
    blocked_threads: usize,
    ordered_hazards: u64,
    failure_fired: bool,
}

/// How memory was made.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[repr(C)]
#[expect(missing_docs, reason = "the names say it")]
pub enum MemoryKind {
    #[default]
    Device,
    Pinned,
    Managed,
    Registered,
}

/// What the driver was told about an allocation.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Memory {
    /// How it was made.
    pub kind: MemoryKind,
    /// The device that was current then.
    pub device: i32,
    /// The vendor's number of the last advice, or 0.
    pub advice: i32,
    /// The device that the last prefetch or advice named, or -1 for the host.
    pub location: i32,
    /// The vendor's flags that it was made with.
    pub flags: u32,
    /// In bytes.
    pub size: usize,
}

/// A loaded simulator. gpubind shares its state once [`Simulator::env`] points it at the same file.
#[derive(Debug)]
pub struct Simulator {
    library: Library,
    path: PathBuf,
    variables: [&'static str; 2],
}

/// Calls a function of `control.h`.
macro_rules! control {
    ($sim:ident.$name:ident($($value:expr => $type:ty),*) $(-> $result:ty)?) => {{
        // SAFETY: each use spells the function's signature as control.h has it.
        let function = unsafe { $sim.library.get::<extern "C" fn($($type),*) $(-> $result)?>(stringify!($name)) };
        function.expect("the simulator exports all of control.h")($($value),*)
    }};
}

type Visitor = extern "C" fn(*const c_char, &mut Vec<String>);

extern "C" fn collect(text: *const c_char, texts: &mut Vec<String>) {
    // SAFETY: the simulator passes a C string that lives during the call.
    texts.push(unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned());
}

fn c_string(text: &str) -> CString {
    CString::new(text).expect("a name holds no NUL")
}

fn ordinal(device: usize) -> c_int {
    assert!(device < 2, "the simulator has two devices");
    device as c_int
}

impl Simulator {
    /// Builds and loads the simulator of a release such as `cuda-12.4`.
    pub fn load(release: &str) -> Outcome<Self> {
        Self::open(release, build(release)?)
    }

    /// Loads the file that [`build`] gave for `release`.
    pub(crate) fn open(release: &str, path: PathBuf) -> Outcome<Self> {
        // SAFETY: the library's constructor only sets up its own state.
        let library = unsafe { Library::new(&path) }?;
        Ok(Self { library, path, variables: variables(release) })
    }

    /// The library's file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The environment variables that make gpubind load this simulator as its driver and compiler.
    pub fn env(&self) -> [(&'static str, &Path); 2] {
        self.variables.map(|variable| (variable, self.path()))
    }

    /// Finishes all queued work, then forgets violations, calls, faults, captures and settings. Live objects stay.
    pub fn reset(&self, seed: u64) {
        control!(self.sim_reset(seed => u64));
    }

    /// Destroys every live object but the contexts. Using one afterwards is a violation.
    pub fn reclaim(&self) {
        control!(self.sim_reclaim());
    }

    /// The breaches since the last reset, oldest first.
    pub fn violations(&self) -> Vec<Violation> {
        let mut lines = Vec::new();
        control!(self.sim_violations(collect => Visitor, &mut lines => &mut Vec<String>));
        let parts = lines.iter().map(|line| line.split_once(": ").expect("a violation starts with its kind"));
        parts.map(|(kind, text)| Violation { kind: kind.to_owned(), text: text.to_owned() }).collect()
    }

    /// Panics with the violations, if there are any.
    #[track_caller]
    pub fn assert_clean(&self) {
        let lines: Vec<String> = self.violations().iter().map(Violation::to_string).collect();
        assert!(lines.is_empty(), "the driver's rules were broken:\n{}", lines.join("\n"));
    }

    /// The driver's symbols that were called, in order. Those that name errors, and the compiler's, are not logged.
    pub fn calls(&self) -> Vec<String> {
        let mut names = Vec::new();
        control!(self.sim_calls(collect => Visitor, &mut names => &mut Vec<String>));
        names
    }

    /// How often a function was called, whatever its `_v2` suffix.
    pub fn count(&self, function: &str) -> usize {
        self.calls().iter().filter(|&name| name == function || name.split("_v").next() == Some(function)).count()
    }

    /// Empties the log of calls.
    pub fn clear_calls(&self) {
        control!(self.sim_clear_calls());
    }

    /// Makes the `nth` call from now (1 is the next), of one function or of any, do nothing and return `code`.
    pub fn fail(&self, nth: u64, function: Option<&str>, code: i32) {
        let function = c_string(function.unwrap_or_default());
        control!(self.sim_fail(nth => u64, function.as_ptr() => *const c_char, code => c_int));
    }

    /// Whether the call that [`fail`](Self::fail) chose has come.
    pub fn failure_fired(&self) -> bool {
        self.state().failure_fired
    }

    /// Stops all work from running. A wait blocks until [`release`](Self::release), or reports a `stall` after 30 s.
    pub fn hold(&self) {
        control!(self.sim_hold(true => bool));
    }

    /// Lets work run again.
    pub fn release(&self) {
        control!(self.sim_hold(false => bool));
    }

    /// What has been made and not destroyed.
    pub fn live(&self) -> Live {
        self.state().live
    }

    /// How many queued operations have not run.
    pub fn pending_work(&self) -> usize {
        self.state().pending_work
    }

    /// How many threads are waiting inside the driver.
    pub fn blocked_threads(&self) -> usize {
        self.state().blocked_threads
    }

    /// How many conflicting accesses from different streams a wait on the device has ordered since the last reset.
    pub fn ordered_hazards(&self) -> u64 {
        self.state().ordered_hazards
    }

    /// Sets the version number that the driver reports, in the vendor's encoding.
    pub fn set_version(&self, version: i32) {
        control!(self.sim_set_version(version => c_int));
    }

    /// Offers fewer than the two devices.
    pub fn set_device_count(&self, count: usize) {
        assert!(count <= 2, "the simulator has two devices");
        control!(self.sim_set_device_count(count as c_int => c_int));
    }

    /// Makes a call that finds this much work on its stream block until that has run, as a full queue does.
    pub fn set_queue_depth(&self, depth: usize) {
        control!(self.sim_set_queue_depth(depth => usize));
    }

    /// Blocks the calls of the thread `gpubind-order`, as a real driver may while another call waits for the whole device.
    pub fn lock_out(&self, on: bool) {
        control!(self.sim_lock_out(on => bool));
    }

    /// Limits each device's memory, 1 GiB at first. Pinned and managed memory each get as much again.
    pub fn set_device_memory(&self, bytes: usize) {
        control!(self.sim_set_device_memory(bytes => usize));
    }

    /// Sets whether a device shares managed memory with the host while it works. Both do at first.
    pub fn set_concurrent_managed_access(&self, device: usize, concurrent: bool) {
        control!(self.sim_set_concurrent_managed_access(ordinal(device) => c_int, concurrent => bool));
    }

    /// The value of a field of `hipDeviceProp_t`, by its C name, and of the matching attribute on either vendor.
    pub fn fact(&self, device: usize, field: &str, index: usize) -> i64 {
        let (device, field, index) = (ordinal(device), c_string(field), index as c_int);
        control!(self.sim_fact(device => c_int, field.as_ptr() => *const c_char, index => c_int) -> c_longlong)
    }

    /// Describes the live allocation that holds a host or device address.
    pub fn memory(&self, address: usize) -> Option<Memory> {
        let mut memory = Memory::default();
        let found = control!(self.sim_memory(address as _ => *const c_void, &mut memory => &mut Memory) -> bool);
        found.then_some(memory)
    }

    fn state(&self) -> State {
        let mut state = State::default();
        control!(self.sim_state(&mut state => &mut State));
        state
    }
}
