//! The operations that are one C call on every vendor.

use std::ffi::{c_char, c_void};

use crate::{EventFlags, PinnedFlags, Result};

/// The part of a [`Driver`](crate::Driver) that the generator implements, from the reviews that have a `driver`.
///
/// # Safety
///
/// As for [`Driver`](crate::Driver), and for what is about graphs as for [`GraphDriver`](crate::GraphDriver).
#[expect(clippy::missing_safety_doc, reason = "`Driver` states one contract for all the methods")]
pub unsafe trait DriverCalls {
    /// How many devices there are.
    #[track_caller]
    fn device_count(&self) -> Result<usize>;
    /// The vendor's number for the device at a position.
    #[track_caller]
    fn device_at(&self, ordinal: i32) -> Result<usize>;
    /// Whether the host may touch managed memory while the device of that number is busy with other memory.
    #[track_caller]
    unsafe fn has_concurrent_managed(&self, device: usize) -> Result<bool>;
    /// Waits for all work on the device.
    #[track_caller]
    fn synchronize(&self) -> Result<()>;
    /// The free and the total bytes of the device's memory.
    fn memory_info(&self) -> Result<(usize, usize)>;
    /// Allocates device memory.
    #[track_caller]
    fn alloc(&self, bytes: usize) -> Result<usize>;
    /// Allocates managed memory.
    #[track_caller]
    fn alloc_managed(&self, bytes: usize) -> Result<usize>;
    /// Allocates page-locked host memory.
    #[track_caller]
    fn alloc_pinned(&self, bytes: usize, flags: PinnedFlags) -> Result<usize>;
    /// Frees device or managed memory.
    #[track_caller]
    unsafe fn free(&self, address: usize) -> Result<()>;
    /// Queues the return of memory to its pool.
    #[track_caller]
    unsafe fn free_pooled(&self, stream: usize, address: usize) -> Result<()>;
    /// Frees page-locked host memory.
    #[track_caller]
    unsafe fn free_pinned(&self, host: usize) -> Result<()>;
    /// Undoes `Driver::register`.
    #[track_caller]
    unsafe fn unregister(&self, host: usize) -> Result<()>;
    /// The address at which the device sees mapped host memory.
    #[track_caller]
    unsafe fn mapped_address(&self, host: usize) -> Result<usize>;

    /// The pool that the device of that number always has.
    #[track_caller]
    unsafe fn default_pool(&self, device: usize) -> Result<usize>;
    /// Destroys a pool.
    #[track_caller]
    unsafe fn pool_destroy(&self, pool: usize) -> Result<()>;
    /// Gives up a handle of physical memory.
    #[track_caller]
    unsafe fn physical_release(&self, memory: usize) -> Result<()>;
    /// Closes the memory of another process.
    #[track_caller]
    unsafe fn close_imported(&self, address: usize) -> Result<()>;
    /// Lets go of the memory of another API.
    #[track_caller]
    unsafe fn external_destroy(&self, memory: usize) -> Result<()>;

    /// Queues a copy between any two kinds of memory that the driver knows.
    #[track_caller]
    unsafe fn copy_bytes(&self, stream: usize, from: usize, to: usize, bytes: usize) -> Result<()>;
    /// Queues a copy between the memory of two devices, each of which is a [`RawDevice::place`](crate::RawDevice::place).
    #[track_caller]
    unsafe fn copy_peer(
        &self,
        stream: usize,
        source: usize,
        from: usize,
        target: usize,
        to: usize,
        bytes: usize,
    ) -> Result<()>;
    /// Queues `count` writes of one byte.
    #[track_caller]
    unsafe fn fill_u8(&self, stream: usize, address: usize, word: u8, count: usize) -> Result<()>;
    /// Queues `count` writes of two bytes.
    #[track_caller]
    unsafe fn fill_u16(&self, stream: usize, address: usize, word: u16, count: usize) -> Result<()>;
    /// Queues `count` writes of four bytes.
    #[track_caller]
    unsafe fn fill_u32(&self, stream: usize, address: usize, word: u32, count: usize) -> Result<()>;

    /// Creates a stream that does not synchronize with the null stream.
    #[track_caller]
    fn stream_create(&self, priority: i32) -> Result<usize>;
    /// Destroys a stream.
    #[track_caller]
    unsafe fn stream_destroy(&self, stream: usize) -> Result<()>;
    /// Waits for all work on a stream, its callbacks included.
    #[track_caller]
    unsafe fn stream_synchronize(&self, stream: usize) -> Result<()>;
    /// Asks about a stream without blocking. Work that is left is a `NotReady` error.
    unsafe fn stream_query(&self, stream: usize) -> Result<()>;
    /// Makes later work on a stream wait for an event, which may be another device's.
    #[track_caller]
    unsafe fn stream_wait(&self, stream: usize, event: usize) -> Result<()>;
    /// Queues a call of the `extern "C" fn(stream: usize, status: c_int, token: usize)` at `function`, after a fault too.
    #[track_caller]
    unsafe fn stream_callback(&self, stream: usize, function: usize, token: usize) -> Result<()>;

