//! The options of memory and events, in the same form on every vendor.
//!
//! Sets of flags are declared outside `bitflags!`: a struct that the macro declares takes twice as long to compile.

use std::fmt;

/// How pinned memory is allocated. The default is `PORTABLE | MAPPED`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct PinnedFlags(u32);

bitflags::bitflags! {
    impl PinnedFlags: u32 {
        /// Streams of the vendor's other devices may use it too.
        const PORTABLE = 1;
        /// It has a device address, so kernels and fills can reach it.
        const MAPPED = 2;
        /// It bypasses the host's caches: quicker for the device to read, and very slow for the host to.
        const WRITE_COMBINED = 4;
    }
}

impl fmt::Debug for PinnedFlags {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        debug_flags("PinnedFlags", self, f)
    }
}

impl Default for PinnedFlags {
    #[inline]
    fn default() -> Self {
        Self::PORTABLE | Self::MAPPED
    }
}

/// A hint on how managed memory will be used. It changes where pages live, and never what they hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Advice {
    /// It is seldom written, so each reader may keep a copy.
    ReadMostly,
    /// Takes back [`ReadMostly`](Self::ReadMostly).
    NotReadMostly,
    /// It should stay on this device.
    PreferDevice,
    /// It should stay on the host.
    PreferHost,
    /// Takes back [`PreferDevice`](Self::PreferDevice) or [`PreferHost`](Self::PreferHost).
    NoPreference,
    /// This device will use it, so it should stay mapped there wherever it lives.
    AccessedByDevice,
    /// Takes back [`AccessedByDevice`](Self::AccessedByDevice).
    NotAccessedByDevice,
}

/// How an event behaves.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct EventFlags(u32);

bitflags::bitflags! {
    impl EventFlags: u32 {
        /// A thread that waits for the event sleeps, and does not spin.
        const BLOCKING_SYNC = 1;
        /// The event takes no time stamp, which makes it cheaper to record and to wait for.
        const DISABLE_TIMING = 2;
        /// The event can be exported to another process. It needs `DISABLE_TIMING` too.
        const INTERPROCESS = 4;
    }
}

impl fmt::Debug for EventFlags {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        debug_flags("EventFlags", self, f)
    }
}

/// Writes a set of flags for `Debug`, as in `Ways(UP | DOWN)`.
pub fn debug_flags<F>(name: &str, flags: &F, f: &mut fmt::Formatter<'_>) -> fmt::Result
where
    F: bitflags::Flags<Bits: bitflags::parser::WriteHex>,
{
    write!(f, "{name}({})", fmt::from_fn(|f| bitflags::parser::to_writer(flags, f)))
}
