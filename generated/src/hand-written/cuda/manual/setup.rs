//! What keeps NVIDIA's devices from a process, and which of the toolkit's libraries the driver can run.

use gpubind_support::loader::Release;
use gpubind_support::{DriverCalls, Setup};

use super::DeviceAttribute::{ComputeCapabilityMajor, ComputeCapabilityMinor};
use super::driver::DRIVER;
use super::reviewed::raw_attribute;
use super::sys::CUresult;

pub(crate) static SETUP: Setup = Setup {
    files: &["/dev/nvidiactl", "/dev/nvidia#", "/dev/nvidia-uvm"],
    absent: "if this machine has an NVIDIA GPU, load the driver's kernel modules with `nvidia-modprobe -u -c 0`, or reboot",
    container: "if its host has an NVIDIA GPU, start it with `--gpus all` (`--nv` in Apptainer), or have its pod request one",
    container_library: "start it through NVIDIA's Container Toolkit, with `compute` in NVIDIA_DRIVER_CAPABILITIES",
    permission: "join the group that owns it, often `video`, and log in again; in a batch job, request a GPU",
    hiding: &["CUDA_VISIBLE_DEVICES"],
    statuses: &[
        (
            CUresult::CUDA_ERROR_SYSTEM_DRIVER_MISMATCH.0,
            "libcuda and the kernel module are of different drivers; reboot after an update, and keep no other libcuda \
             on the search path",
        ),
        (
            CUresult::CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE.0,
            "libcuda is newer than the kernel module, which this GPU does not allow; update the driver and reboot, or \
             remove the package `cuda-compat`",
        ),
        (
            CUresult::CUDA_ERROR_SYSTEM_NOT_READY.0,
            "on a machine with NVSwitches, start the service `nvidia-fabricmanager`",
        ),
    ],
};

/// For a library that has the number of its toolkit. With no driver, any will do.
#[inline]
pub(crate) fn fits(toolkit: Release) -> Result<(), String> {
    let (Ok(Some(driver)), major) = (super::library().release(), toolkit.major) else { return Ok(()) };
    if major > driver.major {
        return Err(format!(
            "needs a driver for CUDA {major}, and this one is too old, being for {driver}; update the driver, or install \
             the library of CUDA {}",
            driver.major
        ));
    }
    match oldest_device() {
        Some(capability) if major >= 13 && capability < 75 => {
            Err(format!("no longer supports sm_{capability}; install the library of CUDA 12"))
        }
        _ => Ok(()),
    }
}

/// `None` unless the driver has been started. That would break it for the children of a program that only compiles.
#[inline]
fn oldest_device() -> Option<i32> {
    (0..DRIVER.device_count().ok()? as i32).try_fold(i32::MAX, |oldest, ordinal| {
        // SAFETY: it only asks about a device of the driver's.
        let ask = |attribute| unsafe { raw_attribute(DRIVER.device_at(ordinal).ok()?, attribute) }.ok();
        Some(oldest.min(10 * ask(ComputeCapabilityMajor)? + ask(ComputeCapabilityMinor)?))
    })
}
