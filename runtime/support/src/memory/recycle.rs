//! The memory of dropped buffers, which a device keeps for new ones.
//!
//! A block keeps its tracker, so the drop need not wait, and the next owner is ordered after the last. One with
//! unfinished work goes only to the stream that has all of that work, where it adds no wait.

use std::sync::{Arc, Mutex};

use crate::context::Slot;
use crate::order::{Resource, Timeline, Tracker};
use crate::process::{self, lock};
use crate::{Context, Driver, ErrorKind, Result, Tunable};

const MAX_BLOCKS: usize = 256;
/// A block serves a request that is smaller by this, or by a quarter of the request.
const MIN_SLACK: usize = 512;

/// Each tracker here names only open streams of this device. A stream holds its device, so that is no lasting cycle.
#[derive(Default)]
struct BlockCache(Mutex<Blocks>);

#[derive(Default)]
struct Blocks {
    /// Oldest first.
    list: Vec<Block>,
    bytes: usize,
}

/// An ordinary allocation that nothing else holds.
struct Block {
    address: usize,
    bytes: usize,
    tracker: Tracker<Timeline>,
}

impl Blocks {
    #[inline]
    fn remove(&mut self, index: usize) -> Block {
        self.bytes -= self.list[index].bytes;
        self.list.remove(index)
    }
}

impl Block {
    /// Closing the result waits for the block's work, and frees it.
    #[inline]
    fn into_resource(self, context: &Context) -> Resource {
        // SAFETY: the block is a live allocation of this device, and the cache was its only owner.
        unsafe { Resource::block(context, self.address, self.tracker, keep_block) }
    }
}

impl Slot for BlockCache {
    fn index() -> usize {
        1
    }

    fn new() -> Self {
        Self::default()
    }

    fn holds_memory(&mut self) -> bool {
        !lock(&self.0).list.is_empty()
    }

    #[expect(clippy::manual_try_fold, reason = "the rest are freed after an error too")]
    unsafe fn free(&mut self, driver: &'static dyn Driver) -> Result<()> {
        // SAFETY: each block is an allocation of the current device, which has no work left.
        lock(&self.0).list.drain(..).fold(Ok(()), |all, block| all.and(unsafe { driver.free(block.address) }))
    }
}

#[inline]
fn blocks_of(context: &Context) -> &Mutex<Blocks> {
    &context.slot::<BlockCache>().0
}

/// Waits for the work on the blocks that it keeps, and frees them.
#[inline]
#[track_caller]
pub(crate) fn trim(context: &Context) -> Result<()> {
    process::check()?;
    let blocks = std::mem::take(&mut *lock(blocks_of(context)));
    let mut outcome = Ok(());
    for block in blocks.list {
        outcome = outcome.and(block.into_resource(context).close());
    }
    outcome
}

/// Calls `allocate`. If memory has run out, it frees the blocks that it keeps, and calls that again.
/// The caller holds no lock of a timeline or a tracker.
#[track_caller]
pub(crate) fn with_room<R>(context: &Context, mut allocate: impl FnMut() -> Result<R>) -> Result<R> {
    let mut outcome = allocate();
    if outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::OutOfMemory)
        && !lock(blocks_of(context)).list.is_empty()
    {
        // An error here belongs to the drop of some other buffer.
        let _ = trim(context);
        outcome = allocate();
    }
    crate::base::here(outcome)
}

/// A kept block of at least `bytes`, whose first use will be on `stream` if that is known.
#[inline]
pub(crate) fn reuse_block(context: &Context, bytes: usize, stream: Option<&Arc<Timeline>>) -> Option<Resource> {
    let sizes = bytes..=bytes + (bytes / 4).max(MIN_SLACK);
    let is_ours = |queue: &Arc<Timeline>| stream.is_some_and(|stream| Arc::ptr_eq(stream, queue));
    let mut blocks = lock(blocks_of(context));
    let fits = |block: &Block| sizes.contains(&block.bytes) && block.tracker.busy_queues().all(is_ours);
    let index = blocks.list.iter().rposition(fits)?;
    let mut block = blocks.remove(index);
    drop(blocks);
    block.tracker.forget_finished();
    let size = block.bytes;
    let resource = block.into_resource(context);
    resource.set_reusable(size);
    Some(resource)
}

/// Takes over an allocation and its tracker, if there is room. It never waits for another buffer's work.
#[inline]
pub(super) fn keep_block(context: &Context, address: usize, bytes: usize, tracker: &mut Tracker<Timeline>) -> bool {
    let (limit, mut evicted) = (Tunable::BlockCacheBytes.get(), Vec::new());
    tracker.forget_finished();
    let mut blocks = lock(blocks_of(context));
    let wanted = bytes <= limit && tracker.queues().all(|queue| queue.context() == context && !queue.is_closing());
    let (more_bytes, more) = if wanted { (bytes, 1) } else { (0, 0) };
    let is_over = |blocks: &Blocks| blocks.bytes + more_bytes > limit || blocks.list.len() + more > MAX_BLOCKS;
    while is_over(&blocks)
        && let Some(idle) = blocks.list.iter().position(|block| block.tracker.busy_queues().next().is_none())
    {
        evicted.push(blocks.remove(idle));
    }
    let kept = wanted && !is_over(&blocks);
    if kept {
        blocks.bytes += bytes;
        blocks.list.push(Block { address, bytes, tracker: std::mem::replace(tracker, Tracker::new()) });
    }
    drop(blocks);
    free_blocks(context, evicted);
    kept
}

/// Lets go of a stream that has been closed. If the wait for it failed, its blocks wait again or leak.
#[inline]
pub(crate) fn forget_stream(stream: &Arc<Timeline>) {
    let context = stream.context();
    let (mut blocks, mut evicted) = (lock(blocks_of(context)), Vec::new());
    for index in (0..blocks.list.len()).rev() {
        let tracker = &mut blocks.list[index].tracker;
        tracker.forget_finished();
        if tracker.queues().any(|queue| Arc::ptr_eq(queue, stream)) {
            evicted.push(blocks.remove(index));
        }
    }
    drop(blocks);
    free_blocks(context, evicted);
}

#[inline]
fn free_blocks(context: &Context, blocks: Vec<Block>) {
    blocks.into_iter().for_each(|block| drop(block.into_resource(context)));
}
