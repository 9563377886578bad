//! The operations on graphs that the ownership core asks of a vendor.

use std::collections::HashMap;
use std::ffi::c_void;

use crate::{Error, ErrorKind, LaunchConfig, Result};

/// The part of a [`Driver`](crate::Driver) that is about captures. Its callers also keep other threads off the graph.
///
/// # Safety
///
/// As for [`Driver`](crate::Driver).
#[expect(clippy::missing_safety_doc, reason = "`Driver` states one contract for all the methods")]
pub unsafe trait GraphDriver: GraphEditor {
    /// Starts to capture a stream, in the mode that forbids nothing on other streams and threads.
    #[track_caller]
    unsafe fn capture_begin(&self, stream: usize) -> Result<()>;
    /// Starts such a capture into a graph, after some of its nodes. If that ends with an error, the graph is destroyed.
    #[track_caller]
    unsafe fn capture_resume(&self, stream: usize, graph: usize, after: &[usize]) -> Result<()>;
    /// Makes the next captured work follow just these nodes.
    #[track_caller]
    unsafe fn capture_follow(&self, stream: usize, after: &[usize]) -> Result<()>;
    /// Lets this thread's calls pass the captures of other code, which would otherwise be spoilt by them.
    fn relax_captures(&self) -> Result<()>;
    /// The nodes that the next captured work will follow.
    #[track_caller]
    unsafe fn capture_tail(&self, stream: usize) -> Result<Vec<usize>> {
        // SAFETY: the caller owes the same, and has the stream to itself, so the list stays as it was told.
        unsafe {
            let (true, nodes, len @ 1..) = self.capture_state(stream)? else { return Ok(Vec::new()) };
            Ok(std::slice::from_raw_parts(nodes as *const usize, len).to_vec())
        }
    }
    /// Ends a capture, and gives its graph.
    #[track_caller]
    unsafe fn capture_end(&self, stream: usize) -> Result<usize>;
}

/// The address of an array of nodes, to be read. Drivers want null for none.
#[inline]
pub fn node_list(nodes: &[usize]) -> usize {
    if nodes.is_empty() { 0 } else { nodes.as_ptr().expose_provenance() }
}

/// What the loaded release gets wrong about graphs.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct GraphFaults {
    /// It keeps to the edges, and to the stream of a replay, only in a chain that starts with its oldest node.
    pub branches: bool,
    /// It loses changes to embedded graphs.
    pub children: bool,
    /// Its nodes that record and wait for events are not as sound as the calls.
    pub events: bool,
    /// It loses changes that are made while a node is switched off.
    pub off_nodes: bool,
    /// A graph with a node that is switched off, or has been, may run other work than its own.
    pub switches: bool,
    /// Each change to an executable graph takes memory until that is destroyed.
    pub changes_leak: bool,
    /// Instantiating takes stack for each node.
    pub recursion: bool,
    /// A node that is destroyed leaves some of its edges behind.
    pub dangling_edges: bool,
    /// A node that fills several rows does that right only with bytes.
    pub wide_fills: bool,
    /// A node cannot be given a fill of several rows later.
    pub refills: bool,
    /// A node that copies another device's memory runs on that device, out of order or not at all.
    pub stray_copies: bool,
}

impl GraphFaults {
    /// Whether it has one that shows in a graph whose nodes are all on.
    #[inline]
    pub(crate) fn any(self) -> bool {
        self != Self { switches: self.switches, ..Self::default() }
    }
}

/// What each vendor does its own way, and the calls with which the core rewrites a graph into what that runs right.
///
/// # Safety
///
/// As for [`GraphDriver`].
#[expect(clippy::missing_safety_doc, reason = "`Driver` states one contract for all the methods")]
pub unsafe trait GraphEditor: super::DriverCalls + Sync {
    /// Those of the loaded release.
    fn faults(&self) -> GraphFaults;
    /// Whether the release has [`capture_resume`](GraphDriver::capture_resume).
    fn resumes_captures(&self) -> bool;
    /// Fails if a module's kernel cannot be a node: a launch on a stream that is being captured would run it.
    #[track_caller]
    fn check_launch_capture(&self) -> Result<()> {
        Ok(())
    }
    /// Whether a stream's capture is active, and the address and the number of the nodes that its next work will follow.
    #[track_caller]
    unsafe fn capture_state(&self, stream: usize) -> Result<(bool, usize, usize)>;
    /// The copy of at least each of a graph's `nodes` in a clone that has not been changed.
    #[track_caller]
    unsafe fn twins(
        &self,
        graph: usize,
        clone: usize,
        nodes: &mut dyn Iterator<Item = usize>,
    ) -> Result<HashMap<usize, usize>>;
    /// The nodes from which an edge leads to this one.
    #[track_caller]
    unsafe fn node_dependencies(&self, node: usize) -> Result<Vec<usize>>;
    /// Whether a change to a node leaves earlier launches alone, and has changed nothing if it fails.
    fn updates_are_isolated(&self) -> bool;
    /// Adds an edge, or removes it.
    #[track_caller]
    unsafe fn set_edge(&self, graph: usize, from: usize, to: usize, add: bool) -> Result<()> {
        // SAFETY: the caller owes the same.
        unsafe { if add { self.add_edge(graph, from, to) } else { self.remove_edge(graph, from, to) } }
    }
    /// Adds a node that records an event, or waits for it.
    #[track_caller]
    unsafe fn add_event(&self, graph: usize, after: &[usize], event: usize, is_record: bool) -> Result<usize> {
        let add = if is_record { Self::add_record_node } else { Self::add_wait_node };
        // SAFETY: the caller owes the same, and the list outlives the call.
        unsafe { add(self, graph, node_list(after), after.len(), event) }
    }
    /// Queues a kernel whose blocks are all resident together, for a driver whose nodes cannot. `values` is only read.
    #[track_caller]
    unsafe fn launch_cooperative(
        &self,
        _stream: usize,
        _function: usize,
        _config: &LaunchConfig,
        _values: *mut *mut c_void,
    ) -> Result<()> {
        Err(Error::new(ErrorKind::Unsupported, "this driver's own nodes are cooperative"))
    }
}
