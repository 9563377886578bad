//! Keeps a program true to the changes that are made to an executable graph.
//!
//! A change goes to the driver's executable graph where that works. Where the graph may be cut, each is noted too,
//! so that the program can be thrown away at any time and made again from a copy of the graph.
//!
//! Any graph with a copy may be cut. CUDA gives such a node no other kind of memory, and to it a buffer's mapped pages are
//! another kind than an allocation of its own. So may any whose nodes can be switched off, which CUDA gets wrong.

use std::collections::{BTreeMap, BTreeSet};

use super::draft::Draft;
use super::layout::Piece;
use super::ledger::Record;
use super::program::{Builder, Program, Step, check_whole, drafts, layout, not_beside_memory};
use super::{Graph, GraphEditor, GraphNode, Ledger, Part, invalid};
use crate::{ErrorKind, Resource, Result};

/// Gives a node other work. It gets the executable graph and the node.
pub(super) type Change = Box<dyn Fn(usize, usize) -> Result<()> + Send>;

/// Where changes leak, a program is made again after this many, and `CHANGES_PER_NODE` for each of its nodes.
const CHANGES: usize = 2048;
const CHANGES_PER_NODE: usize = 16;

/// Its unsafe methods take the executable graph's ledger. Those that change it need the device current, and earlier
/// replays ended unless the driver's updates are isolated.
pub(super) struct Engine {
    builder: Builder,
    /// Only one that has a recipe is ever without.
    program: Option<Program>,
    recipe: Option<Recipe>,
    /// The nodes that are switched off.
    off: BTreeSet<usize>,
    /// Executable graphs whose handles were given out.
    lent: Vec<Resource>,
}

/// All that it takes to make the program again.
pub(super) struct Recipe {
    editor: &'static dyn GraphEditor,
    graph: Draft,
    /// Keeps alive what the nodes of `graph` name.
    _held: Ledger,
    /// The last of each node. What it points to is among the node's parts.
    changes: BTreeMap<usize, Change>,
    /// Where the driver cannot be trusted with a node that is off, those that ever were. A replay leaves their pieces out.
    apart: BTreeSet<usize>,
    /// How many changes of a node the program has had.
    wear: usize,
}

impl Engine {
    /// # Safety
    ///
    /// `ledger` is that of `graph`, and locked.
    #[inline]
    pub(super) unsafe fn new(builder: Builder, graph: &Graph, ledger: &Ledger) -> Result<Self> {
        let mut engine = Self { builder, program: None, recipe: None, off: BTreeSet::new(), lent: Vec::new() };
        let (editor, graph) = (graph.resource.context().driver(), Draft::of(&graph.resource, ledger));
        let faults = editor.faults();
        let cuts =
            |it: &Record| faults.take(it, &it.parts) || faults.switches && !ledger.is_recorded && it.form.switches();
        let is_cut = faults.any() || ledger.nodes.iter().flatten().any(cuts);
        // SAFETY: the caller has the graph to itself.
        unsafe {
            if (is_cut || ledger.has_copies()) && !ledger.has_memory_nodes() {
                engine.recipe = Some(Recipe::new(editor, &graph, ledger)?);
            } else {
                engine.program = Some(engine.builder.whole(&graph, ledger)?);
            }
            engine.program(ledger)?;
        }
        Ok(engine)
    }

    /// Another for `graph`, as [`new`](Self::new) makes it, which takes over the handles that were given out.
    #[inline]
    pub(super) unsafe fn successor(&mut self, graph: &Graph, ledger: &Ledger) -> Result<Self> {
        // SAFETY: the caller owes the same.
        let engine = unsafe { Self::new(self.builder.clone(), graph, ledger)? };
        Ok(Self { lent: std::mem::take(&mut self.lent), ..engine })
    }

    /// Whether a change that fails has changed nothing.
    #[inline]
    pub(super) fn is_atomic(&self) -> bool {
        self.recipe.is_some() || self.builder.context.driver().updates_are_isolated()
    }

    /// The program, which is made now if there is none.
    #[inline]
    pub(super) unsafe fn program(&mut self, ledger: &Ledger) -> Result<&mut Program> {
        let program = match (self.program.take(), &mut self.recipe) {
            // SAFETY: the recipe's graph is private.
            (None, Some(recipe)) => unsafe { recipe.follow(&self.builder, ledger, &self.off)? },
            (program, _) => program.unwrap_or_default(),
        };
        Ok(self.program.insert(program))
    }

    /// The steps of a replay.
    #[inline]
    pub(super) unsafe fn steps(&mut self, ledger: &Ledger) -> Result<impl Iterator<Item = &Step> + Clone> {
        // SAFETY: the caller owes the same.
        unsafe { self.program(ledger)? };
        let is_off = |node: usize| self.off.contains(&node);
        let pieces = self.program.iter().flat_map(|program| &program.pieces);
        Ok(pieces.filter(move |(own, _)| !own.is_some_and(is_off)).flat_map(|(_, steps)| steps))
    }

