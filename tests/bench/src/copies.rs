//! Copies of every size, timed until they have ended.

use std::cell::RefCell;

use gpubind::Tunable::{CopyThreads, StagingBytes};
use gpubind::cuda::Buffer;

use crate::Outcome;
use crate::gpu::{Gpu, pattern};
use crate::race::{completed, print_row, race};
use crate::raw::Handle;

const MIB: usize = 1 << 20;
const GIB: usize = 1 << 30;

/// The seconds of raw calls, gpubind and cudarc, for one size.
pub struct Point {
    pub bytes: usize,
    pub upload: [f64; 3],
    pub download: [f64; 3],
}

/// 1 GiB on the host twice, and on the device for each contender.
struct Memory {
    data: Vec<u8>,
    back: RefCell<Vec<u8>>,
    address: Handle,
    buffer: Buffer<u8>,
    peer: cudarc::driver::CudaSlice<u8>,
}

impl Memory {
    fn new(gpu: &Gpu) -> Outcome<Self> {
        let (address, buffer, peer) = (gpu.raw.memory(GIB)?, gpu.stream.zeros(GIB)?, gpu.peer.alloc_zeros(GIB)?);
        Ok(Self { data: pattern(GIB), back: vec![1; GIB].into(), address, buffer, peer })
    }

    /// A download is waited for each time, and uploads once for each batch.
    fn measure(&mut self, gpu: &Gpu, bytes: usize) -> Outcome<Point> {
        let Gpu { stream, raw, raw_stream, peer, .. } = gpu;
        let (batch, rounds) = ((16 * MIB / bytes).clamp(1, 200), (GIB / 8 / bytes).clamp(7, 101));
        let (data, back, address) = (&self.data[..bytes], &self.back, self.address);
        let (mut view, mut peer_view) = (self.buffer.slice_mut(..bytes)?, self.peer.slice_mut(..bytes));
        // SAFETY: both sides have that size, and outlive the wait.
        let direct = || unsafe { raw.upload(address, data.as_ptr(), bytes, *raw_stream) };
        let upload = race(
            rounds,
            [
                &mut || completed(batch, direct, || gpu.raw_wait()),
                &mut || completed(batch, || stream.upload_into(data, &mut view), || stream.synchronize()),
                &mut || completed(batch, || peer.memcpy_htod(data, &mut peer_view), || peer.synchronize()),
            ],
        )?;
        // SAFETY: likewise.
        let direct = || unsafe { raw.download(back.borrow_mut().as_mut_ptr(), address, bytes, *raw_stream) };
        let ours = || stream.download_into(&view, &mut back.borrow_mut()[..bytes]);
        let theirs = || peer.memcpy_dtoh(&peer_view, &mut back.borrow_mut()[..bytes]).and_then(|()| peer.synchronize());
        let download = race(
            rounds,
            [
                &mut || completed(batch, || direct().and_then(|()| gpu.raw_wait()), || gpu.raw_wait()),
                &mut || completed(batch, ours, || gpu.raw_wait()),
                &mut || completed(batch, theirs, || gpu.raw_wait()),
            ],
        )?;
        back.borrow_mut()[..bytes].fill(0xFF);
        ours()?;
        assert!(back.borrow()[..bytes] == *data);
        Ok(Point { bytes, upload, download })
    }
}

pub fn large(gpu: &Gpu) -> Outcome {
    let point = Memory::new(gpu)?.measure(gpu, GIB)?;
    print_row("Upload 1 GiB from a slice", Some(GIB), &point.upload);
    print_row("Download 1 GiB into a slice", Some(GIB), &point.download);
    Ok(())
}

/// Every power of 2 from 4 bytes to 1 GiB.
pub fn sweep(gpu: &Gpu) -> Outcome<Vec<Point>> {
    let mut memory = Memory::new(gpu)?;
    crate::race::print_header();
    let measure = |power: usize| {
        let point = memory.measure(gpu, 1 << power)?;
        print_row(&format!("Upload {} bytes", point.bytes), None, &point.upload);
        print_row(&format!("Download {} bytes", point.bytes), None, &point.download);
        Ok(point)
    };
    (2..=30).map(measure).collect()
}

/// The rates of 1 GiB for other numbers of threads and sizes of staging memory.
pub fn tune(gpu: &Gpu) -> Outcome {
    let (data, mut back, mut buffer) = (pattern(GIB), vec![1; GIB], gpu.stream.zeros::<u8>(GIB)?);
    println!("| Threads | Staging, MiB | Up, GB/s | Down, GB/s |\n|---|---|---|---|");
    let threads = [1, 2, 4, 12, 16].map(|threads| (threads, 32));
    for (threads, staging) in [0, 4, 8, 16, 32, 64, 128].map(|staging| (8, staging)).into_iter().chain(threads) {
        CopyThreads.set(threads);
        StagingBytes.set(staging * MIB);
        let stream = gpu.device.stream()?;
        let wait = || stream.synchronize();
        let [up] = race(3, [&mut || completed(1, || stream.upload_into(&data, &mut buffer), wait)])?;
        let [down] = race(3, [&mut || completed(1, || stream.download_into(&buffer, &mut back), wait)])?;
        println!("| {threads} | {staging} | {:.1} | {:.1} |", GIB as f64 / up / 1e9, GIB as f64 / down / 1e9);
    }
    assert!(back == data);
    Ok(())
}

pub fn pinned(gpu: &Gpu) -> Outcome {
    const BYTES: usize = 4 * MIB;
    let Gpu { stream, raw, raw_stream, .. } = gpu;
    let (address, host, wait) = (raw.memory(BYTES)?, raw.pinned(BYTES)?, || stream.synchronize());
    let (mut buffer, mut pinned, data) = (stream.zeros::<u8>(BYTES)?, gpu.device.pinned(BYTES)?, pattern(BYTES));
    pinned.write()?.copy_from_slice(&data);
    // SAFETY: all the memory has that size.
    let [up, down] = unsafe {
        host.copy_from_nonoverlapping(data.as_ptr(), BYTES);
        let up = race(
            101,
            [&mut || completed(16, || raw.upload(address, host, BYTES, *raw_stream), wait), &mut || {
                completed(16, || stream.copy(&pinned, &mut buffer), wait)
            }],
        )?;
        let down = race(
            101,
            [&mut || completed(16, || raw.download(host, address, BYTES, *raw_stream), wait), &mut || {
                completed(16, || stream.copy(&buffer, &mut pinned), wait)
            }],
        )?;
        [up, down]
    };
    assert!(stream.download(&buffer)? == data);
    print_row("Upload 4 MiB of pinned memory", Some(BYTES), &up);
    print_row("Download 4 MiB into pinned memory", Some(BYTES), &down);
    Ok(())
}
