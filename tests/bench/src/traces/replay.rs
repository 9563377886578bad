//! Replaying a trace on one allocator, with kernels in flight.

use std::ptr;
use std::time::{Duration, Instant};

use cudarc::driver::result::malloc_host;

use super::shapes::{Request, STREAMS, Step, Trace};
use crate::Outcome;
use crate::race::{Stopwatch, median};

const PASSES: usize = 8;
/// The first passes, which are not warm.
const WARM_UP: usize = 3;
/// The kernels that a stream may have waiting. With a full queue, any call of the driver's would wait for a kernel.
const LEAD: u32 = 128;
pub const STALL: f64 = 100e-6;

pub const SOURCE: &str = include_str!("touch.cu");
pub const KERNEL: &str = "touch";
pub const THREADS: u32 = 256;

/// An allocator with `STREAMS` streams. Dropping a buffer gives it back.
pub trait Contestant {
    type Buffer;

    fn allocate(&self, request: Request) -> Outcome<Self::Buffer>;

    /// # Safety
    ///
    /// The buffer must be for `touch.stream`, and hold `touch.len` times 16 bytes. The report must outlive the kernel.
    unsafe fn launch(&self, buffer: &mut Self::Buffer, touch: Touch) -> Outcome;

    /// Waits for each stream.
    fn wait(&self) -> Outcome;

    /// The most bytes that it has had from the driver at once.
    fn peak_held(&self) -> Outcome<usize>;
}

/// A launch of the kernel. The fields from `len` on are its parameters after the buffer.
pub struct Touch {
    pub stream: usize,
    pub blocks: u32,
    pub len: usize,
    pub stamp: u32,
    pub checks: u32,
    pub ticket: u32,
    pub report: usize,
}

/// As in the kernel.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Report {
    started: u32,
    wrong: u32,
}

/// How far one stream has got. Asking the driver instead would tell its pool what has finished.
struct Progress {
    report: *mut Report,
    launched: u32,
}

impl Progress {
    fn new() -> Outcome<Self> {
        // SAFETY: the memory has the size of a report, and is never freed.
        let report = unsafe {
            let report = malloc_host(size_of::<Report>(), 0)?.cast::<Report>();
            report.write(Report::default());
            report
        };
        Ok(Self { report, launched: 0 })
    }

    fn report(&self) -> Report {
        // SAFETY: it lives, and the device writes each word whole.
        unsafe { ptr::read_volatile(self.report) }
    }

    /// The kernels that have not started.
    fn waiting(&self) -> u32 {
        self.launched - self.report().started
    }

    /// The next launch, once there is room for it.
    fn next(&mut self, Request { stream, bytes }: Request, stamp: u32, checks: bool) -> Outcome<Touch> {
        let start = Instant::now();
        while self.waiting() >= LEAD {
            if start.elapsed() > Duration::from_secs(10) {
                return Err("the device has stopped running kernels".into());
            }
        }
        self.launched += 1;
        let (len, report) = (bytes / 16, self.report as usize);
        let blocks = len.div_ceil(THREADS as usize).min(1024) as u32;
        Ok(Touch { stream, blocks, len, stamp, checks: checks.into(), ticket: self.launched, report })
    }
}

/// Times are in seconds. All but `cold_pass` and `held` are of the warm passes.
pub struct Figures {
    /// The mean for an allocation and its drop.
    pub pair: f64,
    pub longest: f64,
    /// The calls that took over `STALL`.
    pub stalls: f64,
    /// The share of drops that came before their buffer's last kernel had started.
    pub ahead: f64,
    /// Peak held over peak live.
    pub held: f64,
    pub cold_pass: f64,
    pub warm_pass: f64,
}

pub fn replay<C: Contestant>(contestant: &C, trace: &Trace) -> Outcome<Figures> {
    let mut streams = (0..STREAMS).map(|_| Progress::new()).collect::<Outcome<Vec<_>>>()?;
    let mut buffers: Vec<Option<C::Buffer>> = trace.requests.iter().map(|_| None).collect();
    let (mut passes, mut calls, mut ahead) = (Vec::new(), Vec::new(), 0);
    for pass in 0..PASSES {
        let (mut stopwatch, start) = (Stopwatch::default(), Instant::now());
        for &step in &trace.steps {
            let (Step::Allocate(id) | Step::Drop(id)) = step;
            let (request, drops) = (trace.requests[id], matches!(step, Step::Drop(_)));
            let (progress, stamp) = (&mut streams[request.stream], (pass * buffers.len() + id + 1) as u32);
            let mut buffer = match buffers[id].take() {
                Some(buffer) => buffer,
                None => stopwatch.time(|| contestant.allocate(request))?,
            };
            // SAFETY: the buffer and the launch are made from one request, and reports are never freed.
            unsafe { contestant.launch(&mut buffer, progress.next(request, stamp, drops)?)? };
            if drops {
                ahead += usize::from(pass >= WARM_UP && progress.waiting() > 0);
                stopwatch.time(|| drop(buffer));
            } else {
                buffers[id] = Some(buffer);
            }
        }
        contestant.wait()?;
        passes.push(start.elapsed().as_secs_f64());
        if pass >= WARM_UP {
            calls.extend(stopwatch.seconds());
        }
    }
    if streams.iter().any(|progress| progress.waiting() > 0 || progress.report().wrong != 0) {
        return Err("a kernel did not run, or found its buffer overwritten".into());
    }
    let pairs = calls.len() as f64 / 2.0;
    Ok(Figures {
        pair: calls.iter().sum::<f64>() / pairs,
        longest: calls.iter().copied().fold(0.0, f64::max),
        stalls: calls.iter().filter(|&&seconds| seconds > STALL).count() as f64,
        ahead: ahead as f64 / pairs,
        held: contestant.peak_held()? as f64 / trace.peak_live as f64,
        cold_pass: passes[0],
        warm_pass: median(passes.split_off(WARM_UP)),
    })
}
