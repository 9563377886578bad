//! The order in which a graph's nodes run when gpubind cuts it into pieces. This is pure logic: it calls no driver.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::edges::{AFTER, BEFORE};
use super::ledger::{Ledger, Record};
use super::{Form, GraphFaults, Part};

/// Some nodes that run after those of the piece before.
#[derive(Debug, PartialEq)]
pub(super) enum Piece {
    /// Nodes for one of the driver's executable graphs, in an order that their edges allow.
    Run(Vec<usize>),
    /// A node that the driver must not see.
    Own(usize),
}

impl GraphFaults {
    /// Whether gpubind must do the work of a node itself, if that had `parts`.
    #[inline]
    pub(super) fn take(self, record: &Record, parts: &[Part]) -> bool {
        match record.form {
            _ if record.cooperative || parts.iter().any(Part::takes_over) => true,
            Form::EventRecord | Form::EventWait => self.events,
            Form::Child => self.children || self.branches || self.take_any_within(parts),
            _ => false,
        }
    }

    #[inline]
    fn take_any_within(self, parts: &[Part]) -> bool {
        parts.iter().filter_map(Part::as_child).any(|(child, _)| {
            let ledger = child.snapshot();
            ledger.nodes.iter().flatten().any(|record| self.take(record, &record.parts))
        })
    }
}

/// Cuts a graph at the nodes that `own` picks, into as few pieces as a greedy order gives.
///
/// With `chains`, each run starts with its oldest node: drivers take the oldest for a root.
pub(super) fn cut(ledger: &Ledger, chains: bool, own: impl Fn(usize, &Record) -> bool) -> Vec<Piece> {
    let live = || ledger.nodes.iter().enumerate().filter_map(|(index, record)| Some((index, record.as_ref()?)));
    let mut waits: Vec<_> = (0..ledger.nodes.len()).map(|index| ledger.edges.beside(index, BEFORE).len()).collect();
    // A node that can block goes last, since what ends its wait may be on another branch.
    let turn = |(index, record): (usize, &Record)| {
        Reverse((matches!(record.form, Form::EventWait | Form::SemaphoreWait | Form::Host), own(index, record), index))
    };
    let mut ready: BinaryHeap<_> = live().filter(|(index, _)| waits[*index] == 0).map(turn).collect();
    let mut pieces = Vec::new();
    while let Some(Reverse((_, is_own, index))) = ready.pop() {
        match pieces.last_mut() {
            _ if is_own => pieces.push(Piece::Own(index)),
            Some(Piece::Run(run)) if !chains || run[0] < index => run.push(index),
            _ => pieces.push(Piece::Run(vec![index])),
        }
        for next in ledger.edges.beside(index, AFTER) {
            waits[next] -= 1;
            ready.extend(ledger.nodes[next].as_ref().filter(|_| waits[next] == 0).map(|record| turn((next, record))));
        }
    }
    pieces
}

#[cfg(test)]
mod tests {
    use super::Piece::{Own, Run};
    use super::*;
    use crate::GraphNode;

    /// Nodes of these forms, with edges between their numbers.
    fn graph(forms: &[Form], edges: &[(usize, usize)]) -> Ledger {
        let mut ledger = Ledger::new();
        let nodes: Vec<GraphNode> = (0..).zip(forms).map(|(raw, &form)| ledger.add(raw, form, &[], vec![])).collect();
        edges.iter().for_each(|&(from, to)| ledger.set_edge(nodes[from], nodes[to], true));
        ledger
    }

    fn is_child(_: usize, record: &Record) -> bool {
        record.form == Form::Child
    }

    #[test]
    fn nodes_beside_a_cut_join_the_run_before_it() {
        let ledger = graph(&[Form::Fill, Form::Child, Form::Copy, Form::Fill], &[(0, 1), (1, 2)]);
        assert_eq!(cut(&ledger, true, is_child), [Run(vec![0, 3]), Own(1), Run(vec![2])]);
    }

    #[test]
    fn a_chain_starts_with_its_oldest_node() {
        let ledger = graph(&[Form::Fill; 3], &[(1, 2), (2, 0)]);
        assert_eq!(cut(&ledger, true, is_child), [Run(vec![1, 2]), Run(vec![0])]);
        assert_eq!(cut(&ledger, false, is_child), [Run(vec![1, 2, 0])]);
    }

    #[test]
    fn a_wait_follows_the_branch_that_may_end_it() {
        let ledger = graph(&[Form::Fill, Form::SemaphoreWait, Form::SemaphoreSignal], &[(0, 1), (0, 2)]);
        assert_eq!(cut(&ledger, true, is_child), [Run(vec![0, 2, 1])]);
    }
}
