//! A communicator of one rank, for which every collective is a copy.

use std::fmt::Debug;

use gpubind::portable::collectives::{Communicator, Element, Id, Reduction};
use gpubind::portable::{Device, Pod};
use gpubind_tests::needs::Outcome;
use half::{bf16, f16};

use crate::{G2, G4, Rig, invalid};

crate::cases![
    one_rank_runs_each_collective,
    a_group_is_ordered_when_it_ends,
    lengths_and_ranks_are_checked,
    large_collectives_reach_the_last_element,
];

fn join(rig: &Rig, rank: usize, ranks: usize) -> gpubind::Result<Communicator> {
    let id = Id::from_bytes(Id::generate(&rig.stream.device())?.to_bytes());
    // SAFETY: the id is new, and no other rank takes part.
    unsafe { Communicator::new(&rig.stream, &id, rank, ranks) }
}

fn one_rank_runs_each_collective(rig: &Rig) -> Outcome {
    let alone = join(rig, 0, 1)?;
    assert_eq!((alone.rank(), alone.ranks()), (0, 1));
    each(rig, &alone, [1u8, 2, 3])?;
    each(rig, &alone, [-1i8, 2, 3])?;
    each(rig, &alone, [1u32, 2, 3])?;
    each(rig, &alone, [-1i32, 2, 3])?;
    each(rig, &alone, [1u64, 2, 3 << 40])?;
    each(rig, &alone, [-1i64, 2, -3])?;
    each(rig, &alone, [0.5f32, 2.0, 3.0])?;
    each(rig, &alone, [0.5f64, 2.0, 3.0])?;
    each(rig, &alone, [0.5, 2.0, 3.0].map(f16::from_f32))?;
    each(rig, &alone, [0.5, 2.0, 3.0].map(bf16::from_f32))?;
    alone.all_reduce_in_place(&mut rig.other.zeros::<f32>(0)?, Reduction::Sum)?;
    Ok(alone.close()?)
}

/// Hands `values` along a row of buffers, by another operation each time.
fn each<T: Element + Pod + PartialEq + Debug>(rig: &Rig, alone: &Communicator, values: [T; 3]) -> Outcome {
    let new = || rig.other.zeros::<T>(3);
    let (mut a, mut b, mut c, mut d, mut e) = (rig.other.upload(&values)?, new()?, new()?, new()?, new()?);
    Reduction::ALL.iter().try_for_each(|reduction| alone.all_reduce_in_place(&mut a, *reduction))?;
    alone.all_reduce(&a, &mut b, Reduction::Sum)?;
    alone.broadcast(&mut b, 0)?;
    alone.reduce(&b, &mut c, Reduction::Max, 0)?;
    alone.all_gather(&c, &mut d)?;
    alone.reduce_scatter(&d, &mut e, Reduction::Product)?;
    assert_eq!(rig.other.download(&e)?, values);
    Ok(())
}

fn large_collectives_reach_the_last_element(rig: &Rig) -> Outcome {
    let (_turn, alone) = (rig.large()?, join(rig, 0, 1)?);
    for (len, operation) in [G2 + 5, G4 + 5].into_iter().flat_map(|len| (0..6).map(move |operation| (len, operation))) {
        let (mut from, mut to) = (rig.other.zeros::<u8>(len)?, rig.other.zeros::<u8>(len)?);
        rig.other.fill(&mut from, 7)?;
        let mut group = alone.group();
        match operation {
            0 => group.all_reduce(&from, &mut to, Reduction::Sum)?,
            1 => group.all_reduce(&from, &mut to, Reduction::Average)?,
            2 => group.reduce(&from, &mut to, Reduction::Max, 0)?,
            3 => group.all_gather(&from, &mut to)?,
            4 => group.reduce_scatter(&from, &mut to, Reduction::Sum)?,
            _ => group.send(&from, 0).and_then(|()| group.receive(&mut to, 0))?,
        }
        group.submit()?;
        for at in [0, G2 - 1, G2, len - 6, len - 1] {
            assert_eq!(rig.other.download(&to.slice(at..=at)?)?, [7], "operation {operation}, at {at} of {len}");
        }
    }
    Ok(())
}

fn a_group_is_ordered_when_it_ends(rig: &Rig) -> Outcome {
    let (alone, mut source, mut received) = (join(rig, 0, 1)?, rig.other.upload(&[5u32; 300])?, rig.other.zeros(300)?);
    let mut dropped = alone.group();
    dropped.all_gather(&source, &mut received)?;
    drop(dropped);
    assert_eq!(rig.other.download(&received)?, [0; 300]);

    let mut group = alone.group();
    group.receive(&mut received, 0)?;
    group.send(&source, 0)?;
    // If the uses had been noted as they were added, this would mark them as finished.
    rig.stream.synchronize()?;
    group.submit()?;
    rig.other.fill(&mut source, 9)?;
    assert_eq!(rig.other.download(&received)?, [5; 300]);
    Ok(())
}

fn lengths_and_ranks_are_checked(rig: &Rig) -> Outcome {
    invalid(join(rig, 1, 1), "there is no rank 1 among 1");
    // The simulated library lets a rank join without the others, and refuses its operations.
    let ranks = if rig.simulated { 3 } else { 1 };
    let (first, source, mut long) = (join(rig, 0, ranks)?, rig.other.zeros::<i32>(4)?, rig.other.zeros::<i32>(5)?);
    invalid(first.all_reduce(&source, &mut long, Reduction::Sum), "`destination` has 5 elements, and needs 4");
    invalid(first.reduce(&source, &mut long, Reduction::Sum, 0), "`destination` has 5 elements, and needs 4");
    invalid(first.all_gather(&source, &mut long), &format!("and needs {}", 4 * ranks));
    invalid(first.reduce_scatter(&source, &mut long, Reduction::Sum), &format!("and needs {}", 5 * ranks));
    invalid(first.broadcast(&mut long, 3), "there is no rank 3");
    invalid(first.receive(&mut long, 3), "there is no rank 3");
    invalid(first.send(&source, 0), "it must receive in the same group");
    let mut group = first.group();
    group.send(&source, 0)?;
    group.receive(&mut long, 0)?;
    invalid(group.submit(), "the same type and length");
    if rig.simulated {
        assert_eq!(first.broadcast(&mut long, 0).expect_err("it has no peers").name(), Some("ncclInvalidUsage"));
        // It would fail too, if the failure had left its group open.
        let (alone, peer) = (join(rig, 0, 1)?, Device::new(1)?);
        alone.broadcast(&mut long, 0)?;
        rig.stream.device().enable_peer_access(&peer)?;
        invalid(alone.broadcast(&mut peer.stream()?.zeros::<i32>(4)?, 0), "and the communicator on");
    }
    Ok(())
}
