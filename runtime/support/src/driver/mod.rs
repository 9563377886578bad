//! What the core asks of a vendor: traits, and the plain data of their calls. It holds no state and no logic of ordering.

mod attributes;
mod calls;
mod graphs;
mod launch;
mod options;
mod pages;
mod plain;
mod regions;
mod setup;
mod shape;
mod words;

pub use attributes::{MemoryLocation, RangeAttributes};
pub use calls::{Destructor, Driver, Flaws, RawDevice, Word, ask_parameter_sizes};
pub use graphs::{GraphDriver, GraphEditor, GraphFaults, node_list};
pub use launch::{Dim3, LaunchConfig};
pub use options::{Advice, EventFlags, PinnedFlags, debug_flags};
pub use pages::Pager;
pub use plain::DriverCalls;
pub use regions::{Endpoint, RawCopy, Rows, SpatialDriver, Storage};
pub use setup::Setup;
pub use shape::{ArrayShape, Axis, Extent};
pub use words::{WordDriver, WordStep, WordTest, WordWait};
