//! Graphs that are built, inspected and edited node by node.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, TryRecvError, channel};

use gpubind::ErrorKind::{InvalidState, InvalidValue, Unsupported};
use gpubind::portable::{
    Buffer, CaptureMode, CaptureStatus, DotDetails, Graph, GraphMemory, GraphNode, InstantiateFlags, LaunchConfig,
    NodeKind, Region, RegionMut,
};

use super::lacks::Need;
use super::rig::{LEN, Rig, ramp, refused};
use super::waits::becomes;
use crate::needs::Outcome;

scenarios! {
    Portable: [
        a_diamond_runs_in_the_order_of_its_edges,
        a_graph_tells_its_shape,
        nodes_that_conflict_need_a_path,
        a_captured_graph_is_edited_under_the_same_rules,
        a_node_is_an_error_where_it_does_not_belong,
        work_that_no_node_can_do_is_refused,
        a_clone_is_edited_apart,
        a_child_is_a_copy_whose_uses_are_its_nodes,
        a_closure_lives_with_its_graph_and_cannot_use_the_device,
        event_nodes_order_other_streams,
        a_kernel_node_keeps_its_shape_and_attributes,
        a_graph_allocates_and_frees_its_own_memory,
        a_user_object_lives_while_a_graph_retains_it,
        a_graph_is_written_as_dot,
        a_capture_tells_its_state,
        threads_add_to_one_graph,
        nodes_copy_and_fill_regions,
    ],
    Cuda: [a_copy_node_tells_its_memory],
}

/// Adds a node that adds 1 to each of `LEN` elements.
pub fn add_one(rig: &Rig, graph: &Graph, after: &[GraphNode], data: &mut Buffer<u32>) -> Outcome<GraphNode> {
    rig.need_launch_capture()?;
    assert_eq!(data.len(), LEN);
    // SAFETY: the kernel touches only the first `LEN` elements.
    Ok(unsafe { graph.add_kernel(after, &rig.increment, LaunchConfig::for_len(LEN), (data, LEN as u32))? })
}

/// Buffers of `LEN` zeros.
pub fn zeros<const N: usize>(rig: &Rig) -> Outcome<[Buffer<u32>; N]> {
    let buffers: gpubind::Result<Vec<_>> = (0..N).map(|_| rig.stream.zeros(LEN)).collect();
    Ok(buffers?.try_into().expect("there are `N`"))
}

/// A closure for a host node, and where its calls arrive.
pub fn reporter() -> (impl FnMut() + Send, Receiver<()>) {
    let (report, reports) = channel();
    (move || report.send(()).unwrap_or_default(), reports)
}

fn run(rig: &Rig, graph: &Graph) -> gpubind::Result<()> {
    rig.other.replay(&graph.instantiate()?)
}

fn a_diamond_runs_in_the_order_of_its_edges(rig: &Rig) -> Outcome {
    let ([mut top, mut left, mut right, mut sum], graph) = (zeros(rig)?, rig.device.graph()?);
    let fill = graph.add_fill(&[], &mut top, 0x0102_0304)?;
    let sides = [graph.add_copy(&[fill], &top, &mut left)?, graph.add_copy(&[fill, fill], &top, &mut right)?];
    let sides = [add_one(rig, &graph, &sides[..1], &mut left)?, sides[1]];
    let (join, add) = (graph.add_empty(&sides)?, rig.module.function("add")?);
    // SAFETY: the kernel touches only the first `LEN` elements of each.
    unsafe { graph.add_kernel(&[join], &add, LaunchConfig::for_len(LEN), (&left, &right, &mut sum, LEN as u32))? };
    drop((top, left, right));
    run(rig, &graph)?;
    assert_eq!(rig.stream.download(&sum)?, [0x0204_0609; LEN]);
    Ok(())
}

