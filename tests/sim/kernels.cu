// The simulated drivers' built-in kernels, for real devices. NVRTC and hiprtc both compile this as it is.

#define KERNEL extern "C" __global__ void

extern "C" {
__device__ unsigned counter = 0;
}

__device__ unsigned element() { return blockIdx.x * blockDim.x + threadIdx.x; }

KERNEL saxpy(float a, const float *x, float *y, unsigned n) {
    if (element() < n) y[element()] += a * x[element()];
}

KERNEL add(const unsigned *a, const unsigned *b, unsigned *out, unsigned n) {
    if (element() < n) out[element()] = a[element()] + b[element()];
}

KERNEL increment(unsigned *data, unsigned n) {
    if (element() < n) data[element()] += 1;
}

// Reaches its array through a pointer that is stored in memory.
KERNEL increment_indirect(unsigned *const *table, unsigned n) {
    if (element() < n) table[0][element()] += 1;
}

// The counter of some AMD devices has only 20 bits, so the steps are summed, but for those at which it wraps.
KERNEL spin(unsigned long long cycles) {
    unsigned long long spent = 0;
    for (long long last = clock64(), now; spent < cycles; last = now) {
        now = clock64();
        if (now > last) spent += now - last;
    }
}

KERNEL trap() {
#ifdef __HIPCC_RTC__
    __builtin_trap();
#else
    __trap();
#endif
}

KERNEL empty() {}

KERNEL count(unsigned amount) {
    if (element() == 0) counter += amount;
}

// Its parameters need padding between them.
KERNEL mixed(signed char a, double b, short c, double *out) { *out = a + b + c; }

KERNEL shape(unsigned *out) {
    out[0] = gridDim.x, out[1] = gridDim.y, out[2] = gridDim.z;
    out[3] = blockDim.x, out[4] = blockDim.y, out[5] = blockDim.z;
}
