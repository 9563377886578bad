//! The host's time for small calls.

use std::hint::black_box;

use cudarc::driver::PushKernelArg;
use gpubind::cuda::LaunchConfig;
use gpubind::portable;

use crate::Outcome;
use crate::gpu::{Gpu, pattern};
use crate::race::{print_row, queued, race};
use crate::raw::made;

const ROUNDS: usize = 2001;
/// Too few to fill the driver's queue.
const BATCH: usize = 200;
const KIB: usize = 1024;
const LEN: u32 = 256;

pub fn launch(gpu: &Gpu) -> Outcome {
    let (Gpu { stream, raw, peer, .. }, config) = (gpu, LaunchConfig::for_len(LEN as usize));
    let ones = [1u32; LEN as usize];
    let addresses = [raw.memory(KIB)?, raw.memory(KIB)?, raw.memory(KIB)?];
    let (a, b, mut sum) = (stream.upload(&ones)?, stream.upload(&ones)?, stream.upload(&ones)?);
    let (any_stream, any_add) = (portable::Stream::from(stream.clone()), portable::Function::from(gpu.add.clone()));
    let (any_a, any_b, mut any_sum) = (any_stream.upload(&ones)?, any_stream.upload(&ones)?, any_stream.upload(&ones)?);
    let (peer_a, peer_b, mut peer_sum) = (peer.clone_htod(&ones)?, peer.clone_htod(&ones)?, peer.clone_htod(&ones)?);
    let peer_config = cudarc::driver::LaunchConfig { grid_dim: (1, 1, 1), block_dim: (LEN, 1, 1), shared_mem_bytes: 0 };
    // SAFETY: the kernel touches `LEN` elements of each buffer.
    let [direct, ours, portable, theirs] = unsafe {
        let mut peer_launch = || {
            let mut builder = peer.launch_builder(&gpu.peer_add);
            builder.arg(&peer_a).arg(&peer_b).arg(&mut peer_sum).arg(&LEN).launch(peer_config).map(drop)
        };
        let mut launch = || stream.launch(&gpu.add, config, (&a, &b, &mut sum, LEN));
        let mut any_launch = || any_stream.launch(&any_add, config, (&any_a, &any_b, &mut any_sum, LEN));
        race(
            ROUNDS,
            [
                &mut || queued(BATCH, || raw.add(gpu.raw_add, gpu.raw_stream, addresses, LEN), || gpu.raw_wait()),
                &mut || queued(BATCH, &mut launch, || stream.synchronize()),
                &mut || queued(BATCH, &mut any_launch, || any_stream.synchronize()),
                &mut || queued(BATCH, &mut peer_launch, || peer.synchronize()),
            ],
        )?
    };
    assert_eq!([stream.download(&sum)?, any_stream.download(&any_sum)?], [[2; LEN as usize]; 2]);
    print_row("Launch with three buffers", None, &[direct, ours, theirs]);
    print_row("The same through `portable`", None, &[direct, portable]);
    Ok(())
}

pub fn upload(gpu: &Gpu) -> Outcome {
    let (Gpu { stream, raw, peer, .. }, data) = (gpu, pattern(KIB));
    let (address, mut buffer, mut peer_buffer) = (raw.memory(KIB)?, stream.zeros(KIB)?, peer.alloc_zeros::<u8>(KIB)?);
    let (pinned, mut next) = (raw.pinned(BATCH * KIB)?, (0..BATCH).cycle());
    // SAFETY: each copy is of the size of both its sides, and a batch ends before a pinned piece is used again.
    let [direct, bounced, ours, theirs] = unsafe {
        let mut bounce = || {
            let piece = pinned.add(next.next().unwrap_or(0) * KIB);
            piece.copy_from_nonoverlapping(data.as_ptr(), KIB);
            raw.upload(address, piece, KIB, gpu.raw_stream)
        };
        race(
            ROUNDS,
            [
                &mut || queued(BATCH, || raw.upload(address, data.as_ptr(), KIB, gpu.raw_stream), || gpu.raw_wait()),
                &mut || queued(BATCH, &mut bounce, || gpu.raw_wait()),
                &mut || queued(BATCH, || stream.upload_into(&data, &mut buffer), || stream.synchronize()),
                &mut || queued(BATCH, || peer.memcpy_htod(&data, &mut peer_buffer), || peer.synchronize()),
            ],
        )?
    };
    assert_eq!(stream.download(&buffer)?, data);
    print_row("Upload 1 KiB from a slice", None, &[direct, ours, theirs]);
    print_row("The same, raw through pinned memory", None, &[bounced, ours]);
    Ok(())
}

pub fn allocate(gpu: &Gpu) -> Outcome {
    let Gpu { device, raw, raw_stream, peer, .. } = gpu;
    // SAFETY: the memory is never read, and is freed once.
    let seconds = unsafe {
        // It keeps the driver's pool from giving its memory back at each wait.
        made(|address| raw.alloc_async(address, KIB, *raw_stream))?;
        let direct = || raw.free_async(made(|address| raw.alloc_async(address, KIB, *raw_stream))?, *raw_stream);
        race(
            ROUNDS,
            [
                &mut || queued(BATCH, direct, || gpu.raw_wait()),
                &mut || queued(BATCH, || device.uninit::<u8>(black_box(KIB)).map(drop), || gpu.raw_wait()),
                &mut || queued(BATCH, || peer.alloc::<u8>(KIB).map(drop), || peer.synchronize()),
            ],
        )?
    };
    print_row("Allocate and drop 1 KiB", None, &seconds);
    Ok(())
}
