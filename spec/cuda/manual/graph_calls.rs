//! What is CUDA's own in the shared `graph_driver.rs` and `node_work.rs`.
#![expect(unsafe_op_in_unsafe_fn, reason = "each function has the contract of the `GraphDriver` method that calls it")]

use std::collections::HashMap;
use std::ptr::{null, null_mut};

use gpubind_support::{ErrorKind, Handle, Result};

use super::graph_hooks::NoUses;
use super::{Graph, UserObject, sys};

pub(crate) use super::driver::Cuda as Vendor;
pub(crate) use super::sys::CUstreamCaptureMode as RawCaptureMode;
pub(crate) use super::sys::cuGraphClone as clone_graph;
pub(crate) use super::sys::cuGraphCreate as create_graph;
pub(crate) use super::sys::cuGraphDestroy as destroy_graph;
pub(crate) use super::sys::cuGraphExecDestroy as destroy_exec;
pub(crate) use super::sys::cuGraphLaunch as launch_exec;
pub(crate) use super::sys::cuStreamEndCapture as end_capture;
pub(crate) use super::sys::cuThreadExchangeStreamCaptureMode as exchange_capture_mode;
pub(crate) use super::sys::cuUserObjectCreate as create_object;
pub(crate) use super::sys::cuUserObjectRelease as release_object;

pub(crate) const NO_DESTRUCTOR_SYNC: u32 = sys::CUuserObject_flags::CU_USER_OBJECT_NO_DESTRUCTOR_SYNC.0 as _;
pub(crate) const UPDATES_ARE_ISOLATED: bool = true;

/// The context that a batch of writes names.
#[inline]
pub(crate) fn batch_context(device: &gpubind_support::Device) -> Result<usize> {
    Ok(device.context())
}

// These hooks have the contract of the core's method that each calls.
impl Graph {
    pub(crate) unsafe fn take_reference(
        &self,
        object: &UserObject,
        _: NoUses,
        work: impl FnOnce(usize) -> Result<()>,
    ) -> Result<()> {
        // SAFETY: the caller owes the same.
        unsafe { self.0.retain(&object.0, || work(object.0.raw())) }
    }

    pub(crate) unsafe fn drop_reference(
        &self,
        object: &UserObject,
        _: NoUses,
        work: impl FnOnce(usize) -> Result<()>,
    ) -> Result<()> {
        // SAFETY: the caller owes the same.
        unsafe { self.0.release(&object.0, || work(object.0.raw())) }
    }
}

#[inline]
#[track_caller]
pub(crate) unsafe fn begin_capture(stream: sys::CUstream) -> Result<()> {
    sys::cuStreamBeginCapture_v2(stream, RawCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED)
}

pub(crate) const RESUME_CAPTURE: &str = "cuStreamBeginCaptureToGraph";

#[inline]
#[track_caller]
pub(crate) unsafe fn resume_capture(
    stream: sys::CUstream,
    graph: sys::CUgraph,
    after: *const sys::CUgraphNode,
    len: usize,
) -> Result<()> {
    sys::cuStreamBeginCaptureToGraph(stream, graph, after, null(), len, RawCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED)
}

#[inline]
#[track_caller]
pub(crate) unsafe fn follow_in_capture(stream: sys::CUstream, after: *mut sys::CUgraphNode, len: usize) -> Result<()> {
    let replace = sys::CUstreamUpdateCaptureDependencies_flags::CU_STREAM_SET_CAPTURE_DEPENDENCIES;
    sys::cuStreamUpdateCaptureDependencies_v2(stream, after, null(), len, replace.0 as _)
}

/// The driver will not list an edge of a special kind, such as cuBLAS makes, without its data.
#[inline]
#[track_caller]
pub(crate) unsafe fn dependencies(node: usize) -> Result<Vec<usize>> {
    match super::reviewed::raw_dependencies(node) {
        Err(error) if error.name() == Some("CUDA_ERROR_LOSSY_QUERY") => {
            let mut len = 0;
            sys::cuGraphNodeGetDependencies_v2(node as _, null_mut(), null_mut(), &mut len)?;
            let (mut nodes, mut data) = (vec![0usize; len], vec![std::mem::zeroed(); len]);
            sys::cuGraphNodeGetDependencies_v2(node as _, nodes.as_mut_ptr().cast(), data.as_mut_ptr(), &mut len)?;
            Ok(nodes)
        }
        listed => listed,
    }
}

#[inline]
pub(crate) fn check_launch_capture() -> Result<()> {
    Ok(())
}

#[inline]
#[track_caller]
pub(crate) unsafe fn instantiate(exec: *mut sys::CUgraphExec, graph: sys::CUgraph) -> Result<()> {
    sys::cuGraphInstantiateWithFlags(exec, graph, 0)
}

#[inline]
#[track_caller]
pub(crate) unsafe fn capture_tail(stream: sys::CUstream) -> Result<(*const sys::CUgraphNode, usize)> {
    let (mut status, mut nodes, mut len) = (Default::default(), null(), 0);
    let count = &raw mut len;
    match sys::cuStreamGetCaptureInfo_v3(stream, &mut status, null_mut(), null_mut(), &mut nodes, &mut null(), count) {
        Err(error) if error.kind() == ErrorKind::Unsupported && error.code().is_none() => {
            sys::cuStreamGetCaptureInfo_v2(stream, &mut status, null_mut(), null_mut(), &mut nodes, count)?
        }
        outcome => outcome?,
    }
    Ok((nodes, if status == sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_ACTIVE { len } else { 0 }))
}

pub(crate) unsafe fn twins(
    _: usize,
    clone: usize,
    nodes: impl Iterator<Item = usize>,
) -> Result<HashMap<usize, usize>> {
    let twin = |node| {
        let mut found = null_mut();
        sys::cuGraphNodeFindInClone(&mut found, node as _, clone as _).map(|()| (node, found as usize))
    };
    nodes.map(twin).collect()
}
