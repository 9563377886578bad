//! Making devices, and the two that OCCA keeps for each thread.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use gpubind_support::loader::UnderWay;
use gpubind_support::{Error, ErrorKind, OneThread, Owned, Result, convert};

use super::errors::{self, invalid};
use super::order::Pending;
use super::properties::screened;
use super::working::{Context, Displaced};
use super::{Device, Json, loading, sys};

/// What the clones of a device share. It holds no [`Device`] or child of one, which would keep this very value alive.
#[derive(Debug, Default)]
pub(crate) struct Shared {
    pub(crate) pending: Pending,
    /// None while it is OCCA's first.
    pub(crate) current_stream: RefCell<Option<Owned<OneThread>>>,
    pub(crate) context: OnceCell<Option<Context>>,
    /// The bytes that gpubind has allocated for it, which OCCA does not count.
    pub(crate) host_bytes: Rc<Cell<usize>>,
    /// In a GPU's mode each kernel has a launcher on the thread's host device, which must outlive it.
    host: OnceCell<Owned<OneThread>>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct State(pub(crate) Rc<Shared>);

/// The device of a handle. It also keeps the device's current stream alive.
#[derive(Clone, Debug)]
pub(crate) struct Home(pub(crate) Device);

impl From<&Device> for Home {
    fn from(device: &Device) -> Self {
        Self(device.clone())
    }
}

struct ThreadDevices {
    host: Device,
    /// OCCA's own reference does not keep it alive.
    current: RefCell<Device>,
}

thread_local! {
    static DEVICES: Result<ThreadDevices> = ThreadDevices::new();
}

impl ThreadDevices {
    /// OCCA's variables for the thread are made in here, so they outlive this one.
    fn new() -> Result<Self> {
        loading::live_settings()?;
        // SAFETY: a thread makes this value once.
        let host = unsafe { Device::take_host() }?;
        // SAFETY: it only lends a handle.
        unsafe { sys::occaGetDevice() }?;
        Ok(Self { current: RefCell::new(host.clone()), host })
    }

    #[track_caller]
    fn with<R>(work: impl FnOnce(&Self) -> Result<R>) -> Result<R> {
        let result = DEVICES.try_with(|devices| work(devices.as_ref().map_err(Error::clone)?));
        convert::here(result.unwrap_or_else(|_| Err(loading::thread_is_ending())))
    }
}

impl Device {
    /// A device with these properties, such as `{"mode": "CUDA", "device_id": 0}`.
    ///
    /// A mode that is unknown, or that this OCCA was built without, is `Unsupported`. Compiler flags are refused here:
    /// [`CompileOptions`](super::CompileOptions) takes them.
    #[track_caller]
    pub fn new(properties: &Json) -> Result<Self> {
        let Some(mode) = properties.get("mode")? else { return Err(invalid("the properties name no `mode`")) };
        let mode = mode.to_text()?;
        loading::live_settings()?;
        let host = Self::host()?;
        screened(properties)?;
        let _displaced = UnderWay::new().map(|call| Displaced(Context::of_mode(&mode), call))?;
        // SAFETY: the properties have just been screened.
        let (device, _) = errors::collecting::<{ errors::STDERR }, _>(|| unsafe { Self::in_any_mode(properties) })?;
        let device = convert::here(device)?;
        if !device.mode()?.eq_ignore_ascii_case(&mode) {
            let message = format!("the mode {mode:?} is not available in this OCCA; `mode_info` lists those that are");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        device.1.0.host.get_or_init(|| host.0);
        // OCCA has left the new device's current.
        device.1.0.context.get_or_init(|| Context::of_mode(&mode));
        Ok(device)
    }

    /// Like [`Device::new`], from text such as `{mode: 'OpenMP'}`.
    #[track_caller]
    pub fn parse(properties: &str) -> Result<Self> {
        Self::new(&Json::parse(properties)?)
    }

    /// The `Serial` device that OCCA keeps for this thread. It is freed when the thread has ended and no handle is left.
    #[track_caller]
    pub fn host() -> Result<Self> {
        ThreadDevices::with(|devices| Ok(devices.host.clone()))
    }

    /// This thread's current device, which at first is [`Device::host`].
    ///
    /// One that C or C++ code made current may be freed at any time, and is an `InvalidState` error.
    #[track_caller]
    pub fn current() -> Result<Self> {
        ThreadDevices::with(|devices| {
            let current = devices.current.borrow().clone();
            // SAFETY: it only lends a handle.
            if address(unsafe { sys::occaGetDevice() }?) != address(current.as_raw()) {
                return Err(Error::new(ErrorKind::InvalidState, "the current device was set outside gpubind"));
            }
            Ok(current)
        })
    }

    /// Makes it this thread's current device, which keeps it alive.
    #[track_caller]
    pub fn make_current(&self) -> Result<()> {
        ThreadDevices::with(|devices| {
            // SAFETY: the device is kept for as long as it is current.
            unsafe { sys::occaSetDevice(self.as_raw()) }?;
            devices.current.replace(self.clone());
            Ok(())
        })
    }

    /// Makes a device as [`Device::parse`] does, and makes it current.
    #[track_caller]
    pub fn make_current_from(properties: &str) -> Result<Self> {
        let device = Self::parse(properties)?;
        device.make_current()?;
        Ok(device)
    }

    /// Refuses `what`, which is on `other`, unless that is this device.
    #[track_caller]
    pub(crate) fn owns(&self, what: &str, Home(other): &Home) -> Result<()> {
        if self == other { Ok(()) } else { Err(invalid(format!("{what} belongs to another device"))) }
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        address(self.as_raw()) == address(other.as_raw())
    }
}

impl Eq for Device {}

/// The object behind a handle.
pub(crate) fn address(handle: sys::occaType) -> usize {
    // SAFETY: OCCA writes this member of every handle.
    unsafe { handle.value.ptr }.addr()
}
