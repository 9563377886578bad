//! Threads that share a large copy between two ranges of host memory. They never call a driver.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::lock;
use crate::Tunable;

/// A smaller copy ends before a sleeping thread is of much help.
const MIN_SHARED: usize = 512 << 10;
/// Streamed stores gain more from further threads.
pub(crate) const MIN_SHARED_STREAMED: usize = 256 << 10;
/// The most that a thread takes at a time.
const PIECE: usize = 128 << 10;
const MIN_PIECES: usize = 4;
const LINE: usize = 64;
/// How far ahead a streamed copy asks for its source, since the processor does not look past a page by itself.
const AHEAD: usize = 4096;
/// How long a helper stays awake, which bridges the gap between the chunks of one transfer.
const LINGER: Duration = Duration::from_micros(200);

static BOARD: Mutex<Board> = Mutex::new(Board { job: None, helpers: 0 });
static POSTED: Condvar = Condvar::new();
/// How many jobs have been posted. It changes only under the lock.
static ROUND: AtomicUsize = AtomicUsize::new(0);

struct Board {
    /// The latest. Whoever posted an earlier one finishes that alone, if need be.
    job: Option<Arc<Job>>,
    helpers: usize,
}

struct Job {
    from: usize,
    to: usize,
    bytes: usize,
    streamed: bool,
    helpers: usize,
    taken: AtomicUsize,
    done: AtomicUsize,
}

impl Job {
    #[inline]
    fn work(&self) {
        let piece = PIECE.min(self.bytes.div_ceil(MIN_PIECES).next_multiple_of(LINE));
        while let start = self.taken.fetch_add(piece, Ordering::Relaxed)
            && start < self.bytes
        {
            let (from, bytes) = (std::ptr::with_exposed_provenance(self.from + start), piece.min(self.bytes - start));
            // SAFETY: no other thread took this piece, and `copy` does not return until it is counted as done.
            unsafe { copy_alone(from, std::ptr::with_exposed_provenance_mut(self.to + start), bytes, self.streamed) };
            self.done.fetch_add(bytes, Ordering::Release);
        }
    }
}

/// Copies bytes, on up to [`Tunable::CopyThreads`] threads. If `streamed`, they bypass the caches.
///
/// # Safety
///
/// As for [`std::ptr::copy_nonoverlapping`]. The caller has passed [`check`](super::check).
#[inline]
pub(crate) unsafe fn copy(from: *const u8, to: *mut u8, bytes: usize, streamed: bool) {
    // One side is a driver's memory, which exit must not unmap meanwhile.
    let _call = super::UnderWay::regardless();
    if bytes < if streamed { MIN_SHARED_STREAMED } else { MIN_SHARED } || Tunable::CopyThreads.get() < 2 {
        // SAFETY: the caller owes the same.
        return unsafe { copy_alone(from, to, bytes, streamed) };
    }
    let (from, to, helpers) = (from.expose_provenance(), to.expose_provenance(), Tunable::CopyThreads.get().max(1) - 1);
    share(&Arc::new(Job { from, to, bytes, streamed, helpers, taken: AtomicUsize::new(0), done: AtomicUsize::new(0) }));
}

/// # Safety
///
/// As for [`std::ptr::copy_nonoverlapping`].
#[inline]
unsafe fn copy_alone(from: *const u8, to: *mut u8, bytes: usize, streamed: bool) {
    let head = if streamed && cfg!(target_arch = "x86_64") { to.align_offset(LINE).min(bytes) } else { bytes };
    let tail = bytes - (bytes - head) % LINE;
    // SAFETY: the three parts make up the range. The middle one is aligned, and fenced before any other access.
    unsafe {
        to.copy_from_nonoverlapping(from, head);
        // These stores do not read each line before they write it. The C library uses them only for larger pieces.
        #[cfg(target_arch = "x86_64")]
        if head < bytes {
            use std::arch::x86_64::{__m128i, _MM_HINT_T1, _mm_prefetch, _mm_sfence, _mm_stream_si128};
            for line in (head..tail).step_by(LINE) {
                _mm_prefetch(from.wrapping_add(line + AHEAD).cast(), _MM_HINT_T1);
                for offset in [line, line + 16, line + 32, line + 48] {
                    _mm_stream_si128(to.add(offset).cast(), from.add(offset).cast::<__m128i>().read_unaligned());
                }
            }
            _mm_sfence();
        }
        to.add(tail).copy_from_nonoverlapping(from.add(tail), bytes - tail);
    }
}

#[inline]
fn share(job: &Arc<Job>) {
    let mut board = lock(&BOARD);
    while let index = board.helpers
        && index < job.helpers
        && super::spawn("gpubind-copy", Box::new(move || help(index))).is_ok()
    {
        board.helpers += 1;
    }
    board.job = Some(Arc::clone(job));
    ROUND.fetch_add(1, Ordering::Relaxed);
    drop(board);
    POSTED.notify_all();
    job.work();
    while job.done.load(Ordering::Acquire) < job.bytes {
        thread::yield_now();
    }
}

#[inline]
fn help(index: usize) {
    let mut seen = 0;
    loop {
        let is_old = || ROUND.load(Ordering::Relaxed) == seen;
        let board = POSTED.wait_while(lock(&BOARD), |_| is_old()).unwrap_or_else(PoisonError::into_inner);
        seen = ROUND.load(Ordering::Relaxed);
        let Some(job) = board.job.clone().filter(|job| index < job.helpers) else { continue };
        drop(board);
        job.work();
        let idle = Instant::now();
        while ROUND.load(Ordering::Relaxed) == seen && idle.elapsed() < LINGER {
            thread::yield_now();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_streamed_copy_writes_its_range_alone_at_any_alignment() {
        let from: Vec<u8> = (1..=255).collect();
        for (start, bytes) in (0..64).flat_map(|start| (0..200).map(move |bytes| (start, bytes))) {
            let (mut to, mut expected) = ([0; 300], [0; 300]);
            expected[start..][..bytes].copy_from_slice(&from[3..][..bytes]);
            // SAFETY: both are long enough.
            unsafe { copy(from[3..].as_ptr(), to[start..].as_mut_ptr(), bytes, true) };
            assert_eq!(to, expected);
        }
    }

    #[test]
    fn copies_that_overlap_in_time_each_arrive_whole_and_stay_in_bounds() {
        Tunable::CopyThreads.set(3);
        let check = |period: u8, bytes: usize| {
            let (from, mut to) = ((1..period).collect::<Vec<u8>>().repeat(bytes / 100), vec![0; bytes + 1]);
            // SAFETY: both are longer than `bytes`.
            unsafe { copy(from.as_ptr(), to.as_mut_ptr(), bytes, period == 242) };
            assert!(to[..bytes] == from[..bytes] && to[bytes] == 0);
        };
        thread::scope(|scope| {
            for period in [242, 252] {
                scope.spawn(move || (0..20).for_each(|step| check(period, MIN_SHARED + step * (PIECE - 1))));
            }
        });
        assert_eq!(lock(&BOARD).helpers, 2);
    }
}
