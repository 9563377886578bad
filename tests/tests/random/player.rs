//! One thread's objects, and the steps that it takes with them.

use std::sync::Arc;
use std::{mem, thread};

use fastrand::Rng;
use gpubind::portable::{GraphExec, Stream};
use gpubind::{Error, ErrorKind, Result};

use crate::ledger::Claim;
use crate::memory::{AnyKind, Slot, Source, Target, by_kind, some_of, somewhere};
use crate::model::{Kind, Place, Rules, Work};
use crate::referee::Referee;
use crate::work::{self, Card, Kernels, Queue};

/// Two of these overflow a staging block.
const LONG: usize = 9000;
const STEPS_OF_A_THREAD: usize = 8;

/// What the threads of a program share.
pub struct World<'a> {
    pub referee: &'a Referee,
    /// One or two.
    pub cards: Vec<Card<'a>>,
    pub rules: Rules,
    pub forgets: bool,
}

struct Lane {
    stream: Stream,
    device: usize,
    _claim: Claim,
}

struct Recording {
    graph: GraphExec,
    device: usize,
    works: Vec<Work>,
    _claims: (Claim, Option<Arc<Kernels>>),
}

pub struct Player<'a> {
    world: &'a World<'a>,
    rng: Rng,
    slots: Vec<Slot<'a>>,
    /// Never empty.
    lanes: Vec<Arc<Lane>>,
    kernels: Vec<Arc<Kernels>>,
    recordings: Vec<Recording>,
}

/// It gives `None` if it lacked something to act on.
type Step<'a> = fn(&mut Player<'a>) -> Option<()>;

impl<'a> Player<'a> {
    /// With the weight of each.
    const STEPS: [(usize, &'static str, Step<'a>); 16] = [
        (40, "fills, copies and launches", Self::work),
        (12, "delays", Self::delay),
        (6, "uploads", Self::upload),
        (4, "downloads", Self::download),
        (5, "host reads", Self::read),
        (5, "host writes", Self::write),
        (7, "allocations", Self::allocate),
        (6, "captures", Self::capture),
        (14, "replays", Self::replay),
        (3, "new streams", Self::open_stream),
        (3, "explicit waits", Self::wait),
        (1, "new modules", Self::reload),
        (6, "ends of buffers", Self::end_buffer),
        (3, "ends of streams", Self::end_stream),
        (2, "ends of graphs", Self::end_graph),
        (5, "steps on a new thread", Self::elsewhere),
    ];

    pub fn new(world: &'a World<'a>, rng: Rng) -> Result<Self> {
        let kernels = world.cards.iter().map(|card| Kernels::load(card).map(Arc::new)).collect::<Result<_>>()?;
        let mut player = Self { world, rng, slots: Vec::new(), lanes: Vec::new(), kernels, recordings: Vec::new() };
        for _ in 0..3 {
            player.open_stream();
            player.allocate();
        }
        Ok(player)
    }

    pub fn step(&mut self) {
        self.draw();
        self.world.referee.count("steps", 1);
    }

    fn draw(&mut self) {
        loop {
            let mut lot = self.rng.usize(..Self::STEPS.iter().map(|step| step.0).sum::<usize>());
            let drawn = |step: &&(usize, _, _)| lot.checked_sub(step.0).map(|rest| lot = rest).is_none();
            let (_, name, step) = *Self::STEPS.iter().find(drawn).expect("the lot is below the sum");
            if step(self).is_some() {
                return self.world.referee.count(name, 1);
            }
        }
    }

    /// Two threads play at once on the same streams. Each buffer is read by both, or split between them.
    pub fn fork(&mut self) {
        let mut players = [(); 2].map(|()| Player {
            world: self.world,
            rng: Rng::with_seed(self.rng.u64(..)),
            slots: Vec::new(),
            lanes: self.lanes.clone(),
            kernels: self.kernels.clone(),
            recordings: Vec::new(),
        });
        for slot in &mut self.slots {
            let middle = self.rng.usize(..=slot.source().place.len());
            let parts: [Slot; 2] = match self.rng.u8(..3) {
                0 => [slot.source(), slot.source()].map(Slot::Shared),
                _ => <[_; 2]>::from(slot.target().expect("it owns its buffers").split(middle)).map(Slot::Lent),
            };
            players.iter_mut().zip(parts).for_each(|(player, part)| player.slots.push(part));
        }
        let start = std::sync::Barrier::new(players.len());
        thread::scope(|scope| {
            for mut player in players {
                let start = &start;
                scope.spawn(move || {
                    start.wait();
                    (0..STEPS_OF_A_THREAD).for_each(|_| player.step());
                    player.finish();
                });
            }
        });
        self.world.referee.count("forks into two threads", 1);
    }

