//! Timing contenders in turns, and printing their medians.

use std::time::Instant;

use crate::Outcome;

/// Gives the seconds that one operation took.
pub type Contender<'a> = &'a mut dyn FnMut() -> Outcome<f64>;

/// The median of each. Every round runs them all, starting with another, and the first only warms them up.
pub fn race<const N: usize>(rounds: usize, contenders: [Contender<'_>; N]) -> Outcome<[f64; N]> {
    let mut samples = [const { Vec::new() }; N];
    for round in 0..=rounds {
        for turn in (0..N).map(|turn| (turn + round) % N) {
            let seconds = contenders[turn]()?;
            samples[turn].extend((round > 0).then_some(seconds));
        }
    }
    Ok(samples.map(median))
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// The host's time for one of `count` operations. The wait comes afterwards.
pub fn queued<E, F>(
    count: usize,
    mut work: impl FnMut() -> Result<(), E>,
    wait: impl FnOnce() -> Result<(), F>,
) -> Outcome<f64>
where
    Box<dyn std::error::Error>: From<E> + From<F>,
{
    let start = Instant::now();
    for _ in 0..count {
        work()?;
    }
    let seconds = start.elapsed().as_secs_f64();
    wait()?;
    Ok(seconds / count as f64)
}

/// The same, with the wait counted in.
pub fn completed<E, F>(
    count: usize,
    work: impl FnMut() -> Result<(), E>,
    wait: impl FnOnce() -> Result<(), F>,
) -> Outcome<f64>
where
    Box<dyn std::error::Error>: From<E> + From<F>,
{
    let start = Instant::now();
    queued(count, work, wait)?;
    Ok(start.elapsed().as_secs_f64() / count as f64)
}

/// Times single calls, which other work comes between.
#[derive(Default)]
pub struct Stopwatch {
    calls: Vec<f64>,
    /// What the clock gave for no work, just before each call.
    blanks: Vec<f64>,
}

impl Stopwatch {
    #[inline]
    pub fn time<T>(&mut self, call: impl FnOnce() -> T) -> T {
        let (blank, start) = (Instant::now(), Instant::now());
        let result = call();
        let end = Instant::now();
        self.calls.push((end - start).as_secs_f64());
        self.blanks.push((start - blank).as_secs_f64());
        result
    }

    /// The time of each call, less the clock's own.
    pub fn seconds(self) -> impl Iterator<Item = f64> {
        let overhead = median(self.blanks);
        self.calls.into_iter().map(move |seconds| seconds - overhead)
    }
}

pub fn print_header() {
    println!("| Work | Raw | gpubind | Time against raw | cudarc |\n|---|---|---|---|---|");
}

/// A row of times, or of rates if the work moves `bytes`. The contenders are raw, gpubind and perhaps cudarc.
pub fn print_row(work: &str, bytes: Option<usize>, seconds: &[f64]) {
    let cell = |seconds: &f64| match bytes {
        Some(bytes) => format!("{:.1} GB/s", bytes as f64 / seconds / 1e9),
        None => format!("{:.3} µs", seconds * 1e6),
    };
    let (raw, ours, peer) = (cell(&seconds[0]), cell(&seconds[1]), seconds.get(2).map(cell).unwrap_or_default());
    println!("| {work} | {raw} | {ours} | {:.3} | {peer} |", seconds[1] / seconds[0]);
}
