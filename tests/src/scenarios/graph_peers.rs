//! Graphs that use the memory of another device.

use gpubind::portable::{Region, RegionMut};

use super::lacks::Need;
use super::rig::{LEN, Rig, ramp};
use crate::needs::Outcome;

scenarios! {
    Portable: [a_graph_copies_and_fills_the_host_memory_of_another_device, a_graph_orders_its_copies_of_a_peers_memory],
}

fn a_graph_copies_and_fills_the_host_memory_of_another_device(rig: &Rig) -> Outcome {
    let second = rig.second_device()?;
    let (source, mut pairs) = (second.register(ramp(LEN))?, second.pinned::<[u32; 2]>(LEN)?);
    let (mut here, mut there) = (rig.stream.zeros::<u32>(LEN)?, second.pinned::<u32>(LEN)?);
    let mut managed = rig.device.managed::<u32>(LEN)?;
    let graph = rig.device.capture(|capture| {
        capture.copy(&source, &mut here)?;
        capture.copy(&source, &mut managed)?;
        // A fill of this width is made of copies.
        capture.fill(&mut pairs, [1, 2])
    })?;
    let (captured, last) = (graph.nodes()?[0], graph.nodes()?.pop().ok_or("it has nodes")?);
    let added = graph.add_copy(&[last], &here, &mut there)?;
    let exec = graph.instantiate()?;
    rig.stream.replay(&exec)?;
    assert_eq!((&*there.read()?, &*pairs.read()?), (&ramp(LEN)[..], &[[1, 2]; LEN][..]));
    assert_eq!(rig.stream.download(&managed)?, ramp(LEN));

    let mut other = second.pinned::<u32>(LEN)?;
    exec.set_copy(captured, &second.register(vec![7; LEN])?, &mut here)?;
    exec.set_copy(added, &here, &mut other)?;
    rig.other.replay(&exec)?;
    assert_eq!((&*other.read()?, &*there.read()?), (&[7; LEN][..], &ramp(LEN)[..]));
    Ok(())
}

fn a_graph_orders_its_copies_of_a_peers_memory(rig: &Rig) -> Outcome {
    const SIZE: [usize; 3] = [10, 10, 3];
    rig.need(Need::PEER_ACCESS)?;
    let second = rig.second_device()?;
    rig.device.enable_peer_access(&second)?;
    let (far, mut host) = (second.stream()?, rig.device.pinned::<u32>(LEN)?);
    let [mut a, mut b, mut c, mut d] = [far.zeros::<u32>(LEN)?, far.zeros(LEN)?, far.zeros(LEN)?, far.zeros(LEN)?];
    let graph = rig.device.capture(|capture| {
        capture.fill_region(&mut RegionMut::new(&mut a, SIZE)?, 0x0102_0304u32)?;
        capture.copy_region(&Region::new(&a, SIZE)?, &mut RegionMut::new(&mut b, SIZE)?)?;
        capture.copy(&b, &mut c)
    })?;
    let last = graph.nodes()?.pop().ok_or("it has nodes")?;
    let boxed = graph.add_copy_region(&[last], &Region::new(&c, SIZE)?, &mut RegionMut::new(&mut d, SIZE)?)?;
    let out = graph.add_copy(&[boxed], &d, &mut host)?;
    graph.add_fill(&[out], &mut d, 0)?;
    let exec = graph.instantiate()?;
    for _ in 0..3 {
        host.write()?.fill(0);
        rig.delay(&rig.stream)?;
        rig.stream.replay(&exec)?;
        assert_eq!((&*host.read()?, far.download(&d)?), (&[0x0102_0304; LEN][..], vec![0; LEN]));
    }
    Ok(())
}
