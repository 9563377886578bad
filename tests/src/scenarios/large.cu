// Writes and checks every byte of memory that is too large to download. Each thread takes 16 bytes.

#define KERNEL extern "C" __global__ void
typedef unsigned long long Index;

// Where a box starts, and the bytes from row to row and from slice to slice.
struct Place {
    Index start, pitch, slice;
};

// It is never 0, and changes with each bit of the index.
__device__ unsigned char pattern(Index index) { return (unsigned)(index * 0x9E3779B97F4A7C15ull >> 40) % 255 + 1; }

__device__ Index thread() { return (Index)blockIdx.x * blockDim.x + threadIdx.x; }

KERNEL write_pattern(unsigned char *data, Index len) {
    for (Index at = thread() * 16; at < len && at < thread() * 16 + 16; at++) data[at] = pattern(at);
}

KERNEL write_each(unsigned char *data, Index len) {
    if (thread() < len) data[thread()] = pattern(thread());
}

// Finds the first byte that is wrong. Outside the box all is 0. Inside, the first `size` bytes of `value` repeat, or if
// that is 0 it holds the pattern of the box at `from`.
KERNEL check(const unsigned char *data, Index len, Place to, Place from, Index width, Index height, Index depth,
             Index value, unsigned size, Index *first_wrong) {
    Index x = 0, y = 0, z = 0;
    unsigned phase = 0;
    for (Index at = thread() * 16; at < len && at < thread() * 16 + 16; at++, x++, phase++) {
        if (at >= to.start && (at % 16 == 0 || at == to.start || x == to.pitch)) {
            Index offset = at - to.start;
            z = offset / to.slice, y = offset % to.slice / to.pitch, x = offset % to.slice % to.pitch;
            phase = size ? x % size : 0;
        }
        if (phase == size) phase = 0;
        unsigned char expected = 0;
        if (at >= to.start && x < width && y < height && z < depth)
            expected = size ? value >> 8 * phase : pattern(from.start + z * from.slice + y * from.pitch + x);
        if (data[at] != expected && at < *first_wrong) atomicMin(first_wrong, at);
    }
}
