//! HIP's side of the ownership core.

use std::ffi::{CStr, c_uint, c_void};

use gpubind_support::{
    Advice, Driver, Error, ErrorKind, EventFlags, Flaws, LaunchConfig, PinnedFlags, RawDevice, Result, run_callback,
    translate_flags,
};

use super::graph_editor::{capture_copy, is_captured};
use super::sys::{self, hipError_t, hipMemoryAdvise};
use super::{DeviceAttribute, reviewed};

pub(crate) use super::reviewed::raw_current as current_device;

pub(crate) type RawStream = sys::hipStream_t;
pub(crate) type RawEvent = sys::hipEvent_t;
pub(crate) type RawModule = sys::hipModule_t;
pub(crate) type RawGraphExec = sys::hipGraphExec_t;

pub(crate) struct Hip;

// What shared and generated code calls it.
pub(crate) use Hip as Vendor;

pub(crate) static DRIVER: Hip = Hip;

#[inline]
pub(crate) fn names_one_stream(stream: RawStream) -> bool {
    stream != sys::hipStreamPerThread
}

/// HIP lists the descriptor of each kernel among the variables, and aborts the process when asked for one.
#[inline]
pub(crate) fn refuse_descriptor(name: &CStr) -> Result<()> {
    if name.to_bytes().ends_with(b".kd") {
        return Err(Error::new(ErrorKind::NotFound, format!("{name:?} names a kernel's descriptor, not a variable")));
    }
    Ok(())
}

#[inline]
fn is(error: &Error, status: hipError_t) -> bool {
    error.code() == Some(status.0.into())
}

#[inline]
fn flaws() -> Flaws {
    let table = [
        (&super::EVENT_WAITS_HOLD_A_LOCK, Flaws::EVENT_WAITS_HOLD_A_LOCK),
        (&super::SHARED_EVENTS_ORDER_NOTHING, Flaws::SHARED_EVENTS_ORDER_NOTHING),
        (&super::RECORDS_STAY_IN_THE_PROCESS, Flaws::RECORDS_STAY_IN_THE_PROCESS),
        (&super::CALLBACKS_MISS_FAULTS, Flaws::CALLBACKS_MISS_FAULTS),
        (&super::RANGES_END_AT_MAPPINGS, Flaws::RANGES_END_AT_MAPPINGS),
        (&super::REGIONS_END_AT_MAPPINGS, Flaws::REGIONS_END_AT_MAPPINGS),
        (&super::EXIT_NEEDS_THE_MAIN_THREAD, Flaws::EXIT_NEEDS_THE_MAIN_THREAD),
        (&super::LOOK_UPS_RACE, Flaws::LOOK_UPS_RACE),
        (&super::HOST_FILLS_ONE_ROW, Flaws::HOST_FILLS_ONE_ROW),
        (&super::REFUSED_LAUNCHES_LOOK_LIKE_FAULTS, Flaws::REFUSED_LAUNCHES_LOOK_LIKE_FAULTS),
    ];
    table.into_iter().filter(|(quirk, _)| quirk.applies()).map(|(_, flaw)| flaw).collect()
}

#[inline]
unsafe extern "C" fn on_callback(_: RawStream, status: hipError_t, token: *mut c_void) {
    run_callback(token.addr(), status.0.into());
}

