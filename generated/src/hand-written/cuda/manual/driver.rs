//! CUDA's side of the ownership core.

use std::ffi::{c_int, c_uint};

use gpubind_support::{Advice, Driver, Pager, RawDevice, Result};

use super::sys::{self, CUmemLocationType};
use super::{Device, reviewed};

pub(crate) type RawStream = sys::CUstream;

pub(crate) struct Vendor;

pub(crate) static DRIVER: Vendor = Vendor;

impl Device {
    /// The device's primary context, which lasts as long as this device or anything made from it.
    #[inline]
    pub fn as_raw_context(&self) -> sys::CUcontext {
        self.0.context() as sys::CUcontext
    }
}

/// A device, or the host for `None`, in both of CUDA's ways to name it.
#[inline]
pub(crate) fn place(device: Option<RawDevice>) -> Result<((c_int, sys::CUmemLocation), ())> {
    // Without `CU_MEM_LOCATION_TYPE_HOST` on 12.1: the calls take the number there.
    let mut location = sys::CUmemLocation { type_: CUmemLocationType::CU_MEM_LOCATION_TYPE_HOST, ..Default::default() };
    let Some(device) = device else { return Ok(((sys::CU_DEVICE_CPU, location), ())) };
    location.type_ = CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE;
    location.anon0.id = device.id;
    Ok(((device.id, location), ()))
}

/// A thread that had no context keeps the device's. Another context stays on the driver's stack, and is not set again by
/// its handle, since its owner may have destroyed it.
#[inline]
#[cold]
#[track_caller]
unsafe fn displace(current: usize, device: &RawDevice) -> Result<Option<i32>> {
    // SAFETY: the caller keeps the device open.
    unsafe {
        match current == 0 {
            true => reviewed::raw_set_current(device.context).map(|()| None),
            false => reviewed::raw_push(device.context).map(|()| Some(0)),
        }
    }
}

#[expect(unsafe_op_in_unsafe_fn, reason = "each unsafe method hands its own contract to the C function")]
// SAFETY: each method makes the CUDA calls that do what the trait asks, and `cuMemAlloc` aligns to 256 bytes.
unsafe impl Driver for Vendor {
    fn name(&self) -> &'static str {
        "cuda"
    }

    fn setup(&self) -> &'static gpubind_support::Setup {
        &super::setup::SETUP
    }

    fn start(&self) -> Result<()> {
        // SAFETY: starting the driver again is harmless.
        unsafe { reviewed::raw_init() }
    }

    unsafe fn open(&self, device: RawDevice) -> Result<RawDevice> {
        Ok(RawDevice { context: reviewed::raw_retain(device.id as usize)?, inline_upload_bytes: 256, ..device })
    }

    unsafe fn close(&self, device: RawDevice) -> Result<()> {
        reviewed::raw_release(device.id as usize)
    }

    unsafe fn make_current(&self, device: RawDevice) -> Result<()> {
        reviewed::raw_set_current(device.context)
    }

    unsafe fn enter(&self, device: &RawDevice) -> Result<Option<i32>> {
        let current = reviewed::raw_current()?;
        if current == device.context { Ok(None) } else { displace(current, device) }
    }

    unsafe fn leave(&self, _: i32) -> Result<()> {
        reviewed::raw_pop()
    }

    unsafe fn enable_peer(&self, peer: RawDevice) -> Result<()> {
        match reviewed::raw_enable_peer(peer.context) {
            Err(error) if error.name() == Some("CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED") => Ok(()),
            outcome => outcome,
        }
    }

    fn pager(&self) -> Option<&'static dyn Pager> {
        // Only there can pages be brought to another process.
        cfg!(target_os = "linux").then_some(&DRIVER)
    }

    unsafe fn register(&self, host: usize, bytes: usize) -> Result<()> {
        let flags = sys::CU_MEMHOSTREGISTER_PORTABLE | sys::CU_MEMHOSTREGISTER_DEVICEMAP;
        reviewed::raw_register(host, bytes, flags as c_uint)
    }

    unsafe fn prefetch(&self, stream: usize, address: usize, bytes: usize, to: Option<RawDevice>) -> Result<()> {
        reviewed::raw_prefetch(to, stream, address, bytes)
    }

    unsafe fn advise(&self, address: usize, bytes: usize, advice: Advice, place: Option<RawDevice>) -> Result<()> {
        reviewed::raw_advise(place, address, advice, bytes)
    }

    fn names_one_stream(&self, stream: usize) -> bool {
        stream as RawStream != sys::CU_STREAM_PER_THREAD
    }
}
