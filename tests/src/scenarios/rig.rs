//! What every scenario starts with.

use std::fmt::Debug;

use gpubind::portable::{AsViewMut, Device, Function, GraphExec, LaunchConfig, Module, Stream};
use gpubind::{Error, ErrorKind, Result};

use super::lacks::Need;
use crate::delay::Delay;
use crate::needs::Outcome;
use crate::sim::{KERNELS, Simulator};

/// More than one block of threads, and not a whole number of them.
pub const LEN: usize = 300;

/// The first device, through `gpubind::portable`. A vendor's `Device::new(0)` is the same device.
pub struct Rig {
    /// The first device.
    pub device: Device,
    /// A stream of it.
    pub stream: Stream,
    /// A second stream of the same device.
    pub other: Stream,
    /// The kernels of `tests/sim/kernels.cu`.
    pub module: Module,
    /// The kernel of that name.
    pub increment: Function,
    /// `None` on real hardware.
    pub sim: Option<&'static Simulator>,
    /// What the simulator was reset with.
    pub seed: u64,
    delay: Delay,
}

impl Rig {
    pub(super) fn new(sim: Option<&'static Simulator>, seed: u64) -> Outcome<Self> {
        let device = Device::new(0)?;
        let (stream, other, module) = (device.stream()?, device.stream()?, device.compile(KERNELS)?);
        let (increment, delay) = (module.function("increment")?, Delay::new(&module)?);
        Ok(Self { device, stream, other, module, increment, sim, seed, delay })
    }

    /// For a scenario that is tagged `Simulated`.
    pub fn simulator(&self) -> Outcome<&'static Simulator> {
        Ok(self.sim.ok_or("it looks inside the driver, so it must be tagged `Simulated`")?)
    }

    /// A second device of the same vendor.
    pub fn second_device(&self) -> Outcome<Device> {
        self.need(Need::SECOND_DEVICE)?;
        Ok(Device::new(1)?)
    }

    /// Ends a scenario that captures a launch, on the releases of HIP that cannot.
    pub fn need_launch_capture(&self) -> Outcome {
        self.need(Need::LAUNCH_CAPTURE)
    }

    /// Whether the driver's capture is open only during each recorded call.
    pub fn resumes_captures(&self) -> bool {
        let (hip, cuda) = ("hipStreamBeginCaptureToGraph", "cuStreamBeginCaptureToGraph");
        self.pick(gpubind::hip::library(), gpubind::cuda::library()).supports(self.pick(hip, cuda))
    }

    /// Whether the device is HIP's, and the loaded release is older than `(major, minor)`.
    pub fn is_hip_before(&self, release: (u32, u32)) -> Result<bool> {
        Ok(is_hip(&self.device) && gpubind::hip::library().release()?.is_some_and(|at| (at.major, at.minor) < release))
    }

    /// Chooses by the device's vendor.
    pub fn pick<T>(&self, hip: T, cuda: T) -> T {
        if is_hip(&self.device) { hip } else { cuda }
    }

    /// Keeps a stream busy, so that on real hardware a missing wait gives a wrong result.
    pub fn delay(&self, stream: &Stream) -> Result<()> {
        self.delay.on(stream)
    }

    /// Adds 1 to each element, with a kernel.
    pub fn add_one(&self, stream: &Stream, data: &mut impl AsViewMut<u32>) -> Result<()> {
        add_one(&self.increment, stream, data)
    }

    /// A graph that fills `data`, which every release can capture.
    pub fn filler(&self, data: &mut impl AsViewMut<u32>, value: u32) -> Result<GraphExec> {
        self.device.capture(|capture| capture.fill(data, value))?.instantiate()
    }

    /// The driver calls that `work` makes, but for those that only ask what is current.
    pub fn calls(&self, work: impl FnOnce() -> Result<()>) -> Outcome<Vec<String>> {
        let sim = self.simulator()?;
        sim.clear_calls();
        work()?;
        Ok(sim.calls().into_iter().filter(|name| name != self.pick("hipGetDevice", "cuCtxGetCurrent")).collect())
    }
}

pub(super) fn is_hip(device: &Device) -> bool {
    device.as_hip().is_some()
}

/// Launches `increment`, which must be the kernel of that name.
#[track_caller]
pub fn add_one(increment: &Function, stream: &Stream, data: &mut impl AsViewMut<u32>) -> Result<()> {
    let data = data.as_view_mut();
    let len = data.len();
    // SAFETY: the kernel touches only the first `len` elements.
    unsafe { stream.launch(increment, LaunchConfig::for_len(len), (data, len as u32)) }
}

/// The error of a call that must fail in this way, and say each of `words`.
#[track_caller]
pub fn refused<T: Debug>(result: Result<T, impl Into<Error>>, kind: ErrorKind, words: &[&str]) -> Error {
    let error = result.map_err(Into::into).expect_err("the call should have failed");
    assert_eq!(error.kind(), kind, "{error}");
    assert!(words.iter().all(|word| error.message().contains(word)), "{error} should say {words:?}");
    error
}

/// 0, 1, 2 and so on.
pub fn ramp(len: usize) -> Vec<u32> {
    (0..len as u32).collect()
}