#[expect(unsafe_op_in_unsafe_fn, reason = "each unsafe method hands its own contract to the C function")]
// SAFETY: each method makes the HIP calls that do what the trait asks. Memory comes from `hipMalloc`, which aligns to
// 256 bytes, and never from `hipMallocAsync`, which has corrupted it in several releases.
unsafe impl Driver for Hip {
    fn name(&self) -> &'static str {
        "hip"
    }

    fn setup(&self) -> &'static gpubind_support::Setup {
        &super::setup::SETUP
    }

    fn device_count(&self) -> Result<usize> {
        // SAFETY: it only counts. It also starts HIP, and unlike `hipInit` reports the lack of a device in one way.
        Ok(usize::try_from(unsafe { reviewed::raw_device_count()? }).unwrap_or(0))
    }

    fn open(&self, ordinal: i32) -> Result<RawDevice> {
        // SAFETY: the calls only ask about a device of the driver's.
        let (id, concurrent) = unsafe {
            let id = reviewed::raw_device(ordinal)?;
            (id, reviewed::raw_attribute(id, DeviceAttribute::ConcurrentManagedAccess)?)
        };
        Ok(RawDevice {
            id: id as i32,
            context: 0,
            concurrent_managed: concurrent != 0,
            events_need_streams: true,
            pools_reuse_early: true,
            inline_upload_bytes: 0,
            flaws: flaws(),
        })
    }

    unsafe fn close(&self, _: RawDevice) -> Result<()> {
        Ok(())
    }

    unsafe fn make_current(&self, device: RawDevice) -> Result<()> {
        self.enter(&device).map(drop)
    }

    // Device 0 is current until a thread selects another, and HIP does not say whether it has. So that is put back too.
    unsafe fn enter(&self, device: &RawDevice) -> Result<Option<i32>> {
        let current = reviewed::raw_current()?;
        if current == device.id { Ok(None) } else { reviewed::raw_set_current(device.id).map(|()| Some(current)) }
    }

    unsafe fn leave(&self, device: i32) -> Result<()> {
        reviewed::raw_set_current(device)
    }

    unsafe fn enable_peer(&self, peer: RawDevice) -> Result<()> {
        match reviewed::raw_enable_peer(peer.id) {
            Err(error) if is(&error, hipError_t::hipErrorPeerAccessAlreadyEnabled) => Ok(()),
            outcome => outcome,
        }
    }

    fn alloc_pinned(&self, bytes: usize, flags: PinnedFlags) -> Result<usize> {
        let meanings = [
            (PinnedFlags::PORTABLE, sys::hipHostMallocPortable as c_uint),
            (PinnedFlags::MAPPED, sys::hipHostMallocMapped as c_uint),
            (PinnedFlags::WRITE_COMBINED, sys::hipHostMallocWriteCombined as c_uint),
        ];
        // SAFETY: it only allocates.
        unsafe { reviewed::raw_alloc_pinned(bytes, translate_flags(flags, &meanings)) }
    }

    unsafe fn register(&self, host: usize, bytes: usize) -> Result<()> {
        reviewed::raw_register(host, bytes, (sys::hipHostRegisterPortable | sys::hipHostRegisterMapped) as c_uint)
    }

    unsafe fn copy(&self, stream: usize, from: usize, to: usize, bytes: usize) -> Result<()> {
        if is_captured(stream)? && super::CAPTURED_COPIES_LEAK.applies() {
            return capture_copy(stream, from, to, bytes);
        }
        reviewed::raw_copy(stream, from, to, bytes)
    }

    unsafe fn copy_peer(
        &self,
        stream: usize,
        from: (RawDevice, usize),
        to: (RawDevice, usize),
        bytes: usize,
    ) -> Result<()> {
        reviewed::raw_copy_peer(stream, from.0.id, from.1, to.0.id, to.1, bytes)
    }

    unsafe fn prefetch(&self, stream: usize, address: usize, bytes: usize, to: Option<RawDevice>) -> Result<()> {
        reviewed::raw_prefetch(stream, address, bytes, to.map_or(sys::hipCpuDeviceId, |to| to.id))
    }

    unsafe fn advise(&self, address: usize, bytes: usize, advice: Advice, device: RawDevice) -> Result<()> {
        let place = if advice == Advice::PreferHost { sys::hipCpuDeviceId } else { device.id };
        let advice = match advice {
            Advice::ReadMostly => hipMemoryAdvise::hipMemAdviseSetReadMostly,
            Advice::NotReadMostly => hipMemoryAdvise::hipMemAdviseUnsetReadMostly,
            Advice::PreferDevice | Advice::PreferHost => hipMemoryAdvise::hipMemAdviseSetPreferredLocation,
            Advice::NoPreference => hipMemoryAdvise::hipMemAdviseUnsetPreferredLocation,
            Advice::AccessedByDevice => hipMemoryAdvise::hipMemAdviseSetAccessedBy,
            Advice::NotAccessedByDevice => hipMemoryAdvise::hipMemAdviseUnsetAccessedBy,
            _ => return Err(Error::new(ErrorKind::Unsupported, format!("HIP takes no advice {advice:?}"))),
        };
        reviewed::raw_advise(address, bytes, advice.0 as u32, place)
    }

    unsafe fn stream_callback(&self, stream: usize, token: usize) -> Result<()> {
        reviewed::raw_add_callback(stream, Some(on_callback), token)
    }

    fn event_create(&self, flags: EventFlags) -> Result<usize> {
        let meanings = [
            (EventFlags::BLOCKING_SYNC, sys::hipEventBlockingSync as c_uint),
            (EventFlags::DISABLE_TIMING, sys::hipEventDisableTiming as c_uint),
            (EventFlags::INTERPROCESS, sys::hipEventInterprocess as c_uint),
        ];
        // SAFETY: it only creates an event.
        unsafe { reviewed::raw_create_event(translate_flags(flags, &meanings)) }
    }

    unsafe fn module_global(&self, module: usize, name: &CStr) -> Result<(usize, usize)> {
        refuse_descriptor(name)?;
        reviewed::raw_global(module, name.as_ptr())
    }

    unsafe fn parameter_sizes(&self, function: usize) -> Result<Option<Vec<usize>>> {
        if !super::library().supports("hipKernelGetParamInfo") {
            return Ok(None);
        }
        let (mut sizes, had_no_error) = (Vec::new(), super::last_error().is_ok());
        loop {
            match reviewed::parameter_of(function, sizes.len()) {
                Ok((_, size)) => sizes.push(size),
                // Nothing counts the parameters, but asking past the last one fails like this.
                Err(error) if is(&error, hipError_t::hipErrorInvalidValue) => break,
                Err(error) => return Err(error),
            }
        }
        // HIP keeps that failure for the thread, where other code would take it for its own launch's.
        if had_no_error {
            drop(super::take_last_error());
        }
        Ok(Some(sizes))
    }

    unsafe fn check_block(&self, function: usize, config: &LaunchConfig) -> Result<()> {
        super::launches::check_grid(config)?;
        let (most, block) = (reviewed::raw_block_limit(function)?, config.block);
        let threads = i128::from(block.x) * i128::from(block.y) * i128::from(block.z);
        if threads > most.into() {
            let message = format!("a block of {threads} threads is more than the {most} that the kernel allows");
            return Err(Error::new(ErrorKind::Launch, message));
        }
        Ok(())
    }

    unsafe fn launch(
        &self,
        stream: usize,
        function: usize,
        config: &LaunchConfig,
        values: &mut [*mut c_void],
    ) -> Result<()> {
        super::launches::check_grid(config)?;
        let (g, b, shared) = (config.grid, config.block, config.shared_memory);
        reviewed::raw_launch(stream, function, values.as_mut_ptr(), g.x, g.y, g.z, b.x, b.y, b.z, shared)
    }
}
