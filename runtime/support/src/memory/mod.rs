//! Typed memory of every kind, and views of it.

mod allocate;
mod allocation;
mod attributes;
mod batch;
mod buffer;
mod host;
mod kind;
mod mapping;
mod pool;
mod sharing;
mod view;

pub use allocate::Refused;
pub(crate) use allocation::{Allocation, Backing, KeptSpan, Span};
pub use attributes::{MemoryLocation, RangeAttributes};
pub use batch::{BatchCopy, Ranges};
pub use buffer::{Buffer, ManagedBuffer, PinnedBuffer, RegisteredBuffer};
pub use host::{HostRead, HostWrite};
pub use kind::{Advice, HostVisible, Managed, OnDevice, Pinned, PinnedFlags, Registered, Resident};
pub(crate) use mapping::in_ranges;
pub use mapping::{Mapper, PhysicalMemory, VirtualBuffer};
pub(crate) use pool::Pools;
pub use pool::{MemoryPool, PoolOrigin};
pub use sharing::{ExternalMemory, IpcHandle, IpcKind, OsHandle};
pub(crate) use view::bounded;
pub use view::{AsView, AsViewMut, View, ViewMut};

use crate::{Error, ErrorKind, Result};

#[cold]
#[track_caller]
fn invalid(message: impl Into<std::borrow::Cow<'static, str>>) -> Error {
    Error::new(ErrorKind::InvalidValue, message)
}

/// Refuses a copy between two lengths.
#[inline]
#[track_caller]
pub(crate) fn check_lengths(source: usize, destination: usize) -> Result<()> {
    if source == destination {
        return Ok(());
    }
    let message = format!("the source has {source} elements, but the destination has {destination}");
    Err(Error::new(ErrorKind::InvalidValue, message))
}
