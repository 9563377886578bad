//! The operations that the ownership core asks of a vendor.

use std::ffi::{CStr, c_void};

use crate::{Advice, ErrorKind, LaunchConfig, Pager, Result, Setup};

/// A device as its driver knows it.
#[derive(Clone, Copy, Debug, Default)]
pub struct RawDevice {
    /// The vendor's number for the device.
    pub id: i32,
    /// The retained primary context, or 0 for a vendor that needs none.
    pub context: usize,
    /// Whether the host may touch managed memory while the device is busy with other memory.
    pub concurrent_managed: bool,
    /// Whether the driver reaches from an event to the stream that it was recorded on, without checking that it lives.
    pub events_need_streams: bool,
    /// Whether a pool can give one stream a block whose free, on another stream, has not been reached.
    pub pools_reuse_early: bool,
    /// Up to this size, an upload from ordinary memory does not block, and is quicker than one from pinned memory.
    pub inline_upload_bytes: usize,
    /// What the core must go round on the loaded release.
    pub flaws: Flaws,
}

impl RawDevice {
    /// What names it as a peer: its context, or its number for a vendor that needs none.
    #[inline]
    pub fn place(&self) -> usize {
        if self.context == 0 { self.id as usize } else { self.context }
    }
}

/// Ways in which a driver's calls on streams and memory fall short of what [`Driver`] says.
#[derive(Clone, Copy, Debug, Default)]
pub struct Flaws(u16);

bitflags::bitflags! {
    impl Flaws: u16 {
        /// While a thread waits for an event, every other call on that event blocks. So it is with a stream.
        const EVENT_WAITS_HOLD_A_LOCK = 1;
        /// A stream cannot be trusted to wait for an `INTERPROCESS` event.
        const SHARED_EVENTS_ORDER_NOTHING = 2;
        /// A callback behind a device fault never runs. From then on [`Driver::enter`] fails.
        const CALLBACKS_MISS_FAULTS = 4;
        /// A copy or a fill of one range must stay within one mapping of virtual memory.
        const RANGES_END_AT_MAPPINGS = 8;
        /// A region or a texture must stay within the mapping that holds the address which the driver is given.
        const REGIONS_END_AT_MAPPINGS = 16;
        /// A fill of several rows of host memory writes only the first.
        const HOST_FILLS_ONE_ROW = 32;
        /// A launch that is turned down has the status of a device fault.
        const REFUSED_LAUNCHES_LOOK_LIKE_FAULTS = 64;
        /// To another process an event is always complete.
        const RECORDS_STAY_IN_THE_PROCESS = 128;
        /// Its exit handler crashes on any thread but the main one.
        const EXIT_NEEDS_THE_MAIN_THREAD = 256;
        /// Two threads must not look names up in one library at once.
        const LOOK_UPS_RACE = 512;
        /// Retaining mapped memory counts no reference, so its result must not be released.
        const RETAINING_ONLY_LENDS = 1024;
        /// Every export of a pool gives the same file descriptor, which stays the pool's.
        const POOLS_KEEP_THEIR_DESCRIPTOR = 2048;
        /// A discard forgets every page that a range touches, with the elements of other views on it.
        const DISCARDS_TAKE_WHOLE_PAGES = 4096;
    }
}

/// A value that a driver can write repeatedly in one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    /// One byte.
    U8(u8),
    /// Two bytes, at an even address.
    U16(u16),
    /// Four bytes, at a multiple of four.
    U32(u32),
}

impl Word {
    #[inline]
    pub(crate) fn size(self) -> usize {
        match self {
            Self::U8(_) => 1,
            Self::U16(_) => 2,
            Self::U32(_) => 4,
        }
    }
}

