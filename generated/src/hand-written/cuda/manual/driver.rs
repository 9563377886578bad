//! CUDA's side of the ownership core.

use std::ffi::{CStr, c_int, c_uint, c_void};

use gpubind_support::{
    Advice, Driver, Error, ErrorKind, EventFlags, Flaws, LaunchConfig, Pager, PinnedFlags, RawDevice, Result,
    run_callback, translate_flags,
};

use super::sys::{self, CUmem_advise, CUmemLocationType, CUresult};
use super::{Device, DeviceAttribute, reviewed};

pub(crate) type RawStream = sys::CUstream;
pub(crate) type RawEvent = sys::CUevent;
pub(crate) type RawModule = sys::CUmodule;
pub(crate) type RawGraphExec = sys::CUgraphExec;

pub(crate) struct Cuda;

// What shared and generated code calls it.
pub(crate) use Cuda as Vendor;

pub(crate) static DRIVER: Cuda = Cuda;

impl Device {
    /// The device's primary context, which lasts as long as this device or anything made from it.
    #[inline]
    pub fn as_raw_context(&self) -> sys::CUcontext {
        self.0.context() as sys::CUcontext
    }
}

#[inline]
pub(crate) fn names_one_stream(stream: RawStream) -> bool {
    stream != sys::CU_STREAM_PER_THREAD
}

/// CUDA lists nothing but variables as such.
#[inline]
pub(crate) fn refuse_descriptor(_: &CStr) -> Result<()> {
    Ok(())
}

#[inline]
fn is(error: &Error, status: CUresult) -> bool {
    error.code() == Some(status.0.into())
}

