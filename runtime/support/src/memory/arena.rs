//! The memory of a recording's temporaries: slabs from the heap, whose ranges are handed out again and again.
//!
//! A temporary is a resource of its own, which gives its range back when it is dropped. Recorded work holds the arena in its
//! place, so a graph orders the owners of one range by their addresses.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::{Allocation, Kind, Place, Source};
use crate::order::{ARENA, Access, Backing, Reach, UNBORN};
use crate::process::lock;
use crate::{Context, Resource, Result, Use};

const UNIT: usize = 512;
/// Temporaries up to this size share slabs of twice that.
const SMALL: usize = 1 << 20;

#[derive(Clone)]
pub(crate) struct Arena {
    resource: Resource,
    /// The resource keeps this too.
    slabs: Arc<Mutex<Slabs>>,
    /// Which of the recordings that share it this is for.
    recording: u64,
}

#[derive(Default)]
struct Slabs {
    memory: Vec<Allocation>,
    bytes: usize,
    /// For small temporaries and for large ones: the end and the heap's segment of each free range, by its start.
    free: [BTreeMap<usize, (usize, usize)>; 2],
    /// Where the search for a small range begins. Work that reused the latest range would have to wait for its last user.
    cursor: usize,
    /// The end of the latest large slab.
    top: usize,
    recordings: u64,
}

/// What a temporary keeps.
pub(crate) struct Tenancy {
    arena: Arena,
    range: Range<usize>,
    segment: usize,
    pub(crate) bytes: usize,
    /// What its recorded work first copies into it.
    pub(crate) initial: Option<Allocation>,
}

impl Slabs {
    #[inline]
    fn take(&mut self, bytes: usize) -> Option<(usize, usize)> {
        let (free, cursor) = (&mut self.free[usize::from(bytes > SMALL)], self.cursor);
        let fitting = || free.iter().map(|(&start, &(end, _))| start..end).filter(|range| range.len() >= bytes);
        let (first, start) = match bytes > SMALL {
            true => fitting().min_by_key(Range::len).map(|range| (range.start, range.start))?,
            false => {
                let ahead = fitting().find(|range| range.start.max(cursor) + bytes <= range.end);
                let ahead = ahead.map(|range| (range.start, range.start.max(cursor)));
                let found = ahead.or_else(|| fitting().next().map(|range| (range.start, range.start)))?;
                self.cursor = found.1 + bytes;
                found
            }
        };
        let (end, segment) = free.remove(&first)?;
        free.extend(
            [(first, (start, segment)), (start + bytes, (end, segment))].into_iter().filter(|it| it.0 < it.1.0),
        );
        Some((start, segment))
    }

    #[inline]
    fn put(&mut self, is_large: bool, Range { mut start, mut end }: Range<usize>, segment: usize) {
        let free = &mut self.free[usize::from(is_large)];
        if let Some((&before, _)) = free.range(..start).next_back().filter(|(_, it)| **it == (start, segment)) {
            start = before;
        }
        if let Some(&(after, _)) = free.get(&end).filter(|it| it.1 == segment) {
            free.remove(&std::mem::replace(&mut end, after));
        }
        free.insert(start, (end, segment));
    }
}

impl Arena {
    #[inline]
    pub(crate) fn new(context: &Context) -> Self {
        let slabs = Arc::<Mutex<Slabs>>::default();
        // SAFETY: it has nothing to release but what it keeps.
        let resource = unsafe { Resource::new(context, 0, None, Arc::clone(&slabs)) };
        resource.set_flag(ARENA, true);
        Self { resource, slabs, recording: 0 }
    }

    #[inline]
    pub(crate) fn context(&self) -> &Context {
        self.resource.context()
    }

    #[inline]
    pub(crate) fn bytes(&self) -> usize {
        lock(&self.slabs).bytes
    }

    /// The same for a new recording, whose temporaries lie as the first one's did.
    #[inline]
    pub(crate) fn for_recording(&self) -> Self {
        let mut slabs = lock(&self.slabs);
        (slabs.cursor, slabs.recordings) = (0, slabs.recordings + 1);
        Self { recording: slabs.recordings, ..self.clone() }
    }

    /// Uninitialised memory, which is not empty. Only recorded work can use it until it loses the flag `UNBORN`.
    #[inline]
    #[track_caller]
    pub(crate) fn temporary(&self, bytes: usize, initial: Option<Allocation>) -> Result<Allocation> {
        let rounded = bytes.next_multiple_of(UNIT);
        let (start, segment) = loop {
            let taken = lock(&self.slabs).take(rounded);
            match taken {
                Some(taken) => break taken,
                None => self.grow(rounded)?,
            }
        };
        let tenancy = Tenancy { arena: self.clone(), range: start..start + rounded, segment, bytes, initial };
        let backing = Backing { grants: Arc::default(), owner: Box::new(tenancy) };
        // SAFETY: the range is this one's alone, and the tenancy keeps its slabs.
        let memory = unsafe { Allocation::new(self.context(), Kind::Granted, start, None, backing) };
        memory.resource.set_flag(UNBORN, true);
        Ok(memory)
    }

    /// Adds a slab. If the latest ends in a free range and the heap goes on from there, that need only make up the rest.
    #[inline]
    #[track_caller]
    fn grow(&self, bytes: usize) -> Result<()> {
        let slab = |bytes| Allocation::piece(self.context(), Source::Device, bytes, None).map(|it| (it, bytes));
        let segment = |it: &Allocation| Place::of(&it.resource).map_or(it.resource.raw(), |place| place.segment);
        let slabs = lock(&self.slabs);
        let last = slabs.free[1].range(..slabs.top).next_back().map(|(&start, &rest)| (start, rest));
        let last = last.filter(|(start, (end, _))| *end == slabs.top && bytes > (end - start).max(SMALL));
        drop(slabs);
        let rest = last.and_then(|(start, (end, own))| {
            let (memory, size) = slab((bytes - (end - start)).max(SMALL + UNIT)).ok()?;
            (memory.resource.raw() == end && segment(&memory) == own).then_some((memory, size))
        });
        let (memory, size) = rest.map_or_else(|| slab(if bytes > SMALL { bytes } else { 2 * SMALL }), Ok)?;
        let (start, segment, mut slabs) = (memory.resource.raw(), segment(&memory), lock(&self.slabs));
        slabs.put(bytes > SMALL, start..start + size, segment);
        slabs.top = if bytes > SMALL { start + size } else { slabs.top };
        slabs.bytes += size;
        slabs.memory.push(memory);
        Ok(())
    }

    /// The use of the arena that stands for `used`, if that is of a temporary of its recording.
    #[inline]
    pub(crate) fn translate(&self, used: Use<'_>) -> Option<Use<'_>> {
        let tenancy = Tenancy::of(used.resource)
            .filter(|it| it.arena.resource == self.resource && it.arena.recording == self.recording)?;
        let [start, end] = [used.access.start, used.access.end].map(|at| tenancy.range.start + at.min(tenancy.bytes));
        let access = Access { start, end, write: used.access.write };
        Some(Use { resource: &self.resource, access, reach: Reach::Owner, borrowed: false })
    }
}

impl Tenancy {
    #[inline]
    pub(crate) fn of(memory: &Resource) -> Option<&Self> {
        memory.kept::<Backing>()?.owner.downcast_ref()
    }
}

impl Drop for Tenancy {
    #[inline]
    fn drop(&mut self) {
        lock(&self.arena.slabs).put(self.range.len() > SMALL, self.range.clone(), self.segment);
    }
}
