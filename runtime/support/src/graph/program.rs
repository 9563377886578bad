//! What a replay queues: one executable graph of the driver's or, where the driver would get that wrong, several.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::thread;

use super::draft::{Draft, chain, edges_among};
use super::layout::{Piece, cut};
use super::ledger::Record;
use super::work::Launch;
use super::{Form, GraphEditor, GraphFaults, Ledger, Part};
use crate::memory::with_room;
use crate::stream::Calls;
use crate::{Context, Driver, Error, ErrorKind, Event, Resource, Result};

/// Instantiates the graph that it gets.
pub(super) type Make = Arc<dyn Fn(usize) -> Result<usize> + Send + Sync>;

/// A recursive walk over this many nodes fits any thread's stack.
const SHORT_GRAPH: usize = 128;
/// Several times what one node was seen to take.
const STACK_PER_NODE: usize = 2 << 10;

/// One thing that a replay queues.
pub(super) enum Step {
    Launch(Resource),
    Record(Event),
    Wait(Event),
    Cooperative(Arc<Launch>),
    Calls(Calls),
}

/// The steps of a graph.
#[derive(Default)]
pub(super) struct Program {
    /// Those of each piece, with the node if it is one that the driver does not see, or that is set apart.
    pub(super) pieces: Vec<(Option<usize>, Vec<Step>)>,
    /// For each other node, the executable graph that has it and the handle that names it there.
    pub(super) places: HashMap<usize, (usize, usize)>,
    /// For each node that the driver does not see, which piece it is.
    pub(super) own: HashMap<usize, usize>,
}

/// Makes programs.
#[derive(Clone)]
pub(super) struct Builder {
    pub(super) context: Context,
    pub(super) make: Make,
}

impl Step {
    #[inline]
    pub(super) fn executable(&self) -> Option<&Resource> {
        if let Self::Launch(exec) = self { Some(exec) } else { None }
    }
}

impl Program {
    #[inline]
    pub(super) fn steps(&self) -> impl Iterator<Item = &Step> {
        self.pieces.iter().flat_map(|(_, steps)| steps)
    }

    /// The executable graph, if a replay is one launch of it and nothing else.
    #[inline]
    pub(super) fn whole(&self) -> Option<&Resource> {
        match &self.pieces[..] {
            [(None, steps)] if let [Step::Launch(exec)] = &steps[..] => Some(exec),
            _ => None,
        }
    }
}

impl Builder {
    /// One executable graph of all of `graph`, which is not copied: a driver without faults needs no copy, and a graph
    /// with memory nodes cannot have one.
    ///
    /// # Safety
    ///
    /// As for [`Draft::copy`], which holds for each method here.
    #[inline]
    pub(super) unsafe fn whole(&self, graph: &Draft, ledger: &Ledger) -> Result<Program> {
        let mut program = Program::default();
        let editor = self.context.driver();
        ledger.nodes.iter().flatten().try_for_each(|record| check_whole(editor.faults(), record))?;
        if !editor.faults().branches {
            return self.add_run(&mut program, None, graph, ledger).map(|()| program);
        }
        let [Piece::Run(run)] = &cut(ledger, true, |_, _| false)[..] else {
            return Err(not_beside_memory("a first node that waits for another"));
        };
        let (edges, chain) = (edges_among(ledger, run.iter().copied()), chain(run));
        // SAFETY: the caller has the graph to itself, and the executable graph is a copy.
        unsafe {
            graph.rewire(editor, &edges, &chain)?;
            let made = self.add_run(&mut program, None, graph, ledger);
            graph.rewire(editor, &chain, &edges)?;
            made.map(|()| program)
        }
    }

    /// The program of `graph`, which stays as it is, with the work that `ledger` gives to the nodes that gpubind takes.
    /// Each of the nodes `apart` is a piece by itself.
    #[inline]
    pub(super) unsafe fn pieces(
        &self,
        editor: &dyn GraphEditor,
        graph: &Draft,
        ledger: &Ledger,
        apart: &BTreeSet<usize>,
    ) -> Result<Program> {
        let pieces = layout(editor, ledger, apart);
        // SAFETY: the caller owes the same.
        let mut drafts = unsafe { drafts(editor, graph, ledger, &pieces)? }.into_iter();
        let mut program = Program::default();
        for piece in pieces {
            match piece {
                Piece::Own(index) => {
                    // SAFETY: likewise.
                    let own = |record: &Record| unsafe { self.own(editor, record.form, &record.parts) };
                    program.own.insert(index, program.pieces.len());
                    program.pieces.push((Some(index), ledger.nodes[index].as_ref().map_or(Ok(Vec::new()), own)?));
                }
                Piece::Run(run) => {
                    let node = run.first().copied().filter(|node| apart.contains(node));
                    drafts.next().map_or(Ok(()), |draft| self.add_run(&mut program, node, &draft, ledger))?;
                }
            }
        }
        Ok(program)
    }

