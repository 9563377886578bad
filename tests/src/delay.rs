//! A kernel that keeps a stream busy, so that on a real device a missing wait gives a wrong result.

use std::env;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use gpubind::Result;
use gpubind::portable::{Function, LaunchConfig, Module, Stream};

use crate::needs::{self, Outcome};
use crate::sim::KERNELS;

/// Holds the cycles of a delay, which [`calibrated`] found for the processes that it starts.
pub const CYCLES: &str = "GPUBIND_DELAY_CYCLES";
/// Some tens of milliseconds on a GPU, which is far longer than the host needs to queue what follows.
const MOST_CYCLES: u64 = 40_000_000;
/// A slower device spins for this long, or for as long as `ROUND_TRIPS` empty launches take it.
const LONG_ENOUGH: Duration = Duration::from_millis(50);
const ROUND_TRIPS: u32 = 20;

/// The kernel `spin`, and how long it spins.
pub struct Delay {
    spin: Function,
    cycles: u64,
}

impl Delay {
    /// `module` must be made of [`KERNELS`].
    pub fn new(module: &Module) -> Outcome<Self> {
        Ok(Self { spin: module.function("spin")?, cycles: needs::number(CYCLES, MOST_CYCLES)? })
    }

    /// One that takes a `parts`th of the time.
    pub fn divided(self, parts: u64) -> Self {
        Self { cycles: self.cycles / parts, ..self }
    }

    /// Queues it.
    pub fn on(&self, stream: &Stream) -> Result<()> {
        // SAFETY: the kernel takes a count, and touches no memory.
        unsafe { stream.launch(&self.spin, LaunchConfig::new(1, 1), (self.cycles,)) }
    }
}

/// The value of [`CYCLES`] for the first GPU. It is measured once, before any test has begun to share the device.
pub fn calibrated() -> Outcome<&'static str> {
    static FOUND: OnceLock<Result<String, String>> = OnceLock::new();
    let found = FOUND.get_or_init(|| {
        env::var(CYCLES).or_else(|_| measure().map(|cycles| cycles.to_string())).map_err(|error| error.to_string())
    });
    Ok(found.as_ref().map_err(|error| format!("the delay kernel could not be timed: {error}"))?)
}

fn measure() -> Outcome<u64> {
    let _limit = needs::TimeLimit::start()?;
    let device = needs::gpu()?;
    let (stream, spin) = (device.stream()?, device.compile(KERNELS)?.function("spin")?);
    // Other work on the machine only ever adds time, so the least of a few is the device's own.
    let time = |cycles| {
        (0..3).try_fold(Duration::MAX, |least, _| {
            let start = Instant::now();
            Delay { spin: spin.clone(), cycles }.on(&stream)?;
            stream.synchronize().map(|()| least.min(start.elapsed()))
        })
    };
    let wanted = LONG_ENOUGH.max(ROUND_TRIPS * time(0)?);
    let mut cycles = MOST_CYCLES >> 16;
    while cycles < MOST_CYCLES && time(cycles)? < wanted {
        cycles *= 2;
    }
    Ok(cycles.min(MOST_CYCLES))
}