    /// Compares its own buffers with the model, then drops everything in any order.
    pub fn finish(mut self) {
        for slot in self.slots.iter().filter(|slot| matches!(slot, Slot::Owned(..))) {
            let source = slot.source();
            let lane = self.lanes.iter().find(|lane| lane.device == source.place.device());
            self.world.compare(lane.unwrap_or(&self.lanes[0]), &source);
        }
        let mut objects: Vec<Box<dyn Send>> = vec![Box::new(self.kernels)];
        objects.extend(self.slots.into_iter().map(|slot| Box::new(slot) as _));
        objects.extend(self.lanes.into_iter().map(|lane| Box::new(lane) as _));
        objects.extend(self.recordings.into_iter().map(|recording| Box::new(recording) as _));
        self.rng.shuffle(&mut objects);
    }

    fn lane(&mut self) -> Arc<Lane> {
        Arc::clone(&self.lanes[self.rng.usize(..self.lanes.len())])
    }

    /// Mostly the first, so that most work is allowed.
    fn device(&mut self) -> usize {
        usize::from(self.rng.u8(..4) == 0) % self.world.cards.len()
    }

    fn forgets(&mut self) -> bool {
        self.world.forgets && self.rng.u8(..3) == 0
    }

    fn elsewhere(&mut self) -> Option<()> {
        thread::scope(|scope| _ = scope.spawn(|| self.draw()));
        Some(())
    }

    fn work(&mut self) -> Option<()> {
        let (lane, World { referee, rules, .. }) = (self.lane(), self.world);
        let queue = Queue::Stream(&lane.stream);
        let (work, answer) = work::submit(&mut self.rng, &mut self.slots, queue, &self.kernels[lane.device])?;
        if referee.judge(answer, work.refusal(lane.device, *rules, false)).is_some() {
            work.run();
            work.uses().for_each(|(place, write)| place.borrowed(write));
        }
        Some(())
    }

    fn delay(&mut self) -> Option<()> {
        let lane = self.lane();
        self.world.referee.judge(self.world.cards[lane.device].delay.as_ref()?.on(&lane.stream), None)
    }

    fn upload(&mut self) -> Option<()> {
        let (lane, World { referee, rules, .. }) = (self.lane(), self.world);
        let Target { view, place } = any_target(&mut self.rng, &mut self.slots)?;
        let values = values(&mut self.rng, place.len());
        let answer = by_kind!(view, |mut view| lane.stream.upload_into(&values, &mut view));
        if referee.judge(answer, place.refusal(lane.device, *rules, true)).is_some() {
            place.set(&values);
            place.borrowed(true);
        }
        Some(())
    }

    fn download(&mut self) -> Option<()> {
        let lane = self.lane();
        self.world.compare(&lane, &any_source(&mut self.rng, &self.slots)?);
        Some(())
    }

    fn read(&mut self) -> Option<()> {
        let (lane, forgets) = (self.lane(), self.forgets());
        let source = any_source(&mut self.rng, &self.slots)?;
        let refusal = source.place.host_refusal(self.world.rules);
        let Some(guard) = self.world.referee.judge(source.read()?, refusal) else { return Some(()) };
        let expected = source.place.get();
        source.place.borrowed(false);
        if let Some(recording) = self.rng.choice(&self.recordings) {
            self.world.replay(&lane, recording, Some((&source.place, false)));
        }
        self.world.assert_same(&guard, &expected);
        if forgets {
            source.place.forget_guard(false);
            self.world.forget(guard);
        }
        Some(())
    }

    fn write(&mut self) -> Option<()> {
        let (lane, forgets) = (self.lane(), self.forgets());
        let mut target = any_target(&mut self.rng, &mut self.slots)?;
        let place = target.place.clone();
        let refusal = place.host_refusal(self.world.rules);
        let Some(mut guard) = self.world.referee.judge(target.write()?, refusal) else { return Some(()) };
        place.borrowed(true);
        if let Some(recording) = self.rng.choice(&self.recordings) {
            self.world.replay(&lane, recording, Some((&place, true)));
        }
        self.world.assert_same(&guard, &place.get());
        let values = values(&mut self.rng, place.len());
        guard.copy_from_slice(&values);
        place.set(&values);
        if forgets {
            place.forget_guard(true);
            self.world.forget(guard);
        }
        Some(())
    }

