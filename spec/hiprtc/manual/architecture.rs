//! Which architectures hiprtc knows. It crashes on any other, and has no function that lists them.
//!
//! It compiles through AMD's code object manager, comgr, which it loads with its first program or linker. So that
//! library is asked, and a newer one brings its newer GPUs.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::transmute;
use std::ptr::NonNull;

use gpubind_support::loader::{UnderWay, resident_symbol};
use gpubind_support::{Error, ErrorKind, Result, convert};

use super::Program;
use crate::hip::{self, Device};

/// What comgr writes before an architecture.
const TRIPLE: &str = "amdgcn-amd-amdhsa--";

/// The last major version in comgr's file name that is looked for. ROCm 7 has 3.
const LAST_MAJOR: u32 = 9;

/// The architectures that the compiler knows, such as `gfx90a`, without their optional features.
#[inline]
#[track_caller]
pub fn supported_architectures() -> Result<Vec<String>> {
    drop(Program::new("", "empty", &[])?);
    let _call = UnderWay::new()?;
    match Comgr::find() {
        Some(comgr) => Ok(comgr.names()),
        None => Err(Error::new(ErrorKind::Unsupported, "this hiprtc does not tell which architectures it knows")),
    }
}

/// Refuses an architecture that would crash the compiler. A program or a linker must have been made.
#[inline]
#[track_caller]
pub(crate) fn check(architecture: &str) -> Result<()> {
    let _call = UnderWay::new()?;
    let Some(comgr) = Comgr::find() else { return check_against_devices(architecture) };
    if comgr.knows(&convert::c_string("architecture", &format!("{TRIPLE}{architecture}"))?) {
        return Ok(());
    }
    let known = comgr.names().join(", ");
    let message =
        format!("hiprtc does not know the architecture {architecture:?}, or a feature of it; it knows {known}");
    Err(Error::new(ErrorKind::InvalidValue, message))
}

/// With no comgr to ask, only the runtime's own word for a device is trusted.
#[inline]
#[track_caller]
fn check_against_devices(architecture: &str) -> Result<()> {
    let devices = match Device::all() {
        Err(error) if error.kind() == ErrorKind::NoDevice => Vec::new(),
        devices => devices?,
    };
    for device in devices {
        let properties = device.properties()?;
        if properties.architecture() == architecture
            || properties.architecture().split(':').next() == Some(architecture)
        {
            return Ok(());
        }
    }
    let message = format!("no device has the architecture {architecture:?}, and this hiprtc does not list others");
    Err(Error::new(ErrorKind::InvalidValue, message))
}

#[inline]
#[track_caller]
pub(crate) fn of_current_device() -> Result<String> {
    // SAFETY: it only asks.
    let ordinal = unsafe { hip::driver::current_device() }.map_err(|error| {
        let message = format!("no `--offload-arch=` is given, and there is no current device: {}", error.message());
        Error::new(ErrorKind::NoDevice, message)
    })?;
    Ok(Device::new(convert::number(ordinal)?)?.properties()?.architecture().to_owned())
}

/// The functions of comgr that describe architectures. Each gives 0 on success.
struct Comgr {
    count: unsafe extern "C" fn(*mut usize) -> c_int,
    name: unsafe extern "C" fn(usize, *mut *const c_char) -> c_int,
    metadata: unsafe extern "C" fn(*const c_char, *mut Metadata) -> c_int,
    destroy: unsafe extern "C" fn(Metadata) -> c_int,
}

#[repr(C)]
struct Metadata(u64);

impl Comgr {
    #[inline]
    fn find() -> Option<Self> {
        let majors = (2..=LAST_MAJOR).rev();
        if cfg!(windows) {
            let release = super::library().release().ok().flatten();
            let own = release.map(|release| format!("amd_comgr{:02}{:02}.dll", release.major, release.minor));
            let numbered = majors.map(|major| format!("amd_comgr_{major}.dll"));
            own.into_iter().chain(numbered).chain(["amd_comgr.dll".to_owned()]).find_map(|file| Self::in_file(&file))
        } else {
            majors.into_iter().find_map(|major| Self::in_file(&format!("libamd_comgr.so.{major}")))
        }
    }

    #[inline]
    #[expect(clippy::missing_transmute_annotations, reason = "the fields state the types")]
    fn in_file(file: &str) -> Option<Self> {
        let symbol = |name| resident_symbol(file, name).map(NonNull::<c_void>::as_ptr);
        // SAFETY: these symbols have had these signatures since comgr 1.8, and the library stays loaded.
        unsafe {
            Some(Self {
                count: transmute(symbol("amd_comgr_get_isa_count")?),
                name: transmute(symbol("amd_comgr_get_isa_name")?),
                metadata: transmute(symbol("amd_comgr_get_isa_metadata")?),
                destroy: transmute(symbol("amd_comgr_destroy_metadata")?),
            })
        }
    }

    /// comgr parses the name here as it does for a compilation, so features such as `:xnack+` are checked too.
    #[inline]
    fn knows(&self, name: &CStr) -> bool {
        let mut metadata = Metadata(0);
        // SAFETY: the name ends in a NUL, and a node is destroyed only if the call made one.
        unsafe { (self.metadata)(name.as_ptr(), &raw mut metadata) == 0 && (self.destroy)(metadata) == 0 }
    }

    #[inline]
    fn names(&self) -> Vec<String> {
        let mut count = 0;
        // SAFETY: the call writes one `size_t`, or leaves the count at 0.
        unsafe { (self.count)(&raw mut count) };
        let name = |index| {
            let mut name = std::ptr::null();
            // SAFETY: the index is below the count, and the call points `name` at static text or leaves it null.
            let name = unsafe {
                (self.name)(index, &raw mut name);
                convert::lent_text(name)
            };
            name.strip_prefix(TRIPLE).map(str::to_owned)
        };
        (0..count).filter_map(name).collect()
    }
}
