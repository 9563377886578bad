// What the host sees of one stream, in pinned memory.
struct Report {
    unsigned started;
    unsigned wrong;
};

// Writes `stamp` all over a buffer, or checks that it is still there.
extern "C" __global__ void touch(uint4 *data, size_t len, unsigned stamp, unsigned checks, unsigned ticket,
                                 volatile Report *report) {
    size_t first = blockIdx.x * blockDim.x + threadIdx.x;
    long long start = clock64();
    if (first == 0) report->started = ticket;
    bool wrong = false;
    for (size_t i = first; i < len; i += gridDim.x * blockDim.x) {
        if (checks) {
            uint4 seen = data[i];
            wrong |= seen.x != stamp || seen.w != stamp;
        } else {
            data[i] = make_uint4(stamp, stamp, stamp, stamp);
        }
    }
    if (wrong) report->wrong = 1;
    // Even the smallest kernel takes longer than its launch, so that the host gets ahead.
    while (first == 0 && clock64() - start < 16000) {}
}
