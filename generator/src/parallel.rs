//! Work on several threads, whose results come in a fixed order.

use std::num::NonZero;
use std::sync::{Mutex, mpsc};
use std::thread;

/// The most threads. Each adds a parse or a module of its own to the peak of memory.
const MOST_THREADS: usize = 8;

/// The stack of each, which is the usual one of a main thread. Types are read by recursion.
const STACK_BYTES: usize = 8 << 20;

/// Does `work` for each of `jobs`, while `take` waits for the results, which it gets in the order of the jobs.
pub fn map<J: Send, R: Send, T>(
    jobs: Vec<J>,
    work: impl Fn(J) -> R + Sync,
    take: impl FnOnce(&mut dyn Iterator<Item = R>) -> T,
) -> T {
    let threads = thread::available_parallelism().map_or(1, NonZero::get).min(MOST_THREADS).min(jobs.len());
    let (senders, receivers): (Vec<_>, Vec<_>) = jobs.iter().map(|_| mpsc::sync_channel(1)).unzip();
    let waiting = Mutex::new(jobs.into_iter().zip(senders));
    let next = || waiting.lock().ok()?.next();
    let worker = || std::iter::from_fn(next).for_each(|(job, sender)| drop(sender.send(work(job))));
    thread::scope(|scope| {
        for _ in 0..threads {
            // Where the system has no thread to spare, this one does the work.
            if thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, worker).is_err() {
                worker();
            }
        }
        take(&mut receivers.into_iter().map(|receiver| receiver.recv().expect("no job panics")))
    })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    #[test]
    fn results_come_in_the_order_of_the_jobs_however_long_each_takes() {
        let work = |millis| {
            std::thread::sleep(Duration::from_millis(millis));
            millis
        };
        let jobs = vec![40, 0, 20, 1, 0];
        assert_eq!(super::map(jobs.clone(), work, |results| Vec::from_iter(results)), jobs);
    }
}
