//! The pieces that segments of memory are cut into. This is pure logic: it calls no driver.
//!
//! A free piece is in one *lane*, such as that of the stream whose work may still use it. Neighbours in one lane are joined.

/// Every piece is a whole number of these, which suits textures too.
pub(super) const UNIT: usize = 512;
const NONE: u32 = u32::MAX;
/// The lane of a piece that is not free.
pub(super) const TAKEN: usize = usize::MAX;
/// How many pieces of about one size are compared for the best fit.
const TRIES: usize = 16;
/// Eight for each power of two.
const BINS: usize = 448;

#[derive(Clone, Copy, Debug)]
pub(super) struct Piece {
    pub(super) start: usize,
    pub(super) bytes: usize,
    pub(super) segment: usize,
    pub(super) lane: usize,
    /// In a stream's lane, the work after which it is idle. While it is taken, its owner may keep any number here.
    pub(super) number: u64,
    /// The pieces before and after it in its segment.
    sides: [u32; 2],
    /// The same in its bin.
    links: [u32; 2],
}

impl Piece {
    #[inline]
    pub(super) fn end(&self) -> usize {
        self.start + self.bytes
    }
}

/// The pieces of one lane, in lists by size.
struct Bins {
    occupied: [u64; BINS / 64],
    heads: [u32; BINS],
}

impl Bins {
    #[inline]
    fn of(bytes: usize) -> usize {
        let units = bytes / UNIT;
        let shift = units.max(8).ilog2() as usize - 3;
        8 * shift + (units >> shift)
    }

    /// The first from `bin` on that has a piece.
    #[inline]
    fn next(&self, bin: usize) -> Option<usize> {
        let (mut word, mut bits) = (bin / 64, self.occupied.get(bin / 64)? & (u64::MAX << (bin % 64)));
        while bits == 0 {
            word += 1;
            bits = *self.occupied.get(word)?;
        }
        Some(64 * word + bits.trailing_zeros() as usize)
    }
}

/// Pieces are named by their index, which a join or a removal gives to a later piece.
#[derive(Default)]
pub(super) struct FreeList {
    pieces: Vec<Piece>,
    unused: Vec<u32>,
    lanes: Vec<Option<Box<Bins>>>,
}

impl std::ops::Index<u32> for FreeList {
    type Output = Piece;

    #[inline]
    fn index(&self, index: u32) -> &Piece {
        &self.pieces[index as usize]
    }
}

impl FreeList {
    /// Adds a segment as one piece, which is taken.
    #[inline]
    pub(super) fn add(&mut self, segment: usize, start: usize, bytes: usize) -> u32 {
        self.store(Piece { start, bytes, segment, lane: TAKEN, number: 0, sides: [NONE; 2], links: [NONE; 2] })
    }

    /// Forgets a piece that is taken and is all of its segment.
    #[inline]
    pub(super) fn remove(&mut self, index: u32) {
        self.unused.push(index);
    }

    #[inline]
    fn store(&mut self, piece: Piece) -> u32 {
        let Some(index) = self.unused.pop() else {
            self.pieces.push(piece);
            return self.pieces.len() as u32 - 1;
        };
        *self.at(index) = piece;
        index
    }

    #[inline]
    pub(super) fn at(&mut self, index: u32) -> &mut Piece {
        &mut self.pieces[index as usize]
    }

    /// The piece before it for a `side` of 0, and the one after it for 1.
    #[inline]
    pub(super) fn beside(&self, index: u32, side: usize) -> Option<u32> {
        Some(self[index].sides[side]).filter(|other| *other != NONE)
    }

    #[inline]
    fn link(&mut self, index: u32, lane: usize) {
        if self.lanes.len() <= lane {
            self.lanes.resize_with(lane + 1, || None);
        }
        let bin = Bins::of(self[index].bytes);
        let bins = self.lanes[lane].get_or_insert_with(|| Box::new(Bins { occupied: [0; _], heads: [NONE; _] }));
        bins.occupied[bin / 64] |= 1 << (bin % 64);
        let next = std::mem::replace(&mut bins.heads[bin], index);
        (self.at(index).lane, self.at(index).links) = (lane, [NONE, next]);
        if next != NONE {
            self.at(next).links[0] = index;
        }
    }

    /// Takes a free piece whole.
    #[inline]
    pub(super) fn take(&mut self, index: u32) {
        let Piece { bytes, lane, links: [previous, next], .. } = self[index];
        self.at(index).lane = TAKEN;
        if next != NONE {
            self.at(next).links[0] = previous;
        }
        if previous != NONE {
            self.at(previous).links[1] = next;
        } else if let Some(bins) = &mut self.lanes[lane] {
            let bin = Bins::of(bytes);
            bins.heads[bin] = next;
            bins.occupied[bin / 64] &= !(u64::from(next == NONE) << (bin % 64));
        }
    }

