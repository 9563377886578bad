//! HIP's side of the ownership core.

use std::ffi::{CStr, c_uint};

use gpubind_support::{Advice, Driver, DriverCalls, Error, ErrorKind, Flaws, LaunchConfig, RawDevice, Result};

use super::graph_editor::{capture_copy, is_captured};
use super::{reviewed, sys};

pub(crate) use super::reviewed::raw_current as current_device;

pub(crate) type RawStream = sys::hipStream_t;

pub(crate) struct Vendor;

pub(crate) static DRIVER: Vendor = Vendor;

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
        (&super::RETAINING_ONLY_LENDS, Flaws::RETAINING_ONLY_LENDS),
        (&super::POOLS_KEEP_THEIR_DESCRIPTOR, Flaws::POOLS_KEEP_THEIR_DESCRIPTOR),
        (&super::DISCARDS_TAKE_WHOLE_PAGES, Flaws::DISCARDS_TAKE_WHOLE_PAGES),
    ];
    table.into_iter().filter(|(quirk, _)| quirk.applies()).map(|(_, flaw)| flaw).collect()
}

#[expect(unsafe_op_in_unsafe_fn, reason = "each unsafe method hands its own contract to the C function")]
// SAFETY: each method makes the HIP calls that do what the trait asks. Memory comes from `hipMalloc`, which aligns to
// 256 bytes, and never from `hipMallocAsync`, which has corrupted it in several releases.
unsafe impl Driver for Vendor {
    fn name(&self) -> &'static str {
        "hip"
    }

    fn setup(&self) -> &'static gpubind_support::Setup {
        &super::setup::SETUP
    }

    // Counting the devices starts HIP, and unlike `hipInit` reports the lack of one in one way.
    unsafe fn open(&self, device: RawDevice) -> Result<RawDevice> {
        Ok(RawDevice { events_need_streams: true, pools_reuse_early: true, flaws: flaws(), ..device })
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
            Err(error) if error.name() == Some("hipErrorPeerAccessAlreadyEnabled") => Ok(()),
            outcome => outcome,
        }
    }

    unsafe fn register(&self, host: usize, bytes: usize) -> Result<()> {
        reviewed::raw_register(host, bytes, (sys::hipHostRegisterPortable | sys::hipHostRegisterMapped) as c_uint)
    }

    unsafe fn copy(&self, stream: usize, from: usize, to: usize, bytes: usize) -> Result<()> {
        if is_captured(stream)? && super::CAPTURED_COPIES_LEAK.applies() {
            return capture_copy(stream, from, to, bytes);
        }
        self.copy_bytes(stream, from, to, bytes)
    }

    unsafe fn prefetch(&self, stream: usize, address: usize, bytes: usize, to: Option<RawDevice>) -> Result<()> {
        reviewed::raw_prefetch(stream, address, bytes, to.map_or(sys::hipCpuDeviceId, |to| to.id))
    }

    unsafe fn advise(&self, address: usize, bytes: usize, advice: Advice, place: Option<RawDevice>) -> Result<()> {
        reviewed::raw_advise(address, bytes, advice, place.map_or(sys::hipCpuDeviceId, |place| place.id))
    }

    fn names_one_stream(&self, stream: usize) -> bool {
        stream as RawStream != sys::hipStreamPerThread
    }

    /// HIP lists the descriptor of each kernel among the variables, and aborts the process when asked for one.
    fn check_variable(&self, name: &CStr) -> Result<()> {
        if name.to_bytes().ends_with(b".kd") {
            return Err(Error::new(
                ErrorKind::NotFound,
                format!("{name:?} names a kernel's descriptor, not a variable"),
            ));
        }
        Ok(())
    }

    unsafe fn parameter_sizes(&self, function: usize) -> Result<Option<Vec<usize>>> {
        if !super::library().supports("hipKernelGetParamInfo") {
            return Ok(None);
        }
        let (had_no_error, sizes) =
            (super::last_error().is_ok(), gpubind_support::ask_parameter_sizes(self, function)?);
        // HIP keeps the last question's failure for the thread, where other code would take it for its own launch's.
        if had_no_error {
            drop(super::take_last_error());
        }
        Ok(sizes)
    }

    /// HIP counts the threads along an axis in 32 bits, and from 7.0 to 7.2 runs only what is left of a larger count.
    #[inline]
    fn check_grid(&self, &LaunchConfig { grid, block, .. }: &LaunchConfig) -> Result<()> {
        // A count of blocks that did not fit has become the largest.
        let fits = |blocks: u32, size: u32| blocks < u32::MAX && blocks.checked_mul(size).is_some();
        if fits(grid.x, block.x) && fits(grid.y, block.y) && fits(grid.z, block.z) {
            return Ok(());
        }
        let message = "HIP launches fewer than 2^32 threads along an axis; let each thread take several elements";
        Err(Error::new(ErrorKind::InvalidValue, message))
    }

    unsafe fn check_block(&self, function: usize, config: &LaunchConfig) -> Result<()> {
        self.check_grid(config)?;
        let (most, block) = (reviewed::raw_block_limit(function)?, config.block);
        let threads = i128::from(block.x) * i128::from(block.y) * i128::from(block.z);
        if threads > most.into() {
            let message = format!("a block of {threads} threads is more than the {most} that the kernel allows");
            return Err(Error::new(ErrorKind::Launch, message));
        }
        Ok(())
    }
}
