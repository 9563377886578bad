//! The plain model: arrays on the host, to which work happens at once, in the order in which it is queued.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use gpubind::ErrorKind;

use crate::ledger::Claim;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Device,
    Pinned,
    Managed,
    /// With whether kernels find it at the host's address, which is the driver's choice.
    Registered {
        unified: bool,
    },
}

/// What the machine of a program allows.
#[derive(Clone, Copy)]
pub struct Rules {
    pub peer_access: bool,
    pub captures_launches: bool,
    /// Whether a device's segments may be made of pages.
    pub is_paged: bool,
    /// For each device, whether it shares managed memory with others while it works.
    pub concurrent_managed: [bool; 2],
}

struct Array {
    kind: Kind,
    device: usize,
    /// `None` where a replay that failed half way may have changed one.
    values: Mutex<Vec<Option<u32>>>,
    /// The range of each, and whether it writes.
    forgotten_guards: Mutex<Vec<(Range<usize>, bool)>>,
    _claim: Claim,
}

/// A range of an array.
#[derive(Clone)]
pub struct Place {
    array: Arc<Array>,
    range: Range<usize>,
}

impl Place {
    pub fn new(kind: Kind, device: usize, values: Vec<u32>, rules: Rules) -> Self {
        let (range, _claim) = (0..values.len(), Claim::memory(kind, rules.is_paged));
        let values = Mutex::new(values.into_iter().map(Some).collect());
        let array = Array { kind, device, values, forgotten_guards: Mutex::default(), _claim };
        Self { array: Arc::new(array), range }
    }

    pub fn len(&self) -> usize {
        self.range.len()
    }

    pub fn device(&self) -> usize {
        self.array.device
    }

    pub fn part(&self, range: Range<usize>) -> Self {
        Self { array: Arc::clone(&self.array), range: self.range.start + range.start..self.range.start + range.end }
    }

    pub fn get(&self) -> Vec<Option<u32>> {
        self.array.values.lock().unwrap()[self.range.clone()].to_vec()
    }

    pub fn set(&self, values: &[u32]) {
        self.store(&Vec::from_iter(values.iter().copied().map(Some)));
    }

    fn store(&self, values: &[Option<u32>]) {
        self.array.values.lock().unwrap()[self.range.clone()].copy_from_slice(values);
    }

    fn conflicts(&self, write: bool, (range, writes): &(Range<usize>, bool)) -> bool {
        (write || *writes) && range.start.max(self.range.start) < range.end.min(self.range.end)
    }

    pub fn forget_guard(&self, write: bool) {
        self.array.forgotten_guards.lock().unwrap().push((self.range.clone(), write));
    }

    /// A use under a borrow shows that the guards which conflict with it are gone.
    pub fn borrowed(&self, write: bool) {
        self.array.forgotten_guards.lock().unwrap().retain(|guard| !self.conflicts(write, guard));
    }

    /// The error of a copy, or of a kernel or a fill, that `device` runs on it.
    pub fn refusal(&self, device: usize, rules: Rules, copied: bool) -> Option<ErrorKind> {
        let reached = match self.array.kind {
            _ if self.device() == device => true,
            Kind::Device => rules.peer_access,
            Kind::Registered { unified } => copied || unified,
            Kind::Managed => rules.concurrent_managed == [true; 2],
            Kind::Pinned => true,
        };
        (!reached).then_some(ErrorKind::InvalidValue)
    }

    /// The error of a guard of the host's.
    pub fn host_refusal(&self, rules: Rules) -> Option<ErrorKind> {
        (self.array.kind == Kind::Managed && !rules.concurrent_managed[self.device()]).then_some(ErrorKind::Unsupported)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    Fill(u32),
    Copy,
    Increment,
    Add,
}

impl Operation {
    pub fn sources(self) -> usize {
        match self {
            Self::Fill(_) | Self::Increment => 0,
            Self::Copy => 1,
            Self::Add => 2,
        }
    }

    pub fn is_launch(self) -> bool {
        matches!(self, Self::Increment | Self::Add)
    }
}

/// What a stream or a capture takes. Its places have one length.
pub struct Work {
    pub operation: Operation,
    pub sources: Vec<Place>,
    pub target: Place,
}

impl Work {
    /// Each place, and whether it is written.
    pub fn uses(&self) -> impl Iterator<Item = (&Place, bool)> {
        self.sources.iter().map(|source| (source, false)).chain([(&self.target, true)])
    }

    pub fn run(&self) {
        self.target.store(&self.result());
    }

    /// For work that may have run or not. Only the values that it would leave as they are stay known.
    pub fn maybe_run(&self) {
        let pairs = self.target.get().into_iter().zip(self.result());
        self.target.store(&Vec::from_iter(pairs.map(|(old, new)| old.filter(|_| old == new))));
    }

    fn result(&self) -> Vec<Option<u32>> {
        let sources: Vec<_> = self.sources.iter().map(Place::get).collect();
        match self.operation {
            Operation::Fill(value) => vec![Some(value); self.target.len()],
            Operation::Copy => sources.concat(),
            Operation::Increment => self.target.get().iter().map(|&value| Some(value?.wrapping_add(1))).collect(),
            Operation::Add => sources[0].iter().zip(&sources[1]).map(|(&a, &b)| Some(a?.wrapping_add(b?))).collect(),
        }
    }

    /// The error that `device` must give for it.
    pub fn refusal(&self, device: usize, rules: Rules, captured: bool) -> Option<ErrorKind> {
        let copied = self.operation == Operation::Copy;
        let between_devices = copied
            && self.uses().all(|(place, _)| place.array.kind == Kind::Device)
            && self.sources[0].device() != self.target.device();
        if between_devices || (captured && self.operation.is_launch() && !rules.captures_launches) {
            return captured.then_some(ErrorKind::Unsupported);
        }
        self.uses().find_map(|(place, _)| place.refusal(device, rules, copied))
    }

    /// Whether it conflicts with the host's use of `held`.
    pub fn meets(&self, held: &Place, held_to_write: bool) -> bool {
        let guard = (held.range.clone(), held_to_write);
        self.uses().any(|(place, write)| Arc::ptr_eq(&place.array, &held.array) && place.conflicts(write, &guard))
    }

    pub fn meets_forgotten_guard(&self) -> bool {
        self.uses().any(|(place, write)| {
            place.array.forgotten_guards.lock().unwrap().iter().any(|guard| place.conflicts(write, guard))
        })
    }
}
