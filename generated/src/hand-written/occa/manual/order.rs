//! What a device's streams may still be using. OCCA orders nothing between them, and frees at once.
//!
//! Its C API cannot make one stream wait for another, or ask whether work has ended. So the host waits, whenever an
//! allocation is needed anywhere but on the stream that used it last.

use std::cell::RefCell;
use std::collections::HashSet;
use std::mem::ManuallyDrop;
use std::rc::Rc;

use gpubind_support::{OneThread, Owned, Result};

use super::allocation::HostBlock;
use super::devices::State;
use super::{Device, Kernel, Memory, Stream};

/// The most streams, and kernels on one stream, that are kept alive for work which nothing has waited for.
const MAX_KEPT: usize = 256;

/// The streams that have had work since they were last waited for.
#[derive(Debug, Default)]
pub(crate) struct Pending(RefCell<Vec<Work>>);

#[derive(Debug)]
struct Work {
    /// None for OCCA's first, which is waited for when another becomes current.
    stream: Option<Owned<OneThread>>,
    allocations: HashSet<usize>,
    /// Whether it moves the buffers of a pool, and so counts as using every allocation.
    moves_buffers: bool,
    kernels: Vec<Owned<OneThread>>,
    /// The device, without the state that this is part of.
    device: Device,
}

impl Work {
    fn is_on(&self, stream: Option<&Owned<OneThread>>) -> bool {
        self.stream.as_ref().map(Owned::raw) == stream.map(Owned::raw)
    }

    fn uses(&self, allocation: usize) -> bool {
        self.moves_buffers || self.allocations.contains(&allocation)
    }
}

impl Pending {
    /// For when all work has ended.
    pub(crate) fn forget_all(&self) {
        self.0.take();
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        let Some(work) = self.0.get_mut().first() else { return };
        if work.device.synchronize().is_err() {
            std::mem::forget(self.0.take());
        }
    }
}

/// Memory that is no slice. It waits for the work on it before it is freed, or before a borrow of it ends.
#[derive(Debug)]
pub(crate) struct Allocation(pub(crate) ManuallyDrop<Rc<Memory>>, pub(crate) Option<HostBlock>);

impl Allocation {
    /// What tells it from the others that are alive.
    pub(crate) fn id(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// Blocks until no stream uses it.
    #[track_caller]
    pub(crate) fn wait(&self) -> Result<()> {
        self.0.device().finish_where(|work| work.uses(self.id()))
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if self.wait().is_err() {
            return std::mem::forget(self.1.take());
        }
        // SAFETY: the field is not used again.
        let memory = unsafe { ManuallyDrop::take(&mut self.0) };
        let device = memory.device().clone();
        let free = move || {
            drop(memory);
            Ok(())
        };
        // SAFETY: it is a call on memory, which on a GPU waits for all kernels.
        let _ = unsafe { device.working(free) };
    }
}

impl Device {
    /// Readies the current stream for work on these allocations, and notes that work.
    #[track_caller]
    pub(crate) fn begin_work(&self, allocations: &[usize], kernel: Option<&Kernel>) -> Result<()> {
        let current = self.1.0.current_stream.borrow().clone();
        let crowded = self.1.0.pending.0.borrow().len() >= MAX_KEPT;
        self.finish_where(|work| match work.is_on(current.as_ref()) {
            true => work.kernels.len() >= MAX_KEPT,
            false => crowded || allocations.iter().any(|allocation| work.uses(*allocation)),
        })?;
        self.note(|work| {
            work.allocations.extend(allocations);
            let is_new = |kernel: &&Kernel| work.kernels.iter().all(|kept| kept.raw() != kernel.0.raw());
            work.kernels.extend(kernel.filter(is_new).map(|kernel| kernel.0.clone()));
        });
        Ok(())
    }

    /// Readies it for a call that may move a pool's buffers, which a GPU does on the current stream.
    #[track_caller]
    pub(crate) fn begin_move(&self) -> Result<()> {
        self.finish_where(|_| true)?;
        self.note(|work| work.moves_buffers = true);
        Ok(())
    }

    fn note(&self, change: impl FnOnce(&mut Work)) {
        let (stream, mut pending) = (self.1.0.current_stream.borrow().clone(), self.1.0.pending.0.borrow_mut());
        let index = pending.iter().position(|work| work.is_on(stream.as_ref())).unwrap_or(pending.len());
        if index == pending.len() {
            let device = Device(self.0.clone(), State::default());
            pending.push(Work {
                stream,
                allocations: HashSet::new(),
                moves_buffers: false,
                kernels: Vec::new(),
                device,
            });
        }
        change(&mut pending[index]);
    }

    #[track_caller]
    fn finish_where(&self, chosen: impl Fn(&Work) -> bool) -> Result<()> {
        let pending = &self.1.0.pending.0;
        let streams: Vec<_> = pending.borrow().iter().filter(|work| chosen(work)).map(|it| it.stream.clone()).collect();
        for stream in streams {
            match stream {
                Some(stream) => self.finish_stream(&stream)?,
                None => self.finish_current()?,
            }
        }
        Ok(())
    }

    /// Blocks until the current stream's work has ended, and lets go of what it used.
    #[track_caller]
    pub(crate) fn finish_current(&self) -> Result<()> {
        self.finish()?;
        let current = self.1.0.current_stream.borrow().clone();
        self.1.0.pending.0.borrow_mut().retain(|work| !work.is_on(current.as_ref()));
        Ok(())
    }

    /// The same for any of its streams. OCCA can only wait for one by making it current.
    #[track_caller]
    pub(crate) fn finish_stream(&self, stream: &Owned<OneThread>) -> Result<()> {
        let (current, stream) = (self.current_stream()?, Stream(stream.clone(), self.into()));
        stream.make_current()?;
        self.finish_current().and(current.make_current())
    }
}
