//! Tells whether a path of edges joins two nodes. This is pure logic.
//!
//! The nodes get *places*, in an order that the edges allow and that keeps branches together. What leads to a node, and
//! what follows it, is then mostly a few runs of places. Each node keeps the longest of those, and a search does the rest.

use super::edges::{AFTER, BEFORE, Edges};

/// The first place of a run, and the one after its last.
type Run = (usize, usize);
/// The run that has the node itself, and the longest others.
type Runs = [Run; 4];

pub(super) struct Paths {
    /// The node at each place.
    pub(super) nodes: Vec<usize>,
    /// The place of each node.
    pub(super) places: Vec<usize>,
    /// For each side and place, some of the places that lie on that side of it.
    known: [Vec<Runs>; 2],
    searches: [Search; 2],
}

/// A search by breadth, which goes on where it stopped when it is asked about the same start again.
#[derive(Default)]
struct Search {
    /// The places that it has found, beginning with its start.
    found: Vec<usize>,
    /// How many of those it has gone on from.
    done: usize,
    /// For each place, whether it is among them.
    seen: Vec<bool>,
}

#[inline]
fn within(runs: &Runs, first: usize, last: usize) -> bool {
    runs.iter().any(|&(start, end)| start <= first && last < end)
}

impl Paths {
    #[inline]
    pub(super) fn new(edges: &Edges) -> Self {
        let (nodes, count) = (sorted(edges), edges.len());
        let mut places = vec![0; count];
        nodes.iter().enumerate().for_each(|(place, &node)| places[node] = place);
        let (mut known, mut runs) = ([vec![Runs::default(); count], vec![Runs::default(); count]], Vec::new());
        for turn in 0..count {
            for (side, place) in [(BEFORE, turn), (AFTER, count - 1 - turn)] {
                runs.clear();
                for next in edges.beside(nodes[place], side) {
                    runs.extend(known[side][places[next]].iter().filter(|(start, end)| start < end));
                }
                known[side][place] = longest(&mut runs, place);
            }
        }
        Self { nodes, places, known, searches: Default::default() }
    }

    /// Whether all places from `first` to `last` are known, without a search, to be ordered with `place`.
    #[inline]
    pub(super) fn orders_all(&self, place: usize, first: usize, last: usize) -> bool {
        (first >= place || within(&self.known[BEFORE][place], first, last.min(place)))
            && (last <= place || within(&self.known[AFTER][place], first.max(place), last))
    }

    /// Whether a path joins two places. Questions about one `place` share a search.
    #[inline]
    pub(super) fn orders(&mut self, edges: &Edges, place: usize, other: usize) -> bool {
        let side = if other < place { BEFORE } else { AFTER };
        let (known, Search { found, done, seen }) = (&self.known, &mut self.searches[side]);
        if found.first() != Some(&place) {
            seen.resize(self.nodes.len(), false);
            found.drain(..).for_each(|old| seen[old] = false);
            found.push(place);
            (*done, seen[place]) = (0, true);
        }
        while !seen[other] {
            let Some(&at) = found.get(*done) else { return false };
            if within(&known[side][at], other, other) || within(&known[1 - side][other], at, at) {
                break;
            }
            *done += 1;
            for next in edges.beside(self.nodes[at], side).map(|node| self.places[node]) {
                #[cfg(test)]
                crate::base::trials::step();
                found.extend((!std::mem::replace(&mut seen[next], true)).then_some(next));
            }
        }
        true
    }
}

/// Every node, after all that lead to it. The walk starts at the last nodes, so that it finishes one branch at a time.
#[inline]
fn sorted(edges: &Edges) -> Vec<usize> {
    let (mut order, mut entered) = (Vec::with_capacity(edges.len()), vec![false; edges.len()]);
    let last = (0..edges.len()).rev().filter(|&node| edges.beside(node, AFTER).len() == 0);
    let mut stack: Vec<_> = last.map(|node| (node, false)).collect();
    while let Some((node, ready)) = stack.pop() {
        if ready {
            order.push(node);
        } else if !std::mem::replace(&mut entered[node], true) {
            stack.push((node, true));
            stack.extend(edges.beside(node, BEFORE).map(|from| (from, false)));
        }
    }
    order
}

/// Joins `runs` and `place` where they touch, and picks those to keep.
#[inline]
fn longest(runs: &mut Vec<Run>, place: usize) -> Runs {
    runs.push((place, place + 1));
    runs.sort();
    let (mut kept, mut rest) = (Runs::default(), &runs[..]);
    while let Some(&(start, mut end)) = rest.first() {
        while let [next, later @ ..] = rest
            && next.0 <= end
        {
            (end, rest) = (end.max(next.1), later);
        }
        let mut run = (start, end);
        if (start..end).contains(&place) {
            kept[0] = run;
            continue;
        }
        for slot in &mut kept[1..] {
            if run.1 - run.0 > slot.1 - slot.0 {
                std::mem::swap(slot, &mut run);
            }
        }
    }
    kept
}
