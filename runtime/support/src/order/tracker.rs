//! Who last touched which bytes of one resource. This is pure logic: it calls no driver.

use std::sync::Arc;

use super::lease::Lease;

/// For how many uses a resource has an event recorded at once, after it changed streams or the host touched it.
/// An event recorded only at the next hand-over would wait for everything queued in between.
const EAGER_USES: u8 = 8;
/// Past this many entries the older half are merged, which only ever adds waits. Those of a held queue are not.
const MAX_ENTRIES: usize = 64;
const NOTHING_USUAL: [usize; 2] = [usize::MAX; 2];

/// A read or a write of a range of bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Access {
    pub(crate) start: usize,
    pub(crate) end: usize,
    pub(crate) write: bool,
}

impl Access {
    /// A read of a byte that no view has. So only what is about the whole resource, such as its release, waits for it.
    pub(crate) const PRESENCE: Self = Self { start: usize::MAX - 1, end: usize::MAX, write: false };
    /// A write of all the other bytes.
    pub(crate) const CONTENTS: Self = Self { start: 0, end: Self::PRESENCE.start, write: true };

    #[inline]
    pub(crate) const fn whole(write: bool) -> Self {
        Self { start: 0, end: usize::MAX, write }
    }

    #[inline]
    pub(crate) fn conflicts(self, other: Self) -> bool {
        (self.write || other.write) && self.start.max(other.start) < self.end.min(other.end)
    }

    #[inline]
    pub(crate) fn covers(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }
}

/// A queue of numbered work.
pub(crate) trait Progress {
    /// The number up to which the work is known to have finished.
    fn completed(&self) -> u64;

    /// Whether it may be waiting for a write that has not been queued yet, so that a needless wait for it is a deadlock.
    fn is_held(&self) -> bool {
        false
    }
}

/// What became of an attempt to use a resource on a stream.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Note {
    /// The use is noted. If `eager`, an event should follow it.
    Taken { eager: bool },
    /// The stream must first wait for [`Tracker::conflicts`].
    Blocked,
}

/// It has a cache line to itself, since a tracker can pass to another thread with its block.
#[repr(align(64))]
struct Entry<Q> {
    access: Access,
    queue: Arc<Q>,
    number: u64,
    handed_over: bool,
}

impl<Q: Progress> Entry<Q> {
    fn is_done(&self) -> bool {
        self.number <= self.queue.completed()
    }
}

/// Every unfinished use of a resource is an entry or a lease here, or is ordered before one that covers it.
pub(crate) struct Tracker<Q> {
    entries: Vec<Entry<Q>>,
    leases: Vec<(Arc<Q>, Arc<Lease>)>,
    guards: Vec<Access>,
    eager_uses: u8,
    /// The entries of the read and of the write that were last noted without an event. Whatever could change that
    /// answer, or move an entry, clears them.
    usual: [usize; 2],
}

impl<Q: Progress> Tracker<Q> {
    pub(crate) const fn new() -> Self {
        Self { entries: Vec::new(), leases: Vec::new(), guards: Vec::new(), eager_uses: 0, usual: NOTHING_USUAL }
    }

    /// Notes `access` as work `number` of `queue`, if it repeats a note and nothing else has happened since.
    #[inline(always)]
    pub(super) fn repeat(&mut self, access: Access, queue: &Arc<Q>, number: u64) -> bool {
        let usual = self.entries.get_mut(self.usual[usize::from(access.write)]);
        let Some(entry) = usual.filter(|entry| (entry.access == access) & Arc::ptr_eq(&entry.queue, queue)) else {
            return false;
        };
        entry.number = number;
        true
    }

    /// Notes `access` as work `number` of `queue`, if every conflict is finished or has been `waited` for.
    pub(super) fn note(
        &mut self,
        access: Access,
        queue: &Arc<Q>,
        number: u64,
        waited: impl Fn(&Arc<Q>, u64) -> bool,
    ) -> Note {
        self.end_leases_before(access);
        // No entry is dropped for an earlier use of a resource that no other queue has, so reads and writes that
        // take turns both stay usual.
        if self.eager_uses == 0
            && self.queues().all(|known| Arc::ptr_eq(known, queue))
            && let Some(index) = self.find(access, queue)
        {
            (self.entries[index].number, self.entries[index].handed_over) = (number, false);
            self.usual[usize::from(access.write)] = index;
            return Note::Taken { eager: false };
        }
        self.usual = NOTHING_USUAL;
        let mut blocked = false;
        for entry in &mut self.entries {
            if !Arc::ptr_eq(&entry.queue, queue) && entry.access.conflicts(access) {
                if !std::mem::replace(&mut entry.handed_over, true) {
                    self.eager_uses = EAGER_USES;
                }
                blocked |= !entry.is_done() && !waited(&entry.queue, entry.number);
            }
        }
        if blocked {
            return Note::Blocked;
        }
        self.enter(access, queue, number);
        let eager = self.eager_uses > 0;
        self.eager_uses -= u8::from(eager);
        if !eager && let Some(index) = self.find(access, queue) {
            self.usual[usize::from(access.write)] = index;
        }
        Note::Taken { eager }
    }

