//! The edges of a graph that has no cycles. This is pure logic.

use std::collections::HashSet;

/// The side of a node on which edges lead to it.
pub(super) const BEFORE: usize = 0;
/// The side on which they lead from it.
pub(super) const AFTER: usize = 1;
/// The room between two ranks, into which others can move.
const GAP: i64 = 1 << 20;

#[derive(Clone, Default)]
struct Node {
    /// On each side, the nodes at the other ends, each with the place of the edge in its own list.
    ends: [Vec<(usize, usize)>; 2],
    /// Every edge leads to a higher rank. So a new one that does so too closes no cycle.
    rank: i64,
}

/// The edges between numbered nodes.
#[derive(Clone, Default)]
pub(super) struct Edges {
    nodes: Vec<Node>,
    highest: i64,
}

impl Edges {
    /// The number of nodes.
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.nodes.len()
    }

    #[inline]
    pub(super) fn add_node(&mut self) {
        self.highest += GAP;
        self.nodes.push(Node { rank: self.highest, ..Node::default() });
    }

    /// The neighbours of a node on one side.
    #[inline]
    pub(super) fn beside(&self, node: usize, side: usize) -> impl ExactSizeIterator<Item = usize> {
        self.nodes[node].ends[side].iter().map(|&(other, _)| other)
    }

    /// The edges that start or end at a node.
    #[inline]
    pub(super) fn at(&self, node: usize) -> Vec<(usize, usize)> {
        let into = self.beside(node, BEFORE).map(|from| (from, node));
        into.chain(self.beside(node, AFTER).map(|to| (node, to))).collect()
    }

    #[inline]
    pub(super) fn has(&self, from: usize, to: usize) -> bool {
        self.places(from, to).is_some()
    }

    /// Where an edge is in the list of `from` and in that of `to`. Only the shorter is searched.
    #[inline]
    fn places(&self, from: usize, to: usize) -> Option<(usize, usize)> {
        let (out, into) = (&self.nodes[from].ends[AFTER], &self.nodes[to].ends[BEFORE]);
        for (place, (out, into)) in out.iter().zip(into).enumerate() {
            #[cfg(test)]
            crate::base::trials::step();
            if out.0 == to {
                return Some((place, out.1));
            } else if into.0 == from {
                return Some((into.1, place));
            }
        }
        None
    }

    /// Adds an edge, which is new and closes no cycle.
    #[inline]
    pub(super) fn link(&mut self, from: usize, to: usize) {
        self.admit(from, to);
        let (out, into) = (self.nodes[from].ends[AFTER].len(), self.nodes[to].ends[BEFORE].len());
        self.nodes[from].ends[AFTER].push((to, into));
        self.nodes[to].ends[BEFORE].push((from, out));
    }

    #[inline]
    pub(super) fn unlink(&mut self, from: usize, to: usize) {
        let Some((out, into)) = self.places(from, to) else { return };
        for (node, side, place) in [(from, AFTER, out), (to, BEFORE, into)] {
            self.nodes[node].ends[side].swap_remove(place);
            if let Some(&(other, back)) = self.nodes[node].ends[side].get(place) {
                self.nodes[other].ends[1 - side][back].1 = place;
            }
        }
    }

    /// Whether an edge would close no cycle. If so, the ranks now allow it.
    ///
    /// Either `to` moves above `from`, or `from` below `to`, each with the nodes that are in its way. The two take turns
    /// with a growing allowance, so the cost is that of the easier move.
    #[inline]
    pub(super) fn admit(&mut self, from: usize, to: usize) -> bool {
        let (mut side, mut steps) = (AFTER, 8);
        while self.nodes[from].rank >= self.nodes[to].rank {
            let (start, goal, sign) = if side == AFTER { (to, from, 1) } else { (from, to, -1) };
            let base = self.nodes[goal].rank;
            let height = |node: &Node| sign * (node.rank - base);
            let (moving, room) = self.in_the_way(start, side, steps, &height).unwrap_or_default();
            if moving.contains(&goal) {
                return false;
            }
            let spacing = GAP.min(room / (moving.len() as i64 + 1));
            for (&node, place) in moving.iter().rev().zip(1..) {
                self.nodes[node].rank = base + sign * height(&self.nodes[node]).max(place * spacing);
                self.highest = self.highest.max(self.nodes[node].rank);
            }
            (side, steps) = (1 - side, steps + steps / 2);
        }
        true
    }

    /// `start` and what lies on one side of it up to a height of `steps`, furthest first, with the least height beyond
    /// those. That exceeds their number. `None` if finding them takes more steps.
    #[inline]
    fn in_the_way(
        &self,
        start: usize,
        side: usize,
        steps: i64,
        height: &dyn Fn(&Node) -> i64,
    ) -> Option<(Vec<usize>, i64)> {
        let (mut order, mut stack, mut seen) = (Vec::new(), vec![(start, 0)], HashSet::from([start]));
        let mut room = i64::MAX;
        for _ in 0..steps {
            #[cfg(test)]
            crate::base::trials::step();
            let Some((node, place)) = stack.pop() else { return Some((order, room)) };
            let Some(&(next, _)) = self.nodes[node].ends[side].get(place) else {
                order.push(node);
                continue;
            };
            stack.push((node, place + 1));
            match height(&self.nodes[next]) {
                far if far > steps => room = room.min(far),
                _ => stack.extend(seen.insert(next).then_some((next, 0))),
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::trials::{Dice, assert_grows_in_step};

    fn nodes(count: usize) -> Edges {
        let mut edges = Edges::default();
        (0..count).for_each(|_| edges.add_node());
        edges
    }

    fn leads(list: &[(usize, usize)], from: usize, to: usize) -> bool {
        from == to || list.iter().any(|&(start, next)| start == from && leads(list, next, to))
    }

    #[test]
    fn edges_and_cycles_are_those_of_a_plain_list() {
        let (mut dice, mut edges, mut list, mut cycles) = (Dice(1), nodes(10), Vec::new(), 0);
        for _ in 0..3000 {
            let (from, to) = (dice.below(10), dice.below(10));
            assert_eq!(edges.has(from, to), list.contains(&(from, to)));
            assert_eq!(edges.admit(from, to), !leads(&list, to, from));
            if edges.has(from, to) {
                edges.unlink(from, to);
                list.retain(|edge| *edge != (from, to));
            } else if leads(&list, to, from) {
                cycles += 1;
            } else {
                edges.link(from, to);
                list.push((from, to));
            }
            let (mut found, mut expected) = (edges.at(from), list.clone());
            expected.retain(|edge| edge.0 == from || edge.1 == from);
            [&mut found, &mut expected].into_iter().for_each(|list| list.sort_unstable());
            assert_eq!(found, expected);
            assert!(list.iter().all(|&(from, to)| edges.nodes[from].rank < edges.nodes[to].rank));
        }
        assert!((500..2500).contains(&cycles), "{cycles} edges of 3000 closed a cycle");
    }

    #[test]
    fn adding_and_removing_edges_grows_in_step_in_any_order() {
        type Shape = fn(usize, usize) -> (usize, usize);
        let shapes: [(&str, Shape); 8] = [
            ("a chain", |at, _| (at, at + 1)),
            ("a chain against the numbers", |at, _| (at + 1, at)),
            ("the same from its start", |at, count| (count - at, count - at - 1)),
            ("the same in scattered order", |at, count| (at * 7919 % count + 1, at * 7919 % count)),
            ("two chains, and then edges back to the first", |at, count| match at.checked_sub(count / 2) {
                None => (at + at / (count / 4), at + at / (count / 4) + 1),
                Some(at) if at % 2 == 0 => (at / 2, count / 4 + 1 + at / 2),
                Some(at) => (count / 4 + 1 + at / 2, at / 2 + 1),
            }),
            ("each new node put in right after the first", |at, _| match at % 2 {
                0 => (at / 2 + 2, at / 2 + 1),
                _ => (0, at / 2 + 2),
            }),
            ("a fork", |at, count| (count, at)),
            ("a join", |at, _| (at + 1, 0)),
        ];
        for (name, shape) in shapes {
            assert_grows_in_step(name, 200, |count| {
                let (mut edges, all) = (nodes(count + 1), (0..count).map(|at| shape(at, count)));
                all.clone().for_each(|(from, to)| edges.link(from, to));
                assert!(all.clone().all(|(from, to)| edges.nodes[from].rank < edges.nodes[to].rank), "{name}");
                all.for_each(|(from, to)| edges.unlink(from, to));
            });
        }
    }
}
