//! `mem::forget`, which may leak and do nothing worse.

use std::mem::forget;

use gpubind::ErrorKind::InvalidState;

use super::rig::{LEN, Rig, refused};
use crate::needs::Outcome;

scenarios! {
    Portable + Messy: [
        a_forgotten_future_or_view_does_not_let_memory_go_early,
        a_forgotten_host_guard_keeps_replays_out_until_the_next_borrow,
        a_forgotten_stream_or_graph_still_orders_its_buffers,
        a_forgotten_registration_keeps_its_vector,
    ],
}

fn a_forgotten_future_or_view_does_not_let_memory_go_early(rig: &Rig) -> Outcome {
    let (mut pinned, mut device) = (rig.device.pinned::<u32>(LEN)?, rig.stream.zeros::<u32>(LEN)?);
    let mut view = Box::new(pinned.view_mut());
    view.write()?.fill(1);
    rig.delay(&rig.stream)?;
    rig.stream.copy(&*view, &mut device)?;
    forget((view, (&rig.stream).into_future()));
    drop(pinned);
    rig.device.pinned::<u32>(LEN)?.write()?.fill(2);
    assert_eq!(rig.other.download(&device)?, [1; LEN]);
    Ok(())
}

fn a_forgotten_host_guard_keeps_replays_out_until_the_next_borrow(rig: &Rig) -> Outcome {
    let mut pinned = rig.device.pinned::<u32>(LEN)?;
    let exec = rig.filler(&mut pinned, 6)?;
    forget(pinned.write()?);
    refused(rig.stream.replay(&exec), InvalidState, &["host"]);
    rig.other.fill(&mut pinned, 5)?;
    rig.stream.replay(&exec)?;
    assert_eq!(*pinned.read()?, [6; LEN]);
    Ok(())
}

fn a_forgotten_stream_or_graph_still_orders_its_buffers(rig: &Rig) -> Outcome {
    let (stream, mut data) = (rig.device.stream()?, rig.stream.zeros::<u32>(LEN)?);
    let exec = rig.filler(&mut data, 1)?;
    rig.delay(&stream)?;
    stream.replay(&exec)?;
    forget((stream, exec));
    assert_eq!(rig.other.download(&data)?, [1; LEN]);
    drop(data);
    rig.device.trim_cache()?;
    assert!(rig.device.memory_stats().live >= 4 * LEN, "the graph could still be replayed");
    Ok(())
}

fn a_forgotten_registration_keeps_its_vector(rig: &Rig) -> Outcome {
    let (registered, mut device) = (rig.device.register(vec![3u32; LEN])?, rig.stream.zeros::<u32>(LEN)?);
    rig.delay(&rig.stream)?;
    rig.stream.copy(&registered, &mut device)?;
    forget(registered);
    let _in_its_place = std::hint::black_box(vec![9u32; LEN]);
    assert_eq!(rig.stream.download(&device)?, [3; LEN]);
    Ok(())
}
