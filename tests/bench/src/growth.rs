//! Each operation of the core at a count and at ten times that. Work that grows in step takes ten times as long.

use std::time::Instant;

use gpubind::Result;
use gpubind::portable::{Buffer, Device, Function, Graph, GraphNode, LaunchConfig, Stream, ViewMut};

use crate::Outcome;
use crate::race::median;

const SOURCE: &str = r#"extern "C" __global__ void look(const volatile unsigned *in) { (void)*in; }"#;
const ROUNDS: usize = 3;

struct Rig {
    device: Device,
    stream: Stream,
    look: Function,
}

/// Sets up work of some size, and gives the seconds that the part which it names took.
type Operation = fn(&Rig, usize) -> Result<f64>;

const OPERATIONS: &[(&str, usize, Operation)] = &[
    ("streams: create", 400, |rig, count| time(|| rig.streams(count))),
    ("streams: each reads one buffer", 400, |rig, count| {
        let (streams, words) = (rig.streams(count)?, rig.words(1)?);
        time(|| rig.read_on(&streams, &words))
    }),
    ("streams: each writes its own slice", 400, |rig, count| {
        let (streams, mut words) = (rig.streams(count)?, rig.words(count)?);
        time(|| write_on(&streams, &mut words))
    }),
    ("streams: all read, all write, all read", 400, |rig, count| {
        let (streams, mut words) = (rig.streams(count)?, rig.words(count)?);
        time(|| {
            rig.read_on(&streams, &words)?;
            write_on(&streams, &mut words)?;
            rig.read_on(&streams, &words)
        })
    }),
    ("streams: one write after all have read", 400, |rig, count| {
        let (streams, mut words) = (rig.streams(count)?, rig.words(1)?);
        rig.read_on(&streams, &words)?;
        time(|| rig.stream.fill(&mut words, 1))
    }),
    ("streams: one batch after all have read", 400, |rig, count| {
        let (streams, mut words) = (rig.streams(count)?, rig.words(count)?);
        rig.read_on(&streams, &words)?;
        rig.copy_to_each(&mut words)
    }),
    ("streams: close a buffer that all have read", 400, |rig, count| {
        let (streams, words) = (rig.streams(count)?, rig.words(1)?);
        rig.read_on(&streams, &words)?;
        time(|| words.close())
    }),
    ("streams: each records one event", 400, |rig, count| {
        let (streams, event) = (rig.streams(count)?, rig.device.event()?);
        time(|| streams.iter().try_for_each(|stream| stream.record(&event)))
    }),
    ("streams: drop", 400, |rig, count| {
        let (streams, words) = (rig.streams(count)?, rig.words(1)?);
        rig.read_on(&streams, &words)?;
        time(|| streams.into_iter().try_for_each(Stream::close))
    }),
    ("callbacks: queue and run", 1000, |rig, count| {
        time(|| (0..count).try_for_each(|_| rig.stream.callback(drop)).and_then(|()| rig.stream.synchronize()))
    }),
    ("buffers: allocate and drop", 1000, |rig, count| time(|| rig.buffers(count).map(drop))),
    ("views: fill each", 3000, |rig, count| {
        let mut words = rig.words(count)?;
        time(|| (0..count).try_for_each(|at| rig.stream.fill(&mut words.slice_mut(at..=at)?, 1)))
    }),
    ("views: copy in one batch", 3000, |rig, count| rig.copy_to_each(&mut rig.words(count)?)),
    ("views: a host guard on each", 3000, |rig, count| {
        let mut words = rig.device.pinned::<u32>(count)?;
        let mut views = singles(words.view_mut())?;
        time(|| views.iter_mut().map(ViewMut::write).collect::<Result<Vec<_>>>().map(drop))
    }),
    ("graphs: add a chain of fills", 3000, |rig, count| time(|| Fills::new(rig, count, chain))),
    ("graphs: capture fills", 3000, |rig, count| {
        let mut words = rig.words(count)?;
        time(|| rig.device.capture(|it| (0..count).try_for_each(|at| it.fill(&mut words.slice_mut(at..=at)?, 1))))
    }),
    ("graphs: add edges", 3000, |rig, count| {
        let Fills { graph, nodes, .. } = Fills::new(rig, count, |_| &[])?;
        time(|| nodes.windows(2).try_for_each(|pair| graph.add_edge(pair[0], pair[1])))
    }),
    ("graphs: remove nodes", 3000, |rig, count| {
        let Fills { graph, nodes, .. } = Fills::new(rig, count, chain)?;
        time(|| nodes.iter().try_for_each(|&node| graph.remove_node(node)))
    }),
    ("graphs: retain and release objects", 300, |rig, count| {
        let graph = rig.device.graph()?;
        let objects = (0..count).map(|at| rig.device.user_object(at)).collect::<Result<Vec<_>>>()?;
        time(|| {
            objects.iter().try_for_each(|object| graph.retain(object))?;
            objects.iter().try_for_each(|object| graph.release(object))
        })
    }),
    ("graphs: clone", 3000, |rig, count| Fills::new(rig, count, chain).and_then(|it| time(|| it.graph.try_clone()))),
    ("graphs: instantiate a chain", 3000, |rig, count| Fills::new(rig, count, chain)?.instantiate()),
    ("graphs: instantiate a fork", 1000, |rig, count| Fills::new(rig, count, fork)?.instantiate()),
    ("graphs: set each fill of a chain", 1000, |rig, count| Fills::new(rig, count, chain)?.set_each()),
    ("graphs: set each fill of a fork", 1000, |rig, count| Fills::new(rig, count, fork)?.set_each()),
    ("graphs: switch each node off", 1000, |rig, count| {
        let Fills { graph, nodes, .. } = Fills::new(rig, count, chain)?;
        let exec = graph.instantiate()?;
        time(|| nodes.iter().try_for_each(|&node| exec.set_enabled(node, false)))
    }),
    ("graphs: update", 3000, |rig, count| {
        let (exec, new) = (Fills::new(rig, count, chain)?.graph.instantiate()?, Fills::new(rig, count, chain)?);
        time(|| exec.update(&new.graph))
    }),
    ("graphs: replay on many views", 3000, |rig, count| rig.replay(&Fills::new(rig, count, chain)?.graph)),
    ("graphs: replay on many buffers", 1000, |rig, count| {
        let mut buffers = rig.buffers(count)?;
        rig.replay(&rig.device.capture(|it| buffers.iter_mut().try_for_each(|buffer| it.fill(buffer, 1)))?)
    }),
];

