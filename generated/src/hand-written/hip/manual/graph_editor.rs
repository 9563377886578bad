//! The calls with which the core goes round the faults of HIP's graphs. quirks.toml says which releases have each.

use std::collections::HashMap;
use std::ffi::c_void;
use std::sync::atomic::Ordering;

use gpubind_support::{Error, ErrorKind, GraphEditor, GraphFaults, LaunchConfig, Result};

use super::driver::Vendor;
use super::graph_driver::OPEN_CAPTURES;
use super::{CaptureStatus, reviewed};

/// The context that a batch of writes names. HIP refuses a null one, though its contexts are only its devices.
#[inline]
#[track_caller]
pub(crate) fn batch_context(device: &gpubind_support::Device) -> Result<usize> {
    let _current = device.enter()?;
    // SAFETY: it only asks.
    unsafe { reviewed::raw_context() }
}

/// Whether `stream` is in one of gpubind's captures.
///
/// # Safety
///
/// The stream is live.
#[inline]
pub(crate) unsafe fn is_captured(stream: usize) -> Result<bool> {
    // SAFETY: the caller vouches for the stream.
    Ok(OPEN_CAPTURES.load(Ordering::Relaxed) != 0
        && unsafe { reviewed::raw_capture_status(stream)? } == CaptureStatus::Active)
}

/// Adds a copy to the capture that `stream` is in, where HIP's own way leaks.
///
/// # Safety
///
/// As for `Driver::copy`.
#[inline]
pub(crate) unsafe fn capture_copy(stream: usize, from: usize, to: usize, bytes: usize) -> Result<()> {
    // SAFETY: the caller has the stream to itself, so the graph and the tail stay as they were told.
    unsafe {
        let (_, graph, tail, len) = reviewed::raw_capture_tail(stream)?;
        let mut node = reviewed::raw_add_copy(graph, if len == 0 { 0 } else { tail }, len, from, to, bytes)?;
        reviewed::raw_follow(stream, (&raw mut node).expose_provenance(), 1)
    }
}

#[expect(unsafe_op_in_unsafe_fn, reason = "each unsafe method hands its own contract to the C function")]
// SAFETY: each method makes the HIP calls that do what the trait asks.
unsafe impl GraphEditor for Vendor {
    fn faults(&self) -> GraphFaults {
        GraphFaults {
            branches: super::BRANCHES_RUN_WRONG.applies(),
            children: super::CHILD_CHANGES_ARE_LOST.applies(),
            events: super::EVENT_NODES_TAKE_NO_LOCK.applies() || super::SHARED_EVENTS_ORDER_NOTHING.applies(),
            off_nodes: super::OFF_NODES_LOSE_CHANGES.applies(),
            switches: false,
            changes_leak: super::CHANGES_LEAK.applies(),
            recursion: super::INSTANTIATING_RECURSES.applies(),
            dangling_edges: super::DESTROYED_NODES_LEAVE_EDGES.applies(),
            wide_fills: super::WIDE_FILL_NODES_OVERRUN.applies(),
            refills: super::FILL_NODES_TAKE_NO_NEW_ROWS.applies(),
            stray_copies: super::COPY_NODES_FOLLOW_THEIR_MEMORY.applies(),
        }
    }

    /// HIP rewrites the nodes that a running launch reads, and stops half way at a node that it cannot update.
    fn updates_are_isolated(&self) -> bool {
        false
    }

    fn resumes_captures(&self) -> bool {
        super::library().supports("hipStreamBeginCaptureToGraph")
    }

    fn check_launch_capture(&self) -> Result<()> {
        if !super::CAPTURE_RUNS_LAUNCHES.applies() {
            return Ok(());
        }
        let error = Error::new(ErrorKind::Unsupported, "this release of HIP cannot put a module's kernel in a graph");
        Err(error.in_function("hipModuleLaunchKernel"))
    }

    unsafe fn capture_state(&self, stream: usize) -> Result<(bool, usize, usize)> {
        reviewed::raw_capture_tail(stream).map(|(status, _, nodes, len)| (status == CaptureStatus::Active, nodes, len))
    }

    /// `hipGraphNodeFindInClone` searches the whole graph, for a number that threads count up without a lock. A clone has
    /// its nodes and edges in the order of the original, so HIP lists them alike.
    unsafe fn twins(
        &self,
        graph: usize,
        clone: usize,
        _: &mut dyn Iterator<Item = usize>,
    ) -> Result<HashMap<usize, usize>> {
        Ok(reviewed::raw_nodes(graph)?.into_iter().zip(reviewed::raw_nodes(clone)?).collect())
    }

    unsafe fn node_dependencies(&self, node: usize) -> Result<Vec<usize>> {
        reviewed::raw_dependencies(node)
    }

    unsafe fn launch_cooperative(
        &self,
        stream: usize,
        function: usize,
        config: &LaunchConfig,
        values: *mut *mut c_void,
    ) -> Result<()> {
        let (g, b, shared) = (config.grid, config.block, config.shared_memory);
        reviewed::raw_launch_cooperative(stream, function, values, g.x, g.y, g.z, b.x, b.y, b.z, shared)
    }
}