    /// Frees a piece that is taken, and gives the piece that it has become part of.
    #[inline]
    pub(super) fn put(&mut self, mut index: u32, lane: usize, number: u64) -> u32 {
        self.at(index).number = number;
        for side in [0, 1] {
            if let Some(other) = self.beside(index, side).filter(|other| self[*other].lane == lane) {
                self.take(other);
                index = self.join(if side == 0 { other } else { index });
            }
        }
        self.link(index, lane);
        index
    }

    /// Adds the next piece to `index`. Both are taken.
    #[inline]
    fn join(&mut self, index: u32) -> u32 {
        let gone = self[index].sides[1];
        let (Piece { bytes, number, sides: [_, after], .. }, piece) = (self[gone], self.at(index));
        (piece.bytes, piece.number, piece.sides[1]) = (piece.bytes + bytes, piece.number.max(number), after);
        if after != NONE {
            self.at(after).sides[0] = index;
        }
        self.unused.push(gone);
        index
    }

    /// Cuts a taken piece at an address within it, and gives the second part.
    #[inline]
    fn split(&mut self, index: u32, at: usize) -> u32 {
        let whole = self[index];
        let second = self.store(Piece { start: at, bytes: whole.end() - at, sides: [index, whole.sides[1]], ..whole });
        (self.at(index).bytes, self.at(index).sides[1]) = (at - whole.start, second);
        if whole.sides[1] != NONE {
            self.at(whole.sides[1]).sides[0] = second;
        }
        second
    }

    /// Takes `bytes` from `start` as one piece, which has the largest of their numbers. They are free, and `start` is in `first`.
    #[inline]
    pub(super) fn take_range(&mut self, first: u32, start: usize, bytes: usize) -> u32 {
        let (mut index, mut last) = (first, self[first]);
        self.take(first);
        if start > last.start {
            index = self.split(first, start);
            self.link(first, last.lane);
        }
        while last.end() < start + bytes {
            let next = self[index].sides[1];
            last = self[next];
            self.take(next);
            self.join(index);
        }
        if last.end() > start + bytes {
            let rest = self.split(index, start + bytes);
            self.at(rest).number = last.number;
            self.link(rest, last.lane);
        }
        index
    }

    /// The smallest piece of a lane with room for `bytes`, unless there are many of about its size. One that lies before a
    /// piece of the lane `beyond` can still grow, and so counts as larger than all others.
    #[inline]
    pub(super) fn best_fit(&self, lane: usize, bytes: usize, beyond: usize) -> Option<u32> {
        let bins = self.lanes.get(lane)?.as_deref()?;
        let (mut best, mut from) = (None::<(bool, usize, usize, u32)>, Bins::of(bytes));
        while best.is_none_or(|(can_grow, ..)| can_grow)
            && let Some(bin) = bins.next(from)
        {
            let mut index = bins.heads[bin];
            for _ in 0..TRIES {
                let Some(piece) = self.pieces.get(index as usize) else { break };
                let can_grow = self.pieces.get(piece.sides[1] as usize).is_some_and(|next| next.lane == beyond);
                let found = (can_grow, piece.bytes, piece.start, index);
                if piece.bytes >= bytes && best.is_none_or(|best| found < best) {
                    best = Some(found);
                }
                index = piece.links[1];
            }
            from = bin + 1;
        }
        best.map(|(.., index)| index)
    }

    /// The pieces of a lane, the smaller first.
    #[inline]
    pub(super) fn members(&self, lane: usize) -> Vec<u32> {
        let (mut members, mut from) = (Vec::new(), 0);
        let Some(Some(bins)) = self.lanes.get(lane) else { return members };
        while let Some(bin) = bins.next(from) {
            let mut index = bins.heads[bin];
            while index != NONE {
                members.push(index);
                index = self[index].links[1];
            }
            from = bin + 1;
        }
        members
    }

    /// The neighbours from `first` on, for as long as they are in `lanes`.
    #[inline]
    pub(super) fn run(&self, first: u32, lanes: &[usize]) -> Vec<u32> {
        let (mut run, mut next) = (Vec::new(), Some(first));
        while let Some(index) = next.filter(|index| lanes.contains(&self[*index].lane)) {
            run.push(index);
            next = self.beside(index, 1);
        }
        run
    }

    /// The first piece of each run that cannot be made longer.
    #[inline]
    pub(super) fn runs(&self, lanes: &[usize]) -> Vec<u32> {
        let mut firsts = Vec::new();
        for &lane in lanes {
            for index in self.members(lane) {
                if self.beside(index, 0).is_none_or(|before| !lanes.contains(&self[before].lane)) {
                    firsts.push(index);
                }
            }
        }
        firsts
    }

