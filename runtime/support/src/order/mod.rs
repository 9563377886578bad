//! Orders all work that touches the same memory, on streams and on the host.
//!
//! A [`Timeline`] numbers the work on one stream. A [`Resource`] remembers, for each range of its bytes, the numbers of
//! the work that last wrote and read it. Later work that conflicts waits for those: not at all on the same stream,
//! through an event on another, and by blocking on the host. The state lives in the resource, so no guard has to run.
//!
//! Locks are taken in this order: a stream's staging blocks, one timeline, one resource's tracker. No thread holds the
//! state of two timelines or two trackers, and no tracker is held while the driver waits. Nothing is locked under a
//! device's cache of blocks.

mod lease;
mod recycle;
mod resource;
mod spin;
mod timeline;
mod tracker;
mod uses;

pub(crate) use recycle::BlockCache;
pub use resource::{RangeDestructor, Resource};
pub(crate) use timeline::Timeline;
pub(crate) use tracker::{Access, Progress};
pub(crate) use uses::{Held, Reach};
pub use uses::{Use, Uses};