    fn allocate(&mut self) -> Option<()> {
        let (lane, referee) = (self.lane(), self.world.referee);
        let device = &self.world.cards[lane.device].device;
        let len = if self.rng.u8(..40) == 0 { LONG } else { self.rng.usize(..24) };
        let way = self.rng.u8(..7);
        let values = if way < 3 { values(&mut self.rng, len) } else { vec![0; len] };
        let (kind, answer) = match way {
            0 => {
                let vector = values.clone();
                let (host, answer) = (vector.as_ptr().addr() as u64, device.register(vector).map_err(Error::from));
                let unified = len == 0 || answer.as_ref().is_ok_and(|buffer| buffer.device_ptr() == Some(host));
                (Kind::Registered { unified }, answer.map(AnyKind::Registered))
            }
            1 | 2 => (Kind::Device, lane.stream.upload(&values).map(AnyKind::Device)),
            3 => (Kind::Device, lane.stream.zeros(len).map(AnyKind::Device)),
            4 => (Kind::Pinned, lane.stream.pinned(len).map(AnyKind::Pinned)),
            5 => (Kind::Pinned, device.pinned(len).map(AnyKind::Pinned)),
            _ => (Kind::Managed, device.managed(len).map(AnyKind::Managed)),
        };
        // Managed memory is zeroed on a stream of its own, which is then closed.
        let buffer = if kind == Kind::Managed { referee.judge_closing(answer) } else { referee.judge(answer, None) };
        self.slots
            .extend(buffer.map(|buffer| Slot::Owned(buffer, Place::new(kind, lane.device, values, self.world.rules))));
        Some(())
    }

    /// It goes on past work that is refused, and gives up at a failure or, at times, for no reason.
    fn capture(&mut self) -> Option<()> {
        let (device, World { referee, rules, cards, .. }) = (self.lane().device, self.world);
        let (kernels, gives_up, mut works) = (&self.kernels[device], self.rng.u8(..8) == 0, Vec::new());
        let answer = cards[device].device.capture(|capture| {
            for _ in 0..self.rng.usize(..5) {
                match work::submit(&mut self.rng, &mut self.slots, Queue::Capture(capture), kernels) {
                    Some((_, Err(error))) if referee.has_injected(&error) => return Err(error),
                    Some((work, answer)) => {
                        works.extend(referee.judge(answer, work.refusal(device, *rules, true)).map(|()| work));
                    }
                    None => {}
                }
            }
            if gives_up { Err(Error::new(ErrorKind::NotReady, "given up")) } else { Ok(()) }
        });
        let graph = referee.judge(answer, gives_up.then_some(ErrorKind::NotReady));
        if let Some(graph) = graph.and_then(|graph| referee.judge(graph.instantiate(), None)) {
            let kernels = works.iter().any(|work| work.operation.is_launch()).then(|| Arc::clone(kernels));
            self.recordings.push(Recording { graph, device, works, _claims: (Claim::graph(), kernels) });
        }
        Some(())
    }

    fn replay(&mut self) -> Option<()> {
        let lane = self.lane();
        self.world.replay(&lane, self.rng.choice(&self.recordings)?, None);
        Some(())
    }

    fn open_stream(&mut self) -> Option<()> {
        let device = self.device();
        let stream = self.world.referee.judge(self.world.cards[device].device.stream(), None);
        self.lanes.extend(stream.map(|stream| Arc::new(Lane { stream, device, _claim: Claim::stream() })));
        Some(())
    }

    fn wait(&mut self) -> Option<()> {
        let (lane, other) = (self.lane(), self.lane());
        let device = &self.world.cards[other.device].device;
        let answer = match self.rng.u8(..6) {
            0 => device.synchronize(),
            1 => lane.stream.synchronize(),
            2 | 3 => lane.stream.wait_for(&other.stream),
            _ => device.event().and_then(|event| other.stream.record(&event).and_then(|()| lane.stream.wait(&event))),
        };
        self.world.referee.judge(answer, None);
        Some(())
    }

