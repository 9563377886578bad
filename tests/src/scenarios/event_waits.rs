//! Events that are shared between processes, or between threads that wait for them.

use std::sync::mpsc::channel;
use std::thread;
use std::time::Duration;

use gpubind::portable::{Event, EventFlags};

use super::rig::{LEN, Rig};
use super::waits::{Gate, block_on};
use crate::needs::Outcome;

scenarios! {
    Portable + Simulated: [an_event_lets_go_of_the_streams_of_earlier_records],
    Portable: [a_callback_holds_back_no_use_of_what_came_before_it],
    Portable: [
        an_interprocess_event_that_was_never_recorded_is_complete,
        an_interprocess_event_orders_streams_any_number_of_times,
        the_host_waits_for_an_interprocess_event,
        an_exported_event_still_orders_its_own_process,
        an_event_answers_while_a_thread_waits_for_it,
        a_stream_takes_a_buffer_while_a_thread_waits_for_it,
        two_threads_time_two_events_in_opposite_orders,
    ],
    Hip: [a_wait_keeps_to_its_record_when_the_event_is_recorded_again, a_graph_records_and_waits_for_an_interprocess_event],
    Portable + Simulated: [an_imported_event_is_waited_for],
}

/// Time for another thread to start its wait. If it is late, the scenario only shows less.
const HEAD_START: Duration = Duration::from_millis(50);

fn shared(rig: &Rig) -> gpubind::Result<Event> {
    rig.device.event_with(EventFlags::INTERPROCESS | EventFlags::DISABLE_TIMING)
}

fn an_interprocess_event_that_was_never_recorded_is_complete(rig: &Rig) -> Outcome {
    let event = shared(rig)?;
    rig.stream.wait(&event)?;
    rig.stream.synchronize()?;
    block_on(&event)?;
    assert!(event.is_complete()?);
    Ok(())
}

/// Checks that a wait for `event` on one stream follows its record on another.
fn hand_over(rig: &Rig, event: &Event, word: u32) -> Outcome {
    let mut data = rig.stream.zeros::<u32>(1)?;
    let address = data.device_ptr().unwrap();
    // SAFETY: the alias is dropped first, and the event orders the two.
    let alias = unsafe {
        match rig.device.as_hip() {
            Some(hip) => hip.borrow_buffer::<u32>(address as _, 1)?,
            None => rig.device.as_cuda().unwrap().borrow_buffer::<u32>(address as _, 1)?,
        }
    };
    if word == 1 {
        rig.delay(&rig.stream)?;
    }
    rig.stream.fill(&mut data, word)?;
    rig.stream.record(event)?;
    rig.other.wait(event)?;
    assert_eq!(rig.other.download(&alias)?, [word]);
    Ok(())
}

fn an_interprocess_event_orders_streams_any_number_of_times(rig: &Rig) -> Outcome {
    let event = shared(rig)?;
    (1..=40).try_for_each(|round| hand_over(rig, &event, round))
}

fn the_host_waits_for_an_interprocess_event(rig: &Rig) -> Outcome {
    let (event, (sender, ran)) = (shared(rig)?, channel());
    let gate = Gate::shut(&rig.stream)?;
    rig.stream.callback(move |_| thread::sleep(HEAD_START))?;
    rig.stream.callback(move |_| sender.send(()).unwrap_or_default())?;
    rig.stream.record(&event)?;
    rig.other.wait(&event)?;
    assert!(!event.is_complete()?);
    gate.open();
    event.synchronize()?;
    assert_eq!((ran.try_recv(), event.is_complete()?), (Ok(()), true));
    Ok(())
}

fn an_exported_event_still_orders_its_own_process(rig: &Rig) -> Outcome {
    let event = shared(rig)?;
    // SAFETY: nothing imports it.
    unsafe { event.export()? };
    rig.other.wait(&event)?;
    (1..=40).try_for_each(|round| hand_over(rig, &event, round))
}

fn an_imported_event_is_waited_for(rig: &Rig) -> Outcome {
    for (way, exported_first) in (0..6).map(|case| (case / 2, case % 2 == 1)) {
        let (event, (sender, ran)) = (shared(rig)?, channel());
        // SAFETY: the original outlives the import.
        let export = || unsafe { event.export() };
        let early = exported_first.then(export);
        rig.stream.callback(move |_| {
            thread::sleep(HEAD_START / 5);
            sender.send(()).unwrap_or_default();
        })?;
        rig.stream.record(&event)?;
        // SAFETY: likewise.
        let imported = unsafe { rig.device.import_event(&early.unwrap_or_else(export)?)? };
        match way {
            0 => block_on(&imported)?,
            1 => imported.synchronize()?,
            _ => rig.other.wait(&imported).and_then(|()| rig.other.synchronize())?,
        }
        assert_eq!((ran.try_recv(), imported.is_complete()?), (Ok(()), true), "{way}");
    }
    Ok(())
}

