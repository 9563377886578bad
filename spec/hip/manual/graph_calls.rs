//! What is HIP's own in the shared `graph_driver.rs` and `node_work.rs`.
#![expect(unsafe_op_in_unsafe_fn, reason = "each function has the contract of the `GraphDriver` method that calls it")]

use std::collections::HashMap;
use std::ptr::{null, null_mut};
use std::sync::atomic::Ordering;

use gpubind_support::{Error, ErrorKind, Result};

use super::graph_editor::OPEN_CAPTURES;
use super::{Graph, UserObject, reviewed, sys};

pub(crate) use super::driver::Hip as Vendor;
pub(crate) use super::reviewed::raw_dependencies as dependencies;
pub(crate) use super::sys::hipGraphClone as clone_graph;
pub(crate) use super::sys::hipGraphCreate as create_graph;
pub(crate) use super::sys::hipGraphDestroy as destroy_graph;
pub(crate) use super::sys::hipGraphExecDestroy as destroy_exec;
pub(crate) use super::sys::hipGraphLaunch as launch_exec;
pub(crate) use super::sys::hipStreamCaptureMode as RawCaptureMode;
pub(crate) use super::sys::hipThreadExchangeStreamCaptureMode as exchange_capture_mode;
pub(crate) use super::sys::hipUserObjectCreate as create_object;
pub(crate) use super::sys::hipUserObjectRelease as release_object;

pub(crate) const NO_DESTRUCTOR_SYNC: u32 = sys::hipUserObjectFlags::hipUserObjectNoDestructorSync.0 as _;

/// HIP rewrites the nodes that a running launch reads, and stops half way at a node that it cannot update.
pub(crate) const UPDATES_ARE_ISOLATED: bool = false;

/// The context that a batch of writes names. HIP refuses a null one, though its contexts are only its devices.
#[inline]
#[track_caller]
pub(crate) fn batch_context(device: &gpubind_support::Device) -> Result<usize> {
    let _current = device.enter()?;
    let mut context = null_mut();
    // SAFETY: it writes one handle.
    unsafe { sys::hipCtxGetCurrent(&mut context)? };
    Ok(context as usize)
}

// HIP is not told of these references. Each object lists the graphs that hold it, and HIP changes that list without a
// common lock whenever one of them is cloned, embedded, instantiated or destroyed.
impl Graph {
    /// Keeps `object` alive for this graph, and the clones and executable graphs made of it from now on. Twice is once.
    #[inline]
    #[track_caller]
    pub fn retain(&self, object: &UserObject) -> Result<()> {
        // SAFETY: the ledger's clone is the graph's reference.
        unsafe { self.0.retain(&object.0, || Ok(())) }
    }

    /// Undoes [`retain`](Self::retain). An object that this graph only inherited, or never had, is an error.
    #[inline]
    #[track_caller]
    pub fn release(&self, object: &UserObject) -> Result<()> {
        // SAFETY: the driver has no reference to take back.
        unsafe { self.0.release(&object.0, || Ok(())) }
    }
}

#[inline]
#[track_caller]
pub(crate) unsafe fn begin_capture(stream: sys::hipStream_t) -> Result<()> {
    sys::hipStreamBeginCapture(stream, RawCaptureMode::hipStreamCaptureModeRelaxed)?;
    OPEN_CAPTURES.fetch_add(1, Ordering::Relaxed);
    Ok(())
}

pub(crate) const RESUME_CAPTURE: &str = "hipStreamBeginCaptureToGraph";

#[inline]
#[track_caller]
pub(crate) unsafe fn resume_capture(
    stream: sys::hipStream_t,
    graph: sys::hipGraph_t,
    after: *const sys::hipGraphNode_t,
    len: usize,
) -> Result<()> {
    sys::hipStreamBeginCaptureToGraph(stream, graph, after, null(), len, RawCaptureMode::hipStreamCaptureModeRelaxed)?;
    OPEN_CAPTURES.fetch_add(1, Ordering::Relaxed);
    Ok(())
}

#[inline]
#[track_caller]
pub(crate) unsafe fn follow_in_capture(
    stream: sys::hipStream_t,
    after: *mut sys::hipGraphNode_t,
    len: usize,
) -> Result<()> {
    let replace = sys::hipStreamUpdateCaptureDependenciesFlags::hipStreamSetCaptureDependencies;
    sys::hipStreamUpdateCaptureDependencies(stream, after, len, replace.0 as _)
}

#[inline]
#[track_caller]
pub(crate) fn check_launch_capture() -> Result<()> {
    if !super::CAPTURE_RUNS_LAUNCHES.applies() {
        return Ok(());
    }
    let error = Error::new(ErrorKind::Unsupported, "this release of HIP cannot put a module's kernel in a graph");
    Err(error.in_function("hipModuleLaunchKernel"))
}

#[inline]
#[track_caller]
pub(crate) unsafe fn end_capture(stream: sys::hipStream_t, graph: *mut sys::hipGraph_t) -> Result<()> {
    OPEN_CAPTURES.fetch_sub(1, Ordering::Relaxed);
    sys::hipStreamEndCapture(stream, graph)
}

#[inline]
#[track_caller]
pub(crate) unsafe fn instantiate(exec: *mut sys::hipGraphExec_t, graph: sys::hipGraph_t) -> Result<()> {
    sys::hipGraphInstantiate(exec, graph, null_mut(), null_mut(), 0)
}

#[inline]
#[track_caller]
pub(crate) unsafe fn capture_tail(stream: sys::hipStream_t) -> Result<(*const sys::hipGraphNode_t, usize)> {
    let (mut status, mut nodes, mut len) = (Default::default(), null(), 0);
    sys::hipStreamGetCaptureInfo_v2(stream, &mut status, null_mut(), null_mut(), &mut nodes, &mut len)?;
    Ok((nodes, if status == sys::hipStreamCaptureStatus::hipStreamCaptureStatusActive { len } else { 0 }))
}

// `hipGraphNodeFindInClone` searches the whole graph, for a number that threads count up without a lock. A clone has
// its nodes and edges in the order of the original, so HIP lists them alike.
#[track_caller]
pub(crate) unsafe fn twins(graph: usize, clone: usize, _: impl Iterator) -> Result<HashMap<usize, usize>> {
    Ok(reviewed::raw_nodes(graph)?.into_iter().zip(reviewed::raw_nodes(clone)?).collect())
}