fn a_graph_tells_its_shape(rig: &Rig) -> Outcome {
    let (graph, mut data, mut copy) = (rig.device.graph()?, rig.stream.zeros::<u16>(LEN)?, rig.stream.zeros(LEN)?);
    assert_eq!((graph.nodes()?, graph.roots()?, graph.edges()?), (vec![], vec![], vec![]));
    let (a, b) = (graph.add_fill(&[], &mut data, 0x0102)?, graph.add_empty(&[])?);
    let c = graph.add_copy(&[b, a], &data, &mut copy)?;
    let d = graph.add_host(&[c], || ())?;
    assert_eq!((graph.nodes()?, graph.roots()?), (vec![a, b, c, d], vec![a, b]));
    assert_eq!(graph.edges()?, [(a, c), (b, c), (c, d)]);
    assert_eq!((graph.dependencies(c)?, graph.dependents(c)?), (vec![a, b], vec![d]));
    let kinds = [graph.kind(a)?, graph.kind(b)?, graph.kind(c)?, graph.kind(d)?];
    assert_eq!(kinds, [NodeKind::Fill, NodeKind::Empty, NodeKind::Copy, NodeKind::Host]);
    let fill = graph.fill_parameters(a)?;
    assert_eq!((fill.value(), fill.word_size(), fill.width(), fill.height()), (0x0102, 2, LEN, 1));
    assert_eq!(Some(fill.address()), data.device_ptr());

    refused(graph.add_edge(d, a), InvalidValue, &["node 3 to node 0", "cycle"]);
    refused(graph.add_edge(a, a), InvalidValue, &["cycle"]);
    refused(graph.add_edge(a, c), InvalidValue, &["already"]);
    refused(graph.remove_edge(a, d), InvalidValue, &["not there"]);
    graph.remove_node(c)?;
    graph.add_edge(d, b)?;
    assert_eq!((graph.nodes()?, graph.edges()?), (vec![a, b, d], vec![(d, b)]));
    Ok(())
}

fn nodes_that_conflict_need_a_path(rig: &Rig) -> Outcome {
    let ([mut data, mut first, mut second], graph) = (zeros(rig)?, rig.device.graph()?);
    let reads = [graph.add_copy(&[], &data, &mut first)?, graph.add_copy(&[], &data, &mut second)?];
    run(rig, &graph)?;
    let (mut head, mut tail) = data.split_at_mut(100)?;
    let fills = [graph.add_fill(&[], &mut head, 1)?, graph.add_fill(&[], &mut tail, 2)?];
    refused(graph.instantiate(), InvalidValue, &["node 0 and node 2", "race"]);
    let join = graph.add_empty(&fills)?;
    graph.add_edge(join, reads[0])?;
    refused(graph.instantiate(), InvalidValue, &["node 1 and"]);
    graph.add_edge(join, reads[1])?;
    run(rig, &graph)?;
    assert_eq!(rig.stream.download(&second)?[99..101], [1, 2]);

    graph.remove_edge(fills[1], join)?;
    refused(graph.instantiate(), InvalidValue, &["and node 3"]);
    graph.set_fill(fills[1], &mut rig.stream.zeros::<u8>(7)?, 3)?;
    run(rig, &graph)?;
    graph.remove_node(join)?;
    refused(graph.instantiate(), InvalidValue, &["and node 2"]);
    Ok(())
}

fn a_captured_graph_is_edited_under_the_same_rules(rig: &Rig) -> Outcome {
    let ([mut a, mut b, mut c], mut wide) = (zeros(rig)?, rig.stream.zeros::<[u32; 2]>(3)?);
    let graph = rig.device.capture(|capture| {
        capture.fill(&mut a, 1)?;
        capture.fill(&mut b, 2)?;
        capture.copy(&b, &mut c)?;
        capture.fill(&mut wide, [4, 5])
    })?;
    let nodes = graph.nodes()?;
    assert_eq!(graph.edges()?, nodes.windows(2).map(|pair| (pair[0], pair[1])).collect::<Vec<_>>());
    graph.remove_edge(nodes[0], nodes[1])?;
    graph.set_fill(nodes[1], &mut b, 3)?;
    run(rig, &graph)?;
    assert_eq!((rig.stream.download(&c)?, rig.stream.download(&wide)?), (vec![3; LEN], vec![[4, 5]; 3]));

    refused(graph.set_fill(nodes[3], &mut a, 0), InvalidValue, &["PartOfFill"]);
    graph.set_copy(nodes[2], &a, &mut c)?;
    refused(graph.instantiate(), InvalidValue, &["node 0 and node 2"]);
    graph.add_edge(nodes[0], nodes[2])?;
    run(rig, &graph)?;
    assert_eq!(rig.stream.download(&c)?, [1; LEN]);
    graph.remove_edge(nodes[4], nodes[5])?;
    refused(graph.instantiate(), InvalidValue, &["race"]);
    Ok(())
}

