//! Sharing the driver with foreign code that has its own idea of the current device.

use std::ptr::null_mut;

use gpubind::portable::Device;
use gpubind::{ErrorKind, Result, cuda, hip};

use super::rig::{LEN, Rig, is_hip, refused};
use crate::needs::Outcome;

scenarios! {
    Portable + Simulated: [a_call_that_the_driver_fails_switches_back],
    Cuda: [
        the_primary_context_is_shared_both_ways,
        a_private_context_of_foreign_code_is_not_used,
        the_stack_of_contexts_is_as_foreign_code_left_it,
    ],
    Hip: [a_device_that_foreign_code_selects_is_not_used],
}

/// Foreign code that has made something other than the first device current on this thread.
pub struct Neighbour {
    is_hip: bool,
    own: usize,
}

impl Neighbour {
    /// On HIP it selects the last device, so with only one it changes nothing.
    pub fn arrive() -> Result<Self> {
        let (is_hip, mut private) = (is_hip(&Device::new(0)?), null_mut());
        // SAFETY: these only change what is current on this thread.
        unsafe {
            match is_hip {
                true => hip::sys::hipSetDevice(hip::Device::count()? as i32 - 1)?,
                false => cuda::sys::cuCtxCreate_v2(&mut private, 0, cuda::Device::new(0)?.as_raw())?,
            }
        }
        Ok(Self { is_hip, own: current(is_hip)? })
    }

    /// Panics unless its own is current.
    #[track_caller]
    pub fn check(&self) -> Result<()> {
        assert_eq!(current(self.is_hip)?, self.own, "what foreign code had made current was not put back");
        Ok(())
    }
}

impl Drop for Neighbour {
    fn drop(&mut self) {
        // SAFETY: gpubind holds nothing of that context.
        let _ =
            unsafe { if self.is_hip { hip::sys::hipSetDevice(0) } else { cuda::sys::cuCtxDestroy_v2(self.own as _) } };
    }
}

fn current(is_hip: bool) -> Result<usize> {
    let (mut device, mut context) = (0, null_mut());
    // SAFETY: each writes one value.
    unsafe {
        match is_hip {
            true => hip::sys::hipGetDevice(&mut device).map(|()| device as usize),
            false => cuda::sys::cuCtxGetCurrent(&mut context).map(|()| context as usize),
        }
    }
}

/// Lets `disturb` change what is current before each call, which must leave that so.
fn works_despite(rig: &Rig, disturb: impl Fn() -> Result<()>) -> Outcome {
    let is_hip = is_hip(&rig.device);
    let around = |call: &mut dyn FnMut() -> Result<()>| -> Result<()> {
        let before = disturb().and_then(|()| current(is_hip))?;
        call()?;
        assert!(current(is_hip)? == before || (!is_hip && before == 0));
        Ok(())
    };
    let (mut made, mut read) = (Vec::new(), Vec::new());
    around(&mut || rig.stream.upload(&[1u32; LEN]).map(|data| made.push(data)))?;
    around(&mut || rig.add_one(&rig.other, &mut made[0]))?;
    around(&mut || rig.stream.download(&made[0]).map(|data| read = data))?;
    assert_eq!(read, [2; LEN]);
    around(&mut || rig.device.stream().map(drop))?;
    Ok(around(&mut || made.remove(0).close())?)
}

fn a_call_that_the_driver_fails_switches_back(rig: &Rig) -> Outcome {
    let (sim, mut data, neighbour) = (rig.simulator()?, rig.stream.zeros::<u32>(LEN)?, Neighbour::arrive()?);
    sim.fail(1, Some(rig.pick("hipModuleLaunchKernel", "cuLaunchKernel")), 1);
    refused(rig.add_one(&rig.stream, &mut data), ErrorKind::InvalidValue, &[]);
    neighbour.check()?;
    refused(rig.device.pinned::<u8>(usize::MAX / 4), ErrorKind::OutOfMemory, &[]);
    Ok(neighbour.check()?)
}

fn the_stack_of_contexts_is_as_foreign_code_left_it(rig: &Rig) -> Outcome {
    let (below, above) = (Neighbour::arrive()?, Neighbour::arrive()?);
    assert_eq!(rig.stream.download(&rig.other.upload(&[7u32])?)?, [7]);
    above.check()?;
    drop(above);
    Ok(below.check()?)
}

fn the_primary_context_is_shared_both_ways(rig: &Rig) -> Outcome {
    // Pages belong to no context, but an allocation of its own does.
    gpubind::Tunable::BlockCacheBytes.set(0);
    let (device, data) = (cuda::Device::new(0)?, rig.stream.zeros::<u32>(LEN)?);
    let (mut primary, mut current, mut owner) = (null_mut(), null_mut(), null_mut::<cuda::sys::CUctx_st>());
    let (address, attribute) = (data.device_ptr(), cuda::sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_CONTEXT);
    // SAFETY: each call writes one context, and only the reference that is taken here is released.
    unsafe {
        cuda::sys::cuDevicePrimaryCtxRetain(&mut primary, device.as_raw())?;
        cuda::sys::cuCtxGetCurrent(&mut current)?;
        cuda::sys::cuPointerGetAttribute((&raw mut owner).cast(), attribute, address.unwrap_or_default())?;
        cuda::sys::cuDevicePrimaryCtxRelease_v2(device.as_raw())?;
    }
    assert_eq!([device.as_raw_context(), current, owner], [primary; 3]);
    assert_eq!(rig.stream.download(&data)?, [0; LEN]);
    Ok(())
}

fn a_private_context_of_foreign_code_is_not_used(rig: &Rig) -> Outcome {
    let mut private = null_mut();
    // SAFETY: the context is live whenever it is made current, and gpubind holds nothing of it.
    unsafe {
        cuda::sys::cuCtxCreate_v2(&mut private, 0, cuda::Device::new(0)?.as_raw())?;
        works_despite(rig, || cuda::sys::cuCtxSetCurrent(private))?;
        works_despite(rig, || cuda::sys::cuCtxSetCurrent(null_mut()))?;
        cuda::sys::cuCtxDestroy_v2(private)?;
    }
    Ok(())
}

fn a_device_that_foreign_code_selects_is_not_used(rig: &Rig) -> Outcome {
    rig.second_device()?;
    // SAFETY: it only selects a device for this thread.
    works_despite(rig, || unsafe { hip::sys::hipSetDevice(1) })
}