    /// Calls `ask` with any executable graph that was made as this one's are.
    pub(super) unsafe fn ask<R>(&mut self, ledger: &Ledger, ask: impl FnOnce(usize) -> Result<R>) -> Result<R> {
        // SAFETY: the caller owes the same, and the empty graph is private.
        unsafe {
            if let Some(exec) = self.program(ledger)?.steps().find_map(Step::executable) {
                return ask(exec.raw());
            }
            let empty = Graph::new(&self.builder.context)?;
            let ledger = empty.snapshot();
            Self::new(self.builder.clone(), &empty, &ledger)?.ask_first(ask)
        }
    }

    fn ask_first<R>(&self, ask: impl FnOnce(usize) -> Result<R>) -> Result<R> {
        ask(self.program.as_ref().and_then(Program::whole).map_or(0, Resource::raw))
    }

    /// The handle of the one executable graph that a replay launches, which from now on lasts as long as this does.
    #[inline]
    pub(super) fn lend(&mut self) -> Option<usize> {
        let exec = self.program.as_ref()?.whole()?;
        if !self.lent.contains(exec) {
            self.lent.push(exec.clone());
        }
        Some(exec.raw())
    }

    /// Gives a node, which still has its old parts in `ledger`, the work that holds `parts`.
    #[inline]
    pub(super) unsafe fn set(
        &mut self,
        ledger: &mut Ledger,
        node: GraphNode,
        parts: &mut Vec<Part>,
        change: Change,
    ) -> Result<()> {
        self.renew(ledger);
        let (index, record) = (node.index, &*ledger.record(node)?);
        // SAFETY: the caller owes the same. Both the old parts and the new are alive throughout.
        unsafe {
            if let Some(recipe) = self.recipe.as_mut().filter(|recipe| recipe.editor.faults().take(record, parts)) {
                let steps = self.builder.own(recipe.editor, record.form, parts)?;
                recipe.changes.remove(&index);
                match self.program.as_mut().and_then(|it| it.pieces.get_mut(*it.own.get(&index)?)) {
                    Some((_, old)) => *old = steps,
                    None => self.program = None,
                }
                return Ok(());
            }
            std::mem::swap(&mut ledger.record(node)?.parts, parts);
            let outcome = self.set_in_driver(ledger, node, &change);
            std::mem::swap(&mut ledger.record(node)?.parts, parts);
            if let Err(error) = self.after(outcome) {
                let may_cut = self.recipe.as_ref().is_some_and(|recipe| !recipe.editor.faults().any());
                // CUDA's status for an update that it will not make is of no particular kind.
                let is_refused = may_cut && matches!(error.kind(), ErrorKind::InvalidValue | ErrorKind::Other);
                parts.push(Part::understudy(parts).filter(|_| is_refused).ok_or(error)?);
                return self.set(ledger, node, parts, change);
            }
        }
        if let Some(recipe) = &mut self.recipe {
            recipe.changes.insert(index, change);
            recipe.wear += 1;
        }
        Ok(())
    }

    #[inline]
    unsafe fn set_in_driver(&mut self, ledger: &mut Ledger, node: GraphNode, change: &Change) -> Result<()> {
        let editor = self.builder.context.driver();
        match &self.recipe {
            None => check_whole(editor.faults(), ledger.record(node)?)?,
            Some(_) => drop(self.program.take_if(|program| !program.places.contains_key(&node.index))),
        }
        // SAFETY: the caller owes the same.
        let (exec, raw) = unsafe { self.place(ledger, node)? };
        if !editor.faults().off_nodes || self.recipe.is_some() {
            return change(exec, raw);
        }
        // No node can be set apart, so none is off during the change.
        let off = self.program.iter().flat_map(|it| self.off.iter().filter_map(|index| it.places.get(index)));
        // SAFETY: each is a node of the executable graph, which is ready for a change.
        let switch = |on| off.clone().try_for_each(|&(exec, node)| unsafe { editor.set_enabled(exec, node, on) });
        let outcome = switch(true).and_then(|()| change(exec, raw));
        switch(false).and(outcome)
    }

    /// Switches a node on or off. `switch` does that to one of the driver's.
    pub(super) unsafe fn enable(
        &mut self,
        ledger: &mut Ledger,
        node: GraphNode,
        enabled: bool,
        switch: impl FnOnce(usize, usize) -> Result<()>,
    ) -> Result<()> {
        check_switches(ledger, node)?;
        ledger.check_not_recorded()?;
        let faults = self.builder.context.driver().faults();
        match &mut self.recipe {
            None if faults.switches && !enabled => return Err(not_beside_memory("a node that is switched off")),
            // The program is made again when it is next needed, and not for each of many switches.
            Some(recipe) if faults.off_nodes || faults.switches => {
                if !enabled && recipe.apart.insert(node.index) {
                    self.program = None;
                }
            }
            _ => {
                // SAFETY: the caller owes the same.
                if let Some(&(exec, raw)) = unsafe { self.program(ledger)? }.places.get(&node.index) {
                    self.after(switch(exec, raw))?;
                }
            }
        }
        _ = if enabled { self.off.remove(&node.index) } else { self.off.insert(node.index) };
        Ok(())
    }

