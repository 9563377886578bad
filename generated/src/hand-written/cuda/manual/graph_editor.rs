//! The calls with which the core cuts a graph round a copy that is too large for one of CUDA's nodes.

use gpubind_support::{GraphEditor, Result};

use super::driver::Cuda;
use super::{reviewed, sys};

#[expect(unsafe_op_in_unsafe_fn, reason = "each unsafe method hands its own contract to the C function")]
// SAFETY: each method makes the CUDA calls that do what the trait asks.
unsafe impl GraphEditor for Cuda {
    unsafe fn set_edge(&self, graph: usize, mut from: usize, mut to: usize, add: bool) -> Result<()> {
        let (from, to) = (&raw mut from as usize, &raw mut to as usize);
        if add { reviewed::raw_add_edge(graph, from, to) } else { reviewed::raw_remove_edge(graph, from, to) }
    }

    unsafe fn add_event(&self, graph: usize, after: &[usize], event: usize, is_record: bool) -> Result<usize> {
        let add = if is_record { sys::cuGraphAddEventRecordNode } else { sys::cuGraphAddEventWaitNode };
        let mut node = std::ptr::null_mut();
        add(&mut node, graph as _, super::graph_driver::nodes(after), after.len(), event as _)?;
        Ok(node as usize)
    }

    unsafe fn node_destroy(&self, node: usize) -> Result<()> {
        sys::cuGraphDestroyNode(node as _)
    }

    unsafe fn set_enabled(&self, exec: usize, node: usize, enabled: bool) -> Result<()> {
        sys::cuGraphNodeSetEnabled(exec as _, node as _, enabled.into())
    }
}
