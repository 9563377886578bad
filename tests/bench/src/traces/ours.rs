//! gpubind as a contestant.

use gpubind::cuda::{Buffer, Device, Function, LaunchConfig, Stream};

use super::replay::{Contestant, KERNEL, SOURCE, THREADS, Touch};
use super::shapes::{Request, STREAMS};
use crate::Outcome;
use crate::gpu::{peak_held, uninit};

pub struct Ours {
    device: Device,
    streams: Vec<Stream>,
    kernel: Function,
}

impl Ours {
    pub fn open() -> Outcome<Self> {
        let device = Device::new(0)?;
        let streams = (0..STREAMS).map(|_| device.stream()).collect::<Result<_, _>>()?;
        Ok(Self { kernel: device.compile(SOURCE)?.function(KERNEL)?, device, streams })
    }
}

impl Contestant for Ours {
    type Buffer = Buffer<u8>;

    fn allocate(&self, request: Request) -> Outcome<Buffer<u8>> {
        // SAFETY: a kernel fills it first.
        Ok(unsafe { uninit(&self.streams[request.stream], request.bytes)? })
    }

    unsafe fn launch(&self, buffer: &mut Buffer<u8>, touch: Touch) -> Outcome {
        let Touch { stream, blocks, len, stamp, checks, ticket, report } = touch;
        let (stream, config) = (&self.streams[stream], LaunchConfig::new(blocks, THREADS));
        // SAFETY: the caller vouches for the length and the report, and a kernel that checks only reads.
        unsafe {
            match checks {
                0 => stream.launch(&self.kernel, config, (buffer, len, stamp, checks, ticket, report))?,
                _ => stream.launch(&self.kernel, config, (&*buffer, len, stamp, checks, ticket, report))?,
            }
        }
        Ok(())
    }

    fn wait(&self) -> Outcome {
        Ok(self.streams.iter().try_for_each(Stream::synchronize)?)
    }

    fn peak_held(&self) -> Outcome<usize> {
        peak_held(&self.device)
    }
}
