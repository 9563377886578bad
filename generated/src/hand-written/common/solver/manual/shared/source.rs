//! The kernels that do what the libraries lack. They are C too, so that the tests can run them on the host.

/// Each takes a `job`, and blocks of at most `THREADS` in a grid of two dimensions.
pub(crate) const SOURCE: &str = r#"
#ifndef KERNEL
#define KERNEL extern "C" __global__ void
#endif
#define HELPER static __device__ inline

typedef unsigned long long word;
enum { WHOLE, UPPER, LOWER, THREADS = 256, WIDEST_PANEL = 256, NOT_FINITE = 0x7ff00000 };
enum { AS_IT_IS, CLEARED, ROUNDED, SHAKEN };

/* Steps are in elements, each of which has `parts` real numbers. */
struct part { word at, rows, columns, down, across, count, stride, side, parts, is_double; };

/* A slot is what shares one size: a matrix of `a`, or one of its columns. */
struct job {
    struct part a, from;
    word sizes, status, pivots, pivot_words, by_column, conjugates, change, panel, keeps_failure;
    long long low, high, halves;
    double value, negligible;
};

struct place { word member, row, column, part; };

HELPER word slots(struct job job) { return job.by_column ? job.a.columns : job.a.count; }

HELPER word numbers(struct job job) { return job.a.parts * job.a.rows * (job.by_column ? 1 : job.a.columns); }

HELPER struct place place_of(struct job job, word slot, word number) {
    word element = number >> (job.a.parts - 1), column = element / job.a.rows;
    struct place it = {slot, element - column * job.a.rows, column, number & (job.a.parts - 1)};
    if (job.by_column) it.member = 0, it.column = slot;
    return it;
}

HELPER bool is_used(struct part a, struct place it) {
    return a.side == WHOLE || (a.side == UPPER ? it.row <= it.column : it.row >= it.column);
}

HELPER word index_of(struct part a, struct place it) {
    return (it.member * a.stride + it.row * a.down + it.column * a.across) * a.parts + it.part;
}

HELPER double get(struct part a, struct place it) {
    return a.is_double ? ((double *)a.at)[index_of(a, it)] : ((float *)a.at)[index_of(a, it)];
}

HELPER void set(struct part a, struct place it, double value) {
    if (a.is_double) ((double *)a.at)[index_of(a, it)] = value;
    else ((float *)a.at)[index_of(a, it)] = (float)value;
}

#define EACH_SLOT for (word slot = blockIdx.y; slot < slots(job); slot += gridDim.y)
#define EACH_NUMBER(statement) \
    for (word i = (word)blockIdx.x * blockDim.x + threadIdx.x; i < numbers(job); i += (word)gridDim.x * blockDim.x) { \
        struct place it = place_of(job, slot, i); \
        if (is_used(job.a, it)) statement; \
    }

/* The upper half of a magnitude, which sorts as that does, and with a NaN last. */
HELPER unsigned size_of(double value) {
    word bits = (word)__double_as_longlong(value) << 1 >> 1;
    return (unsigned)(bits >> 32) | (bits != 0);
}

HELPER int exponent_on_diagonal(struct part a, word i) {
    struct place it = {0, i, i, 0};
    unsigned size = size_of(get(a, it));
    return size ? (int)(size >> 20) - 1023 : 0;
}

/* With a source, a number counts as if divided by the roots of that diagonal in its row and in its column. */
HELPER int weight_at(struct job job, struct place it) {
    return job.from.at ? -(exponent_on_diagonal(job.from, it.row) + exponent_on_diagonal(job.from, it.column)) / 2 : 0;
}

/* What becomes of a number of a slot whose largest has that `exponent`. */
HELPER double changed(struct job job, struct place it, double value, int exponent) {
    if (job.change == AS_IT_IS || it.row == it.column) return value;
    double largest = ldexp(1.0, exponent - weight_at(job, it));
    if (fabs(value) < largest * job.negligible) value = 0;
    word bits = ((it.row << 32) + it.column * 2 + it.part) * 0x9e3779b97f4a7c15ull;
    for (int round = 0; round < 2; round++) bits = (bits ^ bits >> 29) * 0xbf58476d1ce4e5b9ull;
    double noise = ldexp((double)(int)(bits >> 32), job.a.is_double ? -83 : -54);
    return job.change == CLEARED ? value : value + noise * (job.change == ROUNDED ? value : largest);
}

/* The even power of 2 that takes a size to between 2^low and 2^high. */
HELPER int shift_of(struct job job, unsigned size) {
    int exponent = (int)(size >> 20) - 1023, low = (int)job.low, high = (int)job.high;
    return exponent > high ? -((exponent - high + 1) & ~1) : size && exponent < low ? (low - exponent + 1) & ~1 : 0;
}

