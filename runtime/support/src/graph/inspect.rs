//! The hooks that ask about a graph, or change what needs no entry in its ledger.
#![expect(clippy::missing_safety_doc, reason = "`Graph` states one contract for all its hooks")]

use std::sync::Arc;

use super::{Fill, Form, Graph, GraphNode, Ledger, Part};
use crate::{Error, ErrorKind, Event, Object, Result, Use};

impl Graph {
    /// Makes a call on the whole graph.
    pub unsafe fn locked<'a, R>(
        &self,
        _: impl Iterator<Item = Use<'a>>,
        work: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        let _ledger = self.enter()?;
        work()
    }

    /// Makes a call on a node of any form, which `work` gets.
    pub unsafe fn any_node<'a, R>(
        &self,
        node: GraphNode,
        _: impl Iterator<Item = Use<'a>>,
        work: impl FnOnce(usize) -> Result<R>,
    ) -> Result<R> {
        work(self.enter()?.record(node)?.raw)
    }

    /// Makes a call on a node of `form`, which `work` gets.
    pub unsafe fn node<'a, R>(
        &self,
        form: Form,
        node: GraphNode,
        _: impl Iterator<Item = Use<'a>>,
        work: impl FnOnce(usize) -> Result<R>,
    ) -> Result<R> {
        work(self.enter()?.record_of(form, node)?.raw)
    }

    /// Gives a kernel node the attributes of another. `work` gets both.
    pub unsafe fn two_kernels<'a>(
        &self,
        from: GraphNode,
        to: GraphNode,
        _: impl Iterator<Item = Use<'a>>,
        work: impl FnOnce(usize, usize) -> Result<()>,
    ) -> Result<()> {
        let mut ledger = self.enter()?;
        work(ledger.record_of(Form::Kernel, from)?.raw, ledger.record_of(Form::Kernel, to)?.raw)?;
        ledger.record(to)?.cooperative = ledger.record(from)?.cooperative;
        Ok(())
    }

    /// Whether a replay launches a kernel node cooperatively by the driver's editor, after setting that if `set` says.
    #[inline]
    #[track_caller]
    pub fn cooperative(&self, node: GraphNode, set: Option<bool>) -> Result<bool> {
        let mut ledger = self.enter()?;
        let record = ledger.record_of(Form::Kernel, node)?;
        record.cooperative = set.unwrap_or(record.cooperative);
        Ok(record.cooperative)
    }

    /// What a fill node was asked to do, if the driver's node says something else.
    #[inline]
    #[track_caller]
    pub fn substituted_fill(&self, node: GraphNode) -> Result<Option<Fill>> {
        Ok(Part::find(&self.enter()?.record_of(Form::Fill, node)?.parts).map(|fill| *fill))
    }

    /// Names the nodes that `work` lists.
    pub unsafe fn list<'a>(
        &self,
        _: impl Iterator<Item = Use<'a>>,
        work: impl FnOnce() -> Result<Vec<usize>>,
    ) -> Result<Vec<GraphNode>> {
        let ledger = self.enter()?;
        names(&ledger, work()?).map(sorted)
    }

    /// Names the nodes that `work` lists for a node, which it gets.
    pub unsafe fn neighbours<'a>(
        &self,
        node: GraphNode,
        _: impl Iterator<Item = Use<'a>>,
        work: impl FnOnce(usize) -> Result<Vec<usize>>,
    ) -> Result<Vec<GraphNode>> {
        let mut ledger = self.enter()?;
        let listed = work(ledger.record(node)?.raw)?;
        names(&ledger, listed).map(sorted)
    }

    /// Names the edges whose two ends `work` lists.
    pub unsafe fn pairs<'a>(
        &self,
        _: impl Iterator<Item = Use<'a>>,
        work: impl FnOnce() -> Result<(Vec<usize>, Vec<usize>)>,
    ) -> Result<Vec<(GraphNode, GraphNode)>> {
        let ledger = self.enter()?;
        let (from, to) = work()?;
        Ok(sorted(names(&ledger, from)?.into_iter().zip(names(&ledger, to)?).collect()))
    }

    /// The event whose handle `work` reads from a node of `form`, which it gets.
    pub unsafe fn event(
        &self,
        form: Form,
        node: GraphNode,
        work: impl FnOnce(usize) -> Result<usize>,
    ) -> Result<Event> {
        let mut ledger = self.enter()?;
        let record = ledger.record_of(form, node)?;
        let raw = work(record.raw)?;
        record.parts.iter().filter_map(Part::as_event).find(|event| event.raw() == raw).cloned().ok_or_else(tampered)
    }

    /// A copy of the graph that a node embeds.
    #[inline]
    #[track_caller]
    pub fn child(&self, node: GraphNode) -> Result<Self> {
        let mut ledger = self.enter()?;
        let embedded = ledger.record_of(Form::Child, node)?.parts.iter().find_map(Part::as_child);
        let child = Arc::clone(embedded.ok_or_else(tampered)?.0);
        drop(ledger);
        child.try_clone()
    }

    /// The copy of a node of the graph that this one was cloned from.
    #[inline]
    #[track_caller]
    pub fn counterpart(&self, original: GraphNode) -> Result<GraphNode> {
        self.enter()?.counterpart(original)
    }
}

#[inline]
fn names(ledger: &Ledger, listed: Vec<usize>) -> Result<Vec<GraphNode>> {
    listed.into_iter().map(|raw| ledger.named(raw).ok_or_else(tampered)).collect()
}

fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort_unstable();
    items
}

#[inline]
pub(super) fn tampered() -> Error {
    Error::new(ErrorKind::InvalidState, "the graph was changed through its raw handle")
}
