//! The pinned memory for staging, which is bounded for the whole process.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};

use super::{Staging, Stream};
use crate::memory::{Allocation, Heap, Source, staged_bytes};
use crate::process::{Shelf, lock};
use crate::{Context, Object, Result, Tunable};

/// How many streams give up their blocks before the heap is asked again.
const STREAMS_PER_TRY: usize = 4;
/// A small block takes a segment of this size.
const LEAST_GROWTH: usize = 2 << 20;

/// The blocks of one stream.
#[derive(Default)]
pub(super) struct Stock {
    pub(super) shelf: Shelf<Staging>,
    is_listed: AtomicBool,
}

/// The streams that may have blocks, in the order in which they got them.
static HOLDERS: Mutex<VecDeque<Weak<Stock>>> = Mutex::new(VecDeque::new());

/// A block that no work uses. `None` if the bound is reached and other streams have work on all of it, unless it `must` be.
#[inline]
#[track_caller]
pub(super) fn pinned(stream: &Stream, bytes: usize, must: bool) -> Result<Option<Allocation>> {
    let (context, stock) = (stream.context(), &stream.0.staging);
    let heap = Heap::of(context, Source::Staging);
    let has_room = || staged_bytes() + bytes.max(LEAST_GROWTH) <= Tunable::TotalStagingBytes.get();
    let mut block = None;
    let mut tries = lock(&HOLDERS).len().div_ceil(STREAMS_PER_TRY);
    while !has_room() {
        block = heap.reuse(context, bytes, None);
        if block.is_some() || tries == 0 {
            break;
        }
        take_from_others();
        tries -= 1;
    }
    enlist(stock);
    match block {
        Some(block) => Ok(Some(Allocation::of_piece(block, Source::Staging))),
        None if must || has_room() => Allocation::piece(context, Source::Staging, bytes, None).map(Some),
        None => {
            // What is spare may be in the wrong sizes, or another device's.
            Context::all().iter().for_each(|it| Heap::of(it, Source::Staging).trim_later(it, Some(bytes)));
            Ok(None)
        }
    }
}

/// Has a few streams give their blocks back to the heap, unless they are copying.
#[inline]
fn take_from_others() {
    let mut holders = lock(&HOLDERS);
    let count = holders.len().min(STREAMS_PER_TRY);
    let oldest = Vec::from_iter(holders.drain(..count));
    drop(holders);
    for stock in oldest.iter().filter_map(Weak::upgrade) {
        stock.is_listed.store(false, Ordering::Relaxed);
        if !stock.shelf.clear() {
            enlist(&stock);
        }
    }
}

#[inline]
fn enlist(stock: &Arc<Stock>) {
    if !stock.is_listed.swap(true, Ordering::Relaxed) {
        let mut holders = lock(&HOLDERS);
        if holders.len() == holders.capacity() {
            holders.retain(|holder| holder.strong_count() > 0);
            let live = holders.len();
            holders.reserve(live);
        }
        holders.push_back(Arc::downgrade(stock));
    }
}
