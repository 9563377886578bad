//! Work on several streams of one device: what must wait, and what must not.

use std::sync::mpsc::channel;

use gpubind::portable::{EventFlags, Stream};

use super::rig::{LEN, Rig, ramp};
use super::waits::{Gate, PATIENCE};
use crate::needs::Outcome;

scenarios! {
    Portable: [
        a_read_waits_for_a_write_on_another_stream,
        a_write_waits_for_a_write_on_another_stream,
        a_write_waits_for_the_reads_on_all_other_streams,
        a_free_waits_for_the_uses_on_all_streams,
        a_buffer_passes_between_streams_of_any_priority,
        a_priority_reaches_the_driver,
        a_whole_buffer_waits_for_each_of_its_many_parts,
        a_hundred_streams_read_a_buffer_and_then_write_its_parts,
        a_new_stream_is_not_mistaken_for_a_destroyed_one,
        events_and_stream_waits_order_what_no_buffer_does,
        an_event_and_a_device_wait_for_the_work_before,
        the_host_does_not_wait_for_work_queued_after_its_memory_was_written,
        a_buffer_that_has_changed_streams_does_not_wait_for_later_work,
    ],
    Simulated: [
        reads_and_split_parts_do_not_wait_for_each_other,
    ],
}

fn a_read_waits_for_a_write_on_another_stream(rig: &Rig) -> Outcome {
    let (mut source, mut copy) = (rig.stream.zeros::<u32>(LEN)?, rig.other.zeros::<u32>(LEN)?);
    rig.delay(&rig.stream)?;
    rig.stream.fill(&mut source, 3)?;
    rig.other.copy(&source, &mut copy)?;
    assert_eq!(rig.other.download(&copy)?, [3; LEN]);
    Ok(())
}

fn a_write_waits_for_a_write_on_another_stream(rig: &Rig) -> Outcome {
    let mut buffer = rig.stream.zeros::<u32>(LEN)?;
    rig.delay(&rig.stream)?;
    rig.stream.fill(&mut buffer, 1)?;
    rig.other.fill(&mut buffer, 2)?;
    rig.device.synchronize()?;
    assert_eq!(rig.stream.download(&buffer)?, [2; LEN]);
    Ok(())
}

fn a_write_waits_for_the_reads_on_all_other_streams(rig: &Rig) -> Outcome {
    let (mut source, writer) = (rig.stream.upload(&[1u32; LEN])?, rig.device.stream()?);
    let mut copies = [rig.stream.zeros::<u32>(LEN)?, rig.other.zeros::<u32>(LEN)?];
    rig.delay(&rig.stream)?;
    rig.stream.copy(&source, &mut copies[0])?;
    rig.other.copy(&source, &mut copies[1])?;
    writer.fill(&mut source, 2)?;
    assert_eq!(writer.download(&source)?, [2; LEN]);
    assert_eq!([writer.download(&copies[0])?, writer.download(&copies[1])?], [[1; LEN]; 2]);
    Ok(())
}

fn a_free_waits_for_the_uses_on_all_streams(rig: &Rig) -> Outcome {
    gpubind::Tunable::BlockCacheBytes.set(0);
    // A drop's free comes late, and may find the work done. That of a `close` comes at once.
    for closes in [true, false] {
        let (mut copy, source) = (rig.other.zeros::<u32>(LEN)?, rig.stream.upload(&[4u32; LEN])?);
        rig.delay(&rig.other)?;
        rig.other.copy(&source, &mut copy)?;
        if closes {
            source.close()?
        } else {
            drop(source)
        }
        rig.device.trim_cache()?;
        let _in_its_place = rig.stream.upload(&[5u32; LEN])?;
        assert_eq!(rig.other.download(&copy)?, [4; LEN]);
    }
    Ok(())
}

fn a_buffer_passes_between_streams_of_any_priority(rig: &Rig) -> Outcome {
    let streams = [i32::MIN, -1, 0, i32::MAX].map(|priority| rig.device.stream_with_priority(priority));
    let mut buffer = rig.stream.zeros::<u32>(LEN)?;
    // Enough hand-overs for events to be used again, which a simulator allows only once they have completed.
    for stream in streams.iter().cycle().take(200) {
        rig.add_one(stream.as_ref().map_err(Clone::clone)?, &mut buffer)?;
    }
    assert_eq!(rig.stream.download(&buffer)?, [200; LEN]);
    Ok(())
}

fn a_priority_reaches_the_driver(rig: &Rig) -> Outcome {
    let (a, b) = rig.device.stream_priority_range()?;
    assert_ne!(a, b);
    for (asked, given) in [(a, a), (b, b), (i32::MIN, a.min(b)), (i32::MAX, a.max(b))] {
        assert_eq!(rig.device.stream_with_priority(asked)?.priority()?, given);
    }
    Ok(())
}

fn a_whole_buffer_waits_for_each_of_its_many_parts(rig: &Rig) -> Outcome {
    let mut buffer = rig.stream.zeros::<u32>(LEN)?;
    rig.delay(&rig.other)?;
    for index in 0..LEN {
        [&rig.stream, &rig.other][index % 2].fill(&mut buffer.slice_mut(index..=index)?, index as u32)?;
    }
    assert_eq!(rig.device.stream()?.download(&buffer)?, ramp(LEN));
    Ok(())
}

