//! cudarc as a contestant. Its memory comes from the driver's stream-ordered pool.

use std::sync::Arc;

use cudarc::driver::result::{device, mem_pool};
use cudarc::driver::sys::CUmemPool_attribute::{CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH};
use cudarc::driver::sys::CUmemoryPool;
use cudarc::driver::{
    CudaContext, CudaFunction, CudaSlice, CudaStream, DeviceRepr, LaunchArgs, LaunchConfig, PushKernelArg,
};

use super::replay::{Contestant, KERNEL, SOURCE, THREADS, Touch};
use super::shapes::{Request, STREAMS};
use crate::Outcome;
use crate::gpu::peer_kernel;

pub struct Peer {
    pub streams: Vec<Arc<CudaStream>>,
    kernel: CudaFunction,
    pool: CUmemoryPool,
}

impl Peer {
    pub fn open(context: &Arc<CudaContext>) -> Outcome<Self> {
        let streams = (0..STREAMS).map(|_| context.new_stream()).collect::<Result<_, _>>()?;
        // SAFETY: the device is the context's.
        let pool = unsafe { device::get_mem_pool(context.cu_device())? };
        Ok(Self { streams, kernel: peer_kernel(context, SOURCE, KERNEL)?, pool })
    }

    /// At its quickest: with no events, and a pool that does not give its memory back at each wait.
    pub fn untracked(context: &Arc<CudaContext>) -> Outcome<Self> {
        let (peer, mut threshold) = (Self::open(context)?, u64::MAX);
        // SAFETY: each buffer stays on its stream, and the attribute has 64 bits.
        unsafe {
            context.disable_event_tracking();
            mem_pool::set_attribute(peer.pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, (&raw mut threshold).cast())?;
        }
        Ok(peer)
    }

    /// # Safety
    ///
    /// As for `Contestant::launch`, where `buffer` is or points to the memory.
    pub unsafe fn touch<'a, B>(&'a self, buffer: B, touch: &'a Touch) -> Outcome
    where
        LaunchArgs<'a>: PushKernelArg<B>,
    {
        let Touch { stream, blocks, len, stamp, checks, ticket, report } = touch;
        let config = LaunchConfig { grid_dim: (*blocks, 1, 1), block_dim: (THREADS, 1, 1), shared_mem_bytes: 0 };
        let mut builder = self.streams[*stream].launch_builder(&self.kernel);
        builder.arg(buffer);
        push(&mut builder, len);
        [stamp, checks, ticket].into_iter().for_each(|word| push(&mut builder, word));
        push(&mut builder, report);
        // SAFETY: those are the kernel's parameters, and the caller vouches for them.
        unsafe { builder.launch(config)? };
        Ok(())
    }
}

/// In `touch`, the bound on `B` hides the other forms of `arg`.
fn push<'a>(builder: &mut LaunchArgs<'a>, value: &'a impl DeviceRepr) {
    builder.arg(value);
}

impl Contestant for Peer {
    type Buffer = CudaSlice<u8>;

    fn allocate(&self, request: Request) -> Outcome<CudaSlice<u8>> {
        // SAFETY: a kernel fills it first.
        Ok(unsafe { self.streams[request.stream].alloc(request.bytes)? })
    }

    unsafe fn launch(&self, buffer: &mut CudaSlice<u8>, touch: Touch) -> Outcome {
        // SAFETY: the caller owes the same, and a kernel that checks only reads.
        unsafe { if touch.checks == 0 { self.touch(buffer, &touch) } else { self.touch(&*buffer, &touch) } }
    }

    fn wait(&self) -> Outcome {
        Ok(self.streams.iter().try_for_each(|stream| stream.synchronize())?)
    }

    fn peak_held(&self) -> Outcome<usize> {
        let mut bytes = 0u64;
        // SAFETY: the attribute has 64 bits.
        unsafe { mem_pool::get_attribute(self.pool, CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH, (&raw mut bytes).cast())? };
        Ok(bytes as usize)
    }
}