    fn find(&self, access: Access, queue: &Arc<Q>) -> Option<usize> {
        self.entries.iter().position(|entry| entry.access == access && Arc::ptr_eq(&entry.queue, queue))
    }

    fn enter(&mut self, access: Access, queue: &Arc<Q>, number: u64) {
        let mut renewed = false;
        self.entries.retain_mut(|entry| {
            let own = Arc::ptr_eq(&entry.queue, queue);
            if own && entry.access == access {
                (entry.number, entry.handed_over, renewed) = (number, false, true);
                return true;
            }
            let superseded = access.covers(entry.access) && (access.write || (own && !entry.access.write));
            !superseded && !entry.is_done()
        });
        if !renewed {
            self.entries.push(Entry { access, queue: Arc::clone(queue), number, handed_over: false });
            if self.entries.len() > MAX_ENTRIES {
                self.merge_oldest();
            }
        }
    }

    /// Takes the lease of a queue whose read of the whole resource has just been noted.
    pub(super) fn lend(&mut self, queue: &Arc<Q>, lease: Arc<Lease>) {
        // A closed queue has dropped its end.
        self.end_leases(|lease| Arc::strong_count(lease) == 1);
        self.leases.push((Arc::clone(queue), lease));
        self.usual = NOTHING_USUAL;
    }

    #[inline]
    fn end_leases_before(&mut self, access: Access) {
        if access.write && !self.leases.is_empty() {
            self.end_leases(|_| true);
        }
    }

    /// Turns leases into entries.
    #[cold]
    fn end_leases(&mut self, chosen: fn(&Arc<Lease>) -> bool) {
        for (queue, lease) in self.leases.extract_if(.., |(_, lease)| chosen(lease)) {
            let (access, number) = (Access::whole(false), lease.end());
            match self.entries.iter_mut().find(|entry| entry.access == access && Arc::ptr_eq(&entry.queue, &queue)) {
                Some(entry) => entry.number = entry.number.max(number),
                None => self.entries.push(Entry { access, queue, number, handed_over: false }),
            }
        }
    }

    /// Keeps only the unfinished uses, for the next owner of the memory.
    pub(crate) fn forget_finished(&mut self) {
        self.end_leases_before(Access::whole(true));
        self.entries.retain(|entry| !entry.is_done());
        (self.eager_uses, self.usual) = (0, NOTHING_USUAL);
    }

    /// The queue of each entry.
    pub(crate) fn queues(&self) -> impl Iterator<Item = &Arc<Q>> {
        self.entries.iter().map(|entry| &entry.queue)
    }

    /// The queue of each entry that is not known to have finished.
    pub(crate) fn busy_queues(&self) -> impl Iterator<Item = &Arc<Q>> {
        self.entries.iter().filter(|entry| !entry.is_done()).map(|entry| &entry.queue)
    }

    #[cold]
    fn merge_oldest(&mut self) {
        let newest = self.entries.split_off(self.entries.len() / 2);
        for entry in std::mem::take(&mut self.entries) {
            let alike = |other: &&mut Entry<Q>| {
                Arc::ptr_eq(&other.queue, &entry.queue) && other.access.write == entry.access.write
            };
            match (!entry.queue.is_held()).then(|| self.entries.iter_mut().find(alike)).flatten() {
                Some(merged) => {
                    merged.access.start = merged.access.start.min(entry.access.start);
                    merged.access.end = merged.access.end.max(entry.access.end);
                    merged.number = merged.number.max(entry.number);
                }
                None => self.entries.push(entry),
            }
        }
        self.entries.extend(newest);
    }

    /// The unfinished work that `access` must come after, latest first, since waiting for that often settles the rest.
    pub(super) fn conflicts(&mut self, access: Access) -> Vec<(Arc<Q>, u64)> {
        self.end_leases_before(access);
        let pending = self.entries.iter().rev().filter(|entry| entry.access.conflicts(access) && !entry.is_done());
        pending.map(|entry| (Arc::clone(&entry.queue), entry.number)).collect()
    }

    /// Whether a host guard forbids `access`.
    pub(super) fn is_guarded(&self, access: Access) -> bool {
        self.guards.iter().any(|guard| guard.conflicts(access))
    }

    /// Discards the guards that conflict with an access that the borrow checker allowed: they were forgotten.
    #[inline]
    pub(super) fn discard_guards(&mut self, access: Access) {
        if self.is_guarded(access) {
            self.guards.retain(|guard| !guard.conflicts(access));
        }
    }

    /// Counts a host guard, for an access that the borrow checker allowed.
    pub(super) fn add_guard(&mut self, access: Access) {
        self.discard_guards(access);
        self.guards.push(access);
        self.expect_hand_over();
    }