fn a_node_is_an_error_where_it_does_not_belong(rig: &Rig) -> Outcome {
    let ([mut data], graph, other) = (zeros(rig)?, rig.device.graph()?, rig.device.graph()?);
    let (own, foreign) = (graph.add_fill(&[], &mut data, 1)?, other.add_fill(&[], &mut data, 2)?);
    let (gone, exec) = (graph.add_fill(&[own], &mut data, 3)?, graph.instantiate()?);
    graph.remove_node(gone)?;
    let late = graph.add_fill(&[own], &mut data, 4)?;
    for (node, why) in [(foreign, "another graph"), (gone, "removed")] {
        refused(graph.add_empty(&[own, node]), InvalidValue, &[why]);
        refused(graph.add_edge(node, own), InvalidValue, &[why]);
        refused(graph.kind(node), InvalidValue, &[why]);
        refused(graph.remove_node(node), InvalidValue, &[why]);
        refused(exec.set_fill(node, &mut data, 5), InvalidValue, &[why]);
    }
    refused(exec.set_fill(late, &mut data, 5), InvalidValue, &["after the graph was instantiated"]);
    refused(graph.set_host(own, || ()), InvalidValue, &["`Fill`", "`Host`"]);
    refused(graph.kernel_config(own), InvalidValue, &["`Kernel`"]);
    assert_eq!(graph.nodes()?, [own, late]);
    rig.stream.replay(&exec)?;
    assert_eq!(rig.stream.download(&data)?, [3; LEN]);
    Ok(())
}

fn work_that_no_node_can_do_is_refused(rig: &Rig) -> Outcome {
    let ([mut data], graph) = (zeros(rig)?, rig.device.graph()?);
    refused(graph.add_copy(&[], &rig.stream.zeros(7)?, &mut data), InvalidValue, &["7", "300"]);
    refused(graph.add_fill(&[], &mut data.slice_mut(..0)?, 1), InvalidValue, &["add_empty"]);
    refused(graph.add_child(&[], &rig.device.graph()?), InvalidValue, &["add_empty"]);
    refused(graph.add_fill(&[], &mut rig.stream.zeros(2)?, 1.5f64), InvalidValue, &["f64", "child"]);
    let (counter, mut same) = (rig.module.global::<u32>("counter")?, rig.module.global("counter")?);
    refused(graph.add_copy(&[], &counter, &mut same), InvalidValue, &["itself"]);
    // SAFETY: a grid of no blocks runs nothing.
    let launch = unsafe { graph.add_kernel(&[], &rig.increment, LaunchConfig::for_len(0), (&mut data, 0u32)) };
    refused(launch, InvalidValue, &["add_empty"]);
    if rig.has(Need::SECOND_DEVICE)? {
        let second = rig.second_device()?;
        refused(graph.add_fill(&[], &mut second.stream()?.zeros(1)?, 0u8), InvalidValue, &["device 1"]);
        let far = second.graph()?;
        far.add_empty(&[])?;
        refused(graph.add_child(&[], &far), InvalidValue, &["device 1"]);
    }
    assert_eq!(graph.nodes()?, []);
    Ok(())
}

fn a_clone_is_edited_apart(rig: &Rig) -> Outcome {
    let ([mut data, mut result], graph) = (zeros(rig)?, rig.device.graph()?);
    let fill = graph.add_fill(&[], &mut data, 1)?;
    graph.add_copy(&[fill], &data, &mut result)?;
    let clone = graph.try_clone()?;
    refused(clone.set_fill(fill, &mut data, 2), InvalidValue, &["another graph"]);
    clone.set_fill(clone.counterpart(fill)?, &mut data, 2)?;
    refused(clone.counterpart(graph.add_empty(&[])?), InvalidValue, &["not cloned"]);
    run(rig, &graph)?;
    assert_eq!(rig.stream.download(&result)?, [1; LEN]);
    drop((graph, data));
    run(rig, &clone)?;
    assert_eq!((rig.stream.download(&result)?, clone.nodes()?.len()), (vec![2; LEN], 2));
    Ok(())
}

