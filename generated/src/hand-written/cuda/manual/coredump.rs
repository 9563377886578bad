//! The settings for the core dump that a fault in a kernel can write.

use std::ffi::c_void;
use std::path::PathBuf;

use gpubind_support::{Error, ErrorKind, Result, convert};

use super::reviewed::{self, COREDUMP_FLAGS};
use super::{CoredumpFlags, CoredumpSetting as Setting, Device};

/// The longest name, with its NUL.
const NAME_BYTES: usize = 1024;

/// One of the four C functions. Each takes a setting, its bytes, and their number.
type Access = unsafe fn(Setting, *mut c_void, *mut usize) -> Result<()>;

/// What happens when a kernel faults. Read the settings, change some, and set them.
///
/// The variables `CUDA_COREDUMP_*` and `CUDA_ENABLE_COREDUMP_ON_EXCEPTION` take precedence.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Coredump {
    /// Whether a dump is written. The process then aborts, unless the flags say otherwise.
    pub enabled: bool,
    /// Where it goes, in at most 1023 bytes.
    pub file: PathBuf,
    /// What it holds. Before CUDA 12.5 there are no flags.
    pub flags: CoredumpFlags,
}

impl Coredump {
    /// The settings that new contexts start with.
    #[inline]
    #[track_caller]
    pub fn global() -> Result<Self> {
        Device::count()?;
        Self::read(reviewed::raw_global_coredump)
    }

    /// Makes these the [`global`](Self::global) settings.
    #[inline]
    #[track_caller]
    pub fn set_global(&self) -> Result<()> {
        self.write(&Self::global()?, reviewed::raw_set_global_coredump)
    }

    #[inline]
    #[track_caller]
    fn read(get: Access) -> Result<Self> {
        let (mut enabled, mut file, mut flags) = ([0], [0; NAME_BYTES], [0; 4]);
        call(get, Setting::EnableOnException, &mut enabled)?;
        call(get, Setting::File, &mut file)?;
        // The setting came with its first flags.
        if COREDUMP_FLAGS.flags::<u32>(CoredumpFlags::SKIP_ABORT.bits()).is_ok() {
            call(get, Setting::GenerationFlags, &mut flags)?;
        }
        let flags = CoredumpFlags::from_bits_truncate(COREDUMP_FLAGS.flags_of(u32::from_ne_bytes(flags)));
        Ok(Self { enabled: enabled != [0], file: convert::text(file).into(), flags })
    }

    /// Sets only what differs from `old`, since the driver refuses to set what a variable has fixed.
    #[inline]
    #[track_caller]
    fn write(&self, old: &Self, set: Access) -> Result<()> {
        let mut file = convert::c_path(&self.file)?.into_bytes_with_nul();
        if file.len() > NAME_BYTES {
            let message = format!("the name of a core dump has at most {} bytes", NAME_BYTES - 1);
            return Err(Error::new(ErrorKind::InvalidValue, message));
        }
        if self.flags != old.flags {
            let flags: u32 = COREDUMP_FLAGS.flags(self.flags.bits())?;
            call(set, Setting::GenerationFlags, &mut flags.to_ne_bytes())?;
        }
        if self.file != old.file {
            call(set, Setting::File, &mut file)?;
        }
        if self.enabled != old.enabled {
            call(set, Setting::EnableOnException, &mut [self.enabled.into()])?;
        }
        Ok(())
    }
}

#[inline]
#[track_caller]
fn call(access: Access, setting: Setting, value: &mut [u8]) -> Result<()> {
    #[repr(align(8))]
    struct Aligned([u8; NAME_BYTES]);
    let (mut room, mut size) = (Aligned([0; NAME_BYTES]), value.len());
    room.0[..size].copy_from_slice(value);
    // SAFETY: the room is large and aligned enough for every setting, and a name in it ends in a NUL.
    convert::here(unsafe { access(setting, room.0.as_mut_ptr().cast(), &mut size) })?;
    value.copy_from_slice(&room.0[..value.len()]);
    Ok(())
}

impl Device {
    /// What happens when one of its kernels faults.
    #[inline]
    #[track_caller]
    pub fn coredump(&self) -> Result<Coredump> {
        let _current = self.0.enter()?;
        Coredump::read(reviewed::raw_coredump)
    }

    /// Changes [`coredump`](Self::coredump), for every user in this process.
    #[inline]
    #[track_caller]
    pub fn set_coredump(&self, settings: &Coredump) -> Result<()> {
        settings.write(&self.coredump()?, reviewed::raw_set_coredump)
    }
}
