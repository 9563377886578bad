//! What every row on a real device starts with.

use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaFunction, CudaStream};
use gpubind::cuda::{Buffer, Device, Function, Stream};

use crate::Outcome;
use crate::raw::{Handle, Raw};

pub const SOURCE: &str = r#"
extern "C" __global__ void add(const unsigned *a, const unsigned *b, unsigned *sum, unsigned n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) sum[i] = a[i] + b[i];
}"#;

/// Raw calls use gpubind's stream and kernel, and memory of their own.
pub struct Gpu {
    pub device: Device,
    pub stream: Stream,
    pub add: Function,
    pub raw: Raw,
    pub raw_stream: Handle,
    pub raw_add: Handle,
    pub peer: Arc<CudaStream>,
    pub peer_add: CudaFunction,
}

impl Gpu {
    pub fn open() -> Outcome<Self> {
        let device = Device::new(0)?;
        let (stream, add, context) = (device.stream()?, device.compile(SOURCE)?.function("add")?, CudaContext::new(0)?);
        let peer_add = peer_kernel(&context, SOURCE, "add")?;
        let (raw_stream, raw_add) = (stream.as_raw() as Handle, add.as_raw() as Handle);
        Ok(Self { device, stream, add, raw: Raw::load()?, raw_stream, raw_add, peer: context.new_stream()?, peer_add })
    }

    pub fn raw_wait(&self) -> Outcome {
        // SAFETY: the stream lives.
        unsafe { self.raw.synchronize(self.raw_stream) }
    }
}

pub fn peer_kernel(context: &Arc<CudaContext>, source: &str, name: &str) -> Outcome<CudaFunction> {
    let mut program = gpubind::nvrtc::Program::new(source, "kernel.cu", &[])?;
    program.compile(&[])?;
    Ok(context.load_module(cudarc::nvrtc::Ptx::from_src(program.ptx()?))?.load_function(name)?)
}

/// A buffer for work on `stream`.
///
/// # Safety
///
/// It must be written before it is read.
#[inline]
pub unsafe fn uninit(stream: &Stream, bytes: usize) -> gpubind::Result<Buffer<u8>> {
    // SAFETY: the caller owes the same.
    unsafe { stream.uninit(bytes) }
}

/// The most device memory that gpubind has held.
pub fn peak_held(device: &Device) -> Outcome<usize> {
    Ok(device.memory_stats().peak_held)
}

/// Bytes with a prime period, on pages that have been touched.
pub fn pattern(bytes: usize) -> Vec<u8> {
    let mut data = (0..251).collect::<Vec<u8>>().repeat(bytes / 251 + 1);
    data.truncate(bytes);
    data
}
