//! What CUDA's graphs do their own way.

use std::collections::HashMap;

use gpubind_support::{ErrorKind, GraphEditor, GraphFaults, Result};

use super::driver::Vendor;
use super::{CaptureStatus, reviewed};

/// The context that a batch of writes names.
#[inline]
pub(crate) fn batch_context(device: &gpubind_support::Device) -> Result<usize> {
    Ok(device.context())
}

#[expect(unsafe_op_in_unsafe_fn, reason = "each unsafe method hands its own contract to the C function")]
// SAFETY: each method makes the CUDA calls that do what the trait asks. The core cuts CUDA's graphs only round a node that
// is switched off, and a copy that does not fit one node.
unsafe impl GraphEditor for Vendor {
    /// On driver 580 a small fill that is off can run, undo another node's write or fault the device. Kernels and copies
    /// that are both switched and changed give wrong results too. No release is known to be sound.
    fn faults(&self) -> GraphFaults {
        GraphFaults { switches: true, ..GraphFaults::default() }
    }

    fn updates_are_isolated(&self) -> bool {
        true
    }

    fn resumes_captures(&self) -> bool {
        super::library().supports("cuStreamBeginCaptureToGraph")
    }

    unsafe fn capture_state(&self, stream: usize) -> Result<(bool, usize, usize)> {
        let (status, nodes, len) = match reviewed::raw_whole_capture_tail(stream) {
            // The driver lacks the function, as opposed to having refused the call.
            Err(error) if error.kind() == ErrorKind::Unsupported && error.code().is_none() => {
                reviewed::raw_capture_tail(stream)
            }
            outcome => outcome,
        }?;
        Ok((status == CaptureStatus::Active, nodes, len))
    }

    unsafe fn twins(
        &self,
        _: usize,
        clone: usize,
        nodes: &mut dyn Iterator<Item = usize>,
    ) -> Result<HashMap<usize, usize>> {
        nodes.map(|node| Ok((node, reviewed::raw_twin(node, clone)?))).collect()
    }

    /// The driver will not list an edge of a special kind, such as cuBLAS makes, without its data.
    unsafe fn node_dependencies(&self, node: usize) -> Result<Vec<usize>> {
        match reviewed::raw_dependencies(node) {
            Err(error) if error.name() == Some("CUDA_ERROR_LOSSY_QUERY") => Ok(reviewed::raw_edges_to(node)?.0),
            listed => listed,
        }
    }
}