/* Multiplies by so many `halves` of that power, or without sizes of 4. What was not finite becomes `value`. */
HELPER void scale(struct job job, word slot, unsigned size) {
    int shift = (job.sizes ? shift_of(job, size) / 2 : 1) * (int)job.halves, exponent = (int)(size >> 20) - 1023 + shift;
    if (size >= NOT_FINITE) {
        EACH_NUMBER(set(job.a, it, job.value))
    } else if (shift || (size && job.change)) {
        EACH_NUMBER(set(job.a, it, changed(job, it, ldexp(get(job.a, it), shift), exponent)))
    }
}

/* With one block for each slot it scales too. With more, the sizes start at 0. */
KERNEL solver_measure(struct job job) {
    __shared__ unsigned largest;
    EACH_SLOT {
        unsigned own = 0, *size = (unsigned *)job.sizes + slot;
        if (threadIdx.x == 0) largest = 0;
        __syncthreads();
        EACH_NUMBER({
            unsigned next = size_of(ldexp(get(job.a, it), weight_at(job, it)));
            own = own < next ? next : own;
        })
        if (own) atomicMax(&largest, own);
        __syncthreads();
        if (threadIdx.x == 0 && gridDim.x == 1) *size = largest;
        if (threadIdx.x == 0 && gridDim.x > 1) atomicMax(size, largest);
        if (gridDim.x == 1 && job.halves) scale(job, slot, largest);
        __syncthreads();
    }
}

/* Pivots count from the top of their `panel`, and afterwards from that of `a`. */
HELPER void renumber(struct job job) {
    word len = job.a.rows < job.a.columns ? job.a.rows : job.a.columns;
    for (word i = (word)blockIdx.x * blockDim.x + threadIdx.x; i < len; i += (word)gridDim.x * blockDim.x)
        ((unsigned *)job.pivots)[i * job.pivot_words] += (unsigned)(i - i % job.panel);
}

KERNEL solver_scale(struct job job) {
    if (job.pivots && blockIdx.y == 0) renumber(job);
    EACH_SLOT {
        unsigned size = job.sizes ? ((unsigned *)job.sizes)[slot] : 0;
        scale(job, slot, size);
        if (job.status && size >= NOT_FINITE && blockIdx.x + threadIdx.x == 0)
            ((int *)job.status)[job.by_column ? 0 : slot] = -1;
    }
}

struct number { double re, im; };

HELPER struct number load(struct part a, word row, word column) {
    struct place re = {0, row, column, 0}, im = {0, row, column, 1};
    struct number it = {get(a, re), a.parts > 1 ? get(a, im) : 0};
    return it;
}

HELPER void store(struct part a, word row, word column, struct number it) {
    struct place re = {0, row, column, 0}, im = {0, row, column, 1};
    set(a, re, it.re);
    if (a.parts > 1) set(a, im, it.im);
}

/* The first row from the diagonal down with the largest `|re| + |im|`, which is never a NaN. */
HELPER word pivot_of(struct part a, word step) {
    __shared__ double sizes[THREADS];
    __shared__ word rows[THREADS];
    double largest = 0;
    word best = step;
    for (word row = step + threadIdx.x; row < a.rows; row += blockDim.x) {
        struct number it = load(a, row, step);
        if (fabs(it.re) + fabs(it.im) > largest) largest = fabs(it.re) + fabs(it.im), best = row;
    }
    sizes[threadIdx.x] = largest, rows[threadIdx.x] = best;
    __syncthreads();
    for (unsigned i = 0; i < blockDim.x && step + i < a.rows; i++)
        if (sizes[i] > largest || (sizes[i] == largest && rows[i] < best)) largest = sizes[i], best = rows[i];
    return best;
}

/* Takes the rows below `step` to those of the next. It divides by the pivot, whose reciprocal might overflow. */
HELPER void eliminate(struct part a, word step) {
    struct number pivot = load(a, step, step);
    double size = fmax(fabs(pivot.re), fabs(pivot.im)), re = pivot.re / size, im = pivot.im / size;
    for (word row = step + 1 + threadIdx.x; row < a.rows && size > 0; row += blockDim.x) {
        struct number it = load(a, row, step), l;
        l.re = (it.re / size * re + it.im / size * im) / (re * re + im * im);
        l.im = (it.im / size * re - it.re / size * im) / (re * re + im * im);
        store(a, row, step, l);
        l = load(a, row, step);
        for (word column = step + 1; column < a.columns && (l.re || l.im); column++) {
            struct number u = load(a, step, column), rest = load(a, row, column);
            rest.re -= l.re * u.re - l.im * u.im, rest.im -= l.re * u.im + l.im * u.re;
            store(a, row, column, rest);
        }
    }
}

