//! Room for tests of sizes past 32 bits, which take most of a device.

use std::fs::File;

use gpubind::portable::Device;

use crate::needs::Outcome;

/// The most device memory that one such test takes.
pub const MEMORY: usize = 36 << 30;
/// Why a device cannot run them.
pub const TOO_LITTLE: &str = "the device has less than 36 GiB";

/// Whether the device can hold one such test.
pub fn fits(device: &Device) -> Outcome<bool> {
    Ok(device.total_memory()? >= MEMORY)
}

/// Waits until tests in other processes leave room on a device that [`fits`], and keeps it while the result lives.
pub fn take_turn(device: &Device) -> Outcome<File> {
    let seat = std::process::id() as usize % (device.total_memory()? / MEMORY);
    // SAFETY: it only reads the user's number.
    let name = format!("gpubind-large-{}-{seat}", unsafe { libc::getuid() });
    let file = File::create(std::env::temp_dir().join(name))?;
    file.lock()?;
    Ok(file)
}