fn a_graph_records_and_waits_for_an_interprocess_event(rig: &Rig) -> Outcome {
    let (recording, waiting, event) = (rig.device.graph()?, rig.device.graph()?, shared(rig)?);
    let (report, ran) = super::graph_building::reporter();
    recording.add_event_record(&[recording.add_host(&[], report)?], &event)?;
    waiting.add_event_wait(&[], &event)?;
    let (recording, waiting) = (recording.instantiate()?, waiting.instantiate()?);
    rig.delay(&rig.stream)?;
    rig.stream.replay(&recording)?;
    rig.other.replay(&waiting)?;
    rig.other.synchronize()?;
    assert_eq!(ran.try_recv(), Ok(()));
    Ok(())
}

fn an_event_answers_while_a_thread_waits_for_it(rig: &Rig) -> Outcome {
    let (event, gate) = (rig.device.event()?, Gate::shut(&rig.stream)?);
    rig.stream.record(&event)?;
    thread::scope(|scope| {
        let waiter = scope.spawn(|| event.synchronize());
        thread::sleep(HEAD_START);
        let (complete, waited) = (event.is_complete(), rig.other.wait(&event));
        gate.open();
        assert!(!complete?);
        Ok(waited.and(waiter.join().unwrap())?)
    })
}

fn a_stream_takes_a_buffer_while_a_thread_waits_for_it(rig: &Rig) -> Outcome {
    let (source, mut pinned) = (rig.stream.upload(&[7u32; LEN])?, rig.device.pinned::<u32>(LEN)?);
    let mut copy = rig.other.upload(&[0u32; LEN])?;
    // The first copy of each kind may wait for all streams.
    rig.stream.copy(&source, &mut pinned)?;
    rig.other.copy(&pinned, &mut copy)?;
    rig.device.synchronize()?;
    let gate = Gate::shut(&rig.stream)?;
    rig.stream.copy(&source, &mut pinned)?;
    thread::scope(|scope| -> Outcome {
        let reader = scope.spawn(|| pinned.read().map(|guard| guard.to_vec()));
        thread::sleep(HEAD_START);
        let copied = rig.other.copy(&pinned, &mut copy);
        gate.open();
        assert_eq!(reader.join().unwrap()?, [7; LEN]);
        Ok(copied?)
    })?;
    assert_eq!(rig.other.download(&copy)?, [7; LEN]);
    Ok(())
}

fn a_wait_keeps_to_its_record_when_the_event_is_recorded_again(rig: &Rig) -> Outcome {
    let (event, first) = (rig.device.event()?, Gate::shut(&rig.stream)?);
    rig.stream.record(&event)?;
    thread::scope(|scope| -> Outcome {
        let (sender, started) = channel();
        let waiter = scope.spawn(|| {
            { sender }.send(()).unwrap();
            event.synchronize()
        });
        started.recv()?;
        thread::sleep(10 * HEAD_START);
        let recorded = rig.other.record(&event);
        thread::sleep(HEAD_START);
        let early = waiter.is_finished();
        first.open();
        assert!(!early, "the wait followed the second record");
        Ok(recorded.and(waiter.join().unwrap())?)
    })?;
    if let Some(sim) = rig.sim {
        // The simulator holds gpubind's own events to that rule, and cannot tell them from this one.
        assert_eq!(sim.violations().iter().map(|it| &*it.kind).collect::<Vec<_>>(), ["event-reuse"]);
        sim.reset(rig.seed);
    }
    Ok(())
}

fn two_threads_time_two_events_in_opposite_orders(rig: &Rig) -> Outcome {
    let (start, end) = (rig.device.event()?, rig.device.event()?);
    rig.stream.record(&start)?;
    rig.delay(&rig.stream)?;
    rig.stream.record(&end)?;
    end.synchronize()?;
    thread::scope(|scope| {
        scope.spawn(|| (0..100).for_each(|_| assert!(end.elapsed(&start).is_err())));
        (0..100).try_for_each(|_| start.elapsed(&end).map(|time| assert!(!time.is_zero())))
    })?;
    Ok(())
}

fn an_event_lets_go_of_the_streams_of_earlier_records(rig: &Rig) -> Outcome {
    let (sim, event) = (rig.simulator()?, rig.device.event()?);
    let before = sim.live().streams;
    for _ in 0..20 {
        rig.device.stream()?.record(&event)?;
        event.synchronize()?;
    }
    assert!(sim.live().streams <= before + 1);
    Ok(())
}

fn a_callback_holds_back_no_use_of_what_came_before_it(rig: &Rig) -> Outcome {
    let (data, mut copy) = (rig.stream.upload(&[6u32; LEN])?, rig.other.upload(&[0u32; LEN])?);
    rig.other.copy(&rig.other.zeros::<u32>(LEN)?, &mut copy)?;
    let gate = Gate::shut(&rig.stream)?;
    rig.other.copy(&data, &mut copy)?;
    assert_eq!(rig.other.download(&copy)?, [6; LEN]);
    gate.open();
    Ok(())
}