/* LU by one block. With a source it starts from that, and only if one of the pivots is no row from its own down. */
KERNEL solver_factor(struct job job) {
    __shared__ unsigned is_needed, is_not_finite;
    word len = job.a.rows < job.a.columns ? job.a.rows : job.a.columns, slot = 0, failed = 0;
    if (threadIdx.x == 0) is_needed = !job.from.at, is_not_finite = 0;
    __syncthreads();
    for (word i = threadIdx.x; i < len && job.from.at; i += blockDim.x) {
        unsigned *row = (unsigned *)job.pivots + i * job.pivot_words;
        if (*row <= i || *row > job.a.rows || (job.pivot_words > 1 && row[1])) atomicMax(&is_needed, 1);
    }
    __syncthreads();
    if (!is_needed) return;
    if (job.from.at) EACH_NUMBER(set(job.a, it, get(job.from, it)))
    if (job.status) EACH_NUMBER(if (size_of(get(job.a, it)) >= NOT_FINITE) atomicMax(&is_not_finite, 1))
    for (word step = 0; step < len; step++) {
        __syncthreads();
        word best = pivot_of(job.a, step);
        unsigned *row = (unsigned *)job.pivots + step * job.pivot_words;
        if (threadIdx.x == 0) row[job.pivot_words - 1] = 0, row[0] = (unsigned)best + 1;
        for (word column = threadIdx.x; column < job.a.columns && best != step; column += blockDim.x) {
            struct number held = load(job.a, step, column);
            store(job.a, step, column, load(job.a, best, column));
            store(job.a, best, column, held);
        }
        __syncthreads();
        struct number pivot = load(job.a, step, step);
        unsigned re = size_of(pivot.re), im = size_of(pivot.im), size = re < im ? im : re;
        if (!failed && (!size || size >= NOT_FINITE)) failed = step + 1;
        eliminate(job.a, step);
    }
    if (job.status && threadIdx.x == 0) *(int *)job.status = is_not_finite ? -1 : (int)failed;
}

/* Makes the swaps of one `panel` in each column. */
KERNEL solver_swap(struct job job) {
    __shared__ unsigned targets[2 * WIDEST_PANEL], sources[2 * WIDEST_PANEL];
    __shared__ double held[4 * WIDEST_PANEL];
    unsigned len = (unsigned)job.panel, pair = (unsigned)job.a.parts - 1;
    for (unsigned i = threadIdx.x; i < len; i += blockDim.x)
        targets[i] = ((unsigned *)job.pivots)[i * job.pivot_words] - 1, targets[len + i] = i;
    __syncthreads();
    /* Only those rows change, and each gets the one that the swaps lead back to. */
    for (unsigned i = threadIdx.x; i < 2 * len; i += blockDim.x) {
        unsigned row = targets[i];
        for (unsigned step = len; step--;) row = row == step ? targets[step] : row == targets[step] ? step : row;
        sources[i] = row;
    }
    __syncthreads();
    for (word column = blockIdx.y; column < job.a.columns; column += gridDim.y) {
        for (unsigned i = threadIdx.x; i < 2 * len << pair; i += blockDim.x) {
            struct place it = {0, sources[i >> pair], column, i & pair};
            held[i] = get(job.a, it);
        }
        __syncthreads();
        for (unsigned i = threadIdx.x; i < 2 * len << pair; i += blockDim.x) {
            struct place it = {0, targets[i >> pair], column, i & pair};
            set(job.a, it, held[i]);
        }
        __syncthreads();
    }
}

/* Without a source, `value` goes on the diagonal and 0 elsewhere. */
KERNEL solver_copy(struct job job) {
    EACH_SLOT EACH_NUMBER({
        double value = job.from.at ? get(job.from, it) : it.row == it.column && !it.part ? job.value : 0;
        set(job.a, it, job.conjugates && it.part ? -value : value);
    })
}

/* One block finds the first place on the diagonal that is not finite, or at most `value` times the size of its column. */
KERNEL solver_find(struct job job) {
    __shared__ unsigned from_end;
    if (threadIdx.x == 0) from_end = 0;
    __syncthreads();
    for (word i = threadIdx.x; i < job.a.columns; i += blockDim.x) {
        struct place real = {0, i, i, 0}, last = {0, i, i, job.a.parts - 1};
        unsigned one = size_of(get(job.a, real)), other = size_of(get(job.a, last)), own = one < other ? other : one;
        unsigned column = job.sizes ? ((unsigned *)job.sizes)[i] : own;
        double least = __longlong_as_double((long long)column << 32) * job.value;
        if (column >= NOT_FINITE || own <= size_of(least)) atomicMax(&from_end, (unsigned)(job.a.columns - i));
    }
    __syncthreads();
    if (threadIdx.x != 0 || (job.keeps_failure && *(int *)job.status)) return;
    *(int *)job.status = from_end ? (int)(job.a.columns - from_end + 1) : 0;
}
"#;