fn a_child_is_a_copy_whose_uses_are_its_nodes(rig: &Rig) -> Outcome {
    let ([mut data, mut result], graph, child) = (zeros(rig)?, rig.device.graph()?, rig.device.graph()?);
    child.add_fill(&[], &mut data, 6)?;
    let (inner, copy) = (graph.add_child(&[], &child)?, graph.add_copy(&[], &data, &mut result)?);
    child.add_fill(&[], &mut data, 7)?;
    refused(graph.add_child(&[], &child), InvalidValue, &["race"]);
    refused(graph.instantiate(), InvalidValue, &["node 0 and node 1"]);
    graph.add_edge(inner, copy)?;
    graph.add_child(&[copy], &graph)?;
    drop((child, data));
    run(rig, &graph)?;
    assert_eq!(rig.stream.download(&result)?, [6; LEN]);
    let embedded = graph.child(inner)?;
    assert_eq!((graph.kind(inner)?, embedded.fill_parameters(embedded.nodes()?[0])?.value()), (NodeKind::Child, 6));
    Ok(())
}

fn a_closure_lives_with_its_graph_and_cannot_use_the_device(rig: &Rig) -> Outcome {
    let (graph, (unused, never), (report, reports)) = (rig.device.graph()?, reporter(), channel());
    let (node, stream) = (graph.add_host(&[], unused)?, rig.stream.clone());
    graph.set_host(node, move || {
        report.send(stream.synchronize().map_err(|error| error.kind())).unwrap_or_default();
        std::panic::resume_unwind(Box::new(()));
    })?;
    assert_eq!(never.try_recv(), Err(TryRecvError::Disconnected));
    let exec = graph.instantiate()?;
    rig.delay(&rig.other)?;
    rig.other.replay(&exec)?;
    rig.other.replay(&exec)?;
    drop((graph, exec));
    // The list ends when the closure is dropped.
    assert_eq!(reports.iter().collect::<Vec<_>>(), [Err(InvalidState); 2]);
    Ok(())
}

fn event_nodes_order_other_streams(rig: &Rig) -> Outcome {
    let (graph, before, after) = (rig.device.graph()?, rig.device.event()?, rig.device.event()?);
    let wait = graph.add_event_wait(&[], &rig.device.event()?)?;
    let record = graph.add_event_record(&[wait], &rig.device.event()?)?;
    graph.set_event_wait(wait, &before)?;
    graph.set_event_record(record, &after)?;
    assert_eq!((graph.kind(wait)?, graph.kind(record)?), (NodeKind::EventWait, NodeKind::EventRecord));
    assert_eq!(format!("{:?}", graph.awaited_event(wait)?), format!("{before:?}"));
    let (exec, (mut report, reports)) = (graph.instantiate()?, reporter());
    rig.delay(&rig.stream)?;
    rig.stream.callback(move |_| report())?;
    rig.stream.record(&before)?;
    rig.other.replay(&exec)?;
    graph.recorded_event(record)?.synchronize()?;
    assert_eq!((reports.try_recv(), after.is_complete()?), (Ok(()), true));
    Ok(())
}

fn a_kernel_node_keeps_its_shape_and_attributes(rig: &Rig) -> Outcome {
    rig.need(Need::KERNEL_NODE_ATTRIBUTES)?;
    let ([mut data, mut shape], graph) = (zeros(rig)?, rig.device.graph()?);
    let (first, second) = (add_one(rig, &graph, &[], &mut data)?, add_one(rig, &graph, &[], &mut data)?);
    let config = LaunchConfig::new((1, 2, 3), (4, 5, 6)).with_shared_memory(64);
    // SAFETY: the kernel writes six elements, and every thread writes the same.
    unsafe { graph.set_kernel(second, &rig.module.function("shape")?, config, (&mut shape,))? };
    assert_eq!((graph.kind(second)?, graph.kernel_config(second)?), (NodeKind::Kernel, config));
    assert_eq!((graph.kernel_priority(second)?, graph.is_cooperative(second)?), (0, false));
    match graph.as_hip() {
        Some(_) => drop(refused(graph.set_kernel_priority(first, -1), Unsupported, &["priority"])),
        None => graph.set_kernel_priority(first, -1)?,
    }
    // SAFETY: neither kernel synchronizes its grid.
    unsafe {
        graph.set_cooperative(first, true)?;
        graph.copy_kernel_attributes(first, second)?;
    }
    assert_eq!((graph.kernel_priority(second)?, graph.is_cooperative(second)?), (rig.pick(0, -1), true));
    rig.stream.replay(&graph.instantiate_with(InstantiateFlags::USE_NODE_PRIORITY)?)?;
    assert_eq!(rig.stream.download(&shape)?[..6], [1, 2, 3, 4, 5, 6]);
    assert_eq!(rig.stream.download(&data)?, [1; LEN]);
    Ok(())
}

