//! Getting more memory from the driver.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::state::{HOLE, IDLE, SMALL, Segment, State, grower, lane_of};
use super::{Cut, Heap, Source};
use crate::order::Timeline;
use crate::process::lock;
use crate::{Context, Error, ErrorKind, Pager, PinnedFlags, RawDevice, Result};

/// The size of a plain segment of small pieces. Larger ones are multiples of it, as the drivers' allocations are.
const GRAIN: usize = 2 << 20;
/// Requests up to half of this share plain segments of this size.
const MEDIUM_SEGMENT: usize = 20 << 20;
/// Live pieces can keep at most this part of a device's memory in plain segments from being freed.
const STAKE_SHARE: usize = 32;
const PINNED_STAKE: usize = 256 << 20;

/// The pinned memory of every device's staging heap.
pub(super) static STAGED: AtomicUsize = AtomicUsize::new(0);

#[inline]
pub(crate) fn staged_bytes() -> usize {
    STAGED.load(Ordering::Relaxed)
}

impl Heap<'_> {
    /// The size of a page, if it is known to be paged.
    #[inline]
    pub(super) fn page(self) -> Option<usize> {
        self.all.page.get().copied().flatten().filter(|_| self.source == Source::Device)
    }

    #[inline]
    pub(super) fn find_or_grow(self, context: &Context, bytes: usize, stream: Option<&Arc<Timeline>>) -> Result<Cut> {
        let is_single = self.is_single(bytes);
        if !is_single && let Some(cut) = self.search(bytes, stream) {
            return Ok(cut);
        }
        let _current = context.enter()?;
        if is_single || self.source != Source::Device {
            let stake = (self.source != Source::Staging).then_some(PINNED_STAKE).filter(|_| !is_single);
            return self.add_plain(bytes, stream, stake);
        }
        let (free, total) = self.driver.memory_info()?;
        if self.all.page.get().is_none() {
            let page = self.driver.pager().map_or(Ok(None), |pager| pager.page_size(context.info()))?;
            self.all.page.get_or_init(|| page.map(|page| GRAIN.next_multiple_of(page)));
        }
        let held = self.stats();
        let paged = match self.driver.pager().zip(self.page()) {
            Some(pager) => self.add_pages(pager, context.info(), (free, total), bytes, stream)?,
            None => None,
        };
        // Where the pages would not fit, this gives the driver's own error.
        let cut = paged.map_or_else(|| self.add_plain(bytes, stream, Some(total / STAKE_SHARE)), Ok)?;
        let now = self.stats();
        self.note_free(free.saturating_sub((now.live + now.cached).saturating_sub(held.live + held.cached)), total, 0);
        Ok(cut)
    }

    #[inline]
    fn add_plain(self, bytes: usize, stream: Option<&Arc<Timeline>>, stake: Option<usize>) -> Result<Cut> {
        let (is_single, class) = (self.is_single(bytes), usize::from(bytes > SMALL));
        let spare = {
            let spare = &mut self.state.lock().spare_stake;
            *spare = spare.or(stake);
            spare.unwrap_or(usize::MAX)
        };
        let roomy = match bytes.next_multiple_of(GRAIN) {
            _ if is_single => bytes,
            rounded if class == 0 => rounded,
            _ if self.source == Source::Device && 2 * bytes <= MEDIUM_SEGMENT && spare >= MEDIUM_SEGMENT => {
                MEDIUM_SEGMENT
            }
            rounded if rounded - bytes <= spare => rounded,
            _ => bytes,
        };
        let (start, size) = match self.obtain(roomy) {
            Err(error) if error.kind() == ErrorKind::OutOfMemory && roomy > bytes => (self.obtain(bytes)?, bytes),
            start => (start?, roomy),
        };
        STAGED.fetch_add(if self.source == Source::Staging { size } else { 0 }, Ordering::Relaxed);
        let mut state = self.state.lock();
        stream.inspect(|stream| state.seat(stream));
        let index = state.add(Segment { start, bytes: size, class, paged: None, is_single, taken: 0, stake: 0 });
        state.hold(size);
        let lane = lane_of(stream, class);
        let first = state.list.put(index, lane, 0);
        Ok(state.cut(first, bytes, lane))
    }

    #[inline]
    fn obtain(self, bytes: usize) -> Result<usize> {
        let start = match self.source {
            Source::Device => self.driver.alloc(bytes),
            Source::Staging => self.driver.alloc_pinned(bytes, PinnedFlags::empty()),
            Source::Pinned(flags) => self.driver.alloc_pinned(bytes, flags),
        };
        match start? {
            0 => Err(Error::new(ErrorKind::OutOfMemory, "the driver allocated no memory")),
            start => Ok(start),
        }
    }

    /// Maps the fewest pages that make room. `None` if the device has too few, or the process too few addresses.
    #[inline]
    fn add_pages(
        self,
        (pager, page): (&dyn Pager, usize),
        device: RawDevice,
        (mut free, total): (usize, usize),
        bytes: usize,
        stream: Option<&Arc<Timeline>>,
    ) -> Result<Option<Cut>> {
        let (class, peers) = (usize::from(bytes > SMALL), lock(&self.all.paging));
        let lanes = [lane_of(stream, class), IDLE + class, HOLE + class];
        let paged = Some(grower(lanes[0]));
        // Other threads take and free pieces meanwhile.
        loop {
            let mut state = self.state.lock();
            stream.inspect(|stream| state.seat(stream));
            let allowed = |segment: usize, grows| match grows {
                true => state.segments[segment].paged == paged,
                false => state.may_cut(segment, bytes),
            };
            let holes = match state.list.window(&lanes, lanes[2], bytes, &allowed) {
                Some((first, 0)) => return Ok(Some(state.cut(first, bytes, lanes[0]))),
                Some((_, missing)) if missing.next_multiple_of(page) > free => return Ok(None),
                Some((first, _)) => state.take_holes(first, bytes, &lanes, page),
                None if bytes > free => return Ok(None),
                None => {
                    drop(state);
                    let size = total.max(bytes).next_multiple_of(page);
                    let start = match pager.reserve(size) {
                        Err(error) if error.kind() == ErrorKind::OutOfMemory => return Ok(None),
                        start => start?,
                    };
                    let mut state = self.state.lock();
                    let index =
                        state.add(Segment { start, bytes: size, class, paged, is_single: false, taken: 0, stake: 0 });
                    state.list.put(index, lanes[2], 0);
                    continue;
                }
            };
            drop(state);
            let mut outcome = Ok(());
            for (index, range) in holes {
                let mut is_stray = false;
                // SAFETY: the range is a hole that this thread has taken, and the device is current.
                outcome =
                    outcome.and_then(|()| unsafe { back(pager, device, &peers, range.clone(), page, &mut is_stray) });
                let mut state = self.state.lock();
                stream.inspect(|stream| state.seat(stream));
                if outcome.is_ok() {
                    free = free.saturating_sub(range.len());
                    state.hold(range.len());
                }
                if !is_stray {
                    state.list.put(index, lanes[if outcome.is_ok() { 0 } else { 2 }], 0);
                }
            }
            outcome?;
        }
    }
}