    /// Creates an event.
    #[track_caller]
    fn event_create(&self, flags: EventFlags) -> Result<usize>;
    /// Destroys an event, which may still be pending.
    #[track_caller]
    unsafe fn event_destroy(&self, event: usize) -> Result<()>;
    /// Points an event at the present end of a stream.
    #[track_caller]
    unsafe fn event_record(&self, event: usize, stream: usize) -> Result<()>;
    /// Asks about an event without blocking. Work that is left is a `NotReady` error.
    #[track_caller]
    unsafe fn event_query(&self, event: usize) -> Result<()>;
    /// Waits for the work before an event.
    #[track_caller]
    unsafe fn event_synchronize(&self, event: usize) -> Result<()>;

    /// Loads a well-formed code object, which ends in a NUL and stays in place until the module is unloaded.
    #[track_caller]
    unsafe fn module_load(&self, image: *const c_void) -> Result<usize>;
    /// Unloads a module.
    #[track_caller]
    unsafe fn module_unload(&self, module: usize) -> Result<()>;
    /// Looks a kernel up by a name that ends in a NUL.
    #[track_caller]
    unsafe fn module_function(&self, module: usize, name: *const c_char) -> Result<usize>;
    /// The address and size of a variable, by a name that ends in a NUL.
    #[track_caller]
    unsafe fn module_global(&self, module: usize, name: *const c_char) -> Result<(usize, usize)>;
    /// The offset and size of a kernel's parameter. One past the last is an `InvalidValue` error.
    #[track_caller]
    unsafe fn parameter(&self, function: usize, index: usize) -> Result<(usize, usize)>;
    /// Queues a kernel. `values` points at each argument, and is read before the call returns.
    #[track_caller]
    #[expect(clippy::too_many_arguments, reason = "the C function has them")]
    unsafe fn launch_kernel(
        &self,
        stream: usize,
        function: usize,
        values: *mut *mut c_void,
        grid_x: u32,
        grid_y: u32,
        grid_z: u32,
        block_x: u32,
        block_y: u32,
        block_z: u32,
        shared_memory: u32,
    ) -> Result<()>;
    /// Unloads a library.
    #[track_caller]
    unsafe fn library_unload(&self, library: usize) -> Result<()>;
    /// Destroys a linker.
    #[track_caller]
    unsafe fn linker_destroy(&self, linker: usize) -> Result<()>;

    /// Creates an empty graph.
    #[track_caller]
    fn graph_create(&self) -> Result<usize>;
    /// Copies a graph.
    #[track_caller]
    unsafe fn graph_clone(&self, graph: usize) -> Result<usize>;
    /// Destroys a graph.
    #[track_caller]
    unsafe fn graph_destroy(&self, graph: usize) -> Result<()>;
    /// Adds an edge.
    #[track_caller]
    unsafe fn add_edge(&self, graph: usize, from: usize, to: usize) -> Result<()>;
    /// Removes an edge.
    #[track_caller]
    unsafe fn remove_edge(&self, graph: usize, from: usize, to: usize) -> Result<()>;
    /// Adds a node that records an event, after the `count` nodes of a [`node_list`](crate::node_list).
    #[track_caller]
    unsafe fn add_record_node(&self, graph: usize, after: usize, count: usize, event: usize) -> Result<usize>;
    /// Adds a node that waits for an event, after the `count` nodes of a [`node_list`](crate::node_list).
    #[track_caller]
    unsafe fn add_wait_node(&self, graph: usize, after: usize, count: usize, event: usize) -> Result<usize>;
    /// Destroys a node that has no edges.
    #[track_caller]
    unsafe fn node_destroy(&self, node: usize) -> Result<()>;
    /// Switches a node of an executable graph on or off.
    #[track_caller]
    unsafe fn set_enabled(&self, exec: usize, node: usize, enabled: bool) -> Result<()>;
    /// Makes an executable graph.
    #[track_caller]
    unsafe fn graph_instantiate(&self, graph: usize) -> Result<usize>;
    /// Destroys an executable graph.
    #[track_caller]
    unsafe fn exec_destroy(&self, exec: usize) -> Result<()>;
    /// Queues an executable graph.
    #[track_caller]
    unsafe fn exec_launch(&self, exec: usize, stream: usize) -> Result<()>;
    /// Creates a user object with one reference. After the last, `end` is called with `data`, on any thread.
    #[track_caller]
    unsafe fn object_create(&self, data: *mut c_void, end: Option<unsafe extern "C" fn(*mut c_void)>) -> Result<usize>;
    /// Gives up one reference to a user object.
    #[track_caller]
    unsafe fn object_release(&self, object: usize) -> Result<()>;

    /// Destroys an array.
    #[track_caller]
    unsafe fn array_destroy(&self, array: usize) -> Result<()>;
    /// Destroys a mipmapped array.
    #[track_caller]
    unsafe fn mipmapped_destroy(&self, array: usize) -> Result<()>;
    /// Destroys a texture object.
    #[track_caller]
    unsafe fn texture_destroy(&self, texture: usize) -> Result<()>;
    /// Destroys a surface object.
    #[track_caller]
    unsafe fn surface_destroy(&self, surface: usize) -> Result<()>;
}
