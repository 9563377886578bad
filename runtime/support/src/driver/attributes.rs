//! What a driver tells about memory, in the same form on every vendor.

/// A place where managed memory can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MemoryLocation {
    /// The host's memory.
    Host,
    /// The memory of the device with this ordinal.
    Device(usize),
}

impl MemoryLocation {
    /// What drivers give for no place, and for pages that disagree.
    #[doc(hidden)]
    pub const NOWHERE: i32 = -2;
    const HOST: i32 = -1;

    /// The place with a driver's number.
    #[inline]
    #[doc(hidden)]
    pub fn numbered(number: i32) -> Option<Self> {
        if number == Self::HOST { Some(Self::Host) } else { usize::try_from(number).ok().map(Self::Device) }
    }
}

/// The advice that holds for every page of a range of managed memory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RangeAttributes {
    /// Whether each reader may keep a copy.
    pub read_mostly: bool,
    /// Where it should stay.
    pub preferred_location: Option<MemoryLocation>,
    /// Where a prefetch last sent it, whether or not it has arrived.
    pub last_prefetch_location: Option<MemoryLocation>,
    /// Where it stays mapped.
    pub accessed_by: Vec<MemoryLocation>,
}
