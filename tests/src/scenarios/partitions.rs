//! CUDA's green contexts.

use std::collections::BTreeSet;

use gpubind::ErrorKind::{InvalidValue, Unsupported};
use gpubind::cuda::{self, Device, DeviceAttribute, GreenContext, LaunchConfig, SplitFlags, Stream};

use super::lacks::Need;
use super::ordering::check_wait;
use super::rig::{LEN, Rig, refused};
use crate::needs::Outcome;

scenarios! {
    Cuda + Hardware: [
        kernels_stay_on_their_contexts_multiprocessors,
        a_stream_keeps_its_context_and_shares_the_devices_buffers,
        an_event_spans_the_streams_of_a_context,
        a_split_that_cannot_be_is_refused,
    ],
}

const WHERE: &str = r#"
extern "C" __global__ void where(unsigned *out) {
    unsigned id;
    asm volatile("mov.u32 %0, %%smid;" : "=r"(id));
    for (long long start = clock64(); clock64() - start < 100000;) {}
    out[blockIdx.x] = id;
}"#;

/// Two contexts that share no multiprocessor.
fn two_contexts(rig: &Rig) -> Outcome<(Device, [GreenContext; 2])> {
    rig.need(Need::GREEN_CONTEXTS)?;
    let device = Device::new(0)?;
    let (groups, _) = device.multiprocessors()?.split(2, 8, SplitFlags::empty())?;
    let contexts = [device.green_context(&groups[..1])?, device.green_context(&groups[1..])?];
    Ok((device, contexts))
}

fn multiprocessors_used(stream: &Stream) -> Outcome<BTreeSet<u32>> {
    let (kernel, mut ids) = (stream.device().compile(WHERE)?.function("where")?, stream.zeros::<u32>(2048)?);
    // SAFETY: each block's one thread writes its own element.
    unsafe { stream.launch(&kernel, LaunchConfig::new(2048, 1), (&mut ids,))? };
    Ok(stream.download(&ids)?.into_iter().collect())
}

fn kernels_stay_on_their_contexts_multiprocessors(rig: &Rig) -> Outcome {
    let (device, [first, second]) = two_contexts(rig)?;
    let used = [multiprocessors_used(&first.stream()?)?, multiprocessors_used(&second.stream()?)?];
    assert_eq!(used.each_ref().map(|used| used.len() as u32), [first.multiprocessors()?.count(); 2]);
    assert!(used[0].is_disjoint(&used[1]), "{used:?}");
    assert_ne!(first.id()?, second.id()?);

    let all = device.context_multiprocessors()?;
    assert_eq!(i32::try_from(all.count())?, device.attribute(DeviceAttribute::MultiprocessorCount)?);
    let (groups, rest) = all.split(2, 8, SplitFlags::IGNORE_COSCHEDULING)?;
    assert_eq!(groups.iter().chain(&rest).map(|part| part.count()).sum::<u32>(), all.count());
    let joined = device.green_context(&groups)?.multiprocessors()?;
    assert_eq!(joined.count(), 2 * groups[0].count());
    let repeated = device.green_context(&[groups[0].clone(), groups[1].clone(), groups[0].clone()])?;
    assert_eq!(repeated.multiprocessors()?.count(), joined.count());
    assert_eq!(multiprocessors_used(&repeated.stream()?)?.len() as u32, joined.count());
    let with_rest = device.green_context(&Vec::from_iter(groups.iter().chain(&rest).cloned()))?;
    assert_eq!(with_rest.multiprocessors()?.count(), all.count());
    // Its context has been dropped, and lives on with it.
    let (halves, _) = joined.split(2, groups[0].count(), SplitFlags::IGNORE_COSCHEDULING)?;
    assert_eq!(multiprocessors_used(&device.green_context(&halves[..1])?.stream()?)?.len() as u32, halves[0].count());
    Ok(())
}

fn a_stream_keeps_its_context_and_shares_the_devices_buffers(rig: &Rig) -> Outcome {
    let (device, [context, _]) = two_contexts(rig)?;
    let (_, urgent) = device.stream_priority_range()?;
    let stream = context.stream_with_priority(urgent)?;
    assert_eq!((stream.raw_green_context()?, stream.priority()?), (context.as_raw(), urgent));
    assert!(device.stream()?.raw_green_context()?.is_null());
    assert!(![std::ptr::null_mut(), device.as_raw_context()].contains(&context.raw_context()?));
    context.close()?;

    let (green, mut data) = (stream.into(), rig.stream.zeros::<u32>(LEN)?);
    for stream in [&rig.stream, &green, &rig.other, &green] {
        rig.delay(stream)?;
        rig.add_one(stream, &mut data)?;
    }
    assert_eq!(rig.stream.download(&data)?, [4; LEN]);
    rig.delay(&green)?;
    device.synchronize()?;
    assert!(green.is_idle()?);
    Ok(green.close()?)
}

fn an_event_spans_the_streams_of_a_context(rig: &Rig) -> Outcome {
    let (device, [context, _]) = two_contexts(rig)?;
    let (green, event) = (context.stream()?.into(), device.event()?);
    let stream = rig.stream.as_cuda().ok_or("it is CUDA's")?;
    check_wait(rig, &green, || stream.record(&event).and_then(|()| context.wait(&event)))?;
    rig.delay(&green)?;
    context.record(&event)?;
    event.synchronize()?;
    assert!(green.is_idle()?);
    Ok(())
}

fn a_split_that_cannot_be_is_refused(rig: &Rig) -> Outcome {
    let (device, [context, _]) = two_contexts(rig)?;
    let all = device.multiprocessors()?;
    refused(all.split(0, 8, SplitFlags::empty()), InvalidValue, &["0 groups"]);
    refused(all.split(1, all.count() + 1, SplitFlags::empty()), InvalidValue, &[]);
    refused(device.green_context(&[]), InvalidValue, &[]);
    let first = |size| all.split(1, size, SplitFlags::empty()).map(|(mut parts, _)| parts.remove(0));
    refused(device.green_context(&[first(8)?, first(16)?]), InvalidValue, &["one split"]);
    refused(device.green_context(&[all.clone(), first(8)?]), InvalidValue, &["one split"]);
    assert!(all.split(u32::MAX, 8, SplitFlags::empty())?.0.len() <= all.count() as usize / 8);
    if cuda::driver_version()? < 13_010 {
        refused(all.split_into(&[8]), Unsupported, &["13.1 to 13.5"]);
        return Ok(());
    }
    assert_eq!(Vec::from_iter(all.split_into(&[8, 16])?.0.iter().map(|part| part.count())), [8, 16]);
    assert_eq!(context.stream()?.multiprocessors()?.count(), context.multiprocessors()?.count());
    Ok(())
}