    /// Whether a node is on. `ask` tells that of one of the driver's.
    pub(super) unsafe fn is_enabled(
        &mut self,
        ledger: &mut Ledger,
        node: GraphNode,
        ask: impl FnOnce(usize, usize) -> Result<bool>,
    ) -> Result<bool> {
        check_switches(ledger, node)?;
        match self.program.as_ref().and_then(|program| program.places.get(&node.index)) {
            Some(&(exec, raw)) if self.recipe.is_none() => ask(exec, raw),
            _ => Ok(!self.off.contains(&node.index)),
        }
    }

    #[inline]
    unsafe fn place(&mut self, ledger: &mut Ledger, node: GraphNode) -> Result<(usize, usize)> {
        // SAFETY: the caller owes the same.
        unsafe { self.program(ledger)? }.places.get(&node.index).copied().ok_or_else(super::inspect::tampered)
    }

    /// Takes on the work of `graph`, whose locked ledger is `new`. `update` does that for a pair of the driver's.
    ///
    /// It returns what no longer needs to be held.
    pub(super) unsafe fn update(
        &mut self,
        graph: &Graph,
        new: &Ledger,
        update: impl FnOnce(usize, usize) -> Result<()>,
    ) -> Result<Option<Recipe>> {
        self.renew(new);
        let Some(old) = &self.recipe else {
            return self.ask_first(|exec| update(exec, graph.resource.raw())).map(|()| None);
        };
        let (editor, pieces) = (old.editor, layout(old.editor, new, &old.apart));
        // SAFETY: the caller has the graph to itself, and its copies are private.
        unsafe {
            let mut recipe = Recipe::new(editor, &Draft::of(&graph.resource, new), new)?;
            (recipe.apart, recipe.wear) = (old.apart.clone(), old.wear + new.nodes.len());
            let in_place = match (&self.program, &pieces[..]) {
                (Some(program), [Piece::Run(_)]) if let Some(exec) = program.whole() => {
                    let draft = drafts(editor, &recipe.graph, new, &pieces)?;
                    draft.first().is_some_and(|draft| update(exec.raw(), draft.graph.raw()).is_ok())
                }
                _ => false,
            };
            // The driver stops half way at what it cannot update, so after a failure the old program is of no use.
            if !in_place {
                self.program = None;
                self.program = Some(recipe.follow(&self.builder, new, &self.off)?);
            }
            Ok(self.recipe.replace(recipe))
        }
    }

    /// Throws away a program that has leaked enough, unless other code has its handle.
    #[inline]
    fn renew(&mut self, ledger: &Ledger) {
        let most = CHANGES + CHANGES_PER_NODE * ledger.nodes.len();
        if self.recipe.as_ref().is_some_and(|recipe| recipe.editor.faults().changes_leak && recipe.wear > most) {
            self.program.take_if(|program| program.whole().is_none_or(|exec| !self.lent.contains(exec)));
        }
    }

    /// Throws away a program that a failed call may have left half changed, if it can be made again.
    #[inline]
    fn after(&mut self, outcome: Result<()>) -> Result<()> {
        self.program.take_if(|_| outcome.is_err() && self.recipe.is_some());
        outcome
    }

    /// Gives up the executable graphs, whose replays have ended.
    #[inline]
    pub(super) fn take_executables(&mut self) -> Vec<Resource> {
        self.lent.clear();
        let steps = self.program.take().into_iter().flat_map(|program| program.pieces).flat_map(|(_, steps)| steps);
        steps.filter_map(|step| if let Step::Launch(exec) = step { Some(exec) } else { None }).collect()
    }
}

#[inline]
fn check_switches(ledger: &mut Ledger, node: GraphNode) -> Result<()> {
    if !ledger.record(node)?.form.switches() {
        return Err(invalid(format!("{node} is no kernel, copy or fill, so it cannot be switched")));
    }
    Ok(())
}

impl Recipe {
    /// # Safety
    ///
    /// As for [`Draft::copy`].
    #[inline]
    unsafe fn new(editor: &'static dyn GraphEditor, graph: &Draft, ledger: &Ledger) -> Result<Self> {
        // SAFETY: the caller owes the same.
        let graph = unsafe { graph.copy()? };
        Ok(Self { editor, graph, _held: ledger.clone(), changes: BTreeMap::new(), apart: BTreeSet::new(), wear: 0 })
    }

    /// # Safety
    ///
    /// `ledger` has the parts of each change.
    #[inline]
    unsafe fn follow(&mut self, builder: &Builder, ledger: &Ledger, off: &BTreeSet<usize>) -> Result<Program> {
        let _current = builder.context.enter()?;
        // SAFETY: the graph is private, and so is the program until it is returned.
        unsafe {
            let program = builder.pieces(self.editor, &self.graph, ledger, &self.apart)?;
            for (index, change) in &self.changes {
                program.places.get(index).map_or(Ok(()), |&(exec, node)| change(exec, node))?;
            }
            for &(exec, node) in off.difference(&self.apart).filter_map(|index| program.places.get(index)) {
                self.editor.set_enabled(exec, node, false)?;
            }
            self.wear = 0;
            Ok(program)
        }
    }
}
