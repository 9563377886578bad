//! What gpubind keeps of a graph in HIP's place.

use gpubind_support::{GraphNode, Result};

use super::{Graph, UserObject};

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

    // HIP is not told of these references. Each object lists the graphs that hold it, and HIP changes that list without a
    // common lock whenever one of them is cloned, embedded, instantiated or destroyed.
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