    /// The steps of a node that the driver does not see.
    #[inline]
    pub(super) unsafe fn own(&self, editor: &dyn GraphEditor, form: Form, parts: &[Part]) -> Result<Vec<Step>> {
        // After a change that failed, a node holds the new things behind those that it still uses.
        let inner = parts.iter().find_map(|part| part.as_substitute().or(part.as_child().map(|(child, _)| child)));
        let Some(inner) = inner else {
            if let Some(calls) = parts.iter().find_map(Part::as_calls) {
                return Ok(vec![Step::Calls(Arc::clone(calls))]);
            }
            if form == Form::Kernel {
                return Ok(Part::find(parts).map(Step::Cooperative).into_iter().collect());
            }
            let step = if form == Form::EventRecord { Step::Record } else { Step::Wait };
            return Ok(parts.iter().find_map(Part::as_event).cloned().map(step).into_iter().collect());
        };
        let (copy, ledger) = inner.frozen()?;
        // SAFETY: the copy is private.
        Ok(unsafe { self.pieces(editor, &copy, &ledger, &BTreeSet::new())? }
            .pieces
            .into_iter()
            .flat_map(|(_, steps)| steps)
            .collect())
    }

    #[inline]
    fn add_run(&self, program: &mut Program, node: Option<usize>, draft: &Draft, ledger: &Ledger) -> Result<()> {
        let make =
            || self.context.enter().and_then(|_current| with_room(&self.context, || (self.make)(draft.graph.raw())));
        let recurses = self.context.driver().faults().recursion;
        let raw = match recurses.then(|| draft.nodes.keys().map(|&index| ledger.size_of(index)).sum::<usize>()) {
            Some(nodes) if nodes > SHORT_GRAPH => with_stack((1 << 20) + nodes * STACK_PER_NODE, make)?,
            _ => make()?,
        };
        // SAFETY: the executable graph is new. Some drivers go on using the graph's nodes, so it keeps those.
        let exec =
            unsafe { Resource::prompt(&self.context, raw, Some(<dyn Driver>::exec_destroy), draft.graph.clone()) };
        program.places.extend(draft.nodes.iter().map(|(&index, &node)| (index, (raw, node))));
        program.pieces.push((node, vec![Step::Launch(exec)]));
        Ok(())
    }
}

/// The pieces of a graph. One with no nodes is a run of none.
#[inline]
pub(super) fn layout(editor: &dyn GraphEditor, ledger: &Ledger, apart: &BTreeSet<usize>) -> Vec<Piece> {
    let faults = editor.faults();
    let mut pieces = cut(ledger, faults.branches, |index, it| faults.take(it, &it.parts) || apart.contains(&index));
    for piece in &mut pieces {
        if let Piece::Own(index) = *piece
            && ledger.nodes[index].as_ref().is_some_and(|record| !faults.take(record, &record.parts))
        {
            *piece = Piece::Run(vec![index]);
        }
    }
    if pieces.is_empty() { vec![Piece::Run(Vec::new())] } else { pieces }
}

/// A graph for each run among `pieces`. It is `graph` itself if that needs no change.
///
/// # Safety
///
/// As for [`Draft::copy`].
#[inline]
pub(super) unsafe fn drafts(
    editor: &dyn GraphEditor,
    graph: &Draft,
    ledger: &Ledger,
    pieces: &[Piece],
) -> Result<Vec<Draft>> {
    let runs = pieces.iter().filter_map(|piece| if let Piece::Run(run) = piece { Some(&run[..]) } else { None });
    let (runs, mut drafts): (Vec<_>, _) = (runs.collect(), Vec::new());
    match pieces {
        [Piece::Run(run)] if !editor.faults().branches || chain(run) == edges_among(ledger, run.iter().copied()) => {
            drafts.push(graph.clone());
        }
        _ if runs.is_empty() => {}
        // SAFETY: the caller owes the same, and the copy is private.
        _ => unsafe { graph.copy()?.carve(editor, ledger, &runs, &mut drafts)? },
    }
    Ok(drafts)
}

/// Refuses a node that a driver with these faults gets wrong in a graph that cannot be cut.
#[inline]
pub(super) fn check_whole(faults: GraphFaults, record: &Record) -> Result<()> {
    if record.cooperative || record.parts.iter().any(Part::takes_over) {
        return Err(not_beside_memory("this fill, copy or cooperative launch"));
    }
    record.parts.iter().filter_map(Part::as_event).try_for_each(|it| it.check_single("a graph with memory nodes"))?;
    for (child, _) in record.parts.iter().filter_map(Part::as_child) {
        let ledger = child.snapshot();
        let nodes = || ledger.nodes.iter().enumerate().filter_map(|(index, record)| Some((index, record.as_ref()?)));
        let order: Vec<usize> = nodes().map(|(index, _)| index).collect();
        let is_chain = chain(&order) == edges_among(&ledger, order.iter().copied());
        if (faults.branches && !is_chain) || (faults.children && nodes().any(|(_, inner)| inner.form == Form::Child)) {
            return Err(not_beside_memory("a child that has branches or children"));
        }
        nodes().try_for_each(|(_, inner)| check_whole(faults, inner))?;
    }
    Ok(())
}

#[cold]
#[inline]
pub(super) fn not_beside_memory(what: &str) -> Error {
    Error::new(ErrorKind::Unsupported, format!("on this release a graph with memory nodes cannot have {what}"))
}

/// Runs `work` on a thread with a stack of `bytes`.
fn with_stack(bytes: usize, work: impl FnOnce() -> Result<usize> + Send) -> Result<usize> {
    let failed = |why: String| Error::new(ErrorKind::OutOfMemory, format!("a long graph needs a thread: {why}"));
    thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(bytes).spawn_scoped(scope, work);
        thread.map_err(|error| failed(error.to_string()))?.join().map_err(|_| failed("it panicked".to_owned()))?
    })
}