/// Prints a row for each operation whose name has `part`.
pub fn compare(part: &str) -> Outcome {
    let device = Device::new(0)?;
    let rig = Rig { stream: device.stream()?, look: device.compile(SOURCE)?.function("look")?, device };
    println!("| Operation | Count | Time | At 10 x the count | Factor |\n|---|--:|--:|--:|--:|");
    for &(name, count, operation) in OPERATIONS.iter().filter(|(name, ..)| name.contains(part)) {
        let run = |count| operation(&rig, count).and_then(|seconds| rig.stream.synchronize().map(|()| seconds * 1e3));
        let typical = |count| (0..ROUNDS).map(|_| run(count)).collect::<Result<_>>().map(median);
        match run(count).and_then(|_| Ok((typical(count)?, typical(10 * count)?))) {
            Ok((few, many)) => println!("| {name} | {count} | {few:.2} ms | {many:.1} ms | {:.0} |", many / few),
            Err(error) if error.kind() == gpubind::ErrorKind::Unsupported => println!("| {name} | {error} | | | |"),
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

/// What `work` gives is dropped afterwards.
fn time<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    let start = Instant::now();
    work().map(|_kept| start.elapsed().as_secs_f64())
}

impl Rig {
    fn streams(&self, count: usize) -> Result<Vec<Stream>> {
        (0..count).map(|_| self.device.stream()).collect()
    }

    fn words(&self, count: usize) -> Result<Buffer<u32>> {
        self.stream.zeros(count)
    }

    fn buffers(&self, count: usize) -> Result<Vec<Buffer<u32>>> {
        (0..count).map(|_| self.words(1)).collect()
    }

    fn read_on(&self, streams: &[Stream], words: &Buffer<u32>) -> Result<()> {
        // SAFETY: the kernel reads one element.
        streams.iter().try_for_each(|stream| unsafe { stream.launch(&self.look, LaunchConfig::for_len(1), (words,)) })
    }

    fn copy_to_each(&self, words: &mut Buffer<u32>) -> Result<f64> {
        let from = self.words(1)?;
        let mut copies: Vec<_> = singles(words.view_mut())?.into_iter().map(|to| (from.view(), to)).collect();
        time(|| self.stream.copy_batch(&mut copies))
    }

    /// The second replay, since the first also uploads the graph.
    fn replay(&self, graph: &Graph) -> Result<f64> {
        let exec = graph.instantiate()?;
        self.stream.replay(&exec)?;
        self.stream.synchronize()?;
        time(|| self.stream.replay(&exec))
    }
}

fn write_on(streams: &[Stream], words: &mut Buffer<u32>) -> Result<()> {
    streams.iter().enumerate().try_for_each(|(at, stream)| stream.fill(&mut words.slice_mut(at..=at)?, 1))
}

/// A view of each element.
fn singles<K>(mut rest: ViewMut<'_, u32, K>) -> Result<Vec<ViewMut<'_, u32, K>>> {
    let mut views = Vec::new();
    while !rest.is_empty() {
        let first;
        (first, rest) = rest.into_split_at(1)?;
        views.push(first);
    }
    Ok(views)
}

/// Picks the nodes that a new one follows, among those so far.
type Shape = fn(&[GraphNode]) -> &[GraphNode];

fn chain(nodes: &[GraphNode]) -> &[GraphNode] {
    &nodes[nodes.len().saturating_sub(1)..]
}

fn fork(nodes: &[GraphNode]) -> &[GraphNode] {
    &nodes[..nodes.len().min(1)]
}

/// A graph whose nodes each fill one word in the first half of a buffer.
struct Fills {
    graph: Graph,
    nodes: Vec<GraphNode>,
    words: Buffer<u32>,
}

impl Fills {
    fn new(rig: &Rig, count: usize, shape: Shape) -> Result<Self> {
        let (graph, mut nodes, mut words) = (rig.device.graph()?, Vec::new(), rig.words(2 * count)?);
        for at in 0..count {
            nodes.push(graph.add_fill(shape(&nodes), &mut words.slice_mut(at..=at)?, 1)?);
        }
        Ok(Self { graph, nodes, words })
    }

    fn instantiate(self) -> Result<f64> {
        time(|| self.graph.instantiate())
    }

    /// Moves every node of an executable graph to the second half.
    fn set_each(mut self) -> Result<f64> {
        let (exec, mut places) = (self.graph.instantiate()?, self.nodes.iter().zip(self.nodes.len()..));
        time(|| places.try_for_each(|(&node, at)| exec.set_fill(node, &mut self.words.slice_mut(at..=at)?, 2)))
    }
}
