//! Which earlier calls of a recording each one must follow. This is pure logic.

use std::collections::BTreeSet;

use crate::order::{Access, Index};

/// What a call touches, by numbers for the resources. `None` is a barrier: it follows all, and all that is later follows it.
pub(super) type Touches<'a> = Option<&'a [(usize, Access)]>;

/// Some of the calls that are sure to end before one begins. Knowing fewer only leaves edges that others imply.
#[derive(Clone, Copy, Default)]
struct Ancestors {
    /// All with a lower number are.
    prefix: usize,
    /// Bit `i` stands for the call that came `i + 1` before.
    recent: u128,
}

impl Ancestors {
    #[inline]
    fn has(self, own: usize, call: usize) -> bool {
        call < self.prefix || self.recent & shifted(1, own - 1 - call) != 0
    }
}

#[inline]
fn shifted(bits: u128, by: usize) -> u128 {
    if by < 128 { bits << by } else { 0 }
}

pub(super) struct Schedule {
    index: Index,
    calls: Vec<Ancestors>,
    /// The calls that none follows yet.
    leaves: BTreeSet<usize>,
    barrier: Option<usize>,
}

impl Schedule {
    #[inline]
    pub(super) fn new() -> Self {
        Self { index: Index::new(), calls: Vec::new(), leaves: BTreeSet::new(), barrier: None }
    }

    /// The calls that the next would follow directly, latest first.
    #[inline]
    pub(super) fn before(&self, touches: Touches<'_>) -> Vec<usize> {
        self.plan(touches).0
    }

    #[inline]
    fn plan(&self, touches: Touches<'_>) -> (Vec<usize>, Ancestors) {
        let own = self.calls.len();
        let Some(touches) = touches else {
            return (self.leaves.iter().rev().copied().collect(), Ancestors { prefix: own, recent: 0 });
        };
        let conflicts =
            touches.iter().flat_map(|&(resource, access)| self.index.conflicts(resource, access, &|_, _| false));
        let rivals: BTreeSet<usize> = conflicts.map(|(_, call)| call).chain(self.barrier).collect();
        let (mut before, mut known) = (Vec::new(), Ancestors::default());
        for &call in rivals.iter().rev() {
            if !known.has(own, call) {
                let Ancestors { prefix, recent } = self.calls[call];
                known.prefix = known.prefix.max(prefix + usize::from(prefix == call));
                known.recent |= shifted(1, own - 1 - call) | shifted(recent, own - call);
                before.push(call);
            }
        }
        while known.prefix < own && known.has(own, known.prefix) {
            known.prefix += 1;
        }
        (before, known)
    }

    /// Adds a call, which follows what [`before`](Self::before) gives.
    #[inline]
    pub(super) fn add(&mut self, touches: Touches<'_>) {
        let (own, (before, known)) = (self.calls.len(), self.plan(touches));
        before.iter().for_each(|call| _ = self.leaves.remove(call));
        self.leaves.insert(own);
        self.calls.push(known);
        let Some(touches) = touches else { return (self.index, self.barrier) = (Index::new(), Some(own)) };
        // Whatever conflicts with one of these later follows this call, and so follows that one too.
        touches.iter().filter(|(_, it)| it.write).for_each(|&(resource, it)| self.index.remove_within(resource, it));
        touches.iter().for_each(|&(resource, access)| self.index.insert(resource, access, own));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::trials::Dice;

    #[test]
    fn a_call_follows_exactly_what_its_conflicts_and_the_barriers_imply() {
        let mut dice = Dice(1);
        for (count, resources) in [(20, 2), (60, 10), (400, 150)] {
            let (mut schedule, mut calls) = (Schedule::new(), Vec::<Option<Vec<(usize, Access)>>>::new());
            let mut closures = [Vec::<BTreeSet<usize>>::new(), Vec::new()];
            for _ in 0..count {
                let mut touch = || {
                    let start = dice.below(4);
                    (dice.below(resources), Access { start, end: start + 1 + dice.below(3), write: dice.below(2) == 0 })
                };
                let touches = Some(vec![touch(), touch()]).filter(|_| dice.below(count / 2) != 0);
                let is_rival = |call: &usize| match (&touches, &calls[*call]) {
                    (Some(own), Some(other)) => {
                        own.iter().any(|a| other.iter().any(|b| a.0 == b.0 && a.1.conflicts(b.1)))
                    }
                    _ => true,
                };
                let direct = [schedule.before(touches.as_deref()), (0..calls.len()).filter(is_rival).collect()];
                for (all, direct) in closures.iter_mut().zip(direct) {
                    all.push(direct.iter().flat_map(|&call| all[call].iter().copied().chain([call])).collect());
                }
                assert_eq!(closures[0].last(), closures[1].last());
                schedule.add(touches.as_deref());
                calls.push(touches);
            }
        }
    }

    #[test]
    fn a_chain_has_no_other_edges() {
        let mut schedule = Schedule::new();
        for call in 0..1000usize {
            let touches = [(0, Access::whole(true)), (1 + call % 300, Access::whole(true))];
            assert_eq!(schedule.before(Some(&touches)), Vec::from_iter(call.checked_sub(1)));
            schedule.add(Some(&touches));
        }
    }
}
