//! Making graphs, and replaying them.

use gpubind_support::{Buffer, Error, ErrorKind, Handle, Pod, Result};
pub use gpubind_support::{GraphArena, GraphNode};

use super::{Capture, CaptureStatus, Device, Graph, Stream, UserObject};
use crate::common::AllocationNode;

impl Device {
    /// Makes a graph of the work that `record` gives to the [`Capture`], in that order. None of it runs now.
    ///
    /// Streams work as usual meanwhile, but this thread's calls of math libraries are `Unsupported`. Its nodes can be read and
    /// changed one by one. [`Stream::capture`] records ordinary code.
    #[track_caller]
    pub fn capture(&self, record: impl FnOnce(&Capture) -> Result<()>) -> Result<Graph> {
        let capture = Capture(gpubind_support::Capture::begin(&self.0)?);
        capture.0.during(|| record(&capture))?;
        capture.0.finish().map(Graph)
    }

    /// Wraps a value for [`Graph::retain`]. After the last clone and the last graph that retains it, the driver drops
    /// the value, perhaps later and on a thread of its own, under the rules of [`Stream::callback`](super::Stream::callback).
    #[track_caller]
    pub fn user_object(&self, value: impl Send + 'static) -> Result<UserObject> {
        gpubind_support::UserObject::new(&self.0, Box::new(value)).map(UserObject)
    }
}

impl Stream {
    /// Makes a graph of all the work that this thread queues on the device during `code`, on any stream. None of it runs now.
    ///
    /// A replay gives what running `code` would, with the scalars and the uploaded data that it had here. Work that shares no
    /// memory runs side by side. A buffer that `code` gets from a stream is a temporary in the graph's own memory; one that
    /// outlives `code` holds zeros or its upload until a replay writes it.
    ///
    /// # Errors
    ///
    /// What needs the host, such as a download, a wait or a callback, is an `Unsupported` error that names the call. After an
    /// error or a panic the streams work as before. Other threads are not held up or refused.
    #[track_caller]
    pub fn capture<E: From<Error>>(&self, code: impl FnOnce() -> Result<(), E>) -> Result<Graph, E> {
        self.0.capture(None, code).map(Graph)
    }

    /// The same as [`capture`](Self::capture), for a closure whose error type nothing else tells.
    #[track_caller]
    pub fn capture_calls(&self, code: impl FnOnce() -> Result<()>) -> Result<Graph> {
        self.capture(code)
    }

    /// The same as [`capture`](Self::capture), with the temporaries in `memory`. Replays of graphs that share it take turns.
    ///
    /// A temporary that outlives `code` is an `InvalidValue` error, and cannot be used.
    #[track_caller]
    pub fn capture_in<E: From<Error>>(
        &self,
        memory: &GraphArena,
        code: impl FnOnce() -> Result<(), E>,
    ) -> Result<Graph, E> {
        self.0.capture(Some(memory), code).map(Graph)
    }
}

impl Capture {
    /// A number for this capture, which no other in the process has. A spoilt capture has none.
    #[inline]
    #[track_caller]
    pub fn id(&self) -> Result<Option<u64>> {
        self.status_and_id().map(|(status, id)| (status == CaptureStatus::Active).then(|| self.0.number(id)))
    }
}

impl Graph {
    /// Adds the allocation of `len` elements after the nodes `after`, and returns the node and the buffer.
    ///
    /// The address is the same at every replay. Dropping the buffer frees nothing: [`add_free`](Self::add_free) does,
    /// or the next replay with [`AUTO_FREE_ON_LAUNCH`](super::InstantiateFlags::AUTO_FREE_ON_LAUNCH). From now on the
    /// graph cannot be cloned or embedded, or lose a node or an edge.
    ///
    /// # Safety
    ///
    /// - Work touches the buffer only while it is allocated: after this node has run, and before the memory is freed.
    /// - After each allocation, no element is read before it is written, whichever nodes are switched off.
    /// - The graph has at most one executable graph at a time, which lives until the buffer's last use.
    /// - On HIP, a replay with `AUTO_FREE_ON_LAUNCH` frees what every graph of the device has allocated. No other
    ///   graph with that flag may be replayed from the time that this one is queued until the buffer's last use.
    /// - On HIP, no other thread uses an event that a node of this graph records while a replay is being queued.
    #[track_caller]
    pub unsafe fn add_allocation<T: Pod>(&self, after: &[GraphNode], len: usize) -> Result<(GraphNode, Buffer<T>)> {
        let Some(bytes) = len.checked_mul(size_of::<T>()).filter(|bytes| (1..=isize::MAX as usize).contains(bytes))
        else {
            let message = format!("a node cannot allocate {len} elements of {} bytes", size_of::<T>());
            return Err(Error::new(ErrorKind::InvalidValue, message));
        };
        let node = self.add_allocation_node(after, &AllocationNode { device: self.0.device().raw() as i32, bytes })?;
        let address = self.allocation_parameters(node)?.address();
        // SAFETY: the node allocates `len` elements there, and the caller owes the rest.
        Ok((node, unsafe { self.0.allocated(node, address, len)? }))
    }
}