impl State {
    /// Takes the pages that `bytes` from the start of `first` lack.
    #[inline]
    fn take_holes(&mut self, first: u32, bytes: usize, lanes: &[usize; 3], page: usize) -> Vec<(u32, Range<usize>)> {
        let (end, mut holes) = (self.list[first].start + bytes, Vec::new());
        for index in self.list.run(first, lanes) {
            let hole = self.list[index];
            if hole.lane == lanes[2] && hole.start < end {
                let bytes = (end - hole.start).next_multiple_of(page).min(hole.bytes);
                holes.push((self.list.take_range(index, hole.start, bytes), hole.start..hole.start + bytes));
            }
        }
        holes
    }
}

/// Maps new pages over a range, for a device and its peers. After an error none is left, unless the range `is_stray`.
///
/// # Safety
///
/// The range is reserved and unmapped, and the device is current.
#[inline]
unsafe fn back(
    pager: &dyn Pager,
    device: RawDevice,
    peers: &[RawDevice],
    range: Range<usize>,
    page: usize,
    is_stray: &mut bool,
) -> Result<()> {
    let (mut end, mut outcome) = (range.start, Ok(()));
    // SAFETY: each page is mapped once, and only those that are mapped are granted or unmapped.
    unsafe {
        while end < range.end && outcome.is_ok() {
            outcome = pager.map_new(device, end, page).map(|()| end += page);
        }
        for user in [device].iter().chain(peers) {
            outcome = outcome.and_then(|()| pager.grant(*user, range.start, range.len()));
        }
        *is_stray = outcome.is_err() && end > range.start && pager.unmap(range.start, end - range.start).is_err();
    }
    outcome
}

/// Lets `peer` use the pages of a device, now and from now on. Peer access alone does not reach them.
#[inline]
pub(crate) fn grant(context: &Context, peer: &Context) -> Result<()> {
    let heap = Heap::of(context, Source::Device);
    let (Some(pager), mut peers) = (heap.driver.pager(), lock(&heap.all.paging)) else { return Ok(()) };
    if context == peer || peers.iter().any(|known| known.id == peer.info().id) {
        return Ok(());
    }
    let _current = context.enter()?;
    for range in heap.mapped() {
        // SAFETY: the range is whole pages, and stays so while the list of peers is locked.
        unsafe { pager.grant(peer.info(), range.start, range.len())? };
    }
    peers.push(peer.info());
    Ok(())
}
