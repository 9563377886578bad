//! Seeded random programs, each run eagerly and as a graph. Both runs must leave the same bytes.

use gpubind::Result;
use gpubind::portable::{Buffer, Function, GraphArena, GraphExec, LaunchConfig, Stream};

use super::rig::{Rig, ramp};
use crate::needs::Outcome;

scenarios! {
    Portable: [a_replay_leaves_what_an_eager_run_leaves],
}

const PROGRAMS: u64 = 12;
const STEPS: usize = 40;
const LEN: usize = 48;
/// The first buffers of a program outlive it. It makes and drops the others.
const LASTING: usize = 3;

struct Player<'a> {
    rig: &'a Rig,
    streams: [Stream; 2],
    add: Function,
}

impl Player<'_> {
    fn play(&self, seed: u64, buffers: &mut Vec<Buffer<u32>>) -> Result<()> {
        let mut state = seed;
        let mut below = |bound: usize| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 33) as usize % bound
        };
        for _ in 0..STEPS {
            let (stream, value, len) = (&self.streams[below(2)], below(1000) as u32, 1 + below(LEN));
            let [from, to] = [(); 2].map(|()| below(LEN - len + 1)).map(|start| start..start + len);
            let (target, count) = (below(buffers.len()), buffers.len());
            let mut buffer = buffers.remove(target);
            let (mut view, [a, b]) = (buffer.slice_mut(to)?, [(); 2].map(|()| &buffers[below(count - 1)]));
            let (a, b, mut new) = (a.slice(from.clone())?, b.slice(from)?, None);
            let action = below(12);
            match action {
                0 => new = Some(stream.zeros(LEN)?),
                1 => new = Some(stream.upload(&[value; LEN])?),
                // One in a slab of its own.
                2 => stream.copy(&stream.zeros(300_000)?.slice(..len)?, &mut view)?,
                3 => stream.fill(&mut view, value)?,
                4 => stream.upload_into(&ramp(len), &mut view)?,
                5 | 6 => stream.copy(&a, &mut view)?,
                7 => self.rig.add_one(stream, &mut view)?,
                // SAFETY: the kernel touches only the first `len` elements of each.
                8 | 9 => unsafe {
                    stream.launch(&self.add, LaunchConfig::for_len(len), (&a, &b, &mut view, len as u32))?
                },
                _ => stream.wait_for(&self.streams[below(2)])?,
            }
            if action < 10 || target < LASTING {
                buffers.insert(target, buffer);
            }
            buffers.extend(new);
        }
        Ok(())
    }

    fn fresh(&self) -> Result<Vec<Buffer<u32>>> {
        (0..LASTING).map(|_| self.streams[0].upload(&ramp(LEN))).collect()
    }

    fn contents(&self, buffers: &[Buffer<u32>]) -> Result<Vec<Vec<u32>>> {
        buffers.iter().map(|buffer| self.streams[1].download(buffer)).collect()
    }
}

fn a_replay_leaves_what_an_eager_run_leaves(rig: &Rig) -> Outcome {
    rig.need_launch_capture()?;
    let player =
        Player { rig, streams: [rig.device.stream()?, rig.device.stream()?], add: rig.module.function("add")? };
    let (arena, mut earlier) = (GraphArena::new(), None::<GraphExec>);
    for seed in 0..PROGRAMS {
        let (mut eager, mut recorded, shares) = (player.fresh()?, player.fresh()?, seed % 3 > 0);
        let program =
            || player.play(seed, &mut recorded).map(|()| recorded.truncate(if shares { LASTING } else { STEPS }));
        let graph = if shares { rig.stream.capture_in(&arena, program)? } else { rig.stream.capture(program)? };
        let exec = graph.instantiate()?;
        for stream in &player.streams {
            eager.truncate(LASTING);
            player.play(seed, &mut eager)?;
            // Its buffers are gone, and its temporaries may lie where this one's do.
            earlier.iter().try_for_each(|earlier| rig.stream.replay(earlier))?;
            stream.replay(&exec)?;
            for buffers in [&mut eager, &mut recorded] {
                rig.add_one(&rig.stream, &mut buffers[0])?;
            }
        }
        assert_eq!(player.contents(&recorded)?, player.contents(&eager[..recorded.len()])?, "program {seed}");
        earlier = Some(exec);
    }
    Ok(())
}
