//! Private copies of a driver's graph, cut down and rewired into what that driver runs right.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::edges::BEFORE;
use super::inspect::tampered;
use super::{GraphEditor, Ledger};
use crate::{Driver, Resource, Result};

/// A graph of the driver's with some of a ledger's nodes, and the ledger's edges among those.
#[derive(Clone)]
pub(super) struct Draft {
    pub(super) graph: Resource,
    /// The handle of each node, by its number.
    pub(super) nodes: HashMap<usize, usize>,
}

type Edges = BTreeSet<(usize, usize)>;

/// The edges that `ledger` has among `nodes`.
#[inline]
pub(super) fn edges_among(ledger: &Ledger, nodes: impl Iterator<Item = usize>) -> Edges {
    let nodes: HashSet<usize> = nodes.collect();
    let into = |&to: &usize| ledger.edges.beside(to, BEFORE).map(move |from| (from, to));
    nodes.iter().flat_map(into).filter(|(from, _)| nodes.contains(from)).collect()
}

/// The edges that make `run` one chain.
#[inline]
pub(super) fn chain(run: &[usize]) -> Edges {
    run.windows(2).map(|pair| (pair[0], pair[1])).collect()
}

impl Draft {
    /// The graph itself.
    #[inline]
    pub(super) fn of(graph: &Resource, ledger: &Ledger) -> Self {
        let nodes = ledger.nodes.iter().enumerate().filter_map(|(index, record)| Some((index, record.as_ref()?.raw)));
        Self { graph: graph.clone(), nodes: nodes.collect() }
    }

    /// # Safety
    ///
    /// The device is current, and no other thread is in a call on the graph. That holds for each method here.
    #[inline]
    pub(super) unsafe fn copy(&self) -> Result<Self> {
        let context = self.graph.context();
        // SAFETY: the graph is held, and the clone is new.
        let (graph, twins) = unsafe {
            let raw = context.driver().graph_clone(self.graph.raw())?;
            let graph = Resource::prompt(context, raw, Some(<dyn Driver>::graph_destroy), ());
            (graph, context.driver().twins(self.graph.raw(), raw, &mut self.nodes.values().copied())?)
        };
        let nodes = self.nodes.iter().map(|(&index, raw)| Ok((index, *twins.get(raw).ok_or_else(tampered)?)));
        Ok(Self { graph, nodes: nodes.collect::<Result<_>>()? })
    }

    /// Replaces the edges `old` with `new`.
    #[inline]
    pub(super) unsafe fn rewire(&self, editor: &dyn GraphEditor, old: &Edges, new: &Edges) -> Result<()> {
        let changes = old.difference(new).map(|edge| (edge, false)).chain(new.difference(old).map(|edge| (edge, true)));
        for ((from, to), add) in changes {
            // SAFETY: both are nodes of this graph.
            unsafe { editor.set_edge(self.graph.raw(), self.nodes[from], self.nodes[to], add)? };
        }
        Ok(())
    }

    /// Makes a graph of each of `runs`, and adds them to `done`. Halving keeps the nodes that are copied to n log n.
    #[inline]
    pub(super) unsafe fn carve(
        mut self,
        editor: &dyn GraphEditor,
        ledger: &Ledger,
        runs: &[&[usize]],
        done: &mut Vec<Self>,
    ) -> Result<()> {
        let kept: HashSet<usize> = runs.iter().copied().flatten().copied().collect();
        let old = edges_among(ledger, self.nodes.keys().copied());
        let new = match runs {
            [run] if editor.faults().branches => chain(run),
            _ => edges_among(ledger, kept.iter().copied()),
        };
        // SAFETY: the graph is private, and a node is forgotten as it is destroyed.
        unsafe {
            self.rewire(editor, &old, &new)?;
            for (_, node) in self.nodes.extract_if(|index, _| !kept.contains(index)) {
                editor.node_destroy(node)?;
            }
            if runs.len() == 1 {
                done.push(self);
                return Ok(());
            }
            let (early, late) = runs.split_at(runs.len() / 2);
            self.copy()?.carve(editor, ledger, early, done)?;
            self.carve(editor, ledger, late, done)
        }
    }
}