fn a_graph_allocates_and_frees_its_own_memory(rig: &Rig) -> Outcome {
    rig.need(Need::GRAPH_EXTRAS)?;
    let ([mut result], graph) = (zeros(rig)?, rig.device.graph()?);
    // SAFETY: it allocates nothing.
    refused(unsafe { graph.add_allocation::<u64>(&[], (1 << 61) + 1) }, InvalidValue, &["elements"]);
    // SAFETY: the buffer is filled, read and freed in that order, by the one executable graph.
    let (allocation, mut scratch) = unsafe { graph.add_allocation::<u32>(&[], LEN)? };
    let fill = graph.add_fill(&[], &mut scratch, 8)?;
    refused(graph.instantiate(), InvalidValue, &["node 0 and node 1"]);
    graph.add_edge(allocation, fill)?;
    let copy = graph.add_copy(&[fill], &scratch, &mut result)?;
    // SAFETY: it follows the allocation, and nothing else frees that.
    let free = unsafe { graph.add_free(&[copy], &mut scratch)? };
    let parameters = graph.allocation_parameters(allocation)?;
    assert_eq!((parameters.bytes(), parameters.address()), (4 * LEN, graph.freed_address(free)?));
    assert_eq!((graph.kind(allocation)?, graph.kind(free)?), (NodeKind::Allocation, NodeKind::Free));
    refused(graph.try_clone(), Unsupported, &["memory nodes"]);
    refused(graph.remove_node(copy), Unsupported, &["memory nodes"]);
    refused(graph.remove_edge(fill, copy), Unsupported, &["memory nodes"]);
    run(rig, &graph)?;
    assert_eq!(rig.stream.download(&result)?, [8; LEN]);

    drop((graph, scratch));
    assert!(rig.device.graph_memory(GraphMemory::UsedPeak)? >= 4 * LEN as u64);
    rig.device.trim_graph_memory()?;
    rig.device.reset_graph_memory_peak(GraphMemory::UsedPeak)?;
    assert_eq!([GraphMemory::Reserved, GraphMemory::UsedPeak].map(|it| rig.device.graph_memory(it).ok()), [Some(0); 2]);
    refused(rig.device.reset_graph_memory_peak(GraphMemory::Used), InvalidValue, &[]);
    Ok(())
}

fn a_user_object_lives_while_a_graph_retains_it(rig: &Rig) -> Outcome {
    rig.need(Need::GRAPH_EXTRAS)?;
    let (graph, kept, released) = (rig.device.graph()?, Arc::new(()), Arc::new(()));
    let objects = [rig.device.user_object(Arc::clone(&kept))?, rig.device.user_object(Arc::clone(&released))?];
    objects.iter().chain(&objects).try_for_each(|object| graph.retain(object))?;
    // Each release is of the one that was retained first.
    graph.release(&objects[0])?;
    graph.retain(&objects[0])?;
    graph.release(&objects[1])?;
    refused(graph.release(&objects[1]), InvalidValue, &["did not retain"]);
    let clone = graph.try_clone()?;
    refused(clone.release(&objects[0]), InvalidValue, &["did not retain"]);
    let exec = clone.instantiate()?;
    drop((graph, clone));
    objects.into_iter().try_for_each(|object| object.close())?;
    assert!(becomes(|| Arc::strong_count(&released) == 1));
    assert_eq!(Arc::strong_count(&kept), 2);
    drop(exec);
    assert!(becomes(|| Arc::strong_count(&kept) + Arc::strong_count(&released) == 2));
    Ok(())
}

