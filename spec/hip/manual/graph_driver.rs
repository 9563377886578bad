//! HIP's side of the ownership core's graphs.

use std::collections::HashMap;
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::atomic::Ordering;

use gpubind_support::{Error, ErrorKind, GraphDriver, GraphEditor, Handle, Result};

use super::driver::{DRIVER, Hip};
use super::graph_editor::OPEN_CAPTURES;
pub(crate) use super::spatial::copy_parameters as region_parameters;
use super::{CaptureMode, Device, Graph, UserObject, reviewed, sys};

/// The context that a batch of writes names. HIP refuses a null one, though its contexts are only its devices.
#[track_caller]
pub(crate) fn batch_context(device: &gpubind_support::Device) -> Result<usize> {
    let _current = device.enter()?;
    let mut context = null_mut();
    // SAFETY: it writes one handle.
    unsafe { sys::hipCtxGetCurrent(&mut context)? };
    Ok(context as usize)
}

impl Device {
    /// Sets which captures of other libraries forbid the calling thread to allocate, free and wait, and returns the
    /// mode that it had. gpubind's own captures forbid nothing.
    #[track_caller]
    pub fn exchange_capture_mode(&self, mode: CaptureMode) -> Result<CaptureMode> {
        let _current = self.0.enter()?;
        let mut mode = sys::hipStreamCaptureMode(reviewed::CAPTURE_MODE.variant(mode as usize)?);
        // SAFETY: it reads and writes one mode.
        unsafe { sys::hipThreadExchangeStreamCaptureMode(&mut mode)? };
        reviewed::CAPTURE_MODE.variant_of(mode.0, CaptureMode::ALL)
    }
}

// HIP is not told of these references. Each object lists the graphs that hold it, and HIP changes that list without a
// common lock whenever one of them is cloned, embedded, instantiated or destroyed.
impl Graph {
    /// Keeps `object` alive for this graph, and the clones and executable graphs made of it from now on. Twice is once.
    #[track_caller]
    pub fn retain(&self, object: &UserObject) -> Result<()> {
        // SAFETY: the ledger's clone is the graph's reference.
        unsafe { self.0.retain(&object.0, || Ok(())) }
    }

    /// Undoes [`retain`](Self::retain). An object that this graph only inherited, or never had, is an error.
    #[track_caller]
    pub fn release(&self, object: &UserObject) -> Result<()> {
        // SAFETY: the driver has no reference to take back.
        unsafe { self.0.release(&object.0, || Ok(())) }
    }
}

impl UserObject {
    /// The driver's handle, which lasts as long as this object. Release only the references that you add.
    pub fn as_raw(&self) -> sys::hipUserObject_t {
        self.0.raw() as _
    }
}

#[expect(unsafe_op_in_unsafe_fn, reason = "each unsafe method hands its own contract to the C function")]
// SAFETY: each method makes the HIP calls that do what the trait asks.
unsafe impl GraphDriver for Hip {
    unsafe fn capture_begin(&self, stream: usize) -> Result<()> {
        sys::hipStreamBeginCapture(stream as _, sys::hipStreamCaptureMode::hipStreamCaptureModeRelaxed)?;
        OPEN_CAPTURES.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }

    fn check_launch_capture(&self) -> Result<()> {
        if !super::CAPTURE_RUNS_LAUNCHES.applies() {
            return Ok(());
        }
        let error = Error::new(ErrorKind::Unsupported, "this release of HIP cannot put a module's kernel in a graph");
        Err(error.in_function("hipModuleLaunchKernel"))
    }

    unsafe fn capture_end(&self, stream: usize) -> Result<usize> {
        let mut graph = null_mut();
        OPEN_CAPTURES.fetch_sub(1, Ordering::Relaxed);
        sys::hipStreamEndCapture(stream as _, &mut graph)?;
        Ok(graph as usize)
    }

    unsafe fn graph_destroy(&self, graph: usize) -> Result<()> {
        sys::hipGraphDestroy(graph as _)
    }

    unsafe fn graph_instantiate(&self, graph: usize) -> Result<usize> {
        let mut exec = null_mut();
        sys::hipGraphInstantiate(&mut exec, graph as _, null_mut(), null_mut(), 0)?;
        Ok(exec as usize)
    }

    unsafe fn exec_destroy(&self, exec: usize) -> Result<()> {
        sys::hipGraphExecDestroy(exec as _)
    }

    unsafe fn exec_launch(&self, exec: usize, stream: usize) -> Result<()> {
        sys::hipGraphLaunch(exec as _, stream as _)
    }

    unsafe fn capture_tail(&self, stream: usize) -> Result<Vec<usize>> {
        let (mut status, mut nodes, mut len) = (Default::default(), null(), 0);
        sys::hipStreamGetCaptureInfo_v2(stream as _, &mut status, null_mut(), null_mut(), &mut nodes, &mut len)?;
        let active = status == sys::hipStreamCaptureStatus::hipStreamCaptureStatusActive;
        Ok((0..if active { len } else { 0 }).map(|index| *nodes.add(index) as usize).collect())
    }

    fn graph_create(&self) -> Result<usize> {
        let mut graph = null_mut();
        // SAFETY: it writes one handle.
        unsafe { sys::hipGraphCreate(&mut graph, 0)? };
        Ok(graph as usize)
    }

    unsafe fn graph_clone(&self, graph: usize) -> Result<usize> {
        let mut clone = null_mut();
        sys::hipGraphClone(&mut clone, graph as _)?;
        Ok(clone as usize)
    }

    // `hipGraphNodeFindInClone` searches the whole graph, for a number that threads count up without a lock. A clone has
    // its nodes and edges in the order of the original, so HIP lists them alike.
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

    // HIP rewrites the nodes that a running launch reads, and stops half way at a node that it cannot update.
    fn updates_are_isolated(&self) -> bool {
        false
    }

    fn graph_editor(&self) -> &'static dyn GraphEditor {
        &DRIVER
    }

    unsafe fn object_create(&self, data: *mut c_void, end: unsafe extern "C" fn(*mut c_void)) -> Result<usize> {
        let (mut object, flags) = (null_mut(), sys::hipUserObjectFlags::hipUserObjectNoDestructorSync);
        sys::hipUserObjectCreate(&mut object, data, Some(end), 1, flags.0 as _)?;
        Ok(object as usize)
    }

    unsafe fn object_release(&self, object: usize) -> Result<()> {
        sys::hipUserObjectRelease(object as _, 1)
    }
}
