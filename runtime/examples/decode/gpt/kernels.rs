//! All of a step but its products. Threads meet only in shared memory, so the size of a wave does not matter.

use gpubind::portable::LaunchConfig;

use super::model::Shape;

pub const SOURCE: &str = r#"
// Gives every thread the sum of the block's values, or the largest. The size of a block is a power of two.
template <bool largest> __device__ float over_block(float value) {
    __shared__ float values[1024];
    unsigned i = threadIdx.x;
    values[i] = value;
    __syncthreads();
    for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
        if (i < half) values[i] = largest ? fmaxf(values[i], values[i + half]) : values[i] + values[i + half];
        __syncthreads();
    }
    value = values[0];
    __syncthreads();
    return value;
}

constexpr float LOWEST = -3.4e38f;

extern "C" __global__ void embed(const float *tokens, const float *positions, const unsigned *token,
                                 const unsigned *position, float *x, unsigned width) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < width) x[i] = tokens[*token * width + i] + positions[*position * width + i];
}

extern "C" __global__ void normalise(const float *x, const float *scale, const float *bias, float *out, unsigned width) {
    float sum = 0, squares = 0;
    for (unsigned i = threadIdx.x; i < width; i += blockDim.x) sum += x[i];
    float mean = over_block<false>(sum) / width;
    for (unsigned i = threadIdx.x; i < width; i += blockDim.x) squares += (x[i] - mean) * (x[i] - mean);
    float factor = rsqrtf(over_block<false>(squares) / width + 1e-5f);
    for (unsigned i = threadIdx.x; i < width; i += blockDim.x) out[i] = (x[i] - mean) * factor * scale[i] + bias[i];
}

// A block is a head. `keys` has a column for each position and `values` a row, so that neighbours read neighbours.
extern "C" __global__ void attend(const float *query, const float *key, const float *value, const float *bias,
                                  const unsigned *position, float *keys, float *values, float *out, unsigned width,
                                  unsigned context) {
    extern __shared__ float scores[];
    __shared__ float line[256];
    unsigned i = threadIdx.x, size = width / gridDim.x, first = blockIdx.x * size, now = *position;
    if (i < size) {
        unsigned at = first + i;
        line[i] = (query[at] + bias[at]) * rsqrtf((float)size);
        keys[at * context + now] = key[at] + bias[width + at];
        values[now * width + at] = value[at] + bias[2 * width + at];
    }
    __syncthreads();

    float most = LOWEST, total = 0;
    for (unsigned then = i; then <= now; then += blockDim.x) {
        float score = 0;
        for (unsigned j = 0; j < size; j++) score += line[j] * keys[(first + j) * context + then];
        scores[then] = score;
        most = fmaxf(most, score);
    }
    most = over_block<true>(most);
    for (unsigned then = i; then <= now; then += blockDim.x) total += scores[then] = expf(scores[then] - most);
    total = over_block<false>(total);

    // Each group of `size` threads sums some of the positions.
    unsigned groups = blockDim.x / size;
    float sum = 0;
    if (i < groups * size)
        for (unsigned then = i / size; then <= now; then += groups)
            sum += scores[then] * values[then * width + first + i % size];
    line[i] = sum;
    __syncthreads();
    if (i < size) {
        for (unsigned group = 1; group < groups; group++) sum += line[group * size + i];
        out[first + i] = sum / total;
    }
}

extern "C" __global__ void activate(const float *bias, float *x, unsigned len) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= len) return;
    float y = x[i] + bias[i];
    x[i] = 0.5f * y * (1 + tanhf(0.7978845608f * (y + 0.044715f * y * y * y)));
}

extern "C" __global__ void add(const float *change, const float *bias, float *x, unsigned width) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < width) x[i] += change[i] + bias[i];
}

// Takes the first of the likeliest tokens. Both results stay in range, however often a graph is replayed.
extern "C" __global__ void choose(const float *logits, unsigned *token, unsigned *position, unsigned vocabulary,
                                  unsigned context) {
    float most = LOWEST;
    unsigned best = 0;
    for (unsigned i = threadIdx.x; i < vocabulary; i += blockDim.x)
        if (logits[i] > most) most = logits[i], best = i;
    bool leads = over_block<true>(most) == most;
    // Counted from the end, the first is the largest. A float holds that count exactly.
    best = vocabulary - (unsigned)over_block<true>(leads ? vocabulary - best : 1);
    if (threadIdx.x > 0) return;
    *token = best;
    if (*position + 1 < context) ++*position;
}
"#;

/// Indexes [`NAMES`].
#[derive(Clone, Copy)]
pub enum Kernel {
    Embed,
    Normalise,
    Attend,
    Activate,
    Add,
    Choose,
}

pub const NAMES: [&str; 6] = ["embed", "normalise", "attend", "activate", "add", "choose"];

impl Kernel {
    pub fn config(self, shape: Shape) -> LaunchConfig {
        match self {
            Self::Embed | Self::Add => LaunchConfig::for_len(shape.width),
            Self::Normalise => LaunchConfig::new(1, 256),
            Self::Attend => LaunchConfig::new(shape.heads as u32, 256).with_shared_memory(4 * shape.context as u32),
            Self::Activate => LaunchConfig::for_len(4 * shape.width),
            Self::Choose => LaunchConfig::new(1, 1024),
        }
    }
}
