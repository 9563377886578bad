//! Random fills, copies and launches, on a stream or in a capture.

use fastrand::Rng;
use gpubind::Result;
use gpubind::portable::{Args, Capture, Device, Function, LaunchConfig, Stream};
use gpubind_tests::delay::Delay;

use crate::ledger::Claim;
use crate::memory::{Slot, Source, Target, by_kind, some_of, somewhere};
use crate::model::{Operation, Work};

/// A device, for one program.
pub struct Card<'a> {
    pub device: Device,
    /// The simulators' kernels, compiled for it.
    pub image: &'a [u8],
    /// A real device is so quick that without this it would hide a missing wait. A simulator reports one.
    pub delay: Option<Delay>,
}

pub struct Kernels {
    increment: Function,
    add: Function,
    _claim: Claim,
}

impl Kernels {
    pub fn load(Card { device, image, .. }: &Card) -> Result<Self> {
        // SAFETY: the image is the compiler's output for that device.
        let module = unsafe { device.load_module(image)? };
        Ok(Self { increment: module.function("increment")?, add: module.function("add")?, _claim: Claim::module() })
    }
}

#[derive(Clone, Copy)]
pub enum Queue<'a> {
    Stream(&'a Stream),
    Capture(&'a Capture),
}

macro_rules! on {
    ($queue:ident.$($call:tt)*) => {
        match $queue {
            Queue::Stream(stream) => stream.$($call)*,
            Queue::Capture(capture) => capture.$($call)*,
        }
    };
}

/// Gives random work to `queue`, and returns it with the answer. `None` if the slots do not suit what it drew.
pub fn submit(rng: &mut Rng, slots: &mut [Slot], queue: Queue, kernels: &Kernels) -> Option<(Work, Result<()>)> {
    let operations = [Operation::Fill(rng.u32(..)), Operation::Copy, Operation::Increment, Operation::Add];
    let operation = rng.choice(operations)?;
    let index = rng.choice(0..slots.len())?;
    let (before, rest) = slots.split_at_mut(index);
    let (slot, after) = rest.split_first_mut()?;
    let target = slot.target()?;
    let middle = some_of(rng, target.place.len());
    let (target, remainder) = target.split(middle);

    let mut readable: Vec<_> = before.iter().chain(&*after).map(Slot::source).collect();
    readable.extend(Some(remainder.source()).filter(|source| source.place.len() > 0));
    let sources = (0..operation.sources()).map(|_| rng.choice(&readable)).collect::<Option<Vec<_>>>()?;
    let shortest = sources.iter().fold(middle, |len, source| len.min(source.place.len()));
    let len = some_of(rng, shortest);
    let sources: Vec<_> = sources.iter().map(|source| source.part(somewhere(rng, len, source.place.len()))).collect();
    let target = target.part(somewhere(rng, len, middle));

    let places = sources.iter().map(|source| source.place.clone()).collect();
    let work = Work { operation, sources: places, target: target.place.clone() };
    Some((work, call(operation, &sources, target, queue, kernels)))
}

fn call(operation: Operation, sources: &[Source], target: Target, queue: Queue, kernels: &Kernels) -> Result<()> {
    let kernel = match operation {
        Operation::Fill(value) => return by_kind!(target.view, |mut to| on!(queue.fill(&mut to, value))),
        Operation::Copy => {
            return by_kind!(sources[0].view, |from| by_kind!(target.view, |mut to| on!(queue.copy(&from, &mut to))));
        }
        Operation::Increment => &kernels.increment,
        Operation::Add => &kernels.add,
    };
    let (mut args, len) = (Args::new(), target.place.len());
    for source in sources {
        by_kind!(source.view, |view| args.push(view));
    }
    by_kind!(target.view, |view| args.push(view)).push(len as u32);
    // SAFETY: both kernels take their sources, their target and a length, which is that of every view.
    unsafe { on!(queue.launch(kernel, LaunchConfig::for_len(len), args)) }
}