/// Whether the driver lacks the function, as opposed to having refused the call.
#[inline]
pub(crate) fn is_missing(error: &Error) -> bool {
    error.kind() == ErrorKind::Unsupported && error.code().is_none()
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

#[inline]
unsafe extern "C" fn on_callback(_: RawStream, status: CUresult, token: *mut c_void) {
    run_callback(token.addr(), status.0.into());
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
unsafe impl Driver for Cuda {
    fn name(&self) -> &'static str {
        "cuda"
    }

    fn setup(&self) -> &'static gpubind_support::Setup {
        &super::setup::SETUP
    }

    fn device_count(&self) -> Result<usize> {
        // SAFETY: starting the driver again is harmless.
        let count = unsafe { reviewed::raw_init().and_then(|()| reviewed::raw_device_count())? };
        Ok(usize::try_from(count).unwrap_or(0))
    }

    fn open(&self, ordinal: i32) -> Result<RawDevice> {
        // SAFETY: the device is the driver's. The only call that needs undoing comes last.
        let (id, concurrent, context) = unsafe {
            let id = reviewed::raw_device(ordinal)?;
            (id, reviewed::raw_attribute(id, DeviceAttribute::ConcurrentManagedAccess)?, reviewed::raw_retain(id)?)
        };
        Ok(RawDevice {
            id: id as c_int,
            context,
            concurrent_managed: concurrent != 0,
            events_need_streams: false,
            pools_reuse_early: false,
            inline_upload_bytes: 256,
            flaws: Flaws::empty(),
        })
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
            Err(error) if is(&error, CUresult::CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED) => Ok(()),
            outcome => outcome,
        }
    }

    fn pager(&self) -> Option<&'static dyn Pager> {
        // Only there can pages be brought to another process.
        cfg!(target_os = "linux").then_some(&DRIVER)
    }

    fn alloc_pinned(&self, bytes: usize, flags: PinnedFlags) -> Result<usize> {
        let meanings = [
            (PinnedFlags::PORTABLE, sys::CU_MEMHOSTALLOC_PORTABLE as c_uint),
            (PinnedFlags::MAPPED, sys::CU_MEMHOSTALLOC_DEVICEMAP as c_uint),
            (PinnedFlags::WRITE_COMBINED, sys::CU_MEMHOSTALLOC_WRITECOMBINED as c_uint),
        ];
        // SAFETY: it only allocates.
        unsafe { reviewed::raw_alloc_pinned(bytes, translate_flags(flags, &meanings)) }
    }

    unsafe fn register(&self, host: usize, bytes: usize) -> Result<()> {
        let flags = sys::CU_MEMHOSTREGISTER_PORTABLE | sys::CU_MEMHOSTREGISTER_DEVICEMAP;
        reviewed::raw_register(host, bytes, flags as c_uint)
    }

    unsafe fn copy(&self, stream: usize, from: usize, to: usize, bytes: usize) -> Result<()> {
        reviewed::raw_copy(stream, from, to, bytes)
    }

    unsafe fn copy_peer(
        &self,
        stream: usize,
        from: (RawDevice, usize),
        to: (RawDevice, usize),
        bytes: usize,
    ) -> Result<()> {
        reviewed::raw_copy_peer(stream, from.0.context, from.1, to.0.context, to.1, bytes)
    }

    unsafe fn prefetch(&self, stream: usize, address: usize, bytes: usize, to: Option<RawDevice>) -> Result<()> {
        reviewed::prefetch_to(to, stream, address, bytes)
    }

    unsafe fn advise(&self, address: usize, bytes: usize, advice: Advice, device: RawDevice) -> Result<()> {
        let place = (advice != Advice::PreferHost).then_some(device);
        let advice = match advice {
            Advice::ReadMostly => CUmem_advise::CU_MEM_ADVISE_SET_READ_MOSTLY,
            Advice::NotReadMostly => CUmem_advise::CU_MEM_ADVISE_UNSET_READ_MOSTLY,
            Advice::PreferDevice | Advice::PreferHost => CUmem_advise::CU_MEM_ADVISE_SET_PREFERRED_LOCATION,
            Advice::NoPreference => CUmem_advise::CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION,
            Advice::AccessedByDevice => CUmem_advise::CU_MEM_ADVISE_SET_ACCESSED_BY,
            Advice::NotAccessedByDevice => CUmem_advise::CU_MEM_ADVISE_UNSET_ACCESSED_BY,
            _ => return Err(Error::new(ErrorKind::Unsupported, format!("CUDA takes no advice {advice:?}"))),
        };
        reviewed::advise_for(place, address, advice.0, bytes)
    }

    unsafe fn stream_callback(&self, stream: usize, token: usize) -> Result<()> {
        reviewed::raw_add_callback(stream, Some(on_callback), token)
    }

    fn event_create(&self, flags: EventFlags) -> Result<usize> {
        let meanings = [
            (EventFlags::BLOCKING_SYNC, sys::CUevent_flags::CU_EVENT_BLOCKING_SYNC.0),
            (EventFlags::DISABLE_TIMING, sys::CUevent_flags::CU_EVENT_DISABLE_TIMING.0),
            (EventFlags::INTERPROCESS, sys::CUevent_flags::CU_EVENT_INTERPROCESS.0),
        ];
        // SAFETY: it only creates an event.
        unsafe { reviewed::raw_create_event(translate_flags(flags, &meanings)) }
    }

    unsafe fn module_global(&self, module: usize, name: &CStr) -> Result<(usize, usize)> {
        reviewed::raw_global(module, name.as_ptr())
    }

    unsafe fn parameter_sizes(&self, function: usize) -> Result<Option<Vec<usize>>> {
        let mut sizes = Vec::new();
        loop {
            match reviewed::parameter_of(function, sizes.len()) {
                Ok((_, size)) => sizes.push(size),
                // Nothing counts the parameters, but asking past the last one fails like this.
                Err(error) if is(&error, CUresult::CUDA_ERROR_INVALID_VALUE) => return Ok(Some(sizes)),
                Err(error) if error.kind() == ErrorKind::Unsupported => return Ok(None),
                Err(error) => return Err(error),
            }
        }
    }

    unsafe fn launch(
        &self,
        stream: usize,
        function: usize,
        config: &LaunchConfig,
        values: &mut [*mut c_void],
    ) -> Result<()> {
        let (g, b, shared) = (config.grid, config.block, config.shared_memory);
        reviewed::raw_launch(stream, function, values.as_mut_ptr(), g.x, g.y, g.z, b.x, b.y, b.z, shared)
    }
}