    pub(super) fn remove_guard(&mut self, access: Access) {
        if let Some(index) = self.guards.iter().position(|guard| *guard == access) {
            self.guards.swap_remove(index);
        }
    }

    pub(super) fn expect_hand_over(&mut self) {
        (self.eager_uses, self.usual) = (EAGER_USES, NOTHING_USUAL);
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    type Queue = Cell<u64>;

    impl Progress for Queue {
        fn completed(&self) -> u64 {
            self.get()
        }
    }

    const LAZY: Note = Note::Taken { eager: false };
    const EAGER: Note = Note::Taken { eager: true };

    fn setup() -> (Tracker<Queue>, Arc<Queue>, Arc<Queue>) {
        (Tracker::new(), Arc::default(), Arc::default())
    }

    fn read(start: usize, end: usize) -> Access {
        Access { start, end, write: false }
    }

    fn write(start: usize, end: usize) -> Access {
        Access { start, end, write: true }
    }

    #[test]
    fn only_overlapping_accesses_with_a_write_block_another_queue() {
        let (mut tracker, a, b) = setup();
        assert_eq!(tracker.note(write(0, 4), &a, 1, |_, _| false), LAZY);
        assert_eq!(tracker.note(read(4, 8), &a, 2, |_, _| false), LAZY);
        assert_eq!(tracker.note(read(4, 8), &b, 1, |_, _| false), LAZY);
        assert_eq!(tracker.note(write(8, 9), &b, 2, |_, _| false), LAZY);
        assert_eq!(tracker.note(read(3, 4), &b, 3, |_, _| false), Note::Blocked);
        assert_eq!(tracker.note(write(7, 8), &b, 4, |_, _| false), Note::Blocked);
        a.set(2);
        assert_eq!(tracker.note(write(0, 8), &b, 5, |_, _| false), EAGER);
    }

    #[test]
    fn a_read_does_not_hide_the_write_before_it() {
        let (mut tracker, a, b) = setup();
        tracker.note(write(0, 4), &a, 1, |_, _| false);
        tracker.note(read(0, 8), &a, 2, |_, _| false);
        assert_eq!(tracker.note(read(0, 4), &b, 1, |_, _| false), Note::Blocked);
    }

    #[test]
    fn eager_events_stop_once_a_resource_stays_on_one_queue() {
        let (mut tracker, a, b) = setup();
        tracker.note(write(0, 4), &a, 1, |_, _| false);
        let eager = (1..100).filter(|&number| tracker.note(read(0, 4), &b, number, |_, _| true) == EAGER);
        assert_eq!(eager.count(), usize::from(EAGER_USES));
    }

    #[test]
    fn a_use_is_repeated_only_while_nothing_else_has_happened() {
        type Happening = fn(&mut Tracker<Queue>, &Arc<Queue>);
        let others: [Happening; 5] = [
            |tracker, other| assert_eq!(tracker.note(read(0, 4), other, 1, |_, _| true), EAGER),
            |tracker, other| assert_eq!(tracker.note(read(0, 4), other, 1, |_, _| false), Note::Blocked),
            |tracker, other| tracker.lend(other, Arc::default()),
            |tracker, _| tracker.add_guard(read(0, 4)),
            |tracker, _| tracker.forget_finished(),
        ];
        for happen in others {
            let (mut tracker, a, b) = setup();
            tracker.note(write(0, 4), &a, 1, |_, _| false);
            assert!(!tracker.repeat(write(0, 4), &b, 2) && !tracker.repeat(write(0, 8), &a, 2));
            assert!(tracker.repeat(write(0, 4), &a, 7));
            assert_eq!(tracker.conflicts(read(0, 1))[0].1, 7);
            happen(&mut tracker, &b);
            assert!(!tracker.repeat(write(0, 4), &a, 8));
        }
    }

    #[test]
    fn merging_bounds_the_entries_and_forgets_no_use() {
        let (mut tracker, a, _) = setup();
        for index in 0..1000 {
            tracker.note(write(index, index + 1), &a, index as u64 + 1, |_, _| false);
        }
        assert!(tracker.entries.len() <= MAX_ENTRIES);
        for index in 0..1000 {
            assert!(tracker.conflicts(read(index, index + 1)).iter().any(|(_, number)| *number > index as u64));
        }
    }

    #[test]
    fn a_guard_forbids_conflicts_until_it_is_removed_or_shown_to_be_forgotten() {
        let (mut tracker, ..) = setup();
        tracker.add_guard(read(0, 4));
        tracker.add_guard(read(0, 4));
        tracker.remove_guard(read(0, 4));
        assert!(tracker.is_guarded(write(3, 5)));
        assert!(!tracker.is_guarded(read(0, 4)) && !tracker.is_guarded(write(4, 5)));
        tracker.discard_guards(write(0, 1));
        assert!(!tracker.is_guarded(write(3, 5)));
    }
}