fn a_hundred_streams_read_a_buffer_and_then_write_its_parts(rig: &Rig) -> Outcome {
    const STREAMS: usize = 100;
    let streams = (0..STREAMS).map(|_| rig.device.stream()).collect::<Result<Vec<_>, _>>()?;
    let (mut shared, mut copies) = (rig.stream.upload(&ramp(STREAMS))?, rig.stream.zeros::<u32>(STREAMS * STREAMS)?);
    rig.delay(&streams[0])?;
    for (at, stream) in streams.iter().enumerate() {
        stream.copy(&shared, &mut copies.slice_mut(at * STREAMS..(at + 1) * STREAMS)?)?;
    }
    for (at, stream) in streams.iter().enumerate().rev() {
        stream.fill(&mut shared.slice_mut(at..=at)?, 7)?;
    }
    assert_eq!(rig.other.download(&shared)?, [7; STREAMS]);
    assert_eq!(rig.other.download(&copies)?, ramp(STREAMS).repeat(STREAMS));
    Ok(())
}

fn a_new_stream_is_not_mistaken_for_a_destroyed_one(rig: &Rig) -> Outcome {
    let mut buffer = rig.stream.zeros::<u32>(LEN)?;
    for _ in 0..4 {
        let stream = rig.device.stream()?;
        rig.delay(&stream)?;
        rig.add_one(&stream, &mut buffer)?;
    }
    assert_eq!(rig.stream.download(&buffer)?, [4; LEN]);
    Ok(())
}

/// Checks that what `wait` does makes `later` wait for `rig.stream`.
pub fn check_wait(rig: &Rig, later: &Stream, wait: impl FnOnce() -> gpubind::Result<()>) -> Outcome {
    let (sender, order) = channel();
    let say = |stream: &Stream, word| {
        let sender = sender.clone();
        stream.callback(move |_| sender.send(word).unwrap())
    };
    rig.delay(&rig.stream)?;
    say(&rig.stream, "first")?;
    wait()?;
    say(later, "second")?;
    assert_eq!([order.recv_timeout(PATIENCE)?, order.recv_timeout(PATIENCE)?], ["first", "second"]);
    Ok(())
}

fn events_and_stream_waits_order_what_no_buffer_does(rig: &Rig) -> Outcome {
    for flags in [EventFlags::empty(), EventFlags::all()] {
        let event = rig.device.event_with(flags)?;
        check_wait(rig, &rig.other, || rig.stream.record(&event).and_then(|()| rig.other.wait(&event)))?;
    }
    check_wait(rig, &rig.other, || rig.other.wait_for(&rig.stream))
}

fn an_event_and_a_device_wait_for_the_work_before(rig: &Rig) -> Outcome {
    let event = rig.device.event()?;
    event.synchronize()?;
    check_wait(rig, &rig.other, || rig.stream.record(&event).and_then(|()| event.synchronize()))?;
    check_wait(rig, &rig.other, || rig.stream.synchronize())?;
    check_wait(rig, &rig.other, || rig.device.synchronize())
}

fn reads_and_split_parts_do_not_wait_for_each_other(rig: &Rig) -> Outcome {
    // Real devices share their copy engines between streams, so only a simulator can promise this.
    let (source, mut halves) = (rig.stream.upload(&[1u32; LEN])?, rig.stream.zeros::<u32>(2 * LEN)?);
    let mut result = rig.device.pinned::<u32>(LEN)?;
    rig.stream.synchronize()?;
    let (mut left, mut right) = halves.split_at_mut(LEN)?;
    let gate = Gate::shut(&rig.stream)?;
    rig.stream.copy(&source, &mut left)?;
    rig.other.copy(&source, &mut right)?;
    rig.other.copy(&right, &mut result)?;
    assert_eq!(*result.read()?, [1; LEN]);
    gate.open();
    assert_eq!(rig.other.download(&halves)?, [1; 2 * LEN]);
    Ok(())
}

fn the_host_does_not_wait_for_work_queued_after_its_memory_was_written(rig: &Rig) -> Outcome {
    let (source, mut pinned) = (rig.stream.upload(&[1u32; LEN])?, rig.device.pinned::<u32>(LEN)?);
    rig.stream.copy(&source, &mut pinned)?;
    let gate = Gate::shut(&rig.stream)?;
    assert_eq!(*pinned.read()?, [1; LEN]);
    gate.open();
    Ok(())
}

fn a_buffer_that_has_changed_streams_does_not_wait_for_later_work(rig: &Rig) -> Outcome {
    let (mut buffer, mut pinned) = (rig.other.zeros::<u32>(LEN)?, rig.device.pinned::<u32>(LEN)?);
    rig.stream.fill(&mut buffer, 1)?;
    let gate = Gate::shut(&rig.stream)?;
    rig.other.copy(&buffer, &mut pinned)?;
    assert_eq!(*pinned.read()?, [1; LEN]);
    gate.open();
    Ok(())
}
