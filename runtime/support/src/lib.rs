//! The loader, the error type and the ownership core under `gpubind`. It knows no vendor.
//!
//! Programs use this crate through `gpubind`, which re-exports what they need. Each folder is a layer, and imports only
//! those before it in `docs/architecture.md`.

// Functions that are not generic are `#[inline]`, so that machine code is made only for those that a program calls.
// That about halves the time of a debug build. Any other function, and any that a static names, is compiled here with
// all that it reaches. That suits only slow paths which every program has, since they are then compiled once.

mod base;
mod compiler;
mod context;
mod driver;
mod front;
mod graph;
mod kernel;
pub mod loader;
mod math;
mod memory;
mod order;
mod process;
mod shaped;
mod stream;

#[doc(hidden)]
pub use base::Sealed;
pub use base::{Error, ErrorKind, Result, Tunable, split};
pub use bitflags;
pub use bytemuck::{Pod, Zeroable};
#[doc(hidden)]
pub use compiler::named;
pub use compiler::{CompileOptions, Compiler, Image, Log, Preprocessed};
pub use context::{Context, Current};
pub use driver::{
    Advice, Destructor, Dim3, Driver, DriverCalls, EventFlags, Flaws, GraphDriver, GraphEditor, GraphFaults,
    LaunchConfig, MemoryLocation, Pager, PinnedFlags, RangeAttributes, RawDevice, Setup, Word, WordDriver, WordStep,
    WordTest, WordWait, ask_parameter_sizes, node_list,
};
pub use front::{
    AnyThread, AtHome, Device, Exporter, Handle, OneThread, OneThreadAtATime, Owned, Threads, convert, layout, spatial,
};
pub use graph::{Capture, Edge, Fill, Form, Graph, GraphArena, GraphExec, GraphNode, Part, UserObject};
#[doc(hidden)]
pub use kernel::typed;
pub use kernel::{
    Arg, Args, Described, Function, Indirect, Kernel, KernelArg, KernelArgs, KernelLibrary, Linker, Module, Surface,
    Texture,
};
pub use loader::Library;
pub use math::{attached, numbers, watched};
pub use memory::{
    AsView, AsViewMut, Buffer, ExternalMemory, HostRead, HostVisible, HostWrite, IpcHandle, Managed, ManagedBuffer,
    Mapper, MemoryStats, OnDevice, OsHandle, PhysicalMemory, Pinned, PinnedBuffer, Refused, Registered,
    RegisteredBuffer, Resident, View, ViewMut, VirtualBuffer,
};
#[cfg(feature = "loans")]
pub use memory::{Borrower, Loan};
#[cfg(feature = "num-complex")]
pub use num_complex;
pub use order::{Object, RangeDestructor, Resource, Use, Uses};
pub use process::Listener;
#[doc(hidden)]
pub use process::on_deep_stack;
pub use shaped::{Array, MipmappedArray};
pub use stream::{BatchCopy, BorrowedBuffer, Completion, Event, MemoryPool, PoolOrigin, Queue, Stream, Work};
