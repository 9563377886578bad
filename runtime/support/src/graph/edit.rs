//! The hooks that change a graph.
#![expect(clippy::missing_safety_doc, reason = "`Graph` states one contract for all its hooks")]

use super::{Form, Graph, GraphNode, Part};
use crate::{Buffer, Object, Pod, Result, Use};

impl Graph {
    /// Adds a node of `form` that touches only `parts`. `work` gets the context and the array of the nodes before it,
    /// with its length, and returns the new node.
    pub unsafe fn add(
        &self,
        form: Form,
        after: &[GraphNode],
        parts: impl Iterator<Item = Part>,
        work: impl FnOnce(usize, usize, usize) -> Result<usize>,
    ) -> Result<GraphNode> {
        let parts = Part::gather(self.context(), parts)?;
        let mut ledger = self.enter()?;
        let (after, before) = ledger.distinct(after)?;
        let array = if before.is_empty() { 0 } else { before.as_ptr() as usize };
        let raw = work(self.context().primary(), array, before.len())?;
        Ok(ledger.add(raw, form, &after, parts))
    }

    /// Gives a node of `form` other work, which touches only `parts`. `work` gets the context and the node.
    pub unsafe fn set(
        &self,
        form: Form,
        node: GraphNode,
        parts: impl Iterator<Item = Part>,
        work: impl FnOnce(usize, usize) -> Result<()>,
    ) -> Result<()> {
        let mut parts = Part::gather(self.context(), parts)?;
        let mut ledger = self.enter()?;
        let record = ledger.record_of(form, node)?;
        let outcome = work(self.context().primary(), record.raw);
        record.settle(&mut parts, &outcome, self.context().driver().updates_are_isolated());
        outcome
    }

    /// Removes a node, which `work` gets.
    pub unsafe fn remove<'a>(
        &self,
        node: GraphNode,
        _: impl Iterator<Item = Use<'a>>,
        work: impl FnOnce(usize) -> Result<()>,
    ) -> Result<()> {
        let mut ledger = self.enter()?;
        ledger.check_cut()?;
        let raw = ledger.record(node)?.raw;
        let editor = self.context().driver();
        if editor.faults().dangling_edges {
            for (from, to) in ledger.edges_at(node) {
                // SAFETY: the graph is locked, and has this edge.
                unsafe { editor.set_edge(self.raw(), ledger.record(from)?.raw, ledger.record(to)?.raw, false)? };
                ledger.set_edge(from, to, false);
            }
        }
        work(raw)?;
        let record = ledger.remove(node);
        drop((ledger, record));
        Ok(())
    }

    /// Adds or removes an edge. `work` gets each end as an array of one node.
    pub unsafe fn edge<'a>(
        &self,
        change: Edge,
        from: GraphNode,
        to: GraphNode,
        _: impl Iterator<Item = Use<'a>>,
        work: impl FnOnce(usize, usize) -> Result<()>,
    ) -> Result<()> {
        let mut ledger = self.enter()?;
        let mut ends = [ledger.record(from)?.raw, ledger.record(to)?.raw];
        ledger.check_edge(from, to, change == Edge::Add)?;
        work(&raw mut ends[0] as usize, &raw mut ends[1] as usize)?;
        ledger.set_edge(from, to, change == Edge::Add);
        Ok(())
    }

    /// The memory of an allocation node as a buffer, which the node counts as writing.
    ///
    /// # Safety
    ///
    /// The node allocates `len` elements at `address`. Nothing touches them unless they are allocated, or reads one
    /// before it is written.
    #[track_caller]
    pub unsafe fn allocated<T: Pod>(&self, node: GraphNode, address: u64, len: usize) -> Result<Buffer<T>> {
        // SAFETY: the caller vouches for the memory whenever it is used, and the buffer does not free it.
        let mut buffer = unsafe { Buffer::from_raw(self.context(), address, len, false)? };
        // Each replay makes it anew, so no use of it may go ahead of one.
        buffer.allocation.resource.set_born(u64::MAX);
        self.enter()?.record_of(Form::Allocation, node)?.parts.push(buffer.view_mut().writing().into());
        Ok(buffer)
    }
}

/// What happens to an edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    /// It is added.
    Add,
    /// It is removed.
    Remove,
}
