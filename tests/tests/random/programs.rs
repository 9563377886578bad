//! The child's side: runs the programs of a range of seeds on one simulator, or on real devices.

use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{process, thread};

use fastrand::Rng;
use gpubind::Tunable;
use gpubind_tests::needs::{self, Outcome, TimeLimit};
use gpubind_tests::sim::Simulator;
use gpubind_tests::tuning::Tuning;

use crate::ledger;
use crate::machine::Machine;
use crate::player::{Player, World};
use crate::referee::Referee;

/// A leaked device keeps its peer access, so that is the same for this many seeds, and a process runs no others.
pub const BATCH: u64 = 425;
/// The programs at the start of a batch neither forget nor fail, so they must release even the contexts.
pub const TIDY: u64 = 100;
pub const STEPS: u64 = 40;
const SMALL_CACHE: usize = 2048;

/// Prints the counts as JSON, or ends the process at the first program that is wrong.
pub fn run(sim: Option<Simulator>, release: &str, seeds: Range<u64>) -> Outcome {
    let referee = Referee::new(sim, seeds.end - seeds.start == 1);
    let patience = Duration::from_secs(needs::time_limit()?.into());
    let machine = {
        let _limit = TimeLimit::start()?;
        Machine::find(referee.sim.is_none(), seeds.start / BATCH % 2 == 1)?
    };
    let fail = |seed, how| {
        eprintln!("a program {how}; run it alone with {}=\"{release} {seed}..{}\"", crate::ORDER, seed + 1);
        process::exit(1)
    };
    let (started, starts) = mpsc::channel();
    thread::scope(|scope| {
        scope.spawn(move || {
            let mut seed = 0;
            loop {
                match starts.recv_timeout(patience) {
                    Ok(next) => seed = next,
                    Err(RecvTimeoutError::Timeout) => fail(seed, "hangs"),
                    Err(RecvTimeoutError::Disconnected) => return,
                }
            }
        });
        for seed in seeds {
            if referee.sim.is_none() {
                // A real driver can crash, and then only this tells where.
                eprintln!("{}=\"{release} {seed}..{}\"", crate::ORDER, seed + 1);
            }
            started.send(seed).expect("the watchdog listens");
            if panic::catch_unwind(AssertUnwindSafe(|| program(&referee, &machine, seed).unwrap())).is_err() {
                referee.sim.iter().flat_map(Simulator::violations).for_each(|violation| eprintln!("{violation}"));
                fail(seed, "is wrong");
            }
        }
        drop(started);
    });
    println!("{}", serde_json::to_string(&referee.counts())?);
    TimeLimit::until_exit()
}

fn program(referee: &Referee, machine: &Machine, seed: u64) -> Outcome {
    let (sim, mut rng) = (referee.sim.as_ref(), Rng::with_seed(seed));
    if let Some(sim) = sim {
        sim.reset(seed);
        ledger::open(sim.live());
    }
    let [forgets, fails] = [(); 2].map(|()| seed % BATCH >= TIDY && rng.bool());
    let tuning = [Tuning::Off, Tuning::On, Tuning::Defaults][(seed % 3) as usize];
    for &(tunable, default) in &machine.defaults {
        tunable.set(tuning.value(tunable).unwrap_or(default));
    }
    if tuning == Tuning::On {
        // So that it overflows.
        Tunable::BlockCacheBytes.set(SMALL_CACHE);
    }
    let world = World { referee, cards: machine.cards(sim.is_none())?, rules: machine.rules, forgets };
    let failure = |rng: &mut Rng, calls| (fails && rng.u8(..5) == 0).then(|| rng.usize(1..=calls));

    let mut player = Player::new(&world, Rng::with_seed(rng.u64(..)))?;
    for _ in 0..STEPS {
        if rng.u8(..50) == 0 {
            referee.with_failure(failure(&mut rng, 150), || player.fork());
        }
        let calls = rng.choice([3, 8, 20]).expect("there is a choice");
        referee.with_failure(failure(&mut rng, calls), || player.step());
    }
    referee.with_failure(failure(&mut rng, 100), || player.finish());
    if seed % BATCH >= TIDY || !seed.is_multiple_of(4) {
        // What this or an earlier program has leaked keeps its device open, and so its cache. The background thread is
        // also slower. What waits on one device may hold something of the other.
        world.cards.iter().cycle().take(4).try_for_each(|card| card.device.trim_cache())?;
    }
    drop(world);

    if let Some(sim) = sim {
        sim.assert_clean();
        if referee.excuses_leaks() {
            referee.count("programs in which a drop or a close failed", 1);
        } else {
            ledger::assert_covers(|| sim.live());
            sim.assert_clean();
        }
        referee.count("cross-stream hazards", sim.ordered_hazards());
    }
    referee.count("programs", 1);
    Ok(())
}