    /// The piece from which `bytes` lie in `lanes`, with as few as can be in the lane `costly`, and how many those are.
    #[inline]
    pub(super) fn window(
        &self,
        lanes: &[usize],
        costly: usize,
        bytes: usize,
        allowed: &dyn Fn(usize, bool) -> bool,
    ) -> Option<(u32, usize)> {
        let mut best = None::<(usize, usize, usize, u32)>;
        let cost_of = |piece: &Piece, bytes: usize| if piece.lane == costly { bytes } else { 0 };
        for first in self.runs(lanes) {
            // The pieces from the one at hand up to `last`, but not that, lie wholly in the window and cost `cost`.
            let (run, mut last, mut cost) = (self.run(first, lanes), 0, 0);
            let room = self[run[run.len() - 1]].end() - self[first].start;
            for &index in &run {
                let end = self[index].start + bytes;
                while last < run.len() && self[run[last]].end() < end {
                    cost += cost_of(&self[run[last]], self[run[last]].bytes);
                    last += 1;
                }
                let Some(tail) = run.get(last).map(|tail| &self[*tail]) else { break };
                let found = (cost + cost_of(tail, end - tail.start), room, self[index].start, index);
                if best.is_none_or(|best| found < best) && allowed(tail.segment, found.0 > 0) {
                    best = Some(found);
                }
                if run[last] == index {
                    last += 1;
                } else {
                    cost -= cost_of(&self[index], self[index].bytes);
                }
            }
        }
        best.map(|(cost, .., index)| (index, cost))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const UNITS: usize = 96;
    const LANES: [usize; 3] = [0, 1, 2];

    /// The lane and the number of each unit of one segment.
    type Model = [(usize, u64); UNITS];

    fn check(list: &FreeList, model: &Model) {
        let mut free = 0;
        for lane in LANES {
            for index in list.members(lane) {
                let piece = list[index];
                let units = &model[piece.start / UNIT..piece.end() / UNIT];
                assert!(units.iter().all(|&(own, number)| own == lane && number <= piece.number));
                assert!([0, 1].iter().all(|&side| list.beside(index, side).is_none_or(|it| list[it].lane != lane)));
                free += units.len();
            }
        }
        assert_eq!(free, model.iter().filter(|(lane, _)| *lane != TAKEN).count());
    }

    #[test]
    fn pieces_never_overlap_keep_their_work_and_are_found_as_by_trying_every_place() {
        let mut seed = 1u64;
        let mut below = |bound: usize| {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (seed >> 33) as usize % bound
        };
        let (mut list, mut model, mut taken) = (FreeList::default(), [(2, 0); UNITS], Vec::new());
        let whole = list.add(0, 0, UNITS * UNIT);
        list.put(whole, 2, 0);
        let mut joined = 0;
        for number in 1..5000 {
            let (units, lanes) = (1 + below(12), [below(2), 2]);
            let places = model.windows(units).filter(|it| it.iter().all(|(lane, _)| lanes.contains(lane)));
            let least = places.map(|place| place.iter().filter(|(lane, _)| *lane == 2).count() * UNIT).min();
            let window = list.window(&lanes, 2, units * UNIT, &|_, _| true);
            assert_eq!(window.is_some(), least.is_some());
            assert!(window.is_none_or(|(_, cost)| (cost == 0) == (least == Some(0))));
            let fitting = list.members(lanes[0]).into_iter().filter(|it| list[*it].bytes >= units * UNIT);
            let rank = |it: &u32| {
                (list.beside(*it, 1).is_some_and(|next| list[next].lane == 2), list[*it].bytes, list[*it].start)
            };
            assert_eq!(list.best_fit(lanes[0], units * UNIT, 2), fitting.min_by_key(rank));
            if let Some((first, cost)) = window.filter(|_| below(2) == 0) {
                joined += usize::from(list[first].bytes < units * UNIT);
                let index = list.take_range(first, list[first].start, units * UNIT);
                let place = &mut model[list[index].start / UNIT..][..units];
                assert_eq!(cost, place.iter().filter(|(lane, _)| *lane == 2).count() * UNIT);
                assert!(place.iter().all(|(lane, number)| lanes.contains(lane) && *number <= list[index].number));
                place.fill((TAKEN, 0));
                taken.push(index);
            } else if !taken.is_empty() {
                let (index, lane) = (taken.swap_remove(below(taken.len())), below(3));
                model[list[index].start / UNIT..list[index].end() / UNIT].fill((lane, number));
                list.put(index, lane, number);
            }
            check(&list, &model);
        }
        assert!(joined > 100, "only {joined} windows had several pieces");
    }

    #[test]
    fn a_larger_size_is_never_in_an_earlier_bin() {
        let sizes = (1..5000).map(|units| units * UNIT).chain([1 << 40, isize::MAX as usize]);
        assert!(sizes.map(Bins::of).is_sorted() && Bins::of(isize::MAX as usize) < BINS);
    }
}