    fn reload(&mut self) -> Option<()> {
        let device = self.device();
        if let Some(kernels) = self.world.referee.judge(Kernels::load(&self.world.cards[device]), None) {
            let old = mem::replace(&mut self.kernels[device], Arc::new(kernels));
            self.end(old, |_| Ok(()));
        }
        Some(())
    }

    fn end_buffer(&mut self) -> Option<()> {
        let index = self.rng.choice(0..self.slots.len())?;
        matches!(self.slots[index], Slot::Owned(..)).then_some(())?;
        let slot = self.slots.swap_remove(index);
        self.end(slot, |slot| match slot {
            Slot::Owned(buffer, _) => by_kind!(buffer, |buffer| buffer.close()),
            Slot::Lent(_) | Slot::Shared(_) => unreachable!("it is owned"),
        });
        Some(())
    }

    fn end_stream(&mut self) -> Option<()> {
        (self.lanes.len() > 1).then_some(())?;
        let lane = self.lanes.swap_remove(self.rng.usize(..self.lanes.len()));
        self.end(lane, |lane| Arc::into_inner(lane).map_or(Ok(()), |lane| lane.stream.close()));
        Some(())
    }

    fn end_graph(&mut self) -> Option<()> {
        let recording = self.recordings.swap_remove(self.rng.choice(0..self.recordings.len())?);
        self.end(recording, |recording| recording.graph.close());
        Some(())
    }

    /// Forgets, closes or drops.
    fn end<T>(&mut self, object: T, close: impl FnOnce(T) -> Result<()>) {
        if self.forgets() {
            self.world.forget(object);
        } else if self.rng.u8(..3) == 0 {
            self.world.referee.judge_closing(close(object));
        }
    }
}

impl World<'_> {
    fn forget<T>(&self, object: T) {
        self.referee.count("forgotten values", 1);
        mem::forget(object);
    }

    #[track_caller]
    fn assert_same(&self, values: &[u32], model: &[Option<u32>]) {
        assert_eq!(values.len(), model.len());
        let expected: Vec<_> = values.iter().zip(model).map(|(value, known)| known.unwrap_or(*value)).collect();
        assert_eq!(values, expected, "gpubind and the model differ");
        self.referee.count(if model.contains(&None) { "partial comparisons" } else { "comparisons" }, 1);
    }

    fn compare(&self, lane: &Lane, Source { view, place }: &Source) {
        let answer = by_kind!(view, |view| lane.stream.download(view));
        if let Some(values) = self.referee.judge(answer, place.refusal(lane.device, self.rules, true)) {
            self.assert_same(&values, &place.get());
            place.borrowed(false);
        }
    }

    /// `guard` is what the host holds meanwhile, and whether to write it.
    fn replay(&self, lane: &Lane, Recording { graph, device, works, .. }: &Recording, guard: Option<(&Place, bool)>) {
        let guarded = guard.is_some_and(|(place, write)| works.iter().any(|work| work.meets(place, write)));
        let maybe_guarded = works.iter().any(Work::meets_forgotten_guard);
        let answer = lane.stream.replay(graph);
        let refusal = if lane.device != *device {
            Some(ErrorKind::InvalidValue)
        } else {
            (guarded || (maybe_guarded && answer.is_err())).then_some(ErrorKind::InvalidState)
        };
        // A graph that runs as several pieces cannot take back those before the one that failed.
        let is_partial = answer.as_ref().is_err_and(|error| self.referee.came_after_work(error));
        if self.referee.judge(answer, refusal).is_some() {
            works.iter().for_each(Work::run);
        } else if is_partial {
            works.iter().for_each(Work::maybe_run);
            self.referee.count("replays that failed half way", 1);
        }
    }
}

fn values(rng: &mut Rng, len: usize) -> Vec<u32> {
    let first = rng.u32(..u32::MAX / 2);
    (first..).take(len).collect()
}

fn any_source<'a>(rng: &mut Rng, slots: &'a [Slot]) -> Option<Source<'a>> {
    let source = rng.choice(slots)?.source();
    let len = some_of(rng, source.place.len());
    Some(source.part(somewhere(rng, len, source.place.len())))
}

fn any_target<'a>(rng: &mut Rng, slots: &'a mut [Slot]) -> Option<Target<'a>> {
    let target = rng.choice(slots)?.target()?;
    let (len, whole) = (some_of(rng, target.place.len()), target.place.len());
    Some(target.part(somewhere(rng, len, whole)))
}
