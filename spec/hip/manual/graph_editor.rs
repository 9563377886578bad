//! The calls with which the core goes round the faults of HIP's graphs. quirks.toml says which releases have each.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicUsize, Ordering};

use gpubind_support::{GraphEditor, GraphFaults, GraphNode, LaunchConfig, Result};

use super::driver::Hip;
use super::{Graph, sys};

/// How many of gpubind's captures are open, so that a copy outside them need not ask.
pub(crate) static OPEN_CAPTURES: AtomicUsize = AtomicUsize::new(0);

impl Graph {
    /// Says whether all the blocks of a kernel node must be resident together.
    ///
    /// # Safety
    ///
    /// A kernel that synchronizes its grid must be cooperative, here and in what this graph updates.
    #[inline]
    #[track_caller]
    pub unsafe fn set_cooperative(&self, node: GraphNode, cooperative: bool) -> Result<()> {
        self.0.cooperative(node, Some(cooperative)).map(drop)
    }

    /// Whether a kernel node is a cooperative launch.
    #[inline]
    #[track_caller]
    pub fn is_cooperative(&self, node: GraphNode) -> Result<bool> {
        self.0.cooperative(node, None)
    }
}

/// Whether `stream` is in one of gpubind's captures.
///
/// # Safety
///
/// The stream is live.
#[inline]
pub(crate) unsafe fn is_captured(stream: usize) -> Result<bool> {
    let mut status = sys::hipStreamCaptureStatus::hipStreamCaptureStatusNone;
    if OPEN_CAPTURES.load(Ordering::Relaxed) != 0 {
        // SAFETY: the caller vouches for the stream, and it writes one status.
        unsafe { sys::hipStreamIsCapturing(stream as _, &mut status)? };
    }
    Ok(status == sys::hipStreamCaptureStatus::hipStreamCaptureStatusActive)
}

/// Adds a copy to the capture that `stream` is in, where HIP's own way leaks.
///
/// # Safety
///
/// As for `Driver::copy`.
#[inline]
pub(crate) unsafe fn capture_copy(stream: usize, from: usize, to: usize, bytes: usize) -> Result<()> {
    let (mut status, mut graph, mut tail, mut len) = (Default::default(), null_mut(), std::ptr::null(), 0);
    let (mut node, kind) = (null_mut(), sys::hipMemcpyKind::hipMemcpyDefault);
    let replace = sys::hipStreamUpdateCaptureDependenciesFlags::hipStreamSetCaptureDependencies;
    // SAFETY: the caller has the stream to itself, so the graph and the tail stay as they were told.
    unsafe {
        sys::hipStreamGetCaptureInfo_v2(stream as _, &mut status, null_mut(), &mut graph, &mut tail, &mut len)?;
        let tail = if len == 0 { std::ptr::null() } else { tail };
        sys::hipGraphAddMemcpyNode1D(&mut node, graph, tail, len, to as _, from as _, bytes, kind)?;
        sys::hipStreamUpdateCaptureDependencies(stream as _, &mut node, 1, replace.0 as _)
    }
}

#[expect(unsafe_op_in_unsafe_fn, reason = "each unsafe method hands its own contract to the C function")]
// SAFETY: each method makes the HIP calls that do what the trait asks.
unsafe impl GraphEditor for Hip {
    fn faults(&self) -> GraphFaults {
        GraphFaults {
            branches: super::BRANCHES_RUN_WRONG.applies(),
            children: super::CHILD_CHANGES_ARE_LOST.applies(),
            events: super::EVENT_NODES_TAKE_NO_LOCK.applies() || super::SHARED_EVENTS_ORDER_NOTHING.applies(),
            off_nodes: super::OFF_NODES_LOSE_CHANGES.applies(),
            changes_leak: super::CHANGES_LEAK.applies(),
            recursion: super::INSTANTIATING_RECURSES.applies(),
            dangling_edges: super::DESTROYED_NODES_LEAVE_EDGES.applies(),
            wide_fills: super::WIDE_FILL_NODES_OVERRUN.applies(),
            refills: super::FILL_NODES_TAKE_NO_NEW_ROWS.applies(),
            stray_copies: super::COPY_NODES_FOLLOW_THEIR_MEMORY.applies(),
        }
    }

    unsafe fn set_edge(&self, graph: usize, from: usize, to: usize, add: bool) -> Result<()> {
        let (from, to) = (from as sys::hipGraphNode_t, to as sys::hipGraphNode_t);
        match add {
            true => sys::hipGraphAddDependencies(graph as _, &from, &to, 1),
            false => sys::hipGraphRemoveDependencies(graph as _, &from, &to, 1),
        }
    }

    unsafe fn add_event(&self, graph: usize, after: &[usize], event: usize, is_record: bool) -> Result<usize> {
        let add = if is_record { sys::hipGraphAddEventRecordNode } else { sys::hipGraphAddEventWaitNode };
        let mut node = std::ptr::null_mut();
        add(&mut node, graph as _, super::graph_driver::nodes(after), after.len(), event as _)?;
        Ok(node as usize)
    }

    unsafe fn node_destroy(&self, node: usize) -> Result<()> {
        sys::hipGraphDestroyNode(node as _)
    }

    unsafe fn set_enabled(&self, exec: usize, node: usize, enabled: bool) -> Result<()> {
        sys::hipGraphNodeSetEnabled(exec as _, node as _, enabled.into())
    }

    unsafe fn launch_cooperative(
        &self,
        stream: usize,
        function: usize,
        config: &LaunchConfig,
        values: *mut *mut c_void,
    ) -> Result<()> {
        let (g, b, shared) = (config.grid, config.block, config.shared_memory);
        sys::hipModuleLaunchCooperativeKernel(function as _, g.x, g.y, g.z, b.x, b.y, b.z, shared, stream as _, values)
    }
}
