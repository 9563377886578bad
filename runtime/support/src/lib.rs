//! The loader, the error type and the ownership core under `gpubind`. It knows no vendor.
//!
//! Programs use this crate through `gpubind`, which re-exports what they need.

// Functions that are not generic are `#[inline]`, so that machine code is made only for those that a program calls.
// That about halves the time of this crate's debug build.

pub mod attached;
mod compile;
pub mod convert;
mod current;
mod device;
mod driver;
mod error;
mod event;
mod graph;
mod image;
mod kernel_cache;
mod launch;
pub mod layout;
mod library;
mod linker;
mod listener;
pub mod loader;
mod memory;
mod module;
mod order;
mod owned;
mod process;
mod sealed;
pub mod spatial;
pub mod split;
mod stack;
mod stream;
mod tunable;
pub mod watched;

pub use bitflags;
pub use bytemuck::{Pod, Zeroable};
pub use compile::CompileOptions;
pub use current::Current;
pub use device::{Device, Handle};
pub use driver::{Destructor, Driver, Flaws, RawDevice, Word, translate_flags};
pub use error::{Error, ErrorKind, Result};
pub use event::{Event, EventFlags};
pub use graph::{
    Capture, Edge, Fill, Form, Graph, GraphDriver, GraphEditor, GraphExec, GraphFaults, GraphNode, Part, UserObject,
};
pub use image::{Image, Log};
pub use kernel_cache::{Compiler, Preprocessed};
pub use launch::{Arg, Args, Described, Dim3, Indirect, KernelArg, KernelArgs, LaunchConfig};
pub use library::{Kernel, KernelLibrary};
pub use linker::Linker;
pub use listener::Listener;
pub use loader::Library;
pub use memory::{
    Advice, AsView, AsViewMut, Buffer, HostRead, HostVisible, HostWrite, Managed, ManagedBuffer, OnDevice, Pinned,
    PinnedBuffer, PinnedFlags, Refused, Registered, RegisteredBuffer, Resident, View, ViewMut,
};
pub use memory::{
    BatchCopy, ExternalMemory, IpcHandle, IpcKind, Mapper, MemoryLocation, MemoryPool, OsHandle, PhysicalMemory,
    PoolOrigin, RangeAttributes, Ranges, VirtualBuffer,
};
pub use module::{Function, Module};
pub use order::{RangeDestructor, Resource, Use, Uses};
pub use owned::{AnyThread, AtHome, OneThread, OneThreadAtATime, Owned, Threads};
#[doc(hidden)]
pub use sealed::Sealed;
pub use spatial::{Array, MipmappedArray, Surface, Texture};
#[doc(hidden)]
pub use stack::on_deep_stack;
pub use stream::{Completion, Queue, Stream, run_callback};
pub use tunable::Tunable;