/// Gives a handle or an allocation back to its driver.
pub type Destructor = unsafe fn(&'static dyn Driver, usize) -> Result<()>;

/// One vendor's C calls, with handles and addresses as integers. It holds no ordering or lifetime logic.
///
/// Every method acts on the current device. The callers of the `unsafe` ones owe the same throughout: handles and
/// address ranges are live and this driver's, they stay so until queued work is done with them, that work races with
/// nothing, and what is released is never used again.
///
/// # Safety
///
/// Each method must do what it says, and must have created nothing when it fails. Memory is aligned to 256 bytes on the
/// device. Work queued on one stream runs in order. No two implementations may have the same [`name`](Self::name).
#[expect(clippy::missing_safety_doc, reason = "the trait states one contract for all its methods")]
pub unsafe trait Driver:
    super::DriverCalls + super::GraphDriver + super::SpatialDriver + Sync + 'static
{
    /// The name of the vendor's library.
    fn name(&self) -> &'static str;

    /// What its devices need of the machine.
    fn setup(&self) -> &'static Setup;

    /// Readies the driver for its first call.
    #[track_caller]
    fn start(&self) -> Result<()> {
        Ok(())
    }
    /// Completes a device of which only the number and `concurrent_managed` are known, and retains its primary context.
    #[track_caller]
    unsafe fn open(&self, device: RawDevice) -> Result<RawDevice>;
    /// Undoes [`open`](Self::open).
    #[track_caller]
    unsafe fn close(&self, _device: RawDevice) -> Result<()> {
        Ok(())
    }
    /// Makes the device current on this thread, and leaves it so.
    #[track_caller]
    unsafe fn make_current(&self, device: RawDevice) -> Result<()> {
        // SAFETY: the caller owes the same.
        unsafe { self.enter(&device) }.map(drop)
    }
    /// Makes the device current for one call. If that displaces another, it gives a token for [`leave`](Self::leave).
    #[track_caller]
    unsafe fn enter(&self, device: &RawDevice) -> Result<Option<i32>>;
    /// Puts back what this thread's latest [`enter`](Self::enter) displaced.
    unsafe fn leave(&self, token: i32) -> Result<()>;
    /// Lets the device reach `peer`'s memory. That it already can is not an error.
    #[track_caller]
    unsafe fn enable_peer(&self, peer: RawDevice) -> Result<()>;

    /// Its virtual memory, if buffers can be made of that.
    fn pager(&self) -> Option<&'static dyn Pager> {
        None
    }
    /// Page-locks and maps host memory, for every device.
    #[track_caller]
    unsafe fn register(&self, host: usize, bytes: usize) -> Result<()>;

    /// Queues a copy as [`copy_bytes`](super::DriverCalls::copy_bytes) should.
    #[track_caller]
    unsafe fn copy(&self, stream: usize, from: usize, to: usize, bytes: usize) -> Result<()> {
        // SAFETY: the caller owes the same.
        unsafe { self.copy_bytes(stream, from, to, bytes) }
    }
    /// Queues `count` writes of `word`, one after another.
    #[track_caller]
    unsafe fn fill(&self, stream: usize, address: usize, word: Word, count: usize) -> Result<()> {
        // SAFETY: the caller owes the same.
        unsafe {
            match word {
                Word::U8(word) => self.fill_u8(stream, address, word, count),
                Word::U16(word) => self.fill_u16(stream, address, word, count),
                Word::U32(word) => self.fill_u32(stream, address, word, count),
            }
        }
    }
    /// Queues the migration of managed memory to a device, or to the host for `None`.
    #[track_caller]
    unsafe fn prefetch(&self, stream: usize, address: usize, bytes: usize, to: Option<RawDevice>) -> Result<()>;
    /// Says how a device will use managed memory, or the host for `None`.
    #[track_caller]
    unsafe fn advise(&self, address: usize, bytes: usize, advice: Advice, place: Option<RawDevice>) -> Result<()>;

    /// Whether a handle is the same stream on every thread.
    fn names_one_stream(&self, stream: usize) -> bool;
    /// Whether the work before an event has finished.
    #[track_caller]
    unsafe fn event_is_complete(&self, event: usize) -> Result<bool> {
        // SAFETY: the caller owes the same.
        match unsafe { self.event_query(event) } {
            Err(error) if error.kind() == ErrorKind::NotReady => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    /// Refuses the name of a variable that the driver must not be asked for.
    #[track_caller]
    fn check_variable(&self, _name: &CStr) -> Result<()> {
        Ok(())
    }
    /// The size of each parameter of a kernel, or `None` if the driver cannot tell.
    #[track_caller]
    unsafe fn parameter_sizes(&self, function: usize) -> Result<Option<Vec<usize>>> {
        // SAFETY: the caller owes the same.
        unsafe { ask_parameter_sizes(self, function) }
    }
    /// Refuses a grid that the driver would cut short.
    #[inline(always)]
    #[track_caller]
    fn check_grid(&self, _config: &LaunchConfig) -> Result<()> {
        Ok(())
    }
    /// Refuses, as a `Launch` error, a block that is too large for a kernel, if the driver itself would not say so.
    #[track_caller]
    unsafe fn check_block(&self, _function: usize, _config: &LaunchConfig) -> Result<()> {
        Ok(())
    }
    /// Queues a kernel. `values` points at each argument, and is read before the call returns.
    #[track_caller]
    unsafe fn launch(
        &self,
        stream: usize,
        function: usize,
        config: &LaunchConfig,
        values: &mut [*mut c_void],
    ) -> Result<()> {
        self.check_grid(config)?;
        let (g, b, shared) = (config.grid, config.block, config.shared_memory);
        // SAFETY: the caller owes the same.
        unsafe { self.launch_kernel(stream, function, values.as_mut_ptr(), g.x, g.y, g.z, b.x, b.y, b.z, shared) }
    }
}

/// [`Driver::parameter_sizes`], by asking for each parameter. Nothing counts them, so the last question fails.
///
/// # Safety
///
/// `function` is a live kernel of the current device.
#[track_caller]
pub unsafe fn ask_parameter_sizes(driver: &(impl Driver + ?Sized), function: usize) -> Result<Option<Vec<usize>>> {
    let mut sizes = Vec::new();
    loop {
        // SAFETY: the caller vouches for the kernel.
        match unsafe { driver.parameter(function, sizes.len()) } {
            Ok((_, size)) => sizes.push(size),
            Err(error) if error.kind() == ErrorKind::InvalidValue => return Ok(Some(sizes)),
            Err(error) if error.kind() == ErrorKind::Unsupported => return Ok(None),
            Err(error) => return Err(error),
        }
    }
}
