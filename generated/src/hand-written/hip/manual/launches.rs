//! HIP's launch options, and its own way to launch.

use gpubind_support::{Error, ErrorKind, KernelArgs, LaunchConfig, Result};

use super::{Event, Function, LaunchOptions, Stream, sys};

/// Lends `work` the address of the driver's struct for a launch.
pub(crate) fn with_raw_config(
    config: LaunchConfig,
    options: &LaunchOptions,
    stream: usize,
    work: impl FnOnce(usize) -> Result<()>,
) -> Result<()> {
    if *options != (LaunchOptions { cooperative: options.cooperative, ..LaunchOptions::new() }) {
        return Err(Error::new(ErrorKind::Unsupported, "on HIP, gpubind has no launch option but `cooperative`"));
    }
    let mut attribute = sys::hipLaunchAttribute::default();
    (attribute.id, attribute.anon0.value.cooperative) = (sys::hipLaunchAttributeID::hipLaunchAttributeCooperative, 1);
    let LaunchConfig { grid, block, shared_memory, .. } = config;
    let raw = sys::HIP_LAUNCH_CONFIG {
        gridDimX: grid.x,
        gridDimY: grid.y,
        gridDimZ: grid.z,
        blockDimX: block.x,
        blockDimY: block.y,
        blockDimZ: block.z,
        sharedMemBytes: shared_memory,
        hStream: stream as _,
        attrs: &raw mut attribute,
        // HIP refuses a list that asks for nothing.
        numAttrs: (options.cooperative == Some(true)).into(),
    };
    work(&raw const raw as usize)
}

impl Stream {
    /// Like [`launch`](Self::launch), but the grid of `config` counts **threads**, and need not be a whole number of
    /// blocks if the kernel was compiled to allow that.
    ///
    /// `timing` is a start and a stop event that take the kernel's own times, more exactly than recording them around
    /// it would. A launch of no threads leaves them as they were.
    ///
    /// # Safety
    ///
    /// As for [`launch`](Self::launch).
    #[track_caller]
    pub unsafe fn launch_threads(
        &self,
        function: &Function,
        config: LaunchConfig,
        timing: Option<(&Event, &Event)>,
        args: impl KernelArgs,
    ) -> Result<()> {
        let (start, stop) = timing.unzip();
        for event in start.into_iter().chain(stop) {
            event.0.check_single("a launch")?;
            event.0.attach(&self.0)?;
        }
        // SAFETY: the caller vouches for the kernel, and the events are attached.
        unsafe { self.launch_between(function, config, args, start, stop) }
    }
}
