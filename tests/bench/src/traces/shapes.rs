//! The traces: which buffers a program makes and drops, in which order and on which stream.

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
pub const STREAMS: usize = 2;

/// A buffer stays on the stream that it was allocated for.
#[derive(Clone, Copy)]
pub struct Request {
    pub stream: usize,
    /// A multiple of 16.
    pub bytes: usize,
}

/// Each names a buffer by its place in `Trace::requests`.
#[derive(Clone, Copy)]
pub enum Step {
    Allocate(usize),
    Drop(usize),
}

/// It ends with no buffer live.
#[derive(Default)]
pub struct Trace {
    pub requests: Vec<Request>,
    pub steps: Vec<Step>,
    pub peak_live: usize,
    live: usize,
}

/// A buffer that the trace has yet to drop.
#[must_use]
struct Live(usize);

impl Trace {
    /// `decode`, `training`, or `mixed` and a seed.
    pub fn named(name: &str) -> Option<Self> {
        let mut trace = Self::default();
        match name {
            "decode" => trace.decode(),
            "training" => (0..4).for_each(|_| trace.training_step()),
            _ => trace.mixed(name.strip_prefix("mixed ")?.parse().ok()?),
        }
        assert_eq!(trace.live, 0, "{name} drops all its buffers");
        Some(trace)
    }

    fn allocate_on(&mut self, stream: usize, bytes: usize) -> Live {
        let (buffer, bytes) = (self.requests.len(), bytes.next_multiple_of(16));
        self.live += bytes;
        self.peak_live = self.peak_live.max(self.live);
        self.requests.push(Request { stream, bytes });
        self.steps.push(Step::Allocate(buffer));
        Live(buffer)
    }

    fn release(&mut self, buffers: impl IntoIterator<Item = Live>) {
        for Live(buffer) in buffers {
            self.live -= self.requests[buffer].bytes;
            self.steps.push(Step::Drop(buffer));
        }
    }

    /// The result of an operation on the first stream, which is the last to use `inputs`.
    fn compute<const N: usize>(&mut self, bytes: usize, inputs: [Live; N]) -> Live {
        let result = self.allocate_on(0, bytes);
        self.release(inputs);
        result
    }

    /// A batch of 64, with 4,096 features of two bytes in 32 heads. Each token replaces every key and value cache.
    fn decode(&mut self) {
        const LAYERS: usize = 4;
        const PROMPT: usize = 16;
        const TOKEN: usize = 64 * 4096 * 2;
        let mut caches: Vec<_> = (0..LAYERS).map(|_| [(); 2].map(|()| self.compute(PROMPT * TOKEN, []))).collect();
        for length in PROMPT + 1..=PROMPT + 112 {
            let (mut hidden, mut grown) = (self.compute(TOKEN, []), Vec::new());
            for cache in caches {
                let projected = self.compute(3 * TOKEN, []);
                grown.push(cache.map(|old| self.compute(length * TOKEN, [old])));
                let scores = self.compute(64 * 32 * length * 4, [projected]);
                let attended = self.compute(TOKEN, [scores, hidden]);
                let widened = self.compute(4 * TOKEN, []);
                hidden = self.compute(TOKEN, [widened, attended]);
            }
            caches = grown;
            let logits = self.compute(64 * 32_000 * 4, [hidden]);
            let chosen = self.compute(64 * 8, [logits]);
            self.release([chosen]);
        }
        self.release(caches.into_iter().flatten());
    }

    /// 8 sequences of 1,024 tokens, with 1,024 features of two bytes in 16 heads.
    fn training_step(&mut self) {
        const LAYERS: usize = 12;
        const HIDDEN: usize = 16 * MIB;
        const SCORES: usize = 256 * MIB;
        const LOGITS: usize = 8 * 1024 * 32_000 * 2;
        // The bytes of each operation's temporary, of the activation that it keeps, and of its parameters.
        const LAYER: [[usize; 3]; 8] = [
            [64 * KIB, HIDDEN, 4 * KIB],       // normalise
            [0, 3 * HIDDEN, 6 * MIB],          // queries, keys and values
            [SCORES, SCORES, 0],               // softmax
            [0, HIDDEN, 0],                    // attend
            [HIDDEN, HIDDEN, 2 * MIB],         // project and add
            [64 * KIB, HIDDEN, 4 * KIB],       // normalise
            [4 * HIDDEN, 4 * HIDDEN, 8 * MIB], // widen and activate
            [HIDDEN, HIDDEN, 8 * MIB],         // narrow and add
        ];
        let operations = LAYER.repeat(LAYERS).into_iter().chain([[LOGITS, LOGITS, 32_000 * 1024 * 2]]);
        let mut tape = Vec::new();
        for sizes @ [temporary, activation, _] in operations {
            let scratch = (temporary > 0).then(|| self.compute(temporary, []));
            tape.push((self.compute(activation, []), sizes));
            self.release(scratch);
        }
        let (mut flowing, mut gradients) = (self.compute(4, []), Vec::new());
        for (kept, [temporary, activation, parameters]) in tape.into_iter().rev() {
            flowing = self.compute(activation, [flowing]);
            let scratch = (temporary > 0).then(|| self.compute(temporary, []));
            gradients.extend((parameters > 0).then(|| (self.compute(parameters, []), parameters)));
            self.release(scratch.into_iter().chain([kept]));
        }
        self.release([flowing]);
        // The optimiser works in four bytes.
        for (gradient, parameters) in gradients.into_iter().rev() {
            let update = self.compute(2 * parameters, [gradient]);
            self.release([update]);
        }
    }

    /// Each new buffer takes one of 32 places at random, and has a log-uniform size from 1 KiB to 1 GiB.
    fn mixed(&mut self, seed: u64) {
        let (mut random, mut places) = (fastrand::Rng::with_seed(seed), [const { None }; 32]);
        for _ in 0..1000 {
            let place = &mut places[random.usize(..places.len())];
            self.release(place.take());
            *place = Some(self.allocate_on(random.usize(..STREAMS), (10.0 + 20.0 * random.f64()).exp2() as usize));
        }
        self.release(places.into_iter().flatten());
    }
}
