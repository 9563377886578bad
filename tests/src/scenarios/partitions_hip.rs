//! HIP's green contexts, through `portable`.

use std::collections::BTreeSet;

use gpubind::ErrorKind::{InvalidValue, Unsupported};
use gpubind::portable::{Device, GreenContext, Multiprocessors, SplitFlags};

use super::lacks::Need;
use super::ordering::check_wait;
use super::rig::{LEN, Rig, refused};
use crate::needs::Outcome;

scenarios! {
    Hip: [
        each_context_has_the_units_of_its_parts,
        a_stream_outlives_its_context_and_is_ordered_like_any,
        a_context_waits_for_an_event_and_records_one,
        an_event_is_recorded_in_a_context_without_streams_and_keeps_it,
        a_split_that_hip_would_get_wrong_is_refused,
    ],
}

/// The rig's device, and its first two groups of two units.
fn pairs(rig: &Rig) -> Outcome<(&Device, Vec<Multiprocessors>)> {
    rig.need(Need::GREEN_CONTEXTS)?;
    let device = &rig.device;
    Ok((device, device.multiprocessors()?.split(2, 2, SplitFlags::empty())?.0))
}

fn units_of(context: &GreenContext) -> Outcome<BTreeSet<usize>> {
    Ok(context.stream()?.as_hip().ok_or("it is HIP's")?.compute_units()?.into_iter().collect())
}

fn each_context_has_the_units_of_its_parts(rig: &Rig) -> Outcome {
    let (device, parts) = pairs(rig)?;
    let (first, second) = (device.green_context(&parts[..1])?, device.green_context(&parts[1..])?);
    let both = device.green_context(&[&parts[..], &parts[..1]].concat())?;
    assert!(units_of(&first)?.is_disjoint(&units_of(&second)?));
    assert_eq!(units_of(&both)?, &units_of(&first)? | &units_of(&second)?);
    assert_eq!((both.multiprocessors()?.count(), both.stream()?.multiprocessors()?.count()), (4, 4));
    assert_ne!(first.id()?, second.id()?);
    assert_eq!(first.as_hip().map(|own| own.device()).as_ref(), device.as_hip());
    assert!(first.as_cuda().is_none() && parts[0].as_cuda().is_none());

    let (again, rest) = second.multiprocessors()?.split_into(&[0])?;
    assert!(rest.is_none());
    assert_eq!(units_of(&device.green_context(&again)?)?, units_of(&second)?);
    let all = device.multiprocessors()?;
    assert_eq!(all.split_into(&[2, 4])?.1.map(|rest| rest.count()), Some(all.count() - 6));
    Ok(())
}

fn a_stream_outlives_its_context_and_is_ordered_like_any(rig: &Rig) -> Outcome {
    let (device, parts) = pairs(rig)?;
    let (context, (_, urgent)) = (device.green_context(&parts)?, device.stream_priority_range()?);
    let green = context.stream_with_priority(urgent)?;
    assert_eq!(green.priority()?, urgent);
    rig.delay(&green)?;
    context.as_hip().ok_or("it is HIP's")?.synchronize()?;
    assert!(green.is_idle()?);
    context.close()?;

    let mut data = rig.stream.zeros::<u32>(LEN)?;
    rig.delay(&green)?;
    rig.add_one(&green, &mut data)?;
    assert_eq!(rig.other.download(&data)?, [1; LEN]);
    Ok(())
}

fn a_context_waits_for_an_event_and_records_one(rig: &Rig) -> Outcome {
    let (device, parts) = pairs(rig)?;
    let (context, start, end) = (device.green_context(&parts)?, device.event()?, device.event()?);
    let streams = [context.stream()?, context.stream()?];
    check_wait(rig, &streams[1], || rig.stream.record(&start).and_then(|()| context.wait(&start)))?;
    streams.iter().try_for_each(|stream| rig.delay(stream))?;
    context.record(&end)?;
    end.synchronize()?;
    assert!(streams[0].is_idle()? && streams[1].is_idle()?);
    Ok(())
}

fn an_event_is_recorded_in_a_context_without_streams_and_keeps_it(rig: &Rig) -> Outcome {
    let (device, parts) = pairs(rig)?;
    let (context, start, end) = (device.green_context(&parts)?, device.event()?, device.event()?);
    context.record(&start)?;
    context.record(&end)?;
    drop(context);
    end.synchronize()?;
    // Only events that were recorded have a time between them.
    assert!(start.elapsed(&end)?.as_secs() < 10);
    assert!(rig.sim.is_none_or(|sim| sim.count("hipExecutionCtxDestroy") == 0));
    Ok(())
}

fn a_split_that_hip_would_get_wrong_is_refused(rig: &Rig) -> Outcome {
    let (device, parts) = pairs(rig)?;
    let (all, joined, plain) = (device.multiprocessors()?, device.green_context(&parts)?, SplitFlags::empty());
    refused(all.split(0, 2, plain), InvalidValue, &["0 groups"]);
    refused(all.split(1, u32::MAX, plain), InvalidValue, &["cannot make a group"]);
    refused(all.split(1, 2, SplitFlags::IGNORE_COSCHEDULING), Unsupported, &[]);
    refused(all.split_into(&[0, 2, 0]), InvalidValue, &["need more than"]);
    refused(joined.multiprocessors()?.split(2, 2, plain), Unsupported, &["several parts"]);
    let of_a_stream = joined.stream()?.multiprocessors()?;
    refused(of_a_stream.split(2, 2, plain), Unsupported, &["of a stream"]);
    refused(device.green_context(&[of_a_stream]), InvalidValue, &["those of a stream"]);
    refused(device.green_context(&[]), InvalidValue, &[]);
    refused(device.green_context(&[all.clone(), parts[0].clone()]), InvalidValue, &["one split"]);
    assert_eq!(all.split(u32::MAX, 2, plain)?.0.len(), all.count() as usize / 2);
    Ok(())
}