fn a_graph_is_written_as_dot(rig: &Rig) -> Outcome {
    rig.need(Need::GRAPH_EXTRAS)?;
    let ([mut data], graph) = (zeros(rig)?, rig.device.graph()?);
    add_one(rig, &graph, &[graph.add_empty(&[])?], &mut data)?;
    let path = std::env::temp_dir().join(format!("gpubind graph {}.dot", std::process::id()));
    for details in [DotDetails::KERNELS, DotDetails::KERNEL_ATTRIBUTES, DotDetails::VERBOSE] {
        assert_eq!(graph.write_dot(&path, details).err().map(|error| error.kind()), rig.pick(Some(Unsupported), None));
    }
    graph.write_dot(&path, rig.pick(DotDetails::COPIES, DotDetails::KERNELS))?;
    let text = std::fs::read_to_string(&path)?;
    std::fs::remove_file(path)?;
    assert!(text.starts_with("digraph") && text.contains("increment") && text.matches(" -> ").count() == 1, "{text}");
    refused(graph.write_dot("a\0b", DotDetails::empty()), InvalidValue, &["path"]);
    Ok(())
}

fn a_capture_tells_its_state(rig: &Rig) -> Outcome {
    let mut seen = Vec::new();
    for _ in 0..2 {
        rig.device
            .capture(|capture| capture.status().and_then(|status| capture.id().map(|id| seen.push((status, id)))))?;
    }
    assert!(matches!(seen[..], [(CaptureStatus::Active, Some(a)), (CaptureStatus::Active, Some(b))] if a != b));
    assert_eq!(rig.device.exchange_capture_mode(CaptureMode::Relaxed)?, CaptureMode::Global);
    assert_eq!(rig.device.exchange_capture_mode(CaptureMode::Global)?, CaptureMode::Relaxed);
    Ok(())
}

fn threads_add_to_one_graph(rig: &Rig) -> Outcome {
    let (mut buffers, graph) = (zeros::<3>(rig)?, rig.device.graph()?);
    let root = graph.add_empty(&[])?;
    let chain = |data: &mut _| (1..=20).try_fold(root, |last, value| graph.add_fill(&[last], data, value)).unwrap();
    std::thread::scope(|scope| buffers.iter_mut().for_each(|data| drop(scope.spawn(|| chain(data)))));
    assert_eq!((graph.nodes()?.len(), graph.dependents(root)?.len()), (61, 3));
    run(rig, &graph)?;
    assert_eq!(buffers.map(|data| rig.stream.download(&data).unwrap()), [[20; LEN]; 3]);
    Ok(())
}

fn nodes_copy_and_fill_regions(rig: &Rig) -> Outcome {
    let (source, graph) = (rig.stream.upload(&ramp(12))?, rig.device.graph()?);
    let (source, mut target) = (Region::new(&source, [4, 3])?, rig.stream.zeros::<u32>(15)?);
    let mut whole = RegionMut::new(&mut target, [5, 3])?;
    let fill = graph.add_fill_region(&[], &mut whole, 0u32)?;
    let copy = graph.add_copy_region(&[], &source.slice(..1, .., ..)?, &mut whole.region_mut().slice(..1, .., ..)?)?;
    refused(graph.instantiate(), InvalidValue, &["race"]);
    graph.add_edge(fill, copy)?;
    graph.set_fill_region(fill, &mut whole.region_mut().slice(2.., ..2, ..)?, 99u32)?;
    graph.set_copy_region(copy, &source.slice(1..3, 1.., ..)?, &mut whole.region_mut().slice(1..3, 1.., ..)?)?;
    refused(
        graph.add_copy_region(&[], &Region::from_slice(&[0u32; 15], [5, 3])?, &mut whole),
        InvalidValue,
        &["slice"],
    );
    refused(graph.set_copy(copy, &rig.stream.zeros(15)?, &mut target), InvalidValue, &["RegionCopy"]);
    run(rig, &graph)?;
    assert_eq!(rig.stream.download(&target)?, [0, 0, 99, 99, 99, 0, 5, 6, 99, 99, 0, 9, 10, 0, 0]);
    Ok(())
}

fn a_copy_node_tells_its_memory(rig: &Rig) -> Outcome {
    let ([from, mut to], graph) = (zeros(rig)?, gpubind::cuda::Device::new(0)?.graph()?);
    let copy = graph.copy_parameters(graph.add_copy(&[], &from, &mut to)?)?;
    assert_eq!([copy.source(), copy.destination()].map(Some), [from.device_ptr(), to.device_ptr()]);
    assert_eq!(copy.bytes(), 4 * LEN);
    Ok(())
}
