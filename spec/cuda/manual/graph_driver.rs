//! CUDA's side of the ownership core's graphs.

use std::collections::HashMap;
use std::ffi::c_void;
use std::ptr::{null, null_mut};

use gpubind_support::{ErrorKind, GraphDriver, GraphEditor, Handle, Result};

use super::driver::Cuda;
use super::graph_hooks::NoUses;
pub(crate) use super::spatial::copy_parameters as region_parameters;
use super::{CaptureMode, Device, Graph, UserObject, reviewed, sys};

/// The context that a batch of writes names.
pub(crate) fn batch_context(device: &gpubind_support::Device) -> Result<usize> {
    Ok(device.context())
}

impl Device {
    /// Sets which captures of other libraries forbid the calling thread to allocate, free and wait, and returns the
    /// mode that it had. gpubind's own captures forbid nothing.
    #[track_caller]
    pub fn exchange_capture_mode(&self, mode: CaptureMode) -> Result<CaptureMode> {
        let _current = self.0.enter()?;
        let mut mode = sys::CUstreamCaptureMode(reviewed::CAPTURE_MODE.variant(mode as usize)?);
        // SAFETY: it reads and writes one mode.
        unsafe { sys::cuThreadExchangeStreamCaptureMode(&mut mode)? };
        reviewed::CAPTURE_MODE.variant_of(mode.0, CaptureMode::ALL)
    }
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

impl UserObject {
    /// The driver's handle, which lasts as long as this object. Release only the references that you add.
    pub fn as_raw(&self) -> sys::CUuserObject {
        self.0.raw() as _
    }
}

#[expect(unsafe_op_in_unsafe_fn, reason = "each unsafe method hands its own contract to the C function")]
// SAFETY: each method makes the CUDA calls that do what the trait asks.
unsafe impl GraphDriver for Cuda {
    unsafe fn capture_begin(&self, stream: usize) -> Result<()> {
        sys::cuStreamBeginCapture_v2(stream as _, sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED)
    }

    fn check_launch_capture(&self) -> Result<()> {
        Ok(())
    }

    unsafe fn capture_end(&self, stream: usize) -> Result<usize> {
        let mut graph = null_mut();
        sys::cuStreamEndCapture(stream as _, &mut graph)?;
        Ok(graph as usize)
    }

    unsafe fn graph_destroy(&self, graph: usize) -> Result<()> {
        sys::cuGraphDestroy(graph as _)
    }

    unsafe fn graph_instantiate(&self, graph: usize) -> Result<usize> {
        let mut exec = null_mut();
        sys::cuGraphInstantiateWithFlags(&mut exec, graph as _, 0)?;
        Ok(exec as usize)
    }

    unsafe fn exec_destroy(&self, exec: usize) -> Result<()> {
        sys::cuGraphExecDestroy(exec as _)
    }

    unsafe fn exec_launch(&self, exec: usize, stream: usize) -> Result<()> {
        sys::cuGraphLaunch(exec as _, stream as _)
    }

    unsafe fn capture_tail(&self, stream: usize) -> Result<Vec<usize>> {
        let (mut status, mut nodes, mut len) = (Default::default(), null(), 0);
        let (stream, count) = (stream as _, &raw mut len);
        match sys::cuStreamGetCaptureInfo_v3(stream, &mut status, null_mut(), null_mut(), &mut nodes, null_mut(), count)
        {
            Err(error) if error.kind() == ErrorKind::Unsupported && error.code().is_none() => {
                sys::cuStreamGetCaptureInfo_v2(stream, &mut status, null_mut(), null_mut(), &mut nodes, count)?
            }
            outcome => outcome?,
        }
        let active = status == sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_ACTIVE;
        Ok((0..if active { len } else { 0 }).map(|index| *nodes.add(index) as usize).collect())
    }

    fn graph_create(&self) -> Result<usize> {
        let mut graph = null_mut();
        // SAFETY: it writes one handle.
        unsafe { sys::cuGraphCreate(&mut graph, 0)? };
        Ok(graph as usize)
    }

    unsafe fn graph_clone(&self, graph: usize) -> Result<usize> {
        let mut clone = null_mut();
        sys::cuGraphClone(&mut clone, graph as _)?;
        Ok(clone as usize)
    }

    unsafe fn twins(
        &self,
        _: usize,
        clone: usize,
        nodes: &mut dyn Iterator<Item = usize>,
    ) -> Result<HashMap<usize, usize>> {
        let twin = |node| {
            let mut found = null_mut();
            sys::cuGraphNodeFindInClone(&mut found, node as _, clone as _).map(|()| (node, found as usize))
        };
        nodes.map(twin).collect()
    }

    unsafe fn node_dependencies(&self, node: usize) -> Result<Vec<usize>> {
        reviewed::raw_dependencies(node)
    }

    fn updates_are_isolated(&self) -> bool {
        true
    }

    fn graph_editor(&self) -> &'static dyn GraphEditor {
        &super::driver::DRIVER
    }

    unsafe fn object_create(&self, data: *mut c_void, end: unsafe extern "C" fn(*mut c_void)) -> Result<usize> {
        let (mut object, flags) = (null_mut(), sys::CUuserObject_flags::CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
        sys::cuUserObjectCreate(&mut object, data, Some(end), 1, flags.0 as _)?;
        Ok(object as usize)
    }

    unsafe fn object_release(&self, object: usize) -> Result<()> {
        sys::cuUserObjectRelease(object as _, 1)
    }
}
